//! Keeps looking, at only what is new.
//!
//! One full scan fills the `memory`. After that, each step reads what the tracker says has changed, and announces the
//! secrets that have a new copy. A value that is new is then hunted in the old logs. Whatever takes long runs on a
//! second thread, so that an appended key is never kept waiting. `removal` redacts what has been announced.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use crossbeam_channel::{Receiver, select};

use super::events::Events;
use super::followed::Reading;
use super::memory::{Memory, NewFrom};
use super::removal::{RemovalInput, Removals};
use super::tracker::Tracker;
use crate::audit::{LeakDetail, LeakMaker, LoggedLeak};
use crate::catalog::{Inventory, Scope};
use crate::config::{Context, Unobserved};
use crate::container;
use crate::detect::Masker;
use crate::model::{Class, Confidence, Diagnostic, Leak, OutcomeSummary, Remark, Secret};
use crate::scan::{self, Passes, RememberedValue, Scan, ScanRequest, Scanner, Selection, Value};
use crate::triage::Decisions;

/// A scan of more than this runs on the second thread.
const MAX_QUICK: u64 = 16 << 20;
/// One write comes as several events, and one turn as several writes.
const GATHERING: Duration = Duration::from_millis(50);

pub struct WatchOptions {
    /// If given, new leaks are removed from each file once it has been still for this long.
    pub settle: Option<Duration>,
    pub poll: Option<Duration>,
    pub uses_events: bool,
}

pub enum Update {
    /// The full scan is over. `poll` is set if there are no events.
    Started {
        files: usize,
        secrets: usize,
        poll: Option<Duration>,
    },
    /// Events have run out, and everything is now looked at this often.
    Polling(Duration),
    Leaks(Vec<Leak>),
    Unread(Vec<Remark>),
    Removed {
        leaks: Vec<Leak>,
        outcome: OutcomeSummary,
    },
    /// Redacting failed, and will be tried again.
    Failed(anyhow::Error),
}

/// Says whether anyone is still listening.
pub type Listener<'a> = &'a mut dyn FnMut(Update) -> Result<bool>;

struct Watch<'a> {
    context: &'a Arc<Context>,
    decisions: Decisions,
    /// That of the last scan which knew every value.
    masker: Arc<Masker>,
    selection: &'a Selection,
    tracker: Tracker,
    memory: Memory,
    announced: BTreeSet<Secret>,
    removals: Option<Removals>,
    /// Large files that wait for the second thread.
    backlog: Vec<Reading>,
    /// What the second thread is busy with.
    slow_scan: Option<SlowScan>,
    updates: Vec<Update>,
}

struct SlowScan {
    outcome: Receiver<Result<Scan>>,
    passes: Passes,
    began: Instant,
    /// The values for which it searches the old logs.
    hunted: BTreeSet<Secret>,
}

/// Goes on until nobody listens.
pub fn watch(
    context: &Arc<Context>,
    selection: &Selection,
    options: &WatchOptions,
    listener: Listener<'_>,
) -> Result<()> {
    let mut watch = Watch::start(context, selection, options)?;
    loop {
        watch.step()?;
        for update in std::mem::take(&mut watch.updates) {
            if !listener(update)? {
                return Ok(());
            }
        }
        watch.wait()?;
    }
}

