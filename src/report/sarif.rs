//! SARIF 2.1.0, as GitHub, GitLab and Azure DevOps take it. There are no snippets: they would hold the secret.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::terminal::{clipped, inert, route, within_file};
use crate::model::{
    Class, Confidence, Exposure, Leak, Masked, Occurrence, Position, Remark, Report, Severity, counted,
    short_id,
};

/// GitHub keeps no more than this many, and GitLab refuses more.
const MAX_RESULTS: usize = 5000;
const MAX_NOTIFICATIONS: usize = 500;

pub fn render(report: &Report, checkout: &Path) -> Value {
    let has_commits = report.run.options.commits.is_some();
    let mut log = Log { checkout, has_commits, rules: Vec::new(), results: Vec::new(), left_out: 0 };
    let by_file: Vec<(&Leak, Vec<&Occurrence>)> = report
        .leaks
        .iter()
        .filter(|leak| !leak.is_dead())
        .map(|leak| (leak, first_in_each_file(leak)))
        .collect();
    // If some must be left out, every secret gets its first file before anything else gets a place.
    let (urgent, other): (Vec<_>, Vec<_>) = by_file.iter().partition(|(leak, _)| leak.is_live_secret());
    for (leak, copies) in &urgent {
        log.leak(leak, &copies[..copies.len().min(1)]);
    }
    for exposure in &report.exposures {
        log.exposure(exposure);
    }
    for (leak, copies) in &urgent {
        log.leak(leak, copies.get(1..).unwrap_or_default());
    }
    for (leak, copies) in &other {
        log.leak(leak, copies);
    }

    let notify = |level: &str, item: &Remark| {
        let location = log.location(&item.path, None);
        json!({"level": level, "message": {"text": plain(&item.reason)}, "locations": [location]})
    };
    let unread = report.coverage.unread.iter().map(|item| notify("warning", item));
    let mut notifications: Vec<Value> = unread
        .chain(report.coverage.notes.iter().map(|item| notify("note", item)))
        .take(MAX_NOTIFICATIONS)
        .collect();
    let unsaid = report.coverage.unread.len() + report.coverage.notes.len() - notifications.len();
    if log.left_out + unsaid > 0 {
        let text = format!(
            "{} and {} were left out to stay within upload limits. The JSON report has all of them.",
            counted(log.left_out, "result"),
            counted(unsaid, "notification")
        );
        notifications.insert(0, json!({"level": "warning", "message": {"text": text}}));
    }
    let mut document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "agentlogs",
                "fullName": format!("agentlogs {}", report.run.version),
                "version": report.run.version,
                "semanticVersion": report.run.version,
                "rules": log.rules,
            }},
            "columnKind": "utf16CodeUnits",
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications}],
            "results": [],
            "properties": {"suppressed": report.suppressed},
        }],
    });
    // The macro would copy them, and they can take tens of megabytes.
    document["runs"][0]["results"] = log.results.into();
    document
}

fn first_in_each_file(leak: &Leak) -> Vec<&Occurrence> {
    let mut copies: Vec<&Occurrence> = leak.occurrences.iter().collect();
    copies.sort_by_key(|copy| (&copy.path, copy.commit.is_none(), &copy.position));
    copies.dedup_by_key(|copy| &copy.path);
    copies
}

struct Log<'a> {
    checkout: &'a Path,
    rules: Vec<Value>,
    results: Vec<Value>,
    left_out: usize,
    has_commits: bool,
}

/// What a result's rule says about itself.
struct Descriptor<'a> {
    id: &'a str,
    title: &'a str,
    help: &'a str,
    severity: Severity,
    weakness: &'a str,
}

