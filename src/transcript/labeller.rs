//! Answers every question about one place in a block.
//!
//! The keys on the way to that place, and the fields beside that way, are its facts. The `vocabulary` says who spoke
//! from those, and where it cannot, the agent's own description of its turns does.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::calls;
use super::earlier::{self, Message, Tail};
use super::heading::{as_project, as_time};
use super::utterances::{Utterance, utterance_around};
use super::vocabulary::{self, KeyNames, keys};
use crate::catalog::{Dialogue, Fact, StoreFile};
use crate::container::sqlite::Row;
use crate::container::{Block, Place};
use crate::decode::{Syntax, line_around};
use crate::json::{Node, NodeKind, Outline, last_record_break};
use crate::model::{Call, Label, Origin, Text};

/// A longer value is no type, role or other thing that a selector asks for.
const MAX_FACT: usize = 60;

/// Labels places in one block. It is quickest if they come in order.
pub struct Labeller<'a> {
    file: &'a StoreFile,
    block: &'a Block<'a>,
    record: Option<Outline<'a>>,
    /// The record that the block starts in, with its start from earlier blocks, and how long that start is.
    first_record: Option<(Outline<'a>, usize)>,
    tail: OnceCell<Tail>,
}

impl<'a> Labeller<'a> {
    pub fn new(file: &'a StoreFile, block: &'a Block<'a>) -> Self {
        Self { file, block, record: None, first_record: None, tail: OnceCell::new() }
    }

    /// The JSON node that holds the byte at `at`, as far as this block shows it.
    pub fn node(&mut self, at: usize) -> Option<Node<'_, 'a>> {
        let is_json = self.block.syntax == Syntax::Json && !matches!(self.block.place, Place::Residue(_));
        if is_json && self.record.as_ref().is_none_or(|record| !record.range.contains(&at)) {
            self.record = Some(Outline::around(self.block.bytes, at, self.block.start.offset == 0));
        }
        Some(self.record.as_ref()?.node_at(at))
    }

    /// Whether the record that holds `at` goes on in another block, so that its label may be wrong.
    pub fn is_record_cut(&mut self, at: usize) -> bool {
        self.node(at);
        self.record.as_ref().is_some_and(|record| {
            let starts_here =
                self.block.start.offset == 0 || last_record_break(&self.block.bytes[..=at]).is_some();
            !starts_here || record.range.end == self.block.bytes.len() && self.block.is_cut()
        })
    }

    /// The same for two places only if they are in one JSON value, and so have one label.
    pub fn value_start(&mut self, at: usize) -> Option<[usize; 2]> {
        self.outline(at);
        Some([self.node(at)?.range().start, self.best_node(at)?.range().start])
    }

    pub fn label(&mut self, at: usize) -> Label {
        let origin = self.origin(at);
        let call = if origin.is_tool() { self.call(at) } else { Call::default() };
        let node = self.best_node(at);
        Label {
            origin,
            tool: call.tool,
            command: call.command,
            conversation: self.outermost(node, &keys().conversation),
            project: self.outermost(node, &keys().project).and_then(|path| as_project(&path)),
            // From the inside out, so that a message's time beats its conversation's.
            time: in_record(node, &keys().time)
                .find_map(|value| as_time(&value))
                .or_else(|| as_time(self.in_row(&keys().time)?)),
        }
    }

    /// Who spoke.
    pub fn origin(&mut self, at: usize) -> Origin {
        self.outline(at);
        let node = self.best_node(at);
        let own_selectors = self.file.agent().map(|agent| &agent.labels);
        match self.block.place {
            Place::Residue(_) => Origin::Residue,
            Place::FileName => Origin::Other,
            _ => (self.file.origin.or_else(|| vocabulary::origin(&self.facts(node), own_selectors)))
                .or_else(|| Some(self.utterance(node?)?.shape.speaker))
                .or_else(|| self.origin_of_line(at))
                .unwrap_or_default(),
        }
    }

