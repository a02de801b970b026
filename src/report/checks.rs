//! What `verify` says before it sends keys, and the answers that it got.

use std::collections::BTreeMap;

use owo_colors::OwoColorize;

use super::terminal::{Page, inert};
use crate::host::Host;
use crate::model::{CheckPlan, KeyName, PlannedCheck, Standing, counted};

fn named(key: &KeyName) -> String {
    let preview = if key.preview == "…" { String::new() } else { format!("  {}", inert(&key.preview)) };
    format!("{}  {}{preview}", inert(&key.id).dimmed(), inert(&key.title))
}

pub fn plan(plan: &CheckPlan, host: &Host) -> String {
    let mut page = Page::new(host);
    page.heading(match plan.checks.len() {
        0 => "No key can be checked".to_owned(),
        count => format!("Plan: {}, each at the key's own issuer", counted(count, "check")),
    });
    let mut by_destination = BTreeMap::<String, Vec<&PlannedCheck>>::new();
    for check in &plan.checks {
        let hosts: Vec<&str> = check.hosts.iter().map(|host| &**host).collect();
        by_destination
            .entry(format!("{} ({})", hosts.join(", then "), check.issuer))
            .or_default()
            .push(check);
    }
    for (destination, checks) in by_destination {
        page.line(format_args!("\n  To {}", inert(&destination).bold()));
        for check in &checks {
            page.line(format_args!("    {}", named(&check.key)));
        }
        if let Some(caution) = checks.iter().find_map(|check| check.caution) {
            page.line(format_args!("    Warning: {caution}."));
        }
        if let Some(others) = checks.iter().find_map(|check| check.may_belong_to) {
            page.line(format_args!(
                "    Warning: such a key may belong elsewhere ({others}), and this host would see it."
            ));
        }
    }

    let mut by_reason = BTreeMap::<&str, Vec<&KeyName>>::new();
    for not_tried in &plan.not_tried {
        by_reason.entry(&not_tried.reason).or_default().push(&not_tried.key);
    }
    if !by_reason.is_empty() {
        page.heading("Not tried");
    }
    for (reason, keys) in by_reason {
        page.line(format_args!("  Because {}:", inert(reason)));
        for key in keys {
            page.line(format_args!("    {}", named(key)));
        }
    }
    if !plan.checks.is_empty() {
        page.line("\nA check is a use of the key. It shows in the issuer's log, and moves the key's \"last used\" date.");
    }
    page.text
}

pub fn answers(answers: &[(KeyName, Standing)], host: &Host) -> String {
    let mut page = Page::new(host);
    for (key, standing) in answers {
        page.line(format_args!(
            "  {:<7}  {}: {}",
            standing.status.to_string(),
            named(key),
            inert(&standing.status_reason)
        ));
    }
    if answers.is_empty() { "\n".to_owned() } else { format!("\n{}\n{}\n", "Answers".bold(), page.text) }
}
