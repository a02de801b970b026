//! What a variable's name says about its value, and whether the value bears that out.

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::looks::{self, is_random, mixes_letters_and_digits};
use super::vocabulary::{VOCABULARY, Words, words};
use crate::finding::Confidence;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Password,
    Secret,
    /// `STRIPE_KEY`, `auth`: a secret only if the value is plainly random.
    Perhaps,
}

/// How a value is tied to its name. The tighter the tie, the less the value itself has to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// `NAME=value`, or a place that holds nothing but passwords.
    Certain,
    /// A string in code or configuration.
    Quoted,
    /// Unquoted, so it may be an expression.
    Bare,
    /// Only next to the name.
    Loose,
}

pub type Squashed = SmallVec<[u8; 64]>;

pub fn is_upper(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

/// The letters and digits of a name, in lower case.
pub fn squash(name: &[u8]) -> Squashed {
    name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
}

pub fn is_harmless(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.harmless.has(word))
}

pub fn is_identifier(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.identifiers.has(word))
}

pub fn classify(name: &[u8]) -> Option<Holds> {
    let known = &VOCABULARY.names;
    let mut parts: SmallVec<[&[u8]; 8]> = words(name).collect();
    while parts.len() > 1 && parts.last().is_some_and(|last| known.suffixes.has(last)) {
        parts.pop();
    }
    let joined: Squashed = parts.iter().copied().flatten().map(u8::to_ascii_lowercase).collect();
    let ends_in = |endings: &Words| endings.has_ending_of(&joined);
    let last = &joined[joined.len() - parts.pop()?.len()..];
    let qualified_by = |qualifiers: &Words| parts.last().is_some_and(|word| qualifiers.has(word));

    let holds = match last {
        _ if ends_in(&known.password) => Holds::Password,
        b"pass" | b"pw" if !parts.is_empty() && is_upper(name) => Holds::Password,
        b"pass" | b"pw" if qualified_by(&known.pass_qualifiers) => Holds::Password,
        b"key" | b"token" if qualified_by(&known.harmless_qualifiers) => return None,
        // Agents keep keys of their own in fields such as `blobEncryptionKey`.
        b"key" if parts.len() > 1 && name.ends_with(b"EncryptionKey") && !name.contains_str("__") => {
            return None;
        }
        // In camel case it makes a request idempotent. Vault's `client_token` is a secret.
        b"token" if name.eq_ignore_ascii_case(b"clientToken") => return None,
        b"key" if qualified_by(&known.key_qualifiers) => Holds::Secret,
        _ if ends_in(&known.secret) => Holds::Secret,
        b"key" | b"pat" | b"salt" if !parts.is_empty() && is_upper(name) => Holds::Perhaps,
        b"auth" | b"pass" => Holds::Perhaps,
        _ if is_upper(name) && is_qualified_secret(name) => Holds::Perhaps,
        _ => return None,
    };
    (!is_harmless(name)).then_some(holds)
}

/// `API_KEY_WEATHER` or `DB_PASSWORD_REPLICA`, but not `API_KEY_ID`.
fn is_qualified_secret(name: &[u8]) -> bool {
    let Some((start, last)) = name.rsplit_once_str("_") else { return false };
    !is_identifier(last) && (is_qualified_secret(start) || ends_in_secret(start))
}

fn ends_in_secret(name: &[u8]) -> bool {
    let (known, squashed) = (&VOCABULARY.names, squash(name));
    known.password.has_ending_of(&squashed) || known.secret.has_ending_of(&squashed)
}

