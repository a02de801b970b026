//! Text written in another alphabet: base64, hex, UTF-16 and arrays of byte values.
//!
//! Only what decodes to text is kept. Images, signatures and digests are passed over after a few probes.

use std::ops::Range;

use super::escapes::hex_byte;
use super::layer::{Codec, Layer};
use super::runs::skip_while;

/// The shortest run of base64 or hex that is decoded, padding included.
pub const MIN_RUN: usize = 16;
/// The fewest characters of UTF-16, or numbers in an array, that are decoded.
const MIN_UNITS: usize = 8;
/// The shortest first line of a wrapped run.
pub const MIN_WRAPPED: usize = 32;
const WRAP_WIDTHS: [usize; 8] = [60, 64, 70, 72, 76, 80, 100, 120];

pub const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The value of each digit of both base64 alphabets, and 0xFF for other bytes.
pub const SEXTETS: [u8; 256] = {
    let mut table = [0xFF; 256];
    let mut value = 0;
    while value < 64 {
        table[BASE64[value] as usize] = value as u8;
        value += 1;
    }
    table[b'-' as usize] = 62;
    table[b'_' as usize] = 63;
    table
};

pub fn is_base64(byte: u8) -> bool {
    SEXTETS[usize::from(byte)] != 0xFF
}

fn is_text(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r' | 0x1B)
}

/// Decodes digits of either alphabet, with no regard for where the encoder started or stopped.
pub fn base64_bytes(digits: &[u8]) -> impl Iterator<Item = u8> {
    let sextet = |at: usize| u16::from(SEXTETS[usize::from(digits[at])] & 63);
    // Each byte lies across two digits, and starts 0, 2 or 4 bits into the first.
    (0..digits.len() * 3 / 4).map(move |byte| {
        let (first, skipped) = (byte * 8 / 6, byte * 8 % 6);
        ((sextet(first) << 6 | sextet(first + 1)) >> (4 - skipped)) as u8
    })
}

/// If `digits` hold text, how many of them come before the first whole group.
pub fn text_alignment(digits: &[u8]) -> Option<usize> {
    // ASCII leaves one bit clear in three of every four digits.
    const HIGH_BITS: u64 = u64::from_le_bytes([32, 8, 2, 0, 32, 8, 2, 0]);
    let Some(last) = digits.len().checked_sub(16) else {
        return (digits.len() >= 11 && base64_bytes(digits).all(is_text)).then_some(0);
    };
    let stride = (digits.len() / 16).max(48);
    (0..last).step_by(stride).chain([last]).find_map(|start| {
        let sextets = |from: usize| {
            digits[from..from + 8]
                .iter()
                .rfold(0, |bytes, &digit| bytes << 8 | u64::from(SEXTETS[usize::from(digit)]))
        };
        let first = sextets(start);
        (0..4).find_map(|shift| {
            let sample = || base64_bytes(&digits[start + shift..digits.len().min(start + shift + 24)]);
            let high_bits = HIGH_BITS.rotate_left(8 * shift as u32);
            let ascii = first & high_bits == 0 && sextets(start + 8) & high_bits == 0;
            (ascii
                && sample().all(|byte| is_text(byte) || byte == 0)
                && sample().filter(|&byte| byte != 0).count() >= 8)
                .then_some((start + shift) % 4)
        })
    })
}

/// Decodes a run of base64 digits and equals signs. Returns where the run ends, which is on a later
/// line if it is wrapped.
pub fn decode_run(parent: &[u8], run: Range<usize>, layer: &mut Layer) -> usize {
    let mut start = run.start;
    for sign in memchr::memchr_iter(b'=', &parent[run.clone()]).map(|at| run.start + at) {
        decode_digits(parent, start..sign, layer);
        start = sign + 1;
    }
    let lines = wrapped_lines(parent, start..run.end);
    match lines.last() {
        Some(last) if lines.iter().any(|line| holds_text(&parent[line.clone()])) => {
            // Groups may straddle lines, so the lines are joined here and decoded in the next layer.
            layer.begin(start);
            for line in &lines {
                layer.append(parent, line.clone());
            }
            last.end
        }
        Some(last) => last.end,
        None => {
            if run.end - start >= MIN_RUN {
                decode_digits(parent, start..run.end, layer);
            }
            run.end
        }
    }
}

