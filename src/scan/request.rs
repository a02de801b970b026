//! What a scan is asked to read, and which values it is to look for besides those that the rules find.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::value::RememberedValue;
use crate::catalog::{Scope, Walker};
use crate::config::Context;
use crate::container;
use crate::detect::Needle;
use crate::host::files;
use crate::model::{Limit, Secret, Text};

/// What the user has chosen on the command line.
#[derive(Clone, Default)]
pub struct Selection {
    /// If this is empty, every agent's stores are read.
    pub paths: Vec<PathBuf>,
    /// What the PATH `-` stands for.
    pub piped: Option<Arc<Vec<u8>>>,
    /// Each is an id, or several with commas between them.
    pub agents: Vec<String>,
    pub env_files: Vec<PathBuf>,
    pub asked: Vec<Secret>,
    pub transcripts_only: bool,
    pub since: Option<Timestamp>,
    /// A range of commits, whose versions of the files under the PATHs are read as well.
    pub commits: Option<String>,
}

/// A [`Selection`], and what the use case needs besides.
#[derive(Clone, Default)]
pub struct ScanRequest {
    pub selection: Selection,
    /// What an earlier scan has found.
    pub known: Vec<RememberedValue>,
    /// More values to search for wherever they stand, whatever a rule would say of them.
    pub needles: Vec<Needle>,
    /// More projects whose `.env` files are read.
    pub projects: BTreeSet<PathBuf>,
    /// Read every agent's stores as well as the PATHs.
    pub includes_home: bool,
    /// Read the projects' `.env` files and the home's credential files also under a PATH.
    pub follows_projects: bool,
    /// Use no cache, because files are to be changed on the strength of this scan.
    pub reads_everything: bool,
    /// Keep the text around each copy.
    pub keeps_context: bool,
    /// Also read what the configuration excludes.
    pub ignores_exclusions: bool,
    /// The PATHs come from an agent. Only the user can have a file edited that is not history, by naming it.
    pub has_agents_paths: bool,
    /// The scan is only a means to something else, so `-v` does not say what it skips.
    pub is_silent: bool,
}

impl Selection {
    pub fn of(paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::default() }
    }

    /// The ids of the chosen agents, as the catalog spells them.
    pub fn agent_ids(&self, context: &Context) -> Result<Vec<Text>> {
        let ids = self.agents.iter().flat_map(|ids| ids.split(','));
        ids.map(|id| Ok(context.catalog.agent(id)?.id.clone())).collect()
    }

    /// Each way in which it leaves some logs out.
    pub fn limits(&self) -> Vec<Limit> {
        let mut limits = Vec::new();
        if !self.paths.is_empty() {
            limits.push(Limit::Paths);
        }
        if !self.agents.is_empty() {
            limits.push(Limit::Agents(self.agents.clone()));
        }
        limits.extend(self.since.map(Limit::Since));
        if self.transcripts_only {
            limits.push(Limit::TranscriptsOnly);
        }
        limits
    }

    pub fn is_narrowed(&self) -> bool {
        self.limits().iter().any(Limit::leaves_logs_out)
    }

    pub fn scope(&self, context: &Context) -> Result<Scope> {
        Ok(Scope {
            agents: self.agent_ids(context)?,
            excluded: context.config.excluded.clone(),
            sources: context.config.sources.clone(),
            piped: self.piped.clone(),
            since: self.since.map(Timestamp::as_second),
            transcripts_only: self.transcripts_only,
            env_files: self.env_files.iter().map(|path| files::resolve(path)).collect(),
            ..Scope::default()
        })
    }

    /// Walks the PATHs, or else the home.
    pub fn walk<'c>(&self, context: &'c Context, scope: Scope) -> Result<Walker<'c>> {
        let mut walker = Walker::new(&context.host, &context.catalog, scope);
        match &self.paths[..] {
            [] => walker.add_home(),
            paths => walker.add_paths(paths)?,
        }
        if let Some(range) = &self.commits {
            walker.add_commits(&self.paths, range)?;
        }
        Ok(walker)
    }
}

impl ScanRequest {
    pub fn of(selection: &Selection) -> Self {
        Self { selection: selection.clone(), ..Self::default() }
    }

    pub(super) fn may_use_cache(&self) -> bool {
        !self.reads_everything && (self.selection.paths.is_empty() || self.includes_home)
    }

    /// Whether it reads the same files as a plain audit, and searches them for no value that is the user's own word.
    pub(super) fn may_leave_cache(&self) -> bool {
        let has_given_values =
            !self.selection.asked.is_empty() || !self.needles.is_empty() || !self.known.is_empty();
        self.selection.limits().is_empty() && !has_given_values && !self.ignores_exclusions
    }

    pub fn walk<'c>(&self, context: &'c Context) -> Result<Walker<'c>> {
        let mut scope = Scope {
            paths_are_consent: !self.has_agents_paths,
            read_head: Some(container::head),
            is_silent: self.is_silent,
            ..self.selection.scope(context)?
        };
        if self.ignores_exclusions {
            scope.excluded.clear();
        }
        if !self.includes_home {
            return self.selection.walk(context, scope);
        }
        let mut walker = Selection::default().walk(context, scope)?;
        walker.add_paths(&self.selection.paths)?;
        Ok(walker)
    }
}
