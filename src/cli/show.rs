//! `agentlogs show`

use anyhow::Result;
use clap::Args;

use super::arguments::{CommitRange, Globals, ListFormat, RuleSet, Targets};
use super::console;
use super::exit::Exit;
use crate::audit::{self, Found, LeakDetail};
use crate::report::terminal::{Listing, Page};
use crate::report::{story, text};
use crate::scan::ScanRequest;
use crate::triage::IdQuery;

#[derive(Args)]
pub struct Arguments {
    /// A leak's or an exposure's id, from a report. Its start will do
    id: IdQuery,
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    range: CommitRange,
    #[arg(long, value_enum, default_value_t)]
    format: ListFormat,
    /// Give every copy, and not only one for each conversation
    #[arg(long)]
    all: bool,
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let Targets { paths, narrowing } = &arguments.targets;
    let context = &globals.context(narrowing.reach(paths), RuleSet::WithPii)?;
    let selection = arguments.range.add_to(narrowing.read_with_piped(paths)?);
    let request = ScanRequest { keeps_context: true, ..ScanRequest::of(&selection) };
    let audit = audit::audit(context, request, &LeakDetail::default())?;
    match (audit.lookup(context, &arguments.id)?, arguments.format) {
        (Found::Leak(known), ListFormat::Json) => console::print_json(&audit.with_context(context, known))?,
        (Found::Leak(known), ListFormat::Text) => console::print(&story::render(
            &audit.with_context(context, known),
            &context.host,
            Listing::by_flag(arguments.all),
        ))?,
        (Found::Exposure(exposure), ListFormat::Json) => console::print_json(&exposure)?,
        (Found::Exposure(exposure), ListFormat::Text) => {
            let mut page = Page::new(&context.host);
            text::describe_exposure(&mut page, &exposure);
            console::print(&page.text)?;
        }
    }
    Ok(Exit::Clean)
}
