//! Masks text as it passes, for the hooks and for `filter`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::config::Context;
use crate::decode::Syntax;
use crate::detect::Masker;
use crate::detect::masker::Replaced;
use crate::model::{Diagnostic, Remark};
use crate::scan::{OwnNames, Sources};
use crate::triage::{AllowedValues, Decisions};

/// A masker that knows the same values as an audit, and lets those through that the user has allowed.
pub struct LiveMasker<'a> {
    context: &'a Context,
    /// It knows the values that have been learnt, and those that have gone by.
    pub masker: Masker,
    allowed: AllowedValues,
    /// Their values are learnt when a text may hold them.
    sources: Sources,
    projects: Vec<PathBuf>,
}

impl<'a> LiveMasker<'a> {
    /// One that knows only the rules so far.
    pub fn new(context: &'a Context) -> Result<Self> {
        let allowed = AllowedValues::new(Arc::new(Decisions::load(context)?), Default::default());
        let masker = Masker::new(context.detector.clone());
        Ok(Self { context, masker, allowed, sources: Sources::default(), projects: Vec::new() })
    }

    /// From now on, the values of this `.env` file are replaced wherever they stand. Returns what it could not do.
    pub fn learn_env_file(&mut self, path: &Path) -> Result<Vec<Remark>> {
        let mut sources = Sources::default();
        sources.add_env_file(path)?;
        let mut notes = sources.diagnostics();
        for (claim, _) in sources.secrets(&self.context.detector) {
            self.masker.learn(&claim, &[]);
            if !self.context.detector.is_huntable(&claim) {
                let name = claim.name.as_deref().unwrap_or_default();
                notes.insert(Diagnostic::note(
                    path,
                    format!("{name} is too ordinary to be masked wherever it stands"),
                ));
            }
        }
        Ok(self.masker.remarks(&notes))
    }

    /// The same for the files of the project that `folder` is in, and with the first project for the home's too.
    pub fn learn_project(&mut self, folder: &Path) {
        self.sources.add_project(self.context, folder);
        if self.projects.is_empty() {
            self.sources.add_home(self.context);
        }
        self.projects.push(folder.to_owned());
    }

    /// Those files of the home and the projects that could not be read, so that their values are not masked.
    pub fn unread(&self) -> Vec<Remark> {
        self.masker.remarks(self.sources.diagnostics().iter().filter(|it| it.is_failure()))
    }

    /// `text[range]` with a marker for each secret. The rest of `text` is context.
    pub fn replace(&mut self, text: &[u8], syntax: Syntax, range: Range<usize>) -> Replaced {
        let sighted = self.sources.take_sighted(&self.context.detector, text, syntax);
        if !sighted.is_empty() {
            let own_names =
                OwnNames::new(&self.context.host.user(), self.projects.iter().map(PathBuf::as_path));
            for mut claim in sighted {
                own_names.mark(&mut claim);
                self.masker.learn(&claim, &[]);
            }
        }
        self.masker.replace(text, syntax, range, |claim| self.allowed.is_worth_masking(claim))
    }
}
