//! The files of a checkout as its commits had them, through git's plumbing. Nothing is checked out or fetched.

mod blobs;
mod range;

pub use blobs::StoredBlob;
pub use range::{Commit, FileVersion, versions_in};
