//! Takes over the terminal, and gives it back: at the end, for slow work, after an error and on a panic.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyEventKind};
use ratatui::crossterm::execute;

use super::app::{App, Leaving};
use super::session::Session;
use super::view;
use crate::audit::Audit;

/// Lets the user work until they quit. Returns the audit as it then stands.
pub fn run(session: Session<'_>, has_colour: bool) -> Result<Audit> {
    let mut app = App::new(session);
    while let Leaving::For(task) = take_keys(&mut app, has_colour).context("cannot use the terminal")? {
        app.perform(task);
    }
    app.session.finish()
}

fn take_keys(app: &mut App<'_>, has_colour: bool) -> io::Result<Leaving> {
    let mut screen = FullScreen::open()?;
    // A key that was pressed during a scan is no answer to a screen that the user has not yet seen.
    while event::poll(Duration::ZERO)? {
        event::read()?;
    }
    loop {
        screen.terminal.draw(|frame| view::draw(frame, app, has_colour))?;
        if let Event::Key(key) = event::read()?
            && key.kind == KeyEventKind::Press
            && let Some(leaving) = app.press(key)
        {
            return Ok(leaving);
        }
    }
}

struct FullScreen {
    terminal: DefaultTerminal,
}

impl FullScreen {
    fn open() -> io::Result<Self> {
        let terminal = ratatui::try_init().inspect_err(|_| ratatui::restore())?;
        // Otherwise each `r` and `a` in a key that is pasted into the wrong window would be a decision. An old Windows
        // console cannot tell a paste from typing, and works all the same.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        Ok(Self { terminal })
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        // The library's panic hook has done this before the message. Doing it again would move the cursor back over that.
        if !std::thread::panicking() {
            ratatui::restore();
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::File;
    use std::io::Read;
    use std::num::NonZeroU16;
    use std::process::Command;

    use rustix::fs::{Mode, OFlags};
    use rustix::pty::{self, OpenptFlags};
    use rustix::termios::{self, LocalModes, Winsize};

    use super::FullScreen;

    const IS_CHILD: &str = "AGENTLOGS_TEST_PANICS";

    /// No input is known to make `review` panic. So this test runs itself again at a terminal, and panics there.
    #[test]
    #[cfg_attr(target_arch = "aarch64", ignore = "under QEMU a program cannot start another")]
    fn a_panic_gives_the_terminal_back_and_its_message_stays_in_sight() {
        if std::env::var_os(IS_CHILD).is_some() {
            let mut screen = FullScreen::open().unwrap();
            screen.terminal.draw(|frame| frame.render_widget("the list", frame.area())).unwrap();
            panic!("on purpose");
        }
        let (rows, columns) = (NonZeroU16::new(24).unwrap(), NonZeroU16::new(200).unwrap());
        let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&keyboard).unwrap();
        let size = Winsize { ws_row: rows.get(), ws_col: columns.get(), ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&keyboard, size).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
        let open = || {
            rustix::fs::open(&*name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap()
        };
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "a_panic_gives_the_terminal_back"])
            .env_clear()
            .env(IS_CHILD, "1")
            .stdin(open())
            .stdout(open())
            .stderr(open())
            .spawn()
            .unwrap();

        let (mut keyboard, mut written) = (File::from(keyboard), Vec::new());
        // Linux ends this with an error, once the child has closed its side.
        keyboard.read_to_end(&mut written).unwrap_err();
        assert!(!child.wait().unwrap().success());
        let mut parser = vt100::Parser::new(rows, columns, 0);
        parser.process(&written);
        let screen = parser.screen();
        assert!(String::from_utf8_lossy(&written).contains("list"), "{}", screen.contents());
        assert!(screen.contents().lines().any(|line| line == "on purpose"), "{}", screen.contents());
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        let modes = termios::tcgetattr(&keyboard).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG));
    }
}
