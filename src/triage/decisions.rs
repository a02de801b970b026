//! Has the user accepted a value? Is it rotated, dead or expired? Every command, hook and watcher asks here.
//!
//! The answer has five sources: the allow list, `allow` in a configuration file or the policy, a checkout's own file,
//! the marks in the record of removed secrets, and what issuers have said. They are loaded once, and
//! [`Decisions::judge`] is a pure function of them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use jiff::Timestamp;
use rustc_hash::FxHashSet;

use super::allow::AllowList;
use super::record::{Digest, Entry, Record, Settled, SlowHasher, Verdict};
use crate::config::{Accepted, Context, IdKey};
use crate::detect::{Claim, Masker};
use crate::model::{
    Confidence, Diagnostic, Disposition, Expiry, Exposure, Secret, Standing, Status, Suppressor, short_id,
};

pub struct Decisions {
    pub allow_list: AllowList,
    /// The ids and fingerprints that configuration files and the policy allow, in lower case.
    configured: HashMap<String, Suppressor>,
    checkout: Accepted,
    /// The machine's policy lets users decide. Otherwise the allow list is empty, and the record's marks do not count.
    heeds_user: bool,
    id_key: Option<IdKey>,
    record_path: PathBuf,
    /// A hook starts for every tool call, and most need no decision. So the record is read when it is first needed.
    record: OnceLock<Result<Option<Record>>>,
    pub hasher: SlowHasher,
    now: Timestamp,
}

/// What is known of the value that is judged. A hook knows only its bytes, and the record alone knows only its entry.
#[derive(Default)]
pub struct Subject<'a> {
    pub value: Option<&'a [u8]>,
    /// Those that it has from its places in the logs. The others follow from the value and the entry.
    pub ids: Vec<&'a str>,
    pub entry: Option<&'a Entry>,
    pub rule: &'a str,
    /// The files that hold a copy.
    pub files: Vec<&'a Path>,
    /// It is still the value in one of the user's own files.
    pub is_current: bool,
    /// The user has asked for this very value, so no earlier decision hides it.
    pub is_asked: bool,
    pub expiry: Option<Expiry>,
    /// The latest time at which a copy may have been logged.
    pub last_logged: Option<Timestamp>,
}

/// All that [`Decisions::judge`] can say.
pub struct Judgement<'d> {
    pub disposition: Disposition,
    /// The user has said that it is rotated, although it may have turned out to be in use or live since.
    pub is_marked_rotated: bool,
    /// What can be told without asking, or without asking again.
    unasked: Option<Standing>,
    /// What its issuer has said, unless that has been overtaken.
    verdict: Option<&'d Verdict>,
}

impl Decisions {
    pub fn load(context: &Context) -> Result<Self> {
        let config = &context.config;
        let heeds_user = !config.policy.ignores_allow_lists;
        Ok(Self {
            allow_list: if heeds_user { AllowList::load(&context.host)? } else { AllowList::default() },
            // Where two files allow one id, the first is named.
            configured: config.allow.iter().rev().map(|(id, by)| (id.to_lowercase(), *by)).collect(),
            checkout: config.accepted_in_checkout.clone(),
            heeds_user,
            id_key: context.id_key.clone(),
            record_path: Record::path(&context.host),
            record: OnceLock::new(),
            hasher: SlowHasher::default(),
            now: Timestamp::now(),
        })
    }

    fn loaded_record(&self) -> &Result<Option<Record>> {
        self.record.get_or_init(|| Record::load(&self.record_path))
    }

    /// `None` if there is no record, or if it cannot be read.
    pub fn record(&self) -> Option<&Record> {
        self.loaded_record().as_ref().ok()?.as_ref()
    }

    pub fn entries(&self) -> &[Entry] {
        self.record().map_or(&[], |record| &record.entries)
    }

    /// Says why the record cannot be read, if it cannot.
    pub fn unread_record(&self) -> Option<Diagnostic> {
        self.loaded_record().as_ref().err().map(|error| Diagnostic::unread(&self.record_path, error))
    }

