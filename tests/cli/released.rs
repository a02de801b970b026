//! What users stored with a released version still opens, and still means the same.
//!
//! The allow list, its key and the baseline in `released/0.1.0/` were written by that version, for the log of
//! [`home_of_0_1_0`] and with the configuration beside them. Never write them again with a later one.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Home, fake, schema};

const LOG: &str = ".relay/chat.log";

fn stored(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/released/0.1.0");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

fn restore(home: &Home, names: &[&str]) {
    for name in names {
        home.write(&format!(".config/agentlogs/{name}"), stored(name));
    }
}

fn basic_credential() -> String {
    fake::base64(["deploy:", "Kq7vZ2mXw9Lp4Tr8"].concat())
}

fn passphrase() -> String {
    ["n5Vx8QzT3kWj", "7RbM2pLc9HdY"].concat()
}

/// Five made-up secrets. One needs the user's own rule, and one the gitleaks rule.
fn log() -> String {
    let lines = [
        format!("curl -H 'Authorization: Basic {}' https://shop.internal/", basic_credential()),
        ["acme_", "h4Jq9ZtR2wXv7LbN", "c8KmP3sYd6FgW1eU"].concat(),
        format!("relay-auth {}", passphrase()),
        ["sk_", "live_", "Zr4Tn8Wq2XkV7mJb", "9LcP3hYd6FgS1eUa"].concat(),
        ["DB_PASSWORD=", "marrow-Xq7Lp-4821\n"].concat(),
    ];
    lines.join("\n")
}

fn home_of_0_1_0() -> Home {
    let home = Home::new();
    restore(&home, &["config.toml", "gitleaks.toml"]);
    home.write(LOG, log());
    home
}

/// Lists every id of the baseline under `allow` in the configuration.
fn allow_by_id(home: &Home) {
    let baseline: serde_json::Value = serde_json::from_str(&stored("baseline.json")).unwrap();
    let ids: Vec<_> = baseline["leaks"].as_array().unwrap().iter().map(|leak| &leak["id"]).collect();
    home.write(".config/agentlogs/config.toml", format!("allow = {}\n{}", json!(ids), stored("config.toml")));
}

#[track_caller]
fn assert_all_suppressed(home: &Home, arguments: &[&str]) {
    let report = home.audit(arguments);
    assert_eq!((report.code, report.values(), &report.json["suppressed"]), (0, vec![], &json!(5)));
}

#[test]
fn the_configuration_finds_what_it_found() {
    let report = home_of_0_1_0().audit(&[]);
    let rules =
        ["acme-deploy-token", "basic-auth", "generic-password", "relay-passphrase", "stripe-live-key"];
    assert_eq!(report.all("leaks", "rule"), rules);
    assert_eq!(report.json["run"]["options"]["fail_on"], "medium");
}

#[test]
fn the_baseline_suppresses_what_it_did() {
    let home = home_of_0_1_0();
    schema::assert_valid(&serde_json::from_str(&stored("baseline.json")).unwrap());
    home.write("baseline.json", stored("baseline.json"));
    assert_all_suppressed(&home, &["--baseline", "baseline.json"]);
}

#[test]
fn the_allow_list_holds_even_when_the_copies_have_moved() {
    let home = home_of_0_1_0();
    restore(&home, &["allow.toml", "allow.key"]);
    home.write(LOG, format!("A new first line.\n{}", log()));
    assert_all_suppressed(&home, &[]);

    let before = home.read(LOG);
    home.redact(&[]).exits(0);
    assert_eq!(home.read(LOG), before);
}

#[test]
fn ids_in_the_configuration_hold_in_audits_and_hooks() {
    let home = home_of_0_1_0();
    let prompt = format!("send Authorization: Basic {} and relay-auth {}", basic_credential(), passphrase());
    let event = json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt}).to_string();
    let is_stopped = || home.feed(&["hook", "run", "--agent", "codex"], &event).stdout.contains("block");
    assert!(is_stopped());

    allow_by_id(&home);
    assert!(!is_stopped());
    assert_all_suppressed(&home, &[]);
}

#[test]
fn an_id_that_lets_a_reader_test_guesses_is_no_longer_shown() {
    let home = home_of_0_1_0();
    for value in [basic_credential(), passphrase()] {
        let hash = &hex::encode(Sha256::digest(&value))[..12];
        assert!(stored("baseline.json").contains(hash));
        for format in ["text", "json", "sarif", "html"] {
            assert!(!home.run(&["audit", "--all", "--format", format]).exits(1).both().contains(hash));
        }
    }
}
