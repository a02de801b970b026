//! Takes what the user has accepted out of a report's lists, and keeps an account of it.

use crate::config::{Context, IdKey};
use crate::model::{Disposition, Exposure, Leak, Remark, Suppressed, Suppressor};
use crate::triage::{Baseline, Decisions};

pub struct Suppressions<'a> {
    pub context: &'a Context,
    pub decisions: &'a Decisions,
    pub baseline: &'a Baseline,
    pub account: Vec<Suppressed>,
}

impl Suppressions<'_> {
    pub fn keeps_leak(&mut self, leak: &Leak) -> bool {
        let key_id = self.context.id_key.as_ref().map(IdKey::id);
        let (by, why) = match leak.disposition {
            Disposition::Allowed(by) => (by, "it is allowed"),
            _ if !leak.asked && self.baseline.lists(leak, key_id.as_deref()) => {
                (Suppressor::Baseline, "it is in the baseline")
            }
            _ => return true,
        };
        let path = leak.entry().map(|copy| copy.path.clone());
        log::info!(
            "{}: {} {} is not reported: {why}",
            path.as_deref().unwrap_or_default(),
            leak.rule,
            leak.id
        );
        let (id, fingerprint) = (Some(leak.id.clone()), leak.fingerprint.clone());
        self.account.push(Suppressed { id, fingerprint, kind: leak.rule.clone(), path, by });
        false
    }

    pub fn keeps_exposure(&mut self, exposure: &Exposure) -> bool {
        let by = match self.decisions.acceptor_of(exposure) {
            Some(by) => by,
            None if self.baseline.lists_exposure(exposure) => Suppressor::Baseline,
            None => return true,
        };
        let (id, kind) = (Some(exposure.id.clone()), exposure.check.to_string().into());
        self.account.push(Suppressed { id, fingerprint: None, kind, path: Some(exposure.path.clone()), by });
        false
    }

    pub fn keeps_unread(&mut self, unread: &Remark) -> bool {
        if !self.baseline.lists_unread(&self.context.host, unread) {
            return true;
        }
        let (path, by) = (Some(unread.path.clone()), Suppressor::Baseline);
        self.account.push(Suppressed { id: None, fingerprint: None, kind: "unread".into(), path, by });
        false
    }
}
