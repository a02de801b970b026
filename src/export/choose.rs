//! Which files and conversations an export is of.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use anyhow::{Result, bail, ensure};

use crate::catalog::{Inventory, StoreFile, is_among, named_folders};
use crate::config::Context;
use crate::host::Host;
use crate::model::{Diagnostic, FileId, Text};
use crate::transcript::conversation::{Conversation, ConversationIndex};

/// A shorter id could be part of another file's name by chance.
const MIN_ID_IN_PATH: usize = 16;
const HINT: &str = "`agentlogs stores --conversations` lists them";

/// The conversations that were asked for. If none were, all are wanted.
#[derive(Default)]
pub struct WantedConversations {
    /// Each may be only the start of an id.
    pub ids: Vec<String>,
    pub projects: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Choice {
    pub files: BTreeSet<FileId>,
    pub conversations: Vec<Conversation>,
    /// Set if only these conversations are wanted. They are in order.
    pub only: Option<Vec<Text>>,
    /// The logs that hold several conversations.
    pub shared: BTreeSet<FileId>,
    pub unread: Vec<Diagnostic>,
}

pub fn choose(
    context: &Context,
    inventory: &Inventory,
    inputs: &[PathBuf],
    wanted: &WantedConversations,
    needs_turns: bool,
) -> Result<Choice> {
    // A scan follows the logs to their projects, whose files were not asked for.
    let is_asked_for =
        |file: &StoreFile| inputs.is_empty() || inputs.iter().any(|input| file.path.starts_with(input));
    let mut files: BTreeSet<FileId> =
        inventory.files.keys().filter(|&file| is_asked_for(&inventory.files[file])).collect();
    let is_all_wanted = wanted.ids.is_empty() && wanted.projects.is_empty();
    if is_all_wanted && !needs_turns {
        return Ok(Choice { files, ..Choice::default() });
    }
    let ConversationIndex { mut conversations, shared, unread } =
        ConversationIndex::of(inventory, context.threads());
    conversations.retain(|conversation| conversation.files.iter().any(|file| files.contains(file)));
    let mut only = None;
    if !is_all_wanted {
        let ids = wanted.resolve(&context.host, &conversations)?;
        conversations.retain(|conversation| ids.contains(&conversation.id));
        files = &files & &files_of(&conversations, inventory, &shared)?;
        only = Some(Vec::from_iter(ids));
    }
    ensure!(
        !needs_turns || conversations.iter().any(|conversation| conversation.turns > 0),
        "no conversation whose turns can be read is among these files: use --format native"
    );
    Ok(Choice { files, conversations, only, shared, unread })
}

/// Agents name a conversation's other files and folders after its id: subagents, long outputs and snapshots.
fn files_of(
    conversations: &[Conversation],
    inventory: &Inventory,
    shared: &BTreeSet<FileId>,
) -> Result<BTreeSet<FileId>> {
    let ids = conversations.iter().map(|conversation| &*conversation.id);
    let ids = AhoCorasick::new(ids.filter(|id| id.len() >= MIN_ID_IN_PATH))?;
    let is_named_after_one =
        |file: &FileId| ids.is_match(inventory.files[*file].path.as_os_str().as_encoded_bytes());
    let named = inventory.scanned().filter(|file| !shared.contains(file)).filter(is_named_after_one);
    Ok(conversations
        .iter()
        .flat_map(|conversation| conversation.files.iter().copied())
        .chain(named)
        .collect())
}

impl WantedConversations {
    fn resolve(&self, host: &Host, conversations: &[Conversation]) -> Result<BTreeSet<Text>> {
        let mut ids = BTreeSet::new();
        for start in &self.ids {
            ids.insert(id_that_starts_with(start, conversations)?);
        }
        let mut by_project = BTreeMap::<&Path, Vec<&Text>>::new();
        for conversation in conversations {
            if let Some(project) = &conversation.project {
                by_project.entry(Path::new(&**project)).or_default().push(&conversation.id);
            }
        }
        let logged = by_project.keys().map(|&project| project.to_owned()).collect();
        for wanted in &self.projects {
            let folders = named_folders(host, std::slice::from_ref(wanted), &logged)?;
            let held: Vec<&Text> = by_project
                .iter()
                .filter(|(project, _)| is_among(host, project, &folders))
                .flat_map(|(_, ids)| ids)
                .copied()
                .collect();
            ensure!(
                !held.is_empty(),
                "--project {}: no conversation was held there. {HINT}",
                wanted.display()
            );
            ids.extend(held.into_iter().cloned());
        }
        Ok(ids)
    }
}

/// A whole id wins over the longer ones that start with it.
fn id_that_starts_with(start: &str, conversations: &[Conversation]) -> Result<Text> {
    let lower = start.to_lowercase();
    let ids = conversations.iter().map(|conversation| &conversation.id);
    let similar: BTreeSet<&Text> = ids.filter(|id| id.to_lowercase().starts_with(&lower)).collect();
    match similar.iter().find(|id| ****id == *start || similar.len() == 1) {
        Some(&id) => Ok(id.clone()),
        None if similar.is_empty() => bail!("--conversation {start}: there is no such conversation. {HINT}"),
        None => bail!("--conversation {start}: {} ids start like that. {HINT}", similar.len()),
    }
}
