//! The structure of a JSON record, without its contents. Torn and invalid records get the best outline there is.

use std::borrow::Cow;
use std::ops::Range;

use bstr::{BString, ByteSlice};
use memchr::{memchr, memchr_iter, memmem};

use super::walker::{JsonWalker, Lexeme, MAX_DEPTH};

/// An outline of this many nodes takes 28 MB, and ends there. A whole block has fewer.
const MAX_NODES: usize = 1 << 20;
/// A record has few fields, and a map with many must not slow each lookup.
pub const MAX_FIELDS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Object,
    Array,
    String,
    /// A number, `true`, `false` or `null`. Only one with a key is a node.
    Literal,
}

struct OutlineEntry {
    kind: NodeKind,
    /// Both without their quotes.
    key: Range<u32>,
    value: Range<u32>,
    parent: u32,
    /// The index after its last descendant.
    next: u32,
}

/// The values of one record, as places in its text.
pub struct Outline<'a> {
    pub text: &'a [u8],
    /// In the order of the text. The first stands for whatever encloses the record.
    entries: Vec<OutlineEntry>,
    /// Where the record is in the text.
    pub range: Range<usize>,
}

/// One value in an [`Outline`].
#[derive(Clone, Copy)]
pub struct Node<'o, 'a> {
    pub outline: &'o Outline<'a>,
    index: usize,
}

/// The last line break that a JSON record follows.
pub fn last_record_break(bytes: &[u8]) -> Option<usize> {
    memchr_iter(b'\n', bytes).rfind(|&newline| bytes.get(newline + 1) == Some(&b'{'))
}

/// The text of a JSON string, which is given with its quotes.
pub fn text_of(json: &[u8]) -> Option<String> {
    json.strip_prefix(b"\"")?;
    let bytes: BString = serde_json::from_slice(json).ok()?;
    // JavaScript writes half an emoji as `\ud83d`. That is three invalid bytes, and one character is lost.
    Some(bytes.to_str_lossy().replace("\u{FFFD}\u{FFFD}\u{FFFD}", "\u{FFFD}"))
}

impl<'a> Outline<'a> {
    /// A text that is one record.
    pub fn of(text: &'a [u8]) -> Self {
        Self::parse(text, 0..text.len(), MAX_DEPTH)
    }

    /// Only the outermost value and its own members, whatever is in those.
    pub fn shallow(text: &'a [u8]) -> Self {
        Self::parse(text, 0..text.len(), 1)
    }

    /// The record that holds `at`. `whole`: the text is the start of its stream, and so not inside a string.
    pub fn around(text: &'a [u8], at: usize, whole: bool) -> Self {
        let before = &text[..text.len().min(at + 1)];
        let mut start = last_record_break(before);
        if start.is_none() && !whole {
            start = memchr(b'\n', before).or_else(|| memmem::find(before, b"{\""));
        }
        let end = memmem::find(&text[at..], b"\n{").map_or(text.len(), |after| at + after);
        Self::parse(text, start.unwrap_or(0).min(at)..end, MAX_DEPTH)
    }

    /// The records of a text, from the last to the first.
    pub fn backwards(text: &'a [u8]) -> impl Iterator<Item = Self> {
        let ending_at = |end: usize| Some(Self::around(&text[..end], end.checked_sub(1)?, true));
        std::iter::successors(ending_at(text.len()), move |later| ending_at(later.range.start))
    }

    fn parse(text: &'a [u8], range: Range<usize>, max_depth: usize) -> Self {
        let (mut at, end) = (range.start, range.end);
        let mut outline = Self { text, entries: Vec::with_capacity(64), range };
        let mut open = vec![outline.add(NodeKind::Object, &mut (0..0), at..end, 0)];
        let (mut walker, mut key, mut previous) = (JsonWalker::default(), 0..0, Lexeme::Filler);
        while at < end && outline.is_whole() {
            let (lexeme, len) = walker.step(&text[at..end], max_depth);
            let (parent, last) = (open[open.len() - 1], outline.entries.len() - 1);
            match lexeme {
                Lexeme::Open if text[at] == b'{' => {
                    open.push(outline.add(NodeKind::Object, &mut key, at..end, parent))
                }
                Lexeme::Open => open.push(outline.add(NodeKind::Array, &mut key, at..end, parent)),
                Lexeme::Close => {
                    let closed = &mut outline.entries[parent];
                    (closed.value.end, closed.next) = (at as u32 + 1, last as u32 + 1);
                    open.pop();
                    if open.is_empty() {
                        // The text began inside something that has now ended.
                        open.push(outline.add(NodeKind::Object, &mut (0..0), at..end, last + 1));
                    }
                }
                Lexeme::StringStart => _ = outline.add(NodeKind::String, &mut key, at + 1..end, parent),
                Lexeme::StringEnd => outline.entries[last].value.end = at as u32,
                Lexeme::Colon if previous == Lexeme::StringEnd => {
                    key = outline.entries.pop().map_or(0..0, |string| string.value);
                }
                Lexeme::Filler if !key.is_empty() => {
                    let start = at + len - text[at..at + len].trim_ascii_start().len();
                    let word = text[start..at + len].trim_ascii_end();
                    if !word.is_empty() {
                        outline.add(NodeKind::Literal, &mut key, start..start + word.len(), parent);
                    }
                }
                _ => {}
            }
            if lexeme != Lexeme::Filler {
                previous = lexeme;
            }
            at += len;
        }
        for index in open {
            outline.entries[index].next = outline.entries.len() as u32;
        }
        outline
    }

