//! Edits a database through SQLite, and then leaves no old bytes in its pages, log or indexes.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, TransactionBehavior, ffi, params_from_iter};

use super::cells::{self, CurrentRow};
use super::connect::{busy, connect, connect_to_write, uri};
use super::table::{self, Table, TableKind, quoted};
use super::{blobs, derived, subset};
use crate::catalog::StoreFile;
use crate::host::draft::Draft;
use crate::host::files;
use crate::model::Text;

/// A larger database is compacted through a nameless temporary file.
const MAX_COMPACTED_IN_MEMORY: u64 = 32 << 20;

/// Where a write removes the last copy that reveals some value, while other copies in that file go with it.
/// A database then takes its steps in an order that keeps the revealing copy longest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revealing {
    #[default]
    Nowhere,
    InCells,
    InResidue,
}

/// A cell's new contents.
pub struct CellUpdate {
    pub column: usize,
    pub bytes: Vec<u8>,
    /// The type belongs to the value, not to its column.
    pub is_text: bool,
}

/// Says what changes in a row. Given a number, it must give another result than for any other number.
type EditRow<'a> = &'a mut dyn FnMut(&CurrentRow<'_>, Option<u64>) -> Result<Vec<CellUpdate>>;

/// Edits the database where it is, while its agent may have it open.
pub fn rewrite(file: &StoreFile, revealing: Revealing, edit: EditRow<'_>) -> Result<()> {
    // SQLite looks for a log only beside the name that it was given. One that an agent keeps beside another name
    // would later be applied to pages that have moved.
    ensure!(
        files::hard_links(&file.path, &file.path.metadata()?) == 1,
        "it is a database with several hard links, and SQLite cannot write to one safely: \
         remove the other links, then run this again"
    );
    edit_and_compact(file, revealing, edit).map_err(|error| {
        match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                let user = file.agent().map_or("the program that uses it", |agent| &agent.name);
                anyhow::anyhow!("the database is busy: close {user}, then run this again")
            }
            _ => error,
        }
    })
}

/// Edits a copy in a nameless temporary file, so that what is at `destination` never holds a value.
/// Given `conversations`, the copy keeps only their rows.
pub fn export(
    file: &StoreFile,
    conversations: Option<&[Text]>,
    destination: &Path,
    edit: EditRow<'_>,
) -> Result<()> {
    let mut copy = Connection::open("")?;
    let step = rusqlite::backup::Backup::new(&*connect(&file.path)?, &mut copy)?.step(-1)?;
    ensure!(step == rusqlite::backup::StepResult::Done, "the database is busy");
    if let Some(conversations) = conversations {
        subset::keep_only(&copy, conversations)?;
    }
    edit_cells(&mut copy, file, edit)?;
    let draft = Draft::in_new_folder(destination)?;
    copy.execute("VACUUM INTO ?", [uri(draft.path(), "nolock=1")])?;
    draft.create()
}

fn edit_and_compact(file: &StoreFile, revealing: Revealing, edit: EditRow<'_>) -> Result<()> {
    let mut connection = connect_to_write(&file.path)?;
    // A checkpoint overwrites old pages, so it happens only where it is asked for below.
    let keeps_old_pages = revealing != Revealing::Nowhere;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps_old_pages)?;
    connection.pragma_update(None, "wal_autocheckpoint", 0)?;
    connection.pragma_update(None, "secure_delete", true)?;
    let is_small = file.size <= MAX_COMPACTED_IN_MEMORY;
    connection.pragma_update(None, "temp_store", if is_small { "MEMORY" } else { "FILE" })?;

    // This is tried first so that a database with a long reader is left whole.
    if revealing != Revealing::InResidue {
        empty_log(&connection)?;
    }
    // Compacting copies every row into the log, which is emptied in one step at the very end. So the revealing
    // row outlasts the old pages of the indexes, even if a checkpoint is killed half way.
    if revealing == Revealing::InCells {
        derived::compact(&connection)?;
    }
    edit_cells(&mut connection, file, edit)?;
    derived::compact(&connection)?;
    empty_log(&connection)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(())
}

/// Edits every cell, and brings all that is derived from them up to date, in one transaction.
fn edit_cells(connection: &mut Connection, file: &StoreFile, edit: EditRow<'_>) -> Result<()> {
    // A trigger could copy the old value elsewhere, or reorder the list of conversations.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.pragma_update(None, "foreign_keys", false)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let tables = table::list(&transaction)?;
    let is_content_addressed = blobs::is_content_addressed(&transaction, &file.path);
    for table in tables.iter().filter(|table| matches!(table.kind, TableKind::Ordinary | TableKind::Content))
    {
        edit_table(&transaction, table, file, edit).with_context(|| format!("table {}", table.name))?;
    }
    if is_content_addressed {
        blobs::rehash(&transaction)?;
    }
    derived::rebuild(&transaction, &tables)?;
    Ok(transaction.commit()?)
}

/// Where two cells of a unique column would get the same marker, the later one gets a number too.
fn edit_table(
    connection: &Connection,
    table: &Arc<Table>,
    file: &StoreFile,
    edit: EditRow<'_>,
) -> Result<()> {
    let mut unused_numbers = 1..;
    let mut row_count = 0;
    cells::each_row(connection, table, file.database(), |row| {
        let mut number = None;
        let mut collisions = 0;
        while let Err(error) = update(connection, table, row, &edit(row, number)?) {
            if !is_collision(&error) {
                bail!(error);
            }
            if row_count == 0 {
                let query = format!("SELECT count(*) FROM {}", quoted(&table.name));
                row_count = connection.query_row(&query, [], |row| row.get::<_, i64>(0))?;
            }
            collisions += 1;
            ensure!(collisions <= row_count, "its values are too short for markers that all differ");
            number = unused_numbers.next();
        }
        Ok(())
    })
}

fn update(
    connection: &Connection,
    table: &Table,
    row: &CurrentRow<'_>,
    updates: &[CellUpdate],
) -> rusqlite::Result<()> {
    if updates.is_empty() {
        return Ok(());
    }
    let condition = table.row_condition();
    let assignments: Vec<String> = (condition.parameters.len() + 1..)
        .zip(updates)
        .map(|(number, update)| format!("{} = ?{number}", quoted(&table.columns[update.column].name)))
        .collect();
    let identity = condition.parameters.iter().map(|&index| row.values.get_ref_unwrap(index));
    let contents = updates.iter().map(
        |CellUpdate { bytes, is_text, .. }| {
            if *is_text { ValueRef::Text(bytes) } else { ValueRef::Blob(bytes) }
        },
    );
    // Without `OR ABORT`, a table may have chosen to delete the row that a new value collides with.
    let sql = format!(
        "UPDATE OR ABORT {} SET {} WHERE {}",
        quoted(&table.name),
        assignments.join(", "),
        condition.sql
    );
    connection.execute(&sql, params_from_iter(identity.chain(contents))).map(drop)
}

fn is_collision(error: &rusqlite::Error) -> bool {
    let codes = [ffi::SQLITE_CONSTRAINT_UNIQUE, ffi::SQLITE_CONSTRAINT_PRIMARYKEY];
    error.sqlite_error().is_some_and(|error| codes.contains(&error.extended_code.get()))
}

/// Folds the `-wal` into the main file, and cuts it to nothing.
fn empty_log(connection: &Connection) -> rusqlite::Result<()> {
    // A blocked checkpoint is a row, not an error.
    let is_blocked = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if is_blocked { Err(busy()) } else { Ok(()) }
}
