//! The conversation and the project that a block's first records name, and the forms that those take.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use serde::Deserialize;

use super::vocabulary::keys;
use crate::catalog::{Dialogue, StoreFile};
use crate::container::{Block, Place};
use crate::decode::Syntax;
use crate::host::{files, windows};
use crate::json::{Node, Outline};
use crate::model::{Label, Text};

/// How much is looked at of a file's first block, and of each later one, where the project may have changed.
const FIRST_HEAD: usize = 64 << 10;
const LATER_HEAD: usize = 8 << 10;
/// A longer string is no id, and no project's path.
const MAX_VALUE: usize = 400;
/// How many folders above a log the file may be that names its project.
const MAX_FOLDERS_UP: usize = 3;

static PROJECT_KEYS: LazyLock<Prefilter> =
    LazyLock::new(|| search_for(&[&keys().project.0[..], &["uri".into()]].concat()));
static CONVERSATION_KEYS: LazyLock<Prefilter> = LazyLock::new(|| search_for(&keys().conversation.0));

/// What the start of a block says about the whole conversation.
pub fn heading(file: &StoreFile, block: &Block<'_>) -> Label {
    let is_first = block.start.offset == 0;
    let head = &block.bytes[..block.bytes.len().min(if is_first { FIRST_HEAD } else { LATER_HEAD })];
    let mut label = Label::default();
    match &block.place {
        Place::Cell(row, column) if keys().project.has(row.table.columns[*column].name.as_bytes()) => {
            label.project = as_project(&String::from_utf8_lossy(head));
        }
        Place::Stream(_) if block.syntax == Syntax::Json => {
            label.project = values_of(&PROJECT_KEYS, head).find_map(|path| as_project(&path));
            if is_first {
                let dialogue = file.agent().and_then(|agent| agent.conversation.as_ref());
                label.project = label
                    .project
                    .or_else(|| project_of(file, dialogue?, Outline::around(head, 0, true).root()));
                label.conversation = values_of(&CONVERSATION_KEYS, head).next();
            }
        }
        _ => {}
    }
    label
}

fn search_for(keys: &[String]) -> Prefilter {
    let quoted: Vec<_> = keys.iter().map(|key| format!("\"{key}\":")).collect();
    Prefilter::new(MatchKind::LeftmostFirst, &quoted).expect("there are a few keys")
}

/// The strings that follow any of the `keys`.
fn values_of(keys: &Prefilter, head: &[u8]) -> impl Iterator<Item = Text> {
    let key_from = |at: usize| Some(keys.find(head, (at..head.len()).into())?.end);
    let values = std::iter::successors(key_from(0), move |&end| key_from(end)).filter_map(|at| {
        Text::deserialize(&mut serde_json::Deserializer::from_slice(
            &head[at..head.len().min(at + MAX_VALUE)],
        ))
        .ok()
    });
    values.filter(|value| !value.is_empty())
}

/// The project, from where the agent's description says: a field of the record, or a file near the log.
pub fn project_of(file: &StoreFile, dialogue: &Dialogue, record: Node<'_, '_>) -> Option<Text> {
    if let Some(path) = dialogue.project.text(record) {
        return as_project(&path);
    }
    let name = dialogue.project_file.as_ref()?;
    let mut folders = file.path.ancestors().skip(1).take(MAX_FOLDERS_UP);
    as_project(
        folders.find_map(|folder| files::read_text(&folder.join(name), FIRST_HEAD as u64).ok())?.trim(),
    )
}

/// The time, from where the agent's description says.
pub fn time_of(dialogue: &Dialogue, record: Node<'_, '_>) -> Option<Timestamp> {
    as_time(&dialogue.time.field(record)?.text()?)
}

/// An absolute path, which may be given as a URL.
pub fn as_project(path: &str) -> Option<Text> {
    let path = match path.strip_prefix("file://") {
        Some(encoded) => percent_encoding::percent_decode_str(encoded).decode_utf8().ok()?,
        None => path.into(),
    };
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'\\' | b'/', ..])
        .then(|| windows::from_editor(&path).into())
}

/// A date, or a count since 1970 in whatever unit puts it in this century.
pub fn as_time(value: &str) -> Option<Timestamp> {
    let time = match value.parse::<f64>() {
        Ok(count) => {
            let mut scaled = std::iter::successors(Some(count), |count| Some(count / 1000.0)).take(4);
            Timestamp::from_second(scaled.find(|seconds| (1e9..4e9).contains(seconds))? as i64)
        }
        Err(_) => value.parse().or_else(|_| TimeZone::UTC.to_timestamp(value.parse()?)),
    };
    Timestamp::from_second(time.ok()?.as_second()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_may_be_a_date_or_a_count_in_any_unit() {
        for value in [
            "2026-06-01T12:00:00.5Z",
            "2026-06-01 12:00:00",
            "1780315200",
            "1780315200000",
            "1780315200000000000",
        ] {
            assert_eq!(as_time(value), Timestamp::from_second(1_780_315_200).ok(), "{value}");
        }
        assert_eq!(as_time("12"), None);
    }
}
