//! Changes to the allow list, and the same verdicts on secrets that have been removed.

use anyhow::{Result, bail, ensure};
use jiff::civil::Date;

use super::audit::Audit;
use super::{Engine, Found, Selection};
use crate::model::Leak;
use crate::triage::record::Settled;
use crate::triage::{AllowList, Allowance};

pub struct AllowOptions {
    /// Also the values that these rules have found so far. Later ones are reported as usual.
    pub rules: Vec<String>,
    pub reason: Option<String>,
    pub expires: Option<Date>,
    pub rotated: bool,
}

pub struct Allowed {
    pub found: Vec<Found>,
    /// A rule's values that cannot have been rotated, because they are still in use.
    pub still_in_use: Vec<Leak>,
}

impl Engine {
    pub fn allow_list(&self) -> &AllowList {
        &self.allow_list
    }

    /// Allows all of `ids` or none.
    pub fn allow(
        &mut self,
        selection: &Selection,
        ids: &[String],
        options: &AllowOptions,
    ) -> Result<Allowed> {
        self.check_policy()?;
        self.check_rules(&options.rules)?;
        let audit = self.audit(selection)?;
        let mut found: Vec<Found> = ids.iter().map(|id| self.by_id(&audit, id)).collect::<Result<_>>()?;
        let (still_in_use, of_rules): (Vec<Leak>, Vec<Leak>) = of_rules(&audit, options)
            .cloned()
            .partition(|leak| options.rotated && leak.current == Some(true));
        found.extend(of_rules.into_iter().map(|leak| Found::Leak(Box::new(leak))));

        let mut recorded = Vec::new();
        let mut has_listed = false;
        for one in &found {
            check(one, options)?;
            if let Found::Leak(leak) = one {
                // An allowance that ends is only on the allow list, which can tell when it has.
                let is_its_entry = |entry: &&Leak| {
                    entry.id == leak.id || entry.value_id.is_some() && entry.value_id == leak.value_id
                };
                recorded.extend(
                    audit
                        .removed
                        .iter()
                        .filter(is_its_entry)
                        .filter(|_| options.expires.is_none())
                        .map(|entry| entry.id.clone()),
                );
            }
            has_listed |= self.add_to_list(&audit, one, options)?;
        }
        self.settle(&recorded, Some(if options.rotated { Settled::Rotated } else { Settled::Allowed }))?;
        if has_listed {
            self.allow_list.save()?;
        }
        Ok(Allowed { found, still_in_use })
    }

    fn check_policy(&self) -> Result<()> {
        match &self.config.policy.path {
            Some(path) if self.config.policy.ignores_allow_lists => {
                bail!(
                    "allow lists do not apply on this machine, because of {}: ask its administrator",
                    path.display()
                )
            }
            _ => Ok(()),
        }
    }

    /// Returns whether it needs a place there. A secret that is only in the record is marked in that.
    fn add_to_list(&mut self, audit: &Audit, found: &Found, options: &AllowOptions) -> Result<bool> {
        let (id, kind, value) = match found {
            Found::Leak(leak) if leak.value_id.is_none() && options.expires.is_none() => return Ok(false),
            Found::Leak(leak) => {
                (&leak.id, leak.rule.to_string(), leak.value_id.map(|id| audit.scan.values[id].bytes()))
            }
            Found::Exposure(exposure) => (&exposure.id, exposure.check.to_string(), None),
        };
        let reason = options.reason.as_ref().map(|reason| self.masker.name(reason).to_string());
        let allowance = Allowance {
            id: id.clone(),
            kind,
            hash: None,
            reason,
            expires: options.expires,
            rotated: options.rotated,
            source: None,
        };
        self.allow_list.add(allowance, value)?;
        Ok(true)
    }

    pub fn disallow(&mut self, ids: &[String]) -> Result<()> {
        self.check_policy()?;
        let listed = self.allow_list.entries.len();
        let is_meant = |id: &str| ids.iter().any(|meant| meant.eq_ignore_ascii_case(id));
        let mut removed: Vec<String> = self
            .allow_list
            .entries
            .extract_if(.., |entry| is_meant(&entry.id))
            .map(|entry| entry.id)
            .collect();
        removed.extend(self.settled_ids());
        for id in ids {
            ensure!(
                removed.iter().any(|known| known.eq_ignore_ascii_case(id)),
                "`{id}` is not on the allow list"
            );
        }
        self.settle(ids, None)?;
        if self.allow_list.entries.len() < listed { self.allow_list.save() } else { Ok(()) }
    }
}

/// The values of the chosen rules about which the user has not yet decided, in the logs or removed from them.
fn of_rules<'a>(audit: &'a Audit, options: &AllowOptions) -> impl Iterator<Item = &'a Leak> {
    let gone = audit.removed.iter().filter(|leak| leak.is_gone() && !leak.is_dead());
    audit.leaks.iter().chain(gone).filter(|leak| {
        let is_decided = leak.is_allowed() || leak.rotated && options.rotated;
        !is_decided && leak.is_of_any(&options.rules)
    })
}

fn check(found: &Found, options: &AllowOptions) -> Result<()> {
    match found {
        Found::Leak(leak) if options.rotated && leak.current == Some(true) => bail!(
            "{} is still the value in {}, so it has not been rotated. Revoke it, redact, and then replace it there",
            leak.id,
            leak.env_file.as_deref().unwrap_or_default()
        ),
        Found::Exposure(exposure) if options.rotated => {
            bail!("{} is an exposure, and only a key can be rotated", exposure.id)
        }
        _ => Ok(()),
    }
}
