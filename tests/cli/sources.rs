//! The files whose values are hunted, and the values that the user gives.

use serde_json::json;

use crate::support::fake::{self, base64, random};
use crate::support::logs::{CLAUDE, Turn};
use crate::support::{Home, Output};

const USER: &str = ".config/agentlogs/config.toml";

/// A conversation in `project`, in which each value stands bare.
fn home_that_saw(values: &[String], project: &str) -> Home {
    let home = Home::new();
    let turn = Turn { project: &home.text(project), output: &values.join("\n\n"), ..Turn::QUIET };
    home.write(CLAUDE, turn.claude());
    home
}

fn shapeless(seed: u64) -> String {
    format!("{}7k4Q", random(seed, 14))
}

/// Each source, with the value that it holds.
fn sources() -> Vec<(&'static str, String, String)> {
    type Template = fn(&str) -> String;
    let texts: [(&str, Template); 19] = [
        (".aws/credentials", |it| format!("[work]\nregion = eu-west-1\naws_session_token = {it}\n")),
        (".netrc", |it| format!("machine a.internal\n  login ann\n  password \"{it}\"\n")),
        (".pgpass", |it| format!("# host:port\ndb:6001:*:ann:{it}\n")),
        (".npmrc", |it| format!("fund=false\n//registry.internal/:_password={}\n", base64(it))),
        (".pypirc", |it| format!("[private]\nusername = ann\npassword = {it}\n")),
        (".git-credentials", |it| format!("https://ann:{it}@git.internal\n")),
        (".docker/config.json", |it| {
            json!({"auths": {"r.internal": {"auth": base64(format!("ann:{it}"))}}}).to_string()
        }),
        (".config/gh/hosts.yml", |it| format!("git.internal:\n    oauth_token: {it}\n    user: ann\n")),
        (".kube/config", |it| format!("users:\n- name: ann\n  user:\n    token: {it}\n")),
        ("shop/.envrc", |it| format!("use flake\nexport DB_PASSWORD={it}\n")),
        ("shop/prod.env", |it| format!("$env:DB_PASSWORD = \"{it}\"\n")),
        ("shop/.dev.vars", |it| format!("UNLOCK={it}\n")),
        ("shop/prod.tfvars", |it| format!("zones = [\"a\"]\ndb_password = \"{it}\" // rotate\n")),
        ("shop/.env", |it| format!("set DB_PASSWORD=“{it}”\n")),
        (".zshrc", |it| format!("# Don't share\nexport EDITOR=nvim LEDGER_API_KEY=\"{it}\"\n")),
        (".bashrc", |it| format!("[ -z \"$LEDGER_TOKEN\" ] && export LEDGER_TOKEN={it}\n")),
        (".config/fish/config.fish", |it| format!("set -gx LEDGER_API_KEY {it}\n")),
        (".config/powershell/profile.ps1", |it| format!("$env:LEDGER_API_KEY = '{it}'\n")),
        (".config/pip/pip.conf", |it| {
            format!("[global]\nextra-index-url =\n  https://ann:{it}@pip.internal/x\n")
        }),
    ];
    (0..).zip(texts).map(|(seed, (path, text))| (path, text(&shapeless(seed)), shapeless(seed))).collect()
}

fn home_with_sources() -> Home {
    let values: Vec<String> = sources().into_iter().map(|(.., value)| value).collect();
    let home = home_that_saw(&values, "shop");
    for (path, text, _) in sources() {
        home.write(path, text);
    }
    home
}

#[test]
fn every_source_is_hunted_however_it_was_saved() {
    let home = home_with_sources();
    for variant in 0..4 {
        for (path, text, _) in sources() {
            home.write(path, &fake::variants(&text)[variant].1);
        }
        let report = home.audit(&[]);
        assert_eq!(report.values().len(), sources().len(), "{variant}");
        for (path, _, value) in sources() {
            assert_eq!(report.leak(&value)["env_file"], home.text(path));
            assert_eq!(report.seen(&value, "path"), [home.text(CLAUDE)]);
        }
    }
}

