//! The allow list. A value is remembered by a keyed hash, with the key in a private file of its own, so
//! the list outlives the copy that gave the value its id, and does not let a reader test guesses.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::config::toml_error;
use crate::host::{Host, draft, files};

const FORMAT: u32 = 1;
const MAX_SIZE: u64 = 16 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    pub id: String,
    /// The rule or the check.
    #[serde(default)]
    pub kind: String,
    pub hash: Option<String>,
    pub reason: Option<String>,
    /// The last day on which it holds.
    pub expires: Option<Date>,
    /// The key is dead: it no longer fails a run, and is still redacted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rotated: bool,
}

impl Allowance {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|last| last < now.to_zoned_datetime(TimeZone::UTC).date())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: u32,
    #[serde(default)]
    allow: Vec<Allowance>,
}

#[derive(Clone, Default)]
pub struct AllowList {
    key: Option<Vec<u8>>,
    pub entries: Vec<Allowance>,
    /// The entries' positions, by their hashes, or else by their ids.
    /// An audit asks about every leak, and there may be thousands of both.
    positions: OnceLock<HashMap<String, Vec<usize>>>,
    has_changed: bool,
    /// The key has been made by this run, and is not on disk yet.
    is_key_new: bool,
}

fn read_entries(list: &Path) -> Result<Vec<Allowance>> {
    let text = files::read_text(list, MAX_SIZE)?;
    let stored: Stored = toml::from_str(&text).map_err(|error| toml_error(&text, &error))?;
    ensure!(stored.format == FORMAT, "it is in format {}, which needs a newer agentlogs", stored.format);
    Ok(stored.allow)
}

fn positions_of(entries: &[Allowance]) -> HashMap<String, Vec<usize>> {
    let mut positions: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, entry) in entries.iter().enumerate() {
        positions.entry(entry.hash.as_ref().unwrap_or(&entry.id).clone()).or_default().push(at);
    }
    positions
}

impl AllowList {
    pub fn load(host: &Host) -> Result<Self> {
        let folder = host.config_folder();
        let (list, key) = (folder.join("allow.toml"), folder.join("allow.key"));
        let entries = if list.exists() {
            read_entries(&list).with_context(|| list.display().to_string())?
        } else {
            Vec::new()
        };
        let read_key = || anyhow::Ok(hex::decode(files::read_text(&key, MAX_SIZE)?.trim())?);
        let needs_key = key.exists() || entries.iter().any(|entry| entry.hash.is_some());
        let key = needs_key
            .then(read_key)
            .transpose()
            .with_context(|| format!("{} (the key to {})", key.display(), list.display()))?;
        Ok(Self { key, entries, ..Self::default() })
    }

    /// What the list knows this value by. `None` while it has no key.
    pub fn hash(&self, value: &[u8]) -> Option<String> {
        let mac = Hmac::<Sha256>::new_from_slice(self.key.as_ref()?).ok()?.chain_update(value);
        Some(hex::encode(mac.finalize().into_bytes()))
    }

    /// An entry with a hash goes by that alone: another password may come to stand in the same place.
    pub fn find(&self, ids: &[&str], value: Option<&[u8]>, now: Timestamp) -> Option<&Allowance> {
        let hash = value.and_then(|value| self.hash(value));
        let positions = self.positions.get_or_init(|| positions_of(&self.entries));
        let keys = ids.iter().copied().chain(hash.as_deref());
        let own = keys.filter_map(|key| positions.get(key)).flatten().filter(|&&at| {
            let entry = &self.entries[at];
            (entry.hash.is_none() || entry.hash == hash) && !entry.has_expired(now)
        });
        own.min().map(|&at| &self.entries[at])
    }

    /// Each takes the place of any earlier decision about the same value. A group may have thousands.
    pub fn add_all(&mut self, entries: Vec<(Allowance, Option<&[u8]>)>) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        if self.key.is_none() {
            let mut key = vec![0; 32];
            getrandom::fill(&mut key).map_err(|error| anyhow!("no randomness for a key: {error}"))?;
            (self.key, self.is_key_new) = (Some(key), true);
        }
        let (mut added, mut ids, mut hashes) = (Vec::new(), HashSet::new(), HashSet::new());
        for (mut entry, value) in entries {
            entry.hash = value.and_then(|value| self.hash(value));
            let is_new_id = ids.insert(entry.id.clone());
            if entry.hash.clone().map_or(is_new_id, |hash| hashes.insert(hash)) {
                added.push(entry);
            }
        }
        self.remove(|known| {
            known.hash.as_ref().map_or(ids.contains(&known.id), |hash| hashes.contains(hash))
        });
        self.entries.extend(added);
        self.has_changed = true;
        Ok(())
    }

    pub fn remove(&mut self, is_meant: impl Fn(&Allowance) -> bool) {
        self.positions.take();
        self.has_changed |= self.entries.extract_if(.., |entry| is_meant(entry)).count() > 0;
    }

    /// Writes nothing if nothing has changed.
    pub fn save(&self, host: &Host) -> Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        let folder = host.config_folder();
        files::create_private_folder(&folder)?;
        if self.is_key_new
            && let Some(key) = &self.key
        {
            draft::write_private(&folder.join("allow.key"), hex::encode(key).as_bytes())?;
        }
        let text = toml::to_string(&Stored { format: FORMAT, allow: self.entries.clone() })?;
        draft::write_private(&folder.join("allow.toml"), text.as_bytes())
    }
}
