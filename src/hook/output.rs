//! Masks what tools print. Where an agent does not let it be changed, the user is told.
//!
//! Where output can be held back but not changed, that is done only for a secret that is sure. A guess, such as a
//! password in a failing test, is not worth a halted conversation.

use anyhow::Result;

use super::answer::Decision;
use super::event::{Fields, text_of};
use super::inspector::Inspector;
use super::live::Certainty;
use super::passed::{Passed, WAY_OUT};
use super::tool_call;
use crate::catalog::HookEvent;
use crate::decode::Syntax;
use crate::model::Origin;
use crate::transcript::requested_in_shell;

const OUTPUT: &str = "A tool's output";

/// A file that is about to be read.
pub fn before_read(inspector: &mut Inspector<'_>) -> Result<Decision> {
    let content = text_in(inspector, inspector.event);
    let file = inspector.place(&tool_call::path_of(inspector.event).unwrap_or_default());
    match inspector.first_secret(content.as_bytes(), Syntax::Text, Certainty::Sure) {
        Some(kind) => Ok(Decision::Stop(format!(
            "agentlogs kept this file from the model, because it holds a secret ({kind}). Refer to that by its \
             variable's name. If it is test data, {}.",
            inspector.way_to_allow(&file)
        ))),
        None => warn(inspector, "A file", &content, Passed::ToModel),
    }
}

/// A tool's output, or any other text that a plug-in sees on its way to the model.
pub fn after_tool(inspector: &mut Inspector<'_>) -> Result<Decision> {
    let (event, terms) = (inspector.event, inspector.asker.terms());
    // A plug-in gives the prompt that the text belongs to.
    if event.text("prompt").is_some_and(|prompt| inspector.is_overridden(&prompt)) {
        return Ok(Decision::Pass);
    }
    let is_other_tool = (terms.only_tools.as_ref().zip(event.text("tool_name")))
        .is_some_and(|(start, tool)| !tool.to_lowercase().starts_with(start));
    if terms.replace.is_none() || is_other_tool {
        let output = output_of(inspector, event);
        return warn(inspector, OUTPUT, &output, Passed::ToModel);
    }
    if let Some(json) = masked_output(inspector, event)? {
        return Ok(Decision::Replace { json, message: None });
    }
    // A turn may go on for an hour, so what the call before this one let through is told now.
    let earlier =
        if inspector.hooks.has_unseen_output { output_before_this_call(inspector) } else { String::new() };
    warn(inspector, OUTPUT, &earlier, Passed::ToModel)
}

/// The output of a tool that has failed, which can be seen and not changed.
pub fn after_failure(inspector: &mut Inspector<'_>) -> Result<Decision> {
    if inspector.has_mod() {
        return Ok(Decision::Pass);
    }
    let output = output_of(inspector, inspector.event);
    let will_halt = inspector.asker.protocol.can_halt()
        && inspector.hooks.has(HookEvent::BeforeModel)
        && inspector.first_secret(output.as_bytes(), Syntax::Text, Certainty::Sure).is_some();
    warn(inspector, OUTPUT, &output, if will_halt { Passed::IntoConversation } else { Passed::ToModel })
}

/// The results of a batch of tools, as they are about to be sent. Those that could be masked by then have been.
pub fn after_batch(inspector: &mut Inspector<'_>) -> Result<Decision> {
    if inspector.has_mod() {
        return Ok(Decision::Pass);
    }
    let mut calls: Vec<Fields<'_>> = inspector.event.list("tool_calls").into_iter().map(Fields::of).collect();
    let last = if inspector.asker.terms().replace.is_some() { calls.pop() } else { None };
    let unmasked: String = calls.iter().map(|call| output_of(inspector, call) + "\n").collect();
    let Some(last) = last else { return halt_if_sure(inspector, &unmasked) };
    let message = inspector.note(&unmasked, Passed::ToModel)?.map(|secrets| secrets.warning(OUTPUT));
    Ok(match masked_output(inspector, &last)? {
        Some(json) => Decision::Replace { json, message },
        None => message.map_or(Decision::Pass, Decision::Notice),
    })
}

