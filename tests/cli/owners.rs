//! What root leaves in somebody's home with `--home`. Only root can run these.

use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use crate::support::fake::{self, token};
use crate::support::logs::{CLAUDE, CODEX, OPENCODE, Turn};
use crate::support::{APPLY, Home, NOBODY, Output, is_root};

fn everything_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    ignore::WalkBuilder::new(folder).standard_filters(false).build().map(|entry| entry.unwrap().into_path())
}

fn give_away(folder: &Path, owner: u32) {
    for path in everything_in(folder) {
        chown(path, Some(owner), Some(owner)).unwrap();
    }
}

#[track_caller]
fn run_as_root(user: &Home, arguments: &[&str]) -> Output {
    let output = Home::new().run(&[&["--home", &user.text("")], arguments].concat());
    let is_roots = |path: &PathBuf| path.symlink_metadata().unwrap().uid() != NOBODY;
    let left: Vec<PathBuf> = everything_in(&user.root).filter(is_roots).collect();
    assert!(left.is_empty(), "{arguments:?} left {left:?}");
    output
}

#[test]
fn all_that_root_writes_in_a_home_belongs_to_its_owner() {
    if !is_root() {
        return;
    }
    let user = Home::with_output(&format!("{} {}", token(1), token(2)));
    user.write(&format!("{CODEX}.zst"), fake::zstd(Turn::reading(&token(1)).codex()));
    Turn::reading(&token(1)).opencode(&user.prepare(OPENCODE));
    user.write(".stfolder/marker", "");
    let allowed = user.audit(&[]).id(&token(2)).to_owned();
    give_away(&user.root, NOBODY);

    run_as_root(&user, &["allow", &allowed]).exits(0);
    run_as_root(&user, &["hook", "install", "--apply"]).exits(0);
    run_as_root(&user, &["harden", "--exclude", "syncthing", "--apply"]).exits(0);
    run_as_root(&user, &["audit", "--format", "json", "-o", &user.text("report.json")]).exits(1);
    run_as_root(&user, &["export", &user.text(CLAUDE), "--output", &user.text("shared/copies")]).exits(0);
    let recipient = age::pq::Identity::generate().to_public().to_string();
    run_as_root(&user, &[&APPLY[..], &["--backup-to", &recipient]].concat()).exits(0);

    for made in [".config/agentlogs/allow.key", ".claude/settings.json", ".stignore", "report.json"] {
        assert!(user.path(made).exists(), "{made}");
    }
    user.run_unprivileged(&["allow", "--list"]).exits(0).says(&allowed);
}

#[test]
fn a_report_in_a_third_persons_folder_stays_roots() {
    if !is_root() {
        return;
    }
    let (user, third) = (Home::with_output(&token(1)), Home::new());
    give_away(&user.root, NOBODY);
    give_away(&third.root, NOBODY - 1);
    run_as_root(&user, &["audit", "--reveal", "-o", &third.text("report.txt")]).exits(1);
    assert_eq!(third.path("report.txt").metadata().unwrap().uid(), 0);
}
