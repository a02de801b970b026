//! Which files and conversations an export is of.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::catalog::{Inventory, StoreFile};
use crate::host::files;
use crate::model::{Diagnostic, FileId, Text};
use crate::transcript::conversation::{Conversation, ConversationIndex};

/// A shorter id could be part of another file's name by chance.
const MIN_ID_IN_PATH: usize = 16;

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
    /// Set if only these conversations are wanted.
    pub only: Option<Vec<Text>>,
    /// The logs that hold several conversations.
    pub shared: BTreeSet<FileId>,
    pub unread: Vec<Diagnostic>,
}

pub fn choose(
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
    let ConversationIndex { mut conversations, shared, unread } = ConversationIndex::of(inventory);
    conversations.retain(|conversation| conversation.files.iter().any(|file| files.contains(file)));
    let only = (!is_all_wanted).then(|| wanted.resolve(&conversations)).transpose()?;
    if let Some(ids) = &only {
        conversations.retain(|conversation| ids.contains(&conversation.id));
        files.retain(|&file| {
            conversations.iter().any(|it| is_part_of(it, file, &inventory.files[file], &shared))
        });
    }
    ensure!(
        !needs_turns || conversations.iter().any(|conversation| conversation.turns > 0),
        "no conversation whose turns can be read is among these files: use --format native"
    );
    Ok(Choice { files, conversations, only, shared, unread })
}

/// Agents name a conversation's other files and folders after its id: subagents, long outputs and snapshots.
fn is_part_of(conversation: &Conversation, id: FileId, file: &StoreFile, shared: &BTreeSet<FileId>) -> bool {
    let is_named_after_it =
        conversation.id.len() >= MIN_ID_IN_PATH && file.path.to_string_lossy().contains(&*conversation.id);
    conversation.files.contains(&id) || is_named_after_it && file.is_scanned() && !shared.contains(&id)
}

impl WantedConversations {
    fn resolve(&self, conversations: &[Conversation]) -> Result<Vec<Text>> {
        const HINT: &str = "`agentlogs stores --conversations` lists them";
        let mut ids = Vec::new();
        for start in &self.ids {
            let all = conversations.iter().map(|conversation| &conversation.id);
            let similar: BTreeSet<&Text> =
                all.filter(|id| id.to_lowercase().starts_with(&start.to_lowercase())).collect();
            match similar
                .iter()
                .find(|id| ****id == **start)
                .or(similar.first().filter(|_| similar.len() == 1))
            {
                Some(&id) => ids.push(id.clone()),
                None if similar.is_empty() => {
                    bail!("--conversation {start}: there is no such conversation. {HINT}")
                }
                None => bail!("--conversation {start}: {} ids start like that. {HINT}", similar.len()),
            }
        }
        for project in &self.projects {
            let is_in_it = |path: &Text| {
                Path::new(&**path).starts_with(project)
                    || files::resolve(Path::new(&**path)).starts_with(files::resolve(project))
            };
            let before = ids.len();
            ids.extend(
                conversations
                    .iter()
                    .filter(|it| it.project.as_ref().is_some_and(is_in_it))
                    .map(|it| it.id.clone()),
            );
            ensure!(
                ids.len() > before,
                "--project {}: no conversation was held there. {HINT}",
                project.display()
            );
        }
        Ok(ids)
    }
}
