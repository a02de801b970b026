//! What is noted of one removed secret. These fields are a stored format: add to them, and change none.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Digest, Record};
use crate::host::Host;
use crate::model::{Confidence, Expiry, Severity, Spread, Text, short_id};

/// All of its text has been through the masker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    /// Left out if one run removed too many passwords to hash them all.
    pub hash: Option<Digest>,
    /// Its fingerprint under each team key that a run has had, by that key's id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fingerprints: BTreeMap<String, String>,
    pub rule: Text,
    pub title: Text,
    pub severity: Severity,
    pub confidence: Confidence,
    pub name: Option<Text>,
    pub identity: Option<Text>,
    pub is_local: bool,
    pub expiry: Option<Expiry>,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    pub removed_at: Timestamp,
    pub copies: u64,
    pub files: usize,
    pub agents: Vec<Text>,
    pub projects: Vec<Text>,
    pub sent: Option<bool>,
    pub reached: Vec<Text>,
    pub spread: Spread,
    pub kept_in: Vec<KeptIn>,
    /// It was not removed: a hook saw it go by at that time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_only_passed: bool,
    pub settled: Option<Settled>,
}

/// A file in which it was the value when it was removed from the logs.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeptIn {
    /// Relative to the home if it is in there, so that the home can move.
    pub file: PathBuf,
    /// The variable. An agent's own credential file has none.
    pub name: Option<Text>,
    /// While this is still the file's time, it still holds the value, and no slow hash is needed to tell.
    pub modified: Option<Timestamp>,
}

/// Why an entry is no longer listed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Settled {
    Rotated,
    /// The user has said that it was no secret.
    Allowed,
}

impl KeptIn {
    /// `read_at` is a time before the file was read. If it has changed since then, its time proves nothing.
    pub fn new(host: &Host, file: &Path, name: Option<Text>, read_at: Timestamp) -> Self {
        let modified = modified(file).filter(|&time| time < read_at);
        Self { file: file.strip_prefix(&host.home).unwrap_or(file).to_owned(), name, modified }
    }

    pub fn path(&self, host: &Host) -> PathBuf {
        host.home.join(&self.file)
    }

    pub(super) fn is_unchanged(&self, host: &Host) -> bool {
        self.modified.is_some() && self.modified == modified(&self.path(host))
    }
}

fn modified(file: &Path) -> Option<Timestamp> {
    file.metadata().ok()?.modified().ok()?.try_into().ok()
}

impl Entry {
    /// Takes in a later removal of the same value. The id stays, because the user may have written it down.
    fn absorb(&mut self, later: Self) {
        let earlier = std::mem::replace(self, later);
        self.id = earlier.id;
        self.fingerprints.extend(earlier.fingerprints);
        if self.has_only_passed && !earlier.has_only_passed {
            (self.has_only_passed, self.removed_at) = (false, earlier.removed_at);
        }
        self.name = self.name.take().or(earlier.name);
        self.identity = self.identity.take().or(earlier.identity);
        self.expiry = earlier.expiry.or(self.expiry.take());
        self.first_seen = self.first_seen.into_iter().chain(earlier.first_seen).min();
        self.last_seen = self.last_seen.max(earlier.last_seen);
        self.copies = self.copies.max(earlier.copies);
        self.files = self.files.max(earlier.files);
        self.severity = self.severity.max(earlier.severity);
        self.spread = self.spread.max(earlier.spread);
        self.settled = self.settled.or(earlier.settled);
        self.sent = match (self.sent, earlier.sent) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (later, earlier) => later.and(earlier),
        };
        let lists = [&mut self.agents, &mut self.projects, &mut self.reached];
        for (list, earlier) in lists.into_iter().zip([earlier.agents, earlier.projects, earlier.reached]) {
            let added: Vec<Text> = earlier.into_iter().filter(|item| !list.contains(item)).collect();
            list.extend(added);
        }
        // A narrow run has not seen every file that keeps it.
        let is_new = |kept: &KeptIn| self.kept_in.iter().all(|known| known.file != kept.file);
        let added: Vec<KeptIn> = earlier.kept_in.into_iter().filter(is_new).collect();
        self.kept_in.extend(added);
    }
}

impl Record {
    pub fn add(&mut self, entries: impl IntoIterator<Item = Entry>) {
        let key = |entry: &Entry| entry.hash.ok_or_else(|| entry.id.clone());
        let mut places: HashMap<_, usize> = self.entries.iter().map(key).zip(0..).collect();
        let mut ids: HashSet<String> = self.entries.iter().map(|entry| entry.id.clone()).collect();
        for mut entry in entries {
            if let Some(&place) = places.get(&key(&entry)) {
                self.entries[place].absorb(entry);
                continue;
            }
            // A password's id comes from its place, and another password may have stood there before.
            while !ids.insert(entry.id.clone()) {
                entry.id = short_id(&[entry.id.as_bytes()]);
            }
            places.insert(key(&entry), self.entries.len());
            self.entries.push(entry);
        }
    }
}
