//! Finds known values wherever they are repeated: whole, cut short, lower-cased or broken over lines.
//!
//! `samples` finds six bytes of the text that some value has too. From there the value is followed in both
//! directions, across line breaks, and `pieces` decides whether what was covered is enough to be a copy.
//! `beacons` adds what it takes to tell from raw bytes which parts of a block are worth decoding.

mod beacons;
pub mod legacy;
mod pieces;
mod samples;
mod trail;

use std::ops::Range;
use std::sync::OnceLock;

use bstr::ByteSlice;
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::heuristics::appearance;
use super::spot::Spot;
use crate::decode::{Layers, Regions};
use crate::model::Secret;
use beacons::Beacons;
pub use samples::MIN_SAMPLED;
use samples::{GRAM, MIN_FRAGMENT, Sample, Samples};
use trail::Trail;

/// The shortest start of a value that counts as a copy, beyond its fixed prefix.
const MIN_START: usize = 12;
/// The same where an ellipsis shows that it was cut.
const MIN_ELIDED: usize = 8;

/// A value to hunt.
#[derive(Debug, Clone)]
pub struct Needle {
    pub value: Secret,
    /// How much of its start it shares with every value of its kind. That part alone is no copy.
    pub fixed: usize,
    /// The user gave it, so even a short one counts in the middle of a word, as it would for grep.
    pub is_asked: bool,
}

impl Needle {
    /// Itself, and the same value in other encodings.
    pub fn spellings(&self) -> impl Iterator<Item = Self> + use<> {
        let Self { fixed, is_asked, .. } = *self;
        let others = legacy::spellings(self.value.expose()).into_iter();
        [self.clone()].into_iter().chain(others.map(move |bytes| Self {
            value: Secret::new(&bytes),
            fixed,
            is_asked,
        }))
    }
}

pub struct Hunter {
    needles: Vec<Needle>,
    /// Whether a piece of each needle is still recognisably that needle. A passphrase's words are not.
    divisible: Vec<bool>,
    samples: Samples,
    /// The needles too short to sample, by their spellings, and a search for those.
    short: FxHashMap<Vec<u8>, usize>,
    short_search: Option<Prefilter>,
    /// Made for the first block that is narrowed.
    beacons: OnceLock<Option<Beacons>>,
}

