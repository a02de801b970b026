//! Ids within one run, which index its lists, and the ids that reports give.

use sha2::{Digest, Sha256};

macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> Self {
                id.0 as usize
            }
        }
    };
}

index_type! {
    /// One of an inventory's files.
    FileId
}
index_type! {
    /// One of an inventory's stores.
    StoreId
}
index_type! {
    /// One of the distinct values that a scan knows.
    ValueId
}
index_type! {
    /// One of a detector's rules.
    RuleId
}

/// Twelve hex digits that stand for `parts`. Never pass it anything that could be guessed and must stay secret.
pub fn short_id(parts: &[&[u8]]) -> String {
    hex::encode(&Sha256::digest(parts.join(&0))[..6])
}

/// As much of a commit's hash as is shown to a person. Git finds it by that in any repository.
pub fn short_commit(id: &str) -> &str {
    id.get(..12).unwrap_or(id)
}
