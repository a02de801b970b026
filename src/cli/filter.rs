//! `agentlogs filter`

use std::io::{ErrorKind, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::arguments::{Globals, RuleSet};
use super::console;
use super::exit::Exit;
use crate::config::Reach;
use crate::decode::Syntax;
use crate::hook::LiveMasker;

/// How much of what has been passed on is kept, so that a key is still known by its first line.
const CONTEXT: usize = 8 << 10;
/// A longer line is passed on in pieces, each time keeping back enough for a value that is not yet whole.
const MAX_LINE: usize = 1 << 20;
const KEPT_BACK: usize = 16 << 10;

#[derive(Args)]
#[command(after_help = "\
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

    let mut input = std::io::stdin().lock();
    let mut chunk = vec![0; 256 << 10];
    // What has been read, of which this much at the start has been passed on.
    let mut text = Vec::new();
    let mut passed = 0;
    loop {
        let count = match input.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            outcome => outcome.context("standard input")?,
        };
        text.extend_from_slice(&chunk[..count]);
        let (seen, ready) =
            match memchr::memrchr2(b'\n', b'\r', &chunk[..count]).map(|end| text.len() - count + end + 1) {
                _ if count == 0 => (text.len(), text.len()),
                Some(end) => (end, end),
                None if text.len() - passed > MAX_LINE => (text.len(), text.len() - KEPT_BACK),
                None => continue,
            };
        // As text, because a log mixes JSON with other lines. Escapes in it are decoded one layer down.
        let replaced = live.replace(&text[..seen], Syntax::Text, passed..ready);
        if !console::print_raw(&replaced.bytes)? || count == 0 {
            return Ok(Exit::Clean.incomplete_if(has_unusable || !unread.is_empty()));
        }
        text.drain(..replaced.end.saturating_sub(CONTEXT));
        passed = replaced.end.min(CONTEXT);
    }
}
