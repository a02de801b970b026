//! Masks a stream line by line as it arrives.

use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::live::LiveMasker;
use super::pending;
use crate::decode::Syntax;

/// How much of what has been passed on is kept, so that a key is still known by its first line.
const CONTEXT: usize = 8 << 10;
/// A longer line is passed on in pieces, each time keeping back enough for a value that is not yet whole.
const MAX_LINE: usize = 1 << 20;
const KEPT_BACK: usize = 16 << 10;
const CHUNK: usize = 256 << 10;
/// A program that stops for this long in the middle of a line may be waiting for an answer.
const PAUSE: Duration = Duration::from_millis(150);

/// Gives all of `input` to `emit`, with a marker for each secret. That returns whether anybody is still listening.
pub fn mask_stream(
    live: &mut LiveMasker<'_>,
    input: impl Read + Send + 'static,
    mut emit: impl FnMut(&[u8]) -> Result<bool>,
) -> Result<()> {
    let chunks = read_in_background(input);
    // What has been read, of which this much at the start has been passed on.
    let mut text = Vec::new();
    let mut passed = 0;
    let mut has_paused = false;
    loop {
        let arrived = if passed < text.len() && !has_paused {
            chunks.recv_timeout(PAUSE)
        } else {
            chunks.recv().map_err(RecvTimeoutError::from)
        };
        has_paused = matches!(arrived, Err(RecvTimeoutError::Timeout));
        let has_ended = matches!(arrived, Err(RecvTimeoutError::Disconnected));
        // The rules see the text up to `seen`, and it is passed on up to `ready`.
        let (seen, ready) = match arrived {
            Err(RecvTimeoutError::Disconnected) => (text.len(), text.len()),
            Err(RecvTimeoutError::Timeout) => {
                live.learn_all();
                let end = pending::safe_end(live, &text, passed);
                (end, end)
            }
            Ok(chunk) => {
                let chunk = chunk.context("standard input")?;
                let line_end = memchr::memrchr2(b'\n', b'\r', &chunk).map(|at| text.len() + at + 1);
                text.extend_from_slice(&chunk);
                match line_end {
                    Some(end) => (end, end),
                    None if text.len() - passed > MAX_LINE => (text.len(), text.len() - KEPT_BACK),
                    None => continue,
                }
            }
        };
        // As text, because a log mixes JSON with other lines. Escapes in it are decoded one layer down.
        let replaced = live.replace(&text[..seen], Syntax::Text, passed..ready);
        if !emit(&replaced.bytes)? || has_ended {
            return Ok(());
        }
        text.drain(..replaced.end.saturating_sub(CONTEXT));
        passed = replaced.end.min(CONTEXT);
    }
}

/// No system has a portable way to wait for a pipe with a time limit, so a thread waits for it.
fn read_in_background(mut input: impl Read + Send + 'static) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut buffer = vec![0; CHUNK];
        loop {
            let chunk = match input.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                outcome => outcome.map(|count| buffer[..count].to_vec()),
            };
            if sender.send(chunk).is_err() {
                return;
            }
        }
    });
    receiver
}
