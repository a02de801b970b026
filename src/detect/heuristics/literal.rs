//! Answers one question about what follows a secret's name: is it a literal, or is it code?
//!
//! Source code is full of secrets' names, and few of them are followed by a secret. Three things can show
//! that one is not:
//!
//! | What shows it | Example |
//! |---|---|
//! | The name is being used, not assigned to | `{{ db_password \| quote }}`, `log("password", user)` |
//! | The value is spelled like a program | `token = Jwks::sign(claims)`, `/password=(.+);/` |
//! | The value is a word that stands where a variable or a type does | `let token: OAuth2Token = …` |

use std::ops::Range;

use bstr::ByteSlice;

use super::setting::{Holds, Setting};
use super::vocabulary::words;
use super::{appearance, identifiers, names};
use crate::decode::runs::run_start;
use crate::decode::{EDGE, is_quote};

/// How much of the line before a name is read.
const MAX_LEAD: usize = 100;
/// Pieces of regular expressions, each too long to be in a generated password by chance.
const PATTERN_MARKS: [&str; 16] = [
    "(?:", "(?<", "(?P<", "[^", "(.+", "(.*", ".*?", ".+?", "[a-z", "[A-Z", "[0-9", r"\s*", r"\S+", r"\w+",
    r"\d+", r"\d{",
];
const DECLARING: [&str; 11] =
    ["let", "var", "val", "const", "mut", "pub", "private", "public", "protected", "readonly", "final"];

/// The line before the name that starts at `at`.
fn lead_of(text: &[u8], at: usize) -> &[u8] {
    &text[run_start(text, at, MAX_LEAD, |byte| byte != b'\n')..at]
}

/// Whether the line shows that the name at `name` is being used, and that the `value` after it is not assigned to it.
pub fn is_operand(text: &[u8], name: Range<usize>, value: Range<usize>, setting: Setting) -> bool {
    let (lead, tie) = (lead_of(text, name.start), &text[name.end..value.start]);
    let is_plain_word = text[name.start].is_ascii_lowercase() && !text[name].contains(&b'_');
    is_only_mentioned(lead, tie, setting)
        || is_plain_word && is_later_argument(lead, tie) && !identifiers::is_generated(&text[value])
}

/// Whether the `value` of the name that starts at `name` is a variable or a type.
pub fn is_variable(text: &[u8], name: usize, value: Range<usize>, holds: Holds, setting: Setting) -> bool {
    may_be_variable(text, value.start, setting)
        && is_variable_or_type(lead_of(text, name), &text[value.clone()], &text[value.end..], holds)
}

/// Whether what starts at `at` could be a variable, going by how it is tied to its name.
pub fn may_be_variable(text: &[u8], at: usize, setting: Setting) -> bool {
    matches!(setting, Setting::Bare | Setting::Loose) && !is_quoted(text, at)
}

/// Whether a string starts at `at`. Backticks do not count, because Markdown sets code in them.
fn is_quoted(text: &[u8], at: usize) -> bool {
    matches!(text[..at], [.., b'"' | b'\'' | EDGE])
}

/// Whether the name, with `lead` before it and `tie` after it, is an operand and not the target of an assignment.
fn is_only_mentioned(lead: &[u8], tie: &[u8], setting: Setting) -> bool {
    let ends_string = tie.first().is_some_and(|&first| is_quote(first));
    let is_in_ternary = ends_string && matches!(lead, [.., b'?', b' ', _] | [.., b'?', _]);
    if setting != Setting::Loose {
        return is_in_ternary;
    }
    // After `"password"` and a comma, only another string is data. A table or a sentence may set the name in backticks.
    let is_listed = tie.contains(&b',') || !tie.starts_with(b"`") && !tie.contains(&b'|');
    let is_next_argument = ends_string && is_listed && !(tie.len() > 1 && is_quote(tie[tie.len() - 1]));
    let is_variable = matches!(lead, [.., b'$'] | [.., b'-', b'>']);
    is_next_argument || is_variable || is_in_template(lead)
}

