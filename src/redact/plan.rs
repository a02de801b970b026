//! Redaction from end to end: choose the values, plan, back up, and apply.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::backup::{self, Lock};
use super::cause::{Cause, Left};
use super::choice::RedactOptions;
use super::eraser::Eraser;
use super::permit::Redaction;
use super::rounds::Plan;
use super::summary;
use super::unattended::{self, View};
use crate::audit::noting::{self, MAX_SLOW_DIGESTS, MAX_SLOW_DIGESTS_IN_HOOK};
use crate::audit::{self, Audit, LeakDetail, LoggedLeak};
use crate::catalog::{Running, Scope};
use crate::config::Context;
use crate::host::turn::FolderTurn;
use crate::host::{draft, files};
use crate::model::{
    Class, Coverage, Diagnostic, FileId, Intent, Limit, OutcomeSummary, PlanSummary, ValueId,
};
use crate::scan::{Scan, ScanRequest, Scanner, Selection};

/// A plan that can be carried out.
pub struct Planned {
    pub summary: PlanSummary,
    /// How long it is until a value that was left for now may go, if there is one.
    pub retry_in: Option<Duration>,
    pub audit: Audit,
    redaction: Redaction,
    plan: Plan,
    /// The copies of the values that may not go unattended.
    withheld: Left,
    /// How many passwords get a slow digest in the record. `None` if nothing is to be noted.
    max_slow_digests: Option<usize>,
    /// Two runs on one home take turns.
    turn: Option<FolderTurn>,
}

/// Audits what is selected, and plans its redaction. With `Intent::Apply`, other runs wait until the plan is dropped.
pub fn plan(
    context: &Context,
    selection: &Selection,
    options: &RedactOptions,
    intent: Intent,
) -> Result<Planned> {
    plan_request(context, ScanRequest::of(selection), options, intent)
}

/// The same, for a caller that has more to tell the scan than a selection.
pub fn plan_request(
    context: &Context,
    mut request: ScanRequest,
    options: &RedactOptions,
    intent: Intent,
) -> Result<Planned> {
    context.check_rules(&options.rules)?;
    let mut turn = None;
    if intent == Intent::Apply {
        turn = FolderTurn::take(&context.host.home).ok();
        clear_leftovers(context, &request.selection)?;
    }
    request.reads_everything |= intent == Intent::Apply;
    let audit = audit::audit(context, request, &LeakDetail::default())?;
    Ok(Planned { turn, ..Planned::of(context, audit, options)? })
}

/// Deletes the drafts that a killed run has left among the selected files.
fn clear_leftovers(context: &Context, selection: &Selection) -> Result<()> {
    let scope = Scope { is_silent: true, transcripts_only: false, ..selection.scope(context)? };
    let inventory = selection.walk(context, scope)?.finish();
    for folder in inventory.files.iter().filter_map(|file| file.path.parent()).collect::<BTreeSet<_>>() {
        draft::clear_leftovers(folder);
    }
    Ok(())
}

impl Planned {
    /// The plan for an audit that has been made already, by a caller that has taken its turn.
    pub fn of(context: &Context, audit: Audit, options: &RedactOptions) -> Result<Self> {
        let chosen = options.chosen(context, &audit)?;
        let (mut going, mut withheld, mut retry_in) = (Vec::new(), Left::new(), None);
        for &LoggedLeak { value_id, .. } in chosen.iter().copied() {
            let value = &audit.scan.values[value_id];
            let Some((unattended, cause)) =
                options.unattended.as_ref().and_then(|it| Some((it, it.objection(value)?)))
            else {
                going.push(value_id);
                continue;
            };
            retry_in = retry_in.into_iter().chain(unattended.time_to_settle(value)).min();
            for file in value.tally.files() {
                *withheld.entry((file, cause.clone())).or_default() += value.tally.copies_in(file);
            }
        }
        let redaction = redaction_of(context, &audit, going, options)?;
        let mut plan = redaction.plan();
        plan.left.extend(withheld.clone());
        let mut summary = summary::of_plan(context, &audit, &chosen, &redaction, &plan);
        if options.is_selective(&audit) {
            summary.coverage.limits.push(Limit::ChosenValues);
        }
        // A hook is the only caller that limits itself to some files, and its agent will not wait for long.
        let is_hook = options.unattended.as_ref().is_some_and(|it| it.writable.is_some());
        let most = if is_hook { MAX_SLOW_DIGESTS_IN_HOOK } else { MAX_SLOW_DIGESTS };
        let max_slow_digests = (!options.no_record).then_some(most);
        Ok(Self { summary, retry_in, audit, redaction, plan, withheld, max_slow_digests, turn: None })
    }

