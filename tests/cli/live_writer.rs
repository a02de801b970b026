//! Every way of redacting at once, against an agent that never stops writing.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;
use rusqlite::Connection;
use serde_json::json;

use crate::support::fake::{self, password, token};
use crate::support::logs::{CODEX, OPENCODE, Turn, lines};
use crate::support::{APPLY, Home, records};

/// How often a key arrives in the database.
const ROUNDS: u64 = 3;
const LOGS: usize = 3;
/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(300);

/// The agent's side of its database.
struct DatabaseWriter {
    connection: Connection,
    rows: usize,
}

impl DatabaseWriter {
    fn new(home: &Home, old_rows: usize) -> Self {
        let mut writer = Self { connection: Turn::QUIET.opencode(&home.prepare(OPENCODE)), rows: 0 };
        writer.connection.execute_batch("PRAGMA synchronous = OFF; BEGIN").unwrap();
        for _ in 0..old_rows {
            writer.say(&"and so on ".repeat(150));
        }
        writer.connection.execute_batch("COMMIT").unwrap();
        writer
    }

    fn say(&mut self, text: &str) {
        self.connection.busy_timeout(PATIENCE).unwrap();
        let row = (format!("row{:06}", self.rows), json!({"type": "text", "text": text}).to_string());
        self.connection.execute("INSERT INTO part VALUES (?, 'user', 'c5', 0, ?)", row).unwrap();
        self.rows += 1;
    }

    fn holds(&self, value: &str) -> bool {
        self.connection.busy_timeout(PATIENCE).unwrap();
        let query = "SELECT 1 FROM part WHERE instr(data, ?)";
        self.connection.prepare(query).unwrap().exists([value]).unwrap()
    }

    /// Keeps still until somebody has begun to redact `key`, which is the worst moment to go on.
    fn wait_for_redaction_of(&self, key: &str) {
        let deadline = Instant::now() + PATIENCE;
        while self.holds(key) {
            self.connection.busy_timeout(Duration::ZERO).unwrap();
            if self.connection.execute_batch("BEGIN IMMEDIATE; COMMIT").is_err() {
                return;
            }
            assert!(Instant::now() < deadline, "nobody redacts the database");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    #[track_caller]
    fn has_every_row(&self, copy: &Connection) {
        let verdict: String = copy.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
        assert_eq!(verdict, "ok");
        let query = "SELECT count(*) FROM part WHERE id LIKE 'row%' AND json_valid(data)";
        assert_eq!(copy.query_row(query, [], |row| row.get::<_, i64>(0)).unwrap(), self.rows as i64);
    }
}

/// Ends what runs beside the agent, also if the test fails.
struct Bystanders<'a> {
    watch: Child,
    is_over: &'a AtomicBool,
}

impl Drop for Bystanders<'_> {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        self.watch.kill().unwrap();
        self.watch.wait().unwrap();
    }
}

fn start_watch(home: &Home) -> Child {
    let mut command = home.command(&["watch", "--redact", "--settle", "100ms", "--format", "jsonl"]);
    let mut watch = command.arg("--no-notify").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(watch.stderr.take().unwrap()).lines();
    assert!(messages.next().unwrap().unwrap().starts_with("Watching"));
    std::thread::spawn(move || messages.count());
    watch
}

/// Has `watch` search the old logs as it does in a home of gigabytes, without the cost: on a second thread, because
/// they are large, and slowly, because a database among them is busy for as long as the result lives.
fn slow_down_searches(home: &Home) -> Connection {
    const PADDING: u32 = 17 << 20;
    let skipped_frame =
        [&b"\x50\x2A\x4D\x18"[..], &PADDING.to_le_bytes(), &vec![0; PADDING as usize]].concat();
    home.write(&format!("{CODEX}.zst"), [fake::zstd(Turn::QUIET.codex()), skipped_frame].concat());
    let busy = Connection::open(home.prepare(".codex/busy.sqlite")).unwrap();
    busy.execute_batch("CREATE TABLE t AS SELECT zeroblob(200000); BEGIN EXCLUSIVE").unwrap();
    busy
}

fn log(number: usize) -> String {
    format!(".claude/projects/-srv-shop/live{number}.jsonl")
}

/// Appends numbered lines with new values, each of which `watch` then searches the old logs for. Returns how many.
fn append_to_logs(home: &Home, mut random: Rng, is_over: &AtomicBool) -> u64 {
    let open = |number| std::fs::File::options().append(true).create(true).open(home.prepare(&log(number)));
    let mut logs: Vec<_> = (0..LOGS).map(|number| open(number).unwrap()).collect();
    let mut count = 0;
    while !is_over.load(Ordering::Relaxed) {
        let text = match random.u8(..8) {
            0 => format!("DB_PASSWORD={}", password(1000 + count)),
            _ => token(1000 + count),
        };
        let line = lines([json!({"type": "user", "n": count, "message": {"role": "user", "content": text}})]);
        logs[random.usize(..LOGS)].write_all(line.as_bytes()).unwrap();
        count += 1;
        std::thread::sleep(Duration::from_millis(random.u64(400..900)));
    }
    count
}

