//! `agentlogs find`

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::arguments::{Globals, ListFormat, RuleSet};
use super::console;
use super::exit::Exit;
use crate::audit::find::{FindResult, Sought, Whereabouts, find};
use crate::config::Reach;
use crate::host::Host;
use crate::model::{Secret, counted};
use crate::report::terminal::Page;
use crate::report::text::{describe, paths};

#[derive(Args)]
#[command(after_help = "\
With no hash, the value is read from a hidden prompt, or one a line from standard input.
Exit 1 if it is in a log or in the record of removed secrets, 0 if not, and 3 if not but something could not be read or compared.")]
pub struct Arguments {
    /// The value's SHA-256, in hex (repeatable)
    #[arg(long, value_name = "HEX", value_parser = parse_hash)]
    sha256: Vec<[u8; 32]>,
    /// The value's fingerprint under the team's key (repeatable)
    #[arg(long, value_name = "HEX", value_parser = parse_hash)]
    fingerprint: Vec<[u8; 32]>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListFormat,
}

fn parse_hash(text: &str) -> Result<[u8; 32]> {
    hex::FromHex::from_hex(text.trim()).ok().context("give 64 hex digits")
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let by_sha256 = arguments.sha256.iter().copied().map(Sought::Sha256);
    let mut sought: Vec<Sought> =
        by_sha256.chain(arguments.fingerprint.iter().copied().map(Sought::Fingerprint)).collect();
    let has_hashes = !sought.is_empty();
    // The hash may be of an email address, which only its rule would recognise.
    let context = &globals.context(
        Reach::Reads { paths: Vec::new(), has_asked_values: true },
        RuleSet::with_pii_if(has_hashes),
    )?;
    if !has_hashes {
        let values = console::read_values()?;
        sought.extend(values.iter().map(|value| Sought::Value(Secret::new(value.trim().as_bytes()))));
    }
    let found = find(context, &sought)?;
    match arguments.format {
        ListFormat::Text => console::print(&text(&context.host, &found, has_hashes))?,
        ListFormat::Json => console::print_json(&json!({
            "schema": 1,
            "host": context.host.name(),
            "user": context.host.user(),
            "files": found.coverage.files,
            "only_recognised_values": has_hashes,
            "answers": found.answers,
            "unread": found.coverage.unread,
        }))?,
    }
    Ok(found.conclusion().into())
}

fn text(host: &Host, found: &FindResult, has_hashes: bool) -> String {
    let mut page = Page::new(host);
    for (number, answer) in (1..).zip(&found.answers) {
        let Whereabouts { by, leaks, removed, not_compared, .. } = answer;
        let subject =
            if found.answers.len() > 1 { format!("{number}. The {by}") } else { format!("The {by}") };
        page.heading(match (leaks.is_empty(), removed.is_empty()) {
            (false, _) => format!("{subject} is in the logs"),
            (true, false) => {
                format!("{subject} has been in the logs, and is in the record of removed secrets")
            }
            (true, true) if *not_compared > 0 => format!(
                "{subject} was not found in {}, but may be in the record of removed secrets",
                counted(found.coverage.files, "file")
            ),
            (true, true) => format!(
                "{subject} was not found in {}, nor in the record of removed secrets",
                counted(found.coverage.files, "file")
            ),
        });
        for leak in if leaks.is_empty() { removed } else { leaks } {
            page.line("");
            describe(&mut page, leak, false);
        }
        if *not_compared > 0 {
            page.line(format_args!(
                "  {} in the record could not be compared with it.",
                counted(not_compared, "removed secret")
            ));
        }
    }
    if has_hashes {
        page.line("\nA hash cannot be searched for. It matches only a value that a rule recognised, or that is in a .env or credential file.");
    }
    paths(&mut page, "Not read, so it may be there too", &found.coverage.unread, usize::MAX);
    page.text
}
