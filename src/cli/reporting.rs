//! Writes an audit's report, for the commands that end with one.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

use super::arguments::Globals;
use super::console;
use crate::config::Context;
use crate::detect::Masker;
use crate::host::{Host, draft, files, shell_word, spellings};
use crate::model::Report;
use crate::report::facts::{Layout, Overview};
use crate::report::setup::protection_sentence;
use crate::report::terminal::inert;
use crate::report::{html, jsonl, markdown, sarif, screen, table};
use crate::scan::Selection;
use crate::setup::protection;

/// More PATHs than this are not repeated in a suggested command.
const MAX_REPEATED_PATHS: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    /// One line for each secret
    Table,
    Json,
    /// One flat object a line, and then a summary
    Jsonl,
    Sarif,
    Html,
    /// A checklist of what to revoke, for a ticket
    Markdown,
}

pub struct Reporting<'a> {
    pub format: Format,
    pub output: Option<&'a Path>,
    /// List every finding in the text report.
    pub all: bool,
}

impl Reporting<'_> {
    pub fn write(
        &self,
        context: &Context,
        globals: &Globals,
        selection: &Selection,
        masker: &Masker,
        report: &Report,
    ) -> Result<()> {
        let host = &context.host;
        let setup = globals.same_setup(host);
        let layout = &Layout {
            all: self.all,
            hides_values: false,
            is_piped: selection.piped.is_some(),
            scope: masker.name(&inert(&(setup.clone() + &same_files(selection)))),
            commits: masker.name(&inert(&same_commits(selection))),
            has_many_paths: selection.paths.len() > MAX_REPEATED_PATHS,
            protection: protection_of(context, selection),
            setup: masker.name(&inert(&setup)),
            project: project_among(selection, host).map(|path| masker.name(&shell_word(path))),
            searched: masker.name(&where_we_looked(context, selection)),
        };
        let render = |sink: &mut dyn Write| render(sink, self.format, &Overview::new(report, host, layout));
        match self.output {
            Some(path) => {
                draft::write_private_with(path, render)?;
                let on_screen = &Layout { hides_values: true, ..layout.clone() };
                return console::print(&screen::render(&Overview::new(report, host, on_screen)));
            }
            None if self.format == Format::Text => {}
            None if self.format == Format::Table => {
                return console::print(&table::render(&Overview::new(report, host, layout)));
            }
            None => return console::print_with(render),
        }
        console::print(&screen::render(&Overview::new(report, host, layout)))
    }
}

fn render(sink: &mut dyn Write, format: Format, overview: &Overview<'_>) -> io::Result<()> {
    match format {
        Format::Text => write!(sink, "{}", anstream::adapter::strip_str(&screen::render(overview))),
        Format::Table => write!(sink, "{}", anstream::adapter::strip_str(&table::render(overview))),
        Format::Json => console::write_json(sink, overview.report),
        Format::Jsonl => jsonl::write(sink, overview),
        Format::Sarif => console::write_json(sink, &sarif::render(overview.report, overview.host.checkout())),
        Format::Markdown => sink.write_all(markdown::render(overview).as_bytes()),
        Format::Html => sink.write_all(html::render(overview).as_bytes()),
    }
}

/// Only an audit of this machine's home says whether the machine is protected.
fn protection_of(context: &Context, selection: &Selection) -> Option<String> {
    if context.host.foreign || !selection.paths.is_empty() {
        return None;
    }
    Some(match protection(context) {
        Ok(protection) => protection_sentence(&protection),
        Err(_) => "Not known. Run `agentlogs setup` to see why".to_owned(),
    })
}

/// The one PATH, if it is a folder that somebody may have taken for the way to audit a project's conversations.
fn project_among<'s>(selection: &'s Selection, host: &Host) -> Option<&'s Path> {
    let [path] = &selection.paths[..] else { return None };
    let real = files::resolve(path);
    let is_hidden = real.strip_prefix(&host.home).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'));
    (real.is_dir() && !is_hidden && !host.home.starts_with(&real) && !selection.transcripts_only)
        .then_some(path)
}

/// The arguments that make another command look at the same files.
fn same_files(selection: &Selection) -> String {
    let mut words = Vec::new();
    words.extend(selection.agents.iter().map(|id| format!(" --agent {id}")));
    words.extend(selection.env_files.iter().map(|path| format!(" --env-file {}", shell_word(path))));
    if !selection.asked.is_empty() {
        words.push(" --ask-value".to_owned());
    }
    if selection.transcripts_only {
        words.push(" --transcripts-only".to_owned());
    }
    if selection.paths.len() <= MAX_REPEATED_PATHS {
        words.extend(selection.paths.iter().map(|path| format!(" {}", shell_word(path))));
    }
    words.concat()
}

fn same_commits(selection: &Selection) -> String {
    let range = selection.commits.as_ref();
    range.map(|range| format!(" --commits {}", shell_word(range.as_ref()))).unwrap_or_default()
}

fn where_we_looked(context: &Context, selection: &Selection) -> String {
    if !selection.paths.is_empty() || selection.since.is_some() {
        return "No logs to scan among the files that were asked for.".to_owned();
    }
    let ids = &selection.agents;
    let agents = context
        .catalog
        .agents
        .iter()
        .filter(|agent| ids.is_empty() || ids.iter().any(|id| id.contains(&*agent.id)));
    let first_roots = agents.filter_map(|agent| agent.roots.first());
    let at_home = first_roots.filter_map(|root| {
        root.paths.iter().flat_map(|path| spellings(path)).find(|path| path.starts_with('~'))
    });
    format!(
        "No agent's logs were found.\nLooked under {} in {}, and the other places that `agentlogs stores --all` lists.",
        inert(&context.host.home.to_string_lossy()),
        at_home.take(7).collect::<Vec<_>>().join(", ")
    )
}
