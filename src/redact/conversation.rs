//! Redacts a conversation that has ended, for a hook.
//!
//! Its own files are enough to tell a key by its format. They cannot tell whether a password is also an ordinary word, or
//! whether another log has a copy that only this conversation identifies. If such a value is left, the whole home is
//! read as well, and still only this conversation's files are written.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::cause::Cause;
use super::choice::RedactOptions;
use super::plan::Planned;
use super::unattended::{Unattended, View};
use crate::audit::{self, LeakDetail};
use crate::config::Context;
use crate::host::files::{self, Identity};
use crate::host::turn::FolderTurn;
use crate::scan::{RememberedValue, ScanRequest, Selection};

/// Shared files that are larger than this together could use up an agent's patience, and so come second.
const MAX_SHARED_AT_FIRST: u64 = 32 << 20;
/// How long a `.env` file must have been still, for its values to count. This is also `watch`'s default.
const SETTLE: Duration = Duration::from_secs(30);

pub struct EndedConversation {
    pub agent: String,
    pub own_files: Vec<PathBuf>,
    /// The files that all of the agent's conversations write to.
    pub shared_files: Vec<PathBuf>,
}

/// What one pass over some files has left.
struct Pass {
    copies_left: u64,
    needs_whole_home: bool,
    files: FxHashSet<Identity>,
    values: Vec<RememberedValue>,
}

/// Returns how many copies of secrets stay in the conversation.
pub fn redact_conversation(context: &Context, ended: EndedConversation) -> Result<u64> {
    let _turn = FolderTurn::take(&context.host.home).ok();
    let selection = Selection { agents: vec![ended.agent], ..Selection::of(ended.own_files) };
    let mut request =
        ScanRequest { follows_projects: true, has_agents_paths: true, ..ScanRequest::of(&selection) };
    let shared_size: u64 = ended.shared_files.iter().map(|path| size_with_log(path)).sum();
    if shared_size > MAX_SHARED_AT_FIRST && !selection.paths.is_empty() {
        request.known = redact_files(context, &request, None)?.values;
    }
    request.selection.paths.extend(ended.shared_files);
    if request.selection.paths.is_empty() {
        return Ok(0);
    }
    let pass = redact_files(context, &request, None)?;
    if !pass.needs_whole_home {
        return Ok(pass.copies_left);
    }
    request.selection.agents.clear();
    request.includes_home = true;
    Ok(redact_files(context, &request, Some(pass.files))?.copies_left)
}

/// `own_files` is given if the request reaches beyond the conversation.
fn redact_files(
    context: &Context,
    request: &ScanRequest,
    own_files: Option<FxHashSet<Identity>>,
) -> Result<Pass> {
    let audit = audit::audit(context, request.clone(), &LeakDetail::default())?;
    let view = if own_files.is_some() { View::WholeHome } else { View::OneConversation };
    let files =
        own_files.unwrap_or_else(|| audit.scan.inventory.files.iter().map(|file| file.identity).collect());
    let mut values = Vec::new();
    for (_, value) in audit.scan.leaked() {
        if value.tally.files().any(|file| files.contains(&audit.scan.inventory.files[file].identity)) {
            values.push(RememberedValue::of(value));
        }
    }
    let options = RedactOptions {
        among: Some(values.iter().map(|value| value.claim.needle.value.clone()).collect()),
        unattended: Some(Unattended {
            view,
            settle: SETTLE,
            unsettled: BTreeSet::new(),
            writable: Some(files.clone()),
        }),
        ..RedactOptions::default()
    };
    let planned = Planned::of(context, audit, &options)?;
    let needs_whole_home =
        planned.copies_left(|cause| matches!(cause, Cause::NeedsWholeHome | Cause::Witness)) > 0;
    let inventory = &planned.audit.scan.inventory;
    let own = inventory.files.iter().filter(|file| files.contains(&file.identity));
    let own_paths: BTreeSet<_> = own.map(|file| planned.audit.scan.masker.path(&file.path)).collect();
    let outcome = planned.apply(context)?;
    let left = outcome.left.iter().flat_map(|left| &left.files).filter(|file| own_paths.contains(&file.path));
    Ok(Pass { copies_left: left.map(|file| file.copies).sum(), needs_whole_home, files, values })
}

fn size_with_log(path: &Path) -> u64 {
    let paths = [path, &files::side_files(path).log];
    paths.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
}
