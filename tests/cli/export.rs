//! `export`

use crate::redact_databases::column;
use crate::support::fake::{self, token};
use crate::support::logs::{CLAUDE, CODEX, OPENCODE, Turn, signature};
use crate::support::{Home, records};

#[test]
fn a_value_has_one_numbered_marker_throughout_and_the_originals_stay() {
    let (home, output) = (Home::new(), format!("{} {}", token(1), token(2)));
    Turn { prompt: &token(1), output: &output, ..Turn::QUIET }.everywhere(&home);
    let originals = home.files();
    home.run(&["export", ".claude", ".codex", ".local", "-o", "out"]).exits(0);

    let database = rusqlite::Connection::open(home.path(&format!("out/{OPENCODE}"))).unwrap();
    let parts = column::<String>(&database, "SELECT data FROM part").join("\n");
    for copy in [home.read(&format!("out/{CLAUDE}")), home.read(&format!("out/{CODEX}")), parts] {
        assert_eq!(
            [1, 2].map(|number| copy.matches(&format!("REDACTED_STRIPE_LIVE_KEY_{number}")).count()),
            [2, 1]
        );
        assert!(records(&copy).len() >= 4 && !copy.contains(&signature()));
    }
    assert!(home.holders("sk_live").iter().all(|path| !path.starts_with("out")));
    assert!(originals.iter().all(|(path, bytes)| home.files()[path] == *bytes));
}

#[test]
fn names_go_with_pii_and_opaque_blocks_stay_on_request() {
    let (home, machine) = (Home::new(), gethostname::gethostname().into_string().unwrap());
    let output = format!("ann@{machine} wrote to {}", fake::email(1));
    home.write(
        ".claude/projects/-home-ann-shop/c1.jsonl",
        Turn { project: "/home/ann/shop", output: &output, ..Turn::QUIET }.claude(),
    );
    home.run(&["export", ".claude/projects", "-o", "out", "--pii", "--keep-opaque"]).exits(0);
    let copy = home.read("out/-home-user-shop/c1.jsonl");
    assert!(
        copy.contains("/home/user/shop")
            && copy.contains("user@host wrote to REDACTED_EMAIL_1")
            && copy.contains(&signature()),
        "{copy}"
    );
}

#[test]
fn it_refuses_its_input_and_a_folder_in_use_and_leaves_credentials_out() {
    let home = Home::with_output(&token(1));
    home.write("used/file", "");
    home.write(".claude/.credentials.json", "{}");
    home.run(&["export", ".claude", "-o", ".claude/out"]).exits(2);
    home.run(&["export", ".claude", "-o", "used"]).exits(2).says("not an empty folder");
    home.run(&["export", ".claude", "-o", "out"]).exits(0).says("Left out");
    assert!(!home.path("out/.credentials.json").exists());
}
