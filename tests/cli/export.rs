//! `export`

use serde_json::{Value, json};

use crate::redact_databases::column;
use crate::support::fake::{self, token};
use crate::support::logs::{CLAUDE, CODEX, OPENCODE, Turn, lines, signature};
use crate::support::{Home, records};

#[test]
fn a_value_has_one_numbered_marker_throughout_and_the_originals_stay() {
    let (home, output) = (Home::new(), format!("{} {}", token(1), token(2)));
    Turn { prompt: &token(1), output: &output, ..Turn::QUIET }.everywhere(&home);
    let originals = home.files();
    home.run(&["export", ".claude", ".codex", ".local", "-o", "out"]).exits(0);

    let database = rusqlite::Connection::open(home.path(&format!("out/{OPENCODE}"))).unwrap();
    let parts = column::<String>(&database, "SELECT data FROM part").join("\n");
    for copy in [home.read(&format!("out/{CLAUDE}")), home.read(&format!("out/{CODEX}")), parts] {
        assert_eq!(
            [1, 2].map(|number| copy.matches(&format!("REDACTED_STRIPE_LIVE_KEY_{number}")).count()),
            [2, 1]
        );
        assert!(records(&copy).len() >= 4 && !copy.contains(&signature()));
    }
    assert!(home.holders("sk_live").iter().all(|path| !path.starts_with("out")));
    assert!(originals.iter().all(|(path, bytes)| home.files()[path] == *bytes));
}

#[test]
fn it_refuses_its_input_and_a_folder_in_use_and_leaves_credentials_out() {
    let home = Home::with_output(&token(1));
    home.write("used/file", "");
    home.write(".claude/.credentials.json", "{}");
    home.run(&["export", ".claude", "-o", ".claude/out"]).exits(2);
    home.run(&["export", ".claude", "-o", "used"]).exits(2).says("not an empty folder");
    home.run(&["export", ".claude", "-o", "out"]).exits(0).says("Left out");
    assert!(!home.path("out/.credentials.json").exists());
}

/// One prompt of Claude Code's, in the conversation `id`.
pub fn said(id: &str, text: &str) -> Value {
    json!({"type": "user", "sessionId": id, "cwd": format!("/srv/{id}"), "message": {"role": "user", "content": text}})
}

/// What `text` becomes in an export of its log alone, when another log holds `elsewhere`.
pub fn exported(home: &Home, elsewhere: &str, text: &str, arguments: &[&str]) -> String {
    home.write(".claude/projects/p/other.jsonl", lines([said("other", elsewhere)]));
    home.write(".claude/projects/p/own.jsonl", lines([said("own", text)]));
    let _ = std::fs::remove_dir_all(home.path("out"));
    home.run(&[&["export", ".claude/projects/p/own.jsonl", "-o", "out"], arguments].concat()).exits(0);
    records(&home.read("out/own.jsonl"))[0]["message"]["content"].as_str().unwrap().to_owned()
}

#[test]
fn what_only_another_log_reveals_is_replaced_and_so_is_what_is_allowed() {
    let (home, password) = (Home::new(), fake::password(1));
    let (elsewhere, text) = (format!("DB_PASSWORD={password}"), format!("log in with {password}"));
    assert!(exported(&home, &elsewhere, &text, &[]).starts_with("log in with REDACTED_"));
    let id = home.run(&["audit", "--format", "json"]).json()["leaks"][0]["id"].clone();
    home.run(&["allow", id.as_str().unwrap()]).exits(0);
    assert!(exported(&home, &elsewhere, &text, &[]).starts_with("log in with REDACTED_"));
    assert_eq!(exported(&home, &elsewhere, &text, &["--keep-allowed"]), text);
}

#[test]
fn a_person_who_is_labelled_anywhere_has_one_marker_in_every_form() {
    let elsewhere = "Author: José Okonkwo <jose.okonkwo@larkmoor.io>\nSigned-off-by: Иван Лапшин <il@larkmoor.io>\n\
        first_name,email\n田中 太郎,tt@larkmoor.io";
    let text = "José Okonkwo, JOSE_OKONKWO, okonkwo, J. Okonkwo, /home/jokonkwo/a, fix/jose-okonkwo, ?q=Jos%C3%A9%20Okonkwo; \
        ЛАПШИН or ivan.lapshin; 田中さん; jose.okonkwo%40larkmoor.io";
    let copy = exported(&Home::new(), elsewhere, text, &["--pii"]).replace("REDACTED_", "");
    let expected = "PERSON_1, PERSON_1, PERSON_1, PERSON_1, /home/PERSON_1/a, fix/PERSON_1, ?q=PERSON_1; \
        PERSON_2 or PERSON_2; PERSON_3さん; EMAIL_1";
    assert_eq!(copy, expected);
}

