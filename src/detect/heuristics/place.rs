//! Values that are as random as a secret, and that only their place shows to be public.

use bstr::ByteSlice;

use super::guess::Guess;
use super::identifiers;
use super::names::squash;
use super::setting::Setting;
use super::vocabulary::{VOCABULARY, words};
use crate::decode::runs::{run_start, widen};
use crate::decode::{EDGE, is_quote};

/// How far before a parameter its URL may start.
const MAX_URL: usize = 600;
/// How far above a value the key of its block may be. One sealed value takes about 700 bytes.
const MAX_BLOCK: usize = 16_000;
/// How far from a plain `key` a word may be that says what it is for.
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
    let Some(name) = &guess.name else { return false };
    let url = &guess.text
        [run_start(guess.text, name.start, MAX_URL, |byte| byte > b' ' && !is_quote(byte))..name.start];
    let ending = url.split_once_str("?").and_then(|(path, _)| path.rsplit_once_str("."));
    matches!(guess.name_text(), b"auth" | b"token")
        && ending.is_some_and(|(_, ending)| VOCABULARY.values.image_endings.has(ending))
}

/// Under `encryptedData:` or the like, whatever the entry itself is called.
pub fn is_in_sealed_block(guess: &Guess<'_>) -> bool {
    if !guess.is_random() || guess.value.len() < 32 {
        return false;
    }
    let above = &guess.text
        [run_start(guess.text, guess.span.start, MAX_BLOCK, |byte| byte != EDGE)..guess.span.start];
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

/// A plain `key` is mostly a row's, a cache entry's or an element's. It is a secret as a constant, or where the text is about secrets.
pub fn is_lookup_key(guess: &Guess<'_>) -> bool {
    let is_in_query = matches!(guess.lead(), [.., b'?' | b'&']);
    if !matches!(guess.name_text(), b"key" | b"Key") || is_in_query || guess.setting == Setting::Kept {
        return false;
    }
    let around = widen(guess.text, guess.span.clone(), MAX_TOPIC_DISTANCE, |byte| byte != EDGE);
    let mut neighbours = words(&guess.text[around.start..guess.span.start])
        .chain(words(&guess.text[guess.span.end..around.end]));
    identifiers::is_uuid(guess.value) || !neighbours.any(|word| VOCABULARY.names.key_topics.has(word))
}
