//! What stops or notices new leaks in this home. It takes a few file reads, and starts no program.

use std::collections::BTreeSet;

use anyhow::Result;

use super::service::Service;
use crate::config::Context;
use crate::hook::install::Installation;
use crate::model::Masked;

/// What is set up. Whether `watch` is running at this moment is not known.
#[derive(Default)]
pub struct Protection {
    /// How many agents have working hooks in all their profiles.
    pub hooked_agents: usize,
    /// The agents that are here and could have hooks, but lack working ones in some profile.
    pub unhooked_agents: Vec<Masked>,
    /// Some profile of some agent has working hooks.
    pub has_hooks: bool,
    /// An agent's settings may keep its hooks from running.
    pub has_doubtful_hooks: bool,
    pub watch_starts_at_login: bool,
}

/// Looks at the agents' settings and at the service's file. Hooks whose settings cannot be read count as not working.
pub fn protection(context: &Context) -> Result<Protection> {
    let mut protection = Protection::default();
    let (mut present, mut unhooked) = (BTreeSet::new(), BTreeSet::new());
    for installation in Installation::of_present_agents(context)? {
        let (agent, status) = (installation.agent, installation.status(&context.host).unwrap_or_default());
        present.insert(&agent.name);
        if status.works() {
            protection.has_hooks = true;
            protection.has_doubtful_hooks |= status.warning.is_some();
        } else {
            unhooked.insert(&agent.name);
        }
    }
    protection.hooked_agents = present.len() - unhooked.len();
    protection.unhooked_agents = unhooked.iter().map(|name| context.rule_masker.name(name)).collect();
    protection.watch_starts_at_login = Service::of(&context.host).starts_at_login();
    Ok(protection)
}
