//! What an issuer has last said of a key. These fields are a stored format: add to them, and change none.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use crate::model::{Status, Text};

/// All of its text has been through the masker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Verdict {
    /// Only a key that is beyond guessing is ever sent, so this is its quick digest.
    pub hash: Digest,
    pub status: Status,
    pub reason: Text,
    pub checked: Timestamp,
    /// The hosts that it was for. With others, a refusal has to be weighed again.
    pub bases: Vec<Text>,
    /// The host that has accepted the key, at this check or an earlier one.
    pub live_at: Option<Text>,
    pub owner: Option<Text>,
    pub scopes: Option<Text>,
    pub expires: Option<Timestamp>,
    /// The user had marked the key as rotated before this check, so the issuer's word is the later one.
    pub follows_rotation: bool,
}
