//! The word lists of `rules/vocabulary.toml`.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    pub names: NameWords,
    pub labels: LabelWords,
    pub values: ValueWords,
    pub calls: CallWords,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelWords {
    #[serde(deserialize_with = "in_every_case")]
    pub password: WordList,
    #[serde(deserialize_with = "in_every_case")]
    pub secret: WordList,
}

/// Searches ignore the case of ASCII letters only, so other letters are spelled out: "пароль", "Пароль" and "ПАРОЛЬ".
fn in_every_case<'de, D: Deserializer<'de>>(source: D) -> Result<WordList, D::Error> {
    let mut spellings = Vec::new();
    for word in Vec::<String>::deserialize(source)? {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        spellings.extend([word.clone(), first.to_uppercase() + rest, word.to_uppercase()]);
    }
    spellings.dedup_by(|spelling, kept| spelling.eq_ignore_ascii_case(kept));
    Ok(spellings.into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct NameWords {
    pub password: WordList,
    pub secret: WordList,
    pub key_qualifiers: WordList,
    pub pass_qualifiers: WordList,
    pub harmless_keys: WordList,
    pub harmless_tokens: WordList,
    pub actions: WordList,
    pub perhaps: WordList,
    pub cursors: WordList,
    pub harmless_names: WordList,
    pub key_topics: WordList,
    pub salts: WordList,
    pub costs: WordList,
    pub lookups: WordList,
    pub no_keys: WordList,
    pub harmless: WordList,
    pub made_up: WordList,
    pub suffixes: WordList,
    pub identifiers: WordList,
    pub hints: WordList,
    pub named: WordList,
    pub naming_fields: WordList,
    pub controls: WordList,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ValueWords {
    pub marks: WordList,
    pub fillers: WordList,
    pub terms: WordList,
    pub references: WordList,
    pub sealed: WordList,
    pub password_words: WordList,
    pub documented: WordList,
    pub file_endings: WordList,
    pub domain_endings: WordList,
    pub resources: WordList,
    pub sentence_words: WordList,
    pub programs: WordList,
    pub schemes: WordList,
    pub image_endings: WordList,
    pub file_hosts: WordList,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallWords {
    pub getters: WordList,
    pub setters: WordList,
    pub wrappers: WordList,
    pub conversions: WordList,
}

#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
pub struct WordList {
    /// By the class of their first byte, and within that as they are listed.
    words: Vec<String>,
    /// For each class of first byte, where its words start. They end where the next class's start.
    firsts: [u16; CLASSES + 1],
    /// For each class of first byte, a bit for each class that follows it in some word. That turns most texts away at once.
    starts: [u32; CLASSES],
}

/// A byte is cut down to five bits, its class. The two cases of a letter have the same.
const CLASSES: usize = 32;

impl From<Vec<String>> for WordList {
    fn from(mut words: Vec<String>) -> Self {
        let initial = |word: &String| start_of(word.as_bytes()).0;
        words.sort_by_key(initial);
        let firsts = std::array::from_fn(|class| words.partition_point(|word| initial(word) < class) as u16);
        let mut starts = [0; CLASSES];
        for word in &words {
            let (first, seconds) = start_of(word.as_bytes());
            starts[first] |= seconds;
        }
        Self { words, firsts, starts }
    }
}

/// The class of the first byte, and a bit for that of the second. Any class may follow a single byte.
fn start_of(text: &[u8]) -> (usize, u32) {
    let class = |byte: &u8| usize::from(*byte) % CLASSES;
    (text.first().map_or(0, class), text.get(1).map_or(u32::MAX, |second| 1 << class(second)))
}

impl WordList {
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.words.iter().map(String::as_bytes)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    /// The few words that may start as `text` does.
    #[inline]
    fn starting_alike(&self, text: &[u8]) -> impl Iterator<Item = &[u8]> {
        let (first, seconds) = start_of(text);
        let alike = if self.starts[first] & seconds == 0 {
            &[]
        } else {
            &self.words[self.firsts[first].into()..self.firsts[first + 1].into()]
        };
        alike.iter().map(String::as_bytes)
    }

    #[inline]
    pub fn has(&self, word: &[u8]) -> bool {
        self.starting_alike(word).any(|known| known.eq_ignore_ascii_case(word))
    }

    #[inline]
    pub fn has_start_of(&self, text: &[u8]) -> bool {
        self.that_start(text).next().is_some()
    }

    /// The words that `text` starts with, in any letter case.
    pub fn that_start(&self, text: &[u8]) -> impl Iterator<Item = &[u8]> {
        self.starting_alike(text)
            .filter(move |known| text.get(..known.len()).is_some_and(|it| it.eq_ignore_ascii_case(known)))
    }

    /// Whether one of the words stands anywhere in `text`, also within a longer word.
    pub fn has_part_of(&self, text: &[u8]) -> bool {
        (0..text.len()).any(|at| self.has_start_of(&text[at..]))
    }

    pub fn has_ending_of(&self, text: &[u8]) -> bool {
        self.iter().any(|known| known.last() == text.last() && text.ends_with(known))
    }
}

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| crate::data::built_in!("vocabulary"));

/// A search for any of `words`, in any letter case. The texts are short, so it is of a kind that is quick to build.
pub fn any_of(words: impl IntoIterator<Item: AsRef<[u8]>>) -> AhoCorasick {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .prefilter(false)
        .build(words)
        .expect("short literals fit in an automaton")
}

/// The words of `snake_case`, `camelCase` or `HTTPHeader` text. Digits and punctuation only separate.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(u8::is_ascii_alphabetic)?..];
        let upper = rest.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
        let lower = rest[upper..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        rest.split_off(..if upper > 1 && lower > 0 { upper - 1 } else { upper + lower })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_cut_at_signs_digits_and_capitals() {
        let found: Vec<&[u8]> = words(b"parseHTTPHeader_v2x").collect();
        assert_eq!(found, ["parse", "HTTP", "Header", "v", "x"].map(str::as_bytes));
    }
}
