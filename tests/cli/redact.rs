//! What `redact` changes in plain and compressed files, and what it leaves.

use std::fs::Metadata;
use std::time::Duration;

use serde_json::json;

use crate::support::fake::{self, password, token};
use crate::support::logs::{AMP, CLAUDE, CODEX, PI, Turn, lines, signature};
use crate::support::{APPLY, Home, chmod, records};

const MARKER: &str = "REDACTED_STRIPE_LIVE_KEY________________";

/// The time moves by two seconds, so that a backup notices the change.
#[track_caller]
fn assert_metadata_is_kept(before: &Metadata, after: &Metadata) {
    assert_eq!(after.permissions(), before.permissions());
    assert_eq!(after.modified().unwrap(), before.modified().unwrap() + Duration::from_secs(2));
}

#[test]
fn it_plans_first_and_does_not_write_unasked() {
    let home = Home::with_output(&token(1));
    home.run(&["redact"]).exits(1).says("c1.jsonl").says("does not revoke");
    home.run(&["redact", "--apply"]).exits(2).says("--yes");
    assert_eq!(home.holders(&token(1)), [CLAUDE]);
}

#[test]
fn only_the_values_bytes_change_and_the_file_stays_the_same_file() {
    let home = Home::with_output(&format!("KEY={}\n", token(1)));
    let (path, text) = (home.path(CLAUDE), home.read(CLAUDE));
    chmod(&path, 0o640);
    std::fs::hard_link(&path, home.path("twin")).unwrap();
    #[cfg(unix)]
    let has_attributes = xattr::set(&path, "user.mark", b"1").is_ok();
    let before = path.metadata().unwrap();
    home.run(&["redact"]).says("hard link");
    home.redact(&[]).exits(0);

    let after = path.metadata().unwrap();
    assert_eq!([home.read(CLAUDE), home.read("twin")], [(); 2].map(|()| text.replace(&token(1), MARKER)));
    assert_metadata_is_kept(&before, &after);
    #[cfg(unix)]
    assert_eq!(xattr::get(&path, "user.mark").is_ok_and(|mark| mark.is_some()), has_attributes);

    home.redact(&[]).exits(0);
    assert_eq!(path.metadata().unwrap().modified().unwrap(), after.modified().unwrap());
}

#[test]
fn it_can_be_narrowed() {
    let (secret, email) = (password(1), fake::email(1));
    let removed_by = |options: &[&str]| {
        let home = Home::with_output(&format!("{} {secret} {email}", token(1)));
        home.write(CODEX, Turn::reading(&token(2)).codex());
        home.write("values", format!("DB_PASSWORD={secret}"));
        let id = home.audit(&[]).id(&token(2)).to_owned();
        let options = options.iter().map(|&option| if option == "ID" { &id } else { option });
        home.redact(&options.chain(["--env-file", "values"]).collect::<Vec<_>>()).exits(0);
        [&token(1), &token(2), &secret, &email]
            .map(|value| u8::from(home.holders(value).iter().all(|file| file == "values")))
    };
    assert_eq!(removed_by(&[]), [1, 1, 1, 0]);
    assert_eq!(removed_by(&["--pii"]), [1, 1, 1, 1]);
    assert_eq!(removed_by(&["--only-env"]), [0, 0, 1, 0]);
    assert_eq!(removed_by(&["--rule", "stripe-live-key"]), [1, 1, 0, 0]);
    assert_eq!(removed_by(&["--leak", "ID"]), [0, 1, 0, 0]);
    assert_eq!(removed_by(&["--agent", "codex"]), [0, 1, 0, 0]);
}

#[test]
fn a_number_stays_a_number_and_keys_stay_distinct() {
    let (home, card) = (Home::new(), 45_391_728 * 100_000_000 + 46_051_935_u64);
    home.write(CLAUDE, lines([json!({"card": card, "seen": {token(1): 1, token(2): 2}})]));
    home.redact(&["--pii"]).exits(0);
    let record = &records(&home.read(CLAUDE))[0];
    assert!(record["card"].is_number() && record["card"] != card);
    assert_eq!(record["seen"].as_object().unwrap().len(), 2);
}

#[test]
fn a_key_keeps_its_line_breaks_and_overlapping_values_go_together() {
    let (key, secret) = (fake::key_lines(1), fake::random(1, 40));
    let home = Home::with_output(&format!(
        "{}\nA_TOKEN={}\nB_TOKEN={}\n{secret}",
        key.join("\n"),
        &secret[..28],
        &secret[12..]
    ));
    home.redact(&[]).exits(0);
    let output =
        records(&home.read(CLAUDE))[3]["message"]["content"][0]["content"].as_str().unwrap().to_owned();
    assert_eq!(output.lines().count(), key.len() + 3);
    assert!(key[1..13].iter().all(|line| !output.contains(&line[40..])));
    assert!(secret.as_bytes().windows(6).all(|piece| !output.contains(str::from_utf8(piece).unwrap())));
}

#[test]
fn thinking_loses_its_signature_only_if_it_held_a_secret() {
    let (home, thinking) = (Home::new(), format!("I saw {}", token(1)));
    let turn = Turn { thinking: &thinking, ..Turn::QUIET };
    home.write(CLAUDE, turn.claude() + &Turn::reading(&token(1)).claude());
    home.write(PI, turn.pi());
    home.write(AMP, turn.amp());
    home.redact(&[]).exits(0);

    let claude = records(&home.read(CLAUDE));
    let as_text = json!({"type": "text", "text": format!("I saw {MARKER}")});
    assert_eq!(
        [&claude[1], &records(&home.read(PI))[2]].map(|record| &record["message"]["content"][0]),
        [&as_text; 2]
    );
    assert_eq!(claude[6]["message"]["content"][0]["signature"], signature());
    let amp: serde_json::Value = serde_json::from_str(&home.read(AMP)).unwrap();
    assert_eq!(
        amp["messages"][1]["content"][0],
        json!({"type": "thinking", "thinking": format!("I saw {MARKER}")})
    );
}