#[test]
fn a_common_word_or_an_identifier_goes_only_where_it_is_a_name() {
    let elsewhere =
        "Author: Mark Price <mp@larkmoor.io>\ndrwxr-xr-x 2 kestrel staff 64 Mar 1 a\nimport kestrel\n";
    let text = "Mark Price said: ask Mark to mark it. mark_price = kestrel.run(price) in /home/kestrel/x";
    assert_eq!(
        exported(&Home::new(), elsewhere, text, &["--pii"]).replace("REDACTED_", ""),
        "PERSON_1 said: ask PERSON_1 to mark it. mark_price = kestrel.run(price) in /home/PERSON_2/x"
    );
}

#[test]
fn a_first_and_a_last_name_in_one_row_are_one_person() {
    let elsewhere = "id,first_name,last_name\n1,Travis,Rivera\n2,Onofre,Snow\n3,Ines,Vohra";
    let copy = exported(
        &Home::new(),
        elsewhere,
        "ONOFRE SNOW, then travis-rivera. No snow in Travis CI.",
        &["--pii"],
    );
    assert_eq!(copy.replace("REDACTED_", ""), "PERSON_1, then PERSON_2. No snow in Travis CI.");
}

#[test]
fn machines_accounts_and_labelled_data_go_and_versions_and_loopback_stay() {
    let elsewhere =
        "passport_number: K8417203\narn:aws:iam::481516234207:role/ci\nssh ops@ledger-04.corp.larkmoor.io";
    let text =
        "K8417203 481516234207 ledger-04 81.2.69.142 3c:22:fb:7e:91:a4 127.0.0.1 v4.81.0.2 threading.local";
    assert_eq!(
        exported(&Home::new(), elsewhere, text, &["--pii"]).replace("REDACTED_", ""),
        "PASSPORT_1 CLOUD_ACCOUNT_1 HOST_1 IP_ADDRESS_1 MAC_ADDRESS_1 127.0.0.1 v4.81.0.2 threading.local"
    );
}

#[test]
fn labelled_data_goes_in_redact_and_filter_too_and_names_do_not() {
    let home = Home::new();
    let record = json!({"name": "Maria Okonkwo", "date_of_birth": "1984-03-12", "lat": -53.80417, "phone": 4158233391_u64});
    let filtered = home.feed(&["filter", "--pii"], record.to_string()).both();
    home.write(CLAUDE, lines([json!({"type": "user", "toolUseResult": record})]));
    home.redact(&["--pii"]).exits(0);
    for clean in [records(&filtered).remove(0), records(&home.read(CLAUDE))[0]["toolUseResult"].clone()] {
        assert_eq!(clean["name"], "Maria Okonkwo");
        assert!(
            ["date_of_birth", "lat", "phone"].iter().all(|&field| clean[field] != record[field]),
            "{clean}"
        );
    }
}

#[test]
fn own_names_go_from_text_and_from_the_names_of_files() {
    let (home, machine) = (Home::new(), gethostname::gethostname().into_string().unwrap());
    home.write(".gitconfig", "[user]\n\tname = Maria Okonkwo\n");
    let output = format!("okonkwo@{machine}:~$ ls");
    let turn = Turn { project: "/home/mokonkwo/shop", output: &output, ..Turn::QUIET };
    home.write(".claude/projects/-home-mokonkwo-shop/c1.jsonl", turn.claude());
    home.run(&["export", ".claude/projects", "-o", "out", "--pii", "--keep-opaque"])
        .exits(0)
        .says("1  Name or handle")
        .says("only in prose");
    let copy = home.read("out/-home-REDACTED_PERSON_1-shop/c1.jsonl");
    assert!(copy.contains("/home/REDACTED_PERSON_1/shop") && copy.contains(&signature()), "{copy}");
    assert!(!copy.contains("okonkwo"), "{copy}");
}

