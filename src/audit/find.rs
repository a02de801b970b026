//! Whether one value has reached an agent: is it in a log, or in the record of what was removed from them?
//!
//! A value is searched for. A hash cannot be, so it is compared with each value that the scan has recognised. Once it
//! has matched one, that value stands in for it.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::leaks::LeakDetail;
use super::result::{Audit, audit};
use crate::config::Context;
use crate::detect::Rule;
use crate::detect::rules::Finder;
use crate::model::{Conclusion, Coverage, Leak, Secret};
use crate::scan::{ScanRequest, Selection, Value};
use crate::triage::record::{Digest, Entry, Hashes};

/// How the user names the value.
pub enum Sought {
    Value(Secret),
    Sha256([u8; 32]),
    Fingerprint([u8; 32]),
}

#[derive(Serialize)]
pub struct Whereabouts {
    /// `value`, `sha256` or `fingerprint`.
    pub by: &'static str,
    pub found: bool,
    pub leaks: Vec<Leak>,
    pub removed: Vec<Leak>,
    /// How many of the record's entries have no hash of the kind that was needed.
    pub not_compared: usize,
}

pub struct FindResult {
    /// In the order in which the values were named.
    pub answers: Vec<Whereabouts>,
    pub coverage: Coverage,
}

/// Each hash that is known of the value that is sought.
#[derive(Default)]
struct SoughtHashes {
    quick: Option<Digest>,
    slow: Option<Digest>,
    /// The team key's id, and the fingerprint.
    keyed: Option<(String, String)>,
}

pub fn find(context: &Context, sought: &[Sought]) -> Result<FindResult> {
    ensure!(
        context.id_key.is_some() || !sought.iter().any(|it| matches!(it, Sought::Fingerprint(_))),
        "--fingerprint needs the key that it was made with: give --id-key"
    );
    let selection = Selection {
        asked: sought.iter().filter_map(Sought::value).cloned().collect(),
        ..Selection::default()
    };
    // Whatever the user would rather not hear about may still hold the value.
    let request = ScanRequest { selection, ignores_exclusions: true, ..ScanRequest::default() };
    let audit = audit(context, request, &LeakDetail::default())?;
    let answers = sought.iter().map(|sought| whereabouts(context, &audit, sought)).collect();
    Ok(FindResult { answers, coverage: audit.coverage() })
}

impl FindResult {
    /// An entry that could not be compared may be the value, just as a file that could not be read may hold it.
    pub fn conclusion(&self) -> Conclusion {
        match self.coverage.conclude(self.answers.iter().any(|answer| answer.found)) {
            Conclusion::Clean if self.answers.iter().any(|it| it.not_compared > 0) => Conclusion::Incomplete,
            conclusion => conclusion,
        }
    }
}

fn whereabouts(context: &Context, audit: &Audit, sought: &Sought) -> Whereabouts {
    let values = &audit.scan.values;
    let is_it = |value: &Value| value.spellings().any(|it| sought.is(context, it.expose()));
    let in_logs = audit.leaks.iter().filter(|it| is_it(&values[it.value_id]));
    let leaks: Vec<Leak> = in_logs.map(|it| it.leak.clone()).collect();
    let hashes = sought.hashes(context, audit, values.iter().find(|value| is_it(value)));

    let (mut removed, mut not_compared) = (Vec::new(), 0);
    for (entry, recorded) in audit.decisions.entries().iter().zip(&audit.removed) {
        let by_value = recorded.value_id.map(|id| is_it(&values[id]));
        match (hashes.compare(entry, sought.may_be_unrecorded_spelling(context, entry)), by_value) {
            (Some(true), _) | (_, Some(true)) => removed.push(recorded.leak.clone()),
            (None, None) => not_compared += 1,
            _ => {}
        }
    }
    let by = match sought {
        Sought::Value(_) => "value",
        Sought::Sha256(_) => "sha256",
        Sought::Fingerprint(_) => "fingerprint",
    };
    Whereabouts { by, found: leaks.len() + removed.len() > 0, leaks, removed, not_compared }
}

impl Sought {
    fn value(&self) -> Option<&Secret> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    fn is(&self, context: &Context, bytes: &[u8]) -> bool {
        match self {
            Self::Value(value) => value.expose() == bytes,
            Self::Sha256(hash) => Digest::quick(bytes) == Digest::Sha256(*hash),
            Self::Fingerprint(hash) => {
                context.id_key.as_ref().is_some_and(|key| key.fingerprint(bytes) == hex::encode(hash))
            }
        }
    }

    /// `met` is the scan's value of which this is a spelling.
    fn hashes(&self, context: &Context, audit: &Audit, met: Option<&Value>) -> SoughtHashes {
        let key = context.id_key.as_ref();
        let bytes = match (met, self) {
            (Some(value), _) => value.bytes(),
            (None, Self::Value(value)) => value.expose(),
            (None, Self::Sha256(hash)) => {
                return SoughtHashes { quick: Some(Digest::Sha256(*hash)), ..SoughtHashes::default() };
            }
            (None, Self::Fingerprint(hash)) => {
                let keyed = key.map(|key| (key.id(), hex::encode(hash)));
                return SoughtHashes { keyed, ..SoughtHashes::default() };
            }
        };
        let record = audit.decisions.record().filter(|record| {
            record.entries.iter().flat_map(Entry::spellings).any(|it| it.hash.is_some_and(Digest::is_slow))
        });
        SoughtHashes {
            quick: Some(Digest::quick(bytes)),
            slow: record.map(|record| audit.decisions.hasher.one(record.salt(), bytes)),
            keyed: key.map(|key| (key.id(), key.fingerprint(bytes))),
        }
    }

    /// An older entry has only its value's own hash. Then this may be the key's id, or the key with its armour.
    fn may_be_unrecorded_spelling(&self, context: &Context, entry: &Entry) -> bool {
        if entry.other_spellings.is_some() {
            return false;
        }
        let (detector, rules) = (&context.detector, context.detector.rules());
        let Some(own) = rules.iter().find(|rule| rule.id == entry.rule) else { return false };
        let identifies = |rule: &Rule| own.is_identified_by(rule);
        match self.value() {
            Some(value) => {
                detector.scan_text(value.expose()).iter().any(|it| identifies(detector.rule_of(&it.claim)))
            }
            None => own.finder == Some(Finder::PrivateKey) || rules.iter().any(identifies),
        }
    }
}

impl SoughtHashes {
    /// Whether it is one of the entry's spellings. `None` if that cannot be told.
    fn compare(&self, entry: &Entry, has_unknown_spelling: bool) -> Option<bool> {
        let answers: Vec<Option<bool>> = entry.spellings().map(|hashes| self.compare_one(hashes)).collect();
        if answers.contains(&Some(true)) {
            Some(true)
        } else if answers.contains(&None) || has_unknown_spelling {
            None
        } else {
            Some(false)
        }
    }

    fn compare_one(&self, recorded: &Hashes) -> Option<bool> {
        if let Some((key, own)) = &self.keyed
            && let Some(fingerprint) = recorded.fingerprints.get(key)
        {
            return Some(fingerprint == own);
        }
        let hash = recorded.hash?;
        Some(hash == if hash.is_slow() { self.slow? } else { self.quick? })
    }
}
