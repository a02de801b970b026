//! Finding each agent's stores, and labelling what is in them.

use serde_json::json;

use crate::support::Home;
use crate::support::fake::{self, token};
use crate::support::logs::{CLAUDE, CODEX, CURSOR_EDITOR, Turn, lines};

#[test]
fn every_main_agent_labels_every_kind_of_record() {
    let (home, keys) = (Home::new(), [1, 2, 3, 4, 5].map(token));
    let [prompt, thinking, command, output, answer] = keys.each_ref().map(String::as_str);
    Turn { prompt, thinking, command, output, answer, ..Turn::QUIET }.everywhere(&home);
    let report = home.audit(&[]);
    for (key, origin) in keys.iter().zip(["user", "thinking", "tool_input", "tool_output", "assistant"]) {
        let labelled = report.copies(key).iter().filter(|copy| copy["origin"] == origin);
        assert!(
            labelled.clone().all(|copy| copy["tool"].is_string() == origin.starts_with("tool")),
            "{origin}"
        );
        assert_eq!(labelled.count(), 8, "{:#}", report.leak(key));
    }
}

#[test]
fn side_stores_and_every_systems_layout_are_read() {
    let places = [
        ("claude-code", "user", ".claude/history.jsonl"),
        ("claude-code", "user", ".claude/paste-cache/1f.txt"),
        ("claude-code", "tool_output", ".claude/projects/-srv/c1/tool-results/t.txt"),
        ("claude-code", "other", ".claude/projects/-srv/c1/subagents/agent-1.jsonl"),
        ("claude-code", "other", ".claude/shell-snapshots/bash.sh"),
        ("claude-code", "other", ".claude/debug/c1.txt"),
        ("claude-code", "other", ".claude/unheard-of/file"),
        ("claude-code", "snapshot", ".claude/file-history/c1/9a@v1"),
        ("codex", "other", ".codex/archived_sessions/rollout.jsonl"),
        ("opencode", "tool_output", ".local/share/opencode/tool-output/tool_1"),
        ("opencode", "user", ".local/state/opencode/prompt-history.jsonl"),
        ("amp", "snapshot", ".amp/file-changes/T-1/change"),
        ("cursor", "tool_output", ".cursor/projects/shop/terminals/1.txt"),
        ("gemini-cli", "user", ".gemini/tmp/shop/logs.json"),
        ("cline", "other", ".config/Code/User/globalStorage/saoudrizwan.claude-dev/tasks/1/a.json"),
        (
            "cline",
            "other",
            "Library/Application Support/Windsurf/User/globalStorage/saoudrizwan.claude-dev/tasks/1/a.json",
        ),
        (
            "cline",
            "other",
            "AppData/Roaming/VSCodium/User/profiles/4f/globalStorage/saoudrizwan.claude-dev/tasks/1/a.json",
        ),
        ("cline", "other", ".vscode-server/data/User/globalStorage/saoudrizwan.claude-dev/tasks/1/a.json"),
    ];
    let home = Home::new();
    (0..).zip(places).for_each(|(seed, (.., path))| drop(home.write(path, token(seed))));
    let report = home.audit(&[]);
    for (seed, (agent, origin, path)) in (0..).zip(places) {
        assert_eq!(
            [report.seen(&token(seed), "agent"), report.seen(&token(seed), "origin")],
            [[agent], [origin]],
            "{path}"
        );
    }
}

#[test]
fn a_relocated_store_is_read_and_so_is_the_default_one() {
    let moves = [
        ("CLAUDE_CONFIG_DIR", "projects/p/c.jsonl"),
        ("CODEX_HOME", "sessions/c.jsonl"),
        ("PI_CODING_AGENT_DIR", "sessions/p/c.jsonl"),
        ("XDG_DATA_HOME", "amp/threads/T-1.json"),
        ("CURSOR_CONFIG_DIR", "prompt_history.json"),
    ];
    let mut home = Home::with_output(&token(99));
    for (seed, (variable, file)) in (0..).zip(moves) {
        home.write(&format!("moved/{seed}/{file}"), token(seed));
        home.set(variable, &format!("moved/{seed}"));
    }
    assert_eq!(home.audit(&[]).values().len(), moves.len() + 1);
    home.run(&["stores"]).exits(0).says("CODEX_HOME").says("~/moved/1");
}

