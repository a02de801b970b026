//! Redacting text in other encodings, in compressed files, and in what must not be written at all.

use std::fs::{self, File};

use serde_json::json;

use crate::support::fake::{self, password, random, token};
use crate::support::logs::{AMP, CLAUDE, CODEX, Turn, lines, signature};
use crate::support::{Home, Output, records};

const PASTE: &str = ".claude/paste-cache/a.txt";
const PACKED: &str = ".codex/sessions/a.jsonl.zst";

fn in_latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

type Encoding<'a> = &'a dyn Fn(&str) -> Vec<u8>;

#[test]
fn a_password_with_accents_goes_from_every_encoding() {
    let value = format!("Grüße-{}7", random(1, 9));
    let big_endian =
        |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let encodings: [Encoding<'_>; 4] =
        [&in_latin_1, &|text| fake::utf16(&format!("\u{FEFF}{text}")), &big_endian, &|text| text.into()];
    for named in encodings {
        let home = Home::new();
        home.write(PASTE, named(&format!("à\r\nDB_PASSWORD={value}\r\né\r\n")));
        for (number, bare) in encodings.iter().enumerate() {
            home.write(&format!("{PASTE}.{number}"), bare(&format!("é {value} à")));
        }
        assert_eq!(home.audit(&[]).copies(&value).len(), 5);
        home.redact(&[]).exits(0);
        for (number, bare) in encodings.iter().enumerate() {
            let now = fs::read(home.path(&format!("{PASTE}.{number}"))).unwrap();
            assert!(
                ["REDACTED_GENERIC", "REDACTED_GENERIC_P"]
                    .iter()
                    .any(|marker| now == bare(&format!("é {marker} à")))
            );
        }
        assert_eq!(home.audit(&[]).code, 0);
    }
}

#[test]
fn an_env_file_that_is_not_utf8_gets_a_note() {
    let home = Home::new();
    home.write("shop/.env", in_latin_1("DB_PASSWORD=Grüße-2031x\n"));
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::QUIET }.claude());
    home.run(&["audit"]).says("shop/.env: it is not UTF-8");
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no od")]
fn a_dump_loses_the_value_in_every_column() {
    let tools = ["od -A x -t x1z", "od -An -tx1", "od -x", "od -c", "od -tx1c"];
    for (tool, padding) in tools.into_iter().flat_map(|tool| [0, 5, 11].map(|padding| (tool, padding))) {
        let home = Home::new();
        let dump = |value: &str| {
            let env = format!("#{}\nSTRIPE_KEY={value}\nPORT=3000\n", &"a comment here"[..padding]);
            Output::of(home.program("sh").args(["-c", &format!("{tool} -v")]), env.as_bytes()).exits(0).stdout
        };
        home.write(CODEX, Turn::reading(&dump(&token(1))).codex());
        assert_eq!(home.audit(&[]).values(), [token(1)], "{tool}");
        home.redact(&[]).exits(0);
        assert_eq!(
            home.read(CODEX),
            Turn::reading(&dump(&format!("{:_<40}", "REDACTED_STRIPE_LIVE_KEY"))).codex()
        );
    }
}

#[test]
fn only_the_frames_with_a_value_change() {
    let home = Home::new();
    let (heading, end) = (fake::zstd("{\"type\":\"session\"}\n"), fake::zstd(Turn::QUIET.codex()));
    let skippable = b"\x50\x2A\x4D\x18\x04\0\0\0note".to_vec();
    let (before, after) = ([heading, skippable].concat(), end);
    home.write(PACKED, [&before[..], &fake::zstd(Turn::reading(&token(1)).codex()), &after].concat());
    home.redact(&[]).exits(0);

    let packed = fs::read(home.path(PACKED)).unwrap();
    let frame = packed.strip_prefix(&before[..]).unwrap().strip_suffix(&after[..]).unwrap();
    assert_eq!(zstd::zstd_safe::find_frame_compressed_size(frame), Ok(frame.len()));
    let marker = format!("{:_<40}", "REDACTED_STRIPE_LIVE_KEY");
    assert_eq!(zstd::decode_all(frame).unwrap(), Turn::reading(&marker).codex().as_bytes());
}

#[test]
fn a_compressed_log_that_is_held_open_is_left() {
    let home = Home::new();
    let path = home.write(PACKED, fake::zstd(Turn::reading(&token(1)).codex()));
    let (before, writer) = (home.users_files(), File::options().append(true).open(path).unwrap());
    home.redact(&[]).exits(1).says("another program has it open");
    assert!(home.users_files() == before);
    drop(writer);
    home.redact(&[]).exits(0);
}

#[test]
fn what_a_killed_run_left_is_cleared_by_the_next() {
    let home = Home::new();
    let packed = fake::zstd(Turn::reading(&token(1)).codex());
    home.write(PACKED, &packed);
    home.write(".codex/sessions/.agentlogs-Xq81Lm.tmp", &packed[..30]);
    home.redact(&[]).exits(0);
    assert_eq!(home.users_files().len(), 1);
}

