//! Text that starts with a byte order mark. It is scanned as UTF-8 without the mark, so edits must be carried back.
//!
//! In UTF-16, `PW=Grüße` has its value at bytes 8 to 18. The scan saw that value at 3 to 10, and made seven bytes
//! of marker for it. Stored, there is room for five characters, so the marker loses its last two.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

use super::edit::Edit;
use crate::host::text::transcoder;

/// Turns edits of the transcoded text into edits of the `stored` bytes.
pub fn carry_back(edits: &mut [Edit], stored: impl Read) -> io::Result<()> {
    let mut stored = BufReader::new(stored);
    let mut head = Vec::new();
    stored.by_ref().take(3).read_to_end(&mut head)?;
    let Some((encoding, mark_len)) = Encoding::for_bom(&head) else { return Ok(()) };

    let mut offsets: BTreeMap<u64, u64> = edits.iter_mut().flat_map(bounds).map(|at| (*at, *at)).collect();
    if encoding != UTF_8 {
        let text = BufReader::new(transcoder().build(head.as_slice().chain(stored)));
        measure_in_utf16(&mut offsets, text)?;
    }
    for edit in edits {
        let keeps_length = edit.keeps_length();
        for offset in bounds(edit) {
            *offset = mark_len as u64 + offsets[offset];
        }
        if encoding != UTF_8 {
            edit.old = to_utf16(&edit.old, encoding);
            edit.new = to_utf16(&edit.new, encoding);
            if keeps_length {
                edit.new.truncate((edit.span.end - edit.span.start) as usize);
            }
        }
    }
    Ok(())
}

fn bounds(edit: &mut Edit) -> [&mut u64; 4] {
    [&mut edit.span.start, &mut edit.span.end, &mut edit.unit.start, &mut edit.unit.end]
}

/// For each offset into the UTF-8 `text`, finds how many bytes of UTF-16 come before it.
fn measure_in_utf16(offsets: &mut BTreeMap<u64, u64>, text: impl BufRead) -> io::Result<()> {
    let mut bytes = text.bytes();
    let mut read = 0;
    let mut measured = 0;
    for (&offset, in_utf16) in offsets {
        for byte in bytes.by_ref().take((offset - read) as usize) {
            measured += match byte? {
                0x80..=0xBF => 0,
                0xF0.. => 4,
                _ => 2,
            };
        }
        read = offset;
        *in_utf16 = measured;
    }
    Ok(())
}

fn to_utf16(utf8: &[u8], encoding: &Encoding) -> Vec<u8> {
    let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    String::from_utf8_lossy(utf8).encode_utf16().flat_map(to_bytes).collect()
}

#[cfg(test)]
mod tests {
    use encoding_rs::UTF_16BE;

    use super::*;
    use crate::container::edit::{apply, tests::edit};

    #[test]
    fn an_edit_lands_on_the_same_characters_in_every_encoding() {
        let text = "🔑 é PW=Grüße ok";
        let start = text.find('G').unwrap();
        let expected = [(UTF_8, "REDACTE"), (UTF_16LE, "REDAC"), (UTF_16BE, "REDAC")];
        for (encoding, marker) in expected {
            let store = |text: &str| {
                let marked = format!("\u{FEFF}{text}").into_bytes();
                if encoding == UTF_8 { marked } else { to_utf16(&marked, encoding) }
            };
            let mut edits = [edit(text, start..start + 7, "REDACTE")];
            let mut copy = Vec::new();
            carry_back(&mut edits, store(text).as_slice()).unwrap();
            apply(&edits, store(text).as_slice(), &mut copy).unwrap();
            assert!(edits[0].keeps_length());
            assert_eq!(copy, store(&text.replace("Grüße", marker)), "{}", encoding.name());
        }
    }
}
