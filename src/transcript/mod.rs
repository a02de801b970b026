//! Says what the record around a match is: who spoke, which tool ran, when, and in which project.
//!
//! Nothing here decides what is scanned. A record gets an `outline` only once it has a match. The keys on the way to
//! the match, and the fields beside that way, are its facts, and the `vocabulary` says who spoke from those. `tools`
//! finds the call that an output answers, and `heading` what the start of a file says about all of it.

pub mod conversation;
mod heading;
mod opaque;
mod outline;
pub mod policy;
mod tools;
mod vocabulary;

use std::borrow::Cow;
use std::collections::BTreeMap;

pub use heading::{as_project, as_time, heading};
pub use opaque::is_opaque;
pub use outline::{Kind, Node, Outline};
pub use tools::shown_part;
pub use vocabulary::keys;
use vocabulary::{Fact, Names};

use crate::catalog::StoreFile;
use crate::container::sqlite::Row;
use crate::container::{Block, Place, last_record_break};
use crate::decode::{Syntax, line_around};
use crate::model::{Label, Origin, Text};

pub struct Labeller<'a> {
    file: &'a StoreFile,
    block: &'a Block<'a>,
    record: Option<Outline<'a>>,
    /// The record that the block starts in, with its start from earlier blocks, and how long that start is.
    first_record: Option<(Outline<'a>, usize)>,
}

impl<'a> Labeller<'a> {
    pub fn new(file: &'a StoreFile, block: &'a Block<'a>) -> Self {
        Self { file, block, record: None, first_record: None }
    }

    /// The JSON node that holds the byte at `at`.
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
        let in_block = self.node(at)?.range().start;
        self.outline_first_record();
        Some([in_block, self.best_outline(at).map(|(outline, at)| outline.node_at(at).range().start)?])
    }

    pub fn label(&mut self, at: usize) -> Label {
        self.node(at);
        self.outline_first_record();
        self.describe(self.best_outline(at), at)
    }

    /// The outermost id on the way to `at`, and the innermost: a file may be one record, with an id for each message.
    pub fn record_id(&mut self, at: usize) -> Option<Text> {
        self.node(at);
        self.outline_first_record();
        let (outline, at) = self.best_outline(at)?;
        let ids: Vec<_> = in_record(Some(outline.node_at(at)), &keys().record).collect();
        Some(format!("{}/{}", ids.last()?, ids.first()?).into())
    }

    fn outline_first_record(&mut self) {
        if let (None, Some(start)) = (&self.first_record, &self.block.record_start) {
            let (text, shift) = start.joined_to(self.block.bytes);
            self.first_record = Some((Outline::around(text, shift, true), shift));
        }
    }

    /// The outline that knows most about the byte at `at`, and where that byte is in it.
    fn best_outline(&self, at: usize) -> Option<(&Outline<'a>, usize)> {
        match &self.first_record {
            Some((outline, shift)) if outline.range.contains(&(at + shift)) => Some((outline, at + shift)),
            _ => Some((self.record.as_ref()?, at)),
        }
    }

    fn row(&self) -> Option<(&'a Row, usize)> {
        match &self.block.place {
            Place::Cell(row, column) => Some((row, *column)),
            _ => None,
        }
    }

    fn describe(&self, record: Option<(&Outline<'a>, usize)>, at: usize) -> Label {
        let node = record.map(|(outline, at)| outline.node_at(at));
        let origin = match self.block.place {
            Place::Residue(_) => Some(Origin::Residue),
            Place::FileName => Some(Origin::Other),
            _ => self.file.origin.or_else(|| {
                vocabulary::origin(&self.facts(node), self.file.agent().map(|agent| &agent.labels))
            }),
        };
        let origin = origin.or_else(|| self.origin_of_line(at)).unwrap_or_default();
        let call = match (node, record) {
            (Some(node), Some((outline, _))) if origin.is_tool() => {
                tools::call_of(outline.text, outline, node)
            }
            _ => tools::Call::default(),
        };
        let tool_in_row = || if origin.is_tool() { self.in_row(&keys().tool) } else { None };
        Label {
            origin,
            tool: call.tool.or_else(tool_in_row),
            command: call.command,
            conversation: self.outermost(node, &keys().conversation),
            project: self.outermost(node, &keys().project).and_then(|path| as_project(&path)),
            // From the inside out, so that a message's time beats its conversation's.
            time: in_record(node, &keys().time)
                .find_map(|value| as_time(&value))
                .or_else(|| as_time(&self.in_row(&keys().time)?)),
        }
    }

    /// The value of the row's column that has the best of these names.
    fn in_row(&self, names: &Names) -> Option<Text> {
        let ranked =
            self.row()?.0.facts().filter_map(|(name, value)| Some((names.rank(name.as_bytes())?, value)));
        ranked.min().map(|(_, value)| value.into())
    }

    fn outermost(&self, node: Option<Node<'_, 'a>>, names: &'static Names) -> Option<Text> {
        self.in_row(names).or_else(|| in_record(node, names).last().map(|value| value.as_ref().into()))
    }

    fn facts(&self, node: Option<Node<'_, 'a>>) -> Vec<Fact<'a>> {
        let mut facts = Vec::new();
        if let Some((row, column)) = self.row() {
            let way = [&row.table.name, &row.table.columns[column].name];
            facts.extend(way.map(|name| Fact { level: 0, key: name.as_bytes(), value: None }));
            facts.extend(row.facts().map(|(name, value)| Fact {
                level: 0,
                key: name.as_bytes(),
                value: Some(value.as_bytes()),
            }));
        }
        let way: Vec<_> = node.into_iter().flat_map(Node::ancestors).collect();
        for (depth, step) in way.into_iter().rev().enumerate() {
            facts.extend(Some(step.key()).filter(|key| !key.is_empty()).map(|key| Fact {
                level: 2 * depth + 1,
                key,
                value: None,
            }));
            let fields = step.fields().filter(|field| field.is_scalar() && field.raw().len() <= 60);
            facts.extend(fields.map(|field| Fact {
                level: 2 * depth + 2,
                key: field.key(),
                value: Some(field.raw()),
            }));
        }
        facts
    }

    fn origin_of_line(&self, at: usize) -> Option<Origin> {
        let agent = self.file.agent().filter(|agent| agent.lines.len() + agent.turns.len() > 0)?;
        let by_start = |starts: &BTreeMap<String, Origin>, line: &[u8]| {
            starts.iter().rfind(|(start, _)| line.starts_with(start.as_bytes())).map(|(_, &origin)| origin)
        };
        let line = line_around(self.block.bytes, at);
        let own = by_start(&agent.lines, &self.block.bytes[line.clone()]);
        if own.is_some() || agent.turns.is_empty() {
            return own;
        }
        let mut upwards = self.block.bytes[..line.end].rsplit(|&byte| byte == b'\n');
        upwards.find_map(|line| by_start(&agent.turns, line))
    }
}

/// The values of the fields with these names that stand beside `node` and its ancestors, from the inside out.
fn in_record<'a>(node: Option<Node<'_, 'a>>, names: &'static Names) -> impl Iterator<Item = Cow<'a, str>> {
    let steps = node.into_iter().flat_map(Node::ancestors);
    steps.filter_map(move |step| tools::best(step.fields().filter(|field| field.is_scalar()), names)?.text())
}
