//! Runs the rules over every layer of a block, and settles between those that match the same bytes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use bstr::ByteSlice;
use smallvec::smallvec;
use typed_index_collections::TiVec;

use super::claim::{Claim, Evidence};
use super::facts::CredentialFacts;
use super::finders::private_key;
use super::heuristics::{appearance, identifiers};
use super::hunt::Needle;
use super::matching::{self, Dismissal, MAX_ANCHOR_DISTANCE, Match, RuleIndex};
use super::name_uses::NameUses;
use super::rules::{Finder, Rule, Rules, Specificity};
use super::seams;
use super::spot::Spot;
use crate::decode::runs::run_start;
use crate::decode::{Layers, Syntax, has_percent_escape, is_quote, windows_1252};
use crate::model::{Class, Confidence, RuleId, Secret};

/// A claim, and where it was made.
#[derive(Debug, Clone)]
pub struct Finding {
    pub claim: Claim,
    pub spot: Spot,
    pub identifier_spot: Option<Spot>,
    /// Where in the file's text the record starts that asked for the value, if that is not the value's own.
    /// In a database, it is always `None`.
    pub named_at: Option<u64>,
}

/// Who vouches for a value that no rule has found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Supplied {
    /// It only looks random, and stands in a `.env` file.
    ByItsPlace,
    ByTheUser,
}

pub struct Detector {
    rules: TiVec<RuleId, Rule>,
    /// Built on first use, so that a run with nothing to read does not pay for it.
    index: OnceLock<RuleIndex>,
}

impl Finding {
    /// Its own place, and its identifier's.
    pub fn spots(&self) -> impl Iterator<Item = &Spot> {
        [&self.spot].into_iter().chain(&self.identifier_spot)
    }
}

