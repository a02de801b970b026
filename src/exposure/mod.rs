//! Who else has the transcripts. Each check is one file, and gives [`Reach`]es.
//!
//! A probe that fails gives a reach that is not `certain`. It is never taken to mean "safe".

mod backup;
mod cloud;
mod git;
pub mod harden;
#[cfg(unix)]
mod permissions;
mod retention;
mod sync;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use retention::kept_days;

use crate::catalog::{Agent, Inventory, Role, Store, StoreFile};
use crate::finding::{Check, Exposure, Severity, Text, Unread, short_id, text_of};
use crate::host::Host;
use crate::scan::{Mask, Value};

/// A store, and those of its files that belong to an agent.
pub struct Holding<'a> {
    pub store: &'a Store<'a>,
    pub files: Vec<(usize, &'a StoreFile<'a>)>,
}

impl<'a> Holding<'a> {
    pub fn all(inventory: &'a Inventory<'a>) -> Vec<Self> {
        let holding = |(store, files): (_, Vec<usize>)| {
            let files = files.into_iter().map(|index| (index, &inventory.files[index]));
            Self {
                store,
                files: files
                    .filter(|(_, file)| file.agent.is_some() && file.role != Role::Encrypted)
                    .collect(),
            }
        };
        inventory.by_store().into_iter().map(holding).filter(|holding| !holding.files.is_empty()).collect()
    }

    fn agent(&self) -> Option<&'a Agent> {
        self.files[0].1.agent
    }

    fn has_transcripts(&self) -> bool {
        self.files.iter().any(|(_, file)| file.is_transcript())
    }

    /// A reach over the files that `exposed` picks, if there are any.
    fn reach(&self, check: Check, exposed: impl Fn(&StoreFile<'_>) -> bool) -> Option<Reach> {
        let files: Vec<usize> =
            self.files.iter().filter(|(_, file)| exposed(file)).map(|(index, _)| *index).collect();
        (!files.is_empty()).then(|| Reach {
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
        })
    }
}

/// Some files, and somebody who can get at them.
pub struct Reach {
    pub check: Check,
    pub provider: Option<Text>,
    agent: Option<Text>,
    pub path: PathBuf,
    /// Indexes into the inventory, in order.
    pub files: Vec<usize>,
    /// If given, only these conversations in the files are exposed.
    conversations: Vec<String>,
    pub audience: String,
    message: String,
    fix: String,
    /// Before any secret in the files is counted.
    severity: Severity,
    pub certain: bool,
}

impl Reach {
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
        let is_shared =
            |conversation: &Text| self.conversations.iter().any(|shared| **shared == **conversation);
        let mut conversations = value.tally.listed.iter().filter_map(|copy| copy.label.conversation.as_ref());
        value.tally.files().any(|file| self.files.binary_search(&file).is_ok())
            && (self.conversations.is_empty() || conversations.any(is_shared))
    }

    pub fn exposure(&self, host: &Host, secrets: usize, mask: &Mask<'_>) -> Exposure {
        let place = mask.text(&text_of(host.portable(&self.path))).replace('\\', "/");
        let names = [
            &self.check.to_string(),
            self.provider.as_deref().unwrap_or_default(),
            self.agent.as_deref().unwrap_or_default(),
            &place,
        ];
        let harden = if host.foreign {
            format!("agentlogs harden --home {}", shell_word(&host.home))
        } else {
            "agentlogs harden".to_owned()
        };
        Exposure {
            id: short_id(&names.map(str::as_bytes)),
            check: self.check,
            provider: self.provider.clone(),
            severity: if self.certain && secrets > 0 { Severity::High } else { self.severity },
            agent: self.agent.clone(),
            path: mask.text(&text_of(&self.path)),
            message: mask.bytes(self.message.as_bytes()).into(),
            fix: mask.bytes(self.fix.replace("agentlogs harden", &harden).as_bytes()).into(),
            secrets,
        }
    }
}

pub fn survey(host: &Host, inventory: &Inventory<'_>, notes: &mut BTreeSet<Unread>) -> Vec<Reach> {
    let holdings = Holding::all(inventory);
    if holdings.is_empty() {
        return Vec::new();
    }
    #[cfg(unix)]
    let mut reaches = permissions::check(host, &holdings, notes);
    #[cfg(not(unix))]
    let mut reaches = Vec::new();
    #[cfg(not(unix))]
    notes.insert(Unread::new(
        &host.home,
        "Windows access lists were not checked: `icacls` shows who can read a store",
    ));
    reaches.extend(sync::check(host, &holdings, notes));
    reaches.extend(backup::check(host, &holdings));
    reaches.extend(git::check(host, &holdings));
    reaches.extend(cloud::check(inventory, &holdings));
    reaches.extend(retention::check(&holdings));
    reaches
}

/// `path` as one word of a shell command.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}
