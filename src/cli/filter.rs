//! `agentlogs filter`

use std::io::{ErrorKind, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::config::Trust;
use super::session::{Globals, Session};
use super::{Exit, console};
use crate::decode::Syntax;
use crate::detect::Claim;
use crate::redact::live::LiveMask;
use crate::scan::sources;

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

pub fn run(globals: &Globals, arguments: &Arguments) -> Result<Exit> {
    let session = Session::new(globals, Trust::Nothing, arguments.pii)?;
    let is_wanted = |claim: &Claim| session.is_worth_masking(claim);
    let mut mask = LiveMask::new(&session.detector, &is_wanted);
    for path in &arguments.env_files {
        let claims = sources::in_env_file(&session.detector, path)
            .with_context(|| format!("--env-file {}", path.display()))?;
        claims.iter().for_each(|(claim, _)| mask.learn(claim));
    }

    let (mut input, mut chunk) = (std::io::stdin().lock(), vec![0; 256 << 10]);
    let (mut text, mut passed) = (Vec::new(), 0);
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
        let (masked, done) = mask.mask(&text[..seen], Syntax::Text, passed..ready);
        if !console::print_raw(&masked)? || count == 0 {
            return Ok(Exit::Clean);
        }
        text.drain(..done.saturating_sub(CONTEXT));
        passed = done.min(CONTEXT);
    }
}
