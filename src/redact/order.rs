//! The order of writes: the copy that reveals a value goes last.
//!
//! A password with no shape is known only because some copy gives it as one. Say that a log has
//! `DB_PASSWORD=Harbour2031`, and that a database has "log in with Harbour2031". If the log were cleaned first and
//! the database then proved busy, no later run could find the password there, and the next audit would say "clean".
//!
//! So while a value has bare copies, one given copy is spared as its witness, and the writing goes in rounds:
//!
//! | Round | The log | The database | Then |
//! |---|---|---|---|
//! | 1 | loses all but the witness | loses its copy | both are read again, and only the witness is found |
//! | 2 | loses the witness | | the proof |
//!
//! If the database stays busy, there is no second round. The witness stays, and is listed with that cause.
//!
//! A witness in deleted rows cannot be spared, because any write to its database clears those. That whole file
//! waits instead.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::{Cause, Left, Removal};
use super::remaining::{Group, Remaining};
use crate::container::Revealing;
use crate::model::{FileId, ValueId};

/// Each round but the last frees a witness. Past this many, an agent is writing values back.
const MAX_ROUNDS: usize = 16;

/// Where the copy is that is spared for a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Witness {
    pub file: FileId,
    /// It can be spared only by leaving the whole file.
    pub goes_with_file: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct FileWrite {
    /// The values of which one given copy is spared.
    pub witnesses: BTreeSet<ValueId>,
    pub revealing: Revealing,
}

pub struct Round {
    pub files: BTreeMap<FileId, FileWrite>,
    /// Nothing is spared, so no round follows.
    pub is_last: bool,
}

#[derive(Default)]
pub struct Order {
    /// The values that would be forgotten with their last given copy, and whether unread files may hold bare ones.
    watched: BTreeMap<ValueId, bool>,
    /// Files to write although no copy in them is listed.
    included: BTreeSet<FileId>,
    /// Whether the witnesses go in the end, whatever else stays.
    is_forced: bool,
    /// The witnesses that each file's last write spared.
    written: BTreeMap<FileId, BTreeSet<ValueId>>,
    rounds: usize,
}

impl Order {
    pub fn watch(&mut self, value: ValueId, may_be_in_unread_file: bool) {
        self.watched.insert(value, may_be_in_unread_file);
    }

    pub fn doubt_everything(&mut self) {
        for may_be_in_unread_file in self.watched.values_mut() {
            *may_be_in_unread_file = true;
        }
    }

    pub fn include(&mut self, files: impl Iterator<Item = FileId>) {
        self.included.extend(files);
    }

    pub fn force(&mut self) {
        self.is_forced = true;
    }

    pub fn next_round(&mut self, remaining: &Remaining) -> Option<Round> {
        let mut round = self.round(remaining);
        if round.files.is_empty() && self.is_forced {
            self.watched.clear();
            round = self.round(remaining);
        }
        self.rounds += 1;
        self.included.retain(|file| !round.files.contains_key(file));
        self.written.extend(round.files.iter().map(|(&file, write)| (file, write.witnesses.clone())));
        (!round.files.is_empty() && self.rounds <= MAX_ROUNDS).then_some(round)
    }

    fn round(&self, remaining: &Remaining) -> Round {
        let witnesses = self.witnesses(remaining);
        let mut files: BTreeMap<FileId, FileWrite> =
            self.included.iter().map(|&file| (file, FileWrite::default())).collect();
        for (group, &copies) in remaining.0.iter().filter(|(group, _)| group.can_go()) {
            let witness = group.of.value().and_then(|value| witnesses.get(&value));
            let is_only_the_witness = copies == 1
                && group.is_given
                && group.removal == Removal::Overwrite
                && witness.is_some_and(|witness| witness.file == group.file);
            if !is_only_the_witness {
                files.entry(group.file).or_default();
            }
        }
        for (value, groups) in self.watched_groups(remaining) {
            match (witnesses.get(&value), best_witness(&groups)) {
                (Some(witness), _) if witness.goes_with_file => drop(files.remove(&witness.file)),
                (Some(witness), _) => {
                    files.entry(witness.file).and_modify(|write| _ = write.witnesses.insert(value));
                }
                (None, Some(last)) if groups.iter().any(|group| !group.is_given) => {
                    let revealing =
                        if last.goes_with_file { Revealing::InResidue } else { Revealing::InCells };
                    files
                        .entry(last.file)
                        .and_modify(|write| write.revealing = write.revealing.max(revealing));
                }
                (None, _) => {}
            }
        }
        // The same write again would leave the same copies.
        files.retain(|file, write| self.written.get(file) != Some(&write.witnesses));
        Round { files, is_last: witnesses.is_empty() }
    }

    /// The witness of each value that still needs one.
    pub fn witnesses(&self, remaining: &Remaining) -> BTreeMap<ValueId, Witness> {
        let mut witnesses = BTreeMap::new();
        for (value, groups) in self.watched_groups(remaining) {
            let Some(witness) = best_witness(&groups) else { continue };
            // An index is made again from the witness's own row, so it can only go when the witness does.
            let is_compacted = self.written.contains_key(&witness.file);
            let goes_with_witness = |group: &Group| {
                group.file == witness.file
                    && group.can_go()
                    && (witness.goes_with_file || is_compacted && group.removal == Removal::WithFile)
            };
            if self.watched[&value] || groups.iter().any(|group| !group.is_given && !goes_with_witness(group))
            {
                witnesses.insert(value, witness);
            }
        }
        witnesses
    }

