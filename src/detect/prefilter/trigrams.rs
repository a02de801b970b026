//! Finds the few places in a text where one of some thousands of windows may start.
//!
//! A window is two trigrams that share a byte: `token` is `tok` and `ken`. The windows are put in eight buckets, and a
//! table says of each trigram in which buckets it is a first half, and in which a second. With `token` in bucket A:
//!
//! ```text
//! text          a   t o k e n s
//! trigrams      a t     ken
//!                   tok     ns…
//! first half    -   A   -   -
//! second half   -   -   A   -
//! ```
//!
//! So one lookup is made at each even place. A place passes if its trigram is a first half in some bucket, and the next
//! trigram is a second half in the same one. No window is ever missed, because both its halves are in its bucket. If
//! `taker` were in A too, then `toker` would pass although it is no window, which is the price of sharing. About one
//! place in twenty-five passes. No step has a branch, because none could be predicted.
//!
//! With the DFA of `aho-corasick` in its place, a scan of real text takes half as long again.

use std::cmp::Reverse;

use fearless_simd::{prelude::*, u16x32};

use super::window::{CLASSES, TRIGRAMS, Trigram, WordWindow, trigrams_at};

const BUCKETS: usize = 8;
/// The bucket of the words that end within their first half. Every trigram is a second half there.
const OPEN_BUCKET: usize = 0;
/// How many lookups are made before the places that passed are visited.
const ROUND: usize = 512;
/// How many places are listed at a time, whether or not so many have passed.
const LISTED: usize = 6;

pub struct TrigramFilter {
    /// For each trigram, the low byte has a bit for each bucket in which it is a first half, and the high byte the same
    /// for the second. There is room for any `u16`, which spares each lookup a bounds check.
    table: Box<[u16; 1 << 16]>,
}

/// What a round works out, for each even place. Each has room for what is read or written past the end.
pub struct FilterRound {
    trigrams: [u16; ROUND + 32],
    entries: [u16; ROUND + 32],
    passed: [u16; ROUND + LISTED],
}

impl FilterRound {
    /// How much text it covers.
    pub const BYTES: usize = 2 * ROUND;
    /// How many places can pass.
    pub const PLACES: usize = ROUND;

    pub fn new() -> Self {
        Self { trigrams: [0; _], entries: [0; _], passed: [0; _] }
    }
}

/// How much text the first halves of a bucket let through, and how much the second halves do.
type Load = [u64; 2];

impl TrigramFilter {
    pub fn new<'w>(windows: impl Iterator<Item = &'w WordWindow>) -> Self {
        let mut filter = Self { table: vec![0; 1 << 16].try_into().expect("it has that length") };
        filter.table[..TRIGRAMS].fill(bit_of(1, OPEN_BUCKET));
        // Two windows can be mixed up only if they have the same class in the middle.
        let mut loads_by_joint = [[Load::default(); BUCKETS]; CLASSES];
        let mut windows = Vec::from_iter(windows);
        windows.sort_by_cached_key(|window| Reverse(leak(window.halves.map(|half| half.frequency.into()))));
        for window in windows {
            match window.joint {
                Some(joint) => filter.share(window, &mut loads_by_joint[usize::from(joint)]),
                None => filter.add(window, 0, OPEN_BUCKET),
            }
        }
        filter
    }

    /// Puts a window in the bucket where it lets the least text through that did not pass before.
    fn share(&mut self, window: &WordWindow, loads: &mut [Load; BUCKETS]) {
        let [first, second] = window.halves;
        let [first_buckets, second_buckets] = [first, second].map(|half| self.buckets_with(half));
        let load_with = |bucket: usize| -> Load {
            let is_new = [first_buckets & bit_of(0, bucket) == 0, second_buckets & bit_of(1, bucket) == 0];
            [
                loads[bucket][0] + u64::from(is_new[0]) * u64::from(first.frequency),
                loads[bucket][1] + u64::from(is_new[1]) * u64::from(second.frequency),
            ]
        };
        let cost = |&bucket: &usize| leak(load_with(bucket)) - leak(loads[bucket]);
        let bucket = (OPEN_BUCKET + 1..BUCKETS).min_by_key(cost).expect("there are other buckets");
        loads[bucket] = load_with(bucket);
        self.add(window, 0, bucket);
        self.add(window, 1, bucket);
    }

    /// The bits that the table has for all that `half` stands for.
    fn buckets_with(&self, half: Trigram) -> u16 {
        half.numbers().fold(u16::MAX, |bits, trigram| bits & self.table[trigram])
    }

    fn add(&mut self, window: &WordWindow, half: usize, bucket: usize) {
        for trigram in window.halves[half].numbers() {
            self.table[trigram] |= bit_of(half, bucket);
        }
    }

    /// Makes one round at the start of `text`. Gives each place that passes, in order, and the number of its trigram.
    /// A place may be past the end.
    #[inline(always)]
    pub fn sift(
        &self,
        simd: impl Simd,
        text: &[u8],
        round: &mut FilterRound,
    ) -> impl Iterator<Item = (usize, usize)> {
        let lookups = text.len().div_ceil(2).min(ROUND).next_multiple_of(64);
        for (block, trigrams) in round.trigrams[..lookups + 32].as_chunks_mut().0.iter_mut().enumerate() {
            *trigrams = trigrams_at(simd, text.get(64 * block..).unwrap_or_default());
        }
        self.look_up(&round.trigrams[..lookups + 8], &mut round.entries);
        let mut count = 0;
        for first in (0..lookups).step_by(64) {
            let entries = &round.entries[first..];
            let passing = passing(simd, entries) | passing(simd, &entries[32..]) << 32;
            count += list_ones(passing, first, &mut round.passed[count..]);
        }
        let passed = round.passed[..count].iter().map(|&lookup| usize::from(lookup));
        passed.map(|lookup| (2 * lookup, round.trigrams[lookup].into()))
    }

    /// Kept apart, because beside vector code the compiler takes each trigram out of a register, which is slower.
    #[inline(never)]
    fn look_up(&self, trigrams: &[u16], entries: &mut [u16]) {
        for (entries, trigrams) in entries.as_chunks_mut::<8>().0.iter_mut().zip(trigrams.as_chunks::<8>().0)
        {
            for (entry, &trigram) in entries.iter_mut().zip(trigrams) {
                *entry = self.table[usize::from(trigram)];
            }
        }
    }
}

/// Any first half goes with any second.
fn leak([first, second]: Load) -> u64 {
    first * second
}

fn bit_of(half: usize, bucket: usize) -> u16 {
    1 << (half * BUCKETS + bucket)
}

/// A bit for each of the first 32 entries that is a first half where the next one is a second.
#[inline(always)]
fn passing<S: Simd>(simd: S, entries: &[u16]) -> u64 {
    let (here, next) = (u16x32::from_slice(simd, &entries[..32]), u16x32::from_slice(simd, &entries[1..33]));
    (!(here & next >> BUCKETS as u32).simd_eq(0)).to_bitmask()
}

/// Lists the positions of the bits that are set, and returns their number. What follows them is left as rubbish.
#[inline(always)]
fn list_ones(mut mask: u64, offset: usize, places: &mut [u16]) -> usize {
    let count = mask.count_ones() as usize;
    // Nearly always one turn, where a loop over the bits would end at random.
    for start in (0..).step_by(LISTED) {
        for place in &mut places[start..start + LISTED] {
            *place = (offset as u32 + mask.trailing_zeros()) as u16;
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            break;
        }
    }
    count
}
