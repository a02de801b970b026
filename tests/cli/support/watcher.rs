//! A running `watch`, and what it says.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::fake::token;
use super::logs::lines;
use super::{Home, records};

/// Only a test that fails waits this long.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub struct Watcher {
    child: Child,
    pub lines: Receiver<Value>,
}

impl Watcher {
    pub fn start(home: &Home, options: &[&str]) -> Self {
        let mut command = home.command(&[&["watch", "--format", "jsonl"], options].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut greeting = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        assert!(greeting.starts_with("Watching"), "{greeting}");
        let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(records(&line).remove(0)))
        });
        Self { child, lines }
    }

    #[track_caller]
    pub fn next(&self, kind: &str) -> Value {
        let line = self.lines.recv_timeout(PATIENCE).unwrap();
        assert_eq!(line["type"], kind, "{line}");
        line
    }

    /// The next line of this kind, whatever comes before it.
    #[track_caller]
    pub fn next_of(&self, kind: &str) -> Value {
        loop {
            let line = self.lines.recv_timeout(PATIENCE).unwrap();
            if line["type"] == kind {
                return line;
            }
        }
    }

    /// Fails if anything else is reported before a key that is written now.
    #[track_caller]
    pub fn is_quiet(&self, home: &Home) {
        home.write(".claude/projects/last/c.jsonl", message(&format!("LAST_KEY={}", token(999))));
        assert_eq!(self.next("leak")["name"], "LAST_KEY");
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

pub fn message(text: &str) -> String {
    lines([json!({"type": "user", "message": {"role": "user", "content": text}})])
}

pub fn append(home: &Home, path: &str, text: &str) {
    let mut file = std::fs::File::options().append(true).create(true).open(home.prepare(path)).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}
