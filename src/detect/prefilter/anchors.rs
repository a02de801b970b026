//! Finds every rule's anchors in one pass.

use smallvec::SmallVec;

use super::buckets::{BucketFilter, Reported};
use super::word::{Stencil, Word};

pub struct Anchors<T> {
    filter: BucketFilter,
    by_opening: Vec<Group>,
    words: Vec<(Word, T)>,
}

/// The words that the filter reports with one opening.
#[derive(Clone, Default)]
struct Group {
    /// What they all have around that place. It turns away most of what the filter lets through.
    shared: Stencil,
    probes: SmallVec<[Probe; 1]>,
}

#[derive(Clone, Copy)]
struct Probe {
    stencil: Stencil,
    word: usize,
    /// How far into the word the filter reports it.
    offset: usize,
}

impl<T> Anchors<T> {
    pub fn new(words: Vec<(Word, T)>) -> Self {
        let (filter, reported) =
            BucketFilter::new(&Vec::from_iter(words.iter().map(|(word, _)| word.spelling())));
        let mut by_opening = vec![Group::default(); filter.openings()];
        for (word, Reported { offset, openings }) in reported.into_iter().enumerate() {
            let stencil = words[word].0.stencil(offset);
            for opening in openings {
                let group = &mut by_opening[opening];
                group.shared =
                    if group.probes.is_empty() { stencil } else { group.shared.shared_with(stencil) };
                group.probes.push(Probe { stencil, word, offset });
            }
        }
        Self { filter, by_opening, words }
    }

    /// Calls `visit` with the start of each anchor, and what it stands for. Those that do not overlap come in order.
    pub fn find(&self, text: &[u8], mut visit: impl FnMut(usize, &T)) {
        let may_be_anchor =
            |at, opening: usize| self.by_opening[opening].shared.fits(Stencil::read(text, at));
        self.filter.sift(text, may_be_anchor, |at, opening| {
            let seen = Stencil::read(text, at);
            for probe in self.by_opening[opening].probes.iter().filter(|probe| probe.stencil.fits(seen)) {
                let (word, meaning) = &self.words[probe.word];
                if let Some(start) = at.checked_sub(probe.offset)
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
