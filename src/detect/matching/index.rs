//! The rules, indexed by what sets each of them off.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::detect::finders::command::{COMMANDS, PasswordOptions};
use crate::detect::finders::{assignment, labelled};
use crate::detect::heuristics::names::{self, Squashed};
use crate::detect::heuristics::vocabulary::VOCABULARY;
use crate::detect::prefilter::triggers::TriggerRules;
use crate::detect::prefilter::{Anchors, Word};
use crate::detect::rules::{Finder, Rule, Rules, Trigger};
use crate::model::RuleId;

/// A number that is set in other characters than ASCII holds one of these.
const TYPESET: [&str; 15] = [
    "\u{A0}", "\u{202F}", "\u{2009}", "\u{2007}", "\u{2011}", "０", "１", "２", "３", "４", "５", "６", "７",
    "８", "９",
];

/// The built-in rules have between two and three, with those that no one rule owns.
const ANCHORS_FOR_EACH_RULE: usize = 3;

/// What a word in the text stands for.
pub enum Anchor {
    /// One of a rule's prefixes.
    Prefix { rule: RuleId, len: usize },
    /// A word near which a rule's pattern or finder is tried.
    Near { rule: RuleId, len: usize },
    /// The ending of a name that may hold any secret, or part of a name that some rule goes by.
    Name,
    /// What another language calls a password or a key.
    Label { len: usize },
    /// A program that takes a password.
    Program { rule: RuleId, command: &'static PasswordOptions, len: usize },
    /// A space or a digit that is not ASCII.
    Typeset,
}

pub struct RuleIndex {
    pub(super) anchors: Anchors<Anchor>,
    /// The rules that go by name, under each of their squashed names.
    names: FxHashMap<Squashed, Vec<RuleId>>,
    /// The length of the shortest of those names.
    shortest_name: usize,
    pub(super) triggered: [TriggerRules; 3],
    /// The user's rules that nothing sets off, which must look everywhere.
    pub(super) unanchored: Vec<RuleId>,
    pub(super) named_password: Option<RuleId>,
    pub(super) named_secret: Option<RuleId>,
}

impl RuleIndex {
    pub fn new(rules: &Rules) -> Self {
        let mut names = FxHashMap::<Squashed, Vec<RuleId>>::default();
        for (rule, fields) in rules.iter_enumerated() {
            for name in &fields.names {
                names.entry(names::squash(name.as_bytes())).or_default().push(rule);
            }
        }
        Self {
            anchors: anchors_of(rules),
            shortest_name: names.keys().map(|name| name.len()).min().unwrap_or(0),
            names,
            triggered: Trigger::ALL.map(|trigger| TriggerRules::of(rules, trigger)),
            unanchored: rules.keys().filter(|&rule| is_unanchored(&rules[rule])).collect(),
            named_password: rules.position(|rule| rule.finder == Some(Finder::NamedPassword)),
            named_secret: rules.position(|rule| rule.finder == Some(Finder::NamedSecret)),
        }
    }

    /// The rules that go by an ending of this name, in their order.
    pub(super) fn rules_for(&self, name: &[u8]) -> Vec<RuleId> {
        let squashed = names::squash(name);
        let starts = (0..squashed.len()).take_while(|start| squashed.len() - start >= self.shortest_name);
        let named = starts.filter_map(|start| self.names.get(&squashed[start..]));
        let mut rules: Vec<RuleId> = named.flatten().copied().collect();
        rules.sort_unstable();
        rules
    }
}

/// Every word that sets some rule off.
fn anchors_of(rules: &Rules) -> Anchors<Anchor> {
    let mut anchors = Anchors::with_capacity(ANCHORS_FOR_EACH_RULE * rules.len());
    for (rule, fields) in rules.iter_enumerated() {
        for word in &fields.prefixes {
            anchors.add(Word::exact(word), Anchor::Prefix { rule, len: word.len() });
        }
    }
    for (rule, fields) in rules.iter_enumerated() {
        for word in &fields.anchors {
            anchors.add(word_of(fields, word), Anchor::Near { rule, len: word.len() });
        }
    }
    let endings = assignment::anchors();
    for ending in endings.texts() {
        anchors.add(Word::in_any_case(ending).ending_word_but_before(b"s"), Anchor::Name);
    }
    let own_names = rules.iter().flat_map(|rule| &rule.names);
    for word in BTreeSet::from_iter(own_names.flat_map(|name| assignment::anchors_of(name, &endings))) {
        anchors.add(Word::in_any_case(&word), Anchor::Name);
    }
    for label in VOCABULARY.labels.password.texts().chain(VOCABULARY.labels.secret.texts()) {
        anchors.add(Word::in_any_case(label), Anchor::Label { len: label.len() });
    }
    if let Some(rule) = rules.position(|rule| rule.finder == Some(Finder::Command)) {
        for command in COMMANDS.iter() {
            for name in &command.programs {
                anchors.add(Word::in_any_case(name), Anchor::Program { rule, command, len: name.len() });
            }
        }
    }
    if rules.iter().any(|rule| rule.trigger == Some(Trigger::Digits)) {
        for character in TYPESET {
            anchors.add(Word::exact(character), Anchor::Typeset);
        }
    }
    anchors
}

fn word_of(rule: &Rule, anchor: &str) -> Word {
    let word = Word::in_any_case(anchor);
    if rule.finder == Some(Finder::Labelled) {
        let (before, after) = labelled::letters_around(anchor, &rule.labels);
        return word.starting_word_but_after(&before).ending_word_but_before(&after);
    }
    // The letter of an escape that no layer has decoded, such as `\n`, is no part of the next word.
    if rule.anchors_start_words { word.starting_word_but_after(b"nrt") } else { word }
}

fn is_unanchored(rule: &Rule) -> bool {
    rule.prefixes.len() + rule.anchors.len() + rule.names.len() == 0
        && rule.trigger.is_none()
        && rule.finder.is_none()
}
