//! Cuts a stream of any length into overlapping blocks.

use std::io::{self, Read};

use memchr::{memchr_iter, memrchr};

use super::abridged::{Abridger, MAX_EARLIER};
use super::{Block, Emit, Place, Route};
use crate::decode::Syntax;

/// A place in a stream. All three count from zero.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cursor {
    pub offset: u64,
    pub line: u64,
    /// In UTF-16 units.
    pub column: u64,
}

impl Cursor {
    pub fn after(self, bytes: &[u8]) -> Self {
        let units = |bytes: &[u8]| {
            let of_byte = |&byte: &u8| u8::from(byte & 0xC0 != 0x80) + u8::from(byte >= 0xF0);
            // Sums that fit a byte fill the lanes best.
            bytes.chunks(96).map(|chunk| u64::from(chunk.iter().map(of_byte).sum::<u8>())).sum::<u64>()
        };
        let offset = self.offset + bytes.len() as u64;
        match memrchr(b'\n', bytes) {
            Some(last) => Self {
                offset,
                line: self.line + bytecount::count(bytes, b'\n') as u64,
                column: units(&bytes[last + 1..]),
            },
            None => Self { offset, column: self.column + units(bytes), ..self },
        }
    }
}

/// Where in its text a stream starts. By default that is the start, which then tells the syntax.
#[derive(Default)]
pub(super) struct Start {
    pub cursor: Cursor,
    pub syntax: Option<Syntax>,
}

/// Unused bytes at the start of the buffer. A large allocation starts 16 bytes into a page, and some AMD processors
/// copy a file there six times more slowly than to anywhere else.
const SLACK: usize = 64;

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
        Start { cursor: mut start, mut syntax }: Start,
        place: &Place,
        route: Route,
        emit: Emit<'_>,
    ) -> io::Result<()> {
        let (mut filled, mut lead) = (0, 0);
        let mut abridger = None;
        loop {
            let full = lead + self.size + self.overlap;
            let outcome = fill(&mut source, buffer, &mut filled, full);
            let bytes = &buffer[SLACK..][..filled];
            let syntax = *syntax.get_or_insert_with(|| syntax_of(bytes, place));
            let block = |end: usize, cut: usize| Block {
                bytes: &bytes[..end],
                syntax,
                owned: lead..cut,
                start,
                place: place.clone(),
                route,
                record_start: abridger.as_ref().map(Abridger::so_far),
            };
            if filled < full {
                emit(block(filled, filled));
                return outcome;
            }
            let cut = lead + self.size / 2 + best_cut(&bytes[lead + self.size / 2..lead + self.size]);
            let kept = cut.saturating_sub(self.overlap);
            emit(block(cut + self.overlap, cut));
            abridger =
                if syntax == Syntax::Json { follow_record(abridger, &bytes[..=cut], kept) } else { None };
            (start, lead, filled) = (start.after(&bytes[..kept]), cut - kept, full - kept);
            buffer[SLACK..].copy_within(kept..full, 0);
        }
    }
}

/// Abridges the last record of `bytes` as far as `kept`, where the next block starts. `None` if it starts after that.
fn follow_record(so_far: Option<Abridger>, bytes: &[u8], kept: usize) -> Option<Abridger> {
    let (mut abridger, from) = match last_record_break(bytes) {
        Some(newline) if newline >= kept => return None,
        Some(newline) => {
            (Abridger::after(&bytes[newline.saturating_sub(MAX_EARLIER)..=newline]), newline + 1)
        }
        None => (so_far.unwrap_or_default(), 0),
    };
    abridger.feed(&bytes[from..kept]);
    Some(abridger)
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

/// The last line break that a JSON record follows.
pub fn last_record_break(bytes: &[u8]) -> Option<usize> {
    memchr_iter(b'\n', bytes).rfind(|&newline| bytes.get(newline + 1) == Some(&b'{'))
}

pub fn syntax_of(head: &[u8], place: &Place) -> Syntax {
    let is_binary = || head.iter().take(16).any(|&byte| byte < b' ' && !b"\t\r\x1B".contains(&byte));
    let has_record_break = || {
        memchr_iter(b'\n', &head[..head.len().min(4094)])
            .any(|at| head[..at].ends_with(b"}") && head[at + 1..].starts_with(b"{\""))
    };
    match Syntax::of(head) {
        // A torn first line does not make the lines after it text.
        Syntax::Text if has_record_break() => Syntax::Json,
        Syntax::Text if matches!(place, Place::Cell(..)) && is_binary() => Syntax::Protobuf,
        syntax => syntax,
    }
}
