//! Loads a team's own rules from a `gitleaks.toml`, and says what it could not carry over.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use serde::Deserialize;
use toml::{Table, Value};

use super::Rule;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    extend: Table,
    rules: Vec<Entry>,
    allowlist: Option<Allowlist>,
    allowlists: Vec<Allowlist>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    description: String,
    regex: String,
    path: String,
    secretgroup: usize,
    entropy: f64,
    keywords: Vec<String>,
    skipreport: bool,
    required: Vec<Table>,
    allowlist: Option<Allowlist>,
    allowlists: Vec<Allowlist>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Allowlist {
    condition: String,
    regextarget: String,
    regexes: Vec<String>,
    stopwords: Vec<String>,
    paths: Vec<String>,
    commits: Vec<String>,
    targetrules: Vec<String>,
}

/// The rules of the file, and a warning for each thing that is not supported.
pub fn import(source: &str) -> Result<(Vec<Rule>, Vec<String>)> {
    let file: File = lower_keys(Value::Table(source.parse()?)).try_into()?;
    let (mut rules, mut warnings) = (Vec::new(), Vec::new());
    if file.extend.contains_key("path") || file.extend.contains_key("url") {
        warnings.push("`extend` is not followed; list the other file too".to_owned());
    }
    for entry in &file.rules {
        let mut warn = |warning: &str| warnings.push(format!("rule `{}`: {warning}", entry.id));
        if entry.regex.is_empty() || entry.skipreport {
            warn("skipped, because it reports no text of its own");
            continue;
        }
        if !entry.path.is_empty() {
            warn("`path` is ignored, because a transcript holds text from any file");
        }
        if !entry.required.is_empty() {
            warn("`required` is ignored, so it may match more often");
        }
        let mut rule = Rule::default();
        (rule.id, rule.title) = (entry.id.as_str().into(), entry.description.as_str().into());
        rule.pattern = from_go(&entry.regex);
        rule.anchors.clone_from(&entry.keywords);
        rule.groups = (entry.secretgroup > 0).then(|| entry.secretgroup..entry.secretgroup + 1);
        rule.min_entropy = (entry.entropy > 0.0).then_some(entry.entropy);

        let shared = file
            .allowlist
            .iter()
            .chain(&file.allowlists)
            .filter(|list| list.targetrules.is_empty() || list.targetrules.contains(&entry.id));
        for list in entry.allowlist.iter().chain(&entry.allowlists).chain(shared) {
            if let Some(warning) = list.apply(&mut rule) {
                warn(warning);
            }
        }
        match rule.validate() {
            Ok(()) => rules.push(rule),
            Err(error) => warn(&format!("skipped: {}", error.root_cause())),
        }
    }
    warnings.dedup();
    Ok((rules, warnings))
}

impl Allowlist {
    fn apply(&self, rule: &mut Rule) -> Option<&'static str> {
        let lists = [&self.regexes, &self.stopwords, &self.paths, &self.commits];
        if matches!(self.condition.to_uppercase().as_str(), "AND" | "&&")
            && lists.iter().filter(|list| !list.is_empty()).count() > 1
        {
            return Some("an allowlist with the condition AND is ignored");
        }
        rule.ignore.extend(self.stopwords.iter().map(|word| format!("(?i){}", regex::escape(word))));
        let target = match self.regextarget.as_str() {
            "match" => &mut rule.ignore_match,
            "line" => &mut rule.ignore_line,
            _ => &mut rule.ignore,
        };
        target.extend(self.regexes.iter().map(|pattern| from_go(pattern)));
        (self.paths.len() + self.commits.len() > 0)
            .then_some("an allowlist's `paths` and `commits` are ignored")
    }
}

/// gitleaks reads keys in any case.
fn lower_keys(value: Value) -> Value {
    match value {
        Value::Table(table) => Value::Table(
            table.into_iter().map(|(key, value)| (key.to_lowercase(), lower_keys(value))).collect(),
        ),
        Value::Array(values) => Value::Array(values.into_iter().map(lower_keys).collect()),
        other => other,
    }
}

/// Rewrites what Go's regular expressions accept and Rust's do not: `\Q…\E`, stray braces, loose classes.
fn from_go(pattern: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let source = r"\\Q(?<quoted>.*?)(?:\\E|$)|\\[pPx]\{\w+\}|\\.|\{\d+(?:,\d*)?\}|\[(?<class>\^?\]?(?:\[:\w+:\]|\\.|[^\]])*)\]|(?<brace>[{}])";
        Regex::new(source).expect("the pattern is valid")
    });
    static IN_CLASS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[:\w+:\]|(?<set>\\[wdsWDS])-|\\.|(?<mark>[\[&~])").expect("the pattern is valid")
    });
    let in_class = |token: &Captures<'_>| match (token.name("set"), token.name("mark")) {
        (Some(set), _) => format!(r"{}\-", set.as_str()),
        (_, Some(mark)) => format!(r"\{}", mark.as_str()),
        _ => token[0].to_owned(),
    };
    let rewrite =
        |token: &Captures<'_>| match (token.name("quoted").or(token.name("brace")), token.name("class")) {
            (Some(literal), _) => regex::escape(literal.as_str()),
            (_, Some(class)) => format!("[{}]", IN_CLASS.replace_all(class.as_str(), in_class)),
            _ => token[0].to_owned(),
        };
    TOKEN.replace_all(pattern, rewrite).into_owned()
}
