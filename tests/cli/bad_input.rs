//! Damaged, odd and hostile files. The rest is still scanned, and what was not read is said.

use crate::support::fake::{self, token};
use crate::support::logs::{CLAUDE, CODEX, OPENCODE, Turn};
use crate::support::{Home, Report, chmod};

#[test]
fn a_damaged_transcript_is_scanned_and_redacted_past_the_damage() {
    let damage: [&[u8]; 7] = [
        b"{\"text\":\"torn in the midd",
        b"{\"text\":\"torn{\"text\":\"joined\"}",
        b"{\"text\":\"half an emoji \\ud83d",
        b"{\"text\":\"\xFF\xFE\xC3 invalid",
        &[0; 3000],
        b"{\"text\":\"raw\nline break",
        "{\"text\":\"separators \u{2028}\u{85}".as_bytes(),
    ];
    let file = |value: &dyn Fn(u64) -> String| {
        let lines =
            (0..).zip(damage).map(|(seed, start)| [start, b" ", value(seed).as_bytes(), b"\n"].concat());
        [Turn::QUIET.claude().into_bytes()].into_iter().chain(lines).flatten().collect::<Vec<u8>>()
    };
    let home = Home::new();
    let path = home.write(CLAUDE, file(&token));
    let report = home.audit(&[]);
    assert_eq!((report.values().len(), &report.copies(&token(6))[0]["line"]), (7, &13.into()));

    home.redact(&[]).exits(0);
    assert_eq!(std::fs::read(path).unwrap(), file(&|_| format!("{:_<40}", "REDACTED_STRIPE_LIVE_KEY")));
}

#[test]
fn a_transcript_gives_the_same_findings_however_it_was_saved() {
    let text = Turn::reading(&format!("one\n{}\n", token(1))).claude();
    let pretty: String =
        crate::support::records(&text).iter().map(|record| format!("{record:#}\n")).collect();
    for (variant, bytes) in fake::variants(&text).into_iter().chain([("pretty", pretty.into())]) {
        let home = Home::new();
        home.write(CLAUDE, bytes);
        assert_eq!(home.audit(&[]).seen(&token(1), "command"), ["cat .env"], "{variant}");
        home.redact(&[]).exits(0);
        assert_eq!(home.audit(&[]).code, 0, "{variant}");
    }
}

#[test]
fn odd_file_names_are_read() {
    let home = Home::new();
    let mut names = ["with space #1%20.jsonl", "größe.JSONL"].map(std::ffi::OsString::from).to_vec();
    #[cfg(target_os = "linux")]
    names.push(std::os::unix::ffi::OsStringExt::from_vec(b"\xFF\xFE.jsonl".to_vec()));
    if cfg!(unix) {
        names.push("line\nbreak?".into());
    }
    for (seed, name) in (0..).zip(&names) {
        std::fs::write(home.prepare(CLAUDE).with_file_name(name), token(seed)).unwrap();
    }
    assert_eq!(home.audit(&[]).values().len(), names.len());
    home.redact(&[]).exits(0);
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no file modes")]
fn what_cannot_be_read_is_listed_and_is_exit_3() {
    let home = Home::with_output("nothing");
    chmod(&home.write(CODEX, token(1)), 0o000);
    assert!(home.program("mkfifo").arg(".claude/projects/pipe.jsonl").status().unwrap().success());
    home.link(".claude/projects/loop", ".claude/projects/loop");
    home.link(".claude/projects/up", ".claude");
    home.write(".codex/sessions/cut.jsonl.zst", &fake::zstd(fake::random(1, 4000))[..900]);

    let report = Report::of(&home.run_unprivileged(&["audit", "--format", "json"]));
    let names: Vec<_> =
        report.all("unread", "path").iter().filter_map(|path| path.rsplit('/').next()).collect();
    assert_eq!((report.code, names), (3, vec!["pipe.jsonl", "rollout-c2.jsonl", "cut.jsonl.zst"]));
    assert!(report.all("unread", "reason").iter().any(|reason| reason.contains("Permission denied")));
}

#[test]
fn a_damaged_or_locked_database_is_unread_and_its_bytes_are_still_scanned() {
    let home = Home::new();
    let agent = Turn::reading(&token(1)).opencode(&home.prepare(OPENCODE));
    agent.execute_batch("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE").unwrap();
    let locked = home.audit(&[]);
    drop(agent);
    let mut bytes = std::fs::read(home.path(OPENCODE)).unwrap();
    bytes[100..300].fill(0xAA);
    home.write(OPENCODE, bytes);

    for report in [locked, home.audit(&[])] {
        assert_eq!((report.values(), report.list("unread").len()), (vec![&*token(1)], 1));
    }
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let home = Home::new();
    let nested = |depth: usize, seed| {
        (0..depth).fold(format!("the key: {}", token(seed)), |text, _| fake::base64(text))
    };
    home.write(".codex/sessions/deep", nested(20, 1));
    home.write(".codex/sessions/within", nested(12, 2));
    home.write(".codex/sessions/onion.gz", (0..10).fold(token(3).into_bytes(), |bytes, _| fake::gzip(bytes)));
    let report = home.audit(&[]);
    assert_eq!(report.values(), [token(2)]);
    assert_eq!(
        report.all("unread", "reason"),
        ["archives nested more than 6 deep", "part of it is encoded more than 16 layers deep"]
    );
}

#[test]
fn floods_do_not_hide_what_follows_them() {
    let home = Home::new();
    let floods = ["[", "{\"a\":", "\\\\", "%2", "password=", "sk_live_", "-----BEGIN ", "a@", "1 ", "://"];
    for (seed, flood) in (0..).zip(floods) {
        home.write(
            &format!(".codex/sessions/{seed}.jsonl"),
            format!("{{\"a\":{} {}\n", flood.repeat(60_000 / flood.len()), token(seed)),
        );
    }
    let report = home.audit(&[]);
    assert_eq!((report.values().len(), report.list("unread")), (floods.len(), &[][..]));
}

#[test]
fn copies_past_the_listed_ones_are_counted_and_redacted() {
    let home = Home::with_output(&format!("{}\n", token(1)).repeat(3000));
    let report = home.audit(&[]);
    assert_eq!((&report.leak(&token(1))["copies"], report.copies(&token(1)).len()), (&3000.into(), 200));
    home.redact(&[]).exits(0);
    assert_eq!(home.holders(&token(1)), [""; 0]);
}

#[test]
fn a_record_torn_just_before_an_address_is_scanned() {
    let (home, address) = (Home::new(), fake::email(1));
    home.write(".codex/history.jsonl", [b"\xFF:\xFF", address.as_bytes()].concat());
    assert_eq!(home.audit(&[]).values(), [address]);
}
