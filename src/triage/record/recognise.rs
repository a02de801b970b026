//! Finds out which of a scan's values are in the record.
//!
//! A quick digest is tried on every value. A slow one takes a tenth of a second, so a password is tried only if it is
//! in the logs, or is kept under the name of an entry that is still open.

use std::collections::{HashMap, HashSet};

use super::digest::{Digest, MAX_COMPARED, SlowHasher};
use super::store::Record;
use crate::config::Context;
use crate::model::{Class, Text, ValueId};
use crate::scan::Value;

impl Record {
    /// For each entry, the one of `values` that it is of.
    pub fn recognise<'v>(
        &self,
        context: &Context,
        hasher: &SlowHasher,
        values: impl Iterator<Item = (ValueId, &'v Value)>,
    ) -> Vec<Option<ValueId>> {
        let detector = &context.detector;
        let mut secrets: Vec<(ValueId, &Value)> =
            values.filter(|(_, value)| detector.rule_of(&value.claim).class == Class::Secret).collect();
        let mut by_digest: HashMap<Digest, ValueId> =
            secrets.iter().map(|&(id, value)| (Digest::quick(value.bytes()), id)).collect();

        let passwords = self.entries.iter().filter(|entry| entry.hashes.hash.is_some_and(Digest::is_slow));
        if passwords.clone().next().is_some() {
            let open = passwords.filter(|entry| entry.settled.is_none());
            let names: HashSet<Option<&Text>> =
                open.flat_map(|entry| &entry.kept_in).map(|kept| kept.name.as_ref()).collect();
            secrets.retain(|(_, value)| {
                !value.is_beyond_guessing(detector)
                    && (value.is_leaked()
                        || value.sources.iter().any(|source| names.contains(&source.name())))
            });
            // What is in the logs again matters most.
            secrets.sort_by_key(|(_, value)| !value.is_leaked());
            secrets.truncate(MAX_COMPARED);
            let bytes: Vec<&[u8]> = secrets.iter().map(|(_, value)| value.bytes()).collect();
            let digests = hasher.all(self.salt(), &bytes, context.threads());
            by_digest.extend(digests.into_iter().zip(secrets.iter().map(|&(id, _)| id)));
        }
        self.entries.iter().map(|entry| by_digest.get(&entry.hashes.hash?).copied()).collect()
    }
}
