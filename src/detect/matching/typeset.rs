//! Finds numbers that are set in other characters than ASCII: with no-break spaces, or in full-width digits.
//!
//! The text around such a character is rewritten in ASCII, and the rules for numbers are tried on that.

use bstr::ByteSlice;
use smallvec::smallvec;

use super::found::Match;
use super::raw_match::MAX_ANCHOR_DISTANCE;
use super::search::Search;
use crate::detect::prefilter::triggers;
use crate::detect::rules::Trigger;

/// The longest number is an IBAN in groups, and each of its characters may take three bytes.
const MAX_NUMBER: usize = 3 * 42;

fn in_ascii(character: char) -> Option<u8> {
    match character {
        '\u{A0}' | '\u{2007}' | '\u{2009}' | '\u{202F}' | '\u{3000}' => Some(b' '),
        '\u{2010}'..='\u{2013}' | '\u{2212}' => Some(b'-'),
        '！'..='～' => u8::try_from(u32::from(character) - u32::from('！') + u32::from('!')).ok(),
        _ => None,
    }
}

/// Searches around the character at `at`. Numbers before `done` were searched already, and it is moved past this one.
pub fn search_number(outer: &mut Search<'_>, at: usize, done: &mut usize) {
    let ahead = outer.text[at..].chars().take(8).map(|next| in_ascii(next).map_or(next, char::from));
    if at < *done || ahead.filter(char::is_ascii_digit).count() < 3 {
        return;
    }
    *done = at + MAX_NUMBER;
    let reach = MAX_NUMBER + MAX_ANCHOR_DISTANCE;
    let window = at.saturating_sub(reach)..outer.text.len().min(*done + reach);

    // For each byte of `plain`, and for its end, `origins` has the place in the text.
    let (mut plain, mut origins) = (Vec::new(), Vec::new());
    for (start, end, character) in outer.text[window.clone()].char_indices() {
        let (start, end) = (window.start + start, window.start + end);
        match in_ascii(character) {
            Some(byte) => plain.push(byte),
            None => plain.extend_from_slice(&outer.text[start..end]),
        }
        origins.extend((start..end).take(plain.len() - origins.len()));
    }
    origins.push(window.end);

    let mut search = Search::new(outer.index, outer.rules, &plain);
    for (_, run) in triggers::find(&plain, 0..plain.len()).into_iter().filter(|it| it.0 == Trigger::Digits) {
        search.on_run(Trigger::Digits, run);
    }
    search.in_regions();
    for found in search.matches.found {
        let value = origins[found.pieces[0].start]..origins[found.pieces[0].end];
        // What lies further out may have been cut by the window, and is another anchor's to find.
        if value.end > at && value.start < *done {
            outer.matches.found.push(Match { pieces: smallvec![value], name: None, ..found });
        }
    }
}
