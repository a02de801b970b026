//! Whether an agent's hooks are there, and whether they can work.

use std::path::Path;

use anyhow::Result;

use super::installation::{Installation, read_if_any};
use super::plugin::{self, MOD_MODULE};
use super::settings_file::{self, Handler};
use super::switches::AgentSettings;
use super::trust::{self, Distrust};
use crate::catalog::{HookEvent, HookLayout, Plugin};
use crate::host::Host;

const INSTALL_AGAIN: &str = "run `agentlogs hook install --apply`";
/// Without one of these, the hooks do not do their job. The others only add to it.
const ESSENTIAL: [HookEvent; 4] =
    [HookEvent::Prompt, HookEvent::BeforeTool, HookEvent::BeforeRead, HookEvent::AfterTool];

/// How one profile's hooks are, for an agent that is started in the working folder.
#[derive(Default)]
pub struct HookStatus {
    pub is_installed: bool,
    pub redacts_on_end: bool,
    /// Why the hooks that are installed do not run.
    pub problem: Option<String>,
    /// Why they may not run.
    pub warning: Option<String>,
    /// They run, but an earlier version installed them, and this one covers more.
    pub is_outdated: bool,
}

impl HookStatus {
    pub fn works(&self) -> bool {
        self.is_installed && self.problem.is_none()
    }
}

impl Installation<'_> {
    /// An error means that the agent's settings cannot be read.
    pub fn status(&self, host: &Host) -> Result<HookStatus> {
        let Some(text) = read_if_any(&self.path)? else { return Ok(HookStatus::default()) };
        let (mut status, handlers) = match self.hooks.protocol.layout {
            HookLayout::Plugin(kind) => (self.plugin_status(host, kind, &text)?, Vec::new()),
            _ => {
                let handlers = settings_file::handlers_in(self, &text)?;
                (self.settings_status(host, &handlers)?, handlers)
            }
        };
        if status.works() {
            let settings = AgentSettings::read(self, host);
            status.problem = settings.why_switched_off(self.hooks, &handlers);
            match trust::check(self, host, &settings, &handlers) {
                Some(Distrust::Certain(why)) => status.problem = status.problem.or(Some(why)),
                Some(Distrust::Possible(why)) => status.warning = Some(why),
                None => {}
            }
        }
        Ok(status)
    }

    fn plugin_status(&self, host: &Host, kind: Plugin, text: &str) -> Result<HookStatus> {
        if !plugin::is_ours(text) {
            return Ok(HookStatus::default());
        }
        let (program, redacts_on_end) = (plugin::program_in(text), plugin::redacts_on_end(text));
        Ok(HookStatus {
            is_installed: true,
            redacts_on_end,
            problem: why_gone(host, &program),
            warning: None,
            is_outdated: text != plugin::plugin_text(kind, &program, &self.agent.id, redacts_on_end)?,
        })
    }

    fn settings_status(&self, host: &Host, handlers: &[Handler]) -> Result<HookStatus> {
        let Some(first) = handlers.first() else { return Ok(HookStatus::default()) };
        let missing: Vec<&str> =
            self.events(false).filter(|event| handlers.iter().all(|it| it.event != *event)).collect();
        let essential = missing.iter().find(|event| ESSENTIAL.contains(&self.hooks.events[**event]));
        let gone = handlers.iter().find_map(|handler| why_gone(host, &handler.program));
        let lacks_mod = match self.mod_folder() {
            Some(folder) => match read_if_any(&folder.join(MOD_MODULE))? {
                // On Windows a command spells the program's path in another way than the mod does.
                Some(text) => {
                    let program = plugin::program_in(&text);
                    program != first.program || text != plugin::mod_text(&program, &self.agent.id)?
                }
                None => true,
            },
            None => false,
        };
        Ok(HookStatus {
            is_installed: true,
            redacts_on_end: handlers
                .iter()
                .any(|it| self.hooks.events.get(&it.event) == Some(&HookEvent::End)),
            problem: gone.or(essential.map(|event| format!("{event} has no hook: {INSTALL_AGAIN}"))),
            warning: None,
            is_outdated: !missing.is_empty() || lacks_mod,
        })
    }
}

fn why_gone(host: &Host, program: &Path) -> Option<String> {
    let exists = if program.is_absolute() { program.is_file() } else { host.program("agentlogs").is_some() };
    (!exists).then(|| format!("its program {} is gone: {INSTALL_AGAIN}", program.display()))
}
