//! Whether one value has reached an agent: is it in a log, or in the record of what was removed from them?
//!
//! A value is hunted. A hash cannot be, so it is compared with each value that the scan has recognised. Once it has
//! matched one, that value stands in for it.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{Engine, Purpose, Selection};
use crate::model::{Diagnostic, Leak, Remark, Secret};
use crate::scan::{Scan, Value};
use crate::triage::record::{Digest, Entry, Record};

pub enum Question {
    Value(Secret),
    Sha256([u8; 32]),
    Fingerprint([u8; 32]),
}

#[derive(Serialize)]
pub struct Answer {
    /// `value`, `sha256` or `fingerprint`.
    pub by: &'static str,
    pub found: bool,
    pub leaks: Vec<Leak>,
    pub removed: Vec<Leak>,
    /// How many of the record's entries have no hash of the kind that was needed.
    pub not_compared: usize,
}

pub struct Answers {
    /// In the order of the questions.
    pub answers: Vec<Answer>,
    pub files: usize,
    pub unread: Vec<Remark>,
}

/// All that is known of the value that a question is about.
#[derive(Default)]
struct Hashes {
    quick: Option<Digest>,
    slow: Option<Digest>,
    /// The key's id, and the fingerprint.
    keyed: Option<(String, String)>,
}

impl Engine {
    pub fn find(&mut self, questions: &[Question]) -> Result<Answers> {
        ensure!(
            self.id_key.is_some() || !questions.iter().any(|it| matches!(it, Question::Fingerprint(_))),
            "--fingerprint needs the key that it was made with: give --id-key"
        );
        // Whatever the user would rather not hear about may still hold the value.
        self.config.excluded.clear();
        let asked = questions
            .iter()
            .filter_map(|it| if let Question::Value(value) = it { Some(value.clone()) } else { None });
        let audit =
            self.audit_for(&Selection { asked: asked.collect(), ..Selection::default() }, Purpose::Usual)?;
        let (scan, record) = (&*audit.scan, audit.record.as_ref().ok().and_then(Option::as_ref));
        let entries = record.map_or(&[][..], |record| &record.entries);
        let known =
            record.map(|record| record.recognise(&self.host, &self.scanner(), scan)).unwrap_or_default();

        let mut answers = Vec::new();
        for question in questions {
            let is_it = |value: &Value| spellings(value).any(|bytes| self.is_about(question, bytes));
            let leaks: Vec<Leak> =
                audit.leaks.iter().filter(|leak| is_it(scan.value_of(leak))).cloned().collect();
            let hashes = self.hashes(question, scan.values.iter().find(|value| is_it(value)), record);
            let (mut removed, mut not_compared) = (Vec::new(), 0);
            for (entry, &value_id) in entries.iter().zip(&known) {
                match hashes.match_with(entry).or(value_id.map(|id| is_it(&scan.values[id]))) {
                    Some(true) => removed.push(self.removed(entry, scan, value_id)),
                    Some(false) => {}
                    None => not_compared += 1,
                }
            }
            let by = match question {
                Question::Value(_) => "value",
                Question::Sha256(_) => "sha256",
                Question::Fingerprint(_) => "fingerprint",
            };
            answers.push(Answer { by, found: leaks.len() + removed.len() > 0, leaks, removed, not_compared });
        }
        Ok(Answers {
            answers,
            files: scan.inventory.scanned().count(),
            unread: self.unread(scan, audit.record.as_ref().err()),
        })
    }

    fn unread(&self, scan: &Scan, in_record: Option<&anyhow::Error>) -> Vec<Remark> {
        let in_record = in_record.map(|error| Diagnostic::unread(&Record::path(&self.host), error));
        self.remarks(scan.diagnostics.iter().chain(&in_record)).0
    }

    fn is_about(&self, question: &Question, bytes: &[u8]) -> bool {
        match question {
            Question::Value(value) => value.expose() == bytes,
            Question::Sha256(hash) => Digest::quick(bytes) == Digest::Sha256(*hash),
            Question::Fingerprint(hash) => {
                self.id_key.as_ref().is_some_and(|key| key.fingerprint(bytes) == hex::encode(hash))
            }
        }
    }

    fn hashes(&self, question: &Question, met: Option<&Value>, record: Option<&Record>) -> Hashes {
        let bytes = match (met, question) {
            (Some(value), _) => value.bytes(),
            (None, Question::Value(value)) => value.expose(),
            (None, Question::Sha256(hash)) => {
                return Hashes { quick: Some(Digest::Sha256(*hash)), ..Hashes::default() };
            }
            (None, Question::Fingerprint(hash)) => {
                return Hashes {
                    keyed: self.id_key.as_ref().map(|key| (key.id(), hex::encode(hash))),
                    ..Hashes::default()
                };
            }
        };
        let has_passwords =
            |record: &&Record| record.entries.iter().any(|entry| entry.hash.is_some_and(Digest::is_slow));
        Hashes {
            quick: Some(Digest::quick(bytes)),
            slow: record.filter(has_passwords).and_then(|record| record.slow_digests(&[bytes], 1).pop()),
            keyed: self.id_key.as_ref().map(|key| (key.id(), key.fingerprint(bytes))),
        }
    }
}

impl Hashes {
    /// `None` if the two have no kind of hash in common.
    fn match_with(&self, entry: &Entry) -> Option<bool> {
        let by_key = self.keyed.as_ref().and_then(|(key, own)| Some(entry.fingerprints.get(key)? == own));
        by_key.or_else(|| {
            entry.hash.and_then(|hash| Some(hash == if hash.is_slow() { self.slow? } else { self.quick? }))
        })
    }
}

/// An AWS key is known by its id too, and a private key by its whole text.
fn spellings(value: &Value) -> impl Iterator<Item = &[u8]> {
    let others = value.claim.identifier.iter().chain(&value.aliases).map(|needle| &needle.value);
    [value.bytes()].into_iter().chain(others.chain(&value.claim.armoured).map(Secret::expose))
}
