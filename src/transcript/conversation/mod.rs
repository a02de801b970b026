//! Reads logs as conversations: which there are, and what was said in each.
//!
//! A scan needs none of this, because it looks at every string. This is for choosing a conversation and for showing it.
//! `records` gives a file's JSON records, and `turns` takes from those what the agent's description points to.

mod records;
mod shared;
mod turns;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{LazyLock, Mutex};

use anyhow::Result;
use jiff::Timestamp;

pub use records::keep_lines;
pub use shared::SharedRecords;
pub use turns::Turn;

use crate::catalog::{Dialogue, FieldPaths, Inventory, Role, StoreFile};
use crate::json::Node;
use crate::model::{Diagnostic, FileId, Origin, Text, locked};
use crate::transcript::heading::{project_of, time_of};
use crate::transcript::vocabulary::keys;
use turns::Turns;

/// A title is masked before it is cut short, so it keeps more than is shown.
const MAX_TITLE: usize = 1000;

/// For an agent whose records are not described. It tells a log's conversation, and none of its turns.
static UNDESCRIBED: LazyLock<Dialogue> = LazyLock::new(|| Dialogue {
    id: FieldPaths(keys().conversation.0.join(" ")),
    id_in_each_record: true,
    project: FieldPaths(keys().project.0.join(" ")),
    time: FieldPaths(keys().time.0.join(" ")),
    ..Dialogue::default()
});

#[derive(Default)]
pub struct Conversation {
    pub agent: Text,
    pub id: Text,
    pub project: Option<Text>,
    /// The agent's own, or else the first prompt.
    pub title: Option<String>,
    /// The times of its first record and of its last.
    pub span: Option<(Timestamp, Timestamp)>,
    pub turns: usize,
    /// Those that hold its records, with the main log first.
    pub files: Vec<FileId>,
}

#[derive(Default)]
pub struct ConversationIndex {
    /// The latest comes first.
    pub conversations: Vec<Conversation>,
    /// The files that hold more than one.
    pub shared: BTreeSet<FileId>,
    pub unread: Vec<Diagnostic>,
}

impl ConversationIndex {
    pub fn of(inventory: &Inventory, threads: usize) -> Self {
        let mut index = Self::default();
        let mut by_id = BTreeMap::<(Text, Text), Conversation>::new();
        let mut logs: Vec<FileId> =
            inventory.scanned().filter(|&id| inventory.files[id].role == Role::History).collect();
        logs.sort_by_key(|&id| (inventory.files[id].path.components().count(), &inventory.files[id].path));
        let mut summaries = summarise_all(inventory, &logs, threads);
        for id in logs {
            let file = &inventory.files[id];
            let Some(agent) = file.agent() else { continue };
            let Some((mut in_file, outcome)) = summaries.remove(&id) else { continue };
            if let Err(error) = outcome {
                index.unread.push(Diagnostic::unread(&file.path, format!("{error:#}")));
            }
            let is_shared = in_file.len() > 1;
            if is_shared {
                index.shared.insert(id);
            }
            in_file
                .retain(|_, found| if agent.conversation.is_some() { found.turns > 0 } else { !is_shared });
            for (name, found) in in_file {
                let new =
                    || Conversation { agent: agent.id.clone(), id: name.clone(), ..Conversation::default() };
                by_id.entry((agent.id.clone(), name.clone())).or_insert_with(new).absorb(found, id);
            }
        }
        index.conversations = by_id.into_values().collect();
        index.conversations.sort_by_key(|it| std::cmp::Reverse(it.span.map(|(_, last)| last)));
        index
    }
}

impl Conversation {
    fn absorb(&mut self, part: Self, file: FileId) {
        self.project = self.project.take().or(part.project);
        self.title = self.title.take().or(part.title);
        for time in part.span.into_iter().flat_map(<[_; 2]>::from) {
            self.include(time);
        }
        self.turns += part.turns;
        self.files.push(file);
    }

