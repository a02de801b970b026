//! The usual report, which fits one screen however much was found: the verdict, the worst few secrets, a line or two for
//! each other matter, and what to do next.
//!
//! All but the secrets is laid out first. They get the lines that are left.

use std::collections::BTreeSet;

use owo_colors::OwoColorize;

use super::facts::Overview;
use super::table;
use super::terminal::{Page, inert};
use super::text::{self, describe};
use super::{next, width};
use crate::model::{Check, Class, Confidence, Leak, Remark, Status, counted};

/// Where there is no terminal to say.
const USUAL_WIDTH: usize = 80;
/// This leaves two lines of forty to the prompts before and after.
const HEIGHT: usize = 38;
/// The secrets get at least this many lines. Steps are left out for that.
const MIN_SECRET_LINES: usize = 9;
/// If not all secrets can be given in full, no more than this are.
const MAX_IN_FULL: usize = 2;
const LABEL_WIDTH: usize = 13;

/// One screen, unless everything is to be listed. Whoever asks for the values wants them all.
pub fn render(overview: &Overview<'_>) -> String {
    let Overview { report, layout, .. } = *overview;
    if layout.all || !layout.hides_values && report.leaks.iter().any(|leak| leak.value.is_some()) {
        return text::render(overview);
    }
    let mut page = Page::new(overview.host);
    page.width = page.width.or(Some(USUAL_WIDTH));
    page.hides_values = layout.hides_values;
    let (mut matters, mut next) = (page.blank(), page.blank());
    for line in overview.headline().lines() {
        page.paragraph(&line.bold().to_string(), 0, 3);
    }
    for text in [overview.summary().unwrap_or_default(), overview.limits().join(" ")] {
        if !text.is_empty() {
            page.paragraph(&inert(&text), 0, 4);
        }
    }
    other_matters(&mut matters, overview);
    // A blank line sets each part off.
    let room = HEIGHT.saturating_sub(page.height() + matters.height() + 2);
    next::write(&mut next, overview, room.saturating_sub(MIN_SECRET_LINES));
    worst_secrets(&mut page, overview, room.saturating_sub(next.height()));
    for part in [matters, next].iter().filter(|part| part.height() > 0) {
        page.text += &format!("\n{}", part.text);
    }
    page.text
}

/// Fills up to `room` lines.
fn worst_secrets(page: &mut Page<'_>, overview: &Overview<'_>, room: usize) {
    // What the user has asked for comes first, even if it has expired.
    let asked = overview.report.leaks.iter().filter(|leak| leak.asked && !leak.is_live_secret());
    let mut secrets: Vec<&Leak> =
        asked.chain(overview.secrets.iter().chain(&overview.to_revoke).copied()).collect();
    secrets.sort_by_cached_key(|leak| leak.rank());
    let in_full = |leaks: &[&Leak]| {
        let mut part = page.blank();
        for leak in leaks {
            part.line("");
            describe(&mut part, leak, false);
        }
        part
    };
    if secrets.len() <= room && in_full(&secrets).height() <= room {
        return page.text += &in_full(&secrets).text;
    }
    // The table needs a blank line, its headings, a row, and a line for the rest.
    let fitting = (0..=MAX_IN_FULL.min(secrets.len()))
        .rev()
        .find(|&count| in_full(&secrets[..count]).height() + 4 <= room);
    let (worst, rest) = secrets.split_at(fitting.unwrap_or(0));
    let worst = in_full(worst);
    let room = room.saturating_sub(worst.height() + 2);
    let (rows, unlisted) =
        rest.split_at(if rest.len() <= room { rest.len() } else { room.saturating_sub(1) });
    page.text += &format!("{}\n", worst.text);
    table::rows(page, rows, "  ");
    if !unlisted.is_empty() {
        page.line(format_args!("  … and {} more (--all lists everything)", unlisted.len()));
    }
}

