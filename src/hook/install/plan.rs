//! What has to be written or deleted, to install the hooks of one profile or to take them out.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::installation::{Installation, read_if_any};
use super::plugin::{self, MOD_MANIFESTS, MOD_MODULE, MOD_TYPES, MOD_TYPES_CONFIG};
use super::settings_file;
use crate::catalog::HookLayout;
use crate::host::{draft, files};

const NOT_OURS: &str = "a file of that name is there, and is not ours";

/// What the hooks are to become.
#[derive(Clone, Copy)]
pub enum Goal {
    Installed { redact_on_end: bool },
    Gone,
}

/// The changes that reach a [`Goal`].
#[derive(Default)]
pub struct HookPlan {
    /// Each file that differs, with its new text. One with none is deleted.
    files: Vec<(PathBuf, Option<String>)>,
    /// The folder of a mod that is deleted.
    emptied_mod: Option<PathBuf>,
}

impl Installation<'_> {
    /// Reads the files, and changes nothing. One that does not parse, or is somebody else's, is an error.
    pub fn plan(&self, goal: Goal) -> Result<HookPlan> {
        let mut plan = HookPlan::default();
        let old = read_if_any(&self.path)?;
        let new = self.new_text(old.as_deref(), goal)?;
        if new != old {
            plan.files.push((self.path.clone(), new));
        }
        if let Some(folder) = self.mod_folder() {
            self.plan_mod(&mut plan, &folder, goal).with_context(|| folder.display().to_string())?;
        }
        Ok(plan)
    }

    /// Where Claude Code's mod goes.
    pub fn mod_folder(&self) -> Option<PathBuf> {
        Some(self.folder.join(self.hooks.mod_folder.as_ref()?))
    }

    fn new_text(&self, old: Option<&str>, goal: Goal) -> Result<Option<String>> {
        match (self.hooks.protocol.layout, goal) {
            (HookLayout::Plugin(kind), Goal::Installed { redact_on_end }) => {
                ensure!(old.is_none_or(|text| text.is_empty() || plugin::is_ours(text)), NOT_OURS);
                plugin::plugin_text(kind, &self.program, &self.agent.id, redact_on_end).map(Some)
            }
            (_, Goal::Installed { redact_on_end }) => {
                settings_file::with_hooks(self, old.unwrap_or_default(), redact_on_end).map(Some)
            }
            (layout, Goal::Gone) => {
                let Some(old) = old else { return Ok(None) };
                let rest = match layout {
                    HookLayout::Plugin(_) => plugin::is_ours(old).then(String::new),
                    _ => settings_file::without_hooks(self, old)?,
                };
                match rest {
                    Some(rest) if settings_file::is_empty(&rest) && !self.has_other_names()? => Ok(None),
                    rest => Ok(Some(rest.unwrap_or_else(|| old.to_owned()))),
                }
            }
        }
    }

    /// Deleting such a file would leave a link dangling, or one of its names with the hooks still in it.
    fn has_other_names(&self) -> Result<bool> {
        let is_link = self.folder.join(&self.hooks.file).is_symlink();
        Ok(is_link || files::hard_links(&self.path, &self.path.metadata()?) > 1)
    }

    fn plan_mod(&self, plan: &mut HookPlan, folder: &Path, goal: Goal) -> Result<()> {
        let is_ours = read_if_any(&folder.join(MOD_MODULE))?.is_some_and(|text| plugin::is_ours(&text));
        let module = plugin::mod_text(&self.program, &self.agent.id)?;
        // The module is written first and deleted last, so that a run that is cut short leaves the folder ours.
        let mut own_files = Vec::from_iter([(MOD_MODULE, &*module)].into_iter().chain(MOD_MANIFESTS));
        if matches!(goal, Goal::Gone) {
            if !is_ours {
                return Ok(());
            }
            own_files.reverse();
            plan.emptied_mod = Some(folder.to_owned());
        }
        for (name, text) in own_files {
            let path = folder.join(name);
            let old = read_if_any(&path)?;
            ensure!(is_ours || old.is_none(), NOT_OURS);
            let new = matches!(goal, Goal::Installed { .. }).then(|| text.to_owned());
            if new != old {
                plan.files.push((path, new));
            }
        }
        Ok(())
    }
}

impl HookPlan {
    /// The goal has been reached already.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Replaces each file in one step, keeping its owner and mode.
    pub fn apply(&self) -> Result<()> {
        for (path, text) in &self.files {
            match text {
                Some(text) => draft::replace_settings(path, text.as_bytes())?,
                None => fs::remove_file(path)?,
            }
        }
        if let Some(folder) = &self.emptied_mod {
            clear_away(folder);
        }
        Ok(())
    }
}

/// Deletes what Claude Code has added to the mod's folder, and then the folder, unless the user has files in it.
fn clear_away(folder: &Path) {
    // What stays does no harm, so a failure is not worth an error.
    let _ = files::remove_folder(&folder.join(MOD_TYPES));
    let config = folder.join(MOD_TYPES_CONFIG);
    if read_if_any(&config).is_ok_and(|text| text.is_some_and(|text| text.contains(MOD_TYPES))) {
        let _ = fs::remove_file(config);
    }
    for (name, _) in MOD_MANIFESTS {
        let _ = fs::remove_dir(folder.join(name).parent().unwrap_or(folder));
    }
    let _ = fs::remove_dir(folder);
}
