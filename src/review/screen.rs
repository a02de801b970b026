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
