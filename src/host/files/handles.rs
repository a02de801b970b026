//! The only way to open a file. `tests/module_order.rs` checks that no other is used.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Deref;
use std::path::Path;

use anyhow::{Result, ensure};

use super::databases;
use super::status::{ONLY_IN_CLOUD, is_placeholder};
use crate::host::{macos, text, windows};

/// What a file is opened for. None of these creates it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenMode {
    Read,
    Write,
    ReadAndWrite,
    Append,
}

/// A file that can be dropped at any time, even while SQLite has locks on it. It is `None` only while it is dropped.
pub struct OpenFile(Option<File>);

impl Deref for OpenFile {
    type Target = File;

    fn deref(&self) -> &File {
        self.0.as_ref().expect("it is open until it is dropped")
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        if let Some(file) = self.0.take() {
            databases::close(file);
        }
    }
}

impl Read for OpenFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        (&**self).read(bytes)
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        (&**self).seek(position)
    }
}

impl OpenFile {
    /// Opens whatever is at `path`, even if that has to wait, as for a pipe's reader.
    pub(in crate::host) fn with(path: &Path, options: &OpenOptions) -> io::Result<Self> {
        let file = options.open(path).map_err(macos::with_advice).map_err(windows::with_advice)?;
        Ok(Self(Some(file)))
    }
}

/// Opens a regular file for reading.
pub fn open(path: &Path) -> io::Result<OpenFile> {
    open_for(path, OpenMode::Read)
}

/// Opens a regular file.
pub fn open_for(path: &Path, mode: OpenMode) -> io::Result<OpenFile> {
    let file = OpenFile::with(path, &options_for(mode))?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Opens either, to lock it or to change its owner or mode.
pub fn open_file_or_folder(path: &Path) -> io::Result<OpenFile> {
    OpenFile::with(path, &options_for(OpenMode::Read))
}

fn options_for(mode: OpenMode) -> OpenOptions {
    let mut options = File::options();
    options.read(matches!(mode, OpenMode::Read | OpenMode::ReadAndWrite));
    options.write(mode != OpenMode::Read).append(mode == OpenMode::Append);
    // A pipe that has taken the file's place must not block us.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits() as i32);
    options
}

/// Reads a whole file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    ensure!(!path.metadata().is_ok_and(|metadata| is_placeholder(path, &metadata)), ONLY_IN_CLOUD);
    let file = open(path)?;
    ensure!(file.metadata()?.len() <= limit, "larger than the limit of {} MB", limit >> 20);
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The same as text, in whichever Unicode encoding its BOM names.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    Ok(text::decode(&read(path, limit)?).into_owned())
}

/// Waits until the file is on the disk. On a Mac that asks for a full flush, which a network share may refuse.
pub fn sync(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    return file.sync_all().or_else(|_| Ok(rustix::fs::fsync(file)?));
    #[cfg(not(target_os = "macos"))]
    return file.sync_all();
}

/// Lets this process have more files open than the 256 that macOS starts it with, as far as the system agrees.
pub fn raise_limit_on_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        /// macOS refuses more than this, whatever it gives as the maximum.
        const WANTED: u64 = 10_240;
        let limit = getrlimit(Resource::Nofile);
        let allowed = limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
        if limit.current.is_some_and(|current| current < allowed) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), ..limit });
        }
    }
}
