//! The two passes of a scan: the rules find values, and then every copy of those values is searched for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result, ensure};
use rustc_hash::FxHashSet;
use typed_index_collections::TiVec;

use super::decode_hints::DecodeHints;
use super::discover::Discovered;
use super::locate::{self, Locator};
use super::request::ScanRequest;
use super::result::Scan;
use super::scanner::{Scanner, Unreadable};
use super::sources::{OwnNames, Sources};
use super::value::{Candidate, Hunted, RememberedValue, Source, Value};
use crate::catalog::{Inventory, Walker};
use crate::config::Context;
use crate::container::{Block, Place};
use crate::detect::{Claim, KnownValues, Masker, Needle, Supplied};
use crate::host::files::{self, Identity};
use crate::model::{Class, Diagnostic, FileId, ValueId, locked};
use crate::transcript::policy::WritePolicy;

/// A shorter value would be found everywhere.
const MIN_ASKED: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passes {
    Both,
    OnlyHunt,
}

/// What the first pass hands to the second.
#[derive(Default)]
struct FirstPass {
    found: Discovered,
    sources: Sources,
    hints: DecodeHints,
    unread: Unreadable,
}

/// Walks what the request selects, and reads it.
pub fn scan(context: &Context, request: &ScanRequest) -> Result<Scan> {
    let asked = &request.selection.asked;
    ensure!(
        asked.iter().all(|value| value.expose().len() >= MIN_ASKED),
        "a value for --ask-value or `find` needs at least {MIN_ASKED} characters"
    );
    let mut scan = Scanner::of(context).scan(context, request.walk(context)?, request)?;
    scan.diagnostics.extend(context.config.unusable.iter().cloned());
    if !asked.is_empty() && scan.values.iter().any(|value| value.claim.is_asked() && !value.is_leaked()) {
        let remark = "no match: a value that you gave was not found in anything that was read";
        scan.diagnostics.insert(Diagnostic::note("--ask-value".as_ref(), remark));
    }
    if !request.is_silent {
        context.observer.scanned(&scan.masker);
    }
    Ok(scan)
}

/// Scans files that a walk has found before. With `Passes::OnlyHunt`, nothing but the known values is looked for.
pub fn scan_files(
    context: &Context,
    scanner: Scanner<'_>,
    inventory: Inventory,
    request: &ScanRequest,
    passes: Passes,
) -> Result<Scan> {
    let mut pass = scanner.begin(request)?;
    if passes == Passes::Both {
        let files = Vec::from_iter(inventory.scanned());
        pass.unread = scanner.discover(&inventory, &files, request, &mut pass.found, &pass.hints);
    }
    Ok(scanner.conclude(context, inventory, request, pass))
}

