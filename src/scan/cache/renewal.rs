//! Makes the next cache of what a scan of the whole home has seen. A file that the scan has not met is dropped.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use super::places::{BlockPlaces, FilePlaces, Marks, Places, ReadAs, SearchMark, SourcePlaces};
use super::reuse::{Reuse, Searchable, Seen, SeenInFile};
use crate::catalog::Inventory;
use crate::host::files::{self, Stamp};
use crate::model::{FileId, Text, locked};

/// A database with more cells than this to remember would crowd all other files out.
const MAX_BLOCKS: usize = 100_000;

/// Gives out stamps that can be trusted.
struct Stamper {
    /// A time before anything was read.
    started: SystemTime,
    /// Whether each device's file system has reliable stamps.
    devices: FxHashMap<u64, bool>,
}

impl Reuse<'_> {
    /// Whether the earlier cache says all that a new one would.
    pub fn is_up_to_date(&self, inventory: &Inventory) -> bool {
        let files = inventory.scanned().count();
        self.knows_all_copies()
            && [self.unchanged.len(), self.earlier_files.len()] == [files; 2]
            && [self.unchanged_sources, self.earlier_sources.len()] == [self.sources.len(); 2]
    }

    /// `started` is a time before the scan read anything. A file that could not be read to its end is never cached.
    pub fn renewed(&self, inventory: &Inventory, unread: &BTreeSet<FileId>, started: SystemTime) -> Places {
        let mut seen = locked(&self.seen);
        let mut stamper = Stamper { started, devices: FxHashMap::default() };
        let mut project_numbers = FxHashMap::default();
        let mut places = Places::default();
        for id in inventory.scanned().filter(|id| !unread.contains(id)) {
            let file = &inventory.files[id];
            let earlier = self.unchanged.get(&id);
            let stamp = earlier.map(|it| it.stamp).or_else(|| stamper.stamp(&file.path));
            let Some(stamp) = stamp.filter(|stamp| stamp.identity == file.identity) else { continue };
            let mut in_file = seen.files.remove(&id).unwrap_or_default();
            if earlier.is_some_and(|earlier| !self.carry_over(earlier, &seen, &mut in_file)) {
                continue;
            }
            let is_single = earlier.map_or(in_file.is_single, |it| it.is_single);
            let blocks = self.finish(in_file, &mut seen, &mut project_numbers);
            if blocks.len() <= MAX_BLOCKS {
                places.files.push(FilePlaces { stamp, read_as: ReadAs::of(file), is_single, blocks });
            }
        }
        for (path, secrets) in &self.sources {
            let Some(stamp) = stamper.stamp(Path::new(&**path)) else { continue };
            let by_position = (0..).zip(secrets.iter().map(|secret| self.mark(&mut seen, secret))).collect();
            places
                .sources
                .push(SourcePlaces { stamp, marks: Marks { secrets: secrets.len() as u32, by_position } });
        }
        places
    }

    /// Adds what the scan had no need to see again. Returns whether all of that is still known.
    fn carry_over(&self, earlier: &FilePlaces, seen: &Seen, in_file: &mut SeenInFile) -> bool {
        in_file.projects.clear();
        for &(number, ref old) in &earlier.blocks {
            let new =
                in_file.blocks.entry(number).or_insert(BlockPlaces { len: old.len, ..BlockPlaces::EMPTY });
            (new.encoded, new.findings) = (old.encoded.clone(), old.findings.clone());
            if self.knows_all_copies() {
                new.copies.clone_from(&old.copies);
            }
            if let Some(project) = old.project {
                let Some(path) = seen.projects.get(&project) else { return false };
                in_file.projects.insert(path.clone(), number);
            }
        }
        true
    }

    /// Puts numbers in place of a file's projects, and marks in place of its secrets.
    fn finish(
        &self,
        in_file: SeenInFile,
        seen: &mut Seen,
        projects: &mut FxHashMap<Text, u32>,
    ) -> Box<[(u32, BlockPlaces)]> {
        let mut blocks = in_file.blocks;
        for (path, block) in in_file.projects {
            let next = projects.len() as u32;
            blocks.entry(block).or_default().project = Some(*projects.entry(path).or_insert(next));
        }
        // They are taken in the order of the file. That of their values would say something about those.
        let mut secrets = Vec::from_iter(in_file.secrets.into_values());
        secrets.sort_by_key(|(place, _)| *place);
        for ((block, position), secret) in secrets {
            blocks.entry(block).or_default().marks.by_position.push((position, self.mark(seen, &secret)));
        }
        blocks.retain(|_, block| *block != BlockPlaces { len: block.len, ..BlockPlaces::EMPTY });
        blocks.into_iter().collect()
    }

    fn mark(&self, seen: &mut Seen, Searchable { needle, identifier }: &Searchable) -> SearchMark {
        SearchMark {
            label: *seen.labels.entry(needle.value.clone()).or_insert_with(|| fastrand::u64(..)),
            was_searched_for: self.needles.contains(needle),
            was_identifier_searched_for: identifier.as_ref().is_some_and(|it| self.needles.contains(it)),
        }
    }
}

impl Stamper {
    /// The stamp of a file that has been read, if that shows the file to have been the same since before then.
    fn stamp(&mut self, path: &Path) -> Option<Stamp> {
        let stamp = Stamp::of_every_part(path).filter(|stamp| stamp.is_older_than(self.started))?;
        let device = self.devices.entry(stamp.identity.device());
        device.or_insert_with(|| files::has_reliable_stamps(path)).then_some(stamp)
    }
}
