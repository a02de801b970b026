//! What makes a piece of a value a copy of it, and what may stand between two pieces of one copy.

use std::ops::Range;

use crate::decode::runs::{ends_with_escape, run_end};
use crate::decode::{EDGE, is_quote};
use crate::detect::heuristics::appearance;

/// Random letters and digits do not repeat by chance from this length on.
const MIN_RANDOM_RUN: usize = 8;
/// Nobody adds more than this to a password to make another.
const MAX_ADDITION: usize = 32;

/// Whether a piece could only have come from its value. A random value may still hold a word, a date or a
/// number, and that alone is no copy.
pub fn is_unmistakable(piece: &[u8]) -> bool {
    appearance::is_random(piece) || piece.split(|byte| !byte.is_ascii_alphanumeric()).any(is_generated)
}

fn is_generated(run: &[u8]) -> bool {
    run.len() >= MIN_RANDOM_RUN
        && !run.iter().all(u8::is_ascii_digit)
        && !appearance::is_wordy(run)
        && !appearance::is_patterned(run)
}

/// Whether a value could have been wrapped at the start of `gap`.
pub fn is_line_break(gap: &[u8]) -> bool {
    matches!(gap, [b'\n' | b'\r' | b' ' | b'"' | b'\'' | b'\\' | EDGE, ..])
}

/// Whether `gap` ends one string and starts another, as `", "` does. Code that joins two strings, as `" + "`
/// does, makes one of them.
pub fn parts_two_strings(gap: &[u8]) -> bool {
    let is_quote = |byte: &u8| matches!(*byte, b'"' | b'\'' | EDGE);
    let is_joining =
        |byte: &u8| byte.is_ascii_whitespace() || byte.is_ascii_digit() || b"\"'+.\\".contains(byte);
    gap.iter().any(is_quote) && !gap.iter().all(is_joining)
}

/// Whether `at` is in the middle of a word.
pub fn is_inside_word(text: &[u8], at: usize) -> bool {
    match (&text[..at], text.get(at)) {
        (before, _) if ends_with_escape(before) || before.ends_with(b" -p") => false,
        ([.., before], Some(after)) => before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric(),
        _ => false,
    }
}

/// Where the word ends that starts with the password at `copy`. People make a new password by adding to an old one, so
/// in `Lark-fen42-zk83` all is secret. What is joined on with `/`, `.`, `:` or `@` is a path, a host or the next field.
pub fn end_of_literal(text: &[u8], copy: Range<usize>) -> usize {
    let is_in_password = |byte: u8| byte.is_ascii_alphanumeric() || b"-_!#$^*+~".contains(&byte);
    let opening = text[..copy.start].last().filter(|&&byte| b"'\"".contains(&byte));
    let in_quotes = run_end(text, copy.end, MAX_ADDITION, |byte| is_in_password(byte) || byte == b'@');
    if opening.is_some() && opening == text.get(in_quotes) {
        return in_quotes;
    }
    if let Some(end) = past_other_quote(text, copy.clone()) {
        return end;
    }
    let end = run_end(text, copy.end, MAX_ADDITION, is_in_password);
    // In binary data the next byte may be a letter by chance, and is then part of a structure.
    let ends_as_text = text.get(end).is_none_or(|&next| {
        next.is_ascii_whitespace() || is_quote(next) || next.is_ascii_punctuation() && !is_in_password(next)
    });
    let last_letter = text[copy.end..end].iter().rposition(u8::is_ascii_alphanumeric);
    match last_letter {
        Some(last) if ends_as_text => copy.end + last + 1,
        _ => copy.end,
    }
}

/// A rule's pattern stops at any quote, but a string ends only at the kind that opened it: `"kq7Zx'2Lp"`.
fn past_other_quote(text: &[u8], copy: Range<usize>) -> Option<usize> {
    let is_written_quote = |byte: &&u8| is_quote(**byte) && **byte != EDGE;
    let opening = text[..copy.start].last().filter(is_written_quote)?;
    text.get(copy.end).filter(is_written_quote)?;
    let end = run_end(text, copy.end, MAX_ADDITION, |byte| byte.is_ascii_graphic() && byte != *opening);
    let is_closed = text.get(end) == Some(opening) && text[end - 1] != b'\\';
    (is_closed && appearance::is_noise(&text[copy.start..end])).then_some(end)
}
