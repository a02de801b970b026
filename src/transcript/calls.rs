//! Which tool a string belongs to, and what that tool was asked to do.

use std::ops::Range;

use memchr::memmem;

use super::vocabulary::keys;
use crate::json::{Node, NodeKind, Outline};
use crate::model::{Call, Text};

/// How much of a command is shown.
const MAX_SHOWN: usize = 300;
/// How much is kept. The masker needs what follows the part that is shown, to know a secret that is cut there.
const MAX_KEPT: usize = 1000;
/// How many nodes of a call are searched for its name and command.
const MAX_CALL_NODES: usize = 60;
/// A longer string is no tool's name.
const MAX_NAME: usize = 80;
/// A call is nearly always this close before its answer, so that much is searched first.
const USUAL_DISTANCE: usize = 16 << 10;
/// An agent names a call's id a few times before its answer, as it reports progress.
const MAX_MENTIONS: usize = 6;

/// The call that `node` is part of. It is empty if there is none.
pub fn around(node: Node<'_, '_>) -> Call {
    // The outermost counts: further in, a "name" is one of the tool's own arguments.
    node.ancestors().filter(|step| name_of(*step).is_some()).last().map(describe).unwrap_or_default()
}

/// The field that ties the output at `node` to its call, if the record has one for that purpose.
pub fn id_of<'o, 'a>(node: Node<'o, 'a>) -> Option<Node<'o, 'a>> {
    let nearest = node.ancestors().find_map(|step| keys().call.best(step.fields()));
    nearest.or_else(|| keys().call.best(node.outline.nodes().take(MAX_CALL_NODES)))
}

/// A command that is repeated beside the output at `node`.
pub fn command_beside(node: Node<'_, '_>) -> Option<Call> {
    node.ancestors().find_map(|step| command_in(step.fields().filter(|field| field.key() != b"path")))
}

/// The call with this id that starts in `text` before `end`. Its offset counts from the start of `text`.
pub fn find(id: &[u8], text: &[u8], end: usize, known: Option<&Outline<'_>>) -> Option<Call> {
    let quoted = [b"\"", id, b"\""].concat();
    let finder = memmem::Finder::new(&quoted);
    [end.saturating_sub(USUAL_DISTANCE), 0].into_iter().find_map(|start| {
        let mentions = finder.find_iter(&text[start..end]).take(MAX_MENTIONS).map(|at| start + at + 1);
        let calls = mentions.filter_map(|at| match known {
            Some(outline) if outline.range.contains(&at) => with_id(outline.node_at(at)),
            _ => with_id(Outline::around(text, at, true).node_at(at)),
        });
        calls.max_by_key(|call| call.command.is_some())
    })
}

/// The call that has `id` as one of its fields.
pub fn with_id(id: Node<'_, '_>) -> Option<Call> {
    let call = id.parent().filter(|call| name_of(*call).is_some())?;
    Some(Call { offset: Some(id.outline.root().range().start as u64), ..describe(call) })
}

fn name_of<'o, 'a>(call: Node<'o, 'a>) -> Option<Node<'o, 'a>> {
    let wrapped = ["function", "toolCall"].into_iter().filter_map(|key| call.field(key));
    let mut objects =
        [call].into_iter().chain(wrapped.flat_map(|it| [Some(it), it.field("value")]).flatten());
    objects.find_map(|object| keys().tool.best(object.fields().filter(|it| it.kind() == NodeKind::String)))
}

/// What a call says of itself. It may be a record, a part of one, or a hook's event.
pub fn describe(call: Node<'_, '_>) -> Call {
    let inside = call.descendants().take(MAX_CALL_NODES);
    // The arguments may be JSON inside a string.
    let arguments = keys().arguments.best(inside.clone());
    let quoted = arguments.and_then(Node::text);
    let unquoted = || command_in(Outline::of(quoted.as_ref()?.as_bytes()).nodes().take(MAX_CALL_NODES));
    Call {
        tool: name_of(call)
            .and_then(Node::text)
            .filter(|name| name.len() <= MAX_NAME)
            .map(|name| name.as_ref().into()),
        arguments: arguments.map(|node| start_of(quoted.as_ref().map_or(node.raw(), |text| text.as_bytes()))),
        ..command_in(inside).or_else(unquoted).unwrap_or_default()
    }
}

/// A call that has only its command, or else its file.
fn command_in<'o, 'a: 'o>(nodes: impl Iterator<Item = Node<'o, 'a>> + Clone) -> Option<Call> {
    let nodes = nodes.filter(|node| node.kind() != NodeKind::Object);
    let command = keys().command.best(nodes.clone()).or_else(|| keys().file.best(nodes))?;
    let is_file = keys().file.has(command.key());
    let words: Vec<_> = command.children().filter_map(Node::text).collect();
    let command = match words.as_slice() {
        [] => command.text()?,
        [_shell, flag, script] if flag.starts_with('-') && flag.ends_with('c') => script.clone(),
        words => words.join(" ").into(),
    };
    Some(Call {
        command: Some(command[..command.floor_char_boundary(MAX_KEPT)].into()),
        is_file,
        ..Call::default()
    })
}

fn start_of(text: &[u8]) -> Text {
    String::from_utf8_lossy(&text[..text.len().min(MAX_SHOWN)]).into()
}

/// The part of a command that is shown: all of it, or up to a space.
pub fn shown_part(command: &str) -> Option<Range<usize>> {
    if command.len() <= MAX_SHOWN {
        return Some(0..command.len());
    }
    Some(0..command.as_bytes()[..MAX_SHOWN].iter().rposition(u8::is_ascii_whitespace)?)
}
