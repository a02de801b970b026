//! Reads the literals in what is assigned to a name.
//!
//! Mostly that is one string or one word. But it may be any of these, also within each other:
//!
//! | Form | Example |
//! |---|---|
//! | A list | `["…", "…"]`, `[]string{"…"}`, the items of a YAML block, or `…,…` under a plural name |
//! | A conversion | `Base64.decode("…")`, `SecretStr("…")` |
//! | A default | `getenv("NAME", "…")`, `ENV["NAME"] \|\| "…"`, `${NAME:-…}` |
//! | A change | `"…" -> "…"` |

use std::ops::Range;

use bstr::ByteSlice;

use super::bounds::{literal_within, quoted, unquoted};
use super::lines::{Line, next_word};
use super::whole;
use crate::decode::runs::{run_end, skip_while, word_at_start};
use crate::decode::{EDGE, is_quote};
use crate::detect::heuristics::vocabulary::{VOCABULARY, words};
use crate::detect::heuristics::{Setting, names};

/// What joins an old value to a new one, or a value to its default.
const LINKS: [&str; 8] = [" -> ", " → ", " => ", " to ", " || ", " ?? ", " ?: ", " or "];
/// How many operands of one expression are read. This also limits how deep they are nested.
const MAX_OPERANDS: usize = 64;
/// How long an operand may be that is only passed over.
const MAX_SKIPPED: usize = 200;
/// The most that stands between the start of an operand and its own literal, as `rb"""` does.
const MAX_OPENING: usize = 5;
const MAX_CALLEE: usize = 60;
/// Less of a value than this, before an ellipsis, gives nothing away.
const MIN_CUT_SHORT: usize = 20;

/// A value, and how it is tied to its name.
pub struct Assignment {
    pub value: Range<usize>,
    pub setting: Setting,
    /// The value does not follow the name, so what stands between the two says nothing about it.
    pub is_apart: bool,
}

impl Assignment {
    pub fn apart(value: Range<usize>, setting: Setting) -> Self {
        Self { value, setting, is_apart: true }
    }
}

/// The literals of the expression that starts at `start`, and that is assigned to `name`.
pub fn literals(text: &[u8], start: usize, name: &Range<usize>, setting: Setting) -> Vec<Assignment> {
    let mut reader = ExpressionReader::new(text, name);
    let mut end = reader.operand(start, setting);
    let first_start = reader.found.first().map(|it| it.value.start).filter(|&at| at <= start + MAX_OPENING);
    while let Some(link) = word_at_start(&LINKS, &text[end..])
        && text.get(end + link.len()).is_some_and(|&next| is_quote(next))
        && reader.operands < MAX_OPERANDS
    {
        end = reader.operand(end + link.len(), if setting.is_certain() { Setting::Bare } else { setting });
    }
    for later in reader.found.iter_mut().filter(|it| Some(it.value.start) != first_start) {
        later.is_apart = true;
    }
    reader.found
}

/// The items of the YAML list that starts below `line`.
pub fn items_below(text: &[u8], line: &Line, name: &Range<usize>) -> Vec<Assignment> {
    let mut reader = ExpressionReader::new(text, name);
    for item in line.following(text).take_while(|next| next.is_item).take(MAX_OPERANDS) {
        reader.literal(item.words, Setting::Nested);
    }
    reader.found
}

struct ExpressionReader<'a> {
    text: &'a [u8],
    name: &'a Range<usize>,
    found: Vec<Assignment>,
    operands: usize,
}

impl<'a> ExpressionReader<'a> {
    fn new(text: &'a [u8], name: &'a Range<usize>) -> Self {
        Self { text, name, found: Vec::new(), operands: 0 }
    }

    /// Reads the operand that starts at `start`, and returns where it ends.
    fn operand(&mut self, start: usize, setting: Setting) -> usize {
        let text = self.text;
        self.operands += 1;
        if self.operands > MAX_OPERANDS {
            return start;
        }
        let word = if text[start..].starts_with(b"new ") { start + "new ".len() } else { start };
        let word = if text[word..].starts_with(b"[]") { word + "[]".len() } else { word };
        let bracket =
            run_end(text, word, MAX_CALLEE, |byte| byte.is_ascii_alphanumeric() || b"_.:$".contains(&byte));
        let callee = &text[word..bracket];
        let Some(&opening @ (b'(' | b'[' | b'{')) = text.get(bracket) else {
            return self.literal(start, setting);
        };
        let first = next_word(text, bracket + 1);
        let starts_with_string = text.get(before_quote(text, first)).is_some_and(|&byte| is_quote(byte));
        match opening {
            b'[' if callee.is_empty() && starts_with_string => self.items(first),
            b'{' if text[start..].starts_with(b"[]") && starts_with_string => self.items(first),
            b'(' if starts_with_string && (callee.is_empty() || VOCABULARY.calls.wrappers.has(callee)) => {
                self.literal(first, setting);
            }
            b'(' if words(callee).last().is_some_and(|last| VOCABULARY.calls.conversions.has(last)) => {
                self.items(first);
            }
            b'(' if starts_with_string && names::gets_a_value(callee) => self.default_after(first),
            _ => {
                self.literal(start, setting);
            }
        }
        operand_end(text, word)
    }

    /// Reads the `first` item of a list or argument of a call, and the strings that follow it.
    fn items(&mut self, first: usize) {
        let mut next = Some(first);
        while let Some(start) = next
            && self.operands < MAX_OPERANDS
        {
            let end = self.operand(start, Setting::Nested);
            next = self.string_after_comma(end);
        }
    }

