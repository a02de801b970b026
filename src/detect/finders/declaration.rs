//! Passes over what a programming language puts between a variable's name and its first value.
//!
//! | What | Example |
//! |---|---|
//! | A size or an index | `char password[32] = "…"` |
//! | A type | `token: str \| None = "…"`, `Dim token As String = "…"` |
//! | Accessors | `Token { get; set; } = "…"` |
//! | A longer operator | `token \|\|= "…"`, `TOKEN ?= …` |

use super::bounds::is_name_byte;
use super::lines::skip_blanks;
use crate::decode::is_quote;
use crate::decode::runs::{run_end, skip_while, word_at_start};

const MAX_INDEX: usize = 24;
/// What assigns as an equals sign does.
const OPERATORS: [&str; 10] = [
    "||=",
    "??=",
    "?=",
    "+=",
    "<- ",
    "string = ",
    "As String = ",
    "{ get; } = ",
    "{ get; set; } = ",
    "{ get; init; } = ",
];

/// Where the value starts, if an operator other than a plain `=` or `:` is at `at`.
pub fn after_operator(text: &[u8], at: usize) -> Option<usize> {
    Some(at + word_at_start(&OPERATORS, &text[at..])?.len())
}

/// Where the string starts that is assigned after the square bracket at `bracket`.
pub fn after_index(text: &[u8], bracket: usize) -> Option<usize> {
    let close = run_end(text, bracket + 1, MAX_INDEX, is_name_byte);
    if text.get(close) != Some(&b']') {
        return None;
    }
    string_after_sign(text, close + 1)
}

/// Passes over the type in `token: &str = "…"`. If there is none at `start`, the value is there.
pub fn after_type(text: &[u8], start: usize) -> usize {
    let mut end = type_end(text, skip_blanks(text, start));
    if text[end..].starts_with(b" | ") {
        end = type_end(text, end + " | ".len());
    }
    if text[end..].starts_with(b" = ") { string_after_sign(text, end).unwrap_or(start) } else { start }
}

fn type_end(text: &[u8], start: usize) -> usize {
    const LIFETIME: &[u8] = b"&'static ";
    let start = if text[start..].starts_with(LIFETIME) { start + LIFETIME.len() } else { start };
    skip_while(text, start, |byte| byte.is_ascii_alphabetic() || b"&[]<>?".contains(&byte))
}

fn string_after_sign(text: &[u8], at: usize) -> Option<usize> {
    let sign = skip_blanks(text, at);
    if text.get(sign) != Some(&b'=') {
        return None;
    }
    let start = skip_blanks(text, sign + 1);
    is_quote(*text.get(start)?).then_some(start)
}
