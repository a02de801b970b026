//! What `-v` says.
//!
//! A line may name a file whose name holds a password, and that is known to be one only once the scan is over. So
//! lines are kept until then, and are masked like all output.

use std::collections::BTreeSet;
use std::sync::Mutex;

use log::{LevelFilter, Log, Metadata, Record};

use crate::model::locked;

const MAX_LINES: usize = 200_000;

/// In order of their text, which starts with a path, so that the output does not depend on threads.
struct Lines(Mutex<BTreeSet<String>>);

static LINES: Lines = Lines(Mutex::new(BTreeSet::new()));

impl Log for Lines {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record<'_>) {
        let mut lines = locked(&self.0);
        if self.enabled(record.metadata()) && lines.len() < MAX_LINES {
            lines.insert(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

pub fn start(verbosity: u8) {
    if verbosity > 0 && log::set_logger(&LINES).is_ok() {
        log::set_max_level(if verbosity == 1 { LevelFilter::Info } else { LevelFilter::Debug });
    }
}

/// The lines so far, not yet masked.
pub fn take() -> Vec<String> {
    let mut lines = Vec::from_iter(std::mem::take(&mut *locked(&LINES.0)));
    if lines.len() == MAX_LINES {
        lines.push(format!("only {MAX_LINES} lines were kept: give a PATH to see the others"));
    }
    lines
}
