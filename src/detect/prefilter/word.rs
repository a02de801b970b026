//! What an anchor is spelled like, and which letters it may touch.
//!
//! Short anchors are mostly met inside other words: `lat` in "template", `key` in "keyword". Saying so here spares
//! the rules those places.

use super::stencils::Stencil;
use crate::decode::lanes::ByteSet;

/// The bit in which a letter's two cases differ.
const CASE: u8 = 0x20;

pub struct Word {
    spelling: Box<[u8]>,
    is_exact: bool,
    /// The lower-case letters that may run on into it, and those into which it may run on, unless all may.
    before: Option<ByteSet>,
    after: Option<ByteSet>,
}

impl Word {
    pub fn exact(spelling: &str) -> Self {
        Self { is_exact: true, ..Self::in_any_case(spelling) }
    }

    pub fn in_any_case(spelling: &str) -> Self {
        Self { spelling: spelling.as_bytes().into(), is_exact: false, before: None, after: None }
    }

    /// It starts a word, unless one of these letters is before it. A capital always does, as in `userLat`.
    pub fn starting_word_but_after(self, letters: &[u8]) -> Self {
        Self { before: Some(ByteSet::of(letters)), ..self }
    }

    /// It ends a word, unless one of these letters is after it.
    pub fn ending_word_but_before(self, letters: &[u8]) -> Self {
        Self { after: Some(ByteSet::of(letters)), ..self }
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
        let spells = |seen: &[u8]| {
            if self.is_exact {
                seen.iter().eq(&self.spelling)
            } else {
                seen.eq_ignore_ascii_case(&self.spelling)
            }
        };
        self.has_room_at(text, start) && spells(&text[start..start + self.spelling.len()])
    }

    /// Whether it could stand at `start`, going by the end of the text and by the letters that it would touch.
    pub(super) fn has_room_at(&self, text: &[u8], start: usize) -> bool {
        let end = start + self.spelling.len();
        if end > text.len() {
            return false;
        }
        let is_refused = |neighbour: Option<&u8>, allowed: &ByteSet| {
            neighbour.is_some_and(|&letter| letter.is_ascii_lowercase() & !allowed.has(letter))
        };
        let runs_on = self.before.as_ref().is_some_and(|allowed| {
            text[start].is_ascii_lowercase() & is_refused(text[..start].last(), allowed)
        });
        let runs_into = self
            .after
            .as_ref()
            .is_some_and(|allowed| text[end - 1].is_ascii_alphabetic() & is_refused(text.get(end), allowed));
        !(runs_on | runs_into)
    }

    /// Its bytes around the place that is `offset` bytes into it.
    pub(super) fn stencil(&self, offset: isize) -> Stencil {
        let mask = |byte: u8| if byte.is_ascii_alphabetic() && !self.is_exact { !CASE } else { u8::MAX };
        Stencil::of(self.spelling.iter().map(|&byte| (byte, mask(byte))), offset)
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
