//! The secrets under review, and all that changes the disk.
//!
//! A decision is saved at once and needs no scan. The logs are read again only for a redaction, and when a file in which
//! a secret was in use has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::SystemTime;

use anyhow::Result;

use super::listed::{ListedSecret, SecretSet};
use super::stamps::SourceStamps;
use crate::audit::allow::{self, AllowOptions};
use crate::audit::noting::{self, MAX_SLOW_DIGESTS};
use crate::audit::{self, Audit, Filter, Found, KnownLeak, LeakDetail, LoggedLeak};
use crate::config::Context;
use crate::model::{Class, Confidence, Disposition, Intent, Leak, Masked, Secret, Text, ValueId};
use crate::redact::{self, Planned, RedactOptions};
use crate::scan::{RememberedValue, ScanRequest, Selection};
use crate::triage::Decisions;

pub struct ReviewOptions<'a> {
    /// As for an audit, so that the list is the report's.
    pub context: &'a Context,
    /// As for a redaction, in which a checkout's configuration has other rights.
    pub writing: &'a Context,
    pub selection: &'a Selection,
    pub filter: &'a Filter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReviewChoice {
    Revoked,
    TestData,
}

pub struct Session<'a> {
    pub(super) options: ReviewOptions<'a>,
    pub(super) audit: Audit,
    /// Worst first, with those that are decided.
    pub(super) secrets: Vec<ListedSecret>,
    stamps: SourceStamps,
    /// The leaked values that one of the user's files has had during this review.
    remembered: BTreeMap<Secret, RememberedValue>,
    /// What each decision was about. The last is undone first.
    history: Vec<SecretSet>,
}

fn with_context() -> LeakDetail {
    LeakDetail { has_context: true, ..LeakDetail::default() }
}

impl<'a> Session<'a> {
    pub fn start(options: ReviewOptions<'a>) -> Result<Self> {
        let began = SystemTime::now();
        let audit = audit::audit(options.context, ScanRequest::of(options.selection), &with_context())?;
        let stamps = SourceStamps::after(&audit.scan, began);
        let secrets = secrets_of(&options, &audit, &SecretSet::default())?;
        let mut session =
            Self { options, audit, secrets, stamps, remembered: BTreeMap::new(), history: Vec::new() };
        session.remember();
        Ok(session)
    }

    /// The last scan, under the decisions that have been made since.
    pub fn finish(self) -> Result<Audit> {
        let context = self.options.context;
        context.showing("Sorting the findings", || self.audit.judged_again(context, &LeakDetail::default()))
    }

    /// Saves one decision about the `chosen` secrets. Returns their number, and the positions of those that are left
    /// out because they are still in use.
    pub(super) fn decide(&mut self, chosen: &SecretSet, choice: ReviewChoice) -> Result<(usize, Vec<usize>)> {
        let rotated = choice == ReviewChoice::Revoked;
        let open = self.positions(chosen).into_iter().filter(|&at| self.secrets[at].is_open);
        let (in_use, taken): (Vec<usize>, Vec<usize>) =
            open.partition(|&at| rotated && self.secrets[at].is_current());
        if taken.is_empty() {
            return Ok((0, in_use));
        }
        let reason = (choice == ReviewChoice::TestData).then(|| "test data".to_owned());
        let findings: Vec<Found<'_>> =
            taken.iter().map(|&at| Found::Leak(self.secrets[at].known())).collect();
        let options = AllowOptions { reason, expires: None, rotated };
        allow::allow(self.options.context, &self.audit, &findings, &options)?;
        for &at in &taken {
            self.secrets[at].is_open = false;
        }
        self.history.push(SecretSet::of(taken.iter().map(|&at| &self.secrets[at])));
        Ok((taken.len(), in_use))
    }

    /// Whether the last decision is older than the last scan, whose leaks then have to be judged again without it.
    pub(super) fn is_undo_slow(&self) -> bool {
        let last = self.history.last().map(|last| self.positions(last)).unwrap_or_default();
        last.iter().any(|&at| self.secrets[at].leak.disposition != Disposition::Open)
    }

    /// Takes the last decision back, and returns what it was about.
    pub(super) fn undo(&mut self) -> Result<Option<SecretSet>> {
        let Some(last) = self.history.last() else { return Ok(None) };
        let (context, positions) = (self.options.context, self.positions(last));
        let leaks: Vec<KnownLeak<'_>> = positions.iter().map(|&at| self.secrets[at].known()).collect();
        allow::disallow_leaks(context, &self.audit, &leaks)?;
        if self.is_undo_slow() {
            let decisions = Decisions::load(context)?;
            self.take(Audit::of(context, self.audit.scan.clone(), decisions, &with_context()))?;
        } else {
            for at in positions {
                self.secrets[at].is_open = true;
            }
        }
        Ok(self.history.pop())
    }

    /// Whether one of these secrets may have been replaced since the last scan.
    pub(super) fn may_be_replaced(&self, positions: &[usize]) -> bool {
        let ids = positions.iter().filter_map(|&at| self.secrets[at].value_id);
        let sources = ids.flat_map(|id| self.audit.scan.values[id].current_sources());
        let files: BTreeSet<&Text> = sources.map(|source| source.file()).collect();
        files.into_iter().any(|file| self.stamps.may_have_changed(file))
    }

