//! A value that must never be printed, and text from which every such value has been taken.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bstr::ByteSlice;
use serde::Serialize;

use super::Text;

const MASK: &str = "[REDACTED]";

/// A value that must never be printed. It has no `Display` and no `Serialize`, so doing that by
/// accident does not compile.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Secret(Arc<[u8]>);

impl Secret {
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    pub fn expose(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(…)")
    }
}

/// What kind of text is masked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextKind {
    /// A path, a name or a message. A password such as "admin" is left in it: a reader who knows the rest of the
    /// path could tell what was masked.
    Name,
    /// A piece of a conversation. Every known value goes, however short.
    Excerpt,
}

/// Implemented by the masker alone.
pub trait FindsSecrets {
    /// Where the secrets in `text` are, in order.
    fn find_secrets(&self, text: &[u8], kind: TextKind) -> Vec<Range<usize>>;
}

/// Text that has been through the masker. There is no other way to make one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Masked(Text);

impl Masked {
    /// `text[shown]` without its secrets. They are sought in all of `text`, so that none is missed for being cut.
    pub fn of(text: &[u8], shown: Range<usize>, kind: TextKind, masker: &impl FindsSecrets) -> Self {
        let mut masked = String::new();
        let mut done = shown.start;
        for span in masker.find_secrets(text, kind) {
            if span.end <= done || span.start >= shown.end {
                continue;
            }
            if span.start >= done || masked.is_empty() {
                masked += &text[done..span.start.max(done)].to_str_lossy();
                masked += MASK;
            }
            done = span.end.min(shown.end);
        }
        Self((masked + &text[done..shown.end].to_str_lossy()).into())
    }

    /// One line that shows a secret's place, with about `width` characters on each side.
    pub fn around_secret(before: &Self, after: &Self, width: usize) -> Self {
        let start = before.char_indices().rev().nth(width).map_or(0, |(at, _)| at);
        let end = after.char_indices().nth(width).map_or(after.len(), |(at, _)| at);
        let (start, end) = (
            mask_around(before, start).map_or(start, |it| it.start),
            mask_around(after, end).map_or(end, |it| it.end),
        );
        let line = [&before[start..], MASK, &after[..end]].concat();
        Self(line.split_whitespace().collect::<Vec<_>>().join(" ").into())
    }
}

/// The mask that a cut at `at` would part.
fn mask_around(text: &str, at: usize) -> Option<Range<usize>> {
    let mut masks = text.match_indices(MASK).map(|(start, _)| start..start + MASK.len());
    masks.find(|mask| mask.start < at && at < mask.end)
}

impl Deref for Masked {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Masked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
