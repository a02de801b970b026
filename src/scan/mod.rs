//! Runs the containers and the detectors on all cores, and groups what they find by value.
//!
//! There are two passes. In the first, `discover`, the rules find values, and transcripts name their projects. The
//! values of those projects' `.env` files are added from `sources`, and the `candidates` are settled. The second pass
//! hunts the `known` values wherever they are repeated. Each then becomes a [`Value`], with a `tally` of its copies.
//!
//! `workers` spreads both passes over threads, and `locate` gives each copy its position, label and policy.

mod candidates;
mod credentials;
mod decode_hints;
mod discover;
mod ids;
mod known;
mod locate;
mod names;
mod scanner;
pub mod sources;
mod tally;
mod value;
mod workers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rustc_hash::FxHashSet;
use typed_index_collections::TiVec;

pub use ids::Ids;
pub use known::{Hit, KnownValues, Whose};
pub use locate::Locator;
pub use scanner::{Progress, Scanner, Silent, Unreadable};
pub use tally::{FileCount, Location};
pub use value::{KnownValue, Value};

use crate::catalog::{Inventory, Walker};
use crate::container::{Block, Place};
use crate::detect::{Claim, Needle, Supplied};
use crate::host::files::Identity;
use crate::host::{Host, files};
use crate::model::{Class, Diagnostic, DiagnosticKind, FileId, Label, Leak, ValueId, locked};
use crate::transcript::policy::WritePolicy;
use candidates::Candidate;
use decode_hints::DecodeHints;
use discover::Discovered;
use value::Hunted;

/// What a scan is to find, beyond what the rules do.
#[derive(Default)]
pub struct ScanOptions {
    pub env_files: Vec<PathBuf>,
    pub asked: Vec<Needle>,
    pub known: Vec<KnownValue>,
    /// Look into the projects that transcripts name, and into the home's credential files.
    pub follows_projects: bool,
    /// More projects to look into.
    pub projects: BTreeSet<PathBuf>,
    /// Keep the text around each copy.
    pub keeps_context: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passes {
    Both,
    OnlyHunt,
}

/// What the first pass hands to the second.
#[derive(Default)]
struct FirstPass {
    started: Timestamp,
    found: Discovered,
    diagnostics: BTreeSet<Diagnostic>,
    hints: DecodeHints,
    unread: Unreadable,
}

pub struct Scan {
    /// A time before any file was read.
    pub started: Timestamp,
    pub inventory: Inventory,
    /// Also those that have no copy, so that they can be masked.
    pub values: TiVec<ValueId, Value>,
    /// The walk's and the scan's.
    pub diagnostics: BTreeSet<Diagnostic>,
    /// The files that could not be read to their ends.
    pub unread_files: BTreeSet<FileId>,
    /// The credential files in which a secret was seen.
    pub with_credentials: FxHashSet<Identity>,
    /// The folders that the transcripts name as their projects.
    pub projects: BTreeSet<PathBuf>,
    /// There was more personal data than is listed.
    pub has_unlisted_pii: bool,
    /// What the start of each file says about all of it.
    pub headings: BTreeMap<FileId, Label>,
}

impl Scan {
    /// The value of one of this scan's leaks.
    pub fn value_of(&self, leak: &Leak) -> &Value {
        &self.values
            [leak.value_id.expect("only a removed secret may lack a value, and it is not among the leaks")]
    }

    /// The values that have a copy somewhere.
    pub fn leaked(&self) -> impl Iterator<Item = (ValueId, &Value)> {
        self.values.iter_enumerated().filter(|(_, value)| value.is_leaked())
    }

    /// Whether some file or folder may hold copies that are not known.
    pub fn has_unread(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.kind == DiagnosticKind::Unread)
    }
}

