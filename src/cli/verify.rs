//! `agentlogs verify`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::arguments::{Globals, RuleSet, Targets};
use super::console;
use super::exit::Exit;
use super::reporting::{Format, Reporting};
use crate::audit::{self, Filter, ReportOptions};
use crate::model::counted;
use crate::report::checks;
use crate::triage::IdQuery;
use crate::verify::{VerifyOptions, plan_checks};

#[derive(Args)]
#[command(after_long_help = "\
Examples:
  # See which key would go to which host
  agentlogs verify
  # Ask the issuers, after asking you
  agentlogs verify --apply
  # Confirm that one key is revoked
  agentlogs verify --apply --leak 3fa9c2d1e0b4")]
pub struct Arguments {
    #[command(flatten)]
    targets: Targets,
    /// Send the keys. No other command opens a connection
    #[arg(long)]
    apply: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Only this key, even if it is known to be dead (repeatable)
    #[arg(long = "leak", value_name = "ID")]
    leaks: Vec<IdQuery>,
    /// Only what this rule finds (repeatable)
    #[arg(long = "rule", value_name = "ID")]
    rules: Vec<String>,
    /// Only what has leaked in this project, by its folder or its name (repeatable)
    #[arg(long = "project", value_name = "DIR")]
    projects: Vec<PathBuf>,
    /// Of the report that follows the answers. Without --apply, json gives the plan
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// List every finding in the text report
    #[arg(long)]
    all: bool,
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    ensure!(
        !arguments.apply || arguments.yes || console::is_interactive(),
        "there is no terminal to ask at: add --yes to go on without asking"
    );
    let Targets { paths, narrowing } = &arguments.targets;
    let context = &globals.context(narrowing.reach(paths), RuleSet::WithPii)?;
    let selection = narrowing.read_with_piped(paths)?;
    let options = VerifyOptions {
        leaks: arguments.leaks.clone(),
        rules: arguments.rules.clone(),
        projects: arguments.projects.clone(),
    };
    let verification = plan_checks(context, &selection, &options)?;
    let (plan, count) = (&verification.plan, verification.plan.checks.len());

    if !arguments.apply {
        let unread = verification.audit.coverage().unread;
        console::warn(&unread);
        return match arguments.format {
            Format::Json => console::print_json(&json!({
                "schema": 1, "applied": false, "checks": plan.checks, "not_tried": plan.not_tried,
                "unread": unread,
            })),
            _ if count == 0 => console::print(&checks::plan(plan, &context.host)),
            _ => console::print(
                &(checks::plan(plan, &context.host) + "Nothing was sent. Add --apply to send them.\n"),
            ),
        }
        .map(|()| Exit::Clean);
    }
    // Standard output is a program's, unless the report is for a person.
    let say = if arguments.format == Format::Text { console::print } else { console::print_aside };
    say(&checks::plan(plan, &context.host))?;
    if count > 0 && !arguments.yes && !console::confirm(&format!("Send {}?", counted(count, "key")))? {
        return console::print_aside("Nothing was sent.\n").map(|()| Exit::Clean);
    }
    let counter = console::counter(count, "keys");
    let verified = verification.send(context, &|| counter.inc(1));
    counter.finish_and_clear();
    let verified = verified?;
    say(&checks::answers(&verified.answers, &context.host))?;

    let filter = Filter { rules: options.rules, projects: options.projects, ..Filter::default() };
    let options = ReportOptions { filter, has_pii: true, ..ReportOptions::default() };
    let scan = verified.audit.scan.clone();
    let report = audit::report(context, verified.audit, &selection, options)?;
    Reporting { format: arguments.format, output: None, all: arguments.all }.write(
        context,
        globals,
        &selection,
        &scan.masker,
        &report,
    )?;
    Ok(report.conclusion().into())
}
