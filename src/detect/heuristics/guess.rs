//! A value that only its name or its place speaks for, and whether it bears them out.

use std::cell::OnceCell;
use std::ops::Range;

use bstr::ByteSlice;

use super::appearance::{self, mixes_letters_and_digits};
use super::names::{self, names_a_secret};
use super::notation::Notation;
use super::setting::{Holds, Setting};
use super::vocabulary::{VOCABULARY, words};
use super::{identifiers, passphrase};
use crate::decode::runs::run_start;
use crate::decode::windows_1252;
use crate::model::Confidence;

/// A longer value is a document.
const MAX_LEN: usize = 4096;
/// Generated tokens are seldom shorter. One that is must be plainly scrambled.
const USUAL_TOKEN: usize = 16;
/// From this length, a random string in quotes is believed whatever its characters.
const SHORT_TOKEN: usize = 12;
/// People type a secret as they do a password, but a shorter one says too little.
const MIN_TYPED_SECRET: usize = 10;
/// Ids are mostly shorter than this, and issued keys are not.
const MAX_ID: usize = 20;
/// Most policies ask for a password of this length.
const USUAL_PASSWORD: usize = 8;
/// How much of the line before a name is read.
const MAX_LEAD: usize = 100;

/// A value with what is known about it. Each measure is taken once, and only if something asks for it.
pub struct Guess<'a> {
    pub text: &'a [u8],
    pub span: Range<usize>,
    pub value: &'a [u8],
    /// A rule that knows the place, such as a program's option, gives no name.
    pub name: Option<Range<usize>>,
    /// The value does not follow the name, so what stands between the two says nothing about it.
    pub is_apart: bool,
    pub holds: Holds,
    pub setting: Setting,
    is_random: OnceCell<bool>,
    notation: OnceCell<Notation>,
}

impl<'a> Guess<'a> {
    pub fn new(text: &'a [u8], span: Range<usize>, holds: Holds, setting: Setting) -> Self {
        Self {
            text,
            value: &text[span.clone()],
            span,
            name: None,
            is_apart: true,
            holds,
            setting,
            is_random: OnceCell::new(),
            notation: OnceCell::new(),
        }
    }

