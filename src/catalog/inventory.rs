//! The files that a run is about, and the stores that they are in.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;
use typed_index_collections::TiVec;

use super::agent::{Agent, Database};
use super::root::{Role, Root};
use super::signs::SignsOfLife;
use super::sources::HomeSource;
use crate::host::files::{self, Identity};
use crate::host::history::{Commit, StoredBlob};
use crate::host::within;
use crate::model::{CallsById, Diagnostic, FileId, Origin, StoreId, short_commit};

/// An agent, and one of the roots in its description.
#[derive(Clone)]
pub struct Owner {
    pub agent: Arc<Agent>,
    pub root: Arc<Root>,
}

/// One of an agent's roots as it is on this machine, or a PATH that is nobody's.
#[derive(Clone)]
pub struct Store {
    pub owner: Option<Owner>,
    /// With links resolved.
    pub path: PathBuf,
    /// The template that led here.
    pub found_as: String,
}

#[derive(Clone)]
pub struct StoreFile {
    pub store: StoreId,
    /// Its store's owner, or the agent whose transcript it was recognised as.
    pub(super) agent: Option<Arc<Agent>>,
    /// With links resolved.
    pub path: Box<Path>,
    pub identity: Identity,
    pub role: Role,
    /// The origin of all that is in it, if its place says so.
    pub origin: Option<Origin>,
    pub size: u64,
    /// Seconds since 1970.
    pub modified: i64,
    /// As `files::last_change` gives it.
    pub last_change: u64,
    /// The user named it as a PATH, which allows it to be edited.
    pub named: bool,
    /// A folder of git objects, which is read as one file.
    pub is_repository: bool,
    /// It is a shell snapshot or the like, and has the role of a credential because its conversation is open.
    pub is_loaded: bool,
    /// It is standard input, and this is what came through it.
    pub piped: Option<Arc<Vec<u8>>>,
    /// If given, only these bytes of a plain text are read, from the start of a line. Such a file is never written.
    pub part: Option<Box<Range<u64>>>,
    /// The first of the commits that were asked for that has it with these contents.
    pub commit: Option<Arc<Commit>>,
    /// It is only in commits, and is read from this and not from its path. Such a file is never written.
    pub blob: Option<Box<StoredBlob>>,
    /// Read only once some output is too far from its call.
    pub calls: OnceLock<Box<CallsById>>,
}

#[derive(Default)]
pub struct Inventory {
    pub stores: TiVec<StoreId, Store>,
    pub files: TiVec<FileId, StoreFile>,
    pub env_files: BTreeSet<PathBuf>,
    /// Other programs' credential files, each with its description unless the user added it.
    pub credential_files: BTreeMap<PathBuf, Option<&'static HomeSource>>,
    /// The `.env` and credential files that were met. They are never written, under any name.
    pub protected: FxHashSet<Identity>,
    /// For each store with a shell snapshot, what showed which conversations were open.
    pub(super) signs_of_life: BTreeMap<StoreId, SignsOfLife>,
    /// The folders that were listed.
    pub folders: Vec<PathBuf>,
    /// The walk started from PATHs, and not from the home.
    pub is_of_paths: bool,
    /// What the walk could not reach, or left out.
    pub diagnostics: BTreeSet<Diagnostic>,
}

impl Store {
    pub fn agent(&self) -> Option<&Agent> {
        self.owner.as_ref().map(|owner| &*owner.agent)
    }

    pub fn root(&self) -> Option<&Root> {
        self.owner.as_ref().map(|owner| &*owner.root)
    }

    pub(super) fn signs_of_life(&self) -> SignsOfLife {
        self.root().map(|root| SignsOfLife::probe(root, &self.path)).unwrap_or_default()
    }
}

impl StoreFile {
    pub fn agent(&self) -> Option<&Agent> {
        self.agent.as_deref()
    }

    pub fn is_transcript(&self) -> bool {
        matches!(self.role, Role::History | Role::Snapshot)
    }

    pub fn is_scanned(&self) -> bool {
        self.is_transcript() || matches!(self.role, Role::Other | Role::Settings)
    }

