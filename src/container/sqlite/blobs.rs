//! Cursor's `store.db` names each blob by its SHA-256. A changed blob gets a new name, and so does every
//! blob that refers to it, up to the root.

use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use rusqlite::Connection;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

type BlobId = [u8; 32];

/// In protobuf, a reference is a field of this length.
const REFERENCE: u8 = 32;

/// Every id matches its data, and no other database could refer to one. Otherwise ids are best left alone.
pub fn is_content_addressed(connection: &Connection, path: &Path) -> bool {
    let mut consistent = !path.ancestors().take(4).any(|folder| folder.join("index.db").exists());
    let checked = each_blob(connection, |id, data| consistent &= id == <BlobId>::from(Sha256::digest(data)));
    checked.is_ok() && consistent && connection.prepare("SELECT key, value FROM meta").is_ok()
}

fn each_blob(connection: &Connection, mut visit: impl FnMut(BlobId, &[u8])) -> Result<()> {
    let mut statement = connection.prepare("SELECT id, data FROM blobs")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        visit(
            hex::FromHex::from_hex(row.get_ref(0)?.as_bytes()?)?,
            row.get_ref(1)?.as_bytes_or_null()?.unwrap_or_default(),
        );
    }
    Ok(())
}

/// Where in `data` there may be a reference, and to what.
fn references(data: &[u8]) -> impl Iterator<Item = (usize, &BlobId)> {
    memchr::memchr_iter(REFERENCE, data).filter_map(|at| Some((at + 1, data[at + 1..].first_chunk()?)))
}

pub fn rehash(connection: &Connection) -> Result<()> {
    let mut children = FxHashMap::<BlobId, Vec<BlobId>>::default();
    each_blob(connection, |id, _| drop(children.insert(id, Vec::new())))?;
    each_blob(connection, |id, data| {
        let known =
            references(data).map(|(_, child)| *child).filter(|child| children.contains_key(child)).collect();
        children.insert(id, known);
    })?;

    // Children first. A chain of states can be long, so this keeps its own stack.
    let mut stack: Vec<(BlobId, bool)> = children.keys().map(|&id| (id, false)).collect();
    let mut renamed = FxHashMap::<BlobId, BlobId>::default();
    while let Some((id, is_ready)) = stack.pop() {
        if is_ready {
            renamed.extend(rename(connection, &id, &renamed)?.map(|new| (id, new)));
        } else if let Some(below) = children.remove(&id) {
            stack.push((id, true));
            stack.extend(below.into_iter().map(|child| (child, false)));
        }
    }

    // The root's id is hex in JSON, and that JSON is usually hex again.
    for (old, new) in renamed.iter().map(|(old, new)| (hex::encode(old), hex::encode(new))) {
        for (old, new) in [(hex::encode(&old), hex::encode(&new)), (old, new)] {
            connection.execute(
                "UPDATE meta SET value = replace(value, ?1, ?2) WHERE instr(value, ?1)",
                [old, new],
            )?;
        }
    }
    Ok(())
}

/// Points a blob at its children's new ids, and returns its own if that has changed.
fn rename(
    connection: &Connection,
    id: &BlobId,
    renamed: &FxHashMap<BlobId, BlobId>,
) -> Result<Option<BlobId>> {
    let name = hex::encode(id);
    let old: Vec<u8> = connection.query_row(
        "SELECT CAST(coalesce(data, '') AS BLOB) FROM blobs WHERE id = ?",
        [&name],
        |row| row.get(0),
    )?;
    let mut data = old.clone();
    for (at, new) in references(&old).filter_map(|(at, child)| Some((at, renamed.get(child)?))) {
        data[at..at + new.len()].copy_from_slice(new);
    }
    let new = BlobId::from(Sha256::digest(data.as_bytes()));
    if new == *id {
        return Ok(None);
    }
    if data != old {
        connection.execute("UPDATE blobs SET data = ? WHERE id = ?", (&data, &name))?;
    }
    // Two blobs that differed only in a secret are now one.
    if connection.execute("UPDATE OR IGNORE blobs SET id = ? WHERE id = ?", [&hex::encode(new), &name])? == 0
    {
        connection.execute("DELETE FROM blobs WHERE id = ?", [&name])?;
    }
    Ok(Some(new))
}