impl Log<'_> {
    fn leak(&mut self, leak: &Leak, copies: &[&Occurrence]) {
        for copy in copies {
            self.copy(leak, copy);
        }
    }

    fn copy(&mut self, leak: &Leak, copy: &Occurrence) {
        let (help, weakness) = match (leak.class, &leak.revoke) {
            (Class::Pii, _) => ("Remove it with `agentlogs redact --pii --apply`.".to_owned(), "cwe-359"),
            (_, revoke) => {
                let revoke = revoke.as_deref().unwrap_or("ask its issuer");
                (
                    format!("Revoke it ({revoke}), then remove its copies with `agentlogs redact --apply`."),
                    "cwe-312",
                )
            }
        };
        let help =
            help + if self.has_commits { " That does not change a commit: rewrite it with git." } else { "" };
        let name = leak.name.as_ref().map(|name| format!(" ({})", clipped(name, 60))).unwrap_or_default();
        let cell = match (&copy.position, &copy.commit) {
            (Position::Line { member: None, .. }, None) => String::new(),
            (Position::Line { member: None, line, .. }, Some(commit)) => {
                format!(", at line {line} in commit {commit}")
            }
            _ => within_file(copy),
        };
        let copies = format!("{} in {}", counted(leak.copies, "copy"), counted(leak.files, "file"));
        let message = format!(
            "{}{name} in {}{cell}. It has {copies}: see agentlogs show {}.",
            leak.title,
            route(copy),
            leak.id
        );
        let level = if leak.confidence == Confidence::Low { Severity::Low } else { leak.severity };
        let rule =
            Descriptor { id: &leak.rule, title: &leak.title, help: &help, severity: leak.severity, weakness };
        self.add(&rule, &leak.id, level, &message, self.location(&copy.path, Some(&copy.position)));
    }

    fn exposure(&mut self, exposure: &Exposure) {
        // A rule has one security severity, so an exposure that holds secrets is a rule of its own.
        let suffix = if exposure.severity >= Severity::High { "-secrets" } else { "" };
        let (id, title) = (
            format!("exposure-{}{suffix}", exposure.check),
            format!("Agent logs exposed: {}", exposure.check),
        );
        let help = "Somebody else can get at these logs. The message gives the fix, and `agentlogs harden` makes the safe ones.";
        let message = format!(
            "Exposed: {}. It holds {}. Fix: {}",
            exposure.message,
            counted(exposure.secrets, "leaked secret"),
            exposure.fix
        );
        let rule =
            Descriptor { id: &id, title: &title, help, severity: exposure.severity, weakness: "cwe-538" };
        self.add(&rule, &exposure.id, exposure.severity, &message, self.location(&exposure.path, None));
    }

    fn add(&mut self, rule: &Descriptor<'_>, id: &str, severity: Severity, message: &str, location: Value) {
        if self.results.len() >= MAX_RESULTS {
            self.left_out += 1;
            return;
        }
        let index = self.rules.iter().position(|known| known["id"] == rule.id).unwrap_or_else(|| {
            self.rules.push(rule.to_json());
            self.rules.len() - 1
        });
        let uri = location["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap_or_default();
        let fingerprint = short_id(&[id.as_bytes(), uri.as_bytes()]);
        self.results.push(json!({
            "ruleId": rule.id,
            "ruleIndex": index,
            "level": level(severity),
            "message": {"text": plain(&clipped(message, 900))},
            "locations": [location],
            "partialFingerprints": {"primaryLocationLineHash": format!("{fingerprint}:1"), "agentlogs/v1": id},
        }));
    }

    /// Always with a region: one result without a line fails a whole upload.
    fn location(&self, path: &str, position: Option<&Position<Masked>>) -> Value {
        let (line, start, end) = match position {
            Some(&Position::Line { member: None, line, start_column, end_column }) => {
                (line, start_column, end_column)
            }
            _ => (1, 1, 2),
        };
        json!({"physicalLocation": {
            "artifactLocation": {"uri": uri(path, self.checkout)},
            "region": {"startLine": line, "startColumn": start, "endLine": line, "endColumn": end},
        }})
    }
}

impl Descriptor<'_> {
    fn to_json(&self) -> Value {
        let score = match self.severity {
            Severity::Critical => "9.5",
            Severity::High => "8.0",
            Severity::Medium => "5.5",
            Severity::Low => "2.5",
        };
        let capitalised = |word: &str| {
            word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
        };
        json!({
            "id": self.id,
            "name": self.id.split(|character: char| !character.is_alphanumeric()).map(capitalised).collect::<String>(),
            "shortDescription": {"text": plain(&clipped(self.title, 200))},
            "fullDescription": {"text": plain(&format!("{}, found in a coding agent's logs.", clipped(self.title, 200)))},
            "help": {"text": plain(self.help)},
            "defaultConfiguration": {"level": level(self.severity)},
            "properties": {"tags": ["security", self.weakness], "precision": "high", "security-severity": score},
        })
    }
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    }
}

/// In a message, brackets make links and braces make placeholders, and some viewers render markup.
fn plain(text: &str) -> String {
    let swaps = [("[", "("), ("]", ")"), ("{", "{{"), ("}", "}}"), ("<", "‹"), (">", "›")];
    swaps.iter().fold(inert(text), |text, (from, to)| text.replace(from, to))
}

fn uri(path: &str, checkout: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let encoded =
        |path: &str| utf8_percent_encode(&path.replace(std::path::MAIN_SEPARATOR, "/"), ESCAPED).to_string();
    match Path::new(path).strip_prefix(checkout).map(Path::to_string_lossy) {
        Ok(inside) if inside.is_empty() => ".".to_owned(),
        Ok(inside) => encoded(&inside),
        Err(_) if path.starts_with('/') => format!("file://{}", encoded(path)),
        Err(_) => format!("file:///{}", encoded(path).replacen("%3A", ":", 1)),
    }
}
