//! Checks a rule against its own examples.
//!
//! An example is a template such as `ghp_{base62:36}`, filled in from a seed, so that no string in
//! the shape of a token is ever committed. `{}` is nothing, and splits a word that must not be whole.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::detector::Detector;
use super::rules::Rule;

static SLOT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(?:([A-Za-z0-9]+):(\d{1,4})|(uuid))?\}").expect("the pattern is valid"));

fn alphabet(name: &str) -> Option<&'static str> {
    const ALL: &str = "+/0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    Some(match name {
        "digits" => &ALL[2..12],
        "hex" => &ALL[2..18],
        "HEX" => "0123456789ABCDEF",
        "lower" => &ALL[12..38],
        "base32" => "abcdefghijklmnopqrstuvwxyz234567",
        "BASE32" => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
        "BECH32" => "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",
        "base36" => &ALL[2..38],
        "BASE36" => "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
        "base58" => "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz",
        "base62" => &ALL[2..64],
        "base64" => &ALL[..64],
        "base64url" => &ALL[2..],
        _ => return None,
    })
}

pub fn expand(template: &str, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut draw = |alphabet: &str, len: usize| {
        (0..len).map(|_| char::from(alphabet.as_bytes()[random.usize(..alphabet.len())])).collect::<String>()
    };
    let fill = |slot: &Captures<'_>| match (slot.get(1).map(|name| alphabet(name.as_str())), slot.get(3)) {
        (Some(Some(alphabet)), _) => draw(alphabet, slot[2].parse().unwrap_or(0)),
        (Some(None), _) => slot[0].to_owned(),
        (None, Some(_)) => [8, 4, 4, 4, 12].map(|len| draw("0123456789abcdef", len)).join("-"),
        (None, None) => String::new(),
    };
    SLOT.replace_all(template, fill).into_owned()
}

/// What is wrong with `rule`, judged by its examples and counter-examples among all the other rules.
pub fn failures(detector: &Detector, rule: &Rule, seed: u64) -> Vec<String> {
    let found_in = |template: &str| -> Vec<&str> {
        let findings = detector.scan_text(expand(template, seed).as_bytes());
        findings.iter().map(|finding| &*detector.rules()[finding.claim.rule].id).collect()
    };
    let mut failures = Vec::new();
    for (number, example) in (1..).zip(&rule.examples) {
        let found = found_in(example);
        if if rule.public { !found.is_empty() } else { !found.contains(&&*rule.id) } {
            let outcome = if found.is_empty() { "nothing".to_owned() } else { found.join(", ") };
            failures.push(format!("example {number} gave {outcome}"));
        }
    }
    let wrongly_found =
        (1..).zip(&rule.counterexamples).filter(|(_, text)| found_in(text).contains(&&*rule.id));
    failures.extend(wrongly_found.map(|(number, _)| format!("counter-example {number} matched")));
    failures
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::rules::{self, Finder};

    #[test]
    fn every_example_is_found_at_every_vector_width() {
        crate::decode::lanes::at_every_width(|| {
            let detector = Detector::new(rules::built_in());
            for rule in detector.rules() {
                assert_eq!(failures(&detector, rule, 0), [""; 0], "{}", rule.id);
            }
        });
    }

    #[test]
    fn every_rule_is_valid_and_agrees_with_its_examples() {
        let detector = Detector::new(rules::built_in());
        let built_in = rules::built_in();
        let mut problems = Vec::new();
        let mut ids = std::collections::HashSet::new();
        for rule in detector.rules().iter().filter(|rule| rule.finder != Some(Finder::Supplied)) {
            rule.validate().unwrap();
            assert_eq!(rules::why_unusable(rule, &built_in), None, "{}", rule.id);
            assert!(ids.insert(&rule.id), "{} is defined twice", rule.id);
            assert!(
                !rule.examples.is_empty() && (rule.public || !rule.counterexamples.is_empty()),
                "{} lacks examples",
                rule.id
            );
            assert!(
                rule.public || rule.class == crate::model::Class::Pii || rule.revoke.is_some(),
                "{} lacks `revoke`",
                rule.id
            );
            for seed in 0..4 {
                problems.extend(
                    failures(&detector, rule, seed)
                        .into_iter()
                        .map(|failure| format!("{} (seed {seed}): {failure}", rule.id)),
                );
            }
        }
        assert!(problems.is_empty(), "{}", problems.join("\n"));
    }
}
