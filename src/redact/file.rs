//! Writes one file, in the way that its container needs.

use std::fs::{self, File};
use std::io::{BufWriter, Seek};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};

use super::database;
use super::edit::{self, Editor};
use crate::catalog::StoreFile;
use crate::format::{Container, Place};
use crate::host::files::{self, Identity};

/// With the same size and time, `rsync -a` would skip the file and the backup would keep the secret.
const NUDGE: Duration = Duration::from_secs(2);
const TEMPORARY: &str = ".agentlogs-";

/// What is remembered about a file from one write to the next.
#[derive(Clone, Copy)]
pub struct State {
    identity: Identity,
    /// The time that we gave it.
    stamped: Option<SystemTime>,
}

impl State {
    pub fn of(file: &StoreFile<'_>) -> Self {
        Self { identity: file.identity, stamped: None }
    }
}

/// `in_use`: the agent is running, and may replace this file whole at any moment.
pub fn write(file: &StoreFile<'_>, state: &mut State, in_use: bool, editor: Editor<'_>) -> Result<()> {
    let path = &*file.path;
    ensure!(!in_use, "its agent is running and rewrites it: close the agent, then run this again");
    let check = |metadata: &fs::Metadata| {
        ensure!(
            files::resolve(path) == path && Identity::of(path, metadata) == state.identity,
            "it was replaced after it was scanned"
        );
        Ok(())
    };
    check(&path.symlink_metadata()?)?;
    if file.is_repository {
        return Ok(fs::remove_dir_all(path)?);
    }
    let mut handle = files::open(path, File::options().read(true).write(true))?;
    let metadata = handle.metadata()?;
    check(&metadata)?;
    ensure!(!metadata.permissions().readonly(), "it is read-only");
    let modified = metadata.modified()?;
    let time = if state.stamped == Some(modified) { modified } else { modified + NUDGE };
    state.stamped = Some(time);

    match Container::of_file(&mut handle)? {
        Container::Plain => {
            let name = path.to_string_lossy();
            ensure!(
                !name.ends_with("-wal") && !name.ends_with("-journal"),
                "a database's log can only be cleaned through its database"
            );
            // The time goes back only if nobody else has written.
            edit::in_place(&handle, editor, || {
                if handle.metadata()?.len() == metadata.len() { handle.set_modified(time) } else { Ok(()) }
            })?;
            Ok(handle.sync_data()?)
        }
        Container::Sqlite => {
            drop(handle);
            database::write(file, editor)?;
            if !files::with_suffix(path, "-wal").exists() {
                files::open(path, File::options().write(true))?.set_modified(time)?;
            }
            Ok(())
        }
        container @ (Container::Zstd | Container::Gzip) => {
            repack(file, state, &handle, container, time, editor)
        }
        _ => bail!("archives are never edited"),
    }
}

/// Through a private temporary file, which never holds the values being removed.
fn repack(
    file: &StoreFile<'_>,
    state: &mut State,
    mut original: &File,
    container: Container,
    time: SystemTime,
    editor: Editor<'_>,
) -> Result<()> {
    let (path, before) = (&*file.path, original.metadata()?);
    let folder = path.parent().context("it has no folder")?;
    ensure!(
        files::hard_links(&before) == 1,
        "it is compressed and has several hard links, and rewriting it would leave the others as they are"
    );
    let edits = edit::collect(container.unpack(original)?, &Place::Stream(None), editor, None)?;
    if edits.is_empty() {
        return Ok(());
    }
    // The name is fixed, so that what a killed run left is cleared by the next.
    let name =
        files::with_suffix(TEMPORARY.as_ref(), &path.file_name().unwrap_or_default().to_string_lossy());
    let _ = fs::remove_file(folder.join(&name));
    let temporary = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempfile_in(folder)?;
    original.rewind()?;
    container.pack(BufWriter::new(temporary.as_file()), |sink| {
        edit::copy(container.unpack(original)?, &edits, sink)
    })?;
    files::copy_metadata(original, temporary.as_file())?;
    temporary.as_file().set_modified(time)?;
    temporary.as_file().sync_all()?;

    let now = path.symlink_metadata()?;
    let untouched = Identity::of(path, &now) == state.identity
        && now.len() == before.len()
        && now.modified()? == before.modified()?;
    ensure!(untouched, "its agent changed it meanwhile");
    state.identity = Identity::of(path, &temporary.persist(path)?.metadata()?);
    Ok(())
}

pub fn is_leftover(file: &StoreFile<'_>) -> bool {
    file.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY.as_bytes()))
}
