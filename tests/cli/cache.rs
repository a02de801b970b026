//! The cache: a cached report equals a fresh one, and nothing in it helps anyone to a secret.

use std::fs;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::fake::{self, password, token};
use crate::support::logs::{CACHE, CLAUDE, OPENCODE, Turn};
use crate::support::watcher::{append, message};
use crate::support::{Home, chmod, mode};

const PLACES: &str = ".cache/agentlogs/places.json";
const SNAPSHOT: &str = ".claude/shell-snapshots/snapshot-bash-1780315200000-x1y2z3.sh";
const CONFIG: &str = ".config/agentlogs/config.toml";

/// The cache trusts no file that has changed in the last two seconds.
fn let_files_settle() {
    std::thread::sleep(Duration::from_millis(2100));
}

/// The report and the exit code, without the time of the run. Small blocks make small files show what large ones would.
fn report(home: &Home, options: &[&str]) -> (Value, i32) {
    let mut report = home.audit(&[options, &["--block-size", "65536"]].concat());
    report.json["run"]["time"] = Value::Null;
    (report.json, report.code)
}

/// The test's own process stands in for an open Claude Code.
fn open_session() -> String {
    format!(".claude/sessions/{}.json", std::process::id())
}

/// Ordinary talk, so that findings stand far apart.
fn small_talk(lines: usize) -> String {
    message("The build is green again, and the release notes are in the usual place.").repeat(lines)
}

/// A home whose files change at random.
struct Story {
    home: Home,
    rng: Rng,
    logs: Vec<String>,
    changes: Vec<&'static str>,
}

/// A change to a home, and what it is called.
type Change = (&'static str, fn(&mut Story));

const CHANGES: [Change; 12] = [
    ("append", |story| {
        let (log, text) = (story.some_log(), story.some_turn());
        append(&story.home, &log, &text);
    }),
    ("new log", Story::add_log),
    ("edit in place, keeping size and mtime", Story::edit_in_place),
    ("deletion", |story| {
        let log = story.logs.swap_remove(story.rng.usize(..story.logs.len()));
        fs::remove_file(story.home.path(&log)).unwrap();
        story.add_log();
    }),
    ("rename", |story| {
        let (old, new) =
            (story.logs.remove(0), format!(".pi/agent/sessions/s/{}.jsonl", story.some_password()));
        fs::rename(story.home.path(&old), story.home.prepare(&new)).unwrap();
        story.logs.retain(|log| *log != new);
        story.logs.push(new);
    }),
    ("redaction", |story| _ = story.home.redact(&["--rule", "stripe-live-key"])),
    ("edit of .env", |story| {
        let (project, value) = (story.some_project(), story.some_password());
        story.home.write(&format!("{project}/.env"), format!("DB_PASSWORD={value}\n"));
    }),
    ("database write", |story| {
        let data = json!({"type": "text", "text": story.some_text()}).to_string();
        let database = rusqlite::Connection::open(story.home.path(OPENCODE)).unwrap();
        database
            .execute("INSERT OR REPLACE INTO part VALUES (?, 'user', 'c5', 0, ?)", (story.rng.u8(..3), data))
            .unwrap();
    }),
    ("agent closing", |story| _ = fs::remove_file(story.home.path(&open_session()))),
    ("new rule", |story| {
        let rule = "[[rule]]\nid = \"ticket\"\ntitle = \"Ticket\"\nseverity = \"high\"\nprefixes = [\"tkt_\"]\npattern = \"[A-Za-z0-9]{24}\"\n";
        story.home.write(".config/agentlogs/rules/own.toml", rule);
    }),
    ("rule disabled", |story| _ = story.home.write(CONFIG, "disabled-rules = [\"stripe-live-key\"]\n")),
    ("exclusion", |story| _ = story.home.write(CONFIG, "exclude = [\"c0.jsonl\"]\n")),
];

impl Story {
    fn new(seed: u64) -> Self {
        let mut story =
            Self { home: Home::new(), rng: Rng::with_seed(seed), logs: Vec::new(), changes: Vec::new() };
        for _ in 0..3 {
            story.add_log();
        }
        Turn::reading(&story.some_text()).opencode(&story.home.prepare(OPENCODE));
        story.home.write(SNAPSHOT, format!("export STRIPE_KEY={}\n", token(0)));
        story.home.write(&open_session(), json!({"pid": std::process::id(), "sessionId": "c1"}).to_string());
        story
    }

    fn add_log(&mut self) {
        let log = format!(".claude/projects/p/c{}.jsonl", self.changes.len() * 10 + self.logs.len());
        let text: String = (0..3).map(|_| self.some_turn()).collect();
        self.home.write(&log, text);
        self.logs.push(log);
    }

    fn edit_in_place(&mut self) {
        let (log, value) = (self.some_log(), token(self.rng.u64(100..200)));
        let (old, path) = (self.home.read(&log), self.home.path(&log));
        let modified = path.metadata().unwrap().modified().unwrap();
        let start = old.find("is green again").unwrap();
        fs::write(&path, [&old[..start], &value, " ", &old[start + value.len() + 1..]].concat()).unwrap();
        fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    }

    fn some_log(&mut self) -> String {
        self.logs[self.rng.usize(..self.logs.len())].clone()
    }

    fn some_project(&mut self) -> &'static str {
        ["shop", "blog"][self.rng.usize(..2)]
    }

    /// There are few, so that what one file names another has bare.
    fn some_password(&mut self) -> String {
        password(self.rng.u64(..5))
    }

    fn some_text(&mut self) -> String {
        let (bare, key, (aws_id, aws_key)) =
            (self.some_password(), token(self.rng.u64(..4)), fake::aws_pair(1));
        let texts = [
            format!("DB_PASSWORD={bare}"),
            format!("log in with {bare}"),
            format!("then try {bare} or tkt_{}", fake::random(1, 24)),
            fake::base64(format!("and the other one is {bare}, as before")),
            format!("use {key}"),
            format!("it starts with {}...", &key[..24]),
            format!("{aws_id} {aws_key}"),
            format!("signed by {aws_id}"),
            format!("mail {}", fake::email(self.rng.u64(..3))),
            "api_key = rowLimit2x\npassword: \"rowLimit2x\"".to_owned(),
            "function rowLimit2x(a) {}\nimport rowLimit2x".to_owned(),
        ];
        self.rng.choice(texts).unwrap()
    }

    fn some_turn(&mut self) -> String {
        let (project, prompt, output) = (self.some_project(), self.some_text(), self.some_text());
        let turn = Turn { project: &self.home.text(project), prompt: &prompt, ..Turn::reading(&output) };
        turn.claude() + &small_talk(self.rng.usize(3..400))
    }

    #[track_caller]
    fn assert_cached_is_fresh(&self, options: &[&str], fresh: &(Value, i32)) {
        assert_eq!(&report(&self.home, options), fresh, "{options:?} differs after {:?}", self.changes);
    }
}

