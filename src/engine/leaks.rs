//! A value and its tally, as the leak that is reported.

use bstr::ByteSlice;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::Engine;
use crate::model::{
    FileId, Label, Leak, Masked, Occurrence, Removal, Secret, Spread, Standing, Text, ValueId, text_of,
};
use crate::scan::{FileCount, Ids, Location, Scan, Value};
use crate::transcript;
use crate::transcript::policy::WritePolicy;

/// How many characters `show` gives on each side of a copy.
const SHOWN_CONTEXT: usize = 48;
/// That many characters are taken from this many bytes, after those are masked.
const MASKED_CONTEXT: usize = 300;
const MAX_PREVIEW: usize = 13;
/// Archives and images give their files a time long before any agent existed. This is the start of 2020.
const MIN_FILE_TIME: i64 = 1_577_836_800;

impl Engine {
    pub(super) fn leak(&self, scan: &Scan, value_id: ValueId, ids: Ids) -> Leak {
        let value = &scan.values[value_id];
        let rule = self.detector.rule_of(&value.claim);
        let files = value.tally.files().map(|file| &scan.inventory.files[file]);
        let mut agents: Vec<Text> = files.filter_map(|file| Some(file.agent()?.id.clone())).collect();
        agents.sort_unstable();
        agents.dedup();
        let shown = if rule.is_chosen_by_people() { 0 } else { value.claim.prefix.min(MAX_PREVIEW) };
        let env_file = value.env_source().map(|source| self.masker.name(source.file()));
        let name = value.env_source().and_then(|source| source.name()).or(value.claim.name.as_ref());
        let name = name.map(|name| self.masker.name(name));
        let facts = &value.claim.facts;
        // A user's name may be the password too, so every known value goes, however short.
        let identity =
            facts.identity.as_ref().map(|text| self.masker.excerpt(text.as_bytes(), 0..text.len()));
        let mut ids_of_copies = ids.of_copies.into_iter();
        Leak {
            id: ids.own,
            fingerprint: self.id_key.as_ref().map(|key| key.fingerprint(value.bytes())),
            former_ids: ids.former,
            asked: value.claim.is_asked(),
            sha256: value.is_beyond_guessing(&self.detector).then(|| Sha256::digest(value.bytes()).into()),
            value_id: Some(value_id),
            rule: rule.id.clone(),
            title: rule.title.clone(),
            class: rule.class,
            severity: rule.severity(),
            confidence: value.claim.confidence,
            preview: format!("{}…", value.bytes()[..shown].to_str_lossy()),
            name: name.filter(|name| !name.as_bytes().contains_str(value.bytes())),
            identity,
            revoke: rule.revoke.clone(),
            value: None,
            standing: facts.expiry(logged_by(scan, value)).map(Standing::now),
            copies: value.tally.copies(),
            files: value.tally.files().count(),
            agents,
            projects: self.projects_of(scan, value),
            first_seen: value.tally.seen.map(|(first, _)| first),
            last_seen: value.tally.seen.map(|(_, last)| last),
            current: env_file.is_some().then(|| value.is_current()),
            env_file,
            sources: self.sources_of(value),
            sent: was_sent(scan, value),
            rotated: false,
            is_marked_rotated: false,
            allowed_by: None,
            is_name: value.claim.is_name,
            is_local: facts.is_local,
            reached: Vec::new(),
            spread: Spread::Nowhere,
            removal: self.removal(scan, value),
            removed: None,
            occurrences: value
                .tally
                .listed
                .iter()
                .map(|copy| self.occurrence(scan, copy, ids_of_copies.next()))
                .collect(),
        }
    }

    pub(super) fn sources_of(&self, value: &Value) -> Vec<Masked> {
        let mut files: Vec<Masked> =
            value.current_sources().map(|source| self.masker.name(source.file())).collect();
        files.dedup();
        files
    }