fn halt_if_sure(inspector: &mut Inspector<'_>, output: &str) -> Result<Decision> {
    if inspector.first_secret(output.as_bytes(), Syntax::Text, Certainty::Sure).is_none() {
        return Ok(Decision::Pass);
    }
    Ok(inspector.note(output, Passed::IntoConversation)?.map_or(Decision::Pass, |secrets| {
        Decision::Stop(format!(
            "agentlogs stopped before the model saw a command's output, which holds {} and cannot be masked. \
             {WAY_OUT} {}",
            secrets.listed(),
            secrets.way_to_allow()
        ))
    }))
}

/// The text of a whole conversation, which is the only place where the output of shell mode shows.
pub fn before_request(inspector: &mut Inspector<'_>) -> Result<Decision> {
    let Some(field) = inspector.asker.terms().fields.first() else { return Ok(Decision::Pass) };
    let shell_output = inspector.agent.conversation.as_ref().map_or(&[][..], |it| &it.shell_output);
    let originals = inspector.event.list(field);
    let mut messages = Vec::new();
    for &json in &originals {
        let message = Fields::of(json);
        let text = message.text("content").unwrap_or_default();
        let is_output = shell_output.iter().any(|start| text.contains(start));
        let stays =
            message.text("role").as_deref() != Some("user") || !is_output && inspector.is_overridden(&text);
        let masked = if stays { None } else { inspector.mask(json)? };
        messages.push(masked.unwrap_or_else(|| json.to_owned()));
    }
    if messages == originals {
        return Ok(Decision::Pass);
    }
    Ok(Decision::Replace { json: format!("[{}]", messages.join(",")), message: None })
}

/// What the log shows to have reached the model in this turn, without any event that could have stopped it.
pub fn after_turn(inspector: &mut Inspector<'_>) -> Result<Decision> {
    let Some((tail, dialogue)) = inspector.tail() else { return Ok(Decision::Pass) };
    inspector.live.learn_sure(&requested_in_shell(inspector.live.detector(), &tail, dialogue));
    let mut unseen = String::new();
    let mut has_met_prompt = false;
    for message in tail.messages(dialogue) {
        let is_models = matches!(message.speaker, Origin::Assistant | Origin::ToolInput);
        if is_models && !message.is_prompt && has_met_prompt {
            break;
        }
        has_met_prompt |= message.is_prompt;
        let counts = match message.speaker {
            Origin::User => !inspector.is_overridden(&message.text),
            Origin::ToolOutput => message.is_prompt || inspector.hooks.has_unseen_output,
            _ => false,
        };
        if counts {
            unseen += &message.text;
            unseen.push('\n');
        }
    }
    warn(inspector, "Some text in this turn", &unseen, Passed::ToModel)
}

/// The results that the model got last, going by the log.
fn output_before_this_call(inspector: &Inspector<'_>) -> String {
    let Some((tail, dialogue)) = inspector.tail() else { return String::new() };
    let earlier =
        tail.messages(dialogue).skip_while(|it| matches!(it.speaker, Origin::Assistant | Origin::ToolInput));
    earlier.take_while(|it| it.speaker == Origin::ToolOutput).map(|it| it.text + "\n").collect()
}

/// The JSON of the first of the call's output fields that holds a secret, with markers.
fn masked_output(inspector: &mut Inspector<'_>, call: &Fields<'_>) -> Result<Option<String>> {
    tool_call::learn_from(inspector, call);
    for json in inspector.asker.terms().fields.iter().filter_map(|field| call.raw_at(field)) {
        if let Some(masked) = inspector.mask(json)? {
            return Ok(Some(masked));
        }
    }
    Ok(None)
}

/// The text of a call's output. The inspector learns what the call says about the values in it.
fn output_of(inspector: &mut Inspector<'_>, call: &Fields<'_>) -> String {
    tool_call::learn_from(inspector, call);
    text_in(inspector, call)
}

fn text_in(inspector: &Inspector<'_>, fields: &Fields<'_>) -> String {
    let values = inspector.asker.terms().fields.iter().filter_map(|field| fields.raw_at(field));
    values.map(|json| text_of(json).unwrap_or_else(|| json.to_owned()) + "\n").collect()
}

/// Tells the user of the secrets in `text`, and notes them in the record.
fn warn(inspector: &mut Inspector<'_>, subject: &str, text: &str, passed: Passed) -> Result<Decision> {
    let secrets = if text.is_empty() { None } else { inspector.note(text, passed)? };
    Ok(secrets.map_or(Decision::Pass, |secrets| Decision::Notice(secrets.warning(subject))))
}
