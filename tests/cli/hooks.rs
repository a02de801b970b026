//! Answering each agent's events.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::fake::{password, token};
use crate::support::hooks::{answer, ids_in, without_tags};
use crate::support::logs::{CLAUDE, CODEX, Turn, lines};
use crate::support::{Home, Output};

#[test]
fn a_prompt_with_a_secret_is_stopped_unless_it_says_so() {
    let home = Home::new();
    let stops = [
        ("claude-code", "UserPromptSubmit", "decision", json!("block")),
        ("codex", "UserPromptSubmit", "decision", json!("block")),
        ("cursor", "beforeSubmitPrompt", "continue", json!(false)),
        ("gemini-cli", "BeforeAgent", "decision", json!("deny")),
        ("openclaude", "UserPromptSubmit", "decision", json!("block")),
        ("qwen-code", "UserPromptSubmit", "decision", json!("block")),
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
        without_tags(&masked.to_string()),
        json!({"stdout": "a\nREDACTED_GENERIC_PASSWORD_TAG\nREDACTED_STRIPE_LIVE_KEY_TAG", "code": 0})
            .to_string()
    );
    for (agent, name) in [
        ("codex", "PostToolUse"),
        ("cursor", "postToolUse"),
        ("gemini-cli", "AfterTool"),
        ("amp", "after-tool"),
        ("pi", "after-tool"),
    ] {
        let text = answer(&home, agent, name, event.clone()).to_string();
        assert!(text.contains("REDACTED_GENERIC_PASSWORD_") && !text.contains(&token(1)), "{agent}");
    }
    assert_eq!(answer(&home, "claude-code", "PostToolUse", json!({"tool_response": "fine"})), json!({}));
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
    let said = Home::new().feed(&["hook", "run", "--agent", "claude-code"], event).stdout;
    assert!(without_tags(&said).contains(&output("REDACTED_STRIPE_LIVE_KEY_TAG")), "{said}");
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
fn a_prompt_is_masked_or_reported_where_it_cannot_be_stopped() {
    let home = Home::new();
    let prompt = json!({"prompt": format!("use {}", token(1))});
    for (agent, name, field) in
        [("opencode", "prompt", "masked"), ("copilot-cli", "UserPromptSubmit", "modifiedPrompt")]
    {
        let masked = answer(&home, agent, name, prompt.clone())[field].take();
        assert_eq!(without_tags(masked.as_str().unwrap()), "use REDACTED_STRIPE_LIVE_KEY_TAG");
        assert_eq!(
            answer(&home, agent, name, json!({"prompt": format!("{} #allow-secrets", token(1))})),
            json!({})
        );
    }
    assert!(answer(&home, "pi", "prompt", prompt.clone())["reason"].as_str().unwrap().contains("in .env"));
    assert!(home.audit(&[]).json["removed"].as_array().is_none_or(Vec::is_empty));
    assert!(
        answer(&home, "amp", "prompt", prompt)["systemMessage"].to_string().contains("gone to the model")
    );
    assert_eq!(home.audit(&[]).list("removed")[0]["sent"], true);
}

#[test]
fn only_a_secret_that_is_sure_halts_a_turn_and_its_id_can_be_allowed() {
    let home = Home::new();
    home.write("shop/.env", format!("DB_PASSWORD={}", password(1)));
    let halt = |command: &str, output: &str| {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output});
        answer(&home, "claude-code", "PostToolBatch", json!({"tool_calls": [call]}))["stopReason"].take()
    };
    let guess = format!("Exit code 1\nlogin(password=\"{}\")", password(2));
    assert!(halt("pytest", &guess).is_null());
    let told = answer(&home, "claude-code", "PostToolUseFailure", json!({"error": guess})).to_string();
    assert!(told.contains("has gone to the model"), "{told}");

    let sure = [
        ("pytest", token(1)),
        ("pytest", format!("as {}", password(1))),
        ("printenv ERP_PASSWORD", password(3)),
    ];
    for (command, output) in sure {
        let reason = halt(command, &output);
        let reason = reason.as_str().expect(&output);
        home.run(&["allow", ids_in(reason)[0]]).exits(0);
        assert!(reason.contains("agentlogs allow") && halt(command, &output).is_null(), "{reason}");
    }
}

#[test]
fn in_a_session_with_the_mod_nothing_is_halted_or_noted() {
    let home = Home::new();
    home.write("shop/keys.txt", token(1));
    let events = [
        json!({"hook_event_name": "PostToolUseFailure", "error": token(1)}),
        json!({"hook_event_name": "PostToolBatch", "tool_calls": [{"tool_response": token(1)}]}),
        json!({"hook_event_name": "UserPromptSubmit", "prompt": "see @shop/keys.txt"}),
    ];
    for (session, is_left_to_mod) in [("s1", true), ("another", false)] {
        for mut event in events.clone() {
            event["session_id"] = session.into();
            let mut hook = home.command(&["hook", "run", "--agent", "claude-code"]);
            let said =
                Output::of(hook.env("AGENTLOGS_MOD_SESSION", "s1"), event.to_string().as_bytes()).json();
            assert_eq!(said == json!({}), is_left_to_mod, "{event}");
        }
    }
}

