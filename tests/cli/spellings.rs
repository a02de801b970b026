//! A known value is found however a tool has escaped or wrapped it, and all of it goes.

use crate::support::fake::{self, random, token};
use crate::support::logs::{CLAUDE, Turn};
use crate::support::{Home, records};

/// The output of a conversation after its redaction, in a project that keeps `password`.
fn redacted(password: &str, output: &str) -> String {
    let home = Home::new();
    let quote = if password.contains('\'') { '"' } else { '\'' };
    home.write("shop/.env", format!("DB_PASSWORD={quote}{password}{quote}\n"));
    // The padding makes the block large enough for the search to skip most of it.
    let padding = "nothing to see on this line\n".repeat(80);
    let output = format!("{padding}{output}\n{padding}");
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::reading(&output) }.claude());
    home.redact(&["--no-record"]).exits(0);
    assert_eq!(home.audit(&[]).values(), [""; 0]);
    output_of(&home).replace(&padding, "").trim_end().to_owned()
}

fn output_of(home: &Home) -> String {
    records(&home.read(CLAUDE))[3]["message"]["content"][0]["content"].as_str().unwrap().to_owned()
}

fn wrapped(text: &str, width: usize) -> String {
    text.as_bytes().chunks(width).map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_password_goes_however_it_is_escaped() {
    for (mark, printed) in [
        ("'", r"'\''"),
        ("'", r#"'"'"'"#),
        ("'", "''"),
        ("'", r"\'"),
        ("'", "&#x27;"),
        ("'", "&#39;"),
        ("&", r"\&"),
        ("&", "&amp;"),
        ("\"", "&quot;"),
        ("\"", "%22"),
        ("$", r"\$"),
        ("$", "$$"),
        ("ñ", "%C3%B1"),
    ] {
        for (start, end) in [("Zq7x", "k9Wv"), ("Harbour", "Lantern2031")] {
            let after = redacted(&format!("{start}{mark}{end}"), &format!("run {start}{printed}{end} now"));
            let is_gone = after.starts_with("run REDACTED") && !after.contains(end);
            assert!(is_gone && after.ends_with(" now"), "{printed}: {after}");
        }
    }
}

#[test]
fn a_rule_reads_through_html() {
    let password = random(1, 18);
    let home = Home::with_output(&format!("<p data-x=\"{{&quot;password&quot;:&quot;{password}&quot;}}\">"));
    assert_eq!(home.audit(&[]).values(), [&password]);
    home.redact(&["--no-record"]).exits(0);
    assert!(output_of(&home).ends_with("&quot;}\">") && home.holders(&password).is_empty());
}

#[test]
fn a_longer_password_goes_to_its_end_and_no_further() {
    for (line, kept) in [
        ("login root:Lark-fen42-zk83 now", " now"),
        ("use 'Lark-fen42-47@Lark!' now", "' now"),
        ("sqlplus scott/Lark-fen42@orcl", "@orcl"),
        ("it is **Lark-fen42**.", "**."),
    ] {
        let after = redacted("Lark-fen42", line);
        let marker = after[after.find("REDACTED").unwrap()..].strip_suffix(kept).unwrap();
        assert!(marker.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'), "{after}");
    }
}

#[test]
fn every_key_in_wrapped_output_goes_and_nothing_else() {
    for width in [61, 66, 80, 100] {
        let keys: Vec<String> = (0..40).map(|seed| hex::encode(random(seed, 16))).collect();
        let backends = keys.iter().enumerate().map(|(index, key)| {
            format!("'{}': Backend(api_key='{key}', enabled=True)", "n".repeat(1 + index % 7))
        });
        let text = backends.collect::<Vec<_>>().join(", ");
        let home = Home::with_output(&wrapped(&text, width));
        let report = home.audit(&[]);
        assert_eq!(keys.iter().filter(|key| !report.values().contains(&key.as_str())).count(), 0, "{width}");
        assert_eq!(report.values().len(), keys.len(), "{width}");

        home.redact(&["--no-record"]).exits(0);
        let mut after = output_of(&home).replace('\n', "");
        for key in &keys {
            let place = text.find(key).unwrap();
            assert!(after[place..].starts_with("REDACTED") && !after.contains(&key[26..]), "{width}");
            after.replace_range(place..place + key.len(), key);
        }
        assert_eq!(after, text);
        assert_eq!(home.audit(&[]).values(), [""; 0]);
    }
}

#[test]
fn a_known_password_goes_wherever_the_line_is_cut() {
    for lead in 56..66 {
        let text = format!("{} Harbour2031 {}", "x".repeat(lead - 1), "y ".repeat(40));
        let after = redacted("Harbour2031", &wrapped(&text, 66)).replace('\n', "");
        assert_eq!(after, text.replace("Harbour2031", "REDACTED_GE").trim_end());
    }
}

#[test]
fn rows_of_one_width_are_not_one_value() {
    let rows: Vec<String> =
        (0..4).map(|seed| format!("bob{seed}7 has the deploy key {}", token(seed))).collect();
    let home = Home::with_output(&rows.join("\n"));
    let mut expected = [0, 1, 2, 3].map(token);
    expected.sort();
    assert_eq!(home.audit(&[]).values(), expected);
}

#[test]
fn the_word_after_lines_of_one_width_is_no_part_of_the_last_value() {
    let mut keys = [random(1, 56), random(2, 56)];
    let home = Home::with_output(&format!("A_SECRET={}\nB_SECRET={}\nEOF\n", keys[0], keys[1]));
    keys.sort();
    assert_eq!(home.audit(&[]).values(), keys);
}

#[test]
fn a_copy_beside_a_line_that_seems_wrapped_is_shown_with_its_own_lines() {
    let ((old_id, _), (id, secret)) = (fake::aws_pair(1), fake::aws_pair(2));
    let home = Home::with_output(&format!(
        "first line\n# was {old_id}\n# is {id}\naws_secret_access_key = {secret}"
    ));
    let id = home.audit(&[]).id(&secret).to_owned();
    home.run(&["show", &id]).says("[REDACTED] aws_secret_access_key = [REDACTED]");
}
