//! `agentlogs export`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use super::arguments::{Globals, Narrowing, RuleSet};
use super::console;
use super::exit::Exit;
use crate::config::Reach;
use crate::export::{ExportOptions, Exported, Opaque, PageFormat, WantedConversations, export};
use crate::host::{Host, files};
use crate::model::counted;
use crate::report::terminal::{Page, inert};
use crate::report::text::paths;

const MAX_WORD_LIST: u64 = 4 << 20;

#[derive(Args)]
#[command(after_long_help = "\
Examples:
  agentlogs export --conversation 7d0c5b1e -o bug-report --pii
  agentlogs export --project . --format markdown -o pages --pii --also clients.txt
  agentlogs export ~/.codex/sessions --format jsonl -o data-set --pii")]
pub struct Arguments {
    /// The files and folders to copy
    #[arg(value_name = "PATH", required_unless_present_any = ["conversations", "projects"])]
    paths: Vec<PathBuf>,
    /// A new or empty folder for the copies
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Only this conversation, as `stores --conversations` lists it. The start of its id will do (repeatable)
    #[arg(long = "conversation", value_name = "ID")]
    conversations: Vec<String>,
    /// Only the conversations that were held in this folder (repeatable)
    #[arg(long = "project", value_name = "DIR")]
    projects: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ExportFormat,
    /// Also replace personal data, people's names and handles, hosts, network addresses and account ids
    #[arg(long)]
    pii: bool,
    /// Also replace the words in this file, which has one a line (repeatable)
    #[arg(long, value_name = "FILE")]
    also: Vec<PathBuf>,
    /// Leave the values that you have allowed in the copy
    #[arg(long)]
    keep_allowed: bool,
    /// Keep images, documents, signatures and encrypted reasoning, which cannot be scanned
    #[arg(long)]
    keep_opaque: bool,
    #[command(flatten)]
    narrowing: Narrowing,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum ExportFormat {
    /// Each file as its agent wrote it
    #[default]
    Native,
    /// A page for each conversation
    Markdown,
    /// A line for each turn, with the same fields for every agent
    Jsonl,
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let context = &globals.context(Reach::Protects, RuleSet::with_pii_if(arguments.pii))?;
    let options = ExportOptions {
        folder: arguments.output.clone(),
        layout: match arguments.format {
            ExportFormat::Native => None,
            ExportFormat::Markdown => Some(PageFormat::Markdown),
            ExportFormat::Jsonl => Some(PageFormat::Lines),
        },
        wanted: WantedConversations {
            ids: arguments.conversations.clone(),
            projects: arguments.projects.clone(),
        },
        hides_people: arguments.pii,
        words: arguments.also.iter().map(|path| words_in(path)).collect::<Result<Vec<_>>>()?.concat(),
        keeps_allowed: arguments.keep_allowed,
        opaque: if arguments.keep_opaque { Opaque::Kept } else { Opaque::Emptied },
    };
    let exported = export(context, arguments.narrowing.read(arguments.paths.clone())?, &options)?;
    console::print(&review(&context.host, &exported, arguments.pii))?;
    if !exported.unwritten.is_empty() {
        return Ok(Exit::Usage);
    }
    Ok(exported.coverage.conclude(!exported.withdrawn.is_empty()).into())
}

fn words_in(path: &Path) -> Result<Vec<String>> {
    let text = files::read_text(path, MAX_WORD_LIST).with_context(|| format!("--also {}", path.display()))?;
    // A word that was read wrongly would match nothing, and stay in the copies.
    ensure!(
        !text.contains(['\0', char::REPLACEMENT_CHARACTER]),
        "--also {}: it is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8",
        path.display()
    );
    Ok(text.split(['\r', '\n']).map(str::trim).filter(|word| !word.is_empty()).map(str::to_owned).collect())
}

fn review(host: &Host, exported: &Exported, has_pii: bool) -> String {
    let mut page = Page::new(host);
    let values: u64 = exported.counts.iter().map(|(_, count)| count).sum();
    let (files, values) = (counted(exported.files, "file"), counted(values, "value"));
    page.heading(format_args!("Wrote {files} to {}, with {values} replaced", page.path(&exported.folder)));
    for (title, count) in &exported.counts {
        page.line(format_args!("  {count:>6}  {}", inert(title)));
    }
    let left_out = [&exported.omitted[..], &exported.coverage.unread, &exported.withdrawn].concat();
    paths(&mut page, "Left out", &left_out, usize::MAX);
    paths(&mut page, "Could not be written", &exported.unwritten, usize::MAX);
    paths(&mut page, "Not read, so a password that only they reveal is not known", &exported.unlearnt, 5);
    if !exported.unmatched.is_empty() {
        page.heading("These words from --also matched nothing");
    }
    for word in &exported.unmatched {
        page.line(format_args!("  {}", inert(word)));
    }
    page.heading("Before you share it");
    page.line(if has_pii {
        "  A name that appears only in prose cannot be found. Nor can a client or a product: list those for --also."
    } else {
        "  Names, addresses and other personal data are still in it. --pii replaces them."
    });
    page.line(
        "  The copies were scanned again. Read them all the same: no scan knows what is private to you.",
    );
    page.text
}
