//! The first pass: the rules find values, and transcripts name their projects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use log::Level;

use super::cache::{self, Reuse, SeenInBlock};
use super::candidates::Candidates;
use super::decode_hints::DecodeHints;
use super::locate::{self, Locator};
use super::request::ScanRequest;
use super::scanner::{Scanner, Unreadable};
use super::sources;
use super::tally::Location;
use super::value::Source;
use crate::catalog::{Inventory, Role, StoreFile};
use crate::container::sqlite::TableKind;
use crate::container::{Block, Place, Residue};
use crate::decode::{Layers, Regions};
use crate::detect::{Claim, Detector, Rule};
use crate::model::{Class, FileId, Label, Secret, locked, text_of};
use crate::transcript;
use crate::transcript::policy::{self, WritePolicy};

/// How much on each side of a finding is tried for its place. Most rules look no further than the first.
const SURROUNDINGS: [usize; 2] = [256, 4 << 10];

/// What a rule has found in a block.
struct Discovery {
    claim: Claim,
    /// There is none if the value stands where a secret belongs.
    copy: Option<Location>,
    /// Where it is in the block.
    span: Range<usize>,
}

#[derive(Default)]
pub struct Discovered {
    pub candidates: Candidates,
    pub headings: BTreeMap<FileId, Label>,
    pub projects: BTreeSet<PathBuf>,
    /// The values that the files which `--since` leaves out give reason to doubt.
    pub doubted_in_older: BTreeSet<Secret>,
    pub hints: DecodeHints,
    pub unread: Unreadable,
}

impl Discovery {
    /// All else about a copy follows from its place.
    fn is_same_as(&self, other: &Self) -> bool {
        let context = |it: &Self| it.copy.as_ref().map(|copy| copy.context.clone());
        self.span == other.span && self.claim == other.claim && context(self) == context(other)
    }
}

