//! An agent's `[hooks]` table. `docs/adding-an-agent.md` explains each field.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::protocol::{HookEvent, Protocol};
use crate::host::Host;
use crate::model::Text;

/// Where an agent's hooks go, when they run, and what can keep them from running.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Hooks {
    #[serde(deserialize_with = "Protocol::by_name")]
    pub protocol: &'static Protocol,
    /// Folders that may hold the agent's configuration. The first that this host has is the one in use.
    pub folders: Vec<String>,
    /// Any other root of the agent that lists one of these, and holds it, is a profile with settings of its own.
    #[serde(default)]
    pub profile_signs: Vec<String>,
    pub file: String,
    /// Where in the folder Claude Code's mod goes, which masks what its other hooks cannot.
    pub mod_folder: Option<String>,
    /// The agent's name for each moment at which we can step in.
    #[serde(default)]
    pub events: BTreeMap<String, HookEvent>,
    /// The agent's own tools that change a file, and do nothing else with their input.
    #[serde(default)]
    pub edit_tools: Vec<String>,
    /// The agent does not attach the file of an `@path`, or has put its text into the prompt before a hook sees that.
    #[serde(default)]
    pub ignores_mentions: bool,
    /// Some tools' output reaches the model without any event, and can be seen only in the log.
    #[serde(default)]
    pub has_unseen_output: bool,
    /// The last records of a conversation may reach its log only after the hook for its end.
    #[serde(default)]
    pub writes_after_end: bool,
    /// Where in the folder a conversation has a folder named by its id, if the last event gives no path.
    pub conversations: Option<String>,
    /// Files that all conversations share, which are redacted too when one ends.
    #[serde(default)]
    pub shared: Vec<String>,
    /// An administrator's settings files, which win over the others.
    #[serde(default)]
    pub managed_settings: Vec<String>,
    /// The project's and the user's settings files, the one that wins first. A bare path is in the folder.
    #[serde(default)]
    pub settings: Vec<String>,
    #[serde(default)]
    pub switches: Vec<HookSwitch>,
    pub trust: Option<HookTrust>,
    pub after_install: Option<String>,
    pub deny_env: Option<DenyRules>,
}

/// A setting that keeps the hooks from running.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HookSwitch {
    /// Its keys, with dots between them.
    pub setting: String,
    /// They do not run if it is this, or is a list that has this. `$COMMAND` stands for a hook's command.
    pub off: serde_json::Value,
    /// It counts only in an administrator's settings.
    #[serde(default)]
    pub managed_only: bool,
}

/// What the user has to trust before the agent runs a hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookTrust {
    /// The hook itself, as in Codex.
    Hook,
    /// The folder that the agent is started in, as in Gemini CLI.
    Folder,
}

/// What to add to `permissions.deny` in one of an agent's settings files, so that it does not read `.env`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DenyRules {
    pub file: String,
    pub rules: Vec<String>,
}

/// A built-in agent with nothing but its hooks. Those are much quicker to read than all descriptions.
#[derive(Deserialize)]
pub struct HookedAgent {
    pub id: Text,
    pub hooks: Hooks,
}

impl HookedAgent {
    pub fn built_in() -> Vec<Self> {
        crate::data::built_in!("hooks")
    }
}

impl Hooks {
    /// The folder of the agent's settings on this host, whether or not it exists.
    pub fn folder(&self, host: &Host) -> Option<PathBuf> {
        self.folders.iter().find_map(|template| host.split(template)).map(|(base, rest)| base.join(rest))
    }

    /// Whether a hook is installed for this moment.
    pub fn has(&self, event: HookEvent) -> bool {
        self.events.values().any(|&it| it == event)
    }
}
