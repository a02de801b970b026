//! Adds our hooks to an agent's JSON settings and takes them out again, leaving all else as the user wrote it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject};
use jsonc_parser::json;

use super::installation::{ARGUMENTS, Installation};
use crate::catalog::HookLayout;
use crate::host::settings;

/// One of our commands in a settings file.
pub struct Handler {
    pub event: String,
    /// Its entry's place in the event's list, and its own place in that entry.
    pub place: (usize, usize),
    pub command: String,
    pub program: PathBuf,
    pub timeout: Option<u64>,
    node: CstNode,
}

/// Our commands in the file's text.
pub fn handlers_in(installation: &Installation<'_>, text: &str) -> Result<Vec<Handler>> {
    let mut found = Vec::new();
    settings::edit(text, |settings| {
        found.extend(settings.object_value("hooks").iter().flat_map(|hooks| handlers(installation, hooks)));
        Ok(())
    })?;
    Ok(found)
}

/// The file's text with our hooks in it.
pub fn with_hooks(installation: &Installation<'_>, text: &str, redact_on_end: bool) -> Result<String> {
    let wanted: Vec<&str> = installation.events(redact_on_end).collect();
    let command = installation.command()?;
    settings::edit(text, |settings| {
        if installation.hooks.protocol.layout == HookLayout::Flat && settings.get("version").is_none() {
            settings.append("version", json!(1));
        }
        let hooks = settings.object_value_or_create("hooks").context("`hooks` is not an object")?;
        let (kept, outdated): (Vec<_>, Vec<_>) = handlers(installation, &hooks)
            .into_iter()
            .partition(|handler| wanted.contains(&&*handler.event) && handler.command == command);
        remove(&hooks, outdated);
        for event in wanted.iter().filter(|event| kept.iter().all(|handler| handler.event != **event)) {
            let entries = hooks.array_value_or_create(event);
            let entries = entries.with_context(|| format!("`hooks.{event}` is not a list"))?;
            entries.append(entry(installation, event, command.clone()));
        }
        Ok(())
    })
}

fn entry(installation: &Installation<'_>, event: &str, command: String) -> CstInputValue {
    let protocol = installation.hooks.protocol;
    let timeout = protocol.on(installation.hooks.events[event]).timeout.unwrap_or(protocol.timeout);
    match protocol.layout {
        HookLayout::Flat => json!({"command": command, "timeout": timeout}),
        _ => json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]}),
    }
}

/// The file's text without our hooks. `None` if it has none of them.
pub fn without_hooks(installation: &Installation<'_>, text: &str) -> Result<Option<String>> {
    let mut had_ours = false;
    let rest = settings::edit(text, |settings| {
        let Some(hooks) = settings.object_value("hooks") else { return Ok(()) };
        let ours = handlers(installation, &hooks);
        had_ours = !ours.is_empty();
        remove(&hooks, ours);
        if hooks.properties().is_empty()
            && let Some(property) = settings.get("hooks")
        {
            property.remove();
        }
        Ok(())
    })?;
    Ok(had_ours.then_some(rest))
}

/// Whether a file holds nothing of the user's.
pub fn is_empty(text: &str) -> bool {
    ["", "{}", r#"{"version":1}"#].contains(&&*text.split_whitespace().collect::<String>())
}

/// Our commands under `hooks`.
fn handlers(installation: &Installation<'_>, hooks: &CstObject) -> Vec<Handler> {
    let mut ours = Vec::new();
    for property in hooks.properties() {
        let Some(Ok(event)) = property.name().map(|name| name.decoded_value()) else { continue };
        let entries = property.array_value().map(|list| list.elements()).unwrap_or_default();
        for (entry_number, entry) in entries.into_iter().enumerate() {
            let group = entry.as_object().and_then(|group| group.array_value("hooks"));
            for (number, node) in group.map_or(vec![entry], |list| list.elements()).into_iter().enumerate() {
                ours.extend(as_ours(installation, &event, (entry_number, number), node));
            }
        }
    }
    ours
}

/// A command is ours only if it does nothing but run this program. One that also runs another is the user's.
fn as_ours(
    installation: &Installation<'_>,
    event: &str,
    place: (usize, usize),
    node: CstNode,
) -> Option<Handler> {
    let object = node.as_object()?;
    let command = settings::text_of(&object.get("command")?.value()?)?;
    let (start, agent) = command.rsplit_once(ARGUMENTS)?;
    let [program] = &shlex::split(start)?[..] else { return None };
    let program = PathBuf::from(program);
    let is_named_like_us =
        program.file_stem()?.eq_ignore_ascii_case("agentlogs") || program == installation.program;
    let is_ours = is_named_like_us && agent == &*installation.agent.id && !start.contains([';', '|']);
    let timeout = object.get("timeout").and_then(|field| field.value()?.to_string().parse().ok());
    is_ours.then(|| Handler { event: event.to_owned(), place, command, program, timeout, node })
}

/// Removes these commands, and what that leaves empty.
fn remove(hooks: &CstObject, handlers: Vec<Handler>) {
    // From the last, so that the places of the others still hold.
    for Handler { event, place: (entry_number, _), node, .. } in handlers.into_iter().rev() {
        let (Some(property), Some(entries)) = (hooks.get(&event), hooks.array_value(&event)) else {
            continue;
        };
        let Some(entry) = entries.elements().into_iter().nth(entry_number) else { continue };
        let group = entry.as_object().and_then(|group| group.array_value("hooks"));
        if group.is_some_and(|list| list.elements().len() > 1) {
            node.remove()
        } else {
            entry.remove()
        }
        if entries.elements().is_empty() {
            property.remove();
        }
    }
}
