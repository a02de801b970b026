//! What to do after an audit. Following these steps, in their order, clears its exit code.
//!
//! Redacting comes first. It keeps the list of what to revoke, and a plain password is recognised only while `.env` has it.

use std::collections::BTreeSet;
use std::path::Path;

use owo_colors::OwoColorize;

use super::facts::Overview;
use super::terminal::Page;
use crate::model::{Class, Leak, Masked, counted};

/// More files or ids than this are not spelled out in a command.
const MAX_ARGUMENTS: usize = 6;

pub struct Step {
    pub advice: String,
    pub command: Option<String>,
}

fn step(advice: impl Into<String>, command: Option<String>) -> Step {
    Step { advice: advice.into(), command }
}

/// Writes the steps and then the hints, as far as they fit in `room` lines. The first is always written.
pub fn write(page: &mut Page<'_>, overview: &Overview<'_>, room: usize) {
    let (steps, hints) = (overview.steps(), overview.hints());
    let mut next = page.blank();
    for (index, step) in steps.iter().chain(&hints).enumerate() {
        let mut part = page.blank();
        if index == 0 {
            part.line("Next".bold());
        }
        let number =
            if steps.len() > 1 && index < steps.len() { format!("{}. ", index + 1) } else { String::new() };
        part.advice(&format!("  {number}"), &step.advice, step.command.as_deref());
        if index > 0 && next.height() + part.height() >= room {
            if index < steps.len() {
                next.line(format_args!("  … and {} (--all)", counted(steps.len() - index, "more step")));
            }
            break;
        }
        next.text += &part.text;
    }
    page.text += &next.text;
}

