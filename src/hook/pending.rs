//! How much of an unfinished line can be shown.
//!
//! `Apply them? [y/N]` has to be, or the user never sees the question. `using glpat-Xk7mQ2` may not, because the rest of
//! that token can still come. So the line is shown up to the first place where a secret may have begun:
//!
//! - its last word, unless that is plain, like `[y/N]` or `Password:`;
//! - a value that a rule would find if the line went on, as in `password="correct horse `;
//! - the start of a value that is already known.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::live::LiveMasker;
use crate::decode::{Layers, Syntax};

/// Ways in which a line could go on and complete a value.
const CONTINUATIONS: [&str; 5] = [
    "Zq7vK2mXw9Lp\n",
    "Zq7vK2mXw9Lp\"\n",
    "Zq7vK2mXw9Lp'\n",
    "Zq7vK2mXw9Lp@db.internal/\n",
    "marrow lantern9\n",
];

/// The last word with any groups of digits before it. A card's number has spaces, so a last group counts despite one.
static LAST_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:[0-9+][0-9-]* )*[^\s]*\z").expect("the pattern is valid"));
/// Short words and numbers between the marks of a question, with colours, and with a colon only at the end.
static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
    let mark = r"(?:[\[\]()<>/?!.,|$#%*\x80-\xFF]|\x1B\[[0-9;?]*[A-Za-z])";
    let word = r"(?:[A-Z]?[a-z]{1,11}|[A-Z]{1,3}|[0-9]{1,2}(?:-[0-9]{1,2})?)";
    let colour = r"\x1B\[[0-9;?]*[A-Za-z]";
    Regex::new(&format!(r"(?-u)\A{mark}*(?:{word}{mark}+){{0,9}}{word}?:?(?:{colour})*\z"))
        .expect("the pattern is valid")
});

/// Where the part of `text` ends that can be shown. All before `passed` has been.
pub fn safe_end(live: &LiveMasker<'_>, text: &[u8], passed: usize) -> usize {
    let line_start = memchr::memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1);
    let mut end = text.len();
    if let Some(word) = LAST_WORD.find(&text[line_start..])
        && !PLAIN.is_match(word.as_bytes())
    {
        end = line_start + word.start();
    }
    let mut layers = Layers::default();
    for continuation in CONTINUATIONS {
        layers.peel(&[text, continuation.as_bytes()].concat(), Syntax::Text);
        for finding in live.detector().scan(&layers) {
            if finding.spot.span.end > text.len() {
                end = end.min(finding.spot.span.start.max(line_start));
            }
        }
    }
    for claim in live.masker.claims() {
        end = end.min(text.len() - begun_part(text, claim.value()));
    }
    end.max(passed)
}

/// How long the longest start of `value` is that `text` ends in, short of the whole value.
fn begun_part(text: &[u8], value: &[u8]) -> usize {
    (1..value.len()).rev().find(|&len| text.ends_with(&value[..len])).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_question_is_plain_and_the_start_of_a_key_is_not() {
        for word in
            ["", "[y/N]", "(yes/no)?", "Password:", "[1-3]:", "continue...", "\x1B[1m[Y/n]\x1B[0m", "吗？"]
        {
            assert!(PLAIN.is_match(word.as_bytes()), "{word}");
        }
        for word in
            ["glpat-Xk", "sk_live", "AKIAQ", "https://ann:tiger", "MIIEvQ", "KEY=ab", "4111 1111 ", "a3f9"]
        {
            assert!(!PLAIN.is_match(word.as_bytes()), "{word}");
        }
    }
}