    pub(super) fn scan_again(&mut self) -> Result<()> {
        let began = SystemTime::now();
        let request = ScanRequest { known: self.remembered(), ..ScanRequest::of(self.options.selection) };
        let context = self.options.context;
        let mut audit = audit::audit(context, request, &with_context())?;
        let vanished = self.vanished_from(&audit);
        if !vanished.is_empty() {
            noting::note(context, &self.audit, &vanished, MAX_SLOW_DIGESTS, |entry| entry)?;
            audit = audit.judged_again(context, &with_context())?;
        }
        self.take(audit)?;
        self.stamps = SourceStamps::after(&self.audit.scan, began);
        Ok(())
    }

    /// The undecided secrets that the user has removed by hand, such as from a settings file. They still work, and so
    /// belong in the record like those that a redaction removes.
    fn vanished_from(&self, newer: &Audit) -> Vec<&LoggedLeak> {
        // An audit of PATHs does not list the record, and so cannot tell what a redaction has noted.
        if newer.scan.inventory.is_of_paths {
            return Vec::new();
        }
        let recorded = record_ids(newer);
        let in_logs: HashSet<&[u8]> = newer.scan.leaked().map(|(_, value)| value.bytes()).collect();
        let unrecorded = self.secrets.iter().filter(|secret| {
            secret.is_open && !secret.lasting_id.as_deref().is_some_and(|id| recorded.contains(id))
        });
        let mut ids: BTreeSet<ValueId> = unrecorded.filter_map(|secret| secret.value_id).collect();
        ids.retain(|&id| !in_logs.contains(self.audit.scan.values[id].bytes()));
        self.audit.leaks.iter().filter(|logged| ids.contains(&logged.value_id)).collect()
    }

    /// Reads everything afresh. Other redactions wait until the plan is carried out or dropped.
    pub(super) fn plan(&self) -> Result<Planned> {
        let ReviewOptions { context, writing, selection, filter } = self.options;
        let mut request = ScanRequest::of(selection);
        // A remembered value names its rule by position.
        if rule_ids(context).eq(rule_ids(writing)) {
            request.known = self.remembered();
        }
        let mut options = RedactOptions::default();
        if filter.resolve(context, &self.audit)?.is_some() {
            let ids = self.secrets.iter().filter_map(|secret| secret.value_id);
            options.among =
                Some(ids.map(|id| self.audit.scan.values[id].claim.needle.value.clone()).collect());
        }
        redact::plan_request(writing, request, &options, Intent::Apply)
    }

    /// A plain password is recognised only while `.env` has it. If the user replaces it there before redacting, it
    /// would drop off the list with its copies still in the logs. So each scan tells the later ones.
    fn remember(&mut self) {
        for (_, value) in self.audit.scan.leaked().filter(|(_, value)| !value.sources.is_empty()) {
            let remembered = RememberedValue { sources: BTreeSet::new(), ..RememberedValue::of(value) };
            self.remembered.insert(value.claim.needle.value.clone(), remembered);
        }
    }

    fn remembered(&self) -> Vec<RememberedValue> {
        self.remembered.values().cloned().collect()
    }

    pub(super) fn positions(&self, set: &SecretSet) -> Vec<usize> {
        (0..self.secrets.len()).filter(|&at| set.contains(&self.secrets[at])).collect()
    }

    /// Goes on with a newer audit.
    fn take(&mut self, audit: Audit) -> Result<()> {
        let mut secrets = secrets_of(&self.options, &audit, &SecretSet::of(&self.secrets))?;
        let contexts: HashMap<&str, &Masked> = self
            .secrets
            .iter()
            .filter_map(|it| Some((it.lasting_id.as_deref()?, it.context.as_ref()?)))
            .collect();
        for secret in secrets.iter_mut().filter(|secret| secret.context.is_none()) {
            let earlier = secret.lasting_id.as_deref().and_then(|id| contexts.get(id));
            // The newer scan may know of a secret in this text that the earlier one did not.
            secret.context = earlier.map(|text| audit.scan.masker.name(text));
        }
        (self.audit, self.secrets) = (audit, secrets);
        self.remember();
        Ok(())
    }
}

fn record_ids(audit: &Audit) -> HashSet<&str> {
    audit.decisions.entries().iter().map(|entry| entry.id.as_str()).collect()
}

fn rule_ids(context: &Context) -> impl Iterator<Item = &Text> {
    context.detector.rules().iter().map(|rule| &rule.id)
}

/// Those in the logs and in the record that the selection is about, worst first. One that is `listed` already stays,
/// although it may have stopped passing `--in-use` by being replaced.
fn secrets_of(options: &ReviewOptions<'_>, audit: &Audit, listed: &SecretSet) -> Result<Vec<ListedSecret>> {
    let filter = options.filter.resolve(options.context, audit)?;
    let agents = options.selection.agent_ids(options.context)?;
    let recorded = record_ids(audit);
    let mut secrets = Vec::new();
    for known in audit.known_leaks() {
        let passes = known.leak.asked || filter.as_ref().is_none_or(|filter| filter.passes(known.leak));
        let secret = ListedSecret::new(known, &audit.scan, &recorded);
        if (passes || listed.contains(&secret)) && is_for_review(known.leak, &agents) {
            secrets.push(secret);
        }
    }
    secrets.sort_by_cached_key(|secret| secret.leak.rank());
    Ok(secrets)
}

/// The record is of every agent, while the scan was only of those that were chosen.
fn is_for_review(leak: &Leak, agents: &[Text]) -> bool {
    if leak.is_gone() {
        agents.is_empty() || leak.agents.iter().any(|id| agents.contains(id))
    } else {
        leak.class == Class::Secret && leak.confidence > Confidence::Low
    }
}
