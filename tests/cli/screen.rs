//! What a person sees: reports that fit the screen, test data at the end, and commands that work as printed.

use serde_json::json;

use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, CODEX, Turn};
use crate::support::watcher::message;
use crate::support::{Home, Output};

const LONG: &str = "a-folder-with-a-long-name/日本語のフォルダー/and-another-one-below-it/and-a-third";

/// Has `count` secrets, and something of every other kind that a report tells of, all under long names.
fn crowded(count: u64) -> Home {
    let home = Home::new();
    let project = format!("{LONG}/shop");
    let env: String = (0..count)
        .map(|seed| format!("A_KEY_WITH_A_VERY_LONG_NAME_THAT_GOES_ON_{seed}={}\n", token(seed)))
        .collect();
    home.write(&format!("{project}/.env"), &env);
    let output = format!("{env}{}\npassword: \"tangerine\"", fake::email(1));
    let turn = Turn { project: &home.text(&project), ..Turn::reading(&output) };
    home.write(&format!(".claude/projects/{LONG}/the-log.jsonl"), turn.claude());
    home.write(CODEX, turn.codex());
    home.write(".codex/.stfolder/mark", "");
    for name in ["first", "second"] {
        home.write(&format!(".codex/sessions/{LONG}/{name}.jsonl.xz"), b"\xFD7zXZ\0");
    }
    home.write(
        ".claude/settings.json",
        json!({"permissions": {"allow": [format!("Bash(KEY={} x)", token(0))]}}).to_string(),
    );
    home.write(".config/agentlogs/config.toml", "disabled-rules = [\"national-phone\"]\n");
    home
}

#[track_caller]
fn assert_fits(output: &Output, columns: usize) {
    for line in output.stdout.lines() {
        // The shells of Windows have no one way to go on in the next line, so a command stays whole there.
        if cfg!(windows) && line.trim_start().starts_with("agentlogs redact --apply \"") {
            continue;
        }
        assert!(
            unicode_width::UnicodeWidthStr::width(line) <= columns,
            "{columns}: {line}\n{}",
            output.stdout
        );
    }
}

#[test]
fn the_report_fits_one_screen_however_many_leaks_there_are() {
    for count in [1, 3, 8, 25, 300] {
        let home = crowded(count);
        // Without a terminal it is laid out for 80 columns.
        let output = Output::of(home.command(&["audit", "--since", "2020-01-01"]).env_remove("COLUMNS"), b"");
        assert_fits(&output, 80);
        assert!(output.stdout.lines().count() <= 40, "{}", output.stdout);
        assert!(output.stdout.starts_with(&format!("{count} leaked secret")), "{}", output.stdout);
        for part in
            ["Stripe live key", "Personal", "Exposed", "first.jsonl.xz", "xz archives", "redact --apply"]
        {
            assert!(output.stdout.contains(part), "no {part} in {}", output.stdout);
        }
    }
}

#[test]
fn tables_plans_and_stories_fit_any_width_and_keep_a_files_name() {
    let home = crowded(30);
    let id = home.audit(&[]).id(&token(1)).to_owned();
    let mut commands =
        vec![vec!["audit"], vec!["audit", "--format", "table"], vec!["redact"], vec!["show", &id]];
    if cfg!(feature = "verify") {
        commands.push(vec!["verify"]);
    }
    for columns in [60, 80, 133] {
        for command in &commands {
            assert_fits(&home.run_at(columns, command), columns);
        }
    }
    home.run_at(80, &["redact"]).says("/the-log.jsonl");
    home.run_at(80, &["show", &id]).says("the-log.jsonl:4");
    home.run_at(80, &["audit", "--all"]).says(&format!("{LONG}/second.jsonl.xz"));
    let has_rule =
        |columns| home.run_at(columns, &["audit", "--format", "table"]).stdout.contains("stripe-live-key");
    assert_eq!([80, 160].map(has_rule), [false, true]);
}

#[test]
fn short_help_fits_one_screen_and_long_help_has_the_rest() {
    let home = Home::new();
    let overview = home.run_at(80, &["-h"]).stdout;
    let listed =
        overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert!(commands.len() > 10 && overview.lines().count() <= 40, "{overview}");
    for command in commands {
        let help = home.run_at(80, &[command, "-h"]);
        assert_fits(&help, 80);
        assert!(help.stdout.lines().count() <= 40 && !help.stdout.contains("--id-key"), "{}", help.stdout);
    }
    home.run(&["audit", "--help"]).says("--id-key").says("--threads").says("--baseline");
}

#[cfg(unix)]
#[test]
fn a_command_that_is_broken_over_lines_works_as_printed() {
    let home = Home::new();
    for project in ["my shop", "the other project with a long name"] {
        home.write(
            &format!(".claude/projects/{project}/c.jsonl"),
            Turn { project: &home.text(project), ..Turn::QUIET }.claude(),
        );
        let settings = json!({"permissions": {"allow": [format!("Bash(KEY={} x)", token(1))]}});
        home.write(&format!("{project}/.claude/settings.local.json"), settings.to_string());
    }
    let report =
        home.run_at(80, &["audit"]).exits(1).says("1 secret is in settings files. Edit them, or run:").stdout;
    let rest = &report[report.find("agentlogs redact").unwrap()..];
    let lines = rest.lines().position(|line| !line.ends_with('\\')).unwrap() + 1;
    assert!(lines > 1, "{report}");
    let command = rest.lines().take(lines).collect::<Vec<_>>().join("\n") + " --yes";
    home.script("agentlogs", &format!("exec {} \"$@\"", env!("CARGO_BIN_EXE_agentlogs")));
    Output::of(home.program("sh").args(["-c", &command]), b"").exits(0);
    assert!(home.holders(&token(1)).is_empty());
}

