//! Adds the files under the PATHs as earlier commits had them. What a later commit has redacted is still pushed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::roots::PlacedRoot;
use super::visit::DEPENDENCIES;
use super::walker::{WalkStep, Walker};
use crate::catalog::inventory::StoreFile;
use crate::catalog::root::Role;
use crate::catalog::sources::is_env_file;
use crate::host::checkout_of;
use crate::host::files::{self, Identity};
use crate::host::history::{self, FileVersion};
use crate::model::Diagnostic;

impl<'a> Walker<'a> {
    /// Adds each distinct version in `range` once. The same `paths` must have been walked already.
    pub fn add_commits(&mut self, paths: &[PathBuf], range: &str) -> Result<()> {
        let paths: Vec<PathBuf> =
            paths.iter().filter(|&path| path != "-").map(|it| files::resolve(it)).collect();
        let checkouts: BTreeSet<&Path> = paths.iter().filter_map(|path| checkout_of(path)).collect();
        ensure!(!checkouts.is_empty(), "--commits needs a git checkout as PATH, such as `.`");
        let at_home = self.roots_at_home();
        let on_disk: HashMap<_, _> =
            self.inventory.scanned().map(|id| (self.inventory.files[id].path.clone(), id)).collect();
        let mut listed = HashSet::new();
        for checkout in checkouts {
            let versions = history::versions_in(self.host, checkout, range)
                .with_context(|| format!("--commits {range}, in {}", checkout.display()))?;
            if versions.is_empty() {
                self.note(checkout, "the range that --commits names is empty");
            }
            for version in versions {
                let Some(named) = paths.iter().find(|named| version.path.starts_with(named)) else {
                    continue;
                };
                let current = on_disk.get(&*version.path).map(|&id| &mut self.inventory.files[id]);
                let blob = version.blob.id.clone();
                if let Some(current) = current.filter(|current| is_same(current, &version)) {
                    current.commit = Some(version.commit);
                    listed.insert(blob);
                } else if !listed.contains(&blob) && self.add_version(version, named, &at_home) {
                    listed.insert(blob);
                }
            }
        }
        Ok(())
    }

    /// Returns whether it is to be read. `named` is the PATH that it is under.
    fn add_version(&mut self, version: FileVersion, named: &Path, at_home: &[PlacedRoot<'a>]) -> bool {
        let FileVersion { path, commit, blob } = version;
        // A database's log is as much history as the database.
        let step = self.step_in_root(&files::database_of(&path).unwrap_or_else(|| path.clone()), at_home);
        let WalkStep { store, relative, role, .. } = step.unwrap_or_else(|| {
            WalkStep::new(self.store(None, named, "PATH"), path.clone(), PathBuf::new(), Role::Other)
        });
        let store_of_file = &self.inventory.stores[store];
        let mut file = StoreFile {
            store,
            agent: store_of_file.owner.as_ref().map(|owner| owner.agent.clone()),
            identity: Identity::NONE,
            origin: store_of_file.root().and_then(|root| root.origin(&relative)),
            path: path.into(),
            role,
            size: blob.size.unwrap_or_default(),
            modified: commit.time,
            last_change: 0,
            named: false,
            is_loaded: false,
            is_repository: false,
            piped: None,
            part: None,
            calls: Default::default(),
            commit: Some(commit),
            blob: Some(Box::new(blob)),
        };
        let why = self.why_not_looked_into(&file, named).or_else(|| {
            if file.blob.as_ref().is_some_and(|blob| blob.size.is_none()) {
                let reason = file.with_commit("this clone is partial, and lacks it: clone without --filter");
                self.inventory.diagnostics.insert(Diagnostic::unread(&file.path, reason));
                return Some("the clone lacks it");
            }
            self.recognise(&mut file);
            self.why_unwanted(&file)
        });
        match why {
            Some(why) => self.scope.log_skipped(&file.path, &file.with_commit(why)),
            None => self.inventory.files.push(file),
        }
        why.is_none()
    }

    fn why_not_looked_into(&self, file: &StoreFile, named: &Path) -> Option<&'static str> {
        let mut folders = file.path.strip_prefix(named).unwrap_or(&file.path).iter();
        if !file.is_scanned() || is_env_file(&file.path) && file.role != Role::Snapshot {
            Some("it is no log, but a place where secrets belong or are encrypted")
        } else if file.role == Role::Other && folders.any(|name| DEPENDENCIES.iter().any(|it| name == *it)) {
            Some("it is among installed dependencies")
        } else if self.scope.excludes(&file.path, false) {
            Some("`exclude` in the configuration covers it")
        } else if self.scope.since.is_some_and(|since| file.modified < since) {
            Some("it was committed before --since")
        } else {
            None
        }
    }
}

/// Whether the file in the work tree is that version. If that cannot be told, both are read.
fn is_same(current: &StoreFile, version: &FileVersion) -> bool {
    version.blob.size == Some(current.size)
        && files::open(&current.path).is_ok_and(|file| version.blob.equals(file).unwrap_or(false))
}
