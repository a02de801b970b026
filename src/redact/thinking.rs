//! Edited thinking with its old signature gets the next request refused, so the signature goes in the same write.
//!
//! What goes is filled with spaces, so that nothing moves. For an agent that cannot send unsigned thinking, the
//! block also becomes text:
//!
//! ```text
//! {"type":"thinking","thinking":"it is hunter22","signature":"EqQB"}
//! {"type":"text"    ,"text"    :"it is REDACTED"                   }
//! ```

use std::collections::BTreeSet;
use std::io::{self, BufRead};
use std::ops::Range;

use crate::catalog::{StoreFile, Thinking};
use crate::container::{Block, Edit, Place};
use crate::decode::Syntax;
use crate::json::{Node, NodeKind, Skeleton};
use crate::model::Origin;
use crate::transcript::{Labeller, keys};

/// Where providers' adapters keep a block's signature, if not beside its text.
const WRAPPERS: [&str; 3] = ["metadata", "providerOptions", "providerMetadata"];
const THINKING: &[u8] = b"\"thinking\"";
const TEXT: &[u8] = b"\"text\"";
/// A skeleton has at least this much of the start of each field.
const KNOWN_START: usize = 64;

/// A stretch of a skeleton, and what it is to start with. Spaces fill the rest.
type Blanking = (Range<usize>, &'static [u8]);

/// Adds to `edits`, which are in order, those that unsign each thinking block that they are in.
pub fn unsign(
    edits: &mut Vec<Edit>,
    text: &mut dyn BufRead,
    file: &StoreFile,
    place: &Place,
) -> io::Result<()> {
    let offsets: Vec<u64> = edits.iter().map(|edit| edit.span.start).collect();
    let mut added = Vec::new();
    Skeleton::of_each_record(text, &offsets, |record| added.extend(in_record(record, file, place)))?;
    added.sort_by_key(|edit: &Edit| edit.span.start);
    // A value inside a signature goes with it.
    edits.retain(|edit| {
        let next = added.partition_point(|unsigning| unsigning.span.end <= edit.span.start);
        added.get(next).is_none_or(|unsigning| unsigning.span.start > edit.span.start)
    });
    edits.extend(added);
    Ok(())
}

fn in_record(record: &Skeleton, file: &StoreFile, place: &Place) -> Vec<Edit> {
    let style = file.agent().map(|agent| agent.thinking).unwrap_or_default();
    let whole = Block::whole(&record.bytes, Syntax::Json, place.clone());
    let mut labeller = Labeller::new(file, &whole);
    let mut done = BTreeSet::new();
    let mut edits = Vec::new();
    for &at in &record.marks {
        if labeller.origin(at) != Origin::Thinking {
            continue;
        }
        let block =
            labeller.node(at).and_then(|text| text.ancestors().find(|node| node.kind() == NodeKind::Object));
        let Some(block) = block.filter(|block| done.insert(block.range().start)) else { continue };
        let in_text = |span: Range<usize>| record.offset_of(span.start)..record.offset_of(span.end - 1) + 1;
        for (span, start) in changes(&record.bytes, block, style) {
            let old = record.bytes[span.start..span.end.min(span.start + KNOWN_START)].to_vec();
            let span = in_text(span);
            let mut new = start.to_vec();
            new.resize((span.end - span.start) as usize, b' ');
            edits.push(Edit { span, old, new, unit: in_text(block.range()) });
        }
    }
    edits
}

fn changes(bytes: &[u8], block: Node<'_, '_>, style: Thinking) -> Vec<Blanking> {
    let wrapped = WRAPPERS.iter().filter_map(|key| block.field(key)).flat_map(Node::descendants);
    let signatures = block
        .fields()
        .chain(wrapped)
        .filter(|field| keys().signatures.has(field.key()) && field.kind() == NodeKind::String);
    let mut changes = Vec::new();
    for signature in signatures {
        remove(bytes, signature, &mut changes);
    }
    if let (Thinking::ToText, Some(kind), Some(thought)) =
        (style, block.field("type"), block.field("thinking"))
    {
        let words = [kind.range(), thought.key_range()].map(|word| word.start - 1..word.end + 1);
        // In a torn record, a word may lack its closing quote.
        if words.iter().all(|word| bytes.get(word.clone()) == Some(THINKING)) {
            changes.extend(words.map(|word| (word, TEXT)));
        }
    }
    changes
}

/// Blanks a string field and one of its commas, unless the field is torn.
fn remove(bytes: &[u8], field: Node<'_, '_>, changes: &mut Vec<Blanking>) {
    let span = field.key_range().start - 1..field.range().end + 1;
    if bytes.get(span.end - 1) != Some(&b'"') {
        return;
    }
    let is_there =
        |at: &usize| !bytes[*at].is_ascii_whitespace() && !changes.iter().any(|(gone, _)| gone.contains(at));
    let neighbours = [(span.end..bytes.len()).find(is_there), (0..span.start).rfind(is_there)];
    let comma = neighbours.into_iter().flatten().find(|&at| bytes[at] == b',');
    changes.push((span, b""));
    changes.extend(comma.map(|at| (at..at + 1, &b""[..])));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Outline;

    fn unsigned(record: &str, style: Thinking) -> String {
        let at = record.find("SECRET").unwrap();
        let outline = Outline::around(record.as_bytes(), at, true);
        let mut bytes = record.as_bytes().to_vec();
        for (span, start) in changes(record.as_bytes(), outline.node_at(at).parent().unwrap(), style) {
            bytes[span.clone()].fill(b' ');
            bytes[span][..start.len()].copy_from_slice(start);
        }
        String::from_utf8(bytes).unwrap().replace(' ', "")
    }

    #[test]
    fn signatures_go_with_one_comma_each_wherever_they_stand() {
        for record in [
            r#"{"signature":"a","thinkingSignature":"b","text":"SECRET"}"#,
            r#"{"signature":"a","text":"SECRET","thinkingSignature":"b"}"#,
            r#"{"text":"SECRET","signature":"a","thinkingSignature":"b"}"#,
        ] {
            assert_eq!(unsigned(record, Thinking::DropSignature), r#"{"text":"SECRET"}"#);
        }
    }

    #[test]
    fn a_torn_word_is_left() {
        let record = "{\"signature\":\"a\",\"thinking\":\"SECRET\",\"type\":\"thinking\n";
        assert_eq!(unsigned(record, Thinking::ToText), "{\"thinking\":\"SECRET\",\"type\":\"thinking\n");
    }
}
