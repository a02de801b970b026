//! Has a conversation redacted when it ends.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::answer::Decision;
use super::inspector::Inspector;
use crate::model::counted;
use crate::redact::{EndedConversation, redact_conversation};

pub fn redact(inspector: &Inspector<'_>) -> Result<Decision> {
    let host = &inspector.context.host;
    let ended = EndedConversation {
        agent: inspector.agent.id.to_string(),
        own_files: own_files(inspector).into_iter().filter(|path| path.exists()).collect(),
        shared_files: inspector.hooks.shared.iter().flat_map(|template| host.find(template)).collect(),
    };
    Ok(match redact_conversation(inspector.context, ended)? {
        0 => Decision::Pass,
        left => Decision::Notice(format!(
            "{} of secrets stayed in this conversation: see `agentlogs redact`",
            counted(left, "copy")
        )),
    })
}

fn own_files(inspector: &Inspector<'_>) -> Vec<PathBuf> {
    if let Some(path) = inspector.event.text("transcript_path") {
        let transcript = inspector.place(&path);
        // Subagents and spilled output are in a folder of the transcript's name.
        return vec![transcript.with_extension(""), transcript];
    }
    Vec::from_iter(folder_of_session(inspector))
}

fn folder_of_session(inspector: &Inspector<'_>) -> Option<PathBuf> {
    let id = inspector.event.text("session_id")?;
    let [Component::Normal(name)] = Vec::from_iter(Path::new(&id).components())[..] else { return None };
    let hooks = inspector.hooks;
    Some(hooks.folder(&inspector.context.host)?.join(hooks.conversations.as_ref()?).join(name))
}
