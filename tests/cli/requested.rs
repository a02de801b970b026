//! A value that stands alone is a secret if a command, a tool call or a question asked for one.

use std::io::Write;

use serde_json::{Value, json};

use crate::calls::with_gap;
use crate::support::Home;
use crate::support::fake::random;
use crate::support::logs::{AMP, CLAUDE, CODEX, CURSOR_CLI, CURSOR_EDITOR, OPENCODE, PI, TIME, Turn, lines};
use crate::support::watcher::Watcher;

const ASKING: &str = "printenv DB_PASSWORD";
const QUESTION: &str = "The login failed. What is the database password?";

fn printing<'a>(command: &'a str, output: &'a str) -> Turn<'a> {
    Turn { command, output, ..Turn::QUIET }
}

fn hook(home: &Home, agent: &str, name: &str, mut event: Value) -> Value {
    event["hook_event_name"] = name.into();
    home.feed(&["hook", "run", "--agent", agent], event.to_string()).exits(0).json()
}

#[test]
fn an_app_password_is_a_value_although_it_has_spaces() {
    let home = Home::new();
    home.write(CLAUDE, printing(ASKING, "qzkx wvjb hfgp tlmr\n").claude());
    home.write(CODEX, printing(ASKING, "that file does lack data\n").codex());
    assert_eq!(home.audit(&[]).values(), ["qzkx wvjb hfgp tlmr"]);
}

