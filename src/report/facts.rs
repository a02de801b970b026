//! What a report for a person says, as plain sentences. The text, the table and the page only lay these out, and so
//! cannot disagree.

use std::path::Path;

use super::terminal::{clipped, day, inert, route, route_of, size, within_file};
use crate::host::Host;
use crate::model::{
    Class, Confidence, Leak, Limit, Masked, Report, Standing, Status, WayIn, counted, short_commit,
};

/// A longer list is cut, unless everything is to be listed.
const MAX_NAMED: usize = 4;

/// What a report cannot know about the command that asked for it.
#[derive(Clone)]
pub struct Layout {
    /// List everything, however long that gets.
    pub all: bool,
    /// The arguments that make another command look at the same files.
    pub scope: Masked,
    /// What `show` and `allow` need besides, to read the same commits.
    pub commits: Masked,
    /// The PATHs are too many to repeat, and are not among those arguments.
    pub has_many_paths: bool,
    /// Those of them that say which home and which configuration.
    pub setup: Masked,
    /// What to say if there was nothing to read.
    pub searched: Masked,
    /// Whole values were asked for in a file, and this is for the screen.
    pub hides_values: bool,
    /// The text came through standard input, and so cannot be redacted where it is.
    pub is_piped: bool,
    /// A PATH that looks like a project, as a word of a command.
    pub project: Option<Masked>,
    /// Whether new leaks are stopped or noticed, as a sentence. Only an audit of this machine's home says.
    pub protection: Option<String>,
}

pub struct Overview<'a> {
    pub report: &'a Report,
    pub host: &'a Host,
    pub layout: &'a Layout,
    /// The secrets in the logs that may still work, worst first.
    pub secrets: Vec<&'a Leak>,
    /// Those that have left the logs, and may still work.
    pub to_revoke: Vec<&'a Leak>,
}

impl<'a> Overview<'a> {
    pub fn new(report: &'a Report, host: &'a Host, layout: &'a Layout) -> Self {
        let secrets = report.leaks.iter().filter(|leak| leak.is_live_secret()).collect();
        let to_revoke = report.removed.iter().flatten().filter(|leak| leak.is_gone()).collect();
        Self { report, host, layout, secrets, to_revoke }
    }

    pub fn files_read(&self) -> usize {
        self.report.stores.iter().map(|store| store.files).sum()
    }

    pub fn headline(&self) -> String {
        let report = self.report;
        let mut read = format!(
            "{} scanned, {}",
            counted(self.files_read(), "file"),
            size(report.stores.iter().map(|store| store.bytes).sum())
        );
        if report.suppressed > 0 {
            read += &format!(", {} suppressed", counted(report.suppressed, "finding"));
        }
        let none = match &report.run.options.filters {
            Some(_) => "No leaked secret passes the filter",
            None if self.expired() + self.with_status(Status::Dead) > 0 => {
                "No leaked secrets that may still work"
            }
            None if !self.to_revoke.is_empty() => "No leaked secrets are left in the logs",
            None => "No leaked secrets",
        };
        match self.secrets.iter().map(|leak| leak.copies).sum::<u64>() {
            0 if self.files_read() == 0 => self.layout.searched.to_string(),
            0 if report.coverage.is_narrowed() => {
                format!("{none} in {} ({read})", inert(&report.coverage.extent()))
            }
            0 if report.coverage.is_complete() => format!("{none} ({read})"),
            0 => format!("{none} in what could be read ({read})"),
            copies => format!(
                "{}, {} ({read})",
                counted(self.secrets.len(), "leaked secret"),
                counted(copies, "copy")
            ),
        }
    }

    /// How many of the secrets, removed or not, are still the value in some file. `None` if no such file was read.
    pub fn in_use(&self) -> Option<usize> {
        let count = self.secrets.iter().chain(&self.to_revoke).filter(|leak| leak.is_in_use()).count();
        (self.report.run.sources_read > 0 || count > 0).then_some(count)
    }

