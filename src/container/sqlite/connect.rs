//! The only way to connect to a database file. Reading leaves no file behind and does not disturb the agent.

use std::io::Read;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, ffi};

use super::pages::Pages;
use super::versions::LOG_HEADER;
use crate::host::files::{self, DatabaseLease, side_files};
use crate::host::windows;

/// How long a reader waits for the agent's lock.
const READING_PATIENCE: Duration = Duration::from_secs(1);
/// How long a writer waits for it, and for this process's readers.
const WRITING_PATIENCE: Duration = Duration::from_secs(3);
/// Bytes 18 and 19 of the header.
const WAL_MODE: [u8; 2] = [2, 2];
const ROLLBACK_MODE: [u8; 2] = [1, 1];

/// The name by which SQLite opens `path` with these options.
pub fn uri(path: &Path, options: &str) -> String {
    const RESERVED: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#');
    let path = windows::with_verbatim_if_long(path);
    format!("file:{}?{options}", percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED))
}

/// A connection whose locks nothing in this process can drop.
pub struct LeasedConnection {
    // Fields are dropped in this order, so the lease outlives the connection.
    connection: Connection,
    _lease: DatabaseLease,
}

impl Deref for LeasedConnection {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for LeasedConnection {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}

/// Connects for reading.
pub fn connect(path: &Path) -> Result<LeasedConnection> {
    let lease = DatabaseLease::for_reading(path)?;
    Ok(LeasedConnection { connection: read_only(path)?, _lease: lease })
}

/// Connects for writing.
pub fn connect_to_write(path: &Path) -> Result<LeasedConnection> {
    let lease = DatabaseLease::for_writing(path, WRITING_PATIENCE)?.ok_or_else(busy)?;
    let flags =
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    let connection = Connection::open_with_flags(uri(path, "mode=rw"), flags)?;
    connection.busy_timeout(WRITING_PATIENCE)?;
    Ok(LeasedConnection { connection, _lease: lease })
}

/// The error that SQLite gives when it has waited for a lock in vain.
pub fn busy() -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None)
}

/// The SQL that made the database's tables.
pub fn schema_text(path: &Path) -> Result<Vec<u8>> {
    schema_of(&*connect(path)?)
}

/// The same for a database that is in memory.
pub fn schema_of_image(mut image: Vec<u8>) -> Result<Vec<u8>> {
    schema_of(&in_memory(&mut image)?)
}

fn schema_of(connection: &Connection) -> Result<Vec<u8>> {
    let query = "SELECT coalesce(group_concat(sql, ';'), '') FROM sqlite_schema";
    Ok(connection.query_row(query, [], |row| row.get::<_, String>(0))?.into_bytes())
}

fn read_only(path: &Path) -> Result<Connection> {
    let mut header = [0; 20];
    files::open(path)?.read_exact(&mut header)?;
    let side_files = side_files(path);
    let log_size = side_files.log.metadata().ok().map(|log| log.len() as usize);
    let options = match (log_size, side_files.index.exists()) {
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

/// Connects to a copy of `image`.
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
    connection.busy_timeout(READING_PATIENCE)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    // The virtual tables that list pages and words are made in `temp`, which must not reach the disk.
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    connection.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
    Ok(connection)
}