impl<'a> Watch<'a> {
    fn start(context: &'a Arc<Context>, selection: &'a Selection, options: &WatchOptions) -> Result<Self> {
        let decisions = Decisions::load(context)?;
        let projects: BTreeSet<_> =
            decisions.record().iter().flat_map(|it| it.projects(&context.host)).collect();
        let started = SystemTime::now();
        let mut scan =
            scan::scan(context, &ScanRequest { projects: projects.clone(), ..ScanRequest::of(selection) })?;
        let mut memory = Memory::default();
        memory.absorb(&context.detector, &mut scan, &NewFrom::new(), |_| true);
        memory.projects.extend(projects);
        memory.news.clear();
        memory.unhunted.clear();

        let leaks = leaks_of(context, &scan, &decisions, |_| true);
        let secrets = leaks.iter().filter(|it| it.leak.is_live_secret() && !it.leak.is_allowed()).count();
        let Scan { inventory, diagnostics, masker, .. } = scan;
        let files = inventory.scanned().count();
        let mut watch = Self {
            context,
            decisions,
            masker,
            selection,
            tracker: Tracker::new(Events::new(options.uses_events), options.poll, inventory, started),
            memory,
            announced: BTreeSet::new(),
            removals: options.settle.map(Removals::new),
            backlog: Vec::new(),
            slow_scan: None,
            updates: Vec::new(),
        };
        watch.note_unread(&diagnostics, |_| false);
        watch.walk()?;
        let poll = (!watch.tracker.events.are_available()).then(|| watch.tracker.poll_interval());
        watch.updates.retain(|update| !matches!(update, Update::Polling(_)));
        watch.updates.insert(0, Update::Started { files, secrets, poll });
        Ok(watch)
    }

