//! The two passes of a scan: the rules find values, and then every copy of those values is searched for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_index_collections::TiVec;

use super::cache::{Cache, Reuse};
use super::discover::Discovered;
use super::request::ScanRequest;
use super::result::Scan;
use super::scanner::Scanner;
use super::search::{CopySearch, Searched};
use super::sources::{OwnNames, Sources};
use super::value::{RememberedValue, Source, Value};
use crate::catalog::Inventory;
use crate::config::Context;
use crate::detect::{Claim, Masker, Needle, Supplied};
use crate::host::files::{self, Identity};
use crate::model::{Class, Diagnostic, FileId, ValueId};

/// A scan starts again if a file changes while it is read by its old places. After this many tries it reads everything.
const MAX_TRIES_WITH_CACHE: usize = 3;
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
}

/// Walks what the request selects, and reads it.
pub fn scan(context: &Context, request: &ScanRequest) -> Result<Scan> {
    let asked = &request.selection.asked;
    ensure!(
        asked.iter().all(|value| value.expose().len() >= MIN_ASKED),
        "a value for --ask-value or `find` needs at least {MIN_ASKED} characters"
    );
    let mut scan = scan_with_cache(context, request)?;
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

fn scan_with_cache(context: &Context, request: &ScanRequest) -> Result<Scan> {
    let (scanner, started) = (Scanner::of(context), SystemTime::now());
    if request.may_use_cache()
        && let Some(cache) = Cache::open(context, started)
    {
        let is_recording = request.may_leave_cache() && cache.can_be_renewed(context);
        let mut distrusted = FxHashSet::default();
        for _ in 0..MAX_TRIES_WITH_CACHE {
            let mut reuse = Reuse::of(&cache.places, &distrusted, is_recording);
            let mut scan = scanner.scan(context, request, &mut reuse)?;
            let overtaken = reuse.overtaken(&scan.inventory);
            if !overtaken.is_empty() {
                distrusted.extend(overtaken);
                continue;
            }
            let places = (is_recording && !reuse.is_up_to_date(&scan.inventory))
                .then(|| reuse.renewed(&scan.inventory, &scan.unread_files, started));
            scan.cache_labels = reuse.labels();
            if let Some(places) = places {
                cache.save(&context.host, places);
            }
            return Ok(scan);
        }
    }
    scanner.scan(context, request, &mut Reuse::default())
}

/// Scans files that a walk has found before. With `Passes::OnlyHunt`, nothing but the known values is looked for.
pub fn scan_files(
    context: &Context,
    scanner: Scanner<'_>,
    inventory: Inventory,
    request: &ScanRequest,
    passes: Passes,
) -> Result<Scan> {
    scanner.scan_files(context, inventory, request, passes, &mut Reuse::default())
}

impl Scanner<'_> {
    fn scan(&self, context: &Context, request: &ScanRequest, reuse: &mut Reuse<'_>) -> Result<Scan> {
        let mut walker = context.showing("Looking for logs", || request.walk(context))?;
        let mut pass = self.begin(request)?;
        self.learn_from_older(context, walker.take_older(), &mut pass.found, reuse)?;
        let in_stores: Vec<FileId> = walker.inventory().scanned().collect();
        self.discover(walker.inventory(), &in_stores, request, &mut pass.found, reuse);
        if request.follows_projects || request.selection.paths.is_empty() {
            walker.add_home_sources();
            walker.add_projects(&(&pass.found.projects | &request.projects));
            self.learn_from_older(context, walker.take_older(), &mut pass.found, reuse)?;
            let in_projects: Vec<FileId> = walker.inventory().scanned().skip(in_stores.len()).collect();
            self.discover(walker.inventory(), &in_projects, request, &mut pass.found, reuse);
        }
        Ok(self.conclude(context, walker.finish(), request, pass, reuse))
    }

    fn scan_files(
        &self,
        context: &Context,
        inventory: Inventory,
        request: &ScanRequest,
        passes: Passes,
        reuse: &mut Reuse<'_>,
    ) -> Result<Scan> {
        let mut pass = self.begin(request)?;
        if passes == Passes::Both {
            self.discover(&inventory, &Vec::from_iter(inventory.scanned()), request, &mut pass.found, reuse);
        }
        Ok(self.conclude(context, inventory, request, pass, reuse))
    }

    /// A file that `--since` leaves out may be the only one to name a project, or to identify a password.
    fn learn_from_older(
        &self,
        context: &Context,
        older: Inventory,
        found: &mut Discovered,
        reuse: &Reuse<'_>,
    ) -> Result<()> {
        if older.files.is_empty() {
            return Ok(());
        }
        let (request, mut reuse) = (ScanRequest::default(), reuse.for_other_files());
        let mut scan = self.scan_files(context, older, &request, Passes::Both, &mut reuse)?;
        if !reuse.overtaken(&scan.inventory).is_empty() {
            scan = self.scan_files(context, scan.inventory, &request, Passes::Both, &mut Reuse::default())?;
        }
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
        reuse: &mut Reuse<'_>,
    ) -> Scan {
        let host = &context.host;
        let FirstPass { mut found, mut sources } = pass;
        sources.add_inventory(&inventory);
        let mut diagnostics = sources.diagnostics();
        let mut with_credentials = FxHashSet::default();
        let kept = sources.secrets(self.detector);
        reuse.note_sources(&kept);
        for (claim, source) in kept {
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
        let keeps_context = request.keeps_context;
        let search =
            CopySearch { inventory: &inventory, candidates: &candidates, hints: &found.hints, keeps_context };
        let Searched { values: mut hunted, unread: mut unread_later } = search.run(self, reuse);
        let (projects, mut headings, unread) = (found.projects, found.headings, found.unread);
        let values: TiVec<ValueId, Value> = candidates
            .into_iter_enumerated()
            .map(|(id, candidate)| {
                let is_doubted_in_older = found.doubted_in_older.contains(&candidate.claim.needle.value);
                Value { is_doubted_in_older, ..Value::new(candidate, hunted.remove(&id)) }
            })
            .collect();
        let with_copies = values.iter().flat_map(|value| value.tally.files());
        unread_later.extend(self.add_skipped_headings(&inventory, with_copies, &mut headings, reuse));

        diagnostics.extend(inventory.diagnostics.iter().cloned());
        diagnostics
            .extend(unread.iter().chain(&unread_later).map(|(&file, why)| diagnose(&inventory, file, why)));
        let unread_files = unread.into_keys().chain(unread_later.into_keys()).collect();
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
            cache_labels: FxHashMap::default(),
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
}

pub(super) fn masker_of(context: &Context, values: &TiVec<ValueId, Value>) -> Masker {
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
        Ok(false) if inventory.files[file].is_on_disk() => Diagnostic::note(path, "it vanished"),
        _ => Diagnostic::unread(path, inventory.files[file].with_commit(why)),
    }
}
