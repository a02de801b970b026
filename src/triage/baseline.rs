//! An earlier JSON report, whose findings no longer fail a run.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use crate::host::{Host, files};
use crate::model::{Leak, Remark, Text};

const MAX_SIZE: u64 = 512 << 20;

#[derive(Deserialize)]
struct Finding {
    id: String,
    fingerprint: Option<String>,
    #[serde(default)]
    occurrences: Vec<Copy>,
}

#[derive(Deserialize)]
struct Copy {
    id: Option<String>,
}

#[derive(Default, Deserialize)]
struct Run {
    key_id: Option<String>,
}

#[derive(Deserialize)]
struct Unread {
    path: Text,
}

/// The parts of a JSON report that a baseline needs.
#[derive(Deserialize)]
struct Stored {
    schema: u32,
    #[serde(default)]
    run: Run,
    leaks: Vec<Finding>,
    #[serde(default)]
    exposures: Vec<Finding>,
    #[serde(default)]
    unread: Vec<Unread>,
}

#[derive(PartialEq, Eq)]
pub enum Listed {
    Today,
    /// Only under an id that version 0.1.0 gave.
    Formerly,
}

#[derive(Default)]
pub struct Baseline {
    ids: HashSet<String>,
    /// Set if its leaks have fingerprints.
    key_id: Option<String>,
    fingerprints: HashSet<String>,
    unread: Vec<Text>,
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| format!("--baseline {}", path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        let report: Stored = serde_json::from_str(&files::read_text(path, MAX_SIZE)?).map_err(|error| {
            anyhow!("line {}: not a report from `agentlogs audit --format json`", error.line())
        })?;
        ensure!(report.schema == 1, "it has schema {}, which needs a newer agentlogs", report.schema);
        let unread = report.unread.into_iter().map(|unread| unread.path).collect();
        let mut baseline = Self { key_id: report.run.key_id, unread, ..Self::default() };
        for Finding { id, fingerprint, occurrences } in report.leaks.into_iter().chain(report.exposures) {
            baseline.ids.extend(occurrences.into_iter().filter_map(|copy| copy.id).chain([id]));
            baseline.fingerprints.extend(fingerprint);
        }
        Ok(baseline)
    }

    /// Under the same key, the fingerprint alone decides. Otherwise any of the leak's copies will do.
    pub fn lists(&self, leak: &Leak, key_id: Option<&str>) -> Option<Listed> {
        match &leak.fingerprint {
            Some(own) if self.key_id.as_deref() == key_id => {
                self.fingerprints.contains(own).then_some(Listed::Today)
            }
            _ if leak.ids().any(|id| self.lists_id(id)) => Some(Listed::Today),
            _ => leak.former_ids.iter().any(|id| self.lists_id(id)).then_some(Listed::Formerly),
        }
    }

    pub fn lists_id(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    /// Also when the checkout or the home has moved.
    pub fn lists_unread(&self, host: &Host, unread: &Remark) -> bool {
        let ending = host.portable(Path::new(&*unread.path));
        self.unread.iter().any(|path| {
            **path == *unread.path || ending.file_name().is_some() && Path::new(&**path).ends_with(ending)
        })
    }
}