#[test]
fn a_huge_thought_is_unsigned_wherever_its_value_and_its_signature_stand() {
    let filler = "Let me think about that.\n".repeat(60_000);
    for thought in [format!("{} {filler}", token(1)), format!("{filler} {} {filler}", token(1))] {
        let home = Home::new();
        let signed_first = json!({"signature": signature(), "thinking": thought, "type": "thinking"});
        let record =
            json!({"type": "assistant", "message": {"role": "assistant", "content": [signed_first]}});
        let turn = Turn { thinking: &thought, ..Turn::QUIET };
        home.write(CLAUDE, turn.claude() + &lines([record]));
        home.write(AMP, turn.amp());
        home.redact(&[]).exits(0);

        let log = records(&home.read(CLAUDE));
        for block in [1, 5].map(|record| &log[record]["message"]["content"][0]) {
            assert_eq!((block.as_object().unwrap().len(), &block["type"]), (2, &json!("text")));
        }
        let thread: serde_json::Value = serde_json::from_str(&home.read(AMP)).unwrap();
        assert_eq!(thread["messages"][1]["content"][0].get("signature"), None);
    }
}

#[test]
fn a_record_torn_anywhere_keeps_its_lines_and_the_record_after_it() {
    let block = json!({"signature": signature(), "thinking": token(1), "type": "thinking"});
    let record =
        json!({"type": "assistant", "message": {"role": "assistant", "content": [block]}}).to_string();
    let whole_value = record.find(&token(1)).unwrap() + token(1).len();
    let home = Home::new();
    let log: String =
        (whole_value..record.len()).map(|end| format!("{}\n{{\"whole\":{end}}}\n", &record[..end])).collect();
    home.write(CLAUDE, log.clone() + &record[..record.len() - 5]);
    home.redact(&[]).exits(0);

    let now = home.read(CLAUDE);
    assert!(now.lines().skip(1).step_by(2).eq(log.lines().skip(1).step_by(2)) && !now.contains(&token(1)));
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no symbolic links")]
fn env_and_credential_files_are_never_written_under_another_name() {
    let (home, line) = (Home::new(), format!("STRIPE_KEY={}\n", token(1)));
    let login = json!({"OPENAI_API_KEY": token(2)}).to_string();
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::reading(&token(3)) }.claude());
    fs::hard_link(home.write("shop/.env", &line), home.prepare(PASTE)).unwrap();
    fs::hard_link(home.write(".codex/auth.json", &login), home.prepare(".claude/plans/a.md")).unwrap();
    home.write("other/dev.conf", &line);
    home.link("other/.env", "other/dev.conf");
    home.link("report.txt", "shop/.env");

    home.redact(&[&home.text("other/.env")]).exits(0);
    home.redact(&[&home.text(".claude")]).exits(1).says("under another name");
    home.redact(&[]);
    for output in ["shop/.env", "other/.env", "new/.env.local", "report.txt", ".codex/auth.json"] {
        home.run(&["audit", &home.text(CLAUDE), "-o", output]).exits(2).says(".env or credential file");
    }
    assert_eq!(
        ["shop/.env", "other/dev.conf", ".codex/auth.json"].map(|path| home.read(path)),
        [&*line, &line, &login]
    );
    assert!(home.holders(&token(3)).is_empty());
}

#[test]
fn the_copy_that_reveals_a_password_stays_while_something_is_unread() {
    let home = Home::with_output(&format!("DB_PASSWORD={}", password(1)));
    home.write(".codex/sessions/old.jsonl.xz", b"\xFD7zXZ\0");
    home.redact(&[]).exits(1).says("--force");
    assert_eq!(home.holders(&password(1)), [CLAUDE]);
    home.redact(&["--force"]).exits(3);
    assert!(home.holders(&password(1)).is_empty());
}

#[test]
fn a_backup_opens_with_each_key_in_a_file() {
    let home = Home::with_output(&token(1));
    let keys = [(); 2].map(|()| age::pq::Identity::generate());
    home.write(
        "keys",
        format!("\u{FEFF}# Ours.\r\n{}\r\n\r\n{}\r\nnonsense\r\n", keys[0].to_public(), keys[1].to_public()),
    );
    let options = ["--backup-to", "keys", "--backup-file", "backup.age"];
    home.redact(&options).exits(2).says("line 5");
    home.write("keys", home.read("keys").replace("nonsense", ""));
    home.redact(&options).exits(0);
    for key in &keys {
        let backup = age::decrypt(key, &fs::read(home.path("backup.age")).unwrap()).unwrap();
        assert!(String::from_utf8_lossy(&backup).contains(&token(1)));
    }
}
