//! A password that no `.env` file holds is reported as it is written, and all of it goes, whatever signs are in it.

use crate::support::finding::{assert_found, audit_outputs};
use crate::support::logs::Turn;
use crate::support::{Home, fake, records};

const LINES_OF_THEIR_OWN: [&str; 7] = [
    "PORT=3000\nDB_PASSWORD=§\nDEBUG=1",
    "     1\tPORT=3000\n     2\tDB_PASSWORD=§\n",
    "environment:\n  - DB_PASSWORD=§\n",
    "./shop/.env:3:DB_PASSWORD=§",
    "export DB_PASSWORD=§ # for now",
    "db:\n  password: §\n  port: 5432",
    "spring.datasource.password=§\n",
];

/// Twenty characters from all of the keyboard. One that starts with a quote would be written in quotes.
fn generated(random: &mut fastrand::Rng) -> String {
    let password: String = (0..20).map(|_| random.char('!'..='~')).collect();
    if password.starts_with(['"', '\'', '`']) { generated(random) } else { password }
}

/// The texts after a redaction, each as a tool's output.
fn redacted(texts: &[String]) -> Vec<String> {
    let home = Home::new();
    let path = |number: usize| format!(".claude/projects/shop/{number}.jsonl");
    for (number, text) in texts.iter().enumerate() {
        home.write(&path(number), Turn::reading(text).claude());
    }
    home.redact(&["--no-record"]).exits(0);
    let output = |number| records(&home.read(&path(number)))[3]["message"]["content"][0]["content"].clone();
    (0..texts.len()).map(|number| output(number).as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_quote_or_a_semicolon_does_not_end_a_password_that_has_its_line_to_itself() {
    let values: [fn(u64) -> String; 4] = [
        |seed| format!("{}\"{}", fake::random(seed, 9), fake::random(seed + 50, 7)),
        |seed| format!("Harbour{seed}'Lantern"),
        |seed| format!("{};x9={}", fake::random(seed, 9), fake::random(seed + 50, 7)),
        |seed| format!("Xk{seed}#pQ(2vL\\u9z$Rm%`Tb"),
    ];
    for value in values {
        assert_found(value, &LINES_OF_THEIR_OWN);
    }
    assert_found(|seed| format!("Grüße{seed}x'aus2Köln"), &["\u{FEFF}DB_PASSWORD=§\r\n"]);
    assert_found(|seed| format!("=Xk{seed}#pQ!2vL@9z$Rm"), &LINES_OF_THEIR_OWN[..5]);
}

#[test]
fn a_quote_does_not_end_a_password_in_a_string_or_an_element() {
    assert_found(
        |seed| format!("{}'{}", fake::random(seed, 9), fake::random(seed + 50, 7)),
        &["docker run -e \"DB_PASSWORD=§\" shop", "<password>§</password>"],
    );
    let after = redacted(&["The password is `Xk7#pQ!2vL@9'z$Rm%`.".into()]);
    assert_eq!(after, ["The password is `REDACTED_PROSE_PAS`."]);
}

#[test]
fn syntax_after_a_password_is_left() {
    assert_found(
        |seed| fake::random(seed, 14),
        &[
            r"DB_PASSWORD=§\nPORT=3000\n",
            r"DB_PASSWORD=§\r\n",
            r"DB_PASSWORD=§\u001b[0m",
            r#"DB_PASSWORD=§\",\"id\":\"a1B2c3\"}"#,
            "DB_PASSWORD=§</b>",
            "env = `\nDB_PASSWORD=§`.trim();",
            "run(\"\nDB_PASSWORD=§\",1,2);",
            "password=§&p1=7",
            "Password=§;Uid=sa",
            "DB_PASSWORD=§ ./run2\nPORT=1",
            "PORT=1\nAPI_TOKEN=§ expires 2031!",
        ],
    );
    assert_found(
        |seed| format!("Xk{seed}#pQ!2vL@9z$Rm%"),
        &["password=>\"§\",", "password: [\"§\"]", "password: §,", "Password=§;Uid=sa"],
    );
    let code = ["password:e.P(t,\"aB\")||N[i].Z", "password: X.Y(Z,[a,b])?.c", "password: l'utilisateur"];
    assert_eq!(audit_outputs(code).values(), [""; 0]);
}

#[test]
fn later_words_go_too_if_they_can_be_no_command() {
    assert_found(
        |seed| format!("Harbour{seed} Lights"),
        &["PORT=1\nDB_PASSWORD=§", "A=1\r\nDB_PASSWORD=§\r\n", "set \"DB_PASSWORD=§\""],
    );
    assert_found(|seed| format!("Harbour{seed} Li9hts!"), &["db:\n  password: §\n"]);
}

#[test]
fn an_escaped_quote_does_not_end_a_string() {
    for (template, escape) in [
        ("mysql -u root -p'§' shop", r"'\''"),
        ("export DB_PASSWORD='§'", r#"'"'"'"#),
        ("password: '§'", "''"),
        ("$password = '§';", r"\'"),
        ("DB_PASSWORD=§ make", r"\'"),
        ("sshpass -p § ssh shop", r"\'"),
    ] {
        let written = template.replace('§', &format!("kq7Zx4Wv{escape}Tt2Lp9"));
        for after in redacted(&[written, "so it is kq7Zx4Wv'Tt2Lp9 then".into()]) {
            assert!(!after.contains("kq7Z") && !after.contains("2Lp9"), "{after}");
        }
    }
}

#[test]
fn an_escaped_sign_does_not_end_a_value() {
    assert_found(|seed| format!("kq{seed}Zx\"\"4WvTt2"), &["password = @\"§\";"]);
    assert_found(|seed| format!("kq{seed}Zx`\"4WvTt2"), &["$password = \"§\""]);
    assert_found(|seed| format!(r"kq{seed}Zx\ 4Wv\&Tt2"), &["export DB_PASSWORD=§", "mysql -p§ shop"]);
}

#[test]
fn a_percent_sign_is_an_escape_only_in_a_url() {
    assert_found(|seed| format!("Hq{seed}%3bzK2mxW9"), &["DB_PASSWORD=\"§\"", "password: §", "mysql -p'§'"]);
    let urls = ["postgres://app:Hq1%3bzK2mxW9@db.internal/shop", "GET /login?password=Hq1%3bzK2mxW9"];
    assert_eq!(audit_outputs(urls).values(), ["Hq1;zK2mxW9"]);
}

#[test]
fn a_password_with_a_percent_sign_is_one_leak_that_is_found_in_both_spellings_after_redaction() {
    let (written, decoded) = ("Hq7%3bzK2mxW9", "Hq7;zK2mxW9");
    let home = Home::with_output(&format!("DB_PASSWORD=\"{written}\"\nor {decoded} decoded"));
    let kept = home.write("kept.env", format!("DB_PASSWORD={written}\n"));
    assert_eq!(home.audit(&["--env-file", kept.to_str().unwrap()]).values(), [written]);
    home.redact(&[]).exits(0);
    assert!(home.holders(decoded).is_empty());
    for spelling in [written, decoded] {
        home.feed(&["find"], spelling).exits(1);
    }
}

/// Chance makes a few of them read as code or as a template, and a few more as a password with code after it.
#[test]
fn generated_passwords_nearly_always_go_whole() {
    let mut random = fastrand::Rng::with_seed(30);
    let passwords: Vec<String> = (0..280).map(|_| generated(&mut random)).collect();
    let texts = passwords.iter().zip(LINES_OF_THEIR_OWN.iter().cycle());
    let texts: Vec<String> = texts.map(|(password, template)| template.replace('§', password)).collect();
    let (mut missed, mut cut) = (0, 0);
    for ((password, before), after) in passwords.iter().zip(&texts).zip(redacted(&texts)) {
        if after == *before {
            missed += 1;
        } else if after.contains(&password[16..]) {
            cut += 1;
        }
    }
    assert!(missed <= 28 && cut <= 8, "of 280, {missed} were missed and {cut} overwritten in part");
}
