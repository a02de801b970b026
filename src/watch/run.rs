//! The loop of a watch.
//!
//! It starts with one scan of the whole home. After that, each step reads what the tracker says has changed, merges that
//! into the scan, and announces the secrets that have a new copy. The old logs are then searched for any value that is
//! new. Whatever takes long runs on a second thread, so that an appended key is never kept waiting.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use crossbeam_channel::{Receiver, select};

use super::events::Events;
use super::followed::Reading;
use super::news::News;
use super::removal::{RemovalInput, Removals};
use super::tracker::Tracker;
use crate::catalog::{Inventory, Scope, StoreFile};
use crate::config::{Context, Unobserved};
use crate::container;
use crate::host::files;
use crate::model::{Diagnostic, Leak, OutcomeSummary, Remark, Secret};
use crate::scan::{self, Passes, RememberedValue, Reread, Scan, ScanRequest, Scanner, Selection};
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
    selection: &'a Selection,
    tracker: Tracker,
    /// All that is known of the home. Its diagnostics are the failures that have been reported.
    home: Scan,
    news: News,
    /// The values that the old logs have not been searched for.
    unsearched: BTreeSet<Secret>,
    removals: Option<Removals>,
    /// Large files that wait for the second thread.
    backlog: Vec<StoreFile>,
    /// What the second thread is busy with.
    slow_scan: Option<SlowScan>,
    updates: Vec<Update>,
}

