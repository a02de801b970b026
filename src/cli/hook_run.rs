//! `agentlogs hook run`. Whatever goes wrong, the agent gets an answer in its own terms, and goes on.

use std::ffi::OsString;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use wait_timeout::ChildExt;

use super::arguments::{Globals, RuleSet};
use super::console;
use super::exit::Exit;
use crate::catalog::{HookEvent, HookedAgent};
use crate::config::Reach;
use crate::hook::event::{self, Fields};
use crate::hook::{self, Asker};

/// An agent gives a hook thirty seconds, unless its protocol says otherwise.
const USUAL_WAIT: Duration = Duration::from_secs(20);
/// An agent that writes after its last event has done so by this time. Copilot CLI takes a twentieth of a second.
const LATE_WRITES: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Arguments {
    #[arg(long, value_name = "ID")]
    agent: String,
    /// This process may outlive the agent
    #[arg(long, hide = true)]
    detached: bool,
    /// Wait for the agent's last writes first
    #[arg(long, hide = true)]
    later: bool,
}

/// Answers an agent if this process has exactly the arguments of an installed hook. That needs no parser, and a hook
/// starts twice for every tool call.
pub(super) fn answer_usual_arguments() -> Option<Exit> {
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    let [command, action, flag, agent] = &words[..] else { return None };
    let agent = agent.to_str().filter(|agent| !agent.starts_with('-'))?.to_owned();
    (command == "hook" && action == "run" && flag == "--agent")
        .then(|| run(&Globals::default(), &Arguments { agent, detached: false, later: false }))
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Exit {
    let text = match event::read(std::io::stdin().lock()) {
        Ok(text) => text,
        Err(error) => return stand_aside(&arguments.agent, "", &format!("{error:#}")),
    };
    match catch_unwind(AssertUnwindSafe(|| answer(globals, arguments, &text))) {
        Ok(Ok(answer)) => send(&answer),
        Ok(Err(error)) => stand_aside(&arguments.agent, &text, &format!("{error:#}")),
        Err(_) => stand_aside(&arguments.agent, &text, "it crashed"),
    }
}

fn answer(globals: &Globals, arguments: &Arguments, text: &str) -> Result<String> {
    if arguments.later {
        std::thread::sleep(LATE_WRITES);
    }
    let event = Fields::of(text);
    let asker = built_in_asker(&arguments.agent, &event);
    if let Some(answer) = hook::answer_without_looking(asker, &event) {
        return Ok(answer);
    }
    // Redaction needs to know every agent's stores. An event of the user's own agent is not known yet.
    let may_redact = matches!(asker.event, HookEvent::End | HookEvent::Unknown);
    let rules = if may_redact { RuleSet::Secrets } else { RuleSet::ForMasking };
    // The process is about to end, and freeing every rule would take a tenth of a hook's time.
    let context = &*Box::leak(Box::new(globals.context(Reach::Protects, rules)?));
    let agents = context.catalog.agents.iter().filter_map(|agent| Some((&*agent.id, agent.hooks.as_ref()?)));
    let asker = Asker::of(agents, &arguments.agent, &event);
    if asker.event == HookEvent::End && !arguments.detached {
        let answer = hand_over(asker, text)?;
        if context.catalog.agent(&arguments.agent)?.hooks.as_ref().is_some_and(|it| it.writes_after_end) {
            start_detached(text, &["--later"], Stdio::null())?;
        }
        return Ok(answer);
    }
    hook::respond(context, &arguments.agent, asker, &event)
}

/// Who is asking, as far as that can be told without the user's configuration.
fn built_in_asker(agent: &str, event: &Fields<'_>) -> Asker {
    let agents = HookedAgent::built_in();
    Asker::of(agents.iter().map(|agent| (&*agent.id, &agent.hooks)), agent, event)
}

/// Has another process redact the conversation, and waits for as long as the agent will. That one goes on if it needs
/// longer: it may have to wait for its turn, or to read a database of gigabytes.
fn hand_over(asker: Asker, event: &str) -> Result<String> {
    let mut child = start_detached(event, &[], Stdio::piped())?;
    let patience = asker.terms().wait.map_or(USUAL_WAIT, Duration::from_secs);
    Ok(match (child.wait_timeout(patience)?, child.stdout.take()) {
        (Some(status), Some(output)) if status.success() => {
            std::io::read_to_string(output)?.trim_end().to_owned()
        }
        (Some(_), _) => asker.notice("redacting this conversation failed: see `agentlogs redact`"),
        (None, _) => asker.notice("redacting this conversation goes on in the background"),
    })
}

/// Gives the event to a second process with the same arguments and some `more`, which may outlive the agent.
fn start_detached(event: &str, more: &[&str], output: Stdio) -> Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).arg("--detached").args(more);
    command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(event.as_bytes())?;
    }
    Ok(child)
}

/// Answers an agent whose hook has arguments that do not parse. `None` if this process is no hook.
pub fn answer_unknown_arguments() -> Option<Exit> {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
    words.windows(2).find(|pair| *pair == ["hook", "run"])?;
    let agent = words.windows(2).find(|pair| pair[0] == "--agent").map_or("", |pair| &pair[1]);
    let event = if console::is_interactive() { None } else { event::read(std::io::stdin().lock()).ok() };
    Some(stand_aside(
        agent,
        &event.unwrap_or_default(),
        "its hook has arguments that this version does not know",
    ))
}

/// Lets the agent go on, and says that nothing was checked.
fn stand_aside(agent: &str, event: &str, why: &str) -> Exit {
    let asker = built_in_asker(agent, &Fields::of(event));
    send(&asker.notice(&console::masked([format!("nothing was checked, because {why}")]).concat()))
}

fn send(answer: &str) -> Exit {
    // If the agent no longer listens, there is nobody left to tell.
    let _ = console::print_raw(format!("{answer}\n").as_bytes());
    Exit::Clean
}
