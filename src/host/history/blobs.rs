//! Streams blobs out of a repository. Starting git costs more than most blobs, so each thread keeps one running.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use crate::host::machine::Host;
use crate::model::{Text, locked};

/// If more than this is left of a blob that has been read only in part, a new git is quicker than the rest.
const MAX_SKIPPED: u64 = 1 << 20;

/// The objects of one checkout.
pub struct ObjectStore {
    pub host: Host,
    pub checkout: PathBuf,
    idle: Mutex<Vec<CatFile>>,
}

/// The contents of one version of a file.
#[derive(Clone)]
pub struct StoredBlob {
    pub(super) store: Arc<ObjectStore>,
    /// Its hash.
    pub id: Text,
    /// `None` if the clone does not have it.
    pub size: Option<u64>,
}

/// A running `git cat-file --batch`. It answers each hash with a line `HASH blob SIZE`, the bytes, and a line break.
struct CatFile {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl ObjectStore {
    pub fn new(host: Host, checkout: PathBuf) -> Self {
        Self { host, checkout, idle: Mutex::default() }
    }

    fn start(&self) -> Result<CatFile> {
        let mut git = self.host.git(&self.checkout)?;
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn()?;
        let (requests, answers) = child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
        Ok(CatFile { child, requests, answers: BufReader::new(answers) })
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        // It only reads, so it may be stopped at any point.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl StoredBlob {
    /// Lets `read` take as much of the blob as it wants.
    pub fn read<T>(&self, read: impl FnOnce(&mut dyn BufRead) -> Result<T>) -> Result<T> {
        let idle = locked(&self.store.idle).pop();
        let mut git = idle.map_or_else(|| self.store.start(), Ok)?;
        git.requests.write_all(format!("{}\n", self.id).as_bytes())?;
        let mut heading = String::new();
        git.answers.read_line(&mut heading)?;
        let size = size_in(&heading).context("git cannot read it: the clone is partial or damaged")?;

        let mut blob = git.answers.by_ref().take(size);
        let outcome = read(&mut blob)?;
        if blob.limit() <= MAX_SKIPPED {
            io::copy(&mut blob, &mut io::sink())?;
            // Without its line break, the blob was cut short.
            git.answers.read_exact(&mut [0]).context("git broke off: the object is damaged")?;
            locked(&self.store.idle).push(git);
        }
        Ok(outcome)
    }

    /// Whether `other` has exactly the bytes of this blob.
    pub fn equals(&self, mut other: impl Read) -> Result<bool> {
        self.read(|blob| {
            let mut theirs = Vec::new();
            loop {
                let ours = blob.fill_buf()?;
                theirs.clear();
                other.by_ref().take(ours.len().max(1) as u64).read_to_end(&mut theirs)?;
                if ours != theirs || ours.is_empty() {
                    return Ok(ours == theirs);
                }
                blob.consume(theirs.len());
            }
        })
    }
}

/// The size in a line `HASH blob SIZE`. The line for an object that git cannot find has none.
pub(super) fn size_in(line: &str) -> Option<u64> {
    line.trim_end().split_once(" blob ")?.1.parse().ok()
}
