//! What keeps a finding out of a report, and the account that a report gives of that.

use std::path::Path;

use super::Engine;
use crate::model::{Diagnostic, Exposure, Leak, Remark, Suppressed, Suppressor, counted};
use crate::scan::{Scan, Value};
use crate::triage::{Baseline, IdKey, Listed};

/// Takes the accepted findings out of a report's lists, and keeps a list of them.
pub(super) struct Sieve<'a> {
    engine: &'a Engine,
    baseline: &'a Baseline,
    pub suppressed: Vec<Suppressed>,
    /// How many leaks were accepted only under an id of version 0.1.0.
    by_former_id: usize,
}

impl Engine {
    pub(super) fn apply_allowances(&self, scan: &Scan, value: &Value, leak: &mut Leak) {
        let ids = leak.ids_ever();
        let allowance = self.allow_list.find(&ids, Some(value.bytes()));
        let paths = value.tally.files().map(|file| &*scan.inventory.files[file].path);
        let in_checkout = self.config.accepted_in_checkout.covers(&leak.rule, &ids, paths);
        leak.allowed_by =
            allowance.and_then(|it| it.suppressor()).or(in_checkout.then_some(Suppressor::Checkout));
        leak.is_marked_rotated = allowance.is_some_and(|it| it.rotated);
        // A key that is back in `.env` is not dead after all.
        leak.rotated = leak.is_marked_rotated && !value.is_current();
    }

    fn is_configured_by_former_id(&self, leak: &Leak) -> bool {
        let listed = self.config.allow.iter().map(|(id, _)| id).chain(&self.config.accepted_in_checkout.ids);
        let own: Vec<&String> = listed.filter(|id| leak.has_id(id)).collect();
        !own.is_empty() && !own.iter().any(|id| leak.ids().any(|today| today.eq_ignore_ascii_case(id)))
    }
}

impl<'a> Sieve<'a> {
    pub fn new(engine: &'a Engine, baseline: &'a Baseline) -> Self {
        Self { engine, baseline, suppressed: Vec::new(), by_former_id: 0 }
    }

    pub fn keeps_leak(&mut self, leak: &Leak) -> bool {
        let key_id = self.engine.id_key.as_ref().map(IdKey::id);
        let (by, why, is_former) = match (leak.allowed_by, self.baseline.lists(leak, key_id.as_deref())) {
            (Some(by), _) => (by, "it is allowed", self.engine.is_configured_by_former_id(leak)),
            (None, Some(listed)) if !leak.asked => {
                (Suppressor::Baseline, "it is in the baseline", listed == Listed::Formerly)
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
        self.by_former_id += usize::from(is_former);
        self.suppressed.push(Suppressed {
            id: Some(leak.id.clone()),
            fingerprint: leak.fingerprint.clone(),
            kind: leak.rule.clone(),
            path,
            by,
        });
        false
    }

    pub fn keeps_exposure(&mut self, exposure: &Exposure) -> bool {
        let (ids, paths) = ([&*exposure.id], [Path::new(&*exposure.path)].into_iter());
        let by = match self.engine.allow_list.find(&ids, None) {
            Some(allowance) => allowance.source.unwrap_or(Suppressor::AllowList),
            None if self.engine.config.accepted_in_checkout.covers("", &ids, paths) => Suppressor::Checkout,
            None if self.baseline.lists_id(&exposure.id) => Suppressor::Baseline,
            None => return true,
        };
        let (id, kind) = (Some(exposure.id.clone()), exposure.check.to_string().into());
        self.suppressed.push(Suppressed {
            id,
            fingerprint: None,
            kind,
            path: Some(exposure.path.clone()),
            by,
        });
        false
    }

    pub fn keeps_unread(&mut self, unread: &Remark) -> bool {
        let is_listed = self.baseline.lists_unread(&self.engine.host, unread);
        if is_listed {
            let path = Some(unread.path.clone());
            self.suppressed.push(Suppressed {
                id: None,
                fingerprint: None,
                kind: "unread".into(),
                path,
                by: Suppressor::Baseline,
            });
        }
        !is_listed
    }

    /// Says how to renew old ids, if any were needed.
    pub fn note(&self) -> Option<Diagnostic> {
        let advice = "which another password on the same line would have too. Write the baseline again, \
            or put the ids of the JSON report's `suppressed_findings` in `allow`";
        let note = format!(
            "{} suppressed by an id of version 0.1.0, {advice}",
            counted(self.by_former_id, "finding")
        );
        (self.by_former_id > 0).then(|| Diagnostic::note("Old ids".as_ref(), note))
    }
}