struct SlowScan {
    outcome: Receiver<Result<Scan>>,
    passes: Passes,
    began: Instant,
    /// The values for which it searches the old logs.
    searched: BTreeSet<Secret>,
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
        let projects =
            BTreeSet::from_iter(decisions.record().iter().flat_map(|it| it.projects(&context.host)));
        let started = SystemTime::now();
        let mut home =
            scan::scan(context, &ScanRequest { projects: projects.clone(), ..ScanRequest::of(selection) })?;
        home.projects.extend(projects);
        let news = News::new(decisions);
        let (files, secrets) = (home.inventory.scanned().count(), news.open_secrets(context, &home));
        let diagnostics = std::mem::take(&mut home.diagnostics);
        let inventory = home.inventory.with_only(home.inventory.files.iter().cloned());
        let mut watch = Self {
            context,
            selection,
            tracker: Tracker::new(Events::new(options.uses_events), options.poll, inventory, started),
            home,
            news,
            unsearched: BTreeSet::new(),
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
        let until =
            removal.into_iter().chain(self.news.next_time()).fold(self.tracker.next_time(), Instant::min);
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
                if let Some(SlowScan { passes, began, .. }) = self.slow_scan.take() {
                    self.merge(scan??, &[], passes, began);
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
        let (mut quick, mut size) = (Vec::new(), 0);
        let mut readings = self.tracker.take_readings();
        readings.sort_by_key(Reading::size);
        for mut reading in readings {
            size += reading.size();
            if size <= MAX_QUICK {
                quick.push(reading);
            } else {
                // It will be read whole, and by then may have changed again.
                self.backlog.retain(|earlier| earlier.path != reading.file.path);
                reading.file.part = None;
                self.backlog.push(reading.file);
            }
        }
        self.read(&quick)?;
        if self.slow_scan.is_none() {
            self.start_slow_scan();
        }
        self.announce_and_remove();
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
        walker.add_projects(&self.home.projects);
        let awaited = walker.awaited(&self.home.projects);
        let mut inventory = walker.finish();
        inventory.env_files.extend(self.selection.env_files.iter().map(|path| files::resolve(path)));
        self.note_unread(&inventory.diagnostics, |_| false);
        let moves = self.tracker.update(inventory, awaited, began);
        self.home.follow(self.tracker.inventory(), &moves);
        self.watch_gaps();
        if had_events && !self.tracker.events.are_available() {
            self.updates.push(Update::Polling(self.tracker.poll_interval()));
        }
        Ok(())
    }

    /// A project that is not there may be made later, and what cannot be read may become readable.
    fn watch_gaps(&mut self) {
        let unread = self.home.diagnostics.iter().map(|it| PathBuf::from(&*it.path));
        let missing = self.home.projects.iter().filter(|path| path.is_absolute() && !path.is_dir());
        self.tracker.set_gaps(unread.chain(missing.cloned()));
    }

    fn request(&self, is_wanted: impl Fn(&Secret) -> bool) -> ScanRequest {
        let known = self.home.values.iter().filter(|value| is_wanted(&value.claim.needle.value));
        ScanRequest { known: known.map(RememberedValue::of).collect(), ..ScanRequest::default() }
    }

    fn scan(&self, inventory: Inventory) -> Result<Scan> {
        scan::scan_files(
            self.context,
            Scanner::of(self.context),
            inventory,
            &self.request(|_| true),
            Passes::Both,
        )
    }

    fn read(&mut self, readings: &[Reading]) -> Result<()> {
        let (inventory, has_sources) = self.tracker.take_inventory_of(readings);
        if !has_sources && readings.is_empty() {
            return Ok(());
        }
        if has_sources {
            for value in &mut self.home.values {
                value.sources.clear();
            }
        }
        self.merge(self.scan(inventory)?, readings, Passes::Both, Instant::now());
        let all = self.tracker.inventory();
        if !self.unsearched.is_empty()
            && all.scanned().map(|file| all.files[file].size).sum::<u64>() <= MAX_QUICK
        {
            // The old logs are so few that the first report can have all the copies.
            self.unsearched.clear();
            self.merge(self.scan(self.tracker.as_read())?, &[], Passes::Both, Instant::now());
        }
        Ok(())
    }

    /// Takes in a scan that began at `began`. Of the files in `readings`, it may have read only the ends.
    fn merge(&mut self, later: Scan, readings: &[Reading], passes: Passes, began: Instant) {
        let has_new_projects = !later.projects.is_subset(&self.home.projects);
        // A walk looks at every file, and a project that is not on this machine would add none.
        if later.projects.difference(&self.home.projects).any(|project| project.is_dir()) {
            self.tracker.walk_soon();
        }
        let detector = &self.context.detector;
        let searchable = self.home.values.iter().filter(|value| detector.is_huntable(&value.claim));
        let searchable: HashSet<&Secret> = searchable.map(|value| &value.claim.needle.value).collect();
        for value in later.values.iter().filter(|value| detector.is_huntable(&value.claim)) {
            if !searchable.contains(&value.claim.needle.value) {
                self.unsearched.insert(value.claim.needle.value.clone());
            }
        }
        let ends: HashMap<&Path, &Reading> =
            readings.iter().filter(|it| it.new_from.is_some()).map(|it| (&*it.file.path, it)).collect();
        let whole = later.inventory.files.iter().filter(|file| !ends.contains_key(&*file.path));
        let whole: HashSet<String> = whole.map(|file| file.path.to_string_lossy().into()).collect();
        let (diagnostics, tracker) = (later.diagnostics.clone(), &mut self.tracker);

        let gained = self.home.merge(self.context, later, |file, has_copies| match ends.get(&*file.path) {
            Some(&reading @ Reading { new_from: Some(new_from), .. }) => {
                // Counting lines may read the whole file, so it is done only for a finding.
                let lines_before = if has_copies { tracker.lines_before(reading) } else { 0 };
                Reread::End { lines_before, new_from: *new_from }
            }
            // While the second thread was reading a file, this one may have found more in it.
            _ if passes == Passes::Both && tracker.changed_at(&file.path).is_none_or(|at| at <= began) => {
                Reread::Whole
            }
            _ => Reread::InPart,
        });
        self.news.add(gained);
        self.context.observer.scanned(&self.home.masker);
        let has_new_failures = self.note_unread(&diagnostics, |old| whole.contains(&*old.path));
        if has_new_projects || has_new_failures {
            self.watch_gaps();
        }
    }

    /// Reports each failure once, and says whether there was any. Those that are `tried_again`, and have not failed
    /// again, are forgotten.
    fn note_unread(
        &mut self,
        diagnostics: &BTreeSet<Diagnostic>,
        tried_again: impl Fn(&Diagnostic) -> bool,
    ) -> bool {
        let reported = &mut self.home.diagnostics;
        reported.retain(|old| !tried_again(old) || diagnostics.contains(old));
        let failures = diagnostics.iter().filter(|it| it.is_failure() && reported.insert((*it).clone()));
        let remarks = self.home.masker.remarks(failures);
        if remarks.is_empty() {
            return false;
        }
        self.updates.push(Update::Unread(remarks));
        true
    }

    fn start_slow_scan(&mut self) {
        let searched = std::mem::take(&mut self.unsearched);
        let (inventory, passes) = if !searched.is_empty() {
            // Whether a guess is only a name takes the rules to tell, where a search sees it used as one.
            let mut values = self.home.values.iter().filter(|it| searched.contains(&it.claim.needle.value));
            let has_guess = values.any(|value| value.claim.could_be_name());
            (self.tracker.as_read(), if has_guess { Passes::Both } else { Passes::OnlyHunt })
        } else if !self.backlog.is_empty() {
            (self.tracker.inventory().with_only(self.backlog.drain(..)), Passes::Both)
        } else {
            return;
        };
        let request = self.request(|secret| passes == Passes::Both || searched.contains(secret));
        let context = self.context.clone();
        let (sender, outcome) = crossbeam_channel::bounded(1);
        self.slow_scan = Some(SlowScan { outcome, passes, began: Instant::now(), searched });
        std::thread::spawn(move || {
            // One core is left for what is new.
            let threads = (context.threads() - 1).max(1);
            let scanner = Scanner { threads, observer: &Unobserved, ..Scanner::of(&context) };
            let _ = sender.send(scan::scan_files(&context, scanner, inventory, &request, passes));
        });
    }

    fn announce_and_remove(&mut self) {
        let being_searched = self.slow_scan.as_ref().map(|scan| &scan.searched);
        let awaits_search = |secret: &Secret| {
            self.unsearched.contains(secret) || being_searched.is_some_and(|it| it.contains(secret))
        };
        let (leaks, secrets) = self.news.take(self.context, &self.home, awaits_search);
        if !leaks.is_empty() {
            self.updates.push(Update::Leaks(leaks));
        }
        let Some(removals) = &mut self.removals else { return };
        removals.add(secrets);
        let input = RemovalInput {
            context: self.context,
            selection: self.selection,
            tracker: &self.tracker,
            home: &self.home,
        };
        match removals.remove_what_has_settled(&input, awaits_search) {
            Ok(Some((leaks, outcome))) => self.updates.push(Update::Removed { leaks, outcome }),
            Ok(None) => {}
            Err(error) => self.updates.push(Update::Failed(error)),
        }
    }
}
