//! The structure of a JSON record, without its contents. Torn and invalid records get the best outline there is.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr2_iter, memmem};

use crate::container::last_record_break;

/// Deeper brackets are passed over. They are still scanned, and labelled by what is around them.
const MAX_DEPTH: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Object,
    Array,
    String,
    Literal,
}

struct OutlineEntry {
    kind: Kind,
    /// Both without their quotes.
    key: Range<u32>,
    value: Range<u32>,
    parent: u32,
    /// The index after its last descendant.
    next: u32,
}

pub struct Outline<'a> {
    pub(super) text: &'a [u8],
    /// In the order of the text. The first stands for whatever encloses the record.
    entries: Vec<OutlineEntry>,
    pub range: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Node<'o, 'a> {
    outline: &'o Outline<'a>,
    index: usize,
}

impl<'a> Outline<'a> {
    /// The record that holds `at`. `whole`: the text is the start of its stream, and so not inside a string.
    pub fn around(text: &'a [u8], at: usize, whole: bool) -> Self {
        let before = &text[..text.len().min(at + 1)];
        let first_line = || {
            if whole { None } else { memchr::memchr(b'\n', before).or_else(|| memmem::find(before, b"{\"")) }
        };
        let start = last_record_break(before).or_else(first_line).unwrap_or(0).min(at);
        let end = memmem::find(&text[at..], b"\n{").map_or(text.len(), |after| at + after);
        let mut outline = Self { text, entries: Vec::with_capacity(64), range: start..end };
        outline.parse();
        outline
    }

    fn parse(&mut self) {
        let (text, mut at) = (&self.text[..self.range.end], self.range.start);
        let mut open = vec![0];
        let mut skipped = 0;
        let mut key = 0..0;
        self.add(Kind::Object, 0..0, at..text.len(), 0);
        while let Some(&byte) = text.get(at) {
            let parent = open[open.len() - 1];
            match byte {
                b'{' | b'[' if open.len() >= MAX_DEPTH => skipped += 1,
                b'{' | b'[' => {
                    open.push(self.entries.len());
                    self.add(
                        if byte == b'{' { Kind::Object } else { Kind::Array },
                        std::mem::take(&mut key),
                        at..text.len(),
                        parent,
                    );
                }
                b'}' | b']' if skipped > 0 => skipped -= 1,
                b'}' | b']' => {
                    let next = self.entries.len() as u32;
                    let closed = &mut self.entries[parent];
                    (closed.value.end, closed.next) = (at as u32 + 1, next);
                    open.pop();
                    if open.is_empty() {
                        // The text began inside something that has now ended.
                        open.push(self.entries.len());
                        self.add(Kind::Object, 0..0, at..text.len(), open[0]);
                    }
                }
                b'"' => {
                    let string = at + 1..string_end(text, at + 1);
                    at = string.end;
                    match text.get(at + 1..).map(<[u8]>::trim_ascii_start) {
                        Some([b':', ..]) => key = string,
                        _ => self.add(Kind::String, std::mem::take(&mut key), string, parent),
                    }
                }
                b'-' | b'0'..=b'9' | b't' | b'f' | b'n' if !key.is_empty() => {
                    let end = at
                        + text[at..]
                            .iter()
                            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
                            .count();
                    self.add(Kind::Literal, std::mem::take(&mut key), at..end, parent);
                    at = end - 1;
                }
                b' ' => at += text[at + 1..].iter().take_while(|&&byte| byte == b' ').count(),
                _ => {}
            }
            at += 1;
        }
        let next = self.entries.len() as u32;
        for index in open {
            self.entries[index].next = next;
        }
    }

    fn add(&mut self, kind: Kind, key: Range<usize>, value: Range<usize>, parent: usize) {
        let narrow = |range: Range<usize>| range.start as u32..range.end as u32;
        let next = self.entries.len() as u32 + 1;
        self.entries.push(OutlineEntry {
            kind,
            key: narrow(key),
            value: narrow(value),
            parent: parent as u32,
            next,
        });
    }

    /// The innermost node whose key or value holds `at`.
    pub fn node_at(&self, at: usize) -> Node<'_, 'a> {
        let start =
            |entry: &OutlineEntry| if entry.key.is_empty() { entry.value.start } else { entry.key.start };
        let index = self.entries.partition_point(|entry| start(entry) as usize <= at).saturating_sub(1);
        let last = Node { outline: self, index };
        last.ancestors().find(|node| at < node.range().end).unwrap_or(last)
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_, 'a>> {
        (0..self.entries.len()).map(|index| Node { outline: self, index })
    }
}

/// A raw line break ends a torn string.
fn string_end(text: &[u8], start: usize) -> usize {
    let is_escaped =
        |at: usize| text[start..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    let mut ends = memchr2_iter(b'"', b'\n', &text[start..]).map(|at| start + at);
    ends.find(|&at| !is_escaped(at)).unwrap_or(text.len())
}

impl<'o, 'a> Node<'o, 'a> {
    fn entry(self) -> &'o OutlineEntry {
        &self.outline.entries[self.index]
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn range(self) -> Range<usize> {
        self.entry().value.start as usize..self.entry().value.end as usize
    }

    pub fn key_range(self) -> Range<usize> {
        self.entry().key.start as usize..self.entry().key.end as usize
    }

    pub fn key(self) -> &'a [u8] {
        &self.outline.text[self.key_range()]
    }

    /// The value as it is spelled.
    pub fn raw(self) -> &'a [u8] {
        &self.outline.text[self.range()]
    }

    pub fn is_scalar(self) -> bool {
        matches!(self.kind(), Kind::String | Kind::Literal)
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let raw = str::from_utf8(self.raw())
            .ok()
            .filter(|raw| self.is_scalar() && !raw.is_empty() && *raw != "null")?;
        if raw.contains('\\') {
            serde_json::from_str::<String>(&format!("\"{raw}\"")).ok().map(Cow::Owned)
        } else {
            Some(raw.into())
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
        let within =
            move |index: usize| (index < self.entry().next as usize).then_some(Self { index, ..self });
        std::iter::successors(within(self.index + 1), move |child| within(child.entry().next as usize))
    }

    /// The first fields of an object. A record has few, and a map with many must not slow each lookup.
    pub fn fields(self) -> impl Iterator<Item = Self> + Clone {
        self.children().take(if self.kind() == Kind::Object { 64 } else { 0 })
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
        let keys =
            outline.node_at(at).ancestors().map(|node| String::from_utf8_lossy(node.key()).into_owned());
        keys.filter(|key| !key.is_empty()).collect()
    }

    #[test]
    fn a_string_is_known_by_the_keys_around_it_even_in_a_torn_record() {
        let text = "{\"a\":{\"torn\":\"one\n{\"message\":{\"other\":[1,\"}\"],\"content\":[{\"text\":\"two";
        assert_eq!(keys_around(text, "one"), ["torn", "a"]);
        assert_eq!(keys_around(text, "two"), ["text", "content", "message"]);
    }
}