#[test]
fn what_codex_lets_through_without_an_event_is_told_at_the_next_one() {
    let home = Home::new();
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let said = |role: &str, text: &str| {
        item(json!({"role": role, "content": [{"type": "input_text", "text": text}]}))
    };
    let call =
        item(json!({"type": "function_call", "name": "exec_command", "arguments": "{\"cmd\":\"./serve\"}"}));
    let output =
        item(json!({"type": "function_call_output", "output": format!("listening with {}", token(1))}));
    let ask = |records: &[Value], name: &str| {
        home.write(CODEX, lines(records.to_vec()));
        let event = json!({"prompt": "go on", "tool_response": "fine", "transcript_path": home.text(CODEX)});
        answer(&home, "codex", name, event).to_string()
    };
    let mut records = vec![said("user", "start it"), call.clone(), output, call];
    assert!(ask(&records, "PostToolUse").contains("has gone to the model"));
    records.push(said("assistant", "It runs."));
    assert!(ask(&records, "Stop").contains("has gone to the model"));
    records.extend([said("user", &format!("use {} #allow-secrets", token(2))), said("assistant", "I will.")]);
    assert_eq!(ask(&records, "Stop"), "{}");
    records.push(said("user", &format!("<user_shell_command>\n{} #allow-secrets", token(3))));
    assert!(ask(&records, "UserPromptSubmit").contains("stopped this prompt"));
}

#[test]
fn gemini_s_request_is_masked_but_for_the_model_s_words_and_a_prompt_that_says_so() {
    let shell = format!("I ran the following shell command: cat a\n{} #allow-secrets", token(1));
    let home = Home::new();
    let log = home.write("chat.jsonl", lines([json!({"type": "user", "content": [{"text": shell}]})]));
    let prompt = json!({"prompt": "go on", "transcript_path": log});
    assert_eq!(answer(&home, "gemini-cli", "BeforeAgent", prompt), json!({}));
    let texts = [("user", shell), ("model", token(2)), ("user", format!("{} #allow-secrets", token(3)))];
    let messages = texts.map(|(role, content)| json!({"role": role, "content": content}));
    let said = answer(&home, "gemini-cli", "BeforeModel", json!({"llm_request": {"messages": messages}}));
    let new = said["hookSpecificOutput"]["llm_request"]["messages"].as_array().unwrap();
    assert!(new[0].to_string().contains("REDACTED_") && new[1..] == messages[1..]);
}

#[test]
fn qwen_code_s_last_result_is_masked_and_the_others_are_noted() {
    let home = Home::new();
    let calls = [1, 2].map(|seed| json!({"tool_response": {"error": token(seed)}}));
    let said = answer(&home, "qwen-code", "PostToolBatch", json!({"tool_calls": calls})).to_string();
    assert!(said.contains("REDACTED_") && !said.contains(&token(2)));
    assert_eq!(home.audit(&[]).list("removed").len(), 1);
}

#[test]
fn output_that_an_agent_does_not_let_change_is_noted() {
    let events = [
        ("cursor", "postToolUseFailure", "error_message"),
        ("cursor", "beforeReadFile", "content"),
        ("copilot-cli", "PostToolUseFailure", "error"),
        ("openclaude", "PostToolUse", "tool_response"),
    ];
    for (agent, name, field) in events {
        let home = Home::new();
        let said = answer(&home, agent, name, json!({field: format!("login(password=\"{}\")", password(1))}));
        assert!(said["permission"] != "deny" && home.audit(&[]).list("removed")[0]["sent"] == true, "{name}");
    }
}

#[test]
#[cfg_attr(
    windows,
    ignore = "there the caller waits for the second process too, and so cannot write in between"
)]
fn what_copilot_writes_after_its_last_event_is_redacted_too() {
    let home = Home::new();
    let log = ".copilot/session-state/s1/events.jsonl";
    home.write(log, lines([json!({"text": "hello"})]));
    answer(&home, "copilot-cli", "SessionEnd", json!({"session_id": "s1"}));
    home.write(log, lines([json!({"text": "hello"}), json!({"text": token(1)})]));
    let deadline = Instant::now() + Duration::from_secs(120);
    while home.read(log).contains(&token(1)) {
        assert!(Instant::now() < deadline, "the key is still in the log");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn copilot_s_conversation_is_found_by_its_id_when_it_ends() {
    let home = Home::new();
    let [ended, other] = ["s1", "s2"].map(|id| format!(".copilot/session-state/{id}/events.jsonl"));
    for log in [&ended, &other] {
        home.write(log, lines([json!({"type": "user.message", "data": {"content": token(1)}})]));
    }
    answer(&home, "copilot-cli", "SessionEnd", json!({"session_id": ".."}));
    answer(&home, "copilot-cli", "SessionEnd", json!({"session_id": "s1"}));
    assert_eq!(home.holders(&token(1)), [other]);
}

#[test]
fn a_password_that_was_masked_for_copilot_is_still_found_in_its_log() {
    let (home, log) = (Home::new(), ".copilot/session-state/s1/events.jsonl");
    let call =
        json!({"toolCallId": "t1", "toolName": "bash", "arguments": {"command": "printenv DB_PASSWORD"}});
    let result = json!({"content": "REDACTED_GENERIC_PASSWORD_4821730956", "detailedContent": password(1)});
    let start = json!({"type": "tool.execution_start", "data": call});
    let end = json!({"type": "tool.execution_complete", "data": {"toolCallId": "t1", "result": result}});
    home.write(log, lines([start, end]));
    assert_eq!(home.audit(&[]).values(), [password(1)]);
}
