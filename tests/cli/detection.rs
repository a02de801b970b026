//! What the rules find and what they pass over, kind by kind. Each rule's own examples are in its TOML.

use serde_json::json;

use crate::support::Home;
use crate::support::fake::{self, password, random, token};
use crate::support::finding::{assert_found, audit_outputs};
use crate::support::logs::{CLAUDE, CODEX, lines};

#[test]
fn a_token_is_found_whatever_touches_it() {
    assert_found(
        token,
        &[
            "a\n§\nb",
            "a\t§\t",
            "\x1B[1;32m§\x1B[0m",
            "\"§\"",
            "'§'",
            "`§`",
            "(§).",
            "\0§\0",
            "鍵は§です",
            "x\u{2028}§",
            "b'a\\n§\\n'",
            "?k=§&x",
        ],
    );
}

#[test]
fn noise_in_base64_hides_neither_its_ends_nor_a_hunted_value() {
    let (noise, filler) = (fake::noise(1, 900), "x".repeat(900));
    let report = audit_outputs([
        format!("{}/{noise}", token(1)),
        format!("{noise}/{}", token(2)),
        format!("{noise}/{}/{noise}", token(1)),
        format!("{noise} {} {noise}", token(3)),
        format!("{filler}/{}/{filler}", token(4)),
    ]);
    assert_eq!([1, 2, 3, 4].map(|seed| report.copies(&token(seed)).len()), [2, 1, 1, 1]);
}

#[test]
fn a_password_is_found_by_its_place() {
    assert_found(
        password,
        &[
            "DB_PASSWORD=§",
            "export SMTP_PASS='§'",
            "  12→DB_PASSWORD=§",
            "+DB_PASSWORD=§\r\n",
            "db:\n  password: §",
            "{\"password\": \"§\"}",
            "password = \"§\"",
            "<password>§</password>",
            "let db_password: &str = \"§\";",
            "connect(user='app', password='§')",
            "- name: DB_PASSWORD\n  value: §",
            "${DB_PASSWORD:-§}",
            "postgres://app:§@db.internal/shop",
            "Server=db;User Id=app;Password=§;",
            "mysql -u app -p§ shop",
            "tool --password §",
            "curl -u app:§ https://ci.internal",
            "ALTER ROLE app PASSWORD '§';",
            "the admin password is §.",
            "password: |\n  §\n",
            "password: &shared §",
            "const password =\n    '§';",
            "var password string = \"§\"",
            "ansible_become_pass: §",
            "auth: { user: 'ops', pass: '§' }",
            "port 6379\nrequirepass §\n",
            "storePassword \"§\"",
            "process.env.DB_PASSWORD || '§'",
            "**Password:** `§`",
            "**Password**: §",
            "client.setPassword(\"§\")",
        ],
    );
}

#[test]
fn a_shapeless_secret_is_found_by_its_place() {
    assert_found(
        |seed| random(seed, 32),
        &[
            "RELAY_TOKEN=§",
            "client_secret: §",
            "API_KEY_WEATHER=§",
            "Authorization: Bearer §",
            "X-Api-Key: §",
            "Cookie: a=b; sessionid=§",
            "https://api.internal/v1?access_token=§&page=2",
            "const apiKey = '§';",
            "here is my API key: §",
        ],
    );
}

#[test]
fn references_placeholders_and_ids_are_not_findings() {
    let (digest, blob) = (hex::encode(random(1, 20)), fake::noise(1, 64));
    let report = audit_outputs([
        "password = os.environ[\"DB_PASSWORD\"]\ntoken = get_token(user)\nsecret: SecretStr\napi_key = self.config.api_key2",
        "DB_PASSWORD=${DB_PASSWORD}\nAPI_KEY=$API_KEY\nTOKEN={{ secrets.TOKEN }}\nPASSWORD_FILE=/run/secrets/db\nPWD=/srv/shop",
        "API_KEY=your-api-key-here\nDB_PASSWORD=changeme\nSECRET=<secret>\nTOKEN=********\npostgres://user:password@localhost/db",
        "PORT=3000\nNODE_ENV=production\nmax_tokens=4096\nDB_PASSWORD=\nDB_HOST=db.internal",
        "DB_PASSWORD=REDACTED_GENERIC_PASS\nAPI_TOKEN=REDACTED_GITHUB_PAT_____________\nSMTP_PASSWORD=REDACT",
        &format!("sk_live_{}\nAKIA{}", "x".repeat(32), "IOSFODNN7EXAMPLE"),
        &format!(
            "commit {digest}\n\"integrity\": \"sha512-{blob}\"\nrequest_id=6f1c1d0e-8a55-4c0b-9d57-2f3f4b7e9a10"
        ),
        &format!("STRIPE_PUBLISHABLE_KEY=pk_live_{}\nnext_page_token={}", random(2, 32), random(3, 32)),
        &format!(
            "Co-authored-by: A <{}>\nCopyright 2026 {}\nops@example.com git@github.com:a/b.git icon@2x.png",
            fake::email(1),
            fake::email(2)
        ),
        "pass: mem2reg\nprint('password '+attempt12+'!')\nreset the\npassword with sha256crypt now\ngetPassword(\"Prompt2024\")",
        &format!("API_KEY_ID={}\npassword: Uint8Array\npassword:\n  \"oneOf2x\": 1", random(4, 32)),
        "4242 4242 4242 4242\nmtime 1780315200000\nversion 10.20.30.4000\n123-45-6789",
    ]);
    assert_eq!(report.values(), [""; 0]);
}

