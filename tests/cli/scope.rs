//! A run that has looked at only some of the logs says so, and claims nothing about the others.

use crate::support::Home;
use crate::support::fake::token;
use crate::support::logs::{CLAUDE, CODEX, Turn};

fn home_of_two_agents() -> Home {
    let home = Home::with_output(&token(1));
    home.write(
        CODEX,
        Turn { project: "/srv/a-project-with-a-very-long-name", ..Turn::reading(&token(2)) }.codex(),
    );
    home
}

#[test]
fn a_narrowed_redaction_names_what_it_has_proved() {
    let home = home_of_two_agents();
    let said = home
        .redact(&["--agent", "codex"])
        .exits(0)
        .says("A new scan of the logs of codex finds no copy left");
    assert!(!said.both().contains("every store"));
    home.redact(&["--agent", "codex"]).exits(0).says("Nothing to redact in the logs of codex");
    home.run(&["audit", "--agent", "codex"]).exits(0).says("in the logs of codex");
    home.redact(&[CLAUDE]).exits(0).says("A new scan of the files that you named");
}

#[test]
fn a_redaction_of_some_values_claims_nothing_about_the_others() {
    let home = home_of_two_agents();
    home.redact(&["--leak", home.audit(&[]).id(&token(1))])
        .exits(0)
        .says("finds no copy of the chosen values left");
    home.redact(&["--rule", "github-pat"]).exits(0).says("None of the chosen values");
    home.redact(&[]).exits(0).says("A new scan of every store finds no copy left");
}

#[test]
fn a_project_is_a_folder_or_a_logged_path_or_the_name_in_the_table() {
    let home = home_of_two_agents();
    for word in ["/srv/shop", "shop", "SHOP"] {
        assert_eq!(home.audit(&["--project", word]).values(), [token(1)], "{word}");
    }
    let table = home.run(&["audit", "--format", "table"]).stdout;
    let printed = table.split_whitespace().find(|word| word.starts_with("a-project")).unwrap();
    assert_eq!(home.audit(&["--project", printed]).values(), [token(2)]);

    home.run(&["audit", "--project", "shpo"]).exits(2).says("--project shpo");
    home.write("quiet/README", "");
    home.run(&["audit", "--project", "quiet"]).exits(0).says("No leaked secret passes the filter");
}

#[test]
fn since_is_stated_with_its_time() {
    home_of_two_agents()
        .run(&["audit", "--since", "2026-06-01T09:30:00Z"])
        .says("since 2026-06-01 09:30 UTC");
}
