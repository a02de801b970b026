//! Counts the copies of one value in bounded memory, with the same result in any order.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{FileId, Label, Position, Secret, Text};
use crate::transcript::policy::WritePolicy;

/// How many copies of one value are listed. All are counted.
const MAX_LISTED: usize = 200;

/// Where one copy is.
#[derive(Debug, Clone)]
pub struct Location {
    pub file: FileId,
    pub position: Position,
    pub label: Label,
    /// The id that its JSON record gives itself.
    pub record_id: Option<Text>,
    pub policy: WritePolicy,
    /// In an index or an old version of a page. It counts only if the file has no other copy.
    pub is_repeat: bool,
    pub is_in_database: bool,
    /// It is only the public id that goes with the secret, as in a presigned URL.
    pub is_identifier: bool,
    /// The text before the copy and after it.
    pub context: Option<Box<[Secret; 2]>>,
}

/// How many copies of one kind a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileCount {
    pub file: FileId,
    pub is_repeat: bool,
    pub policy: WritePolicy,
    pub is_in_database: bool,
    pub copies: u64,
}

#[derive(Debug, Default)]
pub struct Tally {
    /// In the order of the files, repeats included.
    counts: Vec<FileCount>,
    pub listed: Vec<Arc<Location>>,
    /// The copy that best explains how the value got in.
    pub entry: Option<Arc<Location>>,
    /// The times of the first copy and of the last.
    pub seen: Option<(Timestamp, Timestamp)>,
    /// Of all the copies, listed or not.
    pub conversations: BTreeSet<Text>,
    /// The same for the projects that the copies' own records name.
    pub projects: BTreeSet<Text>,
    /// Some copy is in what a model has read or written.
    pub is_sent: bool,
}

impl Location {
    /// The same copy in the file with another id, some lines further down.
    pub(super) fn moved(&self, file: FileId, lines: u64) -> Self {
        let mut moved = Self { file, ..self.clone() };
        if let Position::Line { line, .. } = &mut moved.position {
            *line += lines;
        }
        moved
    }

    /// Lower for a better entry. A copy that is added to a log later never has the lowest, so ids stay.
    fn lateness(&self) -> impl Ord {
        (self.is_identifier, self.label.lateness(), self.file, &self.position)
    }
}

impl FileCount {
    pub fn of(copy: &Location) -> Self {
        let Location { file, is_repeat, policy, is_in_database, .. } = *copy;
        Self { file, is_repeat, policy, is_in_database, copies: 1 }
    }

    /// What tells it from a value's other counts.
    pub fn kind(&self) -> (FileId, bool, WritePolicy) {
        (self.file, self.is_repeat, self.policy)
    }
}

/// Those of `counts` that are not mere repeats.
pub fn counted(counts: &[FileCount]) -> impl Iterator<Item = &FileCount> {
    // A file's own copies come before its repeats.
    let by_file = counts.chunk_by(|one, other| one.file == other.file);
    by_file.flat_map(|in_file| in_file.iter().filter(|count| count.is_repeat == in_file[0].is_repeat))
}

impl Tally {
    pub fn add(&mut self, copy: Location) {
        let count = FileCount::of(&copy);
        match self.counts.binary_search_by_key(&count.kind(), FileCount::kind) {
            Ok(index) => self.counts[index].copies += 1,
            Err(index) => self.counts.insert(index, count),
        }
        self.date_by(&copy);
        self.projects.extend(copy.label.project.clone());
        self.is_sent |= copy.label.origin.is_sent();
        // Only a database holds several conversations, of which some may be shared and others not.
        if copy.is_in_database {
            self.conversations.extend(copy.label.conversation.clone());
        }
        let copy = Arc::new(copy);
        if self.entry.as_ref().is_none_or(|entry| copy.lateness() < entry.lateness()) {
            self.entry = Some(copy.clone());
        }
        self.listed.push(copy);
        if self.listed.len() >= MAX_LISTED.next_power_of_two() {
            self.trim();
        }
    }

    /// Takes in the tally of other files.
    pub(super) fn absorb(&mut self, other: Self) {
        self.counts.extend(other.counts);
        self.counts.sort_by_key(FileCount::kind);
        self.listed.extend(other.listed);
        self.entry =
            self.entry.take().into_iter().chain(other.entry).min_by(|a, b| a.lateness().cmp(&b.lateness()));
        self.seen = self.seen.into_iter().chain(other.seen).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        self.conversations.extend(other.conversations);
        self.projects.extend(other.projects);
        self.is_sent |= other.is_sent;
        *self = std::mem::take(self).finished();
    }

