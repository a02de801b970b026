//! Folds the layers of settings into one, each as far as its rights go.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::layer::{ConfigFile, OwnRules, parse};
use super::policy::{Policy, PolicyRules};
use super::trust::{Additions, HoldsWhere, Rights};
use crate::catalog::{Agent, ExcludedPaths, SourceSettings};
use crate::detect::{Rule, rules};
use crate::host::{Host, files, matches_under};
use crate::model::{Confidence, Diagnostic, FailOn, Suppressor};

#[derive(Default)]
pub struct Config {
    pub files: Vec<PathBuf>,
    pub fail_on: Option<FailOn>,
    pub excluded: Vec<ExcludedPaths>,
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
    disabled_rules: Vec<String>,
    own_rules: OwnRules,
}

/// What a checkout accepts, to be applied to each finding that lies wholly within it.
#[derive(Clone, Default)]
pub struct Accepted {
    pub folder: PathBuf,
    pub rules: Vec<String>,
    pub ids: Vec<String>,
    pub fail_on: Option<FailOn>,
}

impl Accepted {
    /// Whether a finding of this rule, with these ids and in these files, is accepted.
    pub fn covers(&self, rule: &str, ids: &[&str], paths: &[&Path]) -> bool {
        let is_listed = self.rules.iter().any(|it| it == rule)
            || self.ids.iter().any(|listed| ids.iter().any(|id| id.eq_ignore_ascii_case(listed)));
        // A value that is in no file, such as one in the record, is not in the checkout either.
        is_listed && !paths.is_empty() && paths.iter().all(|path| path.starts_with(&self.folder))
    }
}

