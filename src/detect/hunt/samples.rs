//! Finds where a known value may be, at a cost that does not depend on how many are known.
//!
//! Six-byte samples of each value go into a Bloom filter, and the text is sampled every seventh byte.

use std::ops::RangeInclusive;

use fearless_simd::dispatch;

use crate::decode::Regions;
use crate::decode::lanes::widest;

pub const GRAM: usize = 6;
const TEXT_STRIDE: usize = 7;
/// Coprime with `TEXT_STRIDE`, so that the two sets of samples meet in any long enough stretch.
const VALUE_STRIDE: usize = 2;
/// The shortest value that the samples are sure to find.
pub const MIN_SAMPLED: usize = GRAM + TEXT_STRIDE - 1;
/// The shortest stretch from the middle of a value that is sure to be found.
pub const MIN_FRAGMENT: usize = GRAM + TEXT_STRIDE * VALUE_STRIDE - 1;

/// The `needle` of a sample from which no copy is followed.
const WAYMARK: u32 = u32::MAX;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    hash: u32,
    pub needle: u32,
    pub offset: u32,
}

impl Sample {
    /// The samples that find a copy which begins at any of `starts`, and if `throughout`, any fragment.
    pub fn all_of(
        needle: usize,
        value: &[u8],
        starts: RangeInclusive<usize>,
        throughout: bool,
    ) -> impl Iterator<Item = Self> {
        let (first, last) = starts.into_inner();
        let is_taken = move |offset: usize| {
            offset < last + TEXT_STRIDE || throughout && offset.is_multiple_of(VALUE_STRIDE)
        };
        let grams = value.windows(GRAM).enumerate().skip(first).filter(move |(offset, _)| is_taken(*offset));
        grams.map(move |(offset, gram)| Self {
            hash: hash_near_end(gram),
            needle: needle as u32,
            offset: offset as u32,
        })
    }

    /// The samples that show where the first `unsampled` bytes of a long value are. Without them, that part would lie
    /// outside the regions that are decoded.
    pub fn waymarks(value: &[u8], unsampled: usize) -> impl Iterator<Item = Self> {
        let len = if unsampled > Regions::MAX_VALUE_LEN { unsampled } else { 0 };
        let starts = (0..len).step_by(Regions::MAX_VALUE_LEN / 2);
        starts.flat_map(move |start| Self::all_of(WAYMARK as usize, value, start..=start, false))
    }
}

pub struct Samples {
    filter: Vec<u64>,
    /// In the order of their hashes.
    samples: Vec<Sample>,
}

/// Of the first `GRAM` bytes, in any case.
#[inline(always)]
fn hash(bytes: &[u8; 8]) -> u32 {
    // The factor's low zeros shift the other bytes out.
    const FACTOR: u64 = 0x9E37_79B9_7F4A_7C15 << (64 - 8 * GRAM);
    ((u64::from_le_bytes(*bytes) | 0x2020_2020_2020_2020).wrapping_mul(FACTOR) >> 32) as u32
}

fn hash_near_end(gram: &[u8]) -> u32 {
    let padded = || hash(&std::array::from_fn(|index| gram.get(index).copied().unwrap_or(0)));
    gram.first_chunk().map_or_else(padded, hash)
}

/// The filter's word for a hash, and its bits in that word. Looking those up is quicker than shifting.
#[inline(always)]
fn slot(hash: u32, words: usize) -> (usize, u64) {
    const BITS: [u64; 1024] = {
        let mut bits = [0; 1024];
        let mut index = 0;
        while index < bits.len() {
            let mixed = (index as u64 + 1).wrapping_mul(0xD6E8_FEB8_6659_FD93);
            let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
            bits[index] = 1 << (mixed >> 58)
                | 1 << (mixed >> 52 & 63)
                | 1 << (mixed >> 46 & 63)
                | 1 << (mixed >> 40 & 63);
            index += 1;
        }
        bits
    };
    (hash as usize & (words - 1), BITS[(hash >> 22) as usize])
}

impl Samples {
    pub fn new(mut samples: Vec<Sample>) -> Self {
        samples.sort_unstable();
        let mut filter = vec![0; (samples.len() / 3).next_power_of_two().clamp(512, 1 << 18)];
        for sample in &samples {
            let (word, bits) = slot(sample.hash, filter.len());
            filter[word] |= bits;
        }
        Self { filter, samples }
    }

    /// The places in `text` that have the hash of some samples, with those of the samples that start a copy.
    pub fn seeds(&self, text: &[u8]) -> impl Iterator<Item = (usize, impl Iterator<Item = &Sample>)> {
        let confirmed = move |at: usize| {
            let hash = hash_near_end(&text[at..]);
            let from_first = &self.samples[self.samples.partition_point(|sample| sample.hash < hash)..];
            let starts =
                from_first.iter().take_while(move |sample| sample.hash == hash && sample.needle != WAYMARK);
            (from_first.first()?.hash == hash).then_some((at, starts))
        };
        dispatch!(widest(), _simd => self.passing_filter(text)).into_iter().filter_map(confirmed)
    }

    /// Inlined into a `dispatch!` for the newer bit instructions.
    #[inline(always)]
    fn passing_filter(&self, text: &[u8]) -> Vec<usize> {
        #[cold]
        #[inline(never)]
        fn keep(seeds: &mut Vec<usize>, at: usize) {
            seeds.push(at);
        }
        let (mut seeds, filter) = (Vec::new(), self.filter.as_slice());
        assert!(!filter.is_empty(), "saying so spares each probe a bounds check");
        let mut probe = |at: usize, hash: u32| {
            let (word, bits) = slot(hash, filter.len());
            if filter[word] & bits == bits {
                keep(&mut seeds, at);
            }
        };
        let mut at = 0;
        while let Some(bytes) = text[at..].first_chunk::<{ 8 * TEXT_STRIDE + 1 }>() {
            for step in (0..8).map(|step| step * TEXT_STRIDE) {
                probe(at + step, bytes[step..].first_chunk().map_or(0, hash));
            }
            at += 8 * TEXT_STRIDE;
        }
        for at in (at..(text.len() + 1).saturating_sub(GRAM)).step_by(TEXT_STRIDE) {
            probe(at, hash_near_end(&text[at..]));
        }
        seeds
    }
}
