//! Follows a long value that is cut into pieces, to keep the lines of code or of a manual short.
//!
//! ```text
//! 12  String token = "q7Zk…"          "d": "q7Zk…
//! 13      + "m2Xp…";                        m2Xp…",
//! ```

use std::ops::Range;

use smallvec::smallvec;

use super::lines::next_word;
use crate::decode::is_quote;
use crate::decode::lanes::ByteSet;
use crate::decode::runs::run_end;
use crate::detect::heuristics::appearance;
use crate::detect::spot::Pieces;

const IN_PIECE: ByteSet = ByteSet::ALPHANUMERIC.and(b"_-+/=.");
/// A line of code is shorter, and no key takes more lines.
const MAX_PIECE: usize = 200;
const MAX_PIECES: usize = 64;
/// So few letters may be a word by chance.
const MAX_WORD_BY_CHANCE: usize = 4;

/// The value that starts with `first`. A plus sign adds a string to it, and a string that is still open goes on in the next line.
pub fn pieces(text: &[u8], first: Range<usize>) -> Pieces {
    let is_in_string = text[..first.start].last().is_some_and(|&byte| is_quote(byte));
    let mut end = first.end;
    let mut pieces: Pieces = smallvec![first];
    while pieces.len() < MAX_PIECES {
        let start = match text.get(end) {
            Some(&quote) if is_quote(quote) => start_of_added_string(text, end + 1, quote),
            Some(b'\n' | b'\r') if is_in_string => Some(next_word(text, end)),
            _ => None,
        };
        let Some(piece) = start.and_then(|start| piece_at(text, start)) else { break };
        end = piece.end;
        pieces.push(piece);
    }
    // The output was cut off, or the quote opened no string, and so the next lines are about something else.
    if matches!(text.get(end), Some(b'\n' | b'\r') | None) {
        pieces.truncate(1);
    }
    pieces
}

/// The inside of the string that follows a plus sign at `at`, if that opens with the same `quote`.
fn start_of_added_string(text: &[u8], at: usize, quote: u8) -> Option<usize> {
    let plus = next_word(text, at);
    if text.get(plus) != Some(&b'+') {
        return None;
    }
    let opening = next_word(text, plus + 1);
    (text.get(opening) == Some(&quote)).then_some(opening + 1)
}

/// The word at `start`, if it goes on like a generated value, up to the end of its line or its string.
fn piece_at(text: &[u8], start: usize) -> Option<Range<usize>> {
    let end = run_end(text, start, MAX_PIECE, |byte| IN_PIECE.has(byte));
    let word = &text[start..end];
    // In JSON that is written as a string, the value ends before the string does: `"m2Xp…\","`.
    let is_whole = text.get(end).is_some_and(|&next| is_quote(next) || b"\\\r\n".contains(&next));
    let is_like_the_rest = word.len() <= MAX_WORD_BY_CHANCE || appearance::has_few_words(word);
    (is_whole && is_like_the_rest && word.iter().any(u8::is_ascii_alphanumeric)).then_some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_string_that_goes_on_like_the_value_is_joined_to_it() {
        let joined = |text: &str| -> String {
            pieces(text.as_bytes(), 0..4).into_iter().map(|it| &text[it]).collect()
        };
        assert_eq!(joined("q7Zk\" + \"m2Xp\" +\n    13\t  \"9Q\\\",\""), "q7Zkm2Xp9Q");
        assert_eq!(joined("q7Zk'\r\n  + 'm2Xp';"), "q7Zkm2Xp");
        let in_string = |text: &str| pieces(text.as_bytes(), 1..5).len();
        assert_eq!(in_string("\"q7Zk\n   14\t   m2Xp\r\n   15\t   9Q\","), 3);
        assert_eq!(in_string("\"q7Zk\n m2Xp\n[the rest is left out]"), 1);
        assert_eq!(in_string(" q7Zk\n m2Xp\""), 1);
        for rest in [r#"", "m2Xp""#, r#"" + m2Xp"#, r#"" + "&page=2""#, r#"" + "/settings""#, r#"" + ".""#] {
            assert_eq!(joined(&format!("q7Zk{rest}")), "q7Zk", "{rest}");
        }
    }
}
