//! Reads the configuration files.
//!
//! A file that does not parse is an error. A rule or an agent that parses and can never work is left out and listed, so
//! that the others go on protecting.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;
use toml::Spanned;

use super::checkout::{self, Accepted, Trust};
use super::policy::Policy;
use crate::catalog::{Agent, Exclusion, SourceSettings};
use crate::detect::Rule;
use crate::detect::rules::{self, gitleaks};
use crate::host::{Host, files, matches_under};
use crate::model::{Diagnostic, FailOn, Suppressor, Text};

const MAX_SIZE: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct ConfigFile {
    fail_on: Option<FailOn>,
    stores: Vec<String>,
    exclude: Vec<String>,
    disabled_rules: Vec<String>,
    allow: Vec<String>,
    hunt_credentials: Option<bool>,
    credential_files: Vec<String>,
    rule_files: Vec<PathBuf>,
    verify_hosts: BTreeMap<String, Vec<String>>,
    rule: Vec<Spanned<Rule>>,
    agent: Vec<Agent>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Spanned<Rule>>,
}

#[derive(Default)]
pub struct Config {
    pub files: Vec<PathBuf>,
    pub fail_on: Option<FailOn>,
    pub excluded: Vec<Exclusion>,
    pub allow: Vec<(String, Suppressor)>,
    pub policy: Policy,
    pub accepted_in_checkout: Accepted,
    pub sources: SourceSettings,
    /// Each file that keeps something from being reported, and how.
    pub narrowing: Vec<Diagnostic>,
    pub agents: Vec<Agent>,
    /// For each issuer, the hosts that the user has keys for.
    pub verify_hosts: BTreeMap<String, Vec<String>>,
    /// What was loaded in another way than its author may expect.
    pub warnings: Vec<String>,
    /// The rules and agents that cannot work.
    pub unusable: Vec<Diagnostic>,
    pub(super) disabled_rules: Vec<String>,
    /// The user's own, each with its file.
    pub(super) rules: Vec<(Rule, PathBuf)>,
    /// The id, the file and the fault of each rule that could not be imported.
    unimported: Vec<(Text, PathBuf, String)>,
}

impl Config {
    pub fn add_user_files(&mut self, host: &Host) -> Result<()> {
        let folder = host.config_folder();
        for path in matches_under(&folder, "config.toml") {
            self.add(host, &path, &host.home, Trust::All)?;
        }
        for path in matches_under(&folder, "rules/*.toml") {
            self.add_rules(&path)?;
        }
        for path in matches_under(&folder, "agents/*.toml") {
            self.add_agent(&path, parse(&path)?.1);
            self.files.push(path);
        }
        Ok(())
    }

