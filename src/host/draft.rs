//! A file that is written beside its place and then takes that place in one step, so that neither a kill nor a full
//! disk can leave half of it there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::files::{self, OpenFile, OpenMode};
use super::windows;

const PREFIX: &str = ".agentlogs-";
const SUFFIX: &str = ".tmp";

/// Only its owner can read it. It is deleted if it is dropped.
pub struct Draft {
    temporary: NamedTempFile,
    destination: PathBuf,
}

impl Draft {
    /// An empty draft in the folder of `destination`.
    pub fn of(destination: &Path) -> Result<Self> {
        let destination = windows::with_verbatim_if_long(destination);
        let folder = destination.parent().context("it has no folder")?;
        let temporary = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).tempfile_in(folder)?;
        files::give_to_folder_owner(temporary.as_file(), folder)
            .context("cannot give it to the home's owner")?;
        // The lock tells other runs that this draft is no leftover. Windows would enforce it against SQLite,
        // and some file systems have none. Without it, another run can only make this one fail.
        if cfg!(unix) {
            let _ = temporary.as_file().try_lock();
        }
        Ok(Self { temporary, destination })
    }

    /// The same, after making the folder if there is none.
    pub fn in_new_folder(destination: &Path) -> Result<Self> {
        files::create_private_folder(destination.parent().context("it has no folder")?)?;
        Self::of(destination)
    }

    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    /// Takes the place of the destination, or of nothing.
    pub fn replace(self) -> io::Result<File> {
        files::sync(self.file())?;
        let file = self.temporary.persist(&self.destination)?;
        // The new name should outlast a power cut too. Not every system can sync a folder.
        if let Some(Ok(folder)) = self.destination.parent().map(files::open_file_or_folder) {
            let _ = folder.sync_all();
        }
        Ok(file)
    }

    /// Becomes the destination, which must not exist.
    pub fn create(self) -> Result<()> {
        self.temporary.persist_noclobber(&self.destination).map_err(|refused| refused.error)?;
        Ok(())
    }
}

/// Gives one of the user's own files new contents. It keeps its owner, mode, attributes and hard links.
pub fn replace_settings(path: &Path, contents: &[u8]) -> Result<()> {
    if path.metadata().is_ok_and(|metadata| files::hard_links(path, &metadata) > 1) {
        // A new file would have only this one of its names. It is cut last, so that a full disk leaves it its length.
        let file = files::open_for(path, OpenMode::Write)?;
        return Ok((&*file).write_all(contents).and_then(|()| file.set_len(contents.len() as u64))?);
    }
    let draft = Draft::in_new_folder(path)?;
    draft.file().write_all(contents)?;
    if path.exists() {
        files::copy_metadata(&*files::open(path)?, draft.file())?;
    }
    draft.replace()?;
    Ok(())
}

/// Replaces `path` with a file that only its owner can read.
pub fn write_private(path: &Path, contents: &[u8]) -> Result<()> {
    write_private_with(path, |file| file.write_all(contents))
}

/// The same with what `fill` writes. A device or a pipe is written to.
pub fn write_private_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_to(path, fill).with_context(|| format!("cannot write {}", path.display()))
}

fn write_to(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Ok(fill(&mut &*OpenFile::with(path, File::options().write(true))?)?);
    }
    let draft = Draft::of(&files::resolve(path))?;
    fill(&mut draft.file())?;
    draft.replace()?;
    Ok(())
}

/// Whether this is a draft's name.
pub fn is_draft(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

/// Deletes the drafts that killed runs have left in `folder`. One that cannot be deleted is scanned like any file.
pub fn clear_leftovers(folder: &Path) {
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if is_draft(&path) && files::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(&path);
        }
    }
}
