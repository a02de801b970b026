//! Where a walk starts: the agents' roots in a home, and the user's PATHs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::walker::{WalkStep, Walker};
use crate::catalog::inventory::Owner;
use crate::catalog::root::Role;
use crate::catalog::root_suffixes;
use crate::catalog::sources::is_env_file;
use crate::host::files;
use crate::model::Diagnostic;

/// A root, its template, and where it is on this machine.
pub(super) type PlacedRoot<'a> = (Owner, &'a str, PathBuf);

impl<'a> Walker<'a> {
    /// Walks every agent's roots, but for those in projects.
    pub fn add_home(&mut self) {
        let (guests, roots): (Vec<_>, Vec<_>) =
            self.catalog.roots().partition(|(owner, _)| owner.root.is_guest);
        for (owner, template) in roots {
            self.add_root(&owner, template);
        }
        self.follow_links();
        if guests.is_empty() {
            return;
        }
        // What a guest passes over may still be the history of a project, and those are walked later.
        let seen = self.seen.clone();
        for (owner, template) in guests {
            self.add_root(&owner, template);
        }
        self.follow_links();
        self.seen = seen;
        self.seen.extend(
            self.inventory.files.iter().filter(|file| file.is_transcript()).map(|file| file.identity),
        );
    }

    fn add_root(&mut self, owner: &Owner, template: &str) {
        let paths = self.host.find(template);
        let is_expected = owner.root.required && self.scope.includes(Some(&owner.agent));
        if is_expected && paths.is_empty() {
            self.miss(template, "it is configured as a store, but there is nothing there");
        }
        for path in paths {
            self.queue_root(owner, template, &path);
            // A temporary folder is shared, and other accounts' logs are not this user's.
            if template.starts_with("{tmp}") || template.starts_with("{shared-tmp}") {
                self.steps.retain(|step| {
                    step.path.symlink_metadata().is_ok_and(|metadata| files::is_own(&metadata))
                });
            }
            self.walk();
        }
    }

    /// Reports that a template which the user gave stands for nothing. One in projects need not be in all of them.
    pub(super) fn miss(&mut self, template: &str, reason: &str) {
        if !template.starts_with("{project}") {
            self.inventory.diagnostics.insert(Diagnostic::unread(template.as_ref(), reason));
        }
    }

    /// Walks the files and folders that the user has named. It is an error if one does not exist.
    pub fn add_paths(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.inventory.is_of_paths = true;
        self.suffixes = root_suffixes::all(self.catalog);
        let at_home = self.roots_at_home();
        let mut resolved = Vec::new();
        for path in paths {
            if path == Path::new("-")
                && let Some(bytes) = self.scope.piped.clone()
            {
                self.add_piped(bytes);
                continue;
            }
            if let Err(error) = path.metadata()
                && !files::is_denial(&error)
            {
                return Err(error).context(path.display().to_string());
            }
            // A link is known by the name that the user gave, too.
            if path.is_symlink() && is_env_file(path) {
                self.add_env_file(files::resolve(path));
            } else {
                resolved.push(files::resolve(path));
            }
        }
        // Files first, so that naming one counts even when its folder is named too.
        resolved.sort_by_key(|path| path.is_dir());
        for path in resolved {
            let step = self.first_step(path.clone(), &at_home);
            self.steps.push(step);
            self.queue_roots_at(&path);
            self.walk();
        }
        self.follow_links();
        Ok(())
    }

    pub(super) fn roots_at_home(&self) -> Vec<PlacedRoot<'a>> {
        let mut at_home = Vec::new();
        for (owner, template) in self.catalog.roots().filter(|(owner, _)| !owner.root.is_guest) {
            at_home.extend(
                self.host.find(template).iter().map(|path| (owner.clone(), template, files::resolve(path))),
            );
        }
        at_home
    }

    fn first_step(&mut self, path: PathBuf, at_home: &[PlacedRoot<'a>]) -> WalkStep {
        let step = self.step_in_root(&path, at_home).unwrap_or_else(|| {
            WalkStep::new(self.store(None, &path, "PATH"), path.clone(), PathBuf::new(), Role::Other)
        });
        WalkStep { named: true, ..step }
    }

    /// A path belongs to the innermost root around it, whether that is in its usual place or is a copy.
    pub(super) fn step_in_root(&mut self, path: &Path, at_home: &[PlacedRoot<'a>]) -> Option<WalkStep> {
        for folder in path.ancestors() {
            let relative = path.strip_prefix(folder).unwrap_or(path).to_owned();
            let usual = at_home
                .iter()
                .filter(|(.., place)| place == folder)
                .map(|(owner, template, _)| (owner.clone(), *template));
            let mut roots = usual.chain(root_suffixes::matching(&self.suffixes, folder));
            if let Some((owner, template)) = roots.find(|(owner, _)| owner.root.role(&relative) != Role::Skip)
            {
                let store = self.store(Some(&owner), folder, template);
                let role = owner.root.role(&relative);
                return Some(WalkStep::new(store, path.to_owned(), relative, role));
            }
        }
        None
    }
}