impl Scanner<'_> {
    fn scan(&self, context: &Context, mut walker: Walker<'_>, request: &ScanRequest) -> Result<Scan> {
        let mut pass = self.begin(request)?;
        let FirstPass { found, hints, unread, .. } = &mut pass;
        self.learn_from_older(context, walker.take_older(), found)?;
        let in_stores: Vec<FileId> = walker.inventory().scanned().collect();
        *unread = self.discover(walker.inventory(), &in_stores, request, found, hints);
        if request.follows_projects || request.selection.paths.is_empty() {
            walker.add_home_sources();
            walker.add_projects(&(&found.projects | &request.projects));
            self.learn_from_older(context, walker.take_older(), found)?;
            let in_projects: Vec<FileId> = walker.inventory().scanned().skip(in_stores.len()).collect();
            unread.extend(self.discover(walker.inventory(), &in_projects, request, found, hints));
        }
        Ok(self.conclude(context, walker.finish(), request, pass))
    }

    /// A file that `--since` leaves out may be the only one to name a project, or to identify a password.
    fn learn_from_older(&self, context: &Context, older: Inventory, found: &mut Discovered) -> Result<()> {
        if older.files.is_empty() {
            return Ok(());
        }
        let scan = scan_files(context, *self, older, &ScanRequest::default(), Passes::Both)?;
        for value in scan.values.iter().filter(|value| value.is_leaked() || !value.sources.is_empty()) {
            found.candidates.add_known(self.detector, &RememberedValue::of(value));
            if value.is_doubted() {
                found.doubted_in_older.insert(value.claim.needle.value.clone());
            }
        }
        found.projects.extend(scan.projects);
        Ok(())
    }

    fn begin(&self, request: &ScanRequest) -> Result<FirstPass> {
        let mut pass = FirstPass::default();
        self.add_given_values(request, &mut pass.found, &mut pass.sources)?;
        Ok(pass)
    }

    /// Adds the values of the inventory's sources, and hunts them all.
    fn conclude(
        &self,
        context: &Context,
        inventory: Inventory,
        request: &ScanRequest,
        pass: FirstPass,
    ) -> Scan {
        let host = &context.host;
        let FirstPass { mut found, mut sources, hints, unread } = pass;
        sources.add_inventory(&inventory);
        let mut diagnostics = sources.diagnostics();
        let mut with_credentials = FxHashSet::default();
        for (claim, source) in sources.secrets(self.detector) {
            if let Source::Credentials { file } = &source {
                with_credentials.extend(Identity::at(Path::new(&**file)));
            }
            found.candidates.add(self.detector, claim, Some(source), None);
        }
        diagnostics.extend(
            found.candidates.overflows(inventory.stores.first().map_or(&host.home, |store| &store.path)),
        );
        let has_unlisted_pii = found.candidates.has_overflowed(Class::Pii);

        let mut candidates = found.candidates.settle(self.detector);
        let own_names = OwnNames::new(&host.user(), found.projects.iter().map(PathBuf::as_path));
        for candidate in &mut candidates {
            own_names.mark(&mut candidate.claim);
        }
        let (mut hunted, unread_later) = self.hunt(&inventory, &candidates, request, &hints);
        let values: TiVec<ValueId, Value> = candidates
            .into_iter_enumerated()
            .map(|(id, candidate)| {
                let is_doubted_in_older = found.doubted_in_older.contains(&candidate.claim.needle.value);
                Value { is_doubted_in_older, ..Value::new(candidate, hunted.remove(&id)) }
            })
            .collect();

        diagnostics.extend(inventory.diagnostics.iter().cloned());
        diagnostics
            .extend(unread.iter().chain(&unread_later).map(|(&file, why)| diagnose(&inventory, file, why)));
        let unread_files = unread.into_keys().chain(unread_later.into_keys()).collect();
        let Discovered { projects, headings, .. } = found;
        Scan {
            masker: Arc::new(masker_of(context, &values)),
            paths: request.selection.paths.iter().map(|path| files::resolve(path)).collect(),
            limits: request.selection.limits(),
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
        request: &ScanRequest,
        found: &mut Discovered,
        sources: &mut Sources,
    ) -> Result<()> {
        for path in &request.selection.env_files {
            sources.add_env_file(path)?;
        }
        for value in &request.known {
            found.candidates.add_known(self.detector, value);
        }
        let asked = request.selection.asked.iter().map(|value| Needle {
            value: value.clone(),
            fixed: 0,
            is_asked: true,
        });
        for needle in asked.chain(request.needles.iter().cloned()) {
            let claim = self.detector.supplied(Supplied::ByTheUser, needle.value.expose());
            let claim = claim.context(
                "a value cannot be looked for while the rule `supplied-value` is disabled or replaced",
            )?;
            found.candidates.add(self.detector, Claim { needle, ..claim }, None, None);
        }
        Ok(())
    }

    /// The second pass. Returns what was seen of each value that has a copy.
    fn hunt(
        &self,
        inventory: &Inventory,
        candidates: &TiVec<ValueId, Candidate>,
        request: &ScanRequest,
        hints: &DecodeHints,
    ) -> (BTreeMap<ValueId, Hunted>, Unreadable) {
        let huntable = candidates.iter_enumerated().filter(|(_, it)| self.detector.is_huntable(&it.claim));
        let known = KnownValues::new(huntable.map(|(id, it)| (id, &it.claim, &*it.aliases)));
        let files: Vec<FileId> = if known.is_empty() { Vec::new() } else { inventory.scanned().collect() };
        let hunted = Mutex::new(BTreeMap::<ValueId, Hunted>::new());
        // The text around a copy may lie outside the regions that are worth decoding for the copy itself.
        let regions = |file, block: &Block<'_>| {
            if request.keeps_context {
                None
            } else {
                Some(known.narrow(block.bytes, hints.recall(file, block)?))
            }
        };
        let unread = self.each_block(inventory, &files, regions, |file, block, layers| {
            let mut locator = Locator::new(file, &inventory.files[file], block);
            for hit in known.find(layers).into_iter().filter(|hit| !hit.is_echo) {
                let Some(mut copy) = locator.leak(&hit.spot) else {
                    continue;
                };
                copy.is_identifier = candidates[hit.value].claim.is_identifier(&hit.spot, layers);
                copy.context = request.keeps_context.then(|| locate::context(layers, &hit.spot));
                // In deleted rows, neighbouring columns run together and can look like anything.
                let is_legible =
                    !matches!(block.place, Place::Residue(_)) && copy.policy != WritePolicy::Residue;
                locked(&hunted)
                    .entry(hit.value)
                    .or_default()
                    .add(copy, if is_legible { hit.naming } else { None });
            }
        });
        (std::mem::take(&mut locked(&hunted)), unread)
    }
}

fn masker_of(context: &Context, values: &TiVec<ValueId, Value>) -> Masker {
    let mut masker = Masker::new(context.detector.clone());
    // Masking a project's name wherever it stands would only tell that it is a password too.
    for value in values.iter().filter(|value| value.is_leaked() || !value.claim.is_name()) {
        masker.learn(&value.claim, &value.aliases);
    }
    masker
}

/// A file that has vanished is no failure.
fn diagnose(inventory: &Inventory, file: FileId, why: &str) -> Diagnostic {
    let path = &inventory.files[file].path;
    match path.try_exists() {
        Ok(false) if inventory.files[file].piped.is_none() => Diagnostic::note(path, "it vanished"),
        _ => Diagnostic::unread(path, why),
    }
}
