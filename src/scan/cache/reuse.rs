//! Follows one scan: says what it has to read, and notes what it sees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};

use super::places::{BlockPlaces, FilePlaces, Marks, Places};
use crate::catalog::{Inventory, StoreFile};
use crate::container::Block;
use crate::decode::Regions;
use crate::detect::{Claim, Needle};
use crate::host::files::{Identity, Stamp};
use crate::model::{FileId, Secret, Text, locked};
use crate::scan::scanner::OnlyBlocks;
use crate::scan::value::Source;
use crate::scan::workers::BlockId;

/// By default there is no cache, and none is to be made.
#[derive(Default)]
pub struct Reuse<'c> {
    pub(super) earlier_files: FxHashMap<Identity, &'c FilePlaces>,
    pub(super) earlier_sources: FxHashMap<Identity, (Stamp, &'c Marks)>,
    /// The scan is to leave a cache behind.
    pub is_recording: bool,
    pub(super) unchanged: FxHashMap<FileId, &'c FilePlaces>,
    /// The projects for which a block has been chosen to be read.
    chosen_projects: FxHashSet<u32>,
    /// The unchanged files that were opened all the same.
    opened: FxHashSet<FileId>,
    /// The secrets of each `.env` or credential file.
    pub(super) sources: BTreeMap<Text, Vec<Searchable>>,
    /// How many of those files are as the earlier cache knew them.
    pub(super) unchanged_sources: usize,
    /// All that the second pass searches for.
    pub(super) needles: FxHashSet<Needle>,
    /// Some needle is new, so the second pass has to read every file.
    pub(super) has_new_needle: bool,
    pub(super) seen: Mutex<Seen>,
}

/// A secret as the second pass would search for it.
#[derive(Clone, PartialEq)]
pub(super) struct Searchable {
    pub needle: Needle,
    pub identifier: Option<Needle>,
}

#[derive(Default)]
pub(super) struct Seen {
    pub files: FxHashMap<FileId, SeenInFile>,
    /// What the earlier cache's numbers of projects have turned out to stand for.
    pub projects: FxHashMap<u32, Text>,
    pub labels: FxHashMap<Secret, u64>,
    searched_for_before: FxHashSet<Needle>,
    /// The files whose blocks are not those that the cache describes.
    misdescribed: FxHashSet<FileId>,
}

#[derive(Default)]
pub(super) struct SeenInFile {
    pub is_single: bool,
    pub blocks: BTreeMap<u32, BlockPlaces>,
    /// Each project, with the first block that names it.
    pub projects: BTreeMap<Text, u32>,
    /// Each value, with the first block that yields it and its position among that block's secrets.
    pub secrets: BTreeMap<Secret, ((u32, u32), Searchable)>,
}

/// What the first pass has seen in one block.
#[derive(Default)]
pub struct SeenInBlock<'a> {
    /// These two are left out for a block of an unchanged file, where the cache has them.
    pub encoded: Option<Regions>,
    pub findings: Option<Regions>,
    pub secrets: Vec<&'a Claim>,
    pub project: Option<&'a Text>,
}

impl Searchable {
    fn of(claim: &Claim) -> Self {
        Self { needle: claim.needle.clone(), identifier: claim.identifier.clone() }
    }
}

impl<'c> Reuse<'c> {
    /// The files in `distrusted` are read whole, whatever their stamps say.
    pub fn of(places: &'c Places, distrusted: &FxHashSet<Identity>, is_recording: bool) -> Self {
        let trusted = places.files.iter().filter(|file| !distrusted.contains(&file.stamp.identity));
        let sources = places.sources.iter();
        Self {
            earlier_files: trusted.map(|file| (file.stamp.identity, file)).collect(),
            earlier_sources: sources.map(|it| (it.stamp.identity, (it.stamp, &it.marks))).collect(),
            is_recording,
            ..Self::default()
        }
    }

    /// The same cache for a scan of other files, which leaves none behind.
    pub fn for_other_files(&self) -> Self {
        let (earlier_files, earlier_sources) = (self.earlier_files.clone(), self.earlier_sources.clone());
        Self { earlier_files, earlier_sources, ..Self::default() }
    }

