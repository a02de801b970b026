//! The program says why: `-v` for what it passed over, and the report for a rule or an agent that cannot work.

use serde_json::json;

use crate::support::Home;
use crate::support::fake::{password, token};
use crate::support::logs::CLAUDE;

const CONFIG: &str = ".config/agentlogs/config.toml";
const DEAD_RULE: &str = "[[rule]]\nid = 'acme'\ntitle = 'Acme'\nseverity = 'high'\nprefixes = ['acme_']\npattern = 'acme_[a-z]{32}'\n";
const DEAD_AGENT: &str = "[[agent]]\nid = 'relay'\nname = 'Relay'\nroot = [{ paths = ['{dta}/relay'] }]\n";

#[test]
fn verbose_says_why_a_file_was_skipped() {
    let home = Home::with_output("PORT=3000");
    home.write(".claude/projects/old/c0.jsonl", "{}\n");
    home.write(CONFIG, "exclude = ['old/']");
    let output = home.run(&["audit", "-v"]).exits(0);
    let about = |name: &str| {
        output.stderr.lines().find(|line| line.contains(&crate::support::native(name))).unwrap_or_default()
    };
    assert!(
        about("projects/old").contains("skipped") && about("projects/old").contains("exclude"),
        "{output:?}"
    );
    assert!(about("c1.jsonl").contains("read, as"), "{output:?}");
    assert_eq!(home.run(&["audit"]).stderr, "");
}

#[test]
fn verbose_says_why_a_match_was_not_reported() {
    let home = Home::with_output(&format!("DB_PASSWORD=your-password-here\n{}", token(1)));
    let id = home.audit(&[]).id(&token(1)).to_owned();
    home.run(&["allow", &id]).exits(0);
    home.run(&["audit", "-v"])
        .exits(0)
        .says("c1.jsonl:4: no generic-password: it is a placeholder")
        .says(&format!("stripe-live-key {id} is not reported: it is allowed"));
}

#[test]
fn verbose_lines_hold_no_secret_and_leave_the_report_alone() {
    let home = Home::with_output(&format!("DB_PASSWORD={}", password(1)));
    home.write(&format!(".claude/paste-cache/{}.txt", password(1)), "notes");
    let output =
        home.run(&["audit", "-vv", "--format", "json"]).exits(1).says("paste-cache/[REDACTED].txt: read");
    assert!(!output.both().contains(&password(1)));
    assert_eq!(output.json()["leaks"].as_array().unwrap().len(), 1);
}

#[test]
fn a_rule_or_an_agent_that_cannot_work_is_never_a_clean_run() {
    for (config, cause) in [(DEAD_RULE, "must not repeat it"), (DEAD_AGENT, "{dta}/relay")] {
        let home = Home::with_output("PORT=3000");
        home.write(CONFIG, config);
        home.run(&["audit"]).exits(3).says("config.toml").says(cause);
        home.redact(&[]).exits(3).says(cause);
    }
}

#[test]
fn the_other_rules_go_on_beside_one_that_cannot_work() {
    let home = Home::with_output(&token(1));
    home.write(CONFIG, [DEAD_RULE, DEAD_AGENT].concat());
    assert_eq!(home.audit(&[]).values(), [token(1)]);

    let event = json!({"hook_event_name": "UserPromptSubmit", "prompt": token(1)});
    let answer = home.feed(&["hook", "run", "--agent", "claude-code"], event.to_string()).exits(0);
    assert_eq!(answer.json()["decision"], "block");

    home.redact(&[]).exits(3);
    assert!(!home.read(CLAUDE).contains(&token(1)));
}
