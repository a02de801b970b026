//! The pieces that every text output is made of.

use std::fmt::Write;

use jiff::Timestamp;
use owo_colors::{OwoColorize, Style};

use crate::host::Host;
use crate::model::{Leak, Occurrence, Origin, Position, Severity};

/// Lines of text for a person. Colour is always written, and stripped on the way out where it is not wanted.
pub struct Page<'a> {
    pub host: &'a Host,
    pub text: String,
    /// A leak's value is left out even if it has been revealed.
    pub hides_values: bool,
}

/// Text that can do nothing to a terminal or to a CI runner's log parser.
pub fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' => {
                inert.extend(character.escape_unicode())
            }
            _ if character.is_control() => inert.extend(character.escape_default()),
            _ => inert.push(character),
        }
    }
    let inert = inert.replace("##[", "## [").replace("##vso[", "## vso[");
    if inert.trim_start().starts_with("::") { format!("\\{inert}") } else { inert }
}

pub fn clipped(text: &str, width: usize) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    words.char_indices().nth(width).map_or_else(|| words.clone(), |(end, _)| format!("{}…", &words[..end]))
}

pub fn day(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d").to_string()
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// The severity, padded to a column.
pub fn badge(severity: Severity) -> String {
    let style = match severity {
        Severity::Critical => Style::new().bright_red().bold(),
        Severity::High => Style::new().red(),
        Severity::Medium => Style::new().yellow(),
        Severity::Low => Style::new().dimmed(),
    };
    format!("{:<8}", severity.to_string()).style(style).to_string()
}

impl<'a> Page<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, text: String::new(), hides_values: false }
    }

    pub fn line(&mut self, line: impl std::fmt::Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.text, "{line}");
    }

    pub fn heading(&mut self, title: impl std::fmt::Display) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.line(title.bold());
    }

    /// A labelled line under an entry.
    pub fn detail(&mut self, label: &str, text: &str) {
        self.line(format_args!("  {}  {}", format!("{label:>8}").dimmed(), inert(text)));
    }

    /// Lists at most `limit` of `items`, and says how many more there are.
    pub fn some<T>(&mut self, items: &[T], limit: usize, mut write: impl FnMut(&mut Self, &T)) {
        for item in items.iter().take(limit) {
            write(self, item);
        }
        if items.len() > limit {
            self.line(format_args!("  … and {} more (--all lists them)", items.len() - limit));
        }
    }

    pub fn path(&self, path: &str) -> String {
        inert(&self.host.shorten(path))
    }

    pub fn leak_title(&mut self, leak: &Leak) {
        let preview = Some(&*leak.preview).filter(|preview| *preview != "…");
        let known_as: String = [preview, leak.name.as_deref(), leak.asked.then_some("(asked for)")]
            .into_iter()
            .flatten()
            .map(|part| format!("  {}", inert(&clipped(part, 48))))
            .collect();
        self.line(format_args!(
            "  {}  {}{known_as}  {}",
            badge(leak.severity),
            inert(&leak.title).bold(),
            inert(&leak.id).dimmed()
        ));
    }

    pub fn place(&self, copy: &Occurrence) -> String {
        self.path(&copy.path) + &inert(&within_file(copy))
    }

    /// "tool output of `cat .env`, in ~/app".
    pub fn route(&self, copy: &Occurrence) -> String {
        let label = &copy.label;
        let project =
            label.project.as_ref().map(|project| format!(", in {}", self.path(project))).unwrap_or_default();
        format!("{}{project}", route(copy))
    }
}

pub fn route(copy: &Occurrence) -> String {
    route_of(copy.label.origin, copy.label.tool.as_deref(), copy.label.command.as_deref())
}

/// "tool output (Bash `cat .env`)".
pub fn route_of(origin: Origin, tool: Option<&str>, command: Option<&str>) -> String {
    let origin = origin.in_words();
    match (tool, command) {
        (Some(tool), Some(command)) => format!("{origin} ({tool} `{}`)", clipped(command, 48)),
        (None, Some(command)) => format!("{origin} (`{}`)", clipped(command, 48)),
        (Some(tool), None) => format!("{origin} ({tool})"),
        (None, None) => origin.to_owned(),
    }
}

/// What follows a copy's path to say where it is.
pub fn within_file(copy: &Occurrence) -> String {
    let position = match &copy.position {
        Position::Cell { table, column, key, .. } => format!(" ({table}.{column}, row {})", clipped(key, 60)),
        position => position.within_file(),
    };
    match &copy.commit {
        Some(commit) => format!("{position} in commit {}", crate::model::short_commit(commit)),
        None => position,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_text_reaches_a_terminal_or_a_runner() {
        assert_eq!(inert("a\x1B[2J\u{202E}\n"), r"a\u{1b}[2J\u{202e}\n");
        assert_eq!(inert("::error ##[group]"), r"\::error ## [group]");
    }
}
