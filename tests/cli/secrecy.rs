//! No output, error or state file holds a secret.

use serde_json::json;

use crate::support::Home;
use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, RECORD, Turn};

#[test]
fn no_command_prints_or_stores_a_secret() {
    let (home, [key, secret, email]) = (Home::new(), [token(1), password(1), fake::email(1)]);
    let line = format!("deploy {key} {secret} {email}");
    let (project, output) = (home.text(&format!("shop-{key}")), format!("DB_PASSWORD={secret}\n{line}"));
    Turn { project: &project, prompt: &line, command: &line, output: &output, ..Turn::QUIET }
        .everywhere(&home);
    home.write(&format!("shop-{key}/.env"), format!("DB_PASSWORD={secret}"));
    home.write(&format!(".claude/projects/{key}/{secret}.xz"), b"\xFD7zXZ\0");
    home.write("broken.toml", format!("fail-on = \"{key}\"\npassword = {secret}"));
    home.write("broken.json", format!("{{\"schema\": \"{secret}\"}}"));
    home.unlock();
    let (report, inputs) = (home.audit(&[]), home.files());
    let event = json!({"hook_event_name": "UserPromptSubmit", "cwd": project, "prompt": line}).to_string();
    let recipient = age::pq::Identity::generate().to_public().to_string();

    let mut commands = vec![
        "stores".to_owned(),
        "stores --format json".to_owned(),
        "harden --exclude cachedir".to_owned(),
        "redact --pii --all".to_owned(),
        "export .claude .codex .local -o out/export --pii".to_owned(),
        "hook run --agent claude-code".to_owned(),
        "audit --config broken.toml".to_owned(),
        "audit --baseline broken.json".to_owned(),
        format!("audit {key}"),
        format!("audit --{key}"),
        format!("audit shop-{key}"),
        format!("rules show {key}"),
    ];
    commands.extend([&key, &secret, &email].map(|value| format!("show {}", report.id(value))));
    for format in ["text", "table", "json", "sarif", "html"] {
        commands.extend([
            format!("audit --all --format {format}"),
            format!("audit --format {format} -o report.{format}"),
        ]);
    }
    commands.push(format!("redact --apply --yes --pii --backup-to {recipient}"));
    commands.extend(["text", "json", "html"].map(|format| format!("audit --all --format {format}")));
    commands.extend([format!("show {}", report.id(&secret)), "redact --pii --format json".to_owned()]);
    commands.extend([format!("allow {} --reason {key}", report.id(&key)), "allow --list".to_owned()]);

    let printed = commands
        .iter()
        .map(|command| (command.clone(), home.feed(&command.split(' ').collect::<Vec<_>>(), &event).both()));
    let printed: Vec<_> = printed.collect();
    let written = home.files().into_iter().filter(|(path, _)| !inputs.contains_key(path));
    let written: Vec<_> = written
        .map(|(path, bytes)| {
            (
                path.display().to_string(),
                String::from_utf8_lossy(&bytes).into_owned() + &path.to_string_lossy(),
            )
        })
        .collect();
    assert!(written.len() >= 11 && written.iter().any(|(path, _)| *path == crate::support::native(RECORD)));
    for (source, text) in printed.iter().chain(&written) {
        assert!(
            !text.is_empty() && [&key[8..20], &secret[7..], &email].iter().all(|piece| !text.contains(piece)),
            "{source}:\n{text}"
        );
    }
}

#[test]
fn a_short_or_cut_password_shows_in_no_context_and_no_command() {
    let (short, long) = ("Tr0ub4", password(3));
    let output = format!("PGPASSWORD={short}\nDB_PASSWORD={long}\n{short} {} {long}", token(1));
    // A command is cut for the report, and a context at its edges. One of these paddings puts each cut in a password.
    for padding in (0..220).step_by(11) {
        let dots = ".".repeat(padding);
        let command = format!("login {short} {dots} {long}");
        let output = format!("{output} {dots} {long} {dots} {}", token(1));
        let home = Home::new();
        home.write(CLAUDE, Turn { command: &command, output: &output, ..Turn::QUIET }.claude());
        let id = home.audit(&[]).id(&token(1)).to_owned();
        for arguments in [&["show", &id][..], &["audit", "--format", "json"]] {
            let shown = home.run(arguments).says("login").both();
            for piece in [short, &long[..9], &long[long.len() - 8..]] {
                assert!(!shown.contains(piece), "{shown}");
            }
        }
    }
}
