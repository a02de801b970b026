//! Adds our hooks to an agent's settings and takes them out again, leaving all else as the user wrote it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject};
use jsonc_parser::json;

use crate::catalog::{Agent, HookEvent, Hooks, Protocol};
use crate::host::{Host, draft, files, settings, shell_program};

const ARGUMENTS: &str = " hook run --agent ";
const PLUGIN_HEADER: &str = "// Installed by agentlogs.";

/// One agent's settings file or plug-in.
pub struct HookFile<'a> {
    pub agent: &'a Agent,
    pub hooks: &'a Hooks,
    /// With links resolved.
    pub path: PathBuf,
    /// Where the agent looks for it.
    pub(super) given_path: PathBuf,
    /// The agent's folder exists.
    pub is_present: bool,
    pub(super) program: PathBuf,
}

/// One of our commands in a settings file.
pub(super) struct Handler {
    pub event: String,
    /// Its entry's place in the event's list, and its own place in that entry.
    pub place: (usize, usize),
    pub command: String,
    pub program: PathBuf,
    pub timeout: Option<u64>,
    node: CstNode,
}

impl<'a> HookFile<'a> {
    pub fn of(host: &Host, agent: &'a Agent, program: &Path) -> Option<Self> {
        let hooks = agent.hooks.as_ref()?;
        let folder = hooks.folder(host)?;
        let given_path = folder.join(&hooks.file);
        let (path, program) = (files::resolve(&given_path), program.to_owned());
        Some(Self { agent, hooks, is_present: folder.is_dir(), path, given_path, program })
    }

