//! Lets a scan read only what has changed since the last one.
//!
//! The cache holds no value, no text, no path and no hash of any of them. It holds each file's stamp, and the `places` in
//! it that are worth a look. Say that a log of 50 MB has one key in it. The cache says "in block 31 of the file with this
//! stamp, slices 200 to 204". While the stamp is the same, the rules run on those 8 kB alone, and find the key again.
//! Everything else is worked out afresh from there, so a cached scan is a fresh one that skips what is known to be empty.
//!
//! Two things make that exact:
//!
//! - A place is kept only if the rules, run on it alone, have just given the same findings as on its whole block.
//!   Otherwise the place is the whole block.
//! - The second pass may skip an unchanged file only if the last scan has searched it for every value that is known
//!   now. So a place carries a mark if its value was searched for. A value that no unchanged place or `.env` file yields
//!   with such a mark is new, and then every file is searched.
//!
//! `reuse` follows one scan, and says what it has to read. `renewal` makes the next cache of what it saw, and `disk`
//! keeps that.

mod disk;
mod places;
mod renewal;
mod reuse;

pub use disk::{Cache, read_private, write_private};
pub use places::notes_encodings;
pub use reuse::{Reuse, SeenInBlock};