#[test]
fn listed_words_of_any_length_go_however_their_file_was_saved() {
    let home = Home::new();
    for (how, bytes) in fake::variants("Q\n\nLarkmoor\nC++\n") {
        home.write("words.txt", bytes);
        let copy = exported(&home, "", "q and Quay, larkmoorbilling, C++ or C", &["--also", "words.txt"]);
        assert_eq!(copy.replace("REDACTED_", ""), "WORD_1 and Quay, WORD_2billing, WORD_3 or C", "{how}");
    }
    home.run(&["export", ".claude", "-o", "new", "--also", "none.txt"]).exits(2).says("none.txt");
}

#[test]
fn two_copies_of_one_name_are_a_failure() {
    let home = Home::new();
    home.write("words.txt", "larkmoor");
    home.write("logs/larkmoor.txt", "one");
    home.write("logs/Larkmoor\u{301}.txt", "two");
    home.run(&["export", "logs", "-o", "out", "--also", "words.txt"]).exits(2).says("the same name");
}

#[test]
fn one_conversation_comes_out_of_a_database_or_a_shared_log_with_nothing_of_another() {
    let home = Home::new();
    let database = Turn { prompt: &token(1), ..Turn::QUIET }.opencode(&home.prepare(OPENCODE));
    database
        .execute_batch(
            r#"INSERT INTO session VALUES ('c9', '/srv/other', 'Stranger', NULL);
            INSERT INTO part VALUES ('p9', 'user', 'c9', 1, '{"type":"text","text":"Stranger"}');
            CREATE VIRTUAL TABLE search USING fts5(body, session_id);
            INSERT INTO search VALUES ('Stranger', 'c9'), ('Deploy', 'c5');"#,
        )
        .unwrap();
    drop(database);
    home.write(CLAUDE, lines([said("older", "Stranger"), said("newer", "Deploy")]));
    home.write(
        ".claude/history.jsonl",
        lines([json!({"sessionId": "newer"}), json!({"display": "Stranger"})]),
    );

    for format in ["native", "markdown", "jsonl"] {
        let out = format!("out/{format}");
        home.run(&[
            "export",
            "--conversation",
            "c5",
            "--project",
            "/srv/newer",
            "--format",
            format,
            "-o",
            &out,
        ])
        .exits(0)
        .says("Wrote 2 files");
    }
    let in_export = |word: &str| home.holders(word).iter().filter(|path| path.starts_with("out")).count();
    assert_eq!(["tranger", "sk_live", "REDACTED_STRIPE_LIVE_KEY_1"].map(in_export), [0, 0, 3]);
    home.run(&["export", "--conversation", "c", "-o", "new"]).exits(2).says("2 ids start like that");
    home.run(&["export", "--project", "/srv/none", "-o", "new"]).exits(2).says("no conversation");
}

#[test]
fn every_agent_gives_the_same_turns_and_a_page_keeps_text_as_text() {
    let home = Home::new();
    let turn = Turn { prompt: "``` <img src=x>", output: &token(1), ..Turn::QUIET };
    turn.everywhere(&home);
    home.run(&["export", "--project", turn.project, "--format", "jsonl", "-o", "lines"]).exits(0);
    for name in ["claude-code/c1", "codex/c2", "pi/c3", "opencode/c5"] {
        let turns = records(&home.read(&format!("lines/{name}.jsonl")));
        let speakers: Vec<&Value> = turns.iter().map(|turn| &turn["speaker"]).collect();
        assert_eq!(speakers, ["user", "thinking", "tool_input", "tool_output", "assistant"], "{name}");
        assert!(turns[3]["text"].as_str().unwrap().contains("REDACTED_STRIPE_LIVE_KEY_1"), "{name}");
        assert!(turns[3]["tool"].is_string() && turns[0]["time"].is_string(), "{name}");
    }
    home.run(&["export", "--conversation", "c1", "--format", "markdown", "-o", "pages"]).exits(0);
    assert!(home.read("pages/claude-code/c1.md").contains("````text\n``` <img src=x>\n````\n"));
}

#[test]
fn conversations_are_listed_with_masked_titles() {
    let (home, password) = (Home::new(), fake::password(1));
    home.write(".claude/projects/p/a.jsonl", lines([said("a", &format!("DB_PASSWORD={password}"))]));
    let cut = lines([said("b", &format!("try {password} HALF"))]).replace("HALF", r"\ud83d");
    home.write(".claude/projects/p/b.jsonl", cut);
    let listed = home.run(&["stores", "--conversations", "--format", "json"]).exits(0).json();
    assert_eq!(listed["conversations"][1]["title"], "try [REDACTED] \u{FFFD}");
    assert!(!home.run(&["stores", "--conversations"]).says("/srv/b").both().contains(&password));
}
