//! What was said in a record, in the same terms for every agent.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::catalog::{Dialogue, TurnShape};
use crate::model::Origin;

/// Where agents put the text of a part or of a tool's result.
const TEXT_FIELDS: [&str; 6] = ["text", "output", "content", "functionResponse", "response", "error"];

pub struct Turn {
    pub time: Option<Timestamp>,
    pub speaker: Origin,
    pub tool: Option<String>,
    pub text: String,
}

/// Remembers enough of earlier records to name the tool that an output is from, and to say nothing twice.
#[derive(Default)]
pub struct Turns {
    tools_by_call: HashMap<String, String>,
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Turns {
    pub fn of(&mut self, dialogue: &Dialogue, record: &Value) -> Vec<Turn> {
        let mut turns = Vec::new();
        for shape in dialogue.turns.iter().filter(|shape| shape.when.hold_of(record)) {
            let plain;
            let items = match shape.each.value(record) {
                _ if shape.each.is_empty() => std::slice::from_ref(record),
                Some(Value::Array(items)) => items,
                // A message that is only text may be a string instead of a list of parts.
                Some(Value::String(text)) => {
                    plain = [json!({"type": "text", "text": text})];
                    &plain[..]
                }
                _ => continue,
            };
            for (place, item) in items.iter().enumerate().filter(|(_, item)| shape.only.hold_of(item)) {
                let turn = self.turn(shape, item, dialogue.record_id.text(record));
                turns.extend(
                    turn.map(|turn| (place, Turn { time: super::time_of(dialogue, record), ..turn })),
                );
            }
        }
        turns.sort_by_key(|(place, _)| *place);
        turns.into_iter().map(|(_, turn)| turn).collect()
    }

    fn turn(&mut self, shape: &TurnShape, item: &Value, record_id: Option<&str>) -> Option<Turn> {
        let value = shape.text.value(item)?;
        let text = match value {
            Value::Object(_) if shape.speaker == Origin::ToolInput => format!("{value:#}"),
            _ => text_of(value),
        };
        let call = shape.call.text(item);
        let identity = call.map(|call| (call, "")).or(record_id.map(|id| (id, &*text)));
        let is_new = |identity| self.seen.insert(self.hasher.hash_one((shape.speaker as u8, identity)));
        if text.trim().is_empty() || !identity.is_none_or(is_new) {
            return None;
        }
        let tool = shape.tool.text(item).map(str::to_owned);
        self.tools_by_call.extend(call.map(str::to_owned).zip(tool.clone()));
        let tool = tool.or_else(|| self.tools_by_call.get(call?).cloned());
        Some(Turn { time: None, speaker: shape.speaker, tool, text })
    }
}

/// A part with no text, such as an image, is named by its type.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => Vec::from_iter(parts.iter().map(text_of)).join("\n"),
        _ => match (
            TEXT_FIELDS.iter().find_map(|name| value.get(name)),
            value.get("type").and_then(Value::as_str),
        ) {
            (Some(inner), _) => text_of(inner),
            (None, Some(kind)) => format!("[{kind}]"),
            (None, None) if value.get("inlineData").is_some() => "[image]".to_owned(),
            (None, None) => format!("{value:#}"),
        },
    }
}
