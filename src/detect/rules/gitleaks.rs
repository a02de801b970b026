//! Loads a team's own rules from a `gitleaks.toml`, and says what it could not carry over.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::{Captures, Regex};
use serde::Deserialize;
use toml::{Table, Value};

use super::rule::Rule;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    extend: Table,
    rules: Vec<GitleaksRule>,
    allowlist: Option<Allowlist>,
    allowlists: Vec<Allowlist>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GitleaksRule {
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

#[derive(Default)]
pub struct Imported {
    pub rules: Vec<Rule>,
    /// What is not supported, and was left out of a rule or of the file.
    pub warnings: Vec<String>,
    /// The id of each rule that cannot work here, and the cause.
    pub unusable: Vec<(String, String)>,
}

pub fn import(source: &str) -> Result<Imported> {
    let file: File = lower_keys(Value::Table(source.parse()?)).try_into()?;
    let mut imported = Imported::default();
    if file.extend.contains_key("path") || file.extend.contains_key("url") {
        imported.warnings.push("`extend` is not followed; list the other file too".to_owned());
    }
    let has_allowlist = file.allowlist.is_some() || !file.allowlists.is_empty();
    ensure!(
        has_allowlist || !file.rules.is_empty() || !file.extend.is_empty(),
        "it holds no `[[rule]]` and no `[[rules]]`"
    );
    if has_allowlist && file.rules.is_empty() {
        imported
            .warnings
            .push("an allowlist applies only to the rules in its own file, and this has none".to_owned());
    }
    let mut affected = BTreeMap::<&str, BTreeSet<&str>>::new();
    for theirs in &file.rules {
        let mut causes = Vec::new();
        if theirs.regex.is_empty() || theirs.skipreport {
            causes.push("skipped, because it reports no text of its own");
        } else {
            let rule = convert(theirs, &file, &mut causes);
            match rule.validate() {
                Ok(()) => imported.rules.push(rule),
                Err(error) => imported.unusable.push((theirs.id.clone(), error.root_cause().to_string())),
            }
        }
        for cause in causes {
            affected.entry(cause).or_default().insert(&theirs.id);
        }
    }
    imported.warnings.extend(affected.iter().map(|(cause, ids)| warning(cause, ids)));
    Ok(imported)
}

/// One line for a cause, however many rules it holds for.
fn warning(cause: &str, ids: &BTreeSet<&str>) -> String {
    let first = ids.first().copied().unwrap_or_default();
    match ids.len() {
        1 => format!("rule `{first}`: {cause}"),
        count => format!("rule `{first}` and {} more: {cause}", count - 1),
    }
}

fn convert(theirs: &GitleaksRule, file: &File, warnings: &mut Vec<&'static str>) -> Rule {
    if !theirs.path.is_empty() {
        warnings.push("`path` is ignored, because a transcript holds text from any file");
    }
    if !theirs.required.is_empty() {
        warnings.push("`required` is ignored, so it may match more often");
    }
    let mut rule = Rule {
        id: theirs.id.as_str().into(),
        title: theirs.description.as_str().into(),
        pattern: from_go(&theirs.regex),
        anchors: theirs.keywords.clone(),
        groups: (theirs.secretgroup > 0).then(|| theirs.secretgroup..theirs.secretgroup.saturating_add(1)),
        min_entropy: (theirs.entropy > 0.0).then_some(theirs.entropy),
        is_imported: true,
        only_adds: true,
        ..Rule::default()
    };
    let shared = file.allowlist.iter().chain(&file.allowlists);
    let shared = shared.filter(|list| list.targetrules.is_empty() || list.targetrules.contains(&theirs.id));
    for list in theirs.allowlist.iter().chain(&theirs.allowlists).chain(shared) {
        warnings.extend(list.apply(&mut rule));
    }
    rule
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
        let source = r"\\Q(?<quoted>.*?)(?:\\E|$)|\\[pPx]\{\w+\}|\\[pP]\w|\\.|\{\d+(?:,\d*)?\}|\[(?<class>\^?\]?(?:\[:\w+:\]|\\.|[^\]])*)\]|(?<brace>[{}])";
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
            (_, Some(class)) => {
                in_characters(format!("[{}]", IN_CLASS.replace_all(class.as_str(), in_class)))
            }
            _ => in_characters(token[0].to_owned()),
        };
    TOKEN.replace_all(pattern, rewrite).into_owned()
}

/// Our patterns are over bytes. A class that reaches beyond ASCII has to say that it means characters.
fn in_characters(token: String) -> String {
    let is_unicode = !token.is_ascii() || [r"\p", r"\P", r"\x{"].iter().any(|escape| token.contains(escape));
    if is_unicode { format!("(?u:{token})") } else { token }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_go_accepts_is_rewritten() {
        for (go, rust) in [
            (r"\Qa.b\E+", r"a\.b+"),
            (r"{x}\d{2,}", r"\{x\}\d{2,}"),
            (r"[\w-.[]", r"[\w\-.\[]"),
            (r"[=：]\pL", r"(?u:[=：])(?u:\pL)"),
        ] {
            assert_eq!(from_go(go), rust);
        }
    }
}
