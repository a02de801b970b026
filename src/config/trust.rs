//! What each source of settings may set.
//!
//! Anybody may have written a checkout's `.agentlogs.toml`. A team uses it to keep its test keys out of its own gate, and
//! that must work. But whoever audits their home from inside a stranger's clone must not be told that it is clean. So
//! that file decides only about its own checkout. A machine's policy may in turn take rights from users and checkouts.

use std::path::PathBuf;

use super::policy::Policy;
use crate::host::{Host, files};

/// What a command is going to do, which decides how far it trusts a checkout.
pub enum Reach {
    /// It only reads: these PATHs, or else the home.
    Reads { paths: Vec<PathBuf>, has_asked_values: bool },
    /// It reads no log, and only shows the rules.
    ShowsRules,
    /// It writes, so a checkout may only narrow what it touches.
    Writes,
    /// It protects something, so a checkout may not even do that.
    Protects,
}

/// Where a setting holds that can keep something from being reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HoldsWhere {
    Nowhere,
    InCheckout,
    Everywhere,
}

/// What becomes of a file's own rules, agents, stores and credential files.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Additions {
    Ignored,
    /// They add to what is found, but can hide nothing that others find.
    OnlyAdd,
    MayReplace,
}

#[derive(Clone, Copy)]
pub struct Rights {
    pub exclude: HoldsWhere,
    /// `disabled-rules`, `fail-on` and `hunt-credentials`.
    pub relax: HoldsWhere,
    pub allow: HoldsWhere,
    pub additions: Additions,
    /// However far it is trusted, a checkout never says where keys are sent.
    pub is_checkouts: bool,
}

impl Rights {
    /// Those of the user's own files, and of files that are named on the command line.
    pub const ALL: Self = Self::holding(HoldsWhere::Everywhere, Additions::MayReplace, false);

    const fn holding(holds: HoldsWhere, additions: Additions, is_checkouts: bool) -> Self {
        Self { exclude: holds, relax: holds, allow: holds, additions, is_checkouts }
    }

    /// `None` if the checkout's file is not even read.
    pub fn of_checkout(host: &Host, reach: &Reach) -> Option<Self> {
        let is_inside = |path: &PathBuf| path != "-" && files::resolve(path).starts_with(host.checkout());
        let as_guest = Self::holding(HoldsWhere::InCheckout, Additions::OnlyAdd, true);
        match reach {
            // Not even a file in the checkout is left out of a search for a value that the user has given.
            Reach::Reads { has_asked_values: true, .. } => {
                Some(Self { exclude: HoldsWhere::Nowhere, ..as_guest })
            }
            Reach::Reads { paths, .. } if paths.is_empty() || !paths.iter().all(is_inside) => Some(as_guest),
            Reach::Reads { .. } | Reach::ShowsRules => Some(Self { is_checkouts: true, ..Self::ALL }),
            Reach::Writes => Some(Self::holding(HoldsWhere::Everywhere, Additions::Ignored, true)),
            Reach::Protects => None,
        }
    }

    /// What is left of them under the machine's policy.
    pub fn under(mut self, policy: &Policy) -> Self {
        if policy.ignores_allow_lists {
            self.allow = HoldsWhere::Nowhere;
        }
        if policy.ignores_exclusions {
            (self.exclude, self.relax) = (HoldsWhere::Nowhere, HoldsWhere::Nowhere);
            self.additions = self.additions.min(Additions::OnlyAdd);
        }
        self
    }
}