fn reason_of(home: &Home, value: &str) -> Option<String> {
    home.audit(&[]).leak(value)["test_data"].as_str().map(str::to_owned)
}

#[test]
fn what_came_only_from_test_files_is_ranked_last_and_still_fails() {
    let (home, key) = (Home::new(), token(1));
    let reading = |command| Turn { command, answer: &key, ..Turn::reading(&key) }.claude();
    for (command, is_test_data) in [
        ("cat tests/fixtures/keys.json", true),
        ("sed -n 1,9p node_modules/pay/README.md | head", true),
        ("cat tests/a.py config/keys.yml", false),
        ("pytest tests/test_pay.py", false),
        ("cat .env.test", false),
    ] {
        home.write(CLAUDE, reading(command));
        assert_eq!(reason_of(&home, &key).is_some(), is_test_data, "{command}");
    }
    home.write(CLAUDE, reading("cat spec/pay_spec.rb"));
    home.write(CODEX, Turn::reading(&format!("DB_PASSWORD={}", password(1))).codex());
    let report = home.audit(&[]);
    assert_eq!((report.values(), report.code), (vec![&*password(1), &key], 1));
    home.run(&["audit"]).says("probably 1 of these");

    // One copy that came another way is enough, and so is a file of the user's.
    let pasted = home.write(".claude/projects/p/pasted.jsonl", message(&key));
    assert_eq!(reason_of(&home, &key), None);
    std::fs::remove_file(pasted).unwrap();
    let env = home.write("keys.env", format!("KEY={key}\n"));
    assert!(home.audit(&["--env-file", env.to_str().unwrap()]).leak(&key)["test_data"].is_null());

    home.redact(&[]).exits(0);
    assert_eq!(
        home.audit(&[]).list("removed")[1]["test_data"],
        "it came only from test, example or dependency files"
    );
}

#[test]
fn a_password_that_the_model_made_up_is_test_data_and_a_key_that_it_used_is_not() {
    let home = Home::new();
    let command = format!("curl -u {}: pay.example && export DB_PASSWORD='Test7Passw0rd!'", token(1));
    home.write(CLAUDE, Turn { command: &command, ..Turn::QUIET }.claude());
    assert_eq!(reason_of(&home, "Test7Passw0rd!").as_deref(), Some("the model made it up"));
    assert_eq!(reason_of(&home, &token(1)), None);
    let command = format!("cat > pay.test.ts <<END\nconst key = '{}';\nEND", token(1));
    home.write(CLAUDE, Turn { command: &command, ..Turn::QUIET }.claude());
    assert_eq!(reason_of(&home, &token(1)).as_deref(), Some("the model made it up"));
}

#[test]
fn a_password_for_localhost_is_high_and_not_critical() {
    let urls = format!(
        "postgres://app:{}@localhost/shop\npostgres://app:{}@db.larkmoor.io/shop",
        password(1),
        password(2)
    );
    let report = Home::with_output(&urls).audit(&[]);
    assert_eq!([1, 2].map(|seed| report.leak(&password(seed))["severity"].clone()), ["high", "critical"]);
}

#[test]
fn a_checklist_has_every_secret_and_a_logs_text_only_in_code_spans() {
    let home = Home::new();
    let (project, output) = (home.text("@team ![x](y)"), format!("{}\n{}", token(1), token(2)));
    home.write(
        CLAUDE,
        Turn { project: &project, command: "echo ``<img src=x>` [a](b)", ..Turn::reading(&output) }.claude(),
    );
    let list = home.run(&["audit", "--format", "markdown"]).exits(1).stdout;
    assert_eq!(list.matches("- [ ] **critical** Stripe live key").count(), 2, "{list}");
    assert!(list.contains("<https://dashboard.stripe.com/apikeys>") && !list.contains(&token(1)));
    for line in list.lines().filter(|line| line.contains("<img") || line.contains("@team")) {
        assert!(line.starts_with("  - from: ``` ") && line.ends_with(" ```"), "{line}");
        assert_eq!(line.matches("```").count(), 2, "{line}");
    }
    assert!(list.contains("<img"));
}

#[test]
fn project_chooses_in_every_command_and_a_short_agent_is_put_right() {
    let home = Home::new();
    for (project, seed) in [("shop", 1), ("blog", 2)] {
        let log = Turn { project: &home.text(project), ..Turn::reading(&token(seed)) }.claude();
        home.write(
            &format!(".claude/projects/{project}/{project}-chat.jsonl"),
            log.replace("\"c1\"", &format!("\"{project}-chat\"")),
        );
    }
    let (report, shop) = (home.audit(&[]), ["--project", "shop"]);
    let listing = home.run(&[&["stores", "--conversations"], &shop[..]].concat()).says("shop-chat");
    assert!(!listing.stdout.contains("blog-chat"));
    if cfg!(feature = "verify") {
        let plan = home.run(&[&["verify"], &shop[..]].concat()).says(report.id(&token(1)));
        assert!(!plan.stdout.contains(report.id(&token(2))));
    }
    home.run(&[&["export", "-o", "out"], &shop[..]].concat()).exits(0);
    home.redact(&shop).exits(0);
    assert_eq!(home.audit(&[]).values(), [token(2)]);
    home.run(&["audit", "--agent", "Claude"]).exits(2).says("did you mean `claude-code`?");
}
