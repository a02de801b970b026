//! Logs that are not in an agent's usual place or form.

use serde_json::json;

use crate::support::fake::{self, token};
use crate::support::logs::{CLAUDE, Turn, lines};
use crate::support::{Home, Report};

fn home_with_project() -> Home {
    let home = Home::new();
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::QUIET }.claude());
    home
}

#[test]
fn a_second_profile_is_read_and_what_else_has_such_a_name_is_not() {
    let home = Home::new();
    let logs = [
        ".codex-work/sessions/a.jsonl",
        ".openclaw-work/agents/a/sessions/a.jsonl",
        ".cc-mirror/a/config/projects/p/a.jsonl",
    ];
    for path in logs.into_iter().chain([".codex-tool/notes.txt"]) {
        home.write(path, lines([json!({"text": token(1)})]));
    }
    assert_eq!(home.audit(&[]).leak(&token(1))["files"], logs.len());
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no file modes")]
fn a_project_s_settings_are_read_and_are_no_exposure_until_they_hold_a_leak() {
    let home = home_with_project();
    home.unlock();
    let is_exposed =
        |report: &Report| report.all("exposures", "path").iter().any(|path| path.contains("/shop/"));
    home.write("shop/.claude/settings.json", json!({"env": {"KEY": token(1)}}).to_string());
    assert!(home.audit(&[]).values().is_empty() && !is_exposed(&home.audit(&[])));

    home.write(
        "shop/.claude/settings.local.json",
        json!({"allow": [format!("Bash(KEY={} ls)", token(1))]}).to_string(),
    );
    let report = home.audit(&[]);
    assert_eq!(report.seen(&token(1), "path"), [home.text("shop/.claude/settings.local.json")]);
    assert!(is_exposed(&report));
}

#[test]
fn a_committed_mcp_file_still_fails_a_gate() {
    let home = Home::new();
    home.write("shop/.vscode/mcp.json", json!({"servers": {"a": {"env": {"KEY": token(1)}}}}).to_string());
    home.run(&["audit", "shop"]).exits(1);
}

#[test]
fn exported_chats_are_recognised_and_their_speakers_labelled() {
    let home = home_with_project();
    let turns =
        |user: &str, agent: &str| format!("{user}first\n{}\n\n{agent}second\n{}\n", token(1), token(2));
    let chats = [
        ("2026-06-01-101500-deploy.txt", format!(" ▐▛███▜▌   Claude Code v2.1.0\n\n{}", turns("> ", "● "))),
        (
            "cursor_deploy.md",
            format!(
                "# Deploy\n_Exported on 6/1/2026 from Cursor (2.1)_\n{}",
                turns("**User**\n", "**Cursor**\n")
            ),
        ),
        (".specstory/history/a.md", turns("_**User (2026-06-01)**_\n", "_**Agent (model)**_\n")),
    ];
    for (name, text) in &chats {
        home.write(&format!("shop/{name}"), text);
    }
    home.write("shop/2026-06-01-notes.txt", format!("On Claude Code v2: {}", token(3)));
    for report in [home.audit(&[]), home.audit(&["shop", "--transcripts-only"])] {
        assert_eq!((report.values().len(), report.copies(&token(1)).len()), (2, 3));
        assert_eq!(
            [report.seen(&token(1), "origin"), report.seen(&token(2), "origin")],
            [["user"], ["assistant"]]
        );
    }
    assert_eq!(home.audit(&["shop"]).values().len(), 3);
}

#[test]
fn a_record_of_any_size_is_labelled() {
    let filler = "a \"quoted\" {line}, of output\n".repeat(40_000);
    let home = Home::with_output(&format!("{}\n{filler}{}\n{filler}{}", token(1), token(2), token(3)));
    let report = home.audit(&[]);
    for seed in 1..=3 {
        let seen = ["origin", "command"].map(|field| report.seen(&token(seed), field));
        assert_eq!(seen, [["tool_output"], ["cat .env"]], "{seed}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn a_packed_snapshot_is_read_with_either_hash() {
    for format in ["sha1", "sha256"] {
        let (home, repository) = (Home::new(), ".local/share/opencode/snapshot/x");
        home.write("work/.env.local", token(1));
        let places = ["--git-dir", repository, "--work-tree", "work"];
        home.prepare(&format!("{repository}/config"));
        home.git("", &["init", "--bare", "--object-format", format, repository]);
        for action in [&["add", "."][..], &["commit", "-m", "x"], &["repack", "-ad"]] {
            home.git("", &[&places, action].concat());
        }
        assert_eq!(home.audit(&[]).values(), [token(1)], "{format}");
    }
}

#[test]
fn standard_input_is_audited_and_nothing_is_written() {
    let home = Home::with_output(&token(2));
    let (before, log) = (home.files(), Turn::reading(&token(1)).claude());
    for input in [log.clone().into_bytes(), fake::gzip(&log), fake::utf16(&token(1))] {
        let report = Report::of(&home.feed(&["audit", "-", "--format", "json", "--reveal"], input));
        assert_eq!((report.code, report.values()), (1, vec![&*token(1)]));
        assert_eq!(report.seen(&token(1), "path"), ["(standard input)"]);
    }
    home.feed(&["audit", "-"], &log).says("agentlogs filter");
    home.feed(&["audit", "-"], "nothing").exits(0);
    home.feed(&["audit", "-"], &fake::gzip("nothing ".repeat(99))[..20]).exits(3);
    home.feed(&["audit", "-", "--ask-value"], "nothing").exits(2);
    assert_eq!(home.files(), before);
}
