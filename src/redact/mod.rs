//! Values to a plan, a plan to writes, and writes to a proof.
//!
//! | Part | Job |
//! |---|---|
//! | `eraser` | Finds the copies of the chosen values in a block |
//! | `remaining` | Counts the copies that are there, and says which of them can go |
//! | `order` | Decides which files the next round writes, so that the copy which reveals a value goes last |
//! | `editor` | Turns the copies in a block into edits, and unsigns `thinking` with the help of a `skeleton` |
//! | `backup`, `running` | Saves files first, and says whether their agent is running |
//!
//! The plan and the run take the same rounds. The plan assumes that each write succeeds. The run looks.

pub mod backup;
mod editor;
mod eraser;
mod order;
mod remaining;
mod running;
mod skeleton;
mod thinking;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;

use rustc_hash::FxHashSet;

pub use eraser::Eraser;
pub use remaining::Cause;
pub use running::Running;

use crate::container::{Original, Rewriter};
use crate::host::files::Identity;
use crate::model::{FileId, locked};
use crate::scan::{Scanner, Unreadable};
use editor::FileEditor;
use order::{Order, Round};

/// How many copies stay, by file and by cause.
pub type Left = BTreeMap<(FileId, Cause), u64>;

pub struct Redaction {
    pub eraser: Eraser,
    pub running: Running,
    /// The `.env` and credential files, which no name makes writable.
    pub protected: FxHashSet<Identity>,
    pub snapshots: bool,
    /// Remove a witness even if other copies stay.
    pub force: bool,
    /// Files that the scan left out may hold bare copies.
    pub is_partial: bool,
    /// Files that are not to be written yet.
    pub unsettled: BTreeSet<PathBuf>,
}

pub struct Plan {
    /// The files that will change, and how many copies each loses.
    pub files: BTreeMap<FileId, u64>,
    pub left: Left,
}

pub struct Outcome {
    pub files_written: usize,
    pub left: Left,
    /// Files in which the proof could not look.
    pub unproved: Unreadable,
}

impl Redaction {
    pub fn plan(&self) -> Plan {
        let mut remaining = self.as_scanned();
        let mut order = self.order();
        let mut files = BTreeMap::<FileId, u64>::new();
        while let Some(round) = order.next_round(&remaining) {
            for (file, copies) in remaining.assume_written(&round) {
                *files.entry(file).or_default() += copies;
            }
        }
        Plan { files, left: remaining.left(&order.witnesses(&remaining)) }
    }

    /// Writes no file that `plan` does not list.
    pub fn apply(&self, plan: &Plan, scanner: &Scanner<'_>) -> Outcome {
        let files = &self.eraser.scan.inventory.files;
        let originals =
            plan.files.keys().map(|&file| (file, Mutex::new(Original::of(&files[file])))).collect();
        let mut remaining = self.as_scanned();
        let mut order = self.order();
        let mut written = BTreeSet::new();
        let mut failed = BTreeMap::new();
        while let Some(mut round) = order.next_round(&remaining) {
            round.files.retain(|file, _| plan.files.contains_key(file));
            failed.extend(self.write(&round, &originals, scanner));
            written.extend(round.files.keys().copied());
            if round.is_last {
                break;
            }
            let touched: Vec<FileId> = round.files.into_keys().collect();
            let (found, unread) = self.look_again(&touched, &failed, scanner);
            remaining.replace_files(&touched, found);
            // What could not be read again may still hold any value.
            if unread.keys().any(|file| !self.eraser.scan.unread_files.contains(file)) {
                order.doubt_everything();
            }
        }

        let scanned: Vec<FileId> = self.eraser.scan.inventory.scanned().collect();
        let (remaining, unproved) = self.look_again(&scanned, &failed, scanner);
        Outcome {
            files_written: written.iter().filter(|file| !failed.contains_key(file)).count(),
            left: remaining.left(&order.witnesses(&remaining)),
            unproved,
        }
    }

    /// Returns why each file that could not be written was not.
    fn write(
        &self,
        round: &Round,
        originals: &BTreeMap<FileId, Mutex<Original>>,
        scanner: &Scanner<'_>,
    ) -> BTreeMap<FileId, String> {
        let failed = Mutex::new(BTreeMap::new());
        scanner.each_file(&Vec::from_iter(round.files.keys().copied()), |file| {
            let write = &round.files[&file];
            let mut editor = FileEditor::new(self, file, &write.witnesses);
            let rewriter =
                Rewriter::new(&self.eraser.scan.inventory.files[file], scanner.window, &mut editor);
            if let Err(error) = rewriter.rewrite(&mut locked(&originals[&file]), write.revealing) {
                locked(&failed).insert(file, format!("{error:#}"));
            }
        });
        std::mem::take(&mut locked(&failed))
    }

    fn order(&self) -> Order {
        let mut order = Order::default();
        let something_is_unread = self.eraser.scan.has_unread();
        for &id in &self.eraser.chosen {
            let value = &self.eraser.scan.values[id];
            if value.can_be_forgotten() {
                // Only a value with a prefix of its own can be found again from a bare copy.
                let needs_its_name = value.claim.prefix == 0 && value.claim.armoured.is_none();
                order.watch(id, something_is_unread && value.is_guess() || self.is_partial && needs_its_name);
            }
        }
        if self.force {
            order.force();
        }
        if self.eraser.reaches_unlisted() {
            let files = self.eraser.scan.inventory.files.iter_enumerated();
            let history = files.filter(|(_, file)| file.is_transcript() && !file.is_repository || file.named);
            order.include(history.map(|(id, _)| id).filter(|&file| self.file_refusal(file).is_none()));
        }
        order
    }
}
