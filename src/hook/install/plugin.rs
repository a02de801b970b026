//! The files that are wholly ours: a plug-in, and the folder of Claude Code's mod.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::catalog::Plugin;

const HEADER: &str = "// Installed by agentlogs.";
const PROGRAM_LINE: &str = "const PROGRAM = ";
const END_IS_ON: &str = "REDACT_ON_END = true";

/// The mod's code, which says whose folder this is.
pub const MOD_MODULE: &str = "hooks/register.js";
/// Its other files. A version that knows plug-ins and no mods finds no hooks in them, and does nothing.
pub const MOD_MANIFESTS: [(&str, &str); 2] = [
    ("hooks/hooks.json", "{\"hooks\": {}, \"modules\": [\"./register.js\"]}\n"),
    (
        ".claude-plugin/plugin.json",
        "{\"name\": \"agentlogs\", \"description\": \"Masks secrets before the model and the log get them\"}\n",
    ),
];
/// What Claude Code itself puts there when it loads a mod.
pub const MOD_TYPES: &str = ".claude-plugin/types";
pub const MOD_TYPES_CONFIG: &str = "tsconfig.json";

pub fn is_ours(text: &str) -> bool {
    text.starts_with(HEADER)
}

/// The program that an installed plug-in runs.
pub fn program_in(text: &str) -> PathBuf {
    let json = text.lines().find_map(|line| line.strip_prefix(PROGRAM_LINE)?.trim_end().strip_suffix(';'));
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

pub fn redacts_on_end(text: &str) -> bool {
    text.contains(END_IS_ON)
}

/// A plug-in as one file, because an agent takes each file in its folder for a plug-in.
pub fn plugin_text(plugin: Plugin, program: &Path, agent: &str, redact_on_end: bool) -> Result<String> {
    let own = match plugin {
        Plugin::Amp => include_str!("../plugins/amp.js"),
        Plugin::Opencode => include_str!("../plugins/opencode.js"),
        Plugin::Pi => include_str!("../plugins/pi.js"),
    };
    let own = if redact_on_end { own.replace("REDACT_ON_END = false", END_IS_ON) } else { own.to_owned() };
    let shared = include_str!("../plugins/ask.js").replace("export function", "function");
    let (_import, rest) = own.split_once('\n').unwrap_or_default();
    filled(&(shared + rest), program, agent)
}

pub fn mod_text(program: &Path, agent: &str) -> Result<String> {
    filled(include_str!("../plugins/claude-code.js"), program, agent)
}

fn filled(code: &str, program: &Path, agent: &str) -> Result<String> {
    let program_line = format!("{PROGRAM_LINE}{}", serde_json::to_string(program)?);
    let code = code.replacen("\"AGENT\"", &serde_json::to_string(agent)?, 1);
    let code = code.replacen(&format!("{PROGRAM_LINE}\"agentlogs\""), &program_line, 1);
    Ok(format!("{HEADER} `agentlogs hook uninstall` removes it.\n{code}"))
}
