//! Follows a name such as "password" to its value, wherever that stands, and judges the two together.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::found::Match;
use super::index::RuleIndex;
use super::raw_match::Suspect;
use super::search::Search;
use crate::detect::finders::bounds::MAX_VALUE;
use crate::detect::finders::expression::Assignment;
use crate::detect::finders::{assignment, comparison, declaration, insert, pairs, tables};
use crate::detect::heuristics::guess::Guess;
use crate::detect::heuristics::{Holds, names};

/// No built-in rule matches a shorter value of a name, so its pattern need not even be compiled for one.
const MIN_BUILT_IN_NAMED: usize = 16;

type ValueReader = fn(&[u8], Range<usize>) -> Vec<Assignment>;

const READERS_OF_VALUES_APART: [ValueReader; 4] = [
    |text, name| Vec::from_iter(comparison::read(text, name)),
    |text, name| Vec::from_iter(pairs::read(text, name)),
    tables::read,
    insert::read,
];

/// What is remembered between the names of one text.
#[derive(Default)]
pub struct NameReader<'a> {
    /// The end of the last name, whose other anchors need no second look.
    name_end: usize,
    /// Up to here, any name's value would run on for thousands of bytes.
    unbroken_end: usize,
    /// Whether each name that was met can hold a secret. The same few come up again and again.
    telling_names: FxHashMap<&'a [u8], bool>,
}

impl<'a> NameReader<'a> {
    /// Reads the name that holds the byte at `at`.
    pub fn under_name(&mut self, search: &mut Search<'a>, at: usize) {
        if at < self.name_end {
            return;
        }
        let name = assignment::name_around(search.text, at);
        self.name_end = name.end;
        self.under_label(search, assignment::with_qualifier(search.text, name));
    }

    /// Tries each reader in turn, until one gives a secret.
    pub fn under_label(&mut self, search: &mut Search<'a>, name: Range<usize>) {
        let text = search.text;
        let is_part_of_something = match text[name.end..] {
            [b'/', ..] => true,
            [b'[', ..] => declaration::after_index(text, name.end).is_none(),
            [b'.', ..] => !comparison::starts_with_operator(&text[name.end..]),
            _ => false,
        };
        if is_part_of_something
            || name.start < self.unbroken_end
            || !self.is_telling(search.index, &text[name.clone()])
        {
            return;
        }
        let known = search.matches.found.len();
        for found in assignment::read(text, name.clone()) {
            if found.value.len() >= MAX_VALUE {
                self.unbroken_end = found.value.start + MAX_VALUE / 2;
            }
            judge_named(search, name.clone(), found);
        }
        // These say too little for a value that does not follow them.
        if names::is_plural(&text[name.clone()]) || text[name.clone()].eq_ignore_ascii_case(b"key") {
            return;
        }
        for read in READERS_OF_VALUES_APART {
            if search.matches.found.len() > known {
                break;
            }
            for found in read(text, name.clone()) {
                judge_named(search, name.clone(), found);
            }
        }
    }

    /// Whether a variable of this name can hold a secret.
    fn is_telling(&mut self, index: &RuleIndex, name: &'a [u8]) -> bool {
        *self.telling_names.entry(name).or_insert_with(|| {
            name.eq_ignore_ascii_case(b"key")
                || name == b"--pass"
                || names::classify(name).is_some()
                || !index.rules_for(name).is_empty()
        })
    }
}

/// Adds the value to the search's matches, as found or as dismissed.
pub fn judge_named(
    search: &mut Search<'_>,
    name: Range<usize>,
    Assignment { value, setting, is_apart }: Assignment,
) {
    if value.is_empty() || is_found_by_rule_of_name(search, name.clone(), value.clone()) {
        return;
    }
    let text = search.text;
    let Some(holds) = names::classify_in_line(text, name.clone(), setting) else { return };
    let rule = if holds == Holds::Password { search.index.named_password } else { search.index.named_secret };
    let Some(rule) = rule else { return };
    let mut guess = Guess::new(text, value.clone(), holds, setting);
    (guess.name, guess.is_apart) = (Some(name), is_apart);
    search.matches.add(rule, value, Match::judged(rule, &Suspect::named(guess, &search.rules[rule])));
}

/// Tries the rules that go by this name, until one takes the value.
fn is_found_by_rule_of_name(search: &mut Search<'_>, name: Range<usize>, value: Range<usize>) -> bool {
    let word = &search.text[name.clone()];
    for rule in search.index.rules_for(word) {
        if search.rules[rule].is_built_in && (value.len() < MIN_BUILT_IN_NAMED || names::is_harmless(word)) {
            continue;
        }
        let known = search.matches.found.len();
        if search.rules[rule].matches_whole(&search.text[value.clone()]) {
            search.accept(rule, value.clone(), value.clone(), 0, false);
        }
        if let Some(found) = search.matches.found.get_mut(known) {
            found.name = Some(name);
            return true;
        }
    }
    false
}
