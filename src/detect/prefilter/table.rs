//! Finds any number of words in one pass.
//!
//! The filter names a place and the trigram there. A few words have a window that starts with that trigram. One
//! comparison with its stencil turns away most of them, and the rest are compared in full.

use std::cmp::Reverse;

use super::trigrams::TrigramFilter;
use super::window::{TRIGRAMS, WordWindow};
use super::word::{Stencil, Word};

pub struct AnchorTable {
    filter: TrigramFilter,
    /// For each trigram, the number of the group with the windows that start with it. The first group is empty.
    group_numbers: Vec<u16>,
    groups: Vec<Vec<Probe>>,
}

/// One window of one word.
#[derive(Clone, Copy)]
struct Probe {
    stencil: Stencil,
    word: usize,
    /// How far into the word the window starts.
    offset: isize,
}

impl AnchorTable {
    pub fn new(words: &[Word]) -> Self {
        let mut windows = Vec::with_capacity(2 * words.len());
        for (number, word) in words.iter().enumerate() {
            windows.extend(WordWindow::pair_of(word.spelling()).map(|window| (window, number)));
        }
        // The windows that start with the fewest trigrams come first, so that they get groups of their own.
        windows.sort_by_key(|(window, _)| window.halves[0].free_bits());
        let mut table = Self {
            filter: TrigramFilter::new(windows.iter().map(|(window, _)| window)),
            group_numbers: vec![0; TRIGRAMS],
            groups: vec![Vec::new()],
        };
        for (window, word) in windows {
            table.add(&window, words[word].stencil(window.offset), word);
        }
        // Of two words that are seen at one place, the one that starts earlier is reported first.
        for group in &mut table.groups {
            group.sort_by_key(|probe| Reverse(probe.offset));
        }
        table
    }

    /// A short word such as `@` starts a thousand trigrams. Those that have no group yet share a new one.
    fn add(&mut self, window: &WordWindow, stencil: Stencil, word: usize) {
        let probe = Probe { stencil, word, offset: window.offset };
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

    /// Calls `visit` with the start and the number of each of the `words` that it was made of. Those that do not overlap come in order.
    pub fn find(&self, words: &[Word], text: &[u8], mut visit: impl FnMut(usize, usize)) {
        self.filter.sift(text, |at, trigram| {
            let group = &self.groups[usize::from(self.group_numbers[trigram])];
            let seen = Stencil::read(text, at);
            for probe in group.iter().filter(|probe| probe.stencil.fits(seen)) {
                if let Some(start) = at.checked_add_signed(-probe.offset)
                    && words[probe.word].is_at(text, start)
                {
                    visit(start, probe.word);
                }
            }
        });
    }
}