    /// Whether it can be found at its path.
    pub fn is_on_disk(&self) -> bool {
        self.piped.is_none() && self.blob.is_none()
    }

    /// A remark about it, which says what commit is meant if that is not the file on the disk.
    pub fn with_commit(&self, remark: &str) -> String {
        match &self.commit {
            Some(commit) if !self.is_on_disk() => format!("in commit {}: {remark}", short_commit(&commit.id)),
            _ => remark.to_owned(),
        }
    }

    pub fn database(&self) -> Option<&Database> {
        self.agent().map(|agent| &agent.database)
    }
}

impl Inventory {
    pub fn store_of(&self, file: &StoreFile) -> &Store {
        &self.stores[file.store]
    }

    /// The files whose contents are searched, in order.
    pub fn scanned(&self) -> impl Iterator<Item = FileId> {
        self.files.keys().filter(|&file| self.files[file].is_scanned())
    }

    /// The shell snapshots whose conversations were open.
    pub fn loaded(&self) -> impl Iterator<Item = &StoreFile> {
        self.files.iter().filter(|file| file.is_loaded)
    }

    pub fn has_transcripts(&self) -> bool {
        self.files.iter().any(StoreFile::is_transcript)
    }

    /// The path of `file` within its store.
    pub fn relative<'f>(&self, file: &'f StoreFile) -> &'f Path {
        match within(&file.path, &self.store_of(file).path) {
            Some(inside) if !inside.as_os_str().is_empty() => inside,
            _ => file.path.file_name().map_or(&*file.path, Path::new),
        }
    }

    /// Whether its agent is known never to send it to a model.
    pub fn is_unsent(&self, file: &StoreFile) -> bool {
        self.store_of(file).root().is_some_and(|root| root.is_unsent(self.relative(file)))
    }

    /// Whether an open conversation loads it at this moment, whatever the walk saw. Ask just before writing.
    pub fn is_loaded_now(&self, file: &StoreFile) -> bool {
        let (store, relative) = (self.store_of(file), self.relative(file));
        // Probing touches the agent's locks, so it is not done for any other file.
        let Some(root) = store.root().filter(|root| root.is_loaded_when_open(relative)) else { return false };
        file.path.metadata().is_ok_and(|it| store.signs_of_life().loads(root, relative, files::modified(&it)))
    }

    /// Whether a conversation that the walk saw open has closed, so that a new walk may find its shell snapshot to be history.
    pub fn has_conversation_closed(&self) -> bool {
        self.signs_of_life
            .iter()
            .any(|(&store, signs)| self.stores[store].root().is_some_and(|root| signs.has_one_ended(root)))
    }

    /// The project that it lies in, if its agent keeps it in one.
    pub fn project_of<'s>(&'s self, file: &StoreFile) -> Option<&'s Path> {
        let store = self.store_of(file);
        store.path.ancestors().nth(store.found_as.strip_prefix("{project}/")?.split('/').count())
    }

    /// The same stores with only these files, and no sources of values.
    pub fn with_only(&self, files: impl Iterator<Item = StoreFile>) -> Self {
        Self {
            stores: self.stores.clone(),
            files: files.collect(),
            protected: self.protected.clone(),
            is_of_paths: self.is_of_paths,
            ..Self::default()
        }
    }

    /// A file of `other` as this inventory would have it, whole. Its store is added if that is new here.
    pub fn adopt(&mut self, file: &StoreFile, other: &Self) -> StoreFile {
        let theirs = other.store_of(file);
        let own = self.stores.position(|store| store.path == theirs.path);
        let store = own.unwrap_or_else(|| self.stores.push_and_get_key(theirs.clone()));
        StoreFile { store, part: None, ..file.clone() }
    }

    /// Each store that has files, with those.
    pub fn by_store(&self) -> Vec<(&Store, Vec<FileId>)> {
        let mut groups: TiVec<StoreId, _> = self.stores.iter().map(|store| (store, Vec::new())).collect();
        for (id, file) in self.files.iter_enumerated() {
            groups[file.store].1.push(id);
        }
        groups.into_iter().filter(|(_, files)| !files.is_empty()).collect()
    }
}
