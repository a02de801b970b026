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
    seen: HashSet<u64>,
    hasher: RandomState,
}

impl Turns {
    pub fn of(&mut self, dialogue: &Dialogue, record: Node<'_, '_>) -> Vec<Turn> {
        let shown = utterances(dialogue, record).into_iter().filter(|it| !it.shape.hidden);
        shown.filter_map(|utterance| self.turn(dialogue, utterance)).collect()
    }

    fn turn(&mut self, dialogue: &Dialogue, utterance: Utterance<'_, '_>) -> Option<Turn> {
        let (Utterance { shape, record, item, .. }, text) = (utterance, utterance.text());
        let call = shape.call.text(item).map(String::from);
        let identity = match &call {
            Some(call) => Some(self.hasher.hash_one((shape.speaker as u8, call))),
            None => dialogue
                .record_id
                .text(record)
                .map(|id| self.hasher.hash_one((shape.speaker as u8, id, &text))),
        };
        if text.trim().is_empty() || identity.is_some_and(|identity| !self.seen.insert(identity)) {
            return None;
        }
        let tool = shape.tool.text(item).map(String::from);
        self.tools_by_call.extend(call.clone().zip(tool.clone()));
        let tool = tool.or_else(|| self.tools_by_call.get(&call?).cloned());
        Some(Turn { time: time_of(dialogue, record), speaker: shape.speaker, tool, text })
    }
}
