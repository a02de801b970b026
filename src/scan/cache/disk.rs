//! Keeps the cache in the user's cache folder. Whatever is wrong with it there costs only time.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::places::Places;
use crate::config::Context;
use crate::host::files::{self, Stamp};
use crate::host::{Host, draft};
use crate::model::Class;

const FILE: &str = "places.json";
/// Backup programs leave out a folder with this file in it.
const TAG: (&str, &str) = ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");
/// After this long everything is read again, in case the file system has missed a change.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// A larger cache would take more memory than a scan may.
const MAX_SIZE: u64 = 24 << 20;

#[derive(Serialize, Deserialize)]
pub struct Cache {
    /// Stands for the program, the rules and the settings that made it.
    made_with: String,
    /// A cache that has the places of personal data also serves a scan for secrets alone, but not the other way round.
    has_pii: bool,
    /// When everything was last read.
    since: SystemTime,
    pub places: Places,
}

impl Cache {
    /// The cache on disk if it suits this run, or else an empty one. `None` if the run can neither use one nor make one.
    pub fn open(context: &Context, started: SystemTime) -> Option<Self> {
        // `-v` has to explain every file.
        if !context.uses_cache || log::log_enabled!(log::Level::Info) {
            return None;
        }
        let (made_with, has_pii) = (made_with(context, started)?, finds_pii(context));
        let stored = read_private::<Self>(&context.host, FILE).ok().filter(|stored| {
            let is_young = started.duration_since(stored.since).is_ok_and(|age| age < LIFETIME);
            stored.made_with == made_with && is_young && stored.has_pii >= has_pii
        });
        Some(stored.unwrap_or(Self { made_with, has_pii, since: started, places: Places::default() }))
    }

    /// A scan for secrets alone would drop the places of personal data.
    pub fn can_be_renewed(&self, context: &Context) -> bool {
        self.has_pii == finds_pii(context)
    }

    pub fn save(self, host: &Host, places: Places) {
        if places != self.places {
            write_private(host, FILE, &Self { places, ..self });
        }
    }
}

fn finds_pii(context: &Context) -> bool {
    context.detector.rules().iter().any(|rule| rule.class == Class::Pii)
}

/// A user's rule may quote a secret, so a file of settings goes by its stamp, and not by what it says.
/// `None` if one is so young that its stamp proves nothing.
fn made_with(context: &Context, started: SystemTime) -> Option<String> {
    let mut stamps = vec![Stamp::of(&std::env::current_exe().ok()?)?];
    for path in context.config.files.iter().chain(&context.config.policy.path) {
        stamps.push(Stamp::of(path).filter(|stamp| stamp.is_older_than(started))?);
    }
    // Commands differ in how far they trust a checkout's file.
    let secret_rules = context.detector.rules().iter().filter(|rule| rule.class == Class::Secret);
    let rules: Vec<_> = secret_rules.map(|rule| (&rule.id, rule.only_adds)).collect();
    let agents: Vec<_> = context.catalog.agents.iter().map(|agent| (&agent.id, agent.roots.len())).collect();
    let all = (env!("CARGO_PKG_VERSION"), stamps, rules, agents, context.window.size);
    Some(hex::encode(Sha256::digest(serde_json::to_vec(&all).ok()?)))
}

/// Reads a file of the cache folder. A forged one could hide leaks, so it must be this user's and nobody else's.
pub fn read_private<T: DeserializeOwned>(host: &Host, name: &str) -> Result<T> {
    let path = host.cache_folder().join(name);
    let metadata = path.metadata()?;
    ensure!(files::is_own(&metadata) && files::mode(&metadata).is_none_or(|mode| mode & 0o077 == 0));
    let bytes = files::read(&path, MAX_SIZE)?;
    let (sum, json) = bytes.split_at_checked(checksum(b"").len()).context("it is cut short")?;
    ensure!(sum == checksum(json).as_bytes(), "it is damaged");
    Ok(serde_json::from_slice(json)?)
}

/// Replaces a file of the cache folder in one step, if it can. Of two runs at once, the later one's stays.
pub fn write_private(host: &Host, name: &str, contents: &impl Serialize) {
    let _ = try_to_write(host.cache_folder(), name, contents);
}

fn try_to_write(folder: PathBuf, name: &str, contents: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(contents)?;
    ensure!(json.len() as u64 <= MAX_SIZE);
    files::create_private_folder(&folder)?;
    draft::clear_leftovers(&folder);
    if !folder.join(TAG.0).exists() {
        replace(&folder.join(TAG.0), &[TAG.1.as_bytes()])?;
    }
    replace(&folder.join(name), &[checksum(&json).as_bytes(), &json])
}

/// A link in its place is replaced, and not followed.
fn replace(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let draft = draft::Draft::of(path)?;
    for part in parts {
        std::io::Write::write_all(&mut draft.file(), part)?;
    }
    draft.replace()?;
    Ok(())
}

/// Of the cache's own bytes, as its first line.
fn checksum(json: &[u8]) -> String {
    format!("{:08x}\n", crc32fast::hash(json))
}
