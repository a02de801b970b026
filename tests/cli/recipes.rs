//! The files in `recipes/`, as far as they can be tried without their schedulers.

use crate::support::Home;
use crate::support::fake::token;

#[test]
fn the_backup_schedules_look_where_pipx_and_uv_install() {
    for recipe in [
        include_str!("../../recipes/agentlogs-backup.service"),
        include_str!("../../recipes/agentlogs-backup.plist"),
    ] {
        let search_path = recipe.split("PATH=").nth(1).unwrap().split_whitespace().next().unwrap();
        assert!(search_path.split(':').any(|folder| folder.ends_with("/.local/bin")), "{search_path}");
    }
}

#[test]
fn launchd_starts_the_fleet_report_without_a_shell() {
    let recipe = include_str!("../../recipes/fleet/agentlogs-report.plist");
    let array = recipe.split("<array>").nth(1).unwrap().split("</array>").next().unwrap();
    let words: Vec<&str> = array
        .lines()
        .filter_map(|line| line.trim().strip_prefix("<string>")?.strip_suffix("</string>"))
        .collect();
    assert!(words[0].ends_with("/agentlogs"));

    let home = Home::with_output(&token(1));
    home.run(&words[1..]).exits(1);
    assert!(home.read(".local/state/agentlogs-fleet/report.jsonl").contains("stripe"));
}

#[test]
fn the_workflow_uploads_only_on_pushes_to_the_default_branch() {
    let recipe = include_str!("../../recipes/github-workflow.yml");
    let after_push = recipe.lines().skip_while(|line| line.trim() != "push:").nth(1);
    assert_eq!(after_push.map(str::trim), Some("branches: [main]"));
}
