//! Finds out which of a scan's values are in the record.
//!
//! A quick digest is tried on every value. A slow one is tried only where it is likely to match, and not at all if the
//! file that kept the value has not changed.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{Digest, Entry, Record};
use crate::host::Host;
use crate::model::{Class, ValueId};
use crate::scan::{Scan, Scanner, Value};

/// How many slow digests one audit makes of values that share a name or an identity with an entry, and of others.
const MAX_LIKELY: usize = 64;
const MAX_UNLIKELY: usize = 4;

impl Record {
    /// For each entry, the value that it is of, if the scan has met that.
    pub fn recognise(&self, host: &Host, scanner: &Scanner<'_>, scan: &Scan) -> Vec<Option<ValueId>> {
        let detector = scanner.detector;
        let is_secret =
            |(_, value): &(ValueId, &Value)| detector.rule_of(&value.claim).class == Class::Secret;
        let secrets: Vec<(ValueId, &Value)> = scan.values.iter_enumerated().filter(is_secret).collect();
        let quick: HashMap<Digest, ValueId> =
            secrets.iter().map(|&(id, value)| (Digest::quick(value.bytes()), id)).collect();
        let mut known: Vec<Option<ValueId>> = self
            .entries
            .iter()
            .map(|entry| match entry.hash {
                Some(digest) if !digest.is_slow() => quick.get(&digest).copied(),
                _ => in_unchanged_file(host, entry, &secrets),
            })
            .collect();

        let unmet =
            self.entries.iter().zip(&known).filter(|(_, value)| value.is_none()).map(|(entry, _)| entry);
        let unmet: Vec<&Entry> = unmet.filter(|entry| entry.hash.is_some_and(Digest::is_slow)).collect();
        let met: HashSet<ValueId> = known.iter().flatten().copied().collect();
        let (mut likely, mut unlikely) = (Vec::new(), Vec::new());
        for &(id, value) in
            secrets.iter().filter(|(id, value)| !met.contains(id) && !value.is_beyond_guessing(detector))
        {
            // A settled entry matters only if its value is in the logs. Its successor in `.env` would look just like it.
            let mut entries =
                unmet.iter().filter(|entry| entry.settled.is_none() || value.is_leaked()).peekable();
            if entries.peek().is_some() {
                if entries.any(|entry| is_like(entry, value)) { &mut likely } else { &mut unlikely }
                    .push((id, value));
            }
        }
        // What is in the logs again matters most.
        likely.sort_by_key(|(_, value)| !value.is_leaked());
        unlikely.sort_by_key(|(_, value)| !value.is_leaked());
        let tried = likely.into_iter().take(MAX_LIKELY).chain(unlikely.into_iter().take(MAX_UNLIKELY));
        let (ids, values): (Vec<ValueId>, Vec<&[u8]>) = tried.map(|(id, value)| (id, value.bytes())).unzip();
        for (id, digest) in ids.into_iter().zip(self.slow_digests(&values, scanner.threads)) {
            if let Some(place) = self.entries.iter().position(|entry| entry.hash == Some(digest)) {
                known[place] = Some(id);
            }
        }
        known
    }
}

/// The value of the variable that kept the entry's value, if nothing can have changed it.
fn in_unchanged_file(host: &Host, entry: &Entry, secrets: &[(ValueId, &Value)]) -> Option<ValueId> {
    entry.kept_in.iter().filter(|kept| kept.name.is_some() && kept.is_unchanged(host)).find_map(|kept| {
        let path = kept.path(host);
        let is_kept_there = |value: &Value| {
            value
                .current_sources()
                .any(|source| Path::new(&**source.file()) == path && source.name() == kept.name.as_ref())
        };
        let mut values = secrets.iter().filter(|(_, value)| is_kept_there(value));
        // A file may set one name twice, and then only a digest tells which value it was.
        let (only, other) = (values.next()?, values.next());
        other.is_none().then_some(only.0)
    })
}

fn is_like(entry: &Entry, value: &Value) -> bool {
    if let (Some(recorded), Some(identity)) = (&entry.identity, &value.claim.facts.identity) {
        return recorded == identity;
    }
    let mut names = value.claim.name.iter().chain(value.sources.iter().filter_map(|source| source.name()));
    match &entry.name {
        Some(recorded) => names.any(|name| name == recorded),
        None => value.is_leaked() && names.next().is_none(),
    }
}
