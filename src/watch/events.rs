//! The system's word that something in a folder has changed.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender};
use notify::event::{EventKind, ModifyKind};
use notify::{Config, EventKindMask, PathOp, RecommendedWatcher, Watcher};

use crate::host::files;

/// More events than this may wait while a scan runs. The others are dropped, and a walk finds what they were about.
const MAX_WAITING: usize = 4096;

pub enum Change {
    Written(PathBuf),
    /// It has appeared, gone or been renamed.
    Named(PathBuf),
    /// Events were lost.
    Unknown,
}

pub struct Events {
    /// `None` where there are no events, or they have run out.
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    pub changes: Receiver<Change>,
    /// Keeps the channel open when there is no watcher.
    _sender: Sender<Change>,
}

impl Events {
    pub fn new(are_wanted: bool) -> Self {
        let (sender, changes) = crossbeam_channel::bounded(MAX_WAITING);
        let to_us = sender.clone();
        let handler = move |event| {
            for change in changes_of(event) {
                let _ = to_us.try_send(if to_us.len() + 1 < MAX_WAITING { change } else { Change::Unknown });
            }
        };
        // On macOS the watcher takes only a twelfth as many folders as a process may have files open.
        files::raise_limit_on_open_files();
        // Our own reading must not wake us.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = are_wanted.then(|| RecommendedWatcher::new(handler, config).ok()).flatten();
        Self { watcher, watched: BTreeSet::new(), changes, _sender: sender }
    }

    pub fn are_available(&self) -> bool {
        self.watcher.is_some()
    }

    /// A folder that is made again is another folder, and has to be watched again.
    pub fn forget(&mut self, folder: &Path) -> bool {
        let gone: Vec<PathBuf> = self
            .watched
            .range(folder.to_owned()..)
            .take_while(|path| path.starts_with(folder))
            .cloned()
            .collect();
        for path in &gone {
            self.watched.remove(path);
            if let Some(watcher) = &mut self.watcher {
                let _ = watcher.unwatch(path);
            }
        }
        !gone.is_empty()
    }

    /// Watches each of `folders`, of which the `listed` ones are inside stores. Returns whether any of them is new.
    ///
    /// Linux takes a watch for each folder anyway, and so is spared those that the walk skips. On macOS each watch is
    /// slow to add, and on Windows it holds its folder open, so there one watch covers a whole store.
    pub fn watch(&mut self, folders: BTreeSet<&Path>, listed: &HashSet<PathBuf>) -> bool {
        let covers_all_below = |folder: &Path| !cfg!(target_os = "linux") && listed.contains(folder);
        let Some(watcher) = &mut self.watcher else { return false };
        let is_covered =
            |folder: &Path| self.watched.contains(folder) || folder.ancestors().skip(1).any(covers_all_below);
        let mut new: BTreeSet<&Path> = folders.into_iter().filter(|folder| !is_covered(folder)).collect();
        let addition = |&folder: &&Path| {
            if covers_all_below(folder) {
                PathOp::watch_recursive(folder)
            } else {
                PathOp::watch_non_recursive(folder)
            }
        };
        // They are added in one go, because macOS starts its stream of events anew for each change.
        let mut additions: Vec<PathOp> = new.iter().map(addition).collect();
        while !additions.is_empty()
            && let Err(error) = watcher.update_paths(additions)
        {
            let Some(unreadable) = error.origin.filter(|failed| failed.as_path().read_dir().is_err()) else {
                self.watcher = None;
                return false;
            };
            new.remove(unreadable.as_path());
            additions = error.remaining;
        }
        self.watched.extend(new.iter().map(|&folder| folder.to_owned()));
        !new.is_empty()
    }
}

fn changes_of(event: notify::Result<notify::Event>) -> Vec<Change> {
    match event {
        Ok(event) if !event.need_rescan() => match event.kind {
            EventKind::Access(_) => Vec::new(),
            EventKind::Modify(kind) if !matches!(kind, ModifyKind::Name(_)) => {
                event.paths.into_iter().map(Change::Written).collect()
            }
            _ => event.paths.into_iter().map(Change::Named).collect(),
        },
        _ => vec![Change::Unknown],
    }
}
