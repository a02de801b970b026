//! A search for byte strings of any length. Each length has the search that is quickest for it.

use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::samples::{Sample, Samples};
use super::short::{SHORT_LENGTHS, ShortValues};

/// A search for any of some byte strings, each known by its number.
pub struct Patterns {
    /// Of those that are long enough to be sampled.
    pub samples: Samples,
    short: Option<ShortValues>,
    /// The few that are shorter still, and the number of each. Only the user can ask for such a value.
    tiny: Option<(AhoCorasick, Vec<usize>)>,
}

impl Patterns {
    pub fn new<'b>(samples: Vec<Sample>, patterns: impl Iterator<Item = &'b [u8]>) -> Self {
        let (mut short, mut tiny, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        for (number, pattern) in patterns.enumerate() {
            if pattern.len() < SHORT_LENGTHS.start {
                tiny.push(pattern);
                numbers.push(number);
            } else if SHORT_LENGTHS.contains(&pattern.len()) {
                short.push((number, pattern));
            }
        }
        let search =
            (!tiny.is_empty()).then(|| AhoCorasick::builder().ascii_case_insensitive(true).build(tiny));
        Self {
            samples: Samples::new(samples),
            short: (!short.is_empty()).then(|| ShortValues::new(&short)),
            tiny: search.map(|search| (search.expect("the values fit in memory already"), numbers)),
        }
    }

    /// Calls `visit` with the number and the place of each pattern that has no samples, in any letter case.
    pub fn find_unsampled(&self, text: &[u8], mut visit: impl FnMut(usize, Range<usize>)) {
        if let Some(short) = &self.short {
            short.find(text, &mut visit);
        }
        if let Some((search, numbers)) = &self.tiny {
            for found in search.find_overlapping_iter(text) {
                visit(numbers[found.pattern()], found.range());
            }
        }
    }
}
