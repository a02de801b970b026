//! Edits a database through SQLite, and then leaves no old bytes in its pages, log or indexes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, ffi, params_from_iter};

use super::cells::{self, Cell, CurrentRow};
use super::connect::{connect, uri};
use super::table::{self, Table, TableKind, quoted};
use super::{blobs, derived, subset};
use crate::container::rewrite::Patch;
use crate::container::{Container, Place, Revealing, Rewriter, Route};
use crate::host::draft::Draft;
use crate::model::Text;

const PATIENCE: Duration = Duration::from_secs(3);
/// A larger database is compacted through a nameless temporary file.
const MAX_COMPACTED_IN_MEMORY: u64 = 32 << 20;

/// A cell's new contents.
struct Update {
    column: usize,
    bytes: Vec<u8>,
    /// The type belongs to the value, not to its column.
    is_text: bool,
}

impl Rewriter<'_> {
    pub(in crate::container) fn rewrite_database(&mut self, revealing: Revealing) -> Result<()> {
        self.edit_and_compact(revealing).map_err(|error| {
            match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                    let user = self.file.agent().map_or("the program that uses it", |agent| &agent.name);
                    anyhow::anyhow!("the database is busy: close {user}, then run this again")
                }
                _ => error,
            }
        })
    }

    /// Edits a copy in a nameless temporary file, so that what is at `destination` never holds a value.
    pub(in crate::container) fn export_database(
        &mut self,
        conversations: Option<&[Text]>,
        destination: &Path,
    ) -> Result<()> {
        let mut copy = Connection::open("")?;
        let step = rusqlite::backup::Backup::new(&connect(&self.file.path)?, &mut copy)?.step(-1)?;
        ensure!(step == rusqlite::backup::StepResult::Done, "the database is busy");
        if let Some(conversations) = conversations {
            subset::keep_only(&copy, conversations)?;
        }
        self.edit_cells(&mut copy)?;
        let draft = Draft::in_new_folder(destination)?;
        copy.execute("VACUUM INTO ?", [uri(draft.path(), "nolock=1")])?;
        draft.create()
    }

    fn edit_and_compact(&mut self, revealing: Revealing) -> Result<()> {
        let flags =
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NOFOLLOW;
        let mut connection = Connection::open_with_flags(uri(&self.file.path, "mode=rw"), flags)?;
        connection.busy_timeout(PATIENCE)?;
        // A checkpoint overwrites old pages, so it happens only where it is asked for below.
        let keeps_old_pages = revealing != Revealing::Nowhere;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps_old_pages)?;
        connection.pragma_update(None, "wal_autocheckpoint", 0)?;
        connection.pragma_update(None, "secure_delete", true)?;
        let is_small = self.file.size <= MAX_COMPACTED_IN_MEMORY;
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
        self.edit_cells(&mut connection)?;
        derived::compact(&connection)?;
        empty_log(&connection)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(())
    }

    /// Edits every cell, and brings all that is derived from them up to date, in one transaction.
    fn edit_cells(&mut self, connection: &mut Connection) -> Result<()> {
        // A trigger could copy the old value elsewhere, or reorder the list of conversations.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        connection.pragma_update(None, "foreign_keys", false)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let tables = table::list(&transaction)?;
        let is_content_addressed = blobs::is_content_addressed(&transaction, &self.file.path);
        for table in
            tables.iter().filter(|table| matches!(table.kind, TableKind::Ordinary | TableKind::Content))
        {
            self.edit_table(&transaction, table).with_context(|| format!("table {}", table.name))?;
        }
        if is_content_addressed {
            blobs::rehash(&transaction)?;
        }
        derived::rebuild(&transaction, &tables)?;
        Ok(transaction.commit()?)
    }

    /// Where two cells of a unique column would get the same marker, the later one gets a number too.
    fn edit_table(&mut self, connection: &Connection, table: &Arc<Table>) -> Result<()> {
        let mut unused_numbers = 1..;
        let mut row_count = 0;
        cells::each_row(connection, table, self.file.database(), |row| {
            let mut number = None;
            let mut collisions = 0;
            while let Err(error) = update(connection, table, row, &self.updates(row, number)?) {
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

    fn updates(&mut self, row: &CurrentRow<'_>, number: Option<u64>) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        for (column, mut cell) in row.cells()? {
            let place = row.place(column);
            if let Cell::Huge(huge) = &cell
                && !self.patch_of_cell(&cell, &place, number)?.is_empty()
            {
                cell = huge.load()?.context("a cell changed while it was being read")?;
            }
            let Cell::Loaded { is_text, .. } = cell else { continue };
            let patch = self.patch_of_cell(&cell, &place, number)?;
            let mut bytes = Vec::new();
            // A cell that cannot be packed again must not stop the others. The proof finds it.
            if !patch.is_empty() && self.copy(&cell, &patch, &mut bytes).is_ok() {
                updates.push(Update { column, bytes, is_text });
            }
        }
        Ok(updates)
    }

    fn patch_of_cell(&mut self, cell: &Cell<'_>, place: &Place, number: Option<u64>) -> Result<Patch> {
        let route = Route::default().through(Container::Database)?;
        self.patch(cell, place, number, |reader| reader.cell(cell, place.clone(), route))
    }
}

fn update(
    connection: &Connection,
    table: &Table,
    row: &CurrentRow<'_>,
    updates: &[Update],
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
    let contents = updates.iter().map(|Update { bytes, is_text, .. }| match is_text {
        true => ValueRef::Text(bytes),
        false => ValueRef::Blob(bytes),
    });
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
    match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        true => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None)),
        false => Ok(()),
    }
}
