//! Decoded text together with the map back to the text that it came from.

use std::ops::Range;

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
}

impl Layer {
    pub fn clear(&mut self) {
        self.text.clear();
        self.pieces.clear();
    }

    /// Records that `text[at..at + len]` stands for `source`.
    #[inline(always)]
    pub fn map(&mut self, at: usize, len: usize, source: Range<usize>, codec: Codec) {
        let [at, len, from, to] = [at, len, source.start, source.end].map(|offset| offset as u32);
        self.pieces.push(Piece { at, len, from, to, codec });
    }

    pub fn push(&mut self, decoded: impl IntoIterator<Item = u8>, source: Range<usize>, codec: Codec) {
        let at = self.text.len();
        self.text.extend(decoded);
        self.map(at, self.text.len() - at, source, codec);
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

    /// The stretches of the parent that this layer has changed in more than a quote or a line break.
    pub fn disguised(&self) -> impl Iterator<Item = Range<usize>> {
        let disguises = |piece: &&Piece| match piece.codec {
            Codec::Escape => is_plain(self.text[piece.at as usize]),
            Codec::Gap => piece.len == 0,
            _ => true,
        };
        self.pieces
            .iter()
            .filter(disguises)
            .map(|piece| piece.from as usize..piece.to.max(piece.from + 1) as usize)
    }

    /// Splits `range` by spelling, leaving out gaps.
    pub fn parts(&self, range: Range<usize>) -> impl Iterator<Item = Part> {
        let first = self.pieces.partition_point(|piece| piece.at as usize <= range.start).saturating_sub(1);
        let Range { start, end } = range;
        (first..self.pieces.len())
            .take_while(move |&index| (self.pieces[index].at as usize) < end)
            .flat_map(move |index| {
                let Piece { at, len, from, to, codec } = self.pieces[index];
                let [at, len, from, to] = [at, len, from, to].map(|offset| offset as usize);
                let next = self.pieces.get(index + 1).map_or(self.text.len(), |piece| piece.at as usize);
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