    /// The call that the place is part of, or the earlier one that it answers.
    pub fn call(&mut self, at: usize) -> Call {
        self.outline(at);
        let node = self.best_node(at);
        let mut own = node.map(calls::around).unwrap_or_default();
        own.tool = own.tool.or_else(|| self.in_row(&keys().tool).map(Text::from));
        if own.command.is_some() {
            return own;
        }
        let beside = node.and_then(calls::command_beside);
        let earlier = self.answered_call(at, own.arguments.is_some(), beside.is_some()).unwrap_or_default();
        let tool = own.tool.or(earlier.tool.clone());
        let arguments = own.arguments.or(earlier.arguments.clone());
        match beside {
            Some(beside) if earlier.command.is_none() => Call { tool, arguments, ..beside },
            _ => Call { tool, arguments, ..earlier },
        }
    }

    /// What `read` makes of the message before the one at `at`. Its offset is in the file's text.
    pub fn with_message_before<T>(
        &mut self,
        at: usize,
        read: impl FnOnce(&Message) -> Option<T>,
    ) -> Option<T> {
        self.outline(at);
        let (node, dialogue) = (self.best_node(at)?, self.dialogue()?);
        self.utterance(node)?;
        let mut in_block = earlier::messages_before(dialogue, node.outline.text, node.range().start);
        if let Some(message) = in_block.find(|it| !it.is_aside()) {
            return read(&Message {
                offset: self.offset_of(node.outline, message.offset as usize),
                ..message
            });
        }
        if self.block.start.offset == 0 {
            return None;
        }
        let message = self.tail().messages(dialogue).find(|it| !it.is_aside())?;
        read(&Message { offset: self.tail().start + message.offset, ..message })
    }

