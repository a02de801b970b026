//! `agentlogs review`

use std::io::{self, IsTerminal};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Result, ensure};
use clap::Args;

use super::arguments::{Globals, RuleSet, Targets};
use super::audit::FilterArguments;
use super::console;
use super::exit::Exit;
use super::reporting::{Format, Reporting};
use crate::audit::{self, ReportOptions};
use crate::config::Reach;
use crate::review::{self, ReviewOptions, Session};

#[derive(Args)]
#[command(after_long_help = "\
Keys:
  arrows, j, k  Move                 x  Redact, after showing the plan
  Enter         Open                 g  Group by issuer, project or file
  r             Revoked              /  Search
  a             Allow as test data   ?  Help
  u             Undo                 q  Quit, and print the report

Examples:
  # Every secret that is still to decide
  agentlogs review
  # Only those of one project
  agentlogs review --project shop")]
pub struct Arguments {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    filters: FilterArguments,
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    ensure!(
        console::is_interactive() && io::stdout().is_terminal(),
        "review needs a terminal. For the same list as text, run: agentlogs audit --format table"
    );
    let Targets { paths, narrowing } = &arguments.targets;
    let context = &globals.context(narrowing.reach(paths), RuleSet::WithPii)?;
    let writing = &globals.context(Reach::Writes, RuleSet::WithPii)?;
    let filter = arguments.filters.read(context)?;
    let selection = &arguments.targets.read()?;

    let session = Session::start(ReviewOptions { context, writing, selection, filter: &filter })?;
    let audit = review::run(session, AutoStream::choice(&io::stdout()) != ColorChoice::Never)?;

    let masker = audit.scan.masker.clone();
    let options = ReportOptions { filter, has_pii: true, ..ReportOptions::default() };
    let report = audit::report(context, audit, selection, options)?;
    let reporting = Reporting { format: Format::Text, output: None, all: false };
    reporting.write(context, globals, selection, &masker, &report)?;
    Ok(report.conclusion().into())
}
