//! The first pass: the rules find values, and transcripts name their projects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use log::Level;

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
use crate::decode::Layers;
use crate::detect::{Claim, Rule};
use crate::model::{Class, FileId, Label, Secret, locked, text_of};
use crate::transcript;
use crate::transcript::policy::{self, WritePolicy};

/// A claim has no location if it stands where a secret belongs.
type Located = (Claim, Option<Location>);

#[derive(Default)]
pub struct Discovered {
    pub candidates: Candidates,
    pub headings: BTreeMap<FileId, Label>,
    pub projects: BTreeSet<PathBuf>,
    /// The values that the files which `--since` leaves out give reason to doubt.
    pub doubted_in_older: BTreeSet<Secret>,
}

impl Scanner<'_> {
    pub(super) fn discover(
        &self,
        inventory: &Inventory,
        files: &[FileId],
        options: &ScanRequest,
        found: &mut Discovered,
        hints: &DecodeHints,
    ) -> Unreadable {
        let found = Mutex::new(found);
        self.each_block(
            inventory,
            files,
            |_, _| None,
            |id, block, layers| {
                hints.remember(id, block, layers);
                let file = &inventory.files[id];
                if log::log_enabled!(Level::Info) {
                    self.explain(id, file, block, layers);
                }
                let claims = self.claims_in(id, file, block, layers, options);
                let heading =
                    if file.is_transcript() { transcript::heading(file, block) } else { Label::default() };
                if !claims.is_empty() || heading.project.is_some() || heading.conversation.is_some() {
                    self.record(&mut locked(&found), id, file, block, claims, heading);
                }
            },
        )
    }

    fn claims_in(
        &self,
        id: FileId,
        file: &StoreFile,
        block: &Block<'_>,
        layers: &Layers,
        options: &ScanRequest,
    ) -> Vec<Located> {
        if let Place::Cell(row, column) = &block.place {
            // A full-text index cuts words up, which only makes wrong values.
            if matches!(row.table.kind, TableKind::Derived { .. }) {
                return Vec::new();
            }
            if policy::role_of(file, &block.place) == Role::Credential {
                let claims = sources::in_cell(self.detector, row, *column, block.bytes);
                return claims.into_iter().map(|claim| (claim, None)).collect();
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
                    claims.push((finding.claim, None));
                }
                _ => {
                    copy.context = options.keeps_context.then(|| locate::context(layers, &finding.spot));
                    claims.push((finding.claim, Some(copy)));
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

    fn record(
        &self,
        found: &mut Discovered,
        id: FileId,
        file: &StoreFile,
        block: &Block<'_>,
        claims: Vec<Located>,
        heading: Label,
    ) {
        if file.is_transcript() {
            let labels = claims.iter().filter_map(|(_, copy)| Some(&copy.as_ref()?.label));
            for project in labels.chain([&heading]).filter_map(|label| label.project.as_deref()) {
                if !found.projects.contains(Path::new(project)) {
                    found.projects.insert(project.into());
                }
            }
        }
        if block.start.offset == 0 && matches!(block.place, Place::Stream(None)) {
            found.headings.insert(id, heading);
        }
        for (claim, copy) in claims {
            let source = copy.is_none().then(|| Source::Credentials { file: text_of(&file.path) });
            found.candidates.add(self.detector, claim, source, copy);
        }
    }
}

/// Says where a match was and why it is no leak, and nothing of what it was.
fn log_dropped(level: Level, file: &StoreFile, copy: &Location, rule: &Rule, why: impl Display) {
    log::log!(level, "{}{}: no {}: {why}", file.path.display(), copy.position.within_file(), rule.id);
}