impl Scanner<'_> {
    pub fn scan(&self, host: &Host, mut walker: Walker<'_>, options: &ScanOptions) -> Result<Scan> {
        let mut pass = self.begin(options)?;
        let FirstPass { found, hints, unread, .. } = &mut pass;
        let in_stores: Vec<FileId> = walker.inventory().scanned().collect();
        *unread = self.discover(walker.inventory(), &in_stores, options, found, hints);
        if options.follows_projects {
            walker.add_home_sources();
            walker.add_projects(&(&found.projects | &options.projects));
            let in_projects: Vec<FileId> = walker.inventory().scanned().skip(in_stores.len()).collect();
            unread.extend(self.discover(walker.inventory(), &in_projects, options, found, hints));
        }
        Ok(self.conclude(host, walker.finish(), options, pass))
    }

    /// Scans files that a walk has found before. With `Passes::OnlyHunt`, nothing but the known values is looked for.
    pub fn scan_again(
        &self,
        host: &Host,
        inventory: Inventory,
        options: &ScanOptions,
        passes: Passes,
    ) -> Result<Scan> {
        let mut pass = self.begin(options)?;
        if passes == Passes::Both {
            pass.unread = self.discover(
                &inventory,
                &Vec::from_iter(inventory.scanned()),
                options,
                &mut pass.found,
                &pass.hints,
            );
        }
        Ok(self.conclude(host, inventory, options, pass))
    }

    fn begin(&self, options: &ScanOptions) -> Result<FirstPass> {
        let mut pass = FirstPass { started: Timestamp::now(), ..FirstPass::default() };
        self.add_given_values(options, &mut pass.found, &mut pass.diagnostics)?;
        Ok(pass)
    }

    /// Adds the values of the inventory's sources, and hunts them all.
    fn conclude(&self, host: &Host, inventory: Inventory, options: &ScanOptions, pass: FirstPass) -> Scan {
        let FirstPass { started, mut found, mut diagnostics, hints, unread } = pass;
        let with_credentials =
            sources::add_all(self.detector, &inventory, &mut found.candidates, &mut diagnostics);
        diagnostics.extend(
            found.candidates.overflows(inventory.stores.first().map_or(&host.home, |store| &store.path)),
        );
        let has_unlisted_pii = found.candidates.has_overflowed(Class::Pii);

        let mut candidates = found.candidates.settle(self.detector);
        names::mark_users_and_projects(&mut candidates, &host.user(), &found.projects);
        let (mut hunted, unread_later) = self.hunt(&inventory, &candidates, options, &hints);
        let values = candidates
            .into_iter_enumerated()
            .map(|(id, candidate)| Value::new(candidate, hunted.remove(&id)))
            .collect();

        diagnostics.extend(inventory.diagnostics.iter().cloned());
        diagnostics
            .extend(unread.iter().chain(&unread_later).map(|(&file, why)| diagnose(&inventory, file, why)));
        let unread_files = unread.into_keys().chain(unread_later.into_keys()).collect();
        let Discovered { projects, headings, .. } = found;
        Scan {
            started,
            inventory,
            values,
            diagnostics,
            unread_files,
            with_credentials,
            projects,
            has_unlisted_pii,
            headings,
        }
    }

    /// Adds the values that the user gave, directly or in a file.
    fn add_given_values(
        &self,
        options: &ScanOptions,
        found: &mut Discovered,
        diagnostics: &mut BTreeSet<Diagnostic>,
    ) -> Result<()> {
        for path in &options.env_files {
            let env_file = sources::read_env_file(self.detector, &files::resolve(path))
                .with_context(|| format!("--env-file {}", path.display()))?;
            env_file.add_to(self.detector, &mut found.candidates, diagnostics);
        }
        for value in &options.known {
            found.candidates.add_known(self.detector, value);
        }
        for needle in &options.asked {
            let claim = self.detector.supplied(Supplied::ByTheUser, needle.value.expose());
            let claim = claim.context(
                "a value cannot be looked for while the rule `supplied-value` is disabled or replaced",
            )?;
            found.candidates.add(self.detector, Claim { needle: needle.clone(), ..claim }, None, None);
        }
        Ok(())
    }

    /// The second pass. Returns what was seen of each value that has a copy.
    fn hunt(
        &self,
        inventory: &Inventory,
        candidates: &TiVec<ValueId, Candidate>,
        options: &ScanOptions,
        hints: &DecodeHints,
    ) -> (BTreeMap<ValueId, Hunted>, Unreadable) {
        let claims =
            candidates.iter_enumerated().map(|(id, candidate)| (id, &candidate.claim, &*candidate.aliases));
        let known = KnownValues::new(self.detector, claims);
        let files: Vec<FileId> = if known.is_empty() { Vec::new() } else { inventory.scanned().collect() };
        let hunted = Mutex::new(BTreeMap::<ValueId, Hunted>::new());
        // The text around a copy may lie outside the regions that are worth decoding for the copy itself.
        let regions = |file, block: &Block<'_>| match options.keeps_context {
            true => None,
            false => known.narrow(block.bytes, hints.recall(file, block)?),
        };
        let unread = self.each_block(inventory, &files, regions, |file, block, layers| {
            let mut locator = Locator::new(file, &inventory.files[file], block);
            for hit in known.find(layers).into_iter().filter(|hit| !hit.is_echo) {
                let (Whose::Value(value), Some(mut copy)) = (hit.whose, locator.leak(&hit.spot)) else {
                    continue;
                };
                copy.context = options.keeps_context.then(|| locate::context(layers, &hit.spot));
                // In deleted rows, neighbouring columns run together and can look like anything.
                let is_legible =
                    !matches!(block.place, Place::Residue(_)) && copy.policy != WritePolicy::Residue;
                locked(&hunted)
                    .entry(value)
                    .or_default()
                    .add(copy, if is_legible { hit.naming } else { None });
            }
        });
        (std::mem::take(&mut locked(&hunted)), unread)
    }
}

/// A file that has vanished is no failure.
fn diagnose(inventory: &Inventory, file: FileId, why: &str) -> Diagnostic {
    let path = &inventory.files[file].path;
    match path.try_exists() {
        Ok(false) if inventory.files[file].piped.is_none() => Diagnostic::note(path, "it vanished"),
        _ => Diagnostic::unread(path, why),
    }
}
