//! What a hook or a watch may overwrite, with nobody there to read the plan.
//!
//! They see a home only in part. Even a watch does: a word that has been used twenty times may be used forty more in a
//! minute, and `redact` would then take it for a word. So they overwrite only what no more text could put in doubt.
//!
//! | The value | It goes |
//! |---|---|
//! | Has an issuer's format | At once |
//! | Is in one of the user's own files | Once that file has been still for the settling time. An editor may have saved half of it |
//! | Is a guess | Never. It is reported, and `redact` finds it whole |
//!
//! A copy on a line that has no end yet waits too, because the rest of the key may be still to come.

use std::collections::BTreeSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::cause::Cause;
use super::eraser::Eraser;
use crate::container::{Block, Container, Place};
use crate::decode::{Layers, Syntax};
use crate::detect::Evidence;
use crate::host::files::{self, Identity};
use crate::json;
use crate::model::FileId;
use crate::scan::Value;

/// How far back the start of a last line is looked for.
const MAX_LAST_LINE: u64 = 1 << 20;

pub struct Unattended {
    pub view: View,
    /// How long one of the user's own files must have been still, for its values to count.
    pub settle: Duration,
    /// These logs are still being written, and are left for now.
    pub unsettled: BTreeSet<PathBuf>,
    /// If given, no other file is written.
    pub writable: Option<FxHashSet<Identity>>,
}

/// How much of the home has been searched for the values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// A look at the whole home follows, if this leaves any value for it.
    OneConversation,
    SomeAgents,
    WholeHome,
}

impl Unattended {
    /// Why all copies of the value stay, if they do.
    pub fn objection(&self, value: &Value) -> Option<Cause> {
        if value.claim.evidence >= Evidence::Shape {
            return None;
        }
        match self.time_to_settle(value) {
            None => Some(Cause::Guess),
            Some(time) if !time.is_zero() => Some(Cause::SourceUnsettled),
            Some(_) if self.view == View::OneConversation && value.claim.could_be_name() => {
                Some(Cause::NeedsWholeHome)
            }
            Some(_) => None,
        }
    }

    /// How long it is until one of the files that keep the value has been still for long enough. `None` if none keeps it.
    pub(super) fn time_to_settle(&self, value: &Value) -> Option<Duration> {
        let ages = value.sources.iter().map(|source| age_of(Path::new(&**source.file())));
        ages.max().map(|oldest| self.settle.saturating_sub(oldest))
    }
}

/// A file whose time cannot be read, or is in the future, is taken to have changed just now.
fn age_of(path: &Path) -> Duration {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Whether a copy in this file may be only the start of what is being written.
///
/// In JSON that is any copy in a record that has not ended: a signature may follow, which would have to go with the
/// text. Plain text often never gets its last line break, so there it is only a copy with nothing after it, and
/// only if nothing else shows that the value ends there.
pub(super) fn has_unfinished_copy(eraser: &Eraser, file: FileId) -> bool {
    let Ok(Some(line)) = unended_line(&eraser.scan.inventory.files[file].path) else { return false };
    let syntax = Syntax::of(&line);
    if syntax == Syntax::Json && json::is_valid(&line) {
        return false;
    }
    let mut layers = Layers::default();
    layers.peel(&line, syntax);
    let block = Block::whole(&line, syntax, Place::Stream(None));
    eraser.hits(file, &block, &layers).iter().any(|hit| {
        let value = hit.of.value().map(|id| &eraser.scan.values[id]);
        let is_whole =
            value.is_some_and(|value| is_confirmed(value) && hit.spot.bytes(&layers) == value.bytes());
        syntax == Syntax::Json || hit.spot.span.end == line.len() && !is_whole
    })
}

fn is_confirmed(value: &Value) -> bool {
    value.tally.copies() > 1 || !value.sources.is_empty()
}

/// What follows the last line break of a plain file.
fn unended_line(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut file = files::open(path)?;
    if Container::of_file(&file)?.is_some() {
        return Ok(None);
    }
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_LAST_LINE)))?;
    let mut tail = Vec::new();
    file.take(MAX_LAST_LINE).read_to_end(&mut tail)?;
    let line = tail.split_off(memchr::memrchr(b'\n', &tail).map_or(0, |at| at + 1));
    Ok((!line.is_empty()).then_some(line))
}
