//! Finds every rule's anchors in a text.
//!
//! An [`AnchorTable`] does that in one pass, but building it would be a large part of a hook's work, and a hook
//! has only a few short texts. So the first short texts are searched for one word after another.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::table::AnchorTable;
use super::window::{TRIGRAMS, trigram_of};
use super::word::Word;

/// Searching without the table costs about as much as building it, for so many bytes in all.
const BYTES_WITHOUT_TABLE: usize = 128 << 10;
/// Trying each word costs about as much as so many more bytes would.
const BYTES_FOR_EACH_TEXT: usize = 2 << 10;

pub struct Anchors<T> {
    words: Vec<Word>,
    /// What each of them stands for.
    meanings: Vec<T>,
    table: OnceLock<AnchorTable>,
    /// What the searches without the table have cost so far, in bytes.
    spent: AtomicUsize,
}

impl<T> Anchors<T> {
    /// With room for so many words. Each page of memory that a hook touches is a cost.
    pub fn with_capacity(words: usize) -> Self {
        let (words, meanings) = (Vec::with_capacity(words), Vec::with_capacity(words));
        Self { words, meanings, table: OnceLock::new(), spent: AtomicUsize::new(0) }
    }

    pub fn add(&mut self, word: Word, meaning: T) {
        self.words.push(word);
        self.meanings.push(meaning);
        self.table.take();
    }

    /// Calls `visit` with the start of each anchor, and what it stands for. Those that do not overlap come in order.
    pub fn find(&self, text: &[u8], mut visit: impl FnMut(usize, &T)) {
        let mut visit = |start: usize, word: usize| visit(start, &self.meanings[word]);
        if self.is_worth_table(text) {
            self.table.get_or_init(|| AnchorTable::new(&self.words)).find(&self.words, text, visit);
        } else {
            for (start, word) in find_each(&self.words, text) {
                visit(start, word);
            }
        }
    }

    fn is_worth_table(&self, text: &[u8]) -> bool {
        let cost = text.len() + BYTES_FOR_EACH_TEXT;
        self.table.get().is_some()
            || self.spent.fetch_add(cost, Ordering::Relaxed) + cost > BYTES_WITHOUT_TABLE
    }
}

/// The start and the number of each of `words` in `text`, in order.
fn find_each(words: &[Word], text: &[u8]) -> Vec<(usize, usize)> {
    let mut is_in_text = [0_u64; TRIGRAMS / 64];
    for trigram in text.array_windows().map(trigram_of) {
        is_in_text[trigram / 64] |= 1 << (trigram % 64);
    }
    let mut found = Vec::new();
    for (number, word) in words.iter().enumerate() {
        let mut trigrams = word.spelling().array_windows().map(trigram_of);
        if trigrams.all(|trigram| is_in_text[trigram / 64] >> (trigram % 64) & 1 == 1) {
            found.extend(word.starts_in(text).map(|start| (start, number)));
        }
    }
    found.sort_unstable();
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::lanes::at_every_width;

    #[test]
    fn lanes_find_what_a_plain_search_finds() {
        at_every_width(|| {
            let mut random = fastrand::Rng::with_seed(2);
            for _ in 0..100 {
                let alphabet: Vec<char> = (0..random.usize(2..8)).map(|_| random.char('\0'..='é')).collect();
                let spell = |random: &mut fastrand::Rng, len| -> String {
                    (0..random.usize(1..len)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
                };
                let words: Vec<String> = (0..random.usize(1..60)).map(|_| spell(&mut random, 24)).collect();
                let text = [words.concat(), spell(&mut random, 5000), words.concat().to_ascii_uppercase()]
                    .concat()
                    .into_bytes();
                let is_exact = |index: usize| index.is_multiple_of(2);
                let mut anchors = Anchors::with_capacity(0);
                for (index, word) in words.iter().enumerate() {
                    anchors.add(
                        if is_exact(index) { Word::exact(word) } else { Word::in_any_case(word) },
                        index,
                    );
                }
                let mut found = Vec::new();
                AnchorTable::new(&anchors.words)
                    .find(&anchors.words, &text, |at, word| found.push((word, at)));
                let ends_before =
                    |(word, at): (usize, usize), (_, other): (usize, usize)| at + words[word].len() <= other;
                assert!(!found.array_windows().any(|&[first, second]| ends_before(second, first)));
                found.sort_unstable();
                let mut without_table = Vec::new();
                anchors.find(&text, |at, &word| without_table.push((word, at)));
                without_table.sort_unstable();
                assert!(anchors.table.get().is_none() && found == without_table);

                let places = |(index, word): (usize, &String)| {
                    let seen = text.windows(word.len()).enumerate();
                    let equal = seen.filter(|(_, seen)| {
                        *seen == word.as_bytes()
                            || !is_exact(index) && seen.eq_ignore_ascii_case(word.as_bytes())
                    });
                    equal.map(|(at, _)| (index, at)).collect::<Vec<_>>()
                };
                assert_eq!(found, words.iter().enumerate().flat_map(places).collect::<Vec<_>>());
            }
        });
    }
}
