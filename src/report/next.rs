//! What to do after an audit. Following these steps, in their order, clears its exit code.

use std::collections::BTreeSet;
use std::path::Path;

use super::facts::Overview;
use crate::host::shell_word;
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

impl Overview<'_> {
    /// In the order in which they are to be taken.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        let unrevoked: Vec<&Leak> = self.secrets.iter().chain(&self.to_revoke).copied().collect();
        steps.extend((!unrevoked.is_empty()).then(|| step(why_revoke(&unrevoked), None)));
        steps.extend(self.removal());
        if unrevoked.iter().any(|leak| leak.current == Some(true)) {
            let advice = match self.secrets.is_empty() {
                true => "Put the new values in .env and the other files that still use the old ones.",
                false => {
                    "Only then edit .env: an old value with no shape cannot be hunted once it has left that file."
                }
            };
            steps.push(step(advice, None));
        }
        if !self.to_revoke.is_empty() {
            let command = format!("agentlogs allow --rotated ID...{}", self.layout.setup);
            steps.push(step("Mark those that you have revoked, by id or with --rule", Some(command)));
        }
        steps.extend(self.closing());
        if !self.report.coverage.is_complete() {
            steps.push(step("Make what was not read readable, or accept it with a --baseline.", None));
        }
        steps
    }

    /// Other things to try, in no order.
    pub fn hints(&self) -> Vec<Step> {
        let layout = self.layout;
        let mut hints = Vec::new();
        if let Some(worst) = self.secrets.first().or(self.to_revoke.first()).filter(|_| !layout.is_piped) {
            hints.push(step(
                "All about one secret",
                Some(format!("agentlogs show {}{}", worst.id, layout.scope_with_commits)),
            ));
        }
        let leaks = &self.report.leaks;
        if !layout.is_piped
            && self.secrets.is_empty()
            && leaks.iter().any(|leak| leak.is_dead() || leak.counts() && !self.fails(leak))
        {
            let pii = if leaks.iter().any(|leak| leak.class == Class::Pii) { " --pii" } else { "" };
            hints.push(step(
                "See what would be removed",
                Some(format!("agentlogs redact{pii}{}", layout.scope)),
            ));
        }
        if let Some(project) = &layout.project {
            let command = format!("agentlogs audit --project {project}{}", layout.setup);
            hints.push(step("This project's conversations are kept elsewhere", Some(command)));
        }
        hints
    }

    fn fails(&self, leak: &Leak) -> bool {
        leak.counts() && self.report.run.options.fail_on.is_reached_by(leak.severity)
    }

    fn removal(&self) -> Vec<Step> {
        let (scope, leaks) = (&self.layout.scope, &self.report.leaks);
        let urgent: Vec<&Leak> =
            leaks.iter().filter(|leak| leak.is_live_secret() || self.fails(leak)).collect();
        if self.layout.is_piped {
            let command = Some("agentlogs filter".to_owned());
            return Vec::from_iter(
                (!urgent.is_empty())
                    .then(|| step("For the same text with them masked, pipe it through", command)),
            );
        }
        let mut steps = Vec::new();
        let any = |test: fn(&Leak) -> bool| urgent.iter().any(|leak| test(leak));
        if any(|leak| leak.remedy.is_in_history || leak.remedy.is_in_snapshots) {
            let snapshots = if any(|leak| leak.remedy.is_in_snapshots) { " --snapshots" } else { "" };
            let advice = match snapshots {
                "" => "Remove the copies",
                _ => "Remove the copies, also from undo snapshots, which then cannot be rewound to safely",
            };
            let pii = if any(|leak| leak.class == Class::Pii) { " --pii" } else { "" };
            steps.push(step(advice, Some(format!("agentlogs redact --apply{snapshots}{pii}{scope}"))));
        }
        let doubted: Vec<String> = urgent
            .iter()
            .filter(|leak| leak.remedy.is_doubted)
            .map(|leak| format!(" --leak {}", leak.id))
            .collect();
        if !doubted.is_empty() {
            let command = format!(
                "agentlogs redact --apply{}{scope}",
                doubted[..doubted.len().min(MAX_ARGUMENTS)].concat()
            );
            steps.push(step(
                "Look at those that may be ordinary words, and if they are secrets",
                Some(command),
            ));
        }
        let foreign: BTreeSet<&Masked> = urgent.iter().flat_map(|leak| &leak.remedy.foreign_files).collect();
        if !foreign.is_empty() {
            let files: Vec<String> =
                foreign.iter().take(MAX_ARGUMENTS).map(|path| shell_word(Path::new(&***path))).collect();
            let more = if foreign.len() > files.len() { ", a few at a time" } else { "" };
            let advice = format!(
                "Edit the {} that no agent writes as history, or name them{more}",
                counted(foreign.len(), "file")
            );
            steps.push(step(
                advice,
                Some(format!("agentlogs redact --apply{} {}", self.layout.setup, files.join(" "))),
            ));
        }
        let mark_revoked = format!("agentlogs allow --rotated ID...{}", self.layout.scope_with_commits);
        if any(|leak| leak.commit.is_some()) {
            let advice = "Some copies are in commits, which `redact` cannot change. Rewrite those before you push \
                (git rebase -i), or once the secret is revoked, say so";
            steps.push(step(advice, Some(mark_revoked.clone())));
        }
        if any(|leak| leak.remedy.is_stuck) {
            let advice =
                "Some copies cannot be rewritten. Delete their files, or once the secret is revoked, say so";
            steps.push(step(advice, Some(mark_revoked)));
        }
        steps
    }

    /// The fixes of the exposures that would fail the run even with no secret left in the logs.
    fn closing(&self) -> Vec<Step> {
        let fail_on = self.report.run.options.fail_on;
        let failing =
            self.report.exposures.iter().filter(|exposure| fail_on.is_reached_by(exposure.lasting_severity));
        let fixes: BTreeSet<&Masked> = failing.map(|exposure| &exposure.fix).collect();
        let to_step = |fix: &Masked| match fix.starts_with("agentlogs ") {
            true => step("Keep others out", Some(fix.to_string())),
            false => step(format!("Keep others out: {fix}"), None),
        };
        fixes.into_iter().map(to_step).collect()
    }
}

fn why_revoke(secrets: &[&Leak]) -> String {
    let sent = secrets.iter().filter(|leak| leak.sent == Some(true)).count();
    match sent {
        0 if secrets.iter().all(|leak| leak.sent == Some(false)) => {
            "Revoke those that others may have read. None is in what was sent to a model.".to_owned()
        }
        0 => "Revoke these secrets. Redacting does not, and others may have seen them.".to_owned(),
        _ if sent == secrets.len() => {
            "Revoke these secrets. Redacting does not: the model's provider has seen them.".to_owned()
        }
        _ => {
            format!("Revoke these secrets. Redacting does not: the model's provider has seen {sent} of them.")
        }
    }
}
