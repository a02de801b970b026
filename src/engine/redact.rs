//! Redaction from end to end: choose the values, plan, back up, and apply.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::audit::Audit;
use super::record::{MAX_SLOW_DIGESTS, Occasion};
use super::{Engine, Purpose, Selection};
use crate::catalog::{Scope, StoreFile};
use crate::exposure::backup::has_local_snapshots;
use crate::host::turn::Turn;
use crate::host::{draft, files};
use crate::model::{
    Check, Class, Confidence, Diagnostic, Doubted, FileChange, Leak, LeftCopies, LeftInFile, OutcomeSummary,
    PlanSummary, PlannedFile,
};
use crate::redact::backup::{self, Lock};
use crate::redact::{Cause, Eraser, Left, Plan, Redaction, Running};
use crate::scan::Value;

/// Which values go. By default: every secret of medium or high confidence that is not allowed.
#[derive(Default)]
pub struct RedactOptions {
    /// Only these ids, whatever their class and confidence, and however common they are.
    pub leaks: Vec<String>,
    /// Only what these rules find.
    pub rules: Vec<String>,
    pub only_env: bool,
    pub pii: bool,
    pub low_confidence: bool,
    pub snapshots: bool,
    pub force: bool,
    /// Do not note what is removed.
    pub no_record: bool,
    /// Files that were left out on purpose may hold bare copies.
    pub is_partial: bool,
    /// These are still being written, and are left for now.
    pub unsettled: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    OnlyLook,
    Apply,
}

/// A plan that can be carried out.
pub struct Planned {
    pub summary: PlanSummary,
    redaction: Redaction,
    plan: Plan,
    no_record: bool,
    pub(super) max_slow_digests: usize,
    /// Two runs on one home take turns.
    turn: Option<Turn>,
}

impl RedactOptions {
    fn chooses(&self, leak: &Leak, value: &Value, selection: &Selection) -> bool {
        let by_id = self.leaks.iter().any(|id| leak.has_id(id));
        let by_rule = leak.is_of_any(&self.rules);
        !leak.is_allowed()
            && (self.leaks.is_empty() || by_id)
            && (self.rules.is_empty() || by_rule)
            && (!self.only_env || leak.env_file.is_some())
            && (selection.asked.is_empty() || value.claim.is_asked())
            && (leak.class == Class::Secret || self.pii || by_id || by_rule)
            && (leak.confidence > Confidence::Low || self.low_confidence || by_id)
    }

    fn takes_all_pii(&self, selection: &Selection) -> bool {
        self.pii
            && self.leaks.is_empty()
            && self.rules.is_empty()
            && !self.only_env
            && selection.asked.is_empty()
    }
}

impl Engine {
    pub fn plan(
        &mut self,
        selection: &Selection,
        options: &RedactOptions,
        intent: Intent,
    ) -> Result<Planned> {
        self.check_rules(&options.rules)?;
        let mut turn = None;
        if intent == Intent::Apply {
            turn = Turn::take(&self.host.home).ok();
            self.clear_leftovers(selection)?;
        }
        let audit = self.audit_for(selection, Purpose::Usual)?;
        for id in &options.leaks {
            ensure!(audit.leaks.iter().any(|leak| leak.has_id(id)), "no leak has the id `{id}`");
        }
        Ok(Planned { turn, ..self.plan_from(&audit, selection, options)? })
    }

