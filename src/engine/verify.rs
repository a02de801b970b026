//! Verification from end to end: choose the keys, ask their issuers, and note the answers.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::audit::Audit;
use super::{Engine, Purpose, Selection};
use crate::model::{
    CheckPlan, Class, Confidence, KeyName, Leak, NotTried, PlannedCheck, Remark, Standing, Status, Text,
};
use crate::scan::Value;
use crate::transcript::as_time;
use crate::triage::record::{Digest, Record, Verdict};
use crate::verify::{self, Answer, Checks, Client, Question};

/// How many characters are kept of what an issuer says about a key's owner, or its scopes.
const MAX_DETAIL: usize = 300;
/// An issuer's text that shares this many characters with the key is not shown.
const MAX_ECHO: usize = 6;

/// Which keys are asked about. By default: all that may be.
pub struct VerifyOptions {
    /// Only these ids, even if they are known to be dead.
    pub leaks: Vec<String>,
    pub rules: Vec<String>,
}

/// A plan that can be carried out.
pub struct Verification {
    pub plan: CheckPlan,
    /// It may hold more keys.
    pub unread: Vec<Remark>,
    audit: Audit,
    /// In the order of the plan's checks.
    questions: Vec<(Leak, Question)>,
}

pub struct Verified {
    pub audit: Audit,
    /// Each key of the plan, with what is now known of it.
    pub answers: Vec<(KeyName, Standing)>,
}

impl Engine {
    pub fn plan_checks(&mut self, selection: &Selection, options: &VerifyOptions) -> Result<Verification> {
        self.check_rules(&options.rules)?;
        let checks = Checks::with_hosts(&self.config.verify_hosts)?;
        // The text after a copy tells whether it was cut.
        let audit = self.audit_with_record(selection, Purpose::Showing)?;
        let keys = chosen_keys(&audit, options)?;
        let verdicts =
            audit.record.as_ref().ok().and_then(Option::as_ref).map(Record::verdicts).unwrap_or_default();

        let mut plan = CheckPlan::default();
        let mut questions = Vec::new();
        for leak in keys {
            let earlier = leak.sha256.and_then(|hash| verdicts.get(&Digest::Sha256(hash))).copied();
            match self.question(&checks, &audit, leak, earlier) {
                Ok(question)
                    if options.leaks.is_empty() && earlier.is_some_and(|it| is_settled(it, &question)) =>
                {
                    let reason = "its issuer has refused it before: --leak ID asks again".to_owned();
                    plan.not_tried.push(NotTried { key: name_of(leak), reason });
                }
                Ok(question) => questions.push((leak.clone(), question)),
                Err(reason) => plan.not_tried.push(NotTried { key: name_of(leak), reason }),
            }
        }
        // A host takes only so many refusals in one run, so those that have waited longest go first.
        questions.sort_by_key(|(leak, _)| leak.standing.as_ref().and_then(|standing| standing.checked));
        plan.checks = questions.iter().map(|(leak, question)| self.planned_check(leak, question)).collect();
        Ok(Verification { plan, unread: self.remarks(&audit.diagnostics).0, audit, questions })
    }

    /// The question about one key, or why it is not asked.
    fn question(
        &self,
        checks: &Checks,
        audit: &Audit,
        leak: &Leak,
        earlier: Option<&Verdict>,
    ) -> Result<Question, String> {
        if leak.is_allowed() {
            return Err("you have allowed it".to_owned());
        }
        if leak.confidence == Confidence::Low {
            return Err("it may be no key at all".to_owned());
        }
        if leak.is_expired() {
            return Err("it has expired".to_owned());
        }
        let id = leak.value_id.ok_or("it was removed, and no file has its value any more")?;
        let value = &audit.scan.values[id];
        let mut question = checks.question(self.detector.rule_of(&value.claim), &value.claim)?;
        if leak.sha256.is_none() {
            return Err("it is too short or too plain to be a generated key".to_owned());
        }
        question.may_be_cut = verify::is_cut(value);
        if let Some(base) = earlier.and_then(|verdict| verdict.live_at.as_ref()) {
            question.remember_live_at(base);
        }
        Ok(question)
    }

    fn planned_check(&self, leak: &Leak, question: &Question) -> PlannedCheck {
        PlannedCheck {
            key: name_of(leak),
            issuer: question.check.name.clone(),
            hosts: question.hosts().into_iter().map(|host| self.masker.name(host)).collect(),
            may_belong_to: question.twins(),
        }
    }

