//! Leaves only some conversations in the copy of a database.
//!
//! A row stays if one of its cells is the id of such a conversation. So a table that nobody has described is emptied,
//! and cannot carry another conversation along.

use anyhow::{Result, bail};
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::table::{self, TableKind, quoted};
use crate::model::Text;

pub fn keep_only(copy: &Connection, conversations: &[Text]) -> Result<()> {
    copy.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    copy.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    copy.pragma_update(None, "foreign_keys", false)?;
    let ids = serde_json::to_string(conversations)?;
    for table in table::list(copy)? {
        match table.kind {
            TableKind::Ordinary | TableKind::Content => {}
            TableKind::Derived { can_be_rebuilt: false } => {
                bail!(
                    "its index {} holds the words of other conversations: use --format markdown",
                    table.name
                )
            }
            _ => continue,
        }
        // A row that names it as its parent is another conversation's.
        let own = table.columns.iter().filter(|column| !column.name.to_lowercase().starts_with("parent"));
        let tests: String = own.map(|column| format!(" OR {} IN wanted", quoted(&column.name))).collect();
        let name = quoted(&table.name);
        let wanted = "WITH wanted AS (SELECT value FROM json_each(?))";
        copy.execute(
            &format!("{wanted} DELETE FROM {name} WHERE NOT coalesce(NULL IN wanted{tests}, false)"),
            [&ids],
        )?;
    }
    Ok(())
}