    /// Uses up the key, and returns the new entry's index.
    fn add(&mut self, kind: NodeKind, key: &mut Range<u32>, value: Range<usize>, parent: usize) -> usize {
        let (index, key, value) =
            (self.entries.len(), std::mem::take(key), value.start as u32..value.end as u32);
        self.entries.push(OutlineEntry { kind, key, value, parent: parent as u32, next: index as u32 + 1 });
        index
    }

    /// Otherwise the record has too many values, and the later ones are missing.
    pub fn is_whole(&self) -> bool {
        self.entries.len() < MAX_NODES
    }

    /// The record's outermost value. For a text that has none, it is an empty object.
    pub fn root(&self) -> Node<'_, 'a> {
        Node { outline: self, index: usize::from(self.entries.len() > 1) }
    }

    /// The innermost node whose key or value holds `at`.
    pub fn node_at(&self, at: usize) -> Node<'_, 'a> {
        let index = self.entries.partition_point(|entry| entry.start() <= at).saturating_sub(1);
        let last = Node { outline: self, index };
        last.ancestors().find(|node| at < node.range().end).unwrap_or(last)
    }

    /// All of them, in the order of the text.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_, 'a>> + Clone {
        (0..self.entries.len()).map(|index| Node { outline: self, index })
    }
}

impl OutlineEntry {
    fn start(&self) -> usize {
        (if self.key.is_empty() { self.value.start } else { self.key.start }) as usize
    }
}

impl<'o, 'a> Node<'o, 'a> {
    fn entry(self) -> &'o OutlineEntry {
        &self.outline.entries[self.index]
    }

    pub fn kind(self) -> NodeKind {
        self.entry().kind
    }

    /// Where the value is, without a string's quotes.
    pub fn range(self) -> Range<usize> {
        self.entry().value.start as usize..self.entry().value.end as usize
    }

    /// Where the value is, with a string's quotes.
    pub fn json_range(self) -> Range<usize> {
        let quote = usize::from(self.kind() == NodeKind::String);
        self.range().start - quote..self.outline.range.end.min(self.range().end + quote)
    }

    pub fn key_range(self) -> Range<usize> {
        self.entry().key.start as usize..self.entry().key.end as usize
    }

    /// Empty for an item of a list.
    pub fn key(self) -> &'a [u8] {
        &self.outline.text[self.key_range()]
    }

    /// The value as it is spelled.
    pub fn raw(self) -> &'a [u8] {
        &self.outline.text[self.range()]
    }

    pub fn is_scalar(self) -> bool {
        matches!(self.kind(), NodeKind::String | NodeKind::Literal)
    }

    /// What a string or a literal says, unless it is empty or `null`.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match (self.kind(), self.raw()) {
            (NodeKind::Object | NodeKind::Array, _) | (NodeKind::Literal, b"null") | (_, b"") => None,
            (_, raw) if raw.contains(&b'\\') => text_of(&[b"\"", raw, b"\""].concat()).map(Cow::Owned),
            (_, raw) => Some(raw.to_str_lossy()),
        }
    }

    pub fn parent(self) -> Option<Self> {
        let index = self.entry().parent as usize;
        (index != self.index).then_some(Self { index, ..self })
    }

    /// From itself outwards.
    pub fn ancestors(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(Some(self), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let within = move |index| (index < self.entry().next as usize).then_some(Self { index, ..self });
        std::iter::successors(within(self.index + 1), move |child| within(child.entry().next as usize))
    }

    /// The first fields of an object.
    pub fn fields(self) -> impl Iterator<Item = Self> + Clone {
        self.children().take(if self.kind() == NodeKind::Object { MAX_FIELDS } else { 0 })
    }

    pub fn field(self, key: &str) -> Option<Self> {
        self.fields().find(|field| field.key() == key.as_bytes())
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> + Clone {
        (self.index + 1..self.entry().next as usize).map(move |index| Self { index, ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_around(text: &str, word: &str) -> Vec<String> {
        let at = text.find(word).unwrap();
        let outline = Outline::around(text.as_bytes(), at, true);
        let keys = outline.node_at(at).ancestors().map(|node| node.key().to_str_lossy().into_owned());
        keys.filter(|key| !key.is_empty()).collect()
    }

    #[test]
    fn a_string_is_known_by_the_keys_around_it_even_in_a_torn_record() {
        let text = "{\"a\":{\"torn\":\"one\n{\"message\":{\"other\":[1,\"}\"],\"content\":[{\"text\":\"two";
        assert_eq!(keys_around(text, "one"), ["torn", "a"]);
        assert_eq!(keys_around(text, "two"), ["text", "content", "message"]);
        assert_eq!(Outline::backwards(text.as_bytes()).count(), 2);
    }
}
