//! `agentlogs setup`

use anyhow::{Result, ensure};
use clap::Args;

use super::arguments::{Globals, RuleSet};
use super::console;
use super::exit::Exit;
use crate::config::Reach;
use crate::model::{Intent, counted};
use crate::report::setup::{closing, steps};
use crate::setup::{Direction, set_up};

#[derive(Args)]
#[command(after_long_help = "\
It redacts nothing, and is safe to run again.

Examples:
  # See what would protect this machine
  agentlogs setup
  # Set it up
  agentlogs setup --apply
  # Take the hooks and the service out again
  agentlogs setup --undo --apply")]
pub struct Arguments {
    /// Make the changes. Without this, they are only shown
    #[arg(long)]
    apply: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Remove the hooks and the service. Permissions stay
    #[arg(long)]
    undo: bool,
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    ensure!(
        !arguments.apply || arguments.yes || console::is_interactive(),
        "there is no terminal to ask at: add --yes to go on without asking"
    );
    let context = &globals.context(Reach::Protects, RuleSet::Secrets)?;
    let host = &context.host;
    let direction = if arguments.undo { Direction::Undo } else { Direction::Install };
    if !(arguments.apply && arguments.yes) {
        let plan = set_up(context, direction, Intent::OnlyLook)?;
        console::print(&steps(host, &plan))?;
        let may_ask = arguments.apply && plan.changes() > 0;
        if !may_ask || !console::confirm(&format!("Make {}?", counted(plan.changes(), "change")))? {
            console::print(&closing(host, &plan))?;
            return Ok(Exit::found_if(arguments.apply && plan.changes() + plan.unfinished() > 0));
        }
        console::print("\n")?;
    }
    let done = set_up(context, direction, Intent::Apply)?;
    console::print(&(steps(host, &done) + &closing(host, &done)))?;
    Ok(Exit::found_if(done.unfinished() > 0))
}
