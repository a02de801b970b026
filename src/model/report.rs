//! The results of `audit` and `stores`. Their JSON is these types, and `docs/report.schema.json` describes the first.
//! Fields may be added, and never removed or renamed.

use jiff::Timestamp;
use serde::Serialize;

use super::{
    Check, Conclusion, Coverage, FailOn, Leak, Masked, Remark, Severity, Spread, Suppressor, Text, short_id,
};

#[derive(Serialize)]
pub struct Report {
    pub schema: u32,
    pub run: Run,
    pub leaks: Vec<Leak>,
    /// Only in an audit of a whole home.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<Vec<Leak>>,
    pub exposures: Vec<Exposure>,
    pub stores: Vec<StoreSummary>,
    /// The shell snapshots that open conversations load. Their secrets are no leaks, but do not belong in a backup.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub open_snapshots: Vec<Masked>,
    #[serde(flatten)]
    pub coverage: Coverage,
    pub suppressed: usize,
    pub suppressed_findings: Vec<Suppressed>,
}

/// A leak, an exposure or an unread file that is left out of a report.
#[derive(Serialize)]
pub struct Suppressed {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// The rule, the check, or `unread`.
    pub kind: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Masked>,
    pub by: Suppressor,
}

#[derive(Serialize)]
pub struct Run {
    pub version: &'static str,
    pub host: String,
    pub user: String,
    pub time: Timestamp,
    pub options: RunOptions,
    /// How many `.env` and credential files were read. With none, it is not known what is in use.
    pub sources_read: usize,
    pub config_files: Vec<Masked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Masked>,
    /// Two fingerprints can be compared only if this is the same for both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub narrowed_by: Vec<Remark>,
}

#[derive(Serialize)]
pub struct RunOptions {
    pub paths: Vec<Masked>,
    pub home: Masked,
    pub agents: Vec<String>,
    pub since: Option<Timestamp>,
    pub transcripts_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits: Option<Masked>,
    pub fail_on: FailOn,
    pub pii: bool,
    pub baseline: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filters: Option<Filters>,
}

/// Only the leaks that pass all of these are listed and judged.
#[derive(Default, PartialEq, Serialize)]
pub struct Filters {
    pub rules: Vec<String>,
    pub projects: Vec<Masked>,
    pub min_severity: Option<Severity>,
    pub in_use: bool,
}

/// A way for somebody else to get at a store.
#[derive(Debug, Clone, Serialize)]
pub struct Exposure {
    pub id: String,
    /// What an earlier release would have called it, from this working folder.
    #[serde(skip)]
    pub former_id: String,
    pub check: Check,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Text>,
    pub severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Text>,
    pub path: Masked,
    pub message: Masked,
    pub fix: Masked,
    /// How many leaked secrets the exposed files hold.
    pub secrets: usize,
    /// Its severity once those are gone.
    #[serde(skip)]
    pub lasting_severity: Severity,
    #[serde(skip)]
    pub spread: Spread,
}

/// What an audit read of one store.
#[derive(Serialize)]
pub struct StoreSummary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Text>,
    pub path: Masked,
    pub files: usize,
    pub bytes: u64,
    /// How many secrets that would fail a run have a copy in it.
    pub secrets: usize,
}

/// One store as `agentlogs stores` lists it.
#[derive(Serialize)]
pub struct StoreListing {
    pub agent: Text,
    pub path: Masked,
    /// The path or variable that led to it.
    pub found_as: Masked,
    pub files: usize,
    pub bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oldest: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention: Option<String>,
    pub encrypted: bool,
}

/// One conversation as `agentlogs stores --conversations` lists it.
#[derive(Serialize)]
pub struct ConversationListing {
    pub id: Masked,
    pub agent: Text,
    pub project: Option<Masked>,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    pub title: Option<Masked>,
    /// Its main log, or its database.
    pub path: Masked,
}

impl Exposure {
    /// Its id, if its store goes by this path.
    pub fn id_at(&self, place: &Masked) -> String {
        let names = [
            &self.check.to_string(),
            self.provider.as_deref().unwrap_or_default(),
            self.agent.as_deref().unwrap_or_default(),
            &place.replace('\\', "/"),
        ];
        short_id(&names.map(str::as_bytes))
    }

    pub fn all_ids(&self) -> Vec<&str> {
        vec![&self.id, &self.former_id]
    }
}

impl Report {
    pub fn conclusion(&self) -> Conclusion {
        self.coverage.conclude(self.fails())
    }

    /// Whether something in it reaches the level at which the run fails.
    fn fails(&self) -> bool {
        let leaks = self.leaks.iter().filter(|leak| leak.counts()).map(|leak| leak.severity);
        let worst = leaks.chain(self.exposures.iter().map(|exposure| exposure.severity)).max();
        worst.is_some_and(|worst| self.run.options.fail_on.is_reached_by(worst))
    }
}
