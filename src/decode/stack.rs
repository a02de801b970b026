//! Peels a block into its stack of layers, and maps any place in them back to the block.

use std::ops::Range;

use super::encoded::EncodedRegions;
use super::layer::{Codec, Layer, Seam};
use super::marks::{EDGE, line_around};
use super::{deltas, dumps, escapes, protobuf, radix, wraps};

/// How many encodings deep a value is still found.
pub const MAX_DEPTH: usize = 16;

/// Inside this many JSON strings, a search of the raw bytes still knows an escaped quote. Any deeper is a disguise.
pub const MAX_PLAIN_ESCAPING: usize = 3;

/// One place where a stretch of text runs across rejoined lines.
pub struct Crossing<'t> {
    pub seam: Seam,
    /// The stretch as far as the seam.
    pub before: &'t [u8],
    /// All of the text after the seam.
    pub after: &'t [u8],
    /// Where the second line starts in the block.
    pub source: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Text,
    Json,
    Protobuf,
}

impl Syntax {
    /// Tells JSON from text by how it starts. `[2026-06-01] started` is text.
    pub fn of(head: &[u8]) -> Self {
        let head = head.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(head);
        let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace() && **byte != 0);
        match (marks.next(), marks.next()) {
            (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'"' | b'{' | b'[' | b']')) => Self::Json,
            _ => Self::Text,
        }
    }
}

/// The layers of one block. Reusing it for the next block reuses its memory.
#[derive(Default)]
pub struct Layers {
    pub(super) stack: Vec<Layer>,
    depth: usize,
    /// Something was still encoded below [`MAX_DEPTH`].
    pub too_deep: bool,
}

impl Layers {
    pub fn peel(&mut self, block: &[u8], syntax: Syntax) {
        self.peel_within(block, syntax, std::iter::once(0..block.len()));
    }

    /// Peels only these stretches of the block. Protobuf is always peeled whole.
    pub fn peel_within(
        &mut self,
        block: &[u8],
        syntax: Syntax,
        stretches: impl Iterator<Item = Range<usize>>,
    ) {
        self.stack.resize_with(MAX_DEPTH + 2, Layer::default);
        let top = &mut self.stack[0];
        top.clear();
        top.push([], 0..0, Codec::Verbatim);
        for stretch in stretches {
            if syntax == Syntax::Protobuf {
                break;
            }
            if stretch.start > 0 {
                top.begin(stretch.start);
            }
            match syntax {
                Syntax::Json => escapes::unescape(block, stretch, top),
                _ => top.text.extend_from_slice(&block[stretch]),
            }
        }
        if syntax == Syntax::Protobuf {
            protobuf::extract_strings(block, top);
        }
        for depth in 0..=MAX_DEPTH {
            let (above, below) = self.stack.split_at_mut(depth + 1);
            let (Layer { text: parent, noise, .. }, layer) = (&mut above[depth], &mut below[0]);
            layer.clear();
            let encoded = EncodedRegions::of(parent);
            decode_one_step(parent, &encoded, layer);
            *noise = encoded.noise;
            if depth == 0 {
                deltas::join(parent, layer);
            }
            wraps::join(parent, layer);
            if depth + 1 >= MAX_PLAIN_ESCAPING {
                layer.disguise_all_escapes();
            }
            (self.depth, self.too_deep) = (depth, !layer.text.is_empty());
            if layer.text.is_empty() {
                break;
            }
        }
    }

    pub fn text(&self, depth: usize) -> &[u8] {
        &self.stack[depth].text
    }

    pub fn texts(&self) -> impl Iterator<Item = (usize, &[u8])> {
        (0..=self.depth).map(|depth| (depth, self.text(depth)))
    }

    /// The stretches of a layer that are not the inside of an image, a signature or ciphertext.
    pub fn legible(&self, depth: usize) -> impl Iterator<Item = Range<usize>> {
        let Layer { text, noise, .. } = &self.stack[depth];
        let starts = std::iter::once(0).chain(noise.iter().map(|noise| noise.end));
        starts.zip(noise.iter().map(|noise| noise.start).chain([text.len()])).map(|(start, end)| start..end)
    }

