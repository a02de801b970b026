//! Changes to a text, and making them while the text is copied.

use std::io::{self, BufRead, Read, Write};
use std::ops::Range;

use anyhow::Result;

use super::block::{Block, Place};

/// No value is this long, so only an image or a signature is remembered by its start alone.
const MAX_REMEMBERED: usize = 16 << 10;

/// Replaces one stretch of a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub span: Range<u64>,
    /// How the stretch started when it was read. A file that is edited in place may have changed since.
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    /// The stretch around `span` that is only valid as a whole. Edits whose units overlap make one write.
    pub unit: Range<u64>,
}

/// Decides what changes in the texts of one file.
pub trait Editor {
    /// The edits for one block. Given a `number`, they must give another result than for any other number.
    fn edit(&mut self, block: &Block<'_>, number: Option<u64>) -> Result<Vec<Edit>>;

    /// Called after the last block of a text that has edits, for changes that reach further than a block.
    /// `edits` are in order, and `text` is the whole text again.
    fn revise(&mut self, edits: &mut Vec<Edit>, text: &mut dyn BufRead, place: &Place) -> io::Result<()>;
}

impl Edit {
    /// Replaces `block.bytes[span]`.
    pub fn new(block: &Block<'_>, span: Range<usize>, new: &[u8]) -> Self {
        let old = &block.bytes[span.clone()];
        let span = block.start.offset + span.start as u64..block.start.offset + span.end as u64;
        Self {
            unit: span.clone(),
            span,
            old: old[..old.len().min(MAX_REMEMBERED)].to_vec(),
            new: new.to_vec(),
        }
    }

    pub fn keeps_length(&self) -> bool {
        self.span.end - self.span.start == self.new.len() as u64
    }

    /// The stretch that it replaces within `part` of the text, and its share of the new bytes. The part in
    /// which the edit ends gets all that is left of those.
    fn within(&self, part: &Range<u64>) -> Option<(Range<u64>, &[u8])> {
        let span = self.span.start.max(part.start)..self.span.end.min(part.end);
        if span.is_empty() {
            return None;
        }
        let in_new = |offset: u64| (offset - self.span.start).min(self.new.len() as u64) as usize;
        let end = if span.end == self.span.end { self.new.len() } else { in_new(span.end) };
        Some((span.clone(), &self.new[in_new(span.start)..end]))
    }
}

/// Puts `edits` in the order of the text. Of two that start together, the longer comes first.
pub fn sort(edits: &mut [Edit]) {
    edits.sort_by_key(|edit| (edit.span.start, std::cmp::Reverse(edit.span.end)));
}

/// Copies a whole text with `edits`, which are in order.
pub fn apply(edits: &[Edit], source: impl Read, sink: &mut dyn Write) -> io::Result<()> {
    apply_to_part(edits, 0..u64::MAX, source, sink)
}

/// Copies `source`, which is `part` of a text, with what falls to it of `edits`. Where two overlap, the first counts.
pub fn apply_to_part(
    edits: &[Edit],
    mut part: Range<u64>,
    mut source: impl Read,
    sink: &mut dyn Write,
) -> io::Result<()> {
    for edit in edits {
        if edit.span.start >= part.end {
            break;
        }
        let Some((span, new)) = edit.within(&part) else { continue };
        io::copy(&mut source.by_ref().take(span.start - part.start), sink)?;
        if io::copy(&mut source.by_ref().take(span.end - span.start), &mut io::sink())?
            < span.end - span.start
        {
            return Err(io::Error::other("it changed while it was being read"));
        }
        sink.write_all(new)?;
        part.start = span.end;
    }
    io::copy(&mut source, sink).map(drop)
}

/// How many bytes [`apply_to_part`] writes.
pub fn edited_len(edits: &[Edit], mut part: Range<u64>) -> u64 {
    let mut len = 0;
    for edit in &edits[..edits.partition_point(|edit| edit.span.start < part.end)] {
        let Some((span, new)) = edit.within(&part) else { continue };
        len += span.start - part.start + new.len() as u64;
        part.start = span.end;
    }
    len + (part.end - part.start)
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::decode::Syntax;

    pub fn edit(text: &str, span: Range<usize>, new: &str) -> Edit {
        Edit::new(&Block::whole(text.as_bytes(), Syntax::Text, Place::Stream(None)), span, new.as_bytes())
    }

    #[test]
    fn edits_give_the_same_text_wherever_it_is_cut_into_parts() {
        let text = "one two three four";
        let edits = [edit(text, 0..3, "1"), edit(text, 4..7, "TWO"), edit(text, 8..13, "thirty-three")];
        for cut in 0..=text.len() {
            let mut copy = Vec::new();
            for part in [0..cut, cut..text.len()] {
                let offsets = part.start as u64..part.end as u64;
                let expected_len = copy.len() as u64 + edited_len(&edits, offsets.clone());
                apply_to_part(&edits, offsets, &text.as_bytes()[part], &mut copy).unwrap();
                assert_eq!(copy.len() as u64, expected_len);
            }
            assert_eq!(copy, b"1 TWO thirty-three four", "cut at {cut}");
        }
    }

    #[test]
    fn what_an_edit_adds_to_an_overlapping_one_is_not_lost() {
        let (text, mut copy) = ("abcdefgh", Vec::new());
        apply(&[edit(text, 1..4, "XXX"), edit(text, 3..7, "YYYY")], text.as_bytes(), &mut copy).unwrap();
        assert_eq!(copy, b"aXXXYYYh");
    }
}
