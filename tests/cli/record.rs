//! The record of removed secrets.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, CODEX, RECORD, Turn};
use crate::support::{Home, Report};

/// A key and a password that are in `shop/.env` have leaked, and have been redacted.
fn redacted_home() -> (Home, [String; 2]) {
    let (home, env) = (Home::new(), format!("STRIPE_KEY={}\nDB_PASSWORD={}\n", token(1), password(1)));
    home.write("shop/.env", &env);
    home.write(CLAUDE, Turn { project: &home.text("shop"), output: &env, ..Turn::QUIET }.claude());
    let report = home.audit(&[]);
    let ids = [token(1), password(1)].map(|value| report.id(&value).to_owned());
    home.redact(&[]).exits(0).says("Still to revoke: 2 secrets");
    (home, ids)
}

#[track_caller]
fn removed<'r>(report: &'r Report, id: &str) -> &'r Value {
    report.list("removed").iter().find(|entry| entry["id"] == id).unwrap()
}

#[test]
fn what_was_removed_is_listed_by_an_audit_of_the_home_which_writes_nothing() {
    let (home, ids) = redacted_home();
    let (before, report) = (home.files(), home.audit(&[]));
    assert_eq!((report.code, report.list("leaks").len(), home.files()), (0, 0, before));
    for id in &ids {
        let entry = removed(&report, id);
        assert_eq!([&entry["sent"], &entry["current"]], [true, true]);
        assert_eq!(
            [&entry["sources"][0], &entry["projects"][0]],
            [&home.text("shop/.env"), &home.text("shop")].map(|it| json!(it)).each_ref()
        );
        home.run(&["show", &id[..6]]).exits(0).says("removed  on");
        home.run(&["audit"]).says(id);
    }
    assert!(home.audit(&[".claude"]).json.get("removed").is_none());
    assert_eq!(home.audit(&["--agent", "codex"]).list("removed").len(), 0);
}

#[test]
fn a_value_is_followed_through_edits_of_env_until_it_is_rotated() {
    let (home, ids) = redacted_home();
    std::fs::remove_file(home.path(CLAUDE)).unwrap();
    home.write("shop/.env", format!("PORT=1\nDB_PASSWORD={}\nSTRIPE_KEY={}\n", password(1), token(1)));
    for id in &ids {
        assert_eq!(removed(&home.audit(&[]), id)["current"], true);
        home.run(&["allow", id, "--rotated"]).exits(2).says("still the value");
    }

    home.write("shop/.env", format!("DB_PASSWORD={}\nSTRIPE_KEY={}\n", password(2), token(2)));
    home.run(&["audit"]).exits(0).says("no longer the value in ~/shop/.env. It works until you revoke it");
    home.run(&["allow", "--rotated", &ids[0], &ids[1]]).exits(0);
    assert!(
        home.audit(&[]).list("removed").is_empty() && ids.iter().all(|id| home.read(RECORD).contains(id))
    );

    home.run(&["allow", "--remove", &ids[0]]).exits(0);
    assert_eq!(home.audit(&[]).all("removed", "id"), [&ids[0]]);
}

#[test]
fn a_value_that_leaks_again_is_known_and_keeps_one_entry() {
    let (home, ids) = redacted_home();
    std::fs::remove_file(home.path("shop/.env")).unwrap();
    home.write(CODEX, Turn::reading(&format!("{} and the password is {}", token(1), password(1))).codex());
    let report = home.audit(&[]);
    assert!(ids.iter().all(|id| removed(&report, id)["leaked_again"] == true));
    assert_eq!((report.code, &report.leak(&password(1))["leaked_again"]), (1, &json!(true)));
    home.run(&["show", &ids[1]]).says("it has leaked again").says("rollout-c2");

    home.redact(&[]).exits(0);
    let report = home.audit(&[]);
    assert_eq!(report.list("removed").len(), 2);
    assert_eq!(removed(&report, &ids[1])["agents"], json!(["codex", "claude-code"]));
}

