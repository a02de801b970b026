//! Something that a rule has matched, before it is judged, and what can be asked about it.

use std::cell::OnceCell;
use std::ops::Range;

use bstr::ByteSlice;

use crate::decode::runs::{ends_with_escape, widen};
use crate::decode::{is_base64, line_around};
use crate::detect::heuristics::guess::Guess;
use crate::detect::heuristics::{Holds, Setting, appearance, identifiers, sealed};
use crate::detect::rules::{CheckResult, Rule, ValueTest};
use crate::model::Class;

/// How far from its anchor a pattern may start, and how far a secret may be from its identifier.
pub const MAX_ANCHOR_DISTANCE: usize = 200;
/// A prefix this long does not turn up by chance, even in a large image.
pub const STRONG_PREFIX: usize = 7;
/// This much base64 beside a match makes it part of a blob.
const MIN_BLOB: usize = 24;

/// Where a rule has matched.
pub struct RawMatch<'a> {
    pub text: &'a [u8],
    /// All that the pattern matched.
    pub whole: Range<usize>,
    pub secret: Range<usize>,
    /// How much of the secret is its fixed prefix.
    pub prefix: usize,
    /// It starts in the middle of a word, so only a checksum can vouch for it.
    pub must_be_proved: bool,
}

/// A match with its rule, as the dismissals see it.
pub struct Suspect<'a> {
    pub raw: RawMatch<'a>,
    pub rule: &'a Rule,
    /// Set if the value has no format of its own.
    pub guess: Option<Guess<'a>>,
    checked: OnceCell<CheckResult>,
}

impl<'a> Suspect<'a> {
    /// What a rule's pattern or finder gave.
    pub fn matched(raw: RawMatch<'a>, rule: &'a Rule) -> Self {
        let setting = match rule.judge {
            Some(ValueTest::Password) => Some(Setting::Certain),
            Some(ValueTest::Loose) => Some(Setting::Loose),
            _ => None,
        };
        let guess = setting.map(|setting| Guess::new(raw.text, raw.secret.clone(), Holds::Password, setting));
        Self { raw, rule, guess, checked: OnceCell::new() }
    }

    /// The value of a secret's name.
    pub fn named(guess: Guess<'a>, rule: &'a Rule) -> Self {
        let span = guess.span.clone();
        let raw = RawMatch {
            text: guess.text,
            whole: span.clone(),
            secret: span,
            prefix: 0,
            must_be_proved: false,
        };
        Self { raw, rule, guess: Some(guess), checked: OnceCell::new() }
    }