fn other_matters(page: &mut Page<'_>, overview: &Overview<'_>) {
    let report = overview.report;
    let unrevoked = overview.secrets.iter().chain(&overview.to_revoke);
    let test_data = unrevoked.filter(|leak| leak.test_data.is_some()).count();
    if test_data > 0 {
        matter(
            page,
            "Test data",
            &format!("probably {test_data} of these, which count until you allow them"),
            1,
        );
    }
    if !overview.to_revoke.is_empty() {
        let removed = counted(overview.to_revoke.len(), "secret");
        matter(
            page,
            "To revoke",
            &format!("{removed} removed from the logs, and not yet marked as revoked"),
            1,
        );
    }
    personal_data(page, &report.leaks);
    not_counted(page, &report.leaks);
    exposures(page, overview);
    first_remark(page, "Not read", &report.coverage.unread);
    first_remark(page, "Limited by", &report.run.narrowed_by);
    // A note about the whole home, such as Windows always has, must not hide one about a file.
    let mut notes = report.coverage.notes.clone();
    notes.sort_by_key(|note| note.path == report.run.options.home);
    first_remark(page, "Note", &notes);
    if let Some(protection) = &overview.layout.protection {
        matter(page, "Protection", protection, 2);
    }
}

/// A label, and a text of at most `max_lines`.
fn matter(page: &mut Page<'_>, label: &str, text: &str, max_lines: usize) {
    page.paragraph(
        &format!("{}{}", width::padded(label, LABEL_WIDTH).bold(), inert(text)),
        LABEL_WIDTH,
        max_lines,
    );
}

fn personal_data(page: &mut Page<'_>, leaks: &[Leak]) {
    let personal: Vec<&Leak> =
        leaks.iter().filter(|leak| leak.counts() && leak.class == Class::Pii).collect();
    let mut seen = BTreeSet::new();
    let kinds: Vec<&str> =
        personal.iter().map(|leak| &*leak.title).filter(|title| seen.insert(*title)).collect();
    if !personal.is_empty() {
        matter(page, "Personal", &format!("{}: {}", counted(personal.len(), "value"), kinds.join(", ")), 1);
    }
}

/// The leaks that do not fail a run, and that the summary under the headline leaves out.
fn not_counted(page: &mut Page<'_>, leaks: &[Leak]) {
    let count = |is_such: fn(&Leak) -> bool| leaks.iter().filter(|leak| is_such(leak)).count();
    let kinds = [
        (count(|leak| leak.confidence == Confidence::Low && !leak.is_dead()), "of low confidence"),
        (count(|leak| leak.is_rotated() && !leak.has_status(Status::Dead)), "rotated, and still in the logs"),
    ];
    let parts: Vec<String> =
        kinds.iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{count} {kind}")).collect();
    if !parts.is_empty() {
        matter(page, "Not counted", &parts.join(", "), 1);
    }
}

fn exposures(page: &mut Page<'_>, overview: &Overview<'_>) {
    let all = &overview.report.exposures;
    let Some(worst) = all.iter().find(|it| it.check != Check::Retention).or(all.first()) else { return };
    let holding =
        if worst.secrets > 0 { format!(", {}", counted(worst.secrets, "secret")) } else { String::new() };
    let path = short_path(page, &worst.path);
    matter(
        page,
        &numbered("Exposed", all.len()),
        &format!("{path} ({}{holding}): {}", worst.severity, worst.message),
        2,
    );
}

fn first_remark(page: &mut Page<'_>, label: &str, remarks: &[Remark]) {
    if let Some(first) = remarks.first() {
        let text = format!("{}: {}", short_path(page, &first.path), first.reason);
        matter(page, &numbered(label, remarks.len()), &text, 3);
    }
}

/// "Note ×3", where only the first of three is given.
fn numbered(label: &str, count: usize) -> String {
    if count > 1 { format!("{label} ×{count} ") } else { label.to_owned() }
}

/// One that fits beside a label, with some room for what follows.
fn short_path(page: &Page<'_>, path: &str) -> String {
    page.path_after(LABEL_WIDTH + 5, path)
}
