//! Where the value of an assignment ends.

use std::ops::Range;

use bstr::ByteSlice;

use crate::decode::lanes::ByteSet;
use crate::decode::runs::{run_start, skip_while, starts_with_escape};
use crate::decode::{EDGE, is_quote};
use crate::detect::heuristics::Setting;
use crate::detect::heuristics::vocabulary::VOCABULARY;

/// A longer value is cut to this, which is more than any that is believed.
pub const MAX_VALUE: usize = 4200;

pub const IN_NAME: ByteSet = ByteSet::ALPHANUMERIC.and(b"_-");

pub fn is_name_byte(byte: u8) -> bool {
    IN_NAME.has(byte)
}

/// The inside of the string that starts at `start`, if it is closed on its line.
pub fn quoted(text: &[u8], start: usize, quote: u8) -> Option<Range<usize>> {
    let mut at = start;
    while at < start + MAX_VALUE {
        match *text.get(at)? {
            byte if byte == quote => return Some(start..at),
            b'\\' if quote == b'"' && text.get(at + 1).is_some_and(u8::is_ascii) => at += 2,
            b'\n' | EDGE => return None,
            _ => at += 1,
        }
    }
    None
}

/// A value with no quotes runs to the next space, or to a sign that belongs to the text around it.
pub fn unquoted(text: &[u8], start: usize, name: &Range<usize>, setting: Setting) -> Range<usize> {
    // On a line of its own, as in a .env file, punctuation is part of the value.
    let leads = text[..name.start]
        .last()
        .is_none_or(|&byte| matches!(byte, b'\n' | b'\t' | 0 | EDGE) || !byte.is_ascii());
    let own_line = leads && setting == Setting::Certain;
    let starts_pair =
        |at: usize| text.get(skip_while(text, at, |byte| is_name_byte(byte) || byte == b' ')) == Some(&b'=');
    let is_default = text[..name.start].ends_with(b"${");
    let ends_at = |at: usize| match text[at..] {
        [b'}', ..] if is_default => true,
        [b'\\', ..] if escapes_a_sign(text, at) => false,
        [b' ' | b'&' | b';' | b'\'', ..] if at > start && escapes_a_sign(text, at - 1) => false,
        [b'&', b'a', b'm', b'p', b';', ..] => true,
        [b'&' | b';' | b',', ..] => !own_line && starts_pair(at + 1),
        // The bracket of a call or a block that was opened before the name.
        [b')', b'.' | b';' | b',', ..] => {
            !own_line && !text[start..at].contains(&b'(') && is_open(text, name.start, b'(')
        }
        [b'}', b')' | b';' | b',', ..] => {
            !own_line && !text[start..at].contains(&b'{') && is_open(text, name.start, b'{')
        }
        [byte, ..] if byte.is_ascii_alphanumeric() => false,
        [b'<', b'/', ..] | [b'\\', b'"' | b'\'' | b'\\' | b'u', ..] => true,
        [b'\\', ..] => starts_with_escape(&text[at..]),
        // Ellipsis, curly quotes, and the line and paragraph separators.
        [0xE2, 0x80, ..] | [0xC2, 0x85 | 0xA0, ..] => true,
        // Chinese and Japanese punctuation, and the words that go on right after a password in Latin letters.
        [0xE3, 0x80, ..] | [0xEF, 0xBC, 0x81..=0x8F | 0x9A..=0x9F, ..] => true,
        [0xE3..=0xED, ..] => !own_line && text[start].is_ascii(),
        [byte, ..] => byte <= b' ' || is_quote(byte),
        [] => true,
    };
    let end = (start..start + MAX_VALUE).find(|&at| ends_at(at)).unwrap_or(start + MAX_VALUE);
    let value = &text[start..end];
    let is_closer = |last: char| match last {
        ')' => !value.contains(&b'('),
        ']' => !value.contains(&b'['),
        '}' => !value.contains(&b'{'),
        _ => ",;&\\".contains(last) || last == '.' && !value.ends_with(b".."),
    };
    let kept = if own_line || value.len() == MAX_VALUE { value } else { value.trim_end_with(is_closer) };
    start..start + kept.len()
}

/// Whether the byte at `at` is the backslash with which a shell keeps a word together, as in `kq7Zx\&2Lp`.
pub fn escapes_a_sign(text: &[u8], at: usize) -> bool {
    matches!(text[at.saturating_sub(1)..], [before, b'\\', b' ' | b'&' | b';' | b'|' | b'\'', after, ..]
        if before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric())
}

/// The `word` without the quotes around all of it, if it has any.
pub fn unquote(text: &[u8], word: Range<usize>) -> Range<usize> {
    match text[word.clone()] {
        [first, .., last] if first == last && is_quote(first) => word.start + 1..word.end - 1,
        _ => word,
    }
}

/// Whether `bracket` stands earlier on the line of `at`.
fn is_open(text: &[u8], at: usize, bracket: u8) -> bool {
    text[run_start(text, at, 200, |byte| byte != b'\n' && byte != EDGE)..at].contains(&bracket)
}

/// The default of `${NAME:-default}`, or what follows the scheme of an authorization header.
pub fn literal_within(text: &[u8], value: Range<usize>, name: &Range<usize>) -> Range<usize> {
    let bytes = &text[value.clone()];
    if let [b'$', b'{', .., b'}'] = bytes
        && let Some(tie) = bytes.find(":-").or(bytes.find(":="))
    {
        return value.start + tie + 2..value.end - 1;
    }
    let word = bytes.split(|&byte| byte == b' ').next().unwrap_or_default();
    let is_scheme = VOCABULARY.values.schemes.has(word) || is_own_scheme(&text[name.clone()], word);
    if !is_scheme || text.get(value.start + word.len()) != Some(&b' ') {
        return value;
    }
    let mut start = value.start + word.len() + 1;
    if matches!(text[start..], [b'\\', b'\n' | b'\r', ..]) {
        start = skip_while(text, start + 1, |byte| byte.is_ascii_whitespace());
    }
    if text[start..].starts_with(b"token=") {
        start += "token=".len();
    }
    unquoted(text, start, &value, Setting::Bare)
}

/// A service may make up its own, such as `Acme-Auth-Key`. The standard ones that are left out hold no bare secret.
fn is_own_scheme(name: &[u8], word: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"authorization")
        && word.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'-')
        && !["basic", "digest", "negotiate", "ntlm", "signature"]
            .iter()
            .any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}
