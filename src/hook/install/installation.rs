//! The places where hooks can be installed: one for each agent, and one more for each of its other profiles.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::catalog::{Agent, HookEvent, Hooks, Root};
use crate::config::Context;
use crate::host::{Host, files, matches_under, shell_program};

/// What stands between the program and the agent's id in a hook's command.
pub(super) const ARGUMENTS: &str = " hook run --agent ";
const MAX_SETTINGS: u64 = 16 << 20;

/// The hooks of one profile of one agent, whether or not they are there.
pub struct Installation<'a> {
    pub agent: &'a Agent,
    pub hooks: &'a Hooks,
    /// The profile's own folder.
    pub folder: PathBuf,
    /// The settings file or the plug-in, with links resolved.
    pub path: PathBuf,
    /// The folder exists.
    pub is_present: bool,
    pub(super) program: PathBuf,
}

impl<'a> Installation<'a> {
    /// Those of the agents with these ids, or of all that have hooks.
    pub fn of_agents(context: &'a Context, ids: &[String]) -> Result<Vec<Self>> {
        let mut agents = Vec::new();
        for id in ids {
            let agent = context.catalog.agent(id)?;
            ensure!(agent.hooks.is_some(), "there are no hooks for `{id}`");
            agents.push(agent);
        }
        if ids.is_empty() {
            agents.extend(&context.catalog.agents);
        }
        let program = context.host.own_program()?;
        let mut installations = Vec::new();
        for agent in agents {
            let Some(hooks) = &agent.hooks else { continue };
            for folder in profiles(&context.host, agent, hooks) {
                let (path, is_present) = (files::resolve(&folder.join(&hooks.file)), folder.is_dir());
                installations.push(Self { agent, hooks, folder, path, is_present, program: program.clone() });
            }
        }
        Ok(installations)
    }

    /// Those of the agents and profiles that this home has.
    pub fn of_present_agents(context: &'a Context) -> Result<Vec<Self>> {
        let mut installations = Self::of_agents(context, &[])?;
        installations.retain(|installation| installation.is_present);
        Ok(installations)
    }

    /// The agent's names for the events that get a hook.
    pub fn events(&self, redact_on_end: bool) -> impl Iterator<Item = &str> {
        let wanted =
            self.hooks.events.iter().filter(move |(_, kind)| redact_on_end || **kind != HookEvent::End);
        wanted.map(|(event, _)| &**event)
    }

    /// What each hook runs.
    pub fn command(&self) -> Result<String> {
        Ok(format!("{}{ARGUMENTS}{}", shell_program(&self.program)?, self.agent.id))
    }
}

/// The folder that is in use, and then every other one that an audit reads.
fn profiles(host: &Host, agent: &Agent, hooks: &Hooks) -> Vec<PathBuf> {
    let mut others: Vec<PathBuf> = hooks.folders.iter().flat_map(|template| host.find(template)).collect();
    for root in &agent.roots {
        let signs: Vec<&String> = hooks.profile_signs.iter().filter(|sign| lists(root, sign)).collect();
        if !signs.is_empty() {
            let folders = root.paths.iter().flat_map(|template| host.find(template));
            others.extend(folders.filter(|it| signs.iter().any(|sign| !matches_under(it, sign).is_empty())));
        }
    }
    let mut folders = Vec::from_iter(hooks.folder(host));
    for other in others {
        if other.is_dir() && folders.iter().all(|known| files::resolve(known) != files::resolve(&other)) {
            folders.push(other);
        }
    }
    folders
}

/// Whether the root gives this path a role, by its own name or by a folder that it is in.
fn lists(root: &Root, path: &str) -> bool {
    Path::new(path).ancestors().any(|part| root.listed_role(part).is_some())
}

/// A file's text as it is stored, with any BOM. `None` if there is no such file.
pub(super) fn read_if_any(path: &Path) -> Result<Option<String>> {
    if !path.exists() {
        return Ok(None);
    }
    let text = String::from_utf8(files::read(path, MAX_SETTINGS)?);
    Ok(Some(text.map_err(|_| anyhow::anyhow!("it is not UTF-8"))?))
}
