//! Whether a credential can still work, and how far it has got.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Masked, Status, Suppressor, Text};

/// Where a value stands with the user and with its issuer. Only an open one can fail a run, and only an allowed one is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    Open,
    /// Somebody has said that it is no secret.
    Allowed(Suppressor),
    /// The user has revoked it.
    Rotated,
    /// Its issuer has refused it.
    Dead,
    Expired,
}

/// When a credential ends at the latest, and how we know.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Expiry {
    pub at: Timestamp,
    pub basis: Text,
}

#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub status: Status,
    pub status_reason: String,
    /// When its issuer was last asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Masked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Masked>,
    /// What could be told without asking.
    #[serde(skip)]
    pub expiry: Option<Expiry>,
}

impl Standing {
    pub fn new(status: Status, status_reason: String) -> Self {
        Self { status, status_reason, checked: None, expires: None, owner: None, scopes: None, expiry: None }
    }

    /// What its end alone says of a credential at the time `now`.
    pub fn of(expiry: Expiry, now: Timestamp) -> Self {
        let (end, basis) = (expiry.at.strftime("%Y-%m-%d %H:%M UTC"), &expiry.basis);
        let standing = if expiry.at < now {
            Self::new(Status::Expired, format!("it expired by {end}: {basis}"))
        } else {
            Self::new(Status::Unknown, format!("it may work until {end}: {basis}"))
        };
        Self { expires: Some(expiry.at), expiry: Some(expiry), ..standing }
    }
}

/// How far a copy has got, from the least to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spread {
    #[default]
    Nowhere,
    OtherAccounts,
    /// A backup, or a git repository that has no remote.
    Copied,
    /// A sync folder, or a vendor's servers.
    Synced,
    GitRemote,
}

impl Spread {
    /// Its share in a leak's rank. File modes only break ties, because they tend to hold for every log alike.
    pub(super) fn weight(self) -> u8 {
        match self {
            Self::Nowhere | Self::OtherAccounts => 0,
            Self::Copied => 1,
            Self::Synced => 3,
            Self::GitRemote => 4,
        }
    }
}
