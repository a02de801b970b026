//! Reads how a value is written: as a literal, or as something that only stands for one.
//!
//! Shells, template languages and manuals all mark a stand-in in the same way, with a sign that opens it and one that
//! closes it. A generated password holds such signs too, so a pair counts only if what it encloses reads as a name or as
//! words. The closing sign may lie beyond the value, because an unquoted value ends at the first space:
//!
//! ```text
//! DB_PASSWORD=<Replica Owner Password>
//!             ^^^^^^^^ the value     ^ closes it
//! ```

use std::ops::Range;

use bstr::ByteSlice;

use super::setting::Setting;
use super::{appearance, identifiers, names, sealed};
use crate::decode::EDGE;
use crate::decode::runs::{run_end, skip_while};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    /// A literal in quotes.
    String,
    /// A literal without them, or else a variable.
    Word,
    /// `$NAME`, `${NAME}`, `%NAME%`, or a command in backticks.
    Substitution,
    /// `{{ name }}`, `<%= name %>`, `{name}`, `%s`.
    Template,
    /// A gap for the reader or an installer to fill: `<the password>`, `###NAME###`.
    Slot,
    /// The code between two strings.
    Splice,
    /// A regular expression.
    Pattern,
    /// A call, an index, a member, a pointer or a type.
    Expression,
}

/// Where in a value a pair of signs counts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Anywhere. At the value's start, the opening sign is enough.
    Opening,
    /// Anywhere, if it is closed.
    Part,
    /// Only around all of the value.
    Whole,
}

const PAIRS: [(&str, &str, Extent, Notation); 21] = [
    ("${", "}", Extent::Opening, Notation::Substitution),
    ("$(", ")", Extent::Opening, Notation::Substitution),
    ("{{", "}}", Extent::Opening, Notation::Template),
    ("{%", "%}", Extent::Opening, Notation::Template),
    ("{$", "}", Extent::Opening, Notation::Template),
    ("#{", "}", Extent::Opening, Notation::Template),
    ("%(", ")", Extent::Opening, Notation::Template),
    ("\\(", ")", Extent::Opening, Notation::Template),
    ("<%", "%>", Extent::Opening, Notation::Template),
    ("<?", "?>", Extent::Opening, Notation::Template),
    ("{", "}", Extent::Part, Notation::Template),
    ("<", ">", Extent::Part, Notation::Slot),
    ("&lt;", "&gt;", Extent::Part, Notation::Slot),
    ("«", "»", Extent::Part, Notation::Slot),
    ("[", "]", Extent::Whole, Notation::Slot),
    ("(", ")", Extent::Whole, Notation::Slot),
    ("%", "%", Extent::Whole, Notation::Substitution),
    ("!", "!", Extent::Whole, Notation::Substitution),
    ("#", "#", Extent::Whole, Notation::Slot),
    ("@", "@", Extent::Whole, Notation::Slot),
    ("__", "__", Extent::Whole, Notation::Slot),
];
/// Pieces of regular expressions, each too long to be in a generated password by chance.
const PATTERN_MARKS: [&str; 16] = [
    "(?:", "(?<", "(?P<", "([^", "(.+", "(.*", ".*?", ".+?", "[a-z", "[A-Z", "[0-9", r"\s*", r"\S+", r"\w+",
    r"\d+", r"\d{",
];
/// How far from its opening sign a stand-in may be closed.
const MAX_STAND_IN: usize = 200;
/// No constant in a program is a longer number in hex. A key is.
const MAX_HEX_CONSTANT: usize = 20;

impl Notation {
    /// How the value at `value` is written.
    pub fn read(text: &[u8], value: Range<usize>, setting: Setting) -> Self {
        let (before, bytes) = (&text[..value.start], &text[value.clone()]);
        // Backticks are no quotes here, because Markdown sets code in them.
        let literal = if matches!(before, [.., b'"' | b'\'' | EDGE]) { Self::String } else { Self::Word };
        let may_be_code = setting.may_be_code() && !(literal == Self::String && appearance::is_noise(bytes));
        if may_be_code && is_expression(bytes) || is_call(bytes) {
            return Self::Expression;
        }
        if bytes.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return literal;
        }
        let is_command = (before.ends_with(b"=`") || bytes.starts_with(b"`")) && bytes.contains(&b' ');
        if is_command || has_variable(bytes) {
            Self::Substitution
        } else if let Some(stand_in) = enclosed(text, value) {
            stand_in
        } else if is_pattern(bytes) {
            Self::Pattern
        } else if setting != Setting::Kept && is_between_strings(bytes) {
            Self::Splice
        } else if setting != Setting::Quoted && is_minified(bytes) || may_be_code && has_syntax(bytes) {
            Self::Expression
        } else {
            literal
        }
    }
}

