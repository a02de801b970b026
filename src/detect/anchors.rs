//! Finds every rule's anchors in one pass.
//!
//! The library builds the automaton. It is then copied into a table in which all of a state's steps share
//! one cache line, because waiting for memory is most of what a pass costs.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;
use fearless_simd::{Level, dispatch, prelude::*, u8x64, u16x32};
use rustc_hash::FxHashMap;

use crate::decode::lanes::{Lanes, ones};

/// Longer anchors are cut to this, and a rule checks the rest itself.
const MAX_LEN: usize = 10;
/// Each step waits for the one before. Stepping through several slices at once hides that wait.
const SLICES: usize = 8;
const CLASSES: usize = 32;
const MAX_STATES: usize = (1 << 16) / CLASSES;

/// A state is the index of its first step, so the next state is at `state + class`.
#[repr(align(64))]
struct Table([u16; 1 << 16]);

pub struct Anchors<T> {
    table: Box<Table>,
    /// The states from this one up are those at which an anchor ends.
    first_match: u16,
    /// For each state, the length and the index of each anchor that ends there.
    endings: Vec<Vec<(usize, usize)>>,
    /// What each distinct anchor stands for.
    meanings: Vec<Vec<T>>,
}

/// Each letter in either case has a class. Other bytes share the rest, grouped so that the numbers and
/// punctuation of ordinary text seldom look like an anchor.
#[inline(always)]
fn classes<S: Simd>(simd: S, text: &[u8]) -> [u8; 64] {
    let (lanes, class) = (Lanes::load(simd, text), |class: u8| u8x64::splat(simd, class));
    let classes = (lanes.letters() | lanes.is(b'_')).select(lanes.0 & 31, class(0));
    let classes = (lanes.between(b'/', b':') | lanes.is(b'=') | lanes.is(b'|')).select(class(27), classes);
    let classes = lanes.digits().select(class(28), classes);
    let classes = lanes.is(b'0').select(class(b'q' & 31), classes);
    let classes = (lanes.between(b'-', b'.') | lanes.between(b')', b'*')).select(class(29), classes);
    (lanes.is(b'@') | lanes.is(b'~')).select(class(30), classes).into()
}

