//! The service managers, and the file that tells each to start `watch`. The texts are made the same way on any system.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::launch::Launch;
use crate::host::Host;

/// What the managers call the service.
pub(super) const NAME: &str = "agentlogs-watch";
/// A file with this sentence is ours to replace and to delete. Installed files hold it, so it must never change.
pub(super) const MARK: &str = "Written by `agentlogs setup`. Delete this line to keep your own changes.";

/// What starts programs at login.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manager {
    Systemd,
    Launchd,
    TaskScheduler,
}

impl Manager {
    /// The one that this machine has.
    pub(super) fn of(host: &Host) -> Self {
        if cfg!(windows) || host.program(Self::TaskScheduler.program()).is_some() {
            Self::TaskScheduler
        } else if cfg!(target_os = "macos") || host.program(Self::Launchd.program()).is_some() {
            Self::Launchd
        } else {
            Self::Systemd
        }
    }

    /// The program that talks to it.
    pub(super) fn program(self) -> &'static str {
        match self {
            Self::Systemd => "systemctl",
            Self::Launchd => "launchctl",
            Self::TaskScheduler => "schtasks",
        }
    }

    /// Where the service's file goes. The Task Scheduler makes a copy of its own.
    pub(super) fn path(self, host: &Host) -> PathBuf {
        match self {
            Self::Systemd => units_folder(host).join(format!("{NAME}.service")),
            Self::Launchd => host.home.join(format!("Library/LaunchAgents/{NAME}.plist")),
            Self::TaskScheduler => host.state_folder().join(format!("{NAME}.xml")),
        }
    }

    /// The file's text. `user` is the login name.
    pub(super) fn text(self, launch: &Launch, user: &str) -> Result<String> {
        let program = launch.program.to_str().context("this program's path is not UTF-8: move it")?;
        let refused: &[char] = match self {
            // No escape gets these past systemd's check of a program's name.
            Self::Systemd => &['"', '\'', '\\'],
            Self::Launchd => &[],
            // It expands `%NAME%`, and has no escape for that.
            Self::TaskScheduler => &['"', '%'],
        };
        if let Some(character) = program.chars().find(|it| it.is_control() || refused.contains(it)) {
            anyhow::bail!("a service cannot start {program}: move it to a path without {character:?}");
        }
        for (name, value) in &launch.variables {
            ensure!(!value.contains(char::is_control), "the variable {name} holds a control character");
        }
        Ok(match self {
            Self::Systemd => systemd_unit(program, launch),
            Self::Launchd => launchd_agent(program, launch),
            Self::TaskScheduler => format!(
                include_str!("templates/task.xml"),
                mark = MARK,
                program = in_xml(program),
                user = in_xml(user)
            ),
        })
    }

    /// The program that a file of ours starts.
    pub(super) fn program_in(self, text: &str) -> Option<PathBuf> {
        let program = match self {
            Self::Systemd => {
                let command = text.lines().find_map(|line| line.strip_prefix("ExecStart=\""))?;
                command.split_once('"')?.0.replace("%%", "%")
            }
            Self::Launchd => {
                let document = roxmltree::Document::parse(text).ok()?;
                let arguments = document.descendants().find(|node| node.has_tag_name("array"))?;
                arguments.first_element_child()?.text()?.to_owned()
            }
            Self::TaskScheduler => {
                let document = roxmltree::Document::parse(text).ok()?;
                let command = document.descendants().find(|node| node.has_tag_name("Command"))?;
                command.text()?.trim_matches('"').to_owned()
            }
        };
        Some(program.into())
    }
}

/// `XDG_CONFIG_HOME` is often set only in the shell, where systemd does not see it. So it counts only if it has units.
fn units_folder(host: &Host) -> PathBuf {
    const UNITS: &str = "systemd/user";
    match host.variable("XDG_CONFIG_HOME") {
        Some(folder) if host.is_login_home() && folder.join(UNITS).is_dir() => folder.join(UNITS),
        _ => host.home.join(".config").join(UNITS),
    }
}

fn systemd_unit(program: &str, launch: &Launch) -> String {
    let mut variables = String::new();
    for (name, value) in &launch.variables {
        variables += &format!("Environment=\"{}={}\"\n", in_unit(name), in_unit(value));
    }
    format!(
        include_str!("templates/systemd.service"),
        mark = MARK,
        name = NAME,
        program = in_unit(program),
        variables = variables
    )
}

fn launchd_agent(program: &str, launch: &Launch) -> String {
    let mut variables = String::new();
    for (name, value) in &launch.variables {
        variables += &format!("    <key>{}</key>\n    <string>{}</string>\n", in_xml(name), in_xml(value));
    }
    let log = launch.home.join(Path::new("Library/Logs").join(format!("{NAME}.log")));
    format!(
        include_str!("templates/launchd.plist"),
        mark = MARK,
        name = NAME,
        program = in_xml(program),
        variables = variables,
        log = in_xml(&log.to_string_lossy())
    )
}

/// `text` for use between double quotes in a unit, where `%` starts a specifier.
fn in_unit(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%")
}

/// `text` as the content of an XML element.
fn in_xml(text: &str) -> String {
    maud::html!((text)).into_string()
}
