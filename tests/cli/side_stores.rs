//! The less obvious places in which agents keep what was said, and the projects that logs lead to.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::Home;
use crate::support::fake::{password, token};
use crate::support::logs::{CLAUDE, CODEX, Turn};

#[test]
fn each_is_read_and_redacted() {
    let places = [
        ("gemini-cli", ".cache/.gemini/tmp/shop/chats/session-1.jsonl"),
        ("windsurf", "Library/Application Support/Devin/User/acp-events/1.ndjson"),
        ("pi", "tmp/pi-mcp-0a1b.txt"),
        ("pi", "tmp/pi-codemode-0a1b.txt"),
        ("pi", "tmp/pi-powershell-0a1b.log"),
        ("pi", ".pi/agent/mcp.log"),
        ("cline", ".cline/data/cache/user_input_history.jsonl"),
        ("cline", "tmp/cline/large-output-1-a.log"),
        ("cline", "tmp/cline-command-0a1b/output.log"),
        ("kilo-code", ".local/state/kilo/prompt-history.jsonl"),
        ("claude-code", ".cache/claude-cli-nodejs/-srv-shop/mcp-logs-pay/1.jsonl"),
        ("claude-code", ".claude/jobs/1/state.json"),
        ("claude-code", ".claude/teams/shop/inboxes/lead.json"),
        ("codex", ".codex/attachments/1/pasted-text.txt"),
        ("openclaude", ".openclaude/agent-memory/tester/MEMORY.md"),
        ("openclaude", "shop/.openclaude/agent-memory/tester/MEMORY.md"),
        ("openclaude", "shop/.openclaude/agent-memory-local/tester/MEMORY.md"),
        ("visual-studio-copilot", "tmp/VSGitHubCopilotLogs/traces/0a1b_VSGitHubCopilot_traces.jsonl"),
        ("qwenpaw", ".copaw/workspaces/default/sessions/1.json"),
        (
            "kimi-work",
            "Library/Application Support/kimi-desktop/daimon-share/daimon/runtime/kimi-code/home/sessions/1/wire.jsonl",
        ),
    ];
    let mut home = Home::new();
    for variable in ["TMPDIR", "TMP"] {
        home.set(variable, "tmp");
    }
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::QUIET }.claude());
    for (seed, (_, path)) in (0..).zip(places) {
        home.write(path, json!({"text": token(seed)}).to_string());
    }
    let messages = rusqlite::Connection::open(home.prepare(".config/Devin/User/acp-messages/1.db")).unwrap();
    messages.execute("CREATE TABLE messages (position INTEGER, kind TEXT, payload TEXT)", []).unwrap();
    messages.execute("INSERT INTO messages VALUES (0, 'user_message', ?)", [token(99)]).unwrap();

    let report = home.audit(&[]);
    for (seed, (agent, path)) in (0..).zip(places) {
        assert_eq!(report.seen(&token(seed), "agent"), [agent], "{path}");
    }
    assert_eq!(report.seen(&token(99), "agent"), ["windsurf"]);
    home.redact(&[]).exits(0);
    assert_eq!(home.holders("sk_live"), [""; 0]);
}

#[test]
fn claude_codes_export_is_recognised_whatever_its_logo_and_a_mention_of_it_is_not() {
    for (first_line, is_export) in [
        (" ▐▛███▛█   Claude Code v2.1.358", true),
        ("▗ ▗   ▖ ▖  Claude Code v2.0.14", true),
        ("╭─── Claude Code v2.0.76 ───────╮", true),
        (" (o_o)   Claude Code v3.0.0-beta.1 (preview)", true),
        ("\u{FEFF}Claude Code v10.2.1\r", true),
        ("We use Claude Code v2.1.358", false),
        ("# Claude Code v2.1.358", false),
        ("Claude Code v2.1.358 adds hooks", false),
    ] {
        let home = Home::new();
        home.write("shop/chat.txt", format!("{first_line}\n\n❯ use {} now\n", token(1)));
        let output = home.run(&["audit", "shop", "--transcripts-only"]);
        assert_eq!(output.code, i32::from(is_export), "{first_line}");
    }
}

