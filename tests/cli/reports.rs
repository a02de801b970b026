//! SARIF and HTML, and users' text in every format.

use serde_json::Value;

use crate::support::Home;
use crate::support::fake::{password, token};
use crate::support::logs::{OPENCODE, Turn};

fn sarif(home: &Home) -> Value {
    home.run(&["audit", ".", "--format", "sarif"]).exits(1).json()["runs"][0].take()
}

#[test]
fn sarif_locations_are_relative_escaped_and_true() {
    let home = Home::new();
    let text = Turn::reading(&format!("größe 🔑 {}", token(1))).claude();
    home.write("logs/a b#1.jsonl", &text);
    let run = sarif(&home);

    let result = &run["results"][0];
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "logs/a%20b%231.jsonl");
    let [line, start, end] = ["startLine", "startColumn", "endColumn"]
        .map(|field| location["region"][field].as_u64().unwrap() as usize - 1);
    let units: Vec<u16> = text.lines().nth(line).unwrap().encode_utf16().collect();
    assert_eq!(String::from_utf16_lossy(&units[start..end]), token(1));

    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert!(
        rule["id"] == result["ruleId"]
            && rule["properties"]["security-severity"].is_string()
            && rule["help"]["text"].is_string()
    );
}

#[test]
fn sarif_fingerprints_survive_appended_lines_and_a_moved_checkout() {
    let text = Turn::reading(&format!("{}\nDB_PASSWORD={}", token(1), password(1))).claude();
    let fingerprints = |copies: usize| {
        let home = Home::new();
        home.write("chat.jsonl", text.repeat(copies));
        sarif(&home)["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|result| result["partialFingerprints"].to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!((fingerprints(1).len(), fingerprints(1)), (2, fingerprints(3)));
}

#[test]
fn sarif_places_rows_and_exposures_and_tells_of_unread_files() {
    let home = Home::new();
    Turn::reading(&token(1)).opencode(&home.prepare(OPENCODE));
    home.write("logs.xz", b"\xFD7zXZ\0");
    let run = sarif(&home);
    let results = run["results"].as_array().unwrap();
    assert!(
        results.len() == 2
            && results
                .iter()
                .all(|result| result["locations"][0]["physicalLocation"]["region"]["startLine"] == 1)
    );
    assert!(results[0]["message"]["text"].as_str().unwrap().contains("part"));
    assert!(run["invocations"][0]["toolExecutionNotifications"].to_string().contains("logs.xz"));
}

#[test]
fn a_huge_sarif_stays_within_limits_and_says_so() {
    let home = Home::new();
    home.write("chat.txt", (0..5100).map(|seed| token(seed) + "\n").collect::<String>());
    let run = sarif(&home);
    assert_eq!(run["results"].as_array().unwrap().len(), 5000);
    assert!(run["invocations"].to_string().contains("100 results"));
}

#[test]
fn users_text_stays_text() {
    let (home, hostile) = (Home::new(), "<img src=x onerror=alert(1)>\x1B]0;title\x07\n::error::[a](b)");
    let turn =
        Turn { command: hostile, output: &token(1), project: &format!("/srv/{hostile}"), ..Turn::QUIET }
            .claude();
    let name = if cfg!(windows) { "no such name is allowed" } else { hostile };
    home.write(&format!(".claude/projects/p/{name}.jsonl"), turn);
    let id = home.audit(&[]).id(&token(1)).to_owned();
    for command in [&["audit", "--all"][..], &["show", &id], &["redact"], &["audit", &format!("{hostile}x")]]
    {
        let text = home.run(command).both();
        // A plan shows only the file's name.
        assert!(text.contains("onerror") || cfg!(windows) && command == ["redact"], "{text}");
        assert!(
            !text.contains(['\x1B', '\x07']) && !text.lines().any(|line| line.trim_start().starts_with("::")),
            "{text}"
        );
    }
    let html = home.run(&["audit", "--format", "html"]).says("&lt;img").stdout;
    assert!(!html.contains("<img") && !html.contains("<script") && html.contains("default-src 'none'"));
    let message = sarif(&home)["results"][0]["message"]["text"].to_string();
    assert!(message.contains("onerror") && !message.contains(['<', '[']));
}

#[test]
fn completions_and_the_manual_cover_the_commands() {
    let home = Home::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        home.run(&["completions", shell]).exits(0).says("transcripts-only");
    }
    home.run(&["man"]).exits(0).says("AGENTLOGS REDACT");
    home.run(&["audit", "--help"]).exits(0).says("Examples:");
}
