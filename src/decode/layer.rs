//! Decoded text together with the map back to the text that it came from.
//!
//! The map lists only the places where the two differ. Between those, both move on by one byte at a time:
//!
//! ```text
//! offset    0123456789012
//! parent    pw%3Dab%21cd
//! layer     pw=ab!cd
//!
//! pieces    layer 2..3 is parent 2..5, an escape
//!           layer 5..6 is parent 7..10, an escape
//! ```
//!
//! To map `b!c`, at 4..7, [`Layer::parts`] starts from the last piece before it. That ends at 3 here and at 5 there,
//! so `b` is at 6. `!` is the second piece, 7..10, and `c` follows it at 10. Together they are 6..11 of the parent,
//! which is a layer too, and so the same is done again until the offsets are the block's.

use std::ops::Range;

use super::EDGE;

/// About one line. What is decoded again for a disguise reaches much further than this anyway.
const MAX_GAP_IN_DISGUISE: u32 = 128;

/// How a stretch of a layer is spelled in its parent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Verbatim,
    /// Dropped from the parent (a colour code), or added between two excerpts.
    Gap,
    /// One character: `\n`, `\u00e9`, `%3D`.
    Escape,
    /// One character in HTML: `&quot;`.
    Entity,
    Base64,
    Hex,
    /// Latin letters with a zero byte after each character.
    Utf16,
    /// One byte as a decimal number.
    Decimal,
}

/// `text[at..at + len]` stands for `parent[from..to]`. What follows, up to the next piece, is verbatim from `to`
/// but for short escapes.
#[derive(Debug, Clone, Copy)]
struct Piece {
    at: u32,
    len: u32,
    from: u32,
    to: u32,
    codec: Codec,
    /// How many of the layer's short escapes come before it.
    escapes_before: u32,
}

/// `text[here]` stands a second time in the parent, verbatim, from `there` on.
struct Mirror {
    here: Range<usize>,
    there: usize,
}

/// A place where a line break was taken out, because the line seemed to be wrapped.
#[derive(Debug, Clone, Copy)]
pub struct Seam {
    /// Where the second line starts in the layer.
    pub at: usize,
    /// How wide the first line was.
    pub width: usize,
    /// That line was long, and as wide as one of its neighbours.
    pub is_regular: bool,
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
    /// Where each `\n`, `\"` and the like is in the text. A log has millions, so they are not pieces.
    short_escapes: Vec<u32>,
    mirrors: Vec<Mirror>,
    /// In the order of the text.
    pub seams: Vec<Seam>,
    /// The stretches of the parent that this layer has changed in more than JSON must: a quote, a line break or an accent.
    pub disguised: Vec<Range<u32>>,
    /// How many of those there were when the current excerpt began.
    disguised_before_excerpt: usize,
    /// The insides of the strings that are nothing but noise in base64.
    pub noise: Vec<Range<usize>>,
}

impl Layer {
    pub fn clear(&mut self) {
        self.text.clear();
        self.pieces.clear();
        self.short_escapes.clear();
        self.mirrors.clear();
        self.seams.clear();
        self.disguised.clear();
        self.disguised_before_excerpt = 0;
        self.noise.clear();
    }

    /// Appends text that is verbatim but for the short escapes at these offsets in it.
    pub fn push_unescaped(&mut self, text: &[u8], escapes: &[u32]) {
        let start = self.text.len() as u32;
        self.short_escapes.extend(escapes.iter().map(|at| start + at));
        self.text.extend_from_slice(text);
    }

    pub fn push(&mut self, decoded: impl IntoIterator<Item = u8>, source: Range<usize>, codec: Codec) {
        let at = self.text.len();
        self.text.extend(decoded);
        let [at, len, from, to, escapes_before] =
            [at, self.text.len() - at, source.start, source.end, self.short_escapes.len()]
                .map(|offset| offset as u32);
        self.pieces.push(Piece { at, len, from, to, codec, escapes_before });
        let disguises = match codec {
            Codec::Verbatim => len > 0,
            Codec::Escape => !is_usual_escape(&self.text[at as usize..], to - from),
            Codec::Gap => len == 0,
            _ => true,
        };
        if disguises {
            self.disguise(from..to.max(from + 1));
        }
    }

    /// Neighbours in one excerpt become one stretch, because each has to be mapped back to the block.
    fn disguise(&mut self, there: Range<u32>) {
        match self.disguised[self.disguised_before_excerpt..].last_mut() {
            Some(last) if (last.end..last.end + MAX_GAP_IN_DISGUISE).contains(&there.start) => {
                last.end = there.end
            }
            _ => self.disguised.push(there),
        }
    }

    /// Counts even the quotes, line breaks and accents of this layer among its disguises.
    pub fn disguise_all_escapes(&mut self) {
        let escapes = self.parts(0..self.text.len()).filter(|part| part.codec == Codec::Escape);
        let sources: Vec<_> = escapes.map(|part| part.there.start as u32..part.there.end as u32).collect();
        self.disguised.extend(sources);
    }

    /// Says that the next `len` bytes stand a second time in the parent, from `there` on.
    pub fn mirror(&mut self, len: usize, there: usize) {
        self.mirrors.push(Mirror { here: self.text.len()..self.text.len() + len, there });
    }

