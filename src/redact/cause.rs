//! Why copies stay.

use std::collections::BTreeMap;
use std::fmt;

use crate::container::Refusal;
use crate::model::FileId;

/// How many copies stay, by file and by cause.
pub type Left = BTreeMap<(FileId, Cause), u64>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Snapshot,
    Doubted,
    Structural,
    Witness,
    Foreign,
    Protected,
    Sealed(Refusal),
    FixedIndex,
    AgentIsRunning,
    Unsettled,
    Guess,
    SourceUnsettled,
    NeedsWholeHome,
    OtherConversation,
    Failed(String),
    Returned,
}

/// How some copies go, or why they do not.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Removal {
    /// Each copy can be overwritten, or spared.
    Overwrite,
    /// The copies go whenever their file is written: a database is compacted, or a repository is deleted.
    WithFile,
    Never(Cause),
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Snapshot => {
                "an undo snapshot: rewinding would write the marker into your project (--snapshots redacts it, or deletes it if it is a git repository)"
            }
            Self::Doubted => "the value is also used as a name, or is unusually common (--leak ID removes these copies)",
            Self::Structural => "in a name, path, id or schema that locates something, and overwriting it would break that",
            Self::Witness => {
                "this line identifies a password of which other copies stay or could not be read, so that a later run can find them (--force removes it)"
            }
            Self::Foreign => "a settings file, or another that is no agent's history: edit it, or name it as a PATH",
            Self::Protected => "it is a .env or credential file under another name, and those are never written",
            Self::Sealed(refusal) => return refusal.fmt(formatter),
            Self::FixedIndex => "in a search index that has no text to be rebuilt from",
            Self::AgentIsRunning => "its agent is running and rewrites it: close the agent, then run this again",
            Self::Unsettled => "it is still being written",
            Self::Guess => "only a nearby word says that it is a secret, so it is left for `agentlogs redact`",
            Self::SourceUnsettled => "the file that keeps it has only just changed, so it may be half typed",
            Self::NeedsWholeHome => "it may be an ordinary word, and only the other logs can tell",
            Self::OtherConversation => "it is in another conversation",
            Self::Failed(reason) => reason,
            Self::Returned => "still there after writing: an agent may have written it back",
        })
    }
}
