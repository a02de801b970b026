//! What must not be taken for a secret, and how little harm a wrong guess does.

use serde_json::json;

use crate::support::Home;
use crate::support::fake::{self, password, random, token};
use crate::support::logs::{CLAUDE, CODEX, Turn};

#[track_caller]
fn assert_quiet(texts: &[String]) {
    for text in texts {
        let report = Home::with_output(text).audit(&[]);
        assert!(report.values().is_empty(), "{:?} in {text}", report.values());
    }
}

/// A home in which one conversation printed `named`, and another printed `other`.
fn two_logs(named: &str, other: &str) -> Home {
    let home = Home::with_output(named);
    home.write(CODEX, Turn::reading(other).codex());
    home
}

#[test]
fn code_after_a_secrets_name_is_no_secret() {
    assert_quiet(
        &[
            "Callers now pass `retryBudget2Ms` instead",
            "fn refresh(token: OAuth2RefreshGrant, secret: Hmac256Material) {",
            "let password: Utf8Buffer = read();",
            "token = Jwks::sign(claims)",
            "password: {{ vault_db_password | b64encode }}",
            "check(\"wrong password\", attempt2Count)",
            "$dsn = 'host=db;password='.$settings['db2'].';'",
            r#"pattern = "password=([^&]{8,64})""#,
            "a.password=!0,b.token=4;function c(){}",
            "\"password\": \"パスワードは8文字以上です。\"",
            "MYSQL_PASSWORD=$$DB_PASSWORD2",
            "echo ${DEPLOY_PASSWORD:+was-given2}",
            "'@prompts/password': 4.0.23(@types/node@22.1.0)",
            "sign_in(session, 'password', 'r=ab,s=cd,i=5')",
            "fn store(password: &SecUtf8,",
            "SMTP_PASSWORD=REPLICA_USER_PASSWORD",
            "user := User{Pass: []byte{1, 2}}",
            "passwd = 1*SAFE",
            "mongodb://app:<db_password>@cluster0.internal/shop?retryWrites=true",
            r#"const char *secret = "\xC1\xE7\xD2\xAF\xB3\xF4\xC9\xE2";"#,
            "ResetPassword: ~r/^ResetPassword/",
            "s@URL@http://$HOST:8443@g",
        ]
        .map(String::from),
    );
}

