//! What an agent needs in order to work is no leak, and is never written.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::Home;
use crate::support::fake::{password, random, token};
use crate::support::logs::{CLAUDE, CODEX, Turn};
use crate::support::watcher::Watcher;

const OPEN: &str = "01a2ae45-58ec-7101-9da2-a7bb02f691bb";
const CLOSED: &str = "01a2ae45-58ec-7101-9da2-000000000000";
const CLAUDE_SNAPSHOT: &str = ".claude/shell-snapshots/snapshot-bash-1780315200000-x1y2z3.sh";

fn snapshot_of(conversation: &str) -> String {
    format!(".codex/shell_snapshots/{conversation}.1780315200000000000.sh")
}

fn exporting(value: &str) -> String {
    format!("# Snapshot file\ndeclare -x LANG=\"C.UTF-8\"\ndeclare -x STRIPE_KEY=\"{value}\"\n")
}

/// The conversation is open until the lock is dropped.
fn open_codex(home: &Home) -> File {
    let lock = File::open(home.write(&format!(".codex/thread-writer-locks/{OPEN}.lock"), "")).unwrap();
    lock.lock().unwrap();
    lock
}

/// The test's own process stands in for the agent's.
fn open_claude(home: &Home) {
    let pid = std::process::id();
    home.write(&format!(".claude/sessions/{pid}.json"), json!({"pid": pid, "sessionId": "c1"}).to_string());
}

#[test]
fn keys_locks_and_mcp_settings_are_no_leaks_and_are_searched_for() {
    let places = [
        ".claude/sessions/7.0a1b.key",
        ".claude/sessions/7.0a1b.key.tmp.9f",
        ".claude/daemon/roster.json",
        ".openclaude/aimlapi-signin-lease.json",
        ".codex/work.config.toml",
        ".local/state/opencode/locks/0a1b.lock/meta.json",
        ".pi/agent/mcp.json",
        "shop/.pi/mcp.json",
        ".copilot/mcp-secrets/index.json",
        ".qwen/channels/weixin/account.json",
        ".cline/data/locks/hub/production.json",
        ".factory/mcp.json",
    ];
    let home = Home::new();
    let values: Vec<String> = (0..).zip(places).map(|(seed, _)| random(seed, 32)).collect();
    for (path, value) in places.iter().zip(&values) {
        home.write(path, json!({"authToken": value}).to_string());
    }
    let project = home.text("shop");
    home.write(CLAUDE, Turn { project: &project, ..Turn::QUIET }.claude());
    home.run(&["audit"]).exits(0);

    home.write(CLAUDE, Turn { project: &project, output: &values.join("\n"), ..Turn::QUIET }.claude());
    home.redact(&[]).exits(0);
    for (path, value) in places.iter().zip(&values) {
        assert_eq!(home.holders(value), [*path]);
    }
}

#[test]
fn clines_connectors_keep_their_tokens() {
    let home = Home::with_output(&token(1));
    let database = rusqlite::Connection::open(home.prepare(".cline/data/db/connectors.db")).unwrap();
    database.execute("CREATE TABLE connector_configs (channel TEXT, values_json TEXT)", []).unwrap();
    database.execute("INSERT INTO connector_configs VALUES ('pay', ?)", [token(1)]).unwrap();
    home.redact(&[]).exits(0);
    assert_eq!(home.holders(&token(1)), [".cline/data/db/connectors.db"]);
}

#[test]
fn a_snapshot_is_kept_while_its_conversation_is_open_and_is_history_afterwards() {
    let home = Home::new();
    let (open, closed) = (snapshot_of(OPEN), snapshot_of(CLOSED));
    home.write(&open, exporting(&token(1)));
    let lock = open_codex(&home);
    home.run(&["audit"]).exits(0).says(&open);
    assert_eq!(home.audit(&["--since", "1h"]).list("open_snapshots"), [home.text(&open)]);

    home.write(&closed, exporting(&token(2)));
    home.write(CODEX, Turn::reading(&token(1)).codex());
    home.redact(&["--snapshots", "--force"]).exits(0);
    home.redact(&[&open]);
    assert_eq!(home.holders("sk_live"), [open]);

    drop(lock);
    assert_eq!(home.audit(&[]).values(), [token(1)]);
    home.redact(&[]).exits(0);
    assert_eq!(home.holders("sk_live"), [""; 0]);
}