/// Whether a value that stands alone is no secret itself: a stand-in, a path, a hash or a public key.
pub fn is_reference(value: &[u8]) -> bool {
    !matches!(Notation::read(value, 0..value.len(), Setting::Kept), Notation::Word)
        || identifiers::points_elsewhere(value)
        || sealed::is_public_or_sealed(value)
}

/// The stand-in that a pair of signs makes of the value, or of a part of it.
fn enclosed(text: &[u8], value: Range<usize>) -> Option<Notation> {
    let bytes = &text[value.clone()];
    let start = value.start + skip_while(bytes, 0, |byte| b"\\'\"".contains(&byte));
    for at in value.clone().filter(|&at| !text[at].is_ascii_alphanumeric()) {
        for &(open, close, extent, notation) in PAIRS.iter().filter(|pair| pair.0.as_bytes()[0] == text[at]) {
            if !text[at..value.end].starts_with(open.as_bytes()) || at > start && extent == Extent::Whole {
                continue;
            }
            let line = &text[at..run_end(text, at, MAX_STAND_IN, |byte| byte != b'\n' && byte != EDGE)];
            let is_stand_in = if at > start {
                encloses_part(line, open, close, bytes)
            } else {
                extent == Extent::Opening || encloses_start(line, open, close, extent, value.end - at)
            };
            if is_stand_in {
                return Some(notation);
            }
        }
    }
    None
}

/// `line` starts with `open`, and its first `len` bytes are the value.
fn encloses_start(line: &[u8], open: &str, close: &str, extent: Extent, len: usize) -> bool {
    let is_fence = open == close;
    let start = &line[..len.min(line.len())];
    let inside = start.trim_with(|sign| open.contains(sign) || close.contains(sign));
    let is_closed = match extent {
        Extent::Whole => {
            line[(start.len().saturating_sub(close.len())).max(open.len())..].contains_str(close)
        }
        Extent::Opening | Extent::Part => line[open.len()..].contains_str(close),
    };
    // People dress a password up as `#Summer2024#`, so a fence must hold plain words or a variable's name.
    let is_words = !inside.iter().any(u8::is_ascii_digit) && appearance::has_words(inside);
    if is_fence {
        is_closed && (is_words || inside.find_byteset(b"_:").is_some() && reads_as_name(inside))
    } else {
        is_words || is_closed && (reads_as_name(inside) || inside.contains(&b' '))
    }
}

/// `line` starts with `open`, in the middle of `value`. Chance puts any two signs into a generated password, so it
/// takes words between them there.
fn encloses_part(line: &[u8], open: &str, close: &str, value: &[u8]) -> bool {
    let Some((inside, _)) = line[open.len()..].split_once_str(close) else { return false };
    let is_name = inside.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_-.:/ ".contains(&byte));
    is_name && !appearance::is_random(value) && !appearance::is_noise(value)
        || inside.len() >= 4 && appearance::is_wordy(inside)
        || open.len() > 1 && is_expression(inside) && appearance::has_words(inside)
        || is_constant(inside)
}

fn reads_as_name(name: &[u8]) -> bool {
    !appearance::is_random(name) || is_constant(name) || name.contains(&b'_') && names::hints_at_secret(name)
}

