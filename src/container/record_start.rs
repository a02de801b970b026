//! How the JSON record began that a block starts in. Only the keys before a long output say that it is one.

use std::sync::{Arc, OnceLock};

use crate::json::{Skeleton, last_record_break};

/// The skeleton of a record, as far as the start of a block.
#[derive(Clone, Default)]
pub struct RecordStart {
    pub(super) skeleton: Arc<Skeleton>,
    /// Made only if the block has a match to label.
    joined: OnceLock<(Vec<u8>, usize)>,
}

impl RecordStart {
    /// Follows the last record of `bytes`, which are at `offset`, as far as `kept`, where the next block starts.
    /// `None` if it starts after that.
    pub(super) fn next(so_far: Option<Self>, bytes: &[u8], offset: u64, kept: usize) -> Option<Self> {
        let (mut skeleton, from) = match last_record_break(bytes) {
            Some(newline) if newline >= kept => return None,
            Some(newline) => (Arc::default(), newline + 1),
            None => (so_far.unwrap_or_default().skeleton, 0),
        };
        Arc::make_mut(&mut skeleton).feed(&bytes[from..kept], offset + from as u64);
        Some(Self { skeleton, joined: OnceLock::new() })
    }

    /// The record's start with the `block` after it, and where the block starts in that.
    pub(super) fn joined_to(&self, block: &[u8]) -> (&[u8], usize) {
        let (text, shift) = self.joined.get_or_init(|| self.skeleton.followed_by(block));
        (text, *shift)
    }
}
