//! Hardening from end to end: plan, make the changes, and check again.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::{Engine, Intent, Purpose, Selection};
use crate::exposure;
use crate::exposure::harden::{self, Exclusion};
use crate::model::{Check, Exposure, Masked};

pub struct HardenOptions {
    pub exclusions: Vec<Exclusion>,
    /// Also add the agents' own rules against reading `.env`.
    pub denies_env: bool,
}

pub struct Hardened {
    pub steps: Vec<Step>,
    /// What no step closes.
    pub open: Vec<Exposure>,
}

#[derive(Serialize)]
pub struct Step {
    pub action: Masked,
    pub undo: Masked,
    /// Why it could not be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<Masked>,
}

impl Engine {
    pub fn harden(
        &mut self,
        selection: &Selection,
        options: &HardenOptions,
        intent: Intent,
    ) -> Result<Hardened> {
        // It takes a scan, because only transcripts say which projects hold more of them.
        let scan = self.scan(selection, Purpose::Usual, None)?;
        let check = || exposure::check_all(&self.host, &scan, &mut BTreeSet::new());
        let mut steps = Vec::new();
        let mut changes = harden::plan(&self.host, &scan, &check(), &options.exclusions)?;
        if options.denies_env {
            let ids = self.scope(selection)?.agents;
            let agents = self.catalog.agents.iter().filter(|agent| ids.is_empty() || ids.contains(&agent.id));
            changes.extend(harden::deny_env(&self.host, agents.map(|agent| &**agent)));
        }
        for change in changes {
            let (action, undo) = change.describe();
            let made = if intent == Intent::Apply { change.apply(&self.host) } else { Ok(()) };
            let failed = made.err().map(|error| self.masker.name(&format!("{error:#}")));
            steps.push(Step { action: self.masker.name(&action), undo: self.masker.name(&undo), failed });
        }
        let is_pending = intent == Intent::OnlyLook && !steps.is_empty();
        let open = check()
            .into_iter()
            .filter(|exposed| exposed.certain && !(is_pending && exposed.check == Check::Permissions));
        Ok(Hardened {
            steps,
            open: open.map(|exposed| exposed.exposure(&self.host, 0, &self.masker)).collect(),
        })
    }
}
