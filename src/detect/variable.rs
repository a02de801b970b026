//! Judges a variable that stands where secrets are kept: in a `.env` file, or among an agent's credentials.

use bstr::ByteSlice;

use super::claim::{Claim, Evidence};
use super::detector::{Detector, Supplied};
use super::heuristics::vocabulary::{VOCABULARY, words};
use super::heuristics::{Holds, appearance, identifiers, names, notation};
use super::matching::{self, Match};
use super::rules::Specificity;
use crate::decode::{Layers, Syntax};
use crate::model::{Class, Confidence};

/// Under a name that says nothing, a shorter random value is too often an id.
const MIN_UNNAMED: usize = 12;
/// So many characters with no rare sign among them are no part of a generated password.
const MIN_LISTED_TOKEN: usize = 16;
/// A part of a name that is this short may be anything: `v2`, `k8s`.
const MAX_ABBREVIATION: usize = 3;
/// A name may end in a year, and a longer number is more likely random.
const MAX_DIGITS_IN_NAME: usize = 4;
/// With one of these in its name, a variable says what a secret is called: `tls_secret`, `api_key_header`.
const REFERRING_WORDS: [&str; 9] =
    ["cert", "existing", "header", "k8s", "kms", "kubernetes", "profile", "pull", "tls"];
/// With one of these, or one of the vocabulary's qualifiers of a key, it holds the secret itself: `session_secret`.
const HOLDING_WORDS: [&str; 4] = ["cookie", "nextauth", "session", "token"];

impl Detector {
    /// The secrets in the variable's value.
    pub fn in_variable(&self, name: &str, value: &[u8]) -> Vec<Claim> {
        let items = items_of(name, value);
        if items.iter().all(|item| self.in_value(name, item).is_empty()) {
            return self.in_value(name, value);
        }
        // A plural name says little. But once one item is a secret, each of `API_KEYS` is an `API_KEY`.
        let singular = if names::is_plural(name.as_bytes()) { &name[..name.len() - 1] } else { name };
        let claims = items.into_iter().flat_map(|item| self.in_value(singular, item));
        claims.map(|claim| Claim { name: Some(name.into()), ..claim }).collect()
    }

    /// The same for one value, which is no list.
    fn in_value(&self, name: &str, value: &[u8]) -> Vec<Claim> {
        let line = [name.as_bytes(), b"=", value].concat();
        let mut layers = Layers::default();
        layers.peel(&line, Syntax::Text);

        // The value may have a shape, or hold a secret as a URL does. If not, it is judged whole.
        let matches = self.best_matches(&layers);
        let is_public = matches.iter().any(|(_, found)| found.is_public);
        let mut claims: Vec<Claim> =
            self.findings(&layers, matches).into_iter().map(|finding| finding.claim).collect();
        claims.retain(|claim| {
            let rule = self.rule_of(claim);
            rule.class == Class::Secret
                && (rule.specificity > Specificity::Generic || claim.name.as_deref() != Some(name))
        });
        if claims.is_empty() && !is_public {
            claims.extend(self.whole_value(&line, name.len()));
        }
        for claim in &mut claims {
            claim.name = Some(name.into());
            claim.evidence = claim.evidence.max(Evidence::Kept);
        }
        claims
    }

    /// `line` is `name=value`, with the sign at `tie`.
    fn whole_value(&self, line: &[u8], tie: usize) -> Option<Claim> {
        let (name, value) = (&line[..tie], &line[tie + 1..]);
        match matching::named(self.index(), self.rules(), line, 0..tie, tie + 1..line.len()) {
            // In such a place the name is evidence enough.
            Some(found) => {
                let confidence = found.confidence.max(Confidence::Medium);
                Some(self.claim(line, value, &Match { confidence, ..found }))
            }
            None if is_secret_by_looks(name, value) => self.supplied(Supplied::ByItsPlace, value),
            None => None,
        }
    }
}

/// The items of a value that is a list, as in `API_KEYS=…,…`. A password may hold a comma too, so under a name that is
/// not a plural, each item must look like a token.
fn items_of<'v>(name: &str, value: &'v [u8]) -> Vec<&'v [u8]> {
    let items: Vec<&[u8]> = value
        .split_str(",")
        .map(|item| item.trim_with(|mark| mark.is_whitespace() || "[]\"'".contains(mark)))
        .collect();
    let is_list = names::is_plural(name.as_bytes()) || items.iter().all(|item| is_token(item));
    if items.len() > 1 && is_list { items } else { Vec::new() }
}

fn is_token(item: &[u8]) -> bool {
    item.len() >= MIN_LISTED_TOKEN
        && item.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"-_+/=.".contains(&byte))
        && appearance::is_random(item)
}

fn is_secret_by_looks(name: &[u8], value: &[u8]) -> bool {
    if names::is_harmless(name)
        || notation::is_reference(value)
        || appearance::is_placeholder(value)
        || appearance::is_filler(value)
    {
        return false;
    }
    if value.contains(&b' ') {
        return names::classify(name) == Some(Holds::Secret);
    }
    let is_id = if names::hints_at_secret(name) {
        identifiers::is_resource_id(value)
            || identifiers::is_host(value)
            || identifiers::is_file_or_path(value)
    } else {
        identifiers::identifies_something(value)
    };
    value.len() >= MIN_UNNAMED && appearance::is_random(value) && !names::names_an_id(name) && !is_id
}

/// Whether a variable holds the name of a secret that is kept elsewhere, as `tls_secret = "wildcard-acme-tls"` does.
/// In a file that `is_mostly_settings`, joined words are such a name unless the variable says otherwise.
pub fn is_name_of_resource(name: &[u8], value: &[u8], is_mostly_settings: bool) -> bool {
    if !is_joined_words(value) || names::classify(name) == Some(Holds::Password) {
        return false;
    }
    // In `db_secret`, it is the words before "secret" that can say more.
    let mut qualifiers = words(name).filter(|word| !word.eq_ignore_ascii_case(b"secret"));
    let holds_secret = has_word_of(name, &HOLDING_WORDS)
        || name.to_ascii_lowercase().contains_str("secret_key")
        || qualifiers.any(|word| VOCABULARY.names.key_qualifiers.has(word));
    has_word_of(name, &REFERRING_WORDS) || is_mostly_settings && !holds_secret
}

fn has_word_of(name: &[u8], list: &[&str]) -> bool {
    words(name).any(|word| list.iter().any(|listed| word.eq_ignore_ascii_case(listed.as_bytes())))
}

/// `ghcr-regcred`, `X-Acme-Api-Key` or `alias/shop-v2`: as people name things, and as no generator writes.
fn is_joined_words(value: &[u8]) -> bool {
    let parts: Vec<&[u8]> = value.split(|byte| b"-_./".contains(byte)).collect();
    parts.len() > 1
        && parts.iter().all(|part| is_part_of_name(part))
        && words(value).any(appearance::is_word)
        && !identifiers::is_hex_or_uuid(value)
}

fn is_part_of_name(part: &[u8]) -> bool {
    let letters = part.trim_end_with(|last| last.is_ascii_digit());
    let is_word = letters.iter().all(u8::is_ascii_alphabetic)
        && letters.iter().skip(1).all(u8::is_ascii_lowercase)
        && appearance::is_pronounceable(letters)
        && part.len() - letters.len() <= MAX_DIGITS_IN_NAME;
    is_word || part.len() <= MAX_ABBREVIATION && part.iter().all(u8::is_ascii_alphanumeric)
}