    pub(super) fn plugin(&self) -> Option<&'static str> {
        match self.hooks.protocol {
            Protocol::Opencode => Some(include_str!("plugins/opencode.js")),
            Protocol::Pi => Some(include_str!("plugins/pi.js")),
            _ => None,
        }
    }

    pub fn read(&self) -> Result<Option<String>> {
        if !self.path.exists() {
            return Ok(None);
        }
        Ok(Some(std::io::read_to_string(crate::container::open(&self.path)?)?))
    }

    pub fn events(&self, redact_on_end: bool) -> impl Iterator<Item = &str> {
        let wanted =
            self.hooks.events.iter().filter(move |(_, moment)| redact_on_end || **moment != HookEvent::End);
        wanted.map(|(event, _)| &**event)
    }

    pub fn command(&self) -> Result<String> {
        Ok(format!("{}{ARGUMENTS}{}", shell_program(&self.program)?, self.agent.id))
    }

    /// The file's text with our hooks in it.
    pub fn with(&self, text: Option<&str>, redact_on_end: bool) -> Result<String> {
        if let Some(plugin) = self.plugin() {
            ensure!(
                self.without(text)?.is_none_or(|rest| rest.is_empty()),
                "a file of that name is there, and is not ours"
            );
            return self.plugin_text(plugin, &self.program, redact_on_end);
        }
        let wanted: Vec<&str> = self.events(redact_on_end).collect();
        let command = self.command()?;
        settings::edit(text.unwrap_or_default(), |settings| {
            if self.hooks.protocol == Protocol::Cursor && settings.get("version").is_none() {
                settings.append("version", json!(1));
            }
            let hooks = settings.object_value_or_create("hooks").context("`hooks` is not an object")?;
            let is_wanted =
                |handler: &Handler| wanted.contains(&&*handler.event) && handler.command == command;
            let (kept, outdated): (Vec<_>, Vec<_>) = self.handlers(&hooks).into_iter().partition(is_wanted);
            remove(&hooks, outdated);
            for event in wanted.iter().filter(|event| kept.iter().all(|handler| handler.event != **event)) {
                let entries = hooks.array_value_or_create(event);
                entries
                    .with_context(|| format!("`hooks.{event}` is not a list"))?
                    .append(self.entry(event, command.clone()));
            }
            Ok(())
        })
    }

    pub(super) fn plugin_text(&self, plugin: &str, program: &Path, redact_on_end: bool) -> Result<String> {
        let shared = include_str!("plugins/ask.js")
            .replace("\"agentlogs\"", &serde_json::to_string(program)?)
            .replace("\"AGENT\"", &serde_json::to_string(&self.agent.id)?)
            .replace("export function", "function");
        let plugin = plugin
            .replace("import { ask } from \"./ask.js\";\n", &shared)
            .replace("REDACT_ON_END = false", &format!("REDACT_ON_END = {redact_on_end}"));
        Ok(format!("{PLUGIN_HEADER} `agentlogs hook uninstall` removes it.\n{plugin}"))
    }

    fn entry(&self, event: &str, command: String) -> CstInputValue {
        let timeout = match (self.hooks.protocol, self.hooks.events[event]) {
            (Protocol::Gemini, _) => 30_000,
            (Protocol::Codex, HookEvent::End) => 3,
            _ => 30,
        };
        match self.hooks.protocol {
            Protocol::Cursor => json!({"command": command, "timeout": timeout}),
            _ => json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]}),
        }
    }

    /// The file's text without our hooks. `None`: nothing else is in it, and it can go.
    pub fn without(&self, text: Option<&str>) -> Result<Option<String>> {
        let Some(text) = text else { return Ok(None) };
        let mut had_ours = text.starts_with(PLUGIN_HEADER);
        let rest = match self.plugin() {
            Some(_) => String::new(),
            None => settings::edit(text, |settings| {
                let Some(hooks) = settings.object_value("hooks") else { return Ok(()) };
                let ours = self.handlers(&hooks);
                had_ours = !ours.is_empty();
                remove(&hooks, ours);
                if let (true, Some(property)) = (hooks.properties().is_empty(), settings.get("hooks")) {
                    property.remove();
                }
                Ok(())
            })?,
        };
        if !had_ours {
            return Ok(Some(text.to_owned()));
        }
        let is_empty =
            ["", "{}", r#"{"version":1}"#].contains(&&*rest.split_whitespace().collect::<String>());
        let has_other_names =
            self.given_path.is_symlink() || files::hard_links(&self.path, &self.path.metadata()?) > 1;
        Ok((!is_empty || has_other_names).then_some(rest))
    }

    /// Replaces the file in one step, keeping its owner and mode.
    pub fn write(&self, text: Option<&str>) -> Result<()> {
        match text {
            Some(text) => draft::replace_settings(&self.path, text.as_bytes()),
            None => Ok(fs::remove_file(&self.path)?),
        }
    }

    /// Our commands under `hooks`.
    pub(super) fn handlers(&self, hooks: &CstObject) -> Vec<Handler> {
        let mut ours = Vec::new();
        for property in hooks.properties() {
            let Some(Ok(event)) = property.name().map(|name| name.decoded_value()) else { continue };
            let entries = property.array_value().map(|list| list.elements()).unwrap_or_default();
            for (entry_number, entry) in entries.into_iter().enumerate() {
                let group = entry.as_object().and_then(|group| group.array_value("hooks"));
                for (number, node) in
                    group.map_or(vec![entry], |list| list.elements()).into_iter().enumerate()
                {
                    ours.extend(self.as_ours(&event, (entry_number, number), node));
                }
            }
        }
        ours
    }

    /// A command is ours only if it does nothing but run this program. One that also runs another is the user's.
    fn as_ours(&self, event: &str, place: (usize, usize), node: CstNode) -> Option<Handler> {
        let field = |name: &str| node.as_object()?.get(name)?.value();
        let command = settings::text_of(&field("command")?)?;
        let (start, agent) = command.rsplit_once(ARGUMENTS)?;
        let [program] = &shlex::split(start)?[..] else { return None };
        let program = PathBuf::from(program);
        let is_named_like_us =
            program.file_stem()?.eq_ignore_ascii_case("agentlogs") || program == self.program;
        let is_ours = is_named_like_us && agent == &*self.agent.id && !start.contains([';', '|']);
        let timeout = field("timeout").and_then(|seconds| seconds.to_string().parse().ok());
        is_ours.then(|| Handler { event: event.to_owned(), place, command, program, timeout, node })
    }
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
