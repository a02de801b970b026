//! The parts of a block that are worth decoding, in a fixed amount of memory.

use std::ops::Range;

use serde::{Deserialize, Serialize};

const SLICES: usize = 512;
/// Kept on each side of what is marked, for the rest of a value and the line that it is on.
const MARGIN: usize = 512;

/// One bit for each equal slice of a block.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Regions {
    marked: [u64; SLICES / 64],
    len: usize,
}

impl Regions {
    /// The longest value that is seen whole if any byte of it is marked.
    pub const MAX_VALUE_LEN: usize = MARGIN / 2;

    pub fn new(len: usize) -> Self {
        Self { marked: [0; _], len }
    }

    pub fn whole(len: usize) -> Self {
        Self::around(len, std::iter::once(0..len))
    }

    /// The parts of a block of `len` bytes that are in or next to `ranges`.
    pub fn around(len: usize, ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        Self::new(len).with(ranges)
    }

    pub fn with(mut self, ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        for range in ranges {
            self.mark(range);
        }
        self
    }

    /// With all that `other` has of the same block.
    pub fn joined(self, other: &Self) -> Self {
        Self { marked: std::array::from_fn(|word| self.marked[word] | other.marked[word]), ..self }
    }

    /// The same with `more` bytes on each side.
    pub fn widened(&self, more: usize) -> Self {
        Self::around(self.len, self.stretches().map(|it| it.start.saturating_sub(more)..it.end + more))
    }

    /// Only those of its stretches that overlap one of `ranges`, each exactly as it is.
    pub fn stretches_with(&self, ranges: &[Range<usize>]) -> Self {
        let (wanted, mut kept) = (Self::around(self.len, ranges.iter().cloned()), Self::new(self.len));
        for stretch in self.stretches().filter(|stretch| wanted.overlaps(stretch)) {
            for slice in self.slices_of(&stretch) {
                kept.marked[slice / 64] |= 1 << (slice % 64);
            }
        }
        kept
    }

    pub fn overlaps(&self, range: &Range<usize>) -> bool {
        self.slices_of(range).any(|slice| self.is_marked(slice))
    }

    pub fn is_empty(&self) -> bool {
        self.marked == [0; _]
    }

    /// How many bytes are marked.
    pub fn size(&self) -> usize {
        self.stretches().map(|stretch| stretch.len()).sum()
    }

    fn slices_of(&self, range: &Range<usize>) -> Range<usize> {
        range.start / self.width()..range.end.min(self.len).div_ceil(self.width())
    }

    fn is_marked(&self, slice: usize) -> bool {
        self.marked[slice / 64] >> (slice % 64) & 1 == 1
    }

    fn width(&self) -> usize {
        self.len / SLICES + 1
    }

    pub fn mark(&mut self, range: Range<usize>) {
        let first = range.start.saturating_sub(MARGIN) / self.width();
        let last = self.len.min(range.end + MARGIN) / self.width();
        for word in first / 64..=last / 64 {
            let from_first = u64::MAX << first.saturating_sub(64 * word);
            let to_last = u64::MAX >> (64 * word + 63).saturating_sub(last);
            self.marked[word] |= from_first & to_last;
        }
    }

    pub fn stretches(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = first_one(self.marked, end)?;
            end = first_one(self.marked.map(|word| !word), start).unwrap_or(SLICES);
            Some(start * self.width()..self.len.min(end * self.width()))
        })
    }
}

/// The first bit that is set, at the place `from` or after it.
fn first_one(words: [u64; SLICES / 64], from: usize) -> Option<usize> {
    (from / 64..words.len()).find_map(|word| {
        let ones = words[word] & u64::MAX << from.saturating_sub(64 * word);
        (ones != 0).then(|| 64 * word + ones.trailing_zeros() as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stretches_are_the_slices_near_what_was_marked() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let len = random.usize(1..300_000);
            let mut ranges = Vec::new();
            for _ in 0..random.usize(..6) {
                let start = random.usize(..len);
                ranges.push(start..len.min(start + random.usize(..=len / 4)));
            }
            let regions = Regions::around(len, ranges.iter().cloned());
            let (width, stretches) = (regions.width(), Vec::from_iter(regions.stretches()));
            for slice in (0..len).step_by(width) {
                let is_near =
                    ranges.iter().any(|it| it.start < slice + width + MARGIN && slice <= it.end + MARGIN);
                assert_eq!(stretches.iter().any(|stretch| stretch.contains(&slice)), is_near);
            }
        }
    }
}
