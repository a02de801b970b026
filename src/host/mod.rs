//! What differs by machine: the home, variables, accounts and platform probes.
//!
//! This is the only module that reads the environment. A [`Host`] turns the path templates of agents' descriptions
//! into real paths (`paths`), and asks the platform's programs (`probe`). `files`, `draft`, `holders`, `turn` and
//! `accounts` give the file system the same terms on every platform. `macos` and `windows` hold those systems' quirks.

#[cfg(unix)]
pub mod accounts;
mod desktop;
pub mod draft;
pub mod files;
pub mod holders;
pub mod macos;
mod paths;
mod probe;
pub mod settings;
pub mod turn;
pub mod windows;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use files::Identity;
pub use paths::{PathPattern, matches_under, shell_program, shell_word, spellings};

#[derive(Clone)]
pub struct Host {
    pub home: PathBuf,
    /// The home was named with `--home`, so nothing about this process or machine applies to it.
    pub foreign: bool,
    pub working_folder: PathBuf,
    checkout: OnceLock<PathBuf>,
    variables: HashMap<OsString, OsString>,
}

impl Host {
    pub fn new(foreign_home: Option<&Path>) -> Result<Self> {
        if let Some(home) = foreign_home {
            ensure!(home.is_dir(), "--home {}: no such folder", home.display());
        }
        let home = foreign_home.map(Path::to_owned).or_else(std::env::home_dir);
        let home = home.context("there is no home folder: set HOME or pass --home")?;
        Ok(Self {
            home: files::resolve(&home),
            foreign: foreign_home.is_some(),
            working_folder: files::resolve(Path::new(".")),
            checkout: OnceLock::new(),
            variables: std::env::vars_os().filter(|(_, value)| !value.is_empty()).collect(),
        })
    }

    /// A variable that says where something of this home is.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        let value = PathBuf::from(self.own_variable(name).filter(|_| !self.foreign)?);
        Some(
            value
                .strip_prefix("~")
                .map_or_else(|_| self.working_folder.join(&value), |rest| self.home.join(rest)),
        )
    }

    fn own_variable(&self, name: &str) -> Option<&OsString> {
        let same = |key: &OsString| key == name || cfg!(windows) && key.eq_ignore_ascii_case(name);
        self.variables.iter().find(|(key, _)| same(key)).map(|(_, value)| value)
    }

    /// The first of these variables that is set. It is about this process, and so holds for any home.
    pub fn setting(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.own_variable(name)).map(|value| value.to_string_lossy().into())
    }

    pub fn temporary_folder(&self) -> Option<PathBuf> {
        (!self.foreign).then(std::env::temp_dir)
    }

    /// `/tmp`, where some agents write whatever `TMPDIR` says.
    ///
    /// What lies there belongs with the account's own home. A run that was pointed at any other must not reach it.
    pub fn shared_temporary_folder(&self) -> Option<PathBuf> {
        #[cfg(unix)]
        let own_home = accounts::own_home();
        #[cfg(not(unix))]
        let own_home: Option<PathBuf> = None;
        (!self.foreign && files::resolve(&own_home?) == self.home).then(|| "/tmp".into())
    }

    /// Under WSL, a command that audits the Windows side, whose agents have a home of their own.
    pub fn windows_side_command(&self) -> Option<String> {
        if self.foreign || cfg!(windows) || self.own_variable("WSL_DISTRO_NAME").is_none() {
            return None;
        }
        let search_path = self.own_variable("PATH").and_then(|path| path.to_str()).unwrap_or_default();
        let home = windows::home_from_wsl(search_path).unwrap_or("/mnt/c/Users/NAME");
        Some(format!("agentlogs audit --home {}", shell_word(home.as_ref())))
    }

    /// Where the user's configuration and allow list are.
    pub fn config_folder(&self) -> PathBuf {
        let base = self.variable("XDG_CONFIG_HOME").or_else(|| self.variable("APPDATA"));
        base.unwrap_or_else(|| self.home.join(".config")).join("agentlogs")
    }

    pub fn state_folder(&self) -> PathBuf {
        let base = self.variable("XDG_STATE_HOME").or_else(|| self.variable("LOCALAPPDATA"));
        base.unwrap_or_else(|| self.home.join(".local/state")).join("agentlogs")
    }

    /// Makes the state folder if there is none. In another's home it becomes theirs, and no link may lead out of that.
    pub fn create_state_folder(&self) -> Result<PathBuf> {
        let folder = self.state_folder();
        ensure!(
            !self.foreign || files::resolve(&folder).starts_with(&self.home),
            "a link leads out of the home"
        );
        let missing: Vec<&Path> = folder.ancestors().take_while(|step| !step.exists()).collect();
        files::create_private_folder(&folder)?;
        for made in missing.into_iter().filter(|_| cfg!(unix)) {
            self.give_to_owner(&File::open(made)?)?;
        }
        Ok(folder)
    }

    /// What an administrator writes into another's home must be readable by that user.
    pub fn give_to_owner(&self, file: &File) -> Result<()> {
        if self.foreign {
            files::copy_owner(&self.home.metadata()?, file).context("cannot give it to the home's owner")?;
        }
        Ok(())
    }

    /// The top of the git work tree that we run in, or else the working folder.
    pub fn checkout(&self) -> &Path {
        self.checkout
            .get_or_init(|| checkout_of(&self.working_folder).unwrap_or(&self.working_folder).to_owned())
    }

    /// `text` with the home written as `~`.
    pub fn shorten(&self, text: &str) -> String {
        let home = self.home.to_string_lossy();
        match text.strip_prefix(&*home).filter(|_| !self.foreign && self.home.parent().is_some()) {
            Some(rest) if rest.is_empty() || rest.starts_with(std::path::is_separator) => format!("~{rest}"),
            _ => text.to_owned(),
        }
    }

    /// A command of ours that works on this home, for a person to run.
    pub fn own_command(&self, name: &str) -> String {
        if self.foreign {
            format!("agentlogs {name} --home {}", shell_word(&self.home))
        } else {
            format!("agentlogs {name}")
        }
    }

    /// This program, by the path that it was called by. That is often a link which outlives an upgrade.
    pub fn own_program(&self) -> Result<PathBuf> {
        let real = std::env::current_exe()?;
        let called = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let found = match called.components().count() {
            1 => self.program(&called.with_extension("").to_string_lossy()),
            _ => std::path::absolute(called).ok(),
        };
        Ok(found.filter(|path| Identity::at(path) == Identity::at(&real)).unwrap_or(real))
    }

    pub fn user(&self) -> String {
        let login =
            ["USER", "USERNAME"].iter().find_map(|name| self.own_variable(name)).filter(|_| !self.foreign);
        login.map(OsString::as_os_str).or(self.home.file_name()).unwrap_or_default().to_string_lossy().into()
    }

    /// What the user database calls the owner of this home.
    pub fn full_name(&self) -> Option<String> {
        #[cfg(unix)]
        if accounts::own_home().is_some_and(|home| files::resolve(&home) == self.home) {
            return accounts::own_full_name();
        }
        None
    }

    pub fn name(&self) -> String {
        gethostname::gethostname().to_string_lossy().into()
    }

    /// `path` without the part that changes when a checkout or a home is moved.
    pub fn portable<'a>(&self, path: &'a Path) -> &'a Path {
        let inside = |base: &Path| path.strip_prefix(base).ok().filter(|_| base.parent().is_some());
        inside(self.checkout()).or_else(|| inside(&self.home)).unwrap_or(path)
    }
}

/// The top of the git work tree that `path` is in.
pub fn checkout_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
