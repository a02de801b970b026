//! The copies of the chosen values that are still there, in groups that share a fate.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::Removal;
use crate::model::FileId;
use crate::redact::CopyOf;

/// Copies of one value in one file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub of: CopyOf,
    pub file: FileId,
    pub removal: Removal,
    /// A rule recognises these copies by themselves, so each of them reveals the value.
    pub is_given: bool,
    pub is_in_database: bool,
    /// The agent may overwrite them at any time.
    pub is_residue: bool,
    /// They are in old pages or indexes, and count only if the file has no other copy.
    pub is_repeat: bool,
}

/// How many copies each group has.
#[derive(Debug, Default)]
pub struct Remaining(pub BTreeMap<Group, u64>);

impl Group {
    pub fn can_go(&self) -> bool {
        !matches!(self.removal, Removal::Never(_))
    }
}

impl Remaining {
    pub fn add(&mut self, group: Group, copies: u64) {
        if copies > 0 {
            *self.0.entry(group).or_default() += copies;
        }
    }

    /// Takes what was `found` in `files`, which are in order, for all that is in them.
    pub fn replace_files(&mut self, files: &[FileId], found: Self) {
        self.0.retain(|group, _| files.binary_search(&group.file).is_err());
        self.0.extend(found.0);
    }

    /// The groups that are not counted, because their file has a current copy of their value.
    pub fn mere_repeats(&self) -> BTreeSet<Group> {
        let current: BTreeSet<_> =
            self.0.keys().filter(|group| !group.is_repeat).map(|group| (group.of, group.file)).collect();
        self.0
            .keys()
            .filter(|group| group.is_repeat && current.contains(&(group.of, group.file)))
            .cloned()
            .collect()
    }
}
