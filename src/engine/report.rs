//! An audit as a report: what the user has accepted is taken out and counted. Nothing is scanned or checked here.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::audit::Audit;
use super::filter::{self, Filter};
use super::suppress::Sieve;
use super::{Engine, Selection};
use crate::catalog::{Role, STANDARD_INPUT, is_env_file, is_named_like_source};
use crate::host::files::{self, Identity};
use crate::model::{FailOn, Filters, Leak, Report, Run, RunOptions, StoreId, StoreSummary};
use crate::triage::record::Record;
use crate::triage::{Baseline, IdKey};

#[derive(Default)]
pub struct ReportOptions {
    pub baseline: Option<Baseline>,
    pub fail_on: Option<FailOn>,
    pub filter: Filter,
    pub has_pii: bool,
    /// Put whole values in it.
    pub reveals: bool,
}

impl Engine {
    pub fn report(&self, mut audit: Audit, selection: &Selection, options: ReportOptions) -> Result<Report> {
        let run = self.run(&audit, selection, &options)?;
        let baseline = options.baseline.unwrap_or_default();
        let (mut unread, mut notes) = self.remarks(&audit.diagnostics);
        if let Some(filters) = &run.options.filters {
            audit.leaks.retain(|leak| leak.asked || filter::passes(filters, leak));
            audit.removed.retain(|leak| filter::passes(filters, leak));
        }
        let agents = self.scope(selection)?.agents;
        let is_open = |leak: &Leak| !leak.is_dead() && !leak.is_allowed();
        audit.removed.retain(|leak| {
            is_open(leak) && (agents.is_empty() || leak.agents.iter().any(|id| agents.contains(id)))
        });

        let mut sieve = Sieve::new(self, &baseline);
        audit.leaks.retain(|leak| sieve.keeps_leak(leak));
        let mut exposures = self.exposures(&audit);
        exposures.retain(|exposure| sieve.keeps_exposure(exposure));
        unread.retain(|remark| sieve.keeps_unread(remark));
        notes.splice(..0, self.masker.remarks(&sieve.note()));
        exposures.sort_by_key(|exposure| {
            (Reverse((exposure.severity, exposure.spread)), exposure.check, exposure.path.clone())
        });

        let stores = self.store_summaries(&audit);
        let mut leaks = audit.leaks;
        if options.reveals {
            for leak in &mut leaks {
                let claim = &audit.scan.value_of(leak).claim;
                leak.value = Some(
                    claim.armoured.as_ref().unwrap_or(&claim.needle.value).expose().to_str_lossy().into(),
                );
            }
        }
        let (suppressed, suppressed_findings) = (sieve.suppressed.len(), sieve.suppressed);
        let removed = selection.paths.is_empty().then_some(audit.removed);
        Ok(Report {
            schema: 1,
            run,
            leaks,
            removed,
            exposures,
            stores,
            unread,
            notes,
            suppressed,
            suppressed_findings,
        })
    }

    /// A report never takes the place of a log, of an agent's settings, or of a file where secrets belong.
    pub fn check_destination(&self, audit: &Audit, path: &Path) -> Result<()> {
        let real = files::resolve(path);
        ensure!(real != files::resolve(&Record::path(&self.host)), "that is the record of removed secrets");
        let is_source = |path: &Path| is_env_file(path) || is_named_like_source(path);
        ensure!(!is_source(path) && !is_source(&real), "that is a .env or credential file");
        let Some(identity) = Identity::at(&real) else { return Ok(()) };
        ensure!(!self.protected_files(&audit.scan)?.contains(&identity), "that is a .env or credential file");
        let mut files = audit.scan.inventory.files.iter();
        ensure!(
            !files.any(|file| file.identity == identity && file.role != Role::Other),
            "that is one of the logs being audited"
        );
        Ok(())
    }

    /// A checkout may always be stricter than the user. It may be laxer only if nothing but its own files were read.
    fn configured_fail_on(&self, audit: &Audit) -> FailOn {
        let (usual, checkout) = (self.config.fail_on.unwrap_or_default(), &self.config.accepted_in_checkout);
        let is_inside = audit.scan.inventory.files.iter().all(|file| file.path.starts_with(&checkout.folder));
        let is_its_own = is_inside && !audit.scan.values.iter().any(|value| value.claim.is_asked());
        checkout.fail_on.filter(|&level| is_its_own || level <= usual).unwrap_or(usual)
    }

    fn run(&self, audit: &Audit, selection: &Selection, options: &ReportOptions) -> Result<Run> {
        let inventory = &audit.scan.inventory;
        let placed = |path: &Path| if path == "-" { STANDARD_INPUT.into() } else { files::resolve(path) };
        Ok(Run {
            version: env!("CARGO_PKG_VERSION"),
            host: self.host.name(),
            user: self.host.user(),
            time: super::now(),
            options: RunOptions {
                paths: selection.paths.iter().map(|path| self.masker.path(&placed(path))).collect(),
                home: self.masker.path(&self.host.home),
                agents: selection.agents.clone(),
                since: selection.since,
                transcripts_only: selection.transcripts_only,
                fail_on: options.fail_on.unwrap_or_else(|| self.configured_fail_on(audit)),
                pii: options.has_pii,
                baseline: options.baseline.is_some(),
                filters: Some(self.filters(&options.filter)).filter(|filters| *filters != Filters::default()),
            },
            sources_read: inventory.env_files.len()
                + inventory.credential_files.len()
                + selection.env_files.len(),
            config_files: self.config.files.iter().map(|path| self.masker.path(path)).collect(),
            policy: self.config.policy.path.as_ref().map(|path| self.masker.path(path)),
            key_id: self.id_key.as_ref().map(IdKey::id),
            narrowed_by: self.masker.remarks(&self.config.narrowing),
        })
    }

    fn store_summaries(&self, audit: &Audit) -> Vec<StoreSummary> {
        let inventory = &audit.scan.inventory;
        let mut secrets = BTreeMap::<StoreId, usize>::new();
        for leak in audit.leaks.iter().filter(|leak| leak.is_live_secret()) {
            let files = audit.scan.value_of(leak).tally.files();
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
                path: self.masker.path(&store.path),
                files: scanned.len(),
                bytes: scanned.iter().map(|file| file.size).sum(),
                secrets: secrets.get(&first.store).copied().unwrap_or(0),
            });
        }
        summaries.retain(|summary| summary.files > 0);
        summaries
    }
}
