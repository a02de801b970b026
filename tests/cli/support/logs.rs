//! One turn of a conversation, as each agent stores it.

use std::path::Path;

use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::fake;

pub const CLAUDE: &str = ".claude/projects/-srv-shop/c1.jsonl";
pub const CODEX: &str = ".codex/sessions/2026/06/01/rollout-c2.jsonl";
pub const PI: &str = ".pi/agent/sessions/--srv-shop--/c3.jsonl";
pub const AMP: &str = ".local/share/amp/threads/T-c4.json";
pub const OPENCODE: &str = ".local/share/opencode/opencode.db";
pub const CURSOR_CLI: &str = ".cursor/chats/0a1b/c6/store.db";
pub const CURSOR_EDITOR: &str = ".config/Cursor/User/globalStorage/state.vscdb";

pub const RECORD: &str = ".local/state/agentlogs/removed.json";
pub const CACHE: &str =
    if cfg!(target_os = "macos") { "Library/Caches/agentlogs" } else { ".cache/agentlogs" };

pub const TIME: &str = "2026-06-01T12:00:00Z";
const MILLISECONDS: i64 = 1_780_315_200_000;

#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub project: &'a str,
    pub prompt: &'a str,
    pub thinking: &'a str,
    pub command: &'a str,
    pub output: &'a str,
    pub answer: &'a str,
}

pub fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

pub fn signature() -> String {
    fake::noise(7, 120)
}

