//! The lines that a command printed, without what its agent has put around them.

use std::ops::Range;

use bstr::ByteSlice;
use smallvec::{SmallVec, smallvec};

use super::table::REQUESTS;
use crate::decode::{EDGE, Layers, line_around};
use crate::detect::heuristics::passphrase;
use crate::detect::spot::Spot;

/// An output with more lines, or with more bytes, is not a few values alone.
const MAX_LINES: usize = 6;
const MAX_LEN: usize = 6000;
/// No agent adds more lines than this to those.
const MAX_WRAPPER_LINES: usize = 10;
/// No shorter password is reported under any name.
const MIN_VALUE: usize = 4;
/// What agents put between a line's number and the line, when they show a file.
const AFTER_NUMBER: [&str; 5] = ["\t", "→", ": ", ". ", "| "];

/// A few lines, of which at least one could be a value by itself.
pub struct ShortOutput {
    /// Their layer.
    pub(super) depth: usize,
    pub(super) lines: SmallVec<[Range<usize>; MAX_LINES]>,
}

impl ShortOutput {
    /// The text from `start` to the end of its string, if it is such an output.
    pub fn at(layers: &Layers, depth: usize, start: usize) -> Option<Self> {
        Self::until(layers, depth, start, |_| false)
    }

    /// The same, up to a line that `is_end`.
    pub(super) fn until(
        layers: &Layers,
        depth: usize,
        start: usize,
        is_end: impl Fn(&[u8]) -> bool,
    ) -> Option<Self> {
        let text = layers.text(depth);
        let text = &text[..text.len().min(start + MAX_LEN)];
        let (mut lines, mut at) = (SmallVec::new(), start);
        for number in 0.. {
            let end = memchr::memchr2(b'\n', EDGE, &text[at..]).map_or(text.len(), |len| at + len);
            if end == start + MAX_LEN || number == MAX_LINES + MAX_WRAPPER_LINES || lines.len() > MAX_LINES {
                return None;
            }
            if is_end(&text[at..end]) {
                break;
            }
            let closing = closing_in(&text[at..end]);
            let line = at..closing.map_or(end, |len| at + len);
            let contents = contents_of(text, line.clone());
            if !contents.is_empty() && !REQUESTS.output.notices.has_start_of(&text[line]) {
                lines.push(contents);
            }
            if closing.is_some() || text.get(end) != Some(&b'\n') {
                break;
            }
            at = end + 1;
        }
        let has_value = lines.iter().any(|line: &Range<usize>| could_be_value(&text[line.clone()]));
        (has_value && lines.len() <= MAX_LINES).then_some(Self { depth, lines })
    }

    /// One line whose bounds are known.
    pub fn of_line(layers: &Layers, depth: usize, line: Range<usize>) -> Option<Self> {
        could_be_value(&layers.text(depth)[line.clone()]).then(|| Self { depth, lines: smallvec![line] })
    }

    /// Where it starts in its block.
    pub fn start(&self, layers: &Layers) -> usize {
        layers.source(self.depth, self.lines[0].clone()).start
    }
}

/// Error messages and usage text have words with spaces between them, and JSON is more than one value.
pub(super) fn could_be_value(line: &[u8]) -> bool {
    let is_json = matches!(line, [b'{', .., b'}'] | [b'[', .., b']']);
    let is_one_word = !line.iter().any(u8::is_ascii_whitespace);
    line.len() >= MIN_VALUE && !is_json && (is_one_word || passphrase::is_in_groups(line))
}

fn closing_in(line: &[u8]) -> Option<usize> {
    let mut signs = memchr::memchr2_iter(b'<', b'`', line);
    signs.find(|&at| REQUESTS.output.closings.has_start_of(&line[at..]))
}

/// How much of a line is white space, its number, or the agent's own start of it.
pub(super) fn start_of_contents(line: &[u8]) -> usize {
    let mut rest = line.trim_ascii_start();
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if digits > 0 {
        rest =
            AFTER_NUMBER.iter().find_map(|sign| rest[digits..].strip_prefix(sign.as_bytes())).unwrap_or(rest);
    }
    let opened = REQUESTS.output.openings.that_start(rest).next().map(|opening| &rest[opening.len()..]);
    line.len() - opened.map_or(rest.trim_ascii_start(), |rest| rest.trim_start()).len()
}

/// A line without that start, and without quotes around it.
fn contents_of(text: &[u8], line: Range<usize>) -> Range<usize> {
    let start = line.start + start_of_contents(&text[line.clone()]);
    match text[start..line.end].trim_ascii_end() {
        [b'"', inside @ .., b'"'] | [b'`', inside @ .., b'`'] => start + 1..start + 1 + inside.len(),
        whole => start..start + whole.len(),
    }
}

/// Each place where `value` is all of a line. It finds a password that is too ordinary to be searched for everywhere.
pub fn lone_copies(layers: &Layers, value: &[u8]) -> Vec<Spot> {
    let mut spots = Vec::new();
    for (depth, text) in layers.texts() {
        let mut done = 0;
        for at in text.find_iter(value) {
            if at < done {
                continue;
            }
            let line = line_around(text, at);
            done = line.end;
            let end = closing_in(&text[line.clone()]).map_or(line.end, |len| line.start + len);
            let contents = contents_of(text, line.start..end);
            if text[contents.clone()] == *value {
                spots.push(Spot::new(layers, depth, smallvec![contents]));
            }
        }
    }
    spots
}
