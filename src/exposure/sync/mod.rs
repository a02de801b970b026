//! Whether a store lies in a folder that a sync client uploads, and is not ignored there.

mod ignores;
mod roots;

use std::collections::BTreeSet;

pub use roots::{Provider, SyncRoot, roots};

use super::{Holding, Reach};
use crate::finding::{Check, Unread, counted};
use crate::host::Host;
use ignores::Ignores;

pub fn check(host: &Host, holdings: &[Holding<'_>], notes: &mut BTreeSet<Unread>) -> Vec<Reach> {
    let mut reaches = Vec::new();
    for root in roots(host, holdings, notes) {
        let (ignores, Provider { id, name, can_exclude }) = (Ignores::of(&root), root.provider);
        for holding in holdings {
            if holding
                .files
                .iter()
                .any(|(_, file)| root.contains(&file.path) && ignores.only_stops_new_uploads(&file.path))
            {
                let caveat = "rules.dropboxignore keeps it out of Dropbox, but does not remove what was uploaded before the rule";
                notes.insert(Unread::new(&holding.store.path, caveat));
            }
            let Some(reach) =
                holding.reach(Check::Sync, |file| root.contains(&file.path) && !ignores.covers(&file.path))
            else {
                continue;
            };
            let files = counted(reach.files.len(), "file");
            let message =
                format!("{name} syncs {files} to its servers or to other devices ({})", root.evidence);
            let exclude = if can_exclude {
                format!(", or run `agentlogs harden --exclude {id}`")
            } else {
                String::new()
            };
            let fix = format!(
                "Move it out of {}{exclude}. Old versions stay in {name}'s history.",
                host.shorten(&root.path.to_string_lossy())
            );
            reaches.push(reach.through(id, name).saying(message, fix));
        }
    }
    reaches
}
