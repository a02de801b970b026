//! Writes files in the rounds that `order` gives, and looks again after each.
//!
//! The plan and the run take the same rounds. The plan assumes that each write succeeds. The run looks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use super::cause::{Cause, Left, Removal};
use super::editor::FileEditor;
use super::eraser::CopyOf;
use super::order::{Order, Round};
use super::permit::Redaction;
use super::remaining::{Group, Remaining};
use crate::container::{Original, Rewriter};
use crate::model::{FileId, locked};
use crate::scan::{FileCount, Locator, Scanner, Unreadable};
use crate::transcript::policy::WritePolicy;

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
            let inventory = &self.eraser.scan.inventory;
            // The conversation may have been opened while the plan waited for an answer.
            if inventory.is_loaded_now(&inventory.files[file]) {
                let reason = "an open conversation loads this shell snapshot: close it, then run this again";
                locked(&failed).insert(file, reason.to_owned());
                return;
            }
            let write = &round.files[&file];
            let mut editor = FileEditor::new(self, file, &write.witnesses);
            let rewriter = Rewriter::new(&inventory.files[file], scanner.window, &mut editor);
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

    /// What the scan saw. Those copies of a value that the first pass did not see are its bare ones.
    fn as_scanned(&self) -> Remaining {
        let mut remaining = Remaining::default();
        for &id in &self.eraser.chosen {
            let value = &self.eraser.scan.values[id];
            let given: BTreeMap<_, u64> =
                value.given.iter().map(|count| (count.kind(), count.copies)).collect();
            for count in value.tally.counts() {
                let given = given.get(&count.kind()).map_or(0, |&given| given.min(count.copies));
                remaining.add(self.group(CopyOf::Value(id), count, true), given);
                remaining.add(self.group(CopyOf::Value(id), count, false), count.copies - given);
            }
        }
        remaining
    }

    /// Reads `files` anew. Also returns what could not be read.
    fn look_again(
        &self,
        files: &[FileId],
        failed: &BTreeMap<FileId, String>,
        scanner: &Scanner<'_>,
    ) -> (Remaining, Unreadable) {
        let inventory = &self.eraser.scan.inventory;
        let present: Vec<FileId> =
            files.iter().copied().filter(|&file| inventory.files[file].path.exists()).collect();
        let remaining = Mutex::new(Remaining::default());
        let unread = scanner.each_block(inventory, &present, |file, block, layers| {
            let mut locator = Locator::new(file, &inventory.files[file], block);
            for hit in self.eraser.hits(file, block, layers).into_iter().filter(|hit| !hit.is_echo) {
                let Some(copy) = locator.leak(&hit.spot) else { continue };
                let mut group = self.group(hit.of, &FileCount::of(&copy), hit.is_given);
                if let (Removal::Overwrite | Removal::WithFile, Some(reason)) =
                    (&group.removal, failed.get(&file))
                {
                    group.removal = Removal::Never(Cause::Failed(reason.clone()));
                }
                locked(&remaining).add(group, 1);
            }
        });
        (std::mem::take(&mut locked(&remaining)), unread)
    }

    fn group(&self, of: CopyOf, count: &FileCount, is_given: bool) -> Group {
        let file = count.file;
        Group {
            of,
            file,
            removal: self.removal(of, file, count.policy, is_given),
            is_given,
            is_in_database: count.is_in_database,
            is_residue: count.policy == WritePolicy::Residue || count.is_repeat,
            is_repeat: count.is_repeat,
        }
    }
}
