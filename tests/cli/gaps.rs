//! Nothing is left unread or unreported without a word.

use crate::support::fake::{random, token};
use crate::support::logs::{CLAUDE, Turn};
use crate::support::{Home, Output, Report, chmod};

const USER: &str = ".config/agentlogs/config.toml";

fn audit_from(home: &Home, folder: &str, arguments: &[&str], input: &str) -> Output {
    let mut command = home.command(&[&["audit"], arguments].concat());
    Output::of(command.current_dir(home.path(folder)), input.as_bytes())
}

fn home_with_clone(output: &str, config: &str) -> Home {
    let home = Home::with_output(output);
    home.write("clone/.git/HEAD", "");
    home.write("clone/.agentlogs.toml", config);
    home
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no file modes")]
fn a_denied_folder_or_project_is_listed_once() {
    for denied in [".local/share", ".config/Code/User/workspaceStorage", ".config/Code", "work", "work/shop"]
    {
        let home = Home::new();
        home.write(CLAUDE, Turn { project: &home.text("work/shop"), ..Turn::QUIET }.claude());
        home.write("work/shop/main.py", "");
        home.write(&format!("{denied}/inner/file"), "");
        chmod(&home.path(denied), 0);
        let report = Report::of(&home.run_unprivileged(&["audit", "--format", "json"]));
        chmod(&home.path(denied), 0o700);
        assert_eq!((report.code, report.all("unread", "path")), (3, vec![&*home.text(denied)]));
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no file modes")]
fn another_program_s_denied_folder_and_a_deleted_project_are_no_fault() {
    let home = Home::new();
    let turns = ["shop", "deleted"].map(|name| Turn { project: &home.text(name), ..Turn::QUIET }.claude());
    home.write(CLAUDE, &turns[0]);
    home.write(".claude/projects/p/c2.jsonl", &turns[1]);
    home.write("shop/.git/HEAD", "");
    let denied = ["Library/Application Support/AddressBook", "shop/pgdata"];
    for folder in denied {
        chmod(home.write(&format!("{folder}/file"), "").parent().unwrap(), 0);
    }
    let output = home.run_unprivileged(&["audit"]);
    denied.iter().for_each(|folder| chmod(&home.path(folder), 0o700));
    output.exits(0);
}

#[test]
fn a_configured_store_that_is_missing_is_listed() {
    let home = Home::with_output("");
    home.write(USER, "stores = ['~/exports']");
    home.run(&["audit"]).exits(3).says("~/exports: it is configured as a store");
    home.run(&["audit", "--agent", "claude-code"]).exits(0);
}

#[test]
fn a_folder_s_name_hides_no_conversation_and_a_real_package_is_not_edited() {
    let home = Home::new();
    let (log, package) =
        (".claude/projects/site-packages/c.jsonl", ".claude/projects/p/node_modules/a/test.js");
    home.write(log, Turn::reading(&token(1)).claude());
    home.write(package, token(1));
    assert_eq!(home.audit(&[]).leak(&token(1))["files"], 2);
    home.redact(&[]).exits(1);
    assert_eq!(home.holders(&token(1)), [package]);
}

#[test]
fn a_checkout_hides_nothing_outside_itself() {
    let id = Home::with_output(&token(1)).audit(&[]).id(&token(1)).to_owned();
    let rule = |fields: &str| format!("[[rule]]\nspecificity = 'exact'\nprefixes = ['sk_live_']\n{fields}");
    let agent = |fields: &str| {
        format!("[[agent]]\nid = 'amp'\nname = 'A'\n[[agent.root]]\npaths = ['~/.claude/projects']\n{fields}")
    };
    for config in [
        "exclude = ['**/*.jsonl', '~/.claude']".to_owned(),
        "disabled-rules = ['stripe-live-key']".to_owned(),
        "fail-on = 'never'".to_owned(),
        format!("allow = ['{id}']"),
        rule("id = 'stripe-live-key'\npattern = 'never'"),
        rule("id = 'mine'\npattern = '\\w+'\npublic = true"),
        rule("id = 'mine'\npattern = '\\w+'\nconfidence = 'low'"),
        agent("rest = 'credential'"),
        agent("skip = ['*']"),
    ] {
        let home = home_with_clone(&token(1), &config);
        for paths in [&[][..], &["../.claude"]] {
            assert_eq!(audit_from(&home, "clone", paths, "").code, 1, "{config} {paths:?}");
        }
        assert_eq!(audit_from(&home, "clone", &["-"], &token(1)).code, 1, "{config}");
    }
}

#[test]
fn a_checkout_narrows_what_lies_in_it_and_is_named() {
    for config in ["exclude = ['.specstory']", "disabled-rules = ['stripe-live-key']"] {
        let home = home_with_clone("", config);
        home.write(CLAUDE, Turn { project: &home.text("clone"), ..Turn::QUIET }.claude());
        home.write("clone/.specstory/history/a.md", token(1));
        for paths in [&[][..], &["."]] {
            let output = audit_from(&home, "clone", paths, "")
                .says("Limited by")
                .says("clone/.agentlogs.toml: it sets");
            output.says("No leaked secrets");
        }
        audit_from(&home, "clone", &["--no-config"], "").exits(1);
    }
}

#[test]
fn a_checkout_never_hides_an_asked_value() {
    let home =
        home_with_clone("", "exclude = ['*.md']\ndisabled-rules = ['supplied-value']\nfail-on = 'never'");
    home.write("clone/notes.md", "open with velvet harbour");
    audit_from(&home, "clone", &[".", "--ask-value"], "velvet harbour").exits(1);
}

#[test]
fn a_checkout_may_add_rules_and_stores_to_an_audit_of_the_home() {
    let rule = "[[rule]]\nid = 'relay'\nprefixes = ['rly_']\npattern = '\\w{24}'";
    let home = home_with_clone(&format!("rly_{}", random(1, 24)), &format!("stores = ['chats']\n{rule}"));
    home.write("clone/chats/a.txt", token(1));
    audit_from(&home, "clone", &[], "").says("2 leaked secrets");
}
