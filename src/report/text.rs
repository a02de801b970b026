//! The whole report as text, and the parts of it that other commands print too.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use owo_colors::OwoColorize;

use super::facts::{self, Overview};
use super::next;
use super::terminal::{Listing, Page, badge, inert};
use crate::model::{Class, Confidence, Exposure, Leak, Remark, Severity, Status, Text, counted};

pub fn render(overview: &Overview<'_>) -> String {
    let Overview { report, layout, .. } = *overview;
    let mut page =
        Page { hides_values: layout.hides_values, ..Page::with_listing(overview.host, Listing::Whole) };
    page.heading(overview.headline());
    for line in overview.summary().into_iter().chain(overview.limits()) {
        page.line(inert(&line));
    }
    for (title, leaks) in sections(overview) {
        if !title.is_empty() && !leaks.is_empty() {
            page.heading(title);
        }
        for leak in leaks {
            page.line("");
            describe(&mut page, leak, true);
        }
    }
    if !report.exposures.is_empty() {
        page.heading("Who else has the logs");
    }
    for exposure in &report.exposures {
        describe_exposure(&mut page, exposure);
    }
    paths(&mut page, "Not read, so not known to be clean", &report.coverage.unread, usize::MAX);
    paths(&mut page, "Limited by", &report.run.narrowed_by, usize::MAX);
    paths(&mut page, "Notes", &report.coverage.notes, usize::MAX);
    if let Some(protection) = &layout.protection {
        page.heading("Protection");
        page.line(format_args!("  {}", inert(protection)));
    }
    if !overview.steps().is_empty() || !overview.hints().is_empty() {
        page.line("");
        next::write(&mut page, overview, usize::MAX);
    }
    page.text
}

/// Each leak is in one of these.
fn sections<'a>(overview: &Overview<'a>) -> [(&'static str, Vec<&'a Leak>); 8] {
    let logged = |keep: fn(&Leak) -> bool| overview.report.leaks.iter().filter(|leak| keep(leak)).collect();
    let (mut test_data, secrets): (Vec<&Leak>, _) =
        overview.secrets.iter().partition(|leak| leak.test_data.is_some());
    let (removed_test_data, to_revoke): (Vec<&Leak>, _) =
        overview.to_revoke.iter().partition(|leak| leak.test_data.is_some());
    test_data.extend(removed_test_data);
    [
        ("", secrets),
        ("Removed from the logs, and still to revoke", to_revoke),
        ("Probably test data: these count until you allow them", test_data),
        ("Personal data", logged(|leak| leak.counts() && leak.class == Class::Pii)),
        (
            "Low confidence: these do not fail a run",
            logged(|leak| leak.confidence == Confidence::Low && !leak.is_dead()),
        ),
        ("Expired: these do not fail a run", logged(|leak| leak.is_expired() && !leak.is_rotated())),
        ("Dead: these do not fail a run", logged(|leak| leak.has_status(Status::Dead) && !leak.is_rotated())),
        ("Rotated, and still in the logs", logged(Leak::is_rotated)),
    ]
}

/// `all`: cut no list short.
pub fn describe(page: &mut Page<'_>, leak: &Leak, all: bool) {
    page.leak_title(leak, "");
    for (label, text) in facts::details(leak, page.host, all) {
        if label != "value" || !page.hides_values {
            page.detail(label, &text);
        }
    }
}

pub fn by_kind(page: &mut Page<'_>, title: &str, leaks: &[&Leak], limit: usize) {
    let mut kinds = BTreeMap::<(Reverse<Severity>, &Text), (usize, u64)>::new();
    for leak in leaks {
        let (values, copies) = kinds.entry((Reverse(leak.severity), &leak.title)).or_default();
        (*values, *copies) = (*values + 1, *copies + leak.copies);
    }
    if !kinds.is_empty() {
        page.heading(title);
    }
    page.some(&Vec::from_iter(kinds), limit, |page, ((Reverse(severity), title), (values, copies))| {
        page.line(format_args!(
            "  {}  {}: {}, {}",
            badge(*severity),
            inert(title),
            counted(values, "value"),
            counted(copies, "copy")
        ));
    });
}

pub fn describe_exposure(page: &mut Page<'_>, exposure: &Exposure) {
    let secrets = if exposure.secrets > 0 {
        format!(", holding {}", counted(exposure.secrets, "secret"))
    } else {
        String::new()
    };
    page.line(format_args!(
        "  {}  {}{secrets}  {}",
        badge(exposure.severity),
        page.path(&exposure.path).bold(),
        exposure.id.dimmed()
    ));
    page.detail("", &exposure.message);
    page.detail("fix", &exposure.fix);
}

pub fn paths(page: &mut Page<'_>, title: &str, items: &[Remark], limit: usize) {
    if !items.is_empty() {
        page.heading(title);
    }
    page.some(items, limit, |page, item| {
        page.line(format_args!("  {}: {}", page.path_after(6, &item.path), inert(&item.reason)))
    });
}
