//! The character references of HTML and XML: `&quot;`, `&#39;`, `&#x27;`.

use std::ops::Range;

use memchr::{memchr, memchr_iter};

use super::layer::{Codec, Layer};

/// The names that an escaper writes. The others are for typography, and no secret has those characters.
const NAMED: [(&str, char); 5] = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];
/// The longest that is read is `&#x00E9;`.
pub const MAX_LEN: usize = 8;

/// The character that the reference at the start of `text` stands for, and the reference's length.
pub fn entity(text: &[u8]) -> Option<(char, usize)> {
    let end = memchr(b';', &text[..text.len().min(MAX_LEN)])?;
    let name = str::from_utf8(text[..end].strip_prefix(b"&")?).ok()?;
    let character = match name.strip_prefix('#') {
        Some(number) if number.starts_with(['x', 'X']) => {
            char::from_u32(u32::from_str_radix(&number[1..], 16).ok()?)?
        }
        Some(number) => char::from_u32(number.parse().ok()?)?,
        None => NAMED.iter().find(|(known, _)| *known == name)?.1,
    };
    Some((character, end + 1))
}

/// Whether `line` holds a reference.
pub fn has_any(line: &[u8]) -> bool {
    memchr_iter(b'&', line).any(|at| entity(&line[at..]).is_some())
}

/// Appends `parent[range]` to `layer`, with its references decoded.
pub fn decode(parent: &[u8], range: Range<usize>, layer: &mut Layer) {
    let source = &parent[..range.end];
    let mut read = range.start;
    for at in memchr_iter(b'&', &source[range.start..]).map(|at| range.start + at) {
        if let Some((character, len)) = entity(&source[at..]) {
            layer.text.extend_from_slice(&source[read..at]);
            read = at + len;
            layer.push(character.encode_utf8(&mut [0; 4]).bytes(), at..read, Codec::Entity);
        }
    }
    layer.text.extend_from_slice(&source[read..]);
}
