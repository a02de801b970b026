//! The settings that keep an agent from running hooks: an administrator's, a project's, or the user's own.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::installation::Installation;
use super::settings_file::Handler;
use crate::catalog::{HookSwitch, Hooks};
use crate::host::{Host, files, matches_under};

const MAX_SETTINGS: u64 = 16 << 20;

/// All of an agent's settings files that apply in the working folder, the one that wins first.
pub struct AgentSettings(Vec<SettingsLayer>);

struct SettingsLayer {
    path: PathBuf,
    values: Value,
    is_managed: bool,
}

impl AgentSettings {
    pub fn read(installation: &Installation<'_>, host: &Host) -> Self {
        let hooks = installation.hooks;
        let mut layers = Vec::new();
        for (templates, is_managed) in [(&hooks.managed_settings, true), (&hooks.settings, false)] {
            for path in templates.iter().flat_map(|template| find(host, &installation.folder, template)) {
                layers.push(SettingsLayer { values: parse(&path), path, is_managed });
            }
        }
        Self(layers)
    }

    /// The value that wins.
    pub fn get(&self, setting: &str) -> Option<&Value> {
        self.0.iter().find_map(|layer| layer.get(setting))
    }

    pub fn why_switched_off(&self, hooks: &Hooks, handlers: &[Handler]) -> Option<String> {
        hooks.switches.iter().find_map(|switch| {
            let file = self.file_that_throws(switch, handlers)?;
            Some(format!("`{}` in {} switches them off", switch.setting, file.display()))
        })
    }

    fn file_that_throws(&self, switch: &HookSwitch, handlers: &[Handler]) -> Option<&Path> {
        for layer in self.0.iter().filter(|layer| layer.is_managed || !switch.managed_only) {
            match layer.get(&switch.setting) {
                Some(value) if is_off(switch, value, handlers) => return Some(&layer.path),
                // The lists of all files are joined.
                Some(Value::Array(_)) | None => {}
                Some(_) => return None,
            }
        }
        None
    }
}

impl SettingsLayer {
    fn get(&self, setting: &str) -> Option<&Value> {
        setting.split('.').try_fold(&self.values, |value, key| value.get(key))
    }
}

fn is_off(switch: &HookSwitch, value: &Value, handlers: &[Handler]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| is_off(switch, item, handlers)),
        _ if switch.off == "$COMMAND" => handlers.iter().any(|handler| *value == handler.command),
        _ => *value == switch.off,
    }
}

fn find(host: &Host, profile: &Path, template: &str) -> Vec<PathBuf> {
    if let Some(rest) = template.strip_prefix("{project}/") {
        let folders = [&host.working_folder, host.checkout()];
        // In the home, such a path is the settings of the default profile, and this may be another.
        let projects = folders.into_iter().filter(|folder| *folder != host.home);
        return projects.flat_map(|folder| matches_under(folder, rest)).collect();
    }
    if template.starts_with(['/', '~', '$', '{']) || template.contains(':') {
        host.find(template)
    } else {
        matches_under(profile, template)
    }
}

/// A JSON or TOML file. One that cannot be read sets nothing.
pub fn parse(path: &Path) -> Value {
    let text = files::read_text(path, MAX_SETTINGS).unwrap_or_default();
    if path.extension().is_some_and(|ending| ending == "toml") {
        toml::from_str(&text).unwrap_or_default()
    } else {
        jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap_or_default()
    }
}
