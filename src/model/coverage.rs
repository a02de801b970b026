//! What a run has looked at, and what it has not. Every closing sentence and exit code is made from this, so that none
//! can claim more than was checked.

use jiff::Timestamp;
use serde::Serialize;

use super::diagnostic::Remark;

#[derive(Clone, Default, Serialize)]
pub struct Coverage {
    /// What should have been read, and was not.
    pub unread: Vec<Remark>,
    /// What was left out on purpose, or is only worth knowing.
    pub notes: Vec<Remark>,
    #[serde(skip)]
    pub limits: Vec<Limit>,
    /// How many files were scanned.
    #[serde(skip)]
    pub files: usize,
}

/// One way in which a run was asked to look at less than it could have.
#[derive(Clone, PartialEq, Eq)]
pub enum Limit {
    Paths,
    Agents(Vec<String>),
    Since(Timestamp),
    TranscriptsOnly,
    /// Only some leaks are listed and judged. This holds the options as they were given.
    Filter(String),
    /// A redaction is of only some of the values.
    ChosenValues,
    NoPersonalData,
    Baseline,
}

/// How a run has ended. The exit code and a report's `result` both say this.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Conclusion {
    Clean,
    Found,
    Incomplete,
}

impl Coverage {
    /// Whether all was read that the run was asked to read.
    pub fn is_complete(&self) -> bool {
        self.unread.is_empty()
    }

    /// Whether it was asked to read only some of the home's logs.
    pub fn is_narrowed(&self) -> bool {
        self.limits.iter().any(Limit::leaves_logs_out)
    }

    /// A finding outweighs a gap in what was read.
    pub fn conclude(&self, has_findings: bool) -> Conclusion {
        if has_findings {
            Conclusion::Found
        } else if self.is_complete() {
            Conclusion::Clean
        } else {
            Conclusion::Incomplete
        }
    }

    /// The place of which the run may say that something is not there, to follow the word "in".
    pub fn extent(&self) -> String {
        let mut extent = if self.limits.contains(&Limit::Paths) {
            "the files that you named".to_owned()
        } else if self.limits.contains(&Limit::TranscriptsOnly) {
            "the transcripts".to_owned()
        } else if self.is_narrowed() {
            "the logs".to_owned()
        } else {
            "every store".to_owned()
        };
        for limit in &self.limits {
            match limit {
                Limit::Agents(ids) => extent += &format!(" of {}", ids.join(", ")),
                Limit::Since(time) => extent += &format!(" that changed since {}", minute(*time)),
                _ => {}
            }
        }
        if self.is_complete() { extent } else { format!("what could be read of {extent}") }
    }
}

impl Limit {
    pub fn leaves_logs_out(&self) -> bool {
        matches!(self, Self::Paths | Self::Agents(_) | Self::Since(_))
    }

    /// What a report says of it. PATHs need no words, since whoever gave them expects no more.
    pub fn sentence(&self) -> Option<String> {
        Some(match self {
            Self::Paths | Self::ChosenValues => return None,
            Self::Agents(ids) => format!("Only the logs of {} were read.", ids.join(", ")),
            Self::Since(time) => format!("Only files changed since {} are reported on.", minute(*time)),
            Self::TranscriptsOnly => "Only files recognised as transcripts were read.".to_owned(),
            Self::Filter(options) => {
                format!("Filtered by {options}: other leaks are neither listed nor judged.")
            }
            Self::NoPersonalData => "Personal data was not looked for.".to_owned(),
            Self::Baseline => "What the baseline lists is left out.".to_owned(),
        })
    }
}

fn minute(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
