//! Every kind of output, whole, for one home. After a change that is meant, `INSTA_UPDATE=always cargo test`
//! rewrites the files in `snapshots/`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use regex::Regex;

use crate::support::fake::{self, password, token};
use crate::support::logs::{AMP, CLAUDE, CODEX, OPENCODE, Turn};
use crate::support::{Home, Output};

const ARCHIVE: &str = ".codex/sessions/old.jsonl.xz";
const UNDO_SNAPSHOT: &str = ".claude/file-history/c1/0a1b@v1";

/// A log names its project, so that path's length moves each copy's column, and with it a password's id.
fn home_of_fixed_length() -> Home {
    const LENGTH: usize = 120;
    let temporary = dunce::canonicalize(std::env::temp_dir()).unwrap();
    let padding = "x".repeat(LENGTH.saturating_sub(temporary.as_os_str().len()));
    Home::within(tempfile::Builder::new().prefix(&padding).tempdir().unwrap())
}

/// Has a key that is in use, a password with bare copies, a pair, personal data, a doubtful match, an undo
/// snapshot, a synced folder and a file that cannot be read.
fn home() -> Home {
    let home = home_of_fixed_length();
    let (project, (aws_id, aws_key)) = (home.text("shop"), fake::aws_pair(3));
    let env = format!("STRIPE_KEY={}\n", token(1));
    let output =
        format!("{env}DB_PASSWORD={}\nmail {}\npassword: \"tangerine\"", password(2), fake::email(4));
    let prompt = format!("use {aws_id} with {aws_key}");
    let thinking = format!("I will log in with {}", password(2));
    let turn = Turn { project: &project, ..Turn::QUIET };

    home.write("shop/.env", &env);
    home.write(CLAUDE, Turn { output: &output, thinking: &thinking, ..turn }.claude());
    home.write(CODEX, Turn { prompt: &prompt, answer: &thinking, ..turn }.codex());
    home.write(AMP, turn.amp());
    Turn { output: &env, ..turn }.opencode(&home.prepare(OPENCODE));
    home.write(UNDO_SNAPSHOT, &env);
    home.write(ARCHIVE, b"\xFD7zXZ\0");
    home.write(".codex/.stfolder/mark", "");
    for path in home.files().keys() {
        let june = SystemTime::UNIX_EPOCH + Duration::from_secs(1_780_315_200);
        File::open(home.root.join(path)).unwrap().set_modified(june).unwrap();
    }
    home
}

/// The output and the exit code, without what differs between machines and days.
fn steady(home: &Home, output: &Output) -> String {
    let varying = [
        (r#""host": "[^"]*""#, r#""host": "HOST""#),
        (r#"(?m)^    "time": "[^"]*""#, r#"    "time": "NOW""#),
        (r"ann@[\w.-]+|ann on [\w.-]+", "ann@HOST"),
        (r"\d+ days? old", "N days old"),
        (r#""bytes": \d+"#, r#""bytes": 0"#),
        (r"\b[\d.]+ k?B\b", "N B"),
        (&regex::escape(env!("CARGO_PKG_VERSION")), "VERSION"),
        (&format!(r"{}[T \d:]*(Z|UTC)?", jiff::Timestamp::now().strftime("%Y-%m-%d")), "NOW"),
    ];
    let mut text = output.both().replace(&home.text(""), "/home/ann");
    for (pattern, stand_in) in varying {
        text = Regex::new(pattern).unwrap().replace_all(&text, stand_in).into_owned();
    }
    format!("{text}exit {}\n", output.code)
}

fn assert_output(name: &str, home: &Home, arguments: &[&str]) {
    let text = steady(home, &home.run_at(80, arguments));
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, text.replace("><", ">\n<").replace(">\n<span class=\"count ", "><span class=\"count "));
    });
}

#[test]
#[cfg_attr(windows, ignore = "the snapshots have Unix paths")]
fn reports() {
    let home = home();
    assert_output("text", &home, &["audit"]);
    assert_output("text_all", &home, &["audit", "--all"]);
    for format in ["table", "markdown", "json", "sarif", "html"] {
        assert_output(format, &home, &["audit", "--format", format]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "the snapshots have Unix paths")]
fn show() {
    let home = home();
    let id = home.audit(&[]).id(&password(2)).to_owned();
    assert_output("show", &home, &["show", &id]);
    assert_output("show_json", &home, &["show", &id, "--format", "json"]);
}

#[test]
#[cfg_attr(windows, ignore = "the snapshots have Unix paths")]
fn stores() {
    let home = home();
    assert_output("stores", &home, &["stores"]);
    assert_output("stores_json", &home, &["stores", "--format", "json"]);
}

#[test]
#[cfg_attr(windows, ignore = "the snapshots have Unix paths")]
fn redaction() {
    let home = home();
    std::fs::remove_file(home.path(ARCHIVE)).unwrap();
    assert_output("plan", &home, &["redact"]);
    assert_output("outcome", &home, &["redact", "--apply", "--yes", "--pii", "--snapshots"]);
}

#[test]
#[cfg_attr(windows, ignore = "the snapshots have Unix paths")]
fn harden() {
    assert_output("harden", &home(), &["harden", "--exclude", "syncthing"]);
}
