//! Installing hooks, and saying whether they can work.

use serde_json::{Value, json};

use crate::support::fake::token;
use crate::support::hooks::{answer, edit_of, shown};
use crate::support::{Home, Output};

/// `hook status --check` for one agent, in the folder `shop`.
fn check_in_shop(home: &Home, agent: &str) -> Output {
    home.prepare("shop/file");
    let mut command = home.command(&["hook", "status", "--check", "--agent", agent]);
    Output::of(command.current_dir(home.path("shop")), b"")
}

#[test]
fn installing_keeps_the_users_settings_and_uninstalling_restores_them() {
    let home = Home::new();
    let theirs = "{\n  // Mine.\n  \"theme\": \"dark\",\n  \"hooks\": {\n    \"PreToolUse\": [\n      {\"hooks\": [{\"command\": \"lint\"}]}\n    ]\n  }\n}\n";
    home.write(".claude/settings.json", theirs);
    home.write(".gemini/settings.json", "\u{FEFF}{\r\n  \"theme\": \"dark\"\r\n}\r\n");
    for folder in [
        ".codex",
        ".cursor",
        ".config/opencode",
        ".pi/agent",
        ".copilot",
        ".qwen",
        ".config/amp",
        ".openclaude",
    ] {
        home.prepare(&format!("{folder}/file"));
    }
    let before = home.files();
    home.run(&["hook", "install"]).exits(0).says("+ UserPromptSubmit").says("--apply");
    assert!(home.files() == before);

    home.run(&["hook", "install", "--apply"]).exits(0);
    let (installed, settings) = (home.files(), home.read(".claude/settings.json"));
    assert!(installed.len() == 13 && settings.contains("// Mine.") && settings.contains("\"lint\""));
    assert!(!home.run(&["hook", "status"]).stdout.contains("not installed"));
    home.run(&["hook", "install", "--apply"]).exits(0).says("Already installed");
    assert!(home.files() == installed);

    home.run(&["hook", "uninstall", "--apply", "--yes"]).exits(0);
    assert_eq!(home.read(".claude/settings.json"), theirs);
    assert!(home.files() == before);
}

#[test]
fn settings_that_do_not_parse_are_left_alone() {
    let home = Home::new();
    home.write(".claude/settings.json", "{\"theme\": ");
    home.run(&["hook", "install", "--apply"]).exits(2).says("settings.json").says("not valid JSON");
    assert_eq!(home.read(".claude/settings.json"), "{\"theme\": ");
}

#[test]
fn another_tool_s_hooks_and_a_linked_file_stay() {
    let home = Home::new();
    let commands =
        ["other hook run --agent claude-code", "./guard && agentlogs hook run --agent claude-code"];
    let theirs =
        json!({"hooks": {"PreToolUse": [{"hooks": commands.map(|command| json!({"command": command}))}]}});
    home.write(".claude/settings.json", theirs.to_string());
    std::fs::hard_link(home.write("dotfiles/hooks.json", "{}"), home.prepare(".codex/hooks.json")).unwrap();
    home.run(&["hook", "install", "--apply"]).exits(0);
    assert!(home.read("dotfiles/hooks.json").contains("hook run"));
    home.run(&["hook", "uninstall", "--apply"]).exits(0);
    assert_eq!(serde_json::from_str::<Value>(&home.read(".claude/settings.json")).unwrap(), theirs);
    assert_eq!([".codex/hooks.json", "dotfiles/hooks.json"].map(|path| home.read(path)), ["{}"; 2]);
}

#[test]
fn status_says_why_hooks_cannot_work() {
    let home = Home::new();
    let check = |agent: &str| home.run(&["hook", "status", "--check", "--agent", agent]);
    check("pi").exits(0);
    for (agent, file) in
        [("pi", ".pi/agent/extensions/agentlogs.js"), ("claude-code", ".claude/settings.json")]
    {
        home.prepare(file);
        check(agent).exits(1).says("not installed");
        home.run(&["hook", "install", "--agent", agent, "--apply"]).exits(0);
        check(agent).exits(0);
        let folder =
            std::path::Path::new(env!("CARGO_BIN_EXE_agentlogs")).parent().unwrap().file_name().unwrap();
        home.write(file, home.read(file).replace(folder.to_str().unwrap(), "moved"));
        check(agent).exits(1).says("is gone");
    }
    home.run(&["hook", "install", "--agent", "codex", "--apply"]).exits(0);
    check("codex").exits(1).says("has not trusted");
    home.run(&["hook", "status"]).exits(0);
}

