//! The five bytes of a word that the filter tests, and the trigrams that they are made of.
//!
//! The filter looks only at the even places of a text, so a word needs two windows: one for when it starts at an even
//! place, and one for an odd. A window may reach past the word, and allows any byte there. `ghp_` has `ghp_?` and `?ghp_`.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x64, u16x32};

use crate::decode::lanes::Lanes;

/// A byte is cut down to five bits, its class. The two cases of a letter have the same.
pub const CLASSES: usize = 32;
const CLASS_BITS: u32 = CLASSES.ilog2();
pub const TRIGRAMS: usize = CLASSES.pow(3);
/// Added to all but the letters and their neighbours. Without it, a space would pass for the anchor `@`.
const SIGN_SHIFT: u8 = 27;

/// Roughly how many of 300 bytes in prose, code and ids are each letter, a space, or some other sign.
const LETTER_FREQUENCIES: [u8; 26] =
    [11, 3, 6, 6, 18, 5, 3, 4, 10, 3, 2, 8, 5, 10, 9, 5, 5, 10, 11, 14, 5, 2, 2, 3, 3, 4];
const SPACE_FREQUENCY: u64 = 30;
const SIGN_FREQUENCY: u64 = 4;
const ALL_TEXT: u64 = 300;

#[derive(Clone, Copy)]
pub struct Window {
    /// How far into its word it starts. At -1, it starts with the byte before the word.
    pub offset: isize,
    /// The first three bytes, and the last three. They share the one in the middle.
    pub halves: [Trigram; 2],
    /// In proportion to how much ordinary text fits it.
    pub frequency: u64,
}

/// Three bytes of a window. Outside the word there is `None`.
#[derive(Clone, Copy)]
pub struct Trigram(pub [Option<u8>; 3]);

impl Window {
    /// The rarest window at an even offset, and the rarest at an odd one.
    pub fn pair_of(word: &[u8]) -> [Self; 2] {
        [0, -1].map(|first| {
            let windows = (first..word.len() as isize).step_by(2).map(|offset| Self::at(word, offset));
            windows.min_by_key(|window| window.frequency).expect("no word is empty")
        })
    }

    fn at(word: &[u8], offset: isize) -> Self {
        let bytes = std::array::from_fn(|place| word.get(place.checked_add_signed(offset)?).copied());
        let [first, second, middle, fourth, fifth] = bytes;
        Self {
            offset,
            halves: [Trigram([first, second, middle]), Trigram([middle, fourth, fifth])],
            frequency: bytes.map(frequency_of).iter().product(),
        }
    }
}

impl Trigram {
    pub fn frequency(self) -> u64 {
        self.0.map(frequency_of).iter().product()
    }

    /// The numbers of all that it stands for: one, and 32 times as many for each byte that is outside the word.
    pub fn numbers(self) -> impl Iterator<Item = usize> {
        let choices = |place: usize| -> Range<usize> {
            self.0[place].map(class_of).map_or(0..CLASSES, |class| class..class + 1)
        };
        let [first, second, third] = [0, 1, 2].map(choices);
        let pairs = third.flat_map(move |third| second.clone().map(move |second| third * CLASSES + second));
        pairs.flat_map(move |pair| first.clone().map(move |first| pair * CLASSES + first))
    }
}

fn frequency_of(byte: Option<u8>) -> u64 {
    match byte.map(|byte| byte.to_ascii_lowercase()) {
        Some(letter @ b'a'..=b'z') => LETTER_FREQUENCIES[usize::from(letter - b'a')].into(),
        Some(b' ') => SPACE_FREQUENCY,
        Some(_) => SIGN_FREQUENCY,
        None => ALL_TEXT,
    }
}

pub fn class_of(byte: u8) -> usize {
    let shift = if matches!(byte, b'@'..=0x7F) { 0 } else { SIGN_SHIFT };
    usize::from(byte.wrapping_add(shift)) % CLASSES
}

/// The number of the trigram at each even place of the first 64 bytes of `text`.
#[inline(always)]
pub fn trigrams_at<S: Simd>(simd: S, text: &[u8]) -> [u16; 32] {
    let (pairs, next_pairs) = (class_pairs(simd, text), class_pairs(simd, text.get(2..).unwrap_or_default()));
    let (earlier, later) = if cfg!(target_endian = "little") { (0, 8) } else { (8, 0) };
    let class = CLASSES as u16 - 1;
    let first = pairs >> earlier & class;
    let second = pairs >> later & class;
    let third = next_pairs >> earlier & class;
    (first | second << CLASS_BITS | third << (2 * CLASS_BITS)).into()
}

/// Two bytes to a lane, each with its class in its low bits.
#[inline(always)]
fn class_pairs<S: Simd>(simd: S, text: &[u8]) -> u16x32<S> {
    let lanes = Lanes::load(simd, text);
    let shifts = lanes.between(b'@', 0x7F).select(u8x64::splat(simd, 0), u8x64::splat(simd, SIGN_SHIFT));
    (lanes.0 + shifts).bitcast()
}
