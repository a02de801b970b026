//! An audit as a report: what the user has accepted is taken out and counted. Nothing is scanned or checked here.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};

use super::filter::Filter;
use super::leaks::{LoggedLeak, RecordedLeak};
use super::result::Audit;
use super::suppress::Suppressions;
use crate::catalog::{Role, STANDARD_INPUT, is_env_file, is_named_like_source};
use crate::config::{Context, IdKey};
use crate::host::files::{self, Identity};
use crate::model::{
    Disposition, FailOn, Filters, Leak, Limit, Report, Run, RunOptions, StoreId, StoreSummary, Text, now,
};
use crate::scan::{Scan, Selection};
use crate::triage::Baseline;
use crate::triage::record::Record;

#[derive(Default)]
pub struct ReportOptions {
    pub baseline: Option<Baseline>,
    pub fail_on: Option<FailOn>,
    pub filter: Filter,
    pub has_pii: bool,
}

pub fn report(
    context: &Context,
    mut audit: Audit,
    selection: &Selection,
    options: ReportOptions,
) -> Result<Report> {
    let filter = options.filter.resolve(context, &audit)?;
    let mut coverage = audit.coverage();
    coverage.limits.splice(..0, filter.as_ref().map(|filter| filter.as_limit(context)));
    if !options.has_pii {
        coverage.limits.push(Limit::NoPersonalData);
    }
    if options.baseline.is_some() {
        coverage.limits.push(Limit::Baseline);
    }
    let passes = |leak: &Leak| leak.asked || filter.as_ref().is_none_or(|filter| filter.passes(leak));
    let mut leaks = std::mem::take(&mut audit.leaks);
    leaks.retain(|it| passes(&it.leak));
    let mut removed = still_to_revoke(std::mem::take(&mut audit.removed), &selection.agent_ids(context)?);
    removed.retain(passes);

    let run = run(context, &audit.scan, selection, &options, filter.map(|filter| filter.stated));
    let baseline = &options.baseline.unwrap_or_default();
    let mut suppressions =
        Suppressions { context, decisions: &audit.decisions, baseline, account: Vec::new() };
    leaks.retain(|it| suppressions.keeps_leak(&it.leak));
    let mut exposures = audit.exposures(context, &leaks);
    exposures.retain(|exposure| suppressions.keeps_exposure(exposure));
    exposures.sort_by_key(|it| (Reverse((it.severity, it.spread)), it.check, it.path.clone()));
    coverage.unread.retain(|remark| suppressions.keeps_unread(remark));
    Ok(Report {
        schema: 1,
        run,
        stores: store_summaries(&audit.scan, &leaks),
        open_snapshots: audit
            .scan
            .inventory
            .loaded()
            .map(|file| audit.scan.masker.path(&file.path))
            .collect(),
        leaks: leaks.into_iter().map(|it| it.leak).collect(),
        removed: selection.paths.is_empty().then_some(removed),
        exposures,
        coverage,
        suppressed: suppressions.account.len(),
        suppressed_findings: suppressions.account,
    })
}

/// The open entries of the record that are about these `agents`, or about any if none is given. The worst comes first.
fn still_to_revoke(removed: Vec<RecordedLeak>, agents: &[Text]) -> Vec<Leak> {
    let mut leaks: Vec<Leak> = removed.into_iter().map(|it| it.leak).collect();
    leaks.retain(|leak| {
        // If nothing of it was removed, its leak in the logs says all that there is to say.
        let is_repeat = leak.removed.as_ref().is_some_and(|it| it.has_only_passed && it.is_in_logs);
        let is_chosen = agents.is_empty() || leak.agents.iter().any(|id| agents.contains(id));
        leak.disposition == Disposition::Open && !is_repeat && is_chosen
    });
    leaks.sort_by_cached_key(Leak::rank);
    leaks
}

