//! The ways in which agents talk to hooks. `rules/protocols.toml` explains each field.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

static PROTOCOLS: LazyLock<BTreeMap<String, Protocol>> =
    LazyLock::new(|| crate::data::built_in!("protocols"));

/// How one family of agents installs hooks, and which answers it understands.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Protocol {
    pub layout: HookLayout,
    #[serde(default)]
    pub timeout: u32,
    pub sign: Option<String>,
    /// For the events that have none of their own.
    pub notice: Option<String>,
    on: BTreeMap<HookEvent, EventTerms>,
}

/// How hooks are installed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookLayout {
    /// `"Event": [{"hooks": [{"type": "command", "command": …}]}]`
    Groups,
    /// `"event": [{"command": …}]`, in a file that has a `version`.
    Flat,
    Plugin(Plugin),
}

/// One of the JavaScript files in `src/hook/plugins/`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plugin {
    Amp,
    Opencode,
    Pi,
}

/// A moment at which a hook can step in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookEvent {
    Prompt,
    BeforeTool,
    BeforeRead,
    AfterTool,
    ToolFailed,
    /// The results of a batch of tools are about to be sent to the model.
    BeforeModel,
    /// The conversation's messages are about to be sent to the model.
    Request,
    TurnEnd,
    End,
    /// The event could not be read, or has a name that the agent's description lacks.
    Unknown,
}

/// What can be done at one event. The answers are templates.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct EventTerms {
    pub fields: Vec<String>,
    pub pass: Option<String>,
    pub notice: Option<String>,
    pub desktop: bool,
    pub stop: Option<String>,
    pub replace: Option<String>,
    pub only_tools: Option<String>,
    pub timeout: Option<u32>,
    /// For how many seconds the hook may wait for work that can go on without it.
    pub wait: Option<u64>,
}

impl Protocol {
    /// For an agent that is not known. Most agents have copied Claude Code's answers.
    pub fn most_common() -> &'static Self {
        &PROTOCOLS["claude"]
    }

    pub fn on(&self, event: HookEvent) -> &EventTerms {
        static NOTHING: LazyLock<EventTerms> = LazyLock::new(EventTerms::default);
        self.on.get(&event).unwrap_or(&NOTHING)
    }

    /// Whether a turn can be halted after its tools have run, and before the model sees their output.
    pub fn can_halt(&self) -> bool {
        self.on(HookEvent::BeforeModel).stop.is_some()
    }

    /// Reads a protocol's name.
    pub(super) fn by_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'static Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        PROTOCOLS.get(&name).ok_or_else(|| {
            let known = Vec::from_iter(PROTOCOLS.keys().map(String::as_str)).join(", ");
            D::Error::custom(format!("unknown protocol `{name}`, expected one of {known}"))
        })
    }
}
