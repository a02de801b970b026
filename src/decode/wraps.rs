//! Rejoins the lines that a terminal, a pager or a mail program has broken in the middle of a word.
//!
//! Nothing marks such a break, so lines are joined on any of three signs:
//!
//! | Sign | Example |
//! |---|---|
//! | Neighbouring lines are long, and of one width | a test's output, cut at 66 columns |
//! | A quote or a call is still open, and the next line goes on at its margin | `Client(api_k⏎ey='…')` |
//! | The word across the break is scrambled, as a key is | `9bd4540908f0⏎8c8b92ef` |
//!
//! Any of them can mislead. So each join is kept as a [`Seam`], and a match that crosses one is looked at again.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::{memchr, memchr_iter, memrchr, memrchr3};

use super::EDGE;
use super::lanes::ByteSet;
use super::layer::{Layer, Seam};
use super::runs::{run_end, run_start};

/// Narrower lines are too often of one width by chance.
pub const MIN_WRAPPED_WIDTH: usize = 60;
/// No terminal is wider.
const MAX_WIDTH: usize = 400;
/// The widths at which tools print base64 and hex. `radix` reads such blocks as they are.
const ENCODER_WIDTHS: [usize; 4] = [60, 64, 70, 76];
/// How much of the word on each side of a break is measured, and how much there must be in all.
const MEASURED: usize = 24;
const MIN_BROKEN_WORD: usize = 16;
/// A random word changes between digits, capitals and small letters this often, or more often.
const MAX_BYTES_PER_CHANGE: usize = 4;
/// With a digit in it, this many changes are enough. A key may start with words, as in `sk-ant-api03-`.
const MIN_CHANGES: usize = 3;
/// The edge of a box, the mark of a quoted mail, and the backslash that continues a line.
const MARGIN_MARKS: [&str; 4] = ["│", "|", ">", "\\"];

/// The bytes that tokens are made of.
pub const IN_TOKEN: ByteSet = ByteSet::ALPHANUMERIC.and(b"_-.+/");

/// A line break that may lie inside a word.
struct LineBreak {
    /// The lines on its two sides, without their margins.
    before: Range<usize>,
    after: Range<usize>,
    /// Of the first of them, with its margins.
    width: usize,
    /// That line is as wide as one of its neighbours.
    is_regular: bool,
    /// It ends in an open quote or call.
    is_open: bool,
}

/// Adds each run of wrapped lines in `parent` to `layer`, as one line.
pub fn join(parent: &[u8], layer: &mut Layer) {
    let mut ends = memchr_iter(b'\n', parent).chain([parent.len()]);
    let mut line = 0..ends.next().unwrap_or_default();
    let mut previous_len = 0;
    let mut run: Vec<LineBreak> = Vec::new();
    for end in ends {
        let next = line.end + 1..end;
        let was_open = run.last().is_some_and(|last| last.is_open);
        let found = LineBreak::between(parent, line.clone(), next.clone(), previous_len, was_open);
        if !run.is_empty() && !found.as_ref().is_some_and(|found| found.extends(&run)) {
            append_run(parent, &std::mem::take(&mut run), layer);
        }
        run.extend(found);
        (previous_len, line) = (line.len(), next);
    }
    append_run(parent, &run, layer);
}

fn append_run(parent: &[u8], run: &[LineBreak], layer: &mut Layer) {
    let (Some(first), Some(last)) = (run.first(), run.last()) else { return };
    let opening = &parent[first.before.clone()];
    if ENCODER_WIDTHS.contains(&opening.len()) && opening.iter().all(|&byte| is_in_encoded_block(byte)) {
        return;
    }
    layer.begin(first.before.start);
    for &LineBreak { ref before, width, is_regular, .. } in run {
        layer.append(parent, before.clone());
        layer.seams.push(Seam { at: layer.text.len(), width, is_regular });
    }
    layer.append(parent, last.after.clone());
    // The reader of a value sees that its line ends here, as it did before.
    if parent.get(last.after.end).is_some_and(|&next| next != EDGE) {
        layer.append(parent, last.after.end..last.after.end + 1);
    }
}