impl Config {
    /// The policy comes first, because it says how far each layer counts.
    pub(super) fn under(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    pub(super) fn add_user_files(&mut self, host: &Host) -> Result<()> {
        let folder = host.config_folder();
        for path in matches_under(&folder, "config.toml") {
            self.add(host, &path, &host.home, Rights::ALL)?;
        }
        for path in matches_under(&folder, "rules/*.toml") {
            self.add_rule_file(&path)?;
        }
        for path in matches_under(&folder, "agents/*.toml") {
            self.add_agent(&path, parse(&path)?.1, Rights::ALL.under(&self.policy).additions);
            self.files.push(path);
        }
        Ok(())
    }

    pub(super) fn add_checkout_file(&mut self, host: &Host, rights: Rights) -> Result<()> {
        let folders =
            host.working_folder.ancestors().take_while(|folder| folder.starts_with(host.checkout()));
        match folders.map(|folder| (folder.join(".agentlogs.toml"), folder)).find(|(path, _)| path.exists()) {
            Some((path, folder)) => self.add(host, &path, folder, rights),
            None => Ok(()),
        }
    }

    /// Relative stores and exclusions start in `base`.
    pub(super) fn add(&mut self, host: &Host, path: &Path, base: &Path, rights: Rights) -> Result<()> {
        let rights = rights.under(&self.policy);
        let (text, file): (_, ConfigFile) = parse(path)?;
        self.files.push(files::resolve(path));
        self.narrow(host, base, &file, rights).with_context(|| path.display().to_string())?;
        self.narrowing.extend(narrowing_note(path, &file, rights));
        if rights.additions == Additions::Ignored {
            return Ok(());
        }
        if !rights.is_checkouts {
            self.verify_hosts.extend(file.verify_hosts);
        } else if !file.verify_hosts.is_empty() {
            self.warnings.push(format!("{}: `verify-hosts` is ignored in a checkout", path.display()));
        }
        self.sources.added.extend(templates(&file.credential_files, base));
        self.add_rules(OwnRules::of_file(path, &text, file.rule, &file.rule_files)?, rights.additions);
        for agent in file.agent {
            self.add_agent(path, agent, rights.additions);
        }
        if !file.stores.is_empty() {
            self.add_agent(path, agent_of_stores(&file.stores, base)?, rights.additions);
        }
        Ok(())
    }

    /// Takes the keys of `file` that can keep something from being reported.
    fn narrow(&mut self, host: &Host, base: &Path, file: &ConfigFile, rights: Rights) -> Result<()> {
        if rights.exclude != HoldsWhere::Nowhere {
            let within =
                if rights.exclude == HoldsWhere::InCheckout { host.checkout() } else { Path::new("") };
            for pattern in &file.exclude {
                let pattern = exclusion(host, base, pattern).context("`exclude`")?;
                self.excluded.push(ExcludedPaths { pattern, within: within.to_owned() });
            }
        }
        let checkout = &mut self.accepted_in_checkout;
        if [rights.allow, rights.relax].contains(&HoldsWhere::InCheckout) {
            checkout.folder = host.checkout().to_owned();
        }
        match rights.allow {
            HoldsWhere::Nowhere => {}
            HoldsWhere::InCheckout => checkout.ids.clone_from(&file.allow),
            HoldsWhere::Everywhere => {
                self.allow.extend(file.allow.iter().map(|id| (id.clone(), Suppressor::Configuration)))
            }
        }
        match rights.relax {
            HoldsWhere::Nowhere => {}
            HoldsWhere::InCheckout => {
                (checkout.rules, checkout.fail_on) = (file.disabled_rules.clone(), file.fail_on)
            }
            HoldsWhere::Everywhere => {
                // Not even for `redact` may a checkout drop the value that the user asks for.
                let may_disable =
                    |id: &&String| rights.additions != Additions::Ignored || *id != "supplied-value";
                self.disabled_rules.extend(file.disabled_rules.iter().filter(may_disable).cloned());
                self.fail_on = file.fail_on.or(self.fail_on);
                if let Some(searches) = file.hunt_credentials {
                    self.sources.skips_built_in = !searches;
                }
            }
        }
        Ok(())
    }

    /// One of the user's own, in our format or in that of gitleaks.
    pub(super) fn add_rule_file(&mut self, path: &Path) -> Result<()> {
        let mut own = OwnRules::default();
        own.add_file(path)?;
        self.add_rules(own, Rights::ALL.under(&self.policy).additions);
        Ok(())
    }

    fn add_rules(&mut self, mut own: OwnRules, additions: Additions) {
        if additions == Additions::OnlyAdd {
            // A public or doubtful match would win over those of other rules, and then not count.
            own.rules.retain_mut(|(rule, _)| {
                rule.only_adds = true;
                !rule.public && rule.public_near.is_empty() && rule.confidence > Confidence::Low
            });
        }
        self.files.extend(own.files);
        self.warnings.extend(own.warnings);
        self.own_rules.rules.extend(own.rules);
        self.own_rules.unimported.extend(own.unimported);
    }

    fn add_agent(&mut self, path: &Path, mut agent: Agent, additions: Additions) {
        if let Some(why) = agent.keep_usable() {
            let reason = format!("agent `{}` cannot work: {why}", agent.id);
            self.unusable.push(Diagnostic::unusable(&files::resolve(path), reason));
        }
        if additions == Additions::OnlyAdd {
            for root in agent.roots.iter_mut().filter_map(Arc::get_mut) {
                root.is_guest = root.can_hide() || !agent.database.credentials.is_empty();
            }
        }
        self.agents.push(agent);
    }

    /// The policy's own layer is the last, so that its rules replace the user's. Nobody can disable them.
    pub(super) fn add_policy_rules(&mut self, PolicyRules { allow, own }: PolicyRules) {
        let is_the_users = |id: &String| own.rules.iter().all(|(rule, _)| *rule.id != **id);
        self.disabled_rules.retain(is_the_users);
        self.accepted_in_checkout.rules.retain(is_the_users);
        self.allow.extend(allow.into_iter().map(|id| (id, Suppressor::Policy)));
        self.add_rules(own, Additions::MayReplace);
    }

    /// The built-in rules and the user's, less those that are disabled or cannot work.
    ///
    /// Unless the command `knows_all_rules`, an unknown id may be that of a checkout's rule which it has not loaded.
    pub(super) fn take_rules(&mut self, built_in: Vec<Rule>, knows_all_rules: bool) -> Result<Vec<Rule>> {
        let OwnRules { rules: own, unimported: mut unusable, .. } = std::mem::take(&mut self.own_rules);
        let mut usable = Vec::new();
        for (rule, path) in own {
            match rules::why_unusable(&rule, &built_in) {
                Some(why) => unusable.push((rule.id, path, why)),
                None => usable.push(rule),
            }
        }
        let mut rules = rules::in_force(built_in, usable);
        let named: Vec<&String> =
            self.disabled_rules.iter().chain(&self.accepted_in_checkout.rules).collect();
        for &id in &named {
            let mut known = rules.iter().map(|rule| &rule.id).chain(unusable.iter().map(|(id, ..)| id));
            ensure!(
                !knows_all_rules || known.any(|it| **it == **id),
                "`disabled-rules` names `{id}`, which is no rule"
            );
        }
        rules.retain(|rule| self.disabled_rules.iter().all(|id| **id != *rule.id));
        unusable.retain(|(id, ..)| named.iter().all(|named| ***named != **id));
        for (id, path, why) in unusable {
            let reason = format!("rule `{id}` cannot work: {why}");
            self.unusable.push(Diagnostic::unusable(&files::resolve(&path), reason));
        }
        Ok(rules)
    }
}

/// Says which keys of `file` keep something from being reported, if any do.
fn narrowing_note(path: &Path, file: &ConfigFile, rights: Rights) -> Option<Diagnostic> {
    let keys = [
        ("`exclude`", !file.exclude.is_empty(), rights.exclude),
        ("`disabled-rules`", !file.disabled_rules.is_empty(), rights.relax),
        ("`allow`", !file.allow.is_empty(), rights.allow),
        ("`fail-on`", file.fail_on.is_some_and(|level| level > FailOn::default()), rights.relax),
        (
            "`hunt-credentials`",
            file.hunt_credentials == Some(false) && rights.relax == HoldsWhere::Everywhere,
            rights.relax,
        ),
    ];
    let set: Vec<_> =
        keys.into_iter().filter(|&(_, is_set, holds)| is_set && holds != HoldsWhere::Nowhere).collect();
    let limit = if set.first()?.2 == HoldsWhere::InCheckout { ", for its own checkout only" } else { "" };
    let names: Vec<&str> = set.iter().map(|&(name, ..)| name).collect();
    Some(Diagnostic::note(&files::resolve(path), format!("it sets {}{limit}", names.join(", "))))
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