    /// Sends the keys. `on_answer` is called for each.
    pub fn verify(&self, verification: Verification, on_answer: &(dyn Fn() + Sync)) -> Result<Verified> {
        let Verification { plan, mut audit, questions, .. } = verification;
        let mut reasons: HashMap<String, String> =
            plan.not_tried.into_iter().map(|it| (it.key.id, format!("not tried: {}", it.reason))).collect();
        let mut answers = Vec::new();
        if !questions.is_empty() {
            let client = Client::new(&self.host)?;
            Record::update(&self.host, |_| ())
                .context("nothing was sent, because the answers could not be kept")?;
            let asked: Vec<&Question> = questions.iter().map(|(_, question)| question).collect();
            let mut verdicts = Vec::new();
            for ((leak, question), answer) in
                questions.iter().zip(verify::ask_all(&client, &asked, on_answer))
            {
                let reason = self.masker.name(&answer.reason).to_string();
                answers.push((name_of(leak), Standing::new(answer.status, reason.clone())));
                match answer.was_sent {
                    true => verdicts.push(self.verdict(leak, audit.scan.value_of(leak), question, answer)),
                    false => drop(reasons.insert(leak.id.clone(), reason)),
                }
            }
            Record::update(&self.host, |record| {
                for verdict in verdicts {
                    record.add_verdict(verdict);
                }
            })?;
            audit.record = Record::load(&self.host);
            self.add_verdicts(&mut audit);
        }
        for leak in audit.leaks.iter_mut().chain(&mut audit.removed) {
            if let (None, Some(reason)) = (&leak.standing, reasons.get(&leak.id)) {
                leak.standing = Some(Standing::new(Status::Unknown, reason.clone()));
            }
            for copy in &mut leak.occurrences {
                copy.context = None;
            }
        }
        Ok(Verified { audit, answers })
    }

    fn verdict(&self, leak: &Leak, value: &Value, question: &Question, answer: Answer) -> Verdict {
        Verdict {
            hash: Digest::quick(value.bytes()),
            status: answer.status,
            reason: Text::from(&*self.masker.name(&answer.reason)),
            checked: super::now(),
            bases: question.bases.clone(),
            live_at: answer.live_at,
            owner: answer.owner.and_then(|owner| self.outside_text(&owner, value)),
            scopes: answer.scopes.and_then(|scopes| self.outside_text(&scopes, value)),
            expires: answer.expires.and_then(|time| as_expiry(&time)),
            follows_rotation: leak.is_marked_rotated,
        }
    }

    /// An issuer's words, fit to keep and to show. Some repeat both ends of the key, which the masker would not know.
    fn outside_text(&self, text: &str, value: &Value) -> Option<Text> {
        let masked = self.masker.excerpt(text.as_bytes(), 0..text.len());
        let own_part = &value.bytes()[value.claim.prefix..];
        if own_part.windows(MAX_ECHO).any(|piece| masked.as_bytes().contains_str(piece)) {
            return None;
        }
        let plain = masked.chars().map(|it| if it.is_control() { ' ' } else { it });
        Some(plain.take(MAX_DETAIL).collect::<String>().into())
    }
}

/// The secrets that the options name, in the logs or removed from them, each once.
fn chosen_keys<'a>(audit: &'a Audit, options: &VerifyOptions) -> Result<Vec<&'a Leak>> {
    let gone = audit.removed.iter().filter(|leak| leak.is_gone());
    let mut keys: Vec<&Leak> =
        audit.leaks.iter().chain(gone).filter(|leak| leak.class == Class::Secret).collect();
    for id in &options.leaks {
        ensure!(keys.iter().any(|leak| leak.has_id(id)), "no secret has the id `{id}`");
    }
    let mut seen = HashSet::new();
    keys.retain(|leak| {
        let is_over = leak.is_gone() && leak.value_id.is_none() && (leak.is_dead() || leak.is_allowed());
        (options.leaks.is_empty() && !is_over || options.leaks.iter().any(|id| leak.has_id(id)))
            && (options.rules.is_empty() || leak.is_of_any(&options.rules))
            && leak.value_id.is_none_or(|id| seen.insert(id))
    });
    Ok(keys)
}

/// Whether these same hosts have called the key dead. Asking again would only bring a lock-out nearer.
fn is_settled(verdict: &Verdict, question: &Question) -> bool {
    verdict.status == Status::Dead && verdict.bases == question.bases
}

fn name_of(leak: &Leak) -> KeyName {
    KeyName {
        id: leak.id.clone(),
        rule: leak.rule.clone(),
        title: leak.title.clone(),
        preview: leak.preview.clone(),
    }
}

/// GitHub writes `2027-03-01 12:00:00 UTC`, or an offset in place of `UTC`.
fn as_expiry(text: &str) -> Option<Timestamp> {
    as_time(&text.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-"))
}
