//! What a watch knows of the values so far, and which of them are news. It is only ever in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::container::Cursor;
use crate::detect::Detector;
use crate::model::{Diagnostic, FileId, Label, Position, Secret};
use crate::scan::{RememberedValue, Scan, Value};

/// For each file of which only the end was read, where what is new starts.
pub type NewFrom = HashMap<Box<Path>, Cursor>;

#[derive(Default)]
pub struct Memory {
    pub values: BTreeMap<Secret, RememberedValue>,
    /// For each file, how many copies it holds of which value.
    pub copies: HashMap<Box<Path>, BTreeMap<Secret, u64>>,
    headings: HashMap<Box<Path>, Label>,
    pub projects: BTreeSet<PathBuf>,
    /// What could not be read, when it was last tried.
    pub unread: BTreeSet<Diagnostic>,
    /// Guesses that have turned out to be variables' names.
    variables: BTreeSet<Secret>,
    /// The values that have a new copy, and those that are new, until they have been dealt with.
    pub news: BTreeSet<Secret>,
    /// The values that the old logs have not been searched for.
    pub unhunted: BTreeSet<Secret>,
}

impl Memory {
    /// Learns the values of a scan. Of a file that it does not tell `all_about`, what was known before stays.
    pub fn absorb(
        &mut self,
        detector: &Detector,
        scan: &mut Scan,
        new_from: &NewFrom,
        all_about: impl Fn(&Path) -> bool,
    ) {
        let mut earlier_copies = HashMap::new();
        for id in scan.inventory.scanned() {
            let path = &scan.inventory.files[id].path;
            if all_about(path) && !new_from.contains_key(path) {
                earlier_copies.extend(self.copies.remove(path).map(|copies| (id, copies)));
            }
            match scan.headings.get(&id) {
                Some(heading) => drop(self.headings.insert(path.clone(), heading.clone())),
                None => scan.headings.extend(self.headings.get(path).map(|heading| (id, heading.clone()))),
            }
        }
        self.projects.extend(scan.projects.iter().cloned());
        for value in &scan.values {
            self.learn(detector, value);
            for file in value.tally.files() {
                let path = &scan.inventory.files[file].path;
                let secret = &value.claim.needle.value;
                let counted = self.copies.entry(path.clone()).or_default().entry(secret.clone()).or_default();
                let before = earlier_copies
                    .get(&file)
                    .and_then(|copies| copies.get(secret))
                    .map_or(*counted, |&it| it);
                *counted = match new_from.get(path) {
                    Some(&start) if before > 0 => before + copies_after(value, file, start),
                    _ => value.tally.copies_in(file).max(*counted),
                };
                if *counted > before {
                    self.news.insert(secret.clone());
                }
            }
        }
    }

    fn learn(&mut self, detector: &Detector, value: &Value) {
        let secret = &value.claim.needle.value;
        if !value.is_leaked() && !value.given.is_empty() {
            self.variables.insert(secret.clone());
        }
        let earlier = self.values.insert(secret.clone(), RememberedValue::of(value));
        if detector.is_huntable(&value.claim) && !earlier.is_some_and(|it| detector.is_huntable(&it.claim)) {
            self.unhunted.insert(secret.clone());
        }
    }

    /// Whether the whole home shows this to be no secret, although the few files of one scan may not.
    pub fn is_variable(&self, value: &Value) -> bool {
        self.variables.contains(&value.claim.needle.value) && !value.claim.is_literal
    }

    pub fn holders<'a>(&'a self, secrets: &'a BTreeSet<Secret>) -> impl Iterator<Item = &'a Path> {
        let holding =
            self.copies.iter().filter(|(_, copies)| copies.keys().any(|secret| secrets.contains(secret)));
        holding.map(|(path, _)| &**path)
    }

    /// Follows the files that have moved, and forgets those that are gone.
    pub fn follow(&mut self, moves: Vec<(Box<Path>, Box<Path>)>, exists: impl Fn(&Path) -> bool) {
        for (old, new) in moves {
            let (copies, heading) = (self.copies.remove(&old), self.headings.remove(&old));
            self.copies.extend(copies.map(|copies| (new.clone(), copies)));
            self.headings.extend(heading.map(|heading| (new, heading)));
        }
        self.copies.retain(|path, _| exists(path));
        self.headings.retain(|path, _| exists(path));
    }
}

fn copies_after(value: &Value, file: FileId, start: Cursor) -> u64 {
    let is_after = |position: &Position| match *position {
        Position::Line { line, start_column, .. } => {
            (line - 1, start_column - 1) >= (start.line, start.column)
        }
        _ => false,
    };
    value.tally.listed.iter().filter(|copy| copy.file == file && is_after(&copy.position)).count() as u64
}
