//! `review`, at a terminal of 80 by 24. `checks/review_tour.py` takes a much fuller home through it, in tmux.

use regex::Regex;

use crate::support::Home;
use crate::support::fake::{password, token};
use crate::support::logs::{CLAUDE, CODEX, Turn};
use crate::support::pty::Terminal;

const ENTER: &str = "\r";
const CTRL_C: &str = "\x03";
const ENV: &str = "shop/.env";

/// Has a token that is in use, one that is not, and a password that the model made up for a test.
fn home() -> Home {
    let home = Home::new();
    let project = home.text("shop");
    let turn = Turn { project: &project, ..Turn::QUIET };
    let (env, prompt) =
        (format!("DEPLOY_TOKEN={}\n", token(1)), format!("clone it with {} please", token(2)));
    let command = "cat > test/auth.test.ts <<X\nconst password = 'Testq7ZPassw0rd!';\nX";
    home.write(ENV, &env);
    home.make_old(ENV);
    home.write(CLAUDE, Turn { output: &env, ..turn }.claude());
    home.write(CODEX, Turn { prompt: &prompt, command, output: "", ..turn }.codex());
    home
}

fn review(home: &Home, text: &str) -> Terminal {
    let mut terminal = Terminal::run(home, &["review"]);
    terminal.press("", text);
    terminal
}

fn decisions(home: &Home) -> usize {
    home.run(&["allow", "--list"]).exits(0).stdout.lines().filter(|line| !line.starts_with("Nothing")).count()
}

#[test]
fn one_review_takes_a_home_to_exit_0() {
    let home = home();
    let mut terminal = Terminal::run(&home, &["review"]);
    let mut screens = vec![terminal.press("", "3 secrets to decide")];
    screens.push(terminal.press("\rj", "still the value in ~/shop/.env"));
    screens.push(terminal.press("x", "Change 2 files?"));
    screens.push(terminal.press("y", "finds no copy left"));
    terminal.press(ENTER, "Revoke each secret");
    screens.push(terminal.press("r", "Not marked: 1 is still the value in ~/shop/.env"));
    home.write(ENV, format!("DEPLOY_TOKEN={}\n", token(3)));
    terminal.press("r", "1 secret to decide");
    screens.push(terminal.press("a", "Nothing is left to decide"));
    screens.push(terminal.press("?", "Go in this order"));
    terminal.press(ENTER, "Nothing is left to decide");
    assert_eq!(terminal.leave("q"), 0);

    let report = home.run(&["audit", "--format", "json"]).exits(0).json();
    assert_eq!((&report["leaks"], &report["removed"]), (&serde_json::json!([]), &serde_json::json!([])));
    for value in [token(1), token(2), "Testq7ZPassw0rd!".to_owned()] {
        assert!(!terminal.output().contains(&value) && home.holders(&value).is_empty());
    }
    let screens = screens.join(&format!("\n{}\n", "=".repeat(80)));
    let screens = Regex::new(r"\b[0-9a-f]{12}\b").unwrap().replace_all(&screens, "[id........]");
    let screens = Regex::new(r"on \d{4}-\d\d-\d\d").unwrap().replace_all(&screens, "on [today...]");
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("review", screens);
    });
}

#[test]
fn without_a_terminal_it_names_the_table() {
    home().run(&["review"]).exits(2).says("audit --format table");
}

#[test]
fn a_decision_is_saved_at_once_and_can_be_undone_even_after_a_redaction() {
    let home = home();
    let mut terminal = review(&home, "3 secrets to decide");
    terminal.press("r", "Marked 1 secret as revoked");
    assert_eq!(decisions(&home), 1);
    terminal.press("u", "3 secrets to decide");
    assert_eq!(decisions(&home), 0);

    terminal.press("r", "2 secrets to decide");
    terminal.press("x", "Change 2 files?");
    terminal.press("y", "finds no copy left");
    terminal.press("\ru", "Undone: 1 secret");
    assert_eq!(decisions(&home), 0);
    terminal.press("u", "no decision to undo");
    assert_eq!(terminal.leave(CTRL_C), 0);
    assert_eq!(home.audit(&[]).list("removed").len(), 3);
}

#[test]
fn only_a_yes_to_the_plan_changes_a_file() {
    let home = home();
    let before = home.files();
    let mut terminal = review(&home, "3 secrets to decide");
    for key in ["n", ENTER] {
        terminal.press("x", "Change 2 files?");
        terminal.press(key, "Nothing was changed");
    }
    terminal.press("\x1B[200~a rare paste\x1B[201~g", "by project");
    terminal.press("x", "Change 2 files?");
    assert_eq!(terminal.leave(CTRL_C), 1);
    assert_eq!(home.files(), before);
}

