//! The home that a run works on, and what this process's environment says about it.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

#[cfg(unix)]
use super::accounts;
use super::files::{self, Identity};
use super::shell::shell_word;
use super::windows;

/// A home, and the machine as seen from it.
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
    /// The user's own home, unless another is named.
    pub fn new(foreign_home: Option<&Path>) -> Result<Self> {
        if let Some(home) = foreign_home {
            ensure!(home.is_dir(), "--home {}: no such folder", home.display());
        }
        let home = foreign_home.map(Path::to_owned).or_else(std::env::home_dir);
        let home = files::resolve(&home.context("there is no home folder: set HOME or pass --home")?);
        files::work_in_home(&home);
        Ok(Self {
            home,
            foreign: foreign_home.is_some(),
            working_folder: files::resolve(Path::new(".")),
            checkout: OnceLock::new(),
            variables: std::env::vars_os().filter(|(_, value)| !value.is_empty()).collect(),
        })
    }

    /// A variable that says where something of this home is.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        let value = Path::new(self.home_variable(name)?);
        Some(match value.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.working_folder.join(value),
        })
    }

    /// A variable of this process, if it is also about this home.
    fn home_variable(&self, name: &str) -> Option<&OsString> {
        if self.foreign { None } else { self.own_variable(name) }
    }

    pub(super) fn own_variable(&self, name: &str) -> Option<&OsString> {
        let same = |key: &OsString| key == name || cfg!(windows) && key.eq_ignore_ascii_case(name);
        self.variables.iter().find(|(key, _)| same(key)).map(|(_, value)| value)
    }

    /// The first of these variables that is set. It is about this process, and so holds for any home.
    pub fn setting(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.own_variable(name)).map(|value| value.to_string_lossy().into())
    }

    /// This process's temporary folder, which says nothing about another home.
    pub fn temporary_folder(&self) -> Option<PathBuf> {
        (!self.foreign).then(std::env::temp_dir)
    }

    /// `/tmp`, where some agents write whatever `TMPDIR` says.
    ///
    /// What lies there belongs with the account's own home. A run that was pointed at any other must not reach it.
    pub fn shared_temporary_folder(&self) -> Option<PathBuf> {
        (cfg!(unix) && self.is_login_home()).then(|| "/tmp".into())
    }

    /// Whether this is the account's own home, and not one that `--home` or `HOME` was pointed at.
    pub fn is_login_home(&self) -> bool {
        #[cfg(unix)]
        let own_home = accounts::own_home();
        // Windows puts this at `AppData\Local` in the profile, and it stays there if `USERPROFILE` is changed.
        #[cfg(not(unix))]
        let own_home = self.variable("LOCALAPPDATA").and_then(|it| Some(it.parent()?.parent()?.to_owned()));
        !self.foreign && own_home.is_some_and(|home| files::resolve(&home) == self.home)
    }

    /// Under WSL, a command that audits the Windows side, whose agents have a home of their own.
    pub fn windows_side_command(&self) -> Option<String> {
        if cfg!(windows) || self.home_variable("WSL_DISTRO_NAME").is_none() {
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

    /// Where the record of removed secrets and the backups are.
    pub fn state_folder(&self) -> PathBuf {
        let base = self.variable("XDG_STATE_HOME").or_else(|| self.variable("LOCALAPPDATA"));
        base.unwrap_or_else(|| self.home.join(".local/state")).join("agentlogs")
    }

    /// Where a scan leaves what speeds up the next. Anything in it may be deleted.
    pub fn cache_folder(&self) -> PathBuf {
        let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        self.variable("XDG_CACHE_HOME").unwrap_or_else(|| self.home.join(usual)).join("agentlogs")
    }

    /// Makes the state folder if there is none. In another's home it becomes theirs, and no link may lead out of that.
    pub fn create_state_folder(&self) -> Result<PathBuf> {
        let folder = self.state_folder();
        if self.foreign {
            ensure!(files::resolve(&folder).starts_with(&self.home), "a link leads out of the home");
            ensure!(
                files::is_root() || files::is_own(&self.home.metadata()?),
                "cannot give it to the home's owner: run this as that user, or as root"
            );
        }
        files::create_private_folder(&folder)?;
        Ok(folder)
    }

    /// The top of the git work tree that we run in, or else the working folder.
    pub fn checkout(&self) -> &Path {
        self.checkout
            .get_or_init(|| checkout_of(&self.working_folder).unwrap_or(&self.working_folder).to_owned())
    }

    /// How many columns standard output has, if it is a terminal or `COLUMNS` says.
    pub fn screen_width(&self) -> Option<usize> {
        /// Nothing can be laid out in fewer.
        const MIN_WIDTH: usize = 40;
        let stated = self.setting(&["COLUMNS"]).and_then(|columns| columns.parse().ok());
        let of_terminal = || Some(usize::from(terminal_size::terminal_size_of(std::io::stdout())?.0.0));
        stated.or_else(of_terminal).map(|width| width.max(MIN_WIDTH))
    }

    /// `path` as one short word of a command. A shell knows its own home as `~`.
    pub fn shell_path(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(in_home) if cfg!(unix) && !self.foreign && in_home != "" => {
                format!("~/{}", shell_word(in_home))
            }
            _ => shell_word(path),
        }
    }

    /// `text` with the home written as `~`.
    pub fn shorten(&self, text: &str) -> String {
        let home = self.home.to_string_lossy();
        if self.foreign || self.home.parent().is_none() {
            return text.to_owned();
        }
        match text.strip_prefix(&*home) {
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

    /// Where a program is on the `PATH`. Never from a relative folder, where a checkout could plant a program.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        let path = self.own_variable("PATH").map_or(OsStr::new("/usr/bin:/bin:/usr/local/bin"), |path| path);
        let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
        std::env::split_paths(path)
            .map(|folder| folder.join(&file))
            .find(|path| path.is_absolute() && path.is_file())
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

    /// The login name of this home's user.
    pub fn user(&self) -> String {
        let login = ["USER", "USERNAME"].iter().find_map(|name| self.home_variable(name));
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

    /// The name of this machine.
    pub fn name(&self) -> String {
        gethostname::gethostname().to_string_lossy().into()
    }

    /// `path` without the part that changes when a checkout or a home is moved.
    pub fn portable<'a>(&self, path: &'a Path) -> &'a Path {
        let mut bases = [self.checkout(), &self.home].into_iter().filter(|base| base.parent().is_some());
        bases.find_map(|base| path.strip_prefix(base).ok()).unwrap_or(path)
    }
}

/// The top of the git work tree that `path` is in.
pub fn checkout_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