    /// In a database, the end of the message before this row's, if the agent's description looks that up.
    pub fn message_before_row(&self) -> Option<&'a str> {
        self.row()?.0.facts().find(|(name, _)| *name == "message_before").map(|(_, text)| text)
    }

    /// Looks ever further back. A record that is a call itself answers none, and a plain `id` may be anything's.
    fn answered_call(&self, at: usize, is_call: bool, has_command: bool) -> Option<Call> {
        let node = self.best_node(at);
        let described = |node| self.utterance(node).and_then(|it| it.shape.call.field(it.item));
        let of_call = node.and_then(|node| calls::id_of(node).or_else(|| described(node)));
        let field = of_call.or_else(|| node?.ancestors().find_map(|step| step.field("id")));
        let field = field.filter(|id| id.kind() == NodeKind::String && id.raw().len() > 1);
        let id = field.map(Node::raw).or_else(|| Some(self.in_row(&keys().call)?.as_bytes()))?;
        if let Some(field @ Node { outline, .. }) = field
            && let Some(call) = calls::find(id, outline.text, field.range().start, Some(outline))
        {
            return Some(Call { offset: call.offset.map(|it| self.offset_of(outline, it as usize)), ..call });
        }
        if is_call || has_command && of_call.is_none() {
            return None;
        }
        if let Some((row, _)) = self.row() {
            return row
                .earlier
                .search(|text| Some(Call { offset: None, ..calls::find(id, text, text.len(), None)? }));
        }
        if self.block.start.offset == 0 {
            return None;
        }
        let Tail { text, start } = self.tail();
        let near = calls::find(id, text, text.len(), None)
            .map(|call| Call { offset: call.offset.map(|it| start + it), ..call });
        near.or_else(|| earlier::call_in_file(self.file, id))
    }

    /// The outermost id on the way to `at`, and the innermost: a file may be one record, with an id for each message.
    pub fn record_id(&mut self, at: usize) -> Option<Text> {
        self.outline(at);
        let ids: Vec<_> = in_record(self.best_node(at), &keys().record).collect();
        Some(format!("{}/{}", ids.last()?, ids.first()?).into())
    }

    fn outline(&mut self, at: usize) {
        self.node(at);
        if self.first_record.is_none() && self.block.record_start.is_some() {
            let (text, shift) = self.block.with_record_start();
            self.first_record = Some((Outline::around(text, shift, true), shift));
        }
    }

    /// The node at `at`, in the outline that knows most about it.
    fn best_node(&self, at: usize) -> Option<Node<'_, 'a>> {
        match &self.first_record {
            Some((outline, shift)) if outline.range.contains(&(at + shift)) => {
                Some(outline.node_at(at + shift))
            }
            _ => Some(self.record.as_ref()?.node_at(at)),
        }
    }

    /// Where a byte of one of the two outlines is in the file's text.
    fn offset_of(&self, outline: &Outline<'_>, at: usize) -> u64 {
        if std::ptr::eq(outline.text, self.block.bytes) {
            self.block.start.offset + at as u64
        } else {
            self.block.offset_in_text(at)
        }
    }

    /// What stands before the block's own part, if the file can be read from there.
    fn tail(&self) -> &Tail {
        self.tail.get_or_init(|| {
            if self.block.route == Default::default() && self.file.piped.is_none() {
                Tail::of(&self.file.path, Some(self.block.start.offset + self.block.owned.start as u64))
            } else {
                Tail::default()
            }
        })
    }

    fn dialogue(&self) -> Option<&'a Dialogue> {
        self.file.agent()?.conversation.as_ref().filter(|_| self.row().is_none())
    }

    fn utterance<'o>(&self, node: Node<'o, 'a>) -> Option<Utterance<'o, 'a>> {
        utterance_around(self.dialogue()?, node)
    }

    fn row(&self) -> Option<(&'a Row, usize)> {
        match &self.block.place {
            Place::Cell(row, column) => Some((row, *column)),
            _ => None,
        }
    }

    /// The value of the row's column that has the best of these names.
    fn in_row(&self, names: &KeyNames) -> Option<&'a str> {
        let ranked =
            self.row()?.0.facts().filter_map(|(name, value)| Some((names.rank(name.as_bytes())?, value)));
        ranked.min().map(|(_, value)| value)
    }

    fn outermost(&self, node: Option<Node<'_, 'a>>, names: &'static KeyNames) -> Option<Text> {
        self.in_row(names).map(Text::from).or_else(|| Some(in_record(node, names).last()?.as_ref().into()))
    }

    fn facts(&self, node: Option<Node<'_, 'a>>) -> Vec<Fact<'a>> {
        let mut facts = Vec::new();
        if let Some((row, column)) = self.row() {
            let way = [&row.table.name, &row.table.columns[column].name].map(|name| (&**name, None));
            for (key, value) in way.into_iter().chain(row.facts().map(|(name, value)| (name, Some(value)))) {
                facts.push(Fact { level: 0, key: key.as_bytes(), value: value.map(str::as_bytes) });
            }
        }
        let way: Vec<_> = node.into_iter().flat_map(Node::ancestors).collect();
        for (depth, step) in way.into_iter().rev().enumerate() {
            facts.push(Fact { level: 2 * depth + 1, key: step.key(), value: None });
            for field in step.fields().filter(|field| field.is_scalar() && field.raw().len() <= MAX_FACT) {
                facts.push(Fact { level: 2 * depth + 2, key: field.key(), value: Some(field.raw()) });
            }
        }
        facts
    }

    fn origin_of_line(&self, at: usize) -> Option<Origin> {
        let agent = self.file.agent().filter(|agent| agent.lines.len() + agent.turns.len() > 0)?;
        let line = line_around(self.block.bytes, at);
        let own = by_start(&agent.lines, &self.block.bytes[line.clone()]);
        if own.is_some() || agent.turns.is_empty() {
            return own;
        }
        let mut upwards = self.block.bytes[..line.end].rsplit(|&byte| byte == b'\n');
        upwards.find_map(|line| by_start(&agent.turns, line))
    }
}

/// The origin for the longest of `starts` that the line has.
fn by_start(starts: &BTreeMap<String, Origin>, line: &[u8]) -> Option<Origin> {
    starts.iter().rfind(|(start, _)| line.starts_with(start.as_bytes())).map(|(_, &origin)| origin)
}

/// The values of the fields with these names that stand beside `node` and its ancestors, from the inside out.
fn in_record<'a>(node: Option<Node<'_, 'a>>, names: &'static KeyNames) -> impl Iterator<Item = Cow<'a, str>> {
    let steps = node.into_iter().flat_map(Node::ancestors);
    steps.filter_map(move |step| names.best(step.fields().filter(|field| field.is_scalar()))?.text())
}
