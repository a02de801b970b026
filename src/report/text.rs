//! The report for a terminal: the worst in full, the rest summed up, and what to do next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use owo_colors::OwoColorize;

use super::facts::{self, Layout, Overview};
use super::table;
use super::terminal::{Page, badge, inert};
use crate::model::{
    Check, Class, Confidence, Exposure, Leak, Remark, Report, Severity, Status, Text, counted,
};

/// Up to this many secrets are all given in full.
const MAX_IN_FULL: usize = 6;
/// Of more, this many are, and this many get a line each. That is about one screen.
const WORST_IN_FULL: usize = 2;
const MAX_ROWS: usize = 18;

pub fn render(overview: &Overview<'_>) -> String {
    let Overview { report, layout, .. } = *overview;
    let mut page = Page { hides_values: layout.hides_values, ..Page::new(overview.host) };
    let limit = |usual: usize| if layout.all { usize::MAX } else { usual };
    page.heading(overview.headline());
    for line in overview.summary().into_iter().chain(overview.limits()) {
        page.line(inert(&line));
    }
    // It may have expired, and would then only be counted further down.
    for leak in report.leaks.iter().filter(|leak| leak.asked && !leak.is_live_secret()) {
        page.line("");
        describe(&mut page, leak, layout.all);
    }
    worst_first(&mut page, &overview.secrets, layout);
    if !overview.to_revoke.is_empty() {
        page.heading("Removed from the logs, and still to revoke");
        worst_first(&mut page, &overview.to_revoke, layout);
    }

    let others = |keep: fn(&Leak) -> bool| report.leaks.iter().filter(|leak| keep(leak)).collect::<Vec<_>>();
    for (title, leaks) in [
        ("Personal data", others(|leak| leak.counts() && leak.class == Class::Pii)),
        (
            "Low confidence: these do not fail a run",
            others(|leak| leak.confidence == Confidence::Low && !leak.is_dead()),
        ),
        ("Expired: these do not fail a run", others(|leak| leak.is_expired() && !leak.is_rotated())),
        ("Dead: these do not fail a run", others(|leak| leak.has_status(Status::Dead) && !leak.is_rotated())),
        ("Rotated, and still in the logs", others(|leak| leak.is_rotated())),
    ] {
        if (layout.all || !layout.hides_values && leaks.iter().any(|leak| leak.value.is_some()))
            && !leaks.is_empty()
        {
            page.heading(title);
            for leak in leaks {
                describe(&mut page, leak, layout.all);
            }
        } else {
            by_kind(&mut page, title, &leaks, 5);
        }
    }
    exposures(&mut page, report, layout);
    paths(&mut page, "Not read, so not known to be clean", &report.coverage.unread, limit(5));
    paths(&mut page, "Narrowed by", &report.run.narrowed_by, usize::MAX);
    paths(&mut page, "Notes", &report.coverage.notes, limit(3));
    next_steps(&mut page, overview);
    page.text
}

fn worst_first(page: &mut Page<'_>, secrets: &[&Leak], layout: &Layout) {
    let asked = secrets.iter().filter(|leak| leak.asked).count();
    let in_full =
        if layout.all || secrets.len() <= MAX_IN_FULL { secrets.len() } else { WORST_IN_FULL.max(asked) };
    let (in_full, rest) = secrets.split_at(in_full);
    for leak in in_full {
        page.line("");
        describe(page, leak, layout.all);
    }
    let (rows, unlisted) = rest.split_at(rest.len().min(MAX_ROWS));
    if !rows.is_empty() {
        page.line("");
        table::rows(page, rows, "  ");
    }
    if !unlisted.is_empty() {
        page.line(format_args!(
            "  … and {} more: agentlogs audit --format table{}",
            unlisted.len(),
            layout.scope
        ));
    }
}

/// `all`: cut no list short.
pub fn describe(page: &mut Page<'_>, leak: &Leak, all: bool) {
    page.leak_title(leak);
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

fn exposures(page: &mut Page<'_>, report: &Report, layout: &Layout) {
    let (kept, reached): (Vec<_>, Vec<_>) =
        report.exposures.iter().partition(|exposure| exposure.check == Check::Retention && !layout.all);
    if !report.exposures.is_empty() {
        page.heading("Who else has the logs");
    }
    page.some(&reached, if layout.all { usize::MAX } else { 4 }, |page, exposure| {
        describe_exposure(page, exposure)
    });
    if !kept.is_empty() {
        let agents: Vec<&str> = kept.iter().filter_map(|exposure| exposure.agent.as_deref()).collect();
        page.line(format_args!(
            "  {}  logs are kept for long or for ever by {} (--all says how to change that)",
            badge(Severity::Low),
            inert(&agents.join(", "))
        ));
    }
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
        page.line(format_args!("  {}: {}", page.path(&item.path), inert(&item.reason)))
    });
}

fn next_steps(page: &mut Page<'_>, overview: &Overview<'_>) {
    let (steps, hints) = (overview.steps(), overview.hints());
    if steps.len() + hints.len() > 0 {
        page.heading("Next");
    }
    let numbers = (1..).map(|number| if steps.len() > 1 { format!("{number}. ") } else { String::new() });
    for (step, number) in steps.iter().zip(numbers).chain(hints.iter().map(|hint| (hint, String::new()))) {
        let command = step.command.as_ref().map(|command| format!(": {command}")).unwrap_or_default();
        page.line(format_args!("  {number}{}", inert(&format!("{}{command}", step.advice))));
    }
}
