//! Edits a database through SQLite, and then leaves no old bytes in its pages, log or indexes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};

use super::blobs;
use super::edit::{self, Editor};
use crate::catalog::{Database, StoreFile};
use crate::format::Place;
use crate::format::sqlite::{self, Describer, MIN_CELL, Table, TableKind, quoted};

const PATIENCE: Duration = Duration::from_secs(3);
/// A larger database is compacted through a nameless temporary file, after its values are gone.
const MAX_COMPACTED_IN_MEMORY: u64 = 32 << 20;
const MAX_COLLISIONS: u64 = 1000;

pub fn write(file: &StoreFile<'_>, editor: Editor<'_>) -> Result<()> {
    edit_and_compact(file, editor).map_err(|error| {
        let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
        if matches!(code, Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)) {
            busy(file)
        } else {
            error
        }
    })
}

fn busy(file: &StoreFile<'_>) -> anyhow::Error {
    anyhow!(
        "the database is busy: close {}, then run this again",
        file.agent.map_or("the program that uses it", |agent| &agent.name)
    )
}

fn edit_and_compact(file: &StoreFile<'_>, editor: Editor<'_>) -> Result<()> {
    let flags =
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    let mut connection = Connection::open_with_flags(sqlite::uri(&file.path, "mode=rw"), flags)?;
    connection.busy_timeout(PATIENCE)?;
    connection.pragma_update(None, "secure_delete", true)?;
    connection.pragma_update(
        None,
        "temp_store",
        if file.size <= MAX_COMPACTED_IN_MEMORY { "MEMORY" } else { "FILE" },
    )?;
    // A blocked checkpoint is a row, not an error.
    let empty_log = |connection: &Connection| {
        ensure!(
            !connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))?,
            busy(file)
        );
        Ok(())
    };
    // Tried first, so that a database with a long reader is left whole.
    empty_log(&connection)?;
    edit_cells(&mut connection, file, editor)?;
    connection.execute_batch("VACUUM")?;
    empty_log(&connection)
}

/// Edits every cell, and brings all that is derived from them up to date, in one transaction.
pub fn edit_cells(connection: &mut Connection, file: &StoreFile<'_>, editor: Editor<'_>) -> Result<()> {
    // A trigger could copy the old value elsewhere, or reorder the list of conversations.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.pragma_update(None, "foreign_keys", false)?;
    let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    let tables: Vec<Arc<Table>> = sqlite::tables(&transaction)?.into_iter().map(Arc::new).collect();
    let content_addressed = blobs::is_content_addressed(&transaction, &file.path);
    for table in tables.iter().filter(|table| matches!(table.kind, TableKind::Ordinary | TableKind::Content))
    {
        edit_table(&transaction, table, file.database(), editor)
            .with_context(|| format!("table {}", table.name))?;
    }
    if content_addressed {
        blobs::rehash(&transaction)?;
    }
    for index in tables.iter().filter(|table| table.can_be_rebuilt()) {
        let name = quoted(&index.name);
        transaction
            .execute(&format!("INSERT INTO {name}({name}) VALUES('rebuild')"), [])
            .with_context(|| format!("cannot rebuild the index {}", index.name))?;
    }
    if tables.iter().any(|table| &*table.name == "sqlite_stat4") {
        transaction.execute_batch("ANALYZE")?;
    }
    Ok(transaction.commit()?)
}

fn edit_table(
    connection: &Connection,
    table: &Arc<Table>,
    about: Option<&Database>,
    editor: Editor<'_>,
) -> Result<()> {
    let (mut statement, mut describer) =
        (table.select(connection, None)?, Describer::new(connection, table, about));
    let (condition, identifying) = table.identity();
    let (mut rows, mut collisions) = (statement.query([])?, 0);
    while let Some(values) = rows.next()? {
        let row = describer.describe(values)?;
        for (index, column) in table.columns.iter().enumerate() {
            let value = values.get_ref(index)?;
            let Some(bytes) = value.as_bytes().ok().filter(|bytes| bytes.len() >= MIN_CELL) else { continue };
            let (place, mut number) = (Place::Cell(row.clone(), index), None);
            // A cell that does not unpack was reported by the scan, and must not stop the others.
            while let Ok(Some(edited)) = edit::cell(bytes, &place, editor, number) {
                // The type belongs to the value, not to its column.
                let edited = if matches!(value, ValueRef::Text(_)) {
                    ValueRef::Text(&edited)
                } else {
                    ValueRef::Blob(&edited)
                };
                let parameters =
                    [edited].into_iter().chain(identifying.iter().map(|&index| values.get_ref_unwrap(index)));
                let update = format!(
                    "UPDATE OR ABORT {} SET {} = ? WHERE {condition}",
                    quoted(&table.name),
                    quoted(&column.name)
                );
                match connection.execute(&update, params_from_iter(parameters)) {
                    Err(error)
                        if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation)
                            && number.is_none_or(|tried| tried % MAX_COLLISIONS != 0) =>
                    {
                        collisions += 1;
                        number = Some(collisions);
                    }
                    outcome => {
                        outcome?;
                        break;
                    }
                }
            }
        }
    }
    Ok(())
}
