//! `agentlogs show`

use anyhow::{Result, bail};
use clap::Args;

use super::config::Trust;
use super::session::{Globals, Selection, Session};
use super::stores::Listing;
use super::{Exit, console};
use crate::report::terminal::Page;
use crate::report::{story, text};
use crate::scan::Scanner;

#[derive(Args)]
pub struct Arguments {
    /// A leak's or an exposure's id, from a report
    id: String,
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_enum, default_value_t)]
    format: Listing,
}

pub fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let session = Session::new(globals, Trust::All, true)?;
    let scanner = Scanner { with_context: true, ..session.scanner() };
    let findings = session.scan_with(scanner, &arguments.selection, arguments.selection.paths.is_empty())?;
    let assembly = session.assemble(&findings);
    match (assembly.entry(&arguments.id), assembly.exposure(&arguments.id), arguments.format) {
        (Some(entry), _, Listing::Json) => console::print_json(&story::in_time_order(&entry.leak))?,
        (Some(entry), _, Listing::Text) => {
            console::print(&story::render(&story::in_time_order(&entry.leak), &session.host))?
        }
        (_, Some(exposure), Listing::Json) => console::print_json(&exposure)?,
        (_, Some(exposure), Listing::Text) => {
            let mut page = Page::new(&session.host);
            text::describe_exposure(&mut page, &exposure);
            console::print(&page.text)?;
        }
        _ => bail!(
            "nothing has the id `{}`. Give the same PATH and options as to the audit that reported it",
            arguments.id
        ),
    }
    Ok(Exit::Clean)
}