    /// The stretches of the parent that repeat `range`.
    pub fn mirrored(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.mirrors.partition_point(|mirror| mirror.here.end <= range.start);
        self.mirrors[first..].iter().take_while(move |mirror| mirror.here.start < range.end).map(
            move |Mirror { here, there }| {
                there + range.start.saturating_sub(here.start)..there + range.end.min(here.end) - here.start
            },
        )
    }

    /// Starts an excerpt at `from` in the parent. No match runs from one excerpt into the next.
    pub fn begin(&mut self, from: usize) {
        self.disguised_before_excerpt = self.disguised.len();
        self.push([EDGE], from..from, Codec::Gap);
    }

    /// Continues the current excerpt with `parent[range]`, wherever that is.
    pub fn append(&mut self, parent: &[u8], range: Range<usize>) {
        self.push([], range.start..range.start, Codec::Gap);
        self.text.extend_from_slice(&parent[range]);
    }

    /// The number of the piece that holds the offset `at`, or that it follows.
    fn piece_at(&self, at: usize) -> usize {
        self.pieces.partition_point(|piece| piece.at as usize <= at).saturating_sub(1)
    }

    /// The short escapes between the piece at `index` and the next.
    fn escapes_after(&self, index: usize) -> &[u32] {
        let end =
            self.pieces.get(index + 1).map_or(self.short_escapes.len(), |next| next.escapes_before as usize);
        &self.short_escapes[self.pieces[index].escapes_before as usize..end]
    }

    /// The piece at `index` and one for each short escape after it, less those that are over before `start`.
    fn unfolded(&self, index: usize, start: usize) -> impl Iterator<Item = Piece> {
        let piece = self.pieces[index];
        let escapes = self.escapes_after(index);
        let over = escapes.partition_point(|&at| at as usize <= start).saturating_sub(1);
        let unfolded = (over as u32..).zip(&escapes[over..]).map(move |(earlier, &at)| {
            let from = piece.to + (at - piece.at - piece.len) + earlier;
            Piece { at, len: 1, from, to: from + 2, codec: Codec::Escape, ..piece }
        });
        (over == 0).then_some(piece).into_iter().chain(unfolded)
    }

    /// The bytes of the parent that spell `range`, from the first to the last.
    pub fn source(&self, range: Range<usize>) -> Range<usize> {
        if let Some(source) = self.source_between_pieces(range.clone()) {
            return source;
        }
        let mut parts = self.parts(range.clone()).map(|part| part.there).chain(self.mirrored(range));
        let first = parts.next().unwrap_or_default();
        parts.fold(first, |span, part| span.start.min(part.start)..span.end.max(part.end))
    }

    /// The same for the usual range, which has only short escapes in it. Each of those is one byte longer in the parent.
    fn source_between_pieces(&self, range: Range<usize>) -> Option<Range<usize>> {
        let index = self.piece_at(range.start);
        let piece = self.pieces.get(index)?;
        let start = (piece.at + piece.len) as usize;
        let end = self.pieces.get(index + 1).map_or(self.text.len(), |next| next.at as usize);
        if range.is_empty() || range.start < start || range.end > end || !self.mirrors.is_empty() {
            return None;
        }
        let escapes = self.escapes_after(index);
        let in_parent = |at: usize| {
            piece.to as usize + at - start + escapes.partition_point(|&escape| (escape as usize) < at)
        };
        Some(in_parent(range.start)..in_parent(range.end))
    }

    /// Splits `range` by spelling, leaving out gaps.
    pub fn parts(&self, range: Range<usize>) -> impl Iterator<Item = Part> {
        let first = self.piece_at(range.start);
        let Range { start, end } = range;
        let mut pieces =
            (first..self.pieces.len()).flat_map(move |index| self.unfolded(index, start)).peekable();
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
                    Codec::Escape | Codec::Entity | Codec::Decimal => (0, source.len()),
                    Codec::Base64 => (skip * 4 / 3, (take * 4).div_ceil(3)),
                    Codec::Hex | Codec::Utf16 => (skip * 2, take * 2),
                };
                let there = source.start + skip..source.end.min(source.start + take);
                Some(Part { there, codec, origin: (piece.start, source.start), piece_end: piece.end })
            })
    }
}

/// Whether an escape of `width` bytes is how a JSON writer spells `decoded`: `\"`, `\u001b` or `\u00e9`, but not `%22`.
fn is_usual_escape(decoded: &[u8], width: u32) -> bool {
    match decoded {
        [b'"' | b'\\' | b'\n' | b'\r' | b'\t'] => width == 2,
        [b' '..=b'~'] => false,
        _ => width >= 6,
    }
}

#[cfg(test)]
mod tests {
    use crate::decode::{Layers, Syntax};

    #[test]
    fn a_range_maps_back_through_every_layer() {
        let block = br#"{"url":"\tpw%3Dab%21cd"}"#;
        let mut layers = Layers::default();
        layers.peel(block, Syntax::Json);
        let at = memchr::memmem::find(layers.text(1), b"b!c").unwrap();
        assert_eq!(&block[layers.source(1, at..at + 3)], b"b%21c");
    }
}
