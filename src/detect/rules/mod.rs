//! The rules in force.
//!
//! `checks` and `numbers` hold what a pattern cannot test, such as checksums. `gitleaks` imports another tool's
//! format. `usable` keeps out a rule that could never match, so that it cannot pass for one that found nothing.

mod checks;
pub mod gitleaks;
mod kinds;
mod labels;
mod numbers;
mod opening;
mod phone;
mod rule;
mod shared_pattern;
mod usable;

use rustc_hash::FxHashSet;
use serde::Deserialize;

pub use checks::CheckResult;
pub use kinds::{ExpiryFormat, Finder, IdentityFormat, Specificity, Trigger, ValueTest};
pub use labels::Labels;
pub use rule::{Rule, Rules};
pub use usable::why_unusable;

use crate::model::Class;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BuiltInRules {
    rule: Vec<Rule>,
}

/// The rules of `rules/secrets/` and `rules/pii/`.
pub fn built_in() -> Vec<Rule> {
    let folders: [Vec<BuiltInRules>; 2] = [crate::data::built_in!("secrets"), crate::data::built_in!("pii")];
    let mut rules = Vec::with_capacity(folders.iter().flatten().map(|file| file.rule.len()).sum());
    rules.extend(folders.into_iter().flatten().flat_map(|file| file.rule));
    marked_as_built_in(rules)
}

/// The same without their examples, references and advice.
pub fn built_in_for_masking() -> Vec<Rule> {
    marked_as_built_in(crate::data::built_in!("rules-for-masking"))
}

fn marked_as_built_in(mut rules: Vec<Rule>) -> Vec<Rule> {
    for rule in &mut rules {
        rule.is_built_in = true;
        if rule.class == Class::Secret {
            rule.judge.get_or_insert(ValueTest::Token);
        }
    }
    rules
}

/// The built-in rules with the user's own, which replace any of the same id unless they only add.
pub fn in_force(built_in: Vec<Rule>, own: Vec<Rule>) -> Vec<Rule> {
    let mut seen = FxHashSet::default();
    let mut rules = built_in;
    rules.extend(own);
    rules.reverse();
    rules.retain(|rule| seen.insert((rule.id.clone(), rule.only_adds)));
    rules.reverse();
    // Where two rules of one id both match, the one that was there first says what the value is.
    for rule in rules.iter_mut().filter(|rule| rule.only_adds && seen.contains(&(rule.id.clone(), false))) {
        rule.specificity = Specificity::Generic;
    }
    for rule in rules.iter_mut().filter(|rule| rule.title.is_empty()) {
        rule.title = rule.id.clone();
    }
    rules
}
