//! Runs the formats and the detectors on all cores, and groups what they find by value.
//!
//! There are two passes. The first lets the rules discover values, and learns each conversation's project.
//! The second hunts those values, and the ones in the projects' `.env` files, wherever they are repeated.

mod copies;
mod leaks;
mod mask;
mod quarry;
pub mod sources;
mod tally;
mod values;
mod workers;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

pub use copies::Locator;
pub use mask::{MASK, Mask};
pub use quarry::Quarry;
pub use tally::{Copy, Share, Tally};
pub use values::{Source, Value, Values};

use crate::catalog::{Inventory, Role, Walker, is_env_file};
use crate::decode::{Layers, MAX_DEPTH, Syntax};
use crate::detect::{Claim, Detector};
use crate::finding::{Class, Label, Secret, Unread};
use crate::format::sqlite::TableKind;
use crate::format::{self, Block, Cursor, Place, Reader, Window};
use crate::host::{Host, files};
use crate::label::{self, Standing};

/// Told how many bytes there are to read, and then how many more have been.
pub trait Progress: Sync {
    fn begin(&self, bytes: u64);
    fn advance(&self, bytes: u64);
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub detector: &'a Detector,
    pub threads: usize,
    pub window: Window,
    pub progress: &'a dyn Progress,
    /// Keep the text around each copy.
    pub with_context: bool,
}

/// What a scan is to find, beyond what the rules do.
#[derive(Default)]
pub struct Brief {
    pub env_files: Vec<PathBuf>,
    pub asked: Vec<Secret>,
    /// Look into the projects that transcripts name.
    pub follow_projects: bool,
    pub transcripts_only: bool,
}

pub struct Findings<'a> {
    pub inventory: Inventory<'a>,
    /// Also those that have no copy, so that they can be masked.
    pub values: Vec<Value>,
    /// There was more personal data than is listed.
    pub has_unlisted_pii: bool,
    /// What the start of each file says about all of it.
    headings: BTreeMap<usize, Label>,
}

#[derive(Default)]
struct Discovered {
    values: Values,
    headings: BTreeMap<usize, Label>,
    projects: BTreeSet<PathBuf>,
}

