//! Decides whether a match that runs across rejoined lines is one value.
//!
//! The danger is a whole token with an unrelated word on the next line. Taking the two for one value would overwrite
//! that word, and lose the token's other copies. So if the first line passes for a token by itself, the next one must
//! close its quotes, complete its checksum, or look like more of the same after a line that is full.

use rustc_hash::FxHashMap;

use super::heuristics::{appearance, identifiers};
use super::matching::Match;
use super::rules::{Rule, Rules};
use super::spot::Spot;
use crate::decode::runs::skip_while;
use crate::decode::{Crossing, IN_TOKEN, Layers, MIN_WRAPPED_WIDTH, is_quote};
use crate::model::{Class, Confidence};

/// Removes those of the `matches` that only a wrong join has made.
pub fn drop_false_joins(rules: &Rules, layers: &Layers, matches: &mut Vec<(Spot, Match)>) {
    if !layers.has_seams() {
        return;
    }
    // For each place in the block where a match on one line starts, the longest public prefix of such a match.
    let mut unbroken = FxHashMap::<usize, usize>::default();
    for (spot, found) in matches.iter() {
        if layers.crossings(spot.depth, spot.in_layer()).is_empty() {
            let prefix = unbroken.entry(spot.span.start).or_default();
            *prefix = found.prefix.max(*prefix);
        }
    }
    matches.retain(|(spot, found)| {
        let crossings = layers.crossings(spot.depth, spot.in_layer());
        let rule = &rules[found.rule];
        if crossings.is_empty() || is_in_quotes(layers, spot) {
            return true;
        }
        let is_whole_already = unbroken.get(&spot.span.start).is_some_and(|&prefix| prefix >= found.prefix);
        let is_vouched_for =
            found.prefix > 0 && (!is_whole_already || is_proved(rule, found, &spot.bytes(layers)));
        rule.class == Class::Secret
            && crossings
                .iter()
                .all(|crossing| !unbroken.contains_key(&crossing.source) && !starts_anew(crossing))
            && (is_vouched_for || goes_on(&crossings[0], found.prefix, is_whole_already))
    });
}

fn is_in_quotes(layers: &Layers, spot: &Spot) -> bool {
    let (text, value) = (layers.text(spot.depth), spot.in_layer());
    // The edges of the joined lines look like quotes too, so only real ones count.
    let opening = text[..value.start].last().filter(|&&byte| is_quote(byte) && byte.is_ascii());
    opening.is_some() && opening == text.get(value.end) && !text[value].contains(&b' ')
}

/// A web token's check reads only its start, and so says nothing about its end.
fn is_proved(rule: &Rule, found: &Match, value: &[u8]) -> bool {
    rule.check.is_some() && found.confidence == Confidence::High && !value.starts_with(b"eyJ")
}

/// The word that starts the second line, and what follows that word.
fn next_word<'t>(crossing: &Crossing<'t>) -> (&'t [u8], &'t [u8]) {
    crossing.after.split_at(skip_while(crossing.after, 0, |byte| IN_TOKEN.has(byte)))
}

/// Whether the second line starts with a word of its own: a label, a file's name or plain text.
fn starts_anew(crossing: &Crossing<'_>) -> bool {
    let (word, rest) = next_word(crossing);
    let is_label = matches!(rest, [b':' | b'(', ..] | [b'=', b'!'..=b'<' | b'>'..=b'~', ..]);
    !word.is_empty()
        && (is_label
            || appearance::is_wordy(word)
            || identifiers::has_file_ending(word)
            || word.iter().all(u8::is_ascii_punctuation))
}

/// Whether the second line holds more of the value, and not a commit or an id that happens to follow it.
fn goes_on(crossing: &Crossing<'_>, prefix: usize, is_whole_already: bool) -> bool {
    let (word, rest) = next_word(crossing);
    let first = crossing.before.get(prefix..).unwrap_or_default();
    let is_more_of_the_same = identifiers::is_generated(word)
        && !identifiers::is_resource_id(word)
        && identifiers::is_hex_or_uuid(word) == identifiers::is_hex_or_uuid(first);
    // Rows of a table and lines of settings are often of one width too. So the word must not be a first cell, nor
    // what may follow such lines: `EOF`, `fi`, a count.
    let is_short_end = crossing.seam.is_regular
        && appearance::mixes_letters_and_digits(word)
        && !matches!(rest, [b' ' | b'\t' | b',' | b';' | b'|', ..]);
    is_short_end || is_more_of_the_same && (!is_whole_already || crossing.seam.width >= MIN_WRAPPED_WIDTH)
}
