//! Finds long runs of one class of bytes from bit masks, and short ones by stepping.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{prelude::*, u64x8};
use smallvec::{SmallVec, smallvec};

use super::lanes::ones;

/// A bit for each byte of a text, set where the byte is of some class. There are empty words at each end.
pub struct Bits(SmallVec<[u64; 32]>);

impl Bits {
    pub fn for_text(text: &[u8]) -> Self {
        Self(smallvec![0; (text.len() / 64 + 1).next_multiple_of(8) + 2])
    }

    /// A word for each block of the text.
    pub fn words(&mut self) -> &mut [u64] {
        &mut self.0[1..]
    }

    /// Calls `visit` with each run of at least `MIN` set bits, where `MIN` is 64 or less.
    #[inline(always)]
    pub fn for_each_run<const MIN: usize>(&self, simd: impl Simd, mut visit: impl FnMut(Range<usize>)) {
        let (all, mut starts) = (self.0.as_slice(), [[0; 8]; 8]);
        for first in (0..all.len() - 2).step_by(64) {
            let mut with_starts = 0;
            for (group, words) in all[first..].array_windows::<10>().step_by(8).take(8).enumerate() {
                let (before, here) =
                    (u64x8::from_slice(simd, &words[..8]), u64x8::from_slice(simd, &words[1..9]));
                let found = long_from::<MIN, _>(here, u64x8::from_slice(simd, &words[2..]))
                    & !(here << 1 | before >> 63);
                with_starts |= (!found.simd_eq(0)).to_bitmask() << (8 * group);
                starts[group] = found.into();
            }
            for word in ones(with_starts) {
                for start in ones(starts[word / 8][word % 8]).map(|bit| (first + word) * 64 + bit) {
                    visit(start..end_of_run(all, start));
                }
            }
        }
    }

    /// Where the bits are set, if that is in few places.
    #[inline(always)]
    pub fn positions(&self, simd: impl Simd) -> Vec<u32> {
        let mut positions = Vec::new();
        for (group, words) in self.0[1..].as_chunks::<8>().0.iter().enumerate() {
            for word in ones((!u64x8::load_array_ref(simd, words).simd_eq(0)).to_bitmask()) {
                positions.extend(ones(words[word]).map(|bit| ((group * 8 + word) * 64 + bit) as u32));
            }
        }
        positions
    }
}

#[inline(always)]
fn end_of_run(words: &[u64], start: usize) -> usize {
    let (mut word, mut clear) = (start / 64 + 1, !words[start / 64 + 1] >> (start % 64) << (start % 64));
    // Whether a run reaches the next word cannot be predicted, but that it seldom goes further can.
    (word, clear) = select_unpredictable(clear == 0, (word + 1, !words[word + 1]), (word, clear));
    while clear == 0 {
        word += 1;
        clear = !words[word];
    }
    (word - 1) * 64 + clear.trailing_zeros() as usize
}

/// The bits of `low` from which `MIN` in a row are set, going on into `high`.
#[inline(always)]
fn long_from<const MIN: usize, S: Simd>(mut low: u64x8<S>, mut high: u64x8<S>) -> u64x8<S> {
    for width in (0..MIN.next_power_of_two().ilog2()).map(|power| 1 << power) {
        let step = u32::min(width, MIN as u32 - width);
        (low, high) = (low & (low >> step | high << (64 - step)), high & high >> step);
    }
    low
}

/// Grows `range` in both directions, by at most `limit` bytes each way, over the bytes that `keep` accepts.
pub fn widen(text: &[u8], range: Range<usize>, limit: usize, keep: impl Fn(u8) -> bool) -> Range<usize> {
    run_start(text, range.start, limit, &keep)..run_end(text, range.end, limit, &keep)
}

/// The same from `at`, only backwards.
#[inline]
pub fn run_start(text: &[u8], at: usize, limit: usize, keep: impl Fn(u8) -> bool) -> usize {
    at - text[at.saturating_sub(limit)..at].iter().rev().take_while(|&&byte| keep(byte)).count()
}

/// The same from `at`, only forwards.
#[inline]
pub fn run_end(text: &[u8], at: usize, limit: usize, keep: impl Fn(u8) -> bool) -> usize {
    at + text[at..].iter().take(limit).take_while(|&&byte| keep(byte)).count()
}

/// Whether `text` ends in `\n`, `\r` or `\t` as two bytes. Where no layer has decoded such an escape, as in a Python
/// `repr`, its letter would otherwise pass for the start of the next word.
pub fn ends_with_escape(text: &[u8]) -> bool {
    text.last_chunk::<2>().is_some_and(|last| starts_with_escape(last))
}

pub fn starts_with_escape(text: &[u8]) -> bool {
    matches!(text, [b'\\', b'n' | b'r' | b't', ..])
}

/// Where a word really starts that seems to start at `start`.
pub fn after_escape(text: &[u8], start: usize) -> usize {
    start + usize::from(ends_with_escape(&text[..=start]))
}

/// The first of `words` that `text` starts with. Comparing one byte first spares most calls to `memcmp`.
#[inline]
pub fn word_at_start<'w>(words: &[&'w str], text: &[u8]) -> Option<&'w str> {
    words
        .iter()
        .copied()
        .find(|word| word.as_bytes().first() == text.first() && text.starts_with(word.as_bytes()))
}

/// The same for its end.
#[inline]
pub fn word_at_end<'w>(words: &[&'w str], text: &[u8]) -> Option<&'w str> {
    words
        .iter()
        .copied()
        .find(|word| word.as_bytes().last() == text.last() && text.ends_with(word.as_bytes()))
}

/// The first position from `start` whose byte `keep` refuses.
pub fn skip_while(text: &[u8], start: usize, keep: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&byte| keep(byte)).count()
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::decode::lanes::{at_every_width, for_each_block, widest};

    #[test]
    fn runs_equal_those_of_a_plain_loop() {
        at_every_width(|| {
            let mut random = fastrand::Rng::with_seed(1);
            for _ in 0..100 {
                let odds = random.u8(2..40);
                let text: Vec<u8> =
                    (0..random.usize(..5000)).map(|_| b"a "[usize::from(random.u8(..odds) == 0)]).collect();
                let (mut letters, mut found) = (Bits::for_text(&text), Vec::new());
                dispatch!(widest(), simd => {
                    for_each_block(simd, &text, |block, lanes| letters.words()[block] = lanes.is(b'a').to_bitmask());
                    letters.for_each_run::<11>(simd, |run| found.push(run));
                });

                let mut expected = Vec::new();
                let mut start = 0;
                for word in text.split(|&byte| byte == b' ') {
                    if word.len() >= 11 {
                        expected.push(start..start + word.len());
                    }
                    start += word.len() + 1;
                }
                assert_eq!(found, expected);
            }
        });
    }
}
