//! SQLite databases.
//!
//! A database is read twice over. SQL gives every cell whole, however it is spread over pages. Then the raw pages
//! give what SQL does not show: deleted rows, old versions in the side files, indexes and pages that nothing uses.
//!
//! | Part | Job |
//! |---|---|
//! | `connect` | Opens a database without leaving a trace |
//! | `table`, `row`, `cells` | The walk over the cells, which reading and rewriting share |
//! | `pages`, `side_files`, `residue` | The bytes that are in no cell |
//! | `rewrite`, `derived`, `blobs` | Updates cells, and then whatever was made from them |
//! | `subset` | Leaves only some conversations in a copy |

mod blobs;
mod cells;
mod connect;
mod derived;
mod pages;
mod residue;
mod rewrite;
mod row;
mod side_files;
mod subset;
mod table;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::Connection;

pub use connect::connect;
pub use row::Row;
pub use table::TableKind;

use super::{Container, Place, Reader, Residue, Route, open};
use crate::catalog::{Database, StoreFile};
use crate::host::files::with_suffix;
use cells::Cell;
use pages::Pages;
use residue::PageUses;
use table::Table;

impl Reader<'_> {
    pub(super) fn database(&mut self, file: &StoreFile) -> Result<()> {
        let route = self.enter(Route::default(), Container::Database)?;
        let problems = self.problems.len();
        // The connection is closed before any file is opened, because closing a file drops its locks.
        let page_uses =
            connect(&file.path).and_then(|connection| self.tables(&connection, file.database(), route));
        let unparsed: &[&str] = match &page_uses {
            Ok(page_uses) if self.problems.len() == problems => {
                self.residue(Pages::open(&file.path)?, page_uses, route)?;
                &["-journal", "-shm"]
            }
            // What SQL cannot reach is still on the disk for anyone to read.
            _ => &["", "-wal", "-journal", "-shm"],
        };
        for suffix in unparsed {
            let path = with_suffix(&file.path, suffix);
            match open(&path) {
                Ok(bytes) => self.raw(bytes, &Place::Residue(Residue::Stale), route)?,
                Err(error) if path.exists() => return Err(error).context(format!("its {suffix} file")),
                Err(_) => {}
            }
        }
        page_uses.map(drop).context("only its raw bytes were scanned")
    }

    /// Reads a database that is inside another container.
    pub(super) fn database_image(&mut self, mut image: Vec<u8>, route: Route) -> Result<()> {
        let page_uses = self.tables(&connect::in_memory(&mut image)?, None, route)?;
        self.residue(Pages::of_image(image)?, &page_uses, route)
    }

    fn tables(
        &mut self,
        connection: &Connection,
        about: Option<&Database>,
        route: Route,
    ) -> Result<PageUses> {
        let tables = table::list(connection)?;
        for table in &tables {
            let outcome = match table.kind {
                TableKind::Virtual(Some(index)) => self.index_words(connection, table, index, route),
                TableKind::Virtual(None) => Ok(()),
                _ => self.table(connection, table, about, route),
            };
            self.problems.extend(outcome.with_context(|| format!("table {}", table.name)).err());
        }
        PageUses::of(connection, &tables, about)
    }

    fn table(
        &mut self,
        connection: &Connection,
        table: &Arc<Table>,
        about: Option<&Database>,
        route: Route,
    ) -> Result<()> {
        cells::each_row(connection, table, about, |row| {
            for (column, cell) in row.cells()? {
                if let Err(error) = self.cell(&cell, row.place(column), route) {
                    let problem =
                        error.context(format!("a cell of {}.{}", table.name, table.columns[column].name));
                    self.problems.push(problem);
                }
            }
            Ok(())
        })
    }

    fn cell(&mut self, cell: &Cell<'_>, place: Place, route: Route) -> Result<()> {
        match cell {
            Cell::Loaded { bytes, .. } => self.contents(&mut &**bytes, Container::of(bytes), place, route),
            Cell::Huge(huge) => self.stream(&mut huge.open()?, place, route),
        }
    }
}

pub fn schema_text(path: &Path) -> Result<Vec<u8>> {
    let query = "SELECT coalesce(group_concat(sql, ';'), '') FROM sqlite_schema";
    Ok(connect(path)?.query_row(query, [], |row| row.get::<_, String>(0))?.into_bytes())
}

/// Reads the pages of the database at `path` with no help from SQL.
#[cfg(fuzzing)]
pub fn read_raw_pages(path: &Path) -> Result<()> {
    Pages::open(path)?.image()?;
    let (mut buffer, mut ignore) = (Vec::new(), |_: super::Block<'_>| {});
    let mut reader = Reader::new(super::Window::default(), 0, &mut buffer, &mut ignore);
    reader.residue(Pages::open(path)?, &PageUses::all_tables(4), Route::default())
}
