//! Finds the places worth a closer look for rules that have no literal to anchor on.

use std::ops::Range;

use super::rule::Trigger;
use crate::decode::is_base64;
use crate::decode::runs::{Runs, between, for_each_block, is, letters};

pub fn find(text: &[u8]) -> impl Iterator<Item = (Trigger, Range<usize>)> {
    let mut numbers = Runs::<10>::default();
    let mut long_words = Runs::<34>::default();
    // Twelve words of three letters, and the spaces between them.
    let mut phrases = Runs::<47>::default();
    let (mut last_digits, mut last_lower) = (0, 0);
    for_each_block(text, |offset, lanes| {
        let digits = lanes.mask(|bytes| between(bytes, b'0', b'9'));
        let lower = lanes.mask(|bytes| between(bytes, b'a', b'z'));
        let joiners = lanes.mask(|bytes| between(bytes, b'-', b'.'));
        let spaces =
            lanes.mask(|bytes| is(bytes, b' ') | between(bytes, b'\t', b'\r') | between(bytes, b')', b','));

        // A separator counts only just after a digit or a letter, which keeps indentation out.
        let closely_after = |mask: u64, last: u64| mask << 1 | last >> 63 | mask << 2 | last >> 62;
        numbers.feed(offset, digits | (joiners | spaces) & closely_after(digits, last_digits));
        phrases.feed(offset, lower | spaces & closely_after(lower, last_lower));
        long_words.feed(offset, digits | joiners | lanes.mask(|bytes| letters(bytes) | is(bytes, b'_')));
        (last_digits, last_lower) = (digits, lower);
    });

    let numbers = numbers.found.into_iter().filter(|run| may_be_personal(text, run));
    (numbers.map(|run| (Trigger::Digits, run)))
        .chain(
            long_words
                .found
                .into_iter()
                .filter(|run| may_be_token(text, run))
                .map(|run| (Trigger::LongWord, run)),
        )
        .chain(phrases.found.into_iter().map(|run| (Trigger::Words, run)))
}

/// Turns away the numbers that every record holds: times, dates and pieces of hashes.
fn may_be_personal(text: &[u8], run: &Range<usize>) -> bool {
    let before = run.start.checked_sub(1).map_or(b' ', |at| text[at]);
    let number = &text[run.clone()];
    let leading = number.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_epoch =
        number[0] == b'1' && number.len() <= leading + 2 && before != b'+' && !before.is_ascii_uppercase();
    let is_date = leading == 4 && number[4] == b'-' && number[7] == b'-' && number.len() <= 13;
    let in_hash = before.is_ascii_lowercase() && (run.start < 2 || text[run.start - 2] != b'\\');
    !is_epoch && !is_date && !in_hash && number.iter().filter(|byte| byte.is_ascii_digit()).count() >= 9
}

/// Turns away the long words that every record holds: UUIDs, and stretches of base64.
fn may_be_token(text: &[u8], run: &Range<usize>) -> bool {
    let word = &text[run.clone()];
    let is_uuid = word.len() == 36 && word[8] == b'-' && word[13] == b'-' && text.get(run.end) != Some(&b':');
    let before = &text[run.start.saturating_sub(24)..run.start];
    let in_base64 = || {
        before.len() == 24
            && before.iter().all(|&byte| is_base64(byte))
            && before.iter().filter(|byte| byte.is_ascii_uppercase()).count() >= 4
    };
    !is_uuid && !in_base64()
}