impl<'a> Turn<'a> {
    pub const QUIET: Turn<'static> = Turn {
        project: "/srv/shop",
        prompt: "Why does the deploy fail?",
        thinking: "The settings may be wrong.",
        command: "cat .env",
        output: "PORT=3000",
        answer: "The port is taken.",
    };

    pub fn reading(output: &'a str) -> Self {
        Self { output, ..Turn::QUIET }
    }

    pub fn claude(&self) -> String {
        let record = |role: &str, content: Value| {
            json!({"parentUuid": null, "isSidechain": false, "cwd": self.project, "sessionId": "c1", "type": role,
                   "message": {"role": role, "content": content}, "timestamp": TIME})
        };
        lines([
            record("user", json!(self.prompt)),
            record(
                "assistant",
                json!([{"type": "thinking", "thinking": self.thinking, "signature": signature()}]),
            ),
            record(
                "assistant",
                json!([{"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": self.command}}]),
            ),
            record(
                "user",
                json!([{"tool_use_id": "toolu_1", "type": "tool_result", "content": self.output}]),
            ),
            record("assistant", json!([{"type": "text", "text": self.answer}])),
        ])
    }

    pub fn codex(&self) -> String {
        let item = |payload: Value| json!({"timestamp": TIME, "type": "response_item", "payload": payload});
        let message = |role: &str, text: &str| {
            item(json!({"type": "message", "role": role, "content": [{"text": text}]}))
        };
        lines([
            json!({"timestamp": TIME, "type": "session_meta", "payload": {"id": "c2", "cwd": self.project}}),
            message("user", self.prompt),
            item(
                json!({"type": "reasoning", "summary": [{"text": self.thinking}], "encrypted_content": signature()}),
            ),
            item(
                json!({"type": "function_call", "name": "exec_command", "arguments": json!({"cmd": self.command}).to_string(), "call_id": "call_1"}),
            ),
            item(
                json!({"type": "function_call_output", "call_id": "call_1", "output": json!({"output": self.output}).to_string()}),
            ),
            message("assistant", self.answer),
        ])
    }

    pub fn pi(&self) -> String {
        let record = |message: Value| json!({"type": "message", "id": "m", "parentId": null, "timestamp": TIME, "message": message});
        let text = |text: &str| json!([{"type": "text", "text": text}]);
        lines([
            json!({"type": "session", "id": "c3", "timestamp": TIME, "cwd": self.project}),
            record(json!({"role": "user", "content": text(self.prompt)})),
            record(json!({"role": "assistant", "content": [
                {"type": "thinking", "thinking": self.thinking, "thinkingSignature": signature()},
                {"type": "toolCall", "id": "call_1", "name": "bash", "arguments": {"command": self.command}}]})),
            record(
                json!({"role": "toolResult", "toolCallId": "call_1", "toolName": "bash", "content": text(self.output)}),
            ),
            record(json!({"role": "assistant", "content": text(self.answer)})),
        ])
    }

    pub fn amp(&self) -> String {
        let thread = json!({"v": 4, "id": "T-c4", "created": MILLISECONDS, "messages": [
            {"role": "user", "content": [{"type": "text", "text": self.prompt}]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": self.thinking, "signature": signature()},
                {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"cmd": self.command}}]},
            {"role": "user", "content": [{"type": "tool_result", "toolUseID": "toolu_1", "run": {"result": {"output": self.output}}}]},
            {"role": "assistant", "content": [{"type": "text", "text": self.answer}]},
        ]});
        format!("{thread:#}")
    }

    /// While the connection lives, the rows are only in the `-wal` file.
    pub fn opencode(&self, path: &Path) -> Connection {
        let database = Connection::open(path).unwrap();
        database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF;
             CREATE TABLE session (id TEXT PRIMARY KEY, directory TEXT, title TEXT, share_url TEXT);
             CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT REFERENCES session, data TEXT);
             CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, time_created INT, data TEXT);
             INSERT INTO message VALUES ('user', NULL, '{\"role\":\"user\"}'), ('model', NULL, '{\"role\":\"assistant\"}');",
        ).unwrap();
        database.execute("INSERT INTO session VALUES ('c5', ?, 'Deploy', NULL)", [self.project]).unwrap();
        let parts = [
            ("user", json!({"type": "text", "text": self.prompt})),
            (
                "model",
                json!({"type": "reasoning", "text": self.thinking, "metadata": {"anthropic": {"signature": signature()}}}),
            ),
            (
                "model",
                json!({"type": "tool", "tool": "bash", "state": {"input": {"command": self.command}, "output": self.output}}),
            ),
            ("model", json!({"type": "text", "text": self.answer})),
        ];
        for (number, (message, part)) in parts.iter().enumerate() {
            let row = (format!("p{number}"), message, MILLISECONDS, part.to_string());
            database.execute("INSERT INTO part VALUES (?, ?, 'c5', ?, ?)", row).unwrap();
        }
        database
    }

    /// Blobs named by their hash: messages in JSON, the prompt again in protobuf, and a root that lists them.
    pub fn cursor_cli(&self, path: &Path) {
        let database = Connection::open(path).unwrap();
        database.execute_batch("CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB); CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)").unwrap();
        let store = |data: &[u8]| {
            database
                .execute("INSERT INTO blobs VALUES (?, ?)", (hex::encode(Sha256::digest(data)), data))
                .unwrap();
            Sha256::digest(data).to_vec()
        };
        let field = |data: &[u8]| [&[0x0A, i8::try_from(data.len()).unwrap().cast_unsigned()], data].concat();
        let messages = [
            json!({"role": "user", "content": self.prompt}),
            json!({"role": "assistant", "content": [
                {"type": "reasoning", "text": self.thinking},
                {"type": "tool-call", "toolCallId": "t1", "toolName": "Shell", "args": {"command": self.command}}]}),
            json!({"role": "tool", "content": [{"type": "tool-result", "toolCallId": "t1", "toolName": "Shell", "result": self.output}]}),
            json!({"role": "assistant", "content": self.answer}),
        ];
        let turn = store(&field(&store(&field(self.prompt.as_bytes()))));
        let ids = messages.iter().map(|message| store(message.to_string().as_bytes())).chain([turn]);
        let root = store(&ids.flat_map(|id| field(&id)).collect::<Vec<_>>());
        let meta = json!({"agentId": "c6", "latestRootBlobId": hex::encode(root)});
        database.execute("INSERT INTO meta VALUES ('0', ?)", [hex::encode(meta.to_string())]).unwrap();
    }

    pub fn cursor_editor(&self, path: &Path) -> Connection {
        let database = Connection::open(path).unwrap();
        for table in ["ItemTable", "cursorDiskKV"] {
            database
                .execute(
                    &format!("CREATE TABLE {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"),
                    [],
                )
                .unwrap();
        }
        let call = json!({"name": "run_terminal_cmd", "rawArgs": json!({"command": self.command}).to_string(), "result": json!({"output": self.output}).to_string()});
        let bubbles = [
            json!({"type": 1, "text": self.prompt}),
            json!({"type": 2, "thinking": {"text": self.thinking}}),
            json!({"type": 2, "toolFormerData": call}),
            json!({"type": 2, "text": self.answer}),
        ];
        for (number, bubble) in bubbles.iter().enumerate() {
            database
                .execute(
                    "INSERT INTO cursorDiskKV VALUES (?, ?)",
                    [format!("bubbleId:c7:b{number}"), bubble.to_string()],
                )
                .unwrap();
        }
        database
    }

    /// Stores it for each of the seven main agents.
    pub fn everywhere(&self, home: &super::Home) {
        home.write(CLAUDE, self.claude());
        home.write(&CLAUDE.replace(".claude", ".openclaude"), self.claude());
        home.write(CODEX, self.codex());
        home.write(PI, self.pi());
        home.write(AMP, self.amp());
        self.opencode(&home.prepare(OPENCODE));
        self.cursor_cli(&home.prepare(CURSOR_CLI));
        self.cursor_editor(&home.prepare(CURSOR_EDITOR));
    }
}
