//! Classifies 64 bytes at a time, with the widest instructions that the processor has.
//!
//! Everything here is inlined into a caller's `dispatch!`, which is what enables those instructions. A closure that
//! works on lanes must be `#[inline(always)]` too, or it is ten times slower.

use fearless_simd::{Level, i8x64, mask8x64, prelude::*, u8x16, u8x64};

/// The instructions to `dispatch!` on.
#[inline]
pub fn widest() -> Level {
    #[cfg(test)]
    if let Some(level) = NARROWED.get() {
        return level;
    }
    Level::new()
}

#[cfg(test)]
thread_local! {
    static NARROWED: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) };
}

/// Runs `test` with each set of instructions that this processor has, as older processors would.
#[cfg(test)]
pub fn at_every_width(mut test: impl FnMut()) {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let levels = [
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx2().map(Level::Avx2),
        best.as_avx512().map(Level::Avx512),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let levels = [Some(best)];
    for level in levels.into_iter().flatten() {
        NARROWED.set(Some(level));
        test();
    }
    NARROWED.set(None);
}

/// Some ASCII bytes: for each low half of a byte, a bit for each high half that it may have.
#[derive(Debug, Clone, Copy, Default)]
pub struct ByteSet([u8; 16]);

impl ByteSet {
    pub const LOWER_CASE: Self = Self::of(b"abcdefghijklmnopqrstuvwxyz");
    pub const LETTERS: Self = Self::LOWER_CASE.and(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    pub const ALPHANUMERIC: Self = Self::LETTERS.and(b"0123456789");

    pub const fn of(bytes: &[u8]) -> Self {
        Self([0; 16]).and(bytes)
    }

    pub const fn and(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0[*byte as usize % 16] |= 1 << (*byte >> 4);
            bytes = rest;
        }
        self
    }

    #[inline(always)]
    pub fn has(&self, byte: u8) -> bool {
        u32::from(self.0[usize::from(byte % 16)]) >> (byte >> 4) & 1 == 1
    }
}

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

    /// A bit for each lane whose byte is in `set`.
    #[inline(always)]
    pub fn among(self, set: ByteSet) -> u64 {
        let high = self.look_up_half(self.0 >> 4, [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]);
        let allowed = self.look_up_half(self.0 & 15, set.0);
        !(allowed & high).simd_eq(0).to_bitmask()
    }

    #[inline(always)]
    fn look_up_half(self, halves: u8x64<S>, table: [u8; 16]) -> u8x64<S> {
        u8x64::block_splat(u8x16::load_array(self.0.simd, table)).swizzle_dyn_within_blocks(halves)
    }

    /// A bit for each lane in which `bit` is clear.
    #[inline(always)]
    pub fn without(self, bit: u8) -> u64 {
        (self.0 & bit).simd_eq(0).to_bitmask()
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> mask8x64<S> {
        self.0.simd_eq(byte)
    }

    #[inline(always)]
    pub fn between(self, low: u8, high: u8) -> mask8x64<S> {
        // Moves `low` to the least signed value, so that one comparison does.
        let moved: i8x64<S> = (self.0 + 128_u8.wrapping_sub(low)).bitcast();
        moved.simd_lt(i8::MIN.wrapping_add_unsigned(high - low + 1))
    }

    #[inline(always)]
    pub fn digits(self) -> mask8x64<S> {
        self.between(b'0', b'9')
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 64] {
    let mut block = [0xFE; 64];
    block[..rest.len()].copy_from_slice(rest);
    block
}

/// Calls `visit` with the number and the bytes of each block. The last block always has some padding.
#[inline(always)]
pub fn for_each_block<S: Simd>(simd: S, text: &[u8], mut visit: impl FnMut(usize, Lanes<S>)) {
    let (blocks, rest) = text.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        visit(index, Lanes(u8x64::load_array_ref(simd, block)));
    }
    visit(blocks.len(), Lanes(u8x64::load_array(simd, padded(rest))));
}

/// Each place in `text` for which `starts` sets a bit. It may look at up to three bytes after that place.
#[inline(always)]
pub fn places<S: Simd>(simd: S, text: &[u8], starts: impl Fn(Lanes<S>) -> u64) -> Vec<usize> {
    const STEP: usize = 61;
    let mut places = Vec::new();
    for start in (0..text.len()).step_by(STEP) {
        for lane in ones(starts(Lanes::load(simd, &text[start..])) & !(u64::MAX << STEP)) {
            places.push(start + lane);
        }
    }
    places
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
