//! Reads and decodes files on all cores, for a pass that looks at each block.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Mutex;

use super::workers;
use crate::catalog::Inventory;
use crate::config::{Context, Observer};
use crate::container::{Block, Emit, Reader, Window};
use crate::decode::{Layers, MAX_DEPTH, Regions};
use crate::detect::Detector;
use crate::model::{FileId, locked};

/// Why each file could not be read to its end.
pub type Unreadable = BTreeMap<FileId, String>;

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

    /// Decodes the name and every block of each of `files`, or only the `regions` of a block where those are known.
    pub fn each_block(
        &self,
        inventory: &Inventory,
        files: &[FileId],
        regions: impl Fn(FileId, &Block<'_>) -> Option<Regions> + Sync,
        examine: impl Fn(FileId, &Block<'_>, &Layers) + Sync,
    ) -> Unreadable {
        let unread = Mutex::new(Unreadable::new());
        self.observer.begin(files.iter().map(|&file| inventory.files[file].size).sum());
        // Largest first, so that the threads finish together and seldom have to hand blocks over.
        let mut files = files.to_vec();
        files.sort_by_key(|&file| Reverse(inventory.files[file].size));
        let read =
            |file, buffer: &mut Vec<u8>, emit: Emit<'_>| self.read(inventory, file, buffer, emit, &unread);
        workers::run(self.threads, &files, read, |file, block, layers| {
            match regions(file, block) {
                Some(regions) => layers.peel_within(block.bytes, block.syntax, regions.stretches()),
                None => layers.peel(block.bytes, block.syntax),
            }
            if layers.too_deep {
                record(&unread, file, format!("part of it is encoded more than {MAX_DEPTH} layers deep"));
            }
            examine(file, block, layers);
            self.observer.advance(block.owned.len() as u64);
        });
        self.observer.end();
        std::mem::take(&mut locked(&unread))
    }

    pub fn each_file(&self, files: &[FileId], work: impl Fn(FileId) + Sync) {
        workers::run(self.threads, files, |file, _, _| work(file), |_, _, _| {});
    }

    fn read(
        &self,
        inventory: &Inventory,
        id: FileId,
        buffer: &mut Vec<u8>,
        emit: Emit<'_>,
        unread: &Mutex<Unreadable>,
    ) {
        let file = &inventory.files[id];
        emit(Block::of_name(inventory.relative(file)));
        if let Some(problem) = Reader::new(self.window, file.size, buffer, emit).read(file).first() {
            record(unread, id, format!("{problem:#}"));
        }
    }
}

/// Keeps one reason for each file, and the same one whichever thread comes first.
fn record(unread: &Mutex<Unreadable>, file: FileId, reason: String) {
    let mut unread = locked(unread);
    if unread.get(&file).is_none_or(|known| reason < *known) {
        unread.insert(file, reason);
    }
}
