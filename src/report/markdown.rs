//! A checklist of what to revoke, for a ticket.
//!
//! A tracker makes links, images and mentions of plain text. So whatever comes from a log or a rule file stands in a code span.

use std::fmt::Write;

use super::facts::{self, Overview};
use super::terminal::inert;
use crate::model::Leak;

pub fn render(overview: &Overview<'_>) -> String {
    let report = overview.report;
    let mut text = "# Leaked secrets\n".to_owned();
    let headline = overview.headline();
    for line in headline.lines().map(str::to_owned).chain(overview.summary()).chain(overview.limits()) {
        text += &format!("\n{}\n", if is_plain(&line) { line } else { code(&line) });
    }
    let mut secrets: Vec<&Leak> = overview.secrets.iter().chain(&overview.to_revoke).copied().collect();
    secrets.sort_by_cached_key(|leak| leak.rank());
    let (test_data, real): (Vec<&Leak>, _) = secrets.into_iter().partition(|leak| leak.test_data.is_some());
    section(&mut text, "To revoke, worst first", real.iter().map(|leak| item(overview, leak)));
    section(&mut text, "Probably test data", test_data.iter().map(|leak| item(overview, leak)));
    let exposures = report.exposures.iter().map(|exposure| {
        let (path, message, fix) =
            (code(&overview.host.shorten(&exposure.path)), code(&exposure.message), code(&exposure.fix));
        format!("- [ ] **{}** {path}: {message}\n  - fix: {fix}", exposure.severity)
    });
    section(&mut text, "Who else has the logs", exposures);
    let unread = report.coverage.unread.iter();
    let unread =
        unread.map(|it| format!("- [ ] {}: {}", code(&overview.host.shorten(&it.path)), code(&it.reason)));
    section(&mut text, "Not read, so not known to be clean", unread);
    text
}

fn section(text: &mut String, title: &str, items: impl Iterator<Item = String>) {
    for (number, item) in items.enumerate() {
        if number == 0 {
            *text += &format!("\n## {title}\n\n");
        }
        // Writing to a string cannot fail.
        let _ = writeln!(text, "{item}");
    }
}

fn item(overview: &Overview<'_>, leak: &Leak) -> String {
    let title = if is_plain(&leak.title) { leak.title.to_string() } else { code(&leak.title) };
    let name = leak.name.as_ref().map(|name| format!(" {}", code(name))).unwrap_or_default();
    let mut item =
        format!("- [ ] **{}** {title}{name}, {} ({})", leak.severity, facts::status(leak), code(&leak.id));
    for (label, text) in facts::details(leak, overview.host, overview.layout.all) {
        let label = if label.is_empty() { "note" } else { label };
        let text = if label == "revoke" && is_address(&text) { format!("<{text}>") } else { code(&text) };
        item += &format!("\n  - {label}: {text}");
    }
    item
}

/// Words and numbers, with no dot inside a word, which could make it a link.
fn is_plain(text: &str) -> bool {
    let is_plain_word = |word: &str| {
        let word = word.trim_matches(['(', ')', ',', '.', ':']);
        word.parse::<f64>().is_ok() || word.chars().all(|it| it.is_ascii_alphanumeric() || "-'".contains(it))
    };
    text.starts_with(|first: char| first.is_ascii_alphanumeric()) && text.split(' ').all(is_plain_word)
}

fn is_address(text: &str) -> bool {
    text.starts_with("https://")
        && text.chars().all(|it| it.is_ascii_alphanumeric() || ":/.-_?=#".contains(it))
}

/// A code span whose fence is longer than any run of backticks in it.
fn code(text: &str) -> String {
    let text = inert(text);
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}
