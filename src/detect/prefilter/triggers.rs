//! Finds the places worth a closer look for rules that have no literal to anchor on.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{dispatch, prelude::*};
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input, PatternSet};

use crate::decode::is_base64;
use crate::decode::lanes::{ByteSet, for_each_block, widest};
use crate::decode::runs::{Bits, widen};
use crate::detect::pattern::{MAX_MATCH, Use, regex_of};
use crate::detect::rules::{Rules, Trigger};
use crate::model::RuleId;

/// What may stand between the words of a phrase, and between the groups of a number.
const SPACES: ByteSet = ByteSet::of(b" \t\n\x0B\x0C\r)*+,");
const SEPARATORS: ByteSet = SPACES.and(b"-.");
const IN_WORD: ByteSet = ByteSet::ALPHANUMERIC.and(b"-._");

impl Trigger {
    /// Where a rule's pattern may match for this run.
    pub fn input<'t>(self, text: &'t [u8], run: &Range<usize>) -> Input<'t> {
        match self {
            Self::Digits => {
                Input::new(text).range(run.start.saturating_sub(16)..text.len().min(run.end + 24))
            }
            Self::LongWord | Self::Words => Input::new(text)
                .range(run.start..text.len().min(run.start + MAX_MATCH))
                .anchored(Anchored::Yes),
        }
    }
}

/// The rules of one trigger. Most runs match none of them, and one search of all their patterns tells which do.
pub struct TriggerRules {
    rules: Vec<RuleId>,
    any: OnceLock<Option<Regex>>,
}

impl TriggerRules {
    pub fn of(rules: &Rules, trigger: Trigger) -> Self {
        Self {
            rules: rules.keys().filter(|&index| rules[index].trigger == Some(trigger)).collect(),
            any: OnceLock::new(),
        }
    }

    /// Those of the group's rules that may match.
    pub fn rules_for(&self, rules: &Rules, input: Input<'_>) -> Vec<RuleId> {
        let any = self.any.get_or_init(|| {
            let patterns: Vec<String> =
                self.rules.iter().map(|&index| rules[index].pattern.clone()).collect();
            (!patterns.contains(&String::new())).then(|| regex_of(&patterns, Use::Select).ok()).flatten()
        });
        let Some(any) = any else { return self.rules.clone() };
        if !any.is_match(input.clone()) {
            return Vec::new();
        }
        let mut matching = PatternSet::new(self.rules.len());
        any.which_overlapping_matches(&input, &mut matching);
        matching.iter().map(|pattern| self.rules[pattern]).collect()
    }
}

/// The runs in one stretch of the text that are worth a look.
pub fn find(text: &[u8], stretch: Range<usize>) -> Vec<(Trigger, Range<usize>)> {
    dispatch!(widest(), simd => find_with(simd, text, stretch))
}

#[inline(always)]
fn find_with<S: Simd>(simd: S, text: &[u8], stretch: Range<usize>) -> Vec<(Trigger, Range<usize>)> {
    let mut found = Vec::new();
    let mut offer = |trigger: Trigger, run: Range<usize>| {
        let run = stretch.start + run.start..stretch.start + run.end;
        let is_worthwhile = match trigger {
            Trigger::Digits => may_be_personal(text, &run),
            Trigger::LongWord => may_be_token(text, &run),
            Trigger::Words => true,
        };
        found.extend(is_worthwhile.then_some((trigger, run)));
    };
    let text = &text[stretch.clone()];
    let (mut numbers, mut long_words, mut phrases) =
        (Bits::for_text(text), Bits::for_text(text), Bits::for_text(text));
    let (in_number, in_word, in_phrase) = (numbers.words(), long_words.words(), phrases.words());
    let (mut after_digits, mut after_lower) = (0, 0);
    for_each_block(
        simd,
        text,
        #[inline(always)]
        |block, lanes| {
            let (digits, lower) = (lanes.digits().to_bitmask(), lanes.between(b'a', b'z').to_bitmask());
            in_number[block] = digits | lanes.among(SEPARATORS) & closely_after(digits, &mut after_digits);
            in_word[block] = lanes.among(IN_WORD);
            // No word of a phrase is shorter than three letters. What is out of sight is taken to be a letter.
            let short_words = lower & !(lower << 1 | 1) & (!lower >> 1 | !lower >> 2);
            in_phrase[block] =
                lower & !short_words | lanes.among(SPACES) & closely_after(lower, &mut after_lower);
        },
    );
    numbers.for_each_run::<10>(simd, |run| offer(Trigger::Digits, run));
    long_words.for_each_run::<{ Trigger::MIN_LONG_WORD }>(simd, |run| offer(Trigger::LongWord, run));
    // The shortest phrase is twelve words of three letters, and the spaces between them.
    phrases.for_each_run::<47>(simd, |run| offer(Trigger::Words, run));
    found
}

/// The two bits after each one that is set. A separator counts only there, which keeps indentation out.
#[inline(always)]
fn closely_after(mask: u64, carry: &mut u64) -> u64 {
    mask << 1 | mask << 2 | std::mem::replace(carry, mask >> 62 | mask >> 63)
}

/// Turns away the numbers that every record holds: times, dates and pieces of hashes.
fn may_be_personal(text: &[u8], run: &Range<usize>) -> bool {
    let before = run.start.checked_sub(1).map_or(b' ', |at| text[at]);
    let number = &text[run.clone()];
    let leading = number.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_epoch =
        number[0] == b'1' && number.len() <= leading + 2 && before != b'+' && !before.is_ascii_uppercase();
    let is_date = leading == 4 && number[4] == b'-' && number[7] == b'-' && number.len() <= 13;
    let in_hash = before.is_ascii_lowercase() && (run.start < 2 || text[run.start - 2] != b'\\');
    (!is_epoch && !is_date && !in_hash || may_be_in_iban(text, run.start))
        && number.iter().filter(|byte| byte.is_ascii_digit()).count() >= Trigger::MIN_DIGITS
}

/// Whether the word that holds `at` starts with two letters and two digits, and is no longer than an IBAN.
fn may_be_in_iban(text: &[u8], at: usize) -> bool {
    let word = widen(text, at..at, 34, |byte| byte.is_ascii_alphanumeric());
    let is_iban_like = |word: &[u8]| {
        word[..2].iter().all(u8::is_ascii_alphabetic) && word[2..4].iter().all(u8::is_ascii_digit)
    };
    (4..=33).contains(&word.len()) && is_iban_like(&text[word])
}

/// Words that are joined by signs, with no digit among them.
fn is_name(word: &[u8]) -> bool {
    !word.iter().any(u8::is_ascii_digit) && word.iter().any(|byte| !byte.is_ascii_alphabetic())
}

/// Turns away the long words that every record holds: UUIDs, stretches of base64, and names.
fn may_be_token(text: &[u8], run: &Range<usize>) -> bool {
    let word = &text[run.clone()];
    let is_uuid = word.len() == 36 && [8, 13, 18, 23].iter().all(|&at| word[at] == b'-');
    let is_id = is_uuid && text.get(run.end) != Some(&b':');
    let before = &text[run.start.saturating_sub(24)..run.start];
    let in_base64 = || {
        before.len() == 24
            && before.iter().rev().all(|&byte| is_base64(byte))
            && before.iter().filter(|byte| byte.is_ascii_uppercase()).count() >= 4
    };
    !is_id && !in_base64() && !is_name(word)
}
