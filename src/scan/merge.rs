//! Brings a scan up to date with a later one of some of the files, so that a watch has one picture of the home.
//!
//! Files are matched by their paths, and values by their bytes. What a value's copies have once shown stays true, even
//! when those copies are gone: its dates, its projects, and that a model has seen it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::passes::masker_of;
use super::result::Scan;
use super::tally::{Location, Tally};
use super::value::Value;
use crate::catalog::{Inventory, StoreFile};
use crate::config::Context;
use crate::container::Cursor;
use crate::model::{FileId, Position, Secret, ValueId};

/// What the later scan tells about one file.
#[derive(Clone, Copy)]
pub enum Reread {
    /// All that is in it.
    Whole,
    /// Some of what is in it: not all values were looked for, not all of it could be read, or it has changed again since.
    InPart,
    /// What is in its end, which starts after `lines_before` lines. Within that end, what is new starts at `new_from`.
    End { lines_before: u64, new_from: Cursor },
}

impl Scan {
    /// Takes in `later`, which knew this scan's values. Returns those that have gained a copy.
    pub fn merge(
        &mut self,
        context: &Context,
        mut later: Self,
        mut reread: impl FnMut(&StoreFile, bool) -> Reread,
    ) -> Vec<Secret> {
        let files = self.match_files(&later, &mut reread);
        let whole: Vec<FileId> =
            files.values().filter(|(_, how)| matches!(how, Reread::Whole)).map(|(id, _)| *id).collect();
        let mut ids: HashMap<Secret, ValueId> =
            self.values.iter_enumerated().map(|(id, value)| (value.claim.needle.value.clone(), id)).collect();
        let mut gained = Vec::new();
        for value in std::mem::take(&mut later.values) {
            let secret = value.claim.needle.value.clone();
            let id = *ids
                .entry(secret.clone())
                .or_insert_with(|| self.values.push_and_get_key(value.without_copies()));
            if self.values[id].take_in(value, &files, &whole) {
                gained.push(secret.clone());
            }
            ids.remove(&secret);
        }
        // These have become part of another value, or were not looked for.
        for id in ids.into_values() {
            self.values[id].retain_files(|file| !whole.contains(&file));
        }
        for (file, heading) in later.headings {
            self.headings.extend(files.get(&file).map(|(id, _)| (*id, heading)));
        }
        self.projects.extend(later.projects);
        self.masker = Arc::new(masker_of(context, &self.values));
        gained
    }

    /// For each of the later scan's files that this one has too, or now needs, its id here and how it was read.
    fn match_files(
        &mut self,
        later: &Self,
        reread: &mut impl FnMut(&StoreFile, bool) -> Reread,
    ) -> HashMap<FileId, (FileId, Reread)> {
        let mut has_copies = vec![false; later.inventory.files.len()];
        for file in later.values.iter().flat_map(|value| value.tally.files()) {
            has_copies[usize::from(file)] = true;
        }
        let own: HashMap<Box<Path>, FileId> =
            self.inventory.files.iter_enumerated().map(|(id, file)| (file.path.clone(), id)).collect();
        let mut files = HashMap::new();
        for ((later_id, file), has_copies) in later.inventory.files.iter_enumerated().zip(has_copies) {
            let id = match own.get(&file.path) {
                Some(&id) => id,
                None if has_copies => self.inventory.files.push_and_get_key(file.clone()),
                None => continue,
            };
            self.inventory.files[id] = self.inventory.adopt(file, &later.inventory);
            let how = match reread(file, has_copies) {
                Reread::Whole if later.unread_files.contains(&later_id) => Reread::InPart,
                how => how,
            };
            files.insert(later_id, (id, how));
        }
        files
    }

