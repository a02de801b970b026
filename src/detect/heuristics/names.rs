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
    is_published(name) || is_made_up(name)
}

fn is_published(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.harmless.has(word))
}

fn is_made_up(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.made_up.has(word))
}

pub fn names_an_id(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.identifiers.has(word))
}

/// Has a word such as "key" or "token" anywhere in it.
pub fn hints_at_secret(name: &[u8]) -> bool {
    words(name).any(|word| VOCABULARY.names.hints.has(word))
}

/// What a variable of this name holds, if that can be a secret.
pub fn classify(name: &[u8]) -> Option<Holds> {
    if is_plural(name) {
        // Much else is counted or listed under such a name, so the value has to speak for itself.
        return classify_singular(&name[..name.len() - 1]).and(Some(Holds::Perhaps));
    }
    classify_singular(name)
}

/// Ends in "key", and says before that what kind of key it is. The verb of `setKey` does not.
pub fn is_qualified_key(name: &[u8]) -> bool {
    squash(name)
        .strip_suffix(b"key")
        .is_some_and(|kind| !kind.is_empty() && !VOCABULARY.calls.setters.has(kind))
}

/// `API_KEYS`, `tokens`.
pub fn is_plural(name: &[u8]) -> bool {
    let ends_with = |ending: &str| {
        name.len() >= ending.len()
            && name[name.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
    };
    ["keys", "tokens", "secrets", "passwords"].into_iter().any(ends_with)
}

fn classify_singular(name: &[u8]) -> Option<Holds> {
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
    let mut joined = Squashed::new();
    for part in &parts {
        joined.extend_from_slice(part);
    }
    joined.make_ascii_lowercase();
    let by_ending = holds_by_ending(&joined);
    let last = &joined[joined.len() - parts.pop()?.len()..];
    let qualified_by = |qualifiers: &WordList| parts.last().is_some_and(|word| qualifiers.has(word));

    let holds = match last {
        _ if by_ending == Some(Holds::Password) => Holds::Password,
        b"pass" | b"pw" if !parts.is_empty() && is_upper(name) => Holds::Password,
        b"pass" | b"pw" if qualified_by(&known.pass_qualifiers) => Holds::Password,
        b"key" if qualified_by(&known.harmless_keys) => return None,
        b"token" if qualified_by(&known.harmless_tokens) => return None,
        b"key" if qualified_by(&known.key_qualifiers) => Holds::Secret,
        _ if by_ending == Some(Holds::Secret) => Holds::Secret,
        [_, .., b'k', b'e', b'y'] => classify_run_together(last)?,
        b"key" | b"pat" | b"salt" if !parts.is_empty() && is_upper(name) => Holds::Perhaps,
        b"key" if !parts.is_empty() && !qualified_by(&known.identifiers) && !qualified_by(&known.lookups) => {
            Holds::Perhaps
        }
        _ if known.perhaps.has(last) || is_upper(name) && is_qualified_secret(name) => Holds::Perhaps,
        _ => return None,
    };
    if is_published(name) || known.harmless_names.iter().any(|harmless| harmless == name) {
        return None;
    }
    // A real key does get pasted into a test, so a plainly random value outweighs the word "fake".
    Some(if is_made_up(name) { Holds::Perhaps } else { holds })
}

/// `signkey`, `noncekey`: a word in lower case that ends in "key", where nothing shows where its other parts start.
fn classify_run_together(word: &[u8]) -> Option<Holds> {
    let (known, kind) = (&VOCABULARY.names, word.strip_suffix(b"key")?);
    if known.key_qualifiers.has(kind) {
        return Some(Holds::Secret);
    }
    let harmless = [&known.harmless, &known.harmless_keys, &known.lookups, &known.identifiers];
    let is_harmless =
        known.no_keys.has_ending_of(word) || harmless.iter().any(|list| list.has_ending_of(kind));
    if is_harmless { None } else { Some(Holds::Perhaps) }
}

/// The same for the name at `name`, where what stands before it and how it is tied to a value count too.
pub fn classify_in_line(text: &[u8], name: Range<usize>, setting: Setting) -> Option<Holds> {
    let (before, word) = (&text[name.start.saturating_sub(80)..name.start], &text[name.clone()]);
    // A compiler has passes too, but not right after a user.
    let is_pass = word.eq_ignore_ascii_case(b"pass") && setting != Setting::Loose || word == b"--pass";
    if is_pass && before.to_ascii_lowercase().contains_str("user") {
        return Some(Holds::Password);
    }
    if setting == Setting::Nested
        && is_plural(word)
        && classify(&word[..word.len() - 1]) == Some(Holds::Password)
    {
        return Some(Holds::Password);
    }
    let is_plain_key = word.eq_ignore_ascii_case(b"key");
    let holds = if is_plain_key { Holds::Perhaps } else { classify(word)? };
    // With nothing but a space after it, "pass" is a verb. And agents' own records are full of fields such as `blobKey`.
    let is_own_field = text.get(name.end) == Some(&EDGE) && (is_plain_key || word.ends_with(b"Key"));
    let is_too_loose = is_own_field
        || setting == Setting::Loose && !is_upper(word) && !is_key_of_pair(word, &text[name.end..]);
    if holds == Holds::Perhaps && is_too_loose { None } else { Some(holds) }
}

/// `put("mapsKey", "…")` or `set :key, '…'`: a key's name, and then a string.
fn is_key_of_pair(name: &[u8], after: &[u8]) -> bool {
    let after = after.trim_start_with(|first| first == '"' || first == '\'');
    (name.ends_with(b"key") || name.ends_with(b"Key")) && matches!(after, [b',', b' ', b'"' | b'\'', ..])
}

/// Whether a function of this name looks a value up, as `getenv` does.
pub fn gets_a_value(callee: &[u8]) -> bool {
    words(callee).any(|word| VOCABULARY.calls.getters.has(word))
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
    words(value).any(|word| classify_singular(word).is_some() || word.eq_ignore_ascii_case(b"key"))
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
            ("api_keys", Some(Holds::Perhaps)),
            ("signkey", Some(Holds::Secret)),
            ("NONCEKEY", Some(Holds::Perhaps)),
            ("fakeToken", Some(Holds::Perhaps)),
            ("rsapublickey", None),
            ("monkey", None),
            ("input_tokens", None),
            ("API_KEY_ID", None),
            ("primary_key", None),
            ("clientToken", None),
        ] {
            assert_eq!(classify(name.as_bytes()), holds, "{name}");
        }
    }
}
