//! The walk over the cells of a table. Reading and rewriting both take it, and so see the same cells.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rusqlite::blob::Blob;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, MAIN_DB};
use smallvec::SmallVec;

use super::row::{Describer, Row};
use super::table::{Table, quoted};
use crate::catalog::Database;

/// No value that a rule or a search can find is shorter.
const MIN_CELL: usize = 4;
/// A larger cell is streamed, not loaded.
const MAX_LOADED_CELL: usize = 4 << 20;
/// SQLite updates a cell only as a whole, which takes about three times its size in memory.
const MAX_REWRITTEN_CELL: usize = 256 << 20;

/// The row that a walk stands on.
pub struct CurrentRow<'a> {
    connection: &'a Connection,
    pub values: &'a rusqlite::Row<'a>,
    pub row: Arc<Row>,
}

/// A cell that holds text or bytes.
pub enum Cell<'a> {
    Loaded { bytes: Cow<'a, [u8]>, is_text: bool },
    Huge(HugeCell<'a>),
}

/// A cell that is read from the database piece by piece.
pub struct HugeCell<'a> {
    connection: &'a Connection,
    table: &'a Table,
    column: usize,
    rowid: i64,
}

/// Shows `visit` each row of `table`. It may update the row that it is shown.
pub fn each_row(
    connection: &Connection,
    table: &Arc<Table>,
    about: Option<&Database>,
    mut visit: impl FnMut(&CurrentRow<'_>) -> Result<()>,
) -> Result<()> {
    let mut statement = table.select(connection, MAX_LOADED_CELL)?;
    let mut describer = Describer::new(connection, table, about);
    let mut rows = statement.query([])?;
    while let Some(values) = rows.next()? {
        visit(&CurrentRow { connection, values, row: describer.describe(values)? })?;
    }
    Ok(())
}

impl CurrentRow<'_> {
    /// The cells that could hold a value, with the numbers of their columns.
    pub fn cells(&self) -> Result<SmallVec<[(usize, Cell<'_>); 8]>> {
        let table = &*self.row.table;
        let mut cells = SmallVec::new();
        for column in 0..table.columns.len() {
            match (self.values.get_ref(column)?, self.row.rowid) {
                (ValueRef::Real(f64::INFINITY), Some(rowid)) => {
                    let huge = HugeCell { connection: self.connection, table, column, rowid };
                    // SQLite streams nothing from a table with generated columns, nor a cell that really is infinity.
                    let cell = if huge.open().is_ok() { Some(Cell::Huge(huge)) } else { huge.load()? };
                    cells.extend(cell.map(|cell| (column, cell)));
                }
                (value, _) => cells.extend(Cell::of(value, Cow::Borrowed).map(|cell| (column, cell))),
            }
        }
        Ok(cells)
    }
}

impl<'a> Cell<'a> {
    fn of<'v>(value: ValueRef<'v>, keep: impl Fn(&'v [u8]) -> Cow<'a, [u8]>) -> Option<Self> {
        let bytes = value.as_bytes().ok().filter(|bytes| bytes.len() >= MIN_CELL)?;
        Some(Self::Loaded { bytes: keep(bytes), is_text: matches!(value, ValueRef::Text(_)) })
    }
}

impl<'a> HugeCell<'a> {
    pub fn open(&self) -> rusqlite::Result<Blob<'a>> {
        let column = &*self.table.columns[self.column].name;
        self.connection.blob_open(MAIN_DB, &*self.table.name, column, self.rowid, true)
    }

    pub fn load(&self) -> Result<Option<Cell<'a>>> {
        let len = self.open().map_or(0, |blob| blob.len());
        ensure!(
            len <= MAX_REWRITTEN_CELL,
            "a cell is larger than the limit of {} MB",
            MAX_REWRITTEN_CELL >> 20
        );
        let (column, table) = (quoted(&self.table.columns[self.column].name), quoted(&self.table.name));
        let query = format!("SELECT {column} FROM {table} WHERE {}", self.table.row_condition().sql);
        let owned = |row: &rusqlite::Row<'_>| Ok(Cell::of(row.get_ref(0)?, |bytes| bytes.to_vec().into()));
        Ok(self.connection.query_row(&query, [self.rowid], owned)?)
    }
}
