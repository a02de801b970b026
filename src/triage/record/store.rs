//! Keeps the record on disk: private, whole after a kill, and complete when several programs write at once.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::digest::{Digest, Salt};
use super::entry::{Entry, Settled};
use super::verdict::Verdict;
use crate::catalog::is_project_file;
use crate::host::draft::{self, Draft};
use crate::host::turn::FolderTurn;
use crate::host::{Host, files};
use crate::model::short_id;

const FORMAT: u32 = 1;
const MAX_SIZE: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// One for all slow hashes, so that a value is hashed once and not once for each entry.
    #[serde(with = "hex")]
    salt: Salt,
    pub entries: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    verdicts: Vec<Verdict>,
}

/// The one field that every format will have.
#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

impl Record {
    pub fn path(host: &Host) -> PathBuf {
        host.state_folder().join("removed.json")
    }

    /// `None` if nothing has ever been removed or checked.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        match path.symlink_metadata() {
            Err(error) if !files::is_denial(&error) => Ok(None),
            _ => Self::parse(&files::read_text(path, MAX_SIZE)?).map(Some),
        }
    }

    fn parse(text: &str) -> Result<Self> {
        let damaged = |error: serde_json::Error| {
            anyhow!(
                "the record of removed secrets is damaged at line {}: mend it, or move it away",
                error.line()
            )
        };
        let Versioned { format } = serde_json::from_str(text).map_err(damaged)?;
        ensure!(format == FORMAT, "it is in format {format}, which needs a newer agentlogs");
        serde_json::from_str(text).map_err(damaged)
    }

    /// Reads the record, changes it and writes it back, while every other writer waits.
    pub fn update<T>(host: &Host, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let path = Self::path(host);
        Self::update_at(host, &path, change).with_context(|| path.display().to_string())
    }

    fn update_at<T>(host: &Host, path: &Path, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let folder = host.create_state_folder()?;
        // The record itself is replaced on each write, so the lock is on its folder.
        let _turn = FolderTurn::take(&folder).context("cannot lock it")?;
        draft::clear_leftovers(&folder);
        let mut record = Self::load(path)?.map_or_else(Self::empty, Ok)?;
        let outcome = change(&mut record);

        let draft = Draft::of(path)?;
        draft.file().write_all(&serde_json::to_vec_pretty(&record)?)?;
        draft.replace()?;
        Ok(outcome)
    }

    pub fn salt(&self) -> &Salt {
        &self.salt
    }

    /// Returns the id that each of them has here. That is an earlier one if its value has been noted before.
    pub fn add(&mut self, entries: Vec<Entry>) -> Vec<String> {
        let key = |entry: &Entry| entry.hashes.hash.ok_or_else(|| entry.id.clone());
        let mut places: HashMap<_, usize> = self.entries.iter().map(key).zip(0..).collect();
        let mut taken: HashSet<String> = self.entries.iter().map(|entry| entry.id.clone()).collect();
        let mut ids = Vec::new();
        for mut entry in entries {
            if let Some(&place) = places.get(&key(&entry)) {
                self.entries[place].absorb(entry);
                ids.push(self.entries[place].id.clone());
                continue;
            }
            // A password's id comes from its place, and another password may have stood there before.
            while !taken.insert(entry.id.clone()) {
                entry.id = short_id(&[entry.id.as_bytes()]);
            }
            places.insert(key(&entry), self.entries.len());
            ids.push(entry.id.clone());
            self.entries.push(entry);
        }
        ids
    }

    /// Marks the entries with these ids on disk, or takes their marks off.
    pub fn mark(host: &Host, ids: &[String], settled: Option<Settled>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let ids: HashSet<&String> = ids.iter().collect();
        Self::update(host, |record| {
            for entry in record.entries.iter_mut().filter(|entry| ids.contains(&entry.id)) {
                entry.settled = settled;
            }
        })
    }

    /// The folders whose files kept a removed secret. They are read even once no conversation names them.
    pub fn projects(&self, host: &Host) -> Vec<PathBuf> {
        let open = self.entries.iter().filter(|entry| entry.settled.is_none());
        let files = open.flat_map(|entry| &entry.kept_in).map(|kept| kept.path(host));
        files
            .filter(|path| is_project_file(path))
            .filter_map(|path| Some(path.parent()?.to_owned()))
            .collect()
    }

    /// Most records have no verdicts, and then the key is not hashed.
    pub fn verdict_on(&self, hash: impl FnOnce() -> Digest) -> Option<&Verdict> {
        if self.verdicts.is_empty() {
            return None;
        }
        let hash = hash();
        self.verdicts.iter().find(|verdict| verdict.hash == hash)
    }

    pub fn add_verdict(&mut self, mut verdict: Verdict) {
        match self.verdicts.iter_mut().find(|earlier| earlier.hash == verdict.hash) {
            Some(earlier) => {
                verdict.live_at = verdict.live_at.or(earlier.live_at.take());
                verdict.owner = verdict.owner.or(earlier.owner.take());
                *earlier = verdict;
            }
            None => self.verdicts.push(verdict),
        }
    }

    fn empty() -> Result<Self> {
        let mut salt = [0; _];
        getrandom::fill(&mut salt).map_err(|error| anyhow!("no randomness for a salt: {error}"))?;
        Ok(Self { format: FORMAT, salt, entries: Vec::new(), verdicts: Vec::new() })
    }
}
