//! Makes a file that the walk has reached one of the inventory's, if it is in scope.

use std::fs::Metadata;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::scope::OTHER_AGENT;
use super::walker::{WalkStep, Walker};
use crate::catalog::inventory::StoreFile;
use crate::catalog::root::Role;
use crate::host::files::{self, Identity};

pub const DATABASE_MAGIC: &[u8] = b"SQLite format 3\0";
/// What a report calls standard input.
pub const STANDARD_INPUT: &str = "(standard input)";
const LOADED: &str = "an open conversation loads this shell snapshot, so it is left as it is: its secrets are searched for elsewhere, and it is history once the conversation is closed";
/// A transcript is recognised by its first records, which lie within this many bytes.
const MAX_HEAD: usize = 64 << 10;

impl Walker<'_> {
    pub(super) fn add_file(&mut self, step: WalkStep, metadata: &Metadata, is_repository: bool) {
        if !step.named && files::database_of(&step.path).is_some_and(|database| is_database(&database)) {
            return self.scope.log_skipped(&step.path, "it is read with its database");
        }
        let is_loaded = self.is_loaded(&step, metadata);
        let role = if is_loaded { Role::Credential } else { step.role };
        let is_older = role != Role::Credential && !is_repository && self.is_too_old(&step.path, metadata);
        let store = &self.inventory.stores[step.store];
        let relative = if step.relative.as_os_str().is_empty() { Path::new(".") } else { &step.relative };
        let mut file = StoreFile {
            store: step.store,
            agent: store.owner.as_ref().map(|owner| owner.agent.clone()),
            identity: Identity::of(&step.path, metadata),
            origin: store.root().and_then(|root| root.origin(relative)),
            path: step.path.into(),
            role,
            is_loaded,
            size: metadata.len(),
            modified: files::modified_second(metadata),
            last_change: files::last_change(metadata),
            named: step.named && self.scope.paths_are_consent,
            is_repository,
            piped: None,
            part: None,
            commit: None,
            blob: None,
            calls: Default::default(),
        };
        if file.role == Role::Encrypted && !is_older {
            let folder =
                file.path.parent().filter(|folder| folder.starts_with(&store.path)).unwrap_or(&file.path);
            self.note(folder, "its agent encrypts these conversations, so they were not scanned");
        }
        if is_loaded {
            self.inventory.protected.insert(file.identity);
            self.note(&file.path, LOADED);
        }
        self.recognise(&mut file);
        match self.why_unwanted(&file) {
            Some(why) => self.scope.log_skipped(&file.path, why),
            None if is_older => {
                self.scope.log_skipped(&file.path, "it has not changed since --since");
                self.older.push(file);
            }
            None => self.inventory.files.push(file),
        }
    }

    /// Whether it is a shell snapshot whose conversation is open. A store is probed when its first one is met.
    fn is_loaded(&mut self, step: &WalkStep, metadata: &Metadata) -> bool {
        let store = &self.inventory.stores[step.store];
        let Some(root) = store.root().filter(|root| root.is_loaded_when_open(&step.relative)) else {
            return false;
        };
        let signs = self.inventory.signs_of_life.entry(step.store).or_insert_with(|| store.signs_of_life());
        signs.loads(root, &step.relative, files::modified(metadata))
    }

    pub(super) fn add_piped(&mut self, bytes: Arc<Vec<u8>>) {
        let path = Path::new(STANDARD_INPUT);
        let agent = self.catalog.recognise(&bytes[..bytes.len().min(MAX_HEAD)]).cloned();
        let store = self.store(None, path, "-");
        self.inventory.files.push(StoreFile {
            store,
            role: if agent.is_some() { Role::History } else { Role::Other },
            agent,
            identity: Identity::NONE,
            origin: None,
            path: path.into(),
            size: bytes.len() as u64,
            modified: 0,
            last_change: 0,
            named: false,
            is_repository: false,
            is_loaded: false,
            piped: Some(bytes),
            part: None,
            commit: None,
            blob: None,
            calls: Default::default(),
        });
    }

    /// A database may have changed only in its log.
    fn is_too_old(&self, path: &Path, metadata: &Metadata) -> bool {
        let Some(since) = self.scope.since else { return false };
        let log = files::side_files(path).log.metadata();
        [Some(metadata), log.as_ref().ok()].into_iter().flatten().all(|it| files::modified_second(it) < since)
    }

    /// A file of no known kind is history if it starts as some agent's transcripts do.
    pub(super) fn recognise(&self, file: &mut StoreFile) {
        if file.role == Role::Other
            && let Some(read_head) = self.scope.read_head
            && let Ok(head) = read_head(file)
            && let Some(agent) = self.catalog.recognise(&head)
        {
            file.agent.get_or_insert_with(|| agent.clone());
            file.role = Role::History;
        }
    }

    pub(super) fn why_unwanted(&self, file: &StoreFile) -> Option<&'static str> {
        if self.scope.env_files.iter().any(|path| **path == *file.path) {
            Some("it is an --env-file, whose values are searched for")
        } else if file.role == Role::Credential {
            None
        } else if !file.is_transcript()
            && self.inventory.store_of(file).root().is_some_and(|root| root.recognised_only)
        {
            Some("it is named like an exported chat, but is not one")
        } else if !self.scope.includes(file.agent()) {
            Some(OTHER_AGENT)
        } else if self.scope.transcripts_only && matches!(file.role, Role::Other | Role::Settings) {
            Some("it is not recognised as a transcript, and only those were asked for")
        } else {
            None
        }
    }
}

fn is_database(path: &Path) -> bool {
    let mut head = [0; DATABASE_MAGIC.len()];
    let read = files::open(path).and_then(|mut file| file.read_exact(&mut head));
    read.is_ok() && head == DATABASE_MAGIC
}
