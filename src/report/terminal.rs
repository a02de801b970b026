//! The pieces that every text output is made of.

use jiff::Timestamp;
use owo_colors::{OwoColorize, Style};

use super::width;
use crate::host::Host;
use crate::model::{Leak, Occurrence, Origin, Position, Severity};

/// Lines of text for a person. Colour is always written, and stripped on the way out where it is not wanted.
pub struct Page<'a> {
    pub host: &'a Host,
    pub text: String,
    /// A leak's value is left out even if it has been revealed.
    pub hides_values: bool,
    /// A longer line is broken. `None` for a pipe or a file.
    pub width: Option<usize>,
    pub listing: Listing,
}

/// How much a page leaves out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// Nothing, however long the page gets.
    Whole,
    /// The end of a long list, and the middle of a path or another word that is too long for a line.
    Short,
    /// The same, and the page says that `--all` gives the rest.
    ShortUnlessAsked,
}

impl Listing {
    /// For a command that has `--all`.
    pub fn by_flag(all: bool) -> Self {
        if all { Self::Whole } else { Self::ShortUnlessAsked }
    }
}

/// Where the text of a labelled line starts.
const DETAIL_INDENT: usize = 12;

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
    format!("{}{inert}", guard_of(&inert))
}

/// What keeps a line that starts with `text` from being a command to a CI runner.
fn guard_of(text: &str) -> &'static str {
    if text.trim_start().starts_with("::") { "\\" } else { "" }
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
        Self::with_listing(host, Listing::Short)
    }

    pub fn with_listing(host: &'a Host, listing: Listing) -> Self {
        Self { host, text: String::new(), hides_values: false, width: host.screen_width(), listing }
    }

    fn cuts_words(&self) -> bool {
        self.listing != Listing::Whole
    }

    /// An empty page that is laid out like this one.
    pub fn blank(&self) -> Self {
        Self { text: String::new(), ..*self }
    }

    pub fn height(&self) -> usize {
        self.text.lines().count()
    }

    /// What does not fit goes on below, as far in as the line starts.
    pub fn line(&mut self, line: impl std::fmt::Display) {
        for line in line.to_string().split('\n') {
            let indent = line.len() - line.trim_start().len();
            self.paragraph(line, if indent > 0 { indent + 2 } else { 0 }, usize::MAX);
        }
    }

    /// The same, but it goes on `hanging` columns in, and ends with an ellipsis if it needs more than `max_lines`.
    pub fn paragraph(&mut self, line: &str, hanging: usize, max_lines: usize) {
        let Some(width) = self.width.filter(|&width| width::of(line) > width) else {
            self.text.extend([line, "\n"]);
            return;
        };
        // This leaves room for the ellipsis, and for the backslash that may start a line.
        let width = width - 2;
        let words: Vec<String> =
            line.split(' ').map(|word| self.word_within(width.saturating_sub(hanging), word)).collect();
        let mut lines = width::wrapped(&words.join(" "), width, hanging);
        if lines.len() > max_lines {
            lines.truncate(max_lines);
            lines[max_lines - 1] += &"…".style(Style::new().default_color()).to_string();
        }
        for line in lines {
            let (indent, text) = line.split_at(line.len() - line.trim_start().len());
            self.text.extend([indent, guard_of(text), text, "\n"]);
        }
    }

    /// An address is of no use once it is cut.
    fn word_within(&self, width: usize, word: &str) -> String {
        if self.cuts_words() && width::of(word) > width && !word.starts_with("https://") {
            // The codes that start and end a style stay whole.
            let plain = anstream::adapter::strip_str(word).to_string();
            return word.replacen(&plain, &width::cut_in_middle(&plain, width), 1);
        }
        word.to_owned()
    }

    /// Advice after its `number`, and a command that can be pasted as it is.
    pub fn advice(&mut self, number: &str, advice: &str, command: Option<&str>) {
        let advice = format!("{number}{}", inert(advice));
        let Some(command) = command.map(inert) else {
            return self.paragraph(&advice, number.len(), usize::MAX);
        };
        let in_one_line = format!("{advice}: {command}");
        let Some(width) = self.width.filter(|&width| width::of(&in_one_line) > width) else {
            return self.line(in_one_line);
        };
        self.paragraph(&format!("{advice}:"), number.len(), usize::MAX);
        let indent = " ".repeat(number.len() + 2);
        for line in width::wrapped_command(&command, width.saturating_sub(indent.len())) {
            self.text.extend([&indent, &line, "\n"]);
        }
    }

    pub fn heading(&mut self, title: impl std::fmt::Display) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.line(title.bold());
    }

    /// A labelled line under an entry.
    pub fn detail(&mut self, label: &str, text: &str) {
        self.paragraph(
            &format!("  {}  {}", format!("{label:>8}").dimmed(), inert(text)),
            DETAIL_INDENT,
            usize::MAX,
        );
    }

    /// Lists at most `limit` of `items`, and says how many more there are.
    pub fn some<T>(&mut self, items: &[T], limit: usize, mut write: impl FnMut(&mut Self, &T)) {
        for item in items.iter().take(limit) {
            write(self, item);
        }
        if items.len() > limit {
            let hint = if self.listing == Listing::ShortUnlessAsked { " (--all lists them)" } else { "" };
            self.line(format_args!("  … and {} more{hint}", items.len() - limit));
        }
    }

    pub fn path(&self, path: &str) -> String {
        inert(&self.host.shorten(path))
    }

    /// The same, cut to fit a line that has `used` columns for other things.
    pub fn path_after(&self, used: usize, path: &str) -> String {
        match self.width {
            Some(width) if self.cuts_words() => {
                width::cut_in_middle(&self.path(path), width.saturating_sub(used))
            }
            _ => self.path(path),
        }
    }

    /// One line that says which leak it is, and ends with `more`.
    pub fn leak_title(&mut self, leak: &Leak, more: &str) {
        let preview = Some(&*leak.preview).filter(|preview| *preview != "…");
        let known_as =
            [preview, leak.name.as_deref(), leak.asked.then_some("(asked for)")].into_iter().flatten();
        let mut known_as: String = known_as.map(|part| format!("  {}", inert(&clipped(part, 48)))).collect();
        let (start, end) =
            (format!("  {}  {}", badge(leak.severity), inert(&leak.title).bold()), inert(&leak.id));
        if let Some(width) = self.width
            && self.cuts_words()
        {
            let room = width.saturating_sub(width::of(&start) + end.len() + 2 + more.len());
            known_as = if room > 6 { width::cut_at_end(&known_as, room) } else { String::new() };
        }
        self.paragraph(&format!("{start}{known_as}  {}{more}", end.dimmed()), DETAIL_INDENT, usize::MAX);
    }

    /// The file and the position in it, for a line of their own.
    pub fn place(&self, copy: &Occurrence) -> String {
        let position = inert(&within_file(copy));
        self.path_after(2 + width::of(&position).min(20), &copy.path) + &position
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
