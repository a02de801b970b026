//! `agentlogs filter`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::arguments::{Globals, RuleSet};
use super::console;
use super::exit::Exit;
use crate::config::Reach;
use crate::hook::{LiveMasker, mask_stream};

#[derive(Args)]
#[command(after_long_help = "\
Examples:
  env | agentlogs filter
  ./deploy.sh 2>&1 | agentlogs filter --env-file .env")]
pub struct Arguments {
    /// Personal data too
    #[arg(long)]
    pii: bool,
    /// Also mask the values in this .env file (repeatable)
    #[arg(long = "env-file", value_name = "FILE")]
    env_files: Vec<PathBuf>,
}

pub(super) fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let context = &globals.context(Reach::Protects, RuleSet::with_pii_if(arguments.pii))?;
    let mut live = LiveMasker::new(context)?;
    for path in &arguments.env_files {
        let remarks = live.learn_env_file(path)?;
        console::warn(&remarks);
    }
    live.learn_project(&context.host.working_folder);
    let unread = live.unread();
    console::warn(&unread);
    let has_unusable = console::warn_of_unusable(context);
    mask_stream(&mut live, std::io::stdin(), console::print_raw)?;
    Ok(Exit::Clean.incomplete_if(has_unusable || !unread.is_empty()))
}
