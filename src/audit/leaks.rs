//! Makes the leaks that are reported: of a value that is in the logs, and of an entry in the record of removed secrets.
//! A leak is whole when it is made here, and nothing changes it afterwards.

use std::cmp::Reverse;
use std::collections::HashMap;

use bstr::ByteSlice;

use super::{copies, test_data};
use crate::config::Context;
use crate::exposure::ExposedFiles;
use crate::model::{
    Class, Leak, Masked, Remedy, Removed, Severity, Spread, Standing, Status, Text, ValueId, WayIn,
};
use crate::scan::{Ids, Scan, Value};
use crate::triage::compat::FormerIds;
use crate::triage::record::Entry;
use crate::triage::{Decisions, Subject};

/// No issuer's public prefix is longer than this.
const MAX_PREVIEW: usize = 13;

/// What a leak is to hold besides the usual.
#[derive(Default)]
pub struct LeakDetail {
    /// The whole value.
    pub reveals: bool,
    /// The masked text around each copy, with the copies in the order of time.
    pub has_context: bool,
    /// Why `verify` has not asked about a key, by its leak's id.
    pub untried: HashMap<String, String>,
}

pub struct LoggedLeak {
    pub leak: Leak,
    pub value_id: ValueId,
}

pub struct RecordedLeak {
    pub leak: Leak,
    /// The scan may have met its value in the logs, in a `.env` file, or not at all.
    pub value_id: Option<ValueId>,
}

pub struct LeakMaker<'a> {
    pub context: &'a Context,
    pub scan: &'a Scan,
    pub decisions: &'a Decisions,
    pub exposed: &'a [ExposedFiles],
    pub detail: &'a LeakDetail,
}

