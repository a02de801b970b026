//! A key that a team shares, under which a value has the same fingerprint on every machine.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::host::files;

const MAX_SIZE: usize = 64 << 10;
/// Whoever guesses a shorter key can test guesses at every password in every report.
const MIN_SAFE: usize = 16;

#[derive(Clone)]
pub struct IdKey {
    mac: Hmac<Sha256>,
    pub is_short: bool,
}

impl IdKey {
    pub fn load(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        files::open(&files::resolve(path))?.take(MAX_SIZE as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= MAX_SIZE, "it is larger than the limit of {} kB", MAX_SIZE >> 10);
        // Fingerprints under these bytes would silently match nothing from a machine that has the key without the mark.
        ensure!(
            encoding_rs::Encoding::for_bom(&bytes).is_none(),
            "it starts with a byte order mark, which would be part of the key: save it as plain ASCII"
        );
        let key = bytes.trim_ascii_end();
        ensure!(!key.is_empty(), "it is empty");
        Ok(Self { mac: Hmac::new_from_slice(key)?, is_short: key.len() < MIN_SAFE })
    }

    pub fn fingerprint(&self, value: &[u8]) -> String {
        hex::encode(self.mac.clone().chain_update(value).finalize().into_bytes())
    }

    /// Tells this key from another.
    pub fn id(&self) -> String {
        self.fingerprint(b"")[..8].to_owned()
    }
}
