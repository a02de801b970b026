//! What `redact` has to say before it writes, and after. `redact --format json` is these types.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Conclusion, Coverage, Leak, Masked, Remark, Text};

/// Whether a command is only to show its plan, or to carry it out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    OnlyLook,
    Apply,
}

#[derive(Serialize)]
pub struct PlanSummary {
    pub leaks: Vec<Leak>,
    pub doubted: Vec<Doubted>,
    pub files: Vec<PlannedFile>,
    pub left: Vec<LeftCopies>,
    #[serde(flatten)]
    pub coverage: Coverage,
    pub narrowed_by: Vec<Remark>,
    /// Who else has a copy that redaction cannot reach.
    pub elsewhere: BTreeSet<Text>,
    /// The names of the agents that are running.
    pub running: BTreeSet<Text>,
    /// Only some of the stores were read.
    pub is_narrowed: bool,
}

/// A leak whose bare copies are to stay.
#[derive(Serialize)]
pub struct Doubted {
    pub id: String,
    pub bare_copies: u64,
}

#[derive(Serialize)]
pub struct PlannedFile {
    pub path: Masked,
    pub copies: u64,
    #[serde(flatten)]
    pub change: FileChange,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "change", content = "links")]
pub enum FileChange {
    Edited,
    /// It has this many hard links.
    EditedUnderEveryName(u64),
    Deleted,
}

/// The copies that stay for one cause.
#[derive(Serialize)]
pub struct LeftCopies {
    pub cause: Masked,
    pub files: Vec<LeftInFile>,
}

#[derive(Serialize)]
pub struct LeftInFile {
    pub path: Masked,
    pub copies: u64,
}

#[derive(Serialize)]
pub struct OutcomeSummary {
    pub files_written: usize,
    /// How many secrets that may still work were noted in the record.
    pub to_revoke: usize,
    pub left: Vec<LeftCopies>,
    /// Files in which the proof could not look.
    pub unproved: Vec<Remark>,
    /// Both the scan and the proof read everything.
    pub is_complete: bool,
    #[serde(skip)]
    pub coverage: Coverage,
}

impl PlanSummary {
    /// How a run ends that writes nothing.
    pub fn conclusion(&self) -> Conclusion {
        self.coverage.conclude(!self.leaks.is_empty())
    }
}

impl OutcomeSummary {
    pub fn conclusion(&self) -> Conclusion {
        self.coverage.conclude(!self.left.is_empty())
    }

    pub fn copies_left(&self) -> u64 {
        self.left.iter().flat_map(|left| &left.files).map(|file| file.copies).sum()
    }
}