    /// Saves the files that will change, and returns where. With no `path`, that is a new file in the state folder.
    pub fn back_up(&self, planned: &Planned, lock: Lock, path: Option<&Path>) -> Result<PathBuf> {
        let name = format!("backup-{}.tar.age", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ"));
        let path = files::resolve(path.unwrap_or(&self.host.state_folder().join(name)));
        let inventory = &planned.redaction.eraser.scan.inventory;
        backup::save(&path, lock, planned.plan.files.keys().map(|&file| &inventory.files[file]))
            .with_context(|| format!("nothing was changed, because the backup {} failed", path.display()))?;
        Ok(path)
    }

    /// Notes the secrets first. If that fails, nothing is written.
    pub fn apply(
        &self,
        Planned { summary, redaction, plan, no_record, max_slow_digests, turn }: Planned,
    ) -> Result<OutcomeSummary> {
        let scan = &redaction.eraser.scan;
        let loses_copies =
            |leak: &Leak| scan.value_of(leak).tally.files().any(|file| plan.files.contains_key(&file));
        let noted = summary
            .leaks
            .iter()
            .filter(|leak| !no_record && leak.class == Class::Secret && loses_copies(leak));
        let to_revoke = self.note(scan, &noted.collect::<Vec<_>>(), max_slow_digests, Occasion::Removal)?;

        let outcome = redaction.apply(&plan, &self.scanner());
        drop(turn);
        let files = &redaction.eraser.scan.inventory.files;
        let unproved: Vec<_> =
            outcome.unproved.iter().map(|(&file, why)| Diagnostic::unread(&files[file].path, why)).collect();
        Ok(OutcomeSummary {
            files_written: outcome.files_written,
            to_revoke,
            left: self.left(&redaction, &outcome.left),
            is_complete: unproved.is_empty() && summary.unread.is_empty(),
            unproved: self.masker.remarks(&unproved),
        })
    }

    /// Deletes the drafts that a killed run has left among the selected files.
    fn clear_leftovers(&self, selection: &Selection) -> Result<()> {
        let scope = Scope { is_silent: true, transcripts_only: false, ..self.scope(selection)? };
        let inventory = self.walk(&selection.paths, scope)?.finish();
        for folder in inventory.files.iter().filter_map(|file| file.path.parent()).collect::<BTreeSet<_>>() {
            draft::clear_leftovers(folder);
        }
        Ok(())
    }

    pub(super) fn plan_from(
        &self,
        audit: &Audit,
        selection: &Selection,
        options: &RedactOptions,
    ) -> Result<Planned> {
        let scan = &audit.scan;
        let is_chosen = |leak: &&Leak| options.chooses(leak, scan.value_of(leak), selection);
        let leaks: Vec<Leak> = audit.leaks.iter().filter(is_chosen).cloned().collect();
        let mut eraser = Eraser::new(
            self.detector.clone(),
            scan.clone(),
            leaks.iter().filter_map(|leak| leak.value_id).collect(),
        );
        if options.takes_all_pii(selection) {
            eraser.reach_unlisted(&self.allow_list);
        }
        // Naming a leak vouches for it.
        if options.leaks.is_empty() {
            eraser.doubted = eraser
                .chosen
                .iter()
                .copied()
                .filter(|&id| scan.values[id].is_suspiciously_common())
                .collect();
        }
        let redaction = Redaction {
            eraser,
            running: Running::probe(&self.host, &scan.inventory),
            protected: self.protected_files(scan)?,
            snapshots: options.snapshots,
            force: options.force,
            is_partial: options.is_partial,
            unsettled: options.unsettled.clone(),
        };
        let plan = redaction.plan();
        let summary = self.summarise(audit, leaks, &redaction, &plan, selection);
        Ok(Planned {
            summary,
            redaction,
            plan,
            no_record: options.no_record,
            max_slow_digests: MAX_SLOW_DIGESTS,
            turn: None,
        })
    }

    fn summarise(
        &self,
        audit: &Audit,
        leaks: Vec<Leak>,
        redaction: &Redaction,
        plan: &Plan,
        selection: &Selection,
    ) -> PlanSummary {
        let (scan, files) = (&audit.scan, &audit.scan.inventory.files);
        let (unread, notes) = self.remarks(&audit.scan.diagnostics);
        let doubted = leaks
            .iter()
            .filter(|leak| leak.value_id.is_some_and(|id| redaction.eraser.doubted.contains(&id)));
        let elsewhere = audit.exposed.iter().filter(|exposed| {
            exposed.certain
                && exposed.check != Check::Permissions
                && leaks.iter().any(|leak| exposed.holds(scan.value_of(leak)))
        });
        let snapshots = (!leaks.is_empty() && has_local_snapshots(&self.host))
            .then_some("Time Machine's local snapshots");
        let with_copies =
            plan.files.keys().chain(plan.left.keys().map(|(file, _)| file)).map(|&file| &files[file]);
        let running = with_copies.filter(|file| redaction.running.owns(file));
        PlanSummary {
            doubted: doubted
                .map(|leak| Doubted { id: leak.id.clone(), bare_copies: scan.value_of(leak).bare_copies() })
                .collect(),
            files: plan
                .files
                .iter()
                .map(|(&file, &copies)| self.planned_file(&files[file], copies))
                .collect(),
            left: self.left(redaction, &plan.left),
            unread,
            notes,
            narrowed_by: self.masker.remarks(&self.config.narrowing),
            elsewhere: elsewhere
                .map(|exposed| exposed.audience.as_str())
                .chain(snapshots)
                .map(Into::into)
                .collect(),
            running: running.filter_map(|file| Some(file.agent()?.name.clone())).collect(),
            is_narrowed: selection.is_narrowed(),
            leaks,
        }
    }

    fn planned_file(&self, file: &StoreFile, copies: u64) -> PlannedFile {
        let change = match file.path.metadata().map_or(1, |metadata| files::hard_links(&file.path, &metadata))
        {
            _ if file.is_repository => FileChange::Deleted,
            0 | 1 => FileChange::Edited,
            links => FileChange::EditedUnderEveryName(links),
        };
        PlannedFile { path: self.masker.path(&file.path), copies, change }
    }

    fn left(&self, redaction: &Redaction, left: &Left) -> Vec<LeftCopies> {
        let mut by_cause = BTreeMap::<&Cause, Vec<LeftInFile>>::new();
        for ((file, cause), &copies) in left {
            let path = &redaction.eraser.scan.inventory.files[*file].path;
            by_cause.entry(cause).or_default().push(LeftInFile { path: self.masker.path(path), copies });
        }
        by_cause
            .into_iter()
            .map(|(cause, files)| LeftCopies { cause: self.masker.name(&cause.to_string()), files })
            .collect()
    }
}
