//! `agentlogs allow`

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use jiff::civil::Date;
use jiff::{Span, Timestamp, tz::TimeZone};

use super::config::Trust;
use super::session::{Globals, Selection, SelectionOptions, Session};
use super::{Exit, console};
use crate::report::terminal::inert;
use crate::triage::{AllowList, Allowance};

#[derive(Args)]
#[command(after_help = "\
Examples:
  agentlogs allow 3fa9c2d1e0b4 --reason 'test key' --expires 90d
  agentlogs allow 3fa9c2d1e0b4 --rotated
  agentlogs allow --list
  agentlogs allow --remove 3fa9c2d1e0b4")]
pub struct Arguments {
    /// Ids of leaks or exposures, and then any PATH that the audit was given
    #[arg(value_name = "ID", required_unless_present = "list")]
    ids: Vec<String>,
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
    options: SelectionOptions,
}

fn parse_expiry(text: &str) -> Result<Date> {
    let ahead =
        || Timestamp::now().to_zoned_datetime(TimeZone::UTC).date().checked_add(text.parse::<Span>()?);
    text.parse().or_else(|_| ahead()).ok().context("give a date such as 2027-03-01, or a span such as 90d")
}

pub fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let session = Session::new(globals, Trust::All, true)?;
    let mut list = AllowList::load(&session.host.config_folder(), &[])?;
    let is_id = |word: &&String| word.len() == 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (ids, paths): (Vec<_>, Vec<_>) = arguments.ids.iter().partition(is_id);
    let said = if arguments.list {
        listing(&list)
    } else if ids.is_empty() {
        bail!("an id is twelve hex digits, as a report gives it");
    } else if arguments.remove {
        ids.iter().map(|id| remove(&mut list, id)).collect::<Result<_>>()?
    } else {
        let selection = Selection {
            paths: paths.into_iter().map(PathBuf::from).collect(),
            options: arguments.options.clone(),
        };
        add(&session, &mut list, &ids, &selection, arguments)?
    };
    if !arguments.list {
        list.save()?;
    }
    console::print(&said).map(|()| Exit::Clean)
}

fn add(
    session: &Session,
    list: &mut AllowList,
    ids: &[&String],
    selection: &Selection,
    arguments: &Arguments,
) -> Result<String> {
    let findings = session.scan(selection)?;
    let assembly = session.assemble(&findings);
    let reason = arguments.reason.as_ref().map(|reason| assembly.mask.bytes(reason.as_bytes()));
    let mut said = String::new();
    for id in ids {
        let entry = |kind: String| Allowance {
            id: id.to_lowercase(),
            kind,
            hash: None,
            reason: reason.clone(),
            expires: arguments.expires,
            rotated: arguments.rotated,
        };
        match (assembly.entry(id), assembly.exposure(id)) {
            (Some(found), _) => {
                if let (true, Some(file), Some(true)) =
                    (arguments.rotated, &found.leak.env_file, found.leak.current)
                {
                    bail!(
                        "{id} is still the value in {file}, so it has not been rotated. Revoke it, redact, and then replace it there"
                    );
                }
                list.add(entry(found.leak.rule.to_string()), Some(findings.values[found.value].bytes()))?;
                let effect = if arguments.rotated {
                    "no longer fails a run, and is still redacted"
                } else {
                    "will not be reported or redacted"
                };
                said += &format!("{id} ({}) {effect}.\n", inert(&found.leak.title));
            }
            (None, Some(exposure)) => {
                ensure!(!arguments.rotated, "{id} is an exposure, and only a key can be rotated");
                list.add(entry(exposure.check.to_string()), None)?;
                said += &format!("{id} (exposure: {}) will not be reported.\n", exposure.check);
            }
            (None, None) => bail!(
                "nothing has the id `{id}`. Give the same PATH and options as to the audit that reported it"
            ),
        }
    }
    Ok(said)
}

fn remove(list: &mut AllowList, id: &str) -> Result<String> {
    let removed = list.entries.extract_if(.., |entry| entry.id.eq_ignore_ascii_case(id)).count();
    ensure!(removed > 0, "`{id}` is not on the allow list");
    Ok(format!("{id} will be reported again.\n"))
}

fn listing(list: &AllowList) -> String {
    let line = |entry: &Allowance| {
        let expiry = entry
            .expires
            .map(|day| format!("{} {day}", if list.has_expired(entry) { "expired" } else { "until" }));
        let facts = [
            Some(entry.id.clone()),
            Some(entry.kind.clone()),
            entry.rotated.then(|| "rotated".to_owned()),
            expiry,
            entry.reason.clone(),
        ];
        inert(&facts.into_iter().flatten().collect::<Vec<_>>().join("  ")) + "\n"
    };
    if list.entries.is_empty() {
        "Nothing is allowed.\n".to_owned()
    } else {
        list.entries.iter().map(line).collect()
    }
}
