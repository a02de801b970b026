//! Tells a password with spaces in it from a sentence.
//!
//! Nearly all text with spaces under the name "password" is a label or a message, in any of a hundred languages.
//! So a value must show that it is none, in one of the ways in which people and services make passphrases.

use bstr::ByteSlice;

use super::vocabulary::VOCABULARY;
use super::{appearance, identifiers};

const MAX_WORDS: usize = 12;

pub fn is_passphrase(value: &[u8]) -> bool {
    let words: Vec<&[u8]> = value.split_str(" ").collect();
    let is_in_sentence = |word: &&[u8]| {
        let letters = word.trim_with(|mark| !mark.is_alphanumeric());
        letters.is_empty()
            || VOCABULARY.values.sentence_words.has(letters)
            || VOCABULARY.names.hints.has(letters)
    };
    let is_possible =
        (2..=MAX_WORDS).contains(&words.len()) && value.is_ascii() && !words.iter().any(is_in_sentence);
    is_possible && (has_random_parts(value) || is_drawn_from_a_list(&words) || is_dressed_up(&words))
}

/// Random in every part, or in groups.
pub fn has_random_parts(value: &[u8]) -> bool {
    let is_part = |word: &[u8]| identifiers::is_generated(word) && word.find_byteset(b"=/{}()<>").is_none();
    value.split_str(" ").all(is_part) || is_in_groups(value)
}

/// In the groups of four that Google and others give out as app passwords.
pub fn is_in_groups(value: &[u8]) -> bool {
    let is_group = |word: &[u8]| word.len() == 4 && word.iter().all(u8::is_ascii_alphanumeric);
    let words = || value.split(|&byte| byte == b' ');
    words().all(is_group) && words().count() >= 4 && appearance::has_few_words(value)
}

/// `Harbour Lights`, `kq7Zx mW2p9`: no word after the first could be a command, an option or the start of a comment.
pub fn has_only_capitalised_parts(value: &[u8]) -> bool {
    let is_part = |word: &[u8]| {
        word.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'!')
            && word.iter().any(u8::is_ascii_uppercase)
            && word.iter().any(u8::is_ascii_lowercase)
            && !VOCABULARY.values.sentence_words.has(word)
    };
    value.split_str(" ").skip(1).all(is_part)
}

/// Four or more plain words, or three and a number.
fn is_drawn_from_a_list(words: &[&[u8]]) -> bool {
    let is_plain = |word: &&[u8]| word.len() >= 3 && word.iter().all(u8::is_ascii_lowercase);
    let [first @ .., last] = words else { return false };
    first.len() >= 3 && first.iter().all(is_plain) && (is_plain(last) || last.iter().all(u8::is_ascii_digit))
}

/// Words with the number and the sign that a policy asks for, as in `Blue Harbour 42!`.
fn is_dressed_up(words: &[&[u8]]) -> bool {
    let [first @ .., last] = words else { return false };
    let digits = last.iter().filter(|byte| byte.is_ascii_digit()).count();
    let has_sign = last.find_byteset(b"!#$&*@").is_some();
    first.iter().all(|word| word.len() >= 2 && word.iter().all(u8::is_ascii_alphanumeric))
        && last.iter().all(|byte| byte.is_ascii_alphanumeric() || b"!#$&*@?".contains(byte))
        && (digits >= 1 && has_sign || digits >= 2 && (first.len() >= 2 || last.len() > 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passphrase_is_told_from_a_message() {
        for value in
            ["otter lantern gravel mint", "Blue Harbour 42!", "qzvt hkpw mxrd jfgb", "Qz7kP2mx 9RtW4vb2"]
        {
            assert!(is_passphrase(value.as_bytes()), "{value}");
        }
        for value in [
            "must have more letters",
            "Mindestens 8 Zeichen",
            "Repeat password 2024",
            "ist viel zu kurz",
            "Ungültige Eingabe 12!",
            "Step 2",
        ] {
            assert!(!is_passphrase(value.as_bytes()), "{value}");
        }
    }
}