    /// Gives each file's copies another file's id, and moves them down by some lines. Those that get none are dropped.
    pub(super) fn move_copies(&mut self, new_place: impl Fn(FileId) -> Option<(FileId, u64)>) {
        let moved = |copy: &Arc<Location>| {
            new_place(copy.file).map(|(file, lines)| Arc::new(copy.moved(file, lines)))
        };
        self.counts.retain_mut(|count| new_place(count.file).map(|(file, _)| count.file = file).is_some());
        self.counts.sort_by_key(FileCount::kind);
        self.listed = self.listed.iter().filter_map(moved).collect();
        let next_best = || self.listed.iter().min_by(|a, b| a.lateness().cmp(&b.lateness())).cloned();
        self.entry = self.entry.as_ref().and_then(moved).or_else(next_best);
    }

    /// Copies of a secret's public id date it only as long as the secret itself has not been seen.
    fn date_by(&mut self, copy: &Location) {
        let has_secret = self.entry.as_ref().is_some_and(|entry| !entry.is_identifier);
        if copy.is_identifier && has_secret {
            return;
        }
        if !copy.is_identifier && !has_secret {
            self.seen = None;
        }
        if let Some(time) = copy.label.time {
            self.seen =
                Some(self.seen.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
        }
    }

    /// Keeps the first copy in each file, then the second, and so on.
    fn trim(&mut self) {
        self.listed
            .sort_by(|a, b| (a.file, a.is_repeat, &a.position).cmp(&(b.file, b.is_repeat, &b.position)));
        let in_files = self.listed.chunk_by(|a, b| a.file == b.file);
        let turns: Vec<(usize, FileId)> = in_files
            .flat_map(|copies| copies.iter().enumerate().map(|(turn, copy)| (turn, copy.file)))
            .collect();
        if turns.len() > MAX_LISTED {
            let last = *turns.clone().select_nth_unstable(MAX_LISTED - 1).1;
            let mut turns = turns.into_iter();
            self.listed.retain(|_| turns.next().is_some_and(|turn| turn <= last));
        }
    }

    /// Settles which copies are listed. The entry is always among them.
    pub fn finished(mut self) -> Self {
        self.trim();
        let with_own: Vec<FileId> =
            self.counts.iter().filter(|count| !count.is_repeat).map(|count| count.file).collect();
        let is_counted =
            |copy: &Arc<Location>| !copy.is_repeat || with_own.binary_search(&copy.file).is_err();
        self.listed.retain(is_counted);
        if let Some(entry) = self.entry.as_ref().filter(|entry| is_counted(entry))
            && !self.listed.iter().any(|copy| copy.file == entry.file && copy.position == entry.position)
        {
            self.listed.pop();
            self.listed.insert(0, entry.clone());
        }
        self
    }

    pub fn counts(&self) -> &[FileCount] {
        &self.counts
    }

    pub fn copies(&self) -> u64 {
        counted(&self.counts).map(|count| count.copies).sum()
    }

    pub fn copies_in(&self, file: FileId) -> u64 {
        let start = self.counts.partition_point(|count| count.file < file);
        let end = self.counts.partition_point(|count| count.file <= file);
        counted(&self.counts[start..end]).map(|count| count.copies).sum()
    }

    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.counts.chunk_by(|one, other| one.file == other.file).map(|counts| counts[0].file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copy(file: usize, offset: u64, is_repeat: bool) -> Location {
        let label = Label { conversation: Some(offset.to_string().into()), ..Label::default() };
        let (position, policy) = (Position::Bytes { offset }, WritePolicy::History);
        Location {
            file: file.into(),
            position,
            label,
            record_id: None,
            policy,
            is_repeat,
            is_in_database: true,
            is_identifier: false,
            context: None,
        }
    }

    fn tally_of(copies: impl IntoIterator<Item = Location>) -> Tally {
        let mut tally = Tally::default();
        for copy in copies {
            tally.add(copy);
        }
        tally.finished()
    }

    #[test]
    fn a_repeat_counts_only_in_a_file_with_no_other_copy() {
        let tally = tally_of([copy(0, 1, true), copy(0, 2, false), copy(1, 3, true)]);
        assert_eq!((tally.copies(), tally.listed.len()), (2, 2));
    }

    #[test]
    fn all_copies_count_and_the_same_few_are_listed_in_any_order() {
        let copies = || (0..1000).map(|offset| copy(offset as usize % 3, offset, false));
        let [forward, backward] = [tally_of(copies()), tally_of(copies().rev())];
        assert_eq!(
            (forward.copies(), forward.conversations.len(), forward.listed.len()),
            (1000, 1000, MAX_LISTED)
        );
        assert!(
            forward.listed.iter().map(|it| &it.position).eq(backward.listed.iter().map(|it| &it.position))
        );
    }
}
