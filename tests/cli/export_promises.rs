//! What `export` promises of its copies, on input that makes it hard to keep.

use std::fs::OpenOptions;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::export::{exported, said};
use crate::support::fake::{self, token};
use crate::support::logs::{CLAUDE, OPENCODE, Turn, lines};
use crate::support::{Home, records};

fn binary(start: &[u8], len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    start.iter().copied().chain((0..len).map(|_| random.u8(..))).collect()
}

#[test]
fn binary_data_is_emptied_wherever_it_stands_and_encoded_text_stays() {
    let [pdf, png, unknown] =
        [&b"%PDF-1.4\n"[..], b"\x89PNG\r\n\x1A\n", b""].map(|start| fake::base64(binary(start, 900)));
    let wrapped = Vec::from_iter(pdf.as_bytes().chunks(76).map(String::from_utf8_lossy)).join("\n");
    let text = fake::base64("Nothing but words. ".repeat(30));
    let outputs = [
        format!("![screen](data:image/png;base64,{png}) after"),
        json!([{"type": "image", "data": png}, wrapped]).to_string().replace('/', "\\/"),
        format!("$ base64 a.pdf\n{wrapped}\n$ cat b\n{unknown}\n{text}"),
    ];
    let home = Home::new();
    let mut document = said("c1", "");
    document["message"]["content"] = json!([{"type": "document", "source": {"type": "base64", "data": pdf}}]);
    home.write(CLAUDE, lines(outputs.iter().map(|output| said("c1", output)).chain([document])));
    for format in ["native", "markdown", "jsonl"] {
        home.run(&["export", CLAUDE, "--format", format, "-o", &format!("out/{format}")]).exits(0);
    }
    let in_export = |piece: &str| home.holders(piece).iter().filter(|path| path.starts_with("out")).count();
    assert_eq!([&pdf[160..180], &png[160..180], &unknown[160..180], &text].map(in_export), [0, 0, 0, 3]);
    let copies = records(&home.read("out/native/c1.jsonl"));
    assert_eq!(copies[0]["message"]["content"], "![screen](data:image/png;base64,) after");
    assert_eq!(
        records(copies[1]["message"]["content"].as_str().unwrap()),
        [json!([{"type": "image", "data": ""}, ""])]
    );

    home.run(&["export", CLAUDE, "--keep-opaque", "-o", "kept"]).exits(0);
    assert!(home.read("kept/c1.jsonl").contains(&pdf));
}

#[test]
fn a_document_that_is_longer_than_a_block_goes_whole() {
    let pdf = fake::base64([&b"%PDF-1.4\n"[..], "A page of plain text. ".repeat(50_000).as_bytes()].concat());
    assert_eq!(exported(&Home::new(), "", &format!("before {pdf} after"), &[]), "before  after");
}

#[test]
fn a_binary_file_is_left_out_and_a_private_key_still_gets_its_marker() {
    let home = Home::new();
    home.write("logs/recording.bin", binary(b"", 900));
    let armour = |edge: &str| format!("-----{edge} RSA PRIVATE KEY-----");
    home.write("logs/key.txt", [armour("BEGIN"), fake::key_lines(1).join("\n"), armour("END")].join("\n"));
    home.run(&["export", "logs", "-o", "out"]).exits(0).says("Wrote 1 file").says("binary data");
    assert!(home.read("out/key.txt").contains("REDACTED_"));
}

#[test]
fn an_allowed_private_key_is_not_taken_for_an_image() {
    let armour = |edge: &str| format!("-----{edge} RSA PRIVATE KEY-----");
    let key = [armour("BEGIN"), fake::key_lines(1).join("\n"), armour("END")].join("\n");
    let home = Home::with_output(&key);
    home.run(&["allow", home.audit(&[]).list("leaks")[0]["id"].as_str().unwrap()]).exits(0);
    assert_eq!(exported(&home, "", &key, &["--keep-allowed"]), key);
}

#[test]
fn an_image_inside_encoded_text_goes() {
    let image = fake::base64(binary(b"\x89PNG\r\n\x1A\n", 900));
    let encoded = fake::base64(format!(
        "<svg><image href='data:image/png;base64,{image}'/>{}</svg>",
        "<g/>".repeat(200)
    ));
    assert_eq!(exported(&Home::new(), "", &format!("before {encoded} after"), &[]), "before  after");
}

#[test]
fn wifi_networks_and_search_domains_go() {
    let forms = [
        ("wlan0  IEEE 802.11  ESSID:\"Vohra-Loft-5G\"", "Vohra-Loft-5G"),
        ("{\"ssid\":\"Casa Onofre\",\"signal\":-48}", "Casa Onofre"),
        ("Current Wi-Fi Network: Lapshin Home", "Lapshin Home"),
        ("    SSID                   : Rivera 2.4", "Rivera 2.4"),
        ("        3C:22:FB:7E:91:A5  Tarnhill-5G  Infra  6", "Tarnhill-5G"),
        ("[wifi]\nssid=Quillfeather", "Quillfeather"),
        ("nameserver 192.168.1.1\nsearch lan okonkwo-family.de", "okonkwo-family.de"),
        ("Connection-specific DNS Suffix  . : larkmoor.net", "larkmoor.net"),
    ];
    let text = forms.map(|(form, name)| format!("{form}\nbare: {name}\n")).concat();
    let copy = exported(&Home::new(), "", &text, &["--pii"]);
    assert!(forms.iter().all(|(_, name)| !copy.contains(name)), "{copy}");
    let harmless = "search index.js\nssid = config.ssid\nWiFi.begin(ssid, password)\nESSID:off/any\nsearch cluster.local";
    assert_eq!(exported(&Home::new(), "", harmless, &["--pii"]), harmless);
}

