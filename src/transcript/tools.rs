//! Which tool a string belongs to, and what that tool was asked to do.

use std::ops::Range;

use memchr::memmem;

use super::outline::{Kind, Node, Outline};
use super::vocabulary::{Names, keys};
use crate::model::Text;

/// How much of a command is shown.
const MAX_SHOWN: usize = 300;
/// How much is kept. The masker needs what follows the part that is shown, to know a secret that is cut there.
const MAX_KEPT: usize = 1000;
/// How many nodes of a call are searched for its name and command.
const MAX_CALL_NODES: usize = 60;

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub tool: Option<Text>,
    pub command: Option<Text>,
}

/// The call that `node` is part of, or the earlier one in `text` that it answers.
pub fn call_of(text: &[u8], outline: &Outline<'_>, node: Node<'_, '_>) -> Call {
    // Outermost first: further in, a "name" is one of the tool's own arguments.
    let mut way: Vec<_> = node.ancestors().collect();
    way.reverse();
    let own =
        way.iter().find(|step| name_of(**step).is_some()).map(|&call| describe(call)).unwrap_or_default();
    if own.command.is_some() {
        return own;
    }
    let nearest = node.ancestors().find_map(|step| best(step.fields(), &keys().call));
    let id = nearest
        .or_else(|| best(outline.nodes().take(MAX_CALL_NODES), &keys().call))
        .or_else(|| node.ancestors().find_map(|step| step.field("id")));
    let first_mention = id.filter(|id| id.kind() == Kind::String && id.raw().len() >= 2).and_then(|id| {
        let quoted = &text[id.range().start - 1..text.len().min(id.range().end + 1)];
        let finder = memmem::Finder::new(quoted);
        let within = |reach: usize| {
            let start = id.range().start.saturating_sub(reach);
            let mentions = finder.find_iter(&text[start..id.range().start]).take(6);
            mentions
                .filter_map(|at| call_at(text, outline, start + at + 1))
                .max_by_key(|call| call.command.is_some())
        };
        // A call is nearly always just before its answer.
        within(16 << 10).or_else(|| within(usize::MAX))
    });
    let earlier = first_mention.unwrap_or_default();
    let beside =
        || node.ancestors().find_map(|step| command_in(step.fields().filter(|field| field.key() != b"path")));
    Call { tool: own.tool.or(earlier.tool), command: earlier.command.or_else(beside) }
}

fn call_at(text: &[u8], known: &Outline<'_>, at: usize) -> Option<Call> {
    let parsed;
    let outline = if known.range.contains(&at) {
        known
    } else {
        parsed = Outline::around(text, at, true);
        &parsed
    };
    Some(describe(outline.node_at(at).parent()?)).filter(|call| call.tool.is_some())
}

fn name_of<'o, 'a>(call: Node<'o, 'a>) -> Option<Node<'o, 'a>> {
    let named = |object: Node<'o, 'a>| {
        best(object.fields().filter(|field| field.kind() == Kind::String), &keys().tool)
    };
    named(call).or_else(|| ["function", "toolCall"].iter().find_map(|key| named(call.field(key)?)))
}

fn describe(call: Node<'_, '_>) -> Call {
    let inside = call.descendants().take(MAX_CALL_NODES);
    let from_string = || {
        let arguments =
            best(inside.clone().filter(|node| node.kind() == Kind::String), &keys().arguments)?.text()?;
        command_in(Outline::around(arguments.as_bytes(), 0, true).nodes().take(MAX_CALL_NODES))
    };
    let tool =
        name_of(call).and_then(Node::text).filter(|name| name.len() <= 80).map(|name| name.as_ref().into());
    Call { tool, command: command_in(inside.clone()).or_else(from_string) }
}

fn command_in<'o, 'a: 'o>(nodes: impl Iterator<Item = Node<'o, 'a>>) -> Option<Text> {
    let command = best(nodes.filter(|node| node.kind() != Kind::Object), &keys().command)?;
    let words: Vec<_> = command.children().filter_map(Node::text).collect();
    let command = match words.as_slice() {
        [] => command.text()?,
        [_shell, flag, script] if flag.starts_with('-') && flag.ends_with('c') => script.clone(),
        words => words.join(" ").into(),
    };
    Some(command[..command.floor_char_boundary(MAX_KEPT)].into())
}

/// The part of a command that is shown: all of it, or up to a space.
pub fn shown_part(command: &str) -> Option<Range<usize>> {
    if command.len() <= MAX_SHOWN {
        return Some(0..command.len());
    }
    Some(0..command.as_bytes()[..MAX_SHOWN].iter().rposition(u8::is_ascii_whitespace)?)
}

/// Of `nodes`, the one whose key comes first in `names`.
pub fn best<'o, 'a: 'o>(nodes: impl Iterator<Item = Node<'o, 'a>>, names: &Names) -> Option<Node<'o, 'a>> {
    nodes
        .filter_map(|node| Some((names.rank(node.key())?, node)))
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, node)| node)
}