    /// Finds out which of `files` are unchanged, and returns the blocks of those that the first pass needs.
    pub fn first_pass(&mut self, inventory: &Inventory, files: &[FileId]) -> OnlyBlocks {
        let mut only = OnlyBlocks::default();
        // For each project, the smallest file that names it, and the block in which it does.
        let mut naming = FxHashMap::<u32, (u64, FileId, u32)>::default();
        for &id in files {
            let file = &inventory.files[id];
            let Some(&places) = self.earlier_files.get(&file.identity).filter(|it| it.describes(file)) else {
                continue;
            };
            let mut wanted = BTreeSet::new();
            for &(number, ref block) in &places.blocks {
                if block.findings.is_some() {
                    wanted.insert(number);
                }
                if let Some(project) = block.project {
                    let here = (file.size, id, number);
                    naming.entry(project).and_modify(|best| *best = here.min(*best)).or_insert(here);
                }
            }
            if has_project_elsewhere(file) {
                wanted.insert(BlockId::FIRST_OF_CONTENTS);
            }
            self.unchanged.insert(id, places);
            only.insert(id, wanted);
        }
        for (project, (_, id, number)) in naming {
            if self.chosen_projects.insert(project) {
                only.entry(id).or_default().insert(number);
            }
        }
        self.note_opened(&only);
        only
    }

