//! `agentlogs harden`

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::arguments::{Globals, ListFormat, RuleSet, intent};
use super::console;
use super::exit::Exit;
use crate::config::Reach;
use crate::exposure::harden::{Exclusion, HardenOptions, harden};
use crate::model::counted;
use crate::report::terminal::{Page, inert};
use crate::scan::Selection;

#[derive(Args)]
#[command(after_long_help = "\
Examples:
  # See the plan
  agentlogs harden
  # Keep other accounts out
  agentlogs harden --apply
  # And keep the logs out of Time Machine
  agentlogs harden --exclude time-machine --apply")]
pub struct Arguments {
    /// Only the stores in these folders [default: every agent's]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this agent's stores (repeatable)
    #[arg(long = "agent", value_name = "ID")]
    agents: Vec<String>,
    /// Also keep the stores out of this, and so out of its backups (repeatable)
    #[arg(long = "exclude", value_enum, value_name = "WHAT", ignore_case = true, value_delimiter = ',')]
    exclusions: Vec<Exclusion>,
    /// Also have Claude Code and Cursor's CLI refuse to read .env files, by their own rules
    #[arg(long)]
    deny_env: bool,
    /// Make the changes. Without this, only the plan is shown
    #[arg(long)]
    apply: bool,
    /// Accepted as for redact. Nothing is asked, because every change can be undone
    #[arg(long, short, hide = true)]
    yes: bool,
    #[arg(long, value_enum, default_value_t)]
    format: ListFormat,
}

impl ValueEnum for Exclusion {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::TimeMachine, Self::Git, Self::Dropbox, Self::Nextcloud, Self::Syncthing, Self::CacheTag]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::TimeMachine => PossibleValue::new("time-machine"),
            Self::Git => PossibleValue::new("git"),
            Self::Dropbox => PossibleValue::new("dropbox"),
            Self::Nextcloud => PossibleValue::new("nextcloud"),
            Self::Syncthing => PossibleValue::new("syncthing"),
            Self::CacheTag => PossibleValue::new("CACHEDIR.TAG")
                .alias("cachedir")
                .help("Honoured by Déjà Dup, and by restic and borg with --exclude-caches"),
        })
    }
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let context = &globals.context(Reach::Writes, RuleSet::Secrets)?;
    let selection = Selection { agents: arguments.agents.clone(), ..Selection::of(arguments.paths.clone()) };
    let options = HardenOptions { exclusions: arguments.exclusions.clone(), denies_env: arguments.deny_env };
    let hardened = harden(context, &selection, &options, intent(arguments.apply))?;
    let exit = Exit::found_if(hardened.steps.iter().any(|step| step.failed.is_some()));
    if arguments.format == ListFormat::Json {
        let document = json!({"schema": 1, "applied": arguments.apply, "changes": hardened.steps, "exposures": hardened.open});
        return console::print_json(&document).map(|()| exit);
    }

    let mut page = Page::new(&context.host);
    page.heading(match (hardened.steps.len(), arguments.apply) {
        (0, _) => "Nothing to change".to_owned(),
        (count, true) => format!("Making {}", counted(count, "change")),
        (count, false) => format!("Plan: {}", counted(count, "change")),
    });
    for step in &hardened.steps {
        page.line(format_args!("  {}", inert(&step.action)));
        match &step.failed {
            None => page.detail("undo", &step.undo),
            Some(why) => page.detail("failed", why),
        }
    }
    for warning in arguments.exclusions.iter().map(|exclusion| exclusion.warning()).collect::<BTreeSet<_>>() {
        page.line(format_args!("\n{warning}"));
    }

    let is_settled = arguments.apply || hardened.steps.is_empty();
    if !hardened.open.is_empty() {
        page.heading(if is_settled { "Still exposed" } else { "Also exposed" });
    }
    for exposure in &hardened.open {
        page.line(format_args!("  {}: {}", page.path(&exposure.path), inert(&exposure.message)));
        page.detail("fix", &exposure.fix);
    }
    if !is_settled {
        page.line("\nNothing was changed. Add --apply to carry this out.");
    }
    console::print(&page.text).map(|()| exit)
}