#[test]
fn a_field_that_locates_something_is_left_and_listed() {
    let (home, project) = (Home::new(), format!("/srv/{}", token(1)));
    home.write(CLAUDE, Turn { project: &project, output: &token(1), ..Turn::QUIET }.claude());
    home.redact(&[]).exits(1).says("locates something");
    assert!(records(&home.read(CLAUDE)).iter().all(|record| record["cwd"] == project));
    assert!(home.read(CLAUDE).contains(MARKER));
}

#[test]
fn the_copy_that_gives_a_value_away_stays_while_others_cannot_be_reached() {
    let (secret, snapshot) = (password(1), ".claude/file-history/c1/9a@v1");
    let prepared = || {
        let home = Home::with_output(&format!("DB_PASSWORD={secret}\nand again {secret}"));
        home.write(snapshot, format!("connect({secret})"));
        home.redact(&[]).exits(1).says("--force").says("--snapshots");
        assert_eq!(home.read(CLAUDE).matches(&secret).count(), 1);
        home
    };
    let home = prepared();
    home.redact(&["--snapshots"]).exits(0);
    assert_eq!(home.holders(&secret), [""; 0]);

    let home = prepared();
    home.redact(&["--force"]).exits(1);
    assert_eq!(home.holders(&secret), [snapshot]);
}

#[test]
fn only_history_is_written_unless_a_file_is_named() {
    let home = Home::new();
    let others = [".claude/hooks/notify.sh", ".codex/auth.json", "app/.env", "app/main.py"];
    others.iter().for_each(|path| drop(home.write(path, format!("KEY={}", token(1)))));
    home.write("app/chat.jsonl", Turn::reading(&token(1)).claude());
    home.redact(&[]).exits(1);
    home.redact(&["."]).exits(1).says("no agent's history");
    assert_eq!(home.holders(&token(1)), others);

    home.redact(&others).exits(0);
    assert_eq!(home.holders(&token(1)), [".codex/auth.json", "app/.env"]);
}

#[test]
fn a_compressed_log_is_rewritten_with_its_metadata() {
    let (home, text) = (Home::new(), Turn::reading(&token(1)).codex());
    let path = home.write(&format!("{CODEX}.zst"), fake::zstd(&text));
    chmod(&path, 0o640);
    let before = path.metadata().unwrap();
    home.redact(&[]).exits(0);

    let after = path.metadata().unwrap();
    assert_eq!(
        zstd::decode_all(std::fs::File::open(path).unwrap()).unwrap(),
        text.replace(&token(1), MARKER).as_bytes()
    );
    assert_metadata_is_kept(&before, &after);
    assert_eq!(home.users_files().len(), 1);
}

#[test]
fn a_file_that_a_running_agent_rewrites_is_left() {
    let home = Home::new();
    home.write(&format!("{CODEX}.zst"), fake::zstd(Turn::reading(&token(1)).codex()));
    let lock = std::fs::File::open(home.write(".codex/thread-writer-locks/c2.lock", "")).unwrap();
    lock.lock().unwrap();
    home.redact(&[]).exits(1).says("close the agent").says("in memory");
    drop(lock);
    home.redact(&[]).exits(0);
}

#[test]
fn a_backup_is_encrypted_and_restores_what_was_there() {
    let (home, identity) = (Home::with_output(&token(1)), age::pq::Identity::generate());
    let before = home.read(CLAUDE);
    home.redact(&["--backup-to", &identity.to_public().to_string(), "--backup-file", "backup.age"]).exits(0);
    assert_eq!(home.holders(&token(1)), [""; 0]);

    let archive = age::decrypt(&identity, &std::fs::read(home.path("backup.age")).unwrap()).unwrap();
    tar::Archive::new(&*archive).unpack(home.root.ancestors().last().unwrap()).unwrap();
    assert_eq!(home.read(CLAUDE), before);
}

#[test]
fn nothing_is_written_if_the_backup_fails() {
    let home = Home::with_output(&token(1));
    home.redact(&["--backup-to", "not-a-key"]).exits(2);
    let unwritable = ["--backup-passphrase", "--backup-file", &format!("{CLAUDE}/backup")];
    home.feed(&[&APPLY[..], &unwritable].concat(), "a passphrase\n").exits(2).says("nothing was changed");
    assert_eq!(home.holders(&token(1)), [CLAUDE]);
}

#[test]
fn a_log_with_more_copies_than_are_held_at_once_loses_them_all_and_nothing_else() {
    let (home, key) = (Home::new(), token(1));
    let turn = |key: &str| format!("{{\"n\":\"{}\"}}\n", [key; 10].join(" ")).repeat(2600);
    home.write(CLAUDE, format!("\u{FEFF}{}", turn(&key)));
    home.redact(&["--block-size", "65536"]).exits(0);
    let log = home.read(CLAUDE);
    let marker = &log[log.find("REDACTED").unwrap()..][..key.len()];
    assert!(log == format!("\u{FEFF}{}", turn(marker)));
}
