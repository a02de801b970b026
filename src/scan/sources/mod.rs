//! The values to search for, from the places where secrets belong: projects' `.env` files, the home's credential files
//! and shell start-up files, and agents' own credentials. A scan, a hook and `filter` all load them here.
//!
//! `dotenv`, `shell` and `credentials` each read one kind of format into variables, and a `file` picks its secrets.

mod credentials;
mod dotenv;
mod file;
mod names;
mod shell;
mod sighting;
mod variable;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context as _, Result};

pub(super) use credentials::in_cell;
pub use names::OwnNames;

use super::value::Source;
use crate::catalog::{Inventory, Role, Scope, Walker, is_env_file, is_env_template};
use crate::config::Context;
use crate::decode::{Layers, Syntax};
use crate::detect::{Claim, Detector};
use crate::host::files;
use crate::model::Diagnostic;
use file::{Keeper, SourceFile};
use sighting::SeenText;

/// The files in which secrets belong, as far as they could be read.
#[derive(Default)]
pub struct Sources {
    files: Vec<SourceFile>,
    unread: Vec<Diagnostic>,
}

impl Sources {
    /// Reads a file that was given with `--env-file`. The user counts on it, so a failure is an error.
    pub fn add_env_file(&mut self, path: &Path) -> Result<()> {
        let file = SourceFile::read(&files::resolve(path), Keeper::Project);
        self.files.push(file.with_context(|| format!("--env-file {}", path.display()))?);
        Ok(())
    }

    /// Reads the `.env` and credential files that a walk has met. One that cannot be read does not stop the others.
    pub fn add_inventory(&mut self, inventory: &Inventory) {
        for path in &inventory.env_files {
            if is_env_template(path) {
                log::info!("{}: skipped: its name says that it is a template", path.display());
            } else {
                self.add(path, Keeper::Project);
            }
        }
        for (path, source) in &inventory.credential_files {
            self.add(path, source.map_or(Keeper::User, Keeper::Program));
        }
        for file in &inventory.files {
            if file.role == Role::Credential && !is_env_file(&file.path) {
                self.add(&file.path, if file.is_loaded { Keeper::AgentsShell } else { Keeper::Agent });
            }
        }
    }

    /// Reads the home's credential files and the agents' own, without a walk through any history.
    pub fn add_home(&mut self, context: &Context) {
        let Context { host, catalog, config, .. } = context;
        let scope = Scope { sources: config.sources.clone(), is_silent: true, ..Scope::default() };
        let mut walker = Walker::new(host, catalog, scope);
        walker.add_home_sources();
        self.add_inventory(&walker.finish());
        for path in catalog.credential_files(host) {
            self.add(&path, if is_env_file(&path) { Keeper::Project } else { Keeper::Agent });
        }
    }

    /// Reads the `.env` files and the like of the project that `folder` is in.
    pub fn add_project(&mut self, context: &Context, folder: &Path) {
        for path in context.config.sources.files_of_project(folder) {
            self.add(&path, Keeper::Project);
        }
    }

    fn add(&mut self, path: &Path, keeper: Keeper) {
        match SourceFile::read(path, keeper) {
            Ok(file) => self.files.push(file),
            // A running agent's locks come and go, and a program is told to read no file with `/dev/null`.
            Err(error) if holds_nothing(path) && !matches!(keeper, Keeper::Project | Keeper::User) => {
                log::info!("{}: skipped: {error:#}", path.display());
            }
            Err(error) => self.unread.push(Diagnostic::unread(path, error)),
        }
    }

    /// The files that could not be read, and what in the others may have been misread.
    pub fn diagnostics(&self) -> BTreeSet<Diagnostic> {
        self.files.iter().flat_map(SourceFile::notes).chain(self.unread.iter().cloned()).collect()
    }

    /// Every secret, with the place where it is kept.
    pub fn secrets(&self, detector: &Detector) -> Vec<(Claim, Source)> {
        self.files.iter().flat_map(|file| file.secrets_among(detector, &file.variables)).collect()
    }

    /// The secrets of which `text` may hold a copy. Each is given only once, by the first text that may.
    ///
    /// Judging a variable compiles its rule's pattern. A hook starts for every tool call, and nearly always meets no
    /// secret, so it judges only what it may have seen.
    pub fn take_sighted(&mut self, detector: &Detector, text: &[u8], syntax: Syntax) -> Vec<Claim> {
        self.files.retain(|file| !file.variables.is_empty());
        if self.files.is_empty() {
            return Vec::new();
        }
        let mut layers = Layers::default();
        let values = self.files.iter().flat_map(|file| &file.variables).map(|variable| &*variable.value);
        let seen = SeenText::new(&mut layers, text, syntax, values);
        let mut claims = Vec::new();
        for file in &mut self.files {
            let sighted =
                file.variables.extract_if(.., |variable| seen.may_hold(&mut layers, &variable.value));
            let sighted: Vec<_> = sighted.collect();
            claims.extend(file.secrets_among(detector, &sighted).into_iter().map(|(claim, _)| claim));
        }
        claims
    }
}

/// Whether there is certainly no regular file at `path`.
fn holds_nothing(path: &Path) -> bool {
    path.metadata().map_or_else(|error| error.kind() == ErrorKind::NotFound, |metadata| !metadata.is_file())
}
