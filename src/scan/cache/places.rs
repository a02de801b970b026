//! What the cache holds. All of it is numbers, but for the ids of agents. It is no stored format: any change to the
//! program discards it.

use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::catalog::StoreFile;
use crate::container::Block;
use crate::decode::Regions;
use crate::host::files::{Identity, Stamp, last_change};
use crate::model::{Origin, Text};
use crate::scan::decode_hints::MIN_BLOCK;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Places {
    pub files: Vec<FilePlaces>,
    pub sources: Vec<SourcePlaces>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct FilePlaces {
    pub stamp: Stamp,
    pub read_as: ReadAs,
    /// It is one text, and no database or repository, which could change in another file.
    pub is_single: bool,
    /// With their numbers, in order. A block with nothing to say is left out.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub blocks: Box<[(u32, BlockPlaces)]>,
}

/// What a file was taken for. The same bytes give other findings as another agent's, or in another role.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct ReadAs(Option<Text>, u8, Option<Origin>);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlockPlaces {
    pub len: u32,
    /// Where text is encoded, so that a search of the raw bytes cannot see it. Only some blocks have this: see [`notes_encodings`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoded: Option<Box<Regions>>,
    /// Where the rules find something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Box<Regions>>,
    /// Where a known value has a copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copies: Option<Box<Regions>>,
    /// It is the file's first to name a project. Blocks that name the same one have the same number, so only one is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<u32>,
    #[serde(skip_serializing_if = "Marks::is_empty")]
    pub marks: Marks,
}

/// A `.env` or credential file. Those are small, and are always read.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct SourcePlaces {
    pub stamp: Stamp,
    pub marks: Marks,
}

/// What the last scan did with the secrets of one block or one `.env` file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// How many it yields. If that is ever another number, the marks say nothing.
    pub secrets: u32,
    /// By each secret's position among those.
    pub by_position: Vec<(u32, SearchMark)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SearchMark {
    /// A random number that stands for the value from one scan to the next.
    pub label: u64,
    pub was_searched_for: bool,
    /// The same for the identifier that goes with it, such as an AWS key's id.
    pub was_identifier_searched_for: bool,
}

impl FilePlaces {
    pub fn block(&self, number: u32) -> Option<&BlockPlaces> {
        let index = self.blocks.binary_search_by_key(&number, |&(number, _)| number).ok()?;
        Some(&self.blocks[index].1)
    }

    pub fn describes(&self, file: &StoreFile) -> bool {
        let is_unchanged = if self.is_single {
            self.stamp.is_of_single_file(file.size, file.last_change)
        } else {
            Stamp::of_every_part(&file.path) == Some(self.stamp)
        };
        is_unchanged && self.read_as == ReadAs::of(file)
    }

    /// Whether the file is unchanged at this moment, and not only when the walk saw it.
    pub fn is_still_of(&self, path: &Path) -> bool {
        if self.is_single {
            let is_same = |now: Metadata| {
                Identity::of(path, &now) == self.stamp.identity
                    && self.stamp.is_of_single_file(now.len(), last_change(&now))
            };
            path.metadata().is_ok_and(is_same)
        } else {
            Stamp::of_every_part(path) == Some(self.stamp)
        }
    }
}

impl ReadAs {
    pub fn of(file: &StoreFile) -> Self {
        Self(file.agent().map(|agent| agent.id.clone()), file.role as u8, file.origin)
    }
}

impl Marks {
    fn is_empty(&self) -> bool {
        self.by_position.is_empty()
    }
}

impl BlockPlaces {
    pub const EMPTY: Self = Self {
        len: 0,
        encoded: None,
        findings: None,
        copies: None,
        project: None,
        marks: Marks { secrets: 0, by_position: Vec::new() },
    };
}

/// Whether the cache says where a block is encoded. A database may have a million cells, and seldom stays unchanged.
pub fn notes_encodings(block: &Block<'_>) -> bool {
    block.bytes.len() >= MIN_BLOCK && !block.route.is_in_database()
}