    /// Sleeps until there is something to do.
    fn wait(&mut self) -> Result<()> {
        let removal = self.removals.as_ref().and_then(|removals| removals.next_time());
        let until = removal.into_iter().fold(self.tracker.next_time(), Instant::min);
        let outcome = self.slow_scan.as_ref().map_or(crossbeam_channel::never(), |scan| scan.outcome.clone());
        let changes = self.tracker.events.changes.clone();
        select! {
            recv(changes) -> first => {
                std::thread::sleep(GATHERING);
                for change in first.into_iter().chain(changes.try_iter().take(changes.len())) {
                    self.tracker.take_in(change);
                }
            }
            recv(outcome) -> scan => {
                if let Some(SlowScan { passes, began, hunted, .. }) = self.slow_scan.take() {
                    self.finish_hunt(scan??, passes, began, &hunted);
                }
            }
            default(until.saturating_duration_since(Instant::now())) => {}
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        if self.tracker.needs_walk() {
            self.walk()?;
        }
        let mut quick = Vec::new();
        let mut size = 0;
        let mut readings = self.tracker.take_readings();
        readings.sort_by_key(Reading::size);
        for mut reading in readings {
            size += reading.size();
            if size <= MAX_QUICK {
                quick.push(reading);
            } else {
                // It will be read whole, and by then may have changed again.
                (reading.file.part, reading.new_from) = (None, None);
                self.backlog.retain(|earlier| earlier.file.path != reading.file.path);
                self.backlog.push(reading);
            }
        }
        self.read(quick)?;
        if self.slow_scan.is_none() {
            self.start_slow_scan();
        }
        self.remove_what_has_settled();
        Ok(())
    }

    fn walk(&mut self) -> Result<()> {
        let (began, had_events) = (Instant::now(), self.tracker.events.are_available());
        let scope = Scope {
            is_silent: true,
            read_head: Some(container::head),
            ..self.selection.scope(self.context)?
        };
        let mut walker = self.selection.walk(self.context, scope)?;
        walker.add_home_sources();
        walker.add_projects(&self.memory.projects);
        let awaited = walker.awaited(&self.memory.projects);
        let mut inventory = walker.finish();
        inventory
            .env_files
            .extend(self.selection.env_files.iter().map(|path| crate::host::files::resolve(path)));
        self.note_unread(&inventory.diagnostics, |_| false);
        let moves = self.tracker.update(inventory, awaited, began);
        self.memory.follow(moves, |path| self.tracker.file(path).is_some());
        if had_events && !self.tracker.events.are_available() {
            self.updates.push(Update::Polling(self.tracker.poll_interval()));
        }
        Ok(())
    }

    fn options(&self, is_wanted: impl Fn(&Secret) -> bool) -> ScanRequest {
        let known = self.memory.values.iter().filter(|(secret, _)| is_wanted(secret));
        ScanRequest {
            known: known.map(|(_, value)| RememberedValue::clone(value)).collect(),
            ..ScanRequest::default()
        }
    }

    fn scan(&self, inventory: Inventory) -> Result<Scan> {
        scan::scan_files(
            self.context,
            Scanner::of(self.context),
            inventory,
            &self.options(|_| true),
            Passes::Both,
        )
    }

    fn read(&mut self, mut readings: Vec<Reading>) -> Result<()> {
        let (inventory, has_sources) = self.tracker.take_inventory_of(&readings);
        if has_sources {
            for value in self.memory.values.values_mut() {
                value.sources.clear();
            }
        } else if readings.is_empty() {
            return Ok(());
        }
        let new_from: NewFrom =
            readings.iter().filter_map(|it| Some((it.file.path.clone(), it.new_from?))).collect();
        let mut scan = self.scan(inventory)?;
        self.absorb(&mut scan, &new_from, Passes::Both, Instant::now());
        if self.memory.news.is_empty() && self.memory.unhunted.is_empty() {
            return Ok(());
        }

        let home = self.tracker.inventory();
        if home.scanned().map(|file| home.files[file].size).sum::<u64>() <= MAX_QUICK
            && !self.memory.unhunted.is_empty()
        {
            // The old logs are so few that the first report can have all the copies.
            let hunted = std::mem::take(&mut self.memory.unhunted);
            let everything = self.scan(self.tracker.as_read())?;
            self.finish_hunt(everything, Passes::Both, Instant::now(), &hunted);
            return Ok(());
        }
        if !new_from.is_empty() && !self.memory.news.is_empty() {
            for reading in &mut readings {
                self.tracker.count_lines(reading);
            }
            let headings = std::mem::take(&mut scan.headings);
            let inventory =
                self.tracker.inventory().with_only(readings.into_iter().map(|reading| reading.file));
            scan = Scan { headings, ..self.scan(inventory)? };
        }
        self.announce(&scan);
        Ok(())
    }

    fn absorb(&mut self, scan: &mut Scan, new_from: &NewFrom, passes: Passes, began: Instant) {
        // A walk looks at every file, and a project that is not on this machine would add none.
        if scan.projects.difference(&self.memory.projects).any(|project| project.is_dir()) {
            self.tracker.walk_soon();
        }
        // While the second thread was reading a file, this one may have found more in it.
        let is_current = |path: &Path| self.tracker.changed_at(path).is_none_or(|changed| changed <= began);
        self.memory.absorb(&self.context.detector, scan, new_from, |path| {
            passes == Passes::Both && is_current(path)
        });
        if passes == Passes::Both {
            self.masker = scan.masker.clone();
            self.context.observer.scanned(&scan.masker);
        }
        let whole = scan.inventory.files.iter().filter(|file| !new_from.contains_key(&file.path));
        let whole: HashSet<_> = whole.map(|file| file.path.to_string_lossy()).collect();
        self.note_unread(&scan.diagnostics, |old| whole.contains(&*old.path));
    }

    /// Reports each failure once. Those that are `tried_again`, and have not failed again, are forgotten.
    fn note_unread(&mut self, diagnostics: &BTreeSet<Diagnostic>, tried_again: impl Fn(&Diagnostic) -> bool) {
        self.memory.unread.retain(|old| !tried_again(old) || diagnostics.contains(old));
        let failures =
            diagnostics.iter().filter(|it| it.is_failure() && self.memory.unread.insert((*it).clone()));
        let remarks = self.masker.remarks(failures);
        if !remarks.is_empty() {
            self.updates.push(Update::Unread(remarks));
        }
    }

    fn start_slow_scan(&mut self) {
        let mut hunted = BTreeSet::new();
        let (inventory, passes) = if !self.memory.unhunted.is_empty() {
            hunted = std::mem::take(&mut self.memory.unhunted);
            // Whether a guess is only a name takes the rules to tell, where a hunt sees it used as one.
            let has_guess = hunted.iter().any(|secret| self.memory.values[secret].claim.could_be_name());
            (self.tracker.as_read(), if has_guess { Passes::Both } else { Passes::OnlyHunt })
        } else if !self.backlog.is_empty() {
            (
                self.tracker.inventory().with_only(self.backlog.drain(..).map(|reading| reading.file)),
                Passes::Both,
            )
        } else {
            return;
        };
        let options = self.options(|secret| passes == Passes::Both || hunted.contains(secret));
        let context = self.context.clone();
        // One core is left for what is new.
        let threads = (context.threads() - 1).max(1);
        let began = Instant::now();
        let (sender, outcome) = crossbeam_channel::bounded(1);
        std::thread::spawn(move || {
            let scanner = Scanner { threads, observer: &Unobserved, ..Scanner::of(&context) };
            let _ = sender.send(scan::scan_files(&context, scanner, inventory, &options, passes));
        });
        self.slow_scan = Some(SlowScan { outcome, passes, began, hunted });
    }

    fn finish_hunt(&mut self, mut scan: Scan, passes: Passes, began: Instant, hunted: &BTreeSet<Secret>) {
        self.absorb(&mut scan, &NewFrom::new(), passes, began);
        self.announce(&scan);
        self.memory.news.retain(|secret| !hunted.contains(secret));
    }

    /// Whether the old logs have yet to be searched for it.
    fn awaits_hunt(&self, secret: &Secret) -> bool {
        self.memory.unhunted.contains(secret)
            || self.slow_scan.as_ref().is_some_and(|scan| scan.hunted.contains(secret))
    }

    /// Reports the news among these findings, each secret once, and has them removed if that is wanted.
    fn announce(&mut self, scan: &Scan) {
        if self.memory.news.is_empty() {
            return;
        }
        // The user may have allowed something since. A list that is being edited leaves the last one in force.
        if let Ok(decisions) = Decisions::load(self.context) {
            self.decisions = decisions;
        }
        let mut leaks = leaks_of(self.context, scan, &self.decisions, |value| {
            let secret = &value.claim.needle.value;
            let is_in_doubt =
                value.claim.could_be_name() && !value.claim.is_literal && self.awaits_hunt(secret);
            self.memory.news.contains(secret) && !is_in_doubt
        });
        leaks.retain(|LoggedLeak { leak, value_id }| {
            let value = &scan.values[*value_id];
            let secret = &value.claim.needle.value;
            self.memory.news.remove(secret);
            let is_secret = leak.class == Class::Secret && leak.confidence > Confidence::Low;
            if !is_secret || leak.is_allowed() || self.memory.is_variable(value) {
                return false;
            }
            if let Some(removals) = &mut self.removals {
                removals.add(secret.clone());
            }
            leak.counts() && self.announced.insert(secret.clone())
        });
        if !leaks.is_empty() {
            self.updates.push(Update::Leaks(leaks.into_iter().map(|it| it.leak).collect()));
        }
    }

    fn remove_what_has_settled(&mut self) {
        let Some(mut removals) = self.removals.take() else { return };
        let input = RemovalInput {
            context: self.context,
            selection: self.selection,
            tracker: &self.tracker,
            memory: &self.memory,
        };
        match removals.remove_what_has_settled(&input, |secret| self.awaits_hunt(secret)) {
            Ok(Some((leaks, outcome))) => self.updates.push(Update::Removed { leaks, outcome }),
            Ok(None) => {}
            Err(error) => self.updates.push(Update::Failed(error)),
        }
        self.removals = Some(removals);
    }
}

fn leaks_of(
    context: &Context,
    scan: &Scan,
    decisions: &Decisions,
    is_wanted: impl Fn(&Value) -> bool,
) -> Vec<LoggedLeak> {
    LeakMaker { context, scan, decisions, exposed: &[], detail: &LeakDetail::default() }.of_values(is_wanted)
}
