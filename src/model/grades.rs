//! The small scales and kinds by which findings are sorted.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Gives an enumeration the same names in the text report as in JSON.
macro_rules! display_as_serialized {
    ($($kind:ty),+) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )+};
}
display_as_serialized!(Severity, Confidence, Class, Origin, Check, Status);

/// How much harm a finding can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

/// How sure we are that a match is what its rule says. Low never fails a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Low,
    Medium,
    #[default]
    High,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    #[default]
    Secret,
    Pii,
}

/// How a copy got into a store.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    User,
    ToolOutput,
    ToolInput,
    Assistant,
    Thinking,
    Snapshot,
    /// Deleted, but still in the file.
    Residue,
    #[default]
    Other,
}

impl Origin {
    pub fn is_tool(self) -> bool {
        matches!(self, Self::ToolInput | Self::ToolOutput)
    }

    /// Whether a model has read it or written it.
    pub fn is_sent(self) -> bool {
        self <= Self::Thinking
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::User => "a prompt",
            Self::ToolOutput => "tool output",
            Self::ToolInput => "a tool call",
            Self::Assistant => "an answer",
            Self::Thinking => "the model's thinking",
            Self::Snapshot => "an undo snapshot",
            Self::Residue => "deleted database rows",
            Self::Other => "a log",
        }
    }
}

/// A way in which somebody else can get at a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Permissions,
    Sync,
    Backup,
    Git,
    CloudCopy,
    Retention,
}

/// Whether a credential still works.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Its issuer has accepted it.
    Live,
    /// Its issuer has refused it.
    Dead,
    Expired,
    /// An end that is still to come does not prove life.
    Unknown,
}

/// Who has accepted a finding, so that it is left out of a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Suppressor {
    AllowList,
    /// `allow` in a file that is trusted throughout.
    Configuration,
    Checkout,
    Policy,
    Baseline,
}

/// The least severity that fails a run. The strictest comes first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum FailOn {
    Low,
    Medium,
    #[default]
    High,
    Critical,
    Never,
}

impl TryFrom<String> for FailOn {
    type Error = &'static str;

    fn try_from(level: String) -> Result<Self, Self::Error> {
        match level.to_lowercase().as_str() {
            "low" => Ok(Self::Low),
            "medium" => Ok(Self::Medium),
            "high" => Ok(Self::High),
            "critical" => Ok(Self::Critical),
            "never" => Ok(Self::Never),
            _ => Err("`fail-on` is low, medium, high, critical or never"),
        }
    }
}

impl FailOn {
    /// The severity of the same name.
    pub fn least(self) -> Option<Severity> {
        [Severity::Low, Severity::Medium, Severity::High, Severity::Critical]
            .into_iter()
            .find(|&it| self.is_reached_by(it))
    }

    pub fn is_reached_by(self, severity: Severity) -> bool {
        match self {
            Self::Low => true,
            Self::Medium => severity >= Severity::Medium,
            Self::High => severity >= Severity::High,
            Self::Critical => severity >= Severity::Critical,
            Self::Never => false,
        }
    }
}
