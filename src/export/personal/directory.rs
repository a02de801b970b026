//! The words that are known to be personal, and the search for every spelling of them.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use super::referent::Referent;
use super::tokens::{Token, Tokens};
use super::words::{is_used_as_name, is_whole, stands_alone};
use crate::decode::runs::widen;
use crate::detect::heuristics::appearance;

/// What may stand between the words of one name, number or address.
const JOINTS: &str = " ._-@+,/:()'’\u{A0}\u{3000}・";
const MAX_JOINT: usize = 3;
/// A shorter key can be a part of a random id by chance.
const MIN_IN_RANDOM: usize = 7;
/// This much on each side of a key is enough to tell a random id.
const MAX_ID: usize = 40;
/// A number this long is the same number however its digits are grouped.
const MIN_REGROUPED: usize = 9;

/// Where a word is replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Boundary {
    /// Even inside an identifier.
    Anywhere,
    /// Wherever no letter or digit touches it.
    Whole,
    /// It is short, so not where it could be a variable.
    Alone,
    /// It is a common word or an identifier, so only where it is used as a name.
    AsName,
}

struct KnownWord {
    referent: Referent,
    boundary: Boundary,
    /// Where its words start in its key. Only there may a copy have a gap, so `an ne` is not `Anne`.
    starts: Vec<usize>,
}

#[derive(Default)]
pub struct Directory {
    entries: BTreeMap<String, KnownWord>,
}

impl Directory {
    /// What a key was first entered as, it stays.
    pub fn add(&mut self, text: &str, referent: Referent, boundary: Boundary) {
        let Tokens { folded, list } = Tokens::of(text.as_bytes());
        if !folded.is_empty() {
            let entry =
                self.entries.entry(folded).or_insert(KnownWord { referent, boundary, starts: Vec::new() });
            entry.starts.extend(list.iter().map(|token| token.in_folded.start));
            entry.starts.sort_unstable();
            entry.starts.dedup();
        }
    }

    /// A part of a name that two people share is neither's, and gets a marker of its own.
    pub fn add_part(&mut self, text: &str, person: &Referent, boundary: Boundary) {
        let key = Tokens::of(text.as_bytes()).folded;
        match self.entries.get_mut(&key) {
            Some(entry) if entry.referent != *person && entry.referent.kind == person.kind => {
                entry.referent = Referent::new(&person.kind, key)
            }
            _ => self.add(text, person.clone(), boundary),
        }
    }

    pub fn referent_of(&self, key: &str) -> Option<&Referent> {
        self.entries.get(key).map(|entry| &entry.referent)
    }

    /// From left to right, the longest copy that starts after the last one.
    pub fn find(&self, text: &[u8]) -> Vec<(Range<usize>, Referent)> {
        let Tokens { folded, list } = Tokens::of(text);
        let mut found: Vec<(Range<usize>, Referent)> = Vec::new();
        for (place, token) in list.iter().enumerate() {
            if found.last().is_none_or(|(last, _)| last.end <= token.in_text.start) {
                found.extend(self.longest(text, &folded, &list[place..]));
            }
        }
        found
    }

    fn longest(&self, text: &[u8], folded: &str, tokens: &[Token]) -> Option<(Range<usize>, Referent)> {
        let first = tokens.first()?;
        let mut longest = None;
        let mut gaps = Vec::new();
        let mut end = first.in_text.start;
        for token in tokens {
            let joint = &text[end..token.in_text.start];
            if !joint.is_empty() {
                let is_joint =
                    str::from_utf8(joint).is_ok_and(|joint| joint.chars().all(|mark| JOINTS.contains(mark)));
                if !is_joint || joint.len() > MAX_JOINT {
                    break;
                }
                gaps.push(token.in_folded.start - first.in_folded.start);
            }
            end = token.in_text.end;
            let key = &folded[first.in_folded.start..token.in_folded.end];
            let next = self.entries.range::<str, _>((Bound::Included(key), Bound::Unbounded)).next();
            let Some((known, entry)) = next.filter(|(known, _)| known.starts_with(key)) else { break };
            let span = first.in_text.start..end;
            if known == key && entry.fits(key, &gaps) && entry.is_within_boundary(text, &span) {
                longest = Some((span, entry.referent.clone()));
            }
        }
        longest
    }
}

impl KnownWord {
    fn fits(&self, key: &str, gaps: &[usize]) -> bool {
        gaps.iter().all(|gap| self.starts.contains(gap))
            || key.len() >= MIN_REGROUPED && key.bytes().all(|byte| byte.is_ascii_digit())
    }

    fn is_within_boundary(&self, text: &[u8], span: &Range<usize>) -> bool {
        match self.boundary {
            Boundary::Anywhere => {
                let word = &text[widen(text, span.clone(), MAX_ID, |byte| byte.is_ascii_alphanumeric())];
                span.len() >= MIN_IN_RANDOM
                    || word.len() < span.len() + MIN_IN_RANDOM
                    || !appearance::is_random(word)
            }
            Boundary::Whole => is_whole(text, span),
            Boundary::Alone => stands_alone(text, span),
            Boundary::AsName => is_used_as_name(text, span),
        }
    }
}
