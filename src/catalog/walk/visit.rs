//! Looks at each queued path, and descends into it, passes it to `entry`, or logs why it is skipped.

use std::fs::{self, Metadata};
use std::io;

use super::scope::OTHER_AGENT;
use super::walker::{WalkStep, Walker};
use crate::catalog::root::Role;
use crate::catalog::sources::{is_env_file, is_named_like_source};
use crate::host::files::{self, Identity};
use crate::model::Diagnostic;

/// Installed dependencies, which hold other people's test keys.
pub(super) const DEPENDENCIES: [&str; 7] =
    [".git", "node_modules", "site-packages", ".venv", "__pycache__", "bower_components", "Pods"];
const NO_HISTORY: &str = "its agent keeps no history there";

impl WalkStep {
    fn is_dependency(&self) -> bool {
        !self.named && DEPENDENCIES.iter().any(|known| self.path.ends_with(known))
    }

    /// Agents name their folders after projects, and a project may be called `site-packages`.
    fn may_be_conversations(&self) -> bool {
        self.is_under_history && !self.path.join("HEAD").is_file()
    }
}

impl Walker<'_> {
    pub(super) fn walk(&mut self) {
        while let Some(step) = self.steps.pop() {
            let path = step.path.clone();
            match self.visit(step) {
                Ok(()) => {}
                Err(error) if error.kind() == io::ErrorKind::NotFound => self.note(&path, "it vanished"),
                Err(error) => self.fail(&path, error),
            }
        }
    }

    fn visit(&mut self, mut step: WalkStep) -> io::Result<()> {
        let store = &self.inventory.stores[step.store];
        if step.role == Role::Skip && store.root().is_none_or(|root| root.rest() == Role::Skip) {
            self.scope.log_skipped(&step.path, NO_HISTORY);
            return Ok(());
        }
        // An agent that was not asked for is walked only under a PATH, to keep its files from passing as nobody's.
        if self.suffixes.is_empty() && !self.scope.includes(store.agent()) {
            self.scope.log_skipped(&step.path, OTHER_AGENT);
            return Ok(());
        }
        let metadata = step.listed.take().map_or_else(|| step.path.symlink_metadata(), Ok)?;
        let is_env = is_env_file(&step.path) && !matches!(step.role, Role::Snapshot | Role::Skip);
        if is_env
            || step.role == Role::Credential
            || step.role == Role::Other && is_named_like_source(&step.path)
        {
            self.inventory.protected.extend(Identity::at(&step.path));
        }
        if files::is_socket(&step.path, &metadata) && !step.named {
            self.scope.log_skipped(&step.path, "it is a socket");
            return Ok(());
        }
        if metadata.is_symlink() {
            if step.role != Role::Skip {
                self.links.push(step);
            }
            return Ok(());
        }
        let is_repository = step.role == Role::Snapshot
            && step.path.join("objects").is_dir()
            && step.path.join("HEAD").is_file();
        if !self.seen.insert(Identity::of(&step.path, &metadata)) {
            return Ok(());
        }
        if let Some(why) = self.why_skipped(&step, &metadata, is_repository) {
            self.scope.log_skipped(&step.path, why);
        } else if files::is_placeholder(&step.path, &metadata) {
            return Err(io::Error::other(files::ONLY_IN_CLOUD));
        } else if metadata.is_dir() && !is_repository {
            self.descend(&step)?;
        } else if !metadata.is_file() && !is_repository {
            let should_be_read = step.named || step.role == Role::History;
            let diagnostic = if should_be_read { Diagnostic::unread } else { Diagnostic::note };
            self.inventory.diagnostics.insert(diagnostic(&step.path, "not a regular file"));
        } else if is_env {
            self.inventory.env_files.insert(step.path.clone());
            self.add_file(WalkStep { role: Role::Credential, ..step }, &metadata, false);
        } else {
            self.add_file(step, &metadata, is_repository);
        }
        Ok(())
    }

    fn why_skipped(&self, step: &WalkStep, metadata: &Metadata, is_repository: bool) -> Option<&'static str> {
        if step.role == Role::Skip {
            Some(NO_HISTORY)
        } else if metadata.is_dir() && !is_repository && step.is_dependency() && !step.may_be_conversations()
        {
            Some("it holds installed dependencies or git's own files (name it as a PATH to scan it)")
        } else if self.scope.excludes(&step.path, metadata.is_dir()) {
            Some("`exclude` in the configuration covers it")
        } else {
            None
        }
    }

    fn descend(&mut self, folder: &WalkStep) -> io::Result<()> {
        let root = self.inventory.stores[folder.store].owner.as_ref().map(|owner| owner.root.clone());
        let mut entries = Vec::new();
        for entry in fs::read_dir(&folder.path)? {
            let entry = entry?;
            entries.push((entry.file_name(), entry));
        }
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        self.inventory.folders.push(folder.path.clone());
        let is_under_history =
            folder.is_under_history || matches!(folder.role, Role::History | Role::Snapshot);
        // It may hold real packages after all, so only what is recognised as a transcript there is ever edited.
        let inherited =
            if folder.role == Role::History && folder.is_dependency() { Role::Other } else { folder.role };
        for (name, entry) in entries.iter().rev() {
            let path = folder.path.join(name);
            let relative = folder.relative.join(name);
            let role = root.as_ref().and_then(|root| root.listed_role(&relative)).unwrap_or(inherited);
            // A root inside another's skipped folder must be reached before that folder is marked as seen.
            if role == Role::Skip && self.suffixes.is_empty() {
                self.scope.log_skipped(&path, NO_HISTORY);
            } else {
                self.steps.push(WalkStep {
                    is_under_history,
                    listed: files::metadata_in_folder(entry),
                    ..WalkStep::new(folder.store, path.clone(), relative, role)
                });
            }
            if root.is_none() || role == Role::Skip {
                self.queue_roots_at(&path);
            }
        }
        Ok(())
    }

    pub(super) fn follow_links(&mut self) {
        while let Some(link) = self.links.pop() {
            let store = &self.inventory.stores[link.store];
            let Ok(path) = dunce::canonicalize(&link.path) else {
                self.note(&link.path, "a link that leads nowhere, or in a circle");
                continue;
            };
            // People move a listed folder and leave a link. Any other link may lead to something that is not history.
            let is_listed = store.root().is_some_and(|root| root.listed_role(&link.relative).is_some());
            let is_trusted = is_listed
                || path.starts_with(&store.path)
                || !matches!(link.role, Role::History | Role::Snapshot);
            if !path.is_dir() || link.role != Role::Other && !store.path.starts_with(&path) {
                self.steps.push(WalkStep {
                    path,
                    role: if is_trusted { link.role } else { Role::Other },
                    ..link
                });
                self.walk();
            } else if !path.starts_with(&store.path) {
                self.note(&link.path, "a link to a folder elsewhere, which was not followed");
            }
        }
    }
}
