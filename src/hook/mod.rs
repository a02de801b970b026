//! Steps in while an agent runs: stops a prompt that holds a secret, and masks tool output.
//!
//! | Part | Job |
//! |---|---|
//! | `event` | Reads what the agent sends |
//! | [`respond`] | Decides, whichever agent asks, with the help of `mentions` and `guard` |
//! | `protocol` | Says that decision in the agent's own terms |
//! | `install`, `status` | Put the hooks into its settings, and say whether they can work |

pub mod event;
mod guard;
pub mod install;
mod live;
mod mentions;
mod passed;
mod protocol;
pub mod status;

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use bstr::ByteSlice;

pub use live::LiveMasker;
pub use protocol::Asker;

use crate::catalog::{Agent, Catalog, Dialogue, HookEvent, Protocol};
use crate::config::Context;
use crate::container;
use crate::decode::Syntax;
use crate::host::windows;
use crate::model::{Origin, Text, counted};
use crate::redact::{EndedConversation, redact_conversation};
use crate::transcript::{self, Tail};
use event::{Fields, text_of};
use passed::{Passed, PassedSecrets};

/// In a prompt, lets it through as it is.
const OVERRIDE: &str = "#allow-secrets";
const MARKER_DENIED: &str = "This call holds a REDACTED_ marker. agentlogs put that in place of a secret, \
    and writing or using it would replace the real value. Leave those lines as they are, or refer to the \
    variable by name.";
const WAY_OUT: &str = "To go on without it, type /clear, or quit, run `agentlogs redact --apply`, and resume";
/// No agent attaches more of a file than this.
const MAX_MENTIONED: u64 = 4 << 20;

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
    /// `masked` is JSON.
    Replace {
        masked: String,
    },
    /// The agent does not call the model again until the user types something.
    StopTurn {
        reason: String,
    },
    /// The agent goes on, and the user is told this.
    Notice(String),
}

/// Who sent this event to the hook of the agent with this id.
pub fn asker(catalog: &Catalog, agent: &str, event: &Fields<'_>) -> Asker {
    // Cursor also runs Claude Code's hooks, with events of its own.
    let agent = catalog.agent(if event.raw("cursor_version").is_some() { "cursor" } else { agent });
    let hooks = agent.ok().and_then(|agent| agent.hooks.as_ref());
    Asker {
        protocol: hooks.map_or(Protocol::Claude, |hooks| hooks.protocol),
        event: event.text("hook_event_name").and_then(|name| hooks?.events.get(&name).copied()),
    }
}

/// The answer to one event from the agent with this id.
pub fn respond(context: &Context, agent: &str, event: &Fields<'_>) -> Result<String> {
    let asker = asker(&context.catalog, agent, event);
    let agent = context.catalog.agent(agent)?.clone();
    if agent.hooks.as_ref().context("that agent has no hooks")?.protocol != asker.protocol {
        return Ok(asker.answer(Decision::Pass));
    }
    let project = event.text("cwd").or_else(|| text_of(event.list("workspace_roots").first()?));
    let project =
        project.map_or(context.host.working_folder.clone(), |path| windows::from_editor(&path).into());
    let mut judge = Judge {
        context,
        live: LiveMasker::new(context)?,
        agent: &agent,
        protocol: asker.protocol,
        project,
        event,
    };
    Ok(asker.answer(judge.decide(asker.event.context("the event is of an unknown kind")?)?))
}

struct Judge<'a> {
    context: &'a Context,
    live: LiveMasker<'a>,
    agent: &'a Agent,
    protocol: Protocol,
    project: PathBuf,
    event: &'a Fields<'a>,
}

impl<'a> Judge<'a> {
    fn decide(&mut self, kind: HookEvent) -> Result<Decision> {
        if !matches!(kind, HookEvent::BeforeTool | HookEvent::End) {
            self.live.learn_project(&self.project);
        }
        match kind {
            HookEvent::Prompt => Ok(self.prompt()),
            HookEvent::BeforeRead => Ok(self.file()),
            HookEvent::BeforeTool
                if guard::writes_marker(&self.context.detector, &self.project, self.event) =>
            {
                Ok(Decision::DenyTool { reason: MARKER_DENIED.to_owned() })
            }
            HookEvent::BeforeTool => Ok(Decision::Pass),
            HookEvent::AfterTool => self.output(),
            HookEvent::ToolFailed => self.unmasked(self.event.text("error"), Passed::IntoConversation),
            HookEvent::BeforeModel => Ok(self.results()),
            HookEvent::TurnEnd => self.unmasked(
                self.tail().and_then(|(tail, dialogue)| tail.shell_output(dialogue)),
                Passed::ToModel,
            ),
            HookEvent::End => self.end(),
        }
    }

