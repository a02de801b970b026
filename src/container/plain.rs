//! Overwrites a file where it stands.
//!
//! Agents hold their logs open and store offsets into them, so nothing may move and the file must stay the same one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use super::edit::Edit;

/// Edits this close share a write, so that a kill cannot part a key from the identifier beside it.
const MAX_GAP: u64 = 1024;
/// Past this length, a write takes only the edits that must be in it.
const USUAL_WRITE: u64 = 1 << 20;

/// Makes `edits`, which keep their lengths. Each write leaves a valid file.
pub fn overwrite(file: &File, mut edits: Vec<Edit>) -> io::Result<()> {
    edits.sort_by_key(|edit| edit.unit.start);
    let mut rest = edits.as_slice();
    while !rest.is_empty() {
        let (stretch, count) = first_write(rest);
        write_once(file, stretch, &rest[..count])?;
        rest = &rest[count..];
    }
    Ok(())
}

/// The stretch of the first write, and how many of `edits` it makes.
fn first_write(edits: &[Edit]) -> (Range<u64>, usize) {
    let mut stretch = edits[0].unit.clone();
    for (count, edit) in edits.iter().enumerate() {
        let gap = if stretch.end - stretch.start < USUAL_WRITE { MAX_GAP } else { 0 };
        if edit.unit.start >= stretch.end + gap && count > 0 {
            return (stretch, count);
        }
        stretch.end = stretch.end.max(edit.unit.end);
    }
    (stretch, edits.len())
}

/// Bytes that have changed since they were read are left, and the proof finds whatever is there now.
fn write_once(mut file: &File, stretch: Range<u64>, edits: &[Edit]) -> io::Result<()> {
    let mut old = Vec::new();
    file.seek(SeekFrom::Start(stretch.start))?;
    file.take(stretch.end - stretch.start).read_to_end(&mut old)?;

    let mut new = old.clone();
    for edit in edits {
        let span = (edit.span.start - stretch.start) as usize..(edit.span.end - stretch.start) as usize;
        if !edit.keeps_length() || !old.get(span.clone()).is_some_and(|now| now.starts_with(&edit.old)) {
            return Ok(());
        }
        new[span].copy_from_slice(&edit.new);
    }
    write_at(file, stretch.start, &new).inspect_err(|_| {
        // A full disk can stop a write half way. If the old bytes cannot be put back either, nothing more can be done.
        let _ = write_at(file, stretch.start, &old);
    })
}

fn write_at(mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::container::edit::tests::edit;

    #[test]
    fn edits_of_one_unit_make_one_write_however_far_apart() {
        let text = " ".repeat(9000);
        let in_unit = |span| Edit { unit: 0..5000, ..edit(&text, span, "x") };
        let edits =
            [in_unit(0..1), in_unit(4999..5000), edit(&text, 5100..5101, "x"), edit(&text, 8000..8001, "x")];
        assert_eq!(first_write(&edits), (0..5101, 3));
    }

    #[test]
    fn bytes_that_have_changed_since_they_were_read_stay() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"another text").unwrap();
        overwrite(&file, vec![edit("a secret", 2..8, "REDACT")]).unwrap();
        file.rewind().unwrap();
        assert_eq!(io::read_to_string(file).unwrap(), "another text");
    }
}
