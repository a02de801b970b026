//! An earlier JSON report, whose findings no longer fail a run.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use crate::host::{Host, files};
use crate::model::{Exposure, Leak, Remark, Text};

const MAX_SIZE: u64 = 512 << 20;

#[derive(Deserialize)]
struct ListedLeak {
    id: String,
    fingerprint: Option<String>,
    #[serde(default)]
    occurrences: Vec<ListedCopy>,
}

#[derive(Deserialize)]
struct ListedCopy {
    id: Option<String>,
}

#[derive(Deserialize)]
struct ListedExposure {
    id: String,
    check: Option<String>,
    provider: Option<Text>,
    agent: Option<Text>,
    path: Option<String>,
}

#[derive(Default, Deserialize)]
struct ListedRun {
    key_id: Option<String>,
}

#[derive(Deserialize)]
struct Unread {
    path: Text,
}

/// The parts of a JSON report that a baseline needs.
#[derive(Deserialize)]
struct StoredReport {
    schema: u32,
    #[serde(default)]
    run: ListedRun,
    leaks: Vec<ListedLeak>,
    #[serde(default)]
    exposures: Vec<ListedExposure>,
    #[serde(default)]
    unread: Vec<Unread>,
}

#[derive(Default)]
pub struct Baseline {
    ids: HashSet<String>,
    /// Set if its leaks have fingerprints.
    key_id: Option<String>,
    fingerprints: HashSet<String>,
    exposures: Vec<ListedExposure>,
    unread: Vec<Text>,
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| format!("--baseline {}", path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        let report: StoredReport =
            serde_json::from_str(&files::read_text(path, MAX_SIZE)?).map_err(|error| {
                anyhow!("line {}: not a report from `agentlogs audit --format json`", error.line())
            })?;
        ensure!(report.schema == 1, "it has schema {}, which needs a newer agentlogs", report.schema);
        let unread = report.unread.into_iter().map(|unread| unread.path).collect();
        let mut baseline =
            Self { key_id: report.run.key_id, exposures: report.exposures, unread, ..Self::default() };
        for ListedLeak { id, fingerprint, occurrences } in report.leaks {
            baseline.ids.extend(occurrences.into_iter().filter_map(|copy| copy.id).chain([id]));
            baseline.fingerprints.extend(fingerprint);
        }
        Ok(baseline)
    }

    /// Under the same key, the fingerprint alone decides. Otherwise any of the leak's copies will do.
    pub fn lists(&self, leak: &Leak, key_id: Option<&str>) -> bool {
        match &leak.fingerprint {
            Some(own) if self.key_id.as_deref() == key_id => self.fingerprints.contains(own),
            _ => leak.ids().chain(leak.former_ids.iter().map(String::as_str)).any(|id| self.ids.contains(id)),
        }
    }

    /// By its id, which outlasts a move, or else by all that the id is made of.
    pub fn lists_exposure(&self, exposure: &Exposure) -> bool {
        self.exposures.iter().any(|listed| {
            exposure.all_ids().contains(&&*listed.id)
                || listed.path.as_deref() == Some(&*exposure.path)
                    && listed.check == Some(exposure.check.to_string())
                    && (&listed.provider, &listed.agent) == (&exposure.provider, &exposure.agent)
        })
    }

    /// Also when the checkout or the home has moved.
    pub fn lists_unread(&self, host: &Host, unread: &Remark) -> bool {
        let ending = host.portable(Path::new(&*unread.path));
        self.unread.iter().any(|path| {
            **path == *unread.path || ending.file_name().is_some() && Path::new(&**path).ends_with(ending)
        })
    }
}
