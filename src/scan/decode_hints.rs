//! What the first pass remembers, so that the second decodes only a small part of each block.
//!
//! Nearly all text is spelled in a log as itself, and a value there can be sought in the raw bytes.
//! Only around such a sighting, and where the first pass met an encoding, must a block be decoded again. That saves a
//! tenth of a scan. A sketch by which whole blocks could be skipped would need about a bit for each byte of the logs.

use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::container::{Block, Place};
use crate::decode::{Layers, Regions};
use crate::model::{FileId, locked};

/// A smaller block is not worth the memory, unless it is a file's name. Those are most of what a cached scan reads.
pub const MIN_BLOCK: usize = 512;
/// Past this many blocks, only the large ones are.
const MANY: usize = 100_000;
const LARGE_BLOCK: usize = 32 << 10;

#[derive(Default)]
pub struct DecodeHints {
    /// `None` for a block that has no disguise.
    by_block: Mutex<FxHashMap<u64, Option<Box<Regions>>>>,
    hasher: RandomState,
}

impl DecodeHints {
    /// With a checksum, because an agent may have changed the file between the passes.
    fn key(&self, file: FileId, block: &Block<'_>) -> Option<u64> {
        let cell = if let Place::Cell(row, column) = &block.place { Some((row.rowid, column)) } else { None };
        let place = (file, cell, block.start.offset, block.bytes.len());
        let is_worthwhile = block.bytes.len() >= MIN_BLOCK || matches!(block.place, Place::FileName);
        is_worthwhile.then(|| self.hasher.hash_one((place, crc32fast::hash(block.bytes))))
    }

    /// Returns the parts of the block that are encoded, if it has any and is large enough to be worth a hint.
    pub fn remember(&self, file: FileId, block: &Block<'_>, layers: &Layers) -> Option<Regions> {
        let key = self.key(file, block)?;
        let regions =
            Some(Regions::around(block.bytes.len(), layers.disguised())).filter(|it| !it.is_empty());
        let mut by_block = locked(&self.by_block);
        if by_block.len() < MANY || block.bytes.len() >= LARGE_BLOCK {
            by_block.insert(key, regions.clone().map(Box::new));
        }
        regions
    }

    pub fn recall(&self, file: FileId, block: &Block<'_>) -> Option<Regions> {
        let key = self.key(file, block)?;
        let regions = locked(&self.by_block).get(&key)?.as_deref().cloned();
        Some(regions.unwrap_or_else(|| Regions::new(block.bytes.len())))
    }
}
