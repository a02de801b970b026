//! The five bytes of a word that the filter tests, and the trigrams that they are made of.
//!
//! The filter looks only at the even places of a text, so a word needs two windows: one for when it starts at an even
//! place, and one for an odd. A window may reach past the word, and allows any byte there. `ghp_` has `ghp_?` and `?ghp_`.

use std::iter::successors;

use fearless_simd::{prelude::*, u8x64, u16x32};

use crate::decode::lanes::Lanes;

/// A byte is cut down to five bits, its class. The two cases of a letter have the same.
pub const CLASSES: usize = 32;
const CLASS_BITS: u32 = CLASSES.ilog2();
const CLASS_MASK: u16 = CLASSES as u16 - 1;
pub const TRIGRAMS: usize = CLASSES.pow(3);
/// Added to all but the letters and their neighbours. Without it, a space would pass for the anchor `@`.
const SIGN_SHIFT: u8 = 27;

/// Roughly how many of 300 bytes in prose, code and ids are each letter, a space, or some other sign.
const LETTER_FREQUENCIES: [u8; 26] =
    [11, 3, 6, 6, 18, 5, 3, 4, 10, 3, 2, 8, 5, 10, 9, 5, 5, 10, 11, 14, 5, 2, 2, 3, 3, 4];
const SPACE_FREQUENCY: u8 = 30;
const SIGN_FREQUENCY: u8 = 4;
const ALL_TEXT: u64 = 300;

#[derive(Clone, Copy)]
pub struct WordWindow {
    /// How far into its word it starts. At -1, it starts with the byte before the word.
    pub offset: isize,
    /// The first three bytes, and the last three. They share the one in the middle.
    pub halves: [Trigram; 2],
    /// The class of that byte, unless the word ends there or before.
    pub joint: Option<u8>,
}

/// Three bytes of a window. A trigram's number is its three classes, with the first in the lowest bits.
#[derive(Clone, Copy)]
pub struct Trigram {
    /// The bits of its number that the word decides.
    fixed: u16,
    /// Those of the bytes outside the word, which may be anything.
    free: u16,
    /// In proportion to how much ordinary text fits it.
    pub frequency: u32,
}

impl WordWindow {
    /// The rarest window at an even offset, and the rarest at an odd one.
    pub fn pair_of(word: &[u8]) -> [Self; 2] {
        [0, -1].map(|first| {
            let offsets = (first..word.len() as isize).step_by(2);
            let rarest = offsets.min_by_key(|&offset| frequency_of_all(&bytes_at(word, offset)));
            Self::at(word, rarest.expect("no word is empty"))
        })
    }

    fn at(word: &[u8], offset: isize) -> Self {
        let bytes = bytes_at(word, offset);
        let halves = [Trigram::of(&bytes[..3]), Trigram::of(&bytes[2..])];
        Self { offset, halves, joint: bytes[3].and(bytes[2]).map(class_of) }
    }
}

impl Trigram {
    fn of(bytes: &[Option<u8>]) -> Self {
        let mut trigram = Self { fixed: 0, free: 0, frequency: frequency_of_all(bytes) as u32 };
        for (byte, shift) in bytes.iter().zip([0, CLASS_BITS, 2 * CLASS_BITS]) {
            match *byte {
                Some(byte) => trigram.fixed |= u16::from(class_of(byte)) << shift,
                None => trigram.free |= CLASS_MASK << shift,
            }
        }
        trigram
    }

    pub fn free_bits(self) -> u32 {
        self.free.count_ones()
    }

    /// The numbers of all that it stands for: one, and 32 times as many for each byte that is outside the word.
    pub fn numbers(self) -> impl Iterator<Item = usize> {
        // This counts down in the free bits alone: 101, 100, 001, 000.
        let choices = successors(Some(self.free), move |choice| Some(choice.checked_sub(1)? & self.free));
        choices.map(move |choice| usize::from(self.fixed | choice))
    }
}

/// Outside the word there is `None`.
fn bytes_at(word: &[u8], offset: isize) -> [Option<u8>; 5] {
    let byte = |place: isize| word.get(usize::try_from(offset + place).ok()?).copied();
    [byte(0), byte(1), byte(2), byte(3), byte(4)]
}

fn frequency_of_all(bytes: &[Option<u8>]) -> u64 {
    bytes.iter().map(|byte| byte.map_or(ALL_TEXT, |byte| FREQUENCIES[usize::from(byte)].into())).product()
}

/// Each byte's frequency, as a table because the windows of a thousand words are chosen by it.
static FREQUENCIES: [u8; 256] = {
    let mut frequencies = [SIGN_FREQUENCY; 256];
    frequencies[b' ' as usize] = SPACE_FREQUENCY;
    let mut letter = 0;
    while letter < LETTER_FREQUENCIES.len() {
        frequencies[b'a' as usize + letter] = LETTER_FREQUENCIES[letter];
        frequencies[b'A' as usize + letter] = LETTER_FREQUENCIES[letter];
        letter += 1;
    }
    frequencies
};

fn class_of(byte: u8) -> u8 {
    let shift = if matches!(byte, b'@'..=0x7F) { 0 } else { SIGN_SHIFT };
    byte.wrapping_add(shift) % CLASSES as u8
}

pub fn trigram_of(bytes: &[u8; 3]) -> usize {
    bytes.iter().rfold(0, |number, &byte| number << CLASS_BITS | usize::from(class_of(byte)))
}

/// The number of the trigram at each even place of the first 64 bytes of `text`.
#[inline(always)]
pub fn trigrams_at<S: Simd>(simd: S, text: &[u8]) -> [u16; 32] {
    let (pairs, next_pairs) = (class_pairs(simd, text), class_pairs(simd, text.get(2..).unwrap_or_default()));
    let (earlier, later) = if cfg!(target_endian = "little") { (0, 8) } else { (8, 0) };
    let first = pairs >> earlier & CLASS_MASK;
    let second = pairs >> later & CLASS_MASK;
    let third = next_pairs >> earlier & CLASS_MASK;
    (first | second << CLASS_BITS | third << (2 * CLASS_BITS)).into()
}

/// Two bytes to a lane, each with its class in its low bits.
#[inline(always)]
fn class_pairs<S: Simd>(simd: S, text: &[u8]) -> u16x32<S> {
    let lanes = Lanes::load(simd, text);
    let shifts = lanes.between(b'@', 0x7F).select(u8x64::splat(simd, 0), u8x64::splat(simd, SIGN_SHIFT));
    (lanes.0 + shifts).bitcast()
}
