//! Notes secrets in the record before they are removed, and reads them back as what is left to revoke.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::Engine;
use super::audit::Audit;
use crate::catalog::is_project_file;
use crate::model::{Class, Diagnostic, Leak, Masked, Removal, Removed, Standing, Suppressor, Text, ValueId};
use crate::scan::{Scan, Value};
use crate::transcript::policy::WritePolicy;
use crate::triage::Allowance;
use crate::triage::record::{Digest, Entry, KeptIn, Record, Settled};

/// One run spends about ten seconds of CPU on slow digests at most. The least dangerous passwords are noted without one.
pub(super) const MAX_SLOW_DIGESTS: usize = 100;
/// An agent may give a hook only three seconds.
pub(super) const MAX_SLOW_DIGESTS_IN_HOOK: usize = 10;

/// Why secrets are noted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    Removal,
    /// A hook has seen them go by, and could not mask them.
    Passing,
}

impl Engine {
    /// Notes `leaks`, which come worst first. Returns how many of them are still to be revoked.
    pub(super) fn note(
        &self,
        scan: &Scan,
        leaks: &[&Leak],
        max_slow_digests: usize,
        occasion: Occasion,
    ) -> Result<usize> {
        if leaks.is_empty() {
            return Ok(0);
        }
        let noted = Record::update(&self.host, |record| {
            let values = leaks.iter().map(|leak| scan.value_of(leak));
            let guessable =
                values.filter(|value| !value.is_beyond_guessing(&self.detector)).map(Value::bytes);
            let mut slow_digests = record
                .slow_digests(&Vec::from_iter(guessable.take(max_slow_digests)), self.threads())
                .into_iter();
            let mut entries = Vec::new();
            for leak in leaks {
                let value = scan.value_of(leak);
                let hash = match value.is_beyond_guessing(&self.detector) {
                    true => Some(Digest::quick(value.bytes())),
                    false => slow_digests.next(),
                };
                let entry = self.entry(leak, value, hash, scan.started);
                entries.push(Entry { has_only_passed: occasion == Occasion::Passing, ..entry });
            }
            record.add(entries);
        });
        noted.context("nothing was changed, because the record of removed secrets cannot be written (--no-record goes on without it)")?;
        Ok(leaks.iter().filter(|leak| leak.is_live_secret()).count())
    }

    fn entry(&self, leak: &Leak, value: &Value, hash: Option<Digest>, read_at: Timestamp) -> Entry {
        let text = |masked: &Masked| Text::from(&**masked);
        let kept_in = value.current_sources().map(|source| {
            let name = source.name().map(|name| text(&self.masker.name(name)));
            KeptIn::new(&self.host, Path::new(&*self.masker.name(source.file())), name, read_at)
        });
        Entry {
            id: leak.id.clone(),
            hash,
            fingerprints: self.id_key.iter().map(|key| (key.id(), key.fingerprint(value.bytes()))).collect(),
            rule: leak.rule.clone(),
            title: leak.title.clone(),
            severity: leak.severity,
            confidence: leak.confidence,
            name: leak.name.as_ref().map(text),
            identity: leak.identity.as_ref().map(text),
            is_local: leak.is_local,
            expiry: leak.standing.as_ref().and_then(|standing| standing.expiry.clone()),
            first_seen: leak.first_seen,
            last_seen: leak.last_seen,
            removed_at: super::now(),
            copies: leak.copies,
            files: leak.files,
            agents: leak.agents.clone(),
            projects: leak.projects.iter().map(text).collect(),
            sent: leak.sent,
            reached: leak.reached.clone(),
            spread: leak.spread,
            kept_in: kept_in.collect(),
            has_only_passed: false,
            settled: leak.rotated.then_some(Settled::Rotated),
        }
    }

    /// The folders whose files kept a removed secret. They are read even once no conversation names them.
    pub(super) fn recorded_projects(&self, record: &Record) -> BTreeSet<PathBuf> {
        let kept =
            record.entries.iter().filter(|entry| entry.settled.is_none()).flat_map(|entry| &entry.kept_in);
        let files = kept.map(|kept| kept.path(&self.host)).filter(|path| is_project_file(path));
        files.filter_map(|path| Some(path.parent()?.to_owned())).collect()
    }

    /// Adds to an audit of the whole home what the record knows.
    pub(super) fn add_removed(&self, audit: &mut Audit) {
        let record = match &audit.record {
            Ok(Some(record)) => record,
            Ok(None) => return,
            Err(error) => {
                return audit.diagnostics.extend([Diagnostic::unread(&Record::path(&self.host), error)]);
            }
        };
        let known = record.recognise(&self.host, &self.scanner(), &audit.scan);
        let places: HashMap<ValueId, usize> =
            audit.leaks.iter().filter_map(|leak| leak.value_id).zip(0..).collect();
        for (entry, value_id) in record.entries.iter().zip(known) {
            let removed = self.removed(entry, &audit.scan, value_id);
            if let Some(&place) = value_id.and_then(|id| places.get(&id)) {
                let leak = &mut audit.leaks[place];
                leak.removed = removed.removed.clone().filter(|_| !entry.has_only_passed);
                if !leak.asked {
                    leak.rotated |= removed.rotated;
                    leak.is_marked_rotated |= removed.is_marked_rotated;
                    leak.allowed_by = leak.allowed_by.or(removed.allowed_by);
                }
                // Nothing of it was removed, and the leak says all that there is to say.
                if entry.has_only_passed {
                    continue;
                }
            }
            audit.removed.push(removed);
        }
    }

