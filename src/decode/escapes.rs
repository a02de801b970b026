//! Backslash escapes, terminal colour codes and percent-encoding.
//!
//! None of these keeps state from one byte to the next. That is what makes a torn line, a lone
//! surrogate or a block that starts in the middle of a string ordinary text.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::{memchr, memchr_iter, memrchr};

use super::EDGE;
use super::lanes::{Lanes, ones};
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
    // Whole vectors are appended and then cut to length, which is quicker than copying exactly.
    let mut text = std::mem::take(&mut layer.text);
    text.reserve(source.len() - read + 64);
    for start in (read..source.len()).step_by(64) {
        let end = source.len().min(start + 64);
        let backslashes = Lanes::load(simd, &source[start..]).is(b'\\').to_bitmask();
        for at in ones(backslashes).map(|lane| start + lane) {
            let Some((character, width)) = (at >= read).then(|| escape(&source[at..])).flatten() else {
                continue;
            };
            append_plain(simd, source, read..at, &mut text);
            layer.map(text.len(), character.len_utf8(), at..at + width, Codec::Escape);
            match u8::try_from(character) {
                Ok(byte @ ..0x80) => text.push(byte),
                _ => text.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            }
            read = at + width;
        }
        append_plain(simd, source, read..end.max(read), &mut text);
        read = end.max(read);
    }
    layer.text = text;
}

/// Appends at most 64 bytes.
#[inline(always)]
fn append_plain<S: Simd>(simd: S, source: &[u8], range: Range<usize>, text: &mut Vec<u8>) {
    let (lanes, len) = (Lanes::load(simd, &source[range.start..]), text.len() + range.len());
    text.extend_from_slice(&<[u8; 64]>::from(lanes.is(b'"').select(u8x64::splat(simd, EDGE), lanes.0)));
    text.truncate(len);
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
#[inline(always)]
fn escape(text: &[u8]) -> Option<(char, usize)> {
    const SHORT: [u8; 256] = {
        let mut table = [0; 256];
        let (letters, meanings) = (b"\"\\/nrtbf", b"\"\\/\n\r\t\x08\x0C");
        let mut index = 0;
        while index < letters.len() {
            table[letters[index] as usize] = meanings[index];
            index += 1;
        }
        table
    };
    match SHORT[usize::from(*text.get(1)?)] {
        0 => numeric_escape(text),
        meaning => Some((char::from(meaning & 0x7F), 2)),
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
