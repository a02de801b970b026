//! What the screen says. The sentences about one secret are those of the reports.

use std::collections::BTreeSet;

use super::listed::ListedSecret;
use super::session::ReviewChoice;
use crate::host::Host;
use crate::model::{Masked, counted};
use crate::report::facts;

/// A longer list of files or places is cut.
const MAX_NAMED: usize = 3;

/// A small screen has room for only some of a secret's lines. These come first, in this order.
const FIRST_LABELS: [&str; 7] = ["test?", "context", "from", "in use", "settings", "replaced", "revoke"];

pub const HELP: &str = "\
Go in this order:
  1. Redact, with x. That removes the copies from the logs, and keeps this list.
  2. Revoke each secret at its issuer, and replace it where it is in use.
  3. Mark it as revoked, with r.

  ↑ ↓, j k   Move. PgUp, PgDn, Home and End go further
  Enter      Open or close a group, or show everywhere that a secret has been
  r          Mark as revoked. It no longer fails a run, and is still redacted
  a          Allow as test data. It is no longer reported or redacted
  u          Undo the last decision
  x          Show the plan of a redaction, and ask
  g          Group by issuer, project or source file
  /          Search. Esc lists everything again
  q, Ctrl-C  Quit, and print the report

On a group, r and a decide all that it lists. Each decision is saved at once.
agentlogs revokes nothing itself: r only notes that you have.";

/// What to do next.
pub fn next_step(secrets: &[ListedSecret]) -> &'static str {
    let has_copies = |secret: &ListedSecret| secret.leak.remedy.is_in_history && !secret.leak.is_allowed();
    if !secrets.iter().any(|secret| secret.is_open) {
        "Nothing is left to decide. Press q for the report, and any other steps."
    } else if secrets.iter().any(|secret| secret.is_open && has_copies(secret)) {
        "First press x. It removes the copies from the logs, and keeps this list."
    } else if secrets.iter().all(|secret| !secret.is_open || secret.leak.test_data.is_some()) {
        "What is left is probably test data. Look at it, and press a if it is."
    } else {
        "Revoke each secret, replace it where it is in use, and then press r."
    }
}

/// The labelled lines about one secret.
pub fn about_secret(secret: &ListedSecret, host: &Host) -> Vec<(&'static str, String)> {
    let mut lines = facts::details(&secret.leak, host, false);
    lines.extend(secret.context.as_ref().map(|context| ("context", context.to_string())));
    lines.extend(settings_files(&[secret], host));
    lines
        .sort_by_key(|(label, _)| FIRST_LABELS.iter().position(|first| first == label).unwrap_or(usize::MAX));
    lines
}

/// The same about several.
pub fn about_group(secrets: &[&ListedSecret], host: &Host) -> Vec<(&'static str, String)> {
    let leaks = || secrets.iter().map(|secret| &secret.leak);
    let mut lines = Vec::new();
    lines.extend(named(leaks().filter_map(|leak| leak.test_data.as_deref()), host).map(|it| ("test?", it)));
    lines.extend(named(leaks().map(facts::which).filter(|it| !it.is_empty()), host).map(|it| ("which", it)));
    lines.extend(named(leaks().flat_map(|leak| texts(&leak.projects)), host).map(|it| ("projects", it)));
    if let Some(files) = named(leaks().flat_map(|leak| texts(&leak.sources)), host) {
        let count = leaks().filter(|leak| leak.is_in_use()).count();
        lines.push(("in use", format!("{count} of them, in {files}")));
    }
    lines.extend(settings_files(secrets, host));
    lines.extend(named(leaks().filter_map(|leak| leak.revoke.as_deref()), host).map(|it| ("revoke", it)));
    lines
}

fn settings_files(secrets: &[&ListedSecret], host: &Host) -> Option<(&'static str, String)> {
    let files = named(secrets.iter().flat_map(|secret| texts(&secret.leak.remedy.foreign_files)), host)?;
    Some(("settings", format!("x does not edit {files}: take it out yourself")))
}

/// What a decision has done to `taken` secrets, and why it has left those that are `in_use`.
pub fn decided(choice: ReviewChoice, taken: usize, in_use: &[&ListedSecret], host: &Host) -> String {
    let secrets = counted(taken, "secret");
    let mut sentences = Vec::new();
    match choice {
        _ if taken == 0 => {}
        ReviewChoice::Revoked => sentences.push(format!("Marked {secrets} as revoked (u undoes it).")),
        ReviewChoice::TestData => sentences.push(format!("Allowed {secrets} as test data (u undoes it).")),
    }
    if !in_use.is_empty() {
        let files: BTreeSet<&str> = in_use.iter().flat_map(|secret| texts(&secret.leak.sources)).collect();
        let place = match files.first() {
            Some(file) if files.len() == 1 => host.shorten(file),
            _ => counted(files.len(), "file"),
        };
        let (verb, them) = if in_use.len() == 1 { ("is", "it") } else { ("are", "them") };
        sentences.push(format!(
            "Not marked: {} {verb} still the value in {place}. Replace {them} there, and press r again.",
            in_use.len()
        ));
    }
    sentences.join(" ")
}

fn texts(masked: &[Masked]) -> impl Iterator<Item = &str> {
    masked.iter().map(|text| &**text)
}

/// "a, b, c and 4 more", with each text once. `None` if there is none.
fn named<'t>(texts: impl Iterator<Item = &'t str>, host: &Host) -> Option<String> {
    let distinct: BTreeSet<&str> = texts.collect();
    let first: Vec<String> = distinct.iter().take(MAX_NAMED).map(|text| host.shorten(text)).collect();
    match distinct.len() {
        0 => None,
        1..=MAX_NAMED => Some(first.join(", ")),
        count => Some(format!("{} and {} more", first.join(", "), count - MAX_NAMED)),
    }
}
