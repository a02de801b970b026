//! The service of one home: its file, and the requests to its manager.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use super::launch::Launch;
use super::manager::{MARK, Manager, NAME};
use crate::host::{Host, draft, files, text};

const MAX_FILE: u64 = 1 << 20;
/// A manager answers only when the old process has ended and the new one has begun.
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// This exists only on a machine that systemd has booted.
const SIGN_OF_SYSTEMD: &str = "/run/systemd/system";

/// Whose file is at the service's path.
#[derive(PartialEq, Eq)]
pub enum Ownership {
    NoFile,
    Ours,
    Users,
}

/// `watch` at login, whether or not it is installed.
pub struct Service<'a> {
    host: &'a Host,
    manager: Manager,
    /// The unit, the property list or the task's definition.
    pub path: PathBuf,
}

impl<'a> Service<'a> {
    /// That of this home, for this machine's manager.
    pub fn of(host: &'a Host) -> Self {
        let manager = Manager::of(host);
        Self { host, manager, path: manager.path(host) }
    }

    /// What the system calls such a thing.
    pub fn kind(&self) -> &'static str {
        match self.manager {
            Manager::Systemd => "systemd unit",
            Manager::Launchd => "launchd agent",
            Manager::TaskScheduler => "scheduled task",
        }
    }

    /// An error means that the file cannot be read.
    pub fn ownership(&self) -> Result<Ownership> {
        // A link is the user's work, such as a unit that is masked or kept among their dotfiles.
        if self.path.is_symlink() {
            return Ok(Ownership::Users);
        }
        Ok(match self.read()? {
            None => Ownership::NoFile,
            Some(text) if text.contains(MARK) => Ownership::Ours,
            Some(_) => Ownership::Users,
        })
    }

    /// Judges by files alone: the service is enabled, and its program is still there.
    pub fn starts_at_login(&self) -> bool {
        let Ok(Some(text)) = self.read() else { return false };
        let has_program = if text.contains(MARK) {
            self.manager.program_in(&text).is_some_and(|program| program.is_file())
        } else {
            // The user's own file may start it through a shell, or by any path.
            text.contains("agentlogs") && text.contains("watch")
        };
        has_program && self.is_enabled() && !self.lacks_systemd()
    }

    /// The file's text, or the reason why there can be no service here.
    pub fn text_for(&self, launch: &Launch) -> Result<String> {
        ensure!(
            !self.lacks_systemd(),
            "systemd does not run on this machine: have your desktop or your init system start `agentlogs watch`"
        );
        ensure!(
            self.manager != Manager::TaskScheduler || self.can_ask_manager(),
            "a task can be scheduled only for the home that you logged in to"
        );
        self.manager.text(launch, &self.host.user())
    }

    /// The file has this text, and is enabled.
    pub fn is_installed_as(&self, text: &str) -> Result<bool> {
        Ok(self.read()?.as_deref() == Some(text) && self.is_enabled())
    }

    /// Writes the file, and enables it for the next login.
    pub fn install(&self, text: &str) -> Result<()> {
        self.ensure_stays_in_home()?;
        match self.manager {
            Manager::Systemd => {
                draft::replace_settings(&self.path, text.as_bytes())?;
                self.link_unit().context("cannot enable the unit")
            }
            Manager::Launchd => draft::replace_settings(&self.path, text.as_bytes()),
            Manager::TaskScheduler => self.register_task(text),
        }
    }

    /// Deletes what `install` has made.
    pub fn remove(&self) -> Result<()> {
        self.ensure_stays_in_home()?;
        if self.manager == Manager::TaskScheduler && self.is_started() {
            self.ask(&["/Delete", "/TN", &self.task_name(), "/F"])?;
        }
        if self.manager == Manager::Systemd && self.unit_link().is_symlink() {
            fs::remove_file(self.unit_link())?;
        }
        fs::remove_file(&self.path)?;
        if self.manager == Manager::Systemd {
            // Without this, systemd only remembers a stopped unit until the next login.
            let _ = self.ask(&["--user", "daemon-reload"]);
        }
        Ok(())
    }

    /// The machine's manager serves the home that the user logged in to, and must hear of no other.
    ///
    /// A home that `HOME` was pointed at may bring a manager's program of its own. With `--home`, nothing is run.
    pub fn can_ask_manager(&self) -> bool {
        let home = &self.host.home;
        let Some(program) = self.host.program(self.manager.program()) else { return false };
        let is_homes_own = home.parent().is_some() && files::resolve(&program).starts_with(home);
        !self.host.foreign && (self.host.is_login_home() || is_homes_own)
    }

    /// Asks the manager. systemd says whether it runs, and the others whether they have loaded it.
    pub fn is_started(&self) -> bool {
        let answer = match self.manager {
            Manager::Systemd => self.ask(&["--user", "is-active", NAME]),
            Manager::Launchd => self.ask(&["print", &launchd_target()]),
            Manager::TaskScheduler => self.ask(&["/Query", "/TN", &self.task_name()]),
        };
        answer.is_ok()
    }

    /// Starts it now, in place of one that runs from an older file. It does nothing if the manager may not be asked.
    pub fn start(&self) -> Result<()> {
        if !self.can_ask_manager() {
            return Ok(());
        }
        match self.manager {
            Manager::Systemd => {
                self.ask(&["--user", "daemon-reload"])?;
                self.ask(&["--user", "restart", NAME])
            }
            Manager::Launchd => {
                self.stop()?;
                self.ask(&["enable", &launchd_target()])?;
                self.ask(&["bootstrap", &launchd_domain(), &self.path.to_string_lossy()])
            }
            Manager::TaskScheduler => {
                self.stop()?;
                self.ask(&["/Run", "/TN", &self.task_name()])
            }
        }
    }

    /// Stops it now. It does nothing if the manager may not be asked.
    pub fn stop(&self) -> Result<()> {
        if !self.can_ask_manager() {
            return Ok(());
        }
        match self.manager {
            Manager::Systemd => self.ask(&["--user", "stop", NAME]),
            // These two fail for a service that they do not know.
            Manager::Launchd | Manager::TaskScheduler if !self.is_started() => Ok(()),
            Manager::Launchd => self.ask(&["bootout", &launchd_target()]),
            Manager::TaskScheduler => self.ask(&["/End", "/TN", &self.task_name()]),
        }
    }

    fn read(&self) -> Result<Option<String>> {
        if !self.path.exists() {
            return Ok(None);
        }
        files::read_text(&self.path, MAX_FILE).map(Some)
    }

    fn is_enabled(&self) -> bool {
        match self.manager {
            Manager::Systemd => self.unit_link().exists(),
            Manager::Launchd => true,
            // Windows keeps a file for each task, which goes when the user deletes the task.
            Manager::TaskScheduler => self.host.setting(&["SystemRoot"]).is_none_or(|windows| {
                Path::new(&windows).join("System32/Tasks").join(self.task_name()).exists()
            }),
        }
    }

    /// As in most containers. Another home may be used on another machine, so nothing is known of that.
    fn lacks_systemd(&self) -> bool {
        self.manager == Manager::Systemd && self.host.is_login_home() && !Path::new(SIGN_OF_SYSTEMD).is_dir()
    }

    /// Root may be working in another's home, whose owner could point a link at any folder.
    fn ensure_stays_in_home(&self) -> Result<()> {
        let folders =
            [self.path.clone(), self.unit_link()].map(|path| files::resolve(&path.with_file_name("")));
        let stays = folders.iter().all(|folder| folder.starts_with(&self.host.home));
        ensure!(stays || self.host.is_login_home(), "its folder leads out of the home");
        Ok(())
    }

    /// The link that `systemctl enable` would make. Making it here needs no running manager.
    fn unit_link(&self) -> PathBuf {
        self.path.with_file_name("default.target.wants").join(format!("{NAME}.service"))
    }

    fn link_unit(&self) -> Result<()> {
        let link = self.unit_link();
        if link.exists() {
            return Ok(());
        }
        if link.is_symlink() {
            fs::remove_file(&link)?;
        }
        files::create_private_folder(link.parent().context("it has no folder")?)?;
        #[cfg(unix)]
        std::os::unix::fs::symlink(format!("../{NAME}.service"), &link)?;
        Ok(())
    }

    /// All of a machine's users share one list of tasks.
    fn task_name(&self) -> String {
        format!("{NAME}-{}", self.host.user())
    }

    fn register_task(&self, text: &str) -> Result<()> {
        let is_new = !self.path.exists();
        let with_bom = format!("\u{FEFF}{text}");
        let utf16: Vec<u8> = with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
        draft::replace_settings(&self.path, &utf16)?;
        let created =
            self.ask(&["/Create", "/TN", &self.task_name(), "/XML", &self.path.to_string_lossy(), "/F"]);
        if created.is_err() && is_new {
            fs::remove_file(&self.path)?;
        }
        created
    }

    /// Every request to the manager goes through here. Its refusal is the error.
    fn ask(&self, arguments: &[&str]) -> Result<()> {
        let program = self.manager.program();
        ensure!(self.can_ask_manager(), "{program} does not serve this home");
        let answer = self.host.ask_within(self.command()?.args(arguments), TIME_LIMIT)?;
        let said = text::decode(&answer.text);
        ensure!(answer.succeeded, "`{program} {}` failed: {}", arguments.join(" "), said.trim());
        Ok(())
    }

    fn command(&self) -> Result<Command> {
        let mut command = self.host.command(self.manager.program())?;
        // These lead to the session's systemd, so no other home's program gets them.
        if self.host.is_login_home() {
            for name in ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"] {
                command.envs(self.host.setting(&[name]).map(|value| (name, value)));
            }
        }
        Ok(command)
    }
}

/// What launchd calls this user's desktop session.
fn launchd_domain() -> String {
    #[cfg(unix)]
    let user = rustix::process::getuid().as_raw();
    #[cfg(not(unix))]
    let user = 0;
    format!("gui/{user}")
}

fn launchd_target() -> String {
    format!("{}/{NAME}", launchd_domain())
}
