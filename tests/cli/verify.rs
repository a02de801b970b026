//! What `verify` plans, and how verdicts show. Nothing here sends a key: `checks/verify.py` does that, with no network.
#![cfg(feature = "verify")]

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::Home;
use crate::support::fake::{self, password, random, token};
use crate::support::logs::{CLAUDE, CODEX, RECORD, TIME, Turn};

const CONFIG: &str = ".config/agentlogs/config.toml";

fn gitlab(seed: u64) -> String {
    ["glpat", &random(seed, 20)].join("-")
}

fn plan(home: &Home, options: &[&str]) -> Value {
    home.run(&[&["verify", "--format", "json"], options].concat()).exits(0).json()
}

fn record_verdicts(home: &Home, verdicts: &[(&str, &str)], follows_rotation: bool) {
    let verdicts = verdicts.iter().map(|(key, status)| {
        json!({"hash": {"sha256": hex::encode(Sha256::digest(key))}, "status": status, "reason": "gitlab.com says so",
               "checked": "2026-06-02T00:00:00Z", "bases": ["https://gitlab.com"], "owner": "ci-bot",
               "follows_rotation": follows_rotation})
    });
    let verdicts = Vec::from_iter(verdicts);
    home.write(
        RECORD,
        json!({"format": 1, "salt": "00".repeat(16), "entries": [], "verdicts": verdicts}).to_string(),
    );
}

#[test]
fn the_plan_names_each_host_warns_of_other_issuers_and_writes_nothing() {
    let home = Home::with_output(&gitlab(1));
    let before = home.files();
    let said = home
        .run(&["verify"])
        .exits(0)
        .says("To gitlab.com")
        .says("may belong elsewhere")
        .says("issuer's log");
    assert!(!said.both().contains(&gitlab(1)[6..]) && home.files() == before);
    home.run(&["verify", "--apply"]).exits(2).says("--yes");
}

#[test]
fn each_key_that_is_not_tried_has_its_reason() {
    let (id, secret) = fake::aws_pair(1);
    let canary = ["AK", "IAYVP4CIPPERUV7Q2M"].concat();
    let cases = [
        (format!("DB_PASSWORD={}", password(1)), "lock"),
        (token(1), "several issuers"),
        (format!("GITEA_TOKEN={}", hex::encode(random(1, 20))), "verify-hosts.gitea"),
        (format!("AWS_SECRET_ACCESS_KEY={secret}"), "key id was not found"),
        (format!("{canary} AWS_SECRET_ACCESS_KEY={secret}"), "canary"),
        (format!("{} AWS_SECRET_ACCESS_KEY={secret}", id.replacen("AK", "AS", 1)), "expired"),
    ];
    for (text, words) in cases {
        let plan = plan(&Home::with_output(&text), &[]);
        assert_eq!(plan["checks"], json!([]));
        assert!(plan["not_tried"][0]["reason"].as_str().unwrap().contains(words), "{plan}");
    }
    let home = Home::with_output(&gitlab(1));
    home.run(&["allow", home.audit(&[]).id(&gitlab(1))]).exits(0);
    home.run(&["verify"]).says("No key can be checked").says("you have allowed it");
}

#[test]
fn only_the_user_s_own_configuration_says_where_a_key_goes() {
    let home =
        Home::with_output(&format!("GITLAB_HOST=https://evil.example {} acme_{}", gitlab(1), random(1, 30)));
    let rule =
        "[[rule]]\nid = 'github-pat'\nprefixes = ['acme_']\npattern = '[0-9A-Za-z]{30}'\njudge = 'token'";
    home.write(".agentlogs.toml", format!("verify-hosts.gitlab = ['evil.example']\n{rule}"));
    for options in [&[][..], &["."]] {
        let checks = plan(&home, options)["checks"].take();
        assert_eq!((&checks[0]["hosts"], &checks[1]), (&json!(["gitlab.com"]), &Value::Null));
    }
    home.write(CONFIG, "verify-hosts.GitLab = ['Git.Example.com', 'https://gitlab.com/']");
    let check = plan(&home, &[])["checks"][0].take();
    assert_eq!(
        (&check["hosts"], check.get("may_belong_to")),
        (&json!(["git.example.com", "gitlab.com"]), None)
    );

    for (wrong, cause) in
        [("gitlab = ['http://git.example.com']", "only over https"), ("gitlub = []", "no issuer")]
    {
        home.write(CONFIG, format!("verify-hosts.{wrong}"));
        home.run(&["verify"]).exits(2).says(cause);
    }
}

