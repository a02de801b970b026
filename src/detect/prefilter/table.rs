//! Finds any number of words in one pass.
//!
//! The filter names a place and the trigram there. A few words have a window that starts with that trigram. Their
//! stencils turn away three such places in four, with no branch, and what is left is compared in full.

use std::cmp::Reverse;

use fearless_simd::{dispatch, prelude::*};

use super::stencils::{Stencil, Stencils, bytes_around};
use super::trigrams::{FilterRound, TrigramFilter};
use super::window::{TRIGRAMS, WordWindow};
use super::word::Word;
use crate::decode::lanes::{ones, widest};

pub struct AnchorTable {
    filter: TrigramFilter,
    /// For each trigram, the number of the group with the windows that start with it.
    group_numbers: Box<[u16; TRIGRAMS]>,
    /// For each group, the stencils of its probes.
    stencils: Vec<Stencils>,
    /// The probes of all groups, end to end, and where those of each group start.
    probes: Vec<Probe>,
    group_starts: Vec<u32>,
}

/// One window of one word.
#[derive(Clone, Copy, PartialEq)]
struct Probe {
    stencil: Stencil,
    word: u32,
    /// How far into the word the window starts.
    offset: i32,
}

/// A place in a round that fits some lanes of its group's stencils.
#[derive(Clone, Copy, Default)]
struct Fit {
    offset: u16,
    group: u16,
    lanes: u32,
}

impl AnchorTable {
    pub fn new(words: &[Word]) -> Self {
        let mut windows = Vec::with_capacity(2 * words.len());
        for (number, word) in (0..).zip(words) {
            windows.extend(WordWindow::pair_of(word.spelling()).map(|window| (window, number)));
        }
        let filter = TrigramFilter::new(windows.iter().map(|(window, _)| window));
        let (group_numbers, groups) = grouped(words, windows);
        let (mut stencils, mut probes, mut group_starts) = (Vec::new(), Vec::new(), vec![0]);
        for mut group in groups {
            // Of two words that are seen at one place, the one that starts earlier is reported first.
            group.sort_by_key(|probe| Reverse(probe.offset));
            stencils.push(Stencils::new(group.iter().map(|probe| probe.stencil)));
            probes.extend(group);
            group_starts.push(probes.len() as u32);
        }
        Self { filter, group_numbers, stencils, probes, group_starts }
    }

    /// Calls `visit` with the start and the number of each of the `words` that it was made of. Those that do not overlap come in order.
    pub fn find(&self, words: &[Word], text: &[u8], mut visit: impl FnMut(usize, usize)) {
        let (mut round, mut fits) = (FilterRound::new(), [Fit::default(); FilterRound::PLACES]);
        for start in (0..text.len()).step_by(FilterRound::BYTES) {
            let count = dispatch!(widest(), simd => self.list_fits(simd, text, start, &mut round, &mut fits));
            for &Fit { offset, group, lanes } in &fits[..count] {
                let (at, group) = (start + usize::from(offset), usize::from(group));
                let probes =
                    &self.probes[self.group_starts[group] as usize..self.group_starts[group + 1] as usize];
                for lane in ones(lanes.into()) {
                    for probe in &probes[Stencils::in_lane(lane, probes.len())] {
                        if let Some(start) = probe.start_of_word(words, text, at) {
                            visit(start, probe.word as usize);
                        }
                    }
                }
            }
        }
    }

    /// Makes one round of the filter from `start` on, and returns how many places fit. Neither `%` changes a number: they
    /// spare the loop its bounds checks.
    #[inline(always)]
    fn list_fits(
        &self,
        simd: impl Simd,
        text: &[u8],
        start: usize,
        round: &mut FilterRound,
        fits: &mut [Fit; FilterRound::PLACES],
    ) -> usize {
        let mut count = 0;
        for (offset, trigram) in self.filter.sift(simd, &text[start..], round) {
            let group = self.group_numbers[trigram % TRIGRAMS];
            let lanes = self.stencils[usize::from(group)].fitting(simd, bytes_around(text, start + offset));
            // Whether any fits cannot be predicted, so each place is written, and the next one may overwrite it.
            fits[count % FilterRound::PLACES] = Fit { offset: offset as u16, group, lanes: lanes as u32 };
            count += usize::from(lanes != 0);
        }
        count
    }
}

impl Probe {
    fn new(words: &[Word], word: u32, window: &WordWindow) -> Self {
        let stencil = words[word as usize].stencil(window.offset);
        Self { stencil, word, offset: window.offset as i32 }
    }

    /// Where its word starts, if its window is at `at`.
    #[inline(always)]
    fn start_of_word(&self, words: &[Word], text: &[u8], at: usize) -> Option<usize> {
        if !self.stencil.fits(bytes_around(text, at)) {
            return None;
        }
        let (word, start) = (&words[self.word as usize], at.checked_add_signed(-(self.offset as isize))?);
        let is_whole = Stencil::covers(word.spelling().len(), self.offset as isize);
        let is_there = if is_whole { word.has_room_at(text, start) } else { word.is_at(text, start) };
        is_there.then_some(start)
    }
}

/// For each trigram the number of its group, and the groups: the windows that start with one trigram. The first is empty.
fn grouped(words: &[Word], mut windows: Vec<(WordWindow, u32)>) -> (Box<[u16; TRIGRAMS]>, Vec<Vec<Probe>>) {
    let (mut numbers, mut groups) = (vec![0; TRIGRAMS], vec![Vec::new()]);
    // The windows that start with the fewest trigrams come first, so that they get groups of their own.
    windows.sort_by_key(|(window, _)| window.halves[0].free_bits());
    for (window, word) in windows {
        let probe = Probe::new(words, word, &window);
        // A short word such as `@` starts a thousand trigrams. Those that have no group yet share a new one.
        let new_group = groups.len();
        for trigram in window.halves[0].numbers() {
            if numbers[trigram] == 0 {
                numbers[trigram] = new_group as u16;
                groups.resize_with(new_group + 1, Vec::new);
            }
            let group = &mut groups[usize::from(numbers[trigram])];
            if group.last() != Some(&probe) {
                group.push(probe);
            }
        }
    }
    (numbers.try_into().expect("it has that length"), groups)
}
