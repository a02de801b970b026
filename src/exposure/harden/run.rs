//! Hardening from end to end: plan, make the changes, and check again.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::changes::{self, Exclusion};
use crate::config::Context;
use crate::exposure::check_all;
use crate::model::{Check, Exposure, Intent, Masked};
use crate::scan::{self, ScanRequest, Selection};

#[derive(Default)]
pub struct HardenOptions {
    pub exclusions: Vec<Exclusion>,
    /// Also add the agents' own rules against reading `.env`.
    pub denies_env: bool,
}

pub struct Hardened {
    pub steps: Vec<HardenStep>,
    /// What no step closes.
    pub open: Vec<Exposure>,
}

#[derive(Serialize)]
pub struct HardenStep {
    pub action: Masked,
    pub undo: Masked,
    /// Why it could not be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<Masked>,
}

pub fn harden(
    context: &Context,
    selection: &Selection,
    options: &HardenOptions,
    intent: Intent,
) -> Result<Hardened> {
    let host = &context.host;
    // It takes a scan, because only transcripts say which projects hold more of them.
    let scan = scan::scan(context, &ScanRequest::of(selection))?;
    let exposed = check_all(host, &scan, &mut BTreeSet::new());
    let mut planned = changes::plan(host, &scan, &exposed, &options.exclusions)?;
    if options.denies_env {
        let ids = selection.agent_ids(context)?;
        let agents = context.catalog.agents.iter().filter(|agent| ids.is_empty() || ids.contains(&agent.id));
        planned.extend(changes::deny_env(host, agents.map(|agent| &**agent)));
    }
    let mut steps = Vec::new();
    for change in planned {
        let (action, undo) = change.describe();
        let made = if intent == Intent::Apply { change.apply(host) } else { Ok(()) };
        let failed = made.err().map(|error| scan.masker.name(&format!("{error:#}")));
        steps.push(HardenStep { action: scan.masker.name(&action), undo: scan.masker.name(&undo), failed });
    }
    let is_pending = intent == Intent::OnlyLook && !steps.is_empty();
    let mut open = check_all(host, &scan, &mut BTreeSet::new());
    open.retain(|exposed| exposed.certain && !(is_pending && exposed.check == Check::Permissions));
    Ok(Hardened { steps, open: open.iter().map(|exposed| exposed.exposure(host, &scan, 0)).collect() })
}
