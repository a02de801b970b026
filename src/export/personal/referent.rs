//! Who or what a stretch of text stands for.

use super::tokens::key_of;
use crate::detect::Rule;
use crate::model::{Class, Secret, Text};

/// The kind of a name or a handle.
pub const PERSON: &str = "person";

/// Two stretches with the same referent get the same marker.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Referent {
    /// The id of a rule, or a kind that only an export looks for.
    pub kind: Text,
    pub key: Secret,
}

impl Referent {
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
