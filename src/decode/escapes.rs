//! Backslash escapes, terminal colour codes and percent-encoding.
//!
//! None of these keeps state from one byte to the next. That is what makes a torn line, a lone
//! surrogate or a block that starts in the middle of a string ordinary text.

use std::ops::Range;

use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64};
use memchr::{memchr, memchr_iter, memrchr};

use super::EDGE;
use super::lanes::Lanes;
use super::layer::{Codec, Layer};
use super::runs::skip_while;

pub const ESC: u8 = 0x1B;

/// A line this long may be the middle of a string whose quotes are out of sight.
const LONG_LINE: usize = 256;

type Decoder = fn(&[u8], Range<usize>, &mut Layer);

/// The outermost of the encodings in `line`. The others get their turn in the next layer.
pub fn decoder_for(line: &[u8]) -> Option<Decoder> {
    if has_string_escapes(line) {
        Some(unescape)
    } else if memchr(ESC, line).is_some() {
        Some(strip_colours)
    } else if memchr_iter(b'%', line).any(|at| hex_byte(&line[at + 1..]).is_some()) {
        Some(decode_percent)
    } else {
        None
    }
}

fn has_string_escapes(line: &[u8]) -> bool {
    let quoted = match (memchr(b'"', line), memrchr(b'"', line)) {
        _ if line.len() >= LONG_LINE => line,
        (Some(first), Some(last)) => &line[first.saturating_sub(1)..=last],
        _ => return false,
    };
    memchr_iter(b'\\', quoted).any(|at| escape(&quoted[at..]).is_some())
}

/// Decodes escapes and turns each unescaped quote into an [`EDGE`].
pub fn unescape(parent: &[u8], range: Range<usize>, layer: &mut Layer) {
    dispatch!(Level::new(), simd => unescape_with(simd, &parent[..range.end], range.start, layer));
}

#[inline(always)]
fn unescape_with<S: Simd>(simd: S, source: &[u8], mut read: usize, layer: &mut Layer) {
    while read < source.len() {
        let lanes = Lanes::load(simd, &source[read..]);
        let backslashes = escape_starts(lanes.is(b'\\').to_bitmask());
        let (quotes, n, r, t) = (lanes.is(b'"'), lanes.is(b'n'), lanes.is(b'r'), lanes.is(b't'));
        let common = (quotes | n | r | t | lanes.is(b'\\')).to_bitmask() >> 1;

        // All 64 bytes are decoded at once, and then cut off at the first escape of another kind.
        let escaped = mask8x64::from_bitmask(simd, backslashes << 1);
        let mut decoded = (quotes & !escaped).select(u8x64::splat(simd, EDGE), lanes.0);
        for (letter, meaning) in [(n, b'\n'), (r, b'\r'), (t, b'\t')] {
            decoded = (letter & escaped).select(u8x64::splat(simd, meaning), decoded);
        }
        let decoded: [u8; 64] = decoded.compress(mask8x64::from_bitmask(simd, !backslashes)).into();
        let mut append = |width: usize, backslashes: u64| {
            let at = layer.text.len();
            layer.map_escapes(at, read, backslashes);
            layer.text.extend_from_slice(&decoded);
            layer.text.truncate(at + width - backslashes.count_ones() as usize);
        };
        match (backslashes & !common).trailing_zeros() as usize {
            64 => {
                append(64.min(source.len() - read), backslashes);
                read += 64;
            }
            other => {
                append(other, backslashes & !(u64::MAX << other));
                read = decode_escape(source, read + other, layer);
            }
        }
    }
}

/// Of a mask of backslashes, those that the one before does not escape: the first of each run, the third, and so on.
#[inline(always)]
fn escape_starts(backslashes: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let firsts = backslashes & !(backslashes << 1);
    // Adding a run's first bit to it clears that run.
    let from_even = backslashes & !backslashes.wrapping_add(firsts & EVEN);
    from_even & EVEN | backslashes & !from_even & !EVEN
}

