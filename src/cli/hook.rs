//! `agentlogs hook`

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{ListFormat, Looking};
use super::{Exit, Starter, console};
use crate::config::Trust;
use crate::engine::Engine;
use crate::hook::{self, install::HookFile};
use crate::model::text_of;
use crate::report::terminal::{Page, inert};

#[derive(Args)]
#[command(after_help = "\
Examples:
  agentlogs hook install                                See what would change
  agentlogs hook install --apply                        Install for every agent that you have
  agentlogs hook install --agent pi --redact-on-end --apply")]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add the hooks to your agents' settings
    Install {
        #[command(flatten)]
        change: ChangeArguments,
        /// Also redact a conversation's files when it ends
        #[arg(long)]
        redact_on_end: bool,
    },
    /// Take the hooks out again
    Uninstall(ChangeArguments),
    /// Say where the hooks are installed
    Status {
        #[command(flatten)]
        agents: Agents,
        #[arg(long, value_enum, default_value_t)]
        format: ListFormat,
    },
    /// Answer one event from an agent. This is what the installed hooks call
    Run {
        #[arg(long, value_name = "ID")]
        agent: String,
    },
}

#[derive(Args)]
struct ChangeArguments {
    #[command(flatten)]
    agents: Agents,
    /// Write the change
    #[arg(long)]
    apply: bool,
}

#[derive(Args)]
struct Agents {
    /// Only this agent (repeatable) [default: every agent that you have]
    #[arg(long = "agent", value_name = "ID")]
    ids: Vec<String>,
}

/// What the hooks in a file are to become.
#[derive(Clone, Copy)]
enum Goal {
    Installed { redact_on_end: bool },
    Gone,
}

pub(super) fn run(starter: &mut Starter<'_>, arguments: &Arguments) -> Result<Exit> {
    let (trust, looking) = (Trust::Nothing, Looking::ForSecrets);
    match &arguments.action {
        Action::Install { change, redact_on_end } => {
            edit(starter.start(trust, looking)?, change, Goal::Installed { redact_on_end: *redact_on_end })
        }
        Action::Uninstall(change) => edit(starter.start(trust, looking)?, change, Goal::Gone),
        Action::Status { agents, format } => status(starter.start(trust, looking)?, agents, *format),
        Action::Run { agent } => Ok(answer_agent(starter, agent)),
    }
}

pub fn is_called_by_agent() -> bool {
    std::env::args_os().collect::<Vec<_>>().windows(2).any(|words| words == ["hook", "run"])
}

/// Whatever goes wrong, the agent goes on.
fn answer_agent(starter: &mut Starter<'_>, agent: &str) -> Exit {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let engine = starter.start(Trust::Nothing, Looking::ForSecrets)?;
        // One value, without waiting for an end of input that some agents never send.
        let event = Value::deserialize(&mut serde_json::Deserializer::from_reader(std::io::stdin().lock()));
        hook::respond(engine, agent, &event.map_err(|_| anyhow!("the event is not JSON"))?)
    }));
    match outcome {
        Ok(Ok(answer)) => send(&answer),
        Ok(Err(error)) => stand_aside(starter.engine.as_ref(), &format!("{error:#}")),
        Err(_) => stand_aside(None, "it crashed"),
    }
}

/// Lets the agent go on, and says that nothing was checked.
pub fn stand_aside(engine: Option<&Engine>, why: &str) -> Exit {
    send(&hook::notice(&console::masked(engine, [format!("nothing was checked, because {why}")]).concat()))
}

fn send(answer: &Value) -> Exit {
    // If the agent no longer listens, there is nobody left to tell.
    let _ = console::print_raw(format!("{answer}\n").as_bytes());
    Exit::Clean
}

fn hook_files<'a>(engine: &'a Engine, agents: &Agents) -> Result<Vec<HookFile<'a>>> {
    if agents.ids.is_empty() {
        return Ok(engine
            .catalog
            .agents
            .iter()
            .filter_map(|agent| HookFile::of(&engine.host, agent))
            .collect());
    }
    let named = |id| {
        HookFile::of(&engine.host, engine.catalog.agent(id)?)
            .with_context(|| format!("there are no hooks for `{id}`"))
    };
    agents.ids.iter().map(String::as_str).map(named).collect()
}

fn edit(engine: &Engine, change: &ChangeArguments, goal: Goal) -> Result<Exit> {
    let mut files = hook_files(engine, &change.agents)?;
    files.retain(|file| file.is_present || !change.agents.ids.is_empty());
    ensure!(
        !files.is_empty() || matches!(goal, Goal::Gone),
        "none of the agents that have hooks was found: name one with --agent"
    );
    let mut page = Page::new(&engine.host);
    let mut would_change = false;
    let mut exit = Exit::Clean;
    for file in files {
        page.heading(format_args!("{}  {}", file.agent.name, page.path(&text_of(&file.path))));
        match edit_file(&mut page, &file, goal, change) {
            Ok(differs) => would_change |= differs,
            Err(error) => {
                exit = Exit::Usage;
                page.line(format_args!(
                    "  Left alone: {}",
                    console::masked(Some(engine), [format!("{error:#}")]).concat()
                ));
            }
        }
    }
    if would_change && !change.apply {
        page.line("\nNothing was changed. Add --apply to carry this out.");
    }
    console::print(&page.text).map(|()| exit)
}

/// Returns whether the file differed from the goal.
fn edit_file(page: &mut Page<'_>, file: &HookFile<'_>, goal: Goal, change: &ChangeArguments) -> Result<bool> {
    let program = std::env::current_exe()?;
    let old = file.read()?;
    let new = match goal {
        Goal::Installed { redact_on_end } => Some(file.with(old.as_deref(), &program, redact_on_end)?),
        Goal::Gone => file.without(old.as_deref())?,
    };
    match goal {
        Goal::Installed { .. } if new == old => page.line("  Already installed."),
        Goal::Gone if new == old => page.line("  Not installed."),
        Goal::Installed { redact_on_end } => {
            for event in file.events(redact_on_end) {
                page.line(format_args!("  + {event}: {}", inert(&file.command(&program)?)));
            }
            if let Some(note) = &file.hooks.after_install {
                page.line(format_args!("  {note}"));
            }
        }
        Goal::Gone => page.line("  - every hook that runs agentlogs"),
    }
    if change.apply && new != old {
        file.write(new.as_deref())?;
        page.line("  Written.");
    }
    Ok(new != old)
}

fn status(engine: &Engine, agents: &Agents, format: ListFormat) -> Result<Exit> {
    let mut page = Page::new(&engine.host);
    let mut rows = Vec::new();
    for file in hook_files(engine, agents)? {
        let installed = file.read().and_then(|text| file.is_installed(text.as_deref()));
        let installed = installed.map_err(|error| engine.masker.name(&format!("{error:#}")));
        let state = match &installed {
            Ok(true) => "installed".to_owned(),
            Ok(false) => "not installed".to_owned(),
            Err(why) => format!("unknown ({})", inert(why)),
        };
        let path = engine.masker.path(&file.path);
        page.line(format_args!("{:<12}  {state:<13}  {}", file.agent.id, page.path(&path)));
        rows.push(json!({
            "agent": file.agent.id, "path": path, "present": file.is_present,
            "installed": installed.as_ref().ok(), "error": installed.as_ref().err(),
        }));
    }
    match format {
        ListFormat::Text => console::print(&page.text)?,
        ListFormat::Json => console::print_json(&json!({"schema": 1, "hooks": rows}))?,
    }
    Ok(Exit::Clean)
}