#[test]
fn the_record_is_private_and_no_shortcut_to_a_password() {
    let digests = [0, 1].map(|_| {
        let (home, _) = redacted_home();
        let text = home.read(RECORD);
        let sha256 = |value: &str| hex::encode(Sha256::digest(value));
        assert!(text.contains(&sha256(&token(1))) && !text.contains(&sha256(&password(1))[..12]));
        #[cfg(unix)]
        assert_eq!(crate::support::mode(&home.path(RECORD)), 0o600);
        serde_json::from_str::<Value>(&text).unwrap()["entries"][1]["hash"]["scrypt"]
            .as_str()
            .unwrap()
            .to_owned()
    });
    assert_ne!(digests[0], digests[1]);
}

#[test]
fn personal_data_and_what_is_not_to_be_recorded_are_not_noted() {
    let home = Home::with_output(&format!("{} {}", fake::email(1), token(1)));
    home.redact(&["--rule", "email"]).exits(0);
    home.redact(&["--no-record"]).exits(0).says("nothing will list them afterwards");
    assert!(!home.path(RECORD).exists() && home.holders(&token(1)).is_empty());
}

#[test]
fn a_damaged_or_unwritable_record_is_named_and_stops_a_redaction() {
    let damages = [
        (RECORD, r#"{"format": 1, "salt": "#, "damaged"),
        (RECORD, r#"{"format": 2}"#, "newer"),
        (".local/state", "", "cannot create"),
    ];
    for (path, text, cause) in damages {
        let home = Home::with_output(&token(1));
        home.write(path, text);
        let before = home.files();
        home.redact(&[]).exits(2).says("nothing was changed").says("removed.json").says(cause);
        assert_eq!(home.files(), before);
        home.redact(&["--no-record"]).exits(0);
        assert_eq!(
            (home.run(&["audit"]).code, &*home.read(path)),
            (if path == RECORD { 3 } else { 0 }, text)
        );
    }
}

#[test]
fn hooks_that_end_at_once_all_note_what_they_remove() {
    let home = Home::new();
    std::thread::scope(|scope| {
        for seed in 0..6 {
            let log =
                home.write(&format!(".claude/projects/p/{seed}.jsonl"), Turn::reading(&token(seed)).claude());
            let event = json!({"hook_event_name": "SessionEnd", "transcript_path": log}).to_string();
            scope.spawn(|| home.feed(&["hook", "run", "--agent", "claude-code"], event).exits(0));
        }
    });
    let report = home.audit(&[]);
    assert_eq!((report.list("leaks").len(), report.list("removed").len()), (0, 6));
}

#[test]
#[cfg(unix)] // Windows has no numbered owners.
fn with_another_home_the_record_is_there_and_its_owner_s() {
    use std::os::unix::fs::MetadataExt;

    use crate::support::{APPLY, NOBODY, is_root};

    let (mine, theirs) = (Home::new(), Home::with_output(&token(1)));
    if is_root() {
        std::os::unix::fs::chown(&theirs.root, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    let root = theirs.text("");
    let arguments = [&APPLY[..], &["--home", &root]].concat();
    theirs.link(".local", "..");
    mine.run(&arguments).exits(2).says("leads out of the home");
    std::fs::remove_file(theirs.path(".local")).unwrap();

    mine.run(&arguments).exits(0);
    let owner = |path: &str| theirs.path(path).metadata().unwrap().uid();
    assert!([RECORD, ".local", ".local/state/agentlogs"].iter().all(|path| owner(path) == owner("")));
    assert!(mine.files().is_empty());
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn git_is_remembered_to_have_a_secret_that_was_in_tracked_settings() {
    let home = Home::new();
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::QUIET }.claude());
    let settings = "shop/.claude/settings.json";
    home.write(settings, json!({"allow": [format!("Bash(KEY={} ls)", token(1))]}).to_string());
    for action in [&["init"][..], &["add", "."], &["remote", "add", "origin", "elsewhere"]] {
        home.git("shop", action);
    }
    home.redact(&[settings]).exits(0);
    assert_eq!(home.audit(&[]).list("removed")[0]["reached"][0], "a git repository with a remote");
}
