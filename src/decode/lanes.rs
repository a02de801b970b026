//! Classifies 64 bytes at a time, with the widest instructions that the processor has.
//!
//! Everything here is inlined into a caller's `dispatch!`, which is what enables those instructions.

use fearless_simd::{mask8x64, prelude::*, u8x32, u8x64};

#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(pub u8x64<S>);

impl<S: Simd> Lanes<S> {
    /// The first 64 bytes of `text`. Past its end they are `0xFE`, which is in no class.
    #[inline(always)]
    pub fn load(simd: S, text: &[u8]) -> Self {
        Self(match text.first_chunk() {
            Some(block) => u8x64::load_array_ref(simd, block),
            None => u8x64::load_array(simd, padded(text)),
        })
    }

    /// The entry of `table` for each lane, which must be below 32.
    #[inline(always)]
    pub fn look_up(self, table: &[u8; 32]) -> u8x64<S> {
        let table = u8x32::load_array_ref(self.0.simd, table);
        // Narrower registers would pay twice for a table of 64.
        if S::u8s::LEN == 64 {
            return table.combine(table).swizzle_dyn(self.0);
        }
        let (low, high) = self.0.split();
        table.swizzle_dyn(low).combine(table.swizzle_dyn(high))
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> mask8x64<S> {
        self.0.simd_eq(byte)
    }

    #[inline(always)]
    pub fn between(self, low: u8, high: u8) -> mask8x64<S> {
        (self.0 - low).simd_le(high - low)
    }

    #[inline(always)]
    pub fn digits(self) -> mask8x64<S> {
        self.between(b'0', b'9')
    }

    #[inline(always)]
    pub fn hex_digits(self) -> mask8x64<S> {
        self.digits() | Self(self.0 | 0x20).between(b'a', b'f')
    }

    #[inline(always)]
    pub fn letters(self) -> mask8x64<S> {
        Self(self.0 | 0x20).between(b'a', b'z')
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 64] {
    let mut block = [0xFE; 64];
    block[..rest.len()].copy_from_slice(rest);
    block
}

/// Calls `visit` with the offset and the bytes of each block. The last block always has some padding.
#[inline(always)]
pub fn for_each_block<S: Simd>(simd: S, text: &[u8], mut visit: impl FnMut(usize, Lanes<S>)) {
    let (blocks, rest) = text.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        visit(index * 64, Lanes(u8x64::load_array_ref(simd, block)));
    }
    visit(blocks.len() * 64, Lanes(u8x64::load_array(simd, padded(rest))));
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
pub fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