#[test]
fn hooks_that_an_earlier_version_installed_work_and_can_be_renewed() {
    let home = Home::new();
    let program = std::path::absolute(env!("CARGO_BIN_EXE_agentlogs")).unwrap();
    let command = format!("'{}' hook run --agent claude-code", program.display());
    let entry = json!([{"hooks": [{"type": "command", "command": command, "timeout": 30}]}]);
    let hooks = json!({"hooks": {"UserPromptSubmit": entry, "PreToolUse": entry, "PostToolUse": entry}});
    home.write(".claude/settings.json", hooks.to_string());
    home.run(&["hook", "status", "--check"]).exits(0).says("install them again");
    home.run(&["hook", "install", "--apply"]).exits(0);
    assert_eq!(home.read(".claude/settings.json").matches("hook run").count(), 6);
}

#[test]
fn harden_adds_the_agent_s_own_rules_against_env_only_when_asked() {
    let home = Home::new();
    let settings = "{\n  // Mine.\n  \"permissions\": {\"deny\": [\"Bash(rm *)\"]}\n}\n";
    home.write(".claude/settings.json", settings);
    home.run(&["harden", "--apply"]).exits(0);
    assert_eq!(home.read(".claude/settings.json"), settings);
    home.run(&["harden", "--deny-env", "--apply"]).exits(0).says("permissions.deny");
    assert!(
        ["// Mine.", "Bash(rm *)", "Read(//**/.env)"]
            .iter()
            .all(|part| home.read(".claude/settings.json").contains(part))
    );
    home.run(&["harden", "--deny-env"]).says("Nothing to change");
}

#[test]
fn every_profile_gets_the_hooks_and_another_program_s_folder_does_not() {
    let mut home = Home::new();
    home.set("CLAUDE_CONFIG_DIR", "chosen");
    let profiles =
        ["chosen/x", ".claude/x", ".claude-work/projects/p/c.jsonl", ".config/claude/history.jsonl"];
    for file in profiles.iter().chain(&[".codex-work/history.jsonl", ".claude-router/logs/today.log"]) {
        home.write(file, "");
    }
    home.run(&["hook", "install", "--apply"]).exits(0);
    for folder in ["chosen", ".claude", ".claude-work", ".config/claude"] {
        assert!(home.read(&format!("{folder}/settings.json")).contains("hook run"), "{folder}");
        assert!(home.path(&format!("{folder}/skills/agentlogs/hooks/register.js")).exists(), "{folder}");
    }
    assert!(
        home.path(".codex-work/hooks.json").exists() && !home.path(".claude-router/settings.json").exists()
    );
    check_in_shop(&home, "claude-code").exits(0);
    home.write(".claude-new/history.jsonl", "");
    check_in_shop(&home, "claude-code").exits(1).says(".claude-new");
}

#[test]
fn the_mod_s_folder_goes_with_what_claude_code_put_there_and_not_with_the_user_s_files() {
    let home = Home::new();
    let change = |action: &str| home.run(&["hook", action, "--agent", "claude-code", "--apply"]);
    let theirs = home.write(".claude/skills/agentlogs/hooks/register.js", "// Mine.");
    change("install").exits(2).says("not ours");
    change("uninstall").exits(0);
    assert!(theirs.exists() && !home.path(".claude/settings.json").exists());
    std::fs::remove_file(theirs).unwrap();

    change("install").exits(0);
    home.write(".claude/skills/agentlogs/.claude-plugin/types/claude-code/index.d.ts", "");
    change("uninstall").exits(0);
    assert!(!home.path(".claude/skills/agentlogs").exists());

    let skill = home.write(".claude/skills/agentlogs/SKILL.md", "How I use it");
    change("install").exits(0);
    change("uninstall").exits(0);
    assert_eq!(Vec::from_iter(home.files().into_keys()).len(), 1);
    assert!(skill.exists());
}

