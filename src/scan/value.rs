//! A distinct value, with all that both passes have learned about it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::tally::{self, FileCount, Location, Tally};
use crate::detect::heuristics::usage::Naming;
use crate::detect::{Claim, Evidence, NameUses, NameVerdict, Needle};
use crate::model::Text;

/// Where a value is kept on purpose.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Env {
        retired: bool,
        file: Text,
        name: Text,
    },
    /// An agent's own.
    Credentials {
        file: Text,
    },
}

impl Source {
    pub fn file(&self) -> &Text {
        let (Self::Env { file, .. } | Self::Credentials { file }) = self;
        file
    }

    pub fn name(&self) -> Option<&Text> {
        match self {
            Self::Env { name, .. } => Some(name),
            Self::Credentials { .. } => None,
        }
    }
}

#[derive(Debug)]
pub struct Value {
    pub claim: Claim,
    /// Those that have it in use come first.
    pub sources: BTreeSet<Source>,
    /// Other spellings that count as this value: its pieces, and the identifier that goes with it.
    pub aliases: Vec<Needle>,
    /// Every copy.
    pub tally: Tally,
    /// Those of the copies that a rule recognises by themselves. The others are bare.
    pub given: Vec<FileCount>,
    /// The entry among those.
    pub(super) first_given: Option<Arc<Location>>,
    /// Its bare copies count. Otherwise it is too ordinary for that, or is also a name.
    pub is_hunted: bool,
    /// The files that `--since` has left out give reason to doubt it.
    pub(super) is_doubted_in_older: bool,
}

/// What one scan can tell a later one about a value, so that it is hunted even where nothing reveals it.
#[derive(Clone)]
pub struct RememberedValue {
    pub claim: Claim,
    pub sources: BTreeSet<Source>,
    pub aliases: Vec<Needle>,
}

impl RememberedValue {
    /// A secret of one of the user's files.
    pub fn kept((claim, source): (Claim, Source)) -> Self {
        Self { claim, sources: [source].into(), aliases: Vec::new() }
    }

    pub fn of(value: &Value) -> Self {
        Self { claim: value.claim.clone(), sources: value.sources.clone(), aliases: value.aliases.clone() }
    }
}

/// A value that is yet to be hunted.
pub struct Candidate {
    pub claim: Claim,
    pub sources: BTreeSet<Source>,
    pub aliases: Vec<Needle>,
    /// The copies that a rule recognised.
    pub given: Tally,
}

impl Candidate {
    /// All that counts as a copy of it.
    pub fn needles(&self) -> impl Iterator<Item = &Needle> {
        [&self.claim.needle].into_iter().chain(&self.aliases).chain(&self.claim.identifier)
    }
}

/// What the second pass saw of one value.
#[derive(Default)]
pub struct Hunted {
    tally: Tally,
    uses: NameUses,
}

impl Hunted {
    /// Counts one copy, and what the value is the name of there.
    pub fn add(&mut self, copy: Location, naming: Option<Naming>) {
        self.tally.add(copy);
        self.uses.count(naming);
    }
}

impl Value {
    pub(super) fn new(candidate: Candidate, hunted: Option<Hunted>) -> Self {
        let Candidate { mut claim, sources, aliases, given } = candidate;
        let given_counts = given.counts().to_vec();
        let first_given = given.entry.clone();
        if let Some(hunted) = &hunted {
            claim.uses = claim.uses.merged(hunted.uses);
        }
        let (tally, is_hunted) = match hunted {
            Some(hunted) if !claim.is_name() => (hunted.tally, true),
            Some(_) if claim.is_variable() => (Tally::default(), false),
            _ => (given, false),
        };
        Self {
            claim,
            sources,
            aliases,
            tally: tally.finished(),
            given: given_counts,
            first_given,
            is_hunted,
            is_doubted_in_older: false,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.claim.value()
    }

    pub fn is_leaked(&self) -> bool {
        !self.tally.counts().is_empty()
    }

    pub fn is_current(&self) -> bool {
        matches!(self.sources.first(), Some(Source::Env { retired: false, .. }))
    }

    /// The first of the user's own files that has it, or had it.
    pub fn env_source(&self) -> Option<&Source> {
        self.sources.first().filter(|source| source.name().is_some())
    }

    pub fn current_sources(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().filter(|source| !matches!(source, Source::Env { retired: true, .. }))
    }

    pub fn is_guess(&self) -> bool {
        self.claim.evidence == Evidence::Guess
    }

    /// Once no rule finds it anywhere, nothing can find its bare copies.
    pub fn can_be_forgotten(&self) -> bool {
        self.is_hunted && self.sources.is_empty() && !self.claim.is_asked()
    }

    pub fn bare_copies(&self) -> u64 {
        self.tally.copies().saturating_sub(tally::counted(&self.given).map(|count| count.copies).sum())
    }

    /// Whether it has a bare copy anywhere, even in an old page or an index.
    pub fn has_bare_bytes(&self) -> bool {
        let total = |counts: &[FileCount]| counts.iter().map(|count| count.copies).sum::<u64>();
        total(self.tally.counts()) > total(&self.given)
    }

    /// Whether a person should look before its bare copies are overwritten: it may be a name, or is so common that
    /// overwriting it would do real damage if it is no secret.
    pub fn is_doubted(&self) -> bool {
        let bare = self.bare_copies();
        bare > 0 && (self.is_doubted_in_older || self.claim.name_verdict() == NameVerdict::Doubtful)
            || self.claim.is_repeated_unusually(self.tally.copies() - bare, bare)
    }
}
