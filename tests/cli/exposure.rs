//! Who else has the logs. Each hit has a near miss beside it.

use serde_json::json;

use crate::support::fake::token;
use crate::support::logs::{AMP, CLAUDE, CODEX, OPENCODE, Turn};
use crate::support::{Home, Report, chmod};

/// Claude Code's store, moved into `folder` with a link left behind. Wine has no links, so there a variable leads to it.
pub fn home_with_store_in(folder: &str) -> Home {
    let mut home = Home::new();
    home.write(&format!("{folder}/{CLAUDE}"), Turn::reading(&token(1)).claude());
    match cfg!(unix) {
        true => home.link(".claude", &format!("{folder}/.claude")),
        false => home.set("CLAUDE_CONFIG_DIR", &format!("{folder}/.claude")),
    }
    home
}

fn providers<'a>(report: &'a Report, check: &str) -> Vec<&'a str> {
    report.exposures(check).iter().map(|exposure| exposure["provider"].as_str().unwrap()).collect()
}

#[test]
#[cfg(unix)] // Windows has no file modes.
fn permission_verdicts_are_what_a_second_account_can_really_open() {
    use std::os::unix::process::CommandExt;

    use crate::support::{NOBODY, is_root};

    let cases = [
        ([0o755, 0o755, 0o644], true),
        ([0o711, 0o711, 0o604], true),
        ([0o700, 0o755, 0o644], false),
        ([0o755, 0o700, 0o644], false),
        ([0o755, 0o744, 0o644], false),
        ([0o755, 0o755, 0o600], false),
    ];
    let home = Home::with_output(&token(1));
    home.unlock();
    for (modes, exposed) in cases {
        ["", ".claude", CLAUDE].iter().zip(modes).for_each(|(path, mode)| chmod(&home.path(path), mode));
        assert_eq!(home.audit(&[]).exposures("permissions").len(), usize::from(exposed), "{modes:?}");
        if is_root() {
            let other =
                home.program("cat").arg(home.path(CLAUDE)).current_dir("/").uid(NOBODY).gid(NOBODY).output();
            assert_eq!(other.unwrap().status.success(), exposed, "{modes:?}");
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no file modes")]
fn an_exposure_fails_a_run_only_with_a_secret_or_a_credential_in_it() {
    let home = Home::new();
    home.unlock();
    chmod(&home.write(CODEX, Turn::QUIET.codex()), 0o644);
    let severity = || home.audit(&[]).exposures("permissions")[0]["severity"].clone();
    assert_eq!((severity(), home.audit(&[]).code), ("medium".into(), 0));

    chmod(&home.write(".codex/auth.json", json!({"OPENAI_API_KEY": token(2)}).to_string()), 0o644);
    assert_eq!((severity(), home.audit(&[]).code), ("high".into(), 1));
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no symbolic links")]
fn synced_folders_are_known_from_each_providers_own_signs() {
    let dropbox = r#"{"personal": {"path": "HOME/Shared"}}"#;
    let nextcloud = "[Accounts]\n0\\Folders\\1\\localPath=HOME/Shared/\n";
    let syncthing = r#"<configuration><folder path="HOME/Shared"><device id="A"/><device id="B"/></folder><defaults><folder path="~"/></defaults></configuration>"#;
    let finder = r#"<?xml version="1.0"?><plist version="1.0"><dict><key>FXICloudDriveDesktop</key><true/></dict></plist>"#;
    let cases = [
        ("dropbox", "Shared", ".dropbox/info.json", dropbox),
        (
            "dropbox",
            "Shared",
            "AppData/Local/Dropbox/info.json",
            r#"{"business": {"path": "C:\\Users\\ann\\Shared"}}"#,
        ),
        ("dropbox", "Shared", "Shared/.dropbox", "{}"),
        ("dropbox", "Library/CloudStorage/Dropbox", "", ""),
        ("icloud", "Library/Mobile Documents/com~apple~CloudDocs", "", ""),
        ("icloud", "Documents", "Library/Preferences/com.apple.finder.plist", finder),
        ("icloud", "iCloudDrive", "", ""),
        ("onedrive", "Library/CloudStorage/OneDrive-Personal", "", ""),
        ("onedrive", "OneDrive", "", ""),
        ("google-drive", "Library/CloudStorage/GoogleDrive-ann/My Drive", "", ""),
        ("box", "Library/CloudStorage/Box-Box", "", ""),
        ("nextcloud", "Shared", ".config/Nextcloud/nextcloud.cfg", nextcloud),
        ("nextcloud", "Shared", "AppData/Roaming/Nextcloud/nextcloud.cfg", nextcloud),
        ("syncthing", "Shared", ".local/state/syncthing/config.xml", syncthing),
        ("syncthing", "Shared", "Library/Application Support/Syncthing/config.xml", syncthing),
        ("syncthing", "Shared", "Shared/.stfolder/marker", ""),
    ];
    for (provider, folder, sign, text) in cases {
        let home = home_with_store_in(folder);
        for (name, lookalike) in [(".codex", "Shared-notes"), (".pi", "Dropbox-notes")] {
            home.write(&format!("{lookalike}/agent/sessions/1.jsonl"), Turn::QUIET.pi());
            home.link(name, lookalike);
        }
        if !sign.is_empty() {
            home.write(sign, text.replace("HOME", &home.text("")));
        }
        let report = home.audit(&["--home", "."]);
        assert_eq!(providers(&report, "sync"), [provider], "{folder} {sign}");
        assert_eq!(
            (&report.exposures("sync")[0]["secrets"], report.leak(&token(1))["reached"].is_array()),
            (&1.into(), true)
        );
    }
}

#[test]
fn a_providers_ignore_rules_are_honoured() {
    for (marker, list) in [
        (".stfolder/marker", ".stignore"),
        (".dropbox", "rules.dropboxignore"),
        (".sync_1.db", ".sync-exclude.lst"),
    ] {
        let home = home_with_store_in("Shared");
        home.write(&format!("Shared/{marker}"), "");
        for (pattern, exposures) in [(".claude-old\n", 1), (".claude\r\n", 0)] {
            home.write(&format!("Shared/{list}"), pattern);
            assert_eq!(home.audit(&[]).exposures("sync").len(), exposures, "{list}");
        }
    }
    assert!(
        home_with_store_in("Library/Mobile Documents/logs.nosync").audit(&[]).exposures("sync").is_empty()
    );
}

#[test]
fn a_cloud_only_placeholder_is_unread() {
    let home = Home::new();
    home.write(".claude/projects/p/.c1.jsonl.icloud", "bplist00");
    home.run(&["audit"]).exits(3).says("only in the cloud");
    home.write("shop/.env.icloud", "bplist00");
    home.run(&["audit", "--env-file", "shop/.env.icloud"]).exits(2).says("only in the cloud");
}

#[test]
#[cfg_attr(windows, ignore = "the stand-in for tmutil is a shell script")]
fn time_machine_is_asked_and_a_failed_probe_is_never_safe() {
    let home = Home::with_output(&token(1));
    let verdict = |destinations: &str, answer: &str| {
        home.script(
            "tmutil",
            &format!("case $1 in destinationinfo) printf '{destinations}' ;; *) {answer} ;; esac"),
        );
        home.audit(&[])
            .exposures("backup")
            .first()
            .map(|exposure| format!("{} {}", exposure["severity"], exposure["message"]))
    };
    let disk = "====\\nName          : Backup Disk\\nKind          : Local\\nID            : 0A1B\\n";
    assert!(verdict(disk, "echo \"[Included]    $2\"").unwrap().starts_with("\"high\""));
    assert!(home.audit(&["--home", "."]).exposures("backup").is_empty());
    assert_eq!(verdict(disk, "echo \"[Excluded]    $2\""), None);
    assert_eq!(verdict("tmutil: No destinations configured.\\n", "exit 1"), None);
    assert!(verdict(disk, "echo 'requires Full Disk Access'; exit 80").unwrap().contains("could not tell"));
    assert!(verdict(disk, "exec sleep 60").unwrap().contains("did not answer"));
}

#[test]
#[cfg_attr(windows, ignore = "the stand-in for tmutil is a shell script")]
fn a_plan_names_local_snapshots_as_out_of_reach() {
    let home = Home::with_output(&token(1));
    for (listing, is_named) in
        [("Snapshots for disk /:", false), ("com.apple.TimeMachine.2026-06-01-120000.local", true)]
    {
        home.script("tmutil", &format!("echo '{listing}'"));
        assert_eq!(home.run(&["redact"]).stdout.contains("Time Machine's local snapshots"), is_named);
    }
}

#[test]
fn other_backups_are_known_from_the_tree() {
    assert_eq!(
        providers(&home_with_store_in("Backups.backupdb/mac/Latest").audit(&[]), "backup"),
        ["time-machine"]
    );
    let home = home_with_store_in("Backups.backupdb-notes");
    assert_eq!(providers(&home.audit(&[]), "backup"), [""; 0]);

    home.write(".cache/restic/CACHEDIR.TAG", "");
    let settings = "[org/gnome/deja-dup]\nperiodic=true\n";
    home.write(".config/glib-2.0/settings/keyfile", settings);
    assert_eq!(providers(&home.audit(&[]), "backup"), ["deja-dup", "restic"]);
    home.write(
        ".config/glib-2.0/settings/keyfile",
        format!("{settings}exclude-list=['~/Backups.backupdb-notes']"),
    );
    assert_eq!(providers(&home.audit(&[]), "backup"), ["restic"]);
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn git_says_untracked_tracked_or_pushed_and_runs_nothing_of_the_repositorys() {
    let home = home_with_store_in("dots");
    let message = || home.audit(&[]).exposures("git").first().map(|exposure| exposure["message"].to_string());
    home.git("dots", &["init"]);
    assert!(message().unwrap().contains("untracked, but not ignored"));
    home.write("dots/.gitignore", "projects\n");
    assert_eq!(message(), None);
    home.git("dots", &["add", "--force", "."]);
    assert!(message().unwrap().contains("no remote"));

    home.git("dots", &["remote", "add", "origin", "../elsewhere"]);
    home.script("monitor", &format!("touch {}", home.text("ran")));
    home.git("dots", &["config", "core.fsmonitor", &home.text("bin/monitor")]);
    assert!(message().unwrap().contains("has a remote") && !home.path("ran").exists());
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn a_bare_dotfiles_repository_counts_only_for_what_it_tracks() {
    let home = Home::with_output(&token(1));
    home.git("", &["init", "--bare", ".dotfiles"]);
    assert!(home.audit(&[]).exposures("git").is_empty());
    home.git("", &["--git-dir=.dotfiles", "--work-tree=.", "add", CLAUDE]);
    assert_eq!(home.audit(&[]).exposures("git").len(), 1);
}

#[test]
fn copies_on_a_vendors_servers_are_known_from_the_files() {
    let home = Home::new();
    let opencode = Turn::reading(&token(1)).opencode(&home.prepare(OPENCODE));
    assert_eq!(providers(&home.audit(&[]), "cloud-copy"), [""; 0]);
    opencode.execute("UPDATE session SET share_url = 'https://example.com/s/1'", []).unwrap();
    home.write(AMP, Turn::QUIET.amp());
    let report = home.audit(&[]);
    assert_eq!(providers(&report, "cloud-copy"), ["opencode-share", "amp"]);
    home.run(&["redact"]).says("opencode's servers");
}

#[test]
fn retention_follows_the_agents_setting() {
    let home = Home::with_output("nothing");
    assert!(home.audit(&[]).exposures("retention").is_empty());
    home.write(".claude/settings.json", r#"{"cleanupPeriodDays": 3650}"#);
    home.run(&["audit", "--all"]).exits(0).says("for 3650 days").says("cleanupPeriodDays");
}
