//! The files in `released/5a443b2/` were written by that commit, and must mean the same for good. Never write them again.
//!
//! Its user had redacted four secrets. Then they allowed `DB_PASSWORD`, marked the Stripe key as rotated, and left the
//! other two open. Later they allowed `TEST_PASSWORD`, and wrote a baseline from within `~/.codex`.

use serde_json::json;

use crate::support::logs::{RECORD, lines};
use crate::support::{Home, fake, native};

const LOG: &str = ".codex/history.jsonl";

fn stored(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/released/5a443b2");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

fn prompt(time: u64, parts: &[&str]) -> String {
    lines([json!({"session_id": "s1", "ts": 1_780_315_200 + time, "text": parts.concat()})])
}

fn restored_home() -> Home {
    let home = Home::new();
    for name in ["allow.toml", "allow.key"] {
        home.write(&format!(".config/agentlogs/{name}"), stored(name));
    }
    home.write(RECORD, stored("removed.json"));
    home.write(
        LOG,
        prompt(5, &["TEST_PASSWORD=", "sorrel-Kd8Wm-1093"])
            + &prompt(6, &["STAGING_PASSWORD=", "fennel-Jt5Rc-6624"]),
    );
    home
}

#[test]
fn the_record_and_the_allow_list_say_what_they_did_also_once_they_are_written_again() {
    let home = restored_home();
    let stripe = ["sk_", "live_", "Zr4Tn8Wq2XkV7mJb", "9LcP3hYd6FgS1eUa"];
    let report = home.audit(&[]);
    assert_eq!(report.all("leaks", "name"), ["STAGING_PASSWORD"]);
    assert_eq!(report.all("removed", "rule"), ["aws-secret-access-key", "generic-password"]);
    assert_eq!(home.run(&["allow", "--list"]).stdout.lines().count(), 3);

    home.redact(&[]).exits(0);
    let again = [
        prompt(7, &stripe),
        prompt(8, &["DB_PASSWORD=", "marrow-Xq7Lp-4821"]),
        prompt(9, &["ADMIN_PASSWORD=", "quince-Vb3Nd-7750"]),
    ];
    home.write(LOG, again.concat());
    let report = home.audit(&[]);
    assert_eq!((report.list("leaks").len(), report.list("removed").len()), (2, 3));
    assert_eq!(report.leak(&stripe.concat())["rotated"], true);
    assert_eq!(report.leak(&["quince", "Vb3Nd", "7750"].join("-"))["leaked_again"], true);
}

#[test]
fn find_does_not_deny_a_key_id_that_the_record_had_no_hash_of() {
    let home = restored_home();
    home.feed(&["find"], ["t8Lq2Vx9Zc4Rb7Nw1Kd6", "Hs3Jf5Gp0YmTe8Ua2Wi4"].concat()).exits(1);
    home.feed(&["find"], ["AK", "IA", "Q4ZT7MWB2XKR5NJD"].concat()).exits(3);
    home.feed(&["find"], fake::token(1)).exits(0);
}

#[test]
fn the_baseline_suppresses_its_leak_and_its_exposure_from_any_working_folder() {
    let home = restored_home();
    let moved = stored("baseline.json")
        .replace("\"/home/ann/.codex\"", &json!(home.text(&native(".codex"))).to_string());
    home.write("baseline.json", moved);
    let report = home.audit(&["--baseline", "baseline.json"]);
    assert_eq!((report.code, report.list("exposures").len()), (0, 0));
    assert_eq!(
        report.all("suppressed_findings", "kind"),
        ["generic-password", "generic-password", "retention"]
    );
}

#[test]
fn the_policy_and_its_key_allow_what_they_did() {
    let home = Home::new();
    for name in ["policy.toml", "team.key"] {
        home.write(name, stored(name));
    }
    home.write(".config/agentlogs/config.toml", "exclude = ['**/history.jsonl']");
    home.write(LOG, prompt(1, &["sk_", "live_", "Hq2Wn6Zx8KcV4mTb", "1LpR7yJd3FgS9eUo"]));
    assert_eq!(home.audit(&["--policy", "policy.toml"]).all("suppressed_findings", "by"), ["policy"]);
}
