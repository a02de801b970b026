//! Finds a token that a terminal or a mail program has broken over lines.
//!
//! The lines are joined, and the token's own rule is tried on the result. The danger is a whole token with an
//! unrelated word on the next line. So if the first line passes for a token by itself, the next one must add a
//! checksum, or else the line must be long enough to have been wrapped.

use std::ops::Range;

use regex_automata::{Anchored, Input};

use super::found::Match;
use super::raw_match::RawMatch;
use super::search::Search;
use crate::decode::lanes::ByteSet;
use crate::decode::runs::run_end;
use crate::detect::finders::lines::{Line, skip_blanks};
use crate::detect::heuristics::{appearance, identifiers};
use crate::detect::rules::MAX_MATCH;
use crate::detect::spot::Pieces;
use crate::model::RuleId;

/// Nothing wraps its lines at fewer columns than this.
const MIN_WRAPPED_LINE: usize = 60;

/// A word that starts with a rule's prefix and runs to the end of its line.
struct LineEnd {
    rule: RuleId,
    word: Range<usize>,
    prefix: usize,
}

/// The tokens of one text that may go on in the next line.
#[derive(Default)]
pub struct WrappedTokens {
    line_ends: Vec<LineEnd>,
    /// The end of the last word that a prefix was in.
    word_end: usize,
}

fn is_last_on_line(text: &[u8], end: usize) -> bool {
    matches!(text.get(skip_margin(text, end)), Some(b'\n' | b'\r'))
}

/// Passes over padding, and the mark of a box, a quoted mail or a continued line.
fn skip_margin(text: &[u8], at: usize) -> usize {
    let at = skip_blanks(text, at);
    let mark = ["│", "|", ">", "\\"].into_iter().find(|mark| text[at..].starts_with(mark.as_bytes()));
    skip_blanks(text, at + mark.map_or(0, str::len))
}

fn word_end(text: &[u8], start: usize) -> usize {
    const IN_TOKEN: ByteSet = ByteSet::ALPHANUMERIC.and(b"_-.+/");
    run_end(text, start, MAX_MATCH, |byte| IN_TOKEN.has(byte))
}

impl WrappedTokens {
    /// Remembers the word that starts with a prefix at `at`, if its line ends where it does.
    pub fn note(&mut self, text: &[u8], rule: RuleId, at: usize, prefix: usize) {
        // One word may hold any number of prefixes, and is measured only once.
        if at + prefix >= self.word_end {
            self.word_end = word_end(text, at + prefix);
        }
        if is_last_on_line(text, self.word_end) {
            self.line_ends.push(LineEnd { rule, word: at..self.word_end, prefix });
        }
    }

    /// Runs last, because it has to know what was found without it.
    pub fn join(self, search: &mut Search<'_>) {
        let mut by_start: Vec<(usize, usize)> = search
            .matches
            .found
            .iter()
            .enumerate()
            .map(|(index, found)| (found.pieces[0].start, index))
            .collect();
        by_start.sort_unstable();
        for line_end in self.line_ends {
            let found_at = |start: usize| {
                let from = by_start.partition_point(|&(other, _)| other < start);
                let same = by_start[from..].iter().take_while(move |&&(other, _)| other == start);
                same.map(|&(_, index)| &search.matches.found[index])
            };
            let Some((pieces, width)) = pieces_of(search.text, &line_end) else { continue };
            if found_at(pieces[1].start).next().is_some() {
                continue;
            }
            let Some((joined, is_proved)) = joined(search, &line_end, pieces) else { continue };
            let is_whole_already = found_at(line_end.word.start).any(|found| found.prefix >= line_end.prefix);
            let second = &search.text[joined.pieces[1].clone()];
            let goes_on = width >= MIN_WRAPPED_LINE
                && continues(&search.text[line_end.word][line_end.prefix..], second);
            if is_proved || !is_whole_already || goes_on {
                search.matches.found.push(joined);
            }
        }
    }
}

/// The match of the rule on all of the pieces, and whether a checksum proves it.
fn joined(
    search: &Search<'_>,
    &LineEnd { rule, prefix, .. }: &LineEnd,
    mut pieces: Pieces,
) -> Option<(Match, bool)> {
    let mut joined: Vec<u8> = pieces.iter().flat_map(|piece| &search.text[piece.clone()]).copied().collect();
    if joined.pop_if(|last| *last == b'.').is_some() {
        pieces.last_mut()?.end -= 1;
    }
    let pattern = &search.rules[rule].compiled().pattern;
    let found = pattern.search(&Input::new(&joined).range(prefix..).anchored(Anchored::Yes))?;
    if found.end() < joined.len() || pattern.captures_len() > 1 || pieces.last()?.is_empty() {
        return None;
    }
    let whole = 0..joined.len();
    let judged = |must_be_proved: bool| {
        let raw =
            RawMatch { text: &joined, whole: whole.clone(), secret: whole.clone(), prefix, must_be_proved };
        raw.judge(rule, &search.rules[rule]).ok()
    };
    // A web token's check reads only its start, and so says nothing about its end.
    let is_proved = judged(true).is_some() && !joined.starts_with(b"eyJ");
    Some((Match { pieces, name: None, ..judged(false)? }, is_proved))
}

/// The word and what continues it on the next lines, and the width of its first line.
fn pieces_of(text: &[u8], LineEnd { word, prefix, .. }: &LineEnd) -> Option<(Pieces, usize)> {
    let first = Line::around(text, word.start)?;
    let mut pieces = Pieces::from_elem(word.clone(), 1);
    let mut width = None;
    for line in first.following(text) {
        let start = skip_margin(text, if first.has_gutter() { line.start } else { line.whole.start });
        let piece = start..word_end(text, start);
        let is_label = matches!(text.get(piece.end), Some(b'=' | b':' | b'(' | b'@'));
        let is_another = text[piece.clone()].starts_with(&text[word.start..][..*prefix]);
        if piece.is_empty() || is_another || is_label || is_plain_text(&text[piece.clone()]) {
            break;
        }
        // Only a line that is full can go on in turn.
        let full = *width.get_or_insert(line.whole.len().max(first.whole.len().min(MIN_WRAPPED_LINE)));
        let is_full = is_last_on_line(text, piece.end) && line.whole.len() == full;
        pieces.push(piece);
        if !is_full || pieces.len() * MIN_WRAPPED_LINE > MAX_MATCH {
            break;
        }
    }
    (pieces.len() > 1).then_some((pieces, first.whole.len()))
}

fn is_plain_text(word: &[u8]) -> bool {
    appearance::is_wordy(word)
        || identifiers::has_file_ending(word)
        || word.iter().all(u8::is_ascii_punctuation)
}

/// Whether `second` looks like more of `first`, and not like a commit or an id that happens to follow it.
fn continues(first: &[u8], second: &[u8]) -> bool {
    identifiers::is_generated(second)
        && !identifiers::is_resource_id(second)
        && identifiers::is_hex_or_uuid(second) == identifiers::is_hex_or_uuid(first)
}