#[test]
fn a_key_in_the_name_of_an_export_is_not_printed() {
    let home = Home::new();
    let slug = token(1).replace('_', "").to_lowercase();
    let text = format!("Claude Code v2.1.358\n\n❯ Try {}\n", token(1));
    home.write(&format!("shop/2026-06-01-101500-try-{}.txt", &slug[..30]), text);
    for command in ["audit", "redact"] {
        let output = home.run(&[command, "shop"]).says("2026-06-01-101500-try-");
        assert!(!output.both().contains(&slug[8..16]), "{}", output.both());
    }
}

#[test]
fn projects_under_the_old_home_are_followed_into_its_copy() {
    let old_homes = ["/Users/bo/", "/home/bo/", "/root/", "C:\\Users\\bo\\", "/data/people/bo/"];
    for old_home in old_homes {
        let home = Home::new();
        let project = format!("{old_home}code/shop");
        home.write("copy/code/shop/.env", format!("DB_PASSWORD={}\n", password(1)));
        home.write(
            &format!("copy/{CLAUDE}"),
            Turn { project: &project, ..Turn::reading(&password(1)) }.claude(),
        );
        let report = home.audit(&["--home", "copy"]);
        assert_eq!(report.leak(&password(1))["env_file"], home.text("copy/code/shop/.env"), "{old_home}");
        assert!(!report.all("notes", "path").contains(&&*project));
    }
}

#[test]
fn a_project_that_a_copied_home_lacks_is_named_and_not_looked_for_on_this_machine() {
    let home = Home::new();
    home.write("outside/.env", format!("DB_PASSWORD={}\n", password(1)));
    home.write("copy/shop/.env", format!("DB_PASSWORD={}\n", password(1)));
    for project in ["/srv/shop", "/Users/bo/gone", "/Users/bo/../outside", &home.text("outside")] {
        home.write(&format!("copy/{CLAUDE}"), Turn { project, ..Turn::reading(&password(1)) }.claude());
        let report = home.audit(&["--home", "copy"]);
        assert_eq!((report.code, report.values()), (0, vec![]), "{project}");
        assert!(report.all("notes", "path").contains(&project), "{project}");
    }
}

fn write_old_log(home: &Home, turn: Turn<'_>) {
    let log = File::options().write(true).open(home.write(CLAUDE, turn.claude())).unwrap();
    log.set_modified(SystemTime::now() - Duration::from_secs(30 * 86_400)).unwrap();
}

#[test]
fn since_does_not_overwrite_a_guess_that_older_logs_show_to_be_unusually_common() {
    let (home, guess) = (Home::new(), password(1));
    let printed = format!("SMTP_PASSWORD={guess}\n{}", format!("{guess}\n").repeat(2500));
    write_old_log(&home, Turn::reading(&printed));
    home.write(CODEX, Turn::reading(&guess).codex());
    home.redact(&["--since", "7d"]).exits(1);
    assert_eq!(home.holders(&guess), [CLAUDE, CODEX]);
}

#[test]
fn since_finds_in_recent_files_all_that_a_full_run_does() {
    let home = Home::new();
    let (in_env, identified, only_old) = (password(1), password(2), token(3));
    home.write("shop/.env", format!("DB_PASSWORD={in_env}\n"));
    home.write("shop/.aider.chat.history.md", format!("#### use {}\n", token(4)));
    let printed = format!("SMTP_PASSWORD={identified}\n{only_old}\nlet rowLimit2 = 5;\npassword: rowLimit2");
    write_old_log(&home, Turn { project: &home.text("shop"), ..Turn::reading(&printed) });
    home.write(CODEX, Turn::reading(&format!("{in_env}\n{identified}\nrowLimit2")).codex());

    let mut recent = [in_env, identified.clone(), token(4)];
    recent.sort();
    let report = home.audit(&["--since", "7d"]);
    assert_eq!(report.values(), recent);
    assert_eq!(report.seen(&identified, "path"), [home.text(CODEX)]);
    assert_eq!(home.audit(&[]).values().len(), recent.len() + 1);

    home.redact(&["--since", "7d"]).exits(0);
    assert_eq!(home.holders("marrow-"), [CLAUDE, "shop/.env"]);
}
