//! Backslash escapes, terminal colour codes and percent-encoding.
//!
//! None of these keeps state from one byte to the next. That is what makes a torn line, a lone
//! surrogate or a block that starts in the middle of a string ordinary text.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use wide::u8x16;

use super::EDGE;
use super::layer::{Codec, Layer};
use super::runs::{is, skip_while};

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
    let source = &parent[..range.end];
    let (mut read, mut write) = (range.start, layer.text.len());
    // Decoding never grows text, so whole vectors can be stored before we know how much of them counts.
    let mut text = std::mem::take(&mut layer.text);
    text.resize(write + range.len() + 16, 0);

    while read < source.len() {
        let plain = if let Some(&block) = source[read..].first_chunk::<16>() {
            let bytes = u8x16::from_array(block);
            text[write..write + 16].copy_from_slice((bytes | is(bytes, b'"')).as_array());
            let backslashes = is(bytes, b'\\').to_bitmask();
            if backslashes == 0 {
                (read, write) = (read + 16, write + 16);
                continue;
            }
            backslashes.trailing_zeros() as usize
        } else if source[read] != b'\\' {
            text[write] = if source[read] == b'"' { EDGE } else { source[read] };
            (read, write) = (read + 1, write + 1);
            continue;
        } else {
            0
        };
        (read, write) = (read + plain, write + plain);

        let (len, width) = match escape(&source[read..]) {
            Some((character, width)) => {
                let len = character.encode_utf8(&mut text[write..]).len();
                layer.map(write, len, read..read + width, Codec::Escape);
                (len, width)
            }
            None => {
                text[write] = b'\\';
                (1, 1)
            }
        };
        (read, write) = (read + width, write + len);
    }
    text.truncate(write);
    layer.text = text;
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
