//! Finds long runs of one class of bytes, 64 bytes at a time.

use std::ops::Range;

use wide::u8x16;

/// All-ones in each lane whose byte is in `low..=high`.
#[inline(always)]
pub fn between(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let shifted = bytes - u8x16::splat(low);
    shifted.min(u8x16::splat(high - low)).simd_eq(shifted)
}

#[inline(always)]
pub fn is(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
pub fn letters(bytes: u8x16) -> u8x16 {
    between(bytes | u8x16::splat(0x20), b'a', b'z')
}

/// Sixty-four bytes of text. The end of the text is padded with `0xFE`, which is in no class.
#[derive(Clone, Copy)]
pub struct Lanes([u8x16; 4]);

impl Lanes {
    #[inline(always)]
    fn load(block: &[u8; 64]) -> Self {
        let (quarters, _) = block.as_chunks::<16>();
        Self(std::array::from_fn(|index| u8x16::from_array(quarters[index])))
    }

    /// One bit for each byte, set if the byte is in the class.
    #[inline(always)]
    pub fn mask(&self, class: impl Fn(u8x16) -> u8x16) -> u64 {
        let quarter = |index: usize| u64::from(class(self.0[index]).to_bitmask()) << (16 * index);
        quarter(0) | quarter(1) | quarter(2) | quarter(3)
    }
}

/// Calls `visit` with the offset and the bytes of each block. The last block always has some padding.
#[inline(always)]
pub fn for_each_block(text: &[u8], mut visit: impl FnMut(usize, Lanes)) {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [0xFE; 64];
    last[..rest.len()].copy_from_slice(rest);
    for index in 0..=blocks.len() {
        visit(index * 64, Lanes::load(blocks.get(index).unwrap_or(&last)));
    }
}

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
    use super::*;

    #[test]
    fn runs_equal_those_of_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let odds = random.u8(2..40);
            let text: Vec<u8> =
                (0..random.usize(..400)).map(|_| b"a "[usize::from(random.u8(..odds) == 0)]).collect();
            let mut runs = Runs::<11>::default();
            for_each_block(&text, |offset, lanes| runs.feed(offset, lanes.mask(letters)));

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
