//! How an agent's records make up a conversation, as its description says. `docs/adding-an-agent.md` has an example.

use serde::Deserialize;
use serde_json::Value;

use crate::model::Origin;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Dialogue {
    pub id: Fields,
    /// Otherwise the first id in a file is that of all of it.
    pub id_in_each_record: bool,
    pub project: Fields,
    /// A file in a folder above the log that holds the project's path.
    pub project_file: Option<String>,
    pub title: Fields,
    pub time: Fields,
    /// A record may be written again under the same id, with more in it.
    pub record_id: Fields,
    /// In a file that is one JSON document, the list of its records.
    pub records: Fields,
    /// For a database: SQL that gives each record in order, as the columns `id` and `record`.
    pub query: Option<String>,
    pub turns: Vec<TurnShape>,
}

/// One way in which a record holds something that was said.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TurnShape {
    pub speaker: Origin,
    /// What must hold of the record.
    #[serde(default)]
    pub when: Conditions,
    /// A list in the record, each of whose items may be a turn. The fields below are then the item's.
    #[serde(default)]
    pub each: Fields,
    #[serde(default)]
    pub only: Conditions,
    pub text: Fields,
    #[serde(default)]
    pub tool: Fields,
    /// The id that ties a tool's output to its call.
    #[serde(default)]
    pub call: Fields,
}

/// Paths such as `message.content`, with spaces between them. The first that a record has counts.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Fields(pub String);

/// Terms such as `type=user`, `thought` or `!thought`, which must all hold.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Conditions(String);

impl Fields {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn value<'v>(&self, record: &'v Value) -> Option<&'v Value> {
        self.0.split_whitespace().find_map(|path| at(record, path))
    }

    pub fn text<'v>(&self, record: &'v Value) -> Option<&'v str> {
        self.value(record)?.as_str().filter(|text| !text.is_empty())
    }
}

impl Conditions {
    pub fn hold_of(&self, record: &Value) -> bool {
        self.0.split_whitespace().all(|term| match (term.split_once('='), term.strip_prefix('!')) {
            (Some((path, wanted)), _) => at(record, path).is_some_and(|value| value == wanted),
            (None, Some(path)) => at(record, path).is_none(),
            (None, None) => at(record, term).is_some(),
        })
    }
}

/// A field that is null or false counts as missing.
fn at<'v>(record: &'v Value, path: &str) -> Option<&'v Value> {
    let value = path.split('.').try_fold(record, |value, key| value.get(key))?;
    (!matches!(value, Value::Null | Value::Bool(false))).then_some(value)
}