    /// Keeps only the files that hold a copy and are still in `now`, under their new paths if they have `moved`.
    pub fn follow(&mut self, now: &Inventory, moved: &HashMap<Box<Path>, Box<Path>>) {
        let present: HashMap<&Path, &StoreFile> =
            now.scanned().map(|id| (&*now.files[id].path, &now.files[id])).collect();
        let mut holders: Vec<FileId> = self.values.iter().flat_map(Value::files).collect();
        holders.sort_unstable();
        holders.dedup();
        let earlier = std::mem::replace(&mut self.inventory, now.with_only(std::iter::empty()));
        let mut new_ids = HashMap::new();
        for id in holders {
            let path = &earlier.files[id].path;
            if let Some(&file) = present.get(&**moved.get(path).unwrap_or(path)) {
                new_ids.insert(id, self.inventory.files.push_and_get_key(file.clone()));
            }
        }
        for value in &mut self.values {
            value.renumber_files(|file| new_ids.get(&file).copied());
        }
        let headings = std::mem::take(&mut self.headings).into_iter();
        self.headings =
            headings.filter_map(|(file, heading)| Some((*new_ids.get(&file)?, heading))).collect();
    }
}

impl Value {
    fn without_copies(&self) -> Self {
        let (claim, sources, aliases) = (self.claim.clone(), self.sources.clone(), self.aliases.clone());
        Self {
            claim,
            sources,
            aliases,
            tally: Tally::default(),
            given: Vec::new(),
            first_given: None,
            is_hunted: false,
            is_doubted_in_older: self.is_doubted_in_older,
        }
    }

    fn files(&self) -> impl Iterator<Item = FileId> {
        self.tally.files().chain(self.given.iter().map(|count| count.file))
    }

    /// Returns whether it has gained a copy. The files in `whole` are replaced, even if `later` has nothing in them.
    fn take_in(
        &mut self,
        mut later: Self,
        files: &HashMap<FileId, (FileId, Reread)>,
        whole: &[FileId],
    ) -> bool {
        let mut has_gained = false;
        let mut replaced = whole.to_vec();
        let mut taken = HashMap::new();
        for file in later.tally.files() {
            let (id, how) = files[&file];
            let (before, now) = (self.tally.copies_in(id), later.tally.copies_in(file));
            match how {
                // The end was read with some of what came before, whose copies have been counted.
                Reread::End { lines_before, new_from } if before > 0 => {
                    for copy in
                        later.tally.listed.iter().filter(|it| it.file == file && is_after(it, new_from))
                    {
                        self.tally.add(copy.moved(id, lines_before));
                        has_gained = true;
                    }
                }
                Reread::InPart if now <= before => {}
                _ => {
                    has_gained |= now > before;
                    replaced.push(id);
                    taken.insert(
                        file,
                        (id, if let Reread::End { lines_before, .. } = how { lines_before } else { 0 }),
                    );
                }
            }
        }
        self.retain_files(|file| !replaced.contains(&file));
        later.move_copies(|file| taken.get(&file).copied());
        self.tally.absorb(later.tally);
        self.given.extend(later.given);
        self.given.sort_by_key(|count| count.kind());
        self.first_given = self.first_given.take().or(later.first_given);
        (self.claim, self.sources, self.aliases) = (later.claim, later.sources, later.aliases);
        self.is_hunted |= later.is_hunted;
        has_gained
    }

    fn retain_files(&mut self, is_kept: impl Fn(FileId) -> bool) {
        if !self.files().all(&is_kept) {
            self.renumber_files(|file| is_kept(file).then_some(file));
        }
    }

    fn renumber_files(&mut self, new_id: impl Fn(FileId) -> Option<FileId>) {
        self.move_copies(|file| Some((new_id(file)?, 0)));
    }

    /// Gives each file's copies another file's id, and moves them down by some lines. Those that get none are dropped.
    fn move_copies(&mut self, new_place: impl Fn(FileId) -> Option<(FileId, u64)>) {
        self.tally.move_copies(&new_place);
        self.given.retain_mut(|count| new_place(count.file).map(|(file, _)| count.file = file).is_some());
        self.first_given = self.first_given.take().and_then(|copy| {
            let (file, lines) = new_place(copy.file)?;
            Some(copy.moved(file, lines).into())
        });
    }
}

fn is_after(copy: &Location, start: Cursor) -> bool {
    match copy.position {
        Position::Line { line, start_column, .. } => {
            (line - 1, start_column - 1) >= (start.line, start.column)
        }
        _ => false,
    }
}
