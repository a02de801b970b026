//! Backslash escapes, terminal colour codes and percent-encoding.
//!
//! None of these keeps state from one byte to the next. That is what makes a torn line, a lone
//! surrogate or a block that starts in the middle of a string ordinary text.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x64};
use memchr::{memchr, memchr_iter, memrchr};

use super::lanes::{Lanes, widest};
use super::layer::{Codec, Layer};
use super::runs::skip_while;
use super::{EDGE, entities};

pub const ESC: u8 = 0x1B;

/// A line this long may be the middle of a string whose quotes are out of sight.
const LONG_LINE: usize = 256;

/// What each byte means after a backslash, for the escapes of two bytes that disguise nothing. Otherwise zero.
const SHORT: [u8; 256] = {
    let mut table = [0; 256];
    let (letters, meanings, mut index) = (b"\"\\nrtbf", b"\"\\\n\r\t\x08\x0C", 0);
    while index < letters.len() {
        table[letters[index] as usize] = meanings[index];
        index += 1;
    }
    table
};

type Decoder = fn(&[u8], Range<usize>, &mut Layer);

/// Whether `text` starts with something that one of the decoders here would change.
pub fn starts_escape(text: &[u8]) -> bool {
    match text {
        [b'\\', ..] => escape(text).is_some(),
        [b'%', digits @ ..] => hex_byte(digits).is_some(),
        [b'&', ..] => entities::entity(text).is_some(),
        _ => text.starts_with(&[ESC]),
    }
}

/// The outermost of the encodings in `line`. The others get their turn in the next layer.
pub fn decoder_for(line: &[u8]) -> Option<Decoder> {
    if has_string_escapes(line) {
        Some(unescape)
    } else if memchr(ESC, line).is_some() {
        Some(strip_colours)
    } else if entities::has_any(line) {
        Some(entities::decode)
    } else if has_percent_escape(line) {
        Some(decode_percent)
    } else {
        None
    }
}

pub fn has_percent_escape(text: &[u8]) -> bool {
    memchr_iter(b'%', text).any(|at| hex_byte(&text[at + 1..]).is_some())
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
    dispatch!(widest(), simd => unescape_with(simd, &parent[..range.end], range.start, layer));
}

#[inline(always)]
fn unescape_with<S: Simd>(simd: S, source: &[u8], mut read: usize, layer: &mut Layer) {
    /// So much is gathered before it is added to the layer. One more window may go past that.
    const BYTES: usize = 2048;
    const ESCAPES: usize = 96;
    let (mut text, mut escapes) = ([0; BYTES + 192], [0; ESCAPES + 32]);
    while read < source.len() {
        let (mut len, mut count) = (0, 0);
        let is_full = 'windows: loop {
            if len >= BYTES || count >= ESCAPES {
                break true;
            }
            let Some(window) = source[read..].first_chunk::<65>() else { break false };
            // Each stretch between two escapes is copied with 64 bytes, and the next one overwrites what was too much.
            let mut backslashes = Lanes::load(simd, window).is(b'\\').to_bitmask();
            let mut stretch = 0;
            copy_with_edges(simd, window, &mut text[len..]);
            while backslashes != 0 {
                let at = backslashes.trailing_zeros() as usize;
                let meaning = SHORT[usize::from(window[at + 1])];
                len += at - stretch;
                if meaning == 0 {
                    read += at;
                    break 'windows false;
                }
                (text[len], escapes[count]) = (meaning, len as u32);
                (len, count, stretch) = (len + 1, count + 1, at + 2);
                backslashes &= !(0b11 << at);
                copy_with_edges(simd, &source[read + stretch..], &mut text[len..]);
            }
            // The last escape may end in the next window.
            let end = stretch.max(64);
            (len, read) = (len + end - stretch, read + end);
        };
        layer.push_unescaped(&text[..len], &escapes[..count]);
        if !is_full {
            read = decode_to_escape(source, read, layer);
        }
    }
}

/// Copies 64 bytes, with an edge for each quote.
#[inline(always)]
fn copy_with_edges<S: Simd>(simd: S, source: &[u8], target: &mut [u8]) {
    let lanes = Lanes::load(simd, source);
    lanes.is(b'"').select(u8x64::splat(simd, EDGE), lanes.0).store_slice(&mut target[..64]);
}

/// The slow way, for the end of the text and for longer escapes. Returns where it stopped.
fn decode_to_escape(source: &[u8], read: usize, layer: &mut Layer) -> usize {
    let plain = source[read..].iter().take(64).take_while(|&&byte| byte != b'\\').count();
    layer.text.extend(source[read..read + plain].iter().map(|&byte| if byte == b'"' { EDGE } else { byte }));
    let at = read + plain;
    if source.get(at) != Some(&b'\\') {
        return at;
    }
    let Some((character, width)) = escape(&source[at..]) else {
        layer.text.push(b'\\');
        return at + 1;
    };
    layer.push(character.encode_utf8(&mut [0; 4]).bytes(), at..at + width, Codec::Escape);
    at + width
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    match *text.get(1)? {
        b'/' => Some(('/', 2)),
        b'u' | b'x' => numeric_escape(text),
        letter => Some((char::from(SHORT[usize::from(letter)]), 2)).filter(|&(meaning, _)| meaning != '\0'),
    }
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
    use crate::decode::lanes::at_every_width;

    #[test]
    fn lanes_decode_and_map_as_a_plain_loop_does() {
        at_every_width(|| {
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
        });
    }
}
