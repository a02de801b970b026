//! The allow list. A value is remembered by a keyed hash, with the key in a private file of its own, so
//! the list outlives the copy that gave the value its id, and does not let a reader test guesses.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hmac::{Hmac, KeyInit, Mac};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::IdKey;
use crate::detect::Claim;
use crate::host::{draft, files};
use crate::model::{Confidence, Suppressor, short_id};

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
    /// Where it is written, if not in the list.
    #[serde(skip)]
    pub source: Option<Suppressor>,
}

impl Allowance {
    /// `None` if it only says that the key is dead.
    pub fn suppressor(&self) -> Option<Suppressor> {
        (!self.rotated).then(|| self.source.unwrap_or(Suppressor::AllowList))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: u32,
    #[serde(default)]
    allow: Vec<Allowance>,
}

#[derive(Clone)]
pub struct AllowList {
    folder: PathBuf,
    key: Option<Vec<u8>>,
    pub entries: Vec<Allowance>,
    /// Ids that a configuration file allows. They are not saved here.
    configured: Vec<Allowance>,
    id_key: Option<IdKey>,
    today: Date,
}

fn read_entries(list: &Path) -> Result<Vec<Allowance>> {
    let text = files::read_text(list, MAX_SIZE)?;
    let stored: Stored = toml::from_str(&text).map_err(|error| super::toml_error(&text, &error))?;
    ensure!(stored.format == FORMAT, "it is in format {}, which needs a newer agentlogs", stored.format);
    Ok(stored.allow)
}

impl AllowList {
    /// Only what configuration files allow, by id or by fingerprint.
    pub fn configured(ids: &[(String, Suppressor)], id_key: Option<IdKey>) -> Self {
        let allowance = |(id, source): &(String, Suppressor)| Allowance {
            id: id.to_lowercase(),
            source: Some(*source),
            ..Allowance::default()
        };
        Self {
            folder: PathBuf::new(),
            key: None,
            entries: Vec::new(),
            configured: ids.iter().map(allowance).collect(),
            id_key,
            today: jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date(),
        }
    }

    /// Adds the user's own list, which is kept in `folder`.
    pub fn with_stored(self, folder: &Path) -> Result<Self> {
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
        Ok(Self { folder: folder.to_owned(), key, entries, ..self })
    }

    pub fn has_expired(&self, entry: &Allowance) -> bool {
        entry.expires.is_some_and(|last| last < self.today)
    }

    fn hash(&self, value: &[u8]) -> Option<String> {
        let mac = Hmac::<Sha256>::new_from_slice(self.key.as_ref()?).ok()?.chain_update(value);
        Some(hex::encode(mac.finalize().into_bytes()))
    }

    /// An entry with a hash goes by that alone: another password may come to stand in the same place.
    pub fn find(&self, ids: &[&str], value: Option<&[u8]>) -> Option<&Allowance> {
        let hash = value.and_then(|value| self.hash(value));
        let mut in_force =
            self.entries.iter().chain(&self.configured).filter(|entry| !self.has_expired(entry));
        in_force
            .find(|entry| if entry.hash.is_some() { entry.hash == hash } else { ids.contains(&&*entry.id) })
    }

    /// The same for a value that has no place, and so no id but its hash.
    pub fn allows(&self, value: &[u8]) -> bool {
        if self.entries.is_empty() && self.configured.is_empty() {
            return false;
        }
        let fingerprint = self.id_key.as_ref().map(|key| key.fingerprint(value)).unwrap_or_default();
        self.find(&[&short_id(&[value]), &fingerprint], Some(value)).is_some_and(|entry| !entry.rotated)
    }

    /// Whether a match is masked where there is no report to weigh it in.
    pub fn is_worth_masking(&self, claim: &Claim) -> bool {
        claim.confidence > Confidence::Low && !self.allows(claim.value())
    }

    pub fn add(&mut self, mut entry: Allowance, value: Option<&[u8]>) -> Result<()> {
        if self.key.is_none() {
            let mut key = vec![0; 32];
            getrandom::fill(&mut key).map_err(|error| anyhow!("no randomness for a key: {error}"))?;
            files::create_private_folder(&self.folder)?;
            draft::write_private(&self.folder.join("allow.key"), hex::encode(&key).as_bytes())?;
            self.key = Some(key);
        }
        entry.hash = value.and_then(|value| self.hash(value));
        self.entries.retain(|known| known.hash != entry.hash || known.hash.is_none() && known.id != entry.id);
        self.entries.push(entry);
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        let text = toml::to_string(&Stored { format: FORMAT, allow: self.entries.clone() })?;
        draft::write_private(&self.folder.join("allow.toml"), text.as_bytes())
    }
}
