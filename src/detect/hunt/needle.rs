//! A value to search for, and what counts as a copy of it.

use std::ops::Range;

use bstr::ByteSlice;

use super::samples::{MIN_FRAGMENT, Sample};
use super::trail::Trail;
use super::{pieces, spellings};
use crate::detect::heuristics::appearance;
use crate::model::Secret;

/// The shortest start of a value that counts as a copy, beyond its fixed prefix.
const MIN_START: usize = 12;
/// The same where an ellipsis shows that it was cut.
const MIN_ELIDED: usize = 8;
/// A shorter value counts only whole, and as a word of its own.
pub const MIN_UNMISTAKABLE: usize = 12;

/// A value to search for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Needle {
    pub value: Secret,
    /// How much of its start it shares with every value of its kind. That part alone is no copy.
    pub fixed: usize,
    /// The user gave it, so even a short one counts in the middle of a word, as it would for grep.
    pub is_asked: bool,
}

impl Needle {
    /// Itself, and the same value as other programs write it.
    pub fn spellings(&self) -> Vec<Self> {
        let others = spellings::others(self.value.expose()).into_iter();
        [self.clone()]
            .into_iter()
            .chain(others.map(|bytes| Self { value: Secret::new(&bytes), ..*self }))
            .collect()
    }

    /// What it stands for, if some of its characters are escapes.
    pub fn unescaped(&self) -> Vec<Secret> {
        spellings::unescaped(self.value.expose()).iter().map(|bytes| Secret::new(bytes)).collect()
    }
}

/// A needle, made ready for a search.
pub struct Target {
    value: Secret,
    fixed: usize,
    is_asked: bool,
    /// A piece of it is still recognisably this value. A passphrase's words are not.
    pub is_divisible: bool,
}

impl Target {
    pub fn new(Needle { value, fixed, is_asked }: Needle) -> Self {
        let len = value.expose().len();
        let fixed = fixed.min(len.saturating_sub(MIN_START));
        let is_divisible = len >= MIN_UNMISTAKABLE && appearance::has_few_words(&value.expose()[fixed..]);
        Self { value, fixed, is_asked, is_divisible }
    }

    pub fn value(&self) -> &[u8] {
        self.value.expose()
    }

    /// The samples from which any copy can be followed, when the value is spelled as `bytes`.
    pub fn samples(&self, owner: usize, bytes: &[u8]) -> impl Iterator<Item = Sample> {
        let starts = self.fixed.saturating_sub(MIN_START - MIN_ELIDED)..=self.fixed;
        Sample::all_of(owner, bytes, starts, self.is_divisible)
    }

    /// The samples that only show where the rest of a long value is.
    pub fn waymarks(&self, owner: usize, bytes: &[u8]) -> impl Iterator<Item = Sample> {
        Sample::waymarks(owner, bytes, if self.is_divisible { self.fixed } else { bytes.len() })
    }

    /// Whether what `trail` has covered in `text` is enough to be a copy.
    pub fn is_copy(&self, text: &[u8], trail: &Trail) -> bool {
        let value = self.value();
        // Either exactly as written, or all in lower case as a search index keeps it.
        let mut seen = trail.pieces.iter().flat_map(|piece| &text[piece.clone()]);
        let is_exact = seen.clone().eq(&value[trail.covers.clone()]);
        if !is_exact && seen.any(u8::is_ascii_uppercase) {
            return false;
        }
        let is_whole = trail.covers.len() == value.len();
        let (start, end) = (trail.pieces[0].start, trail.pieces[trail.pieces.len() - 1].end);
        if value.len() < MIN_UNMISTAKABLE {
            let is_in_word = pieces::is_inside_word(text, start) || pieces::is_inside_word(text, end);
            return is_whole && (!is_in_word || self.is_asked && is_exact);
        }
        let mut gaps = trail.pieces.windows(2).map(|pair| &text[pair[0].end..pair[1].start]);
        if is_whole && !gaps.any(pieces::parts_two_strings) {
            return true;
        }
        // Text that goes on differently is another value that happens to share this stretch.
        let is_inside_character = |at: usize| matches!(text.get(at), Some(0x80..=0xBF));
        let goes_on = is_inside_character(start)
            || is_inside_character(end)
            || trail.covers.start > 0 && pieces::is_inside_word(text, start)
            || trail.covers.end < value.len() && pieces::is_inside_word(text, end);
        if goes_on {
            return false;
        }
        // Pieces that mean nothing apart, such as two numbers in neighbouring fields, do not add up.
        let mut offset = trail.covers.start;
        trail.pieces.iter().any(|piece| {
            offset += piece.len();
            self.is_distinctive(offset - piece.len()..offset, &text[piece.end..])
        })
    }

    /// Whether the stretch `covers` of the value is a copy by itself. `after` is the text that follows it.
    fn is_distinctive(&self, covers: Range<usize>, after: &[u8]) -> bool {
        let own = &self.value()[covers.start.max(self.fixed).min(covers.end)..covers.end];
        let is_elided = covers.start == 0
            && covers.len() >= MIN_START
            && ["...", "…"].iter().any(|mark| after.starts_with_str(mark));
        if is_elided {
            return own.len() >= if self.is_divisible { MIN_ELIDED } else { MIN_START };
        }
        let shortest = if covers.start <= self.fixed { MIN_START } else { MIN_FRAGMENT };
        self.is_divisible && own.len() >= shortest && pieces::is_unmistakable(own)
    }
}
