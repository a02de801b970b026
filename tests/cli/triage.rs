//! Telling what matters among many leaks, and working through them.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::support::fake::{self, password, random, token};
use crate::support::finding::audit_outputs;
use crate::support::logs::{AMP, CLAUDE, CODEX, TIME, Turn};
use crate::support::{Home, Output};

const PAST: i64 = 1_700_000_000;
const FUTURE: i64 = 4_000_000_000;

fn installation_token(seed: u64) -> String {
    format!("ghs_{}", random(seed, 36))
}

#[test]
fn what_has_provably_ended_is_expired_and_nothing_else_is() {
    let signed = |seed: u64, date: &str| {
        let signature = hex::encode(random(seed, 32));
        (
            format!(
                "https://b.internal/k?X-Amz-Date={date}T100000Z&X-Amz-Expires=600&X-Amz-Signature={signature}"
            ),
            signature,
        )
    };
    let shared = |seed: u64, end: &str| {
        (format!("https://b.internal/k?sv=2024-11-04&{end}&sig={}", random(seed, 44)), random(seed, 44))
    };
    let alone = |value: String| (value.clone(), value);
    let (id, secret) = fake::aws_pair(1);
    let session = |start: &str| {
        (format!("SESSION_TOKEN={start}{}", random(1, 300)), format!("{start}{}", random(1, 300)))
    };
    let cases = [
        (alone(fake::jwt(&json!({"exp": PAST}))), Some("expired")),
        (alone(fake::jwt(&json!({"exp": FUTURE, "a": 1}))), Some("unknown")),
        (alone(fake::jwt(&json!({"iat": PAST, "exp": 0}))), None),
        (signed(1, "20260601"), Some("expired")),
        (signed(2, "20990601"), Some("unknown")),
        (shared(1, "se=2026-06-01T10%3A00%3A00Z"), Some("expired")),
        (shared(2, "si=policy"), None),
        (alone(installation_token(1)), Some("expired")),
        ((format!("{} {secret}", id.replacen("AKIA", "ASIA", 1)), secret), Some("expired")),
        (session("IQoJ"), Some("expired")),
        (session("Zx81"), None),
        (alone(format!("ghu_{}", random(1, 36))), None),
    ];
    let report = audit_outputs(cases.iter().map(|((text, _), _)| text));
    for ((text, value), status) in &cases {
        assert_eq!(report.leak(value)["status"].as_str(), *status, "{text}");
    }
}

#[test]
fn an_expired_secret_fails_no_run_is_redacted_and_is_not_left_to_revoke() {
    let home = Home::with_output(&installation_token(1));
    home.run(&["audit"]).exits(0).says("1 expired");
    assert_eq!(home.run(&["audit", "--format", "sarif"]).json()["runs"][0]["results"], json!([]));
    home.redact(&[]).exits(0);
    assert!(home.holders(&installation_token(1)).is_empty() && home.audit(&[]).list("removed").is_empty());
}

#[test]
fn age_is_counted_only_from_a_time_that_is_the_copy_s_own() {
    let (home, lately) = (Home::new(), Timestamp::now() - SignedDuration::from_mins(5));
    home.write(CLAUDE, Turn::reading(&installation_token(1)).claude().replace(TIME, &lately.to_string()));
    home.write(AMP, Turn::reading(&installation_token(2)).amp());
    assert_eq!(home.audit(&[]).all("leaks", "status"), ["unknown"; 2]);
}

#[test]
fn an_identity_is_made_of_public_parts_and_is_masked() {
    let (id, secret) = fake::aws_pair(1);
    let web_token = fake::jwt(&json!({"iss": "https://login.internal"}));
    let report = audit_outputs([
        format!("{id} {secret} {web_token}"),
        format!("postgres://app:{}@db.internal:5432/shop", password(1)),
        format!("smtp://{}:{}@mail.internal", fake::email(1), password(2)),
        "redis://tiger7:tiger7@cache.internal".to_owned(),
    ]);
    let identity = |value: &str| report.leak(value)["identity"].as_str().unwrap().to_owned();
    assert!(identity(&secret).ends_with(&format!("key id …{}", &id[16..])));
    assert_eq!(
        [&web_token, &password(1), &password(2), "tiger7"].map(identity),
        [
            "issued by https://login.internal",
            "app@db.internal:5432",
            "mail.internal",
            "[REDACTED]@cache.internal"
        ]
    );
}

#[test]
fn only_what_a_model_has_seen_is_called_sent() {
    let home = Home::with_output(&token(1));
    home.write(".codex/shell_snapshots/a.sh", format!("export A={} B={}", token(1), token(2)));
    home.write(".codex/log/codex.log", token(3));
    let report = home.audit(&[]);
    assert_eq!(
        [1, 2, 3].map(|seed| report.leak(&token(seed))["sent"].as_bool()),
        [Some(true), Some(false), None]
    );
    home.run(&["audit"]).says("The model's provider has seen 1 of them");
}

