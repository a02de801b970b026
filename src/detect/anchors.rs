//! Finds every rule's anchors in one pass.
//!
//! The library builds the automaton. It is then copied into a table in which a state's steps for all
//! letters share one cache line, because waiting for memory is most of what a pass costs.

use std::collections::BTreeMap;

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::dfa::DFA;
use rustc_hash::FxHashMap;
use wide::u16x8;

/// Longer anchors are cut to this, and a rule checks the rest itself.
const MAX_LEN: usize = 10;
/// Each step waits for the one before. Stepping through several slices at once hides that wait.
const LANES: usize = 8;
/// The bytes that are told apart, in any case, commonest first. All others are one more class, the first.
const ALPHABET: &[u8; 63] = b"abcdefghijklmnopqrstuvwxyz _.=-0123456789:/@'\"()[]{}<>+,;#$%&*|";
/// Set in the number of a state at which an anchor ends.
const MATCH: u16 = 1 << 15;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < ALPHABET.len() {
        classes[ALPHABET[index] as usize] = index as u8 + 1;
        classes[ALPHABET[index].to_ascii_uppercase() as usize] = index as u8 + 1;
        index += 1;
    }
    classes
};

#[repr(align(64))]
struct Steps([u16; 64]);

pub struct Anchors<T> {
    table: Vec<Steps>,
    /// For each state, the length and the index of each anchor that ends there.
    endings: Vec<Vec<(usize, usize)>>,
    /// What each distinct anchor stands for.
    meanings: Vec<Vec<T>>,
}

impl<T> Anchors<T> {
    pub fn new<'a>(anchors: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let anchors: Vec<_> = anchors.into_iter().collect();
        // Thousands of imported rules must still fit the table's numbers.
        let len = (usize::from(MATCH) / (anchors.len() + 1)).clamp(2, MAX_LEN);
        let mut distinct = BTreeMap::<Vec<u8>, Vec<T>>::new();
        for (anchor, meaning) in anchors {
            distinct
                .entry(anchor.bytes().take(len).map(|byte| CLASSES[usize::from(byte)]).collect())
                .or_default()
                .push(meaning);
        }
        let dfa = DFA::builder()
            .prefilter(false)
            .build(distinct.keys())
            .expect("short literals fit in an automaton");

        let mut states = vec![dfa.start_state(Anchored::No).expect("the automaton is unanchored")];
        let mut numbers = FxHashMap::<StateID, u16>::from_iter([(states[0], 0)]);
        let (mut table, mut endings) = (Vec::new(), Vec::new());
        while let Some(&state) = states.get(table.len()) {
            table.push(Steps(std::array::from_fn(|class| {
                let next = dfa.next_state(Anchored::No, state, class as u8);
                *numbers.entry(next).or_insert_with(|| {
                    states.push(next);
                    (states.len() - 1) as u16 | if dfa.is_match(next) { MATCH } else { 0 }
                })
            })));
            let ended = (0..if dfa.is_match(state) { dfa.match_len(state) } else { 0 })
                .map(|index| dfa.match_pattern(state, index));
            endings.push(ended.map(|anchor| (dfa.pattern_len(anchor), anchor.as_usize())).collect());
        }
        Self { table, endings, meanings: distinct.into_values().collect() }
    }

    /// Where each anchor may start in `text`, in order of their ends, with what it stands for.
    pub fn find(&self, text: &[u8]) -> impl Iterator<Item = (usize, &T)> {
        self.match_states(text).into_iter().flat_map(move |(end, state)| {
            self.endings[usize::from(state & !MATCH)].iter().flat_map(move |&(len, anchor)| {
                self.meanings[anchor].iter().map(move |meaning| (end as usize - len, meaning))
            })
        })
    }

    fn match_states(&self, text: &[u8]) -> Vec<(u32, u16)> {
        const STRIDE: usize = 16;
        let table = self.table.as_slice();
        let step = |state: u16, &byte: &u8| {
            table[usize::from(state & !MATCH)].0[usize::from(CLASSES[usize::from(byte)] & 63)]
        };
        let state_at = |at: usize| text[at.saturating_sub(MAX_LEN)..at].iter().fold(0, step);
        let mut found = Vec::new();

        let strides = text.len() / (LANES * STRIDE);
        let width = strides * STRIDE;
        let mut states: [u16; LANES] = std::array::from_fn(|lane| state_at(lane * width));
        for start in (0..width).step_by(STRIDE) {
            // Copied together and looked over afterwards, so that the loop between has no branch.
            let bytes: [[u8; STRIDE]; LANES] = std::array::from_fn(|lane| {
                *text[lane * width + start..].first_chunk().unwrap_or(&[0; STRIDE])
            });
            let mut trace = [[0; LANES]; STRIDE];
            for (offset, passed) in trace.iter_mut().enumerate() {
                for lane in 0..LANES {
                    states[lane] = step(states[lane], &bytes[lane][offset]);
                }
                *passed = states;
            }
            let flags = |(offset, passed): (usize, &[u16; LANES])| {
                u128::from(u16x8::from_array(*passed).to_bitmask()) << (offset * LANES)
            };
            let mut matches = trace.iter().enumerate().map(flags).fold(0, |all, flags| all | flags);
            while matches != 0 {
                let (offset, lane) =
                    (matches.trailing_zeros() as usize / LANES, matches.trailing_zeros() as usize % LANES);
                found.push(((lane * width + start + offset + 1) as u32, trace[offset][lane]));
                matches &= matches - 1;
            }
        }

        let mut state = state_at(LANES * width);
        for (at, byte) in text.iter().enumerate().skip(LANES * width) {
            state = step(state, byte);
            if state & MATCH != 0 {
                found.push((at as u32 + 1, state));
            }
        }
        found.sort_unstable_by_key(|&(end, _)| end);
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
            let mut found: Vec<_> = anchors.find(&text).map(|(at, &word)| (at, word)).collect();
            found.sort_unstable();

            let lower = text.to_ascii_lowercase();
            let mut expected: Vec<_> = (0..text.len()).flat_map(|at| words.map(|word| (at, word))).collect();
            expected.retain(|&(at, word)| lower[at..].starts_with(word.as_bytes()));
            expected.sort_unstable();
            assert_eq!(found, expected);
        }
    }
}
