//! A decision in each agent's own terms. Every answer is JSON with exit code 0, because 2 means "block".

use serde_json::{Value, json};

use super::Decision;
use super::event::{Fields, text_of};
use crate::catalog::{HookEvent, Protocol};

const MASKED: &str =
    "The tool ran. agentlogs masked the secrets in its output: never write a REDACTED_ marker to a file.";

/// Who is to be answered, and about what.
#[derive(Clone, Copy)]
pub struct Asker {
    pub protocol: Protocol,
    /// `None` if the event is unknown, or could not be read.
    pub event: Option<HookEvent>,
}

impl Asker {
    pub(super) fn answer(self, decision: Decision) -> String {
        use Protocol::{Claude, Codex, Cursor, Gemini, Opencode, Pi};
        let answer = match (decision, self.protocol) {
            (Decision::Replace { masked }, _) => return self.replacement(&masked),

            (Decision::StopPrompt { reason, .. }, Claude) => {
                let specific = json!({"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": true});
                json!({"decision": "block", "reason": reason, "hookSpecificOutput": specific})
            }
            (Decision::StopPrompt { reason, .. }, Codex) => json!({"decision": "block", "reason": reason}),
            (Decision::StopPrompt { reason, .. }, Cursor) => {
                json!({"continue": false, "user_message": reason})
            }
            (Decision::StopPrompt { reason, .. } | Decision::DenyTool { reason }, Gemini) => {
                json!({"decision": "deny", "reason": reason})
            }
            (Decision::StopPrompt { reason, masked }, Opencode | Pi) => {
                json!({"reason": reason, "masked": masked})
            }

            (Decision::DenyTool { reason }, Claude | Codex) => {
                json!({"hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": "deny",
                    "permissionDecisionReason": reason,
                }})
            }
            (Decision::DenyTool { reason }, Cursor) => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
            (Decision::DenyTool { reason }, Opencode | Pi) => json!({"reason": reason}),

            (Decision::StopTurn { reason }, _) => json!({"continue": false, "stopReason": reason}),
            (Decision::Notice(message), Cursor) => self.cursor_goes_on(Some(format!("agentlogs: {message}"))),
            (Decision::Notice(message), _) => json!({"systemMessage": format!("agentlogs: {message}")}),
            (Decision::Pass, Cursor) => self.cursor_goes_on(None),
            (Decision::Pass, _) => json!({}),
        };
        answer.to_string()
    }

    /// Lets the agent go on, and tells the user.
    pub fn notice(self, message: &str) -> String {
        self.answer(Decision::Notice(message.to_owned()))
    }

    /// The masked JSON is put in as it is. Parsing it would round its large numbers.
    fn replacement(self, masked: &str) -> String {
        let as_text = |json: &str| format!("{MASKED}\n\n{}", text_of(json).as_deref().unwrap_or(json));
        match self.protocol {
            Protocol::Claude => {
                format!(
                    r#"{{"hookSpecificOutput":{{"hookEventName":"PostToolUse","updatedToolOutput":{masked}}}}}"#
                )
            }
            Protocol::Codex => json!({"decision": "block", "reason": as_text(masked)}).to_string(),
            Protocol::Gemini => {
                let for_model = Fields::of(masked).raw("llmContent").unwrap_or(masked);
                json!({"decision": "deny", "reason": as_text(for_model)}).to_string()
            }
            Protocol::Cursor => {
                // Cursor sends the output as JSON inside a string.
                let inner = text_of(masked)
                    .filter(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
                format!(r#"{{"updated_mcp_tool_output":{}}}"#, inner.as_deref().unwrap_or(masked))
            }
            Protocol::Opencode | Protocol::Pi => format!(r#"{{"masked":{masked}}}"#),
        }
    }

    /// Cursor blocks a tool if the answer has no `permission`, and has no field for a message after one.
    fn cursor_goes_on(self, message: Option<String>) -> Value {
        let (mut answer, field) = match self.event {
            Some(HookEvent::Prompt) => (json!({"continue": true}), "user_message"),
            Some(HookEvent::BeforeTool | HookEvent::BeforeRead) => {
                (json!({"permission": "allow"}), "user_message")
            }
            None => (json!({"continue": true, "permission": "allow"}), "user_message"),
            Some(HookEvent::AfterTool) => (json!({}), "additional_context"),
            Some(_) => return json!({}),
        };
        if let Some(message) = message {
            answer[field] = message.into();
        }
        answer
    }
}
