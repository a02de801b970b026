//! Values that are known from one place, and found wherever else they are repeated.

use serde_json::json;

use crate::support::fake::{self, password, random, token};
use crate::support::logs::{CLAUDE, CODEX, OPENCODE, Turn};
use crate::support::{APPLY, Home, Report};

#[test]
fn a_value_named_once_is_found_bare_encoded_cut_and_lower_cased() {
    let secret = random(1, 40);
    let home = Home::with_output(&format!("RELAY_TOKEN={secret}"));
    let copies = [
        secret.clone(),
        fake::base64(format!("app:{secret}")),
        hex::encode(&secret),
        format!("{}…", &secret[..25]),
        secret.to_lowercase(),
    ];
    home.write(CODEX, Turn::reading(&copies.join(" and ")).codex());
    let report = home.audit(&[]);
    assert_eq!((report.values(), &report.leak(&secret)["copies"]), (vec![&*secret], &6.into()));
}

#[test]
fn each_encoded_copy_in_a_large_database_is_counted_once_on_any_number_of_threads() {
    let secret = random(1, 40);
    let home = Home::with_output(&format!("RELAY_TOKEN={secret}"));
    let database = Turn::reading("nothing").opencode(&home.prepare(OPENCODE));
    database.execute_batch("CREATE TABLE notes (text); BEGIN").unwrap();
    let copies = [secret.clone(), fake::base64(format!("app:{secret}")), hex::encode(&secret)];
    for (row, copy) in copies.iter().cycle().take(900).enumerate() {
        let padding = "and so on\n".repeat(row % 300);
        let text = json!({ "text": format!("{padding}{copy}\n{padding}") }).to_string();
        database.execute("INSERT INTO notes VALUES (?)", [text]).unwrap();
    }
    database.execute_batch("COMMIT; VACUUM").unwrap();
    drop(database);
    for threads in ["1", "4"] {
        assert_eq!(home.audit(&["--threads", threads]).leak(&secret)["copies"], 901, "{threads} threads");
    }
}

#[test]
fn a_token_cut_before_an_ellipsis_is_a_copy_and_its_prefix_alone_is_not() {
    let home = Home::with_output(&format!("{}\n{}... {}...", token(1), &token(1)[..16], &token(1)[..12]));
    assert_eq!(home.audit(&[]).leak(&token(1))["copies"], 2);
    home.run(&["export", ".claude", "-o", "out"]).exits(0);
}

