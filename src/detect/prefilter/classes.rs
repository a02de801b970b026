//! Puts bytes into 32 classes, so that a table with an entry for each fits in a register.

use fearless_simd::{prelude::*, u8x64};

use crate::decode::EDGE;
use crate::decode::lanes::Lanes;

pub const CLASSES: usize = 32;

/// The class of each byte from `first` on. Letters in either case are 1 to 26. Other bytes are grouped so that the
/// numbers and punctuation of ordinary text seldom look like a word, and a few join a rare letter.
const fn classes_from(first: u8) -> [u8; CLASSES] {
    let (mut classes, mut index) = ([0; CLASSES], 0);
    while index < CLASSES {
        classes[index] = match first + index as u8 {
            byte @ (b'@'..=b'Z' | b'_') => byte & 31,
            b')' => b'j' & 31,
            b'0' => b'q' & 31,
            b'1' => b'z' & 31,
            b'/' | b':' | b'+' => 28,
            b'-' | b'.' => 29,
            b'2'..=b'9' => 30,
            _ => 27,
        };
        index += 1;
    }
    classes
}

/// The bytes of other scripts count as letters. As signs, their words would look like the punctuation of any JSON.
const LAST_LETTER: u8 = EDGE - 1;

const SIGNS: [u8; CLASSES] = classes_from(b' ');
const LETTERS: [u8; CLASSES] = classes_from(b'@');

/// Roughly how often each class comes up in prose, code and ids.
pub const FREQUENCIES: [u8; CLASSES] =
    [1, 11, 3, 6, 6, 18, 5, 3, 4, 10, 3, 2, 8, 5, 10, 9, 5, 5, 10, 11, 14, 5, 2, 2, 3, 3, 4, 90, 9, 6, 18, 4];

pub fn class_of(byte: u8) -> usize {
    let table = if matches!(byte, b'@'..=LAST_LETTER) { &LETTERS } else { &SIGNS };
    table[usize::from(byte) % CLASSES].into()
}

#[inline(always)]
pub fn classes_of<S: Simd>(lanes: Lanes<S>) -> u8x64<S> {
    let low = Lanes(lanes.0 & 31);
    lanes.between(b'@', LAST_LETTER).select(low.look_up(&LETTERS), low.look_up(&SIGNS))
}