impl Scanner<'_> {
    /// Adds what is in `files` to `found`.
    pub(super) fn discover(
        &self,
        inventory: &Inventory,
        files: &[FileId],
        request: &ScanRequest,
        found: &mut Discovered,
        reuse: &mut Reuse<'_>,
    ) {
        let only = reuse.first_pass(inventory, files);
        let (hints, reuse) = (std::mem::take(&mut found.hints), &*reuse);
        let shared = Mutex::new(&mut *found);
        let unread = self.each_raw_block(inventory, files, &only, |id, block, layers| {
            let file = &inventory.files[id.file];
            let mut seen = SeenInBlock::default();
            let mut discoveries;
            if let Some(places) = reuse.places_of(id, block) {
                discoveries = Vec::new();
                if let Some(regions) = &places.findings {
                    layers.peel_within(block.bytes, block.syntax, regions.stretches());
                    discoveries = self.claims_in(id.file, file, block, layers);
                }
            } else {
                layers.peel(block.bytes, block.syntax);
                let encoded = hints.remember(id.file, block, layers);
                if cache::notes_encodings(block) {
                    seen.encoded = encoded;
                }
                if log::log_enabled!(Level::Info) {
                    self.explain(id.file, file, block, layers);
                }
                discoveries = self.claims_in(id.file, file, block, layers);
                if reuse.is_recording && !discoveries.is_empty() && !layers.too_deep {
                    seen.findings = Some(self.regions_of(&discoveries, id.file, file, block, layers));
                }
            }
            let heading = heading_of(file, block);
            let claims = discoveries.iter().map(|it| &it.claim);
            seen.secrets =
                claims.filter(|claim| self.detector.rule_of(claim).class == Class::Secret).collect();
            seen.project = heading.as_ref().and_then(|it| it.project.as_ref());
            reuse.note_first_pass(id, file, block, seen);
            if !discoveries.is_empty() || heading.is_some() {
                let mut found = locked(&shared);
                found.add_heading(id.file, block, heading);
                found.add(self.detector, file, discoveries, request.keeps_context);
            }
        });
        found.hints = hints;
        found.unread.extend(unread);
    }

    /// The start of a file says which conversation its copies are in. Adds that for those of `files` that the cache has
    /// spared a reading.
    pub(super) fn add_skipped_headings(
        &self,
        inventory: &Inventory,
        files: impl Iterator<Item = FileId>,
        headings: &mut BTreeMap<FileId, Label>,
        reuse: &mut Reuse<'_>,
    ) -> Unreadable {
        let only = reuse.first_blocks(files.filter(|file| !headings.contains_key(file)));
        let headings = Mutex::new(headings);
        self.each_raw_block(inventory, &Vec::from_iter(only.keys().copied()), &only, |id, block, _| {
            if block.starts_file()
                && let Some(heading) = heading_of(&inventory.files[id.file], block)
            {
                locked(&headings).insert(id.file, heading);
            }
        })
    }

    /// A small part of a block in which the rules find exactly these `discoveries` again, or else all of it.
    fn regions_of(
        &self,
        discoveries: &[Discovery],
        id: FileId,
        file: &StoreFile,
        block: &Block<'_>,
        layers: &mut Layers,
    ) -> Regions {
        let len = block.bytes.len();
        let (spans, encoded) = (
            Regions::around(len, discoveries.iter().map(|it| it.span.clone())),
            Vec::from_iter(layers.disguised()),
        );
        for more in SURROUNDINGS {
            let near = spans.widened(more);
            // An encoded run is decoded from its start.
            let regions = near.with(encoded.iter().filter(|run| spans.overlaps(run)).cloned());
            // Trying it out costs as much as it will save, once.
            if regions.size() > len / 2 {
                break;
            }
            layers.peel_within(block.bytes, block.syntax, regions.stretches());
            let again = self.claims_in(id, file, block, layers);
            let is_same = |(one, other): (&Discovery, &Discovery)| one.is_same_as(other);
            if !std::mem::take(&mut layers.too_deep)
                && again.len() == discoveries.len()
                && again.iter().zip(discoveries).all(is_same)
            {
                return regions;
            }
        }
        Regions::whole(len)
    }

    fn claims_in(&self, id: FileId, file: &StoreFile, block: &Block<'_>, layers: &Layers) -> Vec<Discovery> {
        if let Place::Cell(row, column) = &block.place {
            // A full-text index cuts words up, which only makes wrong values.
            if matches!(row.table.kind, TableKind::Derived { .. }) {
                return Vec::new();
            }
            if policy::role_of(file, &block.place) == Role::Credential {
                let claims = sources::in_cell(self.detector, row, *column, block.bytes);
                return claims
                    .into_iter()
                    .map(|claim| Discovery { claim, copy: None, span: 0..block.bytes.len() })
                    .collect();
            }
        }
        // An index runs its columns together, so only a value with a prefix of its own is known there.
        let is_index = matches!(block.place, Place::Residue(Residue::Index | Residue::FixedIndex));
        let mut locator = Locator::new(id, file, block);
        let mut claims = Vec::new();
        let findings = transcript::findings(self.detector, file, block, layers);
        for finding in findings.into_iter().filter(|it| !is_index || it.claim.prefix > 0) {
            let Some(mut copy) = locator.locate(&finding.spot) else { continue };
            let rule = self.detector.rule_of(&finding.claim);
            if let Some(offset) = finding.named_at {
                let place = copy.position.within_file();
                log::info!("{}{place}: {} was asked for at byte {offset}", file.path.display(), rule.id);
            }
            match copy.policy {
                WritePolicy::Opaque => log_dropped(
                    Level::Info,
                    file,
                    &copy,
                    rule,
                    "it is in a signature, ciphertext or an image",
                ),
                WritePolicy::Credential => {
                    log_dropped(Level::Info, file, &copy, rule, "that is where the agent keeps it");
                    claims.push(Discovery { claim: finding.claim, copy: None, span: finding.spot.span });
                }
                _ => {
                    copy.context = Some(locate::context(layers, &finding.spot));
                    claims.push(Discovery {
                        claim: finding.claim,
                        copy: Some(copy),
                        span: finding.spot.span,
                    });
                }
            }
        }
        claims
    }

    /// Logs what nearly matched in a block.
    fn explain(&self, id: FileId, file: &StoreFile, block: &Block<'_>, layers: &Layers) {
        if let Place::FileName = block.place {
            log::info!("{}: read, as {}", file.path.display(), file.role.in_words());
        }
        let mut dismissed = self.detector.explain(layers);
        dismissed.sort_by_key(|(spot, ..)| spot.span.start);
        let mut locator = Locator::new(id, file, block);
        for (spot, rule, why) in dismissed {
            let rule = &self.detector.rules()[rule];
            let level = if why.is_routine() || rule.class == Class::Pii { Level::Debug } else { Level::Info };
            if log::log_enabled!(level)
                && let Some(copy) = locator.locate(&spot)
            {
                log_dropped(level, file, &copy, rule, why);
            }
        }
    }
}

impl Discovered {
    fn add_heading(&mut self, id: FileId, block: &Block<'_>, heading: Option<Label>) {
        let Some(heading) = heading else { return };
        self.add_project(&heading);
        if block.starts_file() {
            self.headings.insert(id, heading);
        }
    }

    fn add(
        &mut self,
        detector: &Detector,
        file: &StoreFile,
        discoveries: Vec<Discovery>,
        keeps_context: bool,
    ) {
        for Discovery { claim, mut copy, .. } in discoveries {
            if let Some(copy) = &mut copy {
                copy.context.take_if(|_| !keeps_context);
                if file.is_transcript() {
                    self.add_project(&copy.label);
                }
            }
            let source = copy.is_none().then(|| Source::Credentials { file: text_of(&file.path) });
            self.candidates.add(detector, claim, source, copy);
        }
    }

    fn add_project(&mut self, label: &Label) {
        if let Some(project) = label.project.as_deref()
            && !self.projects.contains(Path::new(project))
        {
            self.projects.insert(project.into());
        }
    }
}

/// What the start of a transcript's block says of its project and its conversation, if anything.
fn heading_of(file: &StoreFile, block: &Block<'_>) -> Option<Label> {
    let heading = file.is_transcript().then(|| transcript::heading(file, block))?;
    (heading.project.is_some() || heading.conversation.is_some()).then_some(heading)
}

/// Says where a match was and why it is no leak, and nothing of what it was.
fn log_dropped(level: Level, file: &StoreFile, copy: &Location, rule: &Rule, why: impl Display) {
    log::log!(level, "{}{}: no {}: {why}", file.path.display(), copy.position.within_file(), rule.id);
}
