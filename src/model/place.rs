//! Where a copy is, and what is around it. Their strings are `Text` during a scan, and `Masked` in a report.

use std::collections::HashMap;
use std::ops::Deref;

use jiff::Timestamp;
use serde::Serialize;

use super::{Origin, Text};

/// What the record around a copy says about it.
#[derive(Debug, Clone, Serialize)]
pub struct Label<T = Text> {
    pub origin: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<T>,
    /// What the tool was asked to run or read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
}

/// What a tool was asked to do.
#[derive(Clone, Default)]
pub struct Call {
    pub tool: Option<Text>,
    /// The command that it ran, or the file that it read.
    pub command: Option<Text>,
    /// That is a path, and no command line.
    pub is_file: bool,
    /// The start of all its arguments, as JSON.
    pub arguments: Option<Text>,
    /// Where its record starts in the file's text. `None` in a database, and if the record is the output's own.
    pub offset: Option<u64>,
}

/// A log's calls, by the ids that their outputs name.
pub type CallsById = HashMap<Box<[u8]>, Call>;

/// Where in a file a copy is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum Position<T = Text> {
    /// Lines and columns start at 1. Columns count UTF-16 units, as SARIF does.
    Line {
        #[serde(skip_serializing_if = "Option::is_none")]
        member: Option<T>,
        line: u64,
        start_column: u64,
        end_column: u64,
    },
    Cell {
        table: T,
        column: T,
        key: T,
        #[serde(skip)]
        offset: u64,
    },
    Bytes {
        offset: u64,
    },
    FileName {
        in_file_name: bool,
    },
}

impl<T> Default for Label<T> {
    fn default() -> Self {
        Self {
            origin: Origin::default(),
            tool: None,
            command: None,
            conversation: None,
            project: None,
            time: None,
        }
    }
}

impl<T> Label<T> {
    /// Lower for a copy that better explains how its value got in: the earliest that says where it came from.
    pub fn lateness(&self) -> impl Ord + use<T> {
        (self.origin > Origin::Thinking, self.time.is_none(), self.time, self.origin)
    }
}

impl<T: std::ops::Deref<Target = str>> Label<T> {
    /// Whether its `command` is one for a shell. Any other tool may be given a file.
    pub fn runs_commands(&self) -> bool {
        let tool = self.tool.as_deref().unwrap_or("shell").to_lowercase();
        ["bash", "shell", "exec", "command", "terminal", "run"].iter().any(|word| tool.contains(word))
    }
}

impl Position {
    pub fn map<T>(&self, convert: impl Fn(&Text) -> T) -> Position<T> {
        match *self {
            Self::Line { ref member, line, start_column, end_column } => {
                Position::Line { member: member.as_ref().map(convert), line, start_column, end_column }
            }
            Self::Cell { ref table, ref column, ref key, offset } => {
                Position::Cell { table: convert(table), column: convert(column), key: convert(key), offset }
            }
            Self::Bytes { offset } => Position::Bytes { offset },
            Self::FileName { in_file_name } => Position::FileName { in_file_name },
        }
    }
}

impl<T: Deref<Target = str>> Position<T> {
    /// What follows a file's path to say where in it this is.
    pub fn within_file(&self) -> String {
        match self {
            Self::Line { member: None, line, .. } => format!(":{line}"),
            Self::Line { member: Some(member), line, .. } => format!(" ({}:{line})", &**member),
            Self::Cell { table, column, key, .. } => format!(" ({}.{}, row {})", &**table, &**column, &**key),
            Self::Bytes { .. } => " (unused pages)".to_owned(),
            Self::FileName { .. } => " (in its name)".to_owned(),
        }
    }
}
