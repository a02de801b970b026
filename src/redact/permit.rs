//! May this copy be overwritten? The plan, each write and the proof all ask here.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::cause::{Cause, Removal};
use super::eraser::Eraser;
use crate::catalog::Running;
use crate::host::files::Identity;
use crate::model::FileId;
use crate::redact::CopyOf;
use crate::transcript::policy::WritePolicy;

/// The chosen values, and all that may keep their copies in place.
pub struct Redaction {
    pub eraser: Eraser,
    pub running: Running,
    /// The `.env` and credential files, which no name makes writable.
    pub protected: FxHashSet<Identity>,
    /// If given, no other file is written.
    pub writable: Option<FxHashSet<Identity>>,
    /// These files are still being written.
    pub unsettled: BTreeSet<FileId>,
    pub snapshots: bool,
    /// Remove the last copy that identifies a value even if other copies stay.
    pub force: bool,
    /// Files that the scan left out may hold copies that only a search for the value would find.
    pub is_partial: bool,
}

impl Redaction {
    /// `is_given`: a rule recognises this copy by itself.
    pub fn removal(&self, of: CopyOf, file: FileId, policy: WritePolicy, is_given: bool) -> Removal {
        if !is_given && of.value().is_some_and(|value| self.eraser.doubted.contains(&value)) {
            return Removal::Never(Cause::Doubted);
        }
        let cause = match policy {
            WritePolicy::History | WritePolicy::Residue => None,
            WritePolicy::Snapshot if self.snapshots => None,
            WritePolicy::Snapshot => Some(Cause::Snapshot),
            WritePolicy::Sealed(refusal) => Some(Cause::Sealed(refusal)),
            WritePolicy::FixedIndex => Some(Cause::FixedIndex),
            WritePolicy::Structural => Some(Cause::Structural),
            WritePolicy::Foreign | WritePolicy::Credential | WritePolicy::Opaque => Some(Cause::Foreign),
        };
        if let Some(cause) = cause.or_else(|| self.file_refusal(file)) {
            Removal::Never(cause)
        } else if policy == WritePolicy::Residue || self.eraser.scan.inventory.files[file].is_repository {
            Removal::WithFile
        } else {
            Removal::Overwrite
        }
    }

    /// Why nothing in this file may be written.
    pub fn file_refusal(&self, id: FileId) -> Option<Cause> {
        let inventory = &self.eraser.scan.inventory;
        let file = &inventory.files[id];
        if self.protected.contains(&file.identity) {
            Some(Cause::Protected)
        } else if self.writable.as_ref().is_some_and(|writable| !writable.contains(&file.identity)) {
            Some(Cause::OtherConversation)
        } else if self.running.may_replace(inventory, file) {
            Some(Cause::AgentIsRunning)
        } else if self.unsettled.contains(&id) {
            Some(Cause::Unsettled)
        } else {
            None
        }
    }
}
