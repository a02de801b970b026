//! The ids by which a report names a value and its copies.
//!
//! A hash of the value is the same in every report, but lets a reader test guesses. So only a value that is known
//! to be generated gets one. Any other is named after the record that holds a copy, and its place in that record.
//! That survives what happens to logs: lines are dropped before it, and files are moved or compressed.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::result::Scan;
use super::tally::Location;
use super::value::Value;
use crate::catalog::StoreFile;
use crate::detect::Detector;
use crate::detect::heuristics::appearance;
use crate::host::{Host, checkout_of};
use crate::model::{FileId, Position, Secret, ValueId, short_id};

/// A file's name this long holds its conversation's UUID.
const MIN_UNIQUE_NAME: usize = 36;

#[derive(Default)]
pub struct Ids {
    pub own: String,
    /// One for each listed copy. A value whose id is its hash needs none.
    pub of_copies: Vec<String>,
}

/// Gives out the ids of places, so that no two values get the same one.
struct Namer<'a> {
    scan: &'a Scan,
    host: &'a Host,
    owners: HashMap<String, ValueId>,
    paths: HashMap<FileId, Vec<u8>>,
}

impl Scan {
    /// Of each value that has a copy, and `is_wanted`.
    pub fn ids(
        &self,
        host: &Host,
        detector: &Detector,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> BTreeMap<ValueId, Ids> {
        let mut namer = Namer { scan: self, host, owners: HashMap::new(), paths: HashMap::new() };
        let guessable = || self.leaked().filter(|(_, value)| !value.is_beyond_guessing(detector));
        let mut copies: Vec<_> =
            guessable().flat_map(|(id, value)| value.copies().map(move |copy| (id, value, copy))).collect();
        // Where two records cannot be told apart, the earlier keeps the id. So a baseline never hides the later one.
        copies.sort_by_key(|&(_, value, copy)| {
            (value.is_only_asked(), &self.inventory.files[copy.file].path, copy.file, &copy.position)
        });
        for (id, value, copy) in copies {
            namer.id_of(id, detector.rule_of(&value.claim).class as u8, copy);
        }

        let mut all = BTreeMap::new();
        for (id, value) in self.leaked().filter(|(_, value)| is_wanted(value)) {
            let mut ids = Ids::default();
            if value.is_beyond_guessing(detector) {
                ids.own = short_id(&[value.bytes()]);
            } else {
                let class = detector.rule_of(&value.claim).class as u8;
                ids.own = value.copies().next().map(|copy| namer.id_of(id, class, copy)).unwrap_or_default();
                ids.of_copies = value.tally.listed.iter().map(|copy| namer.id_of(id, class, copy)).collect();
            }
            all.insert(id, ids);
        }
        all
    }

    /// Its path within its agent's store, if it is in one.
    pub fn path_in_store<'f>(&self, file: &'f StoreFile) -> Option<&'f Path> {
        self.inventory.store_of(file).owner.as_ref().map(|_| self.inventory.relative(file))
    }
}

impl Namer<'_> {
    fn id_of(&mut self, value: ValueId, class: u8, copy: &Location) -> String {
        let label = &copy.label;
        let conversation = match &label.conversation {
            Some(id) => id.as_bytes().to_vec(),
            None => self.name_of_file(copy.file),
        };
        let record = (copy.record_id.is_some() || label.time.is_some()).then(|| {
            format!("{}:{}", copy.record_id.as_deref().unwrap_or_default(), label.time.unwrap_or_default())
        });
        let place = match (&copy.position, record) {
            (Position::Line { start_column, .. }, Some(record)) => format!("{record}:{start_column}"),
            (position, record) => format!("{}:{}", record.unwrap_or_default(), place_in_file(position)),
        };
        // The value may be a file's name or a row's key.
        let [conversation, place] = [&conversation[..], place.as_bytes()]
            .map(|part| part.replace(self.scan.values[value].bytes(), ""));
        let mut id = short_id(&[b"copy", &[class], &conversation, &place]);
        while *self.owners.entry(id.clone()).or_insert(value) != value {
            id = short_id(&[id.as_bytes()]);
        }
        id
    }

    /// The same wherever the home or the checkout is, and wherever the program is run from.
    fn name_of_file(&mut self, id: FileId) -> Vec<u8> {
        let (file, home) = (&self.scan.inventory.files[id], &self.host.home);
        let name = || {
            let stem = file.path.file_prefix().filter(|stem| stem.len() >= MIN_UNIQUE_NAME);
            let in_checkout =
                || file.path.strip_prefix(checkout_of(&file.path).filter(|&top| top != home)?).ok();
            let path = stem.map(Path::new).or(self.scan.path_in_store(file)).or_else(in_checkout);
            let path =
                path.map_or_else(|| PathBuf::from(file.path.file_name().unwrap_or_default()), Path::to_owned);
            path.as_os_str().as_encoded_bytes().replace("\\", "/")
        };
        self.paths.entry(id).or_insert_with(name).clone()
    }
}

/// The part of an id that says where in its file a copy is.
pub fn place_in_file(position: &Position) -> String {
    match position {
        Position::Line { member, line, start_column, .. } => {
            format!("{}:{line}:{start_column}", member.as_deref().unwrap_or_default())
        }
        Position::Cell { table, column, key, offset } => format!("{table}:{column}:{key}:{offset}"),
        Position::Bytes { offset } => offset.to_string(),
        Position::FileName { .. } => String::new(),
    }
}

impl Value {
    /// Whether a plain hash of it may be shown or stored.
    pub fn is_beyond_guessing(&self, detector: &Detector) -> bool {
        detector.rule_of(&self.claim).finds_generated_values()
            && !self.is_only_asked()
            && appearance::is_beyond_guessing(self.bytes(), self.claim.prefix)
    }

    /// Each way in which `find` may be asked about it, with its own bytes first. An AWS key is known by its id too,
    /// a private key by its whole text, and a password without the escapes that it was written with.
    pub fn spellings(&self) -> impl Iterator<Item = Secret> {
        let needles = [&self.claim.needle].into_iter().chain(&self.claim.identifier).chain(&self.aliases);
        let written = needles.map(|needle| &needle.value).chain(&self.claim.armoured);
        written.cloned().chain(self.claim.needle.unescaped())
    }

    fn is_only_asked(&self) -> bool {
        self.claim.is_asked() && self.given.is_empty() && self.sources.is_empty()
    }

    /// First the one that names it. That is one which a rule finds, because `--ask-value` may turn up earlier bare ones.
    fn copies(&self) -> impl Iterator<Item = &Location> {
        self.first_given
            .as_ref()
            .or(self.tally.entry.as_ref())
            .into_iter()
            .chain(&self.tally.listed)
            .map(|copy| &**copy)
    }
}
