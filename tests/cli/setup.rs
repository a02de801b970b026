//! `setup`, and the line in an audit that says what is set up. Scripts stand in for the service managers.

use std::fs;
use std::process::Command;

use crate::support::fake::token;
use crate::support::logs::CLAUDE;
use crate::support::{Home, Output, chmod, mode};

const APPLY: [&str; 3] = ["setup", "--apply", "--yes"];
const UNDO: [&str; 4] = ["setup", "--undo", "--apply", "--yes"];
const SETTINGS: &str = ".claude/settings.json";
const UNIT: &str = ".config/systemd/user/agentlogs-watch.service";
const LINK: &str = ".config/systemd/user/default.target.wants/agentlogs-watch.service";

/// A home with a leak, and a manager that notes each request and knows whether the service is started.
fn home_with(manager: &str) -> Home {
    let home = Home::with_output(&token(1));
    home.script(
        manager,
        r#"case "$*" in *is-active* | print* | /Query*) exec test -e ~/started ;; esac
echo "$*" >> ~/requests
case "$*" in
  *restart* | bootstrap* | /Create*) touch ~/started ;;
  *" stop "* | bootout* | /Delete*) rm -f ~/started ;;
esac"#,
    );
    home
}

/// Runs `setup --apply` from a link to the program in this folder of the home.
fn apply_from(home: &Home, folder: &str) -> Output {
    let program = home.prepare(&format!("{folder}/agentlogs"));
    crate::support::symlink(env!("CARGO_BIN_EXE_agentlogs").as_ref(), &program);
    Output::of(home.program(program).args(APPLY), b"")
}

#[test]
fn it_shows_then_does_then_takes_back() {
    let home = home_with("systemctl");
    home.write(SETTINGS, "{\n  \"model\": \"opus\"\n}\n");
    home.unlock();
    chmod(&home.path(".claude"), 0o755);
    let before = home.files();
    home.run(&["setup"]).exits(0).says("chmod 700").says("Claude Code: to install").says("setup --apply");
    home.run(&["setup", "--apply"]).exits(2).says("--yes");
    assert_eq!(home.files(), before);

    home.run(&APPLY).exits(0).says("systemd unit: installed");
    assert_eq!(mode(&home.path(".claude")), 0o700);
    home.run(&["hook", "status", "--check"]).exits(0);
    assert_eq!(home.read(LINK), home.read(UNIT));
    assert_eq!(home.read("requests"), "--user daemon-reload\n--user restart agentlogs-watch\n");
    assert_eq!(home.holders(&token(1)), [CLAUDE]);
    assert!(!home.read(UNIT).contains("--redact") && !home.read(SETTINGS).contains("SessionEnd"));

    let installed = home.files();
    home.run(&APPLY).exits(0).says("already installed");
    home.run(&["setup", "--undo"]).exits(0).says("setup --undo --apply");
    assert_eq!(home.files(), installed);

    home.run(&UNDO).exits(0).says("systemd unit: uninstalled");
    assert!(!home.path(LINK).is_symlink());
    fs::remove_file(home.path("requests")).unwrap();
    assert_eq!(home.files(), before);
    home.run(&UNDO).exits(0).says("Nothing to change");
}

#[test]
fn an_audit_of_this_home_says_what_is_set_up() {
    let home = home_with("systemctl");
    home.run(&["audit"]).says("No working hooks, and no watch at login. Run `agentlogs setup`");
    for elsewhere in [&["audit", ".claude"][..], &["audit", "--home", "."]] {
        assert!(!home.run(elsewhere).stdout.contains("Protection"));
    }
    apply_from(&home, "tools").exits(0);
    home.run(&["audit"]).says("Hooks in 1 agent, and watch is set to start at login\n");
    home.write(".codex/config.toml", "");
    home.run(&["audit"]).says("No working hooks in Codex").says("but watch is set to start at login. Run");
    fs::remove_file(home.path("tools/agentlogs")).unwrap();
    home.run(&["audit"]).says("No working hooks, and no watch at login");
}

