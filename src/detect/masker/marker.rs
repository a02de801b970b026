//! What takes a value's place.

use std::ops::Range;

use crate::decode::{EDGE, Layers};
use crate::detect::spot::Spot;
use crate::json::is_escaped;

/// `REDACTED_GITHUB_PAT`. Letters and underscores are safe in JSON, YAML, shell and URLs at any depth.
pub struct Marker {
    stem: String,
    /// Tells this marker from others of its rule.
    pub number: Option<u64>,
}

impl Marker {
    pub fn new(rule: &str, number: Option<u64>) -> Self {
        let name =
            rule.to_ascii_uppercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        Self { stem: format!("REDACTED_{name}"), number }
    }

    pub fn whole(&self) -> String {
        format!("{}{}", self.stem, self.suffix())
    }

    /// Whether `word` is this marker, even cut, padded or numbered.
    pub fn may_be(&self, word: &str) -> bool {
        let bare = word.trim_end_matches(|last: char| last == '_' || last.is_ascii_digit());
        word.starts_with(&self.stem) || self.stem.starts_with(bare)
    }

    fn suffix(&self) -> String {
        self.number.map(|number| format!("_{number}")).unwrap_or_default()
    }

    /// Padded or cut to `len` bytes.
    pub fn fitted(&self, len: usize) -> Vec<u8> {
        let suffix = self.suffix();
        let suffix = &suffix.as_bytes()[suffix.len().saturating_sub(len.saturating_sub(1))..];
        self.stem
            .bytes()
            .chain(std::iter::repeat(b'_'))
            .take(len - suffix.len())
            .chain(suffix.iter().copied())
            .collect()
    }

    /// Overwrites the value at `spot` in `block`. Returns the stretches that may have changed.
    pub fn stamp(&self, layers: &mut Layers, block: &mut [u8], spot: &Spot) -> Vec<Range<usize>> {
        let mut changed = Vec::new();
        for piece in &spot.pieces {
            let text = layers.text(spot.depth);
            let piece = whole_escapes(text, piece.clone());
            let digits = number_filler(text, &piece);
            let filler =
                |len| digits.clone().filter(|digits| digits.len() == len).unwrap_or_else(|| self.fitted(len));
            if !piece.is_empty() {
                changed.push(layers.overwrite(block, spot.depth, piece, filler));
            }
        }
        changed
    }
}

/// `spans` in order, with those that overlap joined.
pub fn union(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    let mut joined: Vec<Range<usize>> = Vec::with_capacity(spans.len());
    for span in spans {
        match joined.last_mut() {
            Some(last) if span.start < last.end => last.end = last.end.max(span.end),
            _ => joined.push(span),
        }
    }
    joined
}

/// Whether the value at `spot` is part of an object's key, where two equal markers would collide.
pub fn is_key(layers: &Layers, spot: &Spot) -> bool {
    let after = &layers.text(spot.depth)[spot.pieces[spot.pieces.len() - 1].end..];
    let quote = after.iter().take(200).position(|&byte| byte == b'"' || byte == EDGE);
    quote.is_some_and(|quote| after[quote + 1..].trim_ascii_start().starts_with(b":"))
}

/// A value seen in a layer whose escapes are still to be decoded must not take half of one with it.
fn whole_escapes(text: &[u8], piece: Range<usize>) -> Range<usize> {
    let skipped = match text[piece.start] {
        b'u' if is_escaped(text, piece.start) => 5,
        b'n' | b'r' | b't' | b'b' | b'f' | b'"' | b'/' | b'\\' if is_escaped(text, piece.start) => 1,
        _ => 0,
    };
    let dangling = is_escaped(text, piece.end) && text.get(piece.end) == Some(&b'"');
    (piece.start + skipped).min(piece.end)..piece.end - usize::from(dangling)
}

/// A JSON number, or a list of them, stays one.
fn number_filler(text: &[u8], piece: &Range<usize>) -> Option<Vec<u8>> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || b" .-".contains(byte);
    let value = &text[piece.clone()];
    let before = text[..piece.start]
        .iter()
        .rev()
        .take(200)
        .find(|byte| !is_numeric(byte) && !byte.is_ascii_whitespace());
    let after =
        text[piece.end..].iter().take(200).find(|byte| !is_numeric(byte) && !byte.is_ascii_whitespace());
    let is_number = value
        .iter()
        .all(|&byte| byte.is_ascii_digit() || b",.".contains(&byte) || byte == b' ' && value.contains(&b','));
    if !is_number || !matches!((before, after), (Some(b':' | b',' | b'['), Some(b',' | b'}' | b']'))) {
        return None;
    }
    let filler = |(at, &byte): (usize, &u8)| match byte {
        b'0'..=b'9' if !value.contains(&b',') => b'9',
        b'0'..=b'9' if at > 0 && value[at - 1].is_ascii_digit() => b' ',
        b'0'..=b'9' => b'0',
        _ => byte,
    };
    Some(value.iter().enumerate().map(filler).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_has_any_length_and_keeps_its_number() {
        let fitted = |number, len| String::from_utf8(Marker::new("github-pat", number).fitted(len)).unwrap();
        assert_eq!(fitted(None, 22), "REDACTED_GITHUB_PAT___");
        assert_eq!(fitted(Some(12), 11), "REDACTED_12");
        assert_eq!(fitted(Some(12345), 4), "R345");
    }

    #[test]
    fn a_number_stays_a_number() {
        assert_eq!(number_filler(b"[4731,2]", &(1..5)).unwrap(), b"9999");
        assert_eq!(number_filler(b"a 4731 b", &(2..6)), None);
    }
}
