//! Files as blocks of text, and edits to those blocks as new files.
//!
//! Text lies in containers, which lie in one another: `gzip > tar > database > cell`. A [`Reader`] opens them
//! from the outside in, and emits each [`Block`] with the [`Route`] that led to it. That is the only traversal.
//! The scan, the plan, the write, the export and the proof all see the blocks that it emits.
//!
//! Writing is that traversal and the way back. A [`Rewriter`] shows each block to an [`Editor`], which answers
//! with [`Edit`]s in the offsets of the text. Each container on the route then takes those in its own way:
//!
//! | Container | Reading | Writing |
//! |---|---|---|
//! | `text` | UTF-16 becomes UTF-8, and `chunks` cuts the stream up | The edits become UTF-16 again |
//! | `plain` | The file as it is | Overwrites the same bytes in place |
//! | `compressed` | Unpacks zstd and gzip | Packs the frames that changed, and copies the others |
//! | `sqlite` | Each cell, and then the bytes that no row uses | Updates cells, rebuilds indexes, and compacts |
//! | `archive`, `git` | Each member | Never |
//!
//! [`Route::refusal`] says which routes have no way back.

mod abridged;
mod archive;
mod chunks;
mod compressed;
mod edit;
mod git;
mod plain;
mod read;
mod rewrite;
mod route;
pub mod sqlite;
mod text;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use chunks::{Cursor, Window, last_record_break, syntax_of};
pub use edit::{Edit, Editor, apply};
pub use read::{Reader, head};
pub use rewrite::{Original, Revealing, Rewriter};
pub use route::{Container, Refusal, Route};

use crate::decode::Syntax;
use crate::host::files;
use crate::model::Text;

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
    pub record_start: Option<abridged::RecordStart>,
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

    pub fn of_name(name: &'a Path) -> Self {
        Self::whole(name.as_os_str().as_encoded_bytes(), Syntax::Text, Place::FileName)
    }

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

/// Bytes of a database that are in no cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Residue {
    /// What deleted rows have left in free space.
    Deleted,
    /// An old version of a page, or a page that nothing points to. Its rows may live on elsewhere.
    Stale,
    /// What an index repeats of its table.
    Index,
    /// The words of a full-text index that has no text to be rebuilt from.
    FixedIndex,
}

pub type Emit<'a> = &'a mut dyn FnMut(Block<'_>);

pub fn open(path: &Path) -> io::Result<File> {
    files::open(path, File::options().read(true))
}
