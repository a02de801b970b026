//! What reading a file yields: blocks of text, each with the place that it came from.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memchr::memrchr;

use super::record_start::RecordStart;
use super::route::Route;
use super::sqlite::{self, Residue};
use crate::decode::Syntax;
use crate::model::Text;

/// Takes each block as it is read.
pub type Emit<'a> = &'a mut dyn FnMut(Block<'_>);

/// A piece of a file that is small enough to decode at once.
pub struct Block<'a> {
    pub bytes: &'a [u8],
    pub syntax: Syntax,
    /// A match counts here only if it starts in this range. The rest is context, and a neighbour's to count.
    pub owned: Range<usize>,
    /// Where `bytes` starts in its text.
    pub start: Cursor,
    pub place: Place,
    pub route: Route,
    /// Set if the block starts in the middle of a JSON record.
    pub record_start: Option<RecordStart>,
}

impl<'a> Block<'a> {
    /// A text that needs no cutting up.
    pub fn whole(bytes: &'a [u8], syntax: Syntax, place: Place) -> Self {
        Self {
            owned: 0..bytes.len(),
            bytes,
            syntax,
            start: Cursor::default(),
            place,
            route: Route::default(),
            record_start: None,
        }
    }

    /// A file's name, which may hold a value too.
    pub fn of_name(name: &'a Path) -> Self {
        Self::whole(name.as_os_str().as_encoded_bytes(), Syntax::Text, Place::FileName)
    }

    /// The same block over a copy of its bytes.
    pub fn with_bytes<'b>(&self, bytes: &'b [u8]) -> Block<'b> {
        Block {
            bytes,
            syntax: self.syntax,
            owned: self.owned.clone(),
            start: self.start,
            place: self.place.clone(),
            route: self.route,
            record_start: self.record_start.clone(),
        }
    }

    /// Its bytes after the start of the record that it begins in, and how long that start is.
    pub fn with_record_start(&self) -> (&[u8], usize) {
        self.record_start.as_ref().map_or((self.bytes, 0), |start| start.joined_to(self.bytes))
    }

    /// Where in the whole text the byte is that [`Self::with_record_start`] has at `at`.
    pub fn offset_in_text(&self, at: usize) -> u64 {
        match (&self.record_start, self.with_record_start().1) {
            (Some(start), shift) if at < shift => start.skeleton.offset_of(at),
            (_, shift) => self.start.offset + (at - shift) as u64,
        }
    }

    /// Whether it is the first of a file that is one text.
    pub fn starts_file(&self) -> bool {
        self.start.offset == 0 && matches!(self.place, Place::Stream(None))
    }

    /// Whether the text goes on after this block.
    pub fn is_cut(&self) -> bool {
        self.owned.end < self.bytes.len()
    }
}

/// Which text of a file a block is from, as a person would look for it.
#[derive(Clone)]
pub enum Place {
    /// The file itself, or the member of it that has this name.
    Stream(Option<Text>),
    /// A row, and the number of one of its columns.
    Cell(Arc<sqlite::Row>, usize),
    Residue(Residue),
    FileName,
}

/// A place in a stream. All three count from zero.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cursor {
    pub offset: u64,
    pub line: u64,
    /// In UTF-16 units.
    pub column: u64,
}

impl Cursor {
    /// Where this is once `bytes` have passed.
    pub fn after(self, bytes: &[u8]) -> Self {
        let offset = self.offset + bytes.len() as u64;
        match memrchr(b'\n', bytes) {
            Some(last) => Self {
                offset,
                line: self.line + bytecount::count(bytes, b'\n') as u64,
                column: utf16_len(&bytes[last + 1..]),
            },
            None => Self { offset, column: self.column + utf16_len(bytes), ..self },
        }
    }
}

/// How many UTF-16 units these bytes of UTF-8 make.
fn utf16_len(bytes: &[u8]) -> u64 {
    let of_byte = |&byte: &u8| u8::from(byte & 0xC0 != 0x80) + u8::from(byte >= 0xF0);
    // Sums that fit a byte fill the lanes best.
    bytes.chunks(96).map(|chunk| u64::from(chunk.iter().map(of_byte).sum::<u8>())).sum()
}
