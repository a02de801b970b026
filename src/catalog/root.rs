//! One of the places in an agent's description, and the role of each file in it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::host::PathPattern;
use crate::model::Origin;

/// What a file, or a cell of a database, is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    History,
    /// Rewinding writes it back into the user's project.
    Snapshot,
    /// Scanned, but not known to be safe to edit.
    Other,
    /// Like `Other`, except that some of its fields are where secrets belong.
    Settings,
    /// Where secrets belong: a source of values to search for, never a leak.
    Credential,
    Encrypted,
    Skip,
}

impl Role {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::History => "history",
            Self::Snapshot => "an undo snapshot",
            Self::Other => "a file of no known kind",
            Self::Settings => "settings",
            Self::Credential => "credentials",
            Self::Encrypted => "encrypted history",
            Self::Skip => "nothing",
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Root {
    pub paths: Vec<String>,
    history: Vec<PathPattern>,
    snapshots: Vec<PathPattern>,
    settings: Vec<PathPattern>,
    credentials: Vec<PathPattern>,
    encrypted: Vec<PathPattern>,
    skip: Vec<PathPattern>,
    /// The role of what no pattern lists.
    rest: Option<Role>,
    origins: BTreeMap<Origin, Vec<PathPattern>>,
    /// Files that the agent never sends to a model.
    unsent: Vec<PathPattern>,
    /// Files that the agent replaces whole, which are left alone while it runs.
    pub rewritten: Vec<PathPattern>,
    /// Files named after the process id of a running agent.
    pub pid_files: Vec<String>,
    /// A JSON pointer to the id of the open conversation in such a file.
    pub conversation_in_pid_file: Option<String>,
    /// Files that a running agent keeps locked, each named after its conversation.
    pub locks: Vec<String>,
    /// Files that each of the agent's processes creates, and keeps locked, whatever conversations it has.
    pub process_locks: Vec<String>,
    /// Files that the agent loads before each command. While their conversation is open, they are credentials.
    loaded: Vec<PathPattern>,
    /// Files and folders whose name, up to its first dot, is the id of their conversation.
    named_after_conversation: Vec<PathPattern>,
    /// It lies among the user's own files, so a path that merely ends like it is not taken for a copy of it.
    pub in_place_only: bool,
    /// Other files have such names too, so only those count that are recognised as transcripts.
    pub recognised_only: bool,
    /// The user has said that it exists, so it is a fault if it does not.
    pub required: bool,
    /// A checkout describes it, and so it must not take files from any other root.
    #[serde(skip)]
    pub is_guest: bool,
}

impl Root {
    pub fn lists(&self) -> [(Role, &[PathPattern]); 6] {
        [
            (Role::Credential, &self.credentials),
            (Role::Skip, &self.skip),
            (Role::Encrypted, &self.encrypted),
            (Role::Settings, &self.settings),
            (Role::Snapshot, &self.snapshots),
            (Role::History, &self.history),
        ]
    }

    /// A root that lists no history is history as a whole.
    pub fn rest(&self) -> Role {
        self.rest.unwrap_or(if self.history.is_empty() { Role::History } else { Role::Other })
    }

    /// Whether it gives any file a role in which a secret is not reported.
    pub fn can_hide(&self) -> bool {
        let hides = |role: Role| !matches!(role, Role::History | Role::Snapshot | Role::Other);
        hides(self.rest())
            || self.recognised_only
            || !self.loaded.is_empty()
            || self.lists().iter().any(|&(role, patterns)| hides(role) && !patterns.is_empty())
    }

    /// The role that a pattern gives this very path. What is below it inherits that.
    pub fn listed_role(&self, relative: &Path) -> Option<Role> {
        let lists = self.lists().into_iter();
        lists
            .filter(|(_, patterns)| patterns.iter().any(|pattern| pattern.matches(relative)))
            .map(|(role, _)| role)
            .next()
    }

    pub fn role(&self, relative: &Path) -> Role {
        let mut steps = relative.ancestors().filter(|step| step.file_name().is_some());
        steps.find_map(|step| self.listed_role(step)).unwrap_or(self.rest())
    }

    pub fn origin(&self, relative: &Path) -> Option<Origin> {
        self.origins.iter().find(|(_, patterns)| cover(patterns, relative)).map(|(&origin, _)| origin)
    }

    pub fn is_unsent(&self, relative: &Path) -> bool {
        cover(&self.unsent, relative)
    }

    /// Whether it is a shell snapshot or the like, be its conversation open or not.
    pub fn is_loaded_when_open(&self, relative: &Path) -> bool {
        cover(&self.loaded, relative)
    }

    /// The id of the conversation that a file belongs to, if its path says so.
    pub fn conversation_named_by<'p>(&self, relative: &'p Path) -> Option<&'p str> {
        let is_named = |step: &&Path| self.named_after_conversation.iter().any(|it| it.matches(step));
        relative.ancestors().find(is_named)?.file_name()?.to_str()?.split('.').next()
    }
}

fn cover(patterns: &[PathPattern], relative: &Path) -> bool {
    patterns.iter().any(|pattern| pattern.covers(relative))
}
