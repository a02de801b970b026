//! A decision in each agent's own terms. Every answer is JSON with exit code 0, because 2 means "block".

use serde_json::json;

use super::event::{Fields, text_of};
use crate::catalog::{EventTerms, HookEvent, Hooks, Protocol};

const PASS: &str = "{}";
const NOTICE: &str = r#"{"systemMessage":$MESSAGE}"#;
const NOTE_IF_RESTORED: &str = "The tool ran. agentlogs put a REDACTED_ marker in place of each secret in its output. \
    When you edit a file, keep its own markers exactly as they are. Use them nowhere else.";
const NOTE_IF_DENIED: &str =
    "The tool ran. agentlogs masked the secrets in its output: never write a REDACTED_ marker to a file.";

/// What an agent is to do about an event.
pub enum Decision {
    Pass,
    /// It goes on, and the user is told this.
    Notice(String),
    /// The prompt or the output is kept from the model, or the tool from running, for this reason.
    Stop(String),
    /// It goes on with this JSON in place of the original.
    Replace {
        json: String,
        message: Option<String>,
    },
}

/// Who is to be answered, and about what.
#[derive(Clone, Copy)]
pub struct Asker {
    pub protocol: &'static Protocol,
    pub event: HookEvent,
    /// Another agent has run this one's hook. It has hooks of its own for the checks.
    pub is_stranger: bool,
}

impl Asker {
    /// Who, of these agents, has sent `event` to the hook of the one called `id`.
    pub fn of<'a>(
        agents: impl Iterator<Item = (&'a str, &'a Hooks)> + Clone,
        id: &str,
        event: &Fields<'_>,
    ) -> Self {
        let named = agents.clone().find(|(own_id, _)| own_id.eq_ignore_ascii_case(id));
        let signed = agents
            .map(|(_, hooks)| hooks)
            .find(|hooks| hooks.protocol.sign.as_ref().is_some_and(|sign| event.raw(sign).is_some()));
        let named = named.map(|(_, hooks)| hooks);
        let (hooks, is_stranger) = match (named, signed) {
            (Some(named), Some(signed)) if !std::ptr::eq(named.protocol, signed.protocol) => {
                (Some(signed), true)
            }
            _ => (named.or(signed), false),
        };
        let kind = event.text("hook_event_name").and_then(|name| hooks?.events.get(&name).copied());
        Self {
            protocol: hooks.map_or(Protocol::most_common(), |hooks| hooks.protocol),
            event: kind.unwrap_or(HookEvent::Unknown),
            is_stranger,
        }
    }

    /// What can be done at this event.
    pub fn terms(self) -> &'static EventTerms {
        self.protocol.on(self.event)
    }

    /// Lets the agent go on, and tells the user.
    pub fn notice(self, message: &str) -> String {
        let template = self.terms().notice.as_ref().or(self.protocol.notice.as_ref());
        self.fill(template.map_or(NOTICE, String::as_str), "", Some(&format!("agentlogs: {message}")))
    }

    /// Where the agent cannot do what was decided, the user is told that.
    pub(super) fn answer(self, decision: &Decision) -> String {
        let terms = self.terms();
        match decision {
            Decision::Pass => terms.pass.as_deref().unwrap_or(PASS).to_owned(),
            Decision::Notice(message) => self.notice(message),
            Decision::Stop(reason) => match &terms.stop {
                Some(template) => self.fill(template, "", Some(reason)),
                None => self.notice("this should have been stopped, and the agent has no way to stop it"),
            },
            Decision::Replace { json, message } => match &terms.replace {
                Some(template) => self.fill(template, json, message.as_deref()),
                None => self.notice("this should have been masked, and the agent has no way to change it"),
            },
        }
    }

    /// The new JSON is put in as it is, because parsing it would round its large numbers.
    fn fill(self, template: &str, json: &str, message: Option<&str>) -> String {
        let mut parts = template.split('$');
        let mut answer = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|letter: char| letter.is_ascii_uppercase());
            answer += &match &part[..part.len() - rest.len()] {
                "MESSAGE" => json!(message).to_string(),
                "TEXT" => json!(self.with_note(json)).to_string(),
                "UNQUOTED" => unquoted(json),
                _ => json.to_owned(),
            };
            answer += rest;
        }
        answer
    }

    /// Masked output as text, after a note that says what its markers are.
    fn with_note(self, json: &str) -> String {
        let can_restore = self.protocol.on(HookEvent::BeforeTool).replace.is_some();
        let note = if can_restore { NOTE_IF_RESTORED } else { NOTE_IF_DENIED };
        format!("{note}\n\n{}", text_of(json).as_deref().unwrap_or(json))
    }
}

/// The JSON inside a string, or `json` itself if it is no such string.
fn unquoted(json: &str) -> String {
    match text_of(json) {
        Some(inner) if crate::json::is_valid(inner.as_bytes()) => inner,
        _ => json.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::HookedAgent;

    #[test]
    fn every_answer_of_every_agent_is_json_whatever_is_put_into_it() {
        let awkward = "$JSON \"quoted\"\n$MESSAGE";
        let decisions = [
            Decision::Pass,
            Decision::Notice(awkward.to_owned()),
            Decision::Stop(awkward.to_owned()),
            Decision::Replace { json: json!(awkward).to_string(), message: None },
        ];
        for hooks in HookedAgent::built_in().into_iter().map(|agent| agent.hooks) {
            for &event in hooks.events.values().chain(&[HookEvent::Unknown]) {
                let asker = Asker { protocol: hooks.protocol, event, is_stranger: false };
                for answer in decisions.iter().map(|decision| asker.answer(decision)) {
                    assert!(answer.lines().all(|line| crate::json::is_valid(line.as_bytes())), "{answer}");
                }
            }
        }
    }
}
