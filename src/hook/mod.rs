//! Steps in while an agent runs: stops a prompt that holds a secret, and masks tool output.
//!
//! [`respond`] has the engine decide, whichever agent asks. `protocol` says that decision in the agent's own terms,
//! and `install` puts the hooks into its settings.

pub mod install;
mod protocol;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde_json::{Value, json};

pub use protocol::notice;

use crate::catalog::{HookEvent, Hooks, Protocol};
use crate::decode::Syntax;
use crate::detect::{Detector, Marker};
use crate::engine::Engine;
use crate::host::{files, windows};
use crate::model::{Text, counted};

/// In a prompt, lets it through as it is.
const OVERRIDE: &str = "#allow-secrets";
const MARKER_DENIED: &str = "This call holds a REDACTED_ marker. agentlogs put that in place of a secret, \
    and writing or using it would replace the real value. Leave those lines as they are, or refer to the \
    variable by name.";
/// Tools that only look, and so may be given a marker.
const READERS: [&str; 8] = ["read", "grep", "glob", "search", "list", "fetch", "todo", "task"];

enum Decision {
    Pass,
    /// `masked`: the prompt for an agent that cannot stop one.
    StopPrompt {
        reason: String,
        masked: String,
    },
    DenyTool {
        reason: String,
    },
    Replace {
        masked: Value,
    },
    /// The agent goes on, and the user is told this.
    Notice(String),
}

/// The answer to one event from the agent with this id.
pub fn respond(engine: &mut Engine, agent: &str, event: &Value) -> Result<Value> {
    let agent = engine.catalog.agent(agent)?.clone();
    let hooks = agent.hooks.as_ref().context("that agent has no hooks")?;
    // Cursor also runs Claude Code's hooks, with events of its own.
    if hooks.protocol != Protocol::Cursor && event.get("cursor_version").is_some() {
        return Ok(json!({}));
    }
    let name = event["hook_event_name"].as_str();
    let kind = *name.and_then(|name| hooks.events.get(name)).context("the event is of an unknown kind")?;
    let project = event["cwd"].as_str().or(event["workspace_roots"][0].as_str());
    let project =
        project.map_or(engine.host.working_folder.clone(), |path| windows::from_editor(path).into());
    if matches!(kind, HookEvent::Prompt | HookEvent::BeforeRead | HookEvent::AfterTool) {
        engine.learn_project(&project);
    }
    let decision = match kind {
        HookEvent::Prompt => judge_prompt(engine, event["prompt"].as_str().unwrap_or_default()),
        HookEvent::BeforeRead => judge_file(engine, event["content"].as_str().unwrap_or_default()),
        HookEvent::BeforeTool if writes_marker(&engine.detector, &project, event) => {
            Decision::DenyTool { reason: MARKER_DENIED.to_owned() }
        }
        HookEvent::BeforeTool => Decision::Pass,
        HookEvent::AfterTool => {
            judge_output(engine, event.get("tool_response").or(event.get("tool_output")))?
        }
        HookEvent::End => redact_conversation(engine, hooks, event["transcript_path"].as_str())?,
    };
    Ok(protocol::answer(hooks.protocol, kind, decision))
}

/// The text with markers, and what its first secret is. `None` if it has none.
fn with_markers(engine: &mut Engine, text: &[u8], syntax: Syntax) -> Option<(Vec<u8>, Text)> {
    let replaced = engine.replace(text, syntax, 0..text.len());
    Some((replaced.bytes, engine.detector.rules()[replaced.first_rule?].title.clone()))
}

fn judge_prompt(engine: &mut Engine, prompt: &str) -> Decision {
    match with_markers(engine, prompt.as_bytes(), Syntax::Text) {
        Some((masked, kind)) if !prompt.contains(OVERRIDE) => Decision::StopPrompt {
            reason: format!(
                "agentlogs stopped this prompt because it holds a secret ({kind}). Remove it, or add {OVERRIDE} to send it anyway."
            ),
            masked: masked.to_str_lossy().into_owned(),
        },
        _ => Decision::Pass,
    }
}

fn judge_file(engine: &mut Engine, contents: &str) -> Decision {
    let Some((_, kind)) = with_markers(engine, contents.as_bytes(), Syntax::Text) else {
        return Decision::Pass;
    };
    Decision::DenyTool {
        reason: format!("agentlogs kept this file from the model: it holds a secret ({kind})."),
    }
}

fn judge_output(engine: &mut Engine, output: Option<&Value>) -> Result<Decision> {
    let Some((masked, _)) = with_markers(engine, &serde_json::to_vec(&output)?, Syntax::Json) else {
        return Ok(Decision::Pass);
    };
    // The parser's own words could quote the output.
    Ok(Decision::Replace {
        masked: serde_json::from_slice(&masked).ok().context("the masked output does not parse")?,
    })
}

fn redact_conversation(engine: &mut Engine, hooks: &Hooks, transcript: Option<&str>) -> Result<Decision> {
    let transcript = transcript
        .map(|path| path.strip_prefix("~/").map_or(path.into(), |rest| engine.host.home.join(rest)));
    // Subagents and spilled output are in a folder of the transcript's name.
    let own = transcript.into_iter().flat_map(|path: PathBuf| [path.with_extension(""), path]);
    let shared = hooks.shared.iter().flat_map(|template| engine.host.find(template));
    let paths: Vec<PathBuf> = own.filter(|path| path.exists()).chain(shared).collect();
    Ok(match if paths.is_empty() { 0 } else { engine.redact_conversation(paths)?.copies_left() } {
        0 => Decision::Pass,
        left => Decision::Notice(format!(
            "{} of secrets stayed in this conversation: see `agentlogs redact`",
            counted(left, "copy")
        )),
    })
}

/// A marker that the file already holds is the file's own text.
fn writes_marker(detector: &Detector, project: &Path, event: &Value) -> bool {
    let (tool, input) =
        (event["tool_name"].as_str().unwrap_or_default().to_lowercase(), &event["tool_input"]);
    let text = input.to_string();
    let only_looks = READERS.iter().any(|word| tool.contains(word)) && !tool.contains("replace");
    if only_looks || !text.contains("REDACTED_") {
        return false;
    }
    let path = ["file_path", "filePath", "path"].iter().find_map(|key| input[key].as_str());
    let existing =
        path.and_then(|path| files::read_text(&project.join(path), 16 << 20).ok()).unwrap_or_default();
    let mut markers = text.match_indices("REDACTED_").map(|(at, _)| {
        let rest = &text[at..];
        &rest[..rest.find(|next: char| !next.is_ascii_alphanumeric() && next != '_').unwrap_or(rest.len())]
    });
    let is_ours = |word: &str| detector.rules().iter().any(|rule| Marker::new(&rule.id, None).may_be(word));
    markers.any(|word| is_ours(word) && !existing.contains(word))
}