    /// What the cache says of a block. `None` if it says nothing, so that the block has to be read whole.
    pub fn places_of(&self, id: BlockId, block: &Block<'_>) -> Option<&'c BlockPlaces> {
        static NOTHING: BlockPlaces = BlockPlaces::EMPTY;
        // A file keeps its stamp when a folder above it is renamed.
        if id.number == BlockId::NAME {
            return None;
        }
        let Some(places) = self.unchanged.get(&id.file)?.block(id.number) else {
            return Some(&NOTHING);
        };
        if places.len as usize != block.bytes.len() {
            locked(&self.seen).misdescribed.insert(id.file);
            return None;
        }
        Some(places)
    }

    pub fn note_first_pass(&self, id: BlockId, file: &StoreFile, block: &Block<'_>, found: SeenInBlock<'_>) {
        let earlier = self.places_of(id, block);
        if self.is_recording && block.starts_file() && !block.route.is_in_database() {
            locked(&self.seen).files.entry(id.file).or_default().is_single = true;
        }
        let is_empty = found.encoded.is_none()
            && found.findings.is_none()
            && found.secrets.is_empty()
            && found.project.is_none();
        if id.number == BlockId::NAME || is_empty || earlier.is_none() && !self.is_recording {
            return;
        }
        let secrets: Vec<Searchable> = found.secrets.into_iter().map(Searchable::of).collect();
        let mut seen = locked(&self.seen);
        if let Some(earlier) = earlier {
            seen.read_marks(&earlier.marks, &secrets);
            seen.projects.extend(earlier.project.zip(found.project.cloned()));
        }
        if !self.is_recording {
            return;
        }
        let in_file = seen.files.entry(id.file).or_default();
        let mut is_needed = found.encoded.is_some() || found.findings.is_some() || !secrets.is_empty();
        if let Some(project) = found.project
            && !(has_project_elsewhere(file) && id.number == BlockId::FIRST_OF_CONTENTS)
            && in_file.projects.get(project).is_none_or(|&first| id.number < first)
        {
            in_file.projects.insert(project.clone(), id.number);
            is_needed = true;
        }
        if is_needed {
            let places = in_file.block(id, block);
            (places.encoded, places.findings) = (found.encoded.map(Box::new), found.findings.map(Box::new));
            places.marks.secrets = secrets.len() as u32;
        }
        for (position, secret) in (0..).zip(secrets) {
            let place = (id.number, position);
            if in_file.secrets.get(&secret.needle.value).is_none_or(|(first, _)| place < *first) {
                in_file.secrets.insert(secret.needle.value.clone(), (place, secret));
            }
        }
    }

    /// Takes in the secrets of the `.env` and credential files, which have just been read.
    pub fn note_sources(&mut self, secrets: &[(Claim, Source)]) {
        if !self.is_recording && self.earlier_sources.is_empty() {
            return;
        }
        for (claim, source) in secrets {
            let (of_file, secret) =
                (self.sources.entry(source.file().clone()).or_default(), Searchable::of(claim));
            // A file is read twice if it is a project's and is also given with `--env-file`.
            if !of_file.contains(&secret) {
                of_file.push(secret);
            }
        }
        for (path, secrets) in &self.sources {
            if let Some(stamp) = Stamp::of(Path::new(&**path))
                && let Some((earlier, marks)) = self.earlier_sources.get(&stamp.identity)
                && *earlier == stamp
            {
                locked(&self.seen).read_marks(marks, secrets);
                self.unchanged_sources += 1;
            }
        }
    }

    /// The blocks of the unchanged files that a search for `needles` has to read.
    pub fn second_pass(&mut self, needles: impl Iterator<Item = Needle>) -> OnlyBlocks {
        if !self.is_recording && self.unchanged.is_empty() {
            return OnlyBlocks::default();
        }
        self.needles = needles.collect();
        self.has_new_needle = !self.needles.is_subset(&locked(&self.seen).searched_for_before);
        if self.has_new_needle {
            self.opened.extend(self.unchanged.keys());
            return OnlyBlocks::default();
        }
        let mut only = OnlyBlocks::default();
        for (&id, places) in &self.unchanged {
            let with_copies = places.blocks.iter().filter(|(_, block)| block.copies.is_some());
            only.insert(id, with_copies.map(|&(number, _)| number).collect());
        }
        self.note_opened(&only);
        only
    }

    /// The first block of each of `files` that is one text and is unchanged, and so may not have been read.
    pub fn first_blocks(&mut self, files: impl Iterator<Item = FileId>) -> OnlyBlocks {
        let unchanged = files.filter(|file| self.unchanged.get(file).is_some_and(|it| it.is_single));
        let only = unchanged.map(|file| (file, BTreeSet::from([BlockId::FIRST_OF_CONTENTS]))).collect();
        self.note_opened(&only);
        only
    }

    /// Whether the unchanged files have yet to be searched for it.
    pub fn is_new(&self, needle: &Needle) -> bool {
        self.has_new_needle
            && !self.unchanged.is_empty()
            && !locked(&self.seen).searched_for_before.contains(needle)
    }

    /// Whether the cache has every copy in the unchanged files. Otherwise it only says where they are encoded.
    pub fn knows_all_copies(&self) -> bool {
        !self.has_new_needle
    }

    pub fn note_copies(&self, id: BlockId, block: &Block<'_>, copies: Regions) {
        if self.is_recording && id.number != BlockId::NAME {
            locked(&self.seen).files.entry(id.file).or_default().block(id, block).copies =
                Some(Box::new(copies));
        }
    }

    fn note_opened(&mut self, only: &OnlyBlocks) {
        self.opened.extend(only.iter().filter(|(_, blocks)| !blocks.is_empty()).map(|(&file, _)| file));
    }

    /// The files that have changed while they were read by their old places. A scan with any of these is worth nothing.
    pub fn overtaken(&self, inventory: &Inventory) -> Vec<Identity> {
        let seen = locked(&self.seen);
        let changed = self.opened.iter().filter(|&&id| {
            seen.misdescribed.contains(&id) || !self.unchanged[&id].is_still_of(&inventory.files[id].path)
        });
        changed.map(|&id| inventory.files[id].identity).collect()
    }

    /// The number that stands for each secret from one scan to the next. Only a scan that leaves a cache makes new ones.
    pub fn labels(&self) -> FxHashMap<Secret, u64> {
        locked(&self.seen).labels.clone()
    }
}

impl Seen {
    fn read_marks(&mut self, marks: &Marks, secrets: &[Searchable]) {
        if marks.secrets as usize != secrets.len() {
            return;
        }
        for &(position, mark) in &marks.by_position {
            let Some(Searchable { needle, identifier }) = secrets.get(position as usize) else { continue };
            self.labels.insert(needle.value.clone(), mark.label);
            if mark.was_searched_for {
                self.searched_for_before.insert(needle.clone());
            }
            if mark.was_identifier_searched_for {
                self.searched_for_before.extend(identifier.clone());
            }
        }
    }
}

impl SeenInFile {
    fn block(&mut self, id: BlockId, block: &Block<'_>) -> &mut BlockPlaces {
        self.blocks
            .entry(id.number)
            .or_insert(BlockPlaces { len: block.bytes.len() as u32, ..BlockPlaces::EMPTY })
    }
}

/// Another file says which project it is of, and that one may change by itself.
fn has_project_elsewhere(file: &StoreFile) -> bool {
    file.agent().and_then(|agent| agent.conversation.as_ref()).is_some_and(|it| it.project_file.is_some())
}
