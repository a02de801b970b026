//! Installing hooks, and answering each agent's events.

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::fake::{password, token};
use crate::support::logs::CLAUDE;

fn answer(home: &Home, agent: &str, name: &str, mut event: Value) -> Value {
    event["hook_event_name"] = name.into();
    event["cwd"] = home.text("shop").into();
    home.feed(&["hook", "run", "--agent", agent], event.to_string()).exits(0).json()
}

#[test]
fn installing_keeps_the_users_settings_and_uninstalling_restores_them() {
    let home = Home::new();
    let theirs = "{\n  // Mine.\n  \"theme\": \"dark\",\n  \"hooks\": {\n    \"PreToolUse\": [\n      {\"hooks\": [{\"command\": \"lint\"}]}\n    ]\n  }\n}\n";
    home.write(".claude/settings.json", theirs);
    home.write(".gemini/settings.json", "\u{FEFF}{\r\n  \"theme\": \"dark\"\r\n}\r\n");
    for folder in [".codex", ".cursor", ".config/opencode", ".pi/agent"] {
        home.prepare(&format!("{folder}/file"));
    }
    let before = home.files();
    home.run(&["hook", "install"]).exits(0).says("+ UserPromptSubmit").says("--apply");
    assert!(home.files() == before);

    home.run(&["hook", "install", "--apply"]).exits(0);
    let (installed, settings) = (home.files(), home.read(".claude/settings.json"));
    assert!(installed.len() == 6 && settings.contains("// Mine.") && settings.contains("\"lint\""));
    assert!(!home.run(&["hook", "status"]).stdout.contains("not installed"));
    home.run(&["hook", "install", "--apply"]).exits(0).says("Already installed");
    assert!(home.files() == installed);

    home.run(&["hook", "uninstall", "--apply"]).exits(0);
    assert_eq!(home.read(".claude/settings.json"), theirs);
    assert!(home.files() == before);
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    let home = Home::new();
    home.write(".claude/settings.json", "{\"theme\": ");
    home.run(&["hook", "install", "--apply"]).exits(2).says("settings.json").says("not valid JSON");
    assert_eq!(home.read(".claude/settings.json"), "{\"theme\": ");
}

#[test]
fn a_prompt_with_a_secret_is_stopped_unless_it_says_so() {
    let home = Home::new();
    let stops = [
        ("claude-code", "UserPromptSubmit", "decision", json!("block")),
        ("codex", "UserPromptSubmit", "decision", json!("block")),
        ("cursor", "beforeSubmitPrompt", "continue", json!(false)),
        ("gemini-cli", "BeforeAgent", "decision", json!("deny")),
        ("opencode", "prompt", "masked", json!("use REDACTED_STRIPE_LIVE_KEY_1")),
    ];
    for (agent, name, field, stop) in stops {
        let verdict = |prompt: String| answer(&home, agent, name, json!({"prompt": prompt}))[field] == stop;
        let prompts = [
            format!("use {}", token(1)),
            format!("use {} #allow-secrets", token(1)),
            "use the key".to_owned(),
        ];
        assert_eq!(prompts.map(verdict), [true, false, false], "{agent}");
    }
}

#[test]
fn tool_output_is_masked_with_the_projects_values_and_keeps_its_shape() {
    let home = Home::new();
    home.write("shop/.env", format!("DB_PASSWORD={}", password(1)));
    let event = json!({"tool_response": {"stdout": format!("a\n{}\n{}", password(1), token(1)), "code": 0}});
    let masked = &answer(&home, "claude-code", "PostToolUse", event.clone())["hookSpecificOutput"]["updatedToolOutput"];
    assert_eq!(
        *masked,
        json!({"stdout": "a\nREDACTED_GENERIC_PASSWORD_1\nREDACTED_STRIPE_LIVE_KEY_2", "code": 0})
    );
    for (agent, name) in [
        ("codex", "PostToolUse"),
        ("cursor", "postToolUse"),
        ("gemini-cli", "AfterTool"),
        ("pi", "after-tool"),
    ] {
        let text = answer(&home, agent, name, event.clone()).to_string();
        assert!(text.contains("REDACTED_GENERIC_PASSWORD_1") && !text.contains(&token(1)), "{agent}");
    }
    assert_eq!(answer(&home, "claude-code", "PostToolUse", json!({"tool_response": "fine"})), json!({}));
}

#[test]
fn a_marker_is_not_written_over_the_real_value() {
    let home = Home::new();
    home.write("shop/docs.md", "REDACTED_GENERIC_PASSWORD_1 is a marker");
    let is_denied = |tool: &str, path: &str, text: &str| {
        let event = json!({"tool_name": tool, "tool_input": {"file_path": path, "content": text}});
        answer(&home, "claude-code", "PreToolUse", event)["hookSpecificOutput"]["permissionDecision"]
            == "deny"
    };
    assert!(is_denied("Write", ".env", "DB_PASSWORD=REDACTED_GENERIC_PASSWORD_1"));
    assert!(is_denied("Write", ".env", "DB_PASSWORD=REDACTED_GENERIC_"));
    assert!(!is_denied("Write", "docs.md", "REDACTED_GENERIC_PASSWORD_1 is still a marker"));
    assert!(!is_denied("Write", "log.py", "REDACTED_FIELDS = []"));
    assert!(!is_denied("Grep", ".", "REDACTED_GENERIC_PASSWORD_1"));
}

#[test]
fn a_conversation_is_redacted_when_it_ends() {
    let home = Home::with_output(&token(1));
    home.write(".claude/projects/-srv-shop/c1/tool-results/1.txt", token(1));
    home.write(".claude/projects/-srv-shop/c9.jsonl", token(1));
    answer(&home, "claude-code", "SessionEnd", json!({"transcript_path": home.text(CLAUDE)}));
    assert_eq!(home.holders(&token(1)), [".claude/projects/-srv-shop/c9.jsonl"]);
}

#[test]
fn a_hook_that_fails_lets_the_agent_go_on_and_says_so() {
    let home = Home::new();
    let run = ["hook", "run", "--agent", "claude-code"];
    home.feed(&run, "not JSON").exits(0).says("nothing was checked");
    home.feed(&run, r#"{"hook_event_name": "Unheard"}"#).exits(0).says("unknown kind");
    home.feed(&["hook", "run", "--unheard"], "{}").exits(0).says("nothing was checked");
    home.write(".config/agentlogs/config.toml", "broken");
    home.feed(&run, "{}").exits(0).says("config.toml");
}
