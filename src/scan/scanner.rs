//! Reads and decodes files on all cores, for a pass that looks at each block.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::workers::{self, BlockId, Deliver};
use crate::catalog::Inventory;
use crate::config::{Context, Observer};
use crate::container::{Block, Reader, Window};
use crate::decode::{Layers, MAX_DEPTH};
use crate::detect::Detector;
use crate::model::{FileId, locked};

/// One thread passes over this much, to a few places in it, in some hundredths of a second.
const LITTLE_TO_SKIM: u64 = 64 << 20;

/// Why each file could not be read to its end.
pub type Unreadable = BTreeMap<FileId, String>;

/// The numbers of the only blocks that are wanted of some files. One with none is not opened.
pub type OnlyBlocks = FxHashMap<FileId, BTreeSet<u32>>;

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub detector: &'a Detector,
    pub threads: usize,
    pub window: Window,
    pub observer: &'a dyn Observer,
}

impl<'a> Scanner<'a> {
    pub fn of(context: &'a Context) -> Self {
        let Context { detector, window, observer, .. } = context;
        Self { detector, threads: context.threads(), window: *window, observer: &**observer }
    }

    /// Decodes the name and every block of each of `files`.
    pub fn each_block(
        &self,
        inventory: &Inventory,
        files: &[FileId],
        examine: impl Fn(FileId, &Block<'_>, &Layers) + Sync,
    ) -> Unreadable {
        self.each_raw_block(inventory, files, &OnlyBlocks::default(), |id, block, layers| {
            layers.peel(block.bytes, block.syntax);
            examine(id.file, block, layers);
        })
    }

    /// The same, but `examine` decodes as much of each block as it needs, and some files are read `only` in part.
    pub(super) fn each_raw_block(
        &self,
        inventory: &Inventory,
        files: &[FileId],
        only: &OnlyBlocks,
        examine: impl Fn(BlockId, &Block<'_>, &mut Layers) + Sync,
    ) -> Unreadable {
        let unread = Mutex::new(Unreadable::new());
        let size = |file: &FileId| if only.contains_key(file) { 0 } else { inventory.files[*file].size };
        self.observer.begin("Reading", files.iter().map(size).sum());
        // Largest first, so that the threads finish together and seldom have to hand blocks over.
        let mut files = files.to_vec();
        files.sort_by_cached_key(|file| Reverse(size(file)));
        let read = |file, buffer: &mut Vec<u8>, deliver: Deliver<'_>| {
            if let Some(problem) = self.read(inventory, file, only.get(&file), buffer, deliver) {
                record(&unread, file, format!("{problem:#}"));
            }
        };
        workers::run(self.threads_for(inventory, &files, only), &files, read, |id, block, layers| {
            examine(id, block, layers);
            if std::mem::take(&mut layers.too_deep) {
                record(&unread, id.file, format!("part of it is encoded more than {MAX_DEPTH} layers deep"));
            }
            if !only.contains_key(&id.file) {
                self.observer.advance(block.owned.len() as u64);
            }
        });
        self.observer.end();
        std::mem::take(&mut locked(&unread))
    }

    /// If the cache leaves little to read, threads cost more in fresh memory and in waiting for each other than they save.
    fn threads_for(&self, inventory: &Inventory, files: &[FileId], only: &OnlyBlocks) -> usize {
        let opened = only.iter().filter(|(_, blocks)| !blocks.is_empty());
        let bytes: u64 = opened.map(|(&file, _)| inventory.files[file].size).sum();
        let is_little = bytes < LITTLE_TO_SKIM && files.iter().all(|file| only.contains_key(file));
        if is_little { 1 } else { self.threads }
    }

    pub fn each_file(&self, files: &[FileId], work: impl Fn(FileId) + Sync) {
        self.observer.begin("Writing", 0);
        workers::run(self.threads, files, |file, _, _| work(file), |_, _, _| {});
        self.observer.end();
    }

    /// Delivers a file's name, and its blocks or `only` some. Returns the first thing that stood in the way.
    fn read(
        &self,
        inventory: &Inventory,
        id: FileId,
        only: Option<&BTreeSet<u32>>,
        buffer: &mut Vec<u8>,
        deliver: Deliver<'_>,
    ) -> Option<anyhow::Error> {
        let file = &inventory.files[id];
        deliver(BlockId::NAME, Block::of_name(inventory.relative(file)));
        let last = only.map_or(Some(u32::MAX), |wanted| wanted.last().copied())?;
        let number = Cell::new(BlockId::NAME);
        let mut emit = |block: Block<'_>| {
            number.set(number.get().saturating_add(1));
            if only.is_none_or(|wanted| wanted.contains(&number.get())) {
                deliver(number.get(), block);
            }
        };
        let has_enough = || only.is_some() && number.get() >= last;
        let reader = Reader::new(self.window, file.size, buffer, &mut emit).until(&has_enough);
        reader.read(file).into_iter().next().filter(|_| !has_enough())
    }
}

/// Keeps one reason for each file, and the same one whichever thread comes first.
fn record(unread: &Mutex<Unreadable>, file: FileId, reason: String) {
    let mut unread = locked(unread);
    if unread.get(&file).is_none_or(|known| reason < *known) {
        unread.insert(file, reason);
    }
}
