//! What is noted of one removed secret. These fields are a stored format: add to them, and change none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use crate::host::Host;
use crate::model::{Confidence, Expiry, Severity, Spread, Text, WayIn};

/// All of its text has been through the masker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    #[serde(flatten)]
    pub hashes: Hashes,
    /// Those of an AWS key's id, of a private key with its armour, and of a key's pieces. An older entry does not say.
    pub other_spellings: Option<Vec<Hashes>>,
    pub rule: Text,
    pub title: Text,
    pub severity: Severity,
    pub confidence: Confidence,
    pub name: Option<Text>,
    pub identity: Option<Text>,
    pub is_local: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_data: Option<Text>,
    pub expiry: Option<Expiry>,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    pub removed_at: Timestamp,
    pub copies: u64,
    pub files: usize,
    pub agents: Vec<Text>,
    pub projects: Vec<Text>,
    pub source: Option<WayIn>,
    pub sent: Option<bool>,
    pub reached: Vec<Text>,
    pub spread: Spread,
    pub kept_in: Vec<KeptIn>,
    /// It was not removed: a hook saw it go by at that time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_only_passed: bool,
    pub settled: Option<Settled>,
}

/// What one spelling of a value is known by.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Hashes {
    /// Left out if one run removed too many passwords to hash them all.
    pub hash: Option<Digest>,
    /// Its fingerprint under each team key that a run has had, by that key's id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fingerprints: BTreeMap<String, String>,
}

/// A file in which it was the value when it was removed from the logs.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeptIn {
    /// Relative to the home if it is in there, so that the home can move.
    pub file: PathBuf,
    /// The variable. An agent's own credential file has none.
    pub name: Option<Text>,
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
    pub fn new(host: &Host, file: &Path, name: Option<Text>) -> Self {
        Self { file: file.strip_prefix(&host.home).unwrap_or(file).to_owned(), name }
    }

    pub fn path(&self, host: &Host) -> PathBuf {
        host.home.join(&self.file)
    }
}

impl Entry {
    /// The value's own comes first.
    pub fn spellings(&self) -> impl Iterator<Item = &Hashes> {
        [&self.hashes].into_iter().chain(self.other_spellings.iter().flatten())
    }

    /// Whether a model has seen the value, given what other copies of it say. "No" needs both to say so.
    pub fn was_sent_or(&self, others: Option<bool>) -> Option<bool> {
        match (self.sent, others) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (own, others) => own.and(others),
        }
    }

    /// Takes in a later removal of the same value. The id stays, because the user may have written it down.
    pub(super) fn absorb(&mut self, later: Self) {
        let earlier = std::mem::replace(self, later);
        self.id = earlier.id;
        self.hashes.fingerprints.extend(earlier.hashes.fingerprints);
        let spellings = self.other_spellings.get_or_insert_default();
        for spelling in earlier.other_spellings.into_iter().flatten() {
            if !spellings.contains(&spelling) {
                spellings.push(spelling);
            }
        }
        self.source = earlier.source.or(self.source.take());
        if self.has_only_passed && !earlier.has_only_passed {
            (self.has_only_passed, self.removed_at) = (false, earlier.removed_at);
        }
        self.test_data = self.test_data.take().and(earlier.test_data);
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
        self.sent = self.was_sent_or(earlier.sent);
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
