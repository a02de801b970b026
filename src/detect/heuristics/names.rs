//! What a variable's name says about its value.

use std::ops::Range;

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::setting::{Holds, Setting};
use super::vocabulary::{VOCABULARY, WordList, words};
use crate::decode::EDGE;

pub type Squashed = SmallVec<[u8; 64]>;

pub fn is_upper(name: &[u8]) -> bool {
    name.is_ascii() && !name.iter().any(u8::is_ascii_lowercase)
}

/// The letters and digits of a name, in lower case.
pub fn squash(name: &[u8]) -> Squashed {
    name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
}

pub fn is_harmless(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.harmless.has(word))
}

pub fn names_an_id(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.identifiers.has(word))
}

/// Has a word such as "key" or "token" anywhere in it.
pub fn hints_at_secret(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.hints.has(word))
}

pub fn classify(name: &[u8]) -> Option<Holds> {
    if VOCABULARY.labels.password.has(name) {
        return Some(Holds::Password);
    }
    if VOCABULARY.labels.secret.has(name) {
        return Some(Holds::Secret);
    }
    let known = &VOCABULARY.names;
    let mut parts: SmallVec<[&[u8]; 8]> = words(name).collect();
    while parts.len() > 1 && parts.last().is_some_and(|last| known.suffixes.has(last)) {
        parts.pop();
    }
    let joined: Squashed = parts.iter().copied().flatten().map(u8::to_ascii_lowercase).collect();
    let by_ending = holds_by_ending(&joined);
    let last = &joined[joined.len() - parts.pop()?.len()..];
    let qualified_by = |qualifiers: &WordList| parts.last().is_some_and(|word| qualifiers.has(word));

    let holds = match last {
        _ if by_ending == Some(Holds::Password) => Holds::Password,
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
        _ if by_ending == Some(Holds::Secret) => Holds::Secret,
        b"key" | b"pat" | b"salt" if !parts.is_empty() && is_upper(name) => Holds::Perhaps,
        b"key" if !parts.is_empty() && !qualified_by(&known.identifiers) && !qualified_by(&known.lookups) => {
            Holds::Perhaps
        }
        b"auth" | b"pass" => Holds::Perhaps,
        _ if is_upper(name) && is_qualified_secret(name) => Holds::Perhaps,
        _ => return None,
    };
    (!is_harmless(name)).then_some(holds)
}

/// The same for the name at `name`, where what stands before it and how it is tied to a value count too.
pub fn classify_in_line(text: &[u8], name: Range<usize>, setting: Setting) -> Option<Holds> {
    let (before, word) = (&text[name.start.saturating_sub(80)..name.start], &text[name.clone()]);
    // A compiler has passes too, but not right after a user.
    let is_pass = word.eq_ignore_ascii_case(b"pass") && setting != Setting::Loose || word == b"--pass";
    if is_pass && before.to_ascii_lowercase().contains_str("user") {
        return Some(Holds::Password);
    }
    // With nothing but a space after it, "pass" is a verb. And agents' own records are full of fields such as `blobKey`.
    let is_own_field = text.get(name.end) == Some(&EDGE) && word.ends_with(b"Key");
    if (is_own_field || setting == Setting::Loose && !is_upper(word))
        && classify(word) == Some(Holds::Perhaps)
    {
        return None;
    }
    let is_in_query = word == b"key" && matches!(before, [.., b'?' | b'&']);
    if is_in_query { Some(Holds::Perhaps) } else { classify(word) }
}

/// `API_KEY_WEATHER` or `DB_PASSWORD_REPLICA`, but not `API_KEY_ID`.
fn is_qualified_secret(name: &[u8]) -> bool {
    let Some((start, last)) = name.rsplit_once_str("_") else { return false };
    !names_an_id(last) && (is_qualified_secret(start) || holds_by_ending(&squash(start)).is_some())
}

fn holds_by_ending(squashed: &[u8]) -> Option<Holds> {
    if VOCABULARY.names.password.has_ending_of(squashed) {
        return Some(Holds::Password);
    }
    VOCABULARY.names.secret.has_ending_of(squashed).then_some(Holds::Secret)
}

/// `"current-password"`, `"X-Auth-Token"`: the name of a field or a header.
pub fn names_a_secret(value: &[u8]) -> bool {
    words(value).any(|word| classify(word).is_some() || word.eq_ignore_ascii_case(b"key"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_what_it_holds() {
        for (name, holds) in [
            ("DB_PASSWORD", Some(Holds::Password)),
            ("smtpPass", Some(Holds::Password)),
            ("signing_key", Some(Holds::Secret)),
            ("API_KEY_WEATHER", Some(Holds::Perhaps)),
            ("API_KEY_ID", None),
            ("primary_key", None),
            ("clientToken", None),
        ] {
            assert_eq!(classify(name.as_bytes()), holds, "{name}");
        }
    }
}
