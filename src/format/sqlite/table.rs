//! A database's tables, as far as scanning and redacting need to know them.

use anyhow::Result;
use rusqlite::{Connection, Statement};

use crate::finding::Text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TableKind {
    Ordinary,
    /// Holds the text of a full-text index, which must be rebuilt if that changes.
    Content,
    /// Pieces of other tables' text, cut up for searching or planning.
    Derived,
    /// A virtual table. What it stores is in its own tables.
    Index,
}

#[derive(Debug)]
pub struct Table {
    pub name: Text,
    pub kind: TableKind,
    pub columns: Vec<Column>,
    pub has_rowid: bool,
    pub first_page: u32,
    pub sql: String,
}

#[derive(Debug)]
pub struct Column {
    pub name: Text,
    pub is_primary: bool,
    pub is_foreign: bool,
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn tables(connection: &Connection) -> Result<Vec<Table>> {
    let mut statement = connection.prepare(
        "SELECT name, coalesce(rootpage, 0), coalesce(sql, '')
         FROM sqlite_schema WHERE type = 'table' ORDER BY name",
    )?;
    let listed: Vec<(String, u32, String)> =
        statement.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let is_full_text = |name: &str| {
        listed
            .iter()
            .any(|(other, page, sql)| other == name && *page == 0 && sql.to_lowercase().contains("fts"))
    };

    let describe = |(name, first_page, sql): &(String, u32, String)| -> Result<Table> {
        let kind = match name.rsplit_once('_') {
            _ if *first_page == 0 => TableKind::Index,
            Some((owner, "content")) if is_full_text(owner) => TableKind::Content,
            Some((owner, "data" | "idx" | "docsize" | "config" | "segments" | "segdir" | "stat"))
                if is_full_text(owner) =>
            {
                TableKind::Derived
            }
            _ if name.starts_with("sqlite_") => TableKind::Derived,
            _ => TableKind::Ordinary,
        };
        let columns = if kind == TableKind::Index { Vec::new() } else { columns(connection, name)? };
        let has_rowid = connection.prepare(&format!("SELECT _rowid_ FROM {}", quoted(name))).is_ok();
        Ok(Table {
            name: name.as_str().into(),
            kind,
            columns,
            has_rowid,
            first_page: *first_page,
            sql: sql.clone(),
        })
    };
    listed.iter().map(describe).collect()
}

/// Without generated columns, which only repeat the others.
fn columns(connection: &Connection, table: &str) -> Result<Vec<Column>> {
    let query = "SELECT name, pk > 0, name IN (SELECT \"from\" FROM pragma_foreign_key_list(?1)) FROM pragma_table_info(?1)";
    let column = |row: &rusqlite::Row<'_>| {
        Ok(Column { name: row.get(0)?, is_primary: row.get(1)?, is_foreign: row.get(2)? })
    };
    Ok(connection.prepare(query)?.query_map([table], column)?.collect::<Result<_, _>>()?)
}

impl Table {
    /// A full-text index that has its text to be rebuilt from.
    pub fn can_be_rebuilt(&self) -> bool {
        let sql = self.sql.to_lowercase().replace([' ', '"', '\''], "");
        let is_full_text = ["usingfts3", "usingfts4", "usingfts5("].iter().any(|module| sql.contains(module))
            && !sql.contains("fts4aux");
        self.kind == TableKind::Index
            && is_full_text
            && !sql.contains("content=,")
            && !sql.contains("content=)")
    }

    /// Selects every column, and then the rowid. A cell above `limit` comes back as infinity.
    pub fn select<'c>(&self, connection: &'c Connection, limit: Option<usize>) -> Result<Statement<'c>> {
        let cell = |column: &Column| match (quoted(&column.name), limit) {
            (name, Some(limit)) => {
                format!("CASE WHEN octet_length({name}) > {limit} THEN 9e999 ELSE {name} END")
            }
            (name, None) => name,
        };
        let cells: Vec<String> = self.columns.iter().map(cell).collect();
        let rowid = if self.has_rowid { "_rowid_" } else { "NULL" };
        Ok(connection.prepare(&format!(
            "SELECT {}, {rowid} FROM {}",
            cells.join(", "),
            quoted(&self.name)
        ))?)
    }

    /// A condition that picks one row, and which of the values from [`Self::select`] are its parameters.
    pub fn identity(&self) -> (String, Vec<usize>) {
        if self.has_rowid {
            return ("_rowid_ = ?".into(), vec![self.columns.len()]);
        }
        let primary = self.columns.iter().enumerate().filter(|(_, column)| column.is_primary);
        let (terms, indices): (Vec<String>, _) =
            primary.map(|(index, column)| (format!("{} = ?", quoted(&column.name)), index)).unzip();
        (terms.join(" AND "), indices)
    }
}