#[test]
fn a_chosen_key_is_searched_for_if_it_is_in_a_list_with_a_generated_one() {
    let home = Home::new();
    home.write(
        "shop/.env",
        format!("API_KEYS={},harbour-2031-x\nSORT_KEYS=harbour-2032-y,name\n", fake::random(1, 32)),
    );
    let turn = Turn { project: &home.text("shop"), ..Turn::reading("try harbour-2031-x or harbour-2032-y") };
    home.write(CLAUDE, turn.claude());
    let report = home.audit(&[]);
    assert_eq!(report.values(), ["harbour-2031-x"]);
    assert_eq!(report.leak("harbour-2031-x")["name"], "API_KEYS");
}

#[test]
fn each_item_of_a_list_is_searched_for() {
    let values = [1, 2, 3, 4, 5, 6].map(shapeless);
    let [a, b, c, d, e, f] = &values;
    let home = home_that_saw(&[&values[..], &["Har,bour2031".into()]].concat(), "shop");
    let lists = format!("API_KEYS={a},{b}\nTOKENS=[\"{c}\", \"{d}\"]\nUNLOCK={e},{f}\n");
    home.write("shop/.env", format!("{lists}DB_PASSWORD=Har,bour2031\n"));
    let report = home.audit(&[]);
    assert_eq!(report.values().len(), values.len() + 1);
    for value in values.iter().map(String::as_str).chain(["Har,bour2031"]) {
        assert_eq!(report.seen(value, "path"), [home.text(CLAUDE)]);
    }
}

#[test]
fn a_hook_and_filter_mask_all_that_an_audit_knows() {
    let home = home_with_sources();
    home.write(".codex/auth.json", json!({"tokens": {"refresh_token": shapeless(99)}}).to_string());
    for value in sources().into_iter().map(|(.., value)| value).chain([shapeless(99)]) {
        let text = format!("got {value}");
        let event = json!({"hook_event_name": "PostToolUse", "cwd": home.text("shop"), "tool_name": "Bash",
                           "tool_response": {"stdout": text}});
        home.feed(&["hook", "run", "--agent", "claude-code"], event.to_string()).says("got REDACTED_");
        let mut filter = home.command(&["filter"]);
        Output::of(filter.current_dir(home.path("shop")), text.as_bytes()).exits(0).says("got REDACTED_");
    }
}

#[test]
fn a_credential_file_that_cannot_be_read_is_unread() {
    for path in [".netrc", ".codex/auth.json"] {
        let home = home_that_saw(&[], "shop");
        home.write(path, "x".repeat(5 << 20));
        assert_eq!(home.audit(&[]).all("unread", "path"), [home.text(path)]);
        home.run(&["audit"]).exits(3);
        home.feed(&["filter"], "text").exits(3).says(&crate::support::native(path));
    }
}

#[test]
fn a_password_in_a_url_counts_wherever_a_credential_file_has_it() {
    let home = home_that_saw(&[shapeless(1), format!("{}@1", shapeless(2)), shapeless(3)], "shop");
    home.write(".npmrc", format!("registry=https://ann:{}@npm.internal/\n", shapeless(1)));
    home.write(".git-credentials", format!("https://ann:{}%401@git.internal\n", shapeless(2)));
    home.write(".pypirc", format!("[private]\nrepository = https://ann:{}@pypi.internal\n", shapeless(3)));
    home.redact(&[]).exits(0);
    assert!((1..=3).all(|seed| !home.read(CLAUDE).contains(&shapeless(seed))));
}

#[test]
fn a_source_is_never_written() {
    let home = home_with_sources();
    let before = home.files();
    home.redact(&["--no-record"]).exits(0);
    for (path, ..) in sources() {
        home.redact(&[path]);
        home.run(&["audit", "-o", path]).exits(2).says("credential file");
    }
    let after = home.files();
    let changed: Vec<_> = before.keys().filter(|path| before[*path] != after[*path]).collect();
    assert_eq!(changed, [CLAUDE]);
}

#[test]
fn under_a_path_a_source_is_reported_and_in_a_store_a_copy_of_one_is_redacted() {
    let home = Home::new();
    home.write(".pypirc", format!("password = {}", shapeless(1)));
    home.run(&["audit"]).exits(0);
    home.run(&["audit", ".pypirc"]).exits(1);
    home.write(".claude/paste-cache/prod.env", format!("DB_PASSWORD={}", shapeless(2)));
    home.redact(&[]).exits(0);
    assert_eq!(home.holders(&shapeless(2)), [""; 0]);
}

