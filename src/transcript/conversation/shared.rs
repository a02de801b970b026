//! The records of the logs that hold many conversations, sorted by conversation.
//!
//! To read such a log once for each of its conversations would take quadratic time, and to hold it would take its size
//! in memory. So it is read once, into a nameless temporary database.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};
use rusqlite::Connection;

use super::records;
use crate::catalog::{Dialogue, StoreFile};
use crate::json::{Node, Outline};
use crate::model::FileId;

pub struct SharedRecords {
    database: Connection,
    /// For each log, how many of its records do not parse, or why it could not be read.
    outcomes: BTreeMap<FileId, Result<usize, String>>,
}

impl SharedRecords {
    pub(super) fn new() -> Result<Self> {
        let database = Connection::open("")?;
        database.execute_batch(
            "CREATE TABLE records (file, conversation, record);
             CREATE INDEX by_conversation ON records (file, conversation);
             BEGIN",
        )?;
        Ok(Self { database, outcomes: BTreeMap::new() })
    }

    /// Keeps the records of the `wanted` conversations.
    pub(super) fn add(
        &mut self,
        id: FileId,
        file: &StoreFile,
        dialogue: &Dialogue,
        wanted: &HashSet<&str>,
    ) -> Result<()> {
        let mut insert = self.database.prepare("INSERT INTO records VALUES (?, ?, ?)")?;
        let outcome = records::each(file, dialogue, None, |conversation, record| {
            if wanted.contains(conversation) {
                insert.execute((usize::from(id) as i64, conversation, record.raw()))?;
            }
            Ok(())
        });
        self.outcomes.insert(id, outcome.map_err(|error| format!("{error:#}")));
        Ok(())
    }

    /// Shows `visit` a conversation's records in one log, and returns how many of the log's do not parse.
    /// `None` if that log is not here.
    pub(super) fn each(
        &self,
        file: FileId,
        conversation: &str,
        mut visit: impl FnMut(Node<'_, '_>) -> Result<()>,
    ) -> Result<Option<usize>> {
        let torn = match self.outcomes.get(&file) {
            None => return Ok(None),
            Some(Err(why)) => bail!("{why}"),
            Some(Ok(torn)) => *torn,
        };
        let mut select = self
            .database
            .prepare("SELECT record FROM records WHERE file = ? AND conversation = ? ORDER BY rowid")?;
        let mut rows = select.query((usize::from(file) as i64, conversation))?;
        while let Some(row) = rows.next()? {
            visit(Outline::of(row.get_ref(0)?.as_bytes()?).root())?;
        }
        Ok(Some(torn))
    }
}
