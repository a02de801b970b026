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
use memchr::{memchr, memrchr, memrchr3};

use super::layer::{Layer, Seam};
use super::line_ends::{self, IN_TOKEN, LinePair, MAX_WIDTH, MIN_CHANGES, MIN_WRAPPED_WIDTH, is_wide};
use super::marks::EDGE;
use super::runs::{run_end, run_start};

/// The widths at which tools print base64 and hex. `radix` reads such blocks as they are.
const ENCODER_WIDTHS: [usize; 4] = [60, 64, 70, 76];
/// How much of the word on each side of a break is measured, and how much there must be in all.
const MEASURED: usize = 24;
const MIN_BROKEN_WORD: usize = 16;
/// A random word changes between digits, capitals and small letters this often, or more often.
const MAX_BYTES_PER_CHANGE: usize = 4;
/// Lines that start with this many equal bytes are the items of a list, and not one wrapped line.
const SHARED_START: usize = 3;
/// The edge of a box, the mark of a quoted mail, and the backslash that continues a line.
const MARGIN_MARKS: [&str; 4] = ["│", "|", ">", "\\"];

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
    let mut run: Vec<LineBreak> = Vec::new();
    for pair in line_ends::suspects(parent) {
        let previous = run.last().filter(|last| pair.line.contains(&last.after.start));
        let (is_adjacent, was_open) = (previous.is_some(), previous.is_some_and(|last| last.is_open));
        let Some(found) = LineBreak::between(parent, pair, was_open) else { continue };
        if !is_adjacent || !found.extends(&run) {
            append_run(parent, &run, layer);
            run.clear();
        }
        run.push(found);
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
    /// The break between a pair of lines, if there is a sign that it is a wrap.
    fn between(text: &[u8], pair: LinePair, was_open: bool) -> Option<Self> {
        // A line also starts and ends with its string.
        let line = memrchr(EDGE, &text[pair.line.clone()]).map_or(0, |edge| edge + 1) + pair.line.start
            ..pair.line.end;
        let next = pair.next.start
            ..memchr(EDGE, &text[pair.next.clone()]).map_or(pair.next.end, |edge| pair.next.start + edge);
        let (whole, whole_next) = (&text[line.clone()], &text[next.clone()]);
        let end = line.start + without_right_margin(whole).len();
        let before = line.end - without_left_margin(whole).len()..end;
        let after = next.end - without_left_margin(whole_next).len()..next.end;
        if before.is_empty()
            || after.is_empty()
            || line.len().max(next.len()) > MAX_WIDTH
            || is_table_row(whole)
        {
            return None;
        }
        let (words, next_words) = (&text[before.clone()], &text[after.clone()]);
        let is_tight = after.start == next.start && matches!(text[end..line.end], [] | [b'\r']);
        let is_regular = pair.has_neighbours_width && is_wide(line.len()) && next.len() <= line.len();
        let is_open = is_tight && is_in_open_string_or_call(words, next_words, was_open);
        let is_list = words.first_chunk::<SHARED_START>() == next_words.first_chunk();
        let has_sign =
            is_open || !is_list && (is_regular && is_tight || is_scrambled_across(words, next_words));
        has_sign.then_some(Self { before, after, width: line.len(), is_regular, is_open })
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
        let [first, second] = ["so it goes ", "and so on, "].map(|words| words.repeat(6) + "o");
        assert_eq!(joined(&format!("{first}\n{second}\nn\nnext")), [format!("{first}{second}n")]);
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
