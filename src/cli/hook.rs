//! `agentlogs hook`

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::{Value, json};

use super::config::Trust;
use super::session::{Globals, Session};
use super::{Exit, console, redact};
use crate::catalog::Protocol;
use crate::detect::Claim;
use crate::finding::{counted, text_of};
use crate::hook::install::Site;
use crate::hook::{self, Verdict};
use crate::redact::live::LiveMask;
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
        change: Change,
        /// Also redact a conversation's files when it ends
        #[arg(long)]
        redact_on_end: bool,
    },
    /// Take the hooks out again
    Uninstall(Change),
    /// Say where the hooks are installed
    Status(Agents),
    /// Answer one event from an agent. This is what the installed hooks call
    Run {
        #[arg(long, value_name = "ID")]
        agent: String,
    },
}

#[derive(Args)]
struct Change {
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

pub fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let session = || Session::new(globals, Trust::Nothing, false);
    match &arguments.action {
        Action::Install { change, redact_on_end } => edit(&session()?, change, Some(*redact_on_end)),
        Action::Uninstall(change) => edit(&session()?, change, None),
        Action::Status(agents) => status(&session()?, agents),
        Action::Run { agent } => match catch_unwind(AssertUnwindSafe(|| respond(&session()?, agent))) {
            Ok(Ok(answer)) => {
                console::print_raw(format!("{answer}\n").as_bytes()).or(Ok(false)).map(|_| Exit::Clean)
            }
            Ok(Err(error)) => stand_aside(&format!("{error:#}")),
            Err(_) => stand_aside("it crashed"),
        },
    }
}

pub fn is_called_by_agent() -> bool {
    std::env::args_os().collect::<Vec<_>>().windows(2).any(|words| words == ["hook", "run"])
}

/// Lets the agent go on, and says that nothing was checked.
pub fn stand_aside(why: &str) -> Result<Exit> {
    let notice = hook::notice(&console::masked(&format!("nothing was checked, because {why}")));
    console::print_raw(format!("{notice}\n").as_bytes()).or(Ok(false)).map(|_| Exit::Clean)
}

fn respond(session: &Session, agent: &str) -> Result<Value> {
    let hooks = session.catalog.agent(agent)?.hooks.as_ref().context("that agent has no hooks")?;
    // One value, without waiting for an end of input that some agents never send.
    let event = Value::deserialize(&mut serde_json::Deserializer::from_reader(std::io::stdin().lock()))
        .map_err(|_| anyhow!("the event is not JSON"))?;
    // Cursor also runs Claude Code's hooks, with events of its own.
    if hooks.protocol != Protocol::Cursor && event.get("cursor_version").is_some() {
        return Ok(json!({}));
    }
    let moment = *event["hook_event_name"]
        .as_str()
        .and_then(|name| hooks.events.get(name))
        .context("the event is of an unknown kind")?;
    let is_wanted = |claim: &Claim| session.is_worth_masking(claim);
    match hook::judge(
        &session.host,
        &session.detector,
        &mut LiveMask::new(&session.detector, &is_wanted),
        moment,
        &event,
    )? {
        Verdict::Redact { mut paths } => {
            paths.extend(hooks.shared.iter().flat_map(|template| session.host.find(template)));
            Ok(match if paths.is_empty() { 0 } else { redact::quietly(session, paths)? } {
                0 => json!({}),
                left => hook::notice(&format!(
                    "{} of secrets stayed in this conversation: see `agentlogs redact`",
                    counted(left, "copy")
                )),
            })
        }
        verdict => Ok(hook::answer(hooks.protocol, moment, verdict)),
    }
}

fn sites<'a>(session: &'a Session, agents: &Agents) -> Result<Vec<Site<'a>>> {
    let named = |id: &String| {
        Site::of(&session.host, session.catalog.agent(id)?)
            .with_context(|| format!("there are no hooks for `{id}`"))
    };
    match agents.ids.as_slice() {
        [] => Ok(session.catalog.agents.iter().filter_map(|agent| Site::of(&session.host, agent)).collect()),
        ids => ids.iter().map(named).collect(),
    }
}

/// `install`: whether to redact when a conversation ends, or `None` to uninstall.
fn edit(session: &Session, change: &Change, install: Option<bool>) -> Result<Exit> {
    let program = std::env::current_exe()?;
    let mut sites = sites(session, &change.agents)?;
    sites.retain(|site| site.is_present || !change.agents.ids.is_empty());
    ensure!(
        !sites.is_empty() || install.is_none(),
        "none of the agents that have hooks was found: name one with --agent"
    );
    let (mut page, mut pending, mut failed) = (Page::new(&session.host), false, false);
    for site in sites {
        page.heading(format_args!("{}  {}", site.agent.name, page.path(&text_of(&site.path))));
        let mut edit_site = || {
            let old = site.read()?;
            let new = match install {
                Some(redact_on_end) => Some(site.with(old.as_deref(), &program, redact_on_end)?),
                None => site.without(old.as_deref())?,
            };
            match install {
                _ if new == old => {
                    page.line(if install.is_some() { "  Already installed." } else { "  Not installed." });
                    return Ok(());
                }
                Some(redact_on_end) => site.events(redact_on_end).for_each(|event| {
                    page.line(format_args!("  + {event}: {}", inert(&site.command(&program))))
                }),
                None => page.line("  - every hook that runs agentlogs"),
            }
            site.hooks
                .after_install
                .iter()
                .filter(|_| install.is_some())
                .for_each(|note| page.line(format_args!("  {note}")));
            pending |= !change.apply;
            if change.apply { site.write(new.as_deref()).map(|()| page.line("  Written.")) } else { Ok(()) }
        };
        if let Err(error) = edit_site() {
            failed = true;
            page.line(format_args!("  Left alone: {}", console::masked(&format!("{error:#}"))));
        }
    }
    if pending {
        page.line("\nNothing was changed. Add --apply to carry this out.");
    }
    console::print(&page.text)?;
    Ok(if failed { Exit::Usage } else { Exit::Clean })
}

fn status(session: &Session, agents: &Agents) -> Result<Exit> {
    let mut page = Page::new(&session.host);
    for site in sites(session, agents)? {
        let state = match site.read().and_then(|text| site.is_installed(text.as_deref())) {
            Ok(true) => "installed".to_owned(),
            Ok(false) => "not installed".to_owned(),
            Err(error) => format!("unknown ({})", console::masked(&format!("{error:#}"))),
        };
        page.line(format_args!("{:<12}  {state:<13}  {}", site.agent.id, page.path(&text_of(&site.path))));
    }
    console::print(&page.text).map(|()| Exit::Clean)
}
