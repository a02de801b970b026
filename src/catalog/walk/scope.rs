//! Which files a walk is about.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use ignore::gitignore::Gitignore;

use crate::catalog::agent::Agent;
use crate::catalog::inventory::StoreFile;
use crate::catalog::sources::SourceSettings;
use crate::model::Text;

pub(super) const OTHER_AGENT: &str = "it is not one of the agents that were asked for";

/// Gives the start of a file's text.
type ReadHead = fn(&StoreFile) -> Result<Vec<u8>>;

/// One `exclude` list of a configuration file.
#[derive(Clone)]
pub struct ExcludedPaths {
    pub pattern: Gitignore,
    /// It holds only in this folder.
    pub within: PathBuf,
}

/// What a walk takes and leaves. The default takes everything.
#[derive(Default)]
pub struct Scope {
    /// Agents' ids. Empty: all of them.
    pub agents: Vec<Text>,
    pub excluded: Vec<ExcludedPaths>,
    pub sources: SourceSettings,
    /// What came through standard input, which the PATH `-` stands for.
    pub piped: Option<Arc<Vec<u8>>>,
    /// Seconds since 1970.
    pub since: Option<i64>,
    pub transcripts_only: bool,
    /// The `.env` files that the user gave, with links resolved. They are sources of values, and no logs.
    pub env_files: Vec<PathBuf>,
    /// The user chose the PATHs, and so consents to their being edited. An agent's hook does not.
    pub paths_are_consent: bool,
    /// If given, a file of no known kind is looked into, and may be recognised as a transcript.
    pub read_head: Option<ReadHead>,
    /// The walk is only a means to something else, so what it skips is not logged.
    pub is_silent: bool,
}

impl Scope {
    pub(super) fn includes(&self, agent: Option<&Agent>) -> bool {
        self.agents.is_empty() || agent.is_some_and(|agent| self.agents.contains(&agent.id))
    }

    pub(super) fn excludes(&self, path: &Path, is_folder: bool) -> bool {
        let in_force = self.excluded.iter().filter(|exclusion| path.starts_with(&exclusion.within));
        let mut lists =
            in_force.map(|exclusion| &exclusion.pattern).filter(|list| path.starts_with(list.path()));
        lists.any(|list| list.matched_path_or_any_parents(path, is_folder).is_ignore())
    }

    pub(super) fn log_skipped(&self, path: &Path, why: &str) {
        if !self.is_silent {
            log::info!("{}: skipped: {why}", path.display());
        }
    }
}
