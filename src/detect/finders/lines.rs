//! Lines as tools print them: often behind a line number, and indented.
//!
//! In `    12→  - name: x`, the gutter is `    12→`, the indent is 4, and the words are `name: x`.

use std::ops::Range;

use memchr::{memchr, memrchr, memrchr2};

use crate::decode::EDGE;
use crate::decode::runs::{skip_while, word_at_start};

/// A longer line is not laid out for people, and has no neighbours worth reading.
const MAX_LINE: usize = 2000;
/// What tools put between a line's number and the line.
const AFTER_NUMBER: [&str; 6] = ["\t", "→", "| ", ": ", ":", "- "];

#[derive(Debug, Clone)]
pub struct Line {
    /// All of it but the line break.
    pub whole: Range<usize>,
    /// Where it starts after any gutter.
    pub start: usize,
    /// Where its first word starts.
    pub words: usize,
    /// It opens an item of a YAML list.
    pub is_item: bool,
}

impl Line {
    /// The line that holds `at`. The first line of a string starts with that string.
    pub fn around(text: &[u8], at: usize) -> Option<Self> {
        let from = at.saturating_sub(MAX_LINE);
        match memrchr2(b'\n', EDGE, &text[from..at]) {
            Some(before) => Self::starting(text, from + before + 1),
            None if from == 0 => Self::starting(text, 0),
            None => None,
        }
    }

    fn starting(text: &[u8], first: usize) -> Option<Self> {
        let rest = &text[first..text.len().min(first + MAX_LINE)];
        let len = memchr(b'\n', rest).unwrap_or(rest.len());
        let line = rest[..len].strip_suffix(b"\r").unwrap_or(&rest[..len]);
        let start = gutter_len(line);
        let indented = skip_blanks(line, start);
        let is_item = line[indented..].starts_with(b"- ");
        let words = if is_item { skip_blanks(line, indented + 1) } else { indented };
        (first < text.len()).then_some(Self {
            whole: first..first + line.len(),
            start: first + start,
            words: first + words,
            is_item,
        })
    }

    pub fn indent(&self) -> usize {
        self.words - self.start
    }

    pub fn is_blank(&self) -> bool {
        self.words == self.whole.end
    }

    pub fn has_gutter(&self) -> bool {
        self.start > self.whole.start
    }

    pub fn next(&self, text: &[u8]) -> Option<Self> {
        match text[self.whole.end..] {
            [b'\n', ..] => Self::starting(text, self.whole.end + 1),
            [b'\r', b'\n', ..] => Self::starting(text, self.whole.end + 2),
            _ => None,
        }
    }

    pub fn previous(&self, text: &[u8]) -> Option<Self> {
        let end = self.whole.start.checked_sub(1).filter(|&end| text[end] == b'\n')?;
        let from = end.saturating_sub(MAX_LINE);
        let first = memrchr(b'\n', &text[from..end]).map_or(from, |before| from + before + 1);
        // Quotes after an indent belong to a field of indented JSON. Any others open the string that we are in.
        let is_field = text[first] != EDGE && text[skip_blanks(text, first)] == EDGE;
        if is_field { Self::starting(text, first) } else { Self::around(text, end) }
    }

    pub fn following<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = Self> + use<'t> {
        std::iter::successors(self.next(text), move |line| line.next(text))
    }

    pub fn preceding<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = Self> + use<'t> {
        std::iter::successors(self.previous(text), move |line| line.previous(text))
    }
}

pub fn skip_blanks(text: &[u8], at: usize) -> usize {
    skip_while(text, at, |byte| byte == b' ' || byte == b'\t')
}

/// Passes over blanks, and over a line break with the line number that may follow it.
pub fn next_word(text: &[u8], at: usize) -> usize {
    let end = skip_blanks(text, at);
    if !matches!(text.get(end), Some(b'\n' | b'\r')) {
        return end;
    }
    Line::around(text, end).and_then(|line| line.next(text)).map_or(end, |next| next.words)
}

/// The length of a line number, or of the mark with which a diff adds a line.
fn gutter_len(line: &[u8]) -> usize {
    if line.starts_with(b"+") {
        return 1;
    }
    let number = skip_while(line, 0, |byte| byte == b' ');
    let end = skip_while(line, number, |byte| byte.is_ascii_digit());
    match word_at_start(&AFTER_NUMBER, &line[end..]) {
        Some(mark) if end > number => end + mark.len(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gutter_is_no_part_of_the_indent() {
        let text = "  9→  - name: a\r\n 10→    value: b\n+    other: c".as_bytes();
        let first = Line::around(text, 12).unwrap();
        let lines: Vec<_> = [first.clone()].into_iter().chain(first.following(text)).collect();
        let seen: Vec<_> = lines.iter().map(|line| (line.indent(), line.is_item, text[line.words])).collect();
        assert_eq!(seen, [(4, true, b'n'), (4, false, b'v'), (4, false, b'o')]);
        assert_eq!(lines[2].preceding(text).count(), 2);
    }
}
