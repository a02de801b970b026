//! Why what is sent may not be the key, so that its refusal proves nothing.
//!
//! Rules match widely, because a key that has lost its end or gained a few letters has still leaked. An issuer refuses
//! such a match although the key works. `cat a.env b.env` gives one if the first file has no last line break.

use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::choose::Inquiry;
use crate::host::files;
use crate::model::Secret;
use crate::scan::Value;

/// A remark about a cut says so within this many bytes.
const MAX_REMARK: usize = 40;
/// No file of credentials is longer.
const MAX_SOURCE: u64 = 4 << 20;

/// The answer completes "the host refuses it, but".
pub fn doubt_about(inquiry: &Inquiry, value: &Value) -> Option<&'static str> {
    let copies = value.tally.listed.iter().filter(|copy| !copy.is_identifier);
    let contexts: Vec<&[Secret; 2]> = copies.filter_map(|copy| copy.context.as_deref()).collect();
    // A `.env` file says where its values start and end, and a log does not.
    let is_only_logged = value.sources.is_empty();
    if is_only_logged && contexts.iter().all(|[_, after]| shows_a_cut(after.expose())) {
        return Some("every copy looks cut short, and the whole key may work");
    }
    if is_only_logged && contexts.iter().all(|[before, _]| ends_with_word_and_hyphen(before.expose())) {
        return Some("a word and a hyphen stand before every copy, and may be part of the key");
    }
    if inquiry.key_id.as_ref().is_some_and(|id| has_other_key_id_near(id, value, &contexts)) {
        return Some("several key ids stand near it, and it may work with another");
    }
    match &inquiry.check.format {
        None => Some("such keys have no known length, so this one may not be whole"),
        Some(format) if has_format(format, value.bytes()) => None,
        Some(_) => {
            Some("it is not exactly an issued key: other text may have run into it, or it may be cut short")
        }
    }
}

fn has_format(format: &str, key: &[u8]) -> bool {
    Regex::new(&format!("(?-u)^(?:{format})$")).is_ok_and(|format| format.is_match(key))
}

fn shows_a_cut(after: &[u8]) -> bool {
    let next = after[..after.len().min(MAX_REMARK)].trim_ascii_start().to_ascii_lowercase();
    let is_remark = next.first().is_some_and(|first| b"[(<".contains(first));
    ["..", "…", "**", "•"].iter().any(|mark| next.starts_with_str(mark))
        || is_remark && ["trunc", "omit", "cut", "more", "..", "…"].iter().any(|word| next.contains_str(word))
}

fn ends_with_word_and_hyphen(before: &[u8]) -> bool {
    matches!(before, [.., last, b'-'] if last.is_ascii_alphanumeric())
}

/// AWS refuses an id, and never sees the secret. An old id may stand in a comment between the two halves of a pair.
fn has_other_key_id_near(id: &Secret, value: &Value, contexts: &[&[Secret; 2]]) -> bool {
    static KEY_ID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("AKIA[0-9A-Z]{16}").expect("the pattern is valid"));
    let has_other = |text: &[u8]| KEY_ID.find_iter(text).any(|found| found.as_bytes() != id.expose());
    let mut sources = value.sources.iter().map(|source| Path::new(&**source.file()));
    contexts.iter().copied().flatten().any(|side| has_other(side.expose()))
        || sources.any(|path| files::read(path, MAX_SOURCE).is_ok_and(|text| has_other(&text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_shown_by_an_ellipsis_or_a_remark() {
        for after in ["...", "… and on", "\n[output truncated]", " (120 more characters)", "****"] {
            assert!(shows_a_cut(after.as_bytes()), "{after}");
        }
        for after in ["", ". Then", "\nPORT=3000", " is cut off", "\n[section]"] {
            assert!(!shows_a_cut(after.as_bytes()), "{after}");
        }
    }

    #[test]
    fn a_format_is_of_the_whole_key() {
        let fits = |key: &str| has_format("k_[a-z]{3}|k_[0-9]{5}", key.as_bytes());
        assert_eq!(
            ["k_abc", "k_12345", "k_abcd", "k_ab", "a-k_12345"].map(fits),
            [true, true, false, false, false]
        );
    }
}