    pub(super) fn removed(&self, entry: &Entry, scan: &Scan, value_id: Option<ValueId>) -> Leak {
        let value = value_id.map(|id| &scan.values[id]);
        let masked = |text: &Text| self.masker.name(text);
        let sources = value.map(|value| self.sources_of(value)).unwrap_or_default();
        let mut replaced_in: Vec<Masked> =
            entry.kept_in.iter().map(|kept| self.masker.path(&kept.path(&self.host))).collect();
        replaced_in.retain(|file| !sources.contains(file));
        replaced_in.dedup();

        let fingerprint = self.id_key.as_ref().and_then(|key| {
            value
                .map(|value| key.fingerprint(value.bytes()))
                .or_else(|| entry.fingerprints.get(&key.id()).cloned())
        });
        let ids: Vec<&str> = [&entry.id].into_iter().chain(&fingerprint).map(String::as_str).collect();
        let allowance = self.allow_list.find(&ids, value.map(Value::bytes));
        let settled = entry.settled.filter(|_| !self.config.policy.ignores_allow_lists);
        let is_current = value.is_some_and(Value::is_current);
        let is_rotated = settled == Some(Settled::Rotated) || allowance.is_some_and(|it| it.rotated);
        let allowed_by = (settled == Some(Settled::Allowed))
            .then_some(Suppressor::AllowList)
            .or(allowance.and_then(Allowance::suppressor));
        let env_file = value.and_then(Value::env_source).map(|source| masked(source.file()));
        let rule = self.detector.rules().iter().find(|rule| rule.id == entry.rule);
        Leak {
            id: entry.id.clone(),
            fingerprint,
            former_ids: Vec::new(),
            asked: false,
            sha256: entry.hash.and_then(Digest::as_sha256),
            value_id,
            rule: entry.rule.clone(),
            title: entry.title.clone(),
            class: Class::Secret,
            severity: entry.severity,
            confidence: entry.confidence,
            preview: "…".to_owned(),
            name: entry.name.as_ref().map(masked),
            identity: entry.identity.as_ref().map(masked),
            revoke: rule.and_then(|rule| rule.revoke.clone()),
            value: None,
            standing: entry.expiry.clone().map(Standing::now),
            copies: entry.copies,
            files: entry.files,
            agents: entry.agents.clone(),
            projects: entry.projects.iter().map(masked).collect(),
            first_seen: entry.first_seen,
            last_seen: entry.last_seen,
            current: env_file.is_some().then_some(is_current),
            env_file,
            sources,
            sent: entry.sent,
            // A key that is back in `.env` is not dead after all.
            rotated: is_rotated && !is_current,
            is_marked_rotated: is_rotated,
            allowed_by,
            is_name: false,
            is_local: entry.is_local,
            reached: entry.reached.clone(),
            spread: entry.spread,
            removal: Removal::default(),
            removed: Some(Removed {
                removed_at: entry.removed_at,
                leaked_again: value.is_some_and(|value| has_come_back(scan, value, entry.removed_at)),
                is_in_logs: value.is_some_and(Value::is_leaked),
                has_only_passed: entry.has_only_passed,
                replaced_in,
            }),
            occurrences: Vec::new(),
        }
    }

    pub(super) fn settled_ids(&self) -> Vec<String> {
        self.entries().filter(|entry| entry.settled.is_some()).map(|entry| entry.id).collect()
    }

    /// Marks the entries with these ids, or takes their marks off.
    pub(super) fn settle(&self, ids: &[String], settled: Option<Settled>) -> Result<()> {
        let is_meant = |entry: &Entry| ids.iter().any(|id| id.eq_ignore_ascii_case(&entry.id));
        if !self.entries().any(|entry| is_meant(&entry)) {
            return Ok(());
        }
        Record::update(&self.host, |record| {
            for entry in record.entries.iter_mut().filter(|entry| is_meant(entry)) {
                entry.settled = settled;
            }
        })
    }

    /// A record that cannot be read has none. The audit says so.
    fn entries(&self) -> impl Iterator<Item = Entry> {
        Record::load(&self.host).ok().flatten().into_iter().flat_map(|record| record.entries)
    }
}

/// Copies that a redaction could not reach have not come back. Those in history that was written since then have.
fn has_come_back(scan: &Scan, value: &Value, removed_at: Timestamp) -> bool {
    let mut in_history = value.tally.counts().iter().filter(|count| count.policy == WritePolicy::History);
    value.tally.seen.is_some_and(|(_, last)| last > removed_at)
        || in_history.any(|count| scan.inventory.files[count.file].modified >= removed_at.as_second())
}
