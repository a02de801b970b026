//! Finds every rule's anchors in one pass, in any letter case.

use super::buckets::{self, BucketFilter, OPENINGS};

/// The bit in which a letter's two cases differ.
const CASE: u8 = 0x20;

pub struct Anchors<T> {
    filter: BucketFilter,
    by_opening: Vec<Vec<Probe>>,
    words: Vec<(Box<[u8]>, T)>,
}

/// The first eight bytes of a word. Comparing those turns away nearly all that the filter lets through.
#[derive(Clone, Copy)]
struct Probe {
    bytes: u64,
    mask: u64,
    word: u32,
    /// How far into the word the filter reports it.
    offset: u32,
}

fn first_eight(text: &[u8]) -> u64 {
    let padded = || std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
    u64::from_le_bytes(text.first_chunk().copied().unwrap_or_else(padded))
}

impl<T> Anchors<T> {
    pub fn new<'a>(anchors: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let words: Vec<(Box<[u8]>, T)> =
            anchors.into_iter().map(|(word, meaning)| (word.as_bytes().into(), meaning)).collect();
        let mut by_opening: Vec<Vec<_>> = (0..OPENINGS).map(|_| Vec::new()).collect();
        let (filter, offsets) =
            BucketFilter::new(&words.iter().map(|(spelling, _)| &**spelling).collect::<Vec<_>>());
        for (word, ((spelling, _), offset)) in words.iter().zip(offsets).enumerate() {
            let mask_of = |byte: &u8| if byte.is_ascii_alphabetic() { !CASE } else { u8::MAX };
            let mask = first_eight(&spelling.iter().map(mask_of).collect::<Vec<_>>());
            let probe =
                Probe { bytes: first_eight(spelling) & mask, mask, word: word as u32, offset: offset as u32 };
            for opening in buckets::openings(&spelling[offset..]) {
                by_opening[opening].push(probe);
            }
        }
        Self { filter, by_opening, words }
    }

    /// Calls `visit` with the start of each anchor, and what it stands for. Those that do not overlap come in order.
    pub fn find(&self, text: &[u8], mut visit: impl FnMut(usize, &T)) {
        self.filter.sift(text, |at, opening| {
            for probe in &self.by_opening[opening] {
                let Some(start) = at.checked_sub(probe.offset as usize) else { continue };
                if first_eight(&text[start..]) & probe.mask != probe.bytes {
                    continue;
                }
                let (word, meaning) = &self.words[probe.word as usize];
                let is_whole = |seen: &[u8]| word.len() <= 8 || seen.eq_ignore_ascii_case(word);
                if text[start..].get(..word.len()).is_some_and(is_whole) {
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
                let words: Vec<String> = (0..random.usize(1..60)).map(|_| spell(&mut random, 12)).collect();
                let text = spell(&mut random, 5000).to_ascii_uppercase().into_bytes();
                let mut found = Vec::new();
                Anchors::new(words.iter().map(String::as_str).zip(0..))
                    .find(&text, |at, &word| found.push((word, at)));
                found.sort_unstable();

                let places = |(index, word): (usize, &String)| {
                    let seen = text.windows(word.len()).enumerate();
                    let equal = seen.filter(|(_, seen)| seen.eq_ignore_ascii_case(word.as_bytes()));
                    equal.map(|(at, _)| (index, at)).collect::<Vec<_>>()
                };
                assert_eq!(found, words.iter().enumerate().flat_map(places).collect::<Vec<_>>());
            }
        });
    }
}
