//! Whether a value bears out what its name says.

use bstr::ByteSlice;

use super::appearance::{self, is_random, mixes_letters_and_digits};
use super::dismissal::Dismissal;
use super::names::names_a_secret;
use super::setting::{Holds, Setting};
use super::vocabulary::{VOCABULARY, words};
use super::{identifiers, literal, passphrase};
use crate::decode::windows_1252;
use crate::model::Confidence;

/// How likely `value` is to be what its name says, or why it is not.
pub fn judge(value: &[u8], holds: Holds, setting: Setting) -> Result<Confidence, Dismissal> {
    if !is_possible(value, holds, setting) {
        return Err(Dismissal::TooPlain);
    }
    let is_unquoted = matches!(setting, Setting::Bare | Setting::Loose);
    let is_random = is_random(value);
    if literal::is_code(value, holds, setting) || is_unquoted && !is_random && literal::has_syntax(value) {
        return Err(Dismissal::Code);
    }
    let confidence = if is_random {
        Confidence::High
    } else if holds == Holds::Password && passphrase::is_passphrase(value) {
        Confidence::Medium
    } else {
        judge_chosen(value, holds, setting).ok_or(Dismissal::TooPlain)?
    };
    if appearance::is_reference(value) {
        Err(Dismissal::Reference)
    } else if appearance::is_placeholder(value) || appearance::is_filler(value) {
        Err(Dismissal::Placeholder)
    } else if locates_something(value, holds, setting) {
        Err(Dismissal::Locator)
    } else {
        Ok(confidence)
    }
}

/// Whether its length and its characters allow the value to be a secret of this kind.
fn is_possible(value: &[u8], holds: Holds, setting: Setting) -> bool {
    let is_certain = matches!(setting, Setting::Kept | Setting::Certain);
    let shortest = match holds {
        Holds::Password if is_certain => 4,
        Holds::Password => 6,
        Holds::Secret if is_certain => 8,
        Holds::Secret if setting == Setting::Quoted => 12,
        _ => 16,
    };
    let may_be_anything = holds == Holds::Password && is_certain;
    let is_plain =
        value.is_ascii() || setting == Setting::Kept || holds == Holds::Password && !is_foreign_label(value);
    let is_one_value = !value.contains(&b' ') || holds == Holds::Password && passphrase::is_passphrase(value);
    (shortest..=4096).contains(&value.len())
        && (may_be_anything || is_plain && is_one_value)
        && (holds == Holds::Password || setting == Setting::Kept || !value.contains(&b'"'))
        && !value.iter().any(u8::is_ascii_control)
        && (value.is_utf8() || windows_1252::could_be_text(value))
}

/// Text in another script, as a translation file has under "password": only letters, or a sentence.
fn is_foreign_label(value: &[u8]) -> bool {
    let is_sentence = value.chars().any(|character| "。、，：！？（）".contains(character));
    let letters = value.chars().filter(|character| character.len_utf8() > 2).count();
    // In a script with no spaces, "At least 8 characters" is one word with a number in the middle of many letters.
    let has_lone_number = letters >= 5 && !value[value.len() - 1].is_ascii_digit() && !is_ornate(value);
    is_sentence
        || has_lone_number
        || !value.iter().any(|byte| byte.is_ascii_digit() || b"#$%&*+@^~".contains(byte))
}

fn is_ornate(value: &[u8]) -> bool {
    value.iter().any(|byte| b"!#$%&*+?@^~".contains(byte)) && value.iter().any(u8::is_ascii_alphabetic)
}

/// Judges a value that a person may have chosen.
fn judge_chosen(value: &[u8], holds: Holds, setting: Setting) -> Option<Confidence> {
    let has_digits_and_letters =
        value.iter().any(u8::is_ascii_digit) && value.chars().any(char::is_alphabetic);
    let unlike_a_name =
        is_ornate(value) || has_digits_and_letters && !value.iter().any(|byte| b"_./:".contains(byte));
    let generated = value.len() >= 16 && !appearance::is_wordy(value) && mixes_letters_and_digits(value);
    Some(match (holds, setting) {
        (Holds::Password, Setting::Certain) if describes_a_password(value) => Confidence::Low,
        (Holds::Password, Setting::Kept | Setting::Certain) => Confidence::Medium,
        (Holds::Password, Setting::Quoted | Setting::Bare) if unlike_a_name => Confidence::Medium,
        (Holds::Password, Setting::Loose) if unlike_a_name && value.len() >= 8 => Confidence::Medium,
        (Holds::Password, Setting::Quoted) if is_weak_password(value) => Confidence::Low,
        (Holds::Secret, Setting::Kept | Setting::Certain) if unlike_a_name || generated => Confidence::Medium,
        (Holds::Secret, Setting::Kept) if !names_a_secret(value) => Confidence::Low,
        // Two words, such as `staging_etcd`, are more often a name than a passphrase.
        (Holds::Secret, Setting::Certain) if is_weak_password(value) && words(value).count() != 2 => {
            Confidence::Low
        }
        (Holds::Secret, Setting::Quoted) if generated && unlike_a_name => Confidence::Medium,
        _ => return None,
    })
}

/// `tu_contraseña`: several words, one of which means "password", mostly tell the reader what to fill in.
fn describes_a_password(value: &[u8]) -> bool {
    let parts: Vec<&[u8]> = value.split(|byte| b"_-".contains(byte)).collect();
    parts.len() > 1
        && !value.iter().any(|byte| byte.is_ascii_digit())
        && parts.iter().any(|part| VOCABULARY.values.password_words.has(part))
}

/// Plain words or digits that are not a label ("Kennwort"), a field's name, or a setting (`required|min:8`).
fn is_weak_password(value: &[u8]) -> bool {
    let is_label = value[0].is_ascii_uppercase() && value[1..].iter().any(u8::is_ascii_lowercase);
    value.len() >= 8
        && !is_label
        && value.find_byteset(b"/|:.,").is_none()
        && !names_a_secret(value)
        && !value.to_ascii_lowercase().contains_str("passw")
}

/// A file, a path, a host or an id, where a secret's name would otherwise be believed.
fn locates_something(value: &[u8], holds: Holds, setting: Setting) -> bool {
    match holds {
        // A row of a table, or a list of arguments, has ids and digests next to the word "password".
        Holds::Password
            if setting == Setting::Loose && value.len() >= 16 && identifiers::is_hex_or_uuid(value) =>
        {
            true
        }
        // `Summer/2024` and `hunter2.com` make passwords, so it takes more to be a path.
        Holds::Password => {
            identifiers::is_file_or_path(value) && value.find_iter("/").count() != 1
                || value.ends_with(b".txt")
        }
        Holds::Secret | Holds::Perhaps => {
            identifiers::is_file_or_path(value)
                || identifiers::is_host(value)
                || identifiers::is_resource_id(value) && holds == Holds::Perhaps
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dismissal_names_its_cause() {
        for (value, verdict) in [
            ("Harbour2031", Ok(Confidence::Medium)),
            ("ab1", Err(Dismissal::TooPlain)),
            ("vault.read(path2)", Err(Dismissal::Code)),
            ("changeme2031", Err(Dismissal::Placeholder)),
            ("$DB_PASSWORD2", Err(Dismissal::Reference)),
        ] {
            assert_eq!(judge(value.as_bytes(), Holds::Password, Setting::Certain), verdict, "{value}");
        }
    }
}
