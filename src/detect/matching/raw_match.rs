//! Whether something that matches a rule's pattern is to be believed, and how far.

use std::ops::Range;

use bstr::ByteSlice;
use smallvec::smallvec;

use super::found::{MAX_ANCHOR_DISTANCE, Match};
use crate::decode::runs::{ends_with_escape, widen};
use crate::decode::{is_base64, line_around};
use crate::detect::finders::assignment;
use crate::detect::heuristics::{Dismissal, Holds, Setting, appearance, identifiers, judge, literal, sealed};
use crate::detect::rules::{CheckResult, Rule, ValueTest};
use crate::model::{Class, Confidence, RuleId};

/// A prefix this long does not turn up by chance, even in a large image.
pub const STRONG_PREFIX: usize = 7;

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

impl RawMatch<'_> {
    pub fn judge(&self, id: RuleId, rule: &Rule) -> Result<Match, Dismissal> {
        let secret = self.secret.clone();
        if secret.is_empty() || appearance::is_marker(self.value()) {
            return Err(Dismissal::Placeholder);
        }
        if !rule.near.is_empty() && !self.is_near(&rule.near) {
            return Err(Dismissal::NotNear);
        }
        let checked = rule.check.map_or(CheckResult::Passed, |check| {
            check.run(self.value(), self.body(), &self.text[secret.end..])
        });
        let is_proved = checked == CheckResult::Proved;
        let confidence = self.judge_value(rule, is_proved)?;
        if checked == CheckResult::Rejected {
            return Err(Dismissal::FailedCheck);
        }
        if self.is_ignored_by(rule) {
            return Err(Dismissal::Ignored);
        }
        let may_be_chance = || self.must_be_proved || self.prefix < STRONG_PREFIX && self.is_in_blob(&secret);
        if !is_proved && may_be_chance() || rule.class == Class::Pii && self.is_in_number(&secret) {
            return Err(Dismissal::ByChance);
        }

        let ceiling = if checked == CheckResult::Doubted { Confidence::Medium } else { Confidence::High };
        Ok(Match {
            rule: id,
            prefix: self.prefix,
            confidence: confidence.min(ceiling).min(rule.confidence),
            name: if rule.is_chosen_by_people() {
                None
            } else {
                assignment::name_before(self.text, secret.start)
            },
            is_public: rule.public || checked == CheckResult::Public || self.is_near(&rule.public_near),
            is_literal: rule.judge != Some(ValueTest::Loose)
                || !literal::may_be_variable(self.text, secret.start, Setting::Loose),
            pieces: smallvec![secret],
        })
    }

    fn value(&self) -> &[u8] {
        &self.text[self.secret.clone()]
    }

    /// The value without its prefix.
    fn body(&self) -> &[u8] {
        &self.value()[self.prefix..]
    }

    /// Whether the value looks as the rule's `judge` wants it to.
    fn judge_value(&self, rule: &Rule, is_proved: bool) -> Result<Confidence, Dismissal> {
        let body = self.body();
        match rule.judge.unwrap_or(ValueTest::Any) {
            ValueTest::Password => judge::judge(self.value(), Holds::Password, Setting::Certain),
            ValueTest::Loose => judge::judge(self.value(), Holds::Password, Setting::Loose),
            ValueTest::Token | ValueTest::Random if appearance::is_placeholder(body) => {
                Err(Dismissal::Placeholder)
            }
            ValueTest::Token if !is_proved && appearance::is_wordy(body) => Err(Dismissal::TooPlain),
            ValueTest::Random if !appearance::is_random(body) => Err(Dismissal::TooPlain),
            ValueTest::Random if self.prefix == 0 && identifiers::is_word_like(body) => {
                Err(Dismissal::TooPlain)
            }
            ValueTest::Random if self.prefix == 0 && sealed::is_public_or_sealed(body) => {
                Err(Dismissal::Reference)
            }
            ValueTest::Token | ValueTest::Random | ValueTest::Any => Ok(Confidence::High),
        }
    }

    fn is_near(&self, words: &[String]) -> bool {
        if words.is_empty() {
            return false;
        }
        let start = self.secret.start.saturating_sub(MAX_ANCHOR_DISTANCE);
        let around =
            self.text[start..self.text.len().min(self.secret.end + MAX_ANCHOR_DISTANCE)].to_ascii_lowercase();
        words.iter().any(|word| around.contains_str(word.to_lowercase()))
    }

    fn is_ignored_by(&self, rule: &Rule) -> bool {
        let compiled = rule.compiled();
        let line = || &self.text[line_around(self.text, self.secret.start)];
        compiled.ignore.as_ref().is_some_and(|ignore| ignore.is_match(self.value()))
            || compiled
                .ignore_match
                .as_ref()
                .is_some_and(|ignore| ignore.is_match(&self.text[self.whole.clone()]))
            || compiled.ignore_line.as_ref().is_some_and(|ignore| ignore.is_match(line()))
            || rule.min_entropy.is_some_and(|least| appearance::entropy(self.value()) <= least)
    }

    fn is_in_blob(&self, range: &Range<usize>) -> bool {
        let blob = widen(self.text, range.clone(), 48, is_base64);
        let is_noise = |side: &[u8]| {
            side.len() >= 24 && side.iter().any(u8::is_ascii_uppercase) && appearance::is_random(side)
        };
        is_noise(&self.text[blob.start..range.start]) || is_noise(&self.text[range.end..blob.end])
    }

    /// Part of a longer number, a fraction, a version or a UUID.
    fn is_in_number(&self, range: &Range<usize>) -> bool {
        let (before, value, after) =
            (&self.text[..range.start], &self.text[range.clone()], &self.text[range.end..]);
        let joins = |mark: u8, beyond: u8| match mark {
            b' ' => beyond.is_ascii_digit() && value.contains(&b' ') && value[0].is_ascii_digit(),
            _ => b"-._/".contains(&mark) && beyond.is_ascii_alphanumeric(),
        };
        let is_exponent = value[0] == b'+' && matches!(before, [.., b'0'..=b'9' | b'.', b'e' | b'E']);
        !value.contains(&b'@')
            && (is_exponent
                || matches!(*before, [.., beyond, mark] if joins(mark, beyond))
                || matches!(*after, [mark, beyond, ..] if mark != b' ' && joins(mark, beyond)))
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
