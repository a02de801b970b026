//! Ids, fingerprints, `find`, JSON lines and the policy.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::fake::{password, token};
use crate::support::logs::lines;
use crate::support::{Home, records};

const KEY: &str = "a made-up key that a team shares";
const HISTORY: &str = ".codex/history.jsonl";
const KEYED: [&str; 2] = ["--id-key", "team.key"];

fn prompt(session: &str, second: u64, text: &str) -> Value {
    json!({"session_id": session, "ts": 1_790_000_000 + second, "text": text})
}

fn given(seed: u64) -> String {
    format!("DB_PASSWORD={}", password(seed))
}

fn home_with(prompts: impl IntoIterator<Item = Value>) -> Home {
    let home = Home::new();
    home.write("team.key", format!("{KEY}\r\n"));
    home.write(HISTORY, lines(prompts));
    home
}

fn report(home: &Home, arguments: &[&str]) -> Value {
    home.run(&[&["audit", "--format", "json"], arguments].concat()).json()
}

fn each(report: &Value, list: &str, field: &str) -> Vec<String> {
    report[list].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

fn fingerprint(value: &str) -> String {
    hex::encode(
        Hmac::<Sha256>::new_from_slice(KEY.as_bytes()).unwrap().chain_update(value).finalize().into_bytes(),
    )
}

#[test]
fn an_id_follows_its_record_and_a_baseline_follows_any_copy() {
    let (first, second) = (prompt("a", 1, &given(1)), prompt("b", 2, &given(1)));
    let home = home_with([prompt("z", 0, "hello"), first.clone(), second.clone()]);
    let before = report(&home, &[]);
    home.write("baseline.json", before.to_string());
    home.write(HISTORY, lines([first, second.clone()]));
    assert_eq!(each(&report(&home, &[]), "leaks", "id"), each(&before, "leaks", "id"));

    // The oldest copy has aged out, and another password stands on its line.
    home.write(HISTORY, lines([prompt("z", 0, "hello"), prompt("c", 3, &given(2)), second]));
    let after = report(&home, &["--baseline", "baseline.json"]);
    assert_eq!(after["leaks"][0]["occurrences"][0]["conversation"], "c");
    assert_eq!(each(&after, "suppressed_findings", "kind"), ["generic-password", "retention"]);
    assert_eq!(each(&after, "suppressed_findings", "by"), ["baseline"; 2]);
}

#[test]
fn two_values_never_share_an_id_even_in_records_that_look_alike() {
    let both = format!("{}\n{}", given(1), given(2));
    let home = home_with([prompt("a", 1, &both)]);
    home.write("baseline.json", report(&home, &[]).to_string());
    home.write(HISTORY, lines([prompt("a", 1, &both), prompt("a", 1, &given(3))]));
    let after = report(&home, &["--baseline", "baseline.json"]);
    assert_eq!(each(&after, "leaks", "id").len(), 1);
    assert_eq!(after["leaks"][0]["occurrences"][0]["line"], 2);
}

#[test]
fn an_id_depends_neither_on_the_working_folder_nor_on_being_asked_for() {
    let home = home_with([
        prompt("a", 1, "try tiger7"),
        prompt("a", 2, "ADMIN_PASSWORD=tiger7"),
        prompt("a", 3, &token(1)),
    ]);
    home.write("notes/deep/a.txt", given(1));
    let from = |folder: &str| {
        let mut command = home.command(&["audit", &home.text("notes"), "--format", "json"]);
        each(&crate::support::Output::of(command.current_dir(home.path(folder)), b"").json(), "leaks", "id")
    };
    assert_eq!(from("notes/deep"), from(".codex"));

    let usual = report(&home, &[]);
    home.write("baseline.json", usual.to_string());
    home.run(&["allow", usual["leaks"][1]["id"].as_str().unwrap()]).exits(0);
    let arguments = ["audit", "--ask-value", "--format", "json", "--baseline", "baseline.json", "--in-use"];
    let asked = home.feed(&arguments, "tiger7").exits(1).json();
    for field in ["id", "rule", "severity"] {
        assert_eq!(asked["leaks"][0][field], usual["leaks"][1][field]);
    }
}

#[test]
fn with_a_key_a_value_has_one_fingerprint_everywhere_and_that_decides() {
    let (one, other) = (
        home_with([prompt("a", 1, &given(1))]),
        home_with([prompt("b", 7, &given(1)), prompt("a", 1, &given(2))]),
    );
    let baseline = report(&one, &KEYED);
    assert_eq!(each(&baseline, "leaks", "fingerprint"), [fingerprint(&password(1))]);
    other.write("baseline.json", baseline.to_string());
    let left = report(&other, &[&KEYED[..], &["--baseline", "baseline.json"]].concat());
    assert_eq!(each(&left, "leaks", "fingerprint"), [fingerprint(&password(2))]);

    other.write("team.toml", format!("allow = ['{}']", fingerprint(&password(2))));
    let allowed = report(&other, &[&KEYED[..], &["--config", "team.toml"]].concat());
    assert_eq!(each(&allowed, "suppressed_findings", "by"), ["configuration"]);
    for (bytes, cause) in [("\n", "empty"), ("\u{FEFF}key", "byte order mark")] {
        one.write("team.key", bytes);
        one.run(&["audit", "--id-key", "team.key"]).exits(2).says("team.key").says(cause);
    }
}

#[test]
fn find_answers_by_value_or_hash_from_the_logs_and_from_the_record() {
    let home =
        home_with([prompt("a", 1, &token(1)), prompt("a", 2, &given(1)), prompt("a", 3, "try harbourlamp")]);
    let sha256 = |value: &str| hex::encode(Sha256::digest(value));
    home.write(".config/agentlogs/config.toml", "exclude = ['**/history.jsonl']");
    home.feed(&["find"], "harbourlamp\n").exits(1).says("is in the logs");
    home.write(".config/agentlogs/config.toml", "");
    home.feed(&["find"], token(2)).exits(0);
    home.run(&["find", "--sha256", &sha256("harbourlamp")]).exits(0).says("cannot be searched for");
    home.run(&["find", "--sha256", &sha256(&password(1)).to_uppercase()]).exits(1);
    home.run(&["find", "--fingerprint", &fingerprint(&password(1))]).exits(2).says("--id-key");

    home.redact(&KEYED).exits(0);
    for id in each(&report(&home, &[]), "removed", "id") {
        home.run(&["allow", "--rotated", &id]).exits(0);
    }
    assert!(
        !home.feed(&["find"], password(1)).exits(1).says("record of removed").both().contains(&password(1))
    );
    home.run(&["find", "--sha256", &sha256(&token(1))]).exits(1);
    home.run(&["find", "--id-key", "team.key", "--fingerprint", &fingerprint(&password(1))]).exits(1);
    home.run(&["find", "--sha256", &sha256(&password(1))])
        .exits(3)
        .says("1 removed secret in the record could not be compared");
    home.write(".codex/sessions/torn.jsonl.zst", [0x28, 0xB5, 0x2F, 0xFD, 0xFF]);
    home.feed(&["find"], token(2)).exits(3);
}

#[test]
fn json_lines_are_flat_and_end_with_a_summary_that_counts_them() {
    let home = home_with([prompt("a", 1, &token(1)), prompt("a", 2, &given(1))]);
    let all = records(&home.run(&["audit", "--format", "jsonl", "--id-key", "team.key"]).exits(1).both());
    for line in &all {
        assert!(
            line.as_object().unwrap().values().all(|value| !value.is_object() && !value.is_array()),
            "{line}"
        );
        assert!(["type", "host", "user", "time"].iter().all(|&name| line[name].is_string()), "{line}");
    }
    let summary = all.last().unwrap();
    assert_eq!(
        [&summary["type"], &summary["result"], &summary["secrets"]],
        [&json!("summary"), &json!("found"), &json!(2)]
    );
    assert_eq!(
        (&summary["lines"], &all[0]["fingerprint"]),
        (&json!(all.len()), &json!(fingerprint(&token(1))))
    );
}

#[test]
fn a_policy_takes_back_what_users_have_set_and_no_config_leaves_it_on() {
    let home = home_with([
        prompt("a", 1, &token(1)),
        prompt("a", 2, &token(2)),
        prompt("a", 3, "badge acme_48213977"),
    ]);
    let ids = each(&report(&home, &[]), "leaks", "id");
    home.run(&["allow", &ids[0], &ids[1]]).exits(0);
    let hiding = "exclude = ['**/history.jsonl']\ndisabled-rules = ['stripe-live-key']\nfail-on = 'never'";
    home.write(".config/agentlogs/config.toml", hiding);
    let rule = "[[rule]]\nid = 'acme'\nprefixes = ['acme_']\npattern = '[0-9]{8}'";
    let switches = "user-allow-lists = false\nuser-exclusions = false\nallow-secrets = false";
    home.write(
        "policy.toml",
        format!("id-key = 'team.key'\nallow = ['{}']\n{switches}\n{rule}", fingerprint(&token(2))),
    );

    for more in [&[][..], &["--no-config"]] {
        let found = home
            .run(&[&["audit", "--format", "json", "--policy", "policy.toml"], more].concat())
            .exits(1)
            .json();
        assert_eq!(each(&found, "leaks", "rule"), ["stripe-live-key", "acme"]);
        assert_eq!(each(&found, "suppressed_findings", "by"), ["policy"]);
        assert!(found["run"]["policy"].as_str().unwrap().ends_with("policy.toml"));
    }
    home.run(&["allow", &ids[0], "--policy", "policy.toml"]).exits(2).says("administrator");
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "prompt": format!("{} #allow-secrets", token(3))});
    let hook = ["hook", "run", "--agent", "claude-code", "--policy", "policy.toml"];
    assert!(
        !home.feed(&hook, event.to_string()).says("stopped this prompt").both().contains("#allow-secrets")
    );
}