    /// Reads the argument after the `first`, which says what is looked up.
    fn default_after(&mut self, first: usize) {
        if let Some(default) = self.string_after_comma(operand_end(self.text, first)) {
            self.literal(default, Setting::Loose);
        }
    }

    fn string_after_comma(&self, comma: usize) -> Option<usize> {
        if self.text.get(comma) != Some(&b',') {
            return None;
        }
        let next = next_word(self.text, comma + 1);
        is_quote(*self.text.get(next)?).then_some(next)
    }

    /// Reads one string or word, and returns where it ends.
    fn literal(&mut self, start: usize, setting: Setting) -> usize {
        let text = self.text;
        let Some(found) = one_literal(text, start, self.name, setting) else { return start };
        let is_closed = is_quote(text[found.value.start - 1])
            && text.get(found.value.end).is_some_and(|&byte| is_quote(byte));
        let end = found.value.end + usize::from(is_closed);
        if names::is_plural(&text[self.name.clone()]) && text[found.value.clone()].contains(&b',') {
            let mut start = found.value.start;
            for item in text[found.value].split_str(",").take(MAX_OPERANDS) {
                self.found.push(Assignment::apart(start..start + item.len(), Setting::Nested));
                start += item.len() + 1;
            }
        } else {
            self.found.extend(self.first_part_of(&found, start, setting));
            self.found.push(found);
        }
        end
    }

    /// Where an unquoted value was followed past a sign or a space, that may be a mistake. Then this is still found.
    fn first_part_of(&self, found: &Assignment, start: usize, setting: Setting) -> Option<Assignment> {
        if found.value.start != start {
            return None;
        }
        let value = unquoted(self.text, start, self.name, setting);
        (value.end < found.value.end).then_some(Assignment { value, setting, is_apart: found.is_apart })
    }
}

/// The value that starts at `start`, with or without quotes.
pub fn one_literal(text: &[u8], start: usize, name: &Range<usize>, setting: Setting) -> Option<Assignment> {
    let start = before_quote(text, start);
    let in_quotes =
        if matches!(setting, Setting::Bare | Setting::Property) { Setting::Quoted } else { setting };
    let (value, setting) = match text[start..] {
        [quote, second, third, ..] if is_quote(quote) && [second, third] == [quote; 2] => {
            let inside = skip_while(text, start + 3, |byte| byte.is_ascii_whitespace());
            (unquoted(text, inside, name, Setting::Bare), in_quotes)
        }
        [quote, ..] if is_quote(quote) => (whole::string(text, start + 1, quote)?, in_quotes),
        [b'{', ..] if text[..name.start].ends_with(b";") && !text[start..].starts_with(b"{{") => {
            (quoted(text, start + 1, b'}')?, setting)
        }
        _ => whole::bare(text, unquoted(text, start, name, setting), name, setting),
    };
    if text[value.end..].starts_with("…".as_bytes()) && value.len() < MIN_CUT_SHORT {
        return None;
    }
    let literal = literal_within(text, value.clone(), name);
    let follows_scheme = literal.start > value.start && text[value.start] != b'$';
    Some(Assignment { value: literal, setting, is_apart: follows_scheme || setting == Setting::Nested })
}

/// Passes over what may open a string: a prefix as in `f"…"`, or a curly quote.
fn before_quote(text: &[u8], start: usize) -> usize {
    if let Some(quote) = word_at_start(&["“", "‘", "「"], &text[start..]) {
        return start + quote.len();
    }
    match text[start..] {
        [b'b' | b'f' | b'r' | b'u' | b'L' | b'N' | b'$' | b'@', b'"' | b'\'' | EDGE, ..] => start + 1,
        [b'r', b'b', b'"' | b'\'', ..] | [b'b', b'r', b'"' | b'\'', ..] => start + 2,
        [b'u', b'8', b'"', ..] | [b'r', b'#', b'"', ..] => start + 2,
        _ => start,
    }
}

/// Where the operand that starts at `start` ends, with all its strings and brackets.
fn operand_end(text: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0);
    while at < text.len().min(start + MAX_SKIPPED) {
        match text[at] {
            b'\n' => break,
            b' ' | b',' | b')' | b']' | b'}' if depth == 0 => break,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            quote if is_quote(quote) => match quoted(text, at + 1, quote) {
                Some(string) => at = string.end,
                None => break,
            },
            _ => {}
        }
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    fn literals_of(line: &str) -> Vec<&str> {
        let found = literals(line.as_bytes(), "keys = ".len(), &(0..4), Setting::Bare);
        found.into_iter().map(|it| &line[it.value]).filter(|value| value.starts_with('v')).collect()
    }

    #[test]
    fn every_literal_of_an_expression_is_read() {
        for line in [
            "keys = ['v1', 'v2']",
            "keys = [\n  \"v1\",\n  12\t  \"v2\"\n]",
            r#"keys = []string{"v1", "v2"}, other = "v3""#,
            "keys = v1,v2",
            "keys = pack('H*', 'v1') || 'v2'",
            r#"keys = "v1" -> "v2""#,
            "keys = getenv('NAME', 'v1') or 'v2'",
            "keys = bytes(base64.b64decode(b'v1')) || 'v2'",
        ] {
            assert_eq!(literals_of(line), ["v1", "v2"], "{line}");
        }
    }

    #[test]
    fn what_is_looked_up_is_no_literal() {
        for line in
            ["keys = getenv('v1')", "keys = table['v1']", "keys = load('v1', 'v2')", "keys = {'v1': 2}"]
        {
            assert_eq!(literals_of(line), [""; 0], "{line}");
        }
    }
}