impl Detector {
    pub fn new(rules: Vec<Rule>) -> Self {
        Self { rules: rules.into(), index: OnceLock::new() }
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn rule_of(&self, claim: &Claim) -> &Rule {
        &self.rules[claim.rule]
    }

    pub(super) fn index(&self) -> &RuleIndex {
        self.index.get_or_init(|| RuleIndex::new(&self.rules))
    }

    /// What the rules find in every layer, in the order of the block.
    pub fn scan(&self, layers: &Layers) -> Vec<Finding> {
        let mut findings = self.findings(layers, self.best_matches(layers));
        self.add_from_terminal(layers, &mut findings);
        findings
    }

    pub fn scan_text(&self, text: &[u8]) -> Vec<Finding> {
        let mut layers = Layers::default();
        layers.peel(text, Syntax::of(text));
        self.scan(&layers)
    }

    /// What nearly matched, and why it is not among the findings.
    pub fn explain(&self, layers: &Layers) -> Vec<(Spot, RuleId, &'static Dismissal)> {
        let winners = self.best_matches(layers);
        let mut dismissed = Vec::new();
        for (depth, text) in layers.texts() {
            for (rule, value, why) in
                matching::find(self.index(), &self.rules, text, layers.legible(depth)).dismissed
            {
                let spot = Spot::new(layers, depth, smallvec![value]);
                let next = winners.partition_point(|(taken, _)| taken.span.end <= spot.span.start);
                if winners.get(next).is_none_or(|(taken, _)| taken.span.start >= spot.span.end) {
                    dismissed.push((spot, rule, why));
                }
            }
        }
        let public = winners.into_iter().filter(|(_, found)| found.is_public);
        dismissed.extend(public.map(|(spot, found)| (spot, found.rule, &matching::PUBLIC)));
        dismissed
    }

    /// In the order of the block. Where matches overlap, a public one wins, and then the most specific.
    pub(super) fn best_matches(&self, layers: &Layers) -> Vec<(Spot, Match)> {
        let mut candidates = Vec::new();
        for (depth, text) in layers.texts() {
            for found in matching::find(self.index(), &self.rules, text, layers.legible(depth)).found {
                candidates.push((Spot::new(layers, depth, found.pieces.clone()), found));
            }
        }
        seams::drop_false_joins(&self.rules, layers, &mut candidates);
        candidates.sort_by_cached_key(|(spot, found)| {
            let rank = self.rank(found.rule, found.prefix);
            let is_in_bounds = !runs_into_escape(&layers.text(spot.depth)[spot.pieces[0].clone()]);
            let rule = &self.rules[found.rule];
            let is_password = rule.class == Class::Secret && rule.is_chosen_by_people();
            let is_as_written = is_password && has_own_percent_sign(layers, spot);
            (
                Reverse((found.is_public, rank, is_in_bounds, spot.span.len(), is_as_written, spot.depth)),
                spot.span.start,
                found.rule,
            )
        });
        let mut winners = BTreeMap::<usize, (Spot, Match)>::new();
        for (spot, found) in candidates {
            let previous = winners.range(..spot.span.end).next_back();
            if previous.is_none_or(|(_, (taken, _))| taken.span.end <= spot.span.start) {
                winners.insert(spot.span.start, (spot, found));
            }
        }
        winners.into_values().collect()
    }

    pub(super) fn findings(&self, layers: &Layers, matches: Vec<(Spot, Match)>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (spot, found) in matches.into_iter().filter(|(_, found)| !found.is_public) {
            let claim = self.claim(layers.text(spot.depth), &spot.bytes(layers), &found);
            findings.push(Finding { claim, spot, identifier_spot: None, named_at: None });
        }
        self.pair(findings)
    }

    /// Orders rules by how much they say about a value.
    pub fn rank(&self, rule: RuleId, prefix: usize) -> impl Ord + use<> {
        let rule = &self.rules[rule];
        (
            rule.class == Class::Secret,
            rule.specificity,
            prefix,
            rule.check.is_some(),
            !rule.prefixes.is_empty(),
        )
    }

    /// Whether every copy of the value counts, or only those where a rule finds it.
    pub fn is_huntable(&self, claim: &Claim) -> bool {
        let rule = &self.rules[claim.rule];
        claim.is_asked()
            || rule.class == Class::Secret
                && !claim.is_name()
                && claim.confidence > Confidence::Low
                && appearance::is_distinctive(claim.needle.value.expose())
    }

    /// Whether its rule says no more than that the user gave it.
    pub fn is_only_supplied(&self, claim: &Claim) -> bool {
        let rule = &self.rules[claim.rule];
        rule.finder == Some(Finder::Supplied) && rule.specificity != Specificity::Generic
    }

    /// The claim for a value that no rule has found. `None` if the rule for such values is disabled.
    pub fn supplied(&self, supplied: Supplied, value: &[u8]) -> Option<Claim> {
        let is_generic = supplied == Supplied::ByItsPlace;
        let rule = self.rules.position(|rule| {
            rule.finder == Some(Finder::Supplied) && (rule.specificity == Specificity::Generic) == is_generic
        })?;
        let claim = self.claim(value, value, &Match::new(rule, smallvec![0..value.len()], Confidence::High));
        Some(if is_generic { claim } else { Claim { evidence: Evidence::Asked, ..claim } })
    }

    pub(super) fn claim(&self, text: &[u8], value: &[u8], found: &Match) -> Claim {
        let rule = &self.rules[found.rule];
        let is_key = rule.finder == Some(Finder::PrivateKey);
        let has_shape = found.prefix > 0
            || matches!(rule.finder, Some(Finder::PrivateKey | Finder::SeedPhrase))
            || rule.specificity >= Specificity::Shape
                && !rule.is_chosen_by_people()
                && !identifiers::is_word_like(value);
        // The start of a key describes its algorithm, and only the signature of a web token is secret.
        let fixed = match value.rfind_byte(b'.') {
            _ if is_key && value.starts_with(b"b3BlbnNzaC1rZXkt") => 100,
            _ if is_key => 36,
            // The armour of a key or a certificate, in base64.
            _ if value.starts_with(b"LS0tLS1CRUdJTi") => 96,
            Some(dot) if value.contains_str("eyJ") => dot + 1,
            _ => found.prefix,
        };
        Claim {
            needle: Needle { value: Secret::new(&windows_1252::as_utf8(value)), fixed, is_asked: false },
            rule: found.rule,
            confidence: found.confidence,
            name: found.name.clone().map(|name| text[name].to_str_lossy().trim_start_matches('-').into()),
            prefix: found.prefix,
            armoured: is_key.then(|| Secret::new(&private_key::armoured(text, &found.pieces))),
            identifier: None,
            facts: CredentialFacts::of(rule, text, found.pieces[0].clone(), value),
            evidence: if has_shape { Evidence::Shape } else { Evidence::Guess },
            is_literal: found.is_literal,
            is_requested: false,
            uses: NameUses::default(),
        }
    }

    /// Folds each identifier into the secret next to it.
    fn pair(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let mut is_paired = vec![false; findings.len()];
        for index in 0..findings.len() {
            let neighbours = [index.wrapping_sub(1), index + 1, index.wrapping_sub(2), index + 2];
            let identifier = neighbours.into_iter().find(|&other| {
                other < findings.len()
                    && !is_paired[other]
                    && self.identifies(&findings[other], &findings[index])
            });
            if let Some(other) = identifier {
                is_paired[other] = true;
                findings[index].claim.identifier = Some(findings[other].claim.needle.clone());
                findings[index].claim.facts = findings[other].claim.facts.clone();
                findings[index].identifier_spot = Some(findings[other].spot.clone());
            }
        }
        findings
            .into_iter()
            .zip(is_paired)
            .filter(|(_, is_paired)| !is_paired)
            .map(|(finding, _)| finding)
            .collect()
    }

    fn identifies(&self, identifier: &Finding, secret: &Finding) -> bool {
        self.rule_of(&secret.claim).is_identified_by(self.rule_of(&identifier.claim))
            && identifier.spot.span.start.abs_diff(secret.spot.span.start) <= 2 * MAX_ANCHOR_DISTANCE
    }
}

/// Such a value was read from text that is still escaped. The next layer knows where it really ends.
fn runs_into_escape(value: &[u8]) -> bool {
    value.ends_with(b"\\")
        || [r"\n", r"\r", "&quot;", "&#x27;", "&#39;"].iter().any(|mark| value.contains_str(mark))
}

/// Outside a URL or a form, `%3b` in a password is those three characters, and no escape for the next layer to decode.
fn has_own_percent_sign(layers: &Layers, spot: &Spot) -> bool {
    let (text, value) = (layers.text(spot.depth), spot.in_layer());
    if !has_percent_escape(&text[value.clone()]) {
        return false;
    }
    let start = run_start(text, value.start, MAX_ANCHOR_DISTANCE, |byte| byte > b' ' && !is_quote(byte));
    let is_in_url =
        text[start..value.start].find_byteset(b"/?&").is_some() || text.get(value.end) == Some(&b'&');
    !is_in_url
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::detect::masker::{Marker, replacements};
    use crate::detect::rules;

    /// What the readers look for, and what they stop at.
    const PIECES: &[&str] = &[
        "password",
        "DB_PASSWORD",
        "--token",
        "API key",
        "密码",
        "пароль",
        "name",
        "value",
        "Authorization",
        "Bearer ",
        "curl -u ",
        "mysql -p",
        "redis-cli -a ",
        "net use ",
        "htpasswd -b ",
        "sshpass",
        "://",
        "postgres",
        "ghp_",
        "sk-proj-",
        "INSERT INTO t (",
        ") VALUES (",
        ".equals(",
        "==",
        ".fill(",
        "Some(",
        "<value>",
        "</",
        "<a ",
        "# ",
        "- ",
        "12\t",
        "\n",
        "\r\n",
        "\\\n",
        "\n  ",
        " ",
        "  ",
        "\t",
        "|",
        "│",
        ",",
        ";",
        ":",
        "：",
        "=",
        "\"",
        "'",
        "`",
        "“",
        "\\",
        "{",
        "}",
        "(",
        ")",
        ">",
        "@",
        "/",
        ".",
        "-",
        "\u{A0}",
        "４５３９",
        "1728",
        "DE23",
        "é",
        "的",
        "Qz7kP2mx9RtW4vb2",
        "Harbour2031",
        "a",
        "db.internal",
        "\"\"\"",
        "%40",
    ];

    #[test]
    fn whatever_is_found_in_a_jumble_can_be_overwritten_without_breaking_its_record() {
        let (detector, mut random) = (Detector::new(rules::built_in()), fastrand::Rng::with_seed(8));
        let mut layers = Layers::default();
        for _ in 0..4000 {
            let mut jumble =
                || (0..random.usize(1..9)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
            detector.scan_text(jumble().as_bytes());
            let record =
                json!({"a": [{"b": [jumble()]}], jumble(): 1_234_567, "c": [jumble(), 7_654_321, jumble()]})
                    .to_string();
            layers.peel(record.as_bytes(), Syntax::Json);
            let marked: Vec<_> =
                detector.scan(&layers).into_iter().map(|it| (Marker::new("x", None), it.spot)).collect();
            let mut redacted = record.clone().into_bytes();
            for (span, new) in replacements(&mut layers, record.as_bytes(), &marked, false) {
                redacted[span].copy_from_slice(&new);
            }
            assert!(serde_json::from_slice::<serde_json::Value>(&redacted).is_ok(), "{record}");
        }
    }
}