    /// Abbreviations that are run together can pass for random letters. Where little else speaks for the value, it
    /// also takes a digit, or capitals that start no words.
    pub fn is_random(&self) -> bool {
        *self.is_random.get_or_init(|| {
            let value = self.value;
            let is_weakly_tied =
                self.holds == Holds::Perhaps || matches!(self.setting, Setting::Loose | Setting::Nested);
            let has_both_cases =
                value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase);
            appearance::is_random(value)
                && (!is_weakly_tied
                    || mixes_letters_and_digits(value)
                    || has_both_cases && !appearance::has_words(value))
        })
    }

    pub fn notation(&self) -> Notation {
        *self.notation.get_or_init(|| Notation::read(self.text, self.span.clone(), self.setting))
    }

    /// Whether it stands as a variable could.
    pub fn may_be_variable(&self) -> bool {
        self.setting.may_be_code() && self.notation() == Notation::Word
    }

    /// The name's letters, or none.
    pub fn name_text(&self) -> &'a [u8] {
        &self.text[self.name.clone().unwrap_or_default()]
    }

    /// The line before the name.
    pub fn lead(&self) -> &'a [u8] {
        let end = self.name.as_ref().map_or(self.span.start, |name| name.start);
        &self.text[run_start(self.text, end, MAX_LEAD, |byte| byte != b'\n')..end]
    }

    /// Whether its name is that of a parameter in a URL.
    pub fn is_in_query(&self) -> bool {
        self.name.as_ref().is_some_and(|name| matches!(self.text[..name.start], [.., b'?' | b'&']))
    }

    /// Whether no secret of this kind has that length.
    pub fn has_wrong_length(&self) -> bool {
        let shortest = match (self.holds, self.setting) {
            (Holds::Password, Setting::Kept | Setting::Certain) => 4,
            (Holds::Password, _) => 6,
            (Holds::Secret, Setting::Kept | Setting::Certain) => USUAL_PASSWORD,
            (Holds::Secret, Setting::Quoted | Setting::Property | Setting::Bare) if self.is_short_token() => {
                USUAL_PASSWORD
            }
            (Holds::Secret, _) if self.is_typed_secret() => MIN_TYPED_SECRET,
            (Holds::Secret, Setting::Quoted) => SHORT_TOKEN,
            (Holds::Perhaps, Setting::Quoted) if self.is_under_pass() && self.is_short_token() => {
                MIN_TYPED_SECRET
            }
            _ => USUAL_TOKEN,
        };
        !(shortest..=MAX_LEN).contains(&self.value.len())
    }

    /// Letters and digits that no programmer would call a variable or a type, as they would `utf8Str2`.
    fn is_short_token(&self) -> bool {
        let value = self.value;
        let is_no_variable = self.setting != Setting::Bare
            || self.is_in_query()
            || value.first().is_some_and(u8::is_ascii_digit)
            || identifiers::is_hex_or_uuid(value)
            || value.len() >= SHORT_TOKEN && mixes_letters_and_digits(value) && !appearance::has_humps(value);
        value.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"-_+/=!#$*@^".contains(&byte))
            && (mixes_letters_and_digits(value) || value.len() >= SHORT_TOKEN)
            && is_no_variable
            && self.is_random()
            && !identifiers::is_word_like(value)
    }

    fn is_under_pass(&self) -> bool {
        self.name_text().eq_ignore_ascii_case(b"pass")
    }

    /// A literal that someone has typed as a secret: keys hit at random, as in `sdkjfh2398`, or words with a number and
    /// a sign. What a test calls `token123abc` only stands for one.
    fn is_typed_secret(&self) -> bool {
        let value = self.value;
        (matches!(self.setting, Setting::Quoted | Setting::Property) || self.is_in_query())
            && value.len() >= MIN_TYPED_SECRET
            && value.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"!#$*@^".contains(&byte))
            && mixes_letters_and_digits(value)
            && (is_ornate(value) || !identifiers::is_in_words(value) && !names::hints_at_secret(value))
    }

    /// Whether it is a sentence, a label in another script, or binary data.
    pub fn is_text(&self) -> bool {
        let (value, is_password) = (self.value, self.holds == Holds::Password);
        // If these are escapes in a value, the next layer has that value.
        let is_escaped =
            ["&quot;", "&apos;", "&#39;", "&#34;", "&#x2"].iter().any(|quote| value.starts_with_str(quote))
                || value.array_windows().any(is_numeric_escape);
        // Only typeset text has a space that must not break.
        let is_typeset = value.contains_str("&nbsp");
        if is_escaped
            || is_typeset
            || value.iter().any(u8::is_ascii_control)
            || !value.is_utf8() && !windows_1252::could_be_text(value)
        {
            return true;
        }
        if is_password && self.setting.is_certain() {
            return false;
        }
        let is_sentence = value.contains(&b' ') && !(is_password && passphrase::is_passphrase(value));
        let is_unlikely = if is_password {
            !value.is_ascii() && is_foreign_label(value)
        } else {
            !value.is_ascii() || value.contains(&b'"')
        };
        is_sentence || is_unlikely && self.setting != Setting::Kept
    }

    /// How likely it is to be what its name says. `None` if it is too much like ordinary words.
    pub fn confidence(&self) -> Option<Confidence> {
        let value = self.value;
        if self.is_random() {
            return self.confidence_of_random();
        }
        let is_chosen = looks_chosen(value);
        let is_generated =
            value.len() >= USUAL_TOKEN && !appearance::is_wordy(value) && mixes_letters_and_digits(value);
        Some(match (self.holds, self.setting) {
            (Holds::Password, Setting::Nested) if is_ornate(value) && mixes_letters_and_digits(value) => {
                Confidence::Medium
            }
            (Holds::Password, Setting::Nested) => return None,
            (Holds::Password, _) if passphrase::is_passphrase(value) => Confidence::Medium,
            (Holds::Password, Setting::Certain) if self.is_about_a_password() => Confidence::Low,
            (Holds::Password, Setting::Kept | Setting::Certain) => Confidence::Medium,
            (Holds::Password, Setting::Property)
                if is_capitalised_phrase(value) && !self.is_about_a_password() =>
            {
                Confidence::Medium
            }
            (Holds::Password, Setting::Property | Setting::Quoted | Setting::Bare) if is_chosen => {
                Confidence::Medium
            }
            (Holds::Password, Setting::Loose) if is_chosen && value.len() >= USUAL_PASSWORD => {
                Confidence::Medium
            }
            (Holds::Password, Setting::Quoted) if is_weak_password(value) => Confidence::Low,
            (Holds::Secret, Setting::Kept | Setting::Certain) if is_chosen || is_generated => {
                Confidence::Medium
            }
            (Holds::Secret, Setting::Kept) if !names_a_secret(value) => Confidence::Low,
            // Two words, such as `staging_etcd`, are more often a name than a passphrase.
            (Holds::Secret, Setting::Certain) if is_weak_password(value) && words(value).count() != 2 => {
                Confidence::Low
            }
            (Holds::Secret, Setting::Property | Setting::Quoted) if is_generated && is_chosen => {
                Confidence::Medium
            }
            (Holds::Secret, _) if self.is_typed_secret() => Confidence::Medium,
            _ => return None,
        })
    }

    fn confidence_of_random(&self) -> Option<Confidence> {
        if self.setting == Setting::Nested
            && self.value.len() < USUAL_TOKEN
            && identifiers::is_word_like(self.value)
        {
            return None;
        }
        // A program has many keys that only identify something, such as a `PRODUCT_KEY`, and those are short.
        let is_some_key = self.holds == Holds::Perhaps && names::is_qualified_key(self.name_text());
        let may_be_id = is_some_key && !self.setting.is_certain() && self.value.len() < MAX_ID;
        Some(if may_be_id { Confidence::Low } else { Confidence::High })
    }

    /// Plain words that speak of a password, or whose name does, are mostly a hint, a message or a switch:
    /// `DB_PASSWORD=tu_contraseña`, `PASSWORD="Kennwort ändern"`, `SHOW_PASSWORD=always`.
    fn is_about_a_password(&self) -> bool {
        let value = self.value;
        if value.iter().any(u8::is_ascii_digit) || is_ornate(value) {
            return false;
        }
        let mut parts = value.split(|byte| b"_- ".contains(byte)).chain(words(value));
        let is_sentence =
            value.contains(&b' ') && words(value).any(|word| VOCABULARY.values.sentence_words.has(word));
        is_sentence
            || !value.is_ascii()
            || value.ends_with(b":")
            || names::classify(value).is_some()
            || parts.any(|part| VOCABULARY.values.password_words.has(part))
            || words(self.name_text()).any(|word| VOCABULARY.names.actions.has(word))
    }

    /// Whether it is a file, a path, a host, a version or an id.
    pub fn locates_something(&self) -> bool {
        let value = self.value;
        if self.setting != Setting::Kept && identifiers::is_version(value) {
            return true;
        }
        if self.holds != Holds::Password {
            let is_id = identifiers::is_resource_id(value) && self.holds == Holds::Perhaps
                || identifiers::is_uuid(value)
                    && self.setting == Setting::Nested
                    && self.holds != Holds::Perhaps;
            return is_id || identifiers::is_file_or_path(value) || identifiers::is_host(value);
        }
        // A row of a table, or a list of arguments, has ids and digests next to the word "password".
        let is_digest = matches!(self.setting, Setting::Loose | Setting::Nested)
            && value.len() >= USUAL_TOKEN
            && identifiers::is_hex_or_uuid(value);
        // `Summer/2024` and `hunter2.com` make passwords, so it takes more to be a path.
        let slashes = value.find_iter("/").count();
        is_digest
            || identifiers::is_file_or_path(value) && slashes != 1
            || slashes > 1 && !appearance::has_few_words(value)
            || value.ends_with(b".txt")
    }
}

