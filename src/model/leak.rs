//! A leaked value as it is reported.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

use super::{
    Class, Confidence, Disposition, Label, Masked, Origin, Position, Severity, Spread, Standing, Status, Text,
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
    /// The first commit in the range of `--commits` that has the file with these contents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Text>,
    #[serde(flatten)]
    pub position: Position<Masked>,
    #[serde(flatten)]
    pub label: Label<Masked>,
    /// It is only the public id that goes with the secret.
    #[serde(skip)]
    pub is_identifier: bool,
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
    #[serde(flatten)]
    pub source: WayIn<Masked>,
}

/// How a secret got into the logs, as the record keeps it once the copies are gone.
#[derive(Clone, Serialize, Deserialize)]
pub struct WayIn<T = Text> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<T>,
    /// The name of the program that the tool ran, without its arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<T>,
    /// The file that the tool read or wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<T>,
}

impl<T> Default for WayIn<T> {
    fn default() -> Self {
        Self { origin: None, tool: None, program: None, file: None, conversation: None }
    }
}

impl WayIn {
    pub fn map<T>(&self, convert: impl Fn(&Text) -> T) -> WayIn<T> {
        WayIn {
            origin: self.origin,
            tool: self.tool.as_ref().map(&convert),
            program: self.program.as_ref().map(&convert),
            file: self.file.as_ref().map(&convert),
            conversation: self.conversation.as_ref().map(&convert),
        }
    }
}

/// What it would take to remove every copy.
#[derive(Clone, Default)]
pub struct Remedy {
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
    /// The id of its entry in the record, which is also the one that a hook has printed.
    #[serde(skip)]
    pub record_id: Option<String>,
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
    /// The first commit in the range of `--commits` that has a copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Text>,
    pub agents: Vec<Text>,
    /// The project in which the secret first leaked is listed first.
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
    /// A report says only whether it is rotated. Its `standing` says the rest, and an allowed leak is not listed.
    #[serde(rename = "rotated", skip_serializing_if = "is_not_rotated", serialize_with = "as_true")]
    pub disposition: Disposition,
    /// The user has said that it is rotated, although it may have turned out to be in use or live since.
    #[serde(skip)]
    pub is_marked_rotated: bool,
    /// The value is also an ordinary name, so only the copies that give it as a secret are counted.
    #[serde(skip)]
    pub is_name: bool,
    /// It opens something on this machine only.
    #[serde(skip)]
    pub is_local: bool,
    /// Why it is probably test data. It still fails a run until it is allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_data: Option<Text>,
    /// Who else has a copy, worst first, by the exposures of the stores that hold it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reached: Vec<Text>,
    #[serde(skip)]
    pub spread: Spread,
    #[serde(skip)]
    pub remedy: Remedy,
    #[serde(flatten)]
    pub removed: Option<Removed>,
    pub occurrences: Vec<Occurrence>,
}

fn is_not_rotated(disposition: &Disposition) -> bool {
    *disposition != Disposition::Rotated
}

fn as_true<S: Serializer>(_: &Disposition, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(true)
}

impl Leak {
    /// The copy that best explains how the value got in.
    pub fn entry(&self) -> Option<&Occurrence> {
        self.occurrences.iter().min_by_key(|copy| (copy.is_identifier, copy.label.lateness()))
    }

    /// All that name it in today's reports.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let of_copies = self.occurrences.iter().filter_map(|copy| copy.id.as_ref());
        [&self.id].into_iter().chain(&self.fingerprint).chain(of_copies).map(String::as_str)
    }

    /// Those, the one in the record, and the one that version 0.1.0 would have shown.
    pub fn all_ids(&self) -> Vec<&str> {
        let others = self.record_id.iter().chain(self.former_ids.first());
        self.ids().chain(others.map(String::as_str)).collect()
    }

    pub fn is_allowed(&self) -> bool {
        matches!(self.disposition, Disposition::Allowed(_))
    }

    pub fn is_rotated(&self) -> bool {
        self.disposition == Disposition::Rotated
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
        matches!(self.disposition, Disposition::Rotated | Disposition::Dead | Disposition::Expired)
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
            self.test_data.is_none(),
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