/// Twelve projects that share one key, each with a database of its own, a token that has expired and a cookie.
/// One more key is in a snapshot, one in settings, and one in a synced folder.
fn busy_home() -> Home {
    let home = Home::new();
    for number in 0..12 {
        let host = if number % 2 == 0 { "db.internal" } else { "localhost" };
        let env = format!(
            "STRIPE_KEY={}\nDATABASE_URL=postgres://app{number}:{}@{host}/shop\n",
            token(0),
            password(number)
        );
        let output = format!(
            "{env}{}\nCookie: sessionid={}",
            fake::jwt(&json!({"exp": PAST + number as i64})),
            random(number, 30)
        );
        let turn =
            Turn { project: &home.text(&format!("p{number}")), output: &output, ..Turn::QUIET }.claude();
        home.write(
            &format!(".claude/projects/p/{number}.jsonl"),
            turn.replace("\"c1\"", &format!("\"c{number}\"")),
        );
        home.write(&format!("p{number}/.env"), env);
    }
    home.write(".claude/file-history/c1/a@v1", token(1));
    home.write(".claude/settings.json", json!({"allow": [format!("Bash(KEY={} ls)", token(2))]}).to_string());
    home.write(".claude.json", json!({"env": {"KEY": token(4)}}).to_string());
    home.write(".claude/.credentials.json", json!({"accessToken": random(1, 40)}).to_string());
    home.write(CODEX, Turn::reading(&token(3)).codex());
    home.write(".codex/.stfolder/mark", "");
    home.unlock();
    home
}

fn table(home: &Home, arguments: &[&str]) -> Vec<String> {
    let printed = home.run(&[&["audit", "--format", "table"], arguments].concat()).stdout;
    printed
        .lines()
        .filter(|line| line.bytes().take(12).all(|byte| byte.is_ascii_hexdigit()))
        .map(String::from)
        .collect()
}

#[test]
fn the_most_dangerous_come_first_and_localhost_and_expired_last() {
    let home = busy_home();
    let (report, rows) = (home.audit(&[]), table(&home, &[]));
    assert!(rows[0].starts_with(report.id(&token(0))) && rows[0].contains("in use ×12"));
    let mut statuses: Vec<&str> = rows.iter().map(|row| row[24..33].trim()).collect();
    statuses.dedup();
    assert_eq!(statuses, ["in use ×", "in use", "may work", "localhost", "expired"]);
    assert!(rows[7].starts_with(report.id(&token(3))), "the synced key leads those not in use: {rows:#?}");
    assert_eq!(report.leak(&token(0))["sources"].as_array().unwrap().len(), 12);
    assert!(
        home.run(&["audit"]).stdout.lines().take(24).filter(|line| line.contains("db.internal")).count() == 6
    );
}

#[test]
fn a_filter_decides_what_is_listed_and_judged_and_says_so() {
    let home = busy_home();
    home.run(&["harden", "--apply"]).exits(0);
    home.prepare("elsewhere/no-conversation");
    for (filter, rows, code) in [
        (&["--in-use"][..], 13, 1),
        (&["--rule", "jwt"], 12, 0),
        (&["--project", "p1"], 4, 1),
        (&["--min-severity", "critical", "--project", "p1"], 1, 1),
        (&["--project", "elsewhere"], 0, 0),
    ] {
        assert_eq!((table(&home, filter).len(), home.audit(filter).code), (rows, code), "{filter:?}");
        for format in ["text", "table", "html"] {
            home.run(&[&["audit", "--format", format], filter].concat()).says("Filtered by");
        }
    }
    home.run(&["audit", "--rule", "jwts"]).exits(2).says("no rule");
    home.run(&["audit", "p1"]).says("agentlogs audit --project p1");
}

#[test]
fn show_takes_the_start_of_an_id_and_gives_each_conversation_once() {
    let home = busy_home();
    let id = home.audit(&[]).id(&token(0)).to_owned();
    let first = ".claude/projects/p/0.jsonl";
    home.write(first, home.read(first).repeat(3));
    let entries = |arguments: &[&str]| home.run(arguments).exits(0).stdout.matches("  │ ").count();
    assert_eq!([entries(&["show", &id[..5]]), entries(&["show", &id, "--all"])], [12, 14]);
    let ids = home.audit(&[]).all("leaks", "id").into_iter().map(str::to_owned).collect::<Vec<_>>();
    let shared = ids.windows(2).find(|pair| pair[0][..1] == pair[1][..1]).unwrap();
    home.run(&["show", &shared[0][..1]]).exits(2).says("ids start with");
}

