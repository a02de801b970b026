//! Finds long runs of one class of bytes from bit masks, and short ones by stepping.

use std::ops::Range;

use super::lanes::ones;

/// A bit for each byte of a text, set where the byte is of some class. There is an empty word at each end.
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn for_text(text: &[u8]) -> Self {
        Self(vec![0; text.len() / 64 + 3])
    }

    #[inline(always)]
    pub fn set(&mut self, offset: usize, mask: u64) {
        self.0[offset / 64 + 1] = mask;
    }

    /// The runs of at least `MIN` set bits, where `MIN` is 64 or less.
    #[inline(always)]
    pub fn runs<const MIN: usize>(&self) -> Vec<Range<usize>> {
        let (mut runs, mut starts) = (Vec::new(), [0; 32]);
        for first in (0..self.0.len() - 2).step_by(starts.len()) {
            let words = self.0[first..].array_windows();
            let count = words.len().min(starts.len());
            // With no branch in it, this loop is compiled to work on several words at once.
            for (starts, &[before, here, after]) in starts.iter_mut().zip(words) {
                *starts = long_from::<MIN>(here, after) & !(here << 1 | before >> 63);
            }
            for (word, &starts) in (first..).zip(&starts[..count]) {
                for start in ones(starts).map(|bit| word * 64 + bit) {
                    runs.push(start..self.end_of_run(start));
                }
            }
        }
        runs
    }

    #[inline(always)]
    fn end_of_run(&self, mut at: usize) -> usize {
        loop {
            let (bit, word) = (at % 64, at / 64 + 1);
            let window = (u128::from(self.0[word + 1]) << 64 | u128::from(self.0[word])) >> bit;
            match (window as u64).trailing_ones() {
                64 => at += 64,
                len => return at + len as usize,
            }
        }
    }
}

/// The bits of `low` from which `MIN` in a row are set, going on into `high`.
#[inline(always)]
fn long_from<const MIN: usize>(mut low: u64, mut high: u64) -> u64 {
    for width in (0..MIN.next_power_of_two().ilog2()).map(|power| 1 << power) {
        let step = usize::min(width, MIN - width);
        (low, high) = (low & (low >> step | high << (64 - step)), high & high >> step);
    }
    low
}

/// Grows `range` in both directions, by at most `limit` bytes each way, over the bytes that `keep` accepts.
pub fn widen(text: &[u8], range: Range<usize>, limit: usize, keep: impl Fn(u8) -> bool) -> Range<usize> {
    let before = text[..range.start].iter().rev().take(limit).take_while(|&&byte| keep(byte)).count();
    let after = text[range.end..].iter().take(limit).take_while(|&&byte| keep(byte)).count();
    range.start - before..range.end + after
}

/// The first position from `start` whose byte `keep` refuses.
pub fn skip_while(text: &[u8], start: usize, keep: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&byte| keep(byte)).count()
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch, prelude::*};

    use super::*;
    use crate::decode::lanes::for_each_block;

    #[test]
    fn runs_equal_those_of_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let odds = random.u8(2..40);
            let text: Vec<u8> =
                (0..random.usize(..5000)).map(|_| b"a "[usize::from(random.u8(..odds) == 0)]).collect();
            let mut letters = Bits::for_text(&text);
            dispatch!(Level::new(), simd => for_each_block(simd, &text, |offset, lanes| {
                letters.set(offset, lanes.letters().to_bitmask());
            }));

            let mut expected = Vec::new();
            let mut start = 0;
            for word in text.split(|&byte| byte == b' ') {
                if word.len() >= 11 {
                    expected.push(start..start + word.len());
                }
                start += word.len() + 1;
            }
            assert_eq!(letters.runs::<11>(), expected);
        }
    }
}