fn is_in_encoded_block(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(&byte)
}

impl LineBreak {
    /// The break between `line` and `next`, if there is a sign that it is a wrap. This runs for every line of every
    /// log, so the cheap tests come first.
    #[inline]
    fn between(
        text: &[u8],
        line: Range<usize>,
        next: Range<usize>,
        previous_len: usize,
        was_open: bool,
    ) -> Option<Self> {
        let is_wide = |len: usize| (MIN_WRAPPED_WIDTH..=MAX_WIDTH).contains(&len);
        let is_as_wide_as_next = is_wide(next.len())
            && (line.len() == next.len()
                || line.len() > next.len() && text[line.end - next.len() - 1] == EDGE);
        let may_be_regular = is_as_wide_as_next || is_wide(line.len()) && line.len() == previous_len;
        let end = line.start + without_right_margin(&text[line.clone()]).len();
        if !may_be_regular && !text[line.start..end].last().is_some_and(|&last| IN_TOKEN.has(last)) {
            return None;
        }
        let start = next.end - without_left_margin(&text[next.clone()]).len();
        let is_tight = start == next.start && matches!(text[end..line.end], [] | [b'\r']);
        let is_open =
            is_tight && is_in_open_string_or_call(&text[line.start..end], &text[next.clone()], was_open);
        let is_scrambled = is_scrambled_across(&text[line.start..end], &text[start..next.end]);
        if !may_be_regular && !is_open && !is_scrambled || is_table_row(&text[line.clone()]) {
            return None;
        }

        // A line ends with its string, too.
        let line =
            memrchr(EDGE, &text[line.clone()]).map_or(line.start, |edge| line.start + edge + 1)..line.end;
        let next = next.start..memchr(EDGE, &text[next.clone()]).map_or(next.end, |edge| next.start + edge);
        let is_regular = may_be_regular
            && is_wide(line.len())
            && (next.len()..=next.len().max(previous_len)).contains(&line.len());
        let (before, after) = if is_scrambled || is_open {
            (line.end - without_left_margin(&text[line.clone()]).len()..end, start..next.end)
        } else if is_regular && is_tight {
            (line.start..end, next.clone())
        } else {
            return None;
        };
        let is_sound = !before.is_empty() && !after.is_empty() && line.len().max(next.len()) <= MAX_WIDTH;
        is_sound.then_some(Self { before, after, width: line.len(), is_regular, is_open })
    }

    /// Only a full line goes on in turn. The first of a `run` may be of another width, behind a prompt or a label.
    fn extends(&self, run: &[Self]) -> bool {
        self.is_open
            || match run {
                [first] => self.width >= first.width.min(MIN_WRAPPED_WIDTH),
                [.., last] => self.width == last.width,
                [] => false,
            }
    }
}

/// A box has one cell, whose text may go on in the next line. The last cell of a table does not go on in the first.
fn is_table_row(line: &[u8]) -> bool {
    let line = line.trim_ascii_end();
    ["│", "|"].iter().any(|bar| line.ends_with_str(bar) && line.find_iter(bar).count() > 2)
}

fn without_right_margin(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_end();
    MARGIN_MARKS
        .iter()
        .find_map(|mark| line.strip_suffix(mark.as_bytes()))
        .map_or(line, <[u8]>::trim_ascii_end)
}

/// Also passes over the number that a tool puts before each line of a file.
fn without_left_margin(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_start();
    let after_digits = &line[run_end(line, 0, MEASURED, |byte| byte.is_ascii_digit())..];
    let marked = if after_digits.len() < line.len() {
        after_digits.strip_prefix(b"\t").or_else(|| after_digits.strip_prefix("→".as_bytes()))
    } else {
        MARGIN_MARKS.iter().find_map(|mark| line.strip_prefix(mark.as_bytes()))
    };
    marked.map_or(line, <[u8]>::trim_ascii_start)
}