#[test]
fn a_value_with_characters_that_json_escapes_is_found_and_redacted() {
    let secrets = [r#"Tr0ut"quill\9xK"#, r"Vexing/7quartz\", "Größe-7äöü-Quill"];
    let home = Home::new();
    home.write(
        "values.env",
        (0..)
            .zip(secrets)
            .map(|(number, secret)| format!("DB{number}_PASSWORD={secret}\n"))
            .collect::<String>(),
    );
    home.write(CODEX, Turn::reading(&secrets.join(" ")).codex());
    home.write(
        CLAUDE,
        Turn::reading(&secrets.join(" ")).claude().replace('/', "\\/").replace('ö', "\\u00f6"),
    );

    let report = home.audit(&["--env-file", "values.env"]);
    assert_eq!(secrets.map(|secret| report.leak(secret)["copies"].clone()), [2; 3]);
    home.redact(&["--env-file", "values.env"]).exits(0);
    let inner =
        crate::support::records(&home.read(CODEX))[4]["payload"]["output"].as_str().unwrap().to_owned();
    assert!(
        crate::support::records(&inner)[0]["output"]
            .as_str()
            .unwrap()
            .split(' ')
            .all(|word| word.starts_with("REDACTED"))
    );
}

#[test]
fn a_projects_env_file_names_the_variable_and_says_if_it_is_current() {
    let (home, [current, retired]) = (Home::new(), [password(1), password(2)]);
    let harmless = "PORT=3000\nNODE_ENV=production\nDB_HOST=orders-7.internal\n";
    home.write("shop/.env", format!("{harmless}# DB_PASSWORD={retired}\nDB_PASSWORD={current}\n"));
    home.write("shop/.env.example", format!("DB_PASSWORD={}\n", password(3)));
    let output = format!("{current} {retired} {} 3000 production orders-7.internal", password(3));
    home.write(CLAUDE, Turn { project: &home.text("shop"), output: &output, ..Turn::QUIET }.claude());

    let report = home.audit(&[]);
    assert_eq!(report.values().len(), 2);
    let leak = report.leak(&current);
    assert_eq!((&leak["name"], &leak["env_file"]), (&"DB_PASSWORD".into(), &home.text("shop/.env").into()));
    assert_eq!([&leak["current"], &report.leak(&retired)["current"]], [true, false]);
    home.run(&["audit"]).says("~/shop/.env");
}

#[test]
fn another_homes_projects_are_followed_only_inside_it() {
    let (home, outside) = (Home::new(), Home::new());
    outside.write(".env", format!("DB_PASSWORD={}", password(1)));
    home.write(CLAUDE, Turn { project: &outside.text(""), output: &password(1), ..Turn::QUIET }.claude());
    assert_eq!([home.audit(&[]).code, home.audit(&["--home", "."]).code], [1, 0]);
}

#[test]
fn env_files_are_read_as_people_write_them() {
    let [a, b, c, d] = [1, 2, 3, 4].map(password);
    let text = format!(
        "export A_PASSWORD={a}\nthis line is broken\nB_PASSWORD = '{b}' # comment\nNOTE=\"two\nlines\"\nC_PASSWORD=\"{c}\"\nOPEN=\"never closed\nD_PASSWORD={d} # comment"
    );
    let home = Home::with_output(&format!("{a} {b} {c} {d}"));
    for (variant, bytes) in fake::variants(&text) {
        home.write("values", bytes);
        assert_eq!(
            home.audit(&["--env-file", "values"]).all("leaks", "name"),
            ["A_PASSWORD", "B_PASSWORD", "C_PASSWORD", "D_PASSWORD"],
            "{variant}"
        );
    }
}

#[test]
fn a_passphrase_in_an_env_file_is_hunted_and_a_sentence_is_not() {
    let home = Home::with_output("signed with plinth otter marmalade, and said Welcome to the shop");
    home.write("values", "SESSION_SECRET=plinth otter marmalade\nGREETING=Welcome to the shop\n");
    assert_eq!(home.audit(&["--env-file", "values"]).values(), ["plinth otter marmalade"]);
}

#[test]
fn an_agents_own_credentials_are_hunted() {
    let home = Home::with_output(&format!("using {}", random(1, 44)));
    home.write(".codex/auth.json", json!({"tokens": {"refresh_token": random(1, 44)}}).to_string());
    assert_eq!(home.audit(&[]).seen(&random(1, 44), "path"), [home.text(CLAUDE)]);
}

#[test]
fn a_common_word_is_a_leak_only_where_it_is_named() {
    let home = Home::with_output("DB_PASSWORD=admin\nthe admin page is at /admin");
    assert_eq!(home.audit(&[]).leak("admin")["copies"], 1);
    home.redact(&[]).exits(0);
    assert!(home.read(CLAUDE).contains("DB_PASSWORD=REDAC\\nthe admin page is at /admin"));
}

#[test]
fn a_word_at_the_start_of_a_random_value_is_no_copy() {
    let secret = format!("authentication/{}", random(1, 32));
    let home = Home::with_output(&format!("RELAY_TOKEN={secret}\nauthentication failed"));
    assert_eq!(home.audit(&[]).leak(&secret)["copies"], 1);
}

#[test]
fn an_asked_value_is_hunted_whatever_it_looks_like() {
    let home = Home::with_output(&format!("open with velvet harbour, and {}", token(1)));
    let audit = ["audit", "--ask-value", "--format", "json", "--reveal"];
    assert_eq!(Report::of(&home.feed(&audit, "velvet harbour\r\n")).leak("velvet harbour")["copies"], 1);
    home.feed(&["audit", "--ask-value"], "not in there\n").says("no match");

    home.feed(&[&APPLY[..], &["--ask-value"]].concat(), "velvet harbour\n").exits(0);
    assert_eq!((home.holders("velvet").len(), home.holders(&token(1)).len()), (0, 1));
}

#[test]
fn a_value_in_another_script_is_found_in_each_spelling_far_from_anything_else() {
    for value in ["пароль-мой", "密码是这个", "🔑🔑🗝🔑"] {
        let (home, quiet) = (Home::new(), r"nothing to see here\n".repeat(400));
        let in_json: String = value.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
        let in_url: String = value.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let spellings = [value.to_owned(), in_json.replace(r"\u002D", "-"), in_url.replace("%2D", "-")];
        let text: String = spellings.iter().map(|spelling| format!("{quiet}{spelling} ")).collect();
        home.write("logs/a.jsonl", format!(r#"{{"text":"{text}"}}"#));
        let report = home.feed(&["audit", "logs", "--ask-value", "--format", "json"], value).json();
        assert_eq!(report["leaks"][0]["copies"], 3, "{value}");
    }
}

#[test]
fn a_value_that_json_escapes_or_that_is_long_is_found_far_from_anything_else() {
    let long = format!("correct {}staple", "horse battery ".repeat(80));
    for value in [r#"Tr"ub4dor&3x"#, r"k9\vQ", "pässword-of-mine", "пароль-мой", &long] {
        let (home, quiet) = (Home::new(), "nothing to see here\n".repeat(400));
        let nested = serde_json::json!({"said": value}).to_string();
        let text = serde_json::json!({"text": format!("{quiet}{value}\n{quiet}{nested}\n{quiet}")});
        home.write("logs/a.jsonl", text.to_string().replace('ä', r"\u00e4"));
        let report = home.feed(&["audit", "logs", "--ask-value", "--format", "json"], value).json();
        let copies = report["leaks"][0]["occurrences"].as_array().unwrap();
        let width = |copy: &serde_json::Value| {
            copy["end_column"].as_u64().unwrap() - copy["start_column"].as_u64().unwrap()
        };
        assert_eq!(copies.len(), 2, "{value}");
        assert!(copies.iter().all(|copy| width(copy) >= value.chars().count() as u64), "{value}");
    }
}