impl Hunter {
    pub fn new(mut needles: Vec<Needle>) -> Self {
        let mut sampled = Vec::new();
        let mut short = Vec::new();
        let mut divisible = Vec::new();
        for (index, needle) in needles.iter_mut().enumerate() {
            let value = needle.value.expose();
            needle.fixed = needle.fixed.min(value.len().saturating_sub(MIN_START));
            divisible.push(appearance::has_few_words(&value[needle.fixed..]));
            if value.len() < MIN_SAMPLED {
                short.extend([(value.to_vec(), index), (value.to_ascii_lowercase(), index)]);
                continue;
            }
            let starts = needle.fixed.saturating_sub(MIN_START - MIN_ELIDED)..=needle.fixed;
            sampled.extend(Sample::all_of(index, value, starts, divisible[index]));
            let unsampled = if divisible[index] { needle.fixed } else { value.len() };
            sampled.extend(Sample::waymarks(value, unsampled));
        }
        short.sort_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len()));
        short.dedup();
        let spellings: Vec<&[u8]> = short.iter().map(|(spelling, _)| &**spelling).collect();
        let short_search = Prefilter::new(MatchKind::LeftmostFirst, &spellings);
        Self {
            needles,
            divisible,
            samples: Samples::new(sampled),
            short: short.into_iter().rev().collect(),
            short_search,
            beacons: OnceLock::new(),
        }
    }

    /// Adds to `regions` wherever the raw bytes of a block may hold a copy. `None`: they cannot tell.
    pub fn narrow(&self, block: &[u8], mut regions: Regions) -> Option<Regions> {
        let beacons =
            self.beacons.get_or_init(|| Beacons::of(self.needles.iter().map(|needle| needle.value.expose())));
        let beacons = beacons.as_ref()?.find(block);
        let seeds = self.samples.seeds(block).map(|(at, _)| at..at);
        for found in seeds.chain(self.short_matches(block)).chain(beacons) {
            regions.mark(found);
        }
        Some(regions)
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Every copy in every layer, with the number of its needle, in the order of the block. A copy that lies within
    /// another is left out.
    pub fn scan(&self, layers: &Layers) -> Vec<(usize, Spot)> {
        let mut copies = Vec::new();
        if self.is_empty() {
            return copies;
        }
        for (depth, text) in layers.texts() {
            let trails = self.outermost(self.trails(text));
            copies.extend(
                trails.into_iter().map(|trail| (trail.needle, Spot::new(layers, depth, trail.pieces))),
            );
        }
        // The same bytes are seen in several layers. The deepest knows best where the value ends.
        copies.sort_by_key(|(needle, spot)| {
            (*needle, spot.span.start, std::cmp::Reverse((spot.span.end, spot.depth)))
        });
        copies.dedup_by(|(needle, spot), (kept_needle, kept)| {
            needle == kept_needle && spot.span.end <= kept.span.end
        });
        copies.sort_by_key(|(needle, spot)| (spot.span.start, *needle));
        copies
    }

    /// The longer needle of which the one at `index` is only a cut or lower-cased copy.
    pub fn source_of(&self, index: usize) -> Option<usize> {
        let value = self.needles[index].value.expose();
        let is_fuller =
            |other: &[u8]| other.len() > value.len() || other.len() == value.len() && other < value;
        let covering = self
            .trails(value)
            .into_iter()
            .filter(|trail| trail.covers.len() == value.len() && value.len() > MIN_FRAGMENT - 4);
        let fuller =
            covering.map(|trail| trail.needle).filter(|&other| is_fuller(self.needles[other].value.expose()));
        fuller.max_by_key(|&other| (self.needles[other].value.expose().len(), std::cmp::Reverse(other)))
    }

    fn trails(&self, text: &[u8]) -> Vec<Trail> {
        let mut trails = self.short_trails(text);
        // Where each needle was last followed to, so that one copy is followed once.
        let mut followed: Vec<(u32, usize)> = Vec::new();
        for (at, samples) in self.samples.seeds(text) {
            followed.retain(|&(_, end)| end >= at + GRAM);
            for sample in samples {
                if followed.iter().any(|&(needle, _)| needle == sample.needle) {
                    continue;
                }
                let needle = sample.needle as usize;
                let value = self.needles[needle].value.expose();
                let Some(mut trail) = Trail::through(text, at, needle, value, sample.offset as usize) else {
                    continue;
                };
                if self.divisible[needle] {
                    trail.follow_across_lines(text, value);
                }
                if self.is_copy(text, &trail) {
                    followed.push((sample.needle, trail.pieces[trail.pieces.len() - 1].end));
                    trails.push(trail);
                }
            }
        }
        trails
    }

    fn short_matches(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let after =
            move |at: usize| Some(self.short_search.as_ref()?.find(text, (at..text.len()).into())?.range());
        std::iter::successors(after(0), move |last| after(last.end))
    }

    /// A short value counts only as a word of its own, unless it was asked for.
    fn short_trails(&self, text: &[u8]) -> Vec<Trail> {
        let trail = |found: Range<usize>| {
            let needle = *self.short.get(&text[found.clone()])?;
            let Needle { value, is_asked, .. } = &self.needles[needle];
            let is_in_word =
                pieces::is_inside_word(text, found.start) || pieces::is_inside_word(text, found.end);
            let counts = !is_in_word || *is_asked && text[found.clone()] == *value.expose();
            counts.then(|| Trail { needle, covers: 0..found.len(), pieces: smallvec![found] })
        };
        self.short_matches(text).filter_map(trail).collect()
    }

    fn is_copy(&self, text: &[u8], trail: &Trail) -> bool {
        let value = self.needles[trail.needle].value.expose();
        // Either exactly as written, or all in lower case as a search index keeps it.
        let seen = || trail.pieces.iter().flat_map(|piece| &text[piece.clone()]);
        if !seen().eq(&value[trail.covers.clone()]) && seen().any(u8::is_ascii_uppercase) {
            return false;
        }
        let is_whole = trail.covers.len() == value.len();
        let mut gaps = trail.pieces.windows(2).map(|pair| &text[pair[0].end..pair[1].start]);
        if is_whole && !gaps.any(pieces::parts_two_strings) {
            return true;
        }
        // Pieces that mean nothing apart, such as two numbers in neighbouring fields, do not add up.
        let mut offset = trail.covers.start;
        let has_own_piece = trail.pieces.iter().any(|piece| {
            offset += piece.len();
            self.is_distinctive(trail.needle, offset - piece.len()..offset, &text[piece.end..])
        });
        // Text that goes on differently is another value that happens to share this stretch.
        let (start, end) = (trail.pieces[0].start, trail.pieces[trail.pieces.len() - 1].end);
        let is_inside_character = |at: usize| matches!(text.get(at), Some(0x80..=0xBF));
        has_own_piece
            && !is_inside_character(start)
            && !is_inside_character(end)
            && (trail.covers.start == 0 || !pieces::is_inside_word(text, start))
            && (trail.covers.end == value.len() || !pieces::is_inside_word(text, end))
    }

    /// Whether the stretch `covers` of a needle is a copy by itself. `after` is the text that follows it.
    fn is_distinctive(&self, needle: usize, covers: Range<usize>, after: &[u8]) -> bool {
        let Needle { value, fixed, .. } = &self.needles[needle];
        let own = &value.expose()[covers.start.max(*fixed).min(covers.end)..covers.end];
        let is_elided = covers.start == 0
            && covers.len() >= MIN_START
            && ["...", "…"].iter().any(|mark| after.starts_with_str(mark));
        match (self.divisible[needle], is_elided) {
            (true, true) => own.len() >= MIN_ELIDED,
            (true, false) if covers.start <= *fixed => own.len() >= MIN_START && pieces::is_unmistakable(own),
            (true, false) => own.len() >= MIN_FRAGMENT && pieces::is_unmistakable(own),
            (false, true) => own.len() >= MIN_START,
            (false, false) => false,
        }
    }

    fn outermost(&self, mut trails: Vec<Trail>) -> Vec<Trail> {
        let is_partial = |trail: &Trail| trail.covers.len() < self.needles[trail.needle].value.expose().len();
        trails.sort_by_key(|trail| {
            (trail.pieces[0].start, std::cmp::Reverse(trail.covers.len()), is_partial(trail), trail.needle)
        });
        trails.dedup_by(|trail, kept| {
            trail.pieces.iter().all(|piece| {
                kept.pieces.iter().any(|outer| outer.start <= piece.start && piece.end <= outer.end)
            })
        });
        trails
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::Syntax;

    const VALUE: &str = "Q7mZp2Lx9VbT4nRw8KcY3dHf";

    fn copies_in(text: &str) -> Vec<String> {
        let hunter =
            Hunter::new(vec![Needle { value: Secret::new(VALUE.as_bytes()), fixed: 0, is_asked: false }]);
        let mut layers = Layers::default();
        layers.peel(text.as_bytes(), Syntax::Text);
        hunter.scan(&layers).iter().map(|(_, spot)| spot.bytes(&layers).to_str_lossy().into()).collect()
    }

    #[test]
    fn a_copy_may_be_wrapped_cut_or_lower_cased() {
        assert_eq!(copies_in(&format!("{}\n  12 | {}", &VALUE[..14], &VALUE[14..])), [VALUE]);
        assert_eq!(copies_in(&format!("it starts {}…", &VALUE[..12])), [&VALUE[..12]]);
        assert_eq!(copies_in(&VALUE.to_lowercase()), [VALUE.to_lowercase()]);
    }

    #[test]
    fn a_short_start_or_another_value_with_the_same_start_is_no_copy() {
        assert!(
            copies_in(&VALUE[..11]).is_empty() && copies_in(&format!("{}Zz81Lm", &VALUE[..16])).is_empty()
        );
    }
}
