//! Agents that run a hook only once the user has trusted it, or the folder.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::installation::Installation;
use super::settings_file::Handler;
use super::switches::{self, AgentSettings};
use crate::catalog::HookTrust;
use crate::host::{Host, files};

/// Codex's time limit for a hook that gives none.
const DEFAULT_TIMEOUT: u64 = 600;
const UNTRUSTED: &str = "DO_NOT_TRUST";

/// A reason why the hooks do not run, or may not.
pub enum Distrust {
    Certain(String),
    Possible(String),
}

pub fn check(
    installation: &Installation<'_>,
    host: &Host,
    settings: &AgentSettings,
    handlers: &[Handler],
) -> Option<Distrust> {
    match installation.hooks.trust? {
        HookTrust::Hook => check_hooks(installation, handlers),
        HookTrust::Folder => check_folder(installation, host, settings),
    }
}

/// Codex runs a hook only while its `config.toml` has the hash of that very hook, under its place in the file.
fn check_hooks(installation: &Installation<'_>, handlers: &[Handler]) -> Option<Distrust> {
    let config = switches::parse(&installation.folder.join("config.toml"));
    let states = &config["hooks"]["state"];
    let untrusted = handlers.iter().find(|handler| !is_trusted(handler, &installation.path, states))?;
    let agent = &installation.agent.name;
    Some(Distrust::Certain(format!(
        "{agent} has not trusted its {} hook: type /hooks in {agent}",
        untrusted.event
    )))
}

fn is_trusted(handler: &Handler, file: &Path, states: &Value) -> bool {
    let event = snake_case(&handler.event);
    let ending = format!(":{event}:{}:{}", handler.place.0, handler.place.1);
    states.as_object().into_iter().flatten().any(|(key, state)| {
        key.strip_suffix(&ending).is_some_and(|path| files::resolve(path.as_ref()) == file)
            && state["enabled"] != false
            && state["trusted_hash"] == hash(&event, handler)
    })
}

/// Of the hook with Codex's defaults filled in, as JSON with its keys in order.
fn hash(event: &str, handler: &Handler) -> String {
    let timeout = handler.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let hook = json!({"async": false, "command": handler.command, "timeout": timeout, "type": "command"});
    let digest = Sha256::digest(json!({"event_name": event, "hooks": [hook]}).to_string());
    format!("sha256:{}", hex::encode(digest))
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

/// Gemini CLI takes even the user's own hooks for the project's, and runs none in a folder that is not trusted.
fn check_folder(installation: &Installation<'_>, host: &Host, settings: &AgentSettings) -> Option<Distrust> {
    let agent = &installation.agent.name;
    match host.setting(&["GEMINI_CLI_TRUST_WORKSPACE"]).as_deref() {
        Some("true") => return None,
        Some("false") => return Some(Distrust::Certain("GEMINI_CLI_TRUST_WORKSPACE is false".to_owned())),
        _ if settings.get("security.folderTrust.enabled") == Some(&Value::Bool(false)) => return None,
        _ => {}
    }
    let file = host.variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let marks = switches::parse(&file.unwrap_or_else(|| installation.folder.join("trustedFolders.json")));
    let marks = Vec::from_iter(marks.as_object().into_iter().flatten());
    let here = files::resolve(&host.working_folder);
    let nearest =
        marks.iter().filter(|(path, mark)| covers(path, mark, &here)).max_by_key(|(path, _)| path.len());
    let lacks = format!("{agent} runs no hook in a folder that is not trusted");
    match nearest {
        Some((_, mark)) if *mark == UNTRUSTED => Some(Distrust::Certain(format!(
            "{lacks}, and this one is marked so: type /permissions in {agent}"
        ))),
        None => Some(Distrust::Possible(format!("{lacks}, and you have not yet decided about this one"))),
        Some(_) => {
            let (other, _) = marks.iter().find(|(_, mark)| *mark == UNTRUSTED)?;
            Some(Distrust::Possible(format!("{lacks}, such as {other}")))
        }
    }
}

/// Whether the mark that is stored under `path` applies to `folder`.
fn covers(path: &str, mark: &Value, folder: &Path) -> bool {
    let path = Path::new(path);
    let marked = if mark == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
    folder.starts_with(files::resolve(marked))
}
