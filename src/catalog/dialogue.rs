//! How an agent's records make up a conversation, as its description says. `docs/adding-an-agent.md` has an example.

use serde::Deserialize;

use super::selector::{FieldPaths, Selector};
use crate::model::Origin;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Dialogue {
    pub id: FieldPaths,
    /// Otherwise the first id in a file is that of all of it.
    pub id_in_each_record: bool,
    pub project: FieldPaths,
    /// A file in a folder above the log that holds the project's path.
    pub project_file: Option<String>,
    pub title: FieldPaths,
    pub time: FieldPaths,
    /// A record may be written again under the same id, with more in it.
    pub record_id: FieldPaths,
    /// In a file that is one JSON document, the list of its records.
    pub records: FieldPaths,
    /// For a database: SQL that gives each record in order, as the columns `id` and `record`.
    pub query: Option<String>,
    pub turns: Vec<TurnShape>,
    /// Holds of an answer that the agent has made up itself, with no model asked.
    pub made_up: Option<Selector>,
    /// A prompt that stands between these two is a command that the user ran.
    pub shell_input: Option<[String; 2]>,
    /// A prompt that starts with one of these is the output of such a command.
    pub shell_output: Vec<String>,
}

/// One way in which a record holds something that was said.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TurnShape {
    pub speaker: Origin,
    /// What must hold of the record.
    #[serde(default)]
    pub when: Selector,
    /// A list in the record, each of whose items may be a turn. The fields below are then the item's.
    #[serde(default)]
    pub each: FieldPaths,
    #[serde(default)]
    pub only: Selector,
    pub text: FieldPaths,
    #[serde(default)]
    pub tool: FieldPaths,
    /// The id that ties a tool's output to its call.
    #[serde(default)]
    pub call: FieldPaths,
    /// The agent adds it for the model to read, so it is not shown as part of the conversation.
    #[serde(default)]
    pub hidden: bool,
}
