//! Commands in text from a terminal, where the output follows in the next lines.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use fearless_simd::{dispatch, prelude::*};

use super::answer::add_requested;
use super::expectation::Expectation;
use super::output::{ShortOutput, start_of_contents};
use super::table::{REQUESTS, commands_of};
use crate::decode::lanes::{ByteSet, Lanes, places, widest};
use crate::decode::{EDGE, Layers};
use crate::detect::detector::{Detector, Finding};

/// No prompt is longer, and no command that only prints a secret.
const MAX_PROMPT: usize = 120;
const MAX_COMMAND: usize = 1000;
/// The longest name of a program in the table is shorter.
const MAX_PROGRAM: usize = 24;

/// Each sign that stands before a command, cut at its space: `● Bash(` is `●` and `Bash(`.
static SIGNS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let signs = &REQUESTS.terminal;
    let all = signs.prompts.iter().chain(&signs.long_prompts).chain(&signs.calls);
    all.map(|sign| sign.split_once(' ').expect("each sign has a space")).collect()
});

/// Those of their first halves that are one byte.
static ASCII_MARKS: LazyLock<ByteSet> = LazyLock::new(|| {
    SIGNS
        .iter()
        .map(|(mark, _)| mark)
        .filter(|mark| mark.is_ascii())
        .fold(ByteSet::default(), |set, mark| set.and(mark.as_bytes()))
});

impl Detector {
    /// Adds the secrets that a command in the line before them has printed.
    pub(in crate::detect) fn add_from_terminal(&self, layers: &Layers, findings: &mut Vec<Finding>) {
        for (depth, text) in layers.texts() {
            for sign in signs_before_words(text) {
                if let Some(end) = end_of_command(text, sign.end)
                    && let Some(output) = ShortOutput::until(layers, depth, end + 1, ends_output)
                    && let Some(command) = command_in(line_before(text, sign.start, end))
                    && let Some(expectation) = Expectation::of_command(&command.to_str_lossy())
                {
                    add_requested(findings, self.in_answer(&expectation, layers, &output));
                }
            }
        }
    }
}

/// The signs in `text` that a word follows at once.
fn signs_before_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let marks = *ASCII_MARKS;
    let ends = dispatch!(widest(), simd => places(simd, text, #[inline(always)] |lanes| ends_of_marks(lanes, marks)));
    let likely = ends.into_iter().filter(|&end| !starts_comment_or_quotation(text, end));
    likely.filter_map(|end| sign_around(text, end + 1))
}

/// The bytes that are one of `marks` or end a wide character, and have just one space after them.
#[inline(always)]
fn ends_of_marks<S: Simd>(lanes: Lanes<S>, marks: ByteSet) -> u64 {
    let spaces = lanes.is(b' ').to_bitmask();
    (lanes.among(marks) | lanes.between(0x80, 0xBF).to_bitmask()) & spaces >> 1 & !spaces >> 2
}

/// The sign that has its space at `space`.
fn sign_around(text: &[u8], space: usize) -> Option<Range<usize>> {
    let (before, after) = (&text[..space], &text[space + 1..]);
    let mut ending_alike = SIGNS.iter().filter(|(mark, _)| mark.as_bytes().last() == before.last());
    let (mark, rest) =
        ending_alike.find(|(mark, rest)| before.ends_with_str(mark) && after.starts_with_str(rest))?;
    Some(space - mark.len()..space + 1 + rest.len())
}

/// Nearly every `#` and `>` starts its line or ends an arrow, and must be ruled out at once.
fn starts_comment_or_quotation(text: &[u8], sign: usize) -> bool {
    let ends_prompt = match text[..sign] {
        [.., b'/' | b'~', b' '] => true,
        [.., last] => last.is_ascii_alphanumeric() || b"~/\\])".contains(&last),
        [] => false,
    };
    matches!(text[sign], b'#' | b'>') && !ends_prompt
}

/// The end of the line, if a known program stands at `start` and another line follows.
fn end_of_command(text: &[u8], start: usize) -> Option<usize> {
    let rest = &text[start..text.len().min(start + MAX_COMMAND)];
    let program = &rest[..rest.iter().take(MAX_PROGRAM).position(|&byte| byte == b' ')?];
    if commands_of(program.to_str().ok()?).is_empty() {
        return None;
    }
    memchr::memchr2(b'\n', EDGE, rest).filter(|&len| rest[len] == b'\n').map(|len| start + len)
}

/// The line that has a sign at `sign` and ends at `end`, as far back as a prompt goes.
fn line_before(text: &[u8], sign: usize, end: usize) -> &[u8] {
    let from = sign.saturating_sub(MAX_PROMPT);
    &text[memchr::memrchr2(b'\n', EDGE, &text[from..sign]).map_or(from, |at| from + at + 1)..end]
}

/// What follows the prompt, if the line has one.
fn command_in(line: &[u8]) -> Option<&[u8]> {
    let line = &line[start_of_contents(line)..];
    let sign = memchr::memchr_iter(b' ', line).find_map(|space| sign_around(line, space))?;
    let (prompt, command) = (&line[..sign.start], &line[sign.end..]);
    let is_one_of = |signs: &[String]| signs.iter().any(|it| it.as_bytes() == &line[sign.clone()]);
    if is_one_of(&REQUESTS.terminal.calls) {
        return command.trim_ascii_end().strip_suffix(b")");
    }
    let is_long_prompt = prompt.contains(&b'@')
        || prompt.starts_with(b"PS ")
        || prompt.contains_str(":\\")
        || prompt.ends_with(b"/ ");
    (is_long_prompt || is_one_of(&REQUESTS.terminal.prompts)).then_some(command)
}

/// The next prompt may have nothing after it, and an empty line ends what was pasted.
fn ends_output(line: &[u8]) -> bool {
    let line = line[start_of_contents(line)..].trim_ascii_end();
    let is_prompt = match line {
        [] | [b'$' | b'%' | b'#' | b'>'] => true,
        [prompt @ .., b'$' | b'%' | b'#' | b'>'] => {
            prompt.contains(&b'@') && prompt.find_byteset(": ").is_some() || prompt.starts_with(b"PS ")
        }
        _ => line == "❯".as_bytes(),
    };
    is_prompt || command_in(line).is_some()
}