/// In `log_in(session, "password", "a=1")` the word is itself a value. A name and its value come first in a call,
/// or after another such pair of strings.
fn is_later_argument(lead: &[u8], tie: &[u8]) -> bool {
    let [earlier @ .., quote] = lead else { return false };
    let follows_variable = matches!(earlier.trim_end(), [.., last, b','] if last.is_ascii_alphabetic());
    is_quote(*quote) && tie.contains(&b',') && follows_variable
}

/// Inside `{{ … }}`, `{% … %}` or `<% … %>`.
fn is_in_template(lead: &[u8]) -> bool {
    [("{{", "}}"), ("{%", "%}"), ("<%", "%>")]
        .iter()
        .any(|(open, close)| lead.rfind(open).is_some_and(|at| !lead[at..].contains_str(close)))
}

/// Whether an unquoted `value` is a name in a program. `after` is the text that follows it.
fn is_variable_or_type(lead: &[u8], value: &[u8], after: &[u8], holds: Holds) -> bool {
    // Programmers put a capital after a number, as in `OAuth2Token`. People who pick `Sup3rSecret` do not.
    let is_disguised_word =
        value.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_lowercase());
    let is_name = identifiers::is_word_like(value)
        || appearance::has_humps(value)
        || names::names_a_secret(value) && value.len() < 32;
    if !identifiers::is_identifier(value) || !is_name || is_disguised_word {
        return false;
    }
    // Nobody picks a token, so words are never one. A password may well be words and a number.
    if holds != Holds::Password || !value.iter().any(u8::is_ascii_digit) {
        return true;
    }
    let line = lead.rsplit(|&byte| byte == EDGE).next().unwrap_or_default();
    let is_declared = line.ends_with(b" ")
        && words(line).last().is_some_and(|word| DECLARING.iter().any(|known| known.as_bytes() == word));
    let is_type = [" = ", " {", ">", "[]", "?)", "?,"].iter().any(|mark| after.starts_with_str(mark));
    let is_argument = value[0].is_ascii_lowercase()
        && !value[value.len() - 1].is_ascii_digit()
        && matches!(after, [b',' | b';' | b')', ..]);
    is_declared || is_type || is_argument
}

fn has_pattern_mark(value: &[u8]) -> bool {
    PATTERN_MARKS.iter().any(|mark| value.contains_str(mark))
}

/// Whether the value is spelled like a piece of a program or a pattern.
pub fn is_code(value: &[u8], holds: Holds, setting: Setting) -> bool {
    // If these were escapes in a value, the next layer has that value.
    let is_escaped = value
        .windows(4)
        .any(|next| matches!(next, [b'\\', b'u' | b'x', b'0'..=b'9', low] if low.is_ascii_hexdigit()));
    let is_field = || value.len() < 16 && value.contains(&b'_') && names::names_a_secret(value);
    let is_pattern =
        has_pattern_mark(value) || matches!(value, [b'^', b'(' | b'[', .., b'$']) || is_sigil(value);
    let is_markup = value.starts_with(b"&quot;");
    if is_pattern || is_escaped || is_markup || setting != Setting::Kept && is_between_strings(value) {
        return true;
    }
    match setting {
        Setting::Kept | Setting::Certain => is_minified(value) || is_call(value),
        Setting::Quoted => holds != Holds::Password && value.len() < 20 && is_expression(value),
        Setting::Bare => is_expression(value) || is_field() || is_minified(value) || is_version(value),
        Setting::Loose => {
            let is_option = value.starts_with(b"-") && appearance::wordiness(value) >= 30;
            is_expression(value)
                || is_field()
                || is_option
                || value.contains(&b'|')
                || value.contains_str("??")
        }
    }
}

/// A list or a pattern, as Ruby and Elixir write them: `%w(a b)`, `~r/^a/`.
fn is_sigil(value: &[u8]) -> bool {
    matches!(value, [b'~' | b'%', b'i' | b'r' | b's' | b'w', b'(' | b'/' | b'[' | b'{', ..])
        && !appearance::is_random(value)
}

