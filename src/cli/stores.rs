//! `agentlogs stores`

use anyhow::Result;
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use owo_colors::OwoColorize;
use serde::Serialize;

use super::config::Trust;
use super::session::{Globals, Selection, SelectionOptions, Session};
use super::{Exit, console};
use crate::catalog::{Agent, Evidence, Role};
use crate::exposure::kept_days;
use crate::finding::{Text, Unread, counted, text_of};
use crate::report::terminal::{Page, day, inert, size};
use crate::report::text::paths;
use crate::scan::Mask;

#[derive(Args)]
pub struct Arguments {
    /// Only this agent (repeatable)
    #[arg(long = "agent", value_name = "ID")]
    agents: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Listing,
    /// List every agent that is known and where it is looked for, as a Markdown table
    #[arg(long, conflicts_with = "format")]
    all: bool,
    /// Exit 3 if there is no transcript
    #[arg(long)]
    require_stores: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Listing {
    #[default]
    Text,
    Json,
}

#[derive(Serialize)]
struct Row {
    agent: Text,
    path: Text,
    /// The path or variable that led to it.
    found_as: Text,
    files: usize,
    bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    oldest: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    newest: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retention: Option<String>,
    encrypted: bool,
}

pub fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let session = Session::new(globals, Trust::All, false)?;
    if arguments.all {
        return console::print(&table(&session.catalog.agents)).map(|()| Exit::Clean);
    }
    let options = SelectionOptions { agents: arguments.agents.clone(), ..SelectionOptions::default() };
    let inventory = session.walk(&Selection { paths: Vec::new(), options })?.inventory;
    let mask = Mask::new(&session.detector, []);
    let rows = inventory.by_store().into_iter().filter_map(|(store, files)| {
        let files: Vec<_> = files
            .into_iter()
            .map(|index| &inventory.files[index])
            .filter(|file| file.role != Role::Credential)
            .collect();
        let times = files
            .iter()
            .filter(|file| file.is_transcript())
            .filter_map(|file| Timestamp::from_second(file.modified).ok());
        Some(Row {
            agent: files.first()?.agent?.id.clone(),
            path: mask.text(&text_of(&store.path)),
            found_as: mask.text(&store.found_as.as_str().into()),
            files: files.len(),
            bytes: files.iter().map(|file| file.size).sum(),
            oldest: times.clone().min(),
            newest: times.clone().max(),
            retention: kept_days(store)
                .filter(|_| times.count() > 0)
                .map(|days| days.map_or("for ever".to_owned(), |days| counted(days, "day"))),
            encrypted: files.iter().any(|file| file.role == Role::Encrypted),
        })
    });
    let rows: Vec<Row> = rows.collect();
    let unread: Vec<_> = inventory
        .unread
        .iter()
        .map(|item| Unread { path: mask.text(&item.path), reason: item.reason.clone() })
        .collect();
    match arguments.format {
        Listing::Json => {
            console::print_json(&serde_json::json!({"schema": 1, "stores": rows, "unread": unread}))?
        }
        Listing::Text => console::print(&text(&session, &rows, &unread))?,
    }
    let lacks_stores = arguments.require_stores && !inventory.files.iter().any(|file| file.is_transcript());
    Ok(if lacks_stores || !unread.is_empty() { Exit::Incomplete } else { Exit::Clean })
}

fn text(session: &Session, rows: &[Row], unread: &[Unread]) -> String {
    let mut page = Page::new(&session.host);
    if rows.is_empty() {
        let home = inert(&text_of(&session.host.home));
        page.line(format_args!(
            "No agent's logs were found under {home}. `agentlogs stores --all` lists where we looked."
        ));
    }
    for row in rows {
        let path = page.path(&row.path);
        let why =
            if *row.found_as == path { String::new() } else { format!("  from {}", inert(&row.found_as)) };
        page.line(format_args!("{}  {path}{}", format!("{:<16}", inert(&row.agent)).bold(), why.dimmed()));
        let ages =
            row.oldest.zip(row.newest).map(|(oldest, newest)| format!("{} to {}", day(oldest), day(newest)));
        let kept = row.retention.as_ref().map(|period| format!("kept {period}"));
        let encrypted = row.encrypted.then(|| "encrypted files cannot be scanned".to_owned());
        let facts: Vec<String> =
            [Some(counted(row.files, "file")), Some(size(row.bytes)), ages, kept, encrypted]
                .into_iter()
                .flatten()
                .collect();
        page.line(format_args!("{:18}{}", "", facts.join(", ")));
    }
    paths(&mut page, "Not read", unread, usize::MAX);
    page.text
}

/// The table in `docs/agents.md`.
fn table(agents: &[Agent]) -> String {
    let row = |agent: &Agent| {
        let evidence = match agent.evidence {
            Evidence::Client => format!("real client {}", agent.tried.as_deref().unwrap_or_default()),
            Evidence::Sample => "real sample".to_owned(),
            Evidence::Documentation => "documentation only".to_owned(),
        };
        let roots =
            agent.roots.iter().filter(|root| root.rest() != Role::Credential).flat_map(|root| &root.paths);
        let roots: Vec<String> = roots.map(|path| format!("`{path}`")).collect();
        inert(&format!("| {} | `{}` | {evidence} | {} |", agent.name, agent.id, roots.join(", "))) + "\n"
    };
    format!(
        "| Agent | Id | Evidence | Where |\n|---|---|---|---|\n{}",
        agents.iter().map(row).collect::<String>()
    )
}
