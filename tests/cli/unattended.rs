//! What a hook and `watch --redact` may overwrite, with nobody there to read the plan.

use serde_json::json;

use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, PI, Turn};
use crate::support::watcher::{Watcher, append, message};
use crate::support::{Home, Output};

const OTHER: &str = ".claude/projects/-srv-shop/c9.jsonl";

fn end_conversation(home: &Home) -> Output {
    let event = json!({"hook_event_name": "SessionEnd", "transcript_path": home.text(CLAUDE)});
    home.feed(&["hook", "run", "--agent", "claude-code", "--detached"], event.to_string()).exits(0)
}

fn in_project(home: &Home, output: &str) -> String {
    Turn { project: &home.text("shop"), ..Turn::reading(output) }.claude()
}

#[test]
fn a_hook_takes_a_key_and_leaves_a_guess_whole_for_redact() {
    let home = Home::with_output(&format!("{}\nDB_PASSWORD={}", token(1), password(1)));
    home.write(OTHER, message(&format!("log in with {}", password(1))));
    end_conversation(&home).says("stayed in this conversation");
    assert_eq!((home.holders(&token(1)).len(), home.holders(&password(1)).len()), (0, 2));
    assert_eq!(home.audit(&[]).all("removed", "rule"), ["stripe-live-key"]);
    home.redact(&[]).exits(0);
    assert!(home.holders(&password(1)).is_empty());
}

#[test]
fn a_hook_takes_a_value_from_env_only_once_that_file_has_been_still() {
    let home = Home::new();
    home.write("shop/.env", format!("DB_PASSWORD={}\n", password(1)));
    home.write(CLAUDE, in_project(&home, &format!("log in with {}", password(1))));
    end_conversation(&home);
    assert_eq!(home.holders(&password(1)), [CLAUDE, "shop/.env"]);
    home.make_old("shop/.env");
    end_conversation(&home);
    assert_eq!(home.holders(&password(1)), ["shop/.env"]);
}

#[test]
fn a_hook_looks_at_the_whole_home_before_it_takes_a_word() {
    for (uses_elsewhere, is_left) in [(0, false), (300, true)] {
        let (home, word) = (Home::new(), "payments-gateway");
        home.write("shop/.env", format!("DB_PASSWORD={word}\n"));
        home.make_old("shop/.env");
        home.write(CLAUDE, in_project(&home, &format!("look at {word} again")));
        let other = message(&format!("look at {word} again")).repeat(uses_elsewhere);
        home.write(OTHER, &other);
        end_conversation(&home);
        assert_eq!((home.read(CLAUDE).contains(word), home.read(OTHER)), (is_left, other));
    }
}

#[test]
fn a_hook_keeps_the_line_that_identifies_a_key_while_another_log_has_a_copy() {
    let (id, secret) = fake::aws_pair(1);
    for has_other_copy in [false, true] {
        let home =
            Home::with_output(&format!("aws_access_key_id = {id}\naws_secret_access_key = {secret}\n"));
        if has_other_copy {
            home.write(PI, Turn::reading(&format!("signing with {secret}")).pi());
        }
        end_conversation(&home);
        assert_eq!(home.read(CLAUDE).contains(&secret), has_other_copy);
        assert_eq!(home.audit(&[]).code, i32::from(has_other_copy));
    }
}

#[test]
fn a_watch_reports_a_guess_and_leaves_it() {
    let home = Home::with_output("hello");
    let watcher = Watcher::start(&home, &["--redact", "--settle", "100ms"]);
    append(&home, CLAUDE, &message(&format!("DB_PASSWORD={} {}", password(1), token(1))));
    while watcher.next_of("redaction")["files_written"] == 0 {}
    assert_eq!((home.holders(&token(1)).len(), home.holders(&password(1)).len()), (0, 1));
}

#[test]
fn a_watch_leaves_a_value_that_was_only_half_typed() {
    let (home, half) = (Home::new(), fake::random(1, 16));
    home.write("shop/.env", "PORT=3000\n");
    home.write(CLAUDE, in_project(&home, &format!("build {half} has passed")));
    // It has been still for longer than any machine has been running.
    home.set_age(CLAUDE, std::time::Duration::from_hours(10 * 365 * 24));
    // Setting its time is itself a change, for the next two seconds.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    let watcher = Watcher::start(&home, &["--redact", "--settle", "10m"]);
    home.write("shop/.env", format!("SESSION_SECRET={half}\n"));
    assert_eq!(watcher.next_of("redaction")["files_written"], 0);
    assert!(home.read(CLAUDE).contains(&half));
}

#[test]
fn a_watch_waits_for_the_end_of_a_line() {
    let (home, key) = (Home::with_output("hello"), token(1));
    let output = ".claude/projects/-srv-shop/c1/tool-results/1.txt";
    let watcher = Watcher::start(&home, &["--redact", "--settle", "100ms"]);
    let (start, end) = key.split_at(key.len() - 4);
    append(&home, output, &format!("KEY={start}"));
    assert_eq!(watcher.next_of("redaction")["files_written"], 0);
    append(&home, output, &format!("{end}\n"));
    while watcher.next_of("redaction")["files_written"] == 0 {}
    assert!(!home.read(output).contains(end) && !home.read(output).contains(start));
}
