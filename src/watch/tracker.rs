//! All files and sources of an inventory, and when to walk again.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use typed_index_collections::TiVec;

use super::events::{Change, Events};
use super::followed::{Followed, Reading};
use super::glance::{Glance, LATELY};
use crate::catalog::{Awaited, Inventory, Role, Store, StoreFile};
use crate::host::files::{self, Identity, Stamp};
use crate::model::{FileId, StoreId};

/// How often everything is looked at, unless the user says. With events, this only makes up for those that are lost.
const POLL_WITH_EVENTS: Duration = Duration::from_secs(900);
const POLL_WITHOUT_EVENTS: Duration = Duration::from_secs(2);
/// After a walk, the next waits this many times as long as it took.
const WALK_PAUSE_FACTOR: u32 = 5;

pub struct Tracker {
    pub events: Events,
    inventory: Inventory,
    awaited: Awaited,
    /// Those in which any new name may be a new file of an agent.
    listed: HashSet<PathBuf>,
    files: HashMap<Box<Path>, (FileId, Followed)>,
    /// The files that may have a time to be read at, so that a change need not look at all of them.
    waiting: BTreeSet<Box<Path>>,
    sources: BTreeMap<PathBuf, Option<Stamp>>,
    have_sources_changed: bool,
    poll: Option<Duration>,
    next_walk: Instant,
    earliest_walk: Instant,
    glance: Glance,
}

impl Tracker {
    /// Follows what a scan has read, which began at `started`.
    pub fn new(events: Events, poll: Option<Duration>, inventory: Inventory, started: SystemTime) -> Self {
        let followed = |id: FileId| {
            (inventory.files[id].path.clone(), (id, Followed::scanned(&inventory.files[id], started)))
        };
        let now = Instant::now();
        Self {
            events,
            files: inventory.scanned().map(followed).collect(),
            inventory,
            awaited: Awaited::default(),
            listed: HashSet::new(),
            waiting: BTreeSet::new(),
            sources: BTreeMap::new(),
            have_sources_changed: false,
            poll,
            next_walk: now,
            earliest_walk: now,
            glance: Glance::new(),
        }
    }

    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    pub fn file(&self, path: &Path) -> Option<&StoreFile> {
        Some(&self.inventory.files[self.files.get(path)?.0])
    }

    pub fn changed_at(&self, path: &Path) -> Option<Instant> {
        Some(self.files.get(path)?.1.changed_at)
    }

    pub fn settled_at(&self, path: &Path, settle: Duration) -> Option<Instant> {
        Some(self.files.get(path)?.1.settled_at(settle))
    }

    /// Whether it has changed since it was last read.
    pub fn has_changed(&self, path: &Path) -> bool {
        self.files.get(path).is_none_or(|(_, followed)| followed.stamp != Stamp::of(path))
    }

    pub fn poll_interval(&self) -> Duration {
        self.poll.unwrap_or(if self.events.are_available() { POLL_WITH_EVENTS } else { POLL_WITHOUT_EVENTS })
    }

    pub fn needs_walk(&mut self) -> bool {
        if let Some(paths) = self.glance.take_files() {
            for path in paths {
                self.check(&path);
            }
            for (path, stamp) in &mut self.sources {
                self.have_sources_changed |= std::mem::replace(stamp, Stamp::of(path)) != *stamp;
            }
            // An agent that releases a lock, or crashes, sets off no event either.
            if self.glance.has_gap_changed() || self.inventory.has_conversation_closed() {
                self.walk_soon();
            }
        }
        self.next_walk <= Instant::now()
    }

    /// Has the home walked again once any of these paths changes, which are missing or cannot be read.
    pub fn set_gaps(&mut self, paths: impl Iterator<Item = PathBuf>) {
        self.glance.set_gaps(paths);
    }

