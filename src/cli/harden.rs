//! `agentlogs harden`

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::config::Trust;
use super::session::{Globals, Selection, SelectionOptions, Session};
use super::{Exit, console};
use crate::exposure::harden::{self, Exclusion};
use crate::exposure::{self};
use crate::finding::{Check, counted};
use crate::report::terminal::{Page, inert};
use crate::scan::Mask;

#[derive(Args)]
#[command(after_help = "\
Examples:
  agentlogs harden                                      See the plan
  agentlogs harden --apply                              Keep other accounts out
  agentlogs harden --exclude time-machine --apply       And keep the logs out of Time Machine")]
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
    /// Make the changes
    #[arg(long)]
    apply: bool,
    /// Accepted as for redact. Nothing is asked, because every change can be undone
    #[arg(long, short, hide = true)]
    yes: bool,
}

pub fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let session = Session::new(globals, Trust::Narrowing, false)?;
    let host = &session.host;
    let options = SelectionOptions {
        agents: arguments.agents.clone(),
        transcripts_only: true,
        ..SelectionOptions::default()
    };
    // A scan, because only transcripts say which projects hold more of them.
    let findings = session.scan(&Selection { paths: arguments.paths.clone(), options })?;
    let survey = || exposure::survey(host, &findings.inventory, &mut BTreeSet::new());
    let changes = harden::plan(host, &findings.inventory, &survey(), &arguments.exclusions)?;
    let mask = Mask::new(&session.detector, &findings.values);
    let masked = |text: &str| inert(&mask.bytes(text.as_bytes()));

    let (mut page, mut failed) = (Page::new(host), false);
    page.heading(match (changes.len(), arguments.apply) {
        (0, _) => "Nothing to change".to_owned(),
        (count, true) => format!("Making {}", counted(count, "change")),
        (count, false) => format!("Plan: {}", counted(count, "change")),
    });
    for change in &changes {
        let (action, undo) = change.describe();
        page.line(format_args!("  {}", masked(&action)));
        match if arguments.apply { change.apply(host) } else { Ok(()) } {
            Ok(()) => page.detail("undo", &masked(&undo)),
            Err(error) => {
                failed = true;
                page.detail("failed", &masked(&format!("{error:#}")));
            }
        }
    }
    let warnings: BTreeSet<&str> = arguments.exclusions.iter().map(|exclusion| exclusion.warning()).collect();
    warnings.into_iter().for_each(|warning| page.line(format_args!("\n{warning}")));

    let is_settled = arguments.apply || changes.is_empty();
    let open: Vec<_> = survey()
        .into_iter()
        .filter(|reach| reach.certain && (is_settled || reach.check != Check::Permissions))
        .collect();
    if !open.is_empty() {
        page.heading(if is_settled { "Still exposed" } else { "Also exposed" });
    }
    for exposure in open.iter().map(|reach| reach.exposure(host, 0, &mask)) {
        page.line(format_args!("  {}: {}", page.path(&exposure.path), inert(&exposure.message)));
        page.detail("fix", &exposure.fix);
    }
    if !is_settled {
        page.line("\nNothing was changed. Add --apply to carry this out.");
    }
    console::print(&page.text)?;
    Ok(if failed { Exit::Found } else { Exit::Clean })
}
