//! An agent as it is described in TOML. `docs/adding-an-agent.md` explains each field.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

use super::dialogue::Dialogue;
use super::hooks::Hooks;
use super::root::{Role, Root};
use super::selector::Selectors;
use crate::host::PathPattern;
use crate::model::{Origin, Text};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Agent {
    pub id: Text,
    pub name: Text,
    #[serde(default)]
    pub evidence: Provenance,
    /// The client's version, if the evidence is a real client.
    pub tried: Option<String>,
    #[serde(rename = "root")]
    pub roots: Vec<Arc<Root>>,
    /// A JSON file or a database that holds all the words of one list is this agent's transcript.
    #[serde(default)]
    pub signatures: Vec<Vec<String>>,
    /// So is a text file that starts with one of these.
    #[serde(default)]
    pub openings: Vec<String>,
    /// And one that has all the words of one list in its first four lines.
    #[serde(default)]
    pub banners: Vec<Vec<String>>,
    /// And one whose first four lines match this.
    pub banner_pattern: Option<BannerPattern>,
    /// Selectors that are added to those of `rules/labels.toml`.
    #[serde(default)]
    pub labels: Selectors,
    /// The origin of a line of a text transcript, by the longest start that it has.
    #[serde(default)]
    pub lines: BTreeMap<String, Origin>,
    /// The same for a line that starts a turn, and for the lines after it.
    #[serde(default)]
    pub turns: BTreeMap<String, Origin>,
    #[serde(default)]
    pub database: Database,
    #[serde(default)]
    pub thinking: Thinking,
    pub conversation: Option<Dialogue>,
    pub retention: Option<Retention>,
    #[serde(default)]
    pub cloud: Vec<Cloud>,
    pub hooks: Option<Hooks>,
}

/// A regular expression. It is compiled when it is first needed, because a hook must start at once.
#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct BannerPattern {
    pub(super) source: String,
    #[serde(skip)]
    compiled: OnceLock<Option<regex::bytes::Regex>>,
}

impl BannerPattern {
    pub(super) fn matches(&self, banner: &[u8]) -> bool {
        let compiled = self.compiled.get_or_init(|| regex::bytes::Regex::new(&self.source).ok());
        compiled.as_ref().is_some_and(|regex| regex.is_match(banner))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provenance {
    Client,
    Sample,
    #[default]
    Documentation,
}

/// Cells are selected as `table`, `table.column` or `table:key`. A selector may end in `*`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Database {
    pub credentials: Vec<String>,
    pub snapshots: Vec<String>,
    /// If given, no other cell is edited.
    pub history: Vec<String>,
    /// Deleted bytes that follow one of these words were a credential.
    pub credential_marks: Vec<String>,
    /// For each table `t`, SQL expressions for what a row does not say itself, such as its role.
    pub context: BTreeMap<String, BTreeMap<String, String>>,
}

impl Database {
    pub fn role(&self, table: &str, column: &str, key: &str) -> Role {
        let lists = [
            (Role::Credential, &self.credentials),
            (Role::Snapshot, &self.snapshots),
            (Role::History, &self.history),
        ];
        let listed = lists
            .into_iter()
            .find(|(_, selectors)| selectors.iter().any(|it| selects(it, table, column, key)));
        listed.map_or(if self.history.is_empty() { Role::History } else { Role::Other }, |(role, _)| role)
    }
}

fn selects(selector: &str, table: &str, column: &str, key: &str) -> bool {
    let (wanted, name) = match selector.strip_prefix(table).and_then(|rest| rest.split_at_checked(1)) {
        Some((":", wanted)) => (wanted, key),
        Some((".", wanted)) => (wanted, column),
        _ => (selector, table),
    };
    wanted.strip_suffix('*').map_or(wanted == name, |start| name.starts_with(start))
}

/// How signed thinking is made acceptable to the provider once its text has changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Thinking {
    ToText,
    #[default]
    DropSignature,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Retention {
    /// None: for ever.
    pub days: Option<u32>,
    /// A JSON file under the root, and a pointer to the number of days in it.
    pub setting: Option<(String, String)>,
    pub advice: String,
}

/// A sign on disk that the vendor has a copy of a conversation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Cloud {
    pub provider: Text,
    pub files: Vec<PathPattern>,
    /// Such a file is a sign only if this regular expression matches it,
    pub contains: Option<String>,
    /// or this query returns rows, each starting with the id of a conversation.
    pub query: Option<String>,
    pub message: String,
    pub fix: String,
}
