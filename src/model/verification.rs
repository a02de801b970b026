//! What `verify` has to say before it sends anything. `verify --format json` without `--apply` is these types.

use serde::Serialize;

use super::{Masked, Text};

#[derive(Default, Serialize)]
pub struct CheckPlan {
    pub checks: Vec<PlannedCheck>,
    pub not_tried: Vec<NotTried>,
}

/// Which key is meant.
#[derive(Serialize)]
pub struct KeyName {
    pub id: String,
    pub rule: Text,
    pub title: Text,
    pub preview: String,
}

#[derive(Serialize)]
pub struct PlannedCheck {
    #[serde(flatten)]
    pub key: KeyName,
    pub issuer: String,
    pub hosts: Vec<Masked>,
    /// Who else issues keys of this format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub may_belong_to: Option<&'static str>,
    /// What else the request may do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caution: Option<&'static str>,
}

#[derive(Serialize)]
pub struct NotTried {
    #[serde(flatten)]
    pub key: KeyName,
    pub reason: String,
}
