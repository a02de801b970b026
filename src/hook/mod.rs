//! Steps in while an agent runs: stops a prompt that holds a secret, and masks tool output.
//!
//! [`judge`] decides, whichever agent asks. `protocol` says that decision in the agent's own terms.

pub mod install;
mod protocol;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde_json::Value;

pub use protocol::{answer, notice};

use crate::catalog::Moment;
use crate::decode::Syntax;
use crate::detect::Detector;
use crate::host::{Host, files};
use crate::redact::Marker;
use crate::redact::live::LiveMask;
use crate::scan::sources;

/// In a prompt, lets it through as it is.
pub const OVERRIDE: &str = "#allow-secrets";
const MARKER_DENIED: &str = "This call holds a REDACTED_ marker. agentlogs put that in place of a secret, \
    and writing or using it would replace the real value. Leave those lines as they are, or refer to the \
    variable by name.";
/// Tools that only look, and so may be given a marker.
const READERS: [&str; 8] = ["read", "grep", "glob", "search", "list", "fetch", "todo", "task"];

pub enum Verdict {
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
    Redact {
        paths: Vec<PathBuf>,
    },
}

pub fn judge(
    host: &Host,
    detector: &Detector,
    mask: &mut LiveMask<'_>,
    moment: Moment,
    event: &Value,
) -> Result<Verdict> {
    let project = event["cwd"]
        .as_str()
        .or(event["workspace_roots"][0].as_str())
        .map_or(&*host.working_folder, Path::new);
    if matches!(moment, Moment::Prompt | Moment::BeforeRead | Moment::AfterTool) {
        // One unreadable file must not switch off the masking of everything else.
        let claims = sources::env_files_of(project)
            .into_iter()
            .filter_map(|path| sources::in_env_file(detector, &path).ok());
        claims.flatten().for_each(|(claim, _)| mask.learn(&claim));
    }
    let kinds =
        |mask: &LiveMask<'_>| mask.rules_met.first().map(|&rule| detector.rules()[rule].title.clone());
    Ok(match moment {
        Moment::Prompt => {
            let prompt = event["prompt"].as_str().unwrap_or_default();
            let masked = mask.mask_all(prompt.as_bytes(), Syntax::Text).to_str_lossy().into_owned();
            let stop = |kind| {
                let advice = format!("Remove it, or add {OVERRIDE} to send it anyway.");
                let reason =
                    format!("agentlogs stopped this prompt because it holds a secret ({kind}). {advice}");
                Verdict::StopPrompt { reason, masked }
            };
            kinds(mask).filter(|_| !prompt.contains(OVERRIDE)).map_or(Verdict::Pass, stop)
        }
        Moment::BeforeRead => {
            mask.mask_all(event["content"].as_str().unwrap_or_default().as_bytes(), Syntax::Text);
            let reason =
                |kind| format!("agentlogs kept this file from the model: it holds a secret ({kind}).");
            kinds(mask).map_or(Verdict::Pass, |kind| Verdict::DenyTool { reason: reason(kind) })
        }
        Moment::BeforeTool if writes_marker(detector, project, event) => {
            Verdict::DenyTool { reason: MARKER_DENIED.to_owned() }
        }
        Moment::BeforeTool => Verdict::Pass,
        Moment::AfterTool => {
            let output = event.get("tool_response").or(event.get("tool_output")).unwrap_or(&Value::Null);
            let masked = mask.mask_all(&serde_json::to_vec(output)?, Syntax::Json);
            match kinds(mask) {
                Some(_) => Verdict::Replace {
                    masked: serde_json::from_slice(&masked)
                        .ok()
                        .context("the masked output does not parse")?,
                },
                None => Verdict::Pass,
            }
        }
        Moment::End => {
            let transcript = event["transcript_path"]
                .as_str()
                .map(|path| path.strip_prefix("~/").map_or(path.into(), |rest| host.home.join(rest)));
            // Subagents and spilled output are in a folder of the transcript's name.
            let paths = transcript.into_iter().flat_map(|path: PathBuf| [path.with_extension(""), path]);
            Verdict::Redact { paths: paths.filter(|path| path.exists()).collect() }
        }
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
