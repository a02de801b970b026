//! Redacting while things go wrong: kills, other writers, full disks and swapped files.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rusqlite::Connection;
use serde_json::json;

use crate::redact_databases::column;
use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, CODEX, OPENCODE, PI, Turn};
use crate::support::{APPLY, Home, Output, chmod, records};

const TURNS: usize = 40;

/// A password that is named once and repeated bare in every kind of store, signed thinking included.
fn crowded_home() -> Home {
    let (home, bare) = (
        Home::with_output(&format!("DB_PASSWORD={}", password(1))),
        format!("try {} or {}", password(1), token(1)),
    );
    let turn = Turn { thinking: &bare, output: &bare, ..Turn::QUIET };
    home.write(PI, turn.pi().repeat(TURNS));
    home.write(&format!("{CODEX}.zst"), fake::zstd(turn.codex().repeat(TURNS)));
    turn.opencode(&home.prepare(OPENCODE));
    home
}

/// Every record is still there and parses. Returns the text of all of them.
fn whole_history(home: &Home) -> String {
    let unpacked =
        zstd::decode_all(std::fs::File::open(home.path(&format!("{CODEX}.zst"))).unwrap()).unwrap();
    let database = Connection::open(home.path(OPENCODE)).unwrap();
    assert_eq!(column::<String>(&database, "PRAGMA integrity_check"), ["ok"]);
    let parts = column::<String>(&database, "SELECT data || char(10) FROM part").concat();
    let text = [home.read(CLAUDE), home.read(PI), String::from_utf8(unpacked).unwrap(), parts].concat();
    assert_eq!(records(&text).len(), 5 + 11 * TURNS + 4);
    assert!(
        !text.lines().any(|line| line.contains("REDACTED") && line.contains("ignature\"")),
        "edited, yet still signed"
    );
    text
}

/// Starts a run, and returns once it has printed its plan and so is about to write.
fn start_writing(home: &Home) -> std::process::Child {
    let mut child = home.command(&APPLY).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).fill_buf().unwrap();
    child
}

#[test]
fn killed_at_any_moment_it_loses_nothing_and_the_next_run_finishes() {
    const KILLS: u32 = 16;
    let home = crowded_home();
    let mut undisturbed = start_writing(&home);
    let start = Instant::now();
    assert!(undisturbed.wait().unwrap().success());
    let (duration, expected) = (start.elapsed(), whole_history(&home));
    assert!(!expected.contains(&password(1)));

    for kill in 0..KILLS {
        let home = crowded_home();
        let mut child = start_writing(&home);
        std::thread::sleep(duration * kill / KILLS);
        child.kill().unwrap();
        child.wait().unwrap();
        whole_history(&home);

        home.redact(&[]).exits(0);
        assert_eq!(whole_history(&home), expected, "kill {kill}");
        assert_eq!((home.holders(&password(1)).len(), home.users_files().len()), (0, 4), "kill {kill}");
    }
}

#[test]
fn what_an_agent_writes_meanwhile_is_kept() {
    let (home, done) = (crowded_home(), AtomicBool::new(false));
    let agent = || {
        let mut log = std::fs::File::options().append(true).open(home.path(PI)).unwrap();
        let database = Connection::open(home.path(OPENCODE)).unwrap();
        let mut written = 0;
        while !done.load(Ordering::Relaxed) {
            log.write_all(format!("{}\n", json!({"appended": written})).as_bytes()).unwrap();
            database.execute("INSERT INTO message VALUES (?, 'c5', '{}')", [written]).unwrap();
            written += 1;
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        written
    };
    let written: i64 = std::thread::scope(|scope| {
        let agent = scope.spawn(agent);
        home.redact(&[]);
        done.store(true, Ordering::Relaxed);
        agent.join().unwrap()
    });

    let log = home.read(PI);
    assert!(
        records(&log).iter().filter_map(|record| record["appended"].as_i64()).eq(0..written)
            && !log.contains(&token(1))
    );
    assert_eq!(
        column::<i64>(&Connection::open(home.path(OPENCODE)).unwrap(), "SELECT count(*) - 2 FROM message"),
        [written]
    );
    home.redact(&[]).exits(0);
    assert_eq!(home.holders(&password(1)), [""; 0]);
}

#[test]
fn two_runs_at_once_take_turns() {
    let home = crowded_home();
    std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| home.redact(&[]).exits(0))).map(drop));
    assert!(!whole_history(&home).contains(&password(1)));
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no ulimit")]
fn with_no_room_to_write_nothing_is_lost_and_the_next_run_finishes() {
    let home = crowded_home();
    let limited = |options: &[&str]| {
        let mut shell = home.program("sh");
        shell.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_agentlogs")]);
        Output::of(shell.args(APPLY).args(options), b"")
    };
    limited(&[]).exits(2).says("nothing was changed");
    limited(&["--no-record"]).exits(1).says("rollout-c2.jsonl.zst");
    assert!(whole_history(&home).contains(&password(1)));

    home.redact(&[]).exits(0);
    assert_eq!((whole_history(&home).contains(&password(1)), home.users_files().len()), (false, 4));
}

#[test]
fn a_read_only_file_is_named_and_the_others_are_redacted() {
    let home = Home::with_output(&token(1));
    chmod(&home.write(PI, Turn::reading(&token(1)).pi()), 0o400);
    home.run_unprivileged(&APPLY).exits(1).says("c3.jsonl");
    assert_eq!(home.holders(&token(1)), [PI]);
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no symbolic links")]
fn a_file_swapped_for_a_link_after_the_plan_is_not_written() {
    let home = Home::with_output(&token(1));
    let outside = home.read(CLAUDE);
    home.write("outside", &outside);
    // Deriving the backup's key from the passphrase holds the run between its plan and its writes.
    let mut command = home.command(&[&APPLY[..], &["--backup-passphrase"]].concat());
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"a passphrase\n").unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).fill_buf().unwrap();
    home.link("link", "outside");
    std::fs::rename(home.path("link"), home.path(CLAUDE)).unwrap();

    assert!(!child.wait_with_output().unwrap().status.success());
    assert_eq!(home.read("outside"), outside);
}
