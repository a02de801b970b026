//! The command contract of `audit`: scope, exit codes and the fields of a leak.

use std::process::Stdio;

use crate::support::Home;
use crate::support::fake::{email, token};
use crate::support::logs::{CLAUDE, CODEX, TIME, Turn};

#[test]
fn a_leak_is_one_entry_that_tells_its_story() {
    let (home, key) = (Home::new(), token(1));
    Turn::reading(&format!("PORT=3000\nSTRIPE_KEY={key}\n")).everywhere(&home);
    let report = home.audit(&[]);

    assert_eq!((report.code, report.values()), (1, vec![&*key]));
    let leak = report.leak(&key);
    assert_eq!(
        (&leak["class"], &leak["name"], &leak["copies"]),
        (&"secret".into(), &"STRIPE_KEY".into(), &8.into())
    );
    assert_eq!((&leak["preview"], &leak["first_seen"]), (&"sk_live_…".into(), &TIME.into()));
    assert!(leak["revoke"].as_str().unwrap().contains("stripe.com"));
    assert_eq!(
        report.seen(&key, "agent"),
        ["amp", "claude-code", "codex", "cursor", "openclaude", "opencode", "pi"]
    );
    assert!(report.list("stores").iter().all(|store| store["secrets"] == 1));
    assert_eq!(report.seen(&key, "command"), ["cat .env"]);
    assert_eq!(report.seen(&key, "project"), ["/srv/shop"]);
    home.run(&["audit"]).exits(1).says("8 copies").says("cat .env").says("agentlogs redact");
}

#[test]
fn it_writes_nothing() {
    let home = Home::new();
    Turn::reading(&token(1)).everywhere(&home);
    let before = home.files();
    for command in ["audit", "stores", "redact", "harden"] {
        home.run(&[command]);
    }
    assert!(home.files() == before);
}

#[test]
fn the_exit_code_follows_fail_on() {
    let home = Home::with_output(&format!("customer: {}", email(1)));
    home.run(&["audit"]).exits(0);
    home.run(&["audit", "--fail-on", "low"]).exits(1);
    assert!(home.audit(&["--no-pii"]).values().is_empty());

    home.write(CODEX, Turn::reading(&token(1)).codex());
    home.run(&["audit"]).exits(1);
    home.run(&["audit", "--fail-on", "never"]).exits(0);
}

#[test]
fn wrong_usage_is_exit_2() {
    let home = Home::new();
    home.run(&["audit", "missing"]).exits(2).says("missing");
    home.run(&["audit", "--agent", "nobody"]).exits(2).says("nobody");
    home.run(&["audit", "--home", "missing"]).exits(2);
    home.run(&["audit", "--env-file", "missing"]).exits(2).says("missing");
    home.run(&["audit", "--format", "sarif", "--reveal"]).exits(2);
    home.run(&["audit", "-o", "missing/report.txt"]).exits(2).says("missing/report.txt");
}

#[test]
fn an_empty_home_says_where_it_looked() {
    let home = Home::new();
    home.run(&["audit"]).exits(0).says("No agent's logs were found").says("~/.claude");
    home.run(&["audit", "--require-stores"]).exits(3);
}

#[test]
fn agent_path_and_since_narrow_it() {
    let (home, [first, second]) = (Home::new(), [token(1), token(2)]);
    let old = home.write(CLAUDE, Turn::reading(&first).claude());
    home.write(CODEX, Turn::reading(&second).codex());
    std::fs::File::open(old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();

    assert_eq!(home.audit(&["--agent", "codex"]).values(), [&second]);
    assert_eq!(home.audit(&[".claude"]).values(), [&first]);
    assert_eq!(home.audit(&["--since", "7d"]).values(), [&second]);
}

#[test]
fn another_home_gets_none_of_this_processes_variables() {
    let (mut ours, theirs) = (Home::new(), Home::with_output(&token(1)));
    ours.write("moved/sessions/rollout.jsonl", Turn::reading(&token(2)).codex());
    ours.set("CODEX_HOME", "moved");
    assert_eq!(ours.audit(&["--home", &theirs.text("")]).values(), [token(1)]);
}

#[test]
fn a_folder_is_read_whole_but_for_dependencies_and_env_files() {
    let home = Home::new();
    home.write("app/notes/copy.txt", Turn::reading(&token(1)).claude());
    home.write("app/main.py", format!("key = '{}'", token(2)));
    home.write("app/node_modules/lib/test.js", token(3));
    home.write("app/.git/config", token(4));
    home.write("app/.env", format!("KEY={}", token(5)));

    let report = home.audit(&["app"]);
    assert_eq!(
        (report.seen(&token(1), "agent"), report.seen(&token(2), "origin")),
        (vec!["claude-code"], vec!["other"])
    );
    assert_eq!(report.values().len(), 2);
    assert_eq!(home.audit(&["app", "--transcripts-only"]).values(), [token(1)]);
}

#[test]
fn a_file_reached_twice_is_read_once() {
    let mut home = Home::with_output(&token(1));
    std::fs::hard_link(home.path(CLAUDE), home.path(".claude/projects/-srv-shop/twin.jsonl")).unwrap();
    if cfg!(unix) {
        home.link(".claude/projects/-srv-shop/alias.jsonl", CLAUDE);
        home.link("again", ".claude");
    }
    home.set("CLAUDE_CONFIG_DIR", if cfg!(unix) { "again" } else { ".Claude" });
    assert_eq!(home.audit(&[]).leak(&token(1))["copies"], 1);
}

#[test]
fn a_report_file_is_private_and_the_summary_is_still_printed() {
    let home = Home::with_output(&token(1));
    let output =
        home.run(&["audit", "--format", "json", "--reveal", "-o", "report.json"]).exits(1).says("Stripe");
    assert!(home.read("report.json").contains(&token(1)) && !output.both().contains(&token(1)));
    #[cfg(unix)]
    assert_eq!(crate::support::mode(&home.path("report.json")), 0o600);
    home.run(&["audit", "-o", CLAUDE]).exits(2).says("one of the logs");
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let home = Home::with_output(&token(1));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home.command(&["audit"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(1), &b""[..]));
}

#[test]
fn five_hundred_leaks_fit_in_one_screen() {
    let keys: String = (0..500).map(|seed| token(seed) + "\n").collect();
    let home = Home::with_output(&keys.repeat(10));
    let output = home.run(&["audit"]).says("500 leaked secrets").says("more (--all");
    assert!(output.stdout.lines().count() <= 40 && !output.stdout.contains('\x1B'), "{}", output.stdout);
    assert!(home.run(&["audit", "--all"]).stdout.lines().count() > 500);
}

#[test]
#[cfg_attr(windows, ignore = "the README shows Unix paths")]
fn the_readme_shows_the_demos_real_report() {
    let (home, demo) = (Home::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/demo/."));
    assert!(home.program("cp").args(["-R", demo, "."]).status().unwrap().success());
    let report = home.run_at(80, &["audit"]).exits(1).stdout;
    assert!(include_str!("../../README.md").contains(&report), "{report}");
}
