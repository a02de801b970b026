//! Each output is tied to its call, and each conversation to its project, however the agent stores them.

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, CODEX, Turn, lines};

/// The log, with this many megabytes of other records before the tool's output.
pub fn with_gap(log: &str, megabytes: usize) -> String {
    let mut records: Vec<&str> = log.split_inclusive('\n').collect();
    let gap = lines([json!({"type": "progress", "note": "still . running ".repeat(1 << 12)})])
        .repeat(16 * megabytes);
    records.insert(records.len() - 2, &gap);
    records.concat()
}

#[test]
fn an_output_has_its_call_however_far_back_that_is() {
    let (home, near, far) = (Home::new(), token(1), token(2));
    let turn = |output| Turn { command: "make keys", ..Turn::reading(output) };
    home.write(CLAUDE, with_gap(&turn(&near).claude(), 2));
    home.write(&format!("{CODEX}.zst"), fake::zstd(with_gap(&turn(&far).codex(), 2)));
    let report = home.audit(&[]);
    for (value, tool) in [(&near, "Bash"), (&far, "exec_command")] {
        assert_eq!([report.seen(value, "tool"), report.seen(value, "command")], [[tool], ["make keys"]]);
    }
}

#[test]
fn an_output_has_its_call_from_another_row() {
    let (home, key) = (Home::new(), token(1));
    let database = rusqlite::Connection::open(home.prepare(".hermes/state.db")).unwrap();
    database.execute_batch("CREATE TABLE messages (role, content, tool_call_id, tool_calls)").unwrap();
    for (id, command) in [("call_1", "make keys"), ("call_2", "ls")] {
        let function = json!({"name": "terminal", "arguments": json!({"command": command}).to_string()});
        let calls = json!([{"id": id, "function": function}]).to_string();
        database.execute("INSERT INTO messages VALUES ('assistant', '', NULL, ?)", [calls]).unwrap();
    }
    database.execute("INSERT INTO messages VALUES ('tool', ?, 'call_1', NULL)", [&key]).unwrap();
    let report = home.audit(&[]);
    assert_eq!([report.seen(&key, "tool"), report.seen(&key, "command")], [["terminal"], ["make keys"]]);
}

#[test]
fn an_agents_turns_also_say_who_spoke_in_an_audit() {
    let (home, typed, printed) = (Home::new(), token(1), token(2));
    let description = r#"
        id = "relay"
        name = "Relay"
        root = [{ paths = ["~/.relay"] }]
        [conversation]
        id = "chat"
        turns = [
            { speaker = "user", when = "speaker=person !hidden", text = "body" },
            { speaker = "tool_output", text = "answer", call = "ref" },
        ]"#;
    home.write(".config/agentlogs/agents/relay.toml", description);
    let records: [Value; 3] = [
        json!({"chat": "c1", "speaker": "person", "body": typed}),
        json!({"calls": [{"id": "c-1", "name": "shell", "arguments": {"command": "make keys"}}]}),
        json!({"ref": "c-1", "answer": printed}),
    ];
    home.write(".relay/c1.jsonl", lines(records));
    let report = home.audit(&[]);
    assert_eq!([report.seen(&typed, "origin"), report.seen(&printed, "command")], [["user"], ["make keys"]]);
}

#[test]
fn a_project_that_is_named_beside_the_log_gives_its_values() {
    let (home, value) = (Home::new(), password(1));
    home.write("shop/.env", format!("ERP_PASSWORD={value}\n"));
    home.write(".gemini/tmp/shop/.project_root", home.text("shop"));
    let prompt = json!({"id": "m1", "type": "user", "content": [{"text": format!("try {value} there")}]});
    home.write(".gemini/tmp/shop/chats/session-1.jsonl", lines([json!({"sessionId": "s1"}), prompt]));
    assert_eq!(home.audit(&["--project", &home.text("shop")]).values(), [&value]);
}

#[test]
fn zeros_that_a_crash_left_cost_a_conversation_no_turn() {
    let (home, zeros) = (Home::new(), "\0".repeat(5000));
    home.write(CLAUDE, format!("{{}}\n{zeros}{}{zeros}", Turn::QUIET.claude()));
    let listed = home.run(&["stores", "--conversations", "--format", "json"]).json();
    assert_eq!(listed["conversations"][0]["title"], Turn::QUIET.prompt);
}