    /// How many copies will stay for a cause that `is_counted`.
    pub fn copies_left(&self, is_counted: impl Fn(&Cause) -> bool) -> u64 {
        self.plan.left.iter().filter(|((_, cause), _)| is_counted(cause)).map(|(_, copies)| copies).sum()
    }

    /// Saves the files that will change, and returns where. With no `path`, that is a new file in the state folder.
    pub fn back_up(&self, context: &Context, lock: Lock, path: Option<&Path>) -> Result<PathBuf> {
        let name = format!("backup-{}.tar.age", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ"));
        let path = files::resolve(path.unwrap_or(&context.host.state_folder().join(name)));
        let inventory = &self.audit.scan.inventory;
        let files = self.plan.files.keys().map(|&file| &inventory.files[file]);
        context
            .showing("Saving the backup", || backup::save(&path, lock, files))
            .with_context(|| format!("nothing was changed, because the backup {} failed", path.display()))?;
        Ok(path)
    }

    /// Notes the secrets, writes, and scans again. If they cannot be noted, nothing is written.
    pub fn apply(self, context: &Context) -> Result<OutcomeSummary> {
        let to_revoke = self.note(context).context(
            "nothing was changed, because the record of removed secrets cannot be written (--no-record goes on without it)",
        )?;
        let mut outcome = self.redaction.apply(&self.plan, &Scanner::of(context));
        drop(self.turn);
        outcome.left.extend(self.withheld);
        let scan = &self.audit.scan;
        let unproved = outcome.unproved.iter();
        let unproved: Vec<_> =
            unproved.map(|(&file, why)| Diagnostic::unread(&scan.inventory.files[file].path, why)).collect();
        let coverage = Coverage { limits: self.summary.coverage.limits, ..scan.coverage(&unproved) };
        Ok(OutcomeSummary {
            files_written: outcome.files_written,
            to_revoke,
            left: summary::left(scan, &outcome.left),
            unproved: scan.masker.remarks(&unproved),
            is_complete: coverage.is_complete(),
            coverage,
        })
    }

    /// Returns how many of the noted secrets are still to be revoked.
    fn note(&self, context: &Context) -> Result<usize> {
        let Some(max_slow_digests) = self.max_slow_digests else { return Ok(0) };
        let going: BTreeSet<ValueId> = self.redaction.eraser.chosen.iter().copied().collect();
        let mut noted: Vec<&LoggedLeak> = self.audit.leaks.iter().collect();
        noted.retain(|LoggedLeak { leak, value_id }| {
            let mut holders = self.audit.scan.values[*value_id].tally.files();
            going.contains(value_id)
                && leak.class == Class::Secret
                && holders.any(|file| self.plan.files.contains_key(&file))
        });
        noting::note(context, &self.audit, &noted, max_slow_digests, |entry| entry)?;
        Ok(noted.iter().filter(|it| it.leak.is_live_secret()).count())
    }
}

fn redaction_of(
    context: &Context,
    audit: &Audit,
    values: Vec<ValueId>,
    options: &RedactOptions,
) -> Result<Redaction> {
    let scan = &audit.scan;
    let mut eraser = Eraser::new(context.detector.clone(), scan.clone(), values);
    if options.takes_all_pii(audit) {
        eraser.reach_unlisted(&audit.allowed_values());
    }
    // Naming a leak vouches for it.
    if options.leaks.is_empty() {
        eraser.doubted = eraser.chosen.iter().copied().filter(|&id| scan.values[id].is_doubted()).collect();
    }
    let unattended = options.unattended.as_ref();
    Ok(Redaction {
        running: Running::probe(&scan.inventory),
        protected: scan.protected_files(context)?,
        writable: unattended.and_then(|it| it.writable.clone()),
        unsettled: unattended.map(|it| unsettled_files(scan, &eraser, &it.unsettled)).unwrap_or_default(),
        snapshots: options.snapshots,
        force: options.force,
        is_partial: unattended.is_some_and(|it| it.view != View::WholeHome),
        eraser,
    })
}

/// Those of the chosen values' files that are `changing`, or whose last line has a copy and no end.
fn unsettled_files(scan: &Scan, eraser: &Eraser, changing: &BTreeSet<PathBuf>) -> BTreeSet<FileId> {
    let mut holders: BTreeSet<_> =
        eraser.chosen.iter().flat_map(|&id| scan.values[id].tally.files()).collect();
    holders.retain(|&file| {
        changing.contains(&*scan.inventory.files[file].path) || unattended::has_unfinished_copy(eraser, file)
    });
    holders
}
