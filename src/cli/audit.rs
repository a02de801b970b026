//! `agentlogs audit`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::arguments::{CommitRange, Globals, RuleSet, Targets};
use super::console;
use super::exit::Exit;
use super::reporting::{Format, Reporting};
use crate::audit::{self, Filter, LeakDetail, ReportOptions};
use crate::config;
use crate::host::{Host, files};
use crate::model::FailOn;
use crate::scan::ScanRequest;
use crate::triage::Baseline;

const LEVELS: [&str; 5] = ["low", "medium", "high", "critical", "never"];

#[derive(Args)]
#[command(after_long_help = "\
Examples:
  # Every agent's logs
  agentlogs audit
  # One agent, the last week
  agentlogs audit --agent codex --since 7d
  # What is still in use, a line each
  agentlogs audit --in-use --format table
  # A mounted backup
  agentlogs audit --home /mnt/backup/ann
  # Also what a push would publish
  agentlogs audit . --commits origin/main..HEAD
  # Standard input
  git diff | agentlogs audit -
  # For a CI job
  agentlogs audit . --transcripts-only --format sarif -o agentlogs.sarif")]
pub struct Arguments {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    range: CommitRange,
    /// What kind of report to write
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Write the report to a file that only you can read
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit 1 if a finding is at least this severe [default: high]
    #[arg(long, value_parser = level(&LEVELS), value_name = "LEVEL", ignore_case = true)]
    fail_on: Option<FailOn>,
    /// Exit 3 if no transcript was read
    #[arg(long, hide_short_help = true)]
    require_stores: bool,
    /// An earlier JSON report: what it lists no longer fails
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    baseline: Option<PathBuf>,
    /// Put whole values in a text or JSON report
    #[arg(long, hide_short_help = true)]
    reveal: bool,
    /// Do not look for personal data
    #[arg(long)]
    no_pii: bool,
    /// List every finding, and not only one screen
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    filters: FilterArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Count and list only some leaks")]
pub(super) struct FilterArguments {
    /// Those of this rule (repeatable)
    #[arg(long = "rule", value_name = "ID")]
    rules: Vec<String>,
    /// Those of this project, by its folder or its name
    #[arg(long = "project", value_name = "DIR")]
    projects: Vec<PathBuf>,
    /// Those that are at least this severe
    #[arg(long, value_parser = level(&LEVELS[..4]), value_name = "LEVEL", ignore_case = true)]
    min_severity: Option<FailOn>,
    /// Those still in a .env or credential file
    #[arg(long)]
    in_use: bool,
}

impl FilterArguments {
    pub(super) fn read(&self, context: &config::Context) -> Result<Filter> {
        context.check_rules(&self.rules)?;
        Ok(Filter {
            rules: self.rules.clone(),
            projects: self.projects.clone(),
            min_severity: self.min_severity.and_then(FailOn::least),
            in_use: self.in_use,
        })
    }
}

fn level(names: &'static [&'static str]) -> impl TypedValueParser<Value = FailOn> {
    PossibleValuesParser::new(names).try_map(FailOn::try_from)
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    ensure!(
        !arguments.reveal || matches!(arguments.format, Format::Text | Format::Json),
        "--reveal works only with text and JSON reports"
    );
    let Targets { paths, narrowing } = &arguments.targets;
    let context = &globals.context(narrowing.reach(paths), RuleSet::with_pii_if(!arguments.no_pii))?;
    let options = ReportOptions {
        filter: arguments.filters.read(context)?,
        baseline: arguments.baseline.as_deref().map(Baseline::load).transpose()?,
        fail_on: arguments.fail_on,
        has_pii: !arguments.no_pii,
    };
    let selection = arguments.range.add_to(narrowing.read_with_piped(paths)?);
    let detail = LeakDetail { reveals: arguments.reveal, ..LeakDetail::default() };
    let audit = audit::audit(context, ScanRequest::of(&selection), &detail)?;
    let scan = audit.scan.clone();
    let output = arguments.output.as_deref().map(|path| destination(&context.host, path)).transpose()?;
    if let Some(path) = &output {
        audit::check_destination(context, &scan, path).with_context(|| format!("-o {}", path.display()))?;
    }
    let lacks_stores = arguments.require_stores && !scan.inventory.has_transcripts();
    let report = audit::report(context, audit, &selection, options)?;
    let reporting = Reporting { format: arguments.format, output: output.as_deref(), all: arguments.all };
    reporting.write(context, globals, &selection, &scan.masker, &report)?;
    if lacks_stores {
        console::complain(["error: no transcript was read, and --require-stores was given".to_owned()]);
    }
    Ok(Exit::from(report.conclusion()).incomplete_if(lacks_stores))
}

/// A scheduler such as launchd starts the program without a shell, which would expand `~` and make the folders.
fn destination(host: &Host, path: &Path) -> Result<PathBuf> {
    let Ok(in_home) = path.strip_prefix("~") else { return Ok(path.to_owned()) };
    ensure!(
        !host.foreign,
        "-o {}: with --home, `~` could mean either home: give the whole path",
        path.display()
    );
    let path = host.home.join(in_home);
    files::create_private_folder(path.parent().unwrap_or(&host.home))?;
    Ok(path)
}