/// How likely `value` is to be what its name says. `None`: it is not.
pub fn judge(value: &[u8], holds: Holds, setting: Setting) -> Option<Confidence> {
    let shortest = match (holds, setting) {
        (Holds::Password, Setting::Certain) => 4,
        (Holds::Password, _) => 6,
        (Holds::Secret, Setting::Certain) => 8,
        (Holds::Secret, Setting::Quoted) => 12,
        _ => 16,
    };
    let spaced = value.iter().any(u8::is_ascii_whitespace);
    if !(shortest..=4096).contains(&value.len())
        || spaced && (setting != Setting::Certain || holds != Holds::Password)
        || is_code(value, holds, setting)
        || value.iter().any(u8::is_ascii_control)
        || !value.is_utf8()
    {
        return None;
    }

    let confidence = if is_random(value) {
        Confidence::High
    } else {
        let ornate = value.iter().any(|byte| b"!#$%&*+?@^~".contains(byte))
            && value.iter().any(u8::is_ascii_alphabetic);
        let unlike_a_name =
            ornate || mixes_letters_and_digits(value) && !value.iter().any(|byte| b"_./:".contains(byte));
        let generated = value.len() >= 16 && !looks::is_wordy(value) && mixes_letters_and_digits(value);
        match (holds, setting) {
            (Holds::Password, Setting::Certain) => Confidence::Medium,
            (Holds::Password, Setting::Quoted | Setting::Bare) if unlike_a_name => Confidence::Medium,
            (Holds::Password, Setting::Loose) if unlike_a_name && value.len() >= 8 => Confidence::Medium,
            (Holds::Password, Setting::Quoted) if value.len() >= 8 && !names_a_secret(value) => {
                Confidence::Low
            }
            (Holds::Secret, Setting::Certain) if unlike_a_name || generated => Confidence::Medium,
            (Holds::Secret, Setting::Certain) if !names_a_secret(value) => Confidence::Low,
            (Holds::Secret, Setting::Quoted) if generated && unlike_a_name => Confidence::Medium,
            _ => return None,
        }
    };
    (!looks::is_reference(value) && !looks::is_placeholder(value) && !looks::is_filler(value))
        .then_some(confidence)
}

/// `"current-password"`, `"X-Auth-Token"`: the name of a field or a header.
fn names_a_secret(value: &[u8]) -> bool {
    words(value).any(|word| classify(word).is_some() || word.eq_ignore_ascii_case(b"key"))
}

/// A piece of a program or a pattern, rather than a value.
fn is_code(value: &[u8], holds: Holds, setting: Setting) -> bool {
    let is_pattern = ["(?:", "[^", "\\s*"].iter().any(|mark| value.contains_str(mark));
    // If these were escapes in a value, the next layer has that value.
    let is_escaped = value
        .windows(4)
        .any(|next| matches!(next, [b'\\', b'u' | b'x', b'0'..=b'9', low] if low.is_ascii_hexdigit()));
    let is_identifier = || value.len() < 16 && value.contains(&b'_') && names_a_secret(value);
    let is_minified = || match value.find_byteset(b";,").map(|end| &value[..end]) {
        Some([b'0'..=b'9']) => !is_random(value),
        first => matches!(first, Some(b"null" | b"true" | b"false" | b"undefined")),
    };
    is_pattern
        || is_escaped
        || match setting {
            Setting::Certain => is_minified(),
            Setting::Quoted => holds != Holds::Password && value.len() < 20 && is_expression(value),
            Setting::Bare => is_expression(value) || is_identifier() || is_minified(),
            Setting::Loose => {
                is_expression(value) || is_identifier() || value.contains(&b'|') || value.contains_str("??")
            }
        }
}

/// A call, an index, a member, a pointer or a type.
fn is_expression(value: &[u8]) -> bool {
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte);
    let operand = value.trim_start_with(|first| "&*!-+([{<".contains(first));
    let (name, rest) = operand.split_at(operand.iter().take_while(|byte| is_name_byte(byte)).count());
    let goes_on = matches!(
        rest,
        [b'(' | b'[' | b'<' | b'{' | b',' | b')' | b'?', ..]
            | [b':', b':', ..]
            | [b'-', b'>', ..]
            | [b'!', b'(' | b'.', ..]
    ) || matches!(rest, [b'.', next, ..] if next.is_ascii_alphabetic() || b"_#".contains(next));
    let is_number = operand.starts_with(b"0x") && operand.len() <= 20;
    let is_pointer = operand.len() < value.len()
        && operand.iter().all(u8::is_ascii_alphabetic)
        && looks::is_wordy(operand);
    let is_call = rest.starts_with(b"(") && looks::wordiness(name) >= 30;
    let is_plain = || {
        !is_random(name) && (!is_random(operand) || looks::wordiness(operand) > 25 || rest.ends_with(b")"))
    };
    is_number || is_pointer || is_call || goes_on && is_plain()
}