    fn projects_of(&self, scan: &Scan, value: &Value) -> Vec<Masked> {
        let (tally, inventory) = (&value.tally, &scan.inventory);
        let of_file = |file: FileId| {
            let named = scan.headings.get(&file).and_then(|heading| heading.project.clone());
            named.or_else(|| inventory.project_of(&inventory.files[file]).map(text_of))
        };
        // In a file that all conversations share, the first record's project is not that of the others.
        let names_its_own =
            |file: FileId| tally.listed.iter().any(|copy| copy.file == file && copy.label.project.is_some());
        let mut projects = tally.projects.clone();
        projects.extend(tally.files().filter(|&file| !names_its_own(file)).filter_map(of_file));
        let first = tally
            .entry
            .as_ref()
            .and_then(|entry| entry.label.project.clone().or_else(|| of_file(entry.file)));
        let first = first.and_then(|first| projects.take(&first));
        first.iter().chain(&projects).map(|project| self.masker.name(project)).collect()
    }

    fn removal(&self, scan: &Scan, value: &Value) -> Removal {
        let mut removal = Removal { is_doubted: value.is_suspiciously_common(), ..Removal::default() };
        for count in value.tally.counts() {
            let file = &scan.inventory.files[count.file];
            match count.policy {
                _ if scan.inventory.protected.contains(&file.identity) => removal.is_stuck = true,
                WritePolicy::History | WritePolicy::Residue => removal.is_in_history = true,
                WritePolicy::Snapshot => removal.is_in_snapshots = true,
                WritePolicy::Foreign if !count.is_in_database => {
                    removal.foreign_files.push(self.masker.path(&file.path))
                }
                _ => removal.is_stuck = true,
            }
        }
        removal
    }

    /// What a copy's own record does not say comes from the start of its file.
    fn occurrence(&self, scan: &Scan, copy: &Location, id: Option<String>) -> Occurrence {
        let file = &scan.inventory.files[copy.file];
        let heading = scan.headings.get(&copy.file);
        let label = &copy.label;
        let masked = |text: &Text| self.masker.name(text);
        let conversation = label.conversation.as_ref().or(heading.and_then(|it| it.conversation.as_ref()));
        let stem = heading.and(file.path.file_stem());
        Occurrence {
            id,
            agent: file.agent().map(|agent| agent.id.clone()),
            path: self.masker.path(&file.path),
            position: copy.position.map(masked),
            label: Label {
                origin: label.origin,
                tool: label.tool.as_ref().map(masked),
                command: label
                    .command
                    .as_ref()
                    .and_then(|it| Some(self.masker.excerpt(it.as_bytes(), transcript::shown_part(it)?))),
                conversation: conversation.map(masked).or_else(|| Some(self.masker.path(stem?.as_ref()))),
                project: label.project.as_ref().or(heading.and_then(|it| it.project.as_ref())).map(masked),
                time: label.time,
            },
            context: copy.context.as_deref().map(|sides| self.context(sides)),
        }
    }

    fn context(&self, [before, after]: &[Secret; 2]) -> Masked {
        let (before, after) = (before.expose(), after.expose());
        Masked::around_secret(
            &self.masker.excerpt(before, before.len().saturating_sub(MASKED_CONTEXT)..before.len()),
            &self.masker.excerpt(after, 0..after.len().min(MASKED_CONTEXT)),
            SHOWN_CONTEXT,
        )
    }
}

fn was_sent(scan: &Scan, value: &Value) -> Option<bool> {
    let inventory = &scan.inventory;
    let stays_here = |count: &FileCount| {
        count.policy == WritePolicy::Snapshot || inventory.is_unsent(&inventory.files[count.file])
    };
    if value.tally.counts().iter().all(stays_here) {
        Some(false)
    } else {
        value.tally.is_sent.then_some(true)
    }
}

/// A time at which the value is known to have existed.
///
/// A line or a row has a time of its own. In one document for a whole conversation, the nearest time may be when that
/// began, which is before the value did. There, only the file's last change is sure.
fn logged_by(scan: &Scan, value: &Value) -> Option<Timestamp> {
    let of_copy = |copy: &Location| {
        let file = &scan.inventory.files[copy.file];
        let has_records =
            copy.is_in_database || file.path.to_string_lossy().contains(".jsonl") || file.piped.is_some();
        let changed = Timestamp::from_second(file.modified)
            .ok()
            .filter(|_| !has_records && file.modified > MIN_FILE_TIME);
        copy.label.time.filter(|_| has_records).or(changed)
    };
    value.tally.listed.iter().filter_map(|copy| of_copy(copy)).min()
}
