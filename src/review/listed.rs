//! A secret as the review holds it, and a way to find it again after a new scan.

use std::collections::HashSet;

use crate::audit::KnownLeak;
use crate::model::{Disposition, Leak, Masked, Secret, ValueId};
use crate::scan::Scan;

pub struct ListedSecret {
    pub leak: Leak,
    pub value_id: Option<ValueId>,
    /// It is still to decide. This follows the user's keys, while `leak` stays as it was at the last scan.
    pub is_open: bool,
    /// The masked text around a copy. It is kept for as long as the review lasts, even once the copy is gone.
    pub context: Option<Masked>,
    /// The id that it has in the record, or will get there. `None` if another password, from the same place, has that.
    pub lasting_id: Option<String>,
    value: Option<Secret>,
}

impl ListedSecret {
    /// `recorded` are the ids of the record's entries.
    pub fn new(KnownLeak { leak, value_id }: KnownLeak<'_>, scan: &Scan, recorded: &HashSet<&str>) -> Self {
        let free_id = Some(&leak.id).filter(|id| !recorded.contains(id.as_str()));
        let mut copies = leak.entry().into_iter().chain(&leak.occurrences);
        Self {
            leak: leak.clone(),
            value_id,
            is_open: leak.disposition == Disposition::Open,
            context: copies.find_map(|copy| copy.context.clone()),
            lasting_id: leak.record_id.as_ref().or(free_id).cloned(),
            value: value_id.map(|id| scan.values[id].claim.needle.value.clone()),
        }
    }

    pub fn known(&self) -> KnownLeak<'_> {
        KnownLeak { leak: &self.leak, value_id: self.value_id }
    }

    /// Such a secret cannot be marked as revoked.
    pub fn is_current(&self) -> bool {
        self.leak.current == Some(true)
    }
}

/// Some secrets, in a form that outlasts a scan. A password's id comes from its place, and may change with the logs.
/// So a secret is known by its value, and by its entry in the record once the value is nowhere any more.
#[derive(Default)]
pub struct SecretSet {
    values: HashSet<Secret>,
    record_ids: HashSet<String>,
}

impl SecretSet {
    pub fn of<'a>(secrets: impl IntoIterator<Item = &'a ListedSecret>) -> Self {
        let mut set = Self::default();
        for secret in secrets {
            set.values.extend(secret.value.clone());
            set.record_ids.extend(secret.lasting_id.clone());
        }
        set
    }

    pub fn contains(&self, secret: &ListedSecret) -> bool {
        secret.value.as_ref().is_some_and(|value| self.values.contains(value))
            || secret.leak.record_id.as_ref().is_some_and(|id| self.record_ids.contains(id))
    }
}
