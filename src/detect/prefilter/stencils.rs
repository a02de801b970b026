//! Compares the bytes around one place with several words at once.
//!
//! A stencil is a word's bytes as they stand around one of its windows, with a mask for the bits that count. The mask
//! leaves out what is beyond the word, and the bit in which a letter's two cases differ.

use std::ops::Range;

use fearless_simd::{prelude::*, u64x8};

/// How many of the eight bytes are before the place.
const BEHIND: usize = 2;

/// The bits that the eight bytes around some place must have.
#[derive(Clone, Copy, PartialEq)]
pub struct Stencil {
    bytes: u64,
    mask: u64,
}

/// Some stencils side by side, a lane for each. If there are too many, the last lane stands for all the rest.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Stencils {
    bytes: [u64; Self::LANES],
    masks: [u64; Self::LANES],
}

impl Stencil {
    /// Around the place that is `offset` bytes into a word. Each of its bytes comes with the bits of it that count.
    pub fn of(word: impl Iterator<Item = (u8, u8)>, offset: isize) -> Self {
        let (mut bytes, mut masks) = ([0; 8], [0; 8]);
        for (place, (byte, mask)) in (BEHIND as isize - offset..).zip(word) {
            if let Ok(place @ ..8) = usize::try_from(place) {
                (bytes[place], masks[place]) = (byte & mask, mask);
            }
        }
        Self { bytes: u64::from_le_bytes(bytes), mask: u64::from_le_bytes(masks) }
    }

    #[inline(always)]
    pub fn fits(self, seen: u64) -> bool {
        seen & self.mask == self.bytes
    }

    /// One that fits whatever either fits.
    fn or(self, other: Self) -> Self {
        let mask = self.mask & other.mask & !(self.bytes ^ other.bytes);
        Self { bytes: self.bytes & mask, mask }
    }

    /// Whether one at that `offset` has all the bytes of a word of this length.
    pub fn covers(len: usize, offset: isize) -> bool {
        offset <= BEHIND as isize && BEHIND as isize - offset + len as isize <= 8
    }
}

impl Stencils {
    const LANES: usize = 8;

    /// A lane that is left over asks for a bit that its mask clears, so nothing fits it.
    pub fn new(mut stencils: impl Iterator<Item = Stencil>) -> Self {
        let mut all = Self { bytes: [1; _], masks: [0; _] };
        for lane in 0..Self::LANES {
            let stencil =
                if lane + 1 < Self::LANES { stencils.next() } else { stencils.by_ref().reduce(Stencil::or) };
            let Some(Stencil { bytes, mask }) = stencil else { break };
            (all.bytes[lane], all.masks[lane]) = (bytes, mask);
        }
        all
    }

    /// Which of `count` stencils a lane stands for.
    #[inline(always)]
    pub fn in_lane(lane: usize, count: usize) -> Range<usize> {
        lane..if lane + 1 < Self::LANES { lane + 1 } else { count }
    }

    /// A bit for each lane that fits.
    #[inline(always)]
    pub fn fitting(&self, simd: impl Simd, seen: u64) -> u64 {
        let masked = u64x8::load_array_ref(simd, &self.masks) & seen;
        masked.simd_eq(u64x8::load_array_ref(simd, &self.bytes)).to_bitmask()
    }
}

/// The bytes that a stencil tests at `at`, with zeros beyond the text's ends.
#[inline(always)]
pub fn bytes_around(text: &[u8], at: usize) -> u64 {
    match text.get(at.wrapping_sub(BEHIND)..).and_then(<[u8]>::first_chunk) {
        Some(&bytes) => u64::from_le_bytes(bytes),
        None => bytes_near_end(text, at),
    }
}

#[cold]
fn bytes_near_end(text: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| {
        *text.get((at + index).wrapping_sub(BEHIND)).unwrap_or(&0)
    }))
}
