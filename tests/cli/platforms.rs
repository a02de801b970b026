//! What goes wrong first on another system. All of it is checked on every system.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::fake::{self, password, token};
use crate::support::logs::{CLAUDE, CODEX, OPENCODE, Turn};
use crate::support::{APPLY, Home, Output, chmod};

#[test]
fn every_container_is_redacted_under_a_path_of_more_than_260_characters() {
    let mut home = Home::new();
    let deep = "a-folder-with-a-long-name/".repeat(12);
    let turn = Turn::reading(&token(1)).codex();
    let plain = format!("{deep}{CODEX}");
    home.write(&plain, &turn);
    let packed = home.write(&format!("{plain}.zst"), fake::zstd(&turn));
    Turn::reading(&token(1)).opencode(&home.prepare("short.db"));
    std::fs::rename(home.path("short.db"), home.prepare(&format!("{deep}{OPENCODE}"))).unwrap();
    home.set("CODEX_HOME", &format!("{deep}.codex"));
    home.set("XDG_DATA_HOME", &format!("{deep}.local/share"));

    assert_eq!(home.audit(&[]).leak(&token(1))["files"], 3);
    home.redact(&[]).exits(0);
    assert!(home.holders(&token(1)).is_empty());
    assert_eq!(zstd::decode_all(&*std::fs::read(packed).unwrap()).unwrap(), home.read(&plain).as_bytes());
}

#[test]
fn a_snapshot_is_deleted_although_its_objects_are_read_only() {
    let (home, store) = (Home::new(), ".local/share/opencode/snapshot/shop");
    let mut object = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(object, "blob {}\0{}", token(1).len(), token(1)).unwrap();
    home.write(&format!("{store}/HEAD"), "ref: refs/heads/main\n");
    chmod(&home.write(&format!("{store}/objects/ab/{}", "c".repeat(38)), object.finish().unwrap()), 0o444);

    assert_eq!(home.audit(&[]).values(), [token(1)]);
    home.redact(&["--snapshots"]).exits(0);
    assert!(!home.path(store).exists());
}

#[test]
fn a_hard_link_to_an_env_file_is_never_written() {
    let (home, line) = (Home::new(), format!("STRIPE_KEY={}\n", token(1)));
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::QUIET }.claude());
    std::fs::hard_link(home.write("shop/.env", &line), home.prepare(".claude/paste-cache/a.txt")).unwrap();
    home.redact(&[]).exits(1).says("under another name");
    assert_eq!(home.read("shop/.env"), line);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = Home::with_output(&token(1));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home.command(&["audit"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(1), ""));
}

#[test]
fn an_agent_is_running_only_while_its_process_lives() {
    let home = Home::with_output(&token(1));
    let mut agent = home.command(&["filter"]).stdin(Stdio::piped()).spawn().unwrap();
    home.write(&format!(".claude/sessions/{}.json", agent.id()), "{}");
    let running = || home.run(&["redact", "--format", "json"]).json()["plan"]["running"].take();
    assert_eq!(running(), json!(["Claude Code"]));
    agent.wait().unwrap();
    assert_eq!(running(), json!([]));
}

#[test]
fn runs_take_turns_and_leave_no_lock_behind() {
    let home = Home::new();
    let log = home.write(&format!("{CODEX}.zst"), fake::zstd(Turn::reading(&token(1)).codex().repeat(200)));
    let runs = [(); 4].map(|()| home.command(&APPLY).stdout(Stdio::null()).spawn().unwrap());
    for mut run in runs {
        assert!(run.wait().unwrap().success());
    }
    let text = String::from_utf8(zstd::decode_all(&*std::fs::read(log).unwrap()).unwrap()).unwrap();
    assert_eq!((text.matches("REDACTED_").count(), home.users_files().len()), (200, 1));
}

#[test]
fn a_compressed_log_that_is_open_elsewhere_is_left() {
    let home = Home::new();
    let log = home.write(&format!("{CODEX}.zst"), fake::zstd(Turn::reading(&token(1)).codex()));
    let held = std::fs::File::options().append(true).open(log).unwrap();
    home.redact(&[]).exits(1).says("another program has it open");
    drop(held);
    home.redact(&[]).exits(0);
}

#[test]
#[cfg(windows)] // Only Windows lets a program keep others out of a file.
fn a_file_that_is_held_without_sharing_is_never_called_clean() {
    use std::os::windows::fs::OpenOptionsExt;
    const ONLY_READING: u32 = 1;

    let home = Home::with_output(&token(1));
    let hold = |shared| std::fs::File::options().append(true).share_mode(shared).open(home.path(CLAUDE));
    let held = hold(0).unwrap();
    home.run(&["audit"]).exits(3).says("does not share it");
    drop(held);
    let held = hold(ONLY_READING).unwrap();
    home.redact(&[]).exits(1).says("does not share it");
    drop(held);
    home.redact(&[]).exits(0);
}

#[test]
fn a_project_is_found_by_the_path_that_an_editor_writes() {
    let home = Home::new();
    let path = home.text("shop").replace('\\', "/");
    let project = if cfg!(windows) { format!("/{}{}", path[..1].to_lowercase(), &path[1..]) } else { path };
    home.write("shop/.env", format!("DB_PASSWORD={}", password(1)));
    home.write(CLAUDE, Turn { project: &project, ..Turn::reading(&password(1)) }.claude());
    assert_eq!(home.audit(&[]).leak(&password(1))["current"], true);

    let event =
        json!({"hook_event_name": "beforeSubmitPrompt", "workspace_roots": [project], "prompt": password(1)});
    assert_eq!(home.feed(&["hook", "run", "--agent", "cursor"], event.to_string()).json()["continue"], false);
}

#[test]
fn an_installed_hook_starts_from_a_folder_with_spaces() {
    let home = Home::new();
    let program = home.prepare(&format!("Program Files (x86)/agentlogs{}", std::env::consts::EXE_SUFFIX));
    // A copy would be open for writing, which keeps Linux from starting it while another test forks.
    let built = env!("CARGO_BIN_EXE_agentlogs");
    #[cfg(unix)]
    std::os::unix::fs::symlink(built, &program).unwrap();
    #[cfg(windows)]
    std::fs::copy(built, &program).unwrap();
    let mut install = home.program(program);
    Output::of(install.args(["hook", "install", "--agent", "codex", "--apply"]), b"").exits(0);

    let settings: serde_json::Value = serde_json::from_str(&home.read(".codex/hooks.json")).unwrap();
    let command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"].as_str().unwrap();
    let mut shell = home.program(if cfg!(windows) { "cmd" } else { "sh" });
    #[cfg(unix)]
    shell.args(["-c", command]);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(&mut shell, format!("/d /s /c \"{command}\""));
    let event = json!({"hook_event_name": "UserPromptSubmit", "prompt": token(1)}).to_string();
    assert_eq!(Output::of(&mut shell, event.as_bytes()).json()["decision"], "block");
}

#[test]
#[cfg_attr(windows, ignore = "WSL is Linux")]
fn under_wsl_the_command_for_the_windows_side_is_named() {
    let home = Home::new();
    let mut audit = home.command(&["audit"]);
    audit.env("WSL_DISTRO_NAME", "Debian");
    audit.env("PATH", "/usr/bin:/mnt/d/Users/Ann Lee/AppData/Local/Microsoft/WindowsApps");
    Output::of(&mut audit, b"").says("agentlogs audit --home '/mnt/d/Users/Ann Lee'");
    assert!(!home.run(&["audit"]).stdout.contains("WSL"));
}
