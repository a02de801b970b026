//! Verification from end to end: choose the keys, ask their issuers, and note the answers.

use std::collections::HashMap;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::ask::{IssuerAnswer, ask_all};
use super::checks::IssuerHosts;
use super::choose::Inquiry;
use super::doubts::doubt_about;
use super::https::Client;
use crate::audit::{self, Audit, Filter, KnownLeak, LeakDetail};
use crate::config::Context;
use crate::detect::Masker;
use crate::model::{
    CheckPlan, Class, Confidence, KeyName, Leak, NotTried, PlannedCheck, Standing, Text, ValueId, now,
};
use crate::scan::{ScanRequest, Selection, Value};
use crate::transcript::as_time;
use crate::triage::record::{Digest, Record, Verdict};
use crate::triage::{IdQuery, Subject};

/// How many characters are kept of what an issuer says about a key's owner, or its scopes.
const MAX_DETAIL: usize = 300;
/// An issuer's text that shares this many characters with the key is not shown.
const MAX_ECHO: usize = 6;

/// Which keys are asked about. By default, all are that may be.
pub struct VerifyOptions {
    /// Only these, even if they are known to be dead.
    pub leaks: Vec<IdQuery>,
    pub rules: Vec<String>,
    pub projects: Vec<PathBuf>,
}

/// A plan that can be carried out.
pub struct Verification {
    pub plan: CheckPlan,
    pub audit: Audit,
    /// In the order of the plan's checks.
    keys: Vec<KeyToSend>,
}

struct KeyToSend {
    leak: Leak,
    value_id: ValueId,
    inquiry: Inquiry,
}

pub struct Verified {
    /// It has the answers in it.
    pub audit: Audit,
    /// Each key of the plan, with what is now known of it.
    pub answers: Vec<(KeyName, Standing)>,
}

/// Says which key would go where. Nothing is sent.
pub fn plan_checks(
    context: &Context,
    selection: &Selection,
    options: &VerifyOptions,
) -> Result<Verification> {
    context.check_rules(&options.rules)?;
    let hosts = IssuerHosts::with_hosts(&context.config.verify_hosts)?;
    // The text around a copy tells whether it is the whole key.
    let request = ScanRequest { keeps_context: true, ..ScanRequest::of(selection) };
    let audit = audit::audit(context, request, &LeakDetail::default())?;
    let mut plan = CheckPlan::default();
    let mut keys = Vec::new();
    for known in chosen_keys(context, &audit, options)? {
        match key_to_send(context, &hosts, &audit, known, options) {
            Ok(key) => keys.push(key),
            Err(reason) => plan.not_tried.push(NotTried { key: name_of(known.leak), reason }),
        }
    }
    // A host takes only so many refusals in one run, so those that have waited longest go first.
    keys.sort_by_key(|key| key.leak.standing.as_ref().and_then(|standing| standing.checked));
    plan.checks = keys.iter().map(|key| planned_check(&audit.scan.masker, key)).collect();
    Ok(Verification { plan, audit, keys })
}

/// The secrets that the options name, in the logs or removed from them, each once.
fn chosen_keys<'a>(
    context: &Context,
    audit: &'a Audit,
    options: &VerifyOptions,
) -> Result<Vec<KnownLeak<'a>>> {
    let mut named = Vec::new();
    for query in &options.leaks {
        let leak = audit.lookup_leak(query)?.leak;
        ensure!(leak.class == Class::Secret, "no secret has the id `{query}`");
        named.push(&leak.id);
    }
    let filter = Filter { rules: options.rules.clone(), ..Filter::of_projects(&options.projects) };
    let filter = filter.resolve(context, audit)?;
    let chosen = audit.known_leaks().filter(|KnownLeak { leak, value_id }| {
        let is_over = value_id.is_none() && (leak.is_dead() || leak.is_allowed());
        leak.class == Class::Secret
            && (named.is_empty() && !is_over || named.contains(&&leak.id))
            && filter.as_ref().is_none_or(|filter| filter.passes(leak))
    });
    Ok(chosen.collect())
}