#[test]
fn a_snapshots_secrets_are_searched_for_and_its_other_variables_are_not() {
    let home = Home::new();
    let (exported, in_function, build) = (password(1), random(2, 32), random(3, 32));
    let function = format!("release() {{ curl -H 'Authorization: Bearer {in_function}' \"$1\"; }}");
    home.write(
        &snapshot_of(OPEN),
        format!("{function}\ndeclare -x DB_PASSWORD=\"{exported}\"\ndeclare -x BUILD_ID=\"{build}\"\n"),
    );
    home.write(CLAUDE, Turn::reading(&format!("{exported}\n{in_function}\n{build}")).claude());
    let _lock = open_codex(&home);
    let report = home.audit(&[]);
    assert_eq!(report.values().len(), 2);
    for value in [exported, in_function] {
        assert_eq!(report.seen(&value, "path"), [home.text(CLAUDE)]);
    }
}

#[test]
fn a_snapshot_of_no_known_conversation_is_open_while_its_agent_runs() {
    let home = Home::new();
    let kept = [".claude/session-env/c1/hook-0.sh", CLAUDE_SNAPSHOT, ".codex/shell_snapshots/snapshot.sh"];
    for path in kept.iter().chain(&[".claude/session-env/c2/hook-0.sh"]) {
        home.write(path, exporting(&token(1)));
    }
    let _lock = open_codex(&home);
    open_claude(&home);
    home.redact(&[]).exits(0);
    assert_eq!(home.holders("sk_live"), kept);
}

#[test]
fn a_conversation_without_a_lock_is_open_while_the_process_that_began_it_runs() {
    let home = Home::new();
    let process = File::open(home.write(".codex/tmp/arg0/codex-arg0x1/.lock", "")).unwrap();
    process.lock().unwrap();
    home.write(&snapshot_of(OPEN), exporting(&token(1)));
    let left_behind =
        File::options().write(true).open(home.write(&snapshot_of(CLOSED), exporting(&token(2))));
    left_behind.unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    home.redact(&[]).exits(0);
    assert_eq!(home.holders("sk_live"), [snapshot_of(OPEN)]);

    drop(process);
    assert_eq!(home.audit(&[]).values(), [token(1)]);
}

#[test]
#[cfg(unix)]
fn an_open_snapshot_that_others_can_read_is_an_exposure() {
    let home = Home::new();
    home.unlock();
    let snapshot = home.write(&snapshot_of(OPEN), exporting(&token(1)));
    for folder in snapshot.ancestors().skip(1).take(2) {
        crate::support::chmod(folder, 0o755);
    }
    crate::support::chmod(&snapshot, 0o644);
    let _lock = open_codex(&home);
    let report = home.audit(&[]);
    assert_eq!((report.code, report.values()), (1, vec![]));
    assert_eq!(report.exposures("permissions")[0]["severity"], "high");
}

#[test]
fn watch_leaves_an_open_snapshot_and_notices_when_it_is_closed() {
    let home = Home::new();
    home.write(CODEX, Turn::QUIET.codex());
    let watcher = Watcher::start(&home, &["--redact", "--settle", "100ms"]);
    let lock = open_codex(&home);
    home.write(&snapshot_of(OPEN), exporting(&token(1)));
    watcher.is_quiet(&home);
    watcher.next("redaction");
    assert_eq!(home.holders("sk_live"), [snapshot_of(OPEN)]);

    // Releasing a lock sets off no event.
    drop(lock);
    assert_eq!(watcher.next("leak")["agents"], "codex");
    watcher.next("redaction");
    assert_eq!(home.holders("sk_live"), [""; 0]);
}

#[test]
fn watch_spares_a_snapshot_whose_conversation_was_opened_after_the_walk() {
    let home = Home::new();
    // The lock's file is there already, so that taking the lock sets off no event and no new walk.
    let lock = File::open(home.write(&format!(".codex/thread-writer-locks/{OPEN}.lock"), "")).unwrap();
    home.write(&snapshot_of(OPEN), exporting(&token(1)));
    home.write(CODEX, Turn::QUIET.codex());
    let watcher = Watcher::start(&home, &["--redact", "--settle", "100ms"]);
    lock.lock().unwrap();
    home.write(CODEX, Turn::reading(&token(1)).codex());
    watcher.next("leak");
    // The snapshot has settled before the log, so a first try may write nothing.
    while watcher.next("redaction")["files_written"] == 0 {}
    assert_eq!(home.holders("sk_live"), [snapshot_of(OPEN)]);
}
