//! Where a store, or a source of values, would appear that is not there yet.
//!
//! With no `~/.pi`, the name `.pi` is awaited in the home. Once that is there, `agent` is awaited in it, and so on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::walker::Walker;
use crate::catalog::moved::project_now;
use crate::catalog::root::{Role, Root};
use crate::catalog::sources::{home_sources, is_project_file, project_folders};
use crate::host::{files, matches_under, spellings};

#[derive(Default)]
pub struct Awaited {
    /// For each folder, the names that would lead on.
    names: BTreeMap<PathBuf, BTreeSet<Pattern>>,
}

impl Awaited {
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.names.keys().map(PathBuf::as_path)
    }

    pub fn includes(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let names = path.parent().and_then(|folder| self.names.get(folder));
        names.is_some_and(|names| is_project_file(path) || names.iter().any(|pattern| pattern.matches(&name)))
    }

    fn add(&mut self, base: &Path, pattern: &str) {
        if !base.exists()
            && let (Some(parent), Some(name)) = (base.parent(), base.file_name())
        {
            return self.add(parent, &Pattern::escape(&name.to_string_lossy()));
        }
        let mut folders = vec![files::resolve(base)];
        for step in pattern.split('/').filter(|step| !step.is_empty()) {
            for folder in std::mem::take(&mut folders).into_iter().filter(|folder| folder.is_dir()) {
                folders.extend(matches_under(&folder, step).iter().map(|path| files::resolve(path)));
                self.names.entry(folder).or_default().extend(Pattern::new(step));
            }
        }
    }

    fn add_root(&mut self, base: &Path, pattern: &str, root: &Root) {
        self.add(base, pattern);
        // A root that is shared with much else is not listed by the walk, which goes straight to what it names.
        if root.rest() == Role::Skip {
            for path in matches_under(base, pattern) {
                for listed in root.lists().into_iter().flat_map(|(_, patterns)| patterns) {
                    self.add(&path, listed.as_str());
                }
            }
        }
    }
}

impl Walker<'_> {
    /// For a walk of the home, and of these projects.
    pub fn awaited(&self, projects: &BTreeSet<PathBuf>) -> Awaited {
        let mut awaited = Awaited::default();
        let projects: Vec<PathBuf> =
            projects.iter().filter_map(|logged| project_now(self.host, logged)).collect();
        let folders: BTreeSet<&Path> = projects.iter().flat_map(|project| project_folders(project)).collect();
        for (owner, template) in
            self.catalog.roots().filter(|(owner, _)| self.scope.includes(Some(&owner.agent)))
        {
            for spelling in spellings(template) {
                match (spelling.strip_prefix("{project}/"), self.host.split(&spelling)) {
                    (Some(pattern), _) => {
                        for folder in &folders {
                            awaited.add_root(folder, pattern, &owner.root);
                        }
                    }
                    (None, Some((base, pattern))) => awaited.add_root(&base, pattern, &owner.root),
                    (None, None) => {}
                }
            }
        }
        for folder in folders {
            awaited.add(folder, ".env");
        }
        let sources = home_sources().iter().flat_map(|source| &source.paths).chain(&self.scope.sources.added);
        for spelling in sources.flat_map(|template| spellings(template)) {
            if let Some((base, pattern)) = self.host.split(&spelling) {
                awaited.add(&base, pattern);
            }
        }
        awaited
    }
}
