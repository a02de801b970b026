//! A search for byte strings of any length.

use aho_corasick::AhoCorasick;
use smallvec::smallvec;

use super::samples::{MIN_SAMPLED, Sample, Samples};
use super::trail::Trail;

/// A search for any of some byte strings, each known by its number.
pub struct Patterns {
    pub samples: Samples,
    /// The few that are too short to sample, and the number of each. Only the user can ask for such a value.
    tiny: Option<(AhoCorasick, Vec<usize>)>,
}

impl Patterns {
    pub fn new<'b>(samples: Vec<Sample>, patterns: impl Iterator<Item = &'b [u8]>) -> Self {
        let (mut tiny, mut numbers, mut shortest) = (Vec::new(), Vec::new(), usize::MAX);
        for (number, pattern) in patterns.enumerate() {
            if pattern.len() < MIN_SAMPLED {
                tiny.push(pattern);
                numbers.push(number);
            } else {
                shortest = shortest.min(pattern.len());
            }
        }
        let search =
            (!tiny.is_empty()).then(|| AhoCorasick::builder().ascii_case_insensitive(true).build(tiny));
        let tiny = search.map(|search| (search.expect("the values fit in memory already"), numbers));
        Self { samples: Samples::new(samples, shortest), tiny }
    }

    /// Each of the tiny patterns in `text`, in any letter case.
    pub fn tiny_trails(&self, text: &[u8]) -> Vec<Trail> {
        let Some((search, numbers)) = &self.tiny else { return Vec::new() };
        let found = search.find_overlapping_iter(text);
        found
            .map(|found| Trail {
                needle: numbers[found.pattern()],
                covers: 0..found.len(),
                pieces: smallvec![found.range()],
            })
            .collect()
    }
}
