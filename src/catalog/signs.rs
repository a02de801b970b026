//! The signs that a running agent leaves in its store, and which of its files they hold in place.
//!
//! Codex locks `thread-writer-locks/<id>.lock` while a conversation is open. Claude Code writes `sessions/<pid>.json`,
//! which names its conversation. So `shell_snapshots/<id>.1.sh` is in use while that lock is held, and
//! `shell-snapshots/snapshot-bash-1.sh`, whose name ties it to no conversation, is in use while any Claude Code runs.
//!
//! A conversation that Codex does not save, as with `codex exec --ephemeral`, has a snapshot and no lock. Only the lock
//! of its process shows it. So a snapshot is also in use while a process runs that is old enough to have written it.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::root::Root;
use crate::host::{files, is_alive, matches_under};

/// A pid file is a few lines of JSON.
const MAX_PID_FILE: u64 = 64 << 10;

/// All the signs of life in one store, at one moment.
#[derive(Clone, Default)]
pub struct SignsOfLife(Vec<SignOfLife>);

#[derive(Clone, PartialEq)]
struct SignOfLife {
    path: PathBuf,
    kind: SignKind,
    open: OpenConversations,
}

/// Which conversations a sign shows to be open.
#[derive(Clone, PartialEq)]
enum OpenConversations {
    /// The one with this id.
    Only(String),
    /// Any that was begun after this time.
    Since(SystemTime),
    Any,
}

#[derive(Clone, Copy, PartialEq)]
enum SignKind {
    PidFile,
    Lock,
    ProcessLock,
}

impl SignsOfLife {
    /// Looks into the `folder` at which `root` is on this machine.
    pub fn probe(root: &Root, folder: &Path) -> Self {
        let mut signs = Vec::new();
        for (kind, patterns) in [
            (SignKind::PidFile, &root.pid_files),
            (SignKind::Lock, &root.locks),
            (SignKind::ProcessLock, &root.process_locks),
        ] {
            let paths = patterns.iter().flat_map(|pattern| matches_under(folder, pattern));
            signs.extend(paths.filter_map(|path| SignOfLife::at(root, path, kind)));
        }
        Self(signs)
    }

    /// Whether there is none, so that the agent is not known to run.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a process has ended since the probe, or has left its conversation.
    pub fn has_one_ended(&self, root: &Root) -> bool {
        self.0.iter().any(|sign| SignOfLife::at(root, sign.path.clone(), sign.kind).as_ref() != Some(sign))
    }

    /// Whether an open conversation loads the file at `relative`, last `written` at that time, before its commands.
    pub fn loads(&self, root: &Root, relative: &Path, written: SystemTime) -> bool {
        if !root.is_loaded_when_open(relative) {
            return false;
        }
        let conversation = root.conversation_named_by(relative);
        self.0.iter().any(|sign| match &sign.open {
            OpenConversations::Only(open) => conversation.is_none_or(|own| own.eq_ignore_ascii_case(open)),
            OpenConversations::Since(started) => conversation.is_none() || written >= *started,
            OpenConversations::Any => true,
        })
    }

    /// Whether the agent could rewrite the file at `relative`, or unpack it, at any moment.
    pub fn may_replace(&self, root: &Root, relative: &Path) -> bool {
        let name = file_name(relative);
        let is_rewritten = root.rewritten.iter().any(|pattern| pattern.matches(relative));
        let is_its_sign =
            |sign: &SignOfLife| matches!(&sign.open, OpenConversations::Only(id) if name.contains(id));
        is_rewritten && !self.is_empty() || name.ends_with(".zst") && self.0.iter().any(is_its_sign)
    }
}

impl SignOfLife {
    /// The sign that the file at `path` gives. One that a dead process has left behind gives none.
    fn at(root: &Root, path: PathBuf, kind: SignKind) -> Option<Self> {
        let open = match kind {
            SignKind::PidFile if names_live_process(&path) => {
                conversation_in_pid_file(root, &path).map_or(OpenConversations::Any, OpenConversations::Only)
            }
            SignKind::Lock if is_locked(&path) => match file_name(&path).strip_suffix(".lock") {
                Some(id) => OpenConversations::Only(id.to_owned()),
                None => OpenConversations::Any,
            },
            SignKind::ProcessLock if is_locked(&path) => {
                OpenConversations::Since(files::modified(&path.metadata().ok()?))
            }
            _ => return None,
        };
        Some(Self { path, kind, open })
    }
}

fn names_live_process(path: &Path) -> bool {
    file_name(path).split('.').filter_map(|part| part.parse().ok()).any(is_alive)
}

fn conversation_in_pid_file(root: &Root, path: &Path) -> Option<String> {
    let pointer = root.conversation_in_pid_file.as_deref()?;
    let json: serde_json::Value = serde_json::from_str(&files::read_text(path, MAX_PID_FILE).ok()?).ok()?;
    Some(json.pointer(pointer)?.as_str()?.to_owned())
}

fn is_locked(path: &Path) -> bool {
    let file = files::open(path);
    file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
