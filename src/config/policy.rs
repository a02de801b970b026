//! A machine's policy, which only an administrator can write, and which no option switches off.
//!
//! It is applied last, so it can take back what the user's files and a checkout's have said.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::Spanned;

use super::checkout::{self, Accepted};
use super::settings::{Config, parse};
use crate::detect::Rule;
use crate::host::files;
use crate::model::Suppressor;

/// No variable moves it, because a user could set that.
const PATH: &str = if cfg!(windows) {
    r"C:\ProgramData\agentlogs\policy.toml"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/agentlogs/policy.toml"
} else {
    "/etc/agentlogs/policy.toml"
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct PolicyFile {
    id_key: Option<PathBuf>,
    allow: Vec<String>,
    rule_files: Vec<PathBuf>,
    rule: Vec<Spanned<Rule>>,
    user_allow_lists: Option<bool>,
    user_exclusions: Option<bool>,
    allow_secrets: Option<bool>,
}

#[derive(Default)]
pub struct Policy {
    pub path: Option<PathBuf>,
    pub id_key: Option<PathBuf>,
    pub ignores_allow_lists: bool,
    /// `#allow-secrets` in a prompt lets nothing through.
    pub ignores_override: bool,
}

impl Config {
    /// `trial` is a policy to try out, on a machine that has none.
    pub fn apply_policy(&mut self, trial: Option<&Path>) -> Result<()> {
        let installed = Path::new(PATH);
        let is_installed =
            installed.symlink_metadata().map_or_else(|error| files::is_denial(&error), |_| true);
        if !is_installed {
            return trial.map_or(Ok(()), |path| self.enforce(path));
        }
        ensure!(trial.is_none(), "--policy: this machine has a policy of its own, {PATH}");
        self.enforce(installed)?;
        for path in [installed].into_iter().chain(self.policy.id_key.as_deref()) {
            let name = || path.display().to_string();
            let is_protected = files::only_root_can_write(path).with_context(name)?;
            ensure!(
                is_protected,
                "{}: it and its folder must be root's, and writable by nobody else",
                name()
            );
        }
        Ok(())
    }

    fn enforce(&mut self, path: &Path) -> Result<()> {
        let (text, file): (_, PolicyFile) = parse(path)?;
        let (ignores_allow_lists, ignores_exclusions) =
            (file.user_allow_lists == Some(false), file.user_exclusions == Some(false));
        if ignores_allow_lists {
            self.allow.clear();
            self.accepted_in_checkout.ids.clear();
        }
        if ignores_exclusions {
            self.drop_exclusions();
        }
        if ignores_allow_lists && ignores_exclusions {
            self.narrowing.clear();
        }
        self.allow.extend(file.allow.into_iter().map(|id| (id, Suppressor::Policy)));

        let earlier = self.rules.len();
        self.add_own_rules(path, &text, file.rule)?;
        for name in &file.rule_files {
            self.add_rules(&path.with_file_name("").join(name))?;
        }
        let is_the_users = |id: &String| self.rules[earlier..].iter().all(|(rule, _)| *rule.id != **id);
        self.disabled_rules.retain(is_the_users);
        self.accepted_in_checkout.rules.retain(is_the_users);
        self.policy = Policy {
            path: Some(files::resolve(path)),
            id_key: file.id_key.map(|name| path.with_file_name("").join(name)),
            ignores_allow_lists,
            ignores_override: file.allow_secrets == Some(false),
        };
        Ok(())
    }

    /// The user's rules and agents may still add to what is found, as a stranger's checkout may.
    fn drop_exclusions(&mut self) {
        self.excluded.clear();
        self.disabled_rules.clear();
        self.fail_on = None;
        self.sources.skips_built_in = false;
        self.accepted_in_checkout =
            Accepted { rules: Vec::new(), fail_on: None, ..std::mem::take(&mut self.accepted_in_checkout) };
        self.rules.retain_mut(|(rule, _)| checkout::keep_as_addition(rule));
        self.agents.iter_mut().for_each(checkout::make_guest);
    }
}
