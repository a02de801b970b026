//! One file of settings as it is written, before anything is decided about how far it counts.
//!
//! A file that does not parse is an error. A rule or an agent that parses and can never work is left out and listed, so
//! that the others go on protecting.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::catalog::Agent;
use crate::detect::Rule;
use crate::detect::rules::gitleaks;
use crate::host::files;
use crate::model::{FailOn, Text};

const MAX_SIZE: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ConfigFile {
    pub fail_on: Option<FailOn>,
    pub stores: Vec<String>,
    pub exclude: Vec<String>,
    pub disabled_rules: Vec<String>,
    pub allow: Vec<String>,
    pub hunt_credentials: Option<bool>,
    pub credential_files: Vec<String>,
    pub rule_files: Vec<PathBuf>,
    pub verify_hosts: BTreeMap<String, Vec<String>>,
    pub rule: Vec<Spanned<Rule>>,
    pub agent: Vec<Agent>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Spanned<Rule>>,
}

/// The rules that some files define.
#[derive(Default)]
pub struct OwnRules {
    pub files: Vec<PathBuf>,
    /// Each with its file.
    pub rules: Vec<(Rule, PathBuf)>,
    /// The id, the file and the fault of each rule that could not be imported.
    pub unimported: Vec<(Text, PathBuf, String)>,
    /// What was loaded in another way than its author may expect.
    pub warnings: Vec<String>,
}

impl OwnRules {
    /// Those that the file at `path` defines in its `text`, and those of the files that it names.
    pub fn of_file(
        path: &Path,
        text: &str,
        rules: Vec<Spanned<Rule>>,
        rule_files: &[PathBuf],
    ) -> Result<Self> {
        let mut own = Self::default();
        own.add(path, text, rules)?;
        for name in rule_files {
            own.add_file(&path.with_file_name("").join(name))?;
        }
        Ok(own)
    }

    /// A file of our `[[rule]]`s, or of gitleaks' `[[rules]]`.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let (text, table): (_, toml::Table) = parse(path)?;
        self.files.push(files::resolve(path));
        if table.contains_key("rule") {
            return self.add(path, &text, parse::<RuleFile>(path)?.1.rule);
        }
        let gitleaks::Imported { rules, warnings, unusable } =
            gitleaks::import(&text).with_context(|| path.display().to_string())?;
        self.warnings.extend(warnings.iter().map(|warning| format!("{}: {warning}", path.display())));
        self.rules.extend(rules.into_iter().map(|rule| (rule, path.to_owned())));
        self.unimported.extend(unusable.into_iter().map(|(id, why)| (id.into(), path.to_owned(), why)));
        Ok(())
    }

    fn add(&mut self, path: &Path, text: &str, rules: Vec<Spanned<Rule>>) -> Result<()> {
        for rule in rules {
            let line = text[..rule.span().start].matches('\n').count() + 1;
            rule.get_ref().validate().with_context(|| format!("{}: line {line}", path.display()))?;
            self.rules.push((rule.into_inner(), path.to_owned()));
        }
        Ok(())
    }
}

/// A TOML file's text, and what it says.
pub fn parse<T: DeserializeOwned>(path: &Path) -> Result<(String, T)> {
    let name = || path.display().to_string();
    let text = files::read_text(path, MAX_SIZE).with_context(name)?;
    let parsed = toml::from_str(&text).map_err(|error| toml_error(&text, &error)).with_context(name)?;
    Ok((text, parsed))
}

/// The line and the cause, without the parser's excerpt of the file, which might hold a secret.
pub fn toml_error(text: &str, error: &toml::de::Error) -> anyhow::Error {
    let line = error.span().map_or(1, |span| bytecount::count(&text.as_bytes()[..span.start], b'\n') + 1);
    anyhow::anyhow!("line {line}: {}", error.message())
}
