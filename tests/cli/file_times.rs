//! A file can have any time at all: archives restore what they hold, and clocks go wrong.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::support::Home;
use crate::support::fake::{self, password, token};
use crate::support::logs::{AMP, CLAUDE, CODEX, OPENCODE, Turn};

/// Before 1970, just past the year 9999, and the two ends of 64 bits, as far as this system can express them.
fn odd_times() -> Vec<SystemTime> {
    let seconds = Duration::from_secs;
    let past = [1, 1 << 40, 1 << 63].map(|far| UNIX_EPOCH.checked_sub(seconds(far)));
    let future = [253_402_207_200, 1 << 40, i64::MAX as u64].map(|far| UNIX_EPOCH.checked_add(seconds(far)));
    past.into_iter().chain(future).flatten().collect()
}

/// Most file systems cut a time down to a few centuries. The one in memory keeps all of it.
fn home_with_files_of(time: SystemTime) -> Home {
    let home = tempfile::tempdir_in("/dev/shm").map_or_else(|_| Home::new(), Home::within);
    let output = format!("{} {}", token(1), password(1));
    let project = home.text("shop");
    let turn = Turn { project: &project, ..Turn::reading(&output) };
    home.write(CLAUDE, turn.claude());
    home.write(AMP, turn.amp());
    home.write(&format!("{CODEX}.zst"), fake::zstd(turn.codex()));
    home.write("shop/.env", format!("DB_PASSWORD={}", password(1)));
    turn.opencode(&home.prepare(OPENCODE));
    for path in home.files().keys() {
        let file = std::fs::File::options().write(true).open(home.root.join(path)).unwrap();
        // Windows refuses some of these times.
        assert!(file.set_modified(time).is_ok() || cfg!(windows));
    }
    home
}

#[test]
fn every_command_works_whatever_time_a_file_has() {
    let recipient = age::pq::Identity::generate().to_public().to_string();
    for time in odd_times() {
        let home = home_with_files_of(time);
        home.run(&["stores"]).exits(0);
        for format in ["text", "json", "html"] {
            home.run(&["audit", "--format", format]).exits(1);
        }
        assert!(home.run(&["audit", "--since", "1d"]).code < 2);

        let mut watch = home.command(&["watch", "--format", "jsonl"]).stderr(Stdio::piped()).spawn().unwrap();
        let greeting = BufReader::new(watch.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        watch.kill().unwrap();
        watch.wait().unwrap();
        assert!(greeting.starts_with("Watching"), "{time:?}: {greeting}");

        let event = json!({"hook_event_name": "SessionEnd", "transcript_path": home.text(CLAUDE)});
        home.feed(&["hook", "run", "--agent", "claude-code"], event.to_string()).exits(0);
        home.redact(&["--backup-to", &recipient]).exits(0);
        assert_eq!(home.holders(&token(1)), [""; 0], "{time:?}");
        // This reads the record, which has the time of `.env`.
        assert!(home.run(&["audit"]).says("revoke").code < 2);
    }
}