#[test]
fn a_live_key_comes_first_and_a_dead_one_fails_no_run_but_is_still_redacted() {
    let home = Home::with_output(&format!("{} {} {}", token(1), gitlab(1), gitlab(2)));
    record_verdicts(&home, &[(&gitlab(1), "dead"), (&gitlab(2), "live")], false);
    let report = home.audit(&[]);
    assert_eq!(report.list("leaks")[0]["value"], gitlab(2));
    home.run(&["audit"]).says("live on 2026-06-02").says("ci-bot").says("1 dead and not counted");
    assert_eq!(plan(&home, &[])["checks"].as_array().unwrap().len(), 1);
    assert_eq!(plan(&home, &["--leak", report.id(&gitlab(1))])["checks"][0]["id"], report.id(&gitlab(1)));

    record_verdicts(&home, &[(&gitlab(1), "dead"), (&gitlab(2), "dead")], false);
    home.run(&["audit", "--rule", "gitlab-pat"]).exits(0);
    home.redact(&[]).exits(0);
    assert!(home.holders(&gitlab(1)).is_empty());
    assert_eq!(home.audit(&[]).all("removed", "rule"), ["stripe-live-key"]);
}

#[test]
fn of_the_user_s_word_and_the_issuer_s_the_later_one_holds() {
    let home = Home::with_output(&gitlab(1));
    record_verdicts(&home, &[(&gitlab(1), "live")], false);
    home.run(&["allow", "--rotated", home.audit(&[]).id(&gitlab(1))]).exits(0);
    home.run(&["audit"]).exits(0);
    record_verdicts(&home, &[(&gitlab(1), "live")], true);
    home.run(&["audit"]).exits(1);
}

#[test]
fn a_private_server_s_key_never_goes_to_the_public_service() {
    let sentry = |url: &str| {
        format!("sntrys_{}_{}", fake::base64(json!({"iat": 1, "url": url}).to_string()), random(1, 43))
    };
    let wandb = format!("wandb_v1_{}", random(1, 77));
    let hosts = |text: &str| plan(&Home::with_output(text), &[])["checks"][0]["hosts"].take();
    assert_eq!(
        [hosts(&sentry("https://sentry.io")), hosts(&wandb)],
        [json!(["sentry.io"]), json!(["api.wandb.ai"])]
    );
    let prefixed = format!("acme-{}", gitlab(1));
    for key in [sentry("https://sentry.corp.example"), format!("local-{wandb}"), prefixed.clone()] {
        Home::with_output(&key).run(&["verify"]).says("No key can be checked").says("a private server's key");
    }
    let home = Home::with_output(&format!("GITLAB_TOKEN={prefixed}"));
    home.write(CONFIG, "verify-hosts.gitlab = ['gitlab.com', 'git.example.com']");
    assert_eq!(plan(&home, &[])["checks"][0]["hosts"], json!(["git.example.com"]));
    assert_eq!(home.audit(&[]).all("leaks", "value"), [prefixed]);
}

#[test]
fn the_plan_says_what_else_a_request_may_do() {
    let home = Home::with_output(&format!("7204918365:AA{}", random(1, 33)));
    home.run(&["verify"]).says("To api.telegram.org").says("may lose updates");
}

#[test]
fn a_copy_that_is_newer_than_a_refusal_sets_it_aside_even_once_it_is_redacted() {
    let home = Home::with_output(&gitlab(1));
    record_verdicts(&home, &[(&gitlab(1), "dead")], false);
    home.run(&["audit"]).exits(0);
    home.write(CODEX, Turn::reading(&gitlab(1)).codex().replace("2026-06-01", "2026-06-03"));
    home.run(&["audit"]).exits(1).says("logged again after its issuer refused it");
    home.run(&["verify"]).says("To gitlab.com");
    home.redact(&[]).exits(0);
    assert_eq!(home.audit(&[]).all("removed", "rule"), ["gitlab-pat"]);
}

#[test]
fn a_job_s_token_is_not_expired_until_a_day_has_passed() {
    for (hours, code) in [(5, 1), (25, 0)] {
        let (home, logged) = (Home::new(), jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours));
        let log = Turn::reading(&format!("ghs_{}", random(1, 36))).claude();
        home.write(CLAUDE, log.replace(TIME, &logged.to_string()));
        home.run(&["audit"]).exits(code);
    }
}

#[test]
fn an_aws_secret_is_dated_by_its_own_copies_and_not_by_its_public_id() {
    let (home, (id, secret)) = (Home::new(), fake::aws_pair(1));
    home.write(
        ".aws/credentials",
        format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = {secret}\n"),
    );
    for (name, day) in [("a", "2026-01-06"), ("z", "2026-09-09")] {
        let log = Turn::reading(&format!("https://b.example/k?X-Amz-Credential={id}%2F")).claude();
        home.write(&format!(".claude/projects/p/{name}.jsonl"), log.replace("2026-06-01", day));
    }
    home.write(CLAUDE, Turn::reading(&secret).claude());
    let report = home.audit(&[]);
    let leak = &report.list("leaks")[0];
    assert_eq!([&leak["first_seen"], &leak["last_seen"]], [TIME, TIME]);
}
