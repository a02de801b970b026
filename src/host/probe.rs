//! Asks the platform's own programs, within a time limit.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use wait_timeout::ChildExt;

use super::machine::Host;

const TIME_LIMIT: Duration = Duration::from_secs(3);

/// What a program printed, and how it ended.
pub struct ProgramOutput {
    pub succeeded: bool,
    /// Both streams: `tmutil` is not consistent about which it uses.
    pub text: Vec<u8>,
}

impl Host {
    /// A program with next to nothing of this process's environment.
    pub fn command(&self, name: &str) -> Result<Command> {
        let mut command =
            Command::new(self.program(name).with_context(|| format!("{name} is not installed"))?);
        let kept =
            ["PATH", "SystemRoot"].into_iter().filter_map(|name| Some((name, self.own_variable(name)?)));
        command.env_clear().envs(kept).env("HOME", &self.home).env("LC_ALL", "C");
        command.envs(self.variable("XDG_CONFIG_HOME").map(|folder| ("XDG_CONFIG_HOME", folder)));
        Ok(command)
    }

    /// Runs a command that should answer at once.
    pub fn ask(&self, command: &mut Command) -> Result<ProgramOutput> {
        self.ask_within(command, TIME_LIMIT)
    }

    /// Runs a command, and kills it after `limit`.
    pub fn ask_within(&self, command: &mut Command, limit: Duration) -> Result<ProgramOutput> {
        let (mut output, input) = std::io::pipe()?;
        let mut child = command.stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input).spawn()?;
        // The command holds the pipe's other end, and the reader would wait for it.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut text = Vec::new();
            sender.send(output.read_to_end(&mut text).map(|_| text))
        });
        let (Some(status), Ok(text)) =
            (child.wait_timeout(limit)?, receiver.recv_timeout(Duration::from_millis(500)))
        else {
            child.kill()?;
            let name = Path::new(command.get_program()).file_name().unwrap_or_default();
            bail!("{} did not answer in {} seconds", name.display(), limit.as_secs());
        };
        Ok(ProgramOutput { succeeded: status.success(), text: text? })
    }

    /// Git in `folder`, unable to run anything that the repository's configuration names.
    pub fn git(&self, folder: &Path) -> Result<Command> {
        let mut git = self.command("git")?;
        git.args([
            "-c",
            "core.fsmonitor=false",
            "-c",
            "protocol.allow=never",
            "--literal-pathspecs",
            "--no-pager",
            "--no-replace-objects",
        ]);
        git.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        Ok(git)
    }
}

/// Whether a process with this id runs, as any user.
#[cfg(unix)]
pub fn is_alive(pid: i32) -> bool {
    let signalled = rustix::process::Pid::from_raw(pid).map(rustix::process::test_kill_process);
    matches!(signalled, Some(Ok(()) | Err(rustix::io::Errno::PERM)))
}

/// Whether a process with this id runs, as any user.
#[cfg(windows)]
pub fn is_alive(pid: i32) -> bool {
    use winsafe::{HPROCESS, co};
    const STILL_ACTIVE: u32 = 259;
    match HPROCESS::OpenProcess(co::PROCESS::QUERY_LIMITED_INFORMATION, false, pid.cast_unsigned()) {
        Ok(process) => process.GetExitCodeProcess().is_ok_and(|code| code == STILL_ACTIVE),
        Err(error) => error == co::ERROR::ACCESS_DENIED,
    }
}