#[test]
fn hashes_ciphertext_and_public_keys_are_no_secrets() {
    let noise = |seed| fake::noise(seed, 48);
    let public_key = fake::base64([&[0x30, 0x59, 0x30, 0x13, 0x06][..], random(1, 86).as_bytes()].concat());
    assert_quiet(&[
        format!("password: '{{cipher}}{}'", noise(1)),
        format!("<password>{{{}}}</password>", noise(2)),
        format!("password = \"$scheme-sha256$310000${}${}\"", random(3, 22), random(4, 43)),
        format!("signing_key = \"{public_key}\""),
        format!("token: {}", fake::base64(r#"{"alg":"RS256","typ":"JWT"}"#)),
    ]);
}

#[test]
fn a_default_ends_with_its_braces() {
    let home = Home::with_output("url: amqp://app:${QUEUE_PASSWORD:-harbour2031}@queue:5672/shop");
    assert_eq!(home.audit(&[]).values(), ["harbour2031"]);
}

#[test]
fn a_variable_that_holds_a_password_is_not_the_password() {
    let home = two_logs("connect(password: rowLimit2Handler7)", "const rowLimit2Handler7 = load();");
    let before = home.files();
    assert!(home.audit(&[]).values().is_empty());
    home.redact(&[]).exits(0);
    assert!(home.files().iter().all(|(path, bytes)| before.get(path).is_none_or(|old| old == bytes)));
}

#[test]
fn a_password_that_is_also_a_name_goes_only_where_it_is_given_as_one() {
    let name = "inventory_service2";
    let home =
        two_logs(&format!("DB_PASSWORD={name}"), &format!("from {name}.models import Item\ncd {name}"));
    let report = home.audit(&[]);
    assert_eq!((report.code, report.copies(name).len()), (1, 1));
    home.run(&["audit"]).says("also an ordinary name");

    let other = home.read(CODEX);
    home.redact(&[]).exits(0);
    assert!(!home.read(CLAUDE).contains(name));
    assert_eq!(home.read(CODEX), other);
}

#[test]
fn a_random_or_prefixed_or_given_value_is_followed_into_paths() {
    for value in [random(1, 24), token(1), password(1)] {
        let home =
            two_logs(&format!("DB_PASSWORD={value}"), &format!("GET https://hooks.internal/v1/{value}/send"));
        home.redact(&[]).exits(0);
        assert!(home.holders(&value).is_empty(), "{value}");
    }
    let home = Home::with_output("from inventory_service2.models import Item");
    home.feed(&["redact", "--apply", "--yes", "--ask-value"], "inventory_service2\n").exits(0);
    assert!(home.holders("inventory_service2").is_empty());
}

#[test]
fn every_bare_copy_of_a_chosen_password_goes() {
    let home = two_logs("DB_PASSWORD=Harbour2031", "log in as admin/Harbour2031, or type Harbour2031 again");
    home.redact(&[]).exits(0);
    assert!(home.holders("Harbour2031").is_empty());
}

#[test]
fn the_copies_of_an_unusually_common_guess_stay_until_it_is_named() {
    let word = "Harbour2031";
    let home = two_logs(&format!("password: \"{word}\""), &format!("Welcome to {word} today\n").repeat(60));
    let id = home.audit(&[]).id(word).to_owned();
    home.run(&["redact"]).says("Unusually common").says(&id);

    home.redact(&[]).exits(1).says("--leak");
    assert_eq!(home.read(CODEX).matches(word).count(), 60);
    assert_eq!(home.audit(&[]).code, 1);

    home.redact(&["--leak", &id]).exits(0);
    assert!(home.holders(word).is_empty());
}

#[test]
fn a_hook_lets_a_prompt_name_the_project_that_is_also_its_password() {
    let home = Home::new();
    home.write("ledger_api2/.env", format!("DB_PASSWORD=ledger_api2\nSMTP_PASSWORD={}\n", password(1)));
    let is_stopped = |prompt: String| {
        let event =
            json!({"hook_event_name": "UserPromptSubmit", "cwd": home.text("ledger_api2"), "prompt": prompt});
        home.feed(&["hook", "run", "--agent", "claude-code"], event.to_string()).json()["decision"] == "block"
    };
    assert!(!is_stopped("why does ledger_api2 not start?".into()));
    assert!(is_stopped(format!("try {}", password(1))));
}

#[test]
fn an_env_file_has_ids_as_well_as_secrets() {
    let hex = |seed| hex::encode(random(seed, 20));
    let ids = [
        ("RELEASE", hex(1)),
        ("WORKSPACE", "0c5e7d2a-91b4-4f6e-8a3d-7b1c9e5f2a40".into()),
        ("GATEWAY", "k3x9q2m7p1z8w4.execute-api.eu-west-1.amazonaws.com".into()),
        ("CHAT", "mistralai/Mixtral-8x7B-Instruct-v0.1".into()),
        ("SIGNING_KEY", "keys/service-account-7f3a91.json".into()),
    ];
    let mut secrets =
        [("WEBHOOK_SECRET", hex(2)), ("MAPS_KEY", "7b1c9e5f-2a40-4f6e-8a3d-0c5e7d2a91b4".into())];
    let variables = || ids.iter().chain(&secrets);
    let home = Home::new();
    home.write("shop/.env", variables().map(|(name, value)| format!("{name}={value}\n")).collect::<String>());
    let output: String = variables().map(|(_, value)| format!("saw {value} here\n")).collect();
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::reading(&output) }.claude());
    secrets.sort_by(|one, other| one.1.cmp(&other.1));
    assert_eq!(home.audit(&[]).values(), secrets.iter().map(|(_, value)| value).collect::<Vec<_>>());
}

#[test]
fn two_strings_never_add_up_to_one_copy() {
    let value = "481729036541-772093185520";
    let home =
        two_logs(&format!("API_SECRET={value}"), r#"{"order": "481729036541-", "parcel": "772093185520"}"#);
    let other = home.read(CODEX);
    home.redact(&["--low-confidence"]).exits(0);
    assert!(!home.read(CLAUDE).contains(value));
    assert_eq!(home.read(CODEX), other);
}

#[test]
fn a_key_in_a_program_ends_with_its_statement() {
    let lines: Vec<String> = fake::key_lines(1)[1..5].iter().map(|line| format!("\"{line}\"")).collect();
    let other = random(2, 64);
    let home = Home::with_output(&format!("key = {};\ndigest = \"{other}\";", lines.join("\n + ")));
    home.redact(&[]).exits(0);
    assert!(home.read(CLAUDE).contains(&other) && !home.read(CLAUDE).contains(&fake::key_lines(1)[4]));
}

#[test]
fn a_second_run_changes_nothing_whatever_stands_beside_a_marker() {
    let ties = ["=", ": ", " = \"", " ", "\", \"", "|", "\n", "_", "\t"];
    let mut choice = fastrand::Rng::with_seed(13);
    let mut output = String::new();
    for seed in 0..120 {
        let (id, key) = fake::aws_pair(seed);
        let values = [token(seed), format!("DB_PASSWORD={}", password(seed)), format!("{id} {key}")];
        let neighbours = [random(!seed, 24), hex::encode(random(seed, 16)), "build2031".into()];
        let [value, neighbour] = [&values, &neighbours].map(|options| &options[choice.usize(..3)]);
        output += &format!("{value} {}{neighbour}\"\n\n", ties[choice.usize(..ties.len())]);
    }
    let home = Home::with_output(&output);
    home.redact(&["--low-confidence"]).exits(0);
    let once = home.read(CLAUDE);
    assert!(once.matches("REDACTED").count() >= 120);
    assert!(home.audit(&[]).values().is_empty());
    home.redact(&["--low-confidence"]).exits(0);
    assert_eq!(home.read(CLAUDE), once);
}
