//! Triage: `show`, `allow` and `--baseline`.

use sha2::{Digest, Sha256};

use crate::support::Home;
use crate::support::fake::{self, password, token};
use crate::support::logs::{AMP, CLAUDE, CODEX, Turn};

fn named(seed: u64) -> String {
    format!("DB_PASSWORD={}", password(seed))
}

#[test]
fn show_gives_each_copy_with_its_context_masked() {
    let home = Home::with_output(&format!("first {} then {} last", token(1), token(2)));
    home.write(CODEX, Turn { prompt: &token(1), ..Turn::QUIET }.codex());
    let output = home.run(&["show", home.audit(&[]).id(&token(1))]).exits(0);
    output.says("c1.jsonl:4").says("rollout-c2.jsonl:2").says("first [REDACTED] then [REDACTED] last");
    home.run(&["show", "0123456789ab"]).exits(2);
}

#[test]
fn an_id_survives_growth_and_says_nothing_of_a_password() {
    let home = Home::with_output(&named(1));
    let id = home.audit(&[]).id(&password(1)).to_owned();
    home.write(CLAUDE, home.read(CLAUDE).repeat(3));
    assert_eq!(home.audit(&[]).id(&password(1)), id);
    assert_eq!(Home::with_output(&named(2)).audit(&[]).id(&password(2)), id);
}

#[test]
fn an_allowed_value_stays_allowed_when_its_first_copy_is_gone() {
    let home = Home::with_output(&named(1));
    let id = home.audit(&[]).id(&password(1)).to_owned();
    home.run(&["allow", &id, "--reason", "local database"]).exits(0);
    home.run(&["allow", "--list"]).says(&id).says("local database");
    #[cfg(unix)]
    assert_eq!(crate::support::mode(&home.path(".config/agentlogs/allow.key")), 0o600);
    assert_eq!(home.holders(&hex::encode(Sha256::digest(password(1)))[..12]), [""; 0]);

    home.write(CODEX, Turn::reading(&named(1)).codex());
    home.write(CLAUDE, Turn::reading(&named(2)).claude());
    let report = home.audit(&[]);
    assert_eq!((report.values(), &report.json["suppressed"]), (vec![&*password(2)], &1.into()));
    home.redact(&[]).exits(0);
    assert_eq!(home.holders(&password(1)), [CODEX]);

    home.run(&["allow", "--remove", &id]).exits(0);
    home.run(&["audit"]).exits(1);
}

#[test]
fn an_allowance_expires_and_can_be_for_an_exposure() {
    let home = Home::new();
    home.write(AMP, Turn::QUIET.amp());
    let report = home.audit(&[]);
    let id = report.exposures("cloud-copy")[0]["id"].as_str().unwrap();
    for (expiry, exposures) in [("30d", 0), ("2020-01-01", 1)] {
        home.run(&["allow", id, "--expires", expiry]).exits(0);
        assert_eq!(home.audit(&[]).exposures("cloud-copy").len(), exposures);
    }
}

#[test]
fn a_rotated_key_passes_and_is_still_redacted_unless_it_is_current() {
    let home = Home::new();
    home.write(CLAUDE, Turn { project: &home.text("shop"), output: &token(1), ..Turn::QUIET }.claude());
    home.write("shop/.env", format!("KEY={}", token(1)));
    let report = home.audit(&[]);
    home.run(&["allow", "--rotated", report.id(&token(1))]).exits(2).says("still the value");

    home.write("shop/.env", format!("KEY={}", token(2)));
    home.run(&["allow", "--rotated", report.id(&token(1))]).exits(0);
    home.run(&["audit"]).exits(0).says("1 rotated");
    home.redact(&[]).exits(0);
    assert_eq!(home.holders(&token(1)), [""; 0]);
}

#[test]
fn an_allow_list_in_format_1_still_opens() {
    let home = Home::with_output(&named(1));
    home.write(".config/agentlogs/allow.key", "07".repeat(32));
    let hash = <hmac::Hmac<Sha256> as hmac::KeyInit>::new_from_slice(&[7; 32]).unwrap();
    let hash = hex::encode(hmac::Mac::finalize(hmac::Mac::chain_update(hash, password(1))).into_bytes());
    let entry = format!(
        "id = \"0123456789ab\"\nkind = \"generic-password\"\nhash = \"{hash}\"\nreason = \"r\"\nexpires = \"2999-01-01\""
    );
    home.write(".config/agentlogs/allow.toml", format!("format = 1\n[[allow]]\n{entry}"));
    home.run(&["audit"]).exits(0).says("1 finding suppressed");
}

#[test]
fn a_baseline_excuses_only_what_it_lists() {
    let home = Home::with_output(&format!("{}\n{}", named(1), token(1)));
    home.write(".codex/sessions/cut.zst", &fake::zstd(fake::random(1, 4000))[..900]);
    for (variant, bytes) in fake::variants(&home.run(&["audit", "--format", "json"]).stdout) {
        home.write("baseline.json", bytes);
        assert_eq!(home.audit(&["--baseline", "baseline.json"]).code, 0, "{variant}");
    }
    home.write(CLAUDE, home.read(CLAUDE) + &Turn::reading(&token(2)).claude());
    assert_eq!(home.audit(&["--baseline", "baseline.json"]).values(), [token(2)]);
    home.run(&["audit", "--baseline", CLAUDE]).exits(2).says("not a report");
}

#[test]
fn text_in_a_transcript_switches_nothing_off() {
    Home::with_output(&format!("{} # gitleaks:allow agentlogs:allow #allow-secrets", token(1)))
        .run(&["audit"])
        .exits(1);
}
