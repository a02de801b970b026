//! What an export must know. However little is exported, it is cleaned of all that the whole home reveals.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::personal::{Notes, Personal};
use crate::audit::{self, LeakDetail};
use crate::catalog::{Inventory, StoreFile};
use crate::config::Context;
use crate::container::{Block, Place};
use crate::decode::Layers;
use crate::host::files;
use crate::model::{Class, FileId, locked};
use crate::scan::{RememberedValue, Scan, ScanRequest, Scanner, Selection};
use crate::triage::AllowedValues;

/// Where users tell programs who they are.
const OWN_SETTINGS: [&str; 3] = ["~/.gitconfig", "{config}/git/config", "{config}/gh/hosts.yml"];
const MAX_SETTINGS: u64 = 1 << 20;
/// A file or a cell this small is one value, and its name is that value's label: `installation_id`, for example.
const MAX_LONE_VALUE: usize = 100;

pub struct Learnt {
    pub home: Arc<Scan>,
    /// The scan of what may be exported, which knew the home's secrets.
    pub selected: Arc<Scan>,
    pub allowed: AllowedValues,
}

pub(super) fn learn(context: &Context, selection: Selection) -> Result<Learnt> {
    let whole = Selection {
        env_files: selection.env_files.clone(),
        asked: selection.asked.clone(),
        ..Selection::default()
    };
    let home = audit::audit(context, ScanRequest::of(&whole), &LeakDetail::default())?;
    let mut allowed = home.allowed_values();
    if !selection.is_narrowed() {
        return Ok(Learnt { selected: home.scan.clone(), home: home.scan, allowed });
    }
    let secrets =
        home.scan.values.iter().filter(|value| context.detector.rule_of(&value.claim).class == Class::Secret);
    let known = secrets.map(RememberedValue::of).collect();
    let request = ScanRequest { selection, known, follows_projects: true, ..ScanRequest::default() };
    let selected = audit::audit(context, request, &LeakDetail::default())?;
    allowed.add(selected.allowed_values());
    Ok(Learnt { selected: selected.scan, home: home.scan, allowed })
}

pub(super) fn personal(
    context: &Context,
    Learnt { home, selected, .. }: &Learnt,
    words: &[String],
    hides_people: bool,
) -> Result<Option<Personal>> {
    let mut personal = Personal::of_words(words)?;
    if !hides_people {
        return Ok((!words.is_empty()).then_some(personal));
    }
    let mut notes = own_notes(context);
    read_settings(
        &mut notes,
        home.projects.union(&selected.projects).map(|project| project.join(".git/config")),
    );
    let mut seen = FxHashSet::default();
    for inventory in [&home.inventory, &selected.inventory] {
        let files: Vec<FileId> =
            inventory.scanned().filter(|&file| seen.insert(inventory.files[file].identity)).collect();
        notes.merge(notes_of(context, inventory, &files));
    }
    let values = home
        .leaked()
        .chain(selected.leaked())
        .map(|(_, value)| (context.detector.rule_of(&value.claim), value.bytes()));
    personal.add_people(
        &notes,
        values.filter(|(rule, _)| rule.class == Class::Pii).map(|(rule, value)| (&*rule.id, value)),
    );
    Ok(Some(personal))
}

/// Learns the people whom agents have named in `exported` files meanwhile, so that the copies are checked for them too.
pub(super) fn catch_up(
    context: &Context,
    personal: &mut Personal,
    inventory: &Inventory,
    exported: &BTreeSet<FileId>,
) {
    let changed =
        inventory.scanned().filter(|id| exported.contains(id) && may_have_changed(&inventory.files[*id]));
    personal.add_people(&notes_of(context, inventory, &Vec::from_iter(changed)), std::iter::empty());
}

/// A database in use changes only in its log.
fn may_have_changed(file: &StoreFile) -> bool {
    let is_same = |now: Metadata| now.len() == file.size && files::modified_second(&now) == file.modified;
    !file.path.metadata().is_ok_and(is_same) || files::side_files(&file.path).log.exists()
}

fn own_notes(context: &Context) -> Notes {
    let host = &context.host;
    let mut notes = Notes::default();
    notes.read(format!("Author: {}", host.full_name().unwrap_or_default()).as_bytes());
    read_settings(&mut notes, OWN_SETTINGS.iter().flat_map(|template| host.find(template)));
    let folder = host.home.file_name().unwrap_or_default().to_string_lossy();
    notes.add_own(&[host.user(), folder.into_owned()], host.name());
    notes
}

fn notes_of(context: &Context, inventory: &Inventory, files: &[FileId]) -> Notes {
    let all = Mutex::new(Notes::default());
    // The scan has already said what cannot be read.
    Scanner::of(context).each_block(inventory, files, |file, block: &Block<'_>, layers: &Layers| {
        let label = match &block.place {
            Place::Residue(_) => return,
            Place::Cell(row, column) => row.table.columns[*column].name.as_bytes(),
            Place::Stream(_) => inventory.files[file].path.file_name().unwrap_or_default().as_encoded_bytes(),
            Place::FileName => b"",
        };
        let mut notes = Notes::default();
        // In a database, `name` and `owner` are those of a table or a lock.
        if block.bytes.len() <= MAX_LONE_VALUE && label.contains(&b'_') {
            notes.read(&[label, b": ", block.bytes].concat());
        }
        for (depth, text) in layers.texts() {
            layers.legible(depth).for_each(|stretch| notes.read(&text[stretch]));
        }
        locked(&all).merge(notes);
    });
    std::mem::take(&mut locked(&all))
}

fn read_settings(notes: &mut Notes, paths: impl Iterator<Item = PathBuf>) {
    for text in paths.filter_map(|path| files::read_text(&path, MAX_SETTINGS).ok()) {
        notes.read(text.as_bytes());
    }
}
