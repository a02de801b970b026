//! Masks text as it passes, for the hooks and for `filter`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::config::Context;
use crate::decode::Syntax;
use crate::detect::masker::{MaskedSpan, Replaced};
use crate::detect::{Claim, Detector, Evidence, Masker};
use crate::model::{Diagnostic, Remark, Secret};
use crate::scan::{OwnNames, Sources};
use crate::triage::{AllowedValues, Decisions};

/// Which secrets count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Any,
    /// A key with an issuer's format, a value from the user's own files, or one that a command has asked for. Any other
    /// is a guess, like a password in a test, and is no reason to halt a conversation.
    Sure,
}

/// A masker that knows the same values as an audit, and lets those through that the user has allowed.
pub struct LiveMasker<'a> {
    context: &'a Context,
    /// It knows the values that have been learnt, and those that have gone by.
    pub masker: Masker,
    allowed: AllowedValues,
    /// Their values are learnt when a text may hold them.
    sources: Sources,
    projects: Vec<PathBuf>,
    /// The values that are from the user's files, or that a command has asked for.
    sure: FxHashSet<Secret>,
}

impl<'a> LiveMasker<'a> {
    /// One that knows only the rules so far.
    pub fn new(context: &'a Context) -> Result<Self> {
        let allowed = AllowedValues::new(Arc::new(Decisions::load(context)?), Default::default());
        let masker = Masker::new(context.detector.clone());
        Ok(Self {
            context,
            masker,
            allowed,
            sources: Sources::default(),
            projects: Vec::new(),
            sure: FxHashSet::default(),
        })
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

    /// From now on these values are masked wherever they stand, and count as sure.
    pub fn learn_sure(&mut self, claims: &[Claim]) {
        for claim in claims {
            self.masker.learn(claim, &[]);
            self.sure.insert(claim.needle.value.clone());
        }
    }

    /// From now on, a value is masked even if the user has allowed it.
    pub fn forget_allowed(&mut self) {
        self.allowed = AllowedValues::default();
    }

    pub fn detector(&self) -> &'a Detector {
        &self.context.detector
    }

    /// `text[range]` with a marker for each secret. The rest of `text` is context.
    pub fn replace(&mut self, text: &[u8], syntax: Syntax, range: Range<usize>) -> Replaced {
        self.learn_sighted(text, syntax);
        self.masker.replace(text, syntax, range, |claim| self.allowed.is_worth_masking(claim))
    }

    /// Where the secrets in `text` are.
    pub fn spans(&mut self, text: &[u8], syntax: Syntax, certainty: Certainty) -> Vec<MaskedSpan> {
        self.learn_sighted(text, syntax);
        self.masker.spans_to_mask(text, syntax, 0, |claim| {
            let is_sure = claim.evidence > Evidence::Guess
                || claim.is_requested
                || self.sure.contains(&claim.needle.value);
            (is_sure || certainty == Certainty::Any) && self.allowed.is_worth_masking(claim)
        })
    }

    /// Learns the values of the user's files that `text` may hold.
    fn learn_sighted(&mut self, text: &[u8], syntax: Syntax) {
        let sighted = self.sources.take_sighted(&self.context.detector, text, syntax);
        if !sighted.is_empty() {
            self.learn_kept(sighted);
        }
    }

    /// Learns all values of the user's files, so that even the start of one is known.
    pub fn learn_all(&mut self) {
        let secrets = std::mem::take(&mut self.sources).secrets(&self.context.detector);
        self.learn_kept(secrets.into_iter().map(|(claim, _)| claim).collect());
    }

    fn learn_kept(&mut self, mut claims: Vec<Claim>) {
        let own_names = OwnNames::new(&self.context.host.user(), self.projects.iter().map(PathBuf::as_path));
        for claim in &mut claims {
            own_names.mark(claim);
        }
        self.learn_sure(&claims);
    }
}
