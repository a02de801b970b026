//! What a field or a column is called, and where such a label stands around one of its anchors.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

use crate::decode::EDGE;
use crate::decode::runs::run_start;
use crate::detect::pattern::{Use, regex_of};

/// How far a label may go on after its anchor.
const MAX_TAIL: usize = 32;

/// Some labels, in any case and however their words are joined, and `passport no.` or `phone2` too.
#[derive(Debug, Clone)]
pub struct Labels {
    pattern: Regex,
    /// The length of the longest. No label starts further than this before its anchor.
    longest: usize,
    /// For each byte in lower case, whether a label starts with it. The pattern is tried only there.
    initials: [bool; 256],
}

impl Labels {
    pub fn new(labels: &[String]) -> Result<Self> {
        const JOINT: &str = "[ _.-]?";
        const ENDING: &str = r"number|num\b|no\b\.?|nr\b\.?|#|\d\b";
        let mut spellings: Vec<String> =
            labels.iter().map(|label| regex::escape(label).replace(' ', JOINT)).collect();
        spellings.sort_by_key(|spelling| Reverse(spelling.len()));
        let pattern = format!("(?i)(?:{})(?:{JOINT}(?:{ENDING}))?", spellings.join("|"));
        let mut initials = [false; 256];
        for initial in labels.iter().filter_map(|label| label.trim_start().bytes().next()) {
            initials[usize::from(initial.to_ascii_lowercase())] = true;
        }
        Ok(Self {
            initials,
            pattern: regex_of(&[pattern], Use::Match)?,
            longest: labels.iter().map(String::len).max().unwrap_or(0),
        })
    }

    /// The label that holds `anchor`. It starts a word, as in `userBirthDate`, and is no part of one, as in `flat`.
    pub fn around(&self, text: &[u8], anchor: Range<usize>) -> Option<Range<usize>> {
        let earliest = run_start(text, anchor.start, self.longest, |byte| byte >= b' ' && byte != EDGE);
        let end = text.len().min(anchor.end + MAX_TAIL);
        let label_from =
            |start| self.pattern.search(&Input::new(text).range(start..end).anchored(Anchored::Yes));
        (earliest..=anchor.start)
            .filter(|&start| self.initials[usize::from(text[start].to_ascii_lowercase())])
            .filter(|&start| may_start_label(text, start))
            .filter_map(label_from)
            .find(|label| label.end() >= anchor.end)
            .map(|label| label.range())
    }
}

fn may_start_label(text: &[u8], at: usize) -> bool {
    match text[..at].last() {
        Some(before) if before.is_ascii_lowercase() && text[at].is_ascii_uppercase() => true,
        Some(before) if before.is_ascii_alphanumeric() => false,
        _ => text[at] != b' ',
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_found_from_an_anchor_at_its_end() {
        let labels = Labels::new(&["Date of birth".to_owned()]).unwrap();
        let label_in = |text: &'static str| {
            let at = text.to_lowercase().find("birth").unwrap();
            labels.around(text.as_bytes(), at..at + 5).map(|label| &text[label])
        };
        assert_eq!(label_in("her date of birth is"), Some("date of birth"));
        assert_eq!(label_in("userDateOfBirth"), Some("DateOfBirth"));
        assert_eq!(label_in("update of birth"), None);
    }
}