#[test]
fn allowing_a_rule_covers_its_values_of_today_and_no_later_one() {
    let home = Home::with_output(&format!("{} {}", token(1), token(2)));
    home.run(&["allow", "--rule", "stripe-live-key"]).exits(0);
    home.write(CODEX, Turn::reading(&format!("{} {}", token(1), token(3))).codex());
    assert_eq!(home.audit(&[]).values(), [token(3)]);
}

/// Runs each command that the report's numbered steps give in full.
fn follow_steps(home: &Home, report: &Output) {
    let steps = report.stdout.lines().skip_while(|line| *line != "Next");
    for step in
        steps.filter(|line| line.trim_start().starts_with(char::is_numeric) && !line.ends_with("review"))
    {
        if let Some((_, command)) = step.split_once(": agentlogs ") {
            let words = shlex::split(&format!("{command} --yes")).unwrap();
            let words: Vec<String> = words
                .into_iter()
                .map(|word| word.strip_prefix("~/").map_or(word.clone(), |rest| home.text(rest)))
                .collect();
            assert_ne!(home.run(&words.iter().map(String::as_str).collect::<Vec<_>>()).code, 2, "{step}");
        }
    }
}

#[test]
fn following_what_is_printed_ends_with_nothing_to_do() {
    let home = busy_home();
    follow_steps(&home, &home.run(&["audit"]).exits(1));
    home.run(&["audit"])
        .exits(0)
        .says("28 secrets removed from the logs")
        .says("13 still in use")
        .says("agentlogs review");
    assert!(home.audit(&[]).exposures("permissions").is_empty());

    home.run(&["allow", "--rotated", "--rule", "session-cookie", "--rule", "stripe-live-key"])
        .exits(0)
        .says("was not marked");
    assert_eq!(table(&home, &[]).len(), 13);
    for number in 0..12 {
        let env = format!(
            "STRIPE_KEY={}\nDATABASE_URL=postgres://app:{}@db.internal/shop\n",
            token(9),
            password(99)
        );
        home.write(&format!("p{number}/.env"), env);
    }
    let rows = table(&home, &[]);
    home.run(&[vec!["allow", "--rotated"], rows.iter().map(|row| &row[..12]).collect()].concat()).exits(0);

    let last = home.run(&["audit"]).exits(0);
    assert!(
        last.stdout.starts_with("No leaked secrets (") && !last.stdout.contains("Next"),
        "{}",
        last.stdout
    );
}

#[test]
fn the_commands_that_write_also_speak_json() {
    let home = Home::with_output(&token(1));
    home.unlock();
    let plan = home.run(&["redact", "--format", "json"]).exits(1).json();
    assert_eq!((&plan["applied"], &plan["plan"]["files"][0]["copies"]), (&json!(false), &json!(1)));
    let outcome = home.redact(&["--format", "json"]).exits(0).json()["outcome"].take();
    assert_eq!((&outcome["files_written"], &outcome["to_revoke"]), (&json!(1), &json!(1)));
    let hardened = home.run(&["harden", "--apply", "--format", "json"]).exits(0).json();
    let undo = hardened["changes"][0]["undo"].as_str();
    assert_eq!(undo.map(|undo| undo.starts_with("chmod")), cfg!(unix).then_some(true));
    let status = home.run(&["hook", "status", "--agent", "claude-code", "--format", "json"]).json();
    assert_eq!([&status["hooks"][0]["present"], &status["hooks"][0]["installed"]], [true, false]);
}

#[test]
fn the_page_says_what_was_not_looked_at_and_its_commands_keep_the_home() {
    let (mine, theirs) = (Home::new(), Home::with_output(&token(1)));
    let page = mine.run(&["audit", "--format", "html"]).says("were found").says("leaked secrets: not known");
    assert!(!page.stdout.contains("<b>0</b>leaked"));
    let home = theirs.text("");
    let page = mine.run(&["audit", "--format", "html", "--home", &home, "--no-pii", "--since", "7d"]);
    let page = page
        .says("still in use: not known")
        .says("personal data: not known")
        .says("Only files changed since");
    let commands: Vec<&str> =
        page.stdout.split("<code>").filter(|rest| rest.starts_with("agentlogs ")).collect();
    assert!(
        commands.len() >= 3 && commands.iter().all(|rest| rest.split('<').next().unwrap().contains(&home))
    );
}

#[test]
#[cfg(unix)] // Rust has no Unix sockets on Windows.
fn a_socket_or_a_link_to_one_is_worth_no_note() {
    let home = Home::new();
    let _listener = std::os::unix::net::UnixListener::bind(home.prepare(".codex/ipc")).unwrap();
    home.link(".codex/daemon/control.sock", "gone");
    assert_eq!(home.audit(&[]).all("notes", "path"), [""; 0]);
}
