//! Carries a replacement from the layer where a value was found down to the bytes of the block.

use std::ops::Range;

use super::Layers;
use super::layer::{Codec, Layer, Part};
use super::radix::{BASE64, SEXTETS};

/// A byte to store at an offset.
type Put = (usize, u8);

impl Layers {
    /// Replaces `range` of the layer at `depth` in `block`, keeping the block's length. `marker` makes
    /// filler of a given length, out of bytes that need no escaping. Returns the bytes that may have changed.
    ///
    /// An escape is simply filled over, as wide as it is on disk. Base64, hex and the like are encoded
    /// again, so that the text around the value still decodes.
    pub fn overwrite(
        &mut self,
        block: &mut [u8],
        depth: usize,
        range: Range<usize>,
        marker: impl Fn(usize) -> Vec<u8>,
    ) -> Range<usize> {
        let span = self.source(depth, range.clone());
        let mut ranges = vec![range];
        let mut puts = None;
        for depth in (0..=depth).rev() {
            let (above, here) = self.stack.split_at_mut(depth);
            let (layer, parent) = (&mut here[0], above.last().map_or(&*block, |layer| &layer.text));
            if puts.is_none() {
                let parts: Vec<Part> = ranges.iter().flat_map(|range| layer.parts(range.clone())).collect();
                if parts
                    .iter()
                    .all(|part| matches!(part.codec, Codec::Verbatim | Codec::Escape | Codec::Entity))
                {
                    ranges = parts.into_iter().map(|part| part.there).collect();
                    continue;
                }
                puts = Some(fill(&layer.text, &ranges, &marker));
            }
            puts = puts.map(|puts: Vec<Put>| encode(layer, parent, &puts));
        }
        for (at, byte) in puts.unwrap_or_else(|| fill(block, &ranges, &marker)) {
            block[at] = byte;
        }
        span
    }
}

/// Spreads one marker over `ranges`. Line breaks stay.
fn fill(text: &[u8], ranges: &[Range<usize>], marker: impl Fn(usize) -> Vec<u8>) -> Vec<Put> {
    let offsets: Vec<usize> =
        ranges.iter().cloned().flatten().filter(|&at| !matches!(text[at], b'\n' | b'\r')).collect();
    let filler = marker(offsets.len());
    offsets.into_iter().zip(filler).collect()
}

/// Applies `puts` to `layer`, and returns the changes to `parent` that spell the result.
fn encode(layer: &mut Layer, parent: &[u8], puts: &[Put]) -> Vec<Put> {
    for &(at, byte) in puts {
        layer.text[at] = byte;
    }
    let mut spelled: Vec<Put> = puts
        .iter()
        .filter_map(|&(at, byte)| Some((layer.mirrored(at..at + 1).next()?.start, byte)))
        .collect();
    for (part, byte) in puts.iter().filter_map(|&(at, byte)| Some((layer.parts(at..at + 1).next()?, byte))) {
        let there = part.there.clone();
        match part.codec {
            Codec::Verbatim | Codec::Utf16 => spelled.push((there.start, byte)),
            // `\/` has no digits to change. Only `?` and non-ASCII text put a slash in base64.
            Codec::Escape if there.len() == 2 => {}
            Codec::Escape | Codec::Hex => {
                let upper =
                    part.codec == Codec::Escape || parent[there.clone()].iter().any(u8::is_ascii_uppercase);
                let digits = if upper { format!("{byte:02X}") } else { format!("{byte:02x}") };
                spelled.extend((there.end - 2..).zip(digits.bytes()));
            }
            Codec::Decimal => {
                // Only a digit of hex or base64 can be too wide, and its capital is a digit too.
                let byte = if there.len() < 3 && byte >= 100 { byte.to_ascii_uppercase() } else { byte };
                let number = format!("{byte:>0$}", there.len());
                spelled.extend(there.zip(number.bytes()));
            }
            Codec::Base64 => spelled.extend(there.filter_map(|at| {
                let sextet = sextet_at(&layer.text[part.origin.0..part.piece_end], at - part.origin.1);
                (sextet != SEXTETS[usize::from(parent[at])]).then_some((at, BASE64[usize::from(sextet)]))
            })),
            // A reference in base64 spells `+`, `/` or `=`, and has no room for a letter. One digit of the value stays.
            Codec::Entity | Codec::Gap => {}
        }
    }
    spelled
}

fn sextet_at(bytes: &[u8], index: usize) -> u8 {
    let (byte, bit) = (index * 6 / 8, index * 6 % 8);
    let pair = u16::from_be_bytes([bytes[byte], bytes.get(byte + 1).copied().unwrap_or(0)]);
    (pair >> (10 - bit)) as u8 & 63
}
