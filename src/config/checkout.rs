//! How far a checkout's `.agentlogs.toml` is heeded. Anybody may have written that file.
//!
//! A team uses it to keep its test keys out of its own gate, and that must work. But whoever audits their home from
//! inside a stranger's clone must not be told that it is clean. So the file decides only about its own checkout.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::catalog::Agent;
use crate::detect::Rule;
use crate::host::{Host, files};
use crate::model::{Confidence, FailOn};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// The command only reads, and only within the checkout.
    All,
    /// The command reads elsewhere too. The file may add to what is found, and narrow it only within the checkout.
    Adding,
    /// The same, but the user has asked for a value, so not even a file in the checkout is left out.
    AddingOnly,
    /// The command writes, so the file may only narrow what it touches.
    Narrowing,
    /// The command protects something, so the file may not even do that.
    Nothing,
}

/// What a command is going to do, which decides how far it trusts a checkout.
pub enum Reach {
    /// It only reads: these PATHs, or else the home.
    Reads {
        paths: Vec<PathBuf>,
        has_asked_values: bool,
    },
    /// It reads no log, and only shows the rules.
    ShowsRules,
    Writes,
    Protects,
}

/// What the checkout accepts, to be applied to each finding that lies wholly within it.
#[derive(Clone, Default)]
pub struct Accepted {
    pub folder: PathBuf,
    pub rules: Vec<String>,
    pub ids: Vec<String>,
    pub fail_on: Option<FailOn>,
}

impl Reach {
    pub(super) fn trust(&self, host: &Host) -> Trust {
        let is_inside = |path: &PathBuf| path != "-" && files::resolve(path).starts_with(host.checkout());
        match self {
            Self::Reads { has_asked_values: true, .. } => Trust::AddingOnly,
            Self::Reads { paths, .. } if paths.is_empty() || !paths.iter().all(is_inside) => Trust::Adding,
            Self::Reads { .. } | Self::ShowsRules => Trust::All,
            Self::Writes => Trust::Narrowing,
            Self::Protects => Trust::Nothing,
        }
    }
}

impl Trust {
    pub(super) fn is_adding(self) -> bool {
        matches!(self, Self::Adding | Self::AddingOnly)
    }
}

impl Accepted {
    /// Whether a finding of this rule, with these ids and in these files, is accepted.
    pub fn covers(&self, rule: &str, ids: &[&str], paths: &[&Path]) -> bool {
        let is_listed = self.rules.iter().any(|it| it == rule)
            || self.ids.iter().any(|listed| ids.iter().any(|id| id.eq_ignore_ascii_case(listed)));
        is_listed && paths.iter().all(|path| path.starts_with(&self.folder))
    }
}

/// Makes a rule unable to hide what others find. A public or doubtful match would win over theirs, and then not count.
pub(super) fn keep_as_addition(rule: &mut Rule) -> bool {
    rule.only_adds = true;
    !rule.public && rule.public_near.is_empty() && rule.confidence > Confidence::Low
}

pub(super) fn make_guest(agent: &mut Agent) {
    for root in agent.roots.iter_mut().filter_map(Arc::get_mut) {
        root.is_guest = root.can_hide() || !agent.database.credentials.is_empty();
    }
}