    /// The user's word comes first, but an issuer that has accepted a key since then overrules "rotated".
    pub fn judge(&self, subject: &Subject<'_>) -> Judgement<'_> {
        let (allowed_by, is_marked_rotated) =
            if subject.is_asked { (None, false) } else { self.users_word(subject) };
        let by_expiry = subject.expiry.clone().map(|expiry| Standing::of(expiry, self.now));
        let is_expired = by_expiry.as_ref().is_some_and(|standing| standing.status == Status::Expired);
        // A key that is back in `.env` has not been rotated after all.
        let is_rotated = is_marked_rotated && !subject.is_current;
        // Its end has come, or the user has revoked it, since its issuer last accepted it.
        let verdict = self.verdict_on(subject).filter(|verdict| {
            let is_revoked_since = is_rotated && verdict.status == Status::Live && !verdict.follows_rotation;
            !is_expired && !is_revoked_since
        });
        // A key that is logged after it was refused may have been switched on again, or refused during an outage.
        let is_overtaken = verdict.is_some_and(|it| is_refusal_before(it, subject.last_logged));
        let (verdict, unasked) = if is_overtaken {
            let reason = "it was logged again after its issuer refused it: `agentlogs verify` asks again";
            (None, Some(Standing::new(Status::Unknown, reason.to_owned())))
        } else {
            (verdict, by_expiry)
        };
        let disposition = match (allowed_by, verdict.map(|verdict| verdict.status)) {
            (Some(by), _) => Disposition::Allowed(by),
            (None, Some(Status::Live)) => Disposition::Open,
            _ if is_rotated => Disposition::Rotated,
            _ if is_expired => Disposition::Expired,
            (None, Some(Status::Expired)) => Disposition::Expired,
            (None, Some(Status::Dead)) => Disposition::Dead,
            _ => Disposition::Open,
        };
        Judgement { disposition, is_marked_rotated, unasked, verdict }
    }

    /// Who has said that it is no secret, and whether the user has marked it as rotated.
    fn users_word(&self, subject: &Subject<'_>) -> (Option<Suppressor>, bool) {
        let owned_ids = self.ids_of(subject);
        let ids: Vec<&str> =
            subject.ids.iter().copied().chain(owned_ids.iter().map(String::as_str)).collect();
        let listed = self.allow_list.find(&ids, subject.value, self.now);
        let mark = subject.entry.and_then(|entry| self.mark_of(entry));
        let allowed_by = if listed.is_some_and(|it| !it.rotated) || mark == Some(Settled::Allowed) {
            Some(Suppressor::AllowList)
        } else {
            self.configured_for(subject.rule, &ids, &subject.files)
        };
        (allowed_by, listed.is_some_and(|it| it.rotated) || mark == Some(Settled::Rotated))
    }

    /// The ids that follow from the value and the entry.
    fn ids_of(&self, subject: &Subject<'_>) -> Vec<String> {
        let mut ids = Vec::new();
        // Most users have allowed nothing by id, and a report may have thousands of values to hash.
        if self.allow_list.entries.is_empty() && self.configured.is_empty() && self.checkout.ids.is_empty() {
            return ids;
        }
        ids.extend(subject.value.map(|value| short_id(&[value])));
        ids.extend(subject.entry.map(|entry| entry.id.clone()));
        ids.extend(self.fingerprint_of(subject));
        ids
    }

    /// Its hash under the team's key, if there is one.
    pub fn fingerprint_of(&self, subject: &Subject<'_>) -> Option<String> {
        let key = self.id_key.as_ref()?;
        match subject.value {
            Some(value) => Some(key.fingerprint(value)),
            None => subject.entry?.hashes.fingerprints.get(&key.id()).cloned(),
        }
    }

    pub fn mark_of(&self, entry: &Entry) -> Option<Settled> {
        if self.heeds_user { entry.settled } else { None }
    }

    fn configured_for(&self, rule: &str, ids: &[&str], files: &[&Path]) -> Option<Suppressor> {
        if self.checkout.covers(rule, ids, files) && !ids.iter().any(|id| self.configured.contains_key(*id)) {
            return Some(Suppressor::Checkout);
        }
        ids.iter().find_map(|id| self.configured.get(*id).copied())
    }

    /// What an issuer has last said of it, however long ago.
    pub fn verdict_on(&self, subject: &Subject<'_>) -> Option<&Verdict> {
        let record = self.record()?;
        match subject.value {
            Some(value) => record.verdict_on(|| Digest::quick(value)),
            None => subject.entry?.hashes.hash.and_then(|hash| record.verdict_on(|| hash)),
        }
    }

    /// Who has accepted this exposure, if anybody has.
    pub fn acceptor_of(&self, exposure: &Exposure) -> Option<Suppressor> {
        let ids = exposure.all_ids();
        match self.allow_list.find(&ids, None, self.now) {
            Some(_) => Some(Suppressor::AllowList),
            None => self.configured_for("", &ids, &[Path::new(&*exposure.path)]),
        }
    }

    /// The same as [`Self::judge`] says of a value that has no place in a log, such as one that a hook sees go by.
    fn allows(&self, value: &[u8]) -> bool {
        let is_allowed = |subject: Subject<'_>| self.users_word(&subject).0.is_some();
        if is_allowed(Subject { value: Some(value), ..Subject::default() }) {
            return true;
        }
        let Some(record) = self.record() else { return false };
        let entries = record.entries.iter();
        let allowed =
            entries.filter(|&entry| is_allowed(Subject { entry: Some(entry), ..Subject::default() }));
        let hashes: Vec<Digest> = allowed.filter_map(|entry| entry.hashes.hash).collect();
        hashes.contains(&Digest::quick(value))
            || hashes.iter().any(|hash| hash.is_slow())
                && self.hasher.rationed(record.salt(), value).is_some_and(|hash| hashes.contains(&hash))
    }
}

/// The time of a check is kept in whole seconds.
fn is_refusal_before(verdict: &Verdict, time: Option<Timestamp>) -> bool {
    verdict.status == Status::Dead && time.is_some_and(|time| time.as_second() > verdict.checked.as_second())
}

impl Judgement<'_> {
    /// What a report says of whether the value still works.
    pub fn standing(&self, masker: &Masker) -> Option<Standing> {
        let Some(verdict) = self.verdict else { return self.unasked.clone() };
        let expiry = self.unasked.as_ref().and_then(|standing| standing.expiry.clone());
        Some(Standing {
            checked: Some(verdict.checked),
            expires: verdict.expires.or(expiry.as_ref().map(|expiry| expiry.at)),
            owner: verdict.owner.as_ref().map(|owner| masker.name(owner)),
            scopes: verdict.scopes.as_ref().map(|scopes| masker.name(scopes)),
            expiry,
            ..Standing::new(verdict.status, masker.name(&verdict.reason).to_string())
        })
    }
}

/// The values that stay where text is masked as it passes, with no report to weigh them in. By default none do.
#[derive(Clone, Default)]
pub struct AllowedValues {
    decisions: Option<Arc<Decisions>>,
    /// Those that an audit has found to be allowed. Some are so by the id of a place, which the value alone does not tell.
    by_place: FxHashSet<Secret>,
}

impl AllowedValues {
    pub fn new(decisions: Arc<Decisions>, by_place: FxHashSet<Secret>) -> Self {
        Self { decisions: Some(decisions), by_place }
    }

    /// Also keeps what another audit has found to be allowed.
    pub fn add(&mut self, other: Self) {
        self.by_place.extend(other.by_place);
    }

    pub fn contains(&self, value: &Secret) -> bool {
        self.by_place.contains(value) || self.decisions.as_ref().is_some_and(|it| it.allows(value.expose()))
    }

    pub fn is_worth_masking(&self, claim: &Claim) -> bool {
        claim.confidence > Confidence::Low && !self.contains(&claim.needle.value)
    }
}
