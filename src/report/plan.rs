//! What `redact` says before it writes, and after.

use std::cmp::Reverse;
use std::path::Path;

use super::terminal::{Listing, Page, inert};
use super::text::{by_kind, paths};
use crate::host::{Host, shell_word};
use crate::model::{
    Class, Doubted, FileChange, Leak, LeftCopies, LeftInFile, Limit, OutcomeSummary, PlanSummary, counted,
};

pub struct PlanPage<'a> {
    pub host: &'a Host,
    pub listing: Listing,
    pub keeps_record: bool,
}

impl PlanPage<'_> {
    fn limit(&self, usual: usize) -> usize {
        if self.listing == Listing::Whole { usize::MAX } else { usual }
    }

    pub fn plan(&self, plan: &PlanSummary) -> String {
        let mut page = Page::with_listing(self.host, self.listing);
        let copies = counted(plan.files.iter().map(|file| file.copies).sum::<u64>(), "copy");
        match plan.leaks.len() {
            0 if plan.coverage.limits.contains(&Limit::ChosenValues) => page.heading(inert(&format!(
                "None of the chosen values has a copy to redact in {}",
                plan.coverage.extent()
            ))),
            0 if plan.coverage.is_complete() && !plan.coverage.is_narrowed() => {
                page.heading("Nothing to redact")
            }
            0 => page.heading(inert(&format!("Nothing to redact in {}", plan.coverage.extent()))),
            values => {
                let (values, files) = (counted(values, "value"), counted(plan.files.len(), "file"));
                let left: u64 = plan.left.iter().flat_map(|it| &it.files).map(|file| file.copies).sum();
                let leaving = if left > 0 { format!(", and leave {left}") } else { String::new() };
                page.heading(format_args!("Plan: remove {copies} of {values} from {files}{leaving}"));
            }
        }
        if let Some(parts) = parts_of_total(plan) {
            page.line(parts);
        }
        let (secrets, personal): (Vec<_>, Vec<_>) =
            plan.leaks.iter().partition(|leak| leak.class == Class::Secret || self.listing == Listing::Whole);
        page.some(&secrets, self.limit(20), |page, leak| {
            page.leak_title(leak, &format!("  {}", counted(leak.copies, "copy")));
        });
        by_kind(&mut page, "Personal data", &personal, 8);
        self.files(&mut page, plan);
        doubts(&mut page, plan);
        self.left(&mut page, "Will be left", &plan.left);
        paths(&mut page, "Not read, so not known to be clean", &plan.coverage.unread, self.limit(5));
        paths(&mut page, "Limited by", &plan.narrowed_by, usize::MAX);
        paths(&mut page, "Notes", &plan.coverage.notes, self.limit(3));
        if !plan.leaks.is_empty() {
            self.cautions(&mut page, plan);
        }
        page.text
    }

    /// A file to which more happens than an edit comes first, and is always listed.
    fn files(&self, page: &mut Page<'_>, plan: &PlanSummary) {
        let mut files = Vec::from_iter(&plan.files);
        if !files.is_empty() {
            page.heading("Files");
        }
        files.sort_by_key(|file| (file.change == FileChange::Edited, Reverse(file.copies)));
        let remarkable = files.iter().filter(|file| file.change != FileChange::Edited).count();
        page.some(&files, self.limit(remarkable.max(15)), |page, file| {
            let remark = match file.change {
                FileChange::Edited => String::new(),
                FileChange::EditedUnderEveryName(links) => {
                    format!(": it has {links} hard links, and all of them change")
                }
                FileChange::Deleted => ": this snapshot repository will be deleted".to_owned(),
            };
            page.line(format_args!("  {:>6}  {}{remark}", file.copies, page.path_after(10, &file.path)));
        });
    }

    fn left(&self, page: &mut Page<'_>, title: &str, left: &[LeftCopies]) {
        if !left.is_empty() {
            page.heading(title);
        }
        for LeftCopies { cause, files } in left {
            page.line(format_args!("  Cause: {}", inert(cause)));
            page.some(files, self.limit(10), |page, LeftInFile { path, copies }| {
                page.line(format_args!("  {copies:>6}  {}", page.path_after(10, path)))
            });
        }
    }

    pub fn backup(&self, path: &Path) -> String {
        let path = inert(&shell_word(path));
        // Windows PowerShell turns what goes through a pipe into text. The archive's names have no drive.
        let restore = if cfg!(windows) {
            format!(
                "age -d [-i KEY] -o backup.tar {path}, then tar -xf backup.tar -C C:/ (or the logs' drive), and delete backup.tar"
            )
        } else {
            format!("age -d [-i KEY] {path} | tar -x -C /")
        };
        format!("\nSaved an encrypted backup: {path}\n  To restore, close the agents and run: {restore}\n")
    }

    pub fn outcome(&self, outcome: &OutcomeSummary) -> String {
        let mut page = Page::with_listing(self.host, self.listing);
        let written = counted(outcome.files_written, "file");
        let which =
            if outcome.coverage.limits.contains(&Limit::ChosenValues) { " of the chosen values" } else { "" };
        page.text.push('\n');
        page.line(match outcome.copies_left() {
            0 => format!(
                "Redacted {written}. A new scan of {} finds no copy{which} left.",
                inert(&outcome.coverage.extent())
            ),
            left => format!("Redacted {written}, but a new scan still finds {}.", counted(left, "copy")),
        });
        self.left(&mut page, "Left", &outcome.left);
        paths(&mut page, "Could not be checked", &outcome.unproved, self.limit(5));
        if outcome.to_revoke > 0 {
            let advice =
                format!("Still to revoke: {}. Go through the list", counted(outcome.to_revoke, "secret"));
            page.advice("", &advice, Some(&self.host.own_command("review")));
        }
        page.text
    }

    fn cautions(&self, page: &mut Page<'_>, plan: &PlanSummary) {
        page.heading("Before you go on");
        if self.keeps_record {
            page.line("  Redacting does not revoke a key. Revoke each one afterwards: `agentlogs audit` goes on listing them.");
        } else {
            page.line("  Redacting does not revoke a key. Revoke each one first: with --no-record, nothing will list them afterwards.");
        }
        let elsewhere = Vec::from_iter(plan.elsewhere.iter().cloned()).join(", ");
        let known = if elsewhere.is_empty() { elsewhere } else { format!(" Here: {}.", inert(&elsewhere)) };
        page.line(format_args!(
            "  It cannot reach backups, cloud copies, or what the model's provider has kept.{known}"
        ));
        for name in &plan.running {
            page.line(format_args!(
                "  {} is running. It still has these values in memory, and may write them back.",
                inert(name)
            ));
        }
        if plan.is_narrowed {
            page.line("  Only some logs were read. If only these say that a value is a password, a later audit cannot recognise it in the others.");
        }
    }
}

