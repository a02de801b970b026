//! Turns bytes into text. A byte order mark names UTF-8 or UTF-16 and is dropped, and without one the text is UTF-8.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A whole text. Bytes that are not valid become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// The same for a stream, but bytes that are not valid UTF-8 pass as they are, so that offsets into them hold.
pub fn transcoder() -> DecodeReaderBytesBuilder {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).clone()
}

/// Whether a text that starts with `head` is stored as UTF-16.
pub fn is_utf16(head: &[u8]) -> bool {
    Encoding::for_bom(head).is_some_and(|(encoding, _)| encoding != UTF_8)
}
