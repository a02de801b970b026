//! What an anchor is spelled like, and which letters it may touch.
//!
//! Short anchors are mostly met inside other words: `lat` in "template", `key` in "keyword". Saying so here spares
//! the rules those places. Without the stencil, which tests sixteen bytes at once, a scan of real text takes a sixth longer.

use crate::decode::lanes::ByteSet;

/// The bit in which a letter's two cases differ.
const CASE: u8 = 0x20;

pub struct Word {
    spelling: Box<[u8]>,
    is_exact: bool,
    /// The lower-case letters that may run on into it, and those into which it may run on.
    before: ByteSet,
    after: ByteSet,
}

impl Word {
    pub fn exact(spelling: &str) -> Self {
        Self { is_exact: true, ..Self::in_any_case(spelling) }
    }

    pub fn in_any_case(spelling: &str) -> Self {
        let any = ByteSet::LOWER_CASE;
        Self { spelling: spelling.as_bytes().into(), is_exact: false, before: any, after: any }
    }

    /// It starts a word, unless one of these letters is before it. A capital always does, as in `userLat`.
    pub fn starting_word_but_after(self, letters: &[u8]) -> Self {
        Self { before: ByteSet::of(letters), ..self }
    }

    /// It ends a word, unless one of these letters is after it.
    pub fn ending_word_but_before(self, letters: &[u8]) -> Self {
        Self { after: ByteSet::of(letters), ..self }
    }

    pub(super) fn spelling(&self) -> &[u8] {
        &self.spelling
    }

    /// Each place in `text` at which it starts.
    pub(super) fn starts_in(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        let first = self.spelling[0];
        let other_case = if first.is_ascii_alphabetic() && !self.is_exact { first ^ CASE } else { first };
        memchr::memchr2_iter(first, other_case, text).filter(|&start| self.is_at(text, start))
    }

    pub(super) fn is_at(&self, text: &[u8], start: usize) -> bool {
        let end = start + self.spelling.len();
        let Some(seen) = text.get(start..end) else { return false };
        let is_refused = |neighbour: Option<&u8>, allowed: &ByteSet| {
            neighbour.is_some_and(|&letter| letter.is_ascii_lowercase() & !allowed.has(letter))
        };
        let is_inside_word = text[start].is_ascii_lowercase()
            & is_refused(text[..start].last(), &self.before)
            | text[end - 1].is_ascii_alphabetic() & is_refused(text.get(end), &self.after);
        !is_inside_word
            && if self.is_exact {
                seen.iter().eq(&self.spelling)
            } else {
                seen.eq_ignore_ascii_case(&self.spelling)
            }
    }

    /// Its bytes around the place that is `offset` bytes into it.
    pub(super) fn stencil(&self, offset: isize) -> Stencil {
        let (mut bytes, mut mask) = ([0; 16], [0; 16]);
        for (place, &byte) in (Stencil::BEHIND as isize - offset..).zip(&self.spelling) {
            if let Ok(place @ ..16) = usize::try_from(place) {
                mask[place] = if byte.is_ascii_alphabetic() && !self.is_exact { !CASE } else { u8::MAX };
                bytes[place] = byte & mask[place];
            }
        }
        Stencil { bytes: u128::from_le_bytes(bytes), mask: u128::from_le_bytes(mask) }
    }
}

/// The bits that sixteen bytes around some place must have, so that one comparison tests them all.
#[derive(Clone, Copy)]
pub(super) struct Stencil {
    bytes: u128,
    mask: u128,
}

impl Stencil {
    /// How many of the bytes are before the place.
    const BEHIND: usize = 6;

    /// The bytes around `at`, with zeros beyond the text's ends.
    #[inline(always)]
    pub fn read(text: &[u8], at: usize) -> u128 {
        match text.get(at.wrapping_sub(Self::BEHIND)..).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => u128::from_le_bytes(bytes),
            None => Self::read_near_end(text, at),
        }
    }

    #[cold]
    fn read_near_end(text: &[u8], at: usize) -> u128 {
        let byte = |index: usize| *text.get((at + index).wrapping_sub(Self::BEHIND)).unwrap_or(&0);
        u128::from_le_bytes(std::array::from_fn(byte))
    }

    pub fn fits(self, seen: u128) -> bool {
        seen & self.mask == self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_may_touch_only_the_letters_that_it_names() {
        let word = Word::in_any_case("lat").starting_word_but_after(b"o").ending_word_but_before(b"i");
        let is_in = |text: &str| word.is_at(text.as_bytes(), text.to_lowercase().find("lat").unwrap());
        assert_eq!(["lat", "geolat", "latitude", "userLat", "latLng", "_LAT_"].map(is_in), [true; 6]);
        assert_eq!(["flat", "late", "Later"].map(is_in), [false; 3]);
    }
}
