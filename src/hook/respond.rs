//! Hands each event to the part that decides about it.

use anyhow::{Result, bail};

use super::answer::{Asker, Decision};
use super::event::Fields;
use super::inspector::Inspector;
use super::{ending, output, prompt, tool_call};
use crate::catalog::HookEvent;
use crate::config::Context;

/// The answer to an event that needs no rules and no settings. Half of all events are such.
pub fn answer_without_looking(asker: Asker, event: &Fields<'_>) -> Option<String> {
    let is_plain_call = asker.event == HookEvent::BeforeTool && !tool_call::holds_marker(event);
    (asker.is_stranger || is_plain_call).then(|| asker.answer(&Decision::Pass))
}

/// The answer to one event that was sent to the hook of the agent with this id.
pub fn respond(context: &Context, agent: &str, asker: Asker, event: &Fields<'_>) -> Result<String> {
    if let Some(answer) = answer_without_looking(asker, event) {
        return Ok(answer);
    }
    let inspector = &mut Inspector::new(context, context.catalog.agent(agent)?, asker, event)?;
    let decision = match asker.event {
        HookEvent::Prompt => prompt::check(inspector)?,
        HookEvent::BeforeTool => tool_call::check(inspector),
        HookEvent::BeforeRead => output::before_read(inspector)?,
        HookEvent::AfterTool => output::after_tool(inspector)?,
        HookEvent::ToolFailed => output::after_failure(inspector)?,
        HookEvent::BeforeModel => output::after_batch(inspector)?,
        HookEvent::Request => output::before_request(inspector)?,
        HookEvent::TurnEnd => output::after_turn(inspector)?,
        HookEvent::End => ending::redact(inspector)?,
        HookEvent::Unknown => bail!("the event is of an unknown kind"),
    };
    if asker.terms().desktop
        && let Decision::Notice(message) | Decision::Replace { message: Some(message), .. } = &decision
    {
        context.host.notify(message);
    }
    Ok(asker.answer(&decision))
}