/// Decodes the escape at `at`, or keeps a backslash that starts none. Returns where it ends.
fn decode_escape(source: &[u8], at: usize, layer: &mut Layer) -> usize {
    let Some((character, width)) = escape(&source[at..]) else {
        layer.text.push(b'\\');
        return at + 1;
    };
    layer.push(character.encode_utf8(&mut [0; 4]).bytes(), at..at + width, Codec::Escape);
    at + width
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    let character = match *text.get(1)? {
        same @ (b'"' | b'\\' | b'/') => char::from(same),
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\x08',
        b'f' => '\x0C',
        _ => return numeric_escape(text),
    };
    Some((character, 2))
}

fn numeric_escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |text: &[u8]| {
        let digits = text.strip_prefix(b"\\u")?;
        Some(u16::from_be_bytes([hex_byte(digits)?, hex_byte(digits.get(2..)?)?]))
    };
    if let Some(digits) = text.strip_prefix(b"\\x") {
        return hex_byte(digits).filter(u8::is_ascii).map(|byte| (char::from(byte), 4));
    }
    let units = [Some(unit(text)?), unit(&text[6..])];
    let character =
        char::decode_utf16(units.into_iter().flatten()).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((character, 6 * character.len_utf16()))
}

pub fn hex_byte(text: &[u8]) -> Option<u8> {
    let digit = |index: usize| char::from(*text.get(index)?).to_digit(16);
    Some((digit(0)? * 16 + digit(1)?) as u8)
}

fn strip_colours(parent: &[u8], range: Range<usize>, layer: &mut Layer) {
    let source = &parent[..range.end];
    let mut read = range.start;
    while let Some(plain) = memchr(ESC, &source[read..]) {
        let start = read + plain;
        layer.text.extend_from_slice(&source[read..start]);
        read = match source.get(start + 1) {
            Some(b'[') => skip_while(source, start + 2, |byte| (0x20..0x40).contains(&byte)) + 1,
            Some(b'(' | b')') => start + 3,
            // The text of a title or a link stays: it can hold a secret too.
            _ => start + 1,
        }
        .min(source.len());
        layer.push([], start..read, Codec::Gap);
    }
    layer.text.extend_from_slice(&source[read..]);
}

fn decode_percent(parent: &[u8], range: Range<usize>, layer: &mut Layer) {
    let source = &parent[..range.end];
    let mut read = range.start;
    for at in memchr_iter(b'%', &source[range.start..]).map(|at| range.start + at) {
        if let Some(byte) = hex_byte(&source[at + 1..]) {
            layer.text.extend_from_slice(&source[read..at]);
            read = at + 3;
            layer.push([byte], at..read, Codec::Escape);
        }
    }
    layer.text.extend_from_slice(&source[read..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_decode_and_map_as_a_plain_loop_does() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces = [r"\", r"\", "\"", "n", "t", "r", "/", "q", "word ", r"\u00e9", r"\ud83d", r"\x41"];
        for _ in 0..2000 {
            let source: String =
                (0..random.usize(..150)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (source, mut layer) = (source.as_bytes(), Layer::default());
            layer.append(source, 0..0);
            unescape(source, 0..source.len(), &mut layer);

            let (mut expected, mut at) = (Vec::new(), 0);
            while at < source.len() {
                let (bytes, width) = match (source[at], escape(&source[at..])) {
                    (b'\\', Some((character, width))) => (character.to_string().into_bytes(), width),
                    (b'"', _) => (vec![EDGE], 1),
                    (byte, _) => (vec![byte], 1),
                };
                expected.extend(bytes.into_iter().map(|byte| (byte, at..at + width)));
                at += width;
            }
            let spelled = |at: usize| (layer.text[at], layer.parts(at..at + 1).next().unwrap().there);
            assert_eq!((0..layer.text.len()).map(spelled).collect::<Vec<_>>(), expected);
        }
    }
}
