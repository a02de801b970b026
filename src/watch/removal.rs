//! Redacts what a watch has announced, through the same plan, lock and record as `redact`.
//!
//! Only the files that are known to hold a value are read for this. One that has not been still for long enough is
//! planned as a file that cannot be written, so the copy that reveals a password waits for it as it would for any other.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::tracker::Tracker;
use crate::audit::{Audit, LeakDetail};
use crate::config::Context;
use crate::host::files::Identity;
use crate::host::turn::FolderTurn;
use crate::model::{Leak, OutcomeSummary, Secret};
use crate::redact::{Cause, Planned, RedactOptions, Unattended, View};
use crate::scan::{self, Passes, RememberedValue, Scan, ScanRequest, Scanner, Selection};
use crate::triage::Decisions;

const MIN_RETRY: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const MAX_RETRY: Duration = Duration::from_secs(300);

/// What a watch knows at the moment.
pub struct RemovalInput<'a> {
    pub context: &'a Context,
    pub selection: &'a Selection,
    pub tracker: &'a Tracker,
    pub home: &'a Scan,
}

/// The leaks that a redaction was about, and how it went.
type Redacted = (Vec<Leak>, OutcomeSummary);

/// A file that holds a value, and when it will have been still for long enough.
type Holder = (PathBuf, Instant);

pub struct Removals {
    settle: Duration,
    secrets: BTreeSet<Secret>,
    /// Those that are left alone for being only guesses. A `.env` file may yet show one to be a secret.
    guesses: BTreeSet<Secret>,
    /// When the last try was, and how long to wait if nothing has changed since. An agent may have closed a file by then.
    last_try: Option<(Instant, Duration)>,
    next_time: Option<Instant>,
    copies_left: u64,
}

impl Removals {
    pub fn new(settle: Duration) -> Self {
        Self {
            settle,
            secrets: BTreeSet::new(),
            guesses: BTreeSet::new(),
            last_try: None,
            next_time: None,
            copies_left: 0,
        }
    }

    pub fn add(&mut self, secrets: Vec<Secret>) {
        if !secrets.is_empty() {
            self.secrets.extend(secrets);
            self.last_try = None;
        }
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

    /// Returns what was done, if that is news. Until the old logs have been searched for a value, it `awaits_search`.
    pub fn remove_what_has_settled(
        &mut self,
        input: &RemovalInput<'_>,
        awaits_search: impl Fn(&Secret) -> bool,
    ) -> Result<Option<Redacted>> {
        self.next_time = None;
        let home = input.home;
        let confirmed = home.leaked().map(|(_, value)| value).filter(|value| !value.is_guess());
        let confirmed = confirmed.filter_map(|value| self.guesses.take(&value.claim.needle.value)).collect();
        self.add(confirmed);
        if self.secrets.is_empty() {
            return Ok(None);
        }
        let (mut ready, mut files) = (BTreeSet::new(), BTreeSet::new());
        let mut queued = std::mem::take(&mut self.secrets);
        // A value that has no copy any more is dropped.
        for (_, value) in home.leaked() {
            let Some(secret) = queued.take(&value.claim.needle.value) else { continue };
            if !awaits_search(&secret) {
                ready.insert(secret.clone());
                files.extend(value.tally.files());
            }
            self.secrets.insert(secret);
        }
        let paths = files.into_iter().map(|file| &*home.inventory.files[file].path);
        let holders: Vec<Holder> = paths
            .filter_map(|path| Some((path.to_owned(), input.tracker.settled_at(path, self.settle)?)))
            .collect();
        let mut outcome = Ok(None);
        if self.earliest_try(&holders).is_some_and(|time| time <= Instant::now()) {
            let pause = self.last_try.map_or(FIRST_RETRY, |(_, pause)| MAX_RETRY.min(2 * pause));
            self.last_try = Some((Instant::now(), pause));
            outcome = self.redact(input, ready, &holders);
        }
        self.next_time = self.earliest_try(&holders);
        outcome
    }

    fn earliest_try(&self, holders: &[Holder]) -> Option<Instant> {
        holders.iter().map(|&(_, settled)| self.time_for(settled)).min()
    }

    fn redact(
        &mut self,
        input: &RemovalInput<'_>,
        ready: BTreeSet<Secret>,
        holders: &[Holder],
    ) -> Result<Option<Redacted>> {
        let context = input.context;
        // Where there are no locks, a run goes on without one, as `redact` does.
        let turn = FolderTurn::take_if_free(&context.host.home);
        if matches!(turn, Ok(None)) {
            return Ok(None);
        }
        let scan = Arc::new(scan_afresh(input, holders)?);
        let audit = Audit::of(context, scan.clone(), Decisions::load(context)?, &LeakDetail::default());
        let is_changing =
            |(path, settled): &&Holder| *settled > Instant::now() || input.tracker.has_changed(path);
        let unattended = Unattended {
            view: if input.selection.is_narrowed() { View::SomeAgents } else { View::WholeHome },
            settle: self.settle,
            unsettled: holders.iter().filter(is_changing).map(|(path, _)| path.clone()).collect(),
            writable: None,
        };
        // What is allowed stays so. A new copy brings it back here, in case that has changed.
        for logged in &audit.leaks {
            let value = &scan.values[logged.value_id];
            if logged.leak.is_allowed() {
                self.secrets.remove(&value.claim.needle.value);
            } else if unattended.objection(value) == Some(Cause::Guess) {
                self.guesses.extend(self.secrets.take(&value.claim.needle.value));
            }
        }
        let among = Some(Vec::from_iter(ready));
        let options = RedactOptions { among, unattended: Some(unattended), ..RedactOptions::default() };
        let planned = Planned::of(context, audit, &options)?;
        if let (Some(time), Some((_, pause))) = (planned.retry_in, &mut self.last_try) {
            *pause = time.clamp(MIN_RETRY, *pause);
        }
        let leaks = planned.summary.leaks.clone();
        if leaks.is_empty() {
            return Ok(None);
        }
        let outcome = planned.apply(context)?;
        let is_news = outcome.files_written > 0 || outcome.copies_left() != self.copies_left;
        self.copies_left = outcome.copies_left();
        Ok(is_news.then_some((leaks, outcome)))
    }
}

/// A log or a `.env` file may have been replaced, or written to, in a way that has not yet set off an event.
fn scan_afresh(
    RemovalInput { context, selection, tracker, home }: &RemovalInput<'_>,
    holders: &[Holder],
) -> Result<Scan> {
    let mut files = Vec::new();
    for (path, _) in holders {
        let Some((file, identity)) = tracker.file(path).zip(Identity::at(path)) else { continue };
        let mut file = file.clone();
        (file.identity, file.size) = (identity, path.metadata()?.len());
        files.push(file);
    }
    let mut inventory = tracker.inventory().with_only(files.into_iter());
    tracker.add_sources_to(&mut inventory);
    let known = home
        .values
        .iter()
        .map(|value| RememberedValue { sources: BTreeSet::new(), ..RememberedValue::of(value) });
    let request = ScanRequest { known: known.collect(), ..ScanRequest::of(selection) };
    let mut scan = scan::scan_files(context, Scanner::of(context), inventory, &request, Passes::Both)?;
    scan.diagnostics.extend(home.diagnostics.iter().cloned());
    Ok(scan)
}
