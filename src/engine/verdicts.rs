//! Puts what issuers have said, as the record has it, on an audit's leaks.

use super::Engine;
use super::audit::Audit;
use crate::model::{Leak, Standing, Status};
use crate::triage::record::{Digest, Verdict};

impl Engine {
    /// Also puts the leaks in their order, in which a live key comes first.
    pub(super) fn add_verdicts(&self, audit: &mut Audit) {
        if let Ok(Some(record)) = &audit.record {
            let verdicts = record.verdicts();
            for leak in audit.leaks.iter_mut().chain(&mut audit.removed) {
                if let Some(verdict) = leak.sha256.and_then(|hash| verdicts.get(&Digest::Sha256(hash))) {
                    self.add_verdict(leak, verdict);
                }
            }
        }
        audit.leaks.sort_by_cached_key(Leak::rank);
        audit.removed.sort_by_cached_key(Leak::rank);
    }

    fn add_verdict(&self, leak: &mut Leak, verdict: &Verdict) {
        // Its end has come, or the user has revoked it, since its issuer last accepted it.
        if leak.is_expired() || leak.rotated && verdict.status == Status::Live && !verdict.follows_rotation {
            return;
        }
        leak.rotated &= verdict.status != Status::Live;
        let expiry = leak.standing.take().and_then(|standing| standing.expiry);
        leak.standing = Some(Standing {
            checked: Some(verdict.checked),
            expires: verdict.expires.or(expiry.as_ref().map(|expiry| expiry.at)),
            owner: verdict.owner.as_ref().map(|owner| self.masker.name(owner)),
            scopes: verdict.scopes.as_ref().map(|scopes| self.masker.name(scopes)),
            expiry,
            ..Standing::new(verdict.status, self.masker.name(&verdict.reason).to_string())
        });
    }
}