    /// The text with markers, and what its first secret is. `None` if it has none.
    fn with_markers(&mut self, text: &[u8], syntax: Syntax) -> Option<(String, Text)> {
        let replaced = self.live.replace(text, syntax, 0..text.len());
        let kind = self.context.detector.rules()[replaced.first_rule?].title.clone();
        Some((replaced.bytes.to_str_lossy().into_owned(), kind))
    }

    /// What the first secret in any of these JSON texts is.
    fn first_secret(&mut self, texts: &[&str]) -> Option<Text> {
        texts.iter().find_map(|json| Some(self.with_markers(json.as_bytes(), Syntax::Json)?.1))
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = windows::from_editor(path);
        path.strip_prefix("~/")
            .map_or_else(|| self.project.join(&path), |rest| self.context.host.home.join(rest))
    }

    /// The end of the conversation's log, and how to read it.
    fn tail(&self) -> Option<(Tail, &'a Dialogue)> {
        let dialogue = self.agent.conversation.as_ref()?;
        Some((Tail::of(&self.place(&self.event.text("transcript_path")?), None), dialogue))
    }

    /// What the first secret is in output that no hook could change, and that the next prompt would send.
    fn unsent_secret(&mut self, may_override: bool) -> Option<Text> {
        // The other agents let a hook mask all output before the model gets it.
        if self.protocol != Protocol::Claude {
            return None;
        }
        let (tail, dialogue) = self.tail()?;
        for claim in transcript::requested_in_shell(&self.context.detector, &tail, dialogue) {
            self.live.masker.learn(&claim, &[]);
        }
        let mut unsent = tail.unsent(dialogue).take_while(|message| {
            !(may_override
                && message.is_prompt
                && message.speaker == Origin::User
                && message.text.contains(OVERRIDE))
        });
        unsent.find_map(|message| Some(self.with_markers(message.json, Syntax::Json)?.1))
    }

    /// From now on, what the tool of this event or call was asked for is a secret.
    fn learn_requested(&mut self, call: &Fields<'_>, output: &str) {
        let (tool, input) = (call.text("tool_name"), call.raw("tool_input").unwrap_or("null"));
        let detector = &self.context.detector;
        for claim in
            transcript::requested_by_tool(detector, tool.as_deref(), input, output.as_bytes(), Syntax::Json)
        {
            self.live.masker.learn(&claim, &[]);
        }
    }

    fn prompt(&mut self) -> Decision {
        let prompt = self.event.text("prompt").unwrap_or_default();
        for claim in transcript::requested_by_question(&self.context.detector, &prompt, || self.tail()) {
            self.live.masker.learn(&claim, &[]);
        }
        let may_override = !self.context.config.policy.ignores_override;
        if may_override && prompt.contains(OVERRIDE) {
            return Decision::Pass;
        }
        let (why, masked) = if let Some((masked, kind)) = self.with_markers(prompt.as_bytes(), Syntax::Text) {
            (format!("it holds a secret ({kind}). Remove it"), masked)
        } else if let Some((path, kind)) = self.mentioned_secret(&prompt) {
            (
                format!(
                    "it mentions {}, which holds a secret ({kind}). Ask the agent to read that file",
                    self.live.masker.name(&path)
                ),
                prompt,
            )
        } else if let Some(kind) = self.unsent_secret(may_override) {
            (
                format!(
                    "it would also send the last command's output, which holds a secret ({kind}). {WAY_OUT}"
                ),
                prompt,
            )
        } else {
            return Decision::Pass;
        };
        let way_past =
            if may_override { format!(", or add {OVERRIDE} to send it anyway") } else { String::new() };
        let reason = format!("agentlogs stopped this prompt because {why}{way_past}.");
        Decision::StopPrompt { reason, masked }
    }

    /// The first file that is mentioned or attached and holds a secret, and what that is.
    fn mentioned_secret(&mut self, prompt: &str) -> Option<(String, Text)> {
        // opencode has put the file's text into the prompt already, where it is masked.
        let mut paths =
            if self.protocol == Protocol::Opencode { Vec::new() } else { mentions::paths_in(prompt) };
        paths.extend(
            self.event.list("attachments").into_iter().filter_map(|it| Fields::of(it).text("file_path")),
        );
        paths.into_iter().find_map(|path| {
            let (file, mut bytes) = (self.place(&path), Vec::new());
            container::open(&file).ok()?.take(MAX_MENTIONED).read_to_end(&mut bytes).ok()?;
            self.live.learn_project(file.parent()?);
            let text = crate::host::text::decode(&bytes);
            Some((path, self.with_markers(text.as_bytes(), Syntax::Text)?.1))
        })
    }