#[test]
fn a_switch_in_any_settings_file_fails_the_check() {
    let switches = [
        ("claude-code", ".claude/remote-settings.json", r#"{"allowManagedHooksOnly": true}"#),
        ("claude-code", ".claude/remote-settings.json", r#"{"strictPluginOnlyCustomization": ["hooks"]}"#),
        (
            "claude-code",
            "shop/.claude/settings.local.json",
            "\u{FEFF}{\r\n// Off.\r\n\"disableAllHooks\": true}",
        ),
        ("codex", "shop/.codex/config.toml", "[features]\nhooks = false"),
        ("copilot-cli", "shop/.github/copilot/settings.json", r#"{"disableAllHooks": true}"#),
        ("gemini-cli", "shop/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#),
        ("qwen-code", "shop/.qwen/settings.json", r#"{"disableAllHooks": true}"#),
        ("pi", ".pi/agent/settings.json", r#"{"extensions": ["-extensions/agentlogs.js"]}"#),
    ];
    for (agent, file, text) in switches {
        let home = Home::new();
        home.run(&["hook", "install", "--agent", agent, "--apply"]).exits(0);
        assert!(!check_in_shop(&home, agent).stdout.contains("switches them off"), "{file}");
        home.write(file, text);
        check_in_shop(&home, agent).exits(1).says("switches them off");
    }
}

#[test]
fn a_switch_counts_only_where_the_agent_heeds_it() {
    let home = Home::new();
    home.write(".claude/settings.json", r#"{"disableAllHooks": true, "allowManagedHooksOnly": true}"#);
    home.run(&["hook", "install", "--apply"]).exits(0);
    check_in_shop(&home, "claude-code").exits(1);
    home.write("shop/.claude/settings.json", r#"{"disableAllHooks": false}"#);
    check_in_shop(&home, "claude-code").exits(0);
}

#[test]
fn an_untrusted_folder_fails_the_check_and_an_undecided_one_gets_a_warning() {
    let home = Home::new();
    home.run(&["hook", "install", "--agent", "gemini-cli", "--apply"]).exits(0);
    let check = |marks: &[(&str, &str)]| {
        let marks: Value = marks.iter().map(|&(folder, mark)| (home.text(folder), mark)).collect();
        home.write(".gemini/trustedFolders.json", marks.to_string());
        check_in_shop(&home, "gemini-cli")
    };
    check(&[]).exits(0).says("not yet decided");
    check(&[("", "TRUST_FOLDER"), ("shop", "DO_NOT_TRUST")]).exits(1).says("marked so");
    check(&[("shop", "TRUST_FOLDER"), ("other", "DO_NOT_TRUST")]).exits(0).says("other");
    assert!(!check(&[("other", "TRUST_PARENT")]).exits(0).stdout.contains("warning"));

    let settings: Value = serde_json::from_str(&home.read(".gemini/settings.json")).unwrap();
    let command = &settings["hooks"]["AfterTool"][0]["hooks"][0]["command"];
    home.write("shop/.gemini/settings.json", json!({"hooksConfig": {"disabled": [command]}}).to_string());
    check(&[]).exits(1).says("hooksConfig.disabled");
}

/// The files in `released/5a443b2/hooks/` were written by that version. Never write them again with a later one.
#[test]
fn the_hooks_that_5a443b2_installed_work_and_can_be_renewed_or_removed() {
    let places = [
        ("claude-code.json", ".claude/settings.json"),
        ("codex.json", ".codex/hooks.json"),
        ("cursor.json", ".cursor/hooks.json"),
        ("gemini-cli.json", ".gemini/settings.json"),
        ("opencode.js", ".config/opencode/plugins/agentlogs.js"),
        ("pi.js", ".pi/agent/extensions/agentlogs.js"),
    ];
    let home = Home::new();
    let program =
        std::path::absolute(env!("CARGO_BIN_EXE_agentlogs")).unwrap().to_str().unwrap().replace('\\', "/");
    let restore = || {
        for (name, place) in places {
            let stored = format!("{}/tests/cli/released/5a443b2/hooks/{name}", env!("CARGO_MANIFEST_DIR"));
            let text = std::fs::read_to_string(stored).unwrap();
            home.write(place, text.replace("/usr/local/bin/agentlogs", &program));
        }
    };
    restore();
    let status = home.run(&["hook", "status", "--format", "json"]).json();
    let present =
        Vec::from_iter(status["hooks"].as_array().unwrap().iter().filter(|row| row["present"] == true));
    assert_eq!(present.len(), places.len());
    for row in present {
        let works = row["working"] == true || row["problem"].as_str().unwrap().contains("has not trusted");
        assert!(works && row["outdated"] == true, "{row}");
    }
    for (name, place) in &places[..4] {
        let settings: Value = serde_json::from_str(&home.read(place)).unwrap();
        for event in settings["hooks"].as_object().unwrap().keys() {
            let said = answer(&home, name.trim_end_matches(".json"), event, json!({})).to_string();
            assert!(!said.contains("nothing was checked"), "{name}, {event}: {said}");
        }
    }
    // Those plug-ins read `masked` and `reason`. They know nothing of `input`, and must deny what they cannot restore.
    home.write("shop/keys.txt", token(1));
    for (agent, field) in [("opencode", "masked"), ("pi", "reason")] {
        assert!(answer(&home, agent, "prompt", json!({"prompt": token(1)}))[field].is_string());
        let edit = edit_of("write", "keys.txt", &shown(&home, &token(1)));
        assert!(answer(&home, agent, "before-tool", edit)["reason"].is_string());
    }

    home.run(&["hook", "install", "--redact-on-end", "--apply"]).exits(0);
    assert!(!home.run(&["hook", "status"]).stdout.contains("install them again"));
    assert_eq!(home.read(".codex/hooks.json").matches("hook run").count(), 5);
    restore();
    home.run(&["hook", "uninstall", "--apply"]).exits(0);
    assert!(places.iter().all(|(_, place)| !home.path(place).exists()));
}
