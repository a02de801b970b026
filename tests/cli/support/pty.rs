//! The program at a terminal of its own, with the screen as a person would see it.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use super::Home;

const PATIENCE: Duration = Duration::from_secs(120);
/// Each frame ends by hiding the cursor.
const END_OF_FRAME: &[u8] = b"\x1B[?25l";

pub struct Terminal {
    child: Child,
    keyboard: File,
    device: File,
    shown: Arc<Mutex<Shown>>,
}

struct Shown {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

impl Terminal {
    /// At 80 by 24, and without colour.
    pub fn run(home: &Home, arguments: &[&str]) -> Self {
        let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&keyboard).unwrap();
        let (name, flags) = (pty::ptsname(&keyboard, Vec::new()).unwrap(), OFlags::RDWR | OFlags::NOCTTY);
        let device = File::from(rustix::fs::open(&*name, flags | OFlags::CLOEXEC, Mode::empty()).unwrap());
        termios::tcsetwinsize(&device, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();

        // Without a session of its own, the program would take the size of the terminal that runs the tests.
        let mut command = home.program("setsid");
        command.args(["--ctty", env!("CARGO_BIN_EXE_agentlogs")]).args(arguments);
        command.env_remove("COLUMNS").env("TERM", "xterm").env("NO_COLOR", "1");
        let [input, output, errors] = [(); 3].map(|()| device.try_clone().unwrap());
        let child = command.stdin(input).stdout(output).stderr(errors).spawn().unwrap();

        let keyboard = File::from(keyboard);
        let shown = Arc::new(Mutex::new(Shown {
            parser: vt100::Parser::new(cells(24), cells(80), 0),
            bytes: Vec::new(),
        }));
        let (mut source, sink) = (keyboard.try_clone().unwrap(), shown.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = source.read(&mut buffer) {
                let mut shown = sink.lock().unwrap();
                shown.parser.process(&buffer[..count]);
                shown.bytes.extend(&buffer[..count]);
            }
        });
        Self { child, keyboard, device, shown }
    }

    /// Types `keys`, and returns the first whole frame that then has `text`.
    #[track_caller]
    pub fn press(&mut self, keys: &str, text: &str) -> String {
        let before = self.shown.lock().unwrap().bytes.len();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.frame_after(if keys.is_empty() { 0 } else { before }, text)
    }

    #[track_caller]
    pub fn resize(&mut self, columns: u16, rows: u16, text: &str) -> String {
        let mut shown = self.shown.lock().unwrap();
        shown.parser.screen_mut().set_size(cells(rows), cells(columns));
        let before = shown.bytes.len();
        drop(shown);
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&self.device, size).unwrap();
        self.frame_after(before, text)
    }

    /// Types `keys`, checks that the program has left the terminal as it found it, and returns its exit code.
    #[track_caller]
    pub fn leave(&mut self, keys: &str) -> i32 {
        const LAST_WORD: &str = "(ended)";
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        let status = self.child.wait().unwrap();
        self.device.write_all(LAST_WORD.as_bytes()).unwrap();
        self.wait_for(LAST_WORD, |shown| shown.bytes.ends_with(LAST_WORD.as_bytes()));
        let modes = termios::tcgetattr(&self.device).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG));
        let shown = self.shown.lock().unwrap();
        let screen = shown.parser.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        status.code().unwrap()
    }

    /// All that the program has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.shown.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    fn frame_after(&self, bytes: usize, text: &str) -> String {
        self.wait_for(text, |shown| {
            let is_whole = shown.bytes.len() > bytes && shown.bytes.ends_with(END_OF_FRAME);
            is_whole && shown.text().split_whitespace().collect::<Vec<_>>().join(" ").contains(text)
        })
    }

    #[track_caller]
    fn wait_for(&self, what: &str, is_there: impl Fn(&Shown) -> bool) -> String {
        let start = Instant::now();
        loop {
            let shown = self.shown.lock().unwrap();
            if is_there(&shown) {
                return shown.text();
            }
            assert!(start.elapsed() < PATIENCE, "no `{what}` in:\n{}", shown.text());
            drop(shown);
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

impl Shown {
    fn text(&self) -> String {
        let rows: Vec<String> =
            self.parser.screen().rows(0, u16::MAX).map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
