//! How a removed value is known again, without the record being a shortcut to it.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::Record;

/// scrypt's N, as a power of two, and its r and p. One hash takes 32 MB, and about a tenth of a second.
const COST: (u8, u32, u32) = (15, 8, 1);
/// Each takes that much memory.
const MAX_THREADS: usize = 2;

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

    pub fn as_sha256(self) -> Option<[u8; 32]> {
        match self {
            Self::Sha256(hash) => Some(hash),
            Self::Scrypt(_) => None,
        }
    }

    pub fn is_slow(self) -> bool {
        matches!(self, Self::Scrypt(_))
    }
}

impl Record {
    /// One for each of `values`, in their order.
    pub fn slow_digests(&self, values: &[&[u8]], threads: usize) -> Vec<Digest> {
        let share = values.len().div_ceil(threads.min(MAX_THREADS)).max(1);
        std::thread::scope(|scope| {
            let digests_of =
                |values: &[&[u8]]| values.iter().map(|value| self.slow_digest(value)).collect::<Vec<_>>();
            let workers: Vec<_> =
                values.chunks(share).map(|values| scope.spawn(move || digests_of(values))).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("hashing does not panic")).collect()
        })
    }

    fn slow_digest(&self, value: &[u8]) -> Digest {
        let cost = scrypt::Params::new(COST.0, COST.1, COST.2).expect("the cost is within scrypt's limits");
        let mut hash = [0; 32];
        scrypt::scrypt(value, &self.salt, &cost, &mut hash).expect("the hash is not empty");
        Digest::Scrypt(hash)
    }
}
