//! Installing hooks, and answering each agent's events.

use serde_json::{Value, json};

use crate::support::fake::{password, token};
use crate::support::logs::{CLAUDE, CODEX, Turn, lines};
use crate::support::{Home, Output};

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

#[test]
fn a_prompt_that_mentions_a_file_with_a_secret_is_stopped() {
    let home = Home::new();
    home.write("shop/.env", format!("DB_PASSWORD={}", password(1)));
    home.write("shop/my notes.md", format!("log in with {}", password(1)));
    home.write("shop/main.py", "print(1)");
    let reason = |prompt: &str| {
        answer(&home, "claude-code", "UserPromptSubmit", json!({"prompt": prompt}))["reason"].take()
    };
    for prompt in ["what is wrong in @.env?", "see @\"my notes.md\"", "@~/shop/.env#L1"] {
        assert!(reason(prompt).as_str().unwrap().contains("which holds a secret"), "{prompt}");
    }
    for prompt in ["explain @main.py", "@.env #allow-secrets", "ask @missing about .env"] {
        assert!(reason(prompt).is_null(), "{prompt}");
    }
}

#[test]
fn a_failed_command_stops_the_turn_and_its_key_is_noted() {
    let (home, output) = (Home::new(), format!("Exit code 1\nSTRIPE_KEY={}", token(1)));
    let said = answer(&home, "claude-code", "PostToolUseFailure", json!({"error": output}))["systemMessage"]
        .to_string();
    let noted = home.audit(&[]).list("removed")[0].clone();
    assert!(
        said.contains(noted["id"].as_str().unwrap())
            && !said.contains(&token(1))
            && noted["has_only_passed"] == true
    );
    let batch = |output: &str| json!({"tool_calls": [{"tool_response": "fine"}, {"tool_response": output}]});
    assert_eq!(answer(&home, "claude-code", "PostToolBatch", batch(&output))["continue"], false);
    assert_eq!(answer(&home, "claude-code", "PostToolBatch", batch("REDACTED_STRIPE_LIVE_KEY_1")), json!({}));

    home.write(CLAUDE, Turn::reading(&output).claude());
    let report = home.audit(&[]);
    assert!(report.list("removed").is_empty() && report.leak(&token(1)).get("removed_at").is_none());
}

#[test]
fn shell_output_stops_the_next_prompt_until_it_is_sent_and_then_the_user_is_told() {
    let home = Home::new();
    let record = |kind: &str, content: String| json!({"type": kind, "message": {"content": content}});
    let mut records = vec![record("user", format!("<bash-stdout>{}</bash-stdout>", token(1)))];
    let ask = |records: &[Value], name: &str| {
        home.write(CLAUDE, lines(records.to_vec()));
        answer(&home, "claude-code", name, json!({"prompt": "go on", "transcript_path": home.text(CLAUDE)}))
    };
    assert_eq!(ask(&records, "UserPromptSubmit")["decision"], "block");
    records.push(record("assistant", "I see.".to_owned()));
    assert_eq!(ask(&records, "UserPromptSubmit"), json!({}));
    assert!(ask(&records, "Stop")["systemMessage"].as_str().unwrap().contains("has gone to the model"));
    records.push(record("user", "thanks".to_owned()));
    assert_eq!(ask(&records, "Stop"), json!({}));
}

