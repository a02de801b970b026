//! Looks every two seconds at what may change without an event.
//!
//! macOS says nothing of a write until the file is closed, and an agent holds its log and its database open all day.
//! Windows waits until its cache is flushed. No system tells a link's folder that the link's target has changed, or that a
//! project which a log names has been made since.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::host::files::Stamp;

const INTERVAL: Duration = Duration::from_secs(2);
/// A file that has changed within this time is looked at in every glance.
pub const LATELY: Duration = Duration::from_secs(24 * 3600);
/// No more files than this are.
const MAX_BUSY: usize = 100;
/// Where events are late, the other files take turns, in this many groups. An old conversation may have been resumed.
const GROUPS: usize = 15;

pub struct Glance {
    pub next_time: Instant,
    count: usize,
    /// The files that are looked at every time, from the one that changed last.
    busy: Vec<Box<Path>>,
    /// Those that take turns.
    others: Vec<Box<Path>>,
    /// The paths that are missing or cannot be read, as they were when that was found.
    gaps: BTreeMap<PathBuf, Option<Stamp>>,
}

impl Glance {
    pub fn new() -> Self {
        Self {
            next_time: Instant::now() + INTERVAL,
            count: 0,
            busy: Vec::new(),
            others: Vec::new(),
            gaps: BTreeMap::new(),
        }
    }

    /// `busy` starts with the file that has changed last.
    pub fn set_files(&mut self, mut busy: Vec<Box<Path>>, mut others: Vec<Box<Path>>) {
        others.extend(busy.drain(busy.len().min(MAX_BUSY)..));
        (self.busy, self.others) = (busy, others);
    }

    /// Has a file that has just changed looked at every time.
    pub fn mark_busy(&mut self, path: &Path) {
        if !self.busy.iter().any(|busy| **busy == *path) {
            self.busy.insert(0, path.into());
            self.busy.truncate(MAX_BUSY);
        }
    }

    pub fn set_gaps(&mut self, paths: impl Iterator<Item = PathBuf>) {
        let mut earlier = std::mem::take(&mut self.gaps);
        for path in paths {
            let stamp = earlier.remove(&path).unwrap_or_else(|| Stamp::of(&path));
            self.gaps.insert(path, stamp);
        }
    }

    /// The files to look at now. `None` if it is not time yet.
    pub fn take_files(&mut self) -> Option<Vec<Box<Path>>> {
        if Instant::now() < self.next_time {
            return None;
        }
        (self.next_time, self.count) = (Instant::now() + INTERVAL, self.count + 1);
        let group = self.others.iter().skip(self.count % GROUPS).step_by(GROUPS);
        Some(self.busy.iter().chain(group).cloned().collect())
    }

    /// Whether a gap has changed since the last time that this was asked.
    pub fn has_gap_changed(&mut self) -> bool {
        let mut has_changed = false;
        for (path, stamp) in &mut self.gaps {
            has_changed |= std::mem::replace(stamp, Stamp::of(path)) != *stamp;
        }
        has_changed
    }
}
