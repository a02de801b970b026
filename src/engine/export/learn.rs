//! What an export must know. However little is exported, it is cleaned of all that the whole home reveals.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::ExportOptions;
use crate::catalog::Inventory;
use crate::container::{Block, Place};
use crate::decode::Layers;
use crate::engine::{Engine, Purpose, Selection};
use crate::export::{Notes, Personal};
use crate::host::files;
use crate::model::{Class, FileId, locked};
use crate::scan::{KnownValue, Scan};
use crate::triage::record::Record;

/// Where users tell programs who they are.
const OWN_SETTINGS: [&str; 3] = ["~/.gitconfig", "{config}/git/config", "{config}/gh/hosts.yml"];
const MAX_SETTINGS: u64 = 1 << 20;
/// A file or a cell this small is one value, and its name is that value's label: `installation_id`, for example.
const MAX_LONE_VALUE: usize = 100;

pub struct Learnt {
    pub home: Arc<Scan>,
    /// The scan of what may be exported, which knew the home's secrets.
    pub selected: Arc<Scan>,
}

impl Engine {
    pub(super) fn learn(&mut self, selection: Selection) -> Result<Learnt> {
        let whole = Selection {
            env_files: selection.env_files.clone(),
            asked: selection.asked.clone(),
            ..Selection::default()
        };
        let record = Record::load(&self.host).ok().flatten();
        let home = Arc::new(self.scan(&whole, Purpose::Usual, record.as_ref())?);
        if !selection.is_narrowed() {
            return Ok(Learnt { selected: home.clone(), home });
        }
        let secrets =
            home.values.iter().filter(|value| self.detector.rule_of(&value.claim).class == Class::Secret);
        let selection = Selection { known: secrets.map(KnownValue::of).collect(), ..selection };
        Ok(Learnt { selected: Arc::new(self.scan(&selection, Purpose::Exporting, None)?), home })
    }

    pub(super) fn personal(
        &self,
        Learnt { home, selected }: &Learnt,
        options: &ExportOptions,
    ) -> Result<Option<Personal>> {
        let mut personal = Personal::of_words(&options.words)?;
        if !options.hides_people {
            return Ok((!options.words.is_empty()).then_some(personal));
        }
        let mut notes = self.own_notes();
        read_settings(
            &mut notes,
            home.projects.union(&selected.projects).map(|project| project.join(".git/config")),
        );
        let mut seen = FxHashSet::default();
        for inventory in [&home.inventory, &selected.inventory] {
            let files: Vec<FileId> =
                inventory.scanned().filter(|&file| seen.insert(inventory.files[file].identity)).collect();
            notes.merge(self.notes_of(inventory, &files));
        }
        let values = home
            .leaked()
            .chain(selected.leaked())
            .map(|(_, value)| (self.detector.rule_of(&value.claim), value.bytes()));
        personal.add_people(
            &notes,
            values.filter(|(rule, _)| rule.class == Class::Pii).map(|(rule, value)| (&*rule.id, value)),
        );
        Ok(Some(personal))
    }

    fn own_notes(&self) -> Notes {
        let host = &self.host;
        let mut notes = Notes::default();
        notes.read(format!("Author: {}", host.full_name().unwrap_or_default()).as_bytes());
        read_settings(&mut notes, OWN_SETTINGS.iter().flat_map(|template| host.find(template)));
        let folder = host.home.file_name().unwrap_or_default().to_string_lossy();
        notes.add_own(&[host.user(), folder.into_owned()], host.name());
        notes
    }

    fn notes_of(&self, inventory: &Inventory, files: &[FileId]) -> Notes {
        let all = Mutex::new(Notes::default());
        // The scan has already said what cannot be read.
        self.scanner().each_block(
            inventory,
            files,
            |_, _| None,
            |file, block: &Block<'_>, layers: &Layers| {
                let label = match &block.place {
                    Place::Residue(_) => return,
                    Place::Cell(row, column) => row.table.columns[*column].name.as_bytes(),
                    Place::Stream(_) => {
                        inventory.files[file].path.file_name().unwrap_or_default().as_encoded_bytes()
                    }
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
            },
        );
        std::mem::take(&mut locked(&all))
    }
}

fn read_settings(notes: &mut Notes, paths: impl Iterator<Item = PathBuf>) {
    for text in paths.filter_map(|path| files::read_text(&path, MAX_SETTINGS).ok()) {
        notes.read(text.as_bytes());
    }
}