/// Why the plan's total is more than an audit's, which counts only the secrets that may still work.
fn parts_of_total(plan: &PlanSummary) -> Option<String> {
    let count = |is_such: fn(&Leak) -> bool| plan.leaks.iter().filter(|leak| is_such(leak)).count();
    let live = count(Leak::is_live_secret);
    let others = [
        (count(Leak::is_dead), "expired or revoked"),
        (count(|leak| !leak.is_dead() && !leak.counts()), "of low confidence"),
        (count(|leak| leak.counts() && leak.class == Class::Pii), "of personal data"),
    ];
    let others = others.iter().filter(|(count, _)| *count > 0);
    let others: String = others.map(|(count, kind)| format!(", {count} {kind}")).collect();
    (!others.is_empty()).then(|| format!("{} that may still work{others}", counted(live, "secret")))
}

/// Points out each doubted value whose other copies are to stay.
fn doubts(page: &mut Page<'_>, plan: &PlanSummary) {
    if plan.doubted.is_empty() {
        return;
    }
    page.heading("Unusually common or also a name, so look first");
    page.line("  These may be ordinary words. Only uses like `password=…` are overwritten.");
    for Doubted { id, bare_copies: bare } in &plan.doubted {
        let Some(leak) = plan.leaks.iter().find(|leak| leak.id == *id) else { continue };
        page.leak_title(leak, "");
        page.detail("copies", &format!("{} to be overwritten, {bare} left", leak.copies - bare));
        let command = |arguments: &str| page.host.own_command(&format!("{arguments} {}", leak.id));
        let commands = [command("show"), command("redact --apply --leak"), command("allow")];
        for (advice, command) in ["Look at it", "If it is a secret", "If it is not"].iter().zip(commands) {
            page.advice("            ", advice, Some(&command));
        }
    }
}
