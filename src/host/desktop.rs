//! A notification on the user's desktop.

use std::process::{Command, Stdio};

use super::machine::Host;

const TITLE: &str = "agentlogs";
/// Each script takes the message as data, so that no text of the user's can become code.
const APPLESCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
const POWERSHELL: &str = "Add-Type -AssemblyName System.Windows.Forms, System.Drawing; \
    $icon = New-Object Windows.Forms.NotifyIcon -Property @{Icon = [Drawing.SystemIcons]::Warning; Visible = $true}; \
    $icon.ShowBalloonTip(10000, 'agentlogs', $env:AGENTLOGS_MESSAGE, 'Warning'); Start-Sleep 10; $icon.Dispose()";

impl Host {
    /// Does not wait. A machine with no desktop shows nothing, and that is no failure.
    pub fn notify(&self, message: &str) {
        let Some(mut command) = self.notifier(message) else { return };
        if let Ok(mut child) =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        {
            std::thread::spawn(move || child.wait());
        }
    }

    fn notifier(&self, message: &str) -> Option<Command> {
        let mut command;
        if cfg!(target_os = "macos") {
            command = Command::new(self.program("osascript")?);
            command.args(["-e", APPLESCRIPT, TITLE, message]);
        } else if cfg!(windows) {
            command = Command::new(self.program("powershell")?);
            command.args(["-NoProfile", "-Command", POWERSHELL]).env("AGENTLOGS_MESSAGE", message);
        } else {
            // The body may hold markup.
            command = Command::new(self.program("notify-send")?);
            command.args(["--", TITLE, &message.replace('&', "&amp;").replace('<', "&lt;")]);
        }
        Some(command)
    }
}