/// A worker that panicked has already failed the run, so its lock is as good as any.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Scanner<'_> {
    pub fn scan<'a>(&self, host: &Host, mut walker: Walker<'a>, brief: &Brief) -> Result<Findings<'a>> {
        let mut found = Discovered::default();
        for path in &brief.env_files {
            let claims = sources::in_env_file(self.detector, &files::resolve(path))
                .with_context(|| format!("--env-file {}", path.display()))?;
            claims
                .into_iter()
                .for_each(|(claim, source)| found.values.add(self.detector, claim, Some(source), None));
        }
        let named: Vec<PathBuf> = brief.env_files.iter().map(|path| files::resolve(path)).collect();
        walker.inventory.files.retain(|file| !named.iter().any(|path| **path == *file.path));
        self.discover(&mut walker, 0, brief, &mut found);

        if brief.follow_projects {
            let known = walker.inventory.files.len();
            let projects: BTreeSet<PathBuf> = found
                .projects
                .iter()
                .filter(|path| path.is_absolute())
                .map(|path| files::resolve(path))
                .collect();
            for project in projects
                .iter()
                .filter(|path| (!host.foreign || path.starts_with(&host.home)) && path.is_dir())
            {
                walker.inventory.env_files.extend(sources::env_files_of(project));
                walker.add_project(project);
            }
            self.discover(&mut walker, known, brief, &mut found);
        }
        let mut inventory = walker.inventory;
        self.add_sources(&mut inventory, brief, &mut found.values);
        note_overflow(&mut inventory, &found.values, host);

        let has_unlisted_pii = found.values.overflowed[Class::Pii as usize];
        let mut values = found.values.settle(self.detector);
        let quarry = Quarry::new(self.detector, values.iter().enumerate());
        let (tallies, unread) = self.hunt(&inventory, &quarry);
        inventory.add_unread(unread);
        tallies
            .into_iter()
            .for_each(|(value, tally)| (values[value].tally, values[value].hunted) = (tally, true));
        Ok(Findings { inventory, values, has_unlisted_pii, headings: found.headings })
    }

    /// The first pass, over the files from `first` on.
    fn discover(&self, walker: &mut Walker<'_>, first: usize, brief: &Brief, found: &mut Discovered) {
        let mut added = walker.inventory.files.split_off(first);
        for file in added.iter_mut().filter(|file| file.role == Role::Other) {
            if let Some(agent) =
                format::head(&file.path).ok().and_then(|head| walker.catalog.recognise(&head))
            {
                (file.agent, file.role) = (file.agent.or(Some(agent)), Role::History);
            }
        }
        let is_wanted = |role: Role, agent| {
            role == Role::Credential
                || walker.scope.includes(agent)
                    && !(brief.transcripts_only && matches!(role, Role::Other | Role::Settings))
        };
        walker.inventory.files.extend(added.into_iter().filter(|file| is_wanted(file.role, file.agent)));

        let (inventory, found) = (&walker.inventory, Mutex::new(found));
        let jobs: Vec<usize> =
            (first..inventory.files.len()).filter(|&index| inventory.files[index].is_scanned()).collect();
        let unread = self.each_block(inventory, &jobs, |index, block, layers| {
            self.discover_in(inventory, index, block, layers, &found)
        });
        walker.inventory.add_unread(unread);
    }

    fn discover_in(
        &self,
        inventory: &Inventory<'_>,
        index: usize,
        block: &Block,
        layers: &Layers,
        found: &Mutex<&mut Discovered>,
    ) {
        let file = &inventory.files[index];
        let mut claims: Vec<(Claim, Option<Copy>)> = Vec::new();
        match &block.place {
            // An index cuts words up, which only makes wrong values.
            Place::Cell(row, _) if row.table.kind == TableKind::Derived => return,
            Place::Cell(row, column) if label::role_of(file, &block.place) == Role::Credential => {
                let (name, text) = (
                    format!("{}_{}", row.key, row.table.columns[*column].name),
                    String::from_utf8_lossy(&block.bytes),
                );
                let name =
                    name.strip_suffix("_value").unwrap_or(&name).rsplit('/').next().unwrap_or_default();
                let is_label = row.table.columns[*column].is_primary || text == *row.key;
                claims.extend(
                    sources::in_credentials(self.detector, name, &text)
                        .into_iter()
                        .filter(|_| !is_label)
                        .map(|claim| (claim, None)),
                );
            }
            _ => {
                let mut locator = Locator::new(index, file, block);
                for finding in self.detector.scan(layers) {
                    let Some(mut copy) = locator.copy(&finding.spot) else { continue };
                    copy.context = self.with_context.then(|| copies::context(layers, &finding.spot));
                    claims.push((
                        finding.claim,
                        Some(copy).filter(|copy| copy.standing != Standing::Credential),
                    ));
                }
            }
        }
        let heading = if file.is_transcript() { label::heading(block) } else { Label::default() };
        if claims.is_empty() && heading.project.is_none() && heading.conversation.is_none() {
            return;
        }
        let mut found = locked(found);
        let labels = claims
            .iter()
            .filter_map(|(_, copy)| Some(&copy.as_ref()?.label))
            .filter(|_| file.is_transcript());
        for project in labels.chain([&heading]).filter_map(|label| label.project.as_deref()) {
            if !found.projects.contains(Path::new(project)) {
                found.projects.insert(project.into());
            }
        }
        if block.start.offset == 0 && matches!(block.place, Place::Stream(None)) {
            found.headings.insert(index, heading);
        }
        for (claim, copy) in claims {
            found.values.add(self.detector, claim, copy.is_none().then_some(Source::Credentials), copy);
        }
    }

    fn add_sources(&self, inventory: &mut Inventory<'_>, brief: &Brief, values: &mut Values) {
        let mut add = |claim, source| values.add(self.detector, claim, Some(source), None);
        for path in inventory.env_files.iter().filter(|path| !sources::is_template(path)) {
            match sources::in_env_file(self.detector, path) {
                Ok(claims) => claims.into_iter().for_each(|(claim, source)| add(claim, source)),
                Err(error) => drop(inventory.unread.insert(Unread::new(path, error))),
            }
        }
        for file in inventory
            .files
            .iter_mut()
            .filter(|file| file.role == Role::Credential && !is_env_file(&file.path))
        {
            let name = file.path.file_stem().unwrap_or_default().to_string_lossy();
            match files::read_text(&file.path, sources::MAX_SOURCE) {
                Ok(text) => {
                    let claims = sources::in_credentials(self.detector, &name, &text);
                    file.holds_credentials = !claims.is_empty();
                    claims.into_iter().for_each(|claim| add(claim, Source::Credentials));
                }
                Err(error) => drop(
                    inventory
                        .notes
                        .insert(Unread::new(&file.path, error.context("its values were not hunted"))),
                ),
            }
        }
        let asked =
            brief.asked.iter().filter_map(|value| self.detector.supplied("supplied-value", value.expose()));
        asked.for_each(|claim| values.add(self.detector, Claim { asked: true, ..claim }, None, None));
    }

    /// The second pass. Returns a tally for each value that has a copy.
    pub fn hunt(
        &self,
        inventory: &Inventory<'_>,
        quarry: &Quarry,
    ) -> (BTreeMap<usize, Tally>, BTreeMap<usize, String>) {
        let jobs: Vec<usize> = (0..inventory.files.len())
            .filter(|&index| !quarry.is_empty() && inventory.files[index].is_scanned())
            .collect();
        let tallies = Mutex::new(BTreeMap::<usize, Tally>::new());
        let unread = self.each_block(inventory, &jobs, |index, block, layers| {
            let mut locator = Locator::new(index, &inventory.files[index], block);
            for seen in quarry.scan(layers).into_iter().filter(|seen| !seen.echo) {
                if let Some(mut copy) =
                    locator.copy(&seen.spot).filter(|copy| copy.standing != Standing::Credential)
                {
                    copy.context = self.with_context.then(|| copies::context(layers, &seen.spot));
                    locked(&tallies).entry(seen.value).or_default().add(copy);
                }
            }
        });
        let mut tallies = tallies.into_inner().unwrap_or_else(PoisonError::into_inner);
        tallies.values_mut().for_each(Tally::finish);
        (tallies, unread)
    }

    /// Decodes the name and every block of each of the files `jobs`. Returns what could not be read.
    pub fn each_block(
        &self,
        inventory: &Inventory<'_>,
        jobs: &[usize],
        examine: impl Fn(usize, &Block, &Layers) + Sync,
    ) -> BTreeMap<usize, String> {
        let unread = Mutex::new(BTreeMap::new());
        // One reason for each file, and always the same one.
        let refuse = |index: usize, reason: String| {
            let mut unread = locked(&unread);
            let known: &mut String = unread.entry(index).or_insert_with(|| reason.clone());
            *known = reason.min(std::mem::take(known));
        };
        self.progress.begin(jobs.iter().map(|&index| inventory.files[index].size).sum());
        let read = |index: usize, emit: format::Emit<'_>| {
            let file = &inventory.files[index];
            let name = inventory.relative(file).as_os_str().as_encoded_bytes().to_vec();
            emit(Block {
                owned: 0..name.len(),
                bytes: name,
                syntax: Syntax::Text,
                start: Cursor::default(),
                place: Place::FileName,
            });
            let problems = Reader::new(self.window, file.size, emit).read(file);
            if let Some(problem) = problems.first() {
                refuse(index, format!("{problem:#}"));
            }
        };
        workers::run(self.threads, jobs, read, |index, block, layers| {
            layers.peel(&block.bytes, block.syntax);
            if layers.too_deep {
                refuse(index, format!("part of it is encoded more than {MAX_DEPTH} layers deep"));
            }
            examine(index, block, layers);
            self.progress.advance(block.owned.len() as u64);
        });
        unread.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn each_file(&self, jobs: &[usize], work: impl Fn(usize) + Sync) {
        workers::run(self.threads, jobs, |index, _| work(index), |_, _, _| {});
    }
}

fn note_overflow(inventory: &mut Inventory<'_>, values: &Values, host: &Host) {
    let place = inventory.stores.first().map_or(&host.home, |store| &store.path);
    if values.overflowed[Class::Secret as usize] {
        let reason = format!("more than {} distinct secrets: the rest are not listed", values::MAX_SECRETS);
        inventory.unread.insert(Unread::new(place, reason));
    }
    if values.overflowed[Class::Pii as usize] {
        let reason = format!(
            "more than {} distinct pieces of personal data: the rest are not listed, and `redact --pii` still reaches them",
            values::MAX_PERSONAL
        );
        inventory.notes.insert(Unread::new(place, reason));
    }
}
