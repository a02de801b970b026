//! What a walk adds once transcripts have named their projects: the agents' files there, and the sources of values.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::walker::Walker;
use crate::catalog::moved::project_now;
use crate::catalog::sources::{HomeSource, home_sources, project_folders};
use crate::host::files::{self, Identity};
use crate::host::{PathFinder, matches_under};

impl Walker<'_> {
    /// The `.env` files of those of `projects` that are on this machine, and what agents keep in them.
    pub fn add_projects(&mut self, projects: &BTreeSet<PathBuf>) {
        let real: BTreeSet<PathBuf> = projects.iter().filter_map(|logged| self.reach(logged)).collect();
        let folders: BTreeSet<&Path> = real.iter().flat_map(|project| project_folders(project)).collect();
        let mut in_projects: Vec<_> = self
            .catalog
            .roots()
            .filter_map(|(owner, template)| Some((owner, template, template.strip_prefix("{project}/")?)))
            .collect();
        in_projects.sort_by_key(|(owner, ..)| owner.root.is_guest);
        for folder in folders {
            if !self.can_enter(folder) {
                continue;
            }
            for path in self.scope.sources.files_in(folder) {
                self.add_env_file(path);
            }
            for (owner, template, pattern) in &in_projects {
                for path in matches_under(folder, pattern) {
                    self.queue_root(owner, template, &path);
                    self.walk();
                }
            }
            self.follow_links();
        }
    }

    /// Where a logged project is now. One that was deleted is no fault, but a copy of a home may well lack one in use.
    fn reach(&mut self, logged: &Path) -> Option<PathBuf> {
        let now = project_now(self.host, logged);
        if now.is_none() {
            self.scope.log_skipped(logged, "a transcript names it as its project, but it is not in reach");
            if self.host.foreign && !logged.starts_with(&self.host.home) {
                self.note(
                    logged,
                    "this project is not in the home that was given, so its .env files were not read",
                );
            }
        }
        now
    }

    /// A folder that is denied is a gap in what was read.
    fn can_enter(&mut self, folder: &Path) -> bool {
        // The checkout around a project may be larger than the home that was given.
        if self.host.foreign && !folder.starts_with(&self.host.home) {
            return false;
        }
        match folder.read_dir() {
            Ok(_) => return true,
            Err(error) if files::is_denial(&error) && !self.scope.excludes(folder, true) => {
                self.fail(folder, error)
            }
            Err(_) => self.scope.log_skipped(folder, "it is a project's folder, but cannot be entered"),
        }
        false
    }

    /// Other programs' credential files in the home, and those that the user has added.
    pub fn add_home_sources(&mut self) {
        let built_in = if self.scope.sources.skips_built_in { &[] } else { home_sources() };
        let finder = PathFinder::new(self.host);
        for source in built_in {
            for path in source.paths.iter().flat_map(|template| finder.find(template)) {
                self.add_credential_file(path, Some(source));
            }
        }
        for template in self.scope.sources.added.clone() {
            let paths = self.host.find(&template);
            if paths.is_empty() {
                self.miss(&template, "it is configured as a credential file, but there is nothing there");
            }
            for path in paths {
                self.add_credential_file(path, None);
            }
        }
    }

    fn add_credential_file(&mut self, path: PathBuf, source: Option<&'static HomeSource>) {
        self.inventory.protected.extend(Identity::at(&path));
        self.inventory.credential_files.insert(path, source);
    }

    pub(super) fn add_env_file(&mut self, path: PathBuf) {
        self.inventory.protected.extend(Identity::at(&path));
        self.inventory.env_files.insert(path);
    }
}