#[test]
fn a_user_name_with_an_accent_goes_from_the_folder_that_an_agent_names_after_it() {
    let copy = exported(
        &Home::new(),
        "cd /home/bjørnar/shop; cd /Users/rené/shop",
        "projects/-home-bj-rnar-shop projects/-Users-ren--shop projects/-Users-rene--shop",
        &["--pii"],
    );
    assert_eq!(
        copy.replace("REDACTED_", ""),
        "projects/-home-PERSON_1-shop projects/-Users-PERSON_2--shop projects/-Users-PERSON_2--shop"
    );
}

#[test]
fn a_call_id_that_is_used_again_loses_no_turn_and_a_record_that_is_written_again_adds_none() {
    let home = Home::new();
    let part = |role: &str, part: Value| json!({"type": role, "sessionId": "c1", "message": {"role": role, "content": [part]}});
    let call = |command| {
        part(
            "assistant",
            json!({"type": "tool_use", "id": "call_0", "name": "Bash", "input": {"command": command}}),
        )
    };
    let result =
        |text| part("user", json!({"type": "tool_result", "tool_use_id": "call_0", "content": text}));
    home.write(
        CLAUDE,
        lines([
            call("one"),
            result("ok"),
            result("ok"),
            call("two"),
            result("ok"),
            call("three"),
            result("no"),
        ]),
    );
    home.run(&["export", CLAUDE, "--format", "jsonl", "-o", "out"]).exits(0);
    let turns = records(&home.read("out/claude-code/c1.jsonl"));
    assert_eq!(Vec::from_iter(turns.iter().skip(1).step_by(2).map(|turn| &turn["text"])), ["ok", "ok", "no"]);
}

#[test]
fn listed_words_that_match_nothing_are_named_and_a_list_that_cannot_be_decoded_is_refused() {
    let home = Home::with_output("Larkmoor is a person");
    // The last two are also in a marker, and in every page.
    home.write("words.txt", "larkmoor\nQuillfeather\nword\nconversation");
    let output = home.run(&["export", CLAUDE, "--format", "markdown", "-o", "out", "--also", "words.txt"]);
    assert!(!output.exits(0).says("matched nothing\n  Quillfeather").both().contains("larkmoor"));
    for undecodable in [&b"M\xFCller\n"[..], b"a\0c\0m\0e\0"] {
        home.write("words.txt", undecodable);
        home.run(&["export", CLAUDE, "-o", "new", "--also", "words.txt"])
            .exits(2)
            .says("words.txt")
            .says("UTF-8");
    }
}

#[test]
fn each_conversation_of_a_database_gets_its_own_turns_in_order() {
    let home = Home::new();
    let database = Turn::QUIET.opencode(&home.prepare(OPENCODE));
    database
        .execute_batch(
            r#"INSERT INTO session VALUES ('c9', '/srv/other', 'Other', NULL);
            INSERT INTO part VALUES ('p8', 'user', 'c9', 2, '{"type":"text","text":"second"}'),
                                    ('p9', 'user', 'c9', 1, '{"type":"text","text":"first"}');"#,
        )
        .unwrap();
    home.run(&["export", ".local", "--format", "jsonl", "-o", "out"]).exits(0).says("Wrote 2 files");
    let turns = records(&home.read("out/opencode/c9.jsonl"));
    assert_eq!(Vec::from_iter(turns.iter().map(|turn| &turn["text"])), ["first", "second"]);
}

#[test]
fn what_an_agent_appends_during_an_export_is_never_copied_unedited() {
    let home = Home::new();
    let line =
        |seed| lines([said("c1", &format!("Author: Maria Okonkwo <mo@larkmoor.io> has {}", token(seed)))]);
    let mut log = OpenOptions::new().append(true).open(home.write(CLAUDE, line(0))).unwrap();
    let is_done = AtomicBool::new(false);
    let output = std::thread::scope(|scope| {
        scope.spawn(|| {
            for seed in (1..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                for half in line(seed).as_bytes().chunks(120) {
                    log.write_all(half).unwrap();
                    std::thread::sleep(std::time::Duration::from_millis(10));
                }
            }
        });
        let output = home.run(&["export", CLAUDE, "--pii", "-o", "out"]);
        is_done.store(true, Ordering::Relaxed);
        output
    });
    output.exits(0);
    let copy = home.read("out/c1.jsonl");
    assert!(!records(&copy).is_empty() && !copy.contains("sk_live") && !copy.contains("Okonkwo"), "{copy}");
}