    fn watched_groups<'r>(&self, remaining: &'r Remaining) -> BTreeMap<ValueId, Vec<&'r Group>> {
        let mut by_value = BTreeMap::<ValueId, Vec<&Group>>::new();
        for group in remaining.0.keys() {
            if let Some(value) = group.of.value().filter(|value| self.watched.contains_key(value)) {
                by_value.entry(value).or_default().push(group);
            }
        }
        by_value
    }
}

impl Remaining {
    /// Removes what `round` would if every write succeeded. Returns how many copies each file loses.
    pub fn assume_written(&mut self, round: &Round) -> BTreeMap<FileId, u64> {
        let mut lost: BTreeMap<FileId, u64> = round.files.keys().map(|&file| (file, 0)).collect();
        let repeats = self.mere_repeats();
        for (group, copies) in self.0.iter_mut().filter(|(group, _)| group.can_go()) {
            let Some(write) = round.files.get(&group.file) else { continue };
            let has_witness = group.is_given
                && group.removal == Removal::Overwrite
                && group.of.value().is_some_and(|value| write.witnesses.contains(&value));
            let kept = u64::from(has_witness);
            if !repeats.contains(group) {
                *lost.entry(group.file).or_default() += *copies - kept;
            }
            *copies = kept;
        }
        self.0.retain(|_, copies| *copies > 0);
        lost
    }

    /// Says of each copy why it is still there, when no more is to be written.
    pub fn left(&self, witnesses: &BTreeMap<ValueId, Witness>) -> Left {
        let pinned_files: BTreeSet<FileId> =
            witnesses.values().filter(|witness| witness.goes_with_file).map(|witness| witness.file).collect();
        let repeats = self.mere_repeats();
        let mut left = Left::new();
        for (group, copies) in self.0.iter().filter(|(group, _)| !repeats.contains(group)) {
            let witness = group.of.value().and_then(|value| witnesses.get(&value));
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

/// The given copy that is cheapest to remove on its own. `None` if there is none, or if one stays anyway.
fn best_witness(groups: &[&Group]) -> Option<Witness> {
    let given = groups.iter().filter(|group| group.is_given);
    if given.clone().any(|group| !group.can_go() && !group.is_residue) {
        return None;
    }
    let best =
        given.filter(|group| group.can_go()).min_by_key(|group| (&group.removal, group.is_in_database))?;
    Some(Witness { file: best.file, goes_with_file: best.removal == Removal::WithFile })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::CopyOf;

    const LOG: usize = 0;
    const DATABASE: usize = 1;

    fn group(value: usize, file: usize, is_given: bool, removal: Removal) -> Group {
        let is_residue = removal == Removal::WithFile;
        Group {
            of: CopyOf::Value(value.into()),
            file: file.into(),
            removal,
            is_given,
            is_in_database: file == DATABASE,
            is_residue,
            is_repeat: false,
        }
    }

    /// The files of each round, if every write succeeds.
    fn rounds(groups: &[Group], prepare: impl Fn(&mut Order)) -> Vec<Vec<usize>> {
        let mut remaining = Remaining(groups.iter().map(|group| (group.clone(), 1)).collect());
        let mut order = Order::default();
        order.watch(0.into(), false);
        order.watch(1.into(), false);
        prepare(&mut order);
        std::iter::from_fn(|| {
            let round = order.next_round(&remaining)?;
            Some(remaining.assume_written(&round).into_keys().map(usize::from).collect())
        })
        .collect()
    }

    #[test]
    fn given_copies_alone_take_one_round() {
        let groups = [group(0, LOG, true, Removal::Overwrite), group(0, DATABASE, true, Removal::Overwrite)];
        assert_eq!(rounds(&groups, |_| {}), [[LOG, DATABASE]]);
    }

    #[test]
    fn the_witness_goes_after_the_bare_copies() {
        let groups = [group(0, LOG, true, Removal::Overwrite), group(0, DATABASE, false, Removal::Overwrite)];
        assert_eq!(rounds(&groups, |_| {}), [[DATABASE], [LOG]]);
    }

    #[test]
    fn the_witness_stays_with_a_bare_copy_that_stays_unless_it_is_forced() {
        let groups = [
            group(0, LOG, true, Removal::Overwrite),
            group(0, DATABASE, false, Removal::Never(Cause::FixedIndex)),
        ];
        assert!(rounds(&groups, |_| {}).is_empty());
        assert_eq!(rounds(&groups, Order::force), [[LOG]]);
    }

    #[test]
    fn the_witness_stays_while_something_is_unread() {
        assert!(rounds(&[group(0, LOG, true, Removal::Overwrite)], Order::doubt_everything).is_empty());
    }

    #[test]
    fn a_database_waits_for_its_deleted_witness_and_others_wait_for_it() {
        let groups = [
            group(0, DATABASE, true, Removal::WithFile),
            group(0, LOG, false, Removal::Overwrite),
            group(1, LOG, true, Removal::Overwrite),
            group(1, DATABASE, false, Removal::Overwrite),
        ];
        assert_eq!(rounds(&groups, |_| {}), [[LOG], [DATABASE], [LOG]]);
    }
}
