//! Makes the user's decisions, lists them, and takes them back.
//!
//! A value that the scan has met goes on the allow list, which knows it by a hash wherever it turns up. A removed
//! secret is marked in the record, since its value may be nowhere any more. One that is in both places gets both.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use jiff::civil::Date;

use super::result::{Audit, Found, KnownLeak};
use crate::config::Context;
use crate::model::{Disposition, Leak};
use crate::triage::record::{Record, Settled};
use crate::triage::{Allowance, Decisions, IdQuery, Identified};

/// What the user says of some findings.
#[derive(Default)]
pub struct AllowOptions {
    pub reason: Option<String>,
    pub expires: Option<Date>,
    /// They have been revoked. Otherwise they are no secrets.
    pub rotated: bool,
}

/// The values that these rules have found and about which the user has not yet decided, in the logs or removed from them.
/// Those that cannot have been rotated, because they are still in use, are returned apart.
pub fn undecided_of_rules<'a>(
    audit: &'a Audit,
    rules: &[String],
    options: &AllowOptions,
) -> (Vec<KnownLeak<'a>>, Vec<KnownLeak<'a>>) {
    let undecided = audit.known_leaks().filter(|KnownLeak { leak, .. }| {
        let is_decided = leak.is_allowed()
            || leak.disposition == Disposition::Rotated && options.rotated
            || leak.is_gone() && leak.is_dead();
        !is_decided && leak.is_of_any(rules)
    });
    undecided.partition(|known| !options.rotated || known.leak.current != Some(true))
}

/// Saves the same decision about all of `findings`, or about none.
pub fn allow(context: &Context, audit: &Audit, findings: &[Found<'_>], options: &AllowOptions) -> Result<()> {
    check_policy(context)?;
    let mut list = Decisions::load(context)?.allow_list;
    let reason = options.reason.as_ref().map(|reason| audit.scan.masker.name(reason).to_string());
    let (mut recorded, mut added, mut outdated) = (Vec::new(), Vec::new(), HashSet::new());
    for found in findings {
        check(found, options)?;
        let (kind, value) = match found {
            Found::Leak(known) => {
                recorded.extend(known.leak.record_id.clone());
                (known.leak.rule.to_string(), known.value_id.map(|id| audit.scan.values[id].bytes()))
            }
            Found::Exposure(exposure) => (exposure.check.to_string(), None),
        };
        if matches!(found, Found::Leak(_)) && value.is_none() {
            // Without the value, an earlier decision on the list is known only by its id.
            outdated.insert(found.id());
            if options.expires.is_none() {
                continue;
            }
        }
        let reason = reason.clone();
        let AllowOptions { expires, rotated, .. } = *options;
        added.push((
            Allowance { id: found.id().to_owned(), kind, hash: None, reason, expires, rotated },
            value,
        ));
    }
    list.remove(|allowance| outdated.contains(&*allowance.id));
    list.add_all(added)?;
    // A decision that ends is only on the allow list, which can tell when it has.
    let mark = match (options.expires, options.rotated) {
        (Some(_), _) => None,
        (None, true) => Some(Settled::Rotated),
        (None, false) => Some(Settled::Allowed),
    };
    Record::mark(&context.host, &recorded, mark)?;
    list.save(&context.host)
}

/// All that the user has decided with `allow`: the allow list, and the marks in the record that it does not repeat.
pub fn listed(decisions: &Decisions) -> Vec<Allowance> {
    let mut all = decisions.allow_list.entries.clone();
    for entry in decisions.entries() {
        if let Some(mark) = decisions.mark_of(entry)
            && decisions.allow_list.entries.iter().all(|allowance| allowance.id != entry.id)
        {
            let (id, kind) = (entry.id.clone(), entry.rule.to_string());
            all.push(Allowance { id, kind, rotated: mark == Settled::Rotated, ..Allowance::default() });
        }
    }
    all
}

/// Takes back the decisions that `queries` mean, in both places. Returns their ids.
pub fn disallow(context: &Context, audit: &Audit, queries: &[IdQuery]) -> Result<Vec<String>> {
    check_policy(context)?;
    let decisions = Decisions::load(context)?;
    let mut list = decisions.allow_list.clone();
    let (mut recorded, mut undone) = (Vec::new(), Vec::new());
    for query in queries {
        // The list still has a decision whose finding is gone. A finding may also have a new id by now.
        let on_list = query.pick(listed(&decisions))?.map(|allowance| allowance.id);
        let whole_id = on_list.as_deref().map(str::parse).transpose()?;
        let found = audit.lookup_if_any(context, whole_id.as_ref().unwrap_or(query))?;
        let mut ids: Vec<&str> = found.iter().flat_map(Found::all_ids).collect();
        ids.extend(on_list.as_deref());
        let hash = match &found {
            Some(Found::Leak(known)) => {
                known.value_id.and_then(|id| list.hash(audit.scan.values[id].bytes()))
            }
            _ => None,
        };
        let is_meant = |it: &Allowance| ids.contains(&&*it.id) || hash.is_some() && it.hash == hash;
        ensure!(listed(&decisions).iter().any(is_meant), "`{query}` is not on the allow list");
        list.remove(is_meant);
        recorded.extend(ids.iter().map(|&id| id.to_owned()));
        undone.push(on_list.clone().unwrap_or_else(|| ids[0].to_owned()));
    }
    recorded.retain(|id| decisions.entries().iter().any(|entry| entry.id == *id));
    Record::mark(&context.host, &recorded, None)?;
    list.save(&context.host)?;
    Ok(undone)
}

/// The same for leaks that need no looking up, however many they are.
pub fn disallow_leaks(context: &Context, audit: &Audit, leaks: &[KnownLeak<'_>]) -> Result<()> {
    check_policy(context)?;
    let mut list = Decisions::load(context)?.allow_list;
    // Two passwords from one place have one id. So the id serves only where the value is gone.
    let (mut ids, mut hashes) = (HashSet::new(), HashSet::new());
    for known in leaks {
        match known.value_id {
            Some(id) => hashes.extend(list.hash(audit.scan.values[id].bytes())),
            None => _ = ids.insert(&known.leak.id),
        }
    }
    list.remove(|it| ids.contains(&it.id) || it.hash.as_ref().is_some_and(|hash| hashes.contains(hash)));
    let recorded: Vec<String> = leaks.iter().filter_map(|known| known.leak.record_id.clone()).collect();
    Record::mark(&context.host, &recorded, None)?;
    list.save(&context.host)
}

/// Refuses if the machine's policy does not let users decide.
pub fn check_policy(context: &Context) -> Result<()> {
    let policy = &context.config.policy;
    match &policy.path {
        Some(path) if policy.ignores_allow_lists => {
            let path = path.display();
            bail!("allow lists do not apply on this machine, because of {path}: ask its administrator")
        }
        _ => Ok(()),
    }
}

fn check(found: &Found<'_>, options: &AllowOptions) -> Result<()> {
    match found {
        Found::Leak(KnownLeak { leak: Leak { id, current: Some(true), env_file, .. }, .. })
            if options.rotated =>
        {
            let file = env_file.as_deref().unwrap_or_default();
            bail!(
                "{id} is still the value in {file}, so it has not been rotated. Redact, then revoke it and replace it there"
            )
        }
        Found::Exposure(exposure) if options.rotated => {
            bail!("{} is an exposure, and only a key can be rotated", exposure.id)
        }
        _ => Ok(()),
    }
}