#[test]
fn in_every_agent_it_is_found_and_goes_with_its_other_copies() {
    let home = Home::new();
    let values: Vec<String> = (0..11).map(|seed| random(seed, 20)).collect();
    let turn = |number: usize| printing(ASKING, &values[number]);
    home.write(CLAUDE, Turn { answer: &format!("I log in with {}.", values[0]), ..turn(0) }.claude());
    home.write(CODEX, turn(1).codex());
    home.write(PI, turn(2).pi());
    home.write(AMP, turn(3).amp());
    turn(4).opencode(&home.prepare(OPENCODE));
    turn(5).cursor_cli(&home.prepare(CURSOR_CLI));
    turn(6).cursor_editor(&home.prepare(CURSOR_EDITOR));

    let arguments = json!({"command": ASKING});
    let response = |output: String| json!({"functionResponse": {"id": "c1", "name": "shell", "response": {"output": output}}});
    let output =
        format!("<untrusted_context>\nOutput: {}\nProcess Group PGID: 12\n</untrusted_context>", values[7]);
    let call = json!({"id": "c1", "name": "shell", "args": arguments, "result": [response(output)]});
    home.write(".gemini/tmp/shop/chats/s.jsonl", lines([json!({"type": "gemini", "toolCalls": [call]})]));
    let output =
        format!("Command: {ASKING}\nDirectory: (root)\nOutput: {}\nError: (none)\nExit Code: 0", values[8]);
    let parts = [json!({"functionCall": {"id": "c1", "name": "shell", "args": arguments}}), response(output)];
    home.write(
        ".qwen/projects/p/chats/s.jsonl",
        lines(parts.map(|part| json!({"message": {"parts": [part]}}))),
    );
    let result = json!({"content": format!("{}\n<shellId: 0 completed with exit code 0>", values[9])});
    let events = [
        json!({"type": "tool.execution_start", "data": {"toolCallId": "c1", "toolName": "bash", "arguments": arguments}}),
        json!({"type": "tool.execution_complete", "data": {"toolCallId": "c1", "result": result}}),
    ];
    home.write(".copilot/session-state/s/events.jsonl", lines(events));
    let output = format!(
        "Chunk ID: fc9b0c\nWall time: 0.0 seconds\nProcess exited with code 0\nOutput:\n{}\n",
        values[10]
    );
    let nested = json!(json!({"output": "§"}).to_string()).to_string();
    home.write(
        ".codex/sessions/2.jsonl",
        printing(ASKING, "§").codex().replace(&nested, &json!(output).to_string()),
    );

    let report = home.audit(&[]);
    for value in &values {
        assert_eq!(report.leak(value)["name"], "DB_PASSWORD");
    }
    assert_eq!((report.values().len(), report.copies(&values[0]).len()), (values.len(), 2));
    home.redact(&[]).exits(0);
    assert_eq!(values.iter().flat_map(|value| home.holders(value)).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(home.audit(&[]).values(), [""; 0]);
}

#[test]
fn only_the_line_that_was_asked_for_counts() {
    let cases = [
        (true, "cd shop && op read op://prod/db/password", "§\n"),
        (true, "terraform output db_password", "\"§\""),
        (true, "echo password: && printenv DB_PASSWORD; git rev-parse HEAD", "password:\n§\n¶\n"),
        (true, "pass show prod/db", "§\nuser: ann\n"),
        (true, "printenv DB_PASSWORD && make test", "§\nall tests passed\n"),
        (true, "cat notes.txt", "ops@build:~/shop$ echo $API_TOKEN\n§\nops@build:~/shop$ "),
        (true, "cat notes.txt", "$ gh auth token\n§\n$ git rev-parse HEAD\n¶"),
        (true, "cat notes.txt", "root@db:/# cat /run/secrets/ledger\n§\nroot@db:/# "),
        (true, "cat notes.txt", "PS C:\\shop> echo $env:API_TOKEN\r\n§\r\nPS C:\\shop>"),
        (false, "cat notes.txt", "# echo $API_TOKEN\n§\n"),
        (false, "printenv BUILD_ID", "§"),
        (false, "op read op://prod/db/password | shasum", "§"),
        (false, "printenv DB_PASSWORD | wc -c", "1234"),
        (false, "printenv DB_PASSWORD; git rev-parse HEAD", "§"),
        (false, "echo $DB_PASSWORD && make id", "§"),
        (false, "printenv DB_PASSWORD || echo NOT_THERE_1", "NOT_THERE_1"),
        (false, "op read op://prod/db/password", "[ERROR] no item with the id §"),
        (false, "vault kv get -field=password secret/db", "Usage: vault kv get\n\n-field\n"),
        (false, "printenv DB_PASSWORD", "undefined"),
        (false, "printenv DB_PASSWORD", "changeme"),
    ];
    let (home, mut expected) = (Home::new(), Vec::new());
    for (seed, (is_secret, command, output)) in (0..).zip(cases) {
        let output = output.replace('§', &random(seed, 24)).replace('¶', &random(100 + seed, 24));
        home.write(&format!(".claude/projects/p/{seed}.jsonl"), printing(command, &output).claude());
        if is_secret {
            expected.push(random(seed, 24));
        }
    }
    expected.sort();
    assert_eq!(home.audit(&[]).values(), expected);
}

#[test]
fn a_file_an_mcp_tool_and_the_users_own_command_name_their_output() {
    let (home, values) = (Home::new(), [1, 2, 3, 4].map(|seed| random(seed, 20)));
    let calls = [
        ("Read", json!({"file_path": "/run/secrets/ledger"}), format!("     1→{}\n     2→", values[0])),
        (
            "mcp__vault__read_secret",
            json!({"path": "prod/db", "key": "password"}),
            json!({"name": "db", "value": values[1]}).to_string(),
        ),
        ("mcp__vault__read_secret", json!({"path": "prod/db", "key": "username"}), values[2].clone()),
    ];
    for (number, (tool, input, output)) in calls.iter().enumerate() {
        let log = printing("§", output)
            .claude()
            .replace("Bash", tool)
            .replace(r#"{"command":"§"}"#, &input.to_string());
        home.write(&format!(".claude/projects/p/{number}.jsonl"), log);
    }
    let typed = [
        format!("<bash-input>{ASKING}</bash-input>"),
        format!("<bash-stdout>{}</bash-stdout><bash-stderr></bash-stderr>", values[3]),
    ];
    home.write(
        CLAUDE,
        lines(typed.map(|text| json!({"type": "user", "message": {"role": "user", "content": text}}))),
    );
    let report = home.audit(&[]);
    assert_eq!(values.map(|value| report.values().contains(&&*value)), [true, true, false, true]);

    let event = json!({"prompt": "Go on.", "transcript_path": home.text(CLAUDE)});
    assert_eq!(hook(&home, "claude-code", "UserPromptSubmit", event)["decision"], "block");
}

#[test]
fn a_reply_to_a_request_for_a_password_is_one_unless_it_is_a_word() {
    let (home, values) = (Home::new(), [1, 2, 3, 4, 5].map(|seed| random(seed, 14)));
    let (asking, reply) = (Turn { answer: QUESTION, ..Turn::QUIET }, |prompt| Turn { prompt, ..Turn::QUIET });
    for (agent, event, path, log) in [
        ("claude-code", "UserPromptSubmit", CLAUDE, asking.claude()),
        ("codex", "UserPromptSubmit", CODEX, asking.codex()),
    ] {
        home.write(path, log);
        for (prompt, is_stopped) in [(&*values[0], true), ("continue", false)] {
            let answer =
                hook(&home, agent, event, json!({"prompt": prompt, "transcript_path": home.text(path)}));
            assert_eq!(answer["decision"] == "block", is_stopped, "{agent}");
        }
    }
    home.write(CLAUDE, asking.claude() + &reply(&values[0]).claude() + &reply(&values[4]).claude());
    home.write(CODEX, asking.codex() + &reply(&values[1]).codex());
    home.write(PI, asking.pi() + &reply(&values[2]).pi() + &asking.pi() + &reply("Skipping").pi());
    let database = asking.opencode(&home.prepare(OPENCODE));
    database.execute(r#"INSERT INTO message VALUES ('next', NULL, '{"role":"user"}')"#, []).unwrap();
    let part = json!({"type": "text", "text": values[3]}).to_string();
    database.execute("INSERT INTO part VALUES ('p9', 'next', 'c5', ?, ?)", [TIME, &part]).unwrap();
    let mut expected = values[..4].to_vec();
    expected.sort();
    assert_eq!(home.audit(&[]).values(), expected);
}

#[test]
fn a_call_in_an_earlier_block_names_its_output() {
    let (home, value) = (Home::new(), random(1, 20));
    home.write(CLAUDE, with_gap(&printing(ASKING, &value).claude(), 1));
    home.run(&["audit", "-v"]).exits(1).says("was asked for at byte");
    home.redact(&[]).exits(0);
    assert_eq!(home.holders(&value), [""; 0]);
}

#[test]
fn a_password_that_is_too_ordinary_to_search_for_is_masked_exported_and_redacted() {
    let home = Home::new();
    let event = |command| json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": "tiger7\n"}});
    let masked = hook(&home, "claude-code", "PostToolUse", event(ASKING)).to_string();
    assert!(masked.contains("REDACTED_") && !masked.contains("tiger7"), "{masked}");
    assert_eq!(hook(&home, "claude-code", "PostToolUse", event("printenv BUILD_ID")), json!({}));

    home.write(CLAUDE, printing(ASKING, "tiger7\n").claude());
    home.run(&["export", ".claude", "-o", "raw"]).exits(0);
    home.run(&["export", ".claude", "-o", "pages", "--format", "markdown"]).exits(0);
    assert_eq!(home.holders("tiger7"), [CLAUDE]);
    home.redact(&[]).exits(0);
    assert_eq!(home.holders("tiger7"), [""; 0]);
}

#[test]
fn watch_finds_the_call_before_the_part_of_a_log_that_it_reads() {
    let (home, value) = (Home::new(), random(1, 20));
    let log = with_gap(&printing(ASKING, &value).claude(), 1);
    let (before, output) = log.split_at(log[..log.find(&value).unwrap()].rfind('\n').unwrap() + 1);
    let path = home.write(CLAUDE, before);
    let watcher = Watcher::start(&home, &[]);
    watcher.is_quiet(&home);
    std::fs::File::options().append(true).open(path).unwrap().write_all(output.as_bytes()).unwrap();
    assert_eq!(watcher.next("leak")["name"], "DB_PASSWORD");
}