    fn include(&mut self, time: Timestamp) {
        self.span = Some(self.span.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
    }

    /// Shows each turn to `visit`, with its file. Returns how many records were left out because they do not parse.
    pub fn read(
        &self,
        inventory: &Inventory,
        shared: &SharedRecords,
        mut visit: impl FnMut(FileId, Turn) -> Result<()>,
    ) -> Result<usize> {
        let (mut turns, mut torn) = (Turns::default(), 0);
        for &id in &self.files {
            let (file, dialogue) = (&inventory.files[id], dialogue_of(&inventory.files[id]));
            let mut take = |record: Node<'_, '_>| {
                turns.of(dialogue, record).into_iter().try_for_each(|turn| visit(id, turn))
            };
            torn += match shared.each(id, &self.id, &mut take)? {
                Some(torn) => torn,
                None => records::each(file, dialogue, Some(&self.id), |_, record| take(record))?,
            };
        }
        Ok(torn)
    }
}

/// Reads those of the `shared` logs that hold any of `conversations`, once each.
pub fn read_shared(
    inventory: &Inventory,
    shared: &BTreeSet<FileId>,
    conversations: &[Conversation],
) -> Result<SharedRecords> {
    let wanted: HashSet<&str> = conversations.iter().map(|conversation| &*conversation.id).collect();
    let needed: BTreeSet<FileId> =
        conversations.iter().flat_map(|conversation| &conversation.files).copied().collect();
    let mut records = SharedRecords::new()?;
    for &id in needed.intersection(shared) {
        records.add(id, &inventory.files[id], dialogue_of(&inventory.files[id]), &wanted)?;
    }
    Ok(records)
}

pub fn dialogue_of(file: &StoreFile) -> &Dialogue {
    file.agent().and_then(|agent| agent.conversation.as_ref()).unwrap_or(&UNDESCRIBED)
}

/// The conversations of one log by their ids, and whether it could be read to its end.
type LogSummary = (BTreeMap<Text, Conversation>, Result<()>);

fn summarise_all(inventory: &Inventory, logs: &[FileId], threads: usize) -> BTreeMap<FileId, LogSummary> {
    let queue = Mutex::new(logs.iter().filter(|&&id| inventory.files[id].agent().is_some()));
    let next = || locked(&queue).next();
    let summaries = Mutex::new(BTreeMap::new());
    std::thread::scope(|scope| {
        for _ in 0..threads.max(1) {
            scope.spawn(|| {
                while let Some(&id) = next() {
                    let mut found = BTreeMap::new();
                    let outcome = summarise(&inventory.files[id], &mut found);
                    locked(&summaries).insert(id, (found, outcome));
                }
            });
        }
    });
    std::mem::take(&mut locked(&summaries))
}

fn summarise(file: &StoreFile, found: &mut BTreeMap<Text, Conversation>) -> Result<()> {
    let (dialogue, mut turns) = (dialogue_of(file), Turns::default());
    let start = |text: &str| text[..text.floor_char_boundary(MAX_TITLE)].to_owned();
    let outcome = records::each(file, dialogue, None, |id, record| {
        let conversation = found.entry(id.into()).or_default();
        if conversation.project.is_none() {
            conversation.project = project_of(file, dialogue, record);
        }
        if let Some(time) = time_of(dialogue, record) {
            conversation.include(time);
        }
        for turn in turns.of(dialogue, record) {
            conversation.turns += 1;
            // What an agent puts before the first prompt starts with a tag or a heading.
            if conversation.title.is_none()
                && turn.speaker == Origin::User
                && !turn.text.starts_with(['<', '#'])
            {
                conversation.title = Some(start(&turn.text));
            }
        }
        if let Some(title) = dialogue.title.text(record) {
            conversation.title = Some(start(&title));
        }
        Ok(())
    });
    outcome.map(drop)
}