/// Has signs that give structure to code and grammars, and that people do not put in a password that they choose:
/// `[]byte{1`, `r=ab,i=1`, `1*DIGIT`.
pub fn has_syntax(value: &[u8]) -> bool {
    let is_repetition = matches!(value, [b'0'..=b'9', b'*', b'A'..=b'Z' | b'(', ..]);
    let is_list_of_pairs = value.contains(&b'=') && value.find_byteset(b",&").is_some();
    is_repetition || is_list_of_pairs || value.find_byteset(b"[]{}").is_some()
}

/// In `'--password='.$settings['db']`, the quote after the sign ends a string, and `.$settings[` is the code
/// between that string and the next.
fn is_between_strings(value: &[u8]) -> bool {
    let code = value.trim();
    let starts_with_operator =
        matches!(code, [b'.' | b'+' | b',' | b')' | b']' | b'%' | b'&' | b'|' | b';', ..]);
    let awaits_operand = matches!(code, [.., b'.' | b'+' | b',' | b'(' | b'[' | b'&' | b'|' | b':' | b'?']);
    starts_with_operator
        && awaits_operand
        && (!appearance::is_random(code) || appearance::wordiness(code) >= 40)
}

/// Starts with a short constant and goes on with the next statement: `4;function`, `!0,name:`.
fn is_minified(value: &[u8]) -> bool {
    match value.find_byteset(b";,}").map(|end| &value[..end]) {
        Some([b'0'..=b'9']) => !appearance::is_random(value),
        first => matches!(first, Some(b"null" | b"true" | b"false" | b"undefined" | b"!0" | b"!1")),
    }
}

/// A lock file lists a package such as `@prompts/password` with its version.
fn is_version(value: &[u8]) -> bool {
    let number = value.trim_start_with(|first| "^~v".contains(first));
    let number = number.split(|byte| b"(-+".contains(byte)).next().unwrap_or_default();
    let is_small_number = |part: &[u8]| (1..=3).contains(&part.len()) && part.iter().all(u8::is_ascii_digit);
    number.split_str(".").count() == 3 && number.split_str(".").all(is_small_number)
}

/// Names joined by `.`, `::` or `->`, and then brackets: `Jwks::sign()`, `vault.read(`.
fn is_call(value: &[u8]) -> bool {
    let Some((callee, arguments)) = value.split_once_str("(") else { return false };
    let is_path = callee.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_$.:->\\".contains(byte));
    let is_member = ["::", "->", "."].iter().any(|mark| callee.contains_str(mark));
    is_path && callee.len() >= 3 && (arguments == b")" || is_member && appearance::wordiness(callee) >= 30)
}

/// A call, an index, a member, a pointer or a type.
fn is_expression(value: &[u8]) -> bool {
    let is_in_variable = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte);
    let operand = value.trim_start_with(|first| "&*!-+([{<".contains(first));
    let (name, rest) = operand.split_at(operand.iter().take_while(|byte| is_in_variable(byte)).count());
    let goes_on = matches!(
        rest,
        [b'(' | b'[' | b'<' | b'{' | b',' | b')' | b'?', ..]
            | [b':', b':', ..]
            | [b'-', b'>', ..]
            | [b'=', b'{' | b'>', ..]
            | [b'!', b'(' | b'.', ..]
    ) || matches!(rest, [b'.', next, ..] if next.is_ascii_alphabetic() || b"_#".contains(next));
    let is_number = operand.starts_with(b"0x") && operand.len() <= 20;
    let is_pointer = operand.len() < value.len()
        && (operand.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'_')
            && appearance::is_wordy(operand)
            || value[0] == b'&' && identifiers::is_identifier(operand) && appearance::has_humps(operand));
    let is_wordy_call = rest.starts_with(b"(") && appearance::wordiness(name) >= 30;
    let is_plain = || {
        (!appearance::is_random(name) || identifiers::is_word_like(name))
            && (!appearance::is_random(operand)
                || appearance::wordiness(operand) > 25
                || rest.ends_with(b")"))
    };
    is_number || is_pointer || is_wordy_call || is_call(operand) || goes_on && is_plain()
}
