//! What a value's copies say about it, in the terms of a report.

use jiff::Timestamp;

use crate::model::{FileId, Label, Masked, Occurrence, Remedy, Secret, Text, text_of};
use crate::scan::{FileCount, Location, Scan, Value};
use crate::transcript::{self, policy::WritePolicy};

/// How many characters `show` gives on each side of a copy.
const SHOWN_CONTEXT: usize = 48;
/// That many characters are taken from this many bytes, after those are masked.
const MASKED_CONTEXT: usize = 300;
/// Archives and images give their files a time long before any agent existed. This is the start of 2020.
const MIN_FILE_TIME: i64 = 1_577_836_800;

pub fn agents_of(scan: &Scan, value: &Value) -> Vec<Text> {
    let files = value.tally.files().map(|file| &scan.inventory.files[file]);
    let mut agents: Vec<Text> = files.filter_map(|file| Some(file.agent()?.id.clone())).collect();
    agents.sort_unstable();
    agents.dedup();
    agents
}

/// The project in which the secret first leaked is listed first.
pub fn projects_of(scan: &Scan, value: &Value) -> Vec<Masked> {
    let tally = &value.tally;
    let mut projects = tally.projects.clone();
    for file in tally.files() {
        // In a file that all conversations share, the first record's project is not that of the others.
        if !tally.listed.iter().any(|copy| copy.file == file && copy.label.project.is_some()) {
            projects.extend(project_of_file(scan, file));
        }
    }
    let entry = tally.entry.as_ref();
    let first = entry.and_then(|it| it.label.project.clone().or_else(|| project_of_file(scan, it.file)));
    let first = first.and_then(|first| projects.take(&first));
    first.iter().chain(&projects).map(|project| scan.masker.name(project)).collect()
}

fn project_of_file(scan: &Scan, file: FileId) -> Option<Text> {
    let named = scan.headings.get(&file).and_then(|heading| heading.project.clone());
    named.or_else(|| scan.inventory.project_of(&scan.inventory.files[file]).map(text_of))
}

/// The first of the commits that were read that has a copy.
pub fn first_commit(scan: &Scan, value: &Value) -> Option<Text> {
    let commits = value.tally.files().filter_map(|file| scan.inventory.files[file].commit.as_ref());
    commits.min_by_key(|commit| commit.number).map(|commit| commit.id.clone())
}

pub fn remedy(scan: &Scan, value: &Value) -> Remedy {
    let mut remedy = Remedy { is_doubted: value.is_doubted(), ..Remedy::default() };
    for count in value.tally.counts() {
        let file = &scan.inventory.files[count.file];
        match count.policy {
            _ if file.blob.is_some() => {}
            _ if scan.inventory.protected.contains(&file.identity) => remedy.is_stuck = true,
            WritePolicy::History | WritePolicy::Residue => remedy.is_in_history = true,
            WritePolicy::Snapshot => remedy.is_in_snapshots = true,
            WritePolicy::Foreign if !count.is_in_database => {
                remedy.foreign_files.push(scan.masker.path(&file.path))
            }
            _ => remedy.is_stuck = true,
        }
    }
    remedy
}

/// The listed copies. `ids` has one for each of them, or none at all.
pub fn occurrences(scan: &Scan, value: &Value, ids: &[String], has_context: bool) -> Vec<Occurrence> {
    let mut ids = ids.iter().cloned();
    let listed = value.tally.listed.iter();
    let mut all: Vec<_> = listed.map(|copy| occurrence(scan, copy, ids.next(), has_context)).collect();
    if has_context {
        all.sort_by_key(|copy| (copy.label.time.is_none(), copy.label.time));
    }
    all
}