/// A report never takes the place of a log, of an agent's settings, or of a file where secrets belong.
pub fn check_destination(context: &Context, scan: &Scan, path: &Path) -> Result<()> {
    let real = files::resolve(path);
    ensure!(real != files::resolve(&Record::path(&context.host)), "that is the record of removed secrets");
    let is_source = |path: &Path| is_env_file(path) || is_named_like_source(path);
    ensure!(!is_source(path) && !is_source(&real), "that is a .env or credential file");
    let Some(identity) = Identity::at(&real) else { return Ok(()) };
    ensure!(!scan.protected_files(context)?.contains(&identity), "that is a .env or credential file");
    ensure!(
        !scan.inventory.files.iter().any(|file| file.identity == identity && file.role != Role::Other),
        "that is one of the logs being audited"
    );
    Ok(())
}

/// A checkout may always be stricter than the user. It may be laxer only if nothing but its own files were read.
fn configured_fail_on(context: &Context, scan: &Scan) -> FailOn {
    let (usual, checkout) =
        (context.config.fail_on.unwrap_or_default(), &context.config.accepted_in_checkout);
    let is_inside = scan.inventory.files.iter().all(|file| file.path.starts_with(&checkout.folder));
    let is_its_own = is_inside && !scan.values.iter().any(|value| value.claim.is_asked());
    checkout.fail_on.filter(|&level| is_its_own || level <= usual).unwrap_or(usual)
}

fn run(
    context: &Context,
    scan: &Scan,
    selection: &Selection,
    options: &ReportOptions,
    filters: Option<Filters>,
) -> Run {
    let (host, config, masker) = (&context.host, &context.config, &scan.masker);
    let placed = |path: &Path| if path == "-" { STANDARD_INPUT.into() } else { files::resolve(path) };
    Run {
        version: env!("CARGO_PKG_VERSION"),
        host: host.name(),
        user: host.user(),
        time: now(),
        options: RunOptions {
            paths: selection.paths.iter().map(|path| masker.path(&placed(path))).collect(),
            home: masker.path(&host.home),
            agents: selection.agents.clone(),
            since: selection.since,
            transcripts_only: selection.transcripts_only,
            commits: selection.commits.as_ref().map(|range| masker.name(range)),
            fail_on: options.fail_on.unwrap_or_else(|| configured_fail_on(context, scan)),
            pii: options.has_pii,
            baseline: options.baseline.is_some(),
            filters,
        },
        sources_read: scan.inventory.env_files.len()
            + scan.inventory.credential_files.len()
            + selection.env_files.len(),
        config_files: config.files.iter().map(|path| masker.path(path)).collect(),
        policy: config.policy.path.as_ref().map(|path| masker.path(path)),
        key_id: context.id_key.as_ref().map(IdKey::id),
        narrowed_by: masker.remarks(&config.narrowing),
    }
}

fn store_summaries(scan: &Scan, leaks: &[LoggedLeak]) -> Vec<StoreSummary> {
    let inventory = &scan.inventory;
    let mut secrets = BTreeMap::<StoreId, usize>::new();
    for logged in leaks.iter().filter(|it| it.leak.is_live_secret()) {
        let files = scan.values[logged.value_id].tally.files();
        for store in files.map(|file| inventory.files[file].store).collect::<BTreeSet<_>>() {
            *secrets.entry(store).or_default() += 1;
        }
    }
    let mut summaries = Vec::new();
    for (store, files) in inventory.by_store() {
        let first = &inventory.files[files[0]];
        let scanned: Vec<_> =
            files.iter().map(|&file| &inventory.files[file]).filter(|file| file.is_scanned()).collect();
        // A PATH that is one file is its agent's, if it was recognised.
        let agent = store.agent().or(if files.len() == 1 { first.agent() } else { None });
        summaries.push(StoreSummary {
            agent: agent.map(|agent| agent.id.clone()),
            path: scan.masker.path(&store.path),
            files: scanned.len(),
            bytes: scanned.iter().map(|file| file.size).sum(),
            secrets: secrets.get(&first.store).copied().unwrap_or(0),
        });
    }
    summaries.retain(|summary| summary.files > 0);
    summaries
}
