//! A machine's policy, which only an administrator can write, and which no option switches off.
//!
//! It is read first, because it says how far the user's files and a checkout's count.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::Spanned;

use super::layer::{OwnRules, parse};
use crate::detect::Rule;
use crate::host::files;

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
    /// The user's rules and agents may still add to what is found, as a stranger's checkout may.
    pub ignores_exclusions: bool,
    /// `#allow-secrets` in a prompt lets nothing through.
    pub ignores_override: bool,
}

/// What a policy adds to the other layers.
#[derive(Default)]
pub struct PolicyRules {
    pub allow: Vec<String>,
    pub own: OwnRules,
}

impl Policy {
    /// `trial` is a policy to try out, on a machine that has none.
    pub fn load(trial: Option<&Path>) -> Result<(Self, PolicyRules)> {
        let installed = Path::new(PATH);
        let is_installed =
            installed.symlink_metadata().map_or_else(|error| files::is_denial(&error), |_| true);
        if !is_installed {
            return trial.map_or_else(|| Ok(Default::default()), Self::read);
        }
        ensure!(trial.is_none(), "--policy: this machine has a policy of its own, {PATH}");
        let (policy, rules) = Self::read(installed)?;
        for path in [installed].into_iter().chain(policy.id_key.as_deref()) {
            let name = || path.display().to_string();
            let is_protected = files::only_root_can_write(path).with_context(name)?;
            ensure!(
                is_protected,
                "{}: it and its folder must be root's, and writable by nobody else",
                name()
            );
        }
        Ok((policy, rules))
    }

    fn read(path: &Path) -> Result<(Self, PolicyRules)> {
        let (text, file): (_, PolicyFile) = parse(path)?;
        let policy = Self {
            path: Some(files::resolve(path)),
            id_key: file.id_key.map(|name| path.with_file_name("").join(name)),
            ignores_allow_lists: file.user_allow_lists == Some(false),
            ignores_exclusions: file.user_exclusions == Some(false),
            ignores_override: file.allow_secrets == Some(false),
        };
        let own = OwnRules::of_file(path, &text, file.rule, &file.rule_files)?;
        Ok((policy, PolicyRules { allow: file.allow, own }))
    }
}
