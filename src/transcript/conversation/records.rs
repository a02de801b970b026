//! The JSON records of a log or a database, each with the id of its conversation.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::catalog::{Dialogue, StoreFile};
use crate::container::{self, Block, Container, Place, Reader, Window, sqlite};
use crate::host::draft::Draft;
use crate::model::Text;

/// A record is parsed in memory, and a log that is one JSON document is one record.
const MAX_RECORD: usize = 256 << 20;

/// Shows `visit` each record, or only those of the conversation `wanted`. Returns how many do not parse.
pub fn each(
    file: &StoreFile,
    dialogue: &Dialogue,
    wanted: Option<&str>,
    mut visit: impl FnMut(&str, &Value) -> Result<()>,
) -> Result<usize> {
    let (mut id, mut torn) = (None::<String>, 0);
    let mut take = |bytes: &[u8]| {
        let Some(whole) = parse(bytes) else {
            torn += usize::from(!bytes.trim().is_empty());
            return Ok(());
        };
        let inner = dialogue.records.value(&whole).and_then(Value::as_array);
        for record in [&whole].into_iter().chain(inner.into_iter().flatten()) {
            if let Some(own) = dialogue.id.text(record).filter(|_| id.is_none() || dialogue.id_in_each_record)
            {
                id = Some(own.to_owned());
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
    let source = container::open(copy)?;
    ensure!(Container::of_file(&source)?.is_none(), "it is packed, and holds other conversations too");
    let draft = Draft::of(copy)?;
    let mut sink = BufWriter::new(draft.file());
    for line in BufReader::new(source).split(b'\n') {
        let line = line?;
        let is_wanted =
            |record: Value| dialogue.id.text(&record).is_some_and(|id| wanted.contains(&id.into()));
        if parse(&line).is_some_and(is_wanted) {
            sink.write_all(&[&line[..], b"\n"].concat())?;
        }
    }
    sink.flush()?;
    drop(sink);
    Ok(draft.replace().map(drop)?)
}

fn rows(
    path: &Path,
    query: &str,
    wanted: Option<&str>,
    take: &mut impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    if Container::of_file(&*container::open(path)?)? != Some(Container::Database) {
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
    let mut add = |block: &Block<'_>| {
        for piece in block.bytes[block.owned.clone()].split_inclusive(|&byte| byte == b'\n') {
            pending.extend_from_slice(piece);
            ensure!(pending.len() <= MAX_RECORD, "it has a record of more than {} MB", MAX_RECORD >> 20);
            if by_line && piece.ends_with(b"\n") {
                take(&std::mem::take(&mut pending))?;
            }
        }
        Ok(())
    };
    let mut emit = |block: Block<'_>| {
        if outcome.is_ok() && matches!(block.place, Place::Stream(None)) {
            outcome = add(&block);
        }
    };
    let problems = Reader::new(Window::default(), file.size, &mut Vec::new(), &mut emit).read(file);
    outcome?;
    take(&pending)?;
    problems.into_iter().next().map_or(Ok(()), Err)
}

/// JavaScript writes half an emoji as `\ud83d` where it has cut a text short. That becomes the replacement character.
fn parse(bytes: &[u8]) -> Option<Value> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("the pattern is valid")
    });
    let text = bytes.to_str_lossy();
    let mend = |escape: &Captures<'_>| escape.get(1).map_or(escape[0].to_owned(), |_| "\u{FFFD}".to_owned());
    serde_json::from_str(&text).or_else(|_| serde_json::from_str(&ESCAPE.replace_all(&text, mend))).ok()
}
