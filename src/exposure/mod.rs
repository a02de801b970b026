//! Who else has the transcripts.
//!
//! Each check is one file. It is given the agents' [`StoreFiles`], and answers with [`ExposedFiles`]: some of them, and
//! somebody who can get at those. A probe that fails gives an answer that is not `certain`. It is never taken to mean "safe".

pub mod backup;
mod cloud;
pub mod git;
pub mod harden;
#[cfg(unix)]
mod permissions;
mod retention;
pub mod sync;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashSet;

pub use retention::kept_days;

use crate::catalog::{Agent, Role, Store, StoreFile};
use crate::host::files::Identity;
use crate::host::{Host, shell_word};
use crate::model::{Check, Diagnostic, Exposure, FileId, Severity, Spread, Text};
use crate::scan::{Scan, Value};

/// A store, and those of its files that belong to an agent.
pub struct StoreFiles<'a> {
    pub store: &'a Store,
    pub files: Vec<(FileId, &'a StoreFile)>,
    scan: &'a Scan,
    with_leaks: Rc<FxHashSet<Identity>>,
}

impl<'a> StoreFiles<'a> {
    pub fn all(scan: &'a Scan) -> Vec<Self> {
        let holders = scan.leaked().flat_map(|(_, value)| value.tally.files());
        let with_leaks: Rc<FxHashSet<_>> =
            Rc::new(holders.map(|file| scan.inventory.files[file].identity).collect());
        let mut all = Vec::new();
        for (store, files) in scan.inventory.by_store() {
            let mut files: Vec<_> = files.into_iter().map(|id| (id, &scan.inventory.files[id])).collect();
            files.retain(|(_, file)| {
                file.agent().is_some() && file.role != Role::Encrypted && file.piped.is_none()
            });
            // A project's settings are meant to be shared, until a secret gets into them.
            if store.root().is_some_and(|root| root.in_place_only) {
                files.retain(|(_, file)| file.is_transcript() || with_leaks.contains(&file.identity));
            }
            if !files.is_empty() {
                all.push(Self { store, files, scan, with_leaks: with_leaks.clone() });
            }
        }
        all
    }

    fn agent(&self) -> Option<&'a Agent> {
        self.files[0].1.agent()
    }

    pub fn has_transcripts(&self) -> bool {
        self.files.iter().any(|(_, file)| file.is_transcript())
    }

    /// Whether it is a credential file in which a secret was seen.
    fn holds_credentials(&self, file: &StoreFile) -> bool {
        self.scan.with_credentials.contains(&file.identity)
    }

    /// A command that makes `harden` look at these files.
    fn harden_command(&self, host: &Host) -> String {
        let command = host.own_command("harden");
        if self.scan.inventory.is_of_paths {
            format!("{command} {}", shell_word(&self.store.path))
        } else {
            command
        }
    }

    /// Settings and skills are committed on purpose, which is harmless until a secret gets into one.
    fn is_private(&self, file: &StoreFile) -> bool {
        file.is_transcript()
            || self.holds_credentials(file)
            || file.role == Role::Settings && self.with_leaks.contains(&file.identity)
    }

    /// The files that `is_exposed` picks, if there are any.
    fn exposed(&self, check: Check, is_exposed: impl Fn(&StoreFile) -> bool) -> Option<ExposedFiles> {
        let files: Vec<FileId> =
            self.files.iter().filter(|(_, file)| is_exposed(file)).map(|&(id, _)| id).collect();
        (!files.is_empty()).then(|| ExposedFiles {
            check,
            provider: None,
            agent: self.agent().map(|agent| agent.id.clone()),
            path: self.store.path.clone(),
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
        })
    }
}

/// Some files, and somebody who can get at them.
pub struct ExposedFiles {
    pub check: Check,
    pub provider: Option<Text>,
    agent: Option<Text>,
    pub path: PathBuf,
    /// In order.
    pub files: Vec<FileId>,
    /// If given, only these conversations in the files are exposed.
    conversations: Vec<String>,
    pub audience: String,
    message: String,
    fix: String,
    /// Before any secret in the files is counted.
    severity: Severity,
    pub certain: bool,
    pub spread: Spread,
}

impl ExposedFiles {
    fn through(self, provider: &str, audience: &str) -> Self {
        Self { provider: Some(provider.into()), audience: audience.to_owned(), ..self }
    }

    fn saying(self, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into(), ..self }
    }

    fn unsure(self) -> Self {
        Self { severity: Severity::Low, certain: false, ..self }
    }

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

pub fn check_all(host: &Host, scan: &Scan, notes: &mut BTreeSet<Diagnostic>) -> Vec<ExposedFiles> {
    let stores = StoreFiles::all(scan);
    let mut exposures = Vec::new();
    if stores.is_empty() {
        return exposures;
    }
    #[cfg(unix)]
    exposures.extend(permissions::check(host, &stores, notes));
    #[cfg(not(unix))]
    notes.insert(Diagnostic::note(
        &host.home,
        "Windows access lists were not checked: `icacls` shows who can read a store",
    ));
    exposures.extend(sync::check(host, &stores, notes));
    exposures.extend(backup::check(host, &stores));
    exposures.extend(git::check(host, &stores));
    exposures.extend(cloud::check(&scan.inventory, &stores));
    exposures.extend(retention::check(&stores));
    exposures
}
