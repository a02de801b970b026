//! A conversation's turns, as they are shown.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;

use crate::catalog::Dialogue;
use crate::json::Node;
use crate::model::Origin;
use crate::transcript::heading::time_of;
use crate::transcript::utterances::{Utterance, utterances};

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
    /// For each call id, the hash of what it was last used to ask.
    inputs_by_call: HashMap<String, u64>,
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Turns {
    pub fn of(&mut self, dialogue: &Dialogue, record: Node<'_, '_>) -> Vec<Turn> {
        let shown = utterances(dialogue, record).into_iter().filter(|it| !it.shape.hidden);
        shown.filter_map(|utterance| self.turn(dialogue, utterance)).collect()
    }

    /// Agents write some records again as they grow. Some models also give every call the same id, so an id says
    /// that a turn is not new only together with its text, and with the input that an output answers.
    fn is_repeat(
        &mut self,
        speaker: Origin,
        call: Option<&str>,
        record_id: Option<&str>,
        text: &str,
    ) -> bool {
        let Some(id) = call.or(record_id) else { return false };
        let text = self.hasher.hash_one(text);
        if speaker == Origin::ToolInput
            && let Some(call) = call
        {
            self.inputs_by_call.insert(call.to_owned(), text);
        }
        let input = call.and_then(|call| self.inputs_by_call.get(call));
        !self.seen.insert(self.hasher.hash_one((speaker as u8, id, input, text)))
    }

    fn turn(&mut self, dialogue: &Dialogue, utterance: Utterance<'_, '_>) -> Option<Turn> {
        let (Utterance { shape, record, item, .. }, text) = (utterance, utterance.text());
        let call = shape.call.text(item).map(String::from);
        let record_id = dialogue.record_id.text(record);
        if text.trim().is_empty()
            || self.is_repeat(shape.speaker, call.as_deref(), record_id.as_deref(), &text)
        {
            return None;
        }
        let tool = shape.tool.text(item).map(String::from);
        self.tools_by_call.extend(call.clone().zip(tool.clone()));
        let tool = tool.or_else(|| self.tools_by_call.get(&call?).cloned());
        Some(Turn { time: time_of(dialogue, record), speaker: shape.speaker, tool, text })
    }
}
