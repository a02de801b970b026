//! How a removed value is known again, without the record being a shortcut to it.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::model::{Secret, locked};

/// scrypt's N, as a power of two, and its r and p. One hash takes 32 MB, and about a tenth of a second.
const COST: (u8, u32, u32) = (15, 8, 1);
/// Each takes that much memory.
const MAX_THREADS: usize = 2;
/// How many passwords one run compares with the record. That many slow hashes take about six seconds of CPU.
pub const MAX_COMPARED: usize = 64;

pub type Salt = [u8; 16];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Digest {
    /// Of a value that is too long and random to be guessed.
    Sha256(#[serde(with = "hex")] [u8; 32]),
    /// Of any other, with the record's salt.
    Scrypt(#[serde(with = "hex")] [u8; 32]),
}

impl Digest {
    pub fn quick(value: &[u8]) -> Self {
        Self::Sha256(Sha256::digest(value).into())
    }

    pub fn is_slow(self) -> bool {
        matches!(self, Self::Scrypt(_))
    }
}

/// Makes slow digests, and remembers them for the rest of the run.
#[derive(Default)]
pub struct SlowHasher {
    made: Mutex<HashMap<(Salt, Secret), Digest>>,
}

impl SlowHasher {
    /// One for each of `values`, in their order.
    pub fn all(&self, salt: &Salt, values: &[&[u8]], threads: usize) -> Vec<Digest> {
        let share = values.len().div_ceil(threads.min(MAX_THREADS)).max(1);
        std::thread::scope(|scope| {
            for values in values.chunks(share) {
                scope.spawn(move || Vec::from_iter(values.iter().map(|value| self.one(salt, value))));
            }
        });
        values.iter().map(|value| self.one(salt, value)).collect()
    }

    /// `None` once the run has had its share of them.
    pub fn rationed(&self, salt: &Salt, value: &[u8]) -> Option<Digest> {
        if locked(&self.made).len() < MAX_COMPARED {
            return Some(self.one(salt, value));
        }
        locked(&self.made).get(&(*salt, Secret::new(value))).copied()
    }

    pub fn one(&self, salt: &Salt, value: &[u8]) -> Digest {
        let key = (*salt, Secret::new(value));
        if let Some(&digest) = locked(&self.made).get(&key) {
            return digest;
        }
        let cost = scrypt::Params::new(COST.0, COST.1, COST.2).expect("the cost is within scrypt's limits");
        let mut hash = [0; 32];
        scrypt::scrypt(value, salt, &cost, &mut hash).expect("the hash is not empty");
        locked(&self.made).insert(key, Digest::Scrypt(hash));
        Digest::Scrypt(hash)
    }
}