    /// The stretches of the block in which a letter, a digit or a sign is not spelled as itself.
    pub fn disguised(&self) -> impl Iterator<Item = Range<usize>> {
        let in_layer = move |depth: usize| {
            self.stack[depth].disguised.iter().map(move |there| {
                let there = there.start as usize..there.end as usize;
                depth.checked_sub(1).map_or(there.clone(), |above| self.source(above, there))
            })
        };
        (0..=self.depth).flat_map(in_layer)
    }

    /// Whether any lines were rejoined.
    pub fn has_seams(&self) -> bool {
        self.stack[..=self.depth].iter().any(|layer| !layer.seams.is_empty())
    }

    /// Whether `range` of the layer at `depth` is on one of some lines that were rejoined, and did not need that.
    pub fn is_beside_seam(&self, depth: usize, range: Range<usize>) -> bool {
        let Layer { text, seams, .. } = &self.stack[depth];
        let (earlier, later) = seams.split_at(seams.partition_point(|seam| seam.at <= range.start));
        if later.first().is_some_and(|seam| seam.at < range.end) {
            return false;
        }
        let is_in_one_excerpt = |between: Range<usize>| memchr::memchr(EDGE, &text[between]).is_none();
        earlier.last().is_some_and(|seam| is_in_one_excerpt(seam.at..range.start))
            || later.first().is_some_and(|seam| is_in_one_excerpt(range.end..seam.at))
    }

    /// The seams inside `range` of the layer at `depth`, whichever layer made them.
    pub fn crossings(&self, depth: usize, mut range: Range<usize>) -> Vec<Crossing<'_>> {
        let mut crossings = Vec::new();
        for depth in (1..=depth).rev() {
            let layer = &self.stack[depth];
            let later = &layer.seams[layer.seams.partition_point(|seam| seam.at <= range.start)..];
            crossings.extend(later.iter().take_while(|seam| seam.at < range.end).map(|&seam| Crossing {
                seam,
                before: &layer.text[range.start..seam.at],
                after: &layer.text[seam.at..],
                source: self.source(depth, seam.at..seam.at + 1).start,
            }));
            range = layer.source(range);
        }
        crossings
    }

    /// The bytes of the block that spell `range` of the layer at `depth`, from the first to the last.
    pub fn source(&self, depth: usize, range: Range<usize>) -> Range<usize> {
        self.stack[..=depth].iter().rev().fold(range, |range, layer| layer.source(range))
    }
}

/// Fills `layer` with whatever in `parent` is encoded, decoded once.
fn decode_one_step(parent: &[u8], encoded: &EncodedRegions, layer: &mut Layer) {
    let lines = decode_lines(parent, &encoded.marks, layer);
    // What is on a decoded line reaches the next layer with that line.
    let is_taken = |at: usize| {
        lines.get(lines.partition_point(|line| line.end <= at)).is_some_and(|line| line.start <= at)
    };
    let mut done = 0;
    for run in &encoded.runs {
        if run.start >= done && !is_taken(run.start) {
            done = radix::decode_run(parent, run.clone(), layer);
        }
    }
    let mut done = 0;
    for at in encoded.marks.iter().map(|&at| at as usize) {
        match parent[at] {
            b' ' if at >= done => done = dumps::decode(parent, at, layer),
            0 if at >= done => done = radix::decode_utf16(parent, at, layer),
            b'[' if !is_taken(at) => radix::decode_byte_array(parent, at, layer),
            _ => {}
        }
    }
}

/// Decodes each line that holds an escape, and returns those lines.
fn decode_lines(parent: &[u8], marks: &[u32], layer: &mut Layer) -> Vec<Range<usize>> {
    let mut decoded: Vec<Range<usize>> = Vec::new();
    let mut done = 0;
    for at in marks.iter().map(|&at| at as usize) {
        if at < done || !escapes::starts_escape(&parent[at..]) {
            continue;
        }
        let line = line_around(parent, at);
        done = line.end;
        let Some(decode) = escapes::decoder_for(&parent[line.clone()]) else { continue };
        match decoded.last() {
            Some(previous) if previous.end + 1 == line.start => layer.text.push(parent[previous.end]),
            _ => layer.begin(line.start),
        }
        decode(parent, line.clone(), layer);
        decoded.push(line);
    }
    decoded
}