#[test]
fn code_patterns_and_resource_names_are_not_findings() {
    let digest = hex::encode(random(1, 8));
    let report = audit_outputs([
        "nToken = sqlite3Strlen30(p->zText) + 1;\npub pw_passwd: *const c_char,\n{\"pwd\", PyInit_pwd},",
        "const password = utils$1.getProp(auth, 2);a=t.password||t.path2!==b,CHARS_PER_TOKEN=4;function f(){}",
        r"/(token|secret|password|passwd|pwd|auth2)/ (?P<password>[^\s/]*)@ TOKEN = '(?:a|b2)\s*'",
        r"Auth: '\u8A8D\u8A3C\u3092\u5F85' X_EC2_METADATA_TOKEN='x-ec2-metadata-token'",
        "arn:aws:secretsmanager:*:*:secret:orders-*\narn:aws:secretsmanager:eu-west-1:401928374655:secret:MyDb-Ca8JGt9x",
        &format!(
            "\"AWS::IAM::AccessKey\": \"{digest}\", \"ClientToken\": \"{digest}\", \"nextSequenceToken\": \"{digest}\""
        ),
    ]);
    assert_eq!(report.values(), [""; 0]);
}

#[test]
fn encoded_copies_are_found() {
    let text =
        |seed| format!("HOST=db.internal\nKEY={}\nPORT=3000\nREGION=north\nDEBUG=false\n", token(seed));
    let wrapped =
        |text: String| text.as_bytes().chunks(64).map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n");
    let encodings = [
        fake::base64(text(0)),
        fake::base64(text(1))[1..].to_owned(),
        fake::base64(text(2))[2..].to_owned(),
        fake::base64(text(3))[3..].to_owned(),
        wrapped(fake::base64(text(4))),
        text(5).bytes().map(|byte| format!("%{byte:02X}")).collect(),
        hex::encode(text(6)),
        json!({"type": "Buffer", "data": text(7).into_bytes()}).to_string(),
        json!(json!(json!({"env": text(8)}).to_string()).to_string()).to_string(),
        fake::base64(json!({"inner": fake::base64(text(9))}).to_string()),
        token(10).replace("live", "\x1B[31mlive\x1B[m"),
    ];
    let report = audit_outputs(&encodings);
    (0..encodings.len() as u64).for_each(|seed| assert_eq!(report.leak(&token(seed))["copies"], 1, "{seed}"));
}

#[test]
fn a_value_split_between_streamed_events_is_found_and_redacted() {
    let (home, key) = (Home::new(), token(1));
    let event =
        |text: &str| json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}});
    home.write(CODEX, lines(["Use ", &key[..5], &key[5..22], &key[22..], " now"].map(event)));
    assert_eq!(home.audit(&[]).values(), [&key]);
    home.redact(&[]).exits(0);
    assert!(crate::support::records(&home.read(CODEX)).len() == 5 && home.holders(&key[22..]).is_empty());
}

#[test]
fn a_private_key_is_one_leak_however_it_is_printed() {
    let key = fake::key_lines(1);
    let printed = |line: fn(usize, &str) -> String| {
        key.iter().enumerate().map(|(number, text)| line(number, text)).collect::<String>()
    };
    let report = audit_outputs([
        key.join("\n"),
        key.join("\r\n"),
        key[..7].join("\n"),
        json!({"private_key": key.join("\n")}).to_string(),
        printed(|number, line| format!("{number:6}\t{line}\n")),
        printed(|_, line| format!("-{line}\n")),
        printed(|number, line| format!("deploy/id_rsa:{number}:{line}\n")),
    ]);
    assert_eq!((report.list("leaks").len(), &report.list("leaks")[0]["copies"]), (1, &7.into()));
}

