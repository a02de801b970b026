//! The lists that tell a name from other words, and whether a word is used as a name.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::tokens::key_of;
use crate::decode::runs::widen;

/// A shorter stem would make a word of `Ted` or `Kelly`.
const MIN_STEM: usize = 4;

pub static WORDS: LazyLock<Words> = LazyLock::new(|| crate::data::built_in!("personal/words"));

static COMMON: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let lines = include_str!("../../../rules/personal/common-words.txt").lines();
    lines.filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Words {
    pub not_people: CommonWords,
    pub programs: CommonWords,
    identifiers: CommonWords,
    pub particles: CommonWords,
    before_names: CommonWords,
    after_names: CommonWords,
    before_things: CommonWords,
    pub shared_hosts: CommonWords,
    pub no_network: CommonWords,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub struct CommonWords(FxHashSet<String>);

impl From<String> for CommonWords {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(key_of).collect())
    }
}

impl CommonWords {
    pub fn has(&self, key: &str) -> bool {
        self.0.contains(key)
    }
}

pub fn is_common(key: &str) -> bool {
    let stems = ["s", "ed", "ing", "ly"].into_iter().filter_map(|ending| key.strip_suffix(ending));
    let mut stems = stems.chain(key.strip_suffix('d').filter(|stem| stem.ends_with('e')));
    COMMON.contains(key)
        || WORDS.identifiers.has(key)
        || WORDS.programs.has(key)
        || stems.any(|stem| stem.len() >= MIN_STEM && COMMON.contains(stem))
}

/// Whether the word is no part of an identifier, a call or an assignment.
pub fn stands_alone(text: &[u8], word: &Range<usize>) -> bool {
    let is_in_code = matches!(text[..word.start], [.., b'_' | b'.' | b'$'])
        || matches!(text[word.end..], [b'_' | b'(' | b'[' | b'=', ..] | [b' ', b'=', ..])
        || matches!(text[word.end..], [b'.', next, ..] if next.is_ascii_alphabetic());
    is_whole(text, word) && !is_in_code
}

pub fn is_whole(text: &[u8], word: &Range<usize>) -> bool {
    !text[..word.start].last().into_iter().chain(text.get(word.end)).any(u8::is_ascii_alphanumeric)
}

/// Whether common words are somebody's name here, as in "ask Will" or "@mark", and not in "Will it work?" or "mark it".
pub fn is_used_as_name(text: &[u8], word: &Range<usize>) -> bool {
    let (before, name, after) = (&text[..word.start], &text[word.clone()], &text[word.end..]);
    let has_capital = name.chars().next().is_some_and(char::is_uppercase);
    if name.contains(&b' ') {
        return has_capital;
    }
    if name.find_byteset(".-+").is_some() || before.ends_with(b"~") || after.starts_with(b"@") {
        return is_whole(text, word);
    }
    if !stands_alone(text, word) {
        return false;
    }
    if before.ends_with(b"@") {
        return !after.starts_with(b"/");
    }
    let letters_at = |at: usize| &text[widen(text, at..at, 20, |byte| byte.is_ascii_alphabetic())];
    let previous = match before {
        [.., b',' | b'.', b' '] => letters_at(word.start - 2),
        [.., b' '] => letters_at(word.start - 1),
        _ => b"",
    };
    let next = if after.starts_with(b" ") { letters_at(word.end + 1) } else { b"" };
    let is_pointed_at = WORDS.before_names.has(&key_of(previous))
        || WORDS.after_names.has(&key_of(next))
        || after.starts_with(b"'s ");
    let is_mid_sentence = previous.first().is_some_and(u8::is_ascii_lowercase)
        && !before.ends_with(b". ")
        && !next.first().is_some_and(u8::is_ascii_uppercase)
        && !matches!(after, [b':' | b'<', ..] | [b' ', b'{', ..]);
    let is_capitalised = has_capital && name.chars().any(char::is_lowercase);
    is_capitalised && !WORDS.before_things.has(&key_of(previous)) && (is_pointed_at || is_mid_sentence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_word_is_a_name_only_where_it_is_used_as_one() {
        let is_name = |text: &str| {
            let at = text.to_lowercase().find("mark").unwrap();
            is_used_as_name(text.as_bytes(), &(at..at + 4))
        };
        for text in [
            "I spoke to Mark about it",
            "Mark said no",
            "Thanks, Mark!",
            "cc @mark",
            "in Mark's branch",
            "cd ~mark",
        ] {
            assert!(is_name(text), "{text}");
        }
        for text in [
            "Mark it as done",
            "we mark it",
            "class Mark:",
            "a Mark is",
            "@mark.skip",
            "x = Mark(1)",
            "Done. Mark it",
        ] {
            assert!(!is_name(text), "{text}");
        }
        assert!(is_common("marked") && is_common("django") && !is_common("kelly") && !is_common("maria"));
    }
}
