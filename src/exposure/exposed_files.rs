//! What each check answers with.

use std::path::PathBuf;

use crate::host::Host;
use crate::model::{Check, Exposure, FileId, Severity, Spread, Text};
use crate::scan::{Scan, Value};

/// Some files, and somebody who can get at them.
pub struct ExposedFiles {
    pub check: Check,
    pub provider: Option<Text>,
    pub(super) agent: Option<Text>,
    pub path: PathBuf,
    /// In order.
    pub files: Vec<FileId>,
    /// If given, only these conversations in the files are exposed.
    pub(super) conversations: Vec<String>,
    pub audience: String,
    pub(super) message: String,
    pub(super) fix: String,
    /// Before any secret in the files is counted.
    pub(super) severity: Severity,
    pub certain: bool,
    pub spread: Spread,
}

impl ExposedFiles {
    /// A certain exposure of medium severity, about which the check has yet to say anything.
    pub(super) fn new(check: Check, agent: Option<Text>, path: PathBuf, files: Vec<FileId>) -> Self {
        Self {
            check,
            provider: None,
            agent,
            path,
            files,
            conversations: Vec::new(),
            audience: String::new(),
            message: String::new(),
            fix: String::new(),
            severity: Severity::Medium,
            certain: true,
            spread: match check {
                Check::Retention => Spread::Nowhere,
                Check::Permissions => Spread::OtherAccounts,
                Check::Backup | Check::Git => Spread::Copied,
                Check::Sync | Check::CloudCopy => Spread::Synced,
            },
        }
    }

    pub(super) fn through(self, provider: &str, audience: &str) -> Self {
        Self { provider: Some(provider.into()), audience: audience.to_owned(), ..self }
    }

    pub(super) fn saying(self, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into(), ..self }
    }

    pub(super) fn unsure(self) -> Self {
        Self { severity: Severity::Low, certain: false, ..self }
    }

    /// Whether a copy of the value is among what is exposed.
    pub fn holds(&self, value: &Value) -> bool {
        let is_shared = |conversation: &String| value.tally.conversations.contains(&**conversation);
        value.tally.files().any(|file| self.files.binary_search(&file).is_ok())
            && (self.conversations.is_empty() || self.conversations.iter().any(is_shared))
    }

    /// As it is reported, if the files hold this many `secrets`.
    pub fn exposure(&self, host: &Host, scan: &Scan, secrets: usize) -> Exposure {
        let masker = &scan.masker;
        let exposure = Exposure {
            id: String::new(),
            former_id: String::new(),
            check: self.check,
            provider: self.provider.clone(),
            severity: if self.certain && secrets > 0 { Severity::High } else { self.severity },
            agent: self.agent.clone(),
            path: masker.path(&self.path),
            message: masker.name(&self.message),
            fix: masker.name(&self.fix),
            secrets,
            lasting_severity: self.severity,
            spread: self.spread,
        };
        Exposure { id: exposure.id_at(&masker.path(scan.lasting_name(host, &self.path))), ..exposure }
    }
}
