//! What labels the cells of a row: its short values, and what its agent's description looks up for it.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement, params_from_iter};
use smallvec::SmallVec;

use super::earlier::EarlierCells;
use super::table::{Column, RowCondition, Table, quoted};
use crate::catalog::Database;
use crate::model::Text;

/// A longer value is no role, id, time or path.
const MAX_FACT: usize = 400;

pub struct Row {
    pub table: Arc<Table>,
    pub rowid: Option<i64>,
    /// The primary key, or else the rowid.
    pub key: Text,
    /// What its table holds up to here.
    pub earlier: EarlierCells,
    names: Arc<[Text]>,
    facts: ShortValues,
}

impl Row {
    /// The row's short values, by name.
    pub fn facts(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.names.iter().enumerate().filter_map(|(index, name)| Some((&**name, self.facts.get(index)?)))
    }
}

/// Short values as text, end to end, and where each of them is.
struct ShortValues {
    text: String,
    spans: SmallVec<[Option<Range<u32>>; 12]>,
}

impl ShortValues {
    fn push(&mut self, value: ValueRef<'_>) {
        let start = self.text.len() as u32;
        let written = match value {
            ValueRef::Text(text) if text.len() <= MAX_FACT => self.text.write_str(&text.to_str_lossy()).ok(),
            ValueRef::Integer(number) => write!(self.text, "{number}").ok(),
            ValueRef::Real(number) if number.is_finite() => write!(self.text, "{number}").ok(),
            _ => None,
        };
        self.spans.push(written.map(|()| start..self.text.len() as u32));
    }

    fn get(&self, index: usize) -> Option<&str> {
        self.spans[index].as_ref().map(|span| &self.text[span.start as usize..span.end as usize])
    }
}

/// One of the agent's expressions for what a row does not say itself.
struct Lookup<'c> {
    statement: Statement<'c>,
    /// The only columns that it depends on, if those are known.
    inputs: Option<Vec<usize>>,
}

impl<'c> Lookup<'c> {
    /// `None` if an older or newer schema lacks what `sql` asks for.
    fn new(connection: &'c Connection, table: &Table, condition: &str, sql: &str) -> Option<Self> {
        let name = quoted(&table.name);
        let statement =
            connection.prepare(&format!("SELECT ({sql}) FROM {name} t WHERE {condition}")).ok()?;
        let named =
            table.columns.iter().enumerate().filter(|(_, it)| sql.contains(&format!("t.{}", it.name)));
        let (inputs, names): (_, Vec<String>) = named.map(|(index, it)| (index, quoted(&it.name))).unzip();
        let from_inputs = format!("SELECT ({sql}) FROM (SELECT {} FROM {name}) t", names.join(", "));
        Some(Self { statement, inputs: connection.prepare(&from_inputs).is_ok().then_some(inputs) })
    }

    fn is_same_for(&self, one: &ShortValues, other: &ShortValues) -> bool {
        let agree = |&column: &usize| one.get(column).is_some_and(|value| other.get(column) == Some(value));
        self.inputs.as_ref().is_some_and(|inputs| inputs.iter().all(agree))
    }
}

/// Makes a [`Row`] of each result of [`Table::select`].
pub struct Describer<'c> {
    table: Arc<Table>,
    /// Of the columns, and then of the lookups.
    names: Arc<[Text]>,
    lookups: Vec<Lookup<'c>>,
    identifying: Vec<usize>,
    /// Neighbours mostly share their message and session, and so need no lookup of their own.
    previous: Option<Arc<Row>>,
}

impl<'c> Describer<'c> {
    pub fn new(connection: &'c Connection, table: &Arc<Table>, about: Option<&Database>) -> Self {
        let RowCondition { sql: condition, parameters: identifying } = table.row_condition();
        let context = about.and_then(|about| about.context.get(&*table.name)).into_iter().flatten();
        let (names, lookups): (Vec<Text>, _) = context
            .filter_map(|(name, sql)| {
                Some((Text::from(name.as_str()), Lookup::new(connection, table, &condition, sql)?))
            })
            .unzip();
        let names = table.columns.iter().map(|column| column.name.clone()).chain(names).collect();
        Self { table: table.clone(), names, lookups, identifying, previous: None }
    }

    pub fn describe(&mut self, values: &rusqlite::Row<'_>) -> Result<Arc<Row>> {
        let width = self.table.columns.len();
        let mut facts = ShortValues { text: String::with_capacity(256), spans: SmallVec::new() };
        let mut earlier = self.previous.as_ref().map(|row| row.earlier.clone()).unwrap_or_default();
        for column in 0..width {
            let value = values.get_ref(column)?;
            facts.push(value);
            earlier.add(value.as_bytes().unwrap_or_default());
        }
        for (index, lookup) in (width..).zip(&mut self.lookups) {
            match self.previous.as_ref().filter(|previous| lookup.is_same_for(&previous.facts, &facts)) {
                Some(previous) => facts.push(previous.facts.get(index).into()),
                None => {
                    let identity = self.identifying.iter().map(|&at| values.get_ref_unwrap(at));
                    let mut answers = lookup.statement.query(params_from_iter(identity))?;
                    // One that fails, as on a torn JSON cell, costs a label and must not cost the table.
                    let answer = answers.next().ok().flatten();
                    facts.push(answer.map_or(ValueRef::Null, |answer| answer.get_ref_unwrap(0)));
                }
            }
        }
        let rowid = values.get(width)?;
        let key = key_of(&self.table, &facts, rowid);
        let row = Row { table: self.table.clone(), rowid, key, earlier, names: self.names.clone(), facts };
        Ok(self.previous.insert(Arc::new(row)).clone())
    }
}

fn key_of(table: &Table, facts: &ShortValues, rowid: Option<i64>) -> Text {
    let is_key = |column: &Column| column.is_primary || &*column.name == "key";
    let in_key = table.columns.iter().enumerate().filter(|(_, column)| is_key(column));
    let parts: SmallVec<[&str; 2]> = in_key.filter_map(|(index, _)| facts.get(index)).collect();
    match *parts {
        [] => rowid.unwrap_or_default().to_string().into(),
        [only] => only.into(),
        _ => parts.join("/").into(),
    }
}
