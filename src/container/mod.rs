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

mod archive;
mod block;
mod chunks;
mod compressed;
mod edit;
mod git;
mod plain;
mod read;
mod record_start;
mod rewrite;
mod route;
pub mod sqlite;
mod text;

pub use block::{Block, Cursor, Place};
pub use chunks::{Window, syntax_of};
pub use edit::{Edit, Editor, apply};
pub use read::{Reader, head};
pub use rewrite::{Original, Rewriter};
pub use route::{Container, Refusal};
pub use sqlite::{Residue, Revealing};
