//! What the HTML report holds. `checks/browser.py` looks at it in browsers.

use crate::support::Home;
use crate::support::fake::{password, token};
use crate::support::logs::{CLAUDE, Turn};

fn page(home: &Home, options: &[&str]) -> String {
    home.run(&[&["audit", "--format", "html"], options].concat()).stdout
}

#[test]
fn a_row_shows_its_name_its_identity_and_its_prefix_before_it_is_opened() {
    let url = format!("DATABASE_URL=postgres://app:{}@db.larkmoor.io/shop", password(1));
    let home = Home::with_output(&format!("{url}\nSTRIPE_KEY={}", token(1)));
    home.write("settings.env", &url);
    let page = page(&home, &["--env-file", "settings.env"]);
    let summaries: String =
        page.split("<summary>").skip(1).filter_map(|row| row.split("</summary>").next()).collect();
    for mark in ["DATABASE_URL", "app@db.larkmoor.io", "STRIPE_KEY", "sk_live_"] {
        assert!(summaries.contains(mark), "{mark}: {summaries}");
    }
}

#[test]
fn conversations_are_listed_from_the_latest_and_all_of_them_on_request() {
    let home = Home::new();
    for day in 10..22 {
        let log = Turn::reading(&token(1)).claude().replace("2026-06-01", &format!("2026-06-{day}"));
        home.write(&format!(".claude/projects/p/{day}.jsonl"), log.replace("\"c1\"", &format!("\"c{day}\"")));
    }
    for (options, first) in [(&[][..], 14), (&["--all"], 10)] {
        let page = page(&home, options);
        let days: Vec<u8> =
            page.split("<li>2026-06-").skip(1).map(|rest| rest[..2].parse().unwrap()).collect();
        assert_eq!(days, Vec::from_iter((first..22).rev()));
    }
}

#[test]
fn what_was_not_read_is_linked_from_the_top_and_is_never_counted_as_none() {
    let home = Home::with_output("nothing");
    assert!(page(&home, &[]).contains("<b>0</b>leaked secrets"));
    home.write(".claude/projects/p/old.jsonl.gz", b"\x1F\x8B\x08\0 torn");
    let unknown = page(&home, &[]);
    assert!(unknown.contains("leaked secrets: not known") && unknown.contains("<td>?</td>"), "{unknown}");
    assert!(!unknown.contains("<b>0</b>expired"));
    home.write(CLAUDE, Turn::reading(&token(1)).claude());
    let page = page(&home, &[]);
    assert!(page.contains("<b>1+</b>leaked secrets") && page.contains("id=\"unread\""));
    assert!(page.find("href=\"#unread\"").unwrap() < page.find("<details").unwrap());
}