    /// Chooses the files to glance at: all that have changed lately, and the others too where events cannot be trusted.
    fn plan_glances(&mut self) {
        let has_prompt_events =
            |store: &Store| cfg!(target_os = "linux") && files::has_reliable_stamps(&store.path);
        let prompt: TiVec<StoreId, bool> = self.inventory.stores.iter().map(has_prompt_events).collect();
        let (mut busy, mut others) = (Vec::new(), Vec::new());
        for (path, (id, followed)) in &self.files {
            let file = &self.inventory.files[*id];
            let age = followed.stamp.map_or(Duration::ZERO, |it| it.modified.elapsed().unwrap_or_default());
            if age < LATELY || file.database().is_some() {
                busy.push((age, path.clone()));
            } else if !prompt[file.store] {
                others.push(path.clone());
            }
        }
        busy.sort_unstable();
        self.glance.set_files(busy.into_iter().map(|(_, path)| path).collect(), others);
    }

    pub fn walk_soon(&mut self) {
        self.next_walk = self.earliest_walk;
    }

    /// When there is next something to do, if no event comes first.
    pub fn next_time(&self) -> Instant {
        let readings = self.waiting.iter().filter_map(|path| self.files.get(path)?.1.due);
        readings
            .chain([self.glance.next_time])
            .chain(self.have_sources_changed.then(Instant::now))
            .fold(self.next_walk, Instant::min)
    }

    pub fn take_in(&mut self, change: Change) {
        let (Change::Written(path) | Change::Named(path)) = &change else { return self.walk_soon() };
        // A database changes in its log, and a repository in its index.
        let database = files::database_of(path);
        let owner = [Some(&**path), database.as_deref(), path.parent()]
            .into_iter()
            .flatten()
            .find(|it| self.files.contains_key(*it));
        if let Some(owner) = owner {
            self.check(owner);
        }
        if let Some(stamp) = self.sources.get_mut(path) {
            self.have_sources_changed |= std::mem::replace(stamp, Stamp::of(path)) != *stamp;
        }
        let is_sidecar = database.is_some();
        let is_expected =
            self.awaited.includes(path) || path.parent().is_some_and(|folder| self.listed.contains(folder));
        let needs_walk = match change {
            Change::Named(_) => {
                self.events.forget(path) || is_expected && !is_sidecar && !(owner.is_some() && path.exists())
            }
            // An exported chat that was empty when it was met may since have shown itself to be one.
            _ => {
                owner.is_none()
                    && !is_sidecar
                    && self.awaited.includes(path)
                    && path.is_file()
                    && !self.sources.contains_key(path)
            }
        };
        if needs_walk {
            self.walk_soon();
        }
    }

    fn check(&mut self, path: &Path) {
        if let Some((_, followed)) = self.files.get_mut(path) {
            followed.check(path);
            if followed.due.is_some() {
                self.waiting.insert(path.into());
                self.glance.mark_busy(path);
            }
        }
    }