#[test]
fn an_answer_changes_nothing_but_the_secret() {
    let output = |text: &str| {
        format!(r#"{{"id":12345678901234567890123,"x":1.50,"big":1e999,"out":"{text} \ud83d"}}"#)
    };
    let event =
        format!("\u{FEFF}{{\"hook_event_name\":\"PostToolUse\",\"tool_response\":{}}}", output(&token(1)));
    Home::new()
        .feed(&["hook", "run", "--agent", "claude-code"], event)
        .says(&output("REDACTED_STRIPE_LIVE_KEY_1"));
}

#[test]
fn cursor_is_always_answered_in_its_own_terms() {
    let home = Home::new();
    home.write("shop/.env", format!("DB_PASSWORD={}", password(1)));
    let ask = |agent: &str, name: &str| {
        let event = json!({"hook_event_name": name, "cursor_version": "3", "cwd": "", "workspace_roots": [home.text("shop")],
                           "content": password(1), "tool_name": "Shell", "tool_output": json!({"output": token(1)}).to_string()});
        home.feed(&["hook", "run", "--agent", agent], event.to_string()).exits(0).json()
    };
    assert_eq!(
        ["cursor", "claude-code"].map(|agent| ask(agent, "preToolUse")),
        [(); 2].map(|()| json!({"permission": "allow"}))
    );
    assert_eq!(ask("cursor", "beforeReadFile")["permission"], "deny");
    assert!(ask("cursor", "postToolUse")["additional_context"].as_str().unwrap().contains("Revoke"));
    assert_eq!(home.audit(&[]).list("removed")[0]["sent"], true);
    home.write(".config/agentlogs/config.toml", "broken");
    let answer = ask("cursor", "beforeReadFile");
    assert!(
        answer["permission"] == "allow"
            && answer["user_message"].is_string()
            && answer.get("systemMessage").is_none()
    );
}

#[test]
fn input_past_the_limit_is_refused() {
    let (home, long) = (Home::new(), "a".repeat(33 << 20));
    home.feed(&["hook", "run", "--agent", "codex"], format!("{{\"prompt\":\"{long}"))
        .exits(0)
        .says("limit of 32 MB");
    home.feed(&["audit", "--ask-value"], long).exits(2).says("limit of 4 MB");
}

#[test]
fn another_tool_s_hooks_and_a_linked_file_stay() {
    let home = Home::new();
    let commands =
        ["other hook run --agent claude-code", "./guard && agentlogs hook run --agent claude-code"];
    let theirs =
        json!({"hooks": {"PreToolUse": [{"hooks": commands.map(|command| json!({"command": command}))}]}});
    home.write(".claude/settings.json", theirs.to_string());
    std::fs::hard_link(home.write("dotfiles/hooks.json", "{}"), home.prepare(".codex/hooks.json")).unwrap();
    home.run(&["hook", "install", "--apply"]).exits(0);
    assert!(home.read("dotfiles/hooks.json").contains("hook run"));
    home.run(&["hook", "uninstall", "--apply"]).exits(0);
    assert_eq!(serde_json::from_str::<Value>(&home.read(".claude/settings.json")).unwrap(), theirs);
    assert_eq!([".codex/hooks.json", "dotfiles/hooks.json"].map(|path| home.read(path)), ["{}"; 2]);
}

#[test]
fn status_says_why_hooks_cannot_work() {
    let home = Home::new();
    let check = |agent: &str| home.run(&["hook", "status", "--check", "--agent", agent]);
    check("pi").exits(0);
    for (agent, file) in
        [("pi", ".pi/agent/extensions/agentlogs.js"), ("claude-code", ".claude/settings.json")]
    {
        home.prepare(file);
        check(agent).exits(1).says("not installed");
        home.run(&["hook", "install", "--agent", agent, "--apply"]).exits(0);
        check(agent).exits(0);
        let folder =
            std::path::Path::new(env!("CARGO_BIN_EXE_agentlogs")).parent().unwrap().file_name().unwrap();
        home.write(file, home.read(file).replace(folder.to_str().unwrap(), "moved"));
        check(agent).exits(1).says("is gone");
    }
    home.run(&["hook", "install", "--agent", "codex", "--apply"]).exits(0);
    check("codex").exits(1).says("has not trusted");
    home.run(&["hook", "status"]).exits(0);
}

#[test]
fn hooks_that_an_earlier_version_installed_work_and_can_be_renewed() {
    let home = Home::new();
    let program = std::path::absolute(env!("CARGO_BIN_EXE_agentlogs")).unwrap();
    let command = format!("'{}' hook run --agent claude-code", program.display());
    let entry = json!([{"hooks": [{"type": "command", "command": command, "timeout": 30}]}]);
    let hooks = json!({"hooks": {"UserPromptSubmit": entry, "PreToolUse": entry, "PostToolUse": entry}});
    home.write(".claude/settings.json", hooks.to_string());
    home.run(&["hook", "status", "--check"]).exits(0).says("install them again");
    home.run(&["hook", "install", "--apply"]).exits(0);
    assert_eq!(home.read(".claude/settings.json").matches("hook run").count(), 6);
}

#[test]
fn with_a_large_shared_file_the_transcript_goes_first_and_then_that_file() {
    let home = Home::new();
    home.write("shop/.env", format!("DB_PASSWORD={}\n", password(1)));
    home.make_old("shop/.env");
    let other = home
        .write("shop/.aider.chat.history.md", format!("# aider chat started at 2026\n#### {}\n", token(2)));
    let output = format!("{} DB_PASSWORD={}", token(1), password(1));
    home.write(CODEX, Turn { project: &home.text("shop"), ..Turn::reading(&output) }.codex());
    let padding = lines([json!({"text": " ".repeat(1 << 20)})]).repeat(33);
    home.write(
        ".codex/history.jsonl",
        padding + &lines([json!({"text": format!("log in with {}", password(1))})]),
    );

    let event = json!({"hook_event_name": "SessionEnd", "transcript_path": home.text(CODEX)}).to_string();
    Output::of(&mut home.command(&["hook", "run", "--agent", "codex", "--detached"]), event.as_bytes())
        .exits(0);
    assert!(home.holders(&token(1)).is_empty() && home.holders(&password(1)) == ["shop/.env"]);
    assert!(std::fs::read_to_string(other).unwrap().contains(&token(2)));
}

#[test]
fn harden_adds_the_agent_s_own_rules_against_env_only_when_asked() {
    let home = Home::new();
    let settings = "{\n  // Mine.\n  \"permissions\": {\"deny\": [\"Bash(rm *)\"]}\n}\n";
    home.write(".claude/settings.json", settings);
    home.run(&["harden", "--apply"]).exits(0);
    assert_eq!(home.read(".claude/settings.json"), settings);
    home.run(&["harden", "--deny-env", "--apply"]).exits(0).says("permissions.deny");
    assert!(
        ["// Mine.", "Bash(rm *)", "Read(//**/.env)"]
            .iter()
            .all(|part| home.read(".claude/settings.json").contains(part))
    );
    home.run(&["harden", "--deny-env"]).says("Nothing to change");
}