#[test]
fn one_setting_turns_the_sources_off_and_another_adds_files() {
    let home = home_with_sources();
    home.write(USER, "hunt-credentials = false");
    assert_eq!(home.audit(&[]).values(), [shapeless(13)]);
    home.run(&["audit"]).says("Limited by").says("`hunt-credentials`");

    home.write("keys/relay.txt", shapeless(0));
    home.write("shop/conf/app.ini", format!("[db]\npassword = {}", shapeless(1)));
    home.write(
        USER,
        "hunt-credentials = false\ncredential-files = ['keys/*.txt', '{project}/conf/app.ini', '~/gone']",
    );
    let report = home.audit(&[]);
    assert_eq!((report.values().len(), report.all("unread", "path")), (3, vec!["~/gone"]));
}

#[test]
fn an_env_file_is_looked_for_up_to_the_checkout_and_no_further() {
    let home = home_that_saw(&[shapeless(1), shapeless(2)], "work/shop/src/deleted");
    home.prepare("work/shop/src/main.rs");
    home.write("work/shop/.git/HEAD", "");
    home.write("work/shop/.env", format!("DB_PASSWORD={}", shapeless(1)));
    home.write("work/.env", format!("DB_PASSWORD={}", shapeless(2)));
    assert_eq!(home.audit(&[]).values(), [shapeless(1)]);

    let event = json!({"hook_event_name": "PostToolUse", "cwd": home.text("work/shop/src"), "tool_name": "Bash",
                       "tool_response": {"stdout": format!("got {}", shapeless(1))}});
    home.feed(&["hook", "run", "--agent", "claude-code"], event.to_string()).says("got REDACTED_");
}

#[test]
fn a_short_random_value_is_hunted_whatever_its_name_unless_it_is_an_id() {
    let values = ["k7Qz2Xv9Lp4W", "3f786850e387", "cus_Qx81LmZp03Kd", "ap-southeast-2"].map(String::from);
    let home = home_that_saw(&values, "shop");
    home.write("shop/.env", values.iter().map(|value| format!("SETTING={value}\n")).collect::<String>());
    assert_eq!(home.audit(&[]).values(), [&values[0]]);
}

#[test]
fn what_cannot_be_hunted_is_pointed_out() {
    let home = home_that_saw(&[], "shop");
    home.write("shop/.env", format!("DB_PASSWORD=tiger\nsetenv SMTP_PASSWORD {}\n", shapeless(1)));
    home.run(&["audit"]).exits(0).says("shop/.env: line 2 may hold a secret");
    let filtered = home
        .feed(&["filter", "--env-file", "shop/.env"], "tiger\n")
        .says("line 2")
        .says("DB_PASSWORD is too ordinary");
    assert!(!filtered.stderr.contains("tiger") && !filtered.stderr.contains(&shapeless(1)));
}

#[test]
fn asked_values_may_end_in_any_line_break() {
    let values = ["marrow7gate", "velvet9harbour"];
    let home = home_that_saw(&values.map(str::to_owned), "shop");
    for end in ["\n", "\r\n", "\r", "\r\r\n"] {
        let list = values.map(|value| format!("{value}{end}")).concat();
        let report = home.feed(&["audit", "--ask-value", "--format", "json"], &list).json();
        assert_eq!(report["leaks"].as_array().map(Vec::len), Some(2), "{end:?}");
        home.feed(&["find"], &list).exits(1);
    }
}

#[test]
fn an_asked_value_is_found_wherever_grep_would_find_it() {
    for value in ["ob7x", "marrow7gate", "marrow gate by the harbour"] {
        let places = [format!("a{value}b"), format!("/srv/{}/{value}/{}", random(1, 40), random(2, 40))];
        let home = home_that_saw(&places, "shop");
        let report = home.feed(&["audit", "--ask-value", "--format", "json"], value).json();
        assert_eq!(report["leaks"][0]["copies"], home.read(CLAUDE).matches(value).count(), "{value}");
    }
}
