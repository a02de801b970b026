//! Values that are as random as a secret, and that only their place shows to be public.

use bstr::ByteSlice;

use super::guess::Guess;
use super::identifiers;
use super::names::squash;
use super::setting::{Holds, Setting};
use super::vocabulary::{VOCABULARY, WordList, words};
use crate::decode::runs::{run_end, run_start, widen};
use crate::decode::{EDGE, is_quote};

/// How far before a parameter its URL may start.
const MAX_URL: usize = 600;
/// How far above a value the key of its block may be. One sealed value takes about 700 bytes.
const MAX_BLOCK: usize = 16_000;
/// The digits of a time in seconds.
const UNIX_TIME: usize = 10;
/// SHA-1 takes this many characters of base64.
const MIN_DIGEST: usize = 28;
/// How far from a value a word may be that says what it is for.
const MAX_TOPIC_DISTANCE: usize = 160;

/// `nextPageToken`, `$deltatoken`, `CreationToken`: it marks a position or one request, and opens nothing.
pub fn is_cursor(guess: &Guess<'_>) -> bool {
    let name = squash(guess.name_text());
    let stem = name.strip_suffix(b"s").unwrap_or(&name);
    let Some(stem) = stem.strip_suffix(b"token").or(stem.strip_suffix(b"key")) else { return false };
    VOCABULARY.names.cursors.iter().any(|cursor| {
        let is_own_word = words(guess.name_text()).any(|word| word.eq_ignore_ascii_case(cursor));
        stem.ends_with(cursor) && (is_own_word || stem == cursor)
    })
}

/// `photo.jpg?auth=…` or `badge.svg?token=…`: it lets anyone see that one image. An API key there is still a secret.
pub fn signs_an_image(guess: &Guess<'_>) -> bool {
    let Some((path, _)) = signed_url(guess) else { return false };
    path.rsplit_once_str(".").is_some_and(|(_, ending)| VOCABULARY.values.image_endings.has(ending))
}

/// `cdn.…/3fa9?e=1767139200&token=…`: a host of static files lets anyone fetch that one file, until that time.
pub fn signs_a_download(guess: &Guess<'_>) -> bool {
    let Some((path, query)) = signed_url(guess) else { return false };
    let host = path.split_once_str("//").and_then(|(_, rest)| rest.split_str("/").next()).unwrap_or_default();
    let has_time = query
        .split(|byte| b"=&".contains(byte))
        .any(|field| field.len() == UNIX_TIME && field.iter().all(u8::is_ascii_digit));
    has_time && words(host).any(|word| VOCABULARY.values.file_hosts.has(word))
}

/// The URL up to a parameter that may sign it, cut at its question mark.
fn signed_url<'a>(guess: &Guess<'a>) -> Option<(&'a [u8], &'a [u8])> {
    if !matches!(guess.name_text(), b"auth" | b"token") {
        return None;
    }
    let end = guess.name.as_ref()?.start;
    guess.text[run_start(guess.text, end, MAX_URL, |byte| byte > b' ' && !is_quote(byte))..end]
        .split_once_str("?")
}

/// Whether a field called "password" holds what was derived from one: a digest, with its salt and its cost beside it.
pub fn is_salted_hash(guess: &Guess<'_>) -> bool {
    let value = guess.value;
    let is_digest =
        value.len() >= MIN_DIGEST && (value.ends_with(b"=") || identifiers::is_hex_or_uuid(value));
    guess.holds == Holds::Password
        && is_digest
        && is_near(guess, &VOCABULARY.names.salts)
        && is_near(guess, &VOCABULARY.names.costs)
}

/// Under `encryptedData:` or the like, whatever the entry itself is called.
pub fn is_in_sealed_block(guess: &Guess<'_>) -> bool {
    if !guess.is_random() || guess.value.len() < 32 {
        return false;
    }
    let above = &guess.text[guess.span.start.saturating_sub(MAX_BLOCK)..guess.span.start];
    let above = &above[above.rfind_byte(EDGE).map_or(0, |edge| edge + 1)..];
    let mut lines = above.rsplit_str("\n");
    let own = lines.next().map_or(0, indent_of);
    let parent = lines.find(|line| line.iter().any(u8::is_ascii_alphabetic) && indent_of(line) < own);
    parent.is_some_and(|line| {
        line.trim_end().ends_with(b":")
            && words(line).next().is_some_and(|word| word.eq_ignore_ascii_case(b"encrypted"))
    })
}

/// The column of the line's first letter, after any line number.
fn indent_of(line: &[u8]) -> usize {
    line.iter().position(u8::is_ascii_alphabetic).unwrap_or(0)
}

/// A plain `key` is mostly a row's, a cache entry's or an element's. It is a secret as a variable or a setting of its own,
/// or where the text is about secrets.
pub fn is_lookup_key(guess: &Guess<'_>) -> bool {
    if !matches!(guess.name_text(), b"key" | b"Key") || guess.is_in_query() || guess.setting == Setting::Kept
    {
        return false;
    }
    let is_about_secrets = is_near(guess, &VOCABULARY.names.key_topics) && !is_near_public_key(guess);
    identifiers::is_uuid(guess.value) || !is_assigned(guess) && !is_about_secrets
}

/// OAuth calls a client's id its key. `setKey` is given such an id, if `setSecret` follows it.
pub fn is_client_id(guess: &Guess<'_>) -> bool {
    let name = squash(guess.name_text());
    let Some(verb) = name.strip_suffix(b"key").filter(|verb| VOCABULARY.calls.setters.has(verb)) else {
        return false;
    };
    let end = run_end(guess.text, guess.span.end, MAX_TOPIC_DISTANCE, |byte| byte != EDGE);
    squash(&guess.text[guess.span.end..end]).contains_str([verb, b"secret"].concat())
}

fn is_near_public_key(guess: &Guess<'_>) -> bool {
    let lead = squash(guess.lead());
    lead.contains_str("publickey") || lead.contains_str("pubkey")
}

/// Whether one of the `topics` is a word of the text around the value.
fn is_near(guess: &Guess<'_>, topics: &WordList) -> bool {
    let Guess { text, span, .. } = guess;
    let around = widen(text, span.clone(), MAX_TOPIC_DISTANCE, |byte| byte != EDGE);
    words(&text[around.start..span.start])
        .chain(words(&text[span.end..around.end]))
        .any(|word| topics.has(word))
}

/// `key = "…"` or `maps.key=…`, and not a record's `key: "…"` or an element's `key="…"`.
fn is_assigned(guess: &Guess<'_>) -> bool {
    let Some(name) = &guess.name else { return false };
    match guess.text[name.end..guess.span.start].trim_start() {
        [b'=', b' ', ..] | [b':', b'=', b' ', ..] => true,
        [b'='] => guess.lead().ends_with(b"."),
        _ => false,
    }
}