impl Overview<'_> {
    /// In the order in which they are to be taken.
    pub fn steps(&self) -> Vec<Step> {
        let urgent = self.report.leaks.iter().filter(|leak| leak.is_live_secret() || self.fails(leak));
        let urgent: Vec<&Leak> = urgent.collect();
        let mut steps = Vec::new();
        if self.layout.is_piped && !urgent.is_empty() {
            steps.push(step(
                "For the same text with them masked, pipe it through",
                Some("agentlogs filter".to_owned()),
            ));
        } else {
            steps.extend(self.redaction(&urgent));
            steps.extend(self.redaction_of_doubted(&urgent));
            steps.extend(self.redaction_of_other_files(&urgent));
        }
        steps.extend(self.revocation(!steps.is_empty()));
        steps.extend(self.giving_up(&urgent));
        steps.extend(self.closing());
        if !self.report.coverage.is_complete() {
            steps.push(step("Fix what could not be read, or accept it with a --baseline.", None));
        }
        steps
    }

    /// Other things to try, in no order.
    pub fn hints(&self) -> Vec<Step> {
        let (layout, leaks) = (self.layout, &self.report.leaks);
        let mut hints = Vec::new();
        if layout.is_piped {
            return hints;
        }
        if let Some(project) = &layout.project {
            let command = format!("agentlogs audit --project {project}{}", layout.setup);
            hints.push(step("This project's conversations are kept elsewhere", Some(command)));
        }
        let is_own = |fix: &&Masked| fix.starts_with("agentlogs ");
        if !self.lasting_fixes().iter().any(is_own)
            && let Some(fix) = self.report.exposures.iter().map(|exposure| &exposure.fix).find(is_own)
        {
            hints.push(step("Keep others out", Some(fix.to_string())));
        }
        if let Some(worst) = self.secrets.first().or(self.to_revoke.first()) {
            hints.push(
                self.on_same_files("All about one secret", &format!("show {}{}", worst.id, layout.commits)),
            );
        }
        if self.secrets.is_empty()
            && leaks.iter().any(|leak| leak.is_dead() || leak.counts() && !self.fails(leak))
        {
            let pii = if leaks.iter().any(|leak| leak.class == Class::Pii) { " --pii" } else { "" };
            hints.push(self.on_same_files("See what would be removed", &format!("redact{pii}")));
        }
        hints
    }

    fn fails(&self, leak: &Leak) -> bool {
        leak.counts() && self.report.run.options.fail_on.is_reached_by(leak.severity)
    }

    /// A step whose command has to look at what this audit has.
    fn on_same_files(&self, advice: &str, arguments: &str) -> Step {
        let command = format!("agentlogs {arguments}{}", self.layout.scope);
        if self.layout.has_many_paths {
            step(format!("{advice}: give the same PATHs to `{command}`."), None)
        } else {
            step(advice, Some(command))
        }
    }

    fn redaction(&self, urgent: &[&Leak]) -> Option<Step> {
        let any = |test: fn(&Leak) -> bool| urgent.iter().any(|leak| test(leak));
        let pii = if any(|leak| leak.class == Class::Pii) { " --pii" } else { "" };
        if any(|leak| leak.remedy.is_in_snapshots) {
            let advice =
                "Remove the copies, also from undo snapshots, which then cannot be rewound to safely";
            return Some(self.on_same_files(advice, &format!("redact --apply --snapshots{pii}")));
        }
        let advice = "Remove the copies, and keep a list to revoke";
        any(|leak| leak.remedy.is_in_history)
            .then(|| self.on_same_files(advice, &format!("redact --apply{pii}")))
    }

    fn redaction_of_doubted(&self, urgent: &[&Leak]) -> Option<Step> {
        let doubted = urgent.iter().filter(|leak| leak.remedy.is_doubted);
        let options: String =
            doubted.take(MAX_ARGUMENTS).map(|leak| format!(" --leak {}", leak.id)).collect();
        let advice = "Some may be ordinary words. Look at them, and if they are secrets, run";
        (!options.is_empty()).then(|| self.on_same_files(advice, &format!("redact --apply{options}")))
    }

    /// Settings and other files that are no agent's history are edited only if they are named.
    fn redaction_of_other_files(&self, urgent: &[&Leak]) -> Option<Step> {
        let secrets = urgent.iter().filter(|leak| !leak.remedy.foreign_files.is_empty()).count();
        let files: BTreeSet<&Masked> = urgent.iter().flat_map(|leak| &leak.remedy.foreign_files).collect();
        let named = files
            .iter()
            .take(MAX_ARGUMENTS)
            .map(|path| format!(" {}", self.host.shell_path(Path::new(&***path))));
        let command = format!("agentlogs redact --apply{}{}", self.layout.setup, String::from_iter(named));
        let (verb, part) = (
            if secrets == 1 { "is" } else { "are" },
            if files.len() > MAX_ARGUMENTS { " for the first few" } else { "" },
        );
        let kind = if self.report.run.options.paths.is_empty() {
            "settings files"
        } else {
            "files that are no agent's logs"
        };
        let advice = format!("{} {verb} in {kind}. Edit them, or{part} run", counted(secrets, "secret"));
        (secrets > 0).then(|| step(advice, Some(command)))
    }

    fn revocation(&self, is_after_redaction: bool) -> Option<Step> {
        let unrevoked: Vec<&Leak> = self.secrets.iter().chain(&self.to_revoke).copied().collect();
        if unrevoked.is_empty() {
            return None;
        }
        let verb = if is_after_redaction { "Then revoke" } else { "Revoke" };
        let replace =
            if unrevoked.iter().any(|leak| leak.is_in_use()) { ", and replace those in use" } else { "" };
        let advice = format!("{verb} them{replace}. {}", who_has_seen(&unrevoked));
        // Only an audit of the home lists what has been removed.
        Some(match self.report.removed {
            Some(_) => self.on_same_files(&format!("{advice} Go through the list"), "review"),
            None => step(advice, None),
        })
    }

    /// For the copies that `redact` cannot change.
    fn giving_up(&self, urgent: &[&Leak]) -> Vec<Step> {
        let in_commits = "Some copies are in commits, which `redact` cannot change. Rewrite those before you push \
            (git rebase -i), or revoke the secrets and say so";
        let stuck = "Some copies cannot be rewritten. Delete their files, or revoke the secrets and say so";
        let step_for = |advice: &str, is_such: fn(&Leak) -> bool| {
            let leaks = urgent.iter().filter(|leak| is_such(leak) && !self.layout.is_piped);
            let ids: String = leaks.take(MAX_ARGUMENTS).map(|leak| format!(" {}", leak.id)).collect();
            (!ids.is_empty())
                .then(|| self.on_same_files(advice, &format!("allow --rotated{ids}{}", self.layout.commits)))
        };
        let in_commits = step_for(in_commits, |leak| leak.commit.is_some());
        in_commits.into_iter().chain(step_for(stuck, |leak| leak.remedy.is_stuck)).collect()
    }

    /// The fixes of the exposures that would fail the run even with no secret left in the logs.
    fn lasting_fixes(&self) -> BTreeSet<&Masked> {
        let fail_on = self.report.run.options.fail_on;
        let failing =
            self.report.exposures.iter().filter(|exposure| fail_on.is_reached_by(exposure.lasting_severity));
        failing.map(|exposure| &exposure.fix).collect()
    }

    fn closing(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for fix in self.lasting_fixes() {
            if fix.starts_with("agentlogs ") {
                steps.push(step("Keep others out", Some(fix.to_string())));
            } else {
                steps.push(step(format!("Keep others out: {fix}"), None));
            }
        }
        steps
    }
}

/// Why redacting is not enough.
fn who_has_seen(secrets: &[&Leak]) -> String {
    match secrets.iter().filter(|leak| leak.sent == Some(true)).count() {
        0 if secrets.iter().all(|leak| leak.sent == Some(false)) => {
            "None was sent to a model, but others may have read the logs.".to_owned()
        }
        0 => "Others may have seen them.".to_owned(),
        sent if sent == secrets.len() => "The model's provider has seen them.".to_owned(),
        sent => format!("The model's provider has seen {sent} of them."),
    }
}
