//! `agentlogs hook`

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use serde_json::json;

use super::arguments::{Globals, ListFormat, RuleSet};
use super::exit::Exit;
use super::{console, hook_run};
use crate::config::{Context, Reach};
use crate::hook::install::{Goal, Installation};
use crate::model::text_of;
use crate::report::terminal::{Page, inert};

#[derive(Args)]
#[command(after_long_help = "\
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
    /// Accepted as for redact. Nothing is asked, because the change can be undone
    #[arg(long, short, hide = true)]
    yes: bool,
}

#[derive(Args)]
struct Agents {
    /// Only this agent (repeatable) [default: every agent that you have]
    #[arg(long = "agent", value_name = "ID")]
    ids: Vec<String>,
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

fn edit(context: &Context, change: &ChangeArguments, goal: Goal) -> Result<Exit> {
    let installations = match &change.agents.ids[..] {
        [] => Installation::of_present_agents(context)?,
        ids => Installation::of_agents(context, ids)?,
    };
    ensure!(
        !installations.is_empty() || matches!(goal, Goal::Gone),
        "none of the agents that have hooks was found: name one with --agent"
    );
    let mut page = Page::new(&context.host);
    let mut would_change = false;
    let mut exit = Exit::Clean;
    for installation in installations {
        page.heading(format_args!(
            "{}  {}",
            installation.agent.name,
            page.path(&text_of(&installation.path))
        ));
        match edit_one(&mut page, &installation, goal, change.apply) {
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

/// Returns whether the hooks differed from the goal.
fn edit_one(page: &mut Page<'_>, installation: &Installation<'_>, goal: Goal, apply: bool) -> Result<bool> {
    let plan = installation.plan(goal)?;
    match goal {
        Goal::Installed { .. } if plan.is_empty() => page.line("  Already installed."),
        Goal::Gone if plan.is_empty() => page.line("  Not installed."),
        Goal::Installed { redact_on_end } => {
            for event in installation.events(redact_on_end) {
                page.line(format_args!("  + {event}: {}", inert(&installation.command()?)));
            }
            if let Some(folder) = installation.mod_folder() {
                let folder = page.path(&text_of(&folder));
                page.line(format_args!("  + a mod that masks what those events cannot: {folder}"));
            }
            if let Some(note) = &installation.hooks.after_install {
                page.line(format_args!("  {note}"));
            }
        }
        Goal::Gone => page.line("  - every hook that runs agentlogs"),
    }
    if apply && !plan.is_empty() {
        plan.apply()?;
        page.line("  Written.");
    }
    Ok(!plan.is_empty())
}

/// Returns whether every agent that is present has working hooks.
fn status(context: &Context, agents: &Agents, format: ListFormat) -> Result<bool> {
    let masker = &context.rule_masker;
    let mut page = Page::new(&context.host);
    let mut rows = Vec::new();
    let mut all_work = true;
    for installation in Installation::of_agents(context, &agents.ids)? {
        let (status, error) = match installation.status(&context.host) {
            Ok(status) => (status, None),
            Err(error) => (Default::default(), Some(masker.name(&format!("{error:#}")))),
        };
        let [problem, warning] =
            [&status.problem, &status.warning].map(|why| why.as_ref().map(|it| masker.name(it)));
        all_work &= status.works() || !installation.is_present;

        let state = if error.is_some() {
            "unknown"
        } else if status.works() {
            "installed"
        } else if status.is_installed {
            "not working"
        } else {
            "not installed"
        };
        let path = masker.path(&installation.path);
        page.line(format_args!("{:<12}  {state:<13}  {}", installation.agent.id, page.path(&path)));
        if let Some(why) = error.as_ref().or(problem.as_ref()) {
            page.line(format_args!("{:14}{}", "", inert(why)));
        } else if status.is_outdated {
            let flag = if status.redacts_on_end { ", with --redact-on-end" } else { "" };
            page.line(format_args!("{:14}this version covers more: install them again{flag}", ""));
        }
        if let Some(why) = &warning {
            page.line(format_args!("{:14}warning: {}", "", inert(why)));
        }
        rows.push(json!({
            "agent": installation.agent.id, "path": path, "present": installation.is_present,
            "installed": error.is_none().then_some(status.is_installed), "error": error,
            "working": status.works(), "problem": problem, "warning": warning, "outdated": status.is_outdated,
        }));
    }
    match format {
        ListFormat::Text => console::print(&page.text)?,
        ListFormat::Json => console::print_json(&json!({"schema": 1, "hooks": rows}))?,
    }
    Ok(all_work)
}
