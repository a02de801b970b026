//! Tells a rule that can never match from one that has found nothing.

use regex_automata::util::syntax;

use super::kinds::{Finder, Trigger};
use super::rule::Rule;
use crate::detect::pattern::byte_syntax;

/// Why a rule that is well formed can never match, if that is so.
pub fn why_unusable(rule: &Rule, built_in: &[Rule]) -> Option<String> {
    match rule.finder {
        Some(finder) => why_finder_never_runs(rule, finder, built_in),
        None => why_pattern_never_matches(rule),
    }
}

fn why_finder_never_runs(rule: &Rule, finder: Finder, built_in: &[Rule]) -> Option<String> {
    let mut users = built_in.iter().filter(|other| other.finder == Some(finder));
    if matches!(finder, Finder::NamedPassword | Finder::NamedSecret | Finder::Command | Finder::Supplied) {
        let first = users.clone().next()?;
        let replaces_one = users.any(|other| other.id == rule.id);
        return (!replaces_one)
            .then(|| format!("its `finder` already serves `{}`: give it that id to replace it", first.id));
    }
    if finder == Finder::UrlPassword {
        return rule.prefixes.is_empty().then(|| "its `finder` starts only from `prefixes`".to_owned());
    }
    if finder == Finder::Labelled {
        let is_anchored = |label: &String| {
            rule.anchors.iter().any(|anchor| label.to_lowercase().contains(&anchor.to_lowercase()))
        };
        let is_whole =
            !rule.pattern.is_empty() && !rule.labels.is_empty() && rule.labels.iter().all(is_anchored);
        return (!is_whole).then(|| {
            "its `finder` needs a `pattern`, and `labels` that each hold one of its `anchors`".to_owned()
        });
    }
    let known = &users.next()?.anchors;
    let has_known_anchor =
        rule.anchors.iter().any(|anchor| known.iter().any(|it| it.eq_ignore_ascii_case(anchor)));
    let is_triggered = finder == Finder::SeedPhrase && rule.trigger == Some(Trigger::Words);
    (!has_known_anchor && !is_triggered)
        .then(|| format!("its `finder` starts only from the `anchors` {known:?}"))
}

fn why_pattern_never_matches(rule: &Rule) -> Option<String> {
    let parsed = syntax::parse_with(&rule.pattern, &byte_syntax()).ok()?;
    let pattern = parsed.properties();
    let prefix_len = rule.prefixes.iter().map(String::len).max().unwrap_or(0);
    let longest = pattern.maximum_len().unwrap_or(usize::MAX).saturating_add(prefix_len);
    let only_follows_prefixes = !rule.prefixes.is_empty() && rule.names.is_empty() && rule.anchors.is_empty();
    let has_words = rule.prefixes.len() + rule.names.len() + rule.anchors.len() > 0;
    let only_trigger = if has_words { None } else { rule.trigger };
    // A value cannot have more bits to a byte than it has different bytes.
    let most_entropy = (longest.min(256) as f64).log2();

    let cause = if pattern.minimum_len().is_none() || longest == 0 {
        "its `pattern` matches no text"
    } else if only_follows_prefixes && pattern.look_set_prefix().contains_anchor() {
        "its `pattern` follows a prefix, and so cannot start with `^`"
    } else if only_follows_prefixes && rule.prefixes.iter().all(|prefix| rule.pattern.starts_with(prefix)) {
        "its `pattern` is what follows the prefix, and must not repeat it"
    } else if rule.min_entropy.is_some_and(|least| least >= most_entropy) {
        "no value that its `pattern` matches reaches its `min-entropy`"
    } else if only_trigger == Some(Trigger::Words) {
        "the `trigger` words serves only the seed-phrase finder"
    } else if only_trigger == Some(Trigger::Digits) && longest < Trigger::MIN_DIGITS {
        "its `pattern` is too short for its `trigger`, which needs nine digits"
    } else if only_trigger == Some(Trigger::LongWord) && longest < Trigger::MIN_LONG_WORD {
        "its `pattern` is too short for its `trigger`, which needs a word of 34 characters"
    } else {
        return None;
    };
    Some(cause.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dead_combination_is_named() {
        let built_in = crate::detect::rules::built_in();
        for (fields, cause) in [
            (r"pattern = '[a&&b]'", "matches no text"),
            ("prefixes = ['acme_']\npattern = '^[a-z]+'", "`^`"),
            ("prefixes = ['acme_']\npattern = 'acme_[a-z]+'", "repeat"),
            ("pattern = '[a-z]{8}'\nmin-entropy = 3.5", "min-entropy"),
            ("trigger = 'digits'\npattern = '[0-9]{6}'", "nine digits"),
            ("trigger = 'words'\npattern = 'one two'", "seed-phrase"),
            ("finder = 'email'", "anchors"),
            ("finder = 'labelled'\npattern = 'x'\nlabels = ['badge']\nanchors = ['card']", "labels"),
            ("finder = 'named-password'", "generic-password"),
        ] {
            let rule: Rule = toml::from_str(&format!("id = 'mine'\n{fields}")).unwrap();
            assert!(why_unusable(&rule, &built_in).is_some_and(|why| why.contains(cause)), "{fields}");
        }
    }
}
