//! The conversation and the project that a block's first records name, and the forms that those take.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use serde::Deserialize;

use super::keys;
use crate::container::{Block, Place};
use crate::decode::Syntax;
use crate::host::windows;
use crate::model::{Label, Text};

/// What the start of a block says about the whole conversation.
pub fn heading(block: &Block<'_>) -> Label {
    static KEYS: LazyLock<[Prefilter; 2]> = LazyLock::new(|| {
        let projects = [&keys().project.0[..], &["uri".into()]].concat();
        [&projects, &keys().conversation.0].map(|names| {
            let quoted: Vec<_> = names.iter().map(|name| format!("\"{name}\":")).collect();
            Prefilter::new(MatchKind::LeftmostFirst, &quoted).expect("there are a few keys")
        })
    });
    let head =
        &block.bytes[..block.bytes.len().min(if block.start.offset == 0 { 64 << 10 } else { 8 << 10 })];
    let values_of = |keys: &'static Prefilter| {
        let value_at = |at: usize| {
            Text::deserialize(&mut serde_json::Deserializer::from_slice(&head[at..head.len().min(at + 400)]))
                .ok()
        };
        let key_from = move |at: usize| Some(keys.find(head, (at..head.len()).into())?.end);
        std::iter::successors(key_from(0), move |&end| key_from(end))
            .filter_map(value_at)
            .filter(|value| !value.is_empty())
    };
    match &block.place {
        Place::Cell(row, column) if keys().project.has(row.table.columns[*column].name.as_bytes()) => {
            Label { project: as_project(&String::from_utf8_lossy(head)), ..Label::default() }
        }
        Place::Stream(_) if block.syntax == Syntax::Json => Label {
            project: values_of(&KEYS[0]).find_map(|path| as_project(&path)),
            conversation: (block.start.offset == 0).then(|| values_of(&KEYS[1]).next()).flatten(),
            ..Label::default()
        },
        _ => Label::default(),
    }
}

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
