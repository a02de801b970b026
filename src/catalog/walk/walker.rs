//! The state of a walk: what it has found, and which paths it has yet to look at.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::scope::Scope;
use crate::catalog::inventory::{Inventory, Owner, Store, StoreFile};
use crate::catalog::known_agents::Catalog;
use crate::catalog::root::Role;
use crate::catalog::root_suffixes::{self, RootSuffix};
use crate::host::files::{self, Identity};
use crate::host::{Host, macos, matches_under};
use crate::model::{Diagnostic, StoreId};

/// A path that is yet to be looked at.
pub(super) struct WalkStep {
    pub store: StoreId,
    pub path: PathBuf,
    /// Within its store.
    pub relative: PathBuf,
    pub role: Role,
    /// It is a PATH itself.
    pub named: bool,
    /// It is in a folder of conversations or snapshots.
    pub is_under_history: bool,
    /// What it was when its folder was listed, if that is known.
    pub listed: Option<Metadata>,
}

impl WalkStep {
    pub fn new(store: StoreId, path: PathBuf, relative: PathBuf, role: Role) -> Self {
        Self { store, path, relative, role, named: false, is_under_history: false, listed: None }
    }
}

/// Builds an [`Inventory`]. Each `add_` method walks some more, and no file is listed twice.
pub struct Walker<'a> {
    pub(super) inventory: Inventory,
    /// The files that `--since` leaves out of the inventory.
    pub(super) older: Vec<StoreFile>,
    pub(super) scope: Scope,
    pub(super) catalog: &'a Catalog,
    pub(super) host: &'a Host,
    /// Set only under a PATH, where a root may turn up anywhere.
    pub(super) suffixes: Vec<RootSuffix<'a>>,
    pub(super) seen: FxHashSet<Identity>,
    pub(super) steps: Vec<WalkStep>,
    /// Followed last, so that a file is known by its own name where it has one.
    pub(super) links: Vec<WalkStep>,
}

impl<'a> Walker<'a> {
    /// A walker that has found nothing yet.
    pub fn new(host: &'a Host, catalog: &'a Catalog, scope: Scope) -> Self {
        let protected = scope.env_files.iter().filter_map(|path| Identity::at(path)).collect();
        Self {
            inventory: Inventory { protected, ..Inventory::default() },
            older: Vec::new(),
            scope,
            catalog,
            host,
            suffixes: Vec::new(),
            seen: FxHashSet::default(),
            steps: Vec::new(),
            links: Vec::new(),
        }
    }

    /// What has been found so far. Later walks only add to it.
    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// The files that were too old for `--since`, and have been met since the last call.
    pub fn take_older(&mut self) -> Inventory {
        self.inventory.with_only(self.older.drain(..))
    }

    /// All that has been found.
    pub fn finish(self) -> Inventory {
        self.inventory
    }

    /// One denied folder may stand in the way of many paths, and is listed once for all of them.
    pub(super) fn fail(&mut self, path: &Path, error: io::Error) {
        let path = if files::is_denial(&error) { &files::resolve(files::denying_folder(path)) } else { path };
        self.inventory.diagnostics.insert(Diagnostic::unread(path, macos::with_advice(error)));
    }

    pub(super) fn note(&mut self, path: &Path, remark: &str) {
        self.inventory.diagnostics.insert(Diagnostic::note(path, remark));
    }

    pub(super) fn store(&mut self, owner: Option<&Owner>, path: &Path, found_as: &str) -> StoreId {
        let stores = &mut self.inventory.stores;
        let known = stores.position(|store| store.path == path && is_same_root(store.owner.as_ref(), owner));
        known.unwrap_or_else(|| {
            stores.push_and_get_key(Store {
                owner: owner.cloned(),
                path: path.to_owned(),
                found_as: found_as.to_owned(),
            })
        })
    }

    pub(super) fn queue_root(&mut self, owner: &Owner, template: &str, path: &Path) {
        let path = files::resolve(path);
        let store = self.store(Some(owner), &path, template);
        let root = &owner.root;
        if root.rest() != Role::Skip {
            self.steps.push(WalkStep::new(store, path, PathBuf::new(), root.rest()));
            return;
        }
        // The root is shared with much else, so go straight to what is listed.
        for pattern in root.lists().into_iter().flat_map(|(_, patterns)| patterns) {
            for found in matches_under(&path, pattern.as_str()).into_iter().rev() {
                let relative = found.strip_prefix(&path).unwrap_or(&found).to_owned();
                // A folder that cannot be listed stands for what is in it, whatever its own role.
                let role = match root.role(&relative) {
                    Role::Skip if files::is_denied_folder(&found) => Role::Other,
                    role => role,
                };
                self.steps.push(WalkStep::new(store, found, relative, role));
            }
        }
    }

    /// Queues the agents' roots that `path` is. They are walked before it, and so get its files.
    pub(super) fn queue_roots_at(&mut self, path: &Path) {
        for (owner, template) in root_suffixes::matching(&self.suffixes, path).into_iter().rev() {
            let queued = self.steps.last().and_then(|step| self.inventory.stores[step.store].owner.as_ref());
            if !is_same_root(queued, Some(&owner)) {
                self.queue_root(&owner, template, path);
            }
        }
    }
}

fn is_same_root(one: Option<&Owner>, other: Option<&Owner>) -> bool {
    one.map(|owner| Arc::as_ptr(&owner.root)) == other.map(|owner| Arc::as_ptr(&owner.root))
}
