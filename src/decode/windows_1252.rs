//! Passwords with accents, in files that are not UTF-8.
//!
//! Nothing here guesses a file's encoding. Windows-1252 gives every byte a character and every such character its
//! byte back, so it can stand for any encoding of one byte a letter.

use std::borrow::Cow;

use bstr::ByteSlice;
use encoding_rs::WINDOWS_1252;

/// At most one byte in this many is an accented letter, in a password that is written in the Latin alphabet.
const BYTES_PER_ACCENT: usize = 3;

/// Whether bytes that are not UTF-8 could be text: mostly ASCII, with a few accented letters. Binary data is not.
pub fn could_be_text(value: &[u8]) -> bool {
    BYTES_PER_ACCENT * value.iter().filter(|byte| !byte.is_ascii()).count() <= value.len()
}

/// The one form under which a value is known, however it was stored.
pub fn as_utf8(value: &[u8]) -> Cow<'_, [u8]> {
    if value.is_utf8() {
        return value.into();
    }
    WINDOWS_1252.decode_without_bom_handling(value).0.into_owned().into_bytes().into()
}

/// The other forms of a value that is not ASCII: with one byte a letter, and as an agent logs those bytes.
pub fn spellings(value: &[u8]) -> Vec<Vec<u8>> {
    let text = value.to_str_lossy();
    match WINDOWS_1252.encode(&text) {
        (bytes, _, false) if *bytes != *value => {
            vec![bytes.to_vec(), bytes.to_str_lossy().as_bytes().to_vec()]
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_as_a_spelling() {
        for byte in 0x80..=0xFF {
            let stored = [b'a', byte, b'z'];
            assert_eq!(spellings(&as_utf8(&stored)), [&stored[..], "a\u{FFFD}z".as_bytes()]);
        }
        assert!(spellings(b"ascii").is_empty() && spellings("鍵".as_bytes()).is_empty());
    }
}
