//! Edited thinking with its old signature gets the next request refused, so the signature goes first.

use std::ops::Range;

use crate::catalog::Thinking;
use crate::label::{Kind, Node, keys};

/// Where providers' adapters keep a block's signature, if not beside its text.
const WRAPPERS: [&str; 3] = ["metadata", "providerOptions", "providerMetadata"];

/// Unsigns the thinking block that holds `text`, padding with JSON white space so that nothing moves.
/// Returns the stretches of `bytes` that changed, in the order in which they are to be written.
pub fn unsign(bytes: &mut [u8], text: Node<'_, '_>, style: Thinking) -> Vec<Range<usize>> {
    let Some(block) = text.ancestors().find(|node| node.kind() == Kind::Object) else { return Vec::new() };
    let wrapped = WRAPPERS.iter().filter_map(|key| block.field(key)).flat_map(Node::descendants);
    let signatures = block
        .fields()
        .chain(wrapped)
        .filter(|field| keys().signatures.has(field.key()) && field.kind() == Kind::String);
    let mut changed: Vec<Range<usize>> =
        signatures.filter_map(|signature| remove(bytes, signature)).collect();

    let is_thinking =
        |kind: &Node<'_, '_>| style == Thinking::ToText && kind.raw() == b"thinking" && !changed.is_empty();
    if let (Some(kind), Some(thought)) = (block.field("type").filter(is_thinking), block.field("thinking")) {
        let words = [kind.range(), thought.key_range()].map(|word| word.start..word.end + 1);
        words.iter().for_each(|word| bytes[word.clone()].copy_from_slice(b"text\"    "));
        // Renamed apart, the block would for a moment be of neither kind.
        let adjacent = words[1].start.checked_sub(words[0].end).is_some_and(|gap| gap < 64);
        if adjacent { changed.push(words[0].start..words[1].end) } else { changed.extend(words) }
    }
    changed
}

/// Blanks a string field and one of its commas. `None` if it is torn, or already gone.
fn remove(bytes: &mut [u8], field: Node<'_, '_>) -> Option<Range<usize>> {
    let (start, end) = (field.key_range().start - 1, field.range().end + 1);
    (bytes[start] == b'"' && bytes.get(end - 1) == Some(&b'"')).then_some(())?;
    let after = end + bytes[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
    let before = bytes[..start].iter().rposition(|byte| !byte.is_ascii_whitespace())?;
    let span = match (bytes[before], bytes[after]) {
        (_, b',') => start..after + 1,
        (b',', _) => before..end,
        _ => start..end,
    };
    bytes[span.clone()].iter_mut().filter(|byte| !byte.is_ascii_whitespace()).for_each(|byte| *byte = b' ');
    Some(span)
}
