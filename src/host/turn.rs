//! Lets runs take turns at a folder. A turn ends when it is dropped or its process dies, and leaves no file behind.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::files::OpenFile;

const PAUSE: Duration = Duration::from_millis(20);

/// The right to write in a folder, which one run has at a time.
pub struct FolderTurn {
    _held: OpenFile,
}

impl FolderTurn {
    /// Waits for as long as another run has it.
    pub fn take(folder: &Path) -> io::Result<Self> {
        loop {
            match Self::take_if_free(folder)? {
                Some(turn) => return Ok(turn),
                None => std::thread::sleep(PAUSE),
            }
        }
    }

    /// `None` while another run has it.
    pub fn take_if_free(folder: &Path) -> io::Result<Option<Self>> {
        Ok(try_hold(folder)?.map(|held| Self { _held: held }))
    }
}

/// `None` while another run holds it.
#[cfg(unix)]
fn try_hold(folder: &Path) -> io::Result<Option<OpenFile>> {
    let held = super::files::open_file_or_folder(folder)?;
    match held.try_lock() {
        Ok(()) => Ok(Some(held)),
        Err(std::fs::TryLockError::WouldBlock) => Ok(None),
        Err(std::fs::TryLockError::Error(error)) => Err(error),
    }
}

/// Windows cannot lock a folder. So a file in it is opened without sharing, and Windows deletes that when it is closed.
#[cfg(windows)]
fn try_hold(folder: &Path) -> io::Result<Option<OpenFile>> {
    use std::os::windows::fs::OpenOptionsExt;
    const DELETE_ON_CLOSE: u32 = 0x0400_0000;

    let mut options = std::fs::File::options();
    options.write(true).create(true).share_mode(0).custom_flags(DELETE_ON_CLOSE);
    let path = folder.join(".agentlogs.lock");
    let opened = OpenFile::with(&path, &options).or_else(|_| {
        // For the moment in which it is being deleted, it is denied to everybody.
        std::thread::sleep(PAUSE);
        OpenFile::with(&path, &options)
    });
    match opened {
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => Ok(None),
        opened => opened.map(Some),
    }
}