#[test]
fn what_fails_is_named_and_the_rest_is_done() {
    let home = home_with("systemctl");
    home.write(SETTINGS, "{ not json");
    home.script("systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    home.run(&APPLY).exits(1).says("Claude Code: not done").says("Failed to connect to bus").says("2 steps");
    assert_eq!(home.read(SETTINGS), "{ not json");
    assert!(home.path(LINK).exists());
    home.run(&UNDO).exits(1).says("may still be running");
    assert!(!home.path(UNIT).exists());
}

#[test]
fn the_users_own_choices_stay() {
    let home = home_with("systemctl");
    let own = "[Service]\nExecStart=/usr/bin/env agentlogs watch --redact\n";
    home.write(UNIT, own);
    home.run(&["hook", "install", "--redact-on-end", "--apply"]).exits(0);
    let settings = home.read(SETTINGS);
    home.run(&APPLY).exits(1).says("not set to start at login");
    home.link(LINK, UNIT);
    home.run(&APPLY).exits(0).says("left as it is");
    assert_eq!(home.read(SETTINGS), settings);
    home.run(&UNDO).exits(1).says("left as it is");
    assert_eq!(home.read(LINK), own);
    assert!(!home.path("requests").exists());
}

#[test]
fn another_home_never_reaches_the_machines_manager() {
    let (machine, home) = (Home::new(), Home::with_output(&token(1)));
    machine.script("systemctl", &format!("touch '{}'", machine.text("asked")));
    let path = format!("{}:/usr/bin:/bin", machine.text("bin"));
    let run = |command: &mut Command| Output::of(command.env("PATH", &path), b"").exits(0);

    run(home.command(&APPLY).env("XDG_CONFIG_HOME", machine.path(".config"))).says("nothing is started");
    assert!(home.path(LINK).exists() && !machine.path(UNIT).exists());
    run(machine.command(&UNDO).arg("--home").arg(&home.root));
    assert!(!home.path(UNIT).exists());
    run(machine.command(&APPLY).arg("--home").arg(&machine.root));
    assert!(!machine.path("asked").exists());
}

#[test]
fn a_link_out_of_another_home_is_not_followed() {
    let (outside, home) = (Home::new(), Home::new());
    crate::support::symlink(&outside.root, &home.prepare(".config/systemd"));
    Output::of(outside.command(&APPLY).arg("--home").arg(&home.root), b"").exits(1).says("out of the home");
    assert!(outside.files().is_empty());
}

#[test]
fn the_unit_quotes_the_program_and_keeps_a_moved_store() {
    let mut home = home_with("systemctl");
    home.set("CODEX_HOME", "my \"codex\" 5%");
    home.set("UNRELATED", "other");
    apply_from(&home, "100% my tools").exits(0);
    let (unit, root) = (home.read(UNIT), home.text(""));
    assert!(unit.contains(&format!("ExecStart=\"{root}/100%% my tools/agentlogs\" watch\n")), "{unit}");
    assert!(unit.contains(&format!(r#"Environment="CODEX_HOME={root}/my \"codex\" 5%%""#)), "{unit}");
    assert!(!unit.contains("UNRELATED"));
    home.run(&["audit"]).says("watch is set to start at login");
    apply_from(&home, "ann's").exits(1).says("a service cannot start");
    assert_eq!(home.read(UNIT), unit);
}

#[test]
fn a_mac_gets_a_launchd_agent() {
    let home = home_with("launchctl");
    let path = home.path("Library/LaunchAgents/agentlogs-watch.plist");
    apply_from(&home, "R&D <tools>").exits(0).says("launchd agent: installed");
    let agent = plist::Value::from_file(&path).unwrap().into_dictionary().unwrap();
    let arguments = vec![home.text("R&D <tools>/agentlogs").into(), "watch".into()];
    assert_eq!(agent["ProgramArguments"], plist::Value::Array(arguments));
    assert!(home.read("requests").contains("bootstrap gui/"));
    home.run(&["audit"]).says("watch is set to start at login");
    home.run(&UNDO).exits(0);
    assert!(!path.exists() && !home.path("started").exists());
}

#[test]
fn windows_gets_a_scheduled_task() {
    let home = home_with("schtasks");
    let path = home.path(".local/state/agentlogs/agentlogs-watch.xml");
    apply_from(&home, "50% off").exits(1).says("a service cannot start");
    apply_from(&home, "R&D tools").exits(0).says("scheduled task: installed");
    assert!(fs::read(&path).unwrap().starts_with(b"\xFF\xFE<\0"));
    assert!(home.read("requests").contains("/Run /TN agentlogs-watch-ann"));
    home.run(&["audit"]).says("watch is set to start at login");
    home.run(&UNDO).exits(0);
    assert!(!path.exists() && !home.path("started").exists());
}
