//! A plan in the terms in which it is shown.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::{Cause, Left};
use super::permit::Redaction;
use super::rounds::Plan;
use crate::audit::{Audit, LoggedLeak};
use crate::config::Context;
use crate::exposure::backup::has_local_snapshots;
use crate::host::files;
use crate::model::{
    Check, Doubted, FileChange, FileId, LeftCopies, LeftInFile, PlanSummary, PlannedFile, Text,
};
use crate::scan::Scan;

pub fn of_plan(
    context: &Context,
    audit: &Audit,
    chosen: &[&LoggedLeak],
    redaction: &Redaction,
    plan: &Plan,
) -> PlanSummary {
    let scan = &audit.scan;
    let doubted = chosen.iter().filter(|it| redaction.eraser.doubted.contains(&it.value_id));
    let with_copies = plan.files.keys().chain(plan.left.keys().map(|(file, _)| file));
    let running =
        with_copies.map(|&file| &scan.inventory.files[file]).filter(|file| redaction.running.owns(file));
    let coverage = scan.coverage([]);
    PlanSummary {
        leaks: chosen.iter().map(|it| it.leak.clone()).collect(),
        doubted: doubted
            .map(|it| Doubted { id: it.leak.id.clone(), bare_copies: scan.values[it.value_id].bare_copies() })
            .collect(),
        files: plan.files.iter().map(|(&file, &copies)| planned_file(scan, file, copies)).collect(),
        left: left(scan, &plan.left),
        narrowed_by: scan.masker.remarks(&context.config.narrowing),
        elsewhere: other_holders(context, audit, chosen),
        running: running.filter_map(|file| Some(file.agent()?.name.clone())).collect(),
        is_narrowed: coverage.is_narrowed(),
        coverage,
    }
}

/// Who else has a copy of a chosen value, which redaction cannot reach.
fn other_holders(context: &Context, audit: &Audit, chosen: &[&LoggedLeak]) -> BTreeSet<Text> {
    let mut holders = BTreeSet::new();
    for exposed in audit.exposed.iter().filter(|it| it.certain && it.check != Check::Permissions) {
        if chosen.iter().any(|it| exposed.holds(&audit.scan.values[it.value_id])) {
            holders.insert(exposed.audience.as_str().into());
        }
    }
    if !chosen.is_empty() && has_local_snapshots(&context.host) {
        holders.insert("Time Machine's local snapshots".into());
    }
    holders
}

fn planned_file(scan: &Scan, file: FileId, copies: u64) -> PlannedFile {
    let file = &scan.inventory.files[file];
    let change = match file.path.metadata().map_or(1, |metadata| files::hard_links(&file.path, &metadata)) {
        _ if file.is_repository => FileChange::Deleted,
        0 | 1 => FileChange::Edited,
        links => FileChange::EditedUnderEveryName(links),
    };
    PlannedFile { path: scan.masker.path(&file.path), copies, change }
}

pub fn left(scan: &Scan, left: &Left) -> Vec<LeftCopies> {
    let mut by_cause = BTreeMap::<&Cause, Vec<LeftInFile>>::new();
    for ((file, cause), &copies) in left {
        let path = scan.masker.path(&scan.inventory.files[*file].path);
        by_cause.entry(cause).or_default().push(LeftInFile { path, copies });
    }
    let in_words =
        |(cause, files): (&Cause, _)| LeftCopies { cause: scan.masker.name(&cause.to_string()), files };
    by_cause.into_iter().map(in_words).collect()
}