/// Text in another script, as a translation file has under "password": only letters, or a sentence.
fn is_foreign_label(value: &[u8]) -> bool {
    let is_sentence = value.chars().any(|character| "。、，：！？（）".contains(character))
        || VOCABULARY.labels.password.iter().any(|label| value.contains_str(label));
    let letters = value.chars().filter(|character| character.len_utf8() > 2).count();
    // In a script with no spaces, "At least 8 characters" is one word with a number in the middle of many letters.
    let has_lone_number = letters >= 5 && !value[value.len() - 1].is_ascii_digit() && !is_ornate(value);
    is_sentence
        || has_lone_number
        || !value.iter().any(|byte| byte.is_ascii_digit() || b"#$%&*+@^~".contains(byte))
}

/// Has the sign that a policy asks for. After plain words, a sign only ends a sentence or marks a required field.
fn is_ornate(value: &[u8]) -> bool {
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let inner = if has_digit { value } else { value.trim_with(|mark| "!?*".contains(mark)) };
    inner.find_byteset(b"!#$%&*+?@^~").is_some() && value.iter().any(u8::is_ascii_alphabetic)
}

/// Spelled as people spell a password, and not as they spell a name in a program.
fn looks_chosen(value: &[u8]) -> bool {
    let is_mixed = value.iter().any(u8::is_ascii_digit) && value.chars().any(char::is_alphabetic);
    let is_capitalised = matches!(value, [b'A'..=b'Z', b'a'..=b'z', ..]) && !names_a_secret(value);
    let joints: &[u8] = if is_capitalised { b"./:" } else { b"_./:" };
    is_ornate(value) || is_mixed && value.find_byteset(joints).is_none()
}

/// `GoneSailing`. A translation of the word "password" is one word, or holds that word.
fn is_capitalised_phrase(value: &[u8]) -> bool {
    value[0].is_ascii_uppercase() && appearance::is_camel_case(value) && !names_a_secret(value)
}

/// Plain words or digits that are not a label ("Kennwort"), a field's name, or a setting (`required|min:8`).
fn is_weak_password(value: &[u8]) -> bool {
    let is_label = value[0].is_ascii_uppercase()
        && value[1..].iter().any(u8::is_ascii_lowercase)
        && !value.ends_with(b"!");
    value.len() >= USUAL_PASSWORD
        && !is_label
        && value.find_byteset(b"/|:.,").is_none()
        && !names_a_secret(value)
        && !value.to_ascii_lowercase().contains_str("passw")
}

/// `\xC1`, or the start of `\u00e9`.
fn is_numeric_escape(text: &[u8; 4]) -> bool {
    matches!(text, [b'\\', b'u' | b'x', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit())
}
