//! Adds our hooks to an agent's settings and takes them out again, leaving all else as the user wrote it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use crate::catalog::{Agent, HookEvent, Hooks, Protocol};
use crate::host::{Host, draft, files, shell_program};

const SIGNATURE: &str = " hook run --agent ";
const PLUGIN_HEADER: &str = "// Installed by agentlogs.";
const BOM: char = '\u{FEFF}';

/// One agent's settings file or plug-in.
pub struct HookFile<'a> {
    pub agent: &'a Agent,
    pub hooks: &'a Hooks,
    pub path: PathBuf,
    /// The agent's folder exists.
    pub is_present: bool,
}

impl<'a> HookFile<'a> {
    pub fn of(host: &Host, agent: &'a Agent) -> Option<Self> {
        let hooks = agent.hooks.as_ref()?;
        let folder = hooks
            .folders
            .iter()
            .find_map(|template| host.split(template))
            .map(|(base, rest)| base.join(rest))?;
        Some(Self {
            agent,
            hooks,
            is_present: folder.is_dir(),
            path: files::resolve(&folder.join(&hooks.file)),
        })
    }

    fn plugin(&self) -> Option<&'static str> {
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
        let mut text = String::new();
        std::io::Read::read_to_string(&mut crate::container::open(&self.path)?, &mut text)?;
        Ok(Some(text))
    }

    pub fn is_installed(&self, text: Option<&str>) -> Result<bool> {
        Ok(self.without(text)?.as_deref() != text)
    }

    pub fn events(&self, redact_on_end: bool) -> impl Iterator<Item = &str> {
        self.hooks
            .events
            .iter()
            .filter(move |(_, moment)| redact_on_end || **moment != HookEvent::End)
            .map(|(event, _)| &**event)
    }

    pub fn command(&self, program: &Path) -> Result<String> {
        Ok(format!("{}{SIGNATURE}{}", shell_program(program)?, self.agent.id))
    }

    /// The file's text with our hooks in it.
    pub fn with(&self, text: Option<&str>, program: &Path, redact_on_end: bool) -> Result<String> {
        if let Some(plugin) = self.plugin() {
            ensure!(self.without(text)?.is_none(), "a file of that name is there, and is not ours");
            let shared = include_str!("plugins/ask.js")
                .replace("\"agentlogs\"", &serde_json::to_string(program)?)
                .replace("\"AGENT\"", &serde_json::to_string(&self.agent.id)?);
            let plugin = plugin.replace(
                "import { ask } from \"./ask.js\";\n",
                &shared.replace("export function", "function"),
            );
            return Ok(format!(
                "{PLUGIN_HEADER} `agentlogs hook uninstall` removes it.\n{}",
                plugin.replace("REDACT_ON_END = false", &format!("REDACT_ON_END = {redact_on_end}"))
            ));
        }
        let (wanted, command): (Vec<&str>, _) =
            (self.events(redact_on_end).collect(), self.command(program)?);
        edit(text.unwrap_or_default(), |settings| {
            if self.hooks.protocol == Protocol::Cursor && settings.get("version").is_none() {
                settings.append("version", json!(1));
            }
            let hooks = settings.object_value_or_create("hooks").context("`hooks` is not an object")?;
            remove_ours(&hooks, |event, found| wanted.contains(&event) && found == command);
            for event in &wanted {
                let entries = hooks
                    .array_value_or_create(event)
                    .with_context(|| format!("`hooks.{event}` is not a list"))?;
                if !entries.elements().iter().any(|entry| entry.to_string().contains(SIGNATURE)) {
                    entries.append(self.entry(event, command.clone()));
                }
            }
            Ok(())
        })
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

    /// The file's text without our hooks. `None`: nothing else is in it.
    pub fn without(&self, text: Option<&str>) -> Result<Option<String>> {
        let Some(text) = text else { return Ok(None) };
        if self.plugin().is_some() {
            return Ok((!text.starts_with(PLUGIN_HEADER)).then(|| text.to_owned()));
        }
        let edited = edit(text, |settings| {
            let had_ours = settings
                .object_value("hooks")
                .is_some_and(|hooks| remove_ours(&hooks, |_, _| false) && hooks.properties().is_empty());
            if let (true, Some(hooks)) = (had_ours, settings.get("hooks")) {
                hooks.remove();
            }
            Ok(())
        })?;
        let compact: String = edited.split_whitespace().collect();
        Ok(if text.contains(SIGNATURE) {
            (compact != "{}" && compact != r#"{"version":1}"#).then_some(edited)
        } else {
            Some(text.to_owned())
        })
    }

    /// Replaces the file in one step, keeping its owner and mode.
    pub fn write(&self, text: Option<&str>) -> Result<()> {
        match text {
            Some(text) => draft::replace_settings(&self.path, text.as_bytes()),
            None => Ok(fs::remove_file(&self.path)?),
        }
    }
}

fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let body = text.trim_start_matches(BOM);
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(body, &options)
        .map_err(|error| anyhow!("line {}: it is not valid JSON", error.line_display()))?;
    change(&root.object_value_or_create().context("it is not a JSON object")?)?;
    Ok(format!("{}{root}", &text[..text.len() - body.len()]))
}

/// Removes our commands, except those to `keep`, and what that leaves empty. Returns whether there were any.
fn remove_ours(hooks: &CstObject, keep: impl Fn(&str, &str) -> bool) -> bool {
    let mut any = false;
    for property in hooks.properties() {
        let (Some(entries), Some(Ok(event))) =
            (property.array_value(), property.name().map(|name| name.decoded_value()))
        else {
            continue;
        };
        let is_unwanted = |handler: &CstNode| {
            let command = handler
                .as_object()
                .and_then(|handler| handler.get("command")?.value()?.as_string_lit()?.decoded_value().ok());
            command.is_some_and(|command| command.contains(SIGNATURE) && !keep(&event, &command))
        };
        let before = entries.to_string();
        for entry in entries.elements() {
            let handlers = entry
                .as_object()
                .and_then(|group| group.array_value("hooks"))
                .map(|list| list.elements())
                .unwrap_or_default();
            if is_unwanted(&entry) || !handlers.is_empty() && handlers.iter().all(is_unwanted) {
                entry.remove();
            } else {
                for handler in handlers.into_iter().filter(is_unwanted) {
                    handler.remove();
                }
            }
        }
        let changed = entries.to_string() != before;
        if changed && entries.elements().is_empty() {
            property.remove();
        }
        any |= changed;
    }
    any
}
