//! Finds long runs of one class of bytes from bit masks, and short ones by stepping.

use std::ops::Range;

/// Collects the runs of at least `MIN` set bits from the masks of consecutive blocks.
#[derive(Default)]
pub struct Runs<const MIN: usize> {
    /// The length of the run that reaches the end of the previous block.
    open: usize,
    pub found: Vec<Range<usize>>,
}

impl<const MIN: usize> Runs<MIN> {
    #[inline(always)]
    pub fn feed(&mut self, offset: usize, mask: u64) {
        if mask == u64::MAX {
            self.open += 64;
            return;
        }
        let head = mask.trailing_ones() as usize;
        if self.open + head >= MIN {
            self.found.push(offset - self.open..offset + head);
        }
        self.open = mask.leading_ones() as usize;

        let inner = mask & mask.wrapping_add(1) & (u64::MAX >> self.open);
        let mut starts = inner;
        let mut width = 1;
        while width < MIN {
            let step = width.min(MIN - width);
            starts &= starts >> step;
            width += step;
        }
        while starts != 0 {
            let start = starts.trailing_zeros() as usize;
            let end = start + (inner >> start).trailing_ones() as usize;
            self.found.push(offset + start..offset + end);
            starts &= u64::MAX << end;
        }
    }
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
        for _ in 0..500 {
            let odds = random.u8(2..40);
            let text: Vec<u8> =
                (0..random.usize(..400)).map(|_| b"a "[usize::from(random.u8(..odds) == 0)]).collect();
            let mut runs = Runs::<11>::default();
            dispatch!(Level::new(), simd => for_each_block(simd, &text, |offset, lanes| runs.feed(offset, lanes.letters().to_bitmask())));

            let mut expected = Vec::new();
            let mut start = 0;
            for word in text.split(|&byte| byte == b' ') {
                if word.len() >= 11 {
                    expected.push(start..start + word.len());
                }
                start += word.len() + 1;
            }
            assert_eq!(runs.found, expected);
        }
    }
}
