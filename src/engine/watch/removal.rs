//! Redacts what a watch has announced, through the same plan, lock and record as `redact`.
//!
//! Only the files that are known to hold a value are read for this. One that has not been still for long enough is
//! planned as a file that cannot be written, so the copy that reveals a password waits for it as it would for any other.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Update, Watch};
use crate::engine::RedactOptions;
use crate::host::files::Identity;
use crate::host::turn::Turn;
use crate::model::Secret;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const MAX_RETRY: Duration = Duration::from_secs(300);

pub struct Removals {
    settle: Duration,
    secrets: BTreeSet<Secret>,
    /// When the last try was, and how long to wait if nothing has changed since. An agent may have closed a file by then.
    last_try: Option<(Instant, Duration)>,
    next_time: Option<Instant>,
    copies_left: u64,
}

impl Removals {
    pub fn new(settle: Duration) -> Self {
        Self { settle, secrets: BTreeSet::new(), last_try: None, next_time: None, copies_left: 0 }
    }

    pub fn add(&mut self, secret: Secret) {
        self.secrets.insert(secret);
        self.last_try = None;
    }

    pub fn next_time(&self) -> Option<Instant> {
        self.next_time
    }

    /// When to try a file that will have settled at `settled`.
    fn time_for(&self, settled: Instant) -> Instant {
        match self.last_try {
            Some((tried, pause)) if settled <= tried => tried + pause,
            _ => settled,
        }
    }
}

impl Watch<'_> {
    pub(super) fn remove_what_has_settled(&mut self) {
        let Some(mut removals) = self.removals.take() else { return };
        if !removals.secrets.is_empty() {
            let held: BTreeSet<&Secret> =
                self.memory.copies.values().flat_map(|copies| copies.keys()).collect();
            removals.secrets.retain(|secret| held.contains(secret));
        }
        // Until the old logs have been searched, it is not known where a value's copies are.
        let ready: BTreeSet<Secret> =
            removals.secrets.iter().filter(|it| !self.awaits_hunt(it)).cloned().collect();
        let holders = self.memory.holders(&ready).take(if ready.is_empty() { 0 } else { usize::MAX });
        let holders: Vec<(PathBuf, Instant)> = holders
            .filter_map(|path| Some((path.to_owned(), self.tracker.changed_at(path)? + removals.settle)))
            .collect();
        let earliest =
            |removals: &Removals| holders.iter().map(|&(_, settled)| removals.time_for(settled)).min();

        if earliest(&removals).is_some_and(|time| time <= Instant::now()) {
            let pause = removals.last_try.map_or(FIRST_RETRY, |(_, pause)| MAX_RETRY.min(2 * pause));
            removals.last_try = Some((Instant::now(), pause));
            if let Err(error) = self.redact(&ready, &holders, &mut removals) {
                self.updates.push(Update::Failed(error));
            }
        }
        removals.next_time = earliest(&removals);
        self.removals = Some(removals);
    }

    fn redact(
        &mut self,
        secrets: &BTreeSet<Secret>,
        holders: &[(PathBuf, Instant)],
        removals: &mut Removals,
    ) -> Result<()> {
        // Where there are no locks, a run goes on without one, as `redact` does.
        let turn = Turn::take_if_free(&self.engine.host.home);
        if matches!(turn, Ok(None)) {
            return Ok(());
        }
        self.engine.allow_list = self.engine.load_allow_list()?;
        // A file may have been replaced, or written to, in a way that has not yet set off an event.
        let mut files = Vec::new();
        let mut unsettled = BTreeSet::new();
        for (path, settled) in holders {
            let Some((file, identity)) = self.tracker.file(path).zip(Identity::at(path)) else { continue };
            let mut file = file.clone();
            (file.identity, file.size) = (identity, path.metadata()?.len());
            files.push(file);
            if *settled > Instant::now() || self.tracker.has_changed(path) {
                unsettled.insert(path.clone());
            }
        }
        let mut scan = self.scan(self.tracker.inventory().with_only(files.into_iter()))?;
        scan.diagnostics.extend(self.memory.unread.iter().cloned());
        let mut audit = self.engine.audit_of(scan);
        let scan = audit.scan.clone();
        audit.leaks.retain(|leak| secrets.contains(&scan.value_of(leak).claim.needle.value));

        let planned = self.engine.plan_from(
            &audit,
            self.selection,
            &RedactOptions { unsettled, ..RedactOptions::default() },
        )?;
        let leaks = planned.summary.leaks.clone();
        let kept = |secret: &Secret| {
            audit
                .leaks
                .iter()
                .any(|leak| leak.is_allowed() && scan.value_of(leak).claim.needle.value == *secret)
        };
        removals.secrets.retain(|secret| !kept(secret));
        if leaks.is_empty() {
            return Ok(());
        }
        let outcome = self.engine.apply(planned)?;
        let has_news = outcome.files_written > 0 || outcome.copies_left() != removals.copies_left;
        removals.copies_left = outcome.copies_left();
        self.updates.extend(has_news.then_some(Update::Removed { leaks, outcome }));
        Ok(())
    }
}
