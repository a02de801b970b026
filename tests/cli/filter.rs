//! `filter`

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use crate::support::Home;
use crate::support::fake::{self, password, token};

#[test]
fn input_with_no_secret_passes_byte_for_byte() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(1));
    let mut input = b"\xEF\xBB\xBFplain\r\n\x1B[31mred\x1B[0m {\"a\":\"\\u00e9\"}\n".to_vec();
    input.extend((0..300_000).map(|_| random.u8(..)));
    let file = std::fs::File::open(home.write("input", &input)).unwrap();
    assert!(home.command(&["filter"]).stdin(file).output().unwrap().stdout == input);
}

#[test]
fn each_line_is_masked_as_it_arrives_and_values_are_remembered() {
    let home = Home::new();
    let mut child = home.command(&["filter"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut masked = |line: &str| {
        writeln!(input, "{line}").unwrap();
        output.next().unwrap().unwrap()
    };
    assert_eq!(masked(&format!("DB_PASSWORD={}", password(1))), "DB_PASSWORD=REDACTED_GENERIC_PASSWORD_1");
    assert_eq!(masked(&format!("login {}", password(1))), "login REDACTED_GENERIC_PASSWORD_1");
    let key = fake::key_lines(1);
    let shown: Vec<String> = key.iter().map(|line| masked(line)).collect();
    assert!(shown[1..13].iter().all(|line| line.starts_with("REDACTED")), "{shown:?}");
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_endless_line_is_masked_across_its_cuts() {
    let line = format!("{}{} ", "word ".repeat(50), token(1)).repeat(8000);
    let masked = Home::new().feed(&["filter"], &line).exits(0).stdout;
    assert!(masked == line.replace(&token(1), "REDACTED_STRIPE_LIVE_KEY_1"));
}

#[test]
fn env_values_and_personal_data_are_masked_on_request() {
    let (home, line) = (Home::new(), format!("{} {}", password(1), fake::email(1)));
    home.write("shop/.env", format!("DB_PASSWORD={}", password(1)));
    assert_eq!(home.feed(&["filter"], &line).stdout, line);
    assert_eq!(
        home.feed(&["filter", "--pii", "--env-file", "shop/.env"], &line).stdout,
        "REDACTED_GENERIC_PASSWORD_1 REDACTED_EMAIL_2"
    );
}

#[test]
fn a_question_is_shown_and_the_start_of_a_secret_waits_for_its_end() {
    let home = Home::new();
    home.write(".env", "ADMIN_PASSWORD='correct Horse9 battery'");
    let mut child = home.command(&["filter"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let key = token(1);
    // What arrives before a pause, what of that is shown, and what arrives after it.
    let lines = [
        ("Apply them? [y/N] ", "Apply them? [y/N] ", "\n"),
        ("Password:", "Password:", "\n"),
        (&format!("using {}", &key[..14]), "using ", &format!("{}\n", &key[14..])),
        ("open postgres://ann:Tq7vLm", "open ", "2Xp9Rw@db.internal/shop\n"),
        ("try correct Horse9 ", "try ", "battery\n"),
    ];
    let mut all = String::new();
    for (start, shown, rest) in lines {
        input.write_all(start.as_bytes()).unwrap();
        let mut seen = vec![0; shown.len()];
        output.read_exact(&mut seen).unwrap();
        assert_eq!(seen, shown.as_bytes());
        input.write_all(rest.as_bytes()).unwrap();
        BufReader::new(&mut output).read_line(&mut all).unwrap();
    }
    assert_eq!(all.matches("REDACTED_").count(), 3, "{all}");
    assert!([&key[8..14], "Tq7vLm", "correct"].iter().all(|start| !all.contains(start)), "{all}");
    drop(input);
    assert!(child.wait().unwrap().success());
}