    pub fn add_repository_file(&mut self, host: &Host, trust: Trust) -> Result<()> {
        let folders =
            host.working_folder.ancestors().take_while(|folder| folder.starts_with(host.checkout()));
        match folders.map(|folder| (folder.join(".agentlogs.toml"), folder)).find(|(path, _)| path.exists()) {
            Some((path, folder)) if trust != Trust::Nothing => {
                // However far it is trusted, a checkout never says where keys are sent.
                let own_hosts = std::mem::take(&mut self.verify_hosts);
                self.add(host, &path, folder, trust)?;
                if !std::mem::replace(&mut self.verify_hosts, own_hosts).is_empty() {
                    self.warnings
                        .push(format!("{}: `verify-hosts` is ignored in a checkout", path.display()));
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Relative stores and exclusions start in `base`.
    pub fn add(&mut self, host: &Host, path: &Path, base: &Path, trust: Trust) -> Result<()> {
        let (text, file): (_, ConfigFile) = parse(path)?;
        self.files.push(files::resolve(path));
        self.narrow(host, path, base, &file, trust)?;
        if trust == Trust::Narrowing {
            return Ok(());
        }
        let (earlier_rules, earlier_agents) = (self.rules.len(), self.agents.len());
        self.verify_hosts.extend(file.verify_hosts);
        self.sources.added.extend(templates(&file.credential_files, base));
        self.add_own_rules(path, &text, file.rule)?;
        for name in &file.rule_files {
            self.add_rules(&path.with_file_name("").join(name))?;
        }
        for agent in file.agent {
            self.add_agent(path, agent);
        }
        if !file.stores.is_empty() {
            self.add_agent(path, agent_of_stores(&file.stores, base)?);
        }
        if trust.is_adding() {
            let mut added = self.rules.split_off(earlier_rules);
            added.retain_mut(|(rule, _)| checkout::keep_as_addition(rule));
            self.rules.append(&mut added);
            self.agents[earlier_agents..].iter_mut().for_each(checkout::make_guest);
        }
        Ok(())
    }

    /// Takes the keys of `file` that can keep something from being reported.
    fn narrow(
        &mut self,
        host: &Host,
        path: &Path,
        base: &Path,
        file: &ConfigFile,
        trust: Trust,
    ) -> Result<()> {
        let within = if trust.is_adding() { host.checkout().to_owned() } else { PathBuf::new() };
        for pattern in file.exclude.iter().filter(|_| trust != Trust::AddingOnly) {
            let pattern =
                exclusion(host, base, pattern).with_context(|| format!("{}: `exclude`", path.display()))?;
            self.excluded.push(Exclusion { pattern, within: within.clone() });
        }
        let (rules, ids) = (file.disabled_rules.clone(), file.allow.clone());
        if trust.is_adding() {
            self.accepted_in_checkout = Accepted { folder: within, rules, ids, fail_on: file.fail_on };
        } else {
            // Not even for `redact` may a checkout drop the value that the user asks for.
            self.disabled_rules
                .extend(rules.into_iter().filter(|id| trust == Trust::All || id != "supplied-value"));
            self.allow.extend(ids.into_iter().map(|id| (id, Suppressor::Configuration)));
            self.fail_on = file.fail_on.or(self.fail_on);
            self.sources.skips_built_in =
                file.hunt_credentials.map_or(self.sources.skips_built_in, |hunts| !hunts);
        }

        let keys = [
            ("exclude", !file.exclude.is_empty() && trust != Trust::AddingOnly),
            ("disabled-rules", !file.disabled_rules.is_empty()),
            ("allow", !file.allow.is_empty()),
            ("fail-on", file.fail_on.is_some_and(|level| level > FailOn::default())),
            ("hunt-credentials", file.hunt_credentials == Some(false) && !trust.is_adding()),
        ];
        let set: Vec<String> =
            keys.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| format!("`{key}`")).collect();
        if !set.is_empty() {
            let limit = if trust.is_adding() { ", for its own checkout only" } else { "" };
            self.narrowing
                .push(Diagnostic::note(&files::resolve(path), format!("it sets {}{limit}", set.join(", "))));
        }
        Ok(())
    }

    /// A file of our `[[rule]]`s, or of gitleaks' `[[rules]]`.
    pub fn add_rules(&mut self, path: &Path) -> Result<()> {
        let (text, table): (_, toml::Table) = parse(path)?;
        self.files.push(files::resolve(path));
        if table.contains_key("rule") {
            return self.add_own_rules(path, &text, parse::<RuleFile>(path)?.1.rule);
        }
        let gitleaks::Imported { rules, warnings, unusable } =
            gitleaks::import(&text).with_context(|| path.display().to_string())?;
        self.warnings.extend(warnings.iter().map(|warning| format!("{}: {warning}", path.display())));
        self.rules.extend(rules.into_iter().map(|rule| (rule, path.to_owned())));
        self.unimported.extend(unusable.into_iter().map(|(id, why)| (id.into(), path.to_owned(), why)));
        Ok(())
    }

    pub(super) fn add_own_rules(&mut self, path: &Path, text: &str, rules: Vec<Spanned<Rule>>) -> Result<()> {
        for rule in rules {
            let line = text[..rule.span().start].matches('\n').count() + 1;
            rule.get_ref().validate().with_context(|| format!("{}: line {line}", path.display()))?;
            self.rules.push((rule.into_inner(), path.to_owned()));
        }
        Ok(())
    }

    fn add_agent(&mut self, path: &Path, mut agent: Agent) {
        if let Some(why) = agent.keep_usable() {
            self.unusable.push(Diagnostic::unusable(
                &files::resolve(path),
                format!("agent `{}` cannot work: {why}", agent.id),
            ));
        }
        self.agents.push(agent);
    }

    /// The built-in rules and the user's, less those that are disabled or cannot work.
    pub fn take_rules(&mut self, trust: Trust) -> Result<Vec<Rule>> {
        let built_in = rules::built_in();
        let mut usable = Vec::new();
        let mut unusable = std::mem::take(&mut self.unimported);
        for (rule, path) in std::mem::take(&mut self.rules) {
            match rules::why_unusable(&rule, &built_in) {
                Some(why) => unusable.push((rule.id, path, why)),
                None => usable.push(rule),
            }
        }
        let mut rules = rules::in_force(built_in, usable);
        let everywhere = self.disabled_rules.iter().map(|id| (id, true));
        for (id, is_off) in everywhere.chain(self.accepted_in_checkout.rules.iter().map(|id| (id, false))) {
            let is_known = rules
                .iter()
                .map(|rule| &rule.id)
                .chain(unusable.iter().map(|(id, ..)| id))
                .any(|known| **known == **id);
            // A repository's own rules are not loaded where it is not trusted, and it may have disabled one of those.
            ensure!(
                is_known || trust != Trust::All && is_off,
                "`disabled-rules` names `{id}`, which is no rule"
            );
            rules.retain(|rule| *rule.id != **id || !is_off);
            unusable.retain(|(other, ..)| **other != **id);
        }
        for (id, path, why) in unusable {
            self.unusable.push(Diagnostic::unusable(
                &files::resolve(&path),
                format!("rule `{id}` cannot work: {why}"),
            ));
        }
        Ok(rules)
    }
}

pub(super) fn parse<T: for<'de> Deserialize<'de>>(path: &Path) -> Result<(String, T)> {
    let name = || path.display().to_string();
    let text = files::read_text(path, MAX_SIZE).with_context(name)?;
    let parsed = toml::from_str(&text).map_err(|error| toml_error(&text, &error)).with_context(name)?;
    Ok((text, parsed))
}

/// The paths, with those that are relative made to start in `base`.
fn templates(paths: &[String], base: &Path) -> Vec<String> {
    let placed = |path: &String| {
        if path.starts_with(['~', '$', '{']) {
            path.clone()
        } else {
            base.join(path).to_string_lossy().into()
        }
    };
    paths.iter().map(placed).collect()
}

/// The folders under `stores` are the roots of an agent of the user's own.
fn agent_of_stores(stores: &[String], base: &Path) -> Result<Agent> {
    let root = serde_json::json!({"paths": templates(stores, base), "required": true});
    Ok(serde_json::from_value(
        serde_json::json!({"id": "custom", "name": "Your own stores", "root": [root]}),
    )?)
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

/// The line and the cause, without the parser's excerpt of the file, which might hold a secret.
pub fn toml_error(text: &str, error: &toml::de::Error) -> anyhow::Error {
    let line = error.span().map_or(1, |span| bytecount::count(&text.as_bytes()[..span.start], b'\n') + 1);
    anyhow::anyhow!("line {line}: {}", error.message())
}