impl<T> Anchors<T> {
    pub fn new<'a>(anchors: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let classify = |anchor: &str| {
            dispatch!(Level::new(), simd => classes(simd, anchor.as_bytes()))[..anchor.len().min(MAX_LEN)]
                .to_vec()
        };
        let anchors: Vec<_> =
            anchors.into_iter().map(|(anchor, meaning)| (classify(anchor), meaning)).collect();
        // There is a state for each distinct start. Cut to two bytes, any number of anchors fit.
        let starts: BTreeSet<&[u8]> =
            anchors.iter().flat_map(|(anchor, _)| (0..=anchor.len()).map(|len| &anchor[..len])).collect();
        let fits = |len: &usize| starts.iter().filter(|start| start.len() <= *len).count() < MAX_STATES;
        let len = (2..=MAX_LEN).rfind(fits).unwrap_or(2);
        let mut distinct = BTreeMap::<Vec<u8>, Vec<T>>::new();
        for (mut anchor, meaning) in anchors {
            anchor.truncate(len);
            distinct.entry(anchor).or_default().push(meaning);
        }
        let automaton = NFA::builder()
            .prefilter(false)
            .build(distinct.keys())
            .expect("short literals fit in an automaton");

        let start = automaton.start_state(Anchored::No).expect("the automaton is unanchored");
        let (mut states, mut numbers) = (vec![(start, 0)], FxHashMap::from_iter([(start, 0)]));
        let (mut table, mut endings) = (Box::new(Table([0; _])), vec![Vec::new(); MAX_STATES]);
        let (mut last_plain, mut first_match) = (0, MAX_STATES);
        while let Some((state, number)) = states.pop() {
            for class in 0..CLASSES {
                let next = automaton.next_state(Anchored::No, state, class as u8);
                let next_number = *numbers.entry(next).or_insert_with(|| {
                    let is_match = automaton.is_match(next);
                    (last_plain, first_match) =
                        (last_plain + usize::from(!is_match), first_match - usize::from(is_match));
                    states.push((next, if is_match { first_match } else { last_plain }));
                    states[states.len() - 1].1
                });
                table.0[number * CLASSES + class] = (next_number * CLASSES) as u16;
            }
            if automaton.is_match(state) {
                let ended =
                    (0..automaton.match_len(state)).map(|index| automaton.match_pattern(state, index));
                endings[number] =
                    ended.map(|anchor| (automaton.pattern_len(anchor), anchor.as_usize())).collect();
            }
        }
        let first_match = u16::try_from(first_match * CLASSES).unwrap_or(u16::MAX);
        Self { table, first_match, endings, meanings: distinct.into_values().collect() }
    }

    /// Calls `visit` with each place where an anchor may start, in order of their ends, and what it stands for.
    pub fn find(&self, text: &[u8], mut visit: impl FnMut(usize, &T)) {
        let found = dispatch!(Level::new(), simd => self.match_states(simd, text));
        for &(end, state) in found.iter().flatten().filter(|(end, _)| *end as usize <= text.len()) {
            for &(len, anchor) in &self.endings[usize::from(state) / CLASSES] {
                self.meanings[anchor].iter().for_each(|meaning| visit(end as usize - len, meaning));
            }
        }
    }

    /// For each slice of the text, where an anchor ends, and in which state.
    #[inline(always)]
    fn match_states<S: Simd>(&self, simd: S, text: &[u8]) -> [Vec<(u32, u16)>; SLICES] {
        let step = |state: u16, class: u16| self.table.0[usize::from(state | class)];
        let from = |at: usize| text.get(at..).unwrap_or_default();
        let (mut states, mut found) = ([0; SLICES], [const { Vec::new() }; SLICES]);
        // An id or a short cell is over before the slices would be set up.
        if text.len() <= 64 {
            for (end, class) in (1..).zip(&classes(simd, text)[..text.len()]) {
                states[0] = step(states[0], u16::from(*class));
                found[0].extend((states[0] >= self.first_match).then_some((end, states[0])));
            }
            return found;
        }
        let width = text.len().div_ceil(SLICES).next_multiple_of(16);
        for (state, start) in states.iter_mut().zip((0..text.len()).step_by(width)).skip(1) {
            *state =
                classes(simd, from(start - MAX_LEN)).into_iter().take(MAX_LEN).map(u16::from).fold(0, step);
        }
        let (mut blocks, mut trace) = ([[0; 64]; SLICES], [[0; SLICES]; 64]);
        for start in (0..width).step_by(64) {
            for (slice, block) in blocks.iter_mut().enumerate() {
                let classes = classes(simd, from(slice * width + start));
                block.iter_mut().zip(classes).for_each(|(wide, class)| *wide = class.into());
            }
            let trace = &mut trace[..64.min(width - start)];
            // The states are looked over afterwards, so that this loop has no branch.
            for (offset, passed) in trace.iter_mut().enumerate() {
                for slice in 0..SLICES {
                    states[slice] = step(states[slice], blocks[slice][offset]);
                    passed[slice] = states[slice];
                }
            }
            for (group, passed) in trace.as_flattened().as_chunks::<64>().0.iter().enumerate() {
                let [low, high] = [&passed[..32], &passed[32..]];
                let matches = u16x32::from_slice(simd, low).simd_ge(self.first_match).to_bitmask()
                    | u16x32::from_slice(simd, high).simd_ge(self.first_match).to_bitmask() << 32;
                for index in ones(matches) {
                    let (offset, slice) = ((group * 64 + index) / SLICES, index % SLICES);
                    found[slice].push(((slice * width + start + offset + 1) as u32, passed[index]));
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_find_what_a_plain_search_finds() {
        let words = ["ab", "abcab", "cabcabc", "bb"];
        let anchors = Anchors::new(words.map(|word| (word, word)));
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let text: Vec<u8> = (0..random.usize(..600)).map(|_| b"abcAB"[random.usize(..5)]).collect();
            let mut found = Vec::new();
            anchors.find(&text, |at, &word| found.push((at, word)));
            found.sort_unstable();

            let lower = text.to_ascii_lowercase();
            let mut expected: Vec<_> = (0..text.len()).flat_map(|at| words.map(|word| (at, word))).collect();
            expected.retain(|&(at, word)| lower[at..].starts_with(word.as_bytes()));
            expected.sort_unstable();
            assert_eq!(found, expected);
        }
    }
}
