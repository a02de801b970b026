//! SQLite databases: every cell through SQL, and then what no row uses, from the raw pages.

mod connect;
pub mod pages;
mod row;
mod table;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::Connection;
use rusqlite::types::ValueRef;

pub use connect::{connect, uri};
pub use row::{Describer, Row};
pub use table::{Table, TableKind, quoted, tables};

use super::{Place, Reader, open};
use crate::catalog::{Database, Role, StoreFile};
use crate::host::files::with_suffix;

/// No value that a rule or a hunt can find is shorter.
pub const MIN_CELL: usize = 4;
/// A larger cell is streamed, not loaded.
const MAX_LOADED_CELL: usize = 4 << 20;

impl Reader<'_> {
    pub(super) fn database(&mut self, file: &StoreFile<'_>) -> Result<()> {
        let problems = self.problems.len();
        let protected_pages =
            connect(&file.path).and_then(|connection| self.tables(&connection, file.database()));
        if let (Ok(protected_pages), true) = (&protected_pages, self.problems.len() == problems) {
            return pages::residue(&file.path, protected_pages, self.window, self.emit);
        }
        // What SQL cannot reach is still on the disk for anyone to read.
        for suffix in ["", "-wal", "-journal"] {
            if let Ok(raw) = open(&with_suffix(&file.path, suffix)) {
                self.window.split(raw, &Place::Residue { superseded: true }, self.emit)?;
            }
        }
        protected_pages.map(drop).context("only its raw bytes were scanned")
    }

    pub(super) fn database_image(&mut self, image: Vec<u8>) -> Result<()> {
        self.tables(&connect::in_memory(image)?, None).map(drop)
    }

    /// Returns the first pages of the tables that hold credentials.
    fn tables(&mut self, connection: &Connection, about: Option<&Database>) -> Result<Vec<u32>> {
        let mut protected_pages = Vec::new();
        for table in
            tables(connection)?.into_iter().filter(|table| table.kind != TableKind::Index).map(Arc::new)
        {
            if about.is_some_and(|about| {
                table
                    .columns
                    .iter()
                    .any(|column| about.role(&table.name, &column.name, "") == Role::Credential)
            }) {
                protected_pages.push(table.first_page);
            }
            let outcome =
                self.table(connection, &table, about).with_context(|| format!("table {}", table.name));
            self.problems.extend(outcome.err());
        }
        Ok(protected_pages)
    }

    fn table(&mut self, connection: &Connection, table: &Arc<Table>, about: Option<&Database>) -> Result<()> {
        let limit = table.has_rowid.then_some(MAX_LOADED_CELL);
        let (mut statement, mut describer) =
            (table.select(connection, limit)?, Describer::new(connection, table, about));
        let mut rows = statement.query([])?;
        while let Some(values) = rows.next()? {
            let row = describer.describe(values)?;
            for (index, column) in table.columns.iter().enumerate() {
                let place = || Place::Cell(row.clone(), index);
                let outcome = match (values.get_ref(index)?, row.rowid) {
                    (ValueRef::Text(bytes) | ValueRef::Blob(bytes), _) if bytes.len() >= MIN_CELL => {
                        self.cell(bytes, place())
                    }
                    (ValueRef::Real(f64::INFINITY), Some(rowid)) => match connection.blob_open(
                        rusqlite::MAIN_DB,
                        &*table.name,
                        &*column.name,
                        rowid,
                        true,
                    ) {
                        Ok(mut huge) => self.stream(&mut huge, place(), 0),
                        // It really is infinity.
                        Err(_) => Ok(()),
                    },
                    _ => Ok(()),
                };
                self.problems.extend(
                    outcome.with_context(|| format!("a cell of {}.{}", table.name, column.name)).err(),
                );
            }
        }
        Ok(())
    }
}

pub fn schema_text(path: &Path) -> Result<Vec<u8>> {
    let query = "SELECT coalesce(group_concat(sql, ';'), '') FROM sqlite_schema";
    Ok(connect(path)?.query_row(query, [], |row| row.get::<_, String>(0))?.into_bytes())
}
