//! Databases, compressed files, archives and git objects.

use std::io::Write;

use rusqlite::Connection;
use serde_json::json;

use crate::support::fake::{self, token};
use crate::support::logs::{CODEX, OPENCODE, Turn};
use crate::support::{Home, Report, chmod};

#[test]
fn rows_still_in_the_log_are_read_while_the_agent_writes() {
    let home = Home::new();
    let agent = Turn::reading(&token(1)).opencode(&home.prepare(OPENCODE));
    agent.execute_batch("BEGIN IMMEDIATE; UPDATE session SET title = 'Open'").unwrap();
    let report = home.audit(&[]);
    agent.execute_batch("COMMIT").unwrap();

    let copy = &report.copies(&token(1))[0];
    assert_eq!(
        [&copy["table"], &copy["column"], &copy["key"], &copy["conversation"]],
        ["part", "data", "p2", "c5"]
    );
    assert!(report.list("unread").is_empty());
}

#[test]
fn a_log_without_its_index_is_read_in_a_read_only_folder() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let _agent = Turn::reading(&token(1)).opencode(&elsewhere.prepare(OPENCODE));
    for name in [OPENCODE, &format!("{OPENCODE}-wal")] {
        std::fs::copy(elsewhere.path(name), home.prepare(name)).unwrap();
    }
    let folder = home.path(".local/share/opencode");
    chmod(&folder, 0o500);
    let before = home.files();
    let report = Report::of(&home.run_unprivileged(&["audit", "--format", "json", "--reveal"]));
    chmod(&folder, 0o700);
    assert_eq!(report.seen(&token(1), "origin"), ["tool_output"]);
    assert!(home.files() == before);
}

#[test]
fn each_row_is_labelled_by_its_own_message_even_after_a_torn_one() {
    let home = Home::new();
    let agent = Turn::reading("").opencode(&home.prepare(OPENCODE));
    agent.execute(r#"INSERT INTO message VALUES ('torn', NULL, '{"role":"us')"#, []).unwrap();
    let speakers = [
        ("user", "user"),
        ("user", "user"),
        ("torn", "other"),
        ("model", "assistant"),
        ("deleted", "other"),
        ("model", "assistant"),
    ];
    for (seed, (message, _)) in (1..).zip(speakers) {
        let row = (format!("q{seed}"), message, json!({"type": "text", "text": token(seed)}).to_string());
        agent.execute("INSERT INTO part VALUES (?, ?, 'c5', 0, ?)", row).unwrap();
    }
    drop(agent);
    let report = home.audit(&[]);
    for (seed, (_, origin)) in (1..).zip(speakers) {
        assert_eq!(report.seen(&token(seed), "origin"), [origin]);
    }
    assert!(report.list("unread").is_empty());
    home.redact(&[]).exits(0);
    assert!(home.holders(&token(3)).is_empty());
}

#[test]
fn deleted_rows_are_residue() {
    let home = Home::new();
    let agent = Turn::reading(&format!("{}{}\n", "filler line\n".repeat(900), token(1)))
        .opencode(&home.prepare(OPENCODE));
    agent.execute("UPDATE session SET title = ?", [format!("a long title with {} in it", token(2))]).unwrap();
    agent.execute_batch("PRAGMA wal_checkpoint; DELETE FROM part; DELETE FROM session").unwrap();
    let while_open = home.audit(&[]);
    drop(agent);
    for report in [while_open, home.audit(&[])] {
        assert_eq!([1, 2].map(|seed| report.seen(&token(seed), "origin")), [["residue"]; 2]);
    }
}

#[test]
fn cells_may_be_compressed_utf16_or_huge_and_views_are_not_run() {
    let home = Home::new();
    let database = Connection::open(home.prepare(".codex/state_9.sqlite")).unwrap();
    database.execute_batch(r#"
        CREATE TABLE "odd ""name" (cell);
        CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"#).unwrap();
    let huge = format!("{} {}", ".".repeat(5 << 20), token(3));
    for cell in [fake::zstd(token(1)), fake::utf16(&format!("key {}", token(2))), huge.into()] {
        database.execute(r#"INSERT INTO "odd ""name" VALUES (?)"#, [cell]).unwrap();
    }
    let report = home.audit(&[]);
    assert_eq!([1, 2, 3].map(|seed| report.seen(&token(seed), "column")), [["cell"]; 3]);
    home.redact(&[]).exits(0);
    assert_eq!(home.audit(&[]).code, 0);
}

#[test]
fn archives_are_read_at_any_nesting_and_never_edited() {
    let home = Home::new();
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("chat.jsonl", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(Turn::reading(&token(1)).claude().as_bytes()).unwrap();
    let zip = zip.finish().unwrap().into_inner();
    let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(zip.len() as u64);
    tar.append_data(&mut header, "export.zip", zip.as_slice()).unwrap();
    home.write("logs.tgz", fake::gzip(tar.into_inner().unwrap()));

    assert_eq!(home.audit(&["logs.tgz"]).seen(&token(1), "member"), ["export.zip/chat.jsonl"]);
    let before = home.files();
    home.redact(&["logs.tgz"]).exits(1).says("archives are never edited");
    assert!(home.files() == before);
}

#[test]
fn a_compressed_log_has_true_lines() {
    let home = Home::new();
    home.write(&format!("{CODEX}.zst"), fake::zstd(Turn::reading(&token(1)).codex()));
    assert_eq!(home.audit(&[]).copies(&token(1))[0]["line"], 5);
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn git_snapshots_are_read_loose_or_packed_and_deleted_only_on_request() {
    let (home, store) = (Home::new(), ".local/share/opencode/snapshot/shop");
    let folder = format!("--git-dir={}", home.prepare(store).display());
    let git = |arguments: &[&str]| home.git("shop", &[&[&*folder, "--work-tree=."], arguments].concat());
    home.write("shop/settings.py", token(1));
    [&["init"][..], &["add", "."], &["commit", "-m", "one"], &["gc"]].into_iter().for_each(git);
    home.write("shop/settings.py", token(2));
    git(&["add", "."]);

    let report = home.audit(&[]);
    assert_eq!([1, 2].map(|seed| report.seen(&token(seed), "origin")), [["snapshot"]; 2]);
    home.redact(&[]).exits(1).says("--snapshots");
    assert!(home.path(store).exists());
    home.redact(&["--snapshots"]).exits(0);
    assert!(!home.path(store).exists() && home.read("shop/settings.py") == token(2));
}

#[test]
fn a_compressed_log_with_a_damaged_header_is_unread() {
    let text = Turn::reading(&token(1)).codex();
    for (ending, packed) in [("gz", fake::gzip(&text)), ("ZST", fake::zstd(&text))] {
        let home = Home::new();
        for damage in [&[0][..], b"text", &[0; 16]] {
            home.write(&format!("{CODEX}.{ending}"), [damage, &packed[damage.len()..]].concat());
            home.run(&["audit"]).exits(3).says("header is damaged");
        }
        // One that was unpacked and has kept its name is read like any text.
        home.write(&format!("{CODEX}.{ending}"), Turn::QUIET.codex());
        home.run(&["audit"]).exits(0);
    }
}