    pub fn expired(&self) -> usize {
        self.with_status(Status::Expired)
    }

    fn with_status(&self, status: Status) -> usize {
        self.report
            .leaks
            .iter()
            .chain(self.to_revoke.iter().copied())
            .filter(|leak| leak.has_status(status))
            .count()
    }

    /// What follows the headline, if there is more to say.
    pub fn summary(&self) -> Option<String> {
        let counts = [
            (self.with_status(Status::Live), "confirmed live"),
            (self.in_use().unwrap_or(0), "still in use"),
            (self.with_status(Status::Dead), "dead and not counted"),
            (self.expired(), "expired and not counted"),
        ];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let parts: Vec<String> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// Each way in which the command looked at less than it could have.
    pub fn limits(&self) -> Vec<String> {
        let mut limits: Vec<String> =
            self.report.coverage.limits.iter().filter_map(Limit::sentence).collect();
        let policy = self.report.run.policy.as_ref();
        limits
            .extend(policy.map(|path| format!("This machine's policy applies: {}", self.host.shorten(path))));
        limits
    }
}

/// In a word or two: whether it still matters.
pub fn status(leak: &Leak) -> String {
    let status = match leak.sources.len() {
        _ if leak.has_status(Status::Live) => "live",
        _ if leak.has_status(Status::Dead) => "dead",
        _ if leak.is_rotated() => "rotated",
        _ if leak.is_expired() => "expired",
        _ if leak.confidence == Confidence::Low => "doubtful",
        _ if leak.class == Class::Pii => "personal",
        _ if leak.test_data.is_some() => "test data",
        _ if leak.is_local => "localhost",
        0 if leak.removed.as_ref().is_some_and(|removed| !removed.replaced_in.is_empty()) => "replaced",
        0 => "may work",
        1 => "in use",
        files => return format!("in use ×{files}"),
    };
    status.to_owned()
}

/// What tells a leak from others of its kind. A password has no preview.
pub fn which(leak: &Leak) -> &str {
    let preview = Some(&*leak.preview).filter(|preview| *preview != "…");
    leak.identity.as_deref().or(leak.name.as_deref()).or(preview).unwrap_or_default()
}

/// The name of its first project, and how many more there are.
pub fn project(leak: &Leak) -> String {
    let Some(first) = leak.projects.first() else { return String::new() };
    let name =
        Path::new(&**first).file_name().map_or(first.to_string(), |name| name.to_string_lossy().into());
    match leak.projects.len() {
        1 => clipped(&name, 20),
        count => format!("{} +{}", clipped(&name, 16), count - 1),
    }
}

pub fn dates(leak: &Leak) -> Option<String> {
    let (first, last) = (day(leak.first_seen?), day(leak.last_seen?));
    Some(if first == last { first } else { format!("{first} to {last}") })
}

/// All that is known of one leak, as labelled lines. `all`: cut no list short.
pub fn details(leak: &Leak, host: &Host, all: bool) -> Vec<(&'static str, String)> {
    let listed = |paths: &[Masked]| {
        let shown = if all { paths.len() } else { paths.len().min(MAX_NAMED) };
        let names: Vec<String> = paths[..shown].iter().map(|path| host.shorten(path)).collect();
        let more =
            if shown < paths.len() { format!(" and {} more", paths.len() - shown) } else { String::new() };
        names.join(", ") + &more
    };
    let mut lines = Vec::new();
    lines.extend(leak.value.clone().map(|value| ("value", value)));
    lines.extend(leak.identity.as_ref().map(|identity| ("which", identity.to_string())));
    lines.extend(leak.standing.iter().flat_map(standing));
    if leak.is_in_use() {
        lines.push(("in use", format!("still the value in {}", listed(&leak.sources))));
    } else if let Some(file) = &leak.env_file {
        lines.push(("retired", format!("commented out in {}", host.shorten(file))));
    }
    if let Some(removed) = leak.removed.as_ref().filter(|removed| !removed.replaced_in.is_empty()) {
        lines.push((
            "replaced",
            format!("no longer the value in {}. It works until you revoke it", listed(&removed.replaced_in)),
        ));
    }
    lines.extend(leak.test_data.as_ref().map(|reason| ("test?", reason.to_string())));
    lines.extend(copies(leak));
    lines.extend(ways_in(leak, host, listed(&leak.projects)));
    if leak.sent == Some(false) {
        lines.push(("sent", "no: no copy is in what goes to a model".to_owned()));
    }
    if !leak.reached.is_empty() {
        lines.push(("reached", leak.reached.join(", ")));
    }
    if let (Some(revoke), false) = (&leak.revoke, leak.is_dead()) {
        lines.push(("revoke", revoke.to_string()));
    }
    lines
}

/// How the secret got into the logs. The copies that are still there may not include the first, and then the record says.
fn ways_in(leak: &Leak, host: &Host, projects: String) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    if let Some(WayIn { origin: Some(origin), tool, program, file, conversation }) =
        leak.removed.as_ref().map(|removed| &removed.source)
    {
        let subject = program.as_deref().map(str::to_owned).or(file.as_ref().map(|path| host.shorten(path)));
        let way = route_of(*origin, tool.as_deref(), subject.as_deref());
        let place = if leak.entry().is_some() || projects.is_empty() {
            String::new()
        } else {
            format!(", in {projects}")
        };
        let conversation =
            conversation.as_ref().map(|id| format!(" (conversation {id})")).unwrap_or_default();
        lines.push(("from", format!("{way}{place}{conversation}")));
    }
    match leak.entry() {
        Some(entry) => {
            let place = match &entry.label.project {
                Some(project) if !leak.agents.is_empty() => format!("in {}", host.shorten(project)),
                _ => format!("at {}{}", host.shorten(&entry.path), within_file(entry)),
            };
            lines.push((if lines.is_empty() { "from" } else { "now" }, format!("{}, {place}", route(entry))));
        }
        None if lines.is_empty() && !projects.is_empty() => lines.push(("from", projects)),
        None => {}
    }
    lines
}