    fn file(&mut self) -> Decision {
        match self.with_markers(self.event.text("content").unwrap_or_default().as_bytes(), Syntax::Text) {
            Some((_, kind)) => Decision::DenyTool {
                reason: format!("agentlogs kept this file from the model: it holds a secret ({kind})."),
            },
            None => Decision::Pass,
        }
    }

    fn output(&mut self) -> Result<Decision> {
        let output = self.event.raw("tool_response").or(self.event.raw("tool_output")).unwrap_or("null");
        self.learn_requested(self.event, output);
        let is_mcp = self.event.text("tool_name").is_none_or(|tool| tool.to_lowercase().starts_with("mcp"));
        if self.protocol == Protocol::Cursor && !is_mcp {
            let decision =
                self.unmasked(Some(text_of(output).unwrap_or(output.to_owned())), Passed::ToModel)?;
            // Cursor shows the user nothing of this hook's answer.
            if let Decision::Notice(message) = &decision {
                self.context.host.notify(message);
            }
            return Ok(decision);
        }
        let Some((masked, _)) = self.with_markers(output.as_bytes(), Syntax::Json) else {
            return Ok(Decision::Pass);
        };
        // The parser's own words could quote the output.
        serde_json::from_str::<serde::de::IgnoredAny>(&masked)
            .ok()
            .context("the masked output does not parse")?;
        Ok(Decision::Replace { masked })
    }

    /// Tells the user of the secrets in output that cannot be masked, and notes them in the record.
    fn unmasked(&mut self, output: Option<String>, passed: Passed) -> Result<Decision> {
        let Some(output) = output.filter(|text| self.with_markers(text.as_bytes(), Syntax::Text).is_some())
        else {
            return Ok(Decision::Pass);
        };
        let PassedSecrets { keys, are_noted } =
            passed::note_passed(self.context, output.into_bytes(), &self.agent.id, &self.project, passed)?;
        let fate = match passed {
            Passed::ToModel => "it has gone to the model. Revoke",
            Passed::IntoConversation => {
                "it goes to the model if this conversation goes on. If it does, revoke"
            }
        };
        let later = if are_noted {
            "`agentlogs audit` lists them."
        } else {
            "They could not be noted in the record."
        };
        Ok(match keys.is_empty() {
            true => Decision::Pass,
            false => Decision::Notice(format!(
                "A command's output cannot be masked, and {fate}: {}. {later}",
                keys.join(", ")
            )),
        })
    }

    /// The results of a batch of tools, as they are about to be sent. Those that could be masked have been.
    fn results(&mut self) -> Decision {
        for call in self.event.list("tool_calls").into_iter().map(Fields::of) {
            self.learn_requested(&call, call.raw("tool_response").unwrap_or_default());
        }
        let calls = self.event.list("tool_calls").into_iter();
        let results: Vec<&str> = calls.filter_map(|call| Fields::of(call).raw("tool_response")).collect();
        match self.first_secret(&results) {
            Some(kind) => Decision::StopTurn {
                reason: format!(
                    "agentlogs stopped before the model saw a command's output, which holds a secret ({kind}) and cannot be masked. {WAY_OUT}."
                ),
            },
            None => Decision::Pass,
        }
    }

    fn end(&mut self) -> Result<Decision> {
        let transcript = self.event.text("transcript_path").map(|path| self.place(&path));
        // Subagents and spilled output are in a folder of the transcript's name.
        let own = transcript.into_iter().flat_map(|path| [path.with_extension(""), path]);
        let shared = self.agent.hooks.iter().flat_map(|hooks| &hooks.shared);
        let ending = EndedConversation {
            agent: self.agent.id.to_string(),
            own_files: own.filter(|path| path.exists()).collect(),
            shared_files: shared.flat_map(|template| self.context.host.find(template)).collect(),
        };
        Ok(match redact_conversation(self.context, ending)? {
            0 => Decision::Pass,
            left => Decision::Notice(format!(
                "{} of secrets stayed in this conversation: see `agentlogs redact`",
                counted(left, "copy")
            )),
        })
    }
}