impl LeakMaker<'_> {
    /// The leaks in the logs and, unless PATHs were scanned, those in the record.
    pub(super) fn all(&self) -> (Vec<LoggedLeak>, Vec<RecordedLeak>) {
        if self.scan.inventory.is_of_paths {
            return (self.of_values(|_| true), Vec::new());
        }
        let recognised = self.recognise(|_| true);
        let entries = self.decisions.entries().iter().zip(&recognised);
        let removed = entries.map(|(entry, &value_id)| self.recorded(entry, value_id)).collect();
        (self.logged(&recognised, |_| true), removed)
    }

    /// The leak of each value that has a copy and `is_wanted`, worst first.
    pub fn of_values(&self, is_wanted: impl Fn(&Value) -> bool) -> Vec<LoggedLeak> {
        self.logged(&self.recognise(|value| value.is_leaked() && is_wanted(value)), is_wanted)
    }

    /// For each of the record's entries, its value.
    fn recognise(&self, is_wanted: impl Fn(&Value) -> bool) -> Vec<Option<ValueId>> {
        let Some(record) = self.decisions.record() else { return Vec::new() };
        record.recognise(self.context, &self.decisions.hasher, self.scan, is_wanted)
    }

    fn logged(&self, recognised: &[Option<ValueId>], is_wanted: impl Fn(&Value) -> bool) -> Vec<LoggedLeak> {
        let entries = recognised.iter().zip(self.decisions.entries());
        let entries: HashMap<ValueId, &Entry> =
            entries.filter_map(|(id, entry)| Some(((*id)?, entry))).collect();
        let mut former = FormerIds::default();
        let mut leaks = Vec::new();
        for (value_id, ids) in self.scan.ids(&self.context.host, &self.context.detector, is_wanted) {
            let value = &self.scan.values[value_id];
            let former_ids = former.of(self.context, self.scan, value);
            let leak = self.of_value(value, ids, former_ids, entries.get(&value_id).copied());
            leaks.push(LoggedLeak { leak, value_id });
        }
        leaks.sort_by_cached_key(|it| it.leak.rank());
        leaks
    }

    fn of_value(&self, value: &Value, ids: Ids, former_ids: Vec<String>, entry: Option<&Entry>) -> Leak {
        let (scan, masker, claim) = (self.scan, &self.scan.masker, &value.claim);
        let rule = self.context.detector.rule_of(claim);
        let all_ids = [&ids.own].into_iter().chain(&ids.of_copies).chain(former_ids.first());
        let subject = Subject {
            value: Some(value.bytes()),
            ids: all_ids.map(String::as_str).collect(),
            entry,
            rule: &rule.id,
            files: value.tally.files().map(|file| &*scan.inventory.files[file].path).collect(),
            is_current: value.is_current(),
            is_asked: claim.is_asked(),
            expiry: claim.facts.expiry(copies::logged_by(scan, value)),
            last_logged: copies::last_logged(scan, value).max(entry.and_then(|entry| entry.last_seen)),
        };
        let judgement = self.decisions.judge(&subject);
        // What the record has is for this machine's owner, and a report on PATHs may go to a whole team.
        let history = if scan.inventory.is_of_paths { None } else { entry };
        let shown = if rule.is_chosen_by_people() { 0 } else { claim.prefix.min(MAX_PREVIEW) };
        let name = value.env_source().and_then(|source| source.name()).or(claim.name.as_ref());
        let env_file = value.env_source().map(|source| masker.name(source.file()));
        let (reached, spread) = self.reach_of(value);
        let standing = judgement.standing(masker).or_else(|| self.untried(&ids.own));
        // The copies that are gone may have shown it to be real.
        let may_be_test_data =
            entry.is_none_or(|entry| entry.test_data.is_some()) && !is_live(standing.as_ref());
        let test_data =
            may_be_test_data.then(|| test_data::reason(&self.context.detector, scan, value)).flatten();
        Leak {
            fingerprint: self.decisions.fingerprint_of(&subject),
            record_id: entry.map(|entry| entry.id.clone()),
            asked: claim.is_asked(),
            rule: rule.id.clone(),
            title: rule.title.clone(),
            class: rule.class,
            severity: severity(rule.severity(), claim.facts.is_local),
            confidence: claim.confidence,
            preview: format!("{}…", value.bytes()[..shown].to_str_lossy()),
            name: name.map(|name| masker.name(name)).filter(|it| !it.as_bytes().contains_str(value.bytes())),
            // A user's name may be the password too, so every known value goes, however short.
            identity: claim
                .facts
                .identity
                .as_ref()
                .map(|text| masker.excerpt(text.as_bytes(), 0..text.len())),
            revoke: rule.revoke.clone(),
            value: self.detail.reveals.then(|| revealed(value)),
            standing,
            copies: value.tally.copies(),
            files: value.tally.files().count(),
            commit: copies::first_commit(scan, value),
            agents: copies::agents_of(scan, value),
            projects: copies::projects_of(scan, value),
            first_seen: value.tally.seen.map(|(first, _)| first),
            last_seen: value.tally.seen.map(|(_, last)| last),
            current: env_file.is_some().then(|| value.is_current()),
            env_file,
            sources: self.sources_of(value),
            sent: match history {
                Some(entry) => entry.was_sent_or(copies::was_sent(scan, value)),
                None => copies::was_sent(scan, value),
            },
            disposition: judgement.disposition,
            is_marked_rotated: judgement.is_marked_rotated,
            is_name: claim.is_name(),
            is_local: claim.facts.is_local,
            test_data,
            reached,
            spread,
            remedy: copies::remedy(scan, value),
            removed: history.filter(|entry| !entry.has_only_passed).map(|it| self.removal(it, Some(value))),
            occurrences: copies::occurrences(scan, value, &ids.of_copies, self.detail.has_context),
            id: ids.own.clone(),
            former_ids: former_ids.clone(),
        }
    }

    fn recorded(&self, entry: &Entry, value_id: Option<ValueId>) -> RecordedLeak {
        let value = value_id.map(|id| &self.scan.values[id]);
        let masked = |text: &Text| self.scan.masker.name(text);
        let subject = Subject {
            value: value.map(Value::bytes),
            entry: Some(entry),
            is_current: value.is_some_and(Value::is_current),
            expiry: entry.expiry.clone(),
            last_logged: value.and_then(|value| copies::last_logged(self.scan, value)).max(entry.last_seen),
            ..Subject::default()
        };
        let judgement = self.decisions.judge(&subject);
        let env_file = value.and_then(Value::env_source).map(|source| masked(source.file()));
        let rule = self.context.detector.rules().iter().find(|rule| rule.id == entry.rule);
        let standing = judgement.standing(&self.scan.masker).or_else(|| self.untried(&entry.id));
        let is_real = is_live(standing.as_ref()) || value.is_some_and(|value| !value.sources.is_empty());
        let leak = Leak {
            id: entry.id.clone(),
            fingerprint: self.decisions.fingerprint_of(&subject),
            record_id: Some(entry.id.clone()),
            former_ids: Vec::new(),
            asked: false,
            rule: entry.rule.clone(),
            title: entry.title.clone(),
            class: Class::Secret,
            severity: severity(entry.severity, entry.is_local),
            confidence: entry.confidence,
            preview: "…".to_owned(),
            name: entry.name.as_ref().map(masked),
            identity: entry.identity.as_ref().map(masked),
            revoke: rule.and_then(|rule| rule.revoke.clone()),
            value: None,
            standing,
            copies: entry.copies,
            files: entry.files,
            commit: None,
            agents: entry.agents.clone(),
            projects: entry.projects.iter().map(masked).collect(),
            first_seen: entry.first_seen,
            last_seen: entry.last_seen,
            current: env_file.is_some().then_some(subject.is_current),
            env_file,
            sources: value.map(|value| self.sources_of(value)).unwrap_or_default(),
            sent: entry.sent,
            disposition: judgement.disposition,
            is_marked_rotated: judgement.is_marked_rotated,
            is_name: false,
            is_local: entry.is_local,
            test_data: if is_real { None } else { entry.test_data.clone() },
            reached: entry.reached.clone(),
            spread: entry.spread,
            remedy: Remedy::default(),
            removed: Some(self.removal(entry, value)),
            occurrences: Vec::new(),
        };
        RecordedLeak { leak, value_id }
    }

    fn removal(&self, entry: &Entry, value: Option<&Value>) -> Removed {
        let masker = &self.scan.masker;
        let sources = value.map(|value| self.sources_of(value)).unwrap_or_default();
        let kept_in = entry.kept_in.iter().map(|kept| masker.path(&kept.path(&self.context.host)));
        let mut replaced_in: Vec<Masked> = kept_in.filter(|file| !sources.contains(file)).collect();
        replaced_in.dedup();
        Removed {
            removed_at: entry.removed_at,
            leaked_again: value
                .is_some_and(|value| copies::has_come_back(self.scan, value, entry.removed_at)),
            is_in_logs: value.is_some_and(Value::is_leaked),
            has_only_passed: entry.has_only_passed,
            replaced_in,
            source: entry.source.as_ref().map_or_else(WayIn::default, |it| it.map(|text| masker.name(text))),
        }
    }

    /// The files in which it is still the value.
    fn sources_of(&self, value: &Value) -> Vec<Masked> {
        let mut files: Vec<Masked> =
            value.current_sources().map(|source| self.scan.masker.name(source.file())).collect();
        files.dedup();
        files
    }

    /// Who else has a copy, worst first, and how far that is.
    fn reach_of(&self, value: &Value) -> (Vec<Text>, Spread) {
        let mut holders: Vec<_> =
            self.exposed.iter().filter(|files| files.certain && files.holds(value)).collect();
        holders.sort_by_key(|files| (Reverse(files.spread), &files.audience));
        holders.dedup_by_key(|files| &files.audience);
        let spread = holders.first().map(|files| files.spread).unwrap_or_default();
        (holders.into_iter().map(|files| files.audience.as_str().into()).collect(), spread)
    }

    fn untried(&self, id: &str) -> Option<Standing> {
        Some(Standing::new(Status::Unknown, self.detail.untried.get(id)?.clone()))
    }
}

/// What opens something on this machine only is never critical.
fn severity(of_its_kind: Severity, is_local: bool) -> Severity {
    if is_local { of_its_kind.min(Severity::High) } else { of_its_kind }
}

fn is_live(standing: Option<&Standing>) -> bool {
    standing.is_some_and(|standing| standing.status == Status::Live)
}

/// A private key is given with its armour and line breaks.
fn revealed(value: &Value) -> String {
    value.claim.armoured.as_ref().unwrap_or(&value.claim.needle.value).expose().to_str_lossy().into()
}
