//! The record of removed secrets. Redacting a secret takes away the evidence, and the key still works, so this is the
//! list of what is left to revoke.
//!
//! An `entry` holds no value, only a `digest` by which one can be known again. `recognise` does that for a scan,
//! and `remembered` spares the next one the slow part.
//! A `verdict` is what `verify` has heard of a key, removed or not. `store` keeps both on disk.

mod digest;
mod entry;
mod recognise;
mod remembered;
mod store;
mod verdict;

pub use digest::{Digest, SlowHasher};
pub use entry::{Entry, Hashes, KeptIn, Settled};
pub use store::Record;
pub use verdict::Verdict;
