//! `watch`. Nothing here is timed: each test waits for what it expects, and a last key shows that nothing else came.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use crate::support::Home;
use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, CODEX, OPENCODE, PI, Turn};
use crate::support::watcher::{PATIENCE, Watcher, append, message};

/// Enough for a log to be resumed, and not read whole.
fn padding() -> String {
    message(&"and so on ".repeat(100)).repeat(300)
}

#[test]
fn a_new_secret_is_reported_once_wherever_it_appears() {
    for options in [&[][..], &["--no-events", "--poll", "100ms"]] {
        let home = Home::new();
        home.write(CLAUDE, padding() + &Turn::reading(&token(1)).claude());
        let watcher = Watcher::start(&home, options);
        append(&home, CLAUDE, &Turn::reading(&token(2)).claude());
        let leak = watcher.next("leak");
        assert_eq!(
            (&leak["id"], &leak["agents"]),
            (&json!(home.audit(&[]).id(&token(2))), &json!("claude-code"))
        );
        assert!(!leak.to_string().contains(&token(2)));

        append(&home, CLAUDE, &message(&token(2)));
        home.write(&format!("{CODEX}.zst"), fake::zstd(Turn::reading(&token(3)).codex()));
        assert_eq!(watcher.next("leak")["agents"], "codex");
        Turn::QUIET.opencode(&home.prepare("new.db"));
        std::fs::rename(home.path("new.db"), home.prepare(OPENCODE)).unwrap();
        let database = rusqlite::Connection::open(home.path(OPENCODE)).unwrap();
        database.execute("UPDATE session SET title = ?", [token(4)]).unwrap();
        assert_eq!(watcher.next("leak")["agents"], "opencode");

        // An old secret is news when it leaks again.
        append(&home, CLAUDE, &message(&token(1)));
        assert_eq!(watcher.next("leak")["id"], home.audit(&[]).id(&token(1)));
        watcher.is_quiet(&home);
    }
}

#[test]
fn a_value_that_env_gains_is_hunted_in_old_logs_of_any_size() {
    for filler in [1, 17 << 20] {
        let home = Home::new();
        home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::reading(&password(1)) }.claude());
        home.write(".claude/paste-cache/long.txt", "\n".repeat(filler));
        home.write("shop/README", "");
        let watcher = Watcher::start(&home, &[]);
        home.write("shop/.env", format!("DB_PASSWORD={}\n", password(1)));
        let leak = watcher.next("leak");
        assert_eq!((&leak["name"], &leak["current"]), (&json!("DB_PASSWORD"), &json!(true)));
        watcher.is_quiet(&home);
    }
}

/// A write through another name of the file sets off no event in its folder, just as one to an open log does on macOS.
#[test]
fn an_append_that_sets_off_no_event_is_noticed() {
    let home = Home::with_output("PORT=3000");
    std::fs::hard_link(home.path(CLAUDE), home.prepare("elsewhere/deep/log")).unwrap();
    let watcher = Watcher::start(&home, &[]);
    for seed in [1, 2] {
        append(&home, "elsewhere/deep/log", &message(&token(seed)));
        assert_eq!(watcher.next("leak")["id"], home.audit(&[]).id(&token(seed)));
    }
}

#[cfg(unix)]
#[test]
fn a_linked_env_file_and_a_project_that_is_made_later_are_followed() {
    let home = Home::new();
    for (log, project, seed) in [(CLAUDE, "shop", 1), (".claude/projects/b/c2.jsonl", "later/blog", 2)] {
        let output = format!("log in with {}", password(seed));
        home.write(log, Turn { project: &home.text(project), ..Turn::reading(&output) }.claude());
    }
    home.write("vault/deep/settings", "PORT=3000\n");
    home.link("shop/.env", "vault/deep/settings");
    let watcher = Watcher::start(&home, &[]);
    watcher.is_quiet(&home);
    home.write("vault/deep/settings", format!("DB_PASSWORD={}\n", password(1)));
    assert_eq!(watcher.next("leak")["name"], "DB_PASSWORD");
    home.write("later/blog/.env", format!("SMTP_PASSWORD={}\n", password(2)));
    assert_eq!(watcher.next("leak")["name"], "SMTP_PASSWORD");
}

#[test]
fn a_private_key_that_arrives_line_by_line_is_announced_once() {
    let (home, log) = (Home::new(), ".claude/projects/p/c1/tool-results/build.txt");
    home.write(log, "starting\n");
    let watcher = Watcher::start(&home, &[]);
    for line in fake::key_lines(1) {
        append(&home, log, &format!("{line}\n"));
        std::thread::sleep(Duration::from_millis(300));
    }
    assert_eq!(watcher.next("leak")["rule"], "private-key");
    watcher.is_quiet(&home);
}

#[test]
fn what_cannot_be_read_is_said_and_what_is_allowed_is_not() {
    let home = Home::with_output(&token(1));
    let watcher = Watcher::start(&home, &[]);
    home.run(&["allow", home.audit(&[]).id(&token(1))]).exits(0);
    append(&home, CLAUDE, &message(&token(1)));
    home.write(".claude/projects/p/old.xz", b"\xFD7zXZ\0");
    assert!(watcher.next("unread")["reason"].as_str().unwrap().contains("xz"));
    watcher.is_quiet(&home);
}

