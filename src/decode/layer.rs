//! Decoded text together with the map back to the text that it came from.

use std::ops::Range;

use super::lanes::ones;
use super::{EDGE, is_plain};

/// How a stretch of a layer is spelled in its parent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Verbatim,
    /// Dropped from the parent (a colour code), or added between two excerpts.
    Gap,
    /// One character: `\n`, `\u00e9`, `%3D`.
    Escape,
    Base64,
    Hex,
    /// ASCII with a zero byte after each character.
    Utf16,
    /// One byte as a decimal number.
    Decimal,
}

/// `text[at..at + len]` stands for `parent[from..to]`. What follows, up to the next piece, is verbatim from `to`.
#[derive(Debug, Clone, Copy)]
struct Piece {
    at: u32,
    len: u32,
    from: u32,
    to: u32,
    codec: Codec,
    /// A log has millions of `\n` and `\"`. Each further one that starts within 64 bytes of `from` is only a bit here.
    more_escapes: u64,
}

impl Piece {
    /// Itself, and a piece for each of its further escapes.
    fn unfolded(self) -> impl Iterator<Item = Self> {
        let further = (1..).zip(ones(self.more_escapes)).map(move |(dropped, offset)| {
            let from = self.from + offset as u32;
            Self { at: self.at + offset as u32 - dropped, from, to: from + 2, ..self }
        });
        std::iter::once(self).chain(further)
    }
}

/// The share of a range that has one spelling.
#[derive(Debug, Clone)]
pub struct Part {
    pub there: Range<usize>,
    pub codec: Codec,
    /// Where the piece that holds this part starts, here and there. Groups are counted from it.
    pub origin: (usize, usize),
    pub piece_end: usize,
}

#[derive(Default)]
pub struct Layer {
    pub text: Vec<u8>,
    pieces: Vec<Piece>,
    /// The stretches of the parent that this layer has changed in more than a quote or a line break.
    pub disguised: Vec<Range<u32>>,
    /// The insides of the strings that are nothing but noise in base64.
    pub noise: Vec<Range<usize>>,
}

impl Layer {
    pub fn clear(&mut self) {
        self.text.clear();
        self.pieces.clear();
        self.disguised.clear();
        self.noise.clear();
    }

    /// Records that the text from `at` is the parent from `from`, less the backslashes of these two-byte escapes.
    #[inline(always)]
    pub fn map_escapes(&mut self, at: usize, from: usize, backslashes: u64) {
        let (first, len) = (backslashes.trailing_zeros() % 64, self.pieces.len());
        let (at, from, more_escapes) = (at as u32 + first, from as u32 + first, backslashes >> first & !1);
        // Pushed and taken back, because the processor cannot predict whether there are any.
        self.pieces.push(Piece { at, len: 1, from, to: from + 2, codec: Codec::Escape, more_escapes });
        self.pieces.truncate(len + usize::from(backslashes != 0));
    }

    pub fn push(&mut self, decoded: impl IntoIterator<Item = u8>, source: Range<usize>, codec: Codec) {
        let at = self.text.len();
        self.text.extend(decoded);
        let [at, len, from, to] =
            [at, self.text.len() - at, source.start, source.end].map(|offset| offset as u32);
        self.pieces.push(Piece { at, len, from, to, codec, more_escapes: 0 });
        let disguises = match codec {
            Codec::Escape => is_plain(self.text[at as usize]),
            Codec::Gap => len == 0,
            _ => true,
        };
        self.disguised.extend(disguises.then_some(from..to.max(from + 1)));
    }

    /// Starts an excerpt at `from` in the parent. No match runs from one excerpt into the next.
    pub fn begin(&mut self, from: usize) {
        self.push([EDGE], from..from, Codec::Gap);
    }

    /// Continues the current excerpt with `parent[range]`, wherever that is.
    pub fn append(&mut self, parent: &[u8], range: Range<usize>) {
        self.push([], range.start..range.start, Codec::Gap);
        self.text.extend_from_slice(&parent[range]);
    }

    /// Splits `range` by spelling, leaving out gaps.
    pub fn parts(&self, range: Range<usize>) -> impl Iterator<Item = Part> {
        let first = self.pieces.partition_point(|piece| piece.at as usize <= range.start).saturating_sub(1);
        let Range { start, end } = range;
        let mut pieces = self.pieces[first..].iter().flat_map(|piece| piece.unfolded()).peekable();
        let with_next = std::iter::from_fn(move || {
            Some((pieces.next()?, pieces.peek().map_or(self.text.len(), |next| next.at as usize)))
        });
        with_next
            .take_while(move |(piece, _)| (piece.at as usize) < end)
            .flat_map(|(Piece { at, len, from, to, codec, .. }, next)| {
                let [at, len, from, to] = [at, len, from, to].map(|offset| offset as usize);
                [(at..at + len, from..to, codec), (at + len..next, to..to + next - at - len, Codec::Verbatim)]
            })
            .filter_map(move |(piece, source, codec)| {
                let here = piece.start.max(start)..piece.end.min(end);
                if here.is_empty() {
                    return None;
                }
                let (skip, take) = (here.start - piece.start, here.end - piece.start);
                let (skip, take) = match codec {
                    Codec::Gap => return None,
                    Codec::Verbatim => (skip, take),
                    Codec::Escape | Codec::Decimal => (0, source.len()),
                    Codec::Base64 => (skip * 4 / 3, (take * 4).div_ceil(3)),
                    Codec::Hex | Codec::Utf16 => (skip * 2, take * 2),
                };
                let there = source.start + skip..source.end.min(source.start + take);
                Some(Part { there, codec, origin: (piece.start, source.start), piece_end: piece.end })
            })
    }
}
