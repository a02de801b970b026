//! Follows a name such as "password" to its value, wherever that stands, and judges the two together.

use std::ops::Range;

use smallvec::smallvec;

use super::found::Match;
use super::search::Search;
use crate::detect::finders::assignment::{self, Assignment};
use crate::detect::finders::bounds::MAX_VALUE;
use crate::detect::finders::{comparison, insert, pairs, tables};
use crate::detect::heuristics::{Dismissal, Holds, literal, names};

/// No built-in rule matches a shorter value of a name, so its pattern need not even be compiled for one.
const MIN_BUILT_IN_NAMED: usize = 16;

type Reader = fn(&[u8], Range<usize>) -> Vec<Assignment>;

const READERS_OF_VALUES_APART: [Reader; 4] = [
    |text, name| Vec::from_iter(comparison::read(text, name)),
    |text, name| Vec::from_iter(pairs::read(text, name)),
    tables::read,
    insert::read,
];

impl<'a> Search<'a> {
    /// Reads the name that holds the byte at `at`.
    pub fn under_name(&mut self, at: usize) {
        if at < self.name_end {
            return;
        }
        let name = assignment::name_around(self.text, at);
        self.name_end = name.end;
        self.under_label(assignment::with_qualifier(self.text, name));
    }

    /// Tries each reader in turn, until one gives a secret.
    pub fn under_label(&mut self, name: Range<usize>) {
        let text = self.text;
        let is_part_of_something = matches!(text[name.end..], [b'[' | b'/', ..])
            || matches!(text[name.end..], [b'.', next, ..] if !next.eq_ignore_ascii_case(&b'e'));
        if is_part_of_something || name.start < self.unbroken_end || !self.is_telling(&text[name.clone()]) {
            return;
        }
        let known = self.matches.found.len();
        if let Some(found) = assignment::read(text, name.clone()) {
            if found.value.len() >= MAX_VALUE {
                self.unbroken_end = found.value.start + MAX_VALUE / 2;
            }
            self.judge_named(name.clone(), found);
        }
        for read in READERS_OF_VALUES_APART {
            if self.matches.found.len() > known {
                break;
            }
            for found in read(text, name.clone()) {
                self.judge_named(name.clone(), found);
            }
        }
    }

    /// Whether a variable of this name can hold a secret.
    fn is_telling(&mut self, name: &'a [u8]) -> bool {
        let index = self.index;
        *self.telling_names.entry(name).or_insert_with(|| {
            name == b"key"
                || name == b"--pass"
                || names::classify(name).is_some()
                || !index.rules_for(name).is_empty()
        })
    }

    pub fn judge_named(&mut self, name: Range<usize>, Assignment { value, setting, is_apart }: Assignment) {
        if value.is_empty() || self.is_found_by_rule_of_name(name.clone(), value.clone()) {
            return;
        }
        let text = self.text;
        let Some(holds) = names::classify_in_line(text, name.clone(), setting) else { return };
        let rule = if holds == Holds::Password { self.index.named_password } else { self.index.named_secret };
        let Some(rule) = rule else { return };
        let is_code = || {
            repeats_name(&text[name.clone()], &text[value.clone()])
                || !is_apart && literal::is_operand(text, name.clone(), value.clone(), setting)
                || literal::is_variable(text, name.start, value.clone(), holds, setting)
        };
        let verdict = match names::judge(&text[value.clone()], holds, setting) {
            Ok(_) if is_code() => Err(Dismissal::Code),
            Ok(confidence) => Ok(Match {
                name: Some(name),
                is_literal: !literal::may_be_variable(text, value.start, setting),
                ..Match::new(rule, smallvec![value.clone()], confidence)
            }),
            Err(why) => Err(why),
        };
        self.matches.add(rule, value, verdict);
    }

    /// Tries the rules that go by this name, until one takes the value.
    fn is_found_by_rule_of_name(&mut self, name: Range<usize>, value: Range<usize>) -> bool {
        let word = &self.text[name.clone()];
        for rule in self.index.rules_for(word) {
            if self.rules[rule].is_built_in && (value.len() < MIN_BUILT_IN_NAMED || names::is_harmless(word))
            {
                continue;
            }
            let known = self.matches.found.len();
            if self.rules[rule].matches_whole(&self.text[value.clone()]) {
                self.accept(rule, value.clone(), value.clone(), 0, false);
            }
            if let Some(found) = self.matches.found.get_mut(known) {
                found.name = Some(name);
                return true;
            }
        }
        false
    }
}

/// `X_API_TOKEN = "x-api-token"` names a header.
fn repeats_name(name: &[u8], value: &[u8]) -> bool {
    (8..=name.len()).contains(&value.len())
        && value[0].is_ascii_alphabetic()
        && names::squash(name).starts_with(&names::squash(value))
}
