//! Remembers which entry of the record each password is, or that it is none, so that a daily audit makes no slow digests.
//!
//! A password goes by the random label that the scan's cache has for it. So this holds no hash of a value.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::store::Record;
use crate::config::Context;
use crate::scan::{Scan, cache};

const FILE: &str = "recognised.json";

#[derive(Serialize, Deserialize)]
pub struct Remembered {
    /// The record that this is about: its salt, and when each entry was made. An entry's id may be a hash.
    record: (String, Vec<Timestamp>),
    /// For each label, the position of its entry.
    entries: BTreeMap<u64, Option<usize>>,
}

impl Remembered {
    /// What an earlier run has found out about the scan's values, unless the record has gained or lost an entry since.
    pub fn load(context: &Context, record: &Record, scan: &Scan) -> Self {
        let times = record.entries.iter().map(|entry| entry.removed_at).collect();
        let mut remembered = Self { record: (hex::encode(record.salt()), times), entries: BTreeMap::new() };
        if !scan.cache_labels.is_empty()
            && let Ok(stored) = cache::read_private::<Self>(&context.host, FILE)
            && stored.record == remembered.record
        {
            let labels: HashSet<&u64> = scan.cache_labels.values().collect();
            remembered.entries = stored.entries;
            remembered.entries.retain(|label, at| labels.contains(label) && *at < Some(record.entries.len()));
        }
        remembered
    }

    /// `None` if the password with this label has not been compared.
    pub fn entry_of(&self, label: u64) -> Option<Option<usize>> {
        self.entries.get(&label).copied()
    }

    pub fn add(&mut self, label: u64, entry: Option<usize>) {
        self.entries.insert(label, entry);
    }

    pub fn save(&self, context: &Context) {
        cache::write_private(&context.host, FILE, self);
    }
}