fn holds_text(digits: &[u8]) -> bool {
    hex_start(digits).is_some() || text_alignment(digits).is_some()
}

/// The lines of the wrapped block that starts with `first`, or nothing if it is not wrapped.
fn wrapped_lines(parent: &[u8], first: Range<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut line = first;
    while line.len() >= MIN_WRAPPED && matches!(parent.get(line.end), Some(b'\n' | b'\r')) {
        let start = skip_while(parent, line.end, |byte| byte.is_ascii_whitespace());
        let next = start..skip_while(parent, start, is_base64);
        let full = |line: &Range<usize>| WRAP_WIDTHS.contains(&line.len());
        let starts_mid_line = lines.is_empty() && full(&next) && next.len() > line.len();
        let is_hex = |line: &Range<usize>| parent[line.clone()].iter().all(u8::is_ascii_hexdigit);
        let leaves_hex = || is_hex(&line) && !is_hex(&next);
        if next.is_empty() || !(starts_mid_line || full(&line) && next.len() <= line.len()) || leaves_hex() {
            break;
        }
        lines.push(std::mem::replace(&mut line, next));
    }
    if !lines.is_empty() {
        lines.push(line);
    }
    lines
}

fn decode_digits(parent: &[u8], run: Range<usize>, layer: &mut Layer) {
    let digits = &parent[run.clone()];
    if let Some(skip) = hex_start(digits) {
        layer.begin(run.start + skip);
        layer.push(
            digits[skip..].chunks_exact(2).filter_map(hex_byte),
            run.start + skip..run.end,
            Codec::Hex,
        );
    } else if let Some(skip) = text_alignment(digits) {
        layer.begin(run.start + skip);
        layer.push(base64_bytes(&digits[skip..]), run.start + skip..run.end, Codec::Base64);
    }
}

/// If `digits` end in hex that holds text, where its first whole byte starts.
fn hex_start(digits: &[u8]) -> Option<usize> {
    let len = digits.iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
    if len < MIN_RUN {
        return None;
    }
    let start = digits.len() - len;
    let is_text_at = |at: usize| digits[at..].chunks_exact(2).take(12).filter_map(hex_byte).all(is_text);
    let mut probes = (start..=digits.len() - MIN_RUN).step_by((len / 32).max(24) * 2);
    probes
        .find_map(|at| [at, at + 1].into_iter().find(|&at| is_text_at(at)))
        .map(|at| start + (at - start) % 2)
}

/// Decodes the UTF-16 around the zero byte at `zero`. Returns where to look next.
pub fn decode_utf16(parent: &[u8], zero: usize, layer: &mut Layer) -> usize {
    let start = zero.saturating_sub(1);
    let units = parent[start..].chunks(2).take_while(|unit| {
        (is_text(unit[0]) || (0xA0..0xFF).contains(&unit[0])) && unit.get(1).is_none_or(|&high| high == 0)
    });
    let count = units.clone().count();
    if count < MIN_UNITS {
        return skip_while(parent, zero, |byte| byte == 0);
    }
    let end = parent.len().min(start + 2 * count);
    layer.begin(start);
    layer.push(units.map(|unit| unit[0]), start..end, Codec::Utf16);
    end
}

/// Decodes the array of byte values that opens at `bracket`, if that is what it is.
pub fn decode_byte_array(parent: &[u8], bracket: usize, layer: &mut Layer) {
    let numbers = std::iter::successors(Some(bracket..bracket), |previous| {
        if !matches!(parent.get(previous.end), Some(b'[' | b',')) {
            return None;
        }
        let start = skip_while(parent, previous.end + 1, |byte| byte.is_ascii_whitespace());
        let end = skip_while(parent, start, |byte| byte.is_ascii_digit());
        (end > start).then_some(start..end)
    });
    let bytes = numbers.skip(1).map_while(|digits| {
        Some((str::from_utf8(&parent[digits.clone()]).ok()?.parse::<u8>().ok()?, digits))
    });
    if bytes.clone().take(MIN_UNITS).take_while(|&(byte, _)| is_text(byte)).count() == MIN_UNITS {
        layer.begin(bracket);
        for (byte, digits) in bytes {
            layer.push([byte], digits, Codec::Decimal);
        }
    }
}
