//! What a scan has found, and how much it has covered.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use typed_index_collections::TiVec;

use super::request::Selection;
use super::value::Value;
use crate::catalog::{Inventory, Scope, SourceSettings};
use crate::config::Context;
use crate::detect::Masker;
use crate::host::files::Identity;
use crate::host::{Host, checkout_of};
use crate::model::{Coverage, Diagnostic, DiagnosticKind, FileId, Label, Limit, Secret, ValueId};

pub struct Scan {
    pub inventory: Inventory,
    /// Those that have no copy are here too, so that they can be masked.
    pub values: TiVec<ValueId, Value>,
    /// It knows all of the values.
    pub masker: Arc<Masker>,
    /// The PATHs, with links resolved.
    pub paths: Vec<PathBuf>,
    /// Each way in which the request left some logs out.
    pub limits: Vec<Limit>,
    /// The walk's and the scan's.
    pub diagnostics: BTreeSet<Diagnostic>,
    /// The files that could not be read to their ends.
    pub unread_files: BTreeSet<FileId>,
    /// The credential files in which a secret was seen.
    pub with_credentials: FxHashSet<Identity>,
    /// The folders that the transcripts name as their projects.
    pub projects: BTreeSet<PathBuf>,
    /// There was more personal data than is listed.
    pub has_unlisted_pii: bool,
    /// What the start of each file says about all of it.
    pub headings: BTreeMap<FileId, Label>,
    /// The number by which the cache knows a secret, if it does.
    pub cache_labels: FxHashMap<Secret, u64>,
}

impl Scan {
    /// The values that have a copy somewhere.
    pub fn leaked(&self) -> impl Iterator<Item = (ValueId, &Value)> {
        self.values.iter_enumerated().filter(|(_, value)| value.is_leaked())
    }

    /// Whether some file or folder may hold copies that are not known.
    pub fn has_unread(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.kind == DiagnosticKind::Unread)
    }

    /// What the run has covered: this scan, and the later steps whose diagnostics are `more`.
    pub fn coverage<'d>(&'d self, more: impl IntoIterator<Item = &'d Diagnostic>) -> Coverage {
        let all: BTreeSet<&Diagnostic> = self.diagnostics.iter().chain(more).collect();
        let (failures, notes): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.is_failure());
        Coverage {
            unread: self.masker.remarks(failures),
            notes: self.masker.remarks(notes),
            limits: self.limits.clone(),
            files: self.inventory.scanned().count(),
        }
    }

    /// `path` without the part that changes when a home or a checkout is moved. The working folder has no say in it.
    pub fn lasting_name<'p>(&self, host: &Host, path: &'p Path) -> &'p Path {
        let first = self.paths.first().map(PathBuf::as_path);
        let holds_all = |folder: &&Path| self.paths.iter().all(|path| path.starts_with(folder));
        let checkout = first.and_then(checkout_of).filter(holds_all);
        let bases = [checkout, Some(&*host.home), first.filter(holds_all)].into_iter().flatten();
        bases
            .filter(|base| base.parent().is_some())
            .find_map(|base| path.strip_prefix(base).ok())
            .unwrap_or(path)
    }

    /// The `.env` and credential files that it met, and the others of this home and of its projects.
    /// A log may be another name for one of them.
    pub fn protected_files(&self, context: &Context) -> Result<FxHashSet<Identity>> {
        // A file whose values are not searched for is still not to be written.
        let sources = SourceSettings { skips_built_in: false, ..context.config.sources.clone() };
        let scope = Scope { is_silent: true, sources: sources.clone(), ..Scope::default() };
        let mut walker = Selection::default().walk(context, scope)?;
        walker.add_home_sources();
        let mut protected = walker.finish().protected;
        protected.extend(&self.inventory.protected);
        let projects = self.projects.iter().chain([&context.host.working_folder]);
        for project in projects.filter(|path| path.is_absolute()) {
            protected.extend(sources.files_of_project(project).iter().filter_map(|path| Identity::at(path)));
        }
        Ok(protected)
    }
}