#[test]
fn with_redact_a_new_leak_goes_from_every_log_and_an_old_one_stays() {
    let home = Home::with_output(&format!("{} and log in with {}", token(1), password(1)));
    home.write("shop/.env", format!("DB_PASSWORD={}", password(1)));
    let watcher = Watcher::start(&home, &["--redact", "--settle", "200ms"]);
    let output = format!("DB_PASSWORD={}", password(1));
    home.write(PI, Turn { project: &home.text("shop"), ..Turn::reading(&output) }.pi());
    watcher.next("leak");
    while watcher.next("redaction")["copies_left"] != 0 {}
    assert_eq!([home.holders(&password(1)), home.holders(&token(1))], [["shop/.env"], [CLAUDE]]);
    assert_eq!(home.audit(&[]).all("removed", "name"), ["DB_PASSWORD"]);
    watcher.is_quiet(&home);
}

#[test]
fn with_redact_a_compressed_log_waits_until_it_is_closed() {
    let home = Home::new();
    let watcher = Watcher::start(&home, &["--redact", "--settle", "1s"]);
    let path = home.write(&format!("{CODEX}.zst"), fake::zstd(Turn::reading(&token(1)).codex()));
    let held = std::fs::File::options().append(true).open(&path).unwrap();
    watcher.next("leak");
    assert_eq!(watcher.next("redaction")["copies_left"], 1);
    drop(held);
    assert_eq!(watcher.next("redaction")["copies_left"], 0);
}

#[test]
#[cfg(target_os = "linux")] // The stand-in is for `notify-send`.
fn the_desktop_is_told_which_kind_of_key_it_is() {
    let home = Home::new();
    home.script("notify-send", "echo \"$3\" > \"$HOME/said.tmp\" && mv \"$HOME/said.tmp\" \"$HOME/said\"");
    let watcher = Watcher::start(&home, &[]);
    home.write(CLAUDE, message(&token(1)));
    let id = watcher.next("leak")["id"].take();
    for _ in (0..900).take_while(|_| !home.path("said").exists()) {
        std::thread::sleep(Duration::from_millis(100));
    }
    assert!(
        home.read("said").starts_with("Stripe live key") && home.read("said").contains(id.as_str().unwrap())
    );
}

/// Does one thing that may happen to a log. Each key that it writes is new.
fn disturb(home: &Home, random: &mut Rng, key: &str) {
    let path = format!(".claude/projects/p{}/c.jsonl", random.u8(..3));
    let pause = |random: &mut Rng| std::thread::sleep(Duration::from_millis(random.u64(..400)));
    let text = if random.bool() { padding() + &message(key) } else { message(key) + &padding() };
    match random.u8(..7) {
        0 => drop(home.write(&path, text)),
        // Wine, like older Windows, refuses to replace or delete a file at the moment when the watcher reads it.
        1 if cfg!(unix) => std::fs::rename(home.write("replacement", text), home.prepare(&path)).unwrap(),
        2 if cfg!(unix) => drop(std::fs::remove_dir_all(home.path(&path).parent().unwrap())),
        3 => {
            let (line, cut) = (message(key), message(key).find(key).unwrap() + random.usize(..key.len()));
            append(home, &path, &line[..cut]);
            pause(random);
            append(home, &path, &line[cut..]);
        }
        // A write through a name in another folder sets off no event here.
        4 if std::fs::hard_link(home.path(&path), home.path(key)).is_ok() => append(home, key, &message(key)),
        _ => append(home, &path, &text),
    }
    pause(random);
}

#[test]
fn whatever_happens_to_the_logs_it_ends_with_the_findings_of_a_fresh_audit() {
    for seed in 0..3 {
        let (home, mut random) = (Home::new(), Rng::with_seed(seed));
        // In a large home, nothing is read but what has changed.
        home.write(".claude/paste-cache/long.txt", "\n".repeat(if seed == 0 { 17 << 20 } else { 1 }));
        let watcher = Watcher::start(&home, &["--poll", "1s"]);
        let keys: Vec<String> = (0..14).map(|number| token(100 * seed + number)).collect();
        for key in &keys {
            disturb(&home, &mut random, key);
        }
        let ids_of = |path: &str| {
            BTreeSet::from_iter(home.audit(&[path]).all("leaks", "id").into_iter().map(str::to_owned))
        };
        home.write("all.txt", keys.join("\n"));
        let (mut written, mut expected) = (ids_of("all.txt"), ids_of(".claude/projects"));
        assert!(!expected.is_empty());
        while !expected.is_empty() {
            // A file that goes in the middle of being read is said to be unread.
            let line = watcher.lines.recv_timeout(PATIENCE).unwrap();
            let Some(id) = line["id"].as_str().map(str::to_owned) else { continue };
            assert!(written.remove(&id), "seed {seed}: {id} was reported twice, or is no whole key");
            expected.remove(&id);
        }
    }
}
