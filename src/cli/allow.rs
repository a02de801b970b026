//! `agentlogs allow`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::civil::Date;
use jiff::{Span, Timestamp, tz::TimeZone};

use super::arguments::{CommitRange, Globals, Narrowing, RuleSet};
use super::console;
use super::exit::Exit;
use crate::audit::allow::{self, AllowOptions};
use crate::audit::{self, Found, KnownLeak, LeakDetail};
use crate::report::terminal::inert;
use crate::scan::ScanRequest;
use crate::triage::{Allowance, Decisions, IdQuery};

#[derive(Args)]
#[command(after_long_help = "\
Examples:
  agentlogs allow 3fa9c2d1e0b4 --reason 'test key' --expires 90d
  agentlogs allow 3fa9c2d1e0b4 --rotated
  agentlogs allow --rule session-cookie --rotated
  agentlogs allow --list
  agentlogs allow --remove 3fa9c2d1e0b4")]
pub struct Arguments {
    /// Ids of leaks or exposures, or their starts, and then any PATH that the audit was given
    #[arg(value_name = "ID", required_unless_present_any = ["list", "rules"])]
    ids: Vec<String>,
    /// Every value that this rule has found so far, and no later one (repeatable)
    #[arg(long = "rule", value_name = "ID", conflicts_with_all = ["list", "remove"])]
    rules: Vec<String>,
    /// Why, for whoever reads the list
    #[arg(long)]
    reason: Option<String>,
    /// The last day on which it holds: a date (2027-03-01) or a span (90d)
    #[arg(long, value_name = "WHEN", value_parser = parse_expiry)]
    expires: Option<Date>,
    /// The key has been revoked: it no longer fails a run, and is still redacted
    #[arg(long)]
    rotated: bool,
    /// List what is allowed
    #[arg(long, conflicts_with_all = ["ids", "remove"])]
    list: bool,
    /// Report these again
    #[arg(long, alias = "undo")]
    remove: bool,
    #[command(flatten)]
    narrowing: Narrowing,
    #[command(flatten)]
    range: CommitRange,
}

fn parse_expiry(text: &str) -> Result<Date> {
    let ahead =
        || Timestamp::now().to_zoned_datetime(TimeZone::UTC).date().checked_add(text.parse::<Span>()?);
    text.parse().or_else(|_| ahead()).ok().context("give a date such as 2027-03-01, or a span such as 90d")
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let (ids, paths) = ids_and_paths(&arguments.ids);
    let context = &globals.context(arguments.narrowing.reach(&paths), RuleSet::WithPii)?;
    if arguments.list {
        return console::print(&listing(&allow::listed(&Decisions::load(context)?))).map(|()| Exit::Clean);
    }
    ensure!(
        !ids.is_empty() || !arguments.rules.is_empty(),
        "an id is twelve hex digits, as a report gives it"
    );
    allow::check_policy(context)?;
    context.check_rules(&arguments.rules)?;
    let request = ScanRequest::of(&arguments.range.add_to(arguments.narrowing.read_with_piped(&paths)?));
    let audit = audit::audit(context, request, &LeakDetail::default())?;
    if arguments.remove {
        let undone = allow::disallow(context, &audit, &ids)?;
        let said: String = undone.iter().map(|id| format!("{id} will be reported again.\n")).collect();
        return console::print(&said).map(|()| Exit::Clean);
    }
    let options = AllowOptions {
        reason: arguments.reason.clone(),
        expires: arguments.expires,
        rotated: arguments.rotated,
    };
    let mut findings: Vec<Found<'_>> =
        ids.iter().map(|id| audit.lookup(context, id)).collect::<Result<_>>()?;
    let (of_rules, still_in_use) = allow::undecided_of_rules(&audit, &arguments.rules, &options);
    findings.extend(of_rules.into_iter().map(Found::Leak));
    allow::allow(context, &audit, &findings, &options)?;
    console::print(&outcome(&findings, &still_in_use, &options)).map(|()| Exit::Clean)
}

/// A folder may be called `cafe` or `2026`, so the start of an id counts as one only if no file has that name.
fn ids_and_paths(words: &[String]) -> (Vec<IdQuery>, Vec<PathBuf>) {
    let (mut ids, mut paths) = (Vec::new(), Vec::new());
    for word in words {
        match word.parse::<IdQuery>() {
            Ok(id) if id.is_whole() || !Path::new(word).exists() => ids.push(id),
            _ => paths.push(word.into()),
        }
    }
    (ids, paths)
}

fn outcome(findings: &[Found<'_>], still_in_use: &[KnownLeak<'_>], options: &AllowOptions) -> String {
    let mut said: String = findings.iter().map(|found| effect(found, options)).collect();
    for KnownLeak { leak, .. } in still_in_use {
        let file = inert(leak.env_file.as_deref().unwrap_or_default());
        said += &format!("{} was not marked: it is still the value in {file}.\n", leak.id);
    }
    if said.is_empty() { "That rule has found nothing that is still open.\n".to_owned() } else { said }
}

fn effect(found: &Found<'_>, options: &AllowOptions) -> String {
    match found {
        Found::Leak(KnownLeak { leak, .. }) if leak.occurrences.is_empty() => {
            format!("{} ({}) is no longer listed as one to revoke.\n", leak.id, inert(&leak.title))
        }
        Found::Leak(KnownLeak { leak, .. }) if options.rotated => {
            format!("{} ({}) no longer fails a run, and is still redacted.\n", leak.id, inert(&leak.title))
        }
        Found::Leak(KnownLeak { leak, .. }) => {
            format!("{} ({}) will not be reported or redacted.\n", leak.id, inert(&leak.title))
        }
        Found::Exposure(exposure) => {
            format!("{} (exposure: {}) will not be reported.\n", exposure.id, exposure.check)
        }
    }
}

fn listing(allowances: &[Allowance]) -> String {
    if allowances.is_empty() {
        return "Nothing is allowed.\n".to_owned();
    }
    allowances.iter().map(line).collect()
}

fn line(allowance: &Allowance) -> String {
    let mut facts = vec![allowance.id.clone(), allowance.kind.clone()];
    if allowance.rotated {
        facts.push("rotated".to_owned());
    }
    if let Some(day) = allowance.expires {
        let word = if allowance.has_expired(Timestamp::now()) { "expired" } else { "until" };
        facts.push(format!("{word} {day}"));
    }
    facts.extend(allowance.reason.clone());
    inert(&facts.join("  ")) + "\n"
}
