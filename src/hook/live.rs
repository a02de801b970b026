//! Masks text as it passes, for the hooks and for `filter`.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::config::Context;
use crate::decode::Syntax;
use crate::detect::Masker;
use crate::detect::masker::Replaced;
use crate::model::{Diagnostic, Remark};
use crate::scan::sources::{self, EnvFile};
use crate::triage::{AllowedValues, Decisions};

pub struct LiveMasker<'a> {
    context: &'a Context,
    /// It knows the values that have been learnt, and those that have gone by.
    pub masker: Masker,
    allowed: AllowedValues,
}

impl<'a> LiveMasker<'a> {
    pub fn new(context: &'a Context) -> Result<Self> {
        let allowed = AllowedValues::new(Arc::new(Decisions::load(context)?), Default::default());
        Ok(Self { context, masker: Masker::new(context.detector.clone()), allowed })
    }

    /// From now on, the values of this `.env` file are replaced wherever they stand. Returns what it could not do.
    pub fn learn_env_file(&mut self, path: &Path) -> Result<Vec<Remark>> {
        let detector = &self.context.detector;
        let EnvFile { claims, mut notes } = sources::read_env_file(detector, path)?;
        for (claim, _) in &claims {
            self.masker.learn(claim, &[]);
            if !detector.is_huntable(claim) {
                let name = claim.name.as_deref().unwrap_or_default();
                let remark = format!("{name} is too ordinary to be masked wherever it stands");
                notes.push(Diagnostic::note(path, remark));
            }
        }
        Ok(self.masker.remarks(&notes))
    }

    /// The same for each of a project's `.env` files. One that cannot be read must not switch off the others.
    pub fn learn_project(&mut self, project: &Path) {
        for path in self.context.config.sources.files_of_project(project) {
            if let Err(error) = self.learn_env_file(&path) {
                log::info!("{}: skipped: {error:#}", path.display());
            }
        }
    }

    /// `text[range]` with a marker for each secret. The rest of `text` is context.
    pub fn replace(&mut self, text: &[u8], syntax: Syntax, range: Range<usize>) -> Replaced {
        self.masker.replace(text, syntax, range, |claim| self.allowed.is_worth_masking(claim))
    }
}
