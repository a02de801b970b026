//! What each check is given: one store, and what the scan has seen in its files.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::exposed_files::ExposedFiles;
use crate::catalog::{Agent, Role, Store, StoreFile};
use crate::host::files::Identity;
use crate::host::{Host, shell_word, within};
use crate::model::{Check, FileId};
use crate::scan::Scan;

/// A store, and those of its files that belong to an agent.
pub struct StoreFiles<'a> {
    pub store: &'a Store,
    pub files: Vec<(FileId, &'a StoreFile)>,
    scan: &'a Scan,
    with_leaks: Rc<FxHashSet<Identity>>,
}

impl<'a> StoreFiles<'a> {
    /// Each store of the scan that has such files.
    pub fn all(scan: &'a Scan) -> Vec<Self> {
        let holders = scan.leaked().flat_map(|(_, value)| value.tally.files());
        let with_leaks: Rc<FxHashSet<_>> =
            Rc::new(holders.map(|file| scan.inventory.files[file].identity).collect());
        let mut all = Vec::new();
        for (store, files) in scan.inventory.by_store() {
            let mut files: Vec<_> = files.into_iter().map(|id| (id, &scan.inventory.files[id])).collect();
            files.retain(|(_, file)| {
                file.agent().is_some() && file.role != Role::Encrypted && file.is_on_disk()
            });
            // A project's settings are meant to be shared, until a secret gets into them.
            if store.root().is_some_and(|root| root.in_place_only) {
                files.retain(|(_, file)| file.is_transcript() || with_leaks.contains(&file.identity));
            }
            if !files.is_empty() {
                all.push(Self { store, files, scan, with_leaks: with_leaks.clone() });
            }
        }
        all
    }

    pub(super) fn agent(&self) -> Option<&'a Agent> {
        self.files[0].1.agent()
    }

    /// The store's own path, after the folder of each file that a link has led elsewhere.
    pub fn places(&self) -> impl Iterator<Item = &Path> {
        let root = &*self.store.path;
        let moved =
            self.files.iter().map(|(_, file)| &*file.path).filter(|path| within(path, root).is_none());
        moved.filter_map(Path::parent).chain([root])
    }

    /// Whether it has conversations, and not only settings or credentials.
    pub fn has_transcripts(&self) -> bool {
        self.files.iter().any(|(_, file)| file.is_transcript())
    }

    /// Whether it is a credential file in which a secret was seen.
    pub(super) fn holds_credentials(&self, file: &StoreFile) -> bool {
        self.scan.with_credentials.contains(&file.identity)
    }

    /// A command that makes `harden` look at these files.
    pub(super) fn harden_command(&self, host: &Host) -> String {
        let command = host.own_command("harden");
        if self.scan.inventory.is_of_paths {
            format!("{command} {}", shell_word(&self.store.path))
        } else {
            command
        }
    }

    /// Settings and skills are committed on purpose, which is harmless until a secret gets into one.
    pub(super) fn is_private(&self, file: &StoreFile) -> bool {
        file.is_transcript()
            || self.holds_credentials(file)
            || file.role == Role::Settings && self.with_leaks.contains(&file.identity)
    }

    /// The files that `is_exposed` picks, if there are any.
    pub(super) fn exposed(
        &self,
        check: Check,
        is_exposed: impl Fn(&StoreFile) -> bool,
    ) -> Option<ExposedFiles> {
        let files: Vec<FileId> =
            self.files.iter().filter(|(_, file)| is_exposed(file)).map(|&(id, _)| id).collect();
        if files.is_empty() {
            return None;
        }
        Some(ExposedFiles::new(
            check,
            self.agent().map(|agent| agent.id.clone()),
            self.store.path.clone(),
            files,
        ))
    }
}
