//! A rule as it is written in TOML.

use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use jiff::SignedDuration;
use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};
use serde::{Deserialize, Serialize};
use typed_index_collections::TiSlice;

use super::checks::ValueCheck;
use super::kinds::{ExpiryFormat, Finder, IdentityFormat, Specificity, Trigger, ValueTest};
use super::labels::Labels;
use super::opening::Opening;
use super::shared_pattern::SharedPattern;
use crate::detect::pattern::{Use, regex_of};
use crate::model::{Class, Confidence, RuleId, Severity, Text};

pub type Rules = TiSlice<RuleId, Rule>;

/// One kind of secret or personal data. `docs/detection.md` describes each field.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rule {
    pub id: Text,
    pub title: Text,
    pub class: Class,
    pub(super) severity: Option<Severity>,
    pub confidence: Confidence,
    pub specificity: Specificity,
    pub revoke: Option<Text>,
    /// The issuer's page or source file that shows the format.
    pub reference: Option<Text>,
    /// No such page was found, so the format may be wrong or out of date.
    pub unconfirmed: bool,
    /// Meant to be published. Such a match is not reported, and keeps vaguer rules off the value.
    pub public: bool,

    /// `pattern` must follow one of these.
    pub prefixes: Vec<String>,
    /// `pattern` is searched for around these, in any case.
    pub anchors: Vec<String>,
    /// An anchor counts only at the start of a word, so that `nif` is not seen in "manifest".
    pub anchors_start_words: bool,
    /// `pattern` must be the whole value of a variable whose name ends in one of these.
    pub names: Vec<String>,
    /// For the finder `labelled`: what the field or column is called. Each holds one of the `anchors`.
    pub labels: Vec<String>,
    /// `pattern` is tried on runs of this kind.
    pub trigger: Option<Trigger>,
    pub finder: Option<Finder>,
    pub pattern: String,

    pub judge: Option<ValueTest>,
    pub check: Option<ValueCheck>,
    pub near: Vec<String>,
    pub public_near: Vec<String>,
    pub min_entropy: Option<f64>,
    pub ignore: Vec<String>,
    pub ignore_match: Vec<String>,
    pub ignore_line: Vec<String>,
    /// The rules for the identifiers that go with this secret. A pair is one leak.
    pub identifiers: Vec<String>,

    /// Where a value says when it ends.
    pub expiry: Option<ExpiryFormat>,
    /// The longest that a value lives, by its issuer's word.
    pub lifetime: Option<SignedDuration>,
    /// If given, `lifetime` holds only for values that start with one of these.
    pub lifetime_prefixes: Vec<String>,
    /// A self-hosted server may put a word and a hyphen before the prefix. They are then part of the value.
    pub server_prefix: bool,
    /// Where a value says which credential it is.
    pub identity: Option<IdentityFormat>,

    pub examples: Vec<String>,
    pub counterexamples: Vec<String>,

    /// Which groups may hold the secret, for rules imported from another format.
    #[serde(skip)]
    pub groups: Option<std::ops::Range<usize>>,
    /// No built-in rule matches a very short value, so the search skips those for them.
    #[serde(skip)]
    pub is_built_in: bool,
    /// It is from a gitleaks file, and keeps that tool's meaning of a keyword.
    #[serde(skip)]
    pub is_imported: bool,
    /// It never takes the place of another rule that has its id.
    #[serde(skip)]
    pub only_adds: bool,
    #[serde(skip)]
    pub(super) compiled: OnceLock<Box<CompiledRule>>,
    #[serde(skip)]
    pub(super) opening: OnceLock<Option<Opening>>,
}

#[derive(Debug)]
pub struct CompiledRule {
    pub pattern: SharedPattern,
    /// For a rule that goes by `names`: matches only a whole value.
    pub whole_value: Option<Regex>,
    pub labels: Option<Labels>,
    pub ignore: Option<Regex>,
    pub ignore_match: Option<Regex>,
    pub ignore_line: Option<Regex>,
}

