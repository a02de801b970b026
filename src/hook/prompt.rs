//! Stops a prompt that would send a secret. Where an agent cannot stop one, it is masked, or else the user is told.

use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;

use super::answer::Decision;
use super::event::Fields;
use super::inspector::{Inspector, OVERRIDE};
use super::live::Certainty;
use super::mentions;
use super::passed::{Passed, WAY_OUT};
use crate::catalog::HookEvent;
use crate::decode::Syntax;
use crate::host::{files, text};
use crate::model::{Origin, Text};
use crate::transcript::{requested_by_question, requested_in_shell};

/// No agent attaches more of a file than this.
const MAX_MENTIONED: u64 = 4 << 20;
const USE_ITS_NAME: &str = "Put the value in .env, and give the agent the variable's name.";

pub fn check(inspector: &mut Inspector<'_>) -> Result<Decision> {
    let prompt = inspector.event.text("prompt").unwrap_or_default();
    if inspector.is_overridden(&prompt) {
        return Ok(Decision::Pass);
    }
    let answers = requested_by_question(inspector.live.detector(), &prompt, || inspector.tail());
    inspector.live.learn_sure(&answers);
    let way_past = if inspector.may_override() {
        format!(" To send it as it is, add {OVERRIDE}.")
    } else {
        String::new()
    };
    let terms = inspector.asker.terms();
    if terms.stop.is_some() {
        return Ok(match reason_to_stop(inspector, &prompt)? {
            Some(why) => Decision::Stop(format!("agentlogs stopped this prompt because {why}{way_past}")),
            None => Decision::Pass,
        });
    }
    if terms.replace.is_some() {
        let json = inspector.mask(inspector.event.raw("prompt").unwrap_or("null"))?;
        let message = Some(format!("agentlogs masked a secret in your prompt. {USE_ITS_NAME}{way_past}"));
        return Ok(json.map_or(Decision::Pass, |json| Decision::Replace { json, message }));
    }
    let secrets = inspector.note(&prompt, Passed::ToModel)?;
    Ok(secrets.map_or(Decision::Pass, |secrets| Decision::Notice(secrets.warning("Your prompt"))))
}

/// Why the prompt may not be sent, and what to do about that.
fn reason_to_stop(inspector: &mut Inspector<'_>, prompt: &str) -> Result<Option<String>> {
    if let Some(kind) = inspector.first_secret(prompt.as_bytes(), Syntax::Text, Certainty::Any) {
        return Ok(Some(format!("it holds a secret ({kind}). {USE_ITS_NAME}")));
    }
    if !inspector.has_mod()
        && let Some((file, kind)) = mentioned_secret(inspector, prompt)
    {
        return Ok(Some(format!(
            "it mentions {}, which holds a secret ({kind}). Leave out the @, and ask the agent to read that file. \
             If it is test data, {}.",
            inspector.live.masker.name(&file.file_name().unwrap_or_default().to_string_lossy()),
            inspector.way_to_allow(&file)
        )));
    }
    // An agent that lets each request be changed has its unsent output masked then.
    if inspector.hooks.has(HookEvent::Request) {
        return Ok(None);
    }
    let output = unsent_output(inspector);
    if inspector.first_secret(output.as_bytes(), Syntax::Text, Certainty::Sure).is_none() {
        return Ok(None);
    }
    Ok(inspector.note(&output, Passed::IntoConversation)?.map(|secrets| {
        let (listed, way_on) = (secrets.listed(), secrets.way_to_allow());
        format!("it would also send the last command's output, which holds {listed}. {WAY_OUT} {way_on}")
    }))
}

/// The first file that is mentioned or attached and holds a secret, and what that is.
fn mentioned_secret(inspector: &mut Inspector<'_>, prompt: &str) -> Option<(PathBuf, Text)> {
    let mut paths = if inspector.hooks.ignores_mentions { Vec::new() } else { mentions::paths_in(prompt) };
    let attachments = inspector.event.list("attachments");
    paths.extend(attachments.into_iter().filter_map(|it| Fields::of(it).text("file_path")));
    paths.into_iter().find_map(|path| {
        let (file, mut bytes) = (inspector.place(&path), Vec::new());
        (&*files::open(&file).ok()?).take(MAX_MENTIONED).read_to_end(&mut bytes).ok()?;
        inspector.learn_around(&file);
        let kind = inspector.first_secret(text::decode(&bytes).as_bytes(), Syntax::Text, Certainty::Any)?;
        Some((file, kind))
    })
}

/// The output that no hook could change, and that the model would get with this prompt.
fn unsent_output(inspector: &mut Inspector<'_>) -> String {
    let Some((tail, dialogue)) = inspector.tail() else { return String::new() };
    inspector.live.learn_sure(&requested_in_shell(inspector.live.detector(), &tail, dialogue));
    // A tool's result waits for the next prompt only where a hook has halted the turn.
    let has_halts = inspector.asker.protocol.can_halt();
    let unsent = tail
        .unsent(dialogue)
        .take_while(|message| !(message.speaker == Origin::User && inspector.is_overridden(&message.text)));
    let outputs =
        unsent.filter(|message| message.speaker == Origin::ToolOutput && (message.is_prompt || has_halts));
    outputs.map(|message| message.text + "\n").collect()
}
