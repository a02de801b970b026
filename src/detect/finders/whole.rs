//! Follows a password past the signs and spaces at which other values end.
//!
//! A quote, a backslash or a semicolon mostly belongs to the text around a value. But generators draw on all of the
//! keyboard, and people put spaces in. A value that ended there would be overwritten in part, and the log would pass for clean.
//!
//! ```text
//! DB_PASSWORD=kq7Zx"2;L9=p       on a line of its own
//! run --password 'kq7Zx'\''2Lp'  with a quote that is escaped
//! DB_PASSWORD=Harbour Lights     in a list of variables
//! ```

use std::ops::Range;

use bstr::ByteSlice;

use super::bounds::{MAX_VALUE, is_name_byte, quoted};
use super::lines::{Line, skip_blanks};
use crate::decode::runs::{run_end, run_start, skip_while, word_at_start};
use crate::decode::{EDGE, is_quote};
use crate::detect::heuristics::vocabulary::VOCABULARY;
use crate::detect::heuristics::{Setting, appearance, identifiers, names, passphrase};

/// How much may follow the first sign or space.
const MAX_REST: usize = 120;
/// How far into its line a name may stand, behind the path that grep prints.
const MAX_LEAD: usize = 200;
/// How SQL, YAML, CSV and the shells put a quote into a string, from where that string seems to end.
const QUOTES_IN_STRING: [&str; 4] = ["''", "\"\"", r"'\''", r#"'"'"'"#];

/// The inside of the string that starts at `start`, with the quotes that are escaped in it.
pub fn string(text: &[u8], start: usize, quote: u8) -> Option<Range<usize>> {
    let mut value = quoted(text, start, quote)?;
    while !value.is_empty() && value.len() < MAX_VALUE {
        let escape = match text[value.end - 1..] {
            // Python's and PowerShell's way. That sign may also be the last of a value, if only punctuation follows.
            [b'\\', b'\'', next, ..] | [b'`', b'"', next, ..] if !b",;)]}".contains(&next) => 1,
            _ => match word_at_start(&QUOTES_IN_STRING, &text[value.end..]) {
                Some(escape) => escape.len(),
                None => break,
            },
        };
        match quoted(text, value.end + escape, quote) {
            Some(more) if !text[more.clone()].contains(&b' ') => value.end = more.end,
            _ => break,
        }
    }
    Some(value)
}

/// The unquoted value of `name` that starts with `first`, as far as it seems to go on, and how it is tied to that name.
pub fn bare(
    text: &[u8],
    first: Range<usize>,
    name: &Range<usize>,
    setting: Setting,
) -> (Range<usize>, Setting) {
    let value = match text.get(first.end) {
        Some(b' '..=b'~') if setting == Setting::Quoted => to_closing_tag(text, first),
        Some(b' ') if !first.is_empty() => with_later_words(text, first, name, setting),
        Some(b'!'..=b'~') => with_signs(text, first, name),
        _ => first,
    };
    let is_data = setting == Setting::Bare
        && is_keyboard_noise(&text[value.clone()])
        && end_of_own_word(text, value.start, name) == Some(value.end);
    (value, if is_data { Setting::Certain } else { setting })
}

/// Whether the word at `start` is generated from all of the keyboard, and stands alone with `name`.
pub fn starts_generated_word(text: &[u8], start: usize, name: &Range<usize>) -> bool {
    end_of_own_word(text, start, name).is_some_and(|end| is_keyboard_noise(&text[start..end]))
}

/// Chance makes parts of a generated password read as code, but it seldom closes every bracket that it opens.
fn is_keyboard_noise(word: &[u8]) -> bool {
    appearance::is_noise(word) && !ends_with_string(word) && !has_paired_brackets(word)
}

/// All the text of the element that starts with `first`.
fn to_closing_tag(text: &[u8], first: Range<usize>) -> Range<usize> {
    let line = &text[first.end..end_of_line(text, first.end)];
    first.start..first.end + line.find("</").unwrap_or(0)
}

/// The whole word, if it has a line or a string to itself and `name`, and what follows its `first` part is no syntax.
fn with_signs(text: &[u8], first: Range<usize>, name: &Range<usize>) -> Range<usize> {
    let Some(end) = end_of_own_word(text, first.end, name) else { return first };
    let (word, rest) = (&text[first.start..end], &text[first.end..end]);
    if !has_letter_or_digit(rest) || ends_with_string(word) {
        return first;
    }
    let is_scrambled = || {
        let is_generated = appearance::is_random(word) || appearance::has_many_signs(word);
        is_generated && rest.iter().any(u8::is_ascii_alphabetic) && appearance::has_few_words(rest)
    };
    let is_more = match *rest {
        // No language starts a string in the middle of a word.
        [quote, ..] if is_quote(quote) && is_between_letters(text, first.end) => true,
        [quote, b'.' | b',' | b';' | b')', ..] if is_quote(quote) && appearance::is_wordy(rest) => false,
        [b'<', b'/', .., b'>'] | [b'\\', b'n' | b'r', ..] => false,
        _ if starts_field(rest) => false,
        // Text that is escaped once more, and a form's fields, are too common for anything less.
        [b'\\', ..] => appearance::is_noise(word),
        [b'&', ..] if !names::is_upper(&text[name.clone()]) => appearance::is_noise(word),
        _ => appearance::is_noise(word) || is_scrambled(),
    };
    if is_more { first.start..end } else { first }
}

/// The rest of the line, if that is all one passphrase. Otherwise its `first` word.
fn with_later_words(text: &[u8], first: Range<usize>, name: &Range<usize>, setting: Setting) -> Range<usize> {
    let end = end_of_line(text, first.end);
    let closing =
        string_opened_by(text, name).map(|string| string.end).filter(|&at| (first.end..end).contains(&at));
    let rest = text[first.start..closing.unwrap_or(end)].trim_end();
    let is_whole = if setting == Setting::Certain {
        // `PGPASSWORD=… psql shop` sets a variable for one command.
        let runs_program =
            || rest.split_str(" ").nth(1).is_some_and(|word| VOCABULARY.values.programs.has(word));
        let is_only_assigned = || !runs_program() && (closing.is_some() || is_in_list(text, name));
        (passphrase::is_passphrase(rest) || passphrase::has_only_capitalised_parts(rest))
            && (passphrase::has_random_parts(rest) || is_only_assigned())
    } else {
        // A message may pass for a passphrase, but it does not start with a password.
        let starts_as_password = || appearance::mixes_letters_and_digits(&text[first.clone()]);
        passphrase::is_passphrase(rest)
            && (passphrase::has_random_parts(rest) || starts_as_password() && opens_line(text, name))
    };
    if is_whole { first.start..first.start + rest.len() } else { first }
}

/// No further than a value may go on from `at`.
fn end_of_line(text: &[u8], at: usize) -> usize {
    run_end(text, at, MAX_REST, |byte| byte >= b' ' && byte != EDGE)
}

/// A list of variables has one on every line.
fn is_in_list(text: &[u8], name: &Range<usize>) -> bool {
    let Some(line) = Line::around(text, name.start).filter(|line| line.words == name.start) else {
        return false;
    };
    let assigns = |other: Line| text.get(skip_while(text, other.words, is_name_byte)) == Some(&b'=');
    [line.previous(text), line.next(text)].into_iter().flatten().any(assigns)
}

/// The end of the word that holds `at`, if it ends the line or the string that `name` opens. A comment may follow.
fn end_of_own_word(text: &[u8], at: usize, name: &Range<usize>) -> Option<usize> {
    let end = run_end(text, at, MAX_REST, |byte| byte > b' ' && byte != EDGE);
    let is_last =
        |end: usize| matches!(text[skip_blanks(text, end)..], [] | [b'\n' | b'\r' | b'#' | EDGE, ..]);
    if is_last(end) && opens_line(text, name) {
        return Some(end);
    }
    let closing = string_opened_by(text, name)?.end;
    (at <= closing && (closing <= end || is_last(end))).then_some(end.min(closing))
}

fn opens_line(text: &[u8], name: &Range<usize>) -> bool {
    let line = Line::around(text, name.start);
    line.is_some_and(|line| is_lead(text.get(line.words..name.start).unwrap_or_default()))
}

/// As in `docker run -e "DB_PASSWORD=…"`.
fn string_opened_by(text: &[u8], name: &Range<usize>) -> Option<Range<usize>> {
    let start = run_start(text, name.start, MAX_LEAD, |byte| byte != b'\n' && !is_quote(byte));
    match text[..start] {
        [.., quote @ (b'"' | b'\'')] if is_lead(&text[start..name.start]) => string(text, start, quote),
        _ => None,
    }
}

/// Whether it is no more than a name's own prefix, after `export` or after the file and line that grep prints.
fn is_lead(before_name: &[u8]) -> bool {
    let prefix =
        run_start(before_name, before_name.len(), MAX_LEAD, |byte| is_name_byte(byte) || byte == b'.');
    match before_name[..prefix].trim_start_with(|first| first == '\u{FEFF}') {
        [] | b"export " => true,
        [place @ .., b':'] => place.split_str(":").all(identifiers::is_spelled_as_path),
        _ => false,
    }
}

/// `;User=…` or `&db=…`. Chance seldom puts letters of one case between two such signs.
fn starts_field(rest: &[u8]) -> bool {
    let end = skip_while(rest, 1, is_name_byte);
    let name = &rest[1..end];
    let is_in_one_case = names::is_upper(name) || !name.iter().any(u8::is_ascii_uppercase);
    let is_name = appearance::has_words(name) || is_in_one_case && !name.iter().any(u8::is_ascii_digit);
    is_name && !name.is_empty() && matches!(rest.get(end), Some(b'=' | b':'))
}

/// `wrap("…");` or `["…"],`: only what is in the quotes can be a password.
fn ends_with_string(word: &[u8]) -> bool {
    let code = word.trim_end_with(|last| ",;)]}".contains(last));
    matches!(code, [earlier @ .., last] if is_quote(*last) && earlier.contains(last))
}

/// Whether it has brackets, and each is closed in its turn.
fn has_paired_brackets(word: &[u8]) -> bool {
    let mut awaited = Vec::new();
    for &byte in word {
        match byte {
            b'(' => awaited.push(b')'),
            b'[' => awaited.push(b']'),
            b')' | b']' if awaited.pop() != Some(byte) => return false,
            _ => {}
        }
    }
    awaited.is_empty() && word.find_byteset(b"([").is_some()
}

fn is_between_letters(text: &[u8], at: usize) -> bool {
    text[at - 1].is_ascii_alphanumeric() && text[at + 1].is_ascii_alphanumeric()
}

fn has_letter_or_digit(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_alphanumeric)
}
