//! One line for each secret.

use owo_colors::OwoColorize;

use super::facts::{self, Overview};
use super::terminal::{Page, badge, clipped, day, inert};
use crate::model::{Class, Leak, counted};

const HEADINGS: [&str; 6] = ["STATUS", "KIND", "WHICH", "PROJECT", "LAST SEEN", "COPIES"];

pub fn render(overview: &Overview<'_>) -> String {
    let report = overview.report;
    let mut page = Page::new(overview.host);
    let in_logs = report.leaks.iter().filter(|leak| leak.class == Class::Secret);
    let mut secrets: Vec<&Leak> = in_logs.chain(overview.to_revoke.iter().copied()).collect();
    secrets.sort_by_cached_key(|leak| leak.rank());
    if secrets.is_empty() {
        page.line(overview.headline());
    }
    rows(&mut page, &secrets, "");
    for limit in overview.limits() {
        page.line(inert(&limit));
    }
    if !report.coverage.unread.is_empty() {
        page.line(format_args!(
            "{} could not be read: the text report lists them.",
            counted(report.coverage.unread.len(), "item")
        ));
    }
    page.text
}

/// The rows under their headings, in columns that are as wide as they need to be.
pub fn rows(page: &mut Page<'_>, leaks: &[&Leak], indent: &str) {
    let cells: Vec<[String; 6]> = leaks.iter().map(|leak| cells_of(leak)).collect();
    let widths: [usize; 6] = std::array::from_fn(|column| {
        cells.iter().map(|row| row[column].chars().count()).fold(HEADINGS[column].len(), usize::max)
    });
    let padded = |row: &[String; 6]| {
        let cells: Vec<String> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    if !leaks.is_empty() {
        let headings = format!("{:12}  {:8}  {}", "ID", "SEVERITY", padded(&HEADINGS.map(String::from)));
        page.line(format_args!("{indent}{}", headings.dimmed()));
    }
    for (leak, row) in leaks.iter().zip(&cells) {
        page.line(format_args!("{indent}{}  {}  {}", inert(&leak.id), badge(leak.severity), padded(row)));
    }
}

fn cells_of(leak: &Leak) -> [String; 6] {
    let cells = [
        facts::status(leak),
        clipped(&leak.title, 22),
        clipped(facts::which(leak), 34),
        facts::project(leak),
        leak.last_seen.map(day).unwrap_or_default(),
        if leak.is_gone() { "removed".to_owned() } else { leak.copies.to_string() },
    ];
    cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { inert(&cell) })
}