impl Rule {
    /// What follows the word that a self-hosted server has put before `value`. `None` if there is no such word.
    pub fn without_server_prefix<'v>(&self, value: &'v [u8]) -> Option<&'v [u8]> {
        let rest = &value[memchr::memchr(b'-', value)? + 1..];
        let has_prefix = self.prefixes.iter().any(|prefix| rest.starts_with(prefix.as_bytes()));
        (self.server_prefix && has_prefix).then_some(rest)
    }

    pub fn severity(&self) -> Severity {
        self.severity.unwrap_or(match self.class {
            Class::Secret => Severity::High,
            Class::Pii => Severity::Low,
        })
    }

    /// A person may have chosen the value, so not even its start may be shown.
    pub fn is_chosen_by_people(&self) -> bool {
        self.class == Class::Pii || matches!(self.judge, Some(ValueTest::Password | ValueTest::Loose))
    }

    /// Whether the rule says that its values are generated. Unless it does, they are taken to be guessable.
    pub fn finds_generated_values(&self) -> bool {
        let has_password_inside = self.check == Some(ValueCheck::BasicAuth);
        let is_vouched_for =
            self.is_built_in || matches!(self.judge, Some(ValueTest::Token | ValueTest::Random));
        is_vouched_for && !self.is_chosen_by_people() && !has_password_inside
    }

    /// A quick test before its pattern is run. It may say yes wrongly, but never no.
    pub fn may_match_start_of(&self, text: &[u8]) -> bool {
        let opening = self.opening.get_or_init(|| Opening::of(&self.pattern));
        opening.as_ref().is_none_or(|opening| opening.starts(text))
    }

    /// Whether its pattern fits a value whose bounds are known.
    pub fn matches_whole(&self, value: &[u8]) -> bool {
        let compiled = self.compiled();
        compiled
            .whole_value
            .as_ref()
            .unwrap_or(&compiled.pattern.regex)
            .is_match(Input::new(value).anchored(Anchored::Yes))
    }

    pub fn is_identified_by(&self, other: &Self) -> bool {
        self.identifiers.iter().any(|id| **id == *other.id)
    }

    /// Compiled on first use: most runs need a handful of the rules.
    pub fn compiled(&self) -> &CompiledRule {
        self.compiled
            .get_or_init(|| Box::new(self.compile().expect("patterns are checked when loaded, or by a test")))
    }

    fn compile(&self) -> Result<CompiledRule> {
        let is_sought = self.prefixes.len() + self.names.len() == 0 || !self.anchors.is_empty();
        let prefixes: Vec<String> = self.prefixes.iter().map(|prefix| regex::escape(prefix)).collect();
        let whole_value = format!("(?:{})?(?:{})$", prefixes.join("|"), self.pattern);
        Ok(CompiledRule {
            pattern: SharedPattern::new(regex_of(
                std::slice::from_ref(&self.pattern),
                if is_sought { Use::Search } else { Use::Match },
            )?),
            whole_value: if self.names.is_empty() {
                None
            } else {
                Some(regex_of(&[whole_value], Use::Match)?)
            },
            labels: if self.labels.is_empty() { None } else { Some(Labels::new(&self.labels)?) },
            ignore: search_for_any(&self.ignore)?,
            ignore_match: search_for_any(&self.ignore_match)?,
            ignore_line: search_for_any(&self.ignore_line)?,
        })
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(!self.id.is_empty(), "a rule needs an `id`");
        self.check_fields().with_context(|| format!("rule `{}`", self.id))
    }

    fn check_fields(&self) -> Result<()> {
        ensure!(self.finder.is_some() || !self.pattern.is_empty(), "it needs a `pattern`");
        let words = [&self.prefixes, &self.anchors, &self.names, &self.labels, &self.near, &self.public_near];
        ensure!(words.iter().all(|list| list.iter().all(|word| !word.is_empty())), "it lists an empty word");
        match (self.class, self.severity()) {
            (Class::Secret, Severity::Low | Severity::Medium) => bail!("a secret is `high` or `critical`"),
            (Class::Pii, Severity::High | Severity::Critical) => bail!("personal data is `low` or `medium`"),
            _ => self.compile().map(drop).context("bad pattern"),
        }
    }
}

fn search_for_any(patterns: &[String]) -> Result<Option<Regex>> {
    if patterns.is_empty() { Ok(None) } else { regex_of(patterns, Use::Search).map(Some) }
}