/// Ends a conversation, and then redacts the whole home. Either may find the database busy, and leave it.
fn redact_by_hook_and_by_hand(home: &Home, number: usize) {
    let event = json!({"hook_event_name": "SessionEnd", "transcript_path": home.text(&log(number))});
    home.feed(&["hook", "run", "--agent", "claude-code"], event.to_string()).exits(0);
    let output = home.run(&APPLY);
    assert_ne!(output.code, 2, "{}", output.both());
}

#[test]
fn no_row_or_line_is_lost_while_everything_redacts_at_once() {
    let mut random = Rng::with_seed(27);
    let home = Home::new();
    let busy = slow_down_searches(&home);
    let mut agent = DatabaseWriter::new(&home, 50);
    let is_over = AtomicBool::new(false);

    let line_count = std::thread::scope(|scope| {
        let (home, is_over, for_logs) = (&home, &is_over, random.fork());
        let bystanders = Bystanders { watch: start_watch(home), is_over };
        let logger = scope.spawn(move || append_to_logs(home, for_logs, is_over));
        for round in 0..ROUNDS {
            agent.say(&token(round));
            // While the agent also reads, a redaction has to wait for it, and holds its locks for that long.
            let reader = Connection::open(home.path(OPENCODE)).unwrap();
            reader.execute_batch("BEGIN").unwrap();
            reader.query_row("SELECT 1 FROM part", [], |_| Ok(())).unwrap();
            if round == ROUNDS - 1 {
                let number = random.usize(..LOGS);
                scope.spawn(move || redact_by_hook_and_by_hand(home, number));
            }
            agent.wait_for_redaction_of(&token(round));
            let reading_time = Duration::from_millis(random.u64(2000..2500));
            let reading = scope.spawn(move || {
                std::thread::sleep(reading_time);
                drop(reader);
            });
            for _ in 0..10 {
                agent.say("a later turn");
                std::thread::sleep(Duration::from_millis(random.u64(..20)));
            }
            reading.join().unwrap();
        }
        drop(bystanders);
        logger.join().unwrap()
    });

    drop(busy);
    agent.has_every_row(&agent.connection);
    home.run(&APPLY).exits(0);
    agent.has_every_row(&Connection::open(home.path(OPENCODE)).unwrap());
    drop(agent);
    let written = (0..LOGS).flat_map(|number| records(&home.read(&log(number))));
    let mut numbers: Vec<u64> = written.map(|record| record["n"].as_u64().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..line_count));
    assert_eq!(home.holders(&token(0)[.."sk_live_".len()]), [""; 0]);
}

#[test]
fn a_backup_of_a_database_that_is_being_written_can_be_restored() {
    let home = Home::new();
    // Enough rows for the copying to take a while.
    let mut agent = DatabaseWriter::new(&home, 500);
    // The log is folded into the main file, and started afresh, every few rows.
    agent.connection.execute_batch("PRAGMA wal_autocheckpoint = 10").unwrap();
    agent.say(&token(1));
    let rows_before = agent.rows as i64;
    let identity = age::pq::Identity::generate();
    let options = ["--backup-to", &identity.to_public().to_string(), "--backup-file", "backup.age"];
    let output = std::thread::scope(|scope| {
        let redaction = scope.spawn(|| home.redact(&options));
        while !redaction.is_finished() && !home.path("backup.age").exists() {
            agent.say("a later turn");
            std::thread::sleep(Duration::from_millis(5));
        }
        redaction.join().unwrap()
    });
    output.says("Saved an encrypted backup");

    let archive = age::decrypt(&identity, &std::fs::read(home.path("backup.age")).unwrap()).unwrap();
    tar::Archive::new(&*archive).unpack(home.path("restored")).unwrap();
    let original = home.path(OPENCODE);
    let inside = original.strip_prefix(original.ancestors().last().unwrap()).unwrap();
    let restored = Connection::open(home.path("restored").join(inside)).unwrap();
    let query = "SELECT count(*) FROM part WHERE id LIKE 'row%'";
    let rows: i64 = restored.query_row(query, [], |row| row.get(0)).unwrap();
    assert!(rows >= rows_before);
    DatabaseWriter { rows: rows as usize, ..agent }.has_every_row(&restored);
}

#[test]
fn a_database_with_two_names_is_not_written() {
    let home = Home::new();
    let agent = Turn::reading(&token(1)).opencode(&home.prepare("elsewhere/live.db"));
    agent.execute_batch("PRAGMA wal_checkpoint; UPDATE session SET title = 'only in the log'").unwrap();
    std::fs::hard_link(home.path("elsewhere/live.db"), home.prepare(OPENCODE)).unwrap();
    let modified = || home.path(OPENCODE).metadata().unwrap().modified().unwrap();
    let before = modified();
    assert_ne!(home.redact(&[]).says("several hard links").code, 0);
    assert_eq!(modified(), before);
}
