//! A database's tables and rows, as far as scanning and redacting need to know them.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement};
use smallvec::SmallVec;

use crate::catalog::Database;
use crate::finding::Text;

/// A longer value is no role, id, time or path.
const MAX_FACT: usize = 400;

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

pub struct Row {
    pub table: Arc<Table>,
    pub rowid: Option<i64>,
    /// The primary key, or else the rowid.
    pub key: Text,
    names: Arc<[Text]>,
    /// The short values, end to end, and where each of them is.
    values: String,
    spans: Vec<Option<Range<usize>>>,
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

    /// Selects every column, the agent's context for a row, and the rowid. Returns the names of the first two.
    /// A cell above `limit` comes back as infinity.
    pub fn select<'c>(
        &self,
        connection: &'c Connection,
        about: Option<&Database>,
        limit: Option<usize>,
    ) -> Result<(Statement<'c>, Arc<[Text]>)> {
        let cell = |column: &Column| match (quoted(&column.name), limit) {
            (name, Some(limit)) => {
                format!("CASE WHEN octet_length({name}) > {limit} THEN 9e999 ELSE {name} END")
            }
            (name, None) => name,
        };
        let own = self.columns.iter().map(|column| (column.name.clone(), cell(column)));
        // An older or newer schema may lack what the context asks for.
        let works =
            |sql: &str| connection.prepare(&format!("SELECT ({sql}) FROM {} t", quoted(&self.name))).is_ok();
        let context = about
            .and_then(|about| about.context.get(&*self.name))
            .into_iter()
            .flatten()
            .filter(|(_, sql)| works(sql));
        let (names, expressions): (Vec<Text>, Vec<String>) =
            own.chain(context.map(|(name, sql)| (name.as_str().into(), format!("({sql})")))).unzip();
        let rowid = if self.has_rowid { "_rowid_" } else { "NULL" };
        let statement = connection.prepare(&format!(
            "SELECT {}, {rowid} FROM {} t",
            expressions.join(", "),
            quoted(&self.name)
        ))?;
        Ok((statement, names.into()))
    }
}

impl Row {
    pub fn new(table: &Arc<Table>, names: &Arc<[Text]>, row: &rusqlite::Row<'_>) -> Result<Self> {
        let mut values = String::with_capacity(256);
        let span = |index: usize| {
            let start = values.len();
            match row.get_ref(index).ok()? {
                ValueRef::Text(text) if text.len() <= MAX_FACT => {
                    values.write_str(&text.to_str_lossy()).ok()?
                }
                ValueRef::Integer(number) => write!(values, "{number}").ok()?,
                ValueRef::Real(number) => write!(values, "{number}").ok()?,
                _ => return None,
            }
            Some(start..values.len())
        };
        let spans: Vec<_> = (0..names.len()).map(span).collect();
        let rowid: Option<i64> = row.get(names.len())?;
        let is_key = |column: &Column| column.is_primary || &*column.name == "key";
        let in_key = table.columns.iter().zip(&spans).filter(|(column, _)| is_key(column));
        let parts: SmallVec<[&str; 2]> = in_key.filter_map(|(_, span)| values.get(span.clone()?)).collect();
        let key = match *parts {
            [] => rowid.unwrap_or_default().to_string().into(),
            [only] => only.into(),
            _ => parts.join("/").into(),
        };
        drop(parts);
        Ok(Self { table: table.clone(), rowid, key, names: names.clone(), values, spans })
    }

    /// The row's short values, by name.
    pub fn facts(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.names
            .iter()
            .zip(&self.spans)
            .filter_map(|(name, span)| Some((&**name, &self.values[span.clone()?])))
    }
}
