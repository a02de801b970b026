//! Finds where a known value may be, at a cost that does not depend on how many are known.
//!
//! Six-byte samples of each value go into a Bloom filter, and the text is sampled every seventh byte.

use std::ops::RangeInclusive;

use fearless_simd::dispatch;

use crate::decode::Regions;
use crate::decode::lanes::widest;

/// How many bytes of a value a text must have in a row, for a copy to be found there.
pub const GRAM: usize = 6;
const TEXT_STRIDE: usize = 7;
/// Coprime with the text's stride, so that the two sets of samples meet in any long enough stretch.
const VALUE_STRIDE: usize = 2;
/// The shortest value that the samples can find. A shorter one has none.
pub const MIN_SAMPLED: usize = GRAM + TEXT_STRIDE - 1;
/// The shortest stretch from the middle of a value that is sure to be found.
pub const MIN_FRAGMENT: usize = GRAM + TEXT_STRIDE * VALUE_STRIDE - 1;

/// Six bytes of a value, and where in which value they are.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    pub hash: u32,
    pub owner: u32,
    pub offset: u32,
}

impl Sample {
    /// The samples that find a copy which begins at any of `starts`, and if `throughout`, any fragment.
    pub fn all_of(
        owner: usize,
        value: &[u8],
        starts: RangeInclusive<usize>,
        throughout: bool,
    ) -> impl Iterator<Item = Self> {
        let (first, last) = starts.into_inner();
        let sampled = if value.len() < MIN_SAMPLED { &[] } else { value };
        let grams = sampled.windows(GRAM).enumerate().skip(first);
        grams
            .filter(move |(offset, _)| {
                *offset < last + TEXT_STRIDE || throughout && offset.is_multiple_of(VALUE_STRIDE)
            })
            .map(move |(offset, gram)| Self {
                hash: hash_near_end(gram),
                owner: owner as u32,
                offset: offset as u32,
            })
    }

    /// The samples that show where the first `unsampled` bytes of a long value are. Without them, that part would lie
    /// outside the regions that are decoded.
    pub fn waymarks(owner: usize, value: &[u8], unsampled: usize) -> impl Iterator<Item = Self> {
        let len = if unsampled > Regions::MAX_VALUE_LEN { unsampled } else { 0 };
        let starts = (0..len).step_by(Regions::MAX_VALUE_LEN / 2);
        starts.flat_map(move |start| Self::all_of(owner, value, start..=start, false))
    }
}

/// The samples of all the values, ready to be looked for.
pub struct Samples {
    filter: Vec<u64>,
    /// In the order of their hashes.
    samples: Vec<Sample>,
}

/// The same for both cases of a letter, and never zero.
pub const fn folded(byte: u8) -> u8 {
    byte | 0x20
}

/// Of the first `GRAM` bytes, in any case.
#[inline(always)]
fn hash(bytes: &[u8; 8]) -> u32 {
    // The factor's low zeros shift the other bytes out.
    const FACTOR: u64 = 0x9E37_79B9_7F4A_7C15 << (64 - 8 * GRAM);
    ((u64::from_le_bytes(*bytes) | u64::from_le_bytes([folded(0); 8])).wrapping_mul(FACTOR) >> 32) as u32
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
        samples.dedup();
        let mut filter = vec![0; (samples.len() / 3).next_power_of_two().clamp(2048, 1 << 18)];
        for sample in &samples {
            let (word, bits) = slot(sample.hash, filter.len());
            filter[word] |= bits;
        }
        Self { filter, samples }
    }

    /// The places in `text` that have the hash of some samples, with those samples.
    pub fn seeds(&self, text: &[u8]) -> impl Iterator<Item = (usize, &[Sample])> {
        let places = if self.samples.is_empty() {
            Vec::new()
        } else {
            dispatch!(widest(), _simd => self.passing_filter(text))
        };
        places
            .into_iter()
            .map(|at| (at, self.with_hash(hash_near_end(&text[at..]))))
            .filter(|(_, same)| !same.is_empty())
    }

    fn with_hash(&self, hash: u32) -> &[Sample] {
        let from_first = &self.samples[self.samples.partition_point(|sample| sample.hash < hash)..];
        &from_first[..from_first.iter().take_while(|sample| sample.hash == hash).count()]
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
        let mut at = 0;
        while let Some(bytes) = text[at..].first_chunk::<{ 8 * TEXT_STRIDE + 1 }>() {
            for step in (0..8).map(|step| step * TEXT_STRIDE) {
                if passes(filter, bytes[step..].first_chunk().map_or(0, hash)) {
                    keep(&mut seeds, at + step);
                }
            }
            at += 8 * TEXT_STRIDE;
        }
        let rest = (at..(text.len() + 1).saturating_sub(GRAM)).step_by(TEXT_STRIDE);
        seeds.extend(rest.filter(|&at| passes(filter, hash_near_end(&text[at..]))));
        seeds
    }
}

#[inline(always)]
fn passes(filter: &[u64], hash: u32) -> bool {
    let (word, bits) = slot(hash, filter.len());
    filter[word] & bits == bits
}
