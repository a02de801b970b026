//! Finds every rule's anchors in one pass.

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::dfa::DFA;

/// Longer anchors are cut to this: the automaton stays small, and a rule checks the rest itself.
const MAX_LEN: usize = 7;
/// Each step of a DFA waits for the one before. Stepping through several slices at once hides that wait.
const LANES: usize = 8;

pub struct Anchors<T> {
    dfa: DFA,
    start: StateID,
    /// What each distinct anchor stands for.
    meanings: Vec<Vec<T>>,
}

impl<T> Anchors<T> {
    pub fn new<'a>(anchors: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let mut distinct = std::collections::BTreeMap::<Vec<u8>, Vec<T>>::new();
        for (anchor, meaning) in anchors {
            distinct
                .entry(anchor.as_bytes()[..anchor.len().min(MAX_LEN)].to_ascii_lowercase())
                .or_default()
                .push(meaning);
        }
        let dfa = DFA::builder().ascii_case_insensitive(true).prefilter(false).build(distinct.keys());
        let dfa = dfa.expect("short literals fit in an automaton");
        let start = dfa.start_state(Anchored::No).expect("the automaton is unanchored");
        Self { dfa, start, meanings: distinct.into_values().collect() }
    }

    /// Where each anchor starts in `text`, in order of their ends, with what it stands for.
    pub fn find(&self, text: &[u8]) -> impl Iterator<Item = (usize, &T)> {
        self.match_states(text).into_iter().flat_map(move |(end, state)| {
            (0..self.dfa.match_len(state)).flat_map(move |index| {
                let anchor = self.dfa.match_pattern(state, index);
                let start = end as usize - self.dfa.pattern_len(anchor);
                self.meanings[anchor.as_usize()].iter().map(move |meaning| (start, meaning))
            })
        })
    }

    fn match_states(&self, text: &[u8]) -> Vec<(u32, StateID)> {
        let step = |state, &byte| self.dfa.next_state(Anchored::No, state, byte);
        let state_at = |at: usize| text[at.saturating_sub(MAX_LEN)..at].iter().fold(self.start, step);
        let mut found = Vec::new();

        let width = if text.len() >= 16 * LANES { text.len() / LANES } else { 0 };
        let lanes: [&[u8]; LANES] = std::array::from_fn(|lane| &text[lane * width..][..width]);
        let mut states: [StateID; LANES] = std::array::from_fn(|lane| state_at(lane * width));
        for offset in 0..width {
            for (lane, (state, bytes)) in states.iter_mut().zip(lanes).enumerate() {
                *state = step(*state, &bytes[offset]);
                if self.dfa.is_special(*state) {
                    found.push(((lane * width + offset + 1) as u32, *state));
                }
            }
        }

        let mut state = state_at(LANES * width);
        for (at, byte) in text.iter().enumerate().skip(LANES * width) {
            state = step(state, byte);
            if self.dfa.is_special(state) {
                found.push((at as u32 + 1, state));
            }
        }
        found.retain(|&(_, state)| self.dfa.is_match(state));
        found.sort_unstable();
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
