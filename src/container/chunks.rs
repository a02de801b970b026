//! Cuts a stream of any length into overlapping blocks.

use std::io::{self, Read};

use memchr::{memchr_iter, memrchr};

use super::block::{Block, Cursor, Emit, Place};
use super::record_start::RecordStart;
use super::route::Route;
use crate::decode::Syntax;
use crate::json::last_record_break;

/// Where in its text a stream starts. By default that is the start, which then tells the syntax.
#[derive(Default)]
pub(super) struct StreamStart {
    pub cursor: Cursor,
    pub syntax: Option<Syntax>,
}

/// Unused bytes at the start of the buffer. A large allocation starts 16 bytes into a page, and some AMD processors
/// copy a file there six times more slowly than to anywhere else.
const SLACK: usize = 64;

/// How a stream is cut into blocks.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub size: usize,
    /// The context on each side, and so the longest spelling of a value that is sure to be seen whole.
    pub overlap: usize,
}

impl Default for Window {
    fn default() -> Self {
        Self { size: 1 << 20, overlap: 16 << 10 }
    }
}

impl Window {
    /// What was read before an error is still emitted.
    pub(super) fn split(
        self,
        buffer: &mut Vec<u8>,
        mut source: impl Read,
        StreamStart { cursor: mut start, mut syntax }: StreamStart,
        place: &Place,
        route: Route,
        emit: Emit<'_>,
    ) -> io::Result<()> {
        let (mut filled, mut lead) = (0, 0);
        let mut record_start = None;
        loop {
            let full = lead + self.size + self.overlap;
            let outcome = fill(&mut source, buffer, &mut filled, full);
            let bytes = &buffer[SLACK..][..filled];
            let syntax = *syntax.get_or_insert_with(|| syntax_of(bytes, place));
            let is_last = filled < full;
            let half = lead + self.size / 2;
            let cut = if is_last { filled } else { half + best_cut(&bytes[half..lead + self.size]) };
            emit(Block {
                bytes: &bytes[..filled.min(cut + self.overlap)],
                syntax,
                owned: lead..cut,
                start,
                place: place.clone(),
                route,
                record_start: record_start.clone(),
            });
            if is_last {
                return outcome;
            }
            let kept = cut.saturating_sub(self.overlap);
            if syntax == Syntax::Json {
                record_start = RecordStart::next(record_start, &bytes[..=cut], start.offset, kept);
            }
            (start, lead, filled) = (start.after(&bytes[..kept]), cut - kept, full - kept);
            buffer[SLACK..].copy_within(kept..full, 0);
        }
    }
}

/// Reads until `filled` reaches `full` or the source ends. Unlike `read_to_end`, it zeroes no byte twice.
fn fill(source: &mut impl Read, buffer: &mut Vec<u8>, filled: &mut usize, full: usize) -> io::Result<()> {
    while *filled < full {
        if SLACK + *filled >= buffer.len() {
            buffer.resize(SLACK + full.min(2 * *filled + 1024), 0);
        }
        let end = buffer.len().min(SLACK + full);
        match source.read(&mut buffer[SLACK + *filled..end]) {
            Ok(0) => break,
            Ok(count) => *filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Between two records if it can be, so that a record is labelled from one block.
fn best_cut(bytes: &[u8]) -> usize {
    last_record_break(bytes).or_else(|| memrchr(b'\n', bytes)).map_or(bytes.len(), |newline| newline + 1)
}

/// How to decode the text that starts with `head`.
pub fn syntax_of(head: &[u8], place: &Place) -> Syntax {
    match Syntax::of(head) {
        // A torn first line does not make the lines after it text.
        Syntax::Text if has_early_record_break(head) => Syntax::Json,
        Syntax::Text if matches!(place, Place::Cell(..)) && starts_like_protobuf(head) => Syntax::Protobuf,
        syntax => syntax,
    }
}

fn has_early_record_break(head: &[u8]) -> bool {
    const EARLY: usize = 4 << 10;
    memchr_iter(b'\n', &head[..head.len().min(EARLY)])
        .any(|at| head[..at].ends_with(b"}") && head[at + 1..].starts_with(b"{\""))
}

/// The tags and lengths of the first few fields are mostly control characters.
fn starts_like_protobuf(head: &[u8]) -> bool {
    const FIRST_FIELDS: usize = 16;
    head.iter().take(FIRST_FIELDS).any(|&byte| byte < b' ' && !b"\t\r\x1B".contains(&byte))
}