/// The error says why the key is not sent.
fn key_to_send(
    context: &Context,
    hosts: &IssuerHosts,
    audit: &Audit,
    KnownLeak { leak, value_id }: KnownLeak<'_>,
    options: &VerifyOptions,
) -> Result<KeyToSend, String> {
    if leak.is_allowed() {
        return Err("you have allowed it".to_owned());
    }
    if leak.confidence == Confidence::Low {
        return Err("it may be no key at all".to_owned());
    }
    if leak.is_expired() {
        return Err("it has expired".to_owned());
    }
    let value_id = value_id.ok_or("it was removed, and no file has its value any more")?;
    let value = &audit.scan.values[value_id];
    let mut inquiry = hosts.inquiry(context.detector.rule_of(&value.claim), &value.claim)?;
    if !value.is_beyond_guessing(&context.detector) {
        return Err("it is too short or too plain to be a generated key".to_owned());
    }
    inquiry.doubt = doubt_about(&inquiry, value);
    let earlier = audit.decisions.verdict_on(&Subject { value: Some(value.bytes()), ..Subject::default() });
    if let Some(base) = earlier.and_then(|verdict| verdict.live_at.as_ref()) {
        inquiry.remember_live_at(base);
    }
    // Asking the same hosts again would only bring a lock-out nearer.
    let is_beyond_doubt = inquiry.doubt.is_none() || inquiry.was_live_at.is_some();
    let was_refused =
        leak.is_dead() && is_beyond_doubt && earlier.is_some_and(|it| it.bases == inquiry.bases);
    if was_refused && options.leaks.is_empty() {
        return Err("its issuer has refused it before: --leak ID asks again".to_owned());
    }
    Ok(KeyToSend { leak: leak.clone(), value_id, inquiry })
}

fn planned_check(masker: &Masker, KeyToSend { leak, inquiry, .. }: &KeyToSend) -> PlannedCheck {
    PlannedCheck {
        key: name_of(leak),
        issuer: inquiry.check.name.clone(),
        hosts: inquiry.hosts().into_iter().map(|host| masker.name(host)).collect(),
        may_belong_to: inquiry.other_issuers(),
        caution: inquiry.check.caution.as_deref(),
    }
}

impl Verification {
    /// Sends the keys. `on_answer` is called for each.
    pub fn send(self, context: &Context, on_answer: &(dyn Fn() + Sync)) -> Result<Verified> {
        let Self { plan, audit, keys } = self;
        let not_tried = plan.not_tried.into_iter();
        let mut untried: HashMap<String, String> =
            not_tried.map(|it| (it.key.id, format!("not tried: {}", it.reason))).collect();
        let mut answers = Vec::new();
        if !keys.is_empty() {
            let client = Client::new(&context.host)?;
            Record::update(&context.host, |_| ())
                .context("nothing was sent, because the answers could not be kept")?;
            let inquiries: Vec<&Inquiry> = keys.iter().map(|key| &key.inquiry).collect();
            let mut verdicts = Vec::new();
            for (key, answer) in keys.iter().zip(ask_all(&client, &inquiries, on_answer)) {
                let reason = audit.scan.masker.name(&answer.reason).to_string();
                answers.push((name_of(&key.leak), Standing::new(answer.status, reason.clone())));
                if answer.was_sent {
                    verdicts.push(verdict(&audit, key, answer));
                } else {
                    untried.insert(key.leak.id.clone(), reason);
                }
            }
            Record::update(&context.host, |record| {
                for verdict in verdicts {
                    record.add_verdict(verdict);
                }
            })?;
        }
        Ok(Verified {
            audit: audit.judged_again(context, &LeakDetail { untried, ..LeakDetail::default() })?,
            answers,
        })
    }
}

fn verdict(audit: &Audit, key: &KeyToSend, answer: IssuerAnswer) -> Verdict {
    let (masker, value) = (&audit.scan.masker, &audit.scan.values[key.value_id]);
    Verdict {
        hash: Digest::quick(value.bytes()),
        status: answer.status,
        reason: Text::from(&*masker.name(&answer.reason)),
        checked: now(),
        bases: key.inquiry.bases.clone(),
        live_at: answer.live_at,
        owner: answer.owner.and_then(|owner| outside_text(masker, &owner, value)),
        scopes: answer.scopes.and_then(|scopes| outside_text(masker, &scopes, value)),
        expires: answer.expires.and_then(|time| as_expiry(&time)),
        follows_rotation: key.leak.is_marked_rotated,
    }
}

/// An issuer's words, fit to keep and to show. Some repeat both ends of the key, which the masker would not know.
fn outside_text(masker: &Masker, text: &str, value: &Value) -> Option<Text> {
    let masked = masker.excerpt(text.as_bytes(), 0..text.len());
    let own_part = &value.bytes()[value.claim.prefix..];
    if own_part.windows(MAX_ECHO).any(|piece| masked.as_bytes().contains_str(piece)) {
        return None;
    }
    let plain = masked.chars().map(|it| if it.is_control() { ' ' } else { it });
    Some(plain.take(MAX_DETAIL).collect::<String>().into())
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
