//! A leaked value as it is reported.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::Serialize;

use super::{
    Class, Confidence, Label, Masked, Position, Severity, Spread, Standing, Status, Suppressor, Text, ValueId,
};

/// One copy of a leaked value.
#[derive(Debug, Clone, Serialize)]
pub struct Occurrence {
    /// Where a leak's id comes from a place, each of its copies has one. Any of them names the leak.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Text>,
    pub path: Masked,
    #[serde(flatten)]
    pub position: Position<Masked>,
    #[serde(flatten)]
    pub label: Label<Masked>,
    /// The masked text around the copy. Only `show` collects it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Masked>,
}

/// What the record of removed secrets knows of a value.
#[derive(Clone, Serialize)]
pub struct Removed {
    pub removed_at: Timestamp,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub leaked_again: bool,
    /// It has come back, or some copies were never reached. So it is among the leaks too.
    #[serde(skip)]
    pub is_in_logs: bool,
    /// It was never removed: a hook saw it go by at that time, and could not mask it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_only_passed: bool,
    /// The files in which it was the value, and is no longer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaced_in: Vec<Masked>,
}

/// What it would take to remove every copy.
#[derive(Clone, Default)]
pub struct Removal {
    pub is_in_history: bool,
    pub is_in_snapshots: bool,
    /// Its bare copies go only if it is named.
    pub is_doubted: bool,
    /// These are edited only if they are named.
    pub foreign_files: Vec<Masked>,
    /// Some copy is never edited.
    pub is_stuck: bool,
}

/// One distinct value, with all of its copies.
#[derive(Clone, Serialize)]
pub struct Leak {
    pub id: String,
    /// Its hash under a team's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// What version 0.1.0 may have called it. Some would let a reader test guesses, so they are never shown.
    #[serde(skip)]
    pub former_ids: Vec<String>,
    /// The user has asked for this very value.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub asked: bool,
    /// Only of a value that is beyond guessing.
    #[serde(skip)]
    pub sha256: Option<[u8; 32]>,
    /// `None` for a removed secret that the scan has not met.
    #[serde(skip)]
    pub value_id: Option<ValueId>,
    pub rule: Text,
    pub title: Text,
    pub class: Class,
    pub severity: Severity,
    pub confidence: Confidence,
    pub preview: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Masked>,
    /// Which credential it is, from its public parts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<Masked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoke: Option<Text>,
    /// Filled in only by `--reveal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(flatten)]
    pub standing: Option<Standing>,
    pub copies: u64,
    pub files: usize,
    pub agents: Vec<Text>,
    /// That of its entry comes first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<Masked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env_file: Option<Masked>,
    /// The value is still the one in `env_file`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<bool>,
    /// Every file in which it is still the value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Masked>,
    /// Whether some copy is in what was sent to a model, if that can be told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<bool>,
    /// The user has revoked it. It no longer fails a run, and is still redacted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rotated: bool,
    /// The user has said so, although it may have turned out to be in use or live since.
    #[serde(skip)]
    pub is_marked_rotated: bool,
    /// Where somebody has said that it is no secret.
    #[serde(skip)]
    pub allowed_by: Option<Suppressor>,
    /// The value is also an ordinary name, so only the copies that give it as a secret are counted.
    #[serde(skip)]
    pub is_name: bool,
    /// It opens something on this machine only.
    #[serde(skip)]
    pub is_local: bool,
    /// Who else has a copy, worst first, by the exposures of the stores that hold it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reached: Vec<Text>,
    #[serde(skip)]
    pub spread: Spread,
    #[serde(skip)]
    pub removal: Removal,
    #[serde(flatten)]
    pub removed: Option<Removed>,
    pub occurrences: Vec<Occurrence>,
}

impl Leak {
    /// The copy that best explains how the value got in.
    pub fn entry(&self) -> Option<&Occurrence> {
        self.occurrences.iter().min_by_key(|copy| copy.label.lateness())
    }

    /// All that name it in today's reports.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let of_copies = self.occurrences.iter().filter_map(|copy| copy.id.as_ref());
        [&self.id].into_iter().chain(&self.fingerprint).chain(of_copies).map(String::as_str)
    }

    /// Those, and the one that version 0.1.0 would have shown.
    pub fn ids_ever(&self) -> Vec<&str> {
        self.ids().chain(self.former_ids.first().map(String::as_str)).collect()
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.ids_ever().iter().any(|own| own.eq_ignore_ascii_case(id))
    }

    pub fn is_allowed(&self) -> bool {
        self.allowed_by.is_some()
    }

    /// Whether it can fail a run.
    pub fn counts(&self) -> bool {
        self.confidence > Confidence::Low && !self.is_dead()
    }

    pub fn has_status(&self, status: Status) -> bool {
        self.standing.as_ref().is_some_and(|standing| standing.status == status)
    }

    pub fn is_expired(&self) -> bool {
        self.has_status(Status::Expired)
    }

    /// It opens nothing any more. It is still redacted.
    pub fn is_dead(&self) -> bool {
        self.rotated || self.is_expired() || self.has_status(Status::Dead)
    }

    /// It was removed, and no copy is left in the logs.
    pub fn is_gone(&self) -> bool {
        self.removed.as_ref().is_some_and(|removed| !removed.is_in_logs)
    }

    /// Whether one of these rule ids, as a user has typed them, is its rule's.
    pub fn is_of_any(&self, rules: &[String]) -> bool {
        rules.iter().any(|id| id.eq_ignore_ascii_case(&self.rule))
    }

    pub fn is_in_use(&self) -> bool {
        !self.sources.is_empty()
    }

    /// Lower for what a careful person would revoke sooner.
    ///
    /// What was asked for comes first, and then a key that its issuer has accepted. Being in use weighs as much as
    /// being critical, and so does having reached a git remote. So a critical key that is in use comes next. A
    /// lesser key in use comes before a critical one that was seen in only one project.
    pub fn rank(&self) -> impl Ord + use<> {
        let signs = [
            (self.is_in_use(), 4),
            (self.sources.len() > 1 || self.projects.len() > 1, 1),
            (self.severity == Severity::Critical, 4),
            (self.sent != Some(false), 2),
        ];
        let danger: u8 = signs.into_iter().filter(|&(holds, _)| holds).map(|(_, weight)| weight).sum();
        let kind = (
            self.asked,
            self.has_status(Status::Live),
            self.is_live_secret(),
            self.counts(),
            !self.is_dead(),
            !self.is_local,
        );
        let ties =
            (self.is_in_use(), self.spread, self.severity, self.confidence, self.last_seen, self.copies);
        (Reverse((kind, danger + self.spread.weight(), ties)), self.rule.clone(), self.id.clone())
    }

    pub fn is_live_secret(&self) -> bool {
        self.counts() && self.class == Class::Secret
    }
}