/// Whether `line` stops in the middle of a quoted word or of a call's arguments, and `next` takes that up.
fn is_in_open_string_or_call(line: &[u8], next: &[u8], was_open: bool) -> bool {
    if !next.first().is_some_and(|&first| IN_TOKEN.has(first) || b"'\"=".contains(&first)) {
        return false;
    }
    let Some(mark) = memrchr3(b'(', b'\'', b'"', line) else {
        return was_open && line.iter().all(|&byte| IN_TOKEN.has(byte));
    };
    let (before, inside) = (&line[..mark], &line[mark + 1..]);
    if line[mark] == b'(' {
        before.last().is_some_and(u8::is_ascii_alphanumeric) && inside.find_byteset(b")\xFF").is_none()
    } else {
        matches!(before.trim_ascii_end(), [.., b'=' | b':' | b'(' | b','])
            && inside.find_byteset(b" \t\xFF").is_none()
    }
}

/// Whether the last word of `line` and the first of `next` could be two pieces of one key.
fn is_scrambled_across(line: &[u8], next: &[u8]) -> bool {
    let left = &line[run_start(line, line.len(), MEASURED, |byte| IN_TOKEN.has(byte))..];
    let right = &next[..run_end(next, 0, MEASURED, |byte| IN_TOKEN.has(byte))];
    let len = left.len() + right.len();
    // In `NAME=value`, the name is a word of its own. Base64 ends in the same sign.
    let is_label = matches!(next[right.len()..], [b':' | b'(', ..] | [b'=', b'!'..=b'<' | b'>'..=b'~', ..]);
    if left.is_empty() || right.is_empty() || len < MIN_BROKEN_WORD || is_label && right.len() < MEASURED {
        return false;
    }
    let changes = changes_in(left) + changes_in(right);
    let has_digit = left.iter().chain(right).any(u8::is_ascii_digit);
    changes * MAX_BYTES_PER_CHANGE >= len || has_digit && changes >= MIN_CHANGES
}

/// How often a letter meets a digit, or a capital follows a small letter.
fn changes_in(word: &[u8]) -> usize {
    let is_change = |pair: &&[u8]| {
        matches!(
            pair,
            [b'0'..=b'9', b'A'..=b'Z' | b'a'..=b'z'] | [b'A'..=b'Z' | b'a'..=b'z', b'0'..=b'9'] | [b'a'..=b'z', b'A'..=b'Z']
        )
    };
    word.windows(2).filter(is_change).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(text: &str) -> Vec<String> {
        let mut layer = Layer::default();
        join(text.as_bytes(), &mut layer);
        layer.text.split(|&byte| byte == EDGE).skip(1).map(|line| line.trim().to_str_lossy().into()).collect()
    }

    #[test]
    fn each_sign_joins_lines() {
        let full = "so it goes ".repeat(6) + "o";
        assert_eq!(joined(&format!("{full}\n{full}\nn\nnext")), [format!("{full}{full}n")]);
        assert_eq!(joined("Client(api_k\ney='x')\nnext"), ["Client(api_key='x')"]);
        assert_eq!(joined("│ got 9bd4540908f0 │\r\n│ 8c8b92ef"), ["got 9bd4540908f08c8b92ef"]);
    }

    #[test]
    fn prose_code_and_settings_stay_apart() {
        for text in [
            "a sentence (with a remark that\ngoes on) and 'a quote that\ndoes too'",
            "return someLongVariableName\n    anotherLongName = 1",
            "FIRST=9bd4540908f08c8b\nSECOND=92ef719972bb3f75",
            "| api_key | 9bd4540908f08c8b |\n| user_name | ann |",
        ] {
            assert_eq!(joined(text), [""; 0], "{text}");
        }
    }
}
