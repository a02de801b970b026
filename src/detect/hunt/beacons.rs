//! Where a block's raw bytes may hold a value that the hunt's own samples would not show there.
//!
//! Those samples are enough for a short value that every JSON writer leaves as it is. Two kinds need more:
//!
//! - One with a quote, a backslash or an accent is escaped in ways that differ by writer and by depth. What stands
//!   between those bytes is not, so `Tr"ub4dor&3x` is looked for as `ub4` and `dor&3x`.
//! - A long one is sampled only where a copy may start, and would run out of the region around that. So it is sampled
//!   again at intervals.

use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::samples::{MIN_SAMPLED, Sample, Samples};
use crate::decode::{Regions, is_plain};

/// Any stretch of a value that is long enough to be found holds one whole chunk.
const CHUNK: usize = MIN_SAMPLED / 2;
/// A shorter beacon would be seen everywhere.
const MIN_BEACON: usize = 3;

pub struct Beacons {
    plain_parts: Option<AhoCorasick>,
    of_long_values: Option<Samples>,
}

impl Beacons {
    /// Takes each value with the length of its start that has no samples throughout.
    /// `None` if some value has too little that is plain, so that raw bytes cannot tell.
    pub fn of<'v>(values: impl Iterator<Item = (&'v [u8], usize)>) -> Option<Self> {
        let (mut parts, mut samples) = (Vec::new(), Vec::new());
        for (value, unsampled) in values {
            if value.iter().all(|&byte| is_plain(byte)) {
                let starts = (0..unsampled).step_by(Regions::MAX_VALUE_LEN / 2);
                let starts = starts.filter(|_| unsampled > Regions::MAX_VALUE_LEN);
                samples.extend(starts.flat_map(|start| Sample::all_of(0, value, start..=start, false)));
                continue;
            }
            // A short value is found only whole.
            for chunk in value.chunks_exact(if value.len() < MIN_SAMPLED { value.len() } else { CHUNK }) {
                let longest = chunk.split(|&byte| !is_plain(byte)).max_by_key(|part| part.len());
                parts.push(longest.filter(|part| part.len() >= MIN_BEACON)?);
            }
        }
        let plain_parts = AhoCorasick::builder().ascii_case_insensitive(true).build(&parts).ok()?;
        Some(Self {
            plain_parts: (!parts.is_empty()).then_some(plain_parts),
            of_long_values: (!samples.is_empty()).then(|| Samples::new(samples)),
        })
    }

    pub fn find(&self, block: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let parts =
            self.plain_parts.iter().flat_map(move |parts| parts.find_iter(block).map(|found| found.range()));
        parts.chain(
            self.of_long_values.iter().flat_map(move |samples| samples.seeds(block).map(|(at, _)| at..at)),
        )
    }
}