/// What a copy's own record does not say comes from the start of its file.
fn occurrence(scan: &Scan, copy: &Location, id: Option<String>, has_context: bool) -> Occurrence {
    let (masker, label) = (&scan.masker, &copy.label);
    let file = &scan.inventory.files[copy.file];
    let heading = scan.headings.get(&copy.file);
    let masked = |text: &Text| masker.name(text);
    let conversation = label.conversation.as_ref().or(heading.and_then(|it| it.conversation.as_ref()));
    let stem = heading.and(file.path.file_stem());
    let command = label.command.as_ref();
    Occurrence {
        id,
        agent: file.agent().map(|agent| agent.id.clone()),
        path: masker.path(&file.path),
        commit: file.commit.as_ref().map(|commit| commit.id.clone()),
        position: copy.position.map(masked),
        label: Label {
            origin: label.origin,
            tool: label.tool.as_ref().map(masked),
            command: command.and_then(|it| Some(masker.excerpt(it.as_bytes(), transcript::shown_part(it)?))),
            conversation: conversation.map(masked).or_else(|| Some(masker.path(stem?.as_ref()))),
            project: label.project.as_ref().or(heading.and_then(|it| it.project.as_ref())).map(masked),
            time: label.time,
        },
        is_identifier: copy.is_identifier,
        context: if has_context { copy.context.as_deref().map(|sides| context(scan, sides)) } else { None },
    }
}

fn context(scan: &Scan, [before, after]: &[Secret; 2]) -> Masked {
    let (before, after) = (before.expose(), after.expose());
    Masked::around_secret(
        &scan.masker.excerpt(before, before.len().saturating_sub(MASKED_CONTEXT)..before.len()),
        &scan.masker.excerpt(after, 0..after.len().min(MASKED_CONTEXT)),
        SHOWN_CONTEXT,
    )
}

/// Whether some copy is in what a model has read or written. `None` if that cannot be told.
pub fn was_sent(scan: &Scan, value: &Value) -> Option<bool> {
    if value.tally.counts().iter().all(|count| stays_on_machine(scan, count)) {
        Some(false)
    } else {
        value.tally.is_sent.then_some(true)
    }
}

fn stays_on_machine(scan: &Scan, count: &FileCount) -> bool {
    count.policy == WritePolicy::Snapshot || scan.inventory.is_unsent(&scan.inventory.files[count.file])
}

/// The earliest time at which the value is known to have existed.
pub fn logged_by(scan: &Scan, value: &Value) -> Option<Timestamp> {
    value.tally.listed.iter().filter_map(|copy| time_of(scan, copy)).min()
}

/// The latest time at which a copy may have been logged. One with no time may be as new as its file's last change.
pub fn last_logged(scan: &Scan, value: &Value) -> Option<Timestamp> {
    let undated = value.tally.listed.iter().filter(|copy| copy.label.time.is_none() && !copy.is_identifier);
    let changed = undated.map(|copy| scan.inventory.files[copy.file].modified).max();
    let changed = changed.and_then(|second| Timestamp::from_second(second).ok());
    changed.max(value.tally.seen.map(|(_, last)| last))
}

/// A line or a row has a time of its own. In one document for a whole conversation, the nearest time may be when that
/// began, which is before the value did. There, only the file's last change is sure.
fn time_of(scan: &Scan, copy: &Location) -> Option<Timestamp> {
    let file = &scan.inventory.files[copy.file];
    if copy.is_in_database || file.path.to_string_lossy().contains(".jsonl") || file.piped.is_some() {
        copy.label.time
    } else if file.modified > MIN_FILE_TIME {
        Timestamp::from_second(file.modified).ok()
    } else {
        None
    }
}

/// Copies that a redaction could not reach have not come back. Those in history that was written since then have.
pub fn has_come_back(scan: &Scan, value: &Value, removed_at: Timestamp) -> bool {
    let mut in_history = value.tally.counts().iter().filter(|count| count.policy == WritePolicy::History);
    value.tally.seen.is_some_and(|(_, last)| last > removed_at)
        || in_history.any(|count| scan.inventory.files[count.file].modified >= removed_at.as_second())
}
