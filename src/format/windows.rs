//! Cuts a stream of any length into overlapping blocks.

use std::io::{self, Read};

use memchr::{memchr_iter, memmem, memrchr};

use super::{Block, Emit, Place};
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
            bytes.iter().map(|&byte| u64::from(byte & 0xC0 != 0x80) + u64::from(byte >= 0xF0)).sum::<u64>()
        };
        let offset = self.offset + bytes.len() as u64;
        match memrchr(b'\n', bytes) {
            Some(last) => Self {
                offset,
                line: self.line + memchr_iter(b'\n', bytes).count() as u64,
                column: units(&bytes[last + 1..]),
            },
            None => Self { offset, column: self.column + units(bytes), ..self },
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub size: usize,
    /// The context on each side, and so the longest spelling of a value that is sure to be seen whole.
    pub overlap: usize,
}

impl Default for Window {
    fn default() -> Self {
        Self { size: 512 << 10, overlap: 16 << 10 }
    }
}

impl Window {
    /// What was read before an error is still emitted.
    pub fn split(self, source: impl Read, place: &Place, emit: Emit<'_>) -> io::Result<()> {
        self.split_sized(source, 8 << 10, place, emit)
    }

    /// The same for a stream that is `expected` to be about that long.
    pub fn split_sized(
        self,
        mut source: impl Read,
        expected: usize,
        place: &Place,
        emit: Emit<'_>,
    ) -> io::Result<()> {
        let (mut bytes, mut start, mut lead) =
            (Vec::with_capacity(expected.min(self.size + self.overlap)), Cursor::default(), 0);
        let mut syntax = None;
        loop {
            let full = lead + self.size + self.overlap;
            let outcome = source.by_ref().take((full - bytes.len()) as u64).read_to_end(&mut bytes);
            let syntax = *syntax.get_or_insert_with(|| syntax_of(&bytes, place));
            if bytes.len() < full {
                emit(Block { owned: lead..bytes.len(), bytes, syntax, start, place: place.clone() });
                return outcome.map(drop);
            }
            let cut = lead + self.size / 2 + best_cut(&bytes[lead + self.size / 2..lead + self.size]);
            let kept = cut.saturating_sub(self.overlap);
            let mut next = Vec::with_capacity(self.size + 2 * self.overlap);
            next.extend_from_slice(&bytes[kept..]);
            let next_start = start.after(&bytes[..kept]);
            bytes.truncate(cut + self.overlap);
            emit(Block { bytes, syntax, owned: lead..cut, start, place: place.clone() });
            (bytes, start, lead) = (next, next_start, cut - kept);
        }
    }
}

/// Between two records if it can be, so that a record is labelled from one block.
fn best_cut(bytes: &[u8]) -> usize {
    last_record_break(bytes).or_else(|| memrchr(b'\n', bytes)).map_or(bytes.len(), |newline| newline + 1)
}

/// The last line break that a JSON record follows.
pub fn last_record_break(bytes: &[u8]) -> Option<usize> {
    memchr_iter(b'\n', bytes).rfind(|&newline| bytes.get(newline + 1) == Some(&b'{'))
}

fn syntax_of(head: &[u8], place: &Place) -> Syntax {
    let is_binary = || head.iter().take(16).any(|&byte| byte < b' ' && !b"\t\r\x1B".contains(&byte));
    match Syntax::of(head) {
        // A torn first line does not make the lines after it text.
        Syntax::Text if memmem::find(&head[..head.len().min(4096)], b"}\n{\"").is_some() => Syntax::Json,
        Syntax::Text if matches!(place, Place::Cell(..)) && is_binary() => Syntax::Protobuf,
        syntax => syntax,
    }
}
