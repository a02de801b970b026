//! What was said in a record, in the same terms for every agent.

use bstr::ByteSlice;
use serde_json::Value;

use crate::catalog::{Dialogue, TurnShape};
use crate::json::{Node, NodeKind};
use crate::model::Origin;

/// Where agents put the text of a part or of a tool's result.
const TEXT_FIELDS: [&str; 6] = ["text", "output", "content", "functionResponse", "response", "error"];
/// Longer JSON is shown as it was written, because indenting it can take forty times its size in memory.
const MAX_INDENTED: usize = 1 << 20;

/// Where a record holds one thing that was said.
#[derive(Clone, Copy)]
pub struct Utterance<'o, 'a> {
    pub shape: &'o TurnShape,
    pub record: Node<'o, 'a>,
    /// What the shape's paths start from: the record, or an item of its list.
    pub item: Node<'o, 'a>,
    pub said: Node<'o, 'a>,
}

/// A log's line, or else a whole document and then each record in its list.
pub fn records_in<'o, 'a>(
    dialogue: &Dialogue,
    whole: Node<'o, 'a>,
) -> impl Iterator<Item = Node<'o, 'a>> + use<'o, 'a> {
    [whole].into_iter().chain(dialogue.records.field(whole).into_iter().flat_map(Node::children))
}

/// In the order in which they were said.
pub fn utterances<'o, 'a>(dialogue: &'o Dialogue, record: Node<'o, 'a>) -> Vec<Utterance<'o, 'a>> {
    let mut found = Vec::new();
    for shape in dialogue.turns.iter().filter(|shape| shape.when.holds_of(record)) {
        let items = match shape.each.field(record) {
            _ if shape.each.0.is_empty() => vec![record],
            Some(list) if list.kind() == NodeKind::Array => list.children().collect(),
            // A message that is only text may be a string instead of a list of parts.
            Some(said) if said.kind() == NodeKind::String && is_for_plain_text(shape) => {
                found.push((0, Utterance { shape, record, item: record, said }));
                continue;
            }
            _ => continue,
        };
        for (place, item) in items.into_iter().enumerate().filter(|(_, item)| shape.only.holds_of(*item)) {
            found.extend(shape.text.field(item).map(|said| (place, Utterance { shape, record, item, said })));
        }
    }
    found.sort_by_key(|(place, _)| *place);
    found.into_iter().map(|(_, utterance)| utterance).collect()
}

fn is_for_plain_text(shape: &TurnShape) -> bool {
    let part = crate::json::Outline::of(br#"{"type":"text","text":"some"}"#);
    shape.only.holds_of(part.root()) && shape.text.field(part.root()).is_some()
}

/// The utterance that `node` is part of.
pub fn utterance_around<'o, 'a>(dialogue: &'o Dialogue, node: Node<'o, 'a>) -> Option<Utterance<'o, 'a>> {
    let is_listed = |step: &Node<'o, 'a>| {
        let list = dialogue.records.field(node.outline.root());
        step.parent().zip(list).is_some_and(|(parent, list)| parent.range() == list.range())
    };
    let record = node.ancestors().find(is_listed).unwrap_or(node.outline.root());
    utterances(dialogue, record).into_iter().find(|it| it.said.json_range().contains(&node.range().start))
}

impl Utterance<'_, '_> {
    /// As a person would read it.
    pub fn text(&self) -> String {
        match (self.shape.speaker, self.said.kind()) {
            (Origin::ToolInput, NodeKind::Object) => indented(self.said),
            _ => readable(self.said),
        }
    }
}

/// A part with no text, such as an image, is named by its type.
fn readable(node: Node<'_, '_>) -> String {
    match node.kind() {
        NodeKind::String | NodeKind::Literal => node.text().unwrap_or_default().into_owned(),
        NodeKind::Array => Vec::from_iter(node.children().map(readable)).join("\n"),
        NodeKind::Object => {
            match (
                TEXT_FIELDS.iter().find_map(|key| node.field(key)),
                node.field("type").and_then(Node::text),
            ) {
                (Some(inner), _) => readable(inner),
                (None, Some(kind)) => format!("[{kind}]"),
                (None, None) if node.field("inlineData").is_some() => "[image]".to_owned(),
                (None, None) => indented(node),
            }
        }
    }
}

fn indented(node: Node<'_, '_>) -> String {
    let value = (node.raw().len() <= MAX_INDENTED).then(|| serde_json::from_slice::<Value>(node.raw()).ok());
    value.flatten().map_or_else(|| node.raw().to_str_lossy().into_owned(), |value| format!("{value:#}"))
}
