//! A verdict in each agent's own terms. Every answer is JSON with exit code 0, because 2 means "block".

use serde_json::{Value, json};

use super::Verdict;
use crate::catalog::{Moment, Protocol};

const MASKED: &str =
    "The tool ran. agentlogs masked the secrets in its output: never write a REDACTED_ marker to a file.";

pub fn answer(protocol: Protocol, moment: Moment, verdict: Verdict) -> Value {
    use Protocol::{Claude, Codex, Cursor, Gemini, Opencode, Pi};
    match (verdict, protocol) {
        (Verdict::StopPrompt { reason, .. }, Claude) => {
            let specific = json!({"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": true});
            json!({"decision": "block", "reason": reason, "hookSpecificOutput": specific})
        }
        (Verdict::StopPrompt { reason, .. }, Codex) => json!({"decision": "block", "reason": reason}),
        (Verdict::StopPrompt { reason, .. }, Cursor) => json!({"continue": false, "user_message": reason}),
        (Verdict::StopPrompt { reason, .. } | Verdict::DenyTool { reason }, Gemini) => {
            json!({"decision": "deny", "reason": reason})
        }
        (Verdict::StopPrompt { reason, masked }, Opencode | Pi) => {
            json!({"reason": reason, "masked": masked})
        }

        (Verdict::DenyTool { reason }, Claude | Codex) => {
            json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }})
        }
        (Verdict::DenyTool { reason }, Cursor) => {
            json!({"permission": "deny", "user_message": reason, "agent_message": reason})
        }
        (Verdict::DenyTool { reason }, Opencode | Pi) => json!({"reason": reason}),

        (Verdict::Replace { masked }, Claude) => {
            json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": masked}})
        }
        (Verdict::Replace { masked }, Codex) => json!({"decision": "block", "reason": as_text(&masked)}),
        (Verdict::Replace { masked }, Gemini) => {
            json!({"decision": "deny", "reason": as_text(masked.get("llmContent").unwrap_or(&masked))})
        }
        (Verdict::Replace { masked }, Cursor) => {
            let parsed = masked.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
            json!({"updated_mcp_tool_output": parsed.unwrap_or(masked)})
        }
        (Verdict::Replace { masked }, Opencode | Pi) => json!({"masked": masked}),

        (_, Cursor) if moment == Moment::Prompt => json!({"continue": true}),
        (_, Cursor) if moment == Moment::BeforeRead => json!({"permission": "allow"}),
        (Verdict::Pass | Verdict::Redact { .. }, _) => json!({}),
    }
}

/// Lets the agent go on, and tells the user.
pub fn notice(message: &str) -> Value {
    json!({"systemMessage": format!("agentlogs: {message}")})
}

fn as_text(output: &Value) -> String {
    format!("{MASKED}\n\n{}", output.as_str().map_or_else(|| output.to_string(), str::to_owned))
}
