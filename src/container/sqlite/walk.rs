//! Shows every byte of a database that could hold a value: first the cells, and then what is in no cell.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::cells::{self, Cell};
use super::connect::{connect, in_memory};
use super::pages::Pages;
use super::residue::{self, PageUses, Residue};
use super::row::Row;
use super::table::{self, Table, TableKind};
use crate::catalog::Database;
use crate::host::files::{self, side_files};

/// One piece of a database.
pub enum DatabaseContent<'a> {
    Cell {
        row: Arc<Row>,
        column: usize,
        cell: &'a Cell<'a>,
    },
    /// Small stretches of pages, end to end. The first is at `offset` in its file.
    Scraps {
        kind: Residue,
        offset: u64,
        bytes: &'a [u8],
    },
    /// Bytes that belong to no page, or a file that SQL could not read.
    Unparsed(&'a mut dyn Read),
}

/// The error with which a visitor ends a walk. Any other is noted, and the walk goes on.
#[derive(Debug)]
pub struct HasEnough;

impl fmt::Display for HasEnough {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the rest of it was not wanted")
    }
}

impl std::error::Error for HasEnough {}

/// A walk over one database.
pub struct DatabaseWalk<'a> {
    /// About how many bytes of scraps are shown at once.
    pub block_size: usize,
    pub visit: &'a mut dyn FnMut(DatabaseContent<'_>) -> Result<()>,
    /// The tables and cells that could not be read. They do not end the walk.
    pub problems: Vec<anyhow::Error>,
}

impl DatabaseWalk<'_> {
    /// Walks the database at `path` and its side files. `about` is what its agent's description says of it.
    pub fn file(&mut self, path: &Path, about: Option<&Database>) -> Result<()> {
        let page_uses = connect(path).and_then(|connection| self.tables(&connection, about));
        let side_files = side_files(path);
        let mut unparsed = vec![&*side_files.journal, &side_files.index];
        match &page_uses {
            Ok(page_uses) if self.problems.is_empty() => self.residue(Pages::open(path)?, page_uses)?,
            // What SQL cannot reach is still on the disk for anyone to read.
            _ => unparsed = [vec![path, &side_files.log], unparsed].concat(),
        }
        for part in unparsed {
            match files::open(part) {
                Ok(mut bytes) => (self.visit)(DatabaseContent::Unparsed(&mut bytes))?,
                Err(error) if part.exists() => {
                    let suffix = &part.as_os_str().as_encoded_bytes()[path.as_os_str().len()..];
                    return Err(error).context(format!("its {} file", suffix.escape_ascii()));
                }
                Err(_) => {}
            }
        }
        page_uses.map(drop).context("only its raw bytes were scanned")
    }

    /// Walks a database that was inside another container.
    pub fn image(&mut self, mut image: Vec<u8>, about: Option<&Database>) -> Result<()> {
        let page_uses = self.tables(&in_memory(&mut image)?, about)?;
        self.residue(Pages::of_image(image)?, &page_uses)
    }

    fn tables(&mut self, connection: &Connection, about: Option<&Database>) -> Result<PageUses> {
        let tables = table::list(connection)?;
        for table in &tables {
            let outcome = match table.kind {
                TableKind::Virtual(Some(index)) => residue::index_words(
                    connection,
                    table,
                    index,
                    self.block_size,
                    &mut |kind, offset, bytes| {
                        self.scraps(kind, offset, bytes);
                    },
                ),
                TableKind::Virtual(None) => Ok(()),
                _ => self.table(connection, table, about),
            };
            if let Err(error) = outcome {
                self.note(error.context(format!("table {}", table.name)))?;
            }
        }
        PageUses::of(connection, &tables, about)
    }

    fn table(&mut self, connection: &Connection, table: &Arc<Table>, about: Option<&Database>) -> Result<()> {
        cells::each_row(connection, table, about, |current| {
            for (column, cell) in current.cells()? {
                let content = DatabaseContent::Cell { row: current.row.clone(), column, cell: &cell };
                if let Err(error) = (self.visit)(content) {
                    let name = &table.columns[column].name;
                    self.note(error.context(format!("a cell of {}.{name}", table.name)))?;
                }
            }
            Ok(())
        })
    }

    /// Keeps a problem for later, unless it is the visitor's wish to stop.
    fn note(&mut self, problem: anyhow::Error) -> Result<()> {
        if problem.is::<HasEnough>() {
            return Err(problem);
        }
        self.problems.push(problem);
        Ok(())
    }

    fn residue(&mut self, mut pages: Pages, uses: &PageUses) -> Result<()> {
        residue::in_pages(&mut pages, uses, self.block_size, &mut |kind, offset, bytes| {
            self.scraps(kind, offset, bytes);
        })?;
        let end_of_pages = pages.offset_in_main(uses.count() + 1);
        (self.visit)(DatabaseContent::Unparsed(&mut pages.main.rest_from(end_of_pages)?))?;
        if let Some((log, versions)) = pages.side
            && let Some(start) = versions.unparsed
        {
            (self.visit)(DatabaseContent::Unparsed(&mut log.rest_from(start)?))?;
        }
        Ok(())
    }

    fn scraps(&mut self, kind: Residue, offset: u64, bytes: &[u8]) {
        self.problems.extend((self.visit)(DatabaseContent::Scraps { kind, offset, bytes }).err());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_ends_when_its_visitor_has_enough_and_goes_on_after_any_other_error() {
        let connection = Connection::open_in_memory().unwrap();
        connection
            .execute_batch(
                "CREATE TABLE notes (text); INSERT INTO notes VALUES ('first'), ('second'), ('third')",
            )
            .unwrap();
        let notes_seen = |error: fn() -> anyhow::Error| {
            let mut seen = 0;
            let mut visit = |content: DatabaseContent<'_>| match content {
                DatabaseContent::Cell { row, .. } if &*row.table.name == "notes" => {
                    seen += 1;
                    Err(error())
                }
                _ => Ok(()),
            };
            let mut walk = DatabaseWalk { block_size: 1 << 16, visit: &mut visit, problems: Vec::new() };
            let has_ended = walk.tables(&connection, None).is_err();
            let problems = walk.problems.len();
            (seen, problems, has_ended)
        };
        assert_eq!(notes_seen(|| HasEnough.into()), (1, 0, true));
        assert_eq!(notes_seen(|| anyhow::anyhow!("it is torn")), (3, 3, false));
    }
}
