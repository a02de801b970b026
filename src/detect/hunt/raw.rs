//! Finds where a known value may be in the raw bytes of a log, so that only those places have to be decoded.
//!
//! Six random letters are a sighting by themselves. Six letters of a word are seen too often, so there the bytes around
//! them must agree too. For `my_password_9`, the sample `passwo` has `my_` before it and `rd_9` after it.

use rustc_hash::FxHashMap;

use super::needle::{MIN_UNMISTAKABLE, Target};
use super::patterns::Patterns;
use super::samples::{GRAM, Sample, folded};
use super::spellings;
use crate::decode::Regions;

/// How many bytes are compared on each side of a sample.
const SIDE: usize = size_of::<u64>();

/// The search for some needles, in each way in which they stand in a log.
pub struct RawSearch {
    /// The owner of each sample is the number of its surroundings.
    patterns: Patterns,
    surroundings: Vec<Surroundings>,
}

/// The bytes on both sides of a sample, with the nearest in the lowest bits. Past the end they are zero.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Surroundings {
    before: u64,
    after: u64,
    /// How many of them must agree with the text, counted outwards from the sample.
    needed: usize,
}

impl RawSearch {
    pub fn new(targets: &[Target]) -> Self {
        let (mut samples, mut forms) = (Vec::new(), Vec::new());
        let mut numbers = FxHashMap::<Surroundings, u32>::default();
        for target in targets {
            for form in [target.value().to_vec()].into_iter().chain(spellings::in_json(target.value())) {
                let is_random = target.is_divisible && form == target.value();
                for sample in target.samples(0, &form).chain(target.waymarks(0, &form)) {
                    let around = if is_random {
                        Surroundings::default()
                    } else {
                        Surroundings::of(&form, sample.offset as usize, MIN_UNMISTAKABLE - GRAM)
                    };
                    let next = numbers.len() as u32;
                    samples.push(Sample {
                        owner: *numbers.entry(around).or_insert(next),
                        offset: 0,
                        ..sample
                    });
                }
                forms.push(form);
            }
        }
        let mut surroundings = vec![Surroundings::default(); numbers.len()];
        for (around, number) in numbers {
            surroundings[number as usize] = around;
        }
        Self { patterns: Patterns::new(samples, forms.iter().map(Vec::as_slice)), surroundings }
    }

    /// Adds to `regions` wherever `block` may hold a copy.
    pub fn narrow(&self, block: &[u8], mut regions: Regions) -> Regions {
        for (at, samples) in self.patterns.samples.seeds(block) {
            let seen = Surroundings::of(block, at, 0);
            if samples.iter().any(|sample| self.surroundings[sample.owner as usize].fit(seen)) {
                regions.mark(at..at);
            }
        }
        self.patterns.find_unsampled(block, |_, place| regions.mark(place));
        regions
    }
}

impl Surroundings {
    /// Of the sample that starts at `at` in `text`.
    fn of(text: &[u8], at: usize, needed: usize) -> Self {
        let before = &text[at.saturating_sub(SIDE)..at];
        let after = &text[at + GRAM..text.len().min(at + GRAM + SIDE)];
        let with_nearer = |side: u64, &byte: &u8| side << 8 | u64::from(folded(byte));
        Self { before: before.iter().fold(0, with_nearer), after: after.iter().rfold(0, with_nearer), needed }
    }

    fn fit(self, seen: Self) -> bool {
        let agreeing = |own: u64, seen: u64| (own ^ seen).trailing_zeros() as usize / 8;
        agreeing(self.before, seen.before) + agreeing(self.after, seen.after) >= self.needed
    }
}
