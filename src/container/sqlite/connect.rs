//! Opens a database for reading without leaving a file behind or disturbing its agent.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, ffi};

use super::pages::Pages;
use super::side_files::LOG_HEADER;
use crate::container::open;
use crate::host::files::with_suffix;
use crate::host::windows;

/// Bytes 18 and 19 of the header.
const WAL_MODE: [u8; 2] = [2, 2];
const ROLLBACK_MODE: [u8; 2] = [1, 1];

pub fn uri(path: &Path, options: &str) -> String {
    const RESERVED: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#');
    let path = windows::with_verbatim_if_long(path);
    format!("file:{}?{options}", percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED))
}

pub fn connect(path: &Path) -> Result<Connection> {
    let mut header = [0; 20];
    open(path)?.read_exact(&mut header)?;
    let log_size = with_suffix(path, "-wal").metadata().ok().map(|log| log.len() as usize);
    let options = match (log_size, with_suffix(path, "-shm").exists()) {
        // A kill can leave a log with a header and no frame, and SQLite would wait for its writer.
        (Some(LOG_HEADER), _) => "immutable=1",
        (Some(_), true) => "mode=ro&readonly_shm=1",
        // SQLite cannot read a log without creating its index.
        (Some(1..), false) => return in_memory(&mut Pages::open(path)?.image()?),
        // Nobody has it open, and any other mode would create a log.
        _ if header[18..] == WAL_MODE => "immutable=1",
        _ => "mode=ro",
    };
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    match guarded(Connection::open_with_flags(uri(path, options), flags)?) {
        Err(error) if needs_recovery(&error) => in_memory(&mut Pages::open(path)?.image()?),
        connection => Ok(connection?),
    }
}

/// A writer was killed, and SQLite would have to write in order to read.
fn needs_recovery(error: &rusqlite::Error) -> bool {
    let codes = [ffi::SQLITE_READONLY_ROLLBACK, ffi::SQLITE_READONLY_RECOVERY, ffi::SQLITE_READONLY_CANTINIT];
    error.sqlite_error().is_some_and(|error| codes.contains(&error.extended_code.get()))
}

pub fn in_memory(image: &mut [u8]) -> Result<Connection> {
    if let Some(mode) = image.get_mut(18..20) {
        mode.copy_from_slice(&ROLLBACK_MODE);
    }
    let mut connection = Connection::open_in_memory()?;
    connection.deserialize_read_exact(rusqlite::MAIN_DB, &*image, image.len(), true)?;
    Ok(guarded(connection)?)
}

/// The schema is somebody else's, so none of its SQL is trusted.
fn guarded(connection: Connection) -> rusqlite::Result<Connection> {
    connection.busy_timeout(Duration::from_secs(1))?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    // The virtual tables that list pages and words are made in `temp`, which must not reach the disk.
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    connection.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
    Ok(connection)
}
