//! The record of removed secrets. Redacting a secret takes away the evidence, and the key still works, so this is the
//! list of what is left to revoke.
//!
//! An `entry` holds no value, only a `digest` by which one can be known again. `recognise` does that for a scan.
//! A `verdict` is what `verify` has heard of a key, removed or not.
//! This file keeps the entries on disk: private, whole after a kill, and complete when several programs write at once.

mod digest;
mod entry;
mod recognise;
mod verdict;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

pub use digest::Digest;
pub use entry::{Entry, KeptIn, Settled};
pub use verdict::Verdict;

use crate::host::draft::{self, Draft};
use crate::host::turn::Turn;
use crate::host::{Host, files};

const FORMAT: u32 = 1;
const MAX_SIZE: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// One for all slow hashes, so that a value is hashed once and not once for each entry.
    #[serde(with = "hex")]
    salt: [u8; 16],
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
    pub fn load(host: &Host) -> Result<Option<Self>> {
        let path = Self::path(host);
        match path.symlink_metadata() {
            Err(error) if !files::is_denial(&error) => Ok(None),
            _ => Self::parse(&files::read_text(&path, MAX_SIZE)?).map(Some),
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
        let _turn = Turn::take(&folder).context("cannot lock it")?;
        draft::clear_leftovers(&folder);
        let mut record = Self::load(host)?.map_or_else(Self::empty, Ok)?;
        let outcome = change(&mut record);

        let draft = Draft::of(path)?;
        draft.file().write_all(&serde_json::to_vec_pretty(&record)?)?;
        host.give_to_owner(draft.file())?;
        draft.replace()?;
        Ok(outcome)
    }

    fn empty() -> Result<Self> {
        let mut salt = [0; _];
        getrandom::fill(&mut salt).map_err(|error| anyhow!("no randomness for a salt: {error}"))?;
        Ok(Self { format: FORMAT, salt, entries: Vec::new(), verdicts: Vec::new() })
    }
}
