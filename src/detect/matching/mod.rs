//! Runs the rules over one layer of text.
//!
//! The [`Index`] says which rules each anchor and trigger sets off. A `search` follows each of those to a value,
//! with a pattern or a finder, and `raw_match` judges what a pattern matched. `named` does the same for a name. `wrapped`
//! and `typeset` give the rules a second try, on text that is joined or rewritten for them.

mod found;
mod index;
mod named;
mod raw_match;
mod search;
mod typeset;
mod wrapped;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

pub use found::{MAX_ANCHOR_DISTANCE, Match, Matches};
pub use index::Index;

use super::finders::assignment::{self, Assignment};
use super::heuristics::Setting;
use super::prefilter::triggers;
use super::rules::Rules;
use crate::decode::runs::skip_while;
use index::Anchor;
use search::Search;

/// Only what starts in one of the `stretches` of the text sets a rule off.
pub fn find(
    index: &Index,
    rules: &Rules,
    text: &[u8],
    stretches: impl Iterator<Item = Range<usize>>,
) -> Matches {
    let text = &*without_marker_words(text);
    let mut search = Search::new(index, rules, text);
    for stretch in stretches {
        index.anchors.find(&text[stretch.clone()], |at, anchor| {
            let at = stretch.start + at;
            match *anchor {
                Anchor::Prefix { rule, len } => search.after_prefix(rule, at..at + len),
                Anchor::Near { rule, len } => search.near_anchor(rule, at..at + len),
                Anchor::Name => search.under_name(at),
                Anchor::Label { len } if assignment::is_whole_label(text, at..at + len) => {
                    search.under_label(at..at + len)
                }
                Anchor::Label { .. } => {}
                Anchor::Program { rule, command, len } => search.in_command(rule, command, at..at + len),
                Anchor::Typeset => search.in_typeset_number(at),
            }
        });
        for (trigger, run) in triggers::find(text, stretch) {
            search.on_run(trigger, run);
        }
    }
    search.finish()
}

/// Judges a value whose name and bounds are known, as in a `.env` file.
pub fn named(
    index: &Index,
    rules: &Rules,
    text: &[u8],
    name: Range<usize>,
    value: Range<usize>,
) -> Option<Match> {
    let mut search = Search::new(index, rules, text);
    search.judge_named(name, Assignment { value, setting: Setting::Kept, is_apart: false });
    search.matches.found.pop()
}

/// Turns `REDACTED_STRIPE_LIVE_KEY` into `REDACTED________________`. A marker's words would otherwise be read as a
/// variable's name or an issuer's, and make a secret of whatever stands beside it.
fn without_marker_words(text: &[u8]) -> Cow<'_, [u8]> {
    const STEM: &[u8] = b"REDACTED_";
    static STEMS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(STEM));
    let mut blanked = Cow::Borrowed(text);
    let mut end = 0;
    for start in STEMS.find_iter(text).map(|at| at + STEM.len()) {
        if start > end {
            end = skip_while(text, start, |byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
            blanked.to_mut()[start..end].fill(b'_');
        }
    }
    blanked
}
