//! The run of bytes with which every match of a pattern starts.
//!
//! `test_` is the prefix of two kinds of key, and of every test's name. Both patterns start with 30 or more letters
//! and digits, so the second underscore of `test_reads_a_file` settles the matter before either is compiled or run.

use regex_automata::util::syntax;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::byte_syntax;
use crate::decode::lanes::ByteSet;

/// The default is empty, and so fits any text.
#[derive(Debug, Default)]
pub struct Lead {
    bytes: ByteSet,
    len: usize,
}

impl Lead {
    pub fn of(pattern: &str) -> Self {
        let parsed = syntax::parse_with(pattern, &byte_syntax());
        parsed.ok().and_then(|parsed| Self::at_start_of(&parsed)).unwrap_or_default()
    }

    fn at_start_of(pattern: &Hir) -> Option<Self> {
        match pattern.kind() {
            HirKind::Concat(parts) => Self::at_start_of(parts.first()?),
            HirKind::Capture(group) => Self::at_start_of(&group.sub),
            HirKind::Repetition(repeated) => match repeated.sub.kind() {
                HirKind::Class(Class::Bytes(class)) if class.is_ascii() => {
                    let bytes: Vec<u8> = class.iter().flat_map(|range| range.start()..=range.end()).collect();
                    Some(Self { bytes: ByteSet::of(&bytes), len: repeated.min as usize })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The first byte of `text` that keeps it from starting with the run.
    pub fn misfit(&self, text: &[u8]) -> Option<u8> {
        text.iter().take(self.len).copied().find(|&byte| !self.bytes.has(byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_every_match_starts_with_is_asked_for() {
        for (pattern, text, misfit) in [
            ("[a-f]{4,}x", "abc_def", Some(b'_')),
            ("([a-f]{4})x", "abcg", Some(b'g')),
            ("[a-f]{4,}x", "abcd_", None),
            ("(?i)[a-f]{4}", "ABCD", None),
            ("[a-f]{4}|_", "_", None),
            ("(?:[a-f]{4})?_", "_", None),
            ("[^ ]{4}", "éé", None),
        ] {
            assert_eq!(Lead::of(pattern).misfit(text.as_bytes()), misfit, "{pattern}");
        }
    }
}
