//! What the bytes of a layer stand for: the edges of strings, quotes and lines.

use std::ops::Range;

use memchr::{memchr2, memrchr2};

/// Stands in a layer for the quote that opens or closes a string, and between unrelated excerpts.
/// It is not valid UTF-8, and no match crosses it.
pub const EDGE: u8 = 0xFF;

/// Whether a byte of a layer opens or closes a string.
pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`' | EDGE)
}

/// Whether a byte is never escaped by a JSON writer that escapes only what it must.
pub fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\'
}

/// The line that holds `at`, without its line break and no further than its string.
pub fn line_around(text: &[u8], at: usize) -> Range<usize> {
    let start = memrchr2(b'\n', EDGE, &text[..at]).map_or(0, |before| before + 1);
    start..memchr2(b'\n', EDGE, &text[at..]).map_or(text.len(), |after| at + after)
}
