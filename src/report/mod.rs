//! One [`Report`], and a file for each way of writing it. Every string in it has already been masked.

mod assemble;
pub mod html;
pub mod plan;
pub mod sarif;
pub mod story;
pub mod terminal;
pub mod text;

use jiff::Timestamp;
use serde::Serialize;

pub use assemble::{Assembly, Entry};

use crate::finding::{Class, Confidence, Exposure, Leak, Severity, Text, Unread};

/// The JSON report is this value. Fields may be added to it, and never removed or renamed.
#[derive(Serialize)]
pub struct Report {
    pub schema: u32,
    pub run: Run,
    pub leaks: Vec<Leak>,
    pub exposures: Vec<Exposure>,
    pub stores: Vec<StoreSummary>,
    pub unread: Vec<Unread>,
    pub notes: Vec<Unread>,
    pub suppressed: usize,
}

#[derive(Serialize)]
pub struct Run {
    pub version: &'static str,
    pub host: String,
    pub user: String,
    pub time: Timestamp,
    pub options: serde_json::Value,
    pub config_files: Vec<Text>,
}

#[derive(Serialize)]
pub struct StoreSummary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Text>,
    pub path: Text,
    pub files: usize,
    pub bytes: u64,
    /// How many secrets that would fail a run have a copy in it.
    pub secrets: usize,
}

impl Leak {
    /// Whether it can fail a run.
    pub fn counts(&self) -> bool {
        self.confidence > Confidence::Low && !self.rotated
    }

    pub fn is_live_secret(&self) -> bool {
        self.counts() && self.class == Class::Secret
    }
}

impl Report {
    pub fn worst(&self) -> Option<Severity> {
        let leaks = self.leaks.iter().filter(|leak| leak.counts()).map(|leak| leak.severity);
        leaks.chain(self.exposures.iter().map(|exposure| exposure.severity)).max()
    }
}
