//! Finds every rule's anchors in one pass.
//!
//! The filter names a place and the trigram there. A few words have a window that starts with that trigram. One
//! comparison with its stencil turns away most of them, and the rest are compared in full.

use std::cmp::Reverse;

use super::trigrams::TrigramFilter;
use super::window::{TRIGRAMS, WordWindow};
use super::word::{Stencil, Word};

pub struct Anchors<T> {
    filter: TrigramFilter,
    /// For each trigram, the number of the group with the windows that start with it. The first group is empty.
    group_numbers: Vec<u16>,
    groups: Vec<Vec<Probe>>,
    words: Vec<(Word, T)>,
}

/// One window of one word.
#[derive(Clone, Copy)]
struct Probe {
    stencil: Stencil,
    word: usize,
    /// How far into the word the window starts.
    offset: isize,
}

impl<T> Anchors<T> {
    pub fn new(words: Vec<(Word, T)>) -> Self {
        let mut windows = Vec::with_capacity(2 * words.len());
        for (number, (word, _)) in words.iter().enumerate() {
            windows.extend(WordWindow::pair_of(word.spelling()).map(|window| (window, number)));
        }
        // The windows that start with the fewest trigrams come first, so that they get groups of their own.
        windows.sort_by_key(|(window, _)| window.halves[0].free_bits());
        let mut anchors = Self {
            filter: TrigramFilter::new(windows.iter().map(|(window, _)| window)),
            group_numbers: vec![0; TRIGRAMS],
            groups: vec![Vec::new()],
            words,
        };
        for (window, word) in windows {
            anchors.add(&window, word);
        }
        // Of two words that are seen at one place, the one that starts earlier is reported first.
        for group in &mut anchors.groups {
            group.sort_by_key(|probe| Reverse(probe.offset));
        }
        anchors
    }

    /// A short word such as `@` starts a thousand trigrams. Those that have no group yet share a new one.
    fn add(&mut self, window: &WordWindow, word: usize) {
        let probe = Probe { stencil: self.words[word].0.stencil(window.offset), word, offset: window.offset };
        let new_group = self.groups.len();
        for trigram in window.halves[0].numbers() {
            if self.group_numbers[trigram] == 0 {
                self.group_numbers[trigram] = new_group as u16;
                self.groups.resize_with(new_group + 1, || Vec::with_capacity(1));
            }
            let group = &mut self.groups[usize::from(self.group_numbers[trigram])];
            let has_it = group.last().is_some_and(|last| last.word == word && last.offset == window.offset);
            if !has_it {
                group.push(probe);
            }
        }
    }

    /// Calls `visit` with the start of each anchor, and what it stands for. Those that do not overlap come in order.
    pub fn find(&self, text: &[u8], mut visit: impl FnMut(usize, &T)) {
        self.filter.sift(text, |at, trigram| {
            let group = &self.groups[usize::from(self.group_numbers[trigram])];
            let seen = Stencil::read(text, at);
            for probe in group.iter().filter(|probe| probe.stencil.fits(seen)) {
                let (word, meaning) = &self.words[probe.word];
                if let Some(start) = at.checked_add_signed(-probe.offset)
                    && word.is_at(text, start)
                {
                    visit(start, meaning);
                }
            }
        });
    }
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
                let word_of = |(index, word): (usize, &String)| {
                    (if is_exact(index) { Word::exact(word) } else { Word::in_any_case(word) }, index)
                };
                let mut found = Vec::new();
                Anchors::new(words.iter().enumerate().map(word_of).collect())
                    .find(&text, |at, &word| found.push((word, at)));
                let ends_before =
                    |(word, at): (usize, usize), (_, other): (usize, usize)| at + words[word].len() <= other;
                assert!(!found.array_windows().any(|&[first, second]| ends_before(second, first)));
                found.sort_unstable();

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
