//! `agentlogs hook`

use anyhow::{Context as _, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::json;

use super::arguments::{Globals, ListFormat, RuleSet};
use super::exit::Exit;
use super::{console, hook_run};
use crate::config::{Context, Reach};
use crate::hook::install::HookFile;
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
    /// Say where the hooks are installed, and whether they can work
    Status {
        #[command(flatten)]
        agents: Agents,
        #[arg(long, value_enum, default_value_t)]
        format: ListFormat,
        /// Exit 1 if an agent that you have lacks working hooks
        #[arg(long)]
        check: bool,
    },
    /// Answer one event from an agent. This is what the installed hooks call
    Run(hook_run::Arguments),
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

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let context = || globals.context(Reach::Protects, RuleSet::Secrets);
    match &arguments.action {
        Action::Install { change, redact_on_end } => {
            edit(&context()?, change, Goal::Installed { redact_on_end: *redact_on_end })
        }
        Action::Uninstall(change) => edit(&context()?, change, Goal::Gone),
        Action::Status { agents, format, check } => {
            let all_work = status(&context()?, agents, *format)?;
            Ok(Exit::found_if(*check && !all_work))
        }
        Action::Run(arguments) => Ok(hook_run::run(globals, arguments)),
    }
}

fn hook_files<'a>(context: &'a Context, agents: &Agents) -> Result<Vec<HookFile<'a>>> {
    let program = context.host.own_program()?;
    if agents.ids.is_empty() {
        return Ok(context
            .catalog
            .agents
            .iter()
            .filter_map(|agent| HookFile::of(&context.host, agent, &program))
            .collect());
    }
    let named = |id| {
        HookFile::of(&context.host, context.catalog.agent(id)?, &program)
            .with_context(|| format!("there are no hooks for `{id}`"))
    };
    agents.ids.iter().map(String::as_str).map(named).collect()
}

fn edit(context: &Context, change: &ChangeArguments, goal: Goal) -> Result<Exit> {
    let mut files = hook_files(context, &change.agents)?;
    files.retain(|file| file.is_present || !change.agents.ids.is_empty());
    ensure!(
        !files.is_empty() || matches!(goal, Goal::Gone),
        "none of the agents that have hooks was found: name one with --agent"
    );
    let mut page = Page::new(&context.host);
    let mut would_change = false;
    let mut exit = Exit::Clean;
    for file in files {
        page.heading(format_args!("{}  {}", file.agent.name, page.path(&text_of(&file.path))));
        match edit_file(&mut page, &file, goal, change) {
            Ok(differs) => would_change |= differs,
            Err(error) => {
                exit = Exit::Usage;
                page.line(format_args!("  Left alone: {}", console::masked([format!("{error:#}")]).concat()));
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
    let old = file.read()?;
    let new = match goal {
        Goal::Installed { redact_on_end } => Some(file.with(old.as_deref(), redact_on_end)?),
        Goal::Gone => file.without(old.as_deref())?,
    };
    match goal {
        Goal::Installed { .. } if new == old => page.line("  Already installed."),
        Goal::Gone if new == old => page.line("  Not installed."),
        Goal::Installed { redact_on_end } => {
            for event in file.events(redact_on_end) {
                page.line(format_args!("  + {event}: {}", inert(&file.command()?)));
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

/// Returns whether every agent that is present has working hooks.
fn status(context: &Context, agents: &Agents, format: ListFormat) -> Result<bool> {
    let mut page = Page::new(&context.host);
    let mut rows = Vec::new();
    let mut all_work = true;
    for file in hook_files(context, agents)? {
        let status =
            file.status(&context.host).map_err(|error| context.rule_masker.name(&format!("{error:#}")));
        let (known, error) = (status.as_ref().ok(), status.as_ref().err());
        let problem =
            known.and_then(|status| status.problem.as_ref()).map(|problem| context.rule_masker.name(problem));
        let works = known.is_some_and(|status| status.works());
        let is_outdated = known.is_some_and(|status| status.is_outdated);
        all_work &= works || !file.is_present;

        let state = match known {
            None => "unknown",
            Some(_) if works => "installed",
            Some(status) if status.is_installed => "not working",
            Some(_) => "not installed",
        };
        let path = context.rule_masker.path(&file.path);
        page.line(format_args!("{:<12}  {state:<13}  {}", file.agent.id, page.path(&path)));
        match error.or(problem.as_ref()) {
            Some(why) => page.line(format_args!("{:14}{}", "", inert(why))),
            None if is_outdated => {
                page.line(format_args!("{:14}this version covers more: install them again", ""))
            }
            None => {}
        }
        rows.push(json!({
            "agent": file.agent.id, "path": path, "present": file.is_present,
            "installed": known.map(|status| status.is_installed), "error": error,
            "working": works, "problem": problem, "outdated": is_outdated,
        }));
    }
    match format {
        ListFormat::Text => console::print(&page.text)?,
        ListFormat::Json => console::print_json(&json!({"schema": 1, "hooks": rows}))?,
    }
    Ok(all_work)
}
