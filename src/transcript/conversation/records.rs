//! The JSON records of a log or a database, each with the id of its conversation.

use std::collections::HashSet;
use std::io::{BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::catalog::{Dialogue, StoreFile};
use crate::container::{Block, Container, Place, Reader, Window, sqlite};
use crate::host::draft::Draft;
use crate::host::files;
use crate::json::{self, Node, Outline};
use crate::model::Text;
use crate::transcript::utterances::records_in;

/// A record is held in memory, and a log that is one JSON document is one record.
const MAX_RECORD: usize = 64 << 20;

/// Shows `visit` each record, or only those of the conversation `wanted`. Returns how many do not parse.
pub fn each(
    file: &StoreFile,
    dialogue: &Dialogue,
    wanted: Option<&str>,
    mut visit: impl FnMut(&str, Node<'_, '_>) -> Result<()>,
) -> Result<usize> {
    let (mut id, mut torn) = (None::<String>, 0);
    let mut take = |bytes: &[u8]| {
        if !json::is_valid(bytes) {
            torn += usize::from(!bytes.trim().is_empty());
            return Ok(());
        }
        let outline = Outline::of(bytes);
        ensure!(outline.is_whole(), "it has a record of more than a million values");
        for record in records_in(dialogue, outline.root()) {
            if id.is_none() || dialogue.id_in_each_record {
                id = dialogue.id.text(record).map(String::from).or(id.take());
            }
            if let Some(id) = id.as_deref().filter(|&id| wanted.is_none_or(|wanted| wanted == id)) {
                visit(id, record)?;
            }
        }
        Ok(())
    };
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    match &dialogue.query {
        Some(query) => rows(&file.path, query, wanted, &mut take)?,
        None if name.contains(".json") => texts(file, name.contains(".jsonl"), &mut take)?,
        None => {}
    }
    Ok(torn)
}

/// Takes the lines of other conversations out of the copy of a log that several share.
pub fn keep_lines(copy: &Path, dialogue: &Dialogue, wanted: &[Text]) -> Result<()> {
    let source = files::open(copy)?;
    ensure!(Container::of_file(&source)?.is_none(), "it is packed, and holds other conversations too");
    let wanted: HashSet<&str> = wanted.iter().map(|id| &**id).collect();
    let draft = Draft::of(copy)?;
    let mut sink = BufWriter::new(draft.file());
    let mut keep = |line: &[u8]| {
        let id = dialogue.id.text(Outline::of(line).root());
        if json::is_valid(line) && id.is_some_and(|id| wanted.contains(&*id)) {
            sink.write_all(&[line.strip_suffix(b"\n").unwrap_or(line), b"\n"].concat())?;
        }
        Ok(())
    };
    let (mut pending, mut buffer) = (Vec::new(), vec![0; Window::default().size]);
    while let len @ 1.. = (&*source).read(&mut buffer)? {
        gather(&mut pending, &buffer[..len], true, &mut keep)?;
    }
    keep(&pending)?;
    sink.flush()?;
    drop((sink, source));
    Ok(draft.replace().map(drop)?)
}

fn rows(
    path: &Path,
    query: &str,
    wanted: Option<&str>,
    take: &mut impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    if Container::of_file(&*files::open(path)?)? != Some(Container::Database) {
        return Ok(());
    }
    let connection = sqlite::connect(path)?;
    let mut statement =
        connection.prepare(&format!("SELECT record FROM ({query}) WHERE ?1 IS NULL OR id = ?1"))?;
    let mut rows = statement.query([wanted])?;
    while let Some(row) = rows.next()? {
        take(row.get_ref(0)?.as_bytes()?)?;
    }
    Ok(())
}

/// Each line of the file's text, or else all of it.
fn texts(file: &StoreFile, by_line: bool, take: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (mut pending, mut outcome) = (Vec::new(), Ok(()));
    let mut emit = |block: Block<'_>| {
        if outcome.is_ok() && matches!(block.place, Place::Stream(None)) {
            outcome = gather(&mut pending, &block.bytes[block.owned.clone()], by_line, take);
        }
    };
    let problems = Reader::new(Window::default(), file.size, &mut Vec::new(), &mut emit).read(file);
    outcome?;
    take(&pending)?;
    problems.into_iter().next().map_or(Ok(()), Err)
}

/// Adds `bytes` to the `pending` record, and hands on each that they finish.
fn gather(
    pending: &mut Vec<u8>,
    bytes: &[u8],
    by_line: bool,
    take: &mut impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    for piece in bytes.lines_with_terminator() {
        // The zeros that a crash leaves are no part of any record.
        pending.extend_from_slice(&piece[piece.find_not_byteset([0]).unwrap_or(piece.len())..]);
        pending.truncate(pending.rfind_not_byteset([0]).map_or(0, |last| last + 1));
        ensure!(pending.len() <= MAX_RECORD, "it has a record of more than {} MB", MAX_RECORD >> 20);
        if by_line && piece.ends_with(b"\n") {
            take(pending)?;
            pending.clear();
        }
    }
    Ok(())
}