#[test]
fn a_private_key_is_revealed_as_its_file_has_it() {
    for seed in 1..6 {
        let key = fake::key_lines(seed).join("\n");
        for printed in [key.clone(), key.replace('\n', "")] {
            assert_eq!(audit_outputs([printed]).list("leaks")[0]["value"], key);
        }
    }
}

/// An OpenSSH key starts with text, so its lines are joined in the next layer, right beside those of the next such key.
#[test]
fn one_private_key_does_not_swallow_those_after_it() {
    let openssh = |seed: u64| {
        let header = fake::base64("openssh-key-v1\0\0\0\0\naes256-ctr\0\0\0\x06bcrypt\0\0\0");
        let digits = header + &fake::random(seed, 380);
        let lines: Vec<_> = digits.as_bytes().chunks(70).map(String::from_utf8_lossy).collect();
        let label = ["OPENSSH PRIVATE", "KEY"].join(" ");
        format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
    };
    let report = audit_outputs([openssh(1), fake::key_lines(2).join("\n"), openssh(3), openssh(4)]);
    let copies: Vec<_> = report.list("leaks").iter().map(|leak| &leak["copies"]).collect();
    assert_eq!(copies, [1, 1, 1, 1]);
}

#[test]
fn a_match_never_runs_from_one_string_into_the_next() {
    let (home, key) = (Home::new(), fake::key_lines(1));
    home.write(
        CLAUDE,
        lines([
            json!({"a": key[0], "id": random(1, 64), "b": key[13], "c": "DB_PASSWORD=", "d": password(1)}),
        ]),
    );
    assert_eq!(home.audit(&[]).values(), [""; 0]);
}

#[test]
fn a_pair_is_one_leak_and_the_most_specific_rule_wins() {
    let (id, secret) = fake::aws_pair(1);
    let report = audit_outputs([
        format!("{id},{secret}"),
        format!("API_TOKEN={0}\nAuthorization: Bearer {0}", token(1)),
    ]);
    assert_eq!((report.values().len(), &report.leak(&token(1))["rule"]), (2, &"stripe-live-key".into()));
    assert_eq!(report.leak(&secret)["copies"], 1);
}

#[test]
fn opaque_data_is_known_by_position_and_shape() {
    let chance = |seed| format!("{}/{}/{}", fake::noise(seed, 90), token(seed), fake::noise(!seed, 90));
    let home = Home::new();
    home.write(CLAUDE, lines([
        json!({"type": "thinking", "thinking": "", "signature": chance(1)}),
        json!({"type": "reasoning", "encrypted_content": chance(2)}),
        json!({"type": "image", "source": {"data": format!("iVBORw0KGgo{}", chance(3))}}),
        json!({"type": "input_image", "image_url": format!("data:image/png;base64,iVBORw0KGgo{}", chance(4))}),
        json!({"type": "image", "source": {"data": fake::base64(format!("only claims to be an image {}", token(5)))}}),
    ]));
    assert_eq!(home.audit(&[]).values(), [token(5)]);
}

#[test]
fn personal_data_is_validated_and_never_buries_a_secret() {
    let personal = [
        fake::email(1),
        ["+44 20 83", "66 1177"].concat(),
        ["4539 1728", "4605 1935"].join(" "),
        ["DE23 3705", "0198 7033 9843 92"].join(" "),
    ];
    let home = Home::with_output(&format!("{}\n4539 1728 4605 1936\n{}", personal.join(",\n"), token(1)));
    let report = home.audit(&[]);
    assert!(
        personal
            .iter()
            .all(|value| report.leak(value)["class"] == "pii" && report.leak(value)["preview"] == "…")
    );
    assert_eq!((report.values().len(), &report.list("leaks")[0]["class"]), (5, &"secret".into()));
}

#[test]
fn a_low_confidence_match_neither_fails_a_run_nor_is_redacted_unasked() {
    let home = Home::with_output("login(password=\"marrowgate\")");
    let report = home.audit(&[]);
    assert_eq!((report.code, &report.leak("marrowgate")["confidence"]), (0, &"low".into()));
    home.redact(&[]).exits(0);
    assert_eq!(home.holders("marrowgate"), [CLAUDE]);
    home.redact(&["--low-confidence"]).exits(0);
    assert_eq!(home.holders("marrowgate"), [""; 0]);
}

#[test]
fn rules_are_listed_shown_and_tested() {
    let home = Home::new();
    assert!(home.run(&["rules"]).exits(0).stdout.lines().count() > 300);
    home.run(&["rules", "show", "github-pat"]).exits(0).says("ghp_");
    home.run(&["rules", "test", "github-pat"]).exits(0).says("1 rule tested");
    home.run(&["rules", "show", "nothing"]).exits(2);
}