    pub fn value(&self) -> &'a [u8] {
        &self.raw.text[self.raw.secret.clone()]
    }

    /// The value without its prefix.
    fn body(&self) -> &'a [u8] {
        &self.value()[self.raw.prefix..]
    }

    /// The result of the rule's checksum, or of its test of the structure.
    pub fn checked(&self) -> CheckResult {
        let Some(check) = self.rule.check else { return CheckResult::Passed };
        *self
            .checked
            .get_or_init(|| check.run(self.value(), self.body(), &self.raw.text[self.raw.secret.end..]))
    }

    /// Whether it has less of the look of a secret than its rule asks for.
    pub fn is_plain(&self) -> bool {
        let body = self.body();
        match (&self.guess, self.rule.judge) {
            (Some(guess), _) => guess.confidence().is_none(),
            (None, Some(ValueTest::Token)) => {
                self.checked() != CheckResult::Proved && appearance::is_wordy(body)
            }
            (None, Some(ValueTest::Random)) => {
                !appearance::is_random(body) || self.raw.prefix == 0 && identifiers::is_word_like(body)
            }
            (None, _) => false,
        }
    }

    pub fn is_placeholder(&self) -> bool {
        match (&self.guess, self.rule.judge) {
            (Some(guess), _) => appearance::stands_for_a_secret(guess.value),
            (None, Some(ValueTest::Token | ValueTest::Random)) => appearance::is_placeholder(self.body()),
            (None, _) => false,
        }
    }

    pub fn is_sealed(&self) -> bool {
        let has_no_format =
            self.guess.is_some() || self.rule.judge == Some(ValueTest::Random) && self.raw.prefix == 0;
        has_no_format && sealed::is_public_or_sealed(self.value())
    }

    pub fn is_near(&self, words: &[String]) -> bool {
        if words.is_empty() {
            return false;
        }
        let around = widen(self.raw.text, self.raw.secret.clone(), MAX_ANCHOR_DISTANCE, |_| true);
        let around = self.raw.text[around].to_ascii_lowercase();
        words.iter().any(|word| around.contains_str(word.to_lowercase()))
    }

    pub fn is_ignored(&self) -> bool {
        let Self { raw, rule, .. } = self;
        if rule.min_entropy.is_some_and(|least| appearance::entropy(self.value()) <= least) {
            return true;
        }
        if rule.ignore.is_empty() && rule.ignore_match.is_empty() && rule.ignore_line.is_empty() {
            return false;
        }
        let compiled = rule.compiled();
        compiled.ignore.as_ref().is_some_and(|ignore| ignore.is_match(self.value()))
            || compiled
                .ignore_match
                .as_ref()
                .is_some_and(|ignore| ignore.is_match(&raw.text[raw.whole.clone()]))
            || compiled
                .ignore_line
                .as_ref()
                .is_some_and(|ignore| ignore.is_match(&raw.text[line_around(raw.text, raw.secret.start)]))
    }

    pub fn is_by_chance(&self) -> bool {
        let is_named = self.guess.as_ref().is_some_and(|guess| guess.name.is_some());
        let may_be_chance =
            self.raw.must_be_proved || !is_named && self.raw.prefix < STRONG_PREFIX && self.is_in_blob();
        may_be_chance && self.checked() != CheckResult::Proved
            || self.rule.class == Class::Pii && self.is_in_number()
    }

    fn is_in_blob(&self) -> bool {
        let RawMatch { text, secret, .. } = &self.raw;
        let blob = widen(text, secret.clone(), 2 * MIN_BLOB, is_base64);
        [&text[blob.start..secret.start], &text[secret.end..blob.end]].into_iter().any(|side| {
            side.len() >= MIN_BLOB && side.iter().any(u8::is_ascii_uppercase) && appearance::is_random(side)
        })
    }

    /// Part of a longer number, a fraction, a version or a UUID.
    fn is_in_number(&self) -> bool {
        let RawMatch { text, secret, .. } = &self.raw;
        let (before, value, after) = (&text[..secret.start], self.value(), &text[secret.end..]);
        let is_in_groups = value.contains(&b' ') && value[0].is_ascii_digit();
        let goes_on_before = match *before {
            [.., b'0'..=b'9' | b'.', b'e' | b'E'] => value[0] == b'+',
            [.., beyond, b' '] => beyond.is_ascii_digit() && is_in_groups,
            [.., beyond, b'-' | b'.' | b'_' | b'/'] => beyond.is_ascii_alphanumeric(),
            _ => false,
        };
        let goes_on_after =
            matches!(*after, [b'-' | b'.' | b'_' | b'/', beyond, ..] if beyond.is_ascii_alphanumeric());
        !value.contains(&b'@') && (goes_on_before || goes_on_after)
    }
}

/// Where `acme-glpat-…` starts, given where its `glpat-` does.
pub fn server_prefix_start(text: &[u8], at: usize) -> usize {
    /// GitLab allows no longer name.
    const MAX_NAME: usize = 20;
    let Some(before) = text[..at].strip_suffix(b"-") else { return at };
    let places = (before.len().saturating_sub(MAX_NAME)..before.len()).rev();
    let mut in_word = places.take_while(|&place| text[place].is_ascii_alphanumeric());
    in_word.find(|&place| starts_word(text, place)).unwrap_or(at)
}

/// Escapes that no layer decoded, such as those of a Python `repr`, also end a word.
pub fn starts_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        _ if ends_with_escape(&text[..at]) => true,
        [.., b'\\', b'0'] | [.., b'%', _, _] => true,
        [.., b'[' | b';', b'0'..=b'9', b'm'] | [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

pub fn splits_word(text: &[u8], end: usize) -> bool {
    text[..end].last().is_some_and(u8::is_ascii_alphanumeric)
        && text.get(end).is_some_and(u8::is_ascii_alphanumeric)
}
