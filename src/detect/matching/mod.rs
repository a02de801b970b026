//! Runs the rules over one layer of text.
//!
//! The [`RuleIndex`] says which rules each anchor and trigger sets off. A `search` follows each of those to a value,
//! with a pattern or a finder, and `named` does the same for a name. The `dismissals` decide which values count.
//! `typeset` gives the rules a second try, on text that is rewritten for them.

mod dismissals;
mod found;
mod index;
mod named;
mod raw_match;
mod search;
mod typeset;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;

pub use dismissals::{Dismissal, PUBLIC};
pub use found::{Match, Matches};
pub use index::RuleIndex;
pub use raw_match::MAX_ANCHOR_DISTANCE;

use super::finders::assignment;
use super::finders::expression::Assignment;
use super::heuristics::Setting;
use super::prefilter::triggers;
use super::rules::Rules;
use super::spot::is_in_one_string;
use crate::decode::runs::skip_while;
use index::Anchor;
use named::NameReader;
use search::Search;

/// Only what starts in one of the `stretches` of the text sets a rule off.
pub fn find(
    index: &RuleIndex,
    rules: &Rules,
    text: &[u8],
    stretches: impl Iterator<Item = Range<usize>>,
) -> Matches {
    let text = &*without_marker_words(text);
    let mut search = Search::new(index, rules, text);
    let (mut names, mut typeset_end) = (NameReader::default(), 0);
    for stretch in stretches {
        index.anchors.find(&text[stretch.clone()], |at, anchor| {
            let at = stretch.start + at;
            match *anchor {
                Anchor::Prefix { rule, len } => search.after_prefix(rule, at..at + len),
                Anchor::Near { rule, len } => search.near_anchor(rule, at..at + len),
                Anchor::Name => names.under_name(&mut search, at),
                Anchor::Label { len } if assignment::is_whole_label(text, at..at + len) => {
                    names.under_label(&mut search, at..at + len)
                }
                Anchor::Label { .. } => {}
                Anchor::Program { rule, command, len } => search.in_command(rule, command, at..at + len),
                Anchor::Typeset => typeset::search_number(&mut search, at, &mut typeset_end),
            }
        });
        for (trigger, run) in triggers::find(text, stretch) {
            search.on_run(trigger, run);
        }
    }
    search.finish();
    search.matches.found.retain(|found| found.pieces.iter().all(|piece| is_in_one_string(text, piece)));
    search.matches
}

/// Judges a value whose name and bounds are known, as in a `.env` file.
pub fn named(
    index: &RuleIndex,
    rules: &Rules,
    text: &[u8],
    name: Range<usize>,
    value: Range<usize>,
) -> Option<Match> {
    let mut search = Search::new(index, rules, text);
    named::judge_named(&mut search, name, Assignment { value, setting: Setting::Kept, is_apart: false });
    search.matches.found.pop()
}

/// Turns `REDACTED_STRIPE_LIVE_KEY` into `REDACTED________________`. A marker's words would otherwise be read as a
/// variable's name or an issuer's, and make a secret of whatever stands beside it.
fn without_marker_words(text: &[u8]) -> Cow<'_, [u8]> {
    const STEM: &[u8] = b"REDACTED_";
    static STEMS: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new(STEM));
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
