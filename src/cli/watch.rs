//! `agentlogs watch`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::{Args, ValueEnum};
use jiff::SignedDuration;
use serde_json::json;

use super::arguments::{Globals, RuleSet};
use super::exit::Exit;
use super::{console, logging};
use crate::config::{Context, Reach};
use crate::model::{Leak, OutcomeSummary, counted, now};
use crate::report::jsonl::LineStart;
use crate::report::terminal::{Page, inert};
use crate::report::text;
use crate::scan::Selection;
use crate::watch::{Update, WatchOptions, watch};

#[derive(Args)]
#[command(after_long_help = "\
Examples:
  # Report each new leak as it is written
  agentlogs watch
  # And remove it, once its file has been still for 30s
  agentlogs watch --redact")]
pub struct Arguments {
    /// Only this agent's logs (repeatable)
    #[arg(long = "agent", value_name = "ID")]
    agents: Vec<String>,
    /// Also search for the values in this .env file (repeatable)
    #[arg(long = "env-file", value_name = "FILE")]
    env_files: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: WatchFormat,
    /// Remove each new leak from every log, as redact would, without asking
    #[arg(long)]
    redact: bool,
    /// How long a file must have been still before it is redacted
    #[arg(long, value_name = "SPAN", default_value = "30s", value_parser = parse_span, hide_short_help = true)]
    settle: Duration,
    /// Look at every file this often [default: 15m, or 2s where there are no events]
    #[arg(long, value_name = "SPAN", value_parser = parse_span, hide_short_help = true)]
    poll: Option<Duration>,
    /// Only poll, as on a network share that gives no events
    #[arg(long, hide_short_help = true)]
    no_events: bool,
    /// Show no desktop notifications
    #[arg(long)]
    no_notify: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum WatchFormat {
    #[default]
    Text,
    Jsonl,
}

fn parse_span(text: &str) -> Result<Duration> {
    let span = text.parse::<SignedDuration>().ok().and_then(|span| Duration::try_from(span).ok());
    let span = span.context("give a span such as 30s or 5m")?;
    ensure!(span <= Duration::from_secs(7 * 24 * 3600), "that is longer than the limit of a week");
    Ok(span)
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let observer = Arc::new(console::ScanObserver::new());
    let context = &Arc::new(globals.observed_context(Reach::Protects, RuleSet::Secrets, observer.clone())?);
    let selection = Selection {
        agents: arguments.agents.clone(),
        env_files: arguments.env_files.clone(),
        ..Selection::default()
    };
    let options = WatchOptions {
        settle: arguments.redact.then_some(arguments.settle),
        poll: arguments.poll,
        uses_events: !arguments.no_events,
    };
    watch(context, &selection, &options, &mut |update| {
        observer.stop_drawing();
        console::complain(logging::take());
        arguments.show(context, update)
    })?;
    Ok(Exit::Clean)
}

impl Arguments {
    /// Returns whether anyone is still reading.
    fn show(&self, context: &Context, update: Update) -> Result<bool> {
        let (host, user) = (context.host.name(), context.host.user());
        let origin = LineStart { host: &host, user: &user, time: now() };
        let mut page = Page::new(&context.host);
        let mut lines = String::new();
        match update {
            Update::Started { files, secrets, poll } => {
                let how = poll.map(|poll| format!(", every {poll:?}")).unwrap_or_default();
                let audit = context.host.own_command("audit");
                let old = (secrets > 0)
                    .then(|| format!(" They already hold {}: see `{audit}`.", counted(secrets, "secret")));
                console::complain([format!(
                    "Watching {}{how}.{}",
                    counted(files, "file"),
                    old.unwrap_or_default()
                )]);
            }
            Update::Polling(poll) => {
                console::complain([format!(
                    "warning: the system has no more events to give: looking every {poll:?}"
                )]);
            }
            Update::Failed(error) => {
                console::complain([format!("warning: redacting will be tried again: {error:#}")])
            }
            Update::Leaks(leaks) => {
                for leak in &leaks {
                    page.line(format_args!("\n{}", origin.time.strftime("%Y-%m-%d %H:%M:%S UTC")));
                    text::describe(&mut page, leak, false);
                    lines += &origin.line("leak", leak);
                }
                if !self.no_notify {
                    context.host.notify(&notification(&leaks));
                }
            }
            Update::Unread(remarks) => {
                text::paths(&mut page, "Not read, so not known to be clean", &remarks, usize::MAX);
                lines.extend(remarks.iter().map(|remark| origin.line("unread", remark)));
            }
            Update::Removed { leaks, outcome } => {
                describe_removal(&mut page, &leaks, &outcome);
                let ids = Vec::from_iter(leaks.iter().map(|leak| &leak.id));
                let counts = json!({"ids": ids, "files_written": outcome.files_written, "copies_left": outcome.copies_left()});
                lines = origin.line("redaction", &counts);
            }
        }
        match self.format {
            WatchFormat::Text => console::print_styled(&page.text),
            WatchFormat::Jsonl => console::print_raw(lines.as_bytes()),
        }
    }
}

fn notification(leaks: &[Leak]) -> String {
    let Some(worst) = leaks.first() else { return String::new() };
    let more = if leaks.len() > 1 { format!(" and {} more", leaks.len() - 1) } else { String::new() };
    let agent = worst.agents.first().map_or("an agent", |agent| agent);
    inert(&format!("{}{more} leaked in the logs of {agent}. See: agentlogs show {}", worst.title, worst.id))
}

fn describe_removal(page: &mut Page<'_>, leaks: &[Leak], outcome: &OutcomeSummary) {
    let ids = Vec::from_iter(leaks.iter().map(|leak| &*leak.id)).join(", ");
    page.line(match outcome.files_written {
        0 => format!("\nLeft {ids} in the logs."),
        files => format!("\nRedacted {ids} in {}. That revokes nothing.", counted(files, "file")),
    });
    for left in &outcome.left {
        for file in &left.files {
            page.detail(
                "left",
                &format!("{} in {}: {}", file.copies, page.host.shorten(&file.path), left.cause),
            );
        }
    }
    for remark in &outcome.unproved {
        page.detail("unproved", &format!("{}: {}", page.host.shorten(&remark.path), remark.reason));
    }
}
