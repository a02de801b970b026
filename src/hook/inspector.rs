//! One event, and the means to find, mask and report the secrets in it.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::answer::Asker;
use super::event::{Fields, text_of};
use super::live::{Certainty, LiveMasker};
use super::markers::{self, MarkerKey};
use super::passed::{self, Passed, PassedSecrets};
use crate::catalog::{Agent, Dialogue, Hooks};
use crate::config::Context;
use crate::decode::Syntax;
use crate::host::windows;
use crate::model::Text;
use crate::transcript::Tail;

/// In a prompt, lets it through as it is.
pub const OVERRIDE: &str = "#allow-secrets";
/// Claude Code's mod sets this to the id of the session whose messages it masks.
const MOD_VARIABLE: &str = "AGENTLOGS_MOD_SESSION";

/// All that is at hand while one event is decided.
pub struct Inspector<'a> {
    pub context: &'a Context,
    pub agent: &'a Agent,
    pub hooks: &'a Hooks,
    pub asker: Asker,
    pub event: &'a Fields<'a>,
    pub live: LiveMasker<'a>,
    project: PathBuf,
}

impl<'a> Inspector<'a> {
    pub fn new(context: &'a Context, agent: &'a Agent, asker: Asker, event: &'a Fields<'a>) -> Result<Self> {
        let hooks = agent.hooks.as_ref().context("that agent has no hooks")?;
        let project = match event.text("cwd").or_else(|| text_of(event.list("workspace_roots").first()?)) {
            Some(path) => PathBuf::from(windows::from_editor(&path)),
            None => context.host.working_folder.clone(),
        };
        let mut live = LiveMasker::new(context)?;
        live.learn_project(&project);
        Ok(Self { context, agent, hooks, asker, event, live, project })
    }

    /// Where a path in the event leads.
    pub fn place(&self, path: &str) -> PathBuf {
        let path = windows::from_editor(path);
        match path.strip_prefix("~/") {
            Some(rest) => self.context.host.home.join(rest),
            None => self.project.join(&path),
        }
    }

    /// From now on, the `.env` files that go with this file count too.
    pub fn learn_around(&mut self, file: &Path) {
        if let Some(folder) = file.parent().filter(|folder| *folder != self.project) {
            self.live.learn_project(folder);
        }
    }

    /// The end of the conversation's log, and how to read it.
    pub fn tail(&self) -> Option<(Tail, &'a Dialogue)> {
        let dialogue = self.agent.conversation.as_ref()?;
        Some((Tail::of(&self.place(&self.event.text("transcript_path")?), None), dialogue))
    }

    /// Whether the machine's policy lets a user send a secret on purpose.
    pub fn may_override(&self) -> bool {
        !self.context.config.policy.ignores_override
    }

    /// Whether the user has asked for this prompt to be sent as it is, and may.
    pub fn is_overridden(&self, prompt: &str) -> bool {
        self.may_override() && prompt.contains(OVERRIDE)
    }

    /// Whether our mod runs in this session, and so masks whatever enters the conversation.
    pub fn has_mod(&self) -> bool {
        let session = self.context.host.setting(&[MOD_VARIABLE]);
        self.hooks.mod_folder.is_some() && session.is_some() && session == self.event.text("session_id")
    }

    /// What the first secret in `text` is.
    pub fn first_secret(&mut self, text: &[u8], syntax: Syntax, certainty: Certainty) -> Option<Text> {
        let rule = self.live.spans(text, syntax, certainty).first()?.rule;
        Some(self.context.detector.rules()[rule].title.clone())
    }

    /// The JSON value with a marker for each secret. `None` if it has none.
    pub fn mask(&mut self, json: &str) -> Result<Option<String>> {
        // A string is read as JSON only inside brackets.
        let list = format!("[{json}]");
        let spans = self.live.spans(list.as_bytes(), Syntax::Json, Certainty::Any);
        if spans.is_empty() {
            return Ok(None);
        }
        let key = MarkerKey::load_or_create(&self.context.host);
        let masked = markers::mark_json(&list, &spans, self.context.detector.rules(), key.as_ref())?;
        Ok(Some(masked[1..masked.len() - 1].to_owned()))
    }

    /// Notes the secrets in text that cannot be masked. `None` if it has none.
    pub fn note(&mut self, text: &str, passed: Passed) -> Result<Option<PassedSecrets>> {
        if self.first_secret(text.as_bytes(), Syntax::Text, Certainty::Any).is_none() {
            return Ok(None);
        }
        passed::note(self.context, &self.live.masker, text, &self.agent.id, &self.project, passed)
    }

    /// The commands that let a file's test data through.
    pub fn way_to_allow(&self, file: &Path) -> String {
        let file = self.live.masker.name(&crate::host::shell_word(file));
        format!("`agentlogs audit {file}` gives its id, and `agentlogs allow ID {file}` lets it through")
    }
}
