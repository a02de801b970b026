//! `harden`

use crate::exposure::home_with_store_in;
use crate::support::Home;
use crate::support::logs::{CLAUDE, Turn};

#[test]
#[cfg(unix)] // Windows has no file modes.
fn it_tightens_modes_once_and_says_how_to_undo_it() {
    use crate::support::fake::token;
    use crate::support::{chmod, mode};

    let home = Home::with_output(&token(1));
    home.unlock();
    chmod(&home.path(".claude"), 0o755);
    chmod(&home.write("outside/c2.jsonl", Turn::QUIET.claude()), 0o400);
    home.link(".claude/projects/link.jsonl", "outside/c2.jsonl");

    home.run(&["audit", "--home", "."]).says("agentlogs harden --home");
    home.run(&["harden"]).exits(0).says("chmod 700").says("chmod 755");
    assert_eq!(home.audit(&[]).exposures("permissions").len(), 1);
    home.run(&["harden", "--apply"]).exits(0);
    assert!(home.audit(&[]).exposures("permissions").is_empty());
    assert_eq!([".claude", "outside/c2.jsonl", ""].map(|path| mode(&home.path(path))), [0o700, 0o400, 0o755]);
    home.run(&["harden", "--apply"]).exits(0).says("Nothing to change");
}

#[test]
fn an_exclusion_is_made_only_when_it_is_named() {
    for (provider, check, marker) in
        [("syncthing", "sync", ".stfolder/marker"), ("nextcloud", "sync", ".sync_1.db"), ("git", "git", "")]
    {
        let home = home_with_store_in("Shared");
        match marker {
            "" if cfg!(windows) => continue,
            "" => home.git("Shared", &["init"]),
            _ => drop(home.write(&format!("Shared/{marker}"), "")),
        }
        home.run(&["harden", "--apply"]).exits(0);
        assert_eq!(home.audit(&[]).exposures(check).len(), 1);
        home.run(&["harden", "--exclude", provider, "--apply"]).exits(0).says("keep their copies");
        assert!(home.audit(&[]).exposures(check).is_empty(), "{provider}");
        home.run(&["harden", "--exclude", provider, "--apply"]).says("Nothing to change");
    }
}

#[test]
fn the_plan_says_what_an_exclusion_costs() {
    let home = home_with_store_in("Shared");
    home.write("Shared/.dropbox", "{}");
    home.run(&["harden", "--exclude", "dropbox"]).says("mark").says("deletes the cloud copy");
}

#[test]
#[cfg_attr(windows, ignore = "the stand-in for tmutil is a shell script")]
fn backup_tools_are_told_in_their_own_ways() {
    let home = Home::new();
    home.write(CLAUDE, Turn::QUIET.claude());
    home.script(
        "tmutil",
        &format!(
            "case $1 in isexcluded) echo \"[Included]  $2\" ;; addexclusion) echo \"$2\" > {} ;; esac",
            home.text("excluded")
        ),
    );
    home.run(&["harden", "--exclude", "time-machine,CACHEDIR.TAG", "--apply"])
        .exits(0)
        .says("tmutil removeexclusion");
    assert_eq!(home.read("excluded").trim(), home.text(".claude"));
    assert!(home.read(".claude/CACHEDIR.TAG").starts_with("Signature: 8a477f59"));
}