#[test]
fn a_cached_report_equals_a_fresh_one_whatever_has_changed() {
    let mut stories = [1, 2, 3].map(Story::new);
    let mut rng = Rng::with_seed(1);
    let mut changes = [CHANGES, CHANGES].concat();
    rng.shuffle(&mut changes);
    let_files_settle();
    for story in &stories {
        report(&story.home, &[]);
        assert!(story.home.path(PLACES).exists());
    }
    for round in changes.chunks(stories.len()) {
        for (story, (name, change)) in stories.iter_mut().zip(round) {
            change(story);
            story.changes.push(name);
            story.assert_cached_is_fresh(&[], &report(&story.home, &["--no-cache"]));
        }
        let_files_settle();
        for story in &stories {
            // The first run takes the changed files in, and the second reads them by their places.
            let fresh = report(&story.home, &["--no-cache"]);
            story.assert_cached_is_fresh(&[], &fresh);
            story.assert_cached_is_fresh(&[], &fresh);
        }
    }
    for story in &stories {
        for options in [&["--no-pii"][..], &["--agent", "claude-code"], &["--since", "2026-01-01"]] {
            story.assert_cached_is_fresh(options, &report(&story.home, &[options, &["--no-cache"]].concat()));
        }
    }
}

#[test]
fn a_call_names_its_value_however_far_back_it_is() {
    let (home, value) = (Home::new(), fake::random(5, 40));
    let turn = Turn { command: "gh auth token", ..Turn::reading(&value) }.claude();
    let records: Vec<&str> = turn.split_inclusive('\n').collect();
    home.write(
        CLAUDE,
        [records[..3].concat(), small_talk(2000), records[3..].concat(), small_talk(500)].concat(),
    );
    let_files_settle();
    let fresh = report(&home, &[]);
    assert_eq!(fresh.0["leaks"][0]["value"], value);
    assert_eq!(report(&home, &[]), fresh);
    let id = fresh.0["leaks"][0]["id"].as_str().unwrap();
    assert_eq!(home.run(&["show", id]).stdout, home.run(&["show", id, "--no-cache"]).stdout);
}

#[test]
fn a_copy_in_a_files_name_keeps_that_files_conversation() {
    let (home, key) = (Home::new(), fake::token(6));
    // The project is read from the smaller file, so nothing else leads to the larger one's contents.
    home.write(CLAUDE, Turn::reading(&key).claude());
    home.write(&format!(".claude/projects/p/{key}.jsonl"), Turn::QUIET.claude().repeat(3));
    let_files_settle();
    let fresh = report(&home, &[]);
    let copies = fresh.0["leaks"][0]["occurrences"].as_array().unwrap();
    assert!(copies.iter().any(|copy| copy["in_file_name"] == true && copy["conversation"].is_string()));
    assert_eq!(report(&home, &[]), fresh);
}

