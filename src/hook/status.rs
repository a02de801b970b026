//! Whether an agent's hooks are there, and whether they can work.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::install::{Handler, HookFile};
use crate::catalog::{HookEvent, Protocol};
use crate::host::{Host, files, settings};

const INSTALL_AGAIN: &str = "run `agentlogs hook install --apply`";

#[derive(Default)]
pub struct Status {
    pub is_installed: bool,
    /// Why the hooks that are installed do not run.
    pub problem: Option<String>,
    /// They run, but an earlier version installed them, and this one covers more.
    pub is_outdated: bool,
}

impl Status {
    pub fn works(&self) -> bool {
        self.is_installed && self.problem.is_none()
    }
}

impl HookFile<'_> {
    pub fn status(&self, host: &Host) -> Result<Status> {
        let text = self.read()?;
        let Some(text) = text.as_deref() else { return Ok(Status::default()) };
        if self.without(Some(text))?.as_deref() == Some(text) {
            return Ok(Status::default());
        }
        match self.plugin() {
            Some(plugin) => self.plugin_status(host, plugin, text),
            None => self.settings_status(host, text),
        }
    }

    fn plugin_status(&self, host: &Host, plugin: &str, text: &str) -> Result<Status> {
        let named =
            text.lines().find_map(|line| line.strip_prefix("const PROGRAM = ")?.trim_end().strip_suffix(';'));
        let program: PathBuf = named.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let current = self.plugin_text(plugin, &program, text.contains("REDACT_ON_END = true"))?;
        Ok(Status { is_installed: true, problem: why_gone(host, &program), is_outdated: text != current })
    }

    fn settings_status(&self, host: &Host, text: &str) -> Result<Status> {
        let mut handlers = Vec::new();
        let mut is_switched_off = false;
        settings::edit(text, |settings| {
            handlers.extend(settings.object_value("hooks").iter().flat_map(|hooks| self.handlers(hooks)));
            let switch = settings.get("disableAllHooks").and_then(|property| property.value());
            is_switched_off = switch.is_some_and(|value| value.to_string() == "true");
            Ok(())
        })?;
        let missing: Vec<&str> = self
            .events(false)
            .filter(|event| handlers.iter().all(|handler| handler.event != *event))
            .collect();
        let is_essential = |event: &&&str| {
            !matches!(
                self.hooks.events[**event],
                HookEvent::ToolFailed | HookEvent::BeforeModel | HookEvent::TurnEnd
            )
        };
        let problem = handlers
            .iter()
            .find_map(|handler| why_gone(host, &handler.program))
            .or_else(|| {
                missing.iter().find(is_essential).map(|event| format!("{event} has no hook: {INSTALL_AGAIN}"))
            })
            .or_else(|| is_switched_off.then(|| "`disableAllHooks` is set in that file".to_owned()))
            .or_else(|| self.why_untrusted(&handlers));
        Ok(Status { is_installed: true, problem, is_outdated: !missing.is_empty() })
    }

    /// Codex runs a hook only while its `config.toml` has the hash of that very hook, under its place in the file.
    fn why_untrusted(&self, handlers: &[Handler]) -> Option<String> {
        if self.hooks.protocol != Protocol::Codex {
            return None;
        }
        let text =
            files::read_text(&self.given_path.with_file_name("config.toml"), 16 << 20).unwrap_or_default();
        let config: serde_json::Value = toml::from_str(&text).unwrap_or_default();
        if config["features"]["hooks"] == false {
            return Some("`features.hooks` is off in Codex's config.toml".to_owned());
        }
        let is_trusted = |handler: &Handler| {
            let event = snake_case(&handler.event);
            let ending = format!(":{event}:{}:{}", handler.place.0, handler.place.1);
            let is_its_key = |key: &str| {
                key.strip_suffix(&ending).is_some_and(|path| files::resolve(path.as_ref()) == self.path)
            };
            let mut states = config["hooks"]["state"].as_object().into_iter().flatten();
            states.any(|(key, state)| {
                is_its_key(key)
                    && state["enabled"] != false
                    && state["trusted_hash"] == codex_hash(&event, handler)
            })
        };
        let untrusted = handlers.iter().find(|handler| !is_trusted(handler))?;
        Some(format!("Codex has not trusted its {} hook: type /hooks in Codex", untrusted.event))
    }
}

fn why_gone(host: &Host, program: &Path) -> Option<String> {
    let exists = if program.is_absolute() { program.is_file() } else { host.program("agentlogs").is_some() };
    (!exists).then(|| format!("its program {} is gone: {INSTALL_AGAIN}", program.display()))
}

/// Of the hook with Codex's defaults filled in, as JSON with its keys in order.
fn codex_hash(event: &str, handler: &Handler) -> String {
    let timeout = handler.timeout.unwrap_or(600);
    let hook = json!({"async": false, "command": handler.command, "timeout": timeout, "type": "command"});
    format!(
        "sha256:{}",
        hex::encode(Sha256::digest(json!({"event_name": event, "hooks": [hook]}).to_string()))
    )
}

fn snake_case(name: &str) -> String {
    let marked =
        name.chars().flat_map(|it| [it.is_ascii_uppercase().then_some('_'), Some(it.to_ascii_lowercase())]);
    marked.flatten().skip(1).collect()
}
