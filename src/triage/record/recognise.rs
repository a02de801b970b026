//! Finds out which of a scan's values are in the record.
//!
//! A quick digest is tried on every value. A slow one takes a tenth of a second, so a password is tried only if it is
//! in the logs, or is kept under the name of an entry that is still open.

use std::collections::{HashMap, HashSet};

use super::digest::{Digest, MAX_COMPARED, SlowHasher};
use super::remembered::Remembered;
use super::store::Record;
use crate::config::Context;
use crate::model::{Class, Text, ValueId};
use crate::scan::{Scan, Value};

impl Record {
    /// For each entry, the one of the scan's values that it is of, among those that are wanted.
    pub fn recognise(
        &self,
        context: &Context,
        hasher: &SlowHasher,
        scan: &Scan,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Vec<Option<ValueId>> {
        let detector = &context.detector;
        let values = scan.values.iter_enumerated().filter(|(_, value)| is_wanted(value));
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
            by_digest.extend(self.slow_digests(context, hasher, scan, &secrets));
        }
        self.entries.iter().map(|entry| by_digest.get(&entry.hashes.hash?).copied()).collect()
    }

    /// The digest of each of `passwords` that is in the record. Only those that no earlier run has compared are hashed.
    fn slow_digests(
        &self,
        context: &Context,
        hasher: &SlowHasher,
        scan: &Scan,
        passwords: &[(ValueId, &Value)],
    ) -> Vec<(Digest, ValueId)> {
        let label_of = |value: &Value| scan.cache_labels.get(&value.claim.needle.value).copied();
        let mut remembered = Remembered::load(context, self, scan);
        let (mut found, mut new) = (Vec::new(), Vec::new());
        for &(id, value) in passwords {
            match label_of(value).and_then(|label| remembered.entry_of(label)) {
                Some(Some(position)) => found.extend(self.entries[position].hashes.hash.map(|it| (it, id))),
                Some(None) => {}
                None => new.push((id, value)),
            }
        }
        let bytes: Vec<&[u8]> = new.iter().map(|(_, value)| value.bytes()).collect();
        for (digest, &(id, value)) in hasher.all(self.salt(), &bytes, context.threads()).into_iter().zip(&new)
        {
            found.push((digest, id));
            if let Some(label) = label_of(value) {
                remembered
                    .add(label, self.entries.iter().position(|entry| entry.hashes.hash == Some(digest)));
            }
        }
        if new.iter().any(|(_, value)| label_of(value).is_some()) {
            remembered.save(context);
        }
        found
    }
}