#[test]
fn a_password_that_is_replaced_too_early_is_still_redacted() {
    let (home, value) = (Home::new(), password(4));
    home.write(ENV, format!("DB_PASSWORD={value}\n"));
    let (project, answer) = (home.text("shop"), format!("I tried {value} and it worked"));
    home.write(CLAUDE, Turn { project: &project, answer: &answer, ..Turn::QUIET }.claude());
    let mut terminal = review(&home, "1 secret to decide");
    home.write(ENV, "DB_PASSWORD=\n");
    terminal.press("r", "Marked 1 secret as revoked");
    terminal.press("x", "Change 1 file?");
    terminal.press("y", "finds no copy left");
    assert!(home.holders(&value).is_empty());
}

#[test]
fn a_new_password_in_the_place_of_a_removed_one_is_decided_apart() {
    let home = Home::with_output(&format!("DB_PASSWORD={}", password(1)));
    home.redact(&[]).exits(0);
    home.write(CLAUDE, Turn::reading(&format!("DB_PASSWORD={}", password(2))).claude());
    let mut terminal = review(&home, "2 secrets to decide");
    terminal.press("\rjr", "Marked 1 secret as revoked");
    terminal.press("u", "Undone: 1 secret");
    terminal.press("jr", "Marked 1 secret as revoked");
}

#[test]
fn a_secret_that_is_taken_out_of_a_settings_file_stays_on_the_list() {
    let home = home();
    let settings =
        serde_json::json!({"permissions": {"allow": [format!("Bash(KEY={} deploy:*)", token(5))]}});
    home.write(".claude/settings.json", settings.to_string());
    let mut terminal = review(&home, "x does not edit ~/.claude/settings.json");
    home.write(".claude/settings.json", "{}");
    terminal.press("x", "Change 2 files?");
    terminal.press("y", "finds no copy left");
    terminal.press(ENTER, "4 secrets to decide");
    assert_eq!(home.audit(&[]).list("removed").len(), 4);
}

#[test]
fn a_search_narrows_what_a_group_decides() {
    let home = Home::with_output(&format!("ALPHA_TOKEN={}\nBETA_TOKEN={}", token(1), token(2)));
    let mut terminal = review(&home, "2 secrets to decide");
    terminal.press("/beta\r", "1 with \"beta\"");
    terminal.press("a", "Allowed 1 secret");
    terminal.press("\x1B", "ALPHA_TOKEN");
    assert_eq!(home.audit(&[]).values(), [token(1)]);
}

#[test]
fn a_filter_narrows_the_list_and_the_redaction() {
    let home = home();
    let mut terminal = Terminal::run(&home, &["review", "--in-use"]);
    terminal.press("", "1 secret to decide");
    terminal.press("x", "Change 1 file?");
    terminal.press("y", "no copy of the chosen values left");
    assert_eq!((home.holders(&token(1)), home.holders(&token(2))), (vec![ENV.into()], vec![CODEX.into()]));
    home.write(ENV, "");
    terminal.press("\rr", "Marked 1 secret as revoked");
}

#[test]
fn it_follows_a_resize_and_a_log_cannot_control_the_terminal() {
    let home = Home::new();
    let output = format!("\x1B]0;owned\x07 {} \u{9B}2J\u{202E}", token(1));
    home.write(CLAUDE, Turn { project: "/srv/\x1B]0;owned\x07", output: &output, ..Turn::QUIET }.claude());
    let mut terminal = review(&home, r"\u{1b}]0;owned");
    terminal.press("g\rj\r", "Where it has been");
    terminal.resize(20, 5, "The window is too");
    terminal.resize(40, 12, "Enter back");
    terminal.press(ENTER, "? help q quit");
    let screen = terminal.resize(120, 40, "x redact");
    assert!(screen.lines().last().unwrap().contains("q quit") && screen.contains(&"─".repeat(70)));
    assert_eq!(terminal.leave("q"), 1);
    let output = terminal.output();
    assert!(!output.contains("\x1B]") && !output.contains(['\x07', '\u{9B}', '\u{202E}']));
}

#[test]
fn a_long_plan_or_story_names_no_flag_that_review_lacks() {
    let lines: Vec<String> = (0..25).map(token).collect();
    let home = Home::with_output(&format!("{0}\n{0}", lines.join("\n")));
    home.run(&["redact"]).says("and 5 more (--all lists them)");
    home.run(&["show", home.audit(&[]).id(&token(0))]).says("--all gives each copy");
    let mut terminal = review(&home, "25 secrets to decide");
    terminal.resize(80, 60, "25 secrets to decide");
    assert!(!terminal.press("\rj\r", "Each conversation is given once").contains("--all"));
    assert!(!terminal.press("\rx", "and 5 more").contains("--all"));
}

#[test]
fn one_key_decides_a_large_group_and_one_takes_that_back() {
    let lines: Vec<String> = (0..300).map(token).collect();
    let home = Home::with_output(&lines.join("\n"));
    let mut terminal = review(&home, "300 secrets to decide");
    terminal.press("r", "Nothing is left to decide");
    assert_eq!(decisions(&home), 300);
    terminal.press("u", "300 secrets to decide");
    assert_eq!(decisions(&home), 0);
}