    /// Goes on with what a new walk has found, which began at `began`. Returns the old and the new path of each file that has moved.
    pub fn update(
        &mut self,
        mut inventory: Inventory,
        awaited: Awaited,
        began: Instant,
    ) -> HashMap<Box<Path>, Box<Path>> {
        let mut earlier = std::mem::take(&mut self.files);
        let (stayed, new): (Vec<FileId>, Vec<FileId>) =
            inventory.scanned().partition(|&id| earlier.contains_key(&inventory.files[id].path));
        for id in stayed {
            self.files.extend(
                earlier
                    .remove_entry(&inventory.files[id].path)
                    .map(|(path, (_, followed))| (path, (id, followed))),
            );
        }
        let mut gone: HashMap<Identity, (Box<Path>, Followed)> = earlier
            .into_iter()
            .filter_map(|(path, (_, it))| Some((it.stamp?.identity, (path, it))))
            .collect();
        let mut moves = HashMap::new();
        for id in new {
            let StoreFile { path, identity, .. } = &inventory.files[id];
            let (old_path, followed) = gone.remove(identity).unzip();
            moves.extend(old_path.map(|old| (old, path.clone())));
            self.files.insert(path.clone(), (id, followed.unwrap_or_else(Followed::unread)));
        }

        let credentials =
            inventory.files.iter().filter(|file| file.role == Role::Credential).map(|file| &*file.path);
        let others =
            inventory.env_files.iter().chain(inventory.credential_files.keys()).map(PathBuf::as_path);
        let sources: BTreeMap<_, _> =
            credentials.chain(others).map(|path| (path.to_owned(), Stamp::of(path))).collect();
        self.have_sources_changed |= sources != self.sources;
        self.sources = sources;

        let listed: HashSet<PathBuf> = std::mem::take(&mut inventory.folders).into_iter().collect();
        let has_new_listed = !listed.is_subset(&self.listed);
        self.listed = listed;
        let repositories = inventory.files.iter().filter(|file| file.is_repository).map(|file| &*file.path);
        let paths = self.files.keys().map(|path| &**path).chain(self.sources.keys().map(PathBuf::as_path));
        let folders: BTreeSet<&Path> = paths
            .filter_map(Path::parent)
            .chain(repositories)
            .chain(awaited.folders())
            .chain(self.listed.iter().map(PathBuf::as_path))
            .collect();
        let has_new_folders = self.events.watch(folders, &self.listed) || has_new_listed;
        for id in inventory.scanned() {
            self.check(&inventory.files[id].path);
        }
        (self.inventory, self.awaited) = (inventory, awaited);
        self.plan_glances();

        self.earliest_walk = Instant::now() + began.elapsed() * WALK_PAUSE_FACTOR;
        // A file that came into a new folder before that was watched has set off no event.
        self.next_walk = self
            .earliest_walk
            .max(Instant::now() + if has_new_folders { Duration::ZERO } else { self.poll_interval() });
        moves
    }

    /// What is to be read now. It is taken as read.
    pub fn take_readings(&mut self) -> Vec<Reading> {
        let now = Instant::now();
        let mut readings = Vec::new();
        self.waiting.retain(|path| {
            let Some((id, followed)) = self.files.get_mut(path) else { return false };
            if followed.due.is_some_and(|due| due <= now) {
                let reading = followed.take_reading(&self.inventory.files[*id]);
                // A file that is gone has nothing to read, and may be back before a scan would notice.
                readings.extend(followed.stamp.map(|_| reading));
            }
            followed.due.is_some()
        });
        readings
    }

    /// How many lines of its file come before the part that `reading` covers.
    pub fn lines_before(&mut self, reading: &Reading) -> u64 {
        // If the file has shrunk meanwhile, it is about to be read whole.
        let followed = self.files.get_mut(&reading.file.path);
        followed.and_then(|(_, followed)| followed.lines_before(reading).ok()).unwrap_or_default()
    }

    /// An inventory of every file, less the ends that are still held back or have not yet been read.
    pub fn as_read(&self) -> Inventory {
        let mut files = Vec::new();
        for file in self.inventory.scanned().map(|id| &self.inventory.files[id]) {
            let (_, followed) = &self.files[&file.path];
            let mut file = file.clone();
            file.part = followed.read_to.map(|end| Box::new(0..end));
            files.extend(followed.stamp.map(|_| file));
        }
        self.inventory.with_only(files.into_iter())
    }

    /// An inventory of these files, and of every source of values if one of those has changed.
    pub fn take_inventory_of(&mut self, readings: &[Reading]) -> (Inventory, bool) {
        let mut inventory = self.inventory.with_only(readings.iter().map(|reading| reading.file.clone()));
        let has_sources = std::mem::take(&mut self.have_sources_changed);
        if has_sources {
            self.add_sources_to(&mut inventory);
        }
        (inventory, has_sources)
    }

    pub fn add_sources_to(&self, inventory: &mut Inventory) {
        inventory
            .files
            .extend(self.inventory.files.iter().filter(|file| file.role == Role::Credential).cloned());
        inventory.env_files = self.inventory.env_files.iter().filter(|path| path.exists()).cloned().collect();
        inventory.credential_files = self.inventory.credential_files.clone();
    }
}