#[test]
fn the_cache_holds_only_numbers_and_the_agents_id() {
    let home = Home::new();
    home.write("secret-project/.env", format!("DB_PASSWORD={}\n", password(1)));
    let output = format!("{} {} {}", token(1), password(1), fake::email(1));
    home.write(CLAUDE, Turn { project: &home.text("secret-project"), ..Turn::reading(&output) }.claude());
    let_files_settle();
    assert_eq!(home.audit(&[]).values().len(), 3);
    assert_eq!((mode(&home.path(PLACES)), mode(&home.path(CACHE))), (0o600, 0o700));
    for file in fs::read_dir(home.path(CACHE)).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        for planted in output.split(' ').chain(["secret-project", "DB_PASSWORD", "c1.jsonl", "/"]) {
            assert!(!text.contains(planted), "{planted}");
        }
    }
    let cache = stored(&home);
    assert_eq!(strings_in(&cache["places"]), ["claude-code"]);
    // Nothing in it follows from what the files say: with other values of the same lengths, only stamps and labels differ.
    for path in [CLAUDE, "secret-project/.env"] {
        home.write(path, home.read(path).replace(&password(1), &password(2)).replace(&token(1), &token(2)));
    }
    let_files_settle();
    home.audit(&[]);
    assert_eq!(without_stamps_and_labels(stored(&home)), without_stamps_and_labels(cache));
}

fn stored(home: &Home) -> Value {
    serde_json::from_str(home.read(PLACES).split_once('\n').unwrap().1).unwrap()
}

fn strings_in(json: &Value) -> Vec<&str> {
    match json {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

fn without_stamps_and_labels(json: Value) -> Value {
    match json {
        Value::Array(items) => items.into_iter().map(without_stamps_and_labels).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(name, _)| name != "stamp" && name != "label");
            kept.map(|(name, value)| (name, without_stamps_and_labels(value))).collect()
        }
        other => other,
    }
}

#[test]
fn only_an_intact_and_private_cache_is_believed_and_never_by_redaction() {
    let home = Home::with_output(&token(1));
    let_files_settle();
    for options in [&["--no-cache"][..], &[".claude"], &["--home", &home.text("")]] {
        assert_eq!(home.audit(options).values(), [token(1)]);
        assert!(!home.path(CACHE).exists(), "{options:?}");
    }
    home.audit(&[]);
    let mut cache = stored(&home);
    cache["places"]["files"][0]["blocks"] = json!([]);
    let (json, sum) = (cache.to_string(), crc32fast::hash(cache.to_string().as_bytes()));
    let forge = |text: &str, mode: u32| chmod(&home.write(PLACES, text), mode);
    let forged = format!("{sum:08x}\n{json}");

    // This shows that the log is not read at all while the cache says that there is nothing in it.
    forge(&forged, 0o600);
    assert!(home.audit(&[]).values().is_empty());
    assert_eq!(home.audit(&["--no-cache"]).values(), [token(1)]);
    for (text, mode) in
        [(&*forged, 0o622), (&format!("00000000\n{json}"), 0o600), (&forged[..40], 0o600), ("", 0o600)]
    {
        forge(text, mode);
        assert_eq!(home.audit(&[]).values(), [token(1)]);
    }
    forge(&forged, 0o600);
    home.redact(&[]).exits(0);
    assert!(home.holders(&token(1)).is_empty());
}

#[test]
fn a_cache_that_cannot_be_written_and_two_runs_at_once_do_no_harm() {
    let home = Home::with_output(&token(1));
    let_files_settle();
    home.write(".cache", "a file in the folder's place");
    assert_eq!(home.run(&["audit"]).exits(1).stderr, "");
    fs::remove_file(home.path(".cache")).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(home.audit(&[]).values(), [token(1)]));
        }
    });
    assert_eq!(home.audit(&[]).values(), [token(1)]);
}

#[test]
fn a_password_of_the_record_is_recognised_again_through_the_cache() {
    let home = Home::with_output(&format!("DB_PASSWORD=Winter-2031-x\n{}", token(1)));
    let id = home.audit(&[]).id(&token(1)).to_owned();
    home.redact(&[]).exits(0);
    append(&home, CLAUDE, &message("DB_PASSWORD=Winter-2031-x\nSMTP_PASSWORD=Summer-2032-y"));
    let_files_settle();
    let fresh = report(&home, &["--no-cache"]);
    for _ in 0..2 {
        assert_eq!(report(&home, &[]), fresh);
    }
    assert!(!home.read(&format!("{CACHE}/recognised.json")).contains(&id));
}
