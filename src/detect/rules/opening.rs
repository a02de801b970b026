//! What a rule's pattern has to start with, which is far quicker to work out and to test than the pattern itself.
//!
//! A prefix such as `test_` stands all over source code. Its pattern `[0-9a-f]{35}` opens with 35 hex digits, so a look at
//! a byte or two turns nearly every such place away, and most patterns are never compiled.

use regex_automata::util::syntax;
use regex_syntax::hir::{Class, ClassBytes, Hir, HirKind};

use crate::detect::pattern::byte_syntax;

/// Every match starts with `len` bytes of one class.
#[derive(Debug)]
pub struct Opening {
    is_in_class: Box<[bool; 256]>,
    len: usize,
}

impl Opening {
    /// `None` if the pattern starts in another way.
    pub fn of(pattern: &str) -> Option<Self> {
        let parsed = syntax::parse_with(pattern, &byte_syntax()).ok()?;
        let (class, len) = first_class(&parsed)?;
        let mut is_in_class = Box::new([false; 256]);
        for range in class.iter() {
            is_in_class[usize::from(range.start())..=usize::from(range.end())].fill(true);
        }
        Some(Self { is_in_class, len })
    }

    pub fn starts(&self, text: &[u8]) -> bool {
        text.get(..self.len)
            .is_some_and(|start| start.iter().all(|&byte| self.is_in_class[usize::from(byte)]))
    }
}

/// The class that every match starts with, and how many bytes of it there are at least.
fn first_class(pattern: &Hir) -> Option<(&ClassBytes, usize)> {
    match pattern.kind() {
        HirKind::Class(Class::Bytes(class)) => Some((class, 1)),
        HirKind::Capture(group) => first_class(&group.sub),
        HirKind::Concat(parts) => first_class(parts.first()?),
        HirKind::Repetition(repeated) => match repeated.sub.kind() {
            HirKind::Class(Class::Bytes(class)) => Some((class, repeated.min as usize)),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_opening_turns_away_only_what_its_pattern_would() {
        let opening = Opening::of("([0-9a-f]{4,8})@x").unwrap();
        assert!(opening.starts(b"09af") && !opening.starts(b"09a") && !opening.starts(b"09ag@x"));
        assert!(Opening::of("(?i)[a-f]{2}").unwrap().starts(b"aF"));
        assert!(Opening::of("[a-f]*x").unwrap().starts(b"x"));
        for pattern in ["[a-f]{4}|x", "(?:[a-f]{4})?x", "(?:[a-f]-){4}", "x[a-f]{4}"] {
            assert!(Opening::of(pattern).is_none(), "{pattern}");
        }
    }
}
