//! What the first pass remembers, so that the second decodes only a small part of each block.
//!
//! Nearly all text is spelled in a log as itself, and a value there can be sought in the raw bytes.
//! Only around such a sighting, and where the first pass met an encoding, must a block be decoded again.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::locked;
use crate::decode::{Focus, Layers};
use crate::format::Block;

/// A smaller block is not worth the memory.
const MIN_BLOCK: usize = 32 << 10;

/// With a checksum, because an agent may have changed the file between the passes.
type Key = (usize, u64, usize, u32);

#[derive(Default)]
pub struct Disguises(Mutex<FxHashMap<Key, Focus>>);

fn key(file: usize, block: &Block<'_>) -> Option<Key> {
    (block.bytes.len() >= MIN_BLOCK)
        .then(|| (file, block.start.offset, block.bytes.len(), crc32fast::hash(&block.bytes)))
}

impl Disguises {
    pub fn remember(&self, file: usize, block: &Block<'_>, layers: &Layers) {
        let Some(key) = key(file, block) else { return };
        let mut focus = Focus::new(block.bytes.len());
        layers.disguised().for_each(|stretch| focus.mark(stretch));
        locked(&self.0).insert(key, focus);
    }

    pub fn recall(&self, file: usize, block: &Block<'_>) -> Option<Focus> {
        let key = key(file, block)?;
        locked(&self.0).get(&key).cloned()
    }
}