/// `DB_PW2`, as the variables of a shell are called.
fn is_constant(name: &[u8]) -> bool {
    name.contains(&b'_') && name.iter().all(|&byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// Whether a sign in the value introduces a variable that nothing closes, or a verb of `printf`.
fn has_variable(value: &[u8]) -> bool {
    let is_in_path = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:/".contains(&byte);
    let starts_with_one = match value.trim_with(|mark| "\\'\"`".contains(mark)) {
        [b'$', name @ ..] => {
            let name = name.trim_with(|mark| mark == '$');
            let (path, rest) = name.split_at(skip_while(name, 0, is_in_path));
            matches!(rest, [] | [b'[' | b'(' | b'>' | b'$' | b' ', ..]) && reads_as_name(path)
        }
        // `@Summer2024` is a password, and `@db_password` or `@site.options` is not.
        [b'@' | b':' | b'%' | b'*' | b'&', name @ ..] => {
            let path = &name[..skip_while(name, 0, is_in_path)];
            let is_compound = path.find_byteset(b"._").is_some() && appearance::has_words(path);
            is_compound || name.iter().all(u8::is_ascii_alphabetic) && reads_as_name(name)
        }
        _ => false,
    };
    let holds_one = value.find_iter("$").any(|at| is_variable_within(&value[..at], &value[at + 1..]));
    starts_with_one || holds_one || value.contains_str("%s") && !appearance::is_random(value)
}

/// Whether the dollar sign between `before` and `after` starts a variable. In `Har$bour` it is a letter, so either the
/// name must be a compound, or the sign must follow a prefix, as in `pass:$phrase`.
fn is_variable_within(before: &[u8], after: &[u8]) -> bool {
    let name = &after[..skip_while(after, 0, |byte| byte.is_ascii_alphanumeric() || byte == b'_')];
    let follows_prefix =
        matches!(before, [prefix @ .., b':' | b'=' | b'/'] if identifiers::is_word_like(prefix));
    name.contains(&b'_') && appearance::is_wordy(name)
        || follows_prefix && identifiers::is_identifier(name) && reads_as_name(name)
}

fn is_pattern(value: &[u8]) -> bool {
    // Ruby and Elixir write a list or a pattern as `%w(a b)` or `~r/^a/`.
    let has_sigil = matches!(value, [b'~' | b'%', b'i' | b'r' | b's' | b'w', b'(' | b'/' | b'[' | b'{', ..]);
    PATTERN_MARKS.iter().any(|mark| value.contains(&mark.as_bytes()[0]) && value.contains_str(mark))
        || value.contains_str("[^") && !appearance::is_noise(value)
        || matches!(value, [b'^', b'(' | b'[', .., b'$'])
        || has_sigil && !appearance::is_random(value)
}

/// In `'--password='.$settings['db']`, the quote after the sign ends a string, and `.$settings[` is the code
/// between that string and the next.
fn is_between_strings(value: &[u8]) -> bool {
    let code = value.trim_with(|mark| mark.is_whitespace() || "\"'".contains(mark));
    let starts_with_operator =
        matches!(code, [b'.' | b'+' | b',' | b')' | b']' | b'%' | b'&' | b'|' | b';', ..]);
    let awaits_operand =
        matches!(code, [.., b'.' | b'+' | b',' | b'(' | b'[' | b'&' | b'|' | b':' | b'?' | b'=']);
    starts_with_operator && awaits_operand && (!appearance::is_random(code) || appearance::has_words(code))
}

/// Starts with a short constant and goes on with the next statement: `4;function`, `!0,name:`.
fn is_minified(value: &[u8]) -> bool {
    match value.find_byteset(b";,}").map(|end| &value[..end]) {
        Some([b'0'..=b'9']) => !appearance::is_random(value),
        first => matches!(first, Some(b"null" | b"true" | b"false" | b"undefined" | b"!0" | b"!1")),
    }
}

/// Has signs that give structure to code and grammars, and that people do not put in a password that they choose:
/// `[]byte{1`, `r=ab,i=1`, `1*DIGIT`, `a|b`, `--force2`.
fn has_syntax(value: &[u8]) -> bool {
    let is_repetition = matches!(value, [b'0'..=b'9', b'*', b'A'..=b'Z' | b'(', ..]);
    let is_list_of_pairs = value.contains(&b'=') && value.find_byteset(b",&").is_some();
    let has_operator = value.find_byteset(b"[]{}|").is_some() || value.contains_str("??");
    (is_repetition || is_list_of_pairs || has_operator) && !appearance::is_random(value)
}

/// Names joined by `.`, `::` or `->`, and then brackets: `Jwks::sign()`, `vault.read(`, `readSecret(`.
fn is_call(value: &[u8]) -> bool {
    let Some((callee, arguments)) = value.split_once_str("(") else { return false };
    let is_path = callee.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_$.:->\\".contains(byte));
    if !is_path || callee.len() < 3 {
        return false;
    }
    let is_compound = callee.find_byteset(b"_.:>").is_some()
        || callee[0].is_ascii_lowercase() && appearance::has_humps(callee);
    arguments == b")" || is_compound && appearance::has_words(callee)
}

/// A name, perhaps after an operator, and then a sign with which an expression goes on.
fn is_expression(value: &[u8]) -> bool {
    let operand = value.trim_start_with(|first| "&*!-+([{".contains(first));
    let (name, rest) = operand
        .split_at(skip_while(operand, 0, |byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte)));
    let goes_on = match rest {
        [b'(' | b'[' | b'<' | b'{' | b',' | b')' | b'?', ..] => !name.is_empty() && name != b"$",
        [b':', b':', ..] | [b'-', b'>', ..] | [b'=', b'{' | b'>', ..] | [b'!', b'(' | b'.', ..] => true,
        [b'.', next, ..] => next.is_ascii_alphabetic() || b"_#".contains(next),
        _ => false,
    };
    if goes_on {
        let is_plain = (!appearance::is_random(name) || identifiers::is_word_like(name))
            && (!appearance::is_random(operand) || appearance::has_words(operand) || rest.ends_with(b")"));
        return is_plain || rest.starts_with(b"(") && appearance::has_words(name);
    }
    match value {
        [b'0', b'x', ..] => value.len() <= MAX_HEX_CONSTANT,
        [b'-', ..] => appearance::has_words(operand),
        [b'&', ..] if identifiers::is_identifier(operand) && appearance::has_humps(operand) => true,
        _ => {
            operand.len() < value.len()
                && !operand.iter().any(u8::is_ascii_digit)
                && appearance::is_wordy(operand)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value stands between `‹` and `›`.
    fn notation_of(marked: &str, setting: Setting) -> Notation {
        let (start, end) = (marked.find('‹').unwrap(), marked.find('›').unwrap() - '‹'.len_utf8());
        Notation::read(marked.replace(['‹', '›'], "").as_bytes(), start..end, setting)
    }

    #[test]
    fn each_kind_of_stand_in_is_told() {
        for (marked, notation) in [
            ("A=‹$DB_PW2›", Notation::Substitution),
            (r#""a": "‹'$DB_PW2'›""#, Notation::Substitution),
            (r"a ‹\$backend_uri›;", Notation::Substitution),
            ("A=`‹sed -n 3p file›`", Notation::Substitution),
            ("A=‹%DB_PW2%›", Notation::Substitution),
            ("A=‹pre2-${name}›", Notation::Substitution),
            ("a \"‹pass:$pfxPhrase›\"", Notation::Substitution),
            ("a \"‹$IPv64_Token›\"", Notation::Substitution),
            ("a = \"‹user_#{rand(1000)}›\"", Notation::Template),
            ("A=‹{{› name }}", Notation::Template),
            ("A='‹v2-{name}›'", Notation::Template),
            ("A=‹<Replica› Owner Password>", Notation::Slot),
            ("A=‹###Filled› in later###", Notation::Slot),
            ("A='‹@@FILE:/u01/admin.properties@@›'", Notation::Slot),
            ("A=‹[password2]›", Notation::Slot),
            (r#"a = '‹".md5($input)."›'"#, Notation::Splice),
            ("A=‹[a-z]+›", Notation::Pattern),
            ("A=‹vault.read(path2)›", Notation::Expression),
        ] {
            assert_eq!(notation_of(marked, Setting::Certain), notation, "{marked}");
        }
    }

    #[test]
    fn the_signs_in_a_chosen_password_make_no_stand_in() {
        for password in
            ["@Harbour2031", "#Harbour2031#", "Harbour(2031)", "Har$bour31", "<3Harbour", "!Harbour31!"]
        {
            assert_eq!(
                notation_of(&format!("A=‹{password}› # why"), Setting::Certain),
                Notation::Word,
                "{password}"
            );
        }
    }

    #[test]
    fn a_generated_password_is_almost_always_a_literal() {
        let mut random = fastrand::Rng::with_seed(9);
        let mut password = || (0..24).map(|_| random.u8(b'#'..=b'~')).collect::<Vec<u8>>();
        let lost = (0..5000).filter(|_| is_reference(&password())).count();
        assert!(lost <= 100, "{lost} of 5000");
    }
}
