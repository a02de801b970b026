//! Gives each person, address and secret one number within its kind, in the order in which they are met.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::personal::Referent;
use crate::model::Text;

#[derive(Default)]
pub struct Numbers {
    given: FxHashMap<Referent, u64>,
    /// How many there are of each kind.
    pub counts: BTreeMap<Text, u64>,
}

impl Numbers {
    pub fn of(&mut self, referent: &Referent) -> u64 {
        *self.given.entry(referent.clone()).or_insert_with(|| {
            let count = self.counts.entry(referent.kind.clone()).or_default();
            *count += 1;
            *count
        })
    }
}
