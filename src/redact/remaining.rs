//! The copies of the chosen values that are still there, in groups that count a fate.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Mutex;

use super::order::{Round, Witness};
use super::{Left, Redaction};
use crate::container::Refusal;
use crate::model::{FileId, ValueId, locked};
use crate::scan::{FileCount, Locator, Scanner, Unreadable, Whose};
use crate::transcript::policy::WritePolicy;

/// Why copies stay.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Snapshot,
    Doubted,
    Structural,
    Witness,
    Foreign,
    Protected,
    Sealed(Refusal),
    FixedIndex,
    AgentIsRunning,
    Unsettled,
    Failed(String),
    Returned,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Removal {
    /// Each copy can be overwritten, or spared.
    Overwrite,
    /// The copies go whenever their file is written: a database is compacted, or a repository is deleted.
    WithFile,
    Never(Cause),
}

/// Copies of one value in one file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub whose: Whose,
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

impl Redaction {
    /// What the scan saw. Those copies of a value that the first pass did not see are its bare ones.
    pub(super) fn as_scanned(&self) -> Remaining {
        let mut remaining = Remaining::default();
        for &id in &self.eraser.chosen {
            let value = &self.eraser.scan.values[id];
            let given: BTreeMap<_, u64> =
                value.given.iter().map(|count| (count.kind(), count.copies)).collect();
            for count in value.tally.counts() {
                let given = given.get(&count.kind()).map_or(0, |&given| given.min(count.copies));
                remaining.add(self.group(Whose::Value(id), count, true), given);
                remaining.add(self.group(Whose::Value(id), count, false), count.copies - given);
            }
        }
        remaining
    }

    /// Reads `files` anew. Also returns what could not be read.
    pub(super) fn look_again(
        &self,
        files: &[FileId],
        failed: &BTreeMap<FileId, String>,
        scanner: &Scanner<'_>,
    ) -> (Remaining, Unreadable) {
        let inventory = &self.eraser.scan.inventory;
        let present: Vec<FileId> =
            files.iter().copied().filter(|&file| inventory.files[file].path.exists()).collect();
        let remaining = Mutex::new(Remaining::default());
        let unread = scanner.each_block(
            inventory,
            &present,
            |_, _| None,
            |file, block, layers| {
                let mut locator = Locator::new(file, &inventory.files[file], block);
                for hit in self.eraser.hits(file, layers).into_iter().filter(|hit| !hit.is_echo) {
                    let Some(copy) = locator.leak(&hit.spot) else { continue };
                    let mut group = self.group(hit.whose, &FileCount::of(&copy), hit.is_given);
                    if let (Removal::Overwrite | Removal::WithFile, Some(reason)) =
                        (&group.removal, failed.get(&file))
                    {
                        group.removal = Removal::Never(Cause::Failed(reason.clone()));
                    }
                    locked(&remaining).add(group, 1);
                }
            },
        );
        (std::mem::take(&mut locked(&remaining)), unread)
    }

    fn group(&self, whose: Whose, count: &FileCount, is_given: bool) -> Group {
        let file = count.file;
        Group {
            whose,
            file,
            removal: self.removal(whose, file, count.policy, is_given),
            is_given,
            is_in_database: count.is_in_database,
            is_residue: count.policy == WritePolicy::Residue || count.is_repeat,
            is_repeat: count.is_repeat,
        }
    }

    pub(super) fn removal(&self, whose: Whose, file: FileId, policy: WritePolicy, is_given: bool) -> Removal {
        let cause = match policy {
            WritePolicy::History | WritePolicy::Residue => None,
            WritePolicy::Snapshot if self.snapshots => None,
            WritePolicy::Snapshot => Some(Cause::Snapshot),
            WritePolicy::Sealed(refusal) => Some(Cause::Sealed(refusal)),
            WritePolicy::FixedIndex => Some(Cause::FixedIndex),
            WritePolicy::Structural => Some(Cause::Structural),
            WritePolicy::Foreign | WritePolicy::Credential | WritePolicy::Opaque => Some(Cause::Foreign),
        };
        if !is_given && whose.value().is_some_and(|value| self.eraser.doubted.contains(&value)) {
            return Removal::Never(Cause::Doubted);
        }
        match cause.or_else(|| self.file_refusal(file)) {
            Some(cause) => Removal::Never(cause),
            None if policy == WritePolicy::Residue
                || self.eraser.scan.inventory.files[file].is_repository =>
            {
                Removal::WithFile
            }
            None => Removal::Overwrite,
        }
    }

