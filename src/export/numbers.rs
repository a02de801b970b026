//! Gives each person, address and secret one number within its kind, in the order in which they are met.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::personal::key_of;
use crate::detect::Rule;
use crate::model::{Class, Secret, Text};

/// Who or what a stretch of text stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    /// The id of a rule, or a kind that only an export looks for.
    pub kind: Text,
    pub key: Secret,
}

#[derive(Default)]
pub struct Numbers {
    given: FxHashMap<Identity, u64>,
    /// How many there are of each kind.
    pub counts: BTreeMap<Text, u64>,
}

impl Identity {
    pub fn new(kind: &str, key: impl AsRef<[u8]>) -> Self {
        Self { kind: kind.into(), key: Secret::new(key.as_ref()) }
    }

    /// Personal data is the same however it is spelled, and a secret is not.
    pub fn of_value(rule: &Rule, value: &[u8]) -> Self {
        match rule.class {
            Class::Pii => Self::new(&rule.id, key_of(value)),
            Class::Secret => Self::new(&rule.id, value),
        }
    }
}

impl Numbers {
    pub fn of(&mut self, identity: &Identity) -> u64 {
        *self.given.entry(identity.clone()).or_insert_with(|| {
            let count = self.counts.entry(identity.kind.clone()).or_default();
            *count += 1;
            *count
        })
    }
}
