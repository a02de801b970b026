//! `agentlogs stores`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use owo_colors::OwoColorize;

use super::arguments::{Globals, ListFormat, RuleSet};
use super::console;
use super::exit::Exit;
use crate::audit::stores;
use crate::catalog::{Agent, Provenance, Role};
use crate::config::Reach;
use crate::host::Host;
use crate::model::{ConversationListing, Remark, StoreListing, counted, text_of};
use crate::report::terminal::{Page, clipped, day, inert, size};
use crate::report::text::paths;
use crate::scan::Selection;

#[derive(Args)]
pub struct Arguments {
    /// Only this agent (repeatable)
    #[arg(long = "agent", value_name = "ID")]
    agents: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: ListFormat,
    /// List every agent that is known and where it is looked for, as a Markdown table
    #[arg(long, conflicts_with = "format")]
    all: bool,
    /// List each conversation, with its id, project, dates and masked title
    #[arg(long, conflicts_with = "all")]
    conversations: bool,
    /// Only the conversations of this project, by its folder or its name (repeatable)
    #[arg(long = "project", value_name = "DIR", requires = "conversations")]
    projects: Vec<PathBuf>,
    /// Exit 3 if there is no transcript
    #[arg(long, hide_short_help = true)]
    require_stores: bool,
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let reach = Reach::Reads { paths: Vec::new(), has_asked_values: false };
    let context = &globals.context(reach, RuleSet::with_pii_if(arguments.conversations))?;
    let selection = Selection { agents: arguments.agents.clone(), ..Selection::default() };
    if arguments.conversations {
        let (listings, coverage) = stores::conversations(context, &selection, &arguments.projects)?;
        match arguments.format {
            ListFormat::Json => console::print_json(
                &serde_json::json!({"schema": 1, "conversations": listings, "unread": coverage.unread}),
            )?,
            ListFormat::Text => console::print(&conversations(&context.host, &listings, &coverage.unread))?,
        }
        return Ok(Exit::from(coverage.conclude(false))
            .incomplete_if(arguments.require_stores && listings.is_empty()));
    }
    if arguments.all {
        let rows: String = context.catalog.agents.iter().map(|agent| table_row(agent)).collect();
        return console::print(&format!("| Agent | Id | Evidence | Where |\n|---|---|---|---|\n{rows}"))
            .map(|()| Exit::Clean);
    }
    let stores = stores::stores(context, &selection)?;
    match arguments.format {
        ListFormat::Json => console::print_json(
            &serde_json::json!({"schema": 1, "stores": stores.listings, "unread": stores.coverage.unread}),
        )?,
        ListFormat::Text => console::print(&text(&context.host, &stores.listings, &stores.coverage.unread))?,
    }
    let lacks_stores = arguments.require_stores && !stores.has_transcripts;
    Ok(Exit::from(stores.coverage.conclude(false)).incomplete_if(lacks_stores))
}

fn text(host: &Host, rows: &[StoreListing], unread: &[Remark]) -> String {
    let mut page = Page::new(host);
    if rows.is_empty() {
        let home = inert(&text_of(&host.home));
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

fn conversations(host: &Host, rows: &[ConversationListing], unread: &[Remark]) -> String {
    let mut page = Page::new(host);
    if rows.is_empty() {
        page.line(
            "No conversation was found. `agentlogs stores` lists the logs, and `export` takes their paths.",
        );
    }
    for row in rows {
        let mut days: Vec<String> = row.first.into_iter().chain(row.last).map(day).collect();
        days.dedup();
        let facts = [
            inert(&row.agent),
            days.join(" to "),
            row.project.as_ref().map(|path| page.path(path)).unwrap_or_default(),
        ];
        page.line(format_args!("{}  {}", inert(&row.id).bold(), facts.join("  ").trim_end()));
        if let Some(title) = &row.title {
            page.line(format_args!("    {}", inert(&clipped(title, 100))));
        }
    }
    paths(&mut page, "Not read", unread, usize::MAX);
    page.text
}

/// A row of the table in `docs/agents.md`.
fn table_row(agent: &Agent) -> String {
    let evidence = match agent.evidence {
        Provenance::Client => format!("real client {}", agent.tried.as_deref().unwrap_or_default()),
        Provenance::Sample => "real sample".to_owned(),
        Provenance::Documentation => "documentation only".to_owned(),
    };
    let roots =
        agent.roots.iter().filter(|root| root.rest() != Role::Credential).flat_map(|root| &root.paths);
    let roots: Vec<String> = roots.map(|path| format!("`{path}`")).collect();
    inert(&format!("| {} | `{}` | {evidence} | {} |", agent.name, agent.id, roots.join(", "))) + "\n"
}