#[test]
fn installed_programs_and_credentials_are_not_leaks() {
    let home = Home::new();
    for path in [".claude/plugins/p/test.js", ".cursor/extensions/e/keys.json", ".codex/worktrees/w/test.py"]
    {
        home.write(path, token(1));
    }
    home.write(".codex/auth.json", json!({"OPENAI_API_KEY": token(2)}).to_string());
    home.write(".claude/settings.json", json!({"env": {"STRIPE_KEY": token(3)}}).to_string());
    let editor = Turn::QUIET.cursor_editor(&home.prepare(CURSOR_EDITOR));
    editor.execute("INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', ?)", [token(4)]).unwrap();
    let report = home.audit(&[]);
    assert_eq!((report.code, report.values()), (0, vec![]));
}

#[test]
fn second_tier_agents_are_labelled_and_redacted() {
    type Layout = fn(&str, &str) -> String;
    let agents: [(&str, &str, Layout); 6] = [
        ("gemini-cli", ".gemini/tmp/shop/chats/session-1.jsonl", |said, printed| {
            let call = json!({"id": "c", "name": "run_shell_command", "result": [{"functionResponse": {"response": {"output": printed}}}]});
            lines([
                json!({"type": "user", "content": [{"text": said}]}),
                json!({"type": "gemini", "toolCalls": [call]}),
            ])
        }),
        ("qwen-code", ".qwen/projects/-srv/chats/1.jsonl", |said, printed| {
            let part = json!({"functionResponse": {"name": "read_file", "response": {"output": printed}}});
            lines([
                json!({"type": "user", "message": {"parts": [{"text": said}]}}),
                json!({"type": "tool_result", "message": {"parts": [part]}}),
            ])
        }),
        ("copilot-cli", ".copilot/session-state/1/events.jsonl", |said, printed| {
            lines([
                json!({"type": "user.message", "data": {"content": said}}),
                json!({"type": "tool.execution_complete", "data": {"result": {"content": printed}}}),
            ])
        }),
        ("continue", ".continue/sessions/1.json", |said, printed| {
            json!({"history": [{"message": {"role": "user", "content": said}}, {"message": {"role": "tool", "content": printed}}]}).to_string()
        }),
        ("droid", ".factory/sessions/-srv/1.jsonl", |said, printed| {
            Turn { prompt: said, output: printed, ..Turn::QUIET }.claude()
        }),
        ("aider", "shop/.aider.chat.history.md", |said, printed| {
            format!("# aider chat started at 2026-06-01 12:00:00\n\n#### {said}\n\n> {printed}\n")
        }),
    ];
    let home = Home::new();
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::QUIET }.claude());
    for (seed, (_, path, layout)) in (0..).zip(agents) {
        home.write(path, layout(&token(seed), &token(100 + seed)));
    }
    let report = home.audit(&[]);
    for (seed, (agent, ..)) in (0..).zip(agents) {
        assert_eq!(report.seen(&token(seed), "agent"), [agent]);
        assert_eq!(
            [seed, 100 + seed].map(|seed| report.seen(&token(seed), "origin")),
            [["user"], ["tool_output"]],
            "{agent}"
        );
    }
    home.redact(&[]).exits(0);
    assert_eq!(home.holders("sk_live"), [""; 0]);
}

#[test]
fn a_copied_transcript_is_recognised_by_its_content() {
    let (home, key) = (Home::new(), token(1));
    let turn = Turn::reading(&key);
    home.write("out/a.txt", turn.claude());
    home.write("out/b", fake::zstd(turn.codex()));
    home.write("out/c.log", turn.pi());
    home.write("out/d.bak", turn.amp());
    turn.opencode(&home.path("out/e.data"));
    assert_eq!(
        home.audit(&["out", "--transcripts-only"]).seen(&key, "agent"),
        ["amp", "claude-code", "codex", "opencode", "pi"]
    );
}

#[test]
fn an_encrypted_store_is_a_note() {
    let home = Home::new();
    home.write(".codeium/windsurf/cascade/1.pb", fake::noise(1, 300));
    home.write(CODEX, Turn::QUIET.codex());
    home.run(&["audit"]).exits(0).says("encrypts");
}

#[test]
fn the_table_in_the_docs_is_the_catalog() {
    let table = Home::new().run(&["stores", "--all"]).exits(0).stdout;
    assert!(table.lines().count() > 60);
    assert!(
        include_str!("../../docs/agents.md").ends_with(&table),
        "put the output of `agentlogs stores --all` at the end of docs/agents.md"
    );
}