    /// Why nothing in this file may be written.
    pub(super) fn file_refusal(&self, file: FileId) -> Option<Cause> {
        let inventory = &self.eraser.scan.inventory;
        let file = &inventory.files[file];
        if self.protected.contains(&file.identity) {
            Some(Cause::Protected)
        } else if self.running.may_replace(inventory, file) {
            Some(Cause::AgentIsRunning)
        } else if self.unsettled.contains(&*file.path) {
            Some(Cause::Unsettled)
        } else {
            None
        }
    }
}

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

    /// Removes what `round` would if every write succeeded. Returns how many copies each file loses.
    pub fn assume_written(&mut self, round: &Round) -> BTreeMap<FileId, u64> {
        let mut lost: BTreeMap<FileId, u64> = round.files.keys().map(|&file| (file, 0)).collect();
        let repeats = self.mere_repeats();
        for (group, copies) in self.0.iter_mut().filter(|(group, _)| group.can_go()) {
            let Some(write) = round.files.get(&group.file) else { continue };
            let has_witness = group.is_given
                && group.removal == Removal::Overwrite
                && group.whose.value().is_some_and(|value| write.witnesses.contains(&value));
            let kept = u64::from(has_witness);
            if !repeats.contains(group) {
                *lost.entry(group.file).or_default() += *copies - kept;
            }
            *copies = kept;
        }
        self.0.retain(|_, copies| *copies > 0);
        lost
    }

    /// The groups that are not counted, because their file has a current copy of their value.
    fn mere_repeats(&self) -> BTreeSet<Group> {
        let current: BTreeSet<_> =
            self.0.keys().filter(|group| !group.is_repeat).map(|group| (group.whose, group.file)).collect();
        self.0
            .keys()
            .filter(|group| group.is_repeat && current.contains(&(group.whose, group.file)))
            .cloned()
            .collect()
    }

    /// Says of each copy why it is still there, when no more is to be written.
    pub fn left(&self, witnesses: &BTreeMap<ValueId, Witness>) -> Left {
        let pinned_files: BTreeSet<FileId> =
            witnesses.values().filter(|witness| witness.goes_with_file).map(|witness| witness.file).collect();
        let repeats = self.mere_repeats();
        let mut left = Left::new();
        for (group, copies) in self.0.iter().filter(|(group, _)| !repeats.contains(group)) {
            let witness = group.whose.value().and_then(|value| witnesses.get(&value));
            let cause = match &group.removal {
                Removal::Never(cause) => cause.clone(),
                _ if pinned_files.contains(&group.file) => Cause::Witness,
                _ if witness.is_some_and(|witness| witness.file == group.file) => Cause::Witness,
                _ => Cause::Returned,
            };
            *left.entry((group.file, cause)).or_default() += copies;
        }
        left
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Snapshot => {
                "an undo snapshot: rewinding would write the marker into your project (--snapshots redacts it, or deletes it if it is a git repository)"
            }
            Self::Doubted => "bare copies of a guessed value that is unusually common (--leak ID removes them)",
            Self::Structural => "in a name, path, id or schema that locates something, and overwriting it would break that",
            Self::Witness => {
                "kept for the last copy by which a value is recognised, because others stay or something was not read (--force removes it)"
            }
            Self::Foreign => "not known to be an agent's history (naming a file as a PATH is consent)",
            Self::Protected => "it is a .env or credential file under another name, and those are never written",
            Self::Sealed(refusal) => return refusal.fmt(formatter),
            Self::FixedIndex => "in a search index that has no text to be rebuilt from",
            Self::AgentIsRunning => "its agent is running and rewrites it: close the agent, then run this again",
            Self::Unsettled => "it is still being written",
            Self::Failed(reason) => reason,
            Self::Returned => "still there after writing: an agent may have written it back",
        })
    }
}
