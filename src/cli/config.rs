//! The user's configuration and a repository's. `docs/configuration.md` describes each key.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;
use toml::Spanned;

use super::audit::FailOn;
use super::console;
use crate::catalog::Agent;
use crate::detect::{Rule, gitleaks};
use crate::host::{Host, files, matches_under};
use crate::triage::toml_error;

const MAX_SIZE: u64 = 4 << 20;

/// How much of a repository's file a command heeds. Anybody may have written that file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// The command only reads.
    All,
    /// The command writes, so the file may only narrow what it touches.
    Narrowing,
    /// The command protects something, so the file may not even do that.
    Nothing,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct ConfigFile {
    fail_on: Option<FailOn>,
    stores: Vec<String>,
    exclude: Vec<String>,
    disabled_rules: Vec<String>,
    allow: Vec<String>,
    rule_files: Vec<PathBuf>,
    rule: Vec<Spanned<Rule>>,
    agent: Vec<Agent>,
}

#[derive(Default)]
pub struct Config {
    pub files: Vec<PathBuf>,
    pub fail_on: Option<FailOn>,
    pub excluded: Vec<Gitignore>,
    pub disabled_rules: Vec<String>,
    pub allow: Vec<String>,
    pub rules: Vec<Rule>,
    pub agents: Vec<Agent>,
}

impl Config {
    pub fn add_user_files(&mut self, host: &Host) -> Result<()> {
        let folder = host.config_folder();
        for path in matches_under(&folder, "config.toml") {
            self.add(host, &path, &host.home, Trust::All)?;
        }
        matches_under(&folder, "rules/*.toml").iter().try_for_each(|path| self.add_rules(path))?;
        for path in matches_under(&folder, "agents/*.toml") {
            self.agents.push(parse(&path)?.1);
            self.files.push(path);
        }
        Ok(())
    }

    pub fn add_repository_file(&mut self, host: &Host, trust: Trust) -> Result<()> {
        let folders =
            host.working_folder.ancestors().take_while(|folder| folder.starts_with(host.checkout()));
        match folders.map(|folder| (folder.join(".agentlogs.toml"), folder)).find(|(path, _)| path.exists()) {
            Some((path, folder)) if trust != Trust::Nothing => self.add(host, &path, folder, trust),
            _ => Ok(()),
        }
    }

    /// Relative stores and exclusions start in `base`.
    pub fn add(&mut self, host: &Host, path: &Path, base: &Path, trust: Trust) -> Result<()> {
        let (text, file): (_, ConfigFile) = parse(path)?;
        self.files.push(files::resolve(path));
        self.fail_on = file.fail_on.or(self.fail_on);
        self.disabled_rules.extend(file.disabled_rules);
        self.allow.extend(file.allow);
        for pattern in &file.exclude {
            self.excluded.push(
                exclusion(host, base, pattern).with_context(|| format!("{}: `exclude`", path.display()))?,
            );
        }
        if trust != Trust::All {
            return Ok(());
        }
        self.rules.extend(validated(path, &text, file.rule)?);
        file.rule_files.iter().try_for_each(|name| self.add_rules(&path.with_file_name("").join(name)))?;
        self.agents.extend(file.agent);
        if !file.stores.is_empty() {
            let anchored = |store: &String| {
                if store.starts_with(['~', '$', '{']) {
                    store.clone()
                } else {
                    base.join(store).to_string_lossy().into()
                }
            };
            let paths: Vec<String> = file.stores.iter().map(anchored).collect();
            self.agents.push(serde_json::from_value(
                serde_json::json!({"id": "custom", "name": "Your own stores", "root": [{"paths": paths}]}),
            )?);
        }
        Ok(())
    }

    /// A file of our `[[rule]]`s, or of gitleaks' `[[rules]]`.
    pub fn add_rules(&mut self, path: &Path) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct RuleFile {
            rule: Vec<Spanned<Rule>>,
        }

        let (text, table): (_, toml::Table) = parse(path)?;
        self.files.push(files::resolve(path));
        if table.contains_key("rule") {
            self.rules.extend(validated(path, &text, parse::<RuleFile>(path)?.1.rule)?);
            return Ok(());
        }
        let (rules, warnings) = gitleaks::import(&text).with_context(|| path.display().to_string())?;
        ensure!(
            !rules.is_empty() || !warnings.is_empty(),
            "{}: it holds no `[[rule]]` and no `[[rules]]`",
            path.display()
        );
        if !warnings.is_empty() {
            console::complain(
                &warnings
                    .iter()
                    .map(|warning| format!("warning: {}: {warning}\n", path.display()))
                    .collect::<String>(),
            );
        }
        self.rules.extend(rules);
        Ok(())
    }
}

fn parse<T: for<'de> Deserialize<'de>>(path: &Path) -> Result<(String, T)> {
    let read = || {
        let text = files::read_text(path, MAX_SIZE)?;
        let parsed = toml::from_str(&text).map_err(|error| toml_error(&text, &error))?;
        anyhow::Ok((text, parsed))
    };
    read().with_context(|| path.display().to_string())
}

fn validated(path: &Path, text: &str, rules: Vec<Spanned<Rule>>) -> Result<Vec<Rule>> {
    let validate = |rule: Spanned<Rule>| {
        let line = text[..rule.span().start].matches('\n').count() + 1;
        rule.get_ref().validate().with_context(|| format!("{}: line {line}", path.display()))?;
        Ok(rule.into_inner())
    };
    rules.into_iter().map(validate).collect()
}

/// A pattern as in `.gitignore`. It may also start at the home or at the root.
fn exclusion(host: &Host, base: &Path, pattern: &str) -> Result<Gitignore> {
    let is_absolute = pattern
        .strip_prefix('/')
        .and_then(|rest| rest.split('/').next())
        .is_some_and(|first| !base.join(first).exists());
    let (base, pattern) = match pattern.strip_prefix('~') {
        Some(rest) => (&*host.home, rest),
        None if is_absolute || pattern.starts_with("**/") => {
            (base.ancestors().last().unwrap_or(base), pattern)
        }
        None => (base, pattern),
    };
    Ok(GitignoreBuilder::new(base).add_line(None, pattern)?.build()?)
}