fn standing(standing: &Standing) -> Vec<(&'static str, String)> {
    let reason = &standing.status_reason;
    let Some(checked) = standing.checked else { return vec![("status", reason.clone())] };
    let mut lines = vec![("status", format!("{} on {}: {reason}", standing.status, day(checked)))];
    lines.extend(standing.owner.as_ref().map(|owner| ("owner", owner.to_string())));
    lines.extend(standing.scopes.as_ref().map(|scopes| ("scopes", scopes.to_string())));
    lines.extend(standing.expires.map(|end| ("expires", day(end))));
    lines
}

fn copies(leak: &Leak) -> Vec<(&'static str, String)> {
    let mut count = format!("{} in {}", leak.copies, counted(leak.files, "file"));
    if !leak.agents.is_empty() {
        count += &format!(" ({})", leak.agents.join(", "));
    }
    if let Some(dates) = dates(leak) {
        count += &format!(", {dates}");
    }
    let mut lines = vec![("copies", count)];
    if let Some(commit) = &leak.commit {
        lines.push(("commit", format!("{}, the first in the range that holds it", short_commit(commit))));
    }
    if leak.is_name {
        lines.push((
            "",
            "it is also an ordinary name here, and those uses are not counted or redacted".to_owned(),
        ));
    }
    if let Some(removed) = &leak.removed {
        let since = match (removed.leaked_again, removed.is_in_logs) {
            (true, _) => ", and it has leaked again",
            (false, true) => ", but some copies stayed",
            (false, false) => "",
        };
        let date = day(removed.removed_at);
        if removed.has_only_passed {
            lines.push(("passed", format!("on {date}, in output that a hook could not mask")));
        } else {
            lines.push(("removed", format!("on {date}{since}")));
        }
    }
    lines
}
