//! Reads the copies again, and deletes each that still holds anything that the export has promised to remove.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use anyhow::Result;
use regex::bytes::Regex;

use super::cleaner::{Cleaner, Opaque};
use super::pages;
use crate::config::Context;
use crate::container::{Block, Place};
use crate::decode::Layers;
use crate::detect::Spot;
use crate::model::{Diagnostic, FileId, Text, locked};
use crate::scan::{self, RememberedValue, Scan, ScanRequest, Scanner, Selection};

pub struct CopyProof<'a> {
    pub context: &'a Context,
    pub cleaner: &'a Cleaner,
    /// Set if the copies are pages: the agents that they name.
    pub agents_of_pages: Option<Vec<Text>>,
}

impl CopyProof<'_> {
    /// Says which copies it has deleted, and why.
    pub fn withdraw_unclean(&self, folder: &Path) -> Result<Vec<Diagnostic>> {
        let copies = self.scan_for_values(folder)?;
        let mut faults = self.other_faults(&copies);
        faults.extend(copies.unread_files.iter().map(|&file| (file, "could not be read back")));
        for (_, value) in
            copies.leaked().filter(|(_, value)| self.cleaner.kept.is_worth_masking(&value.claim))
        {
            faults.extend(value.tally.files().map(|file| (file, "still held a value")));
        }
        let mut withdrawn = Vec::new();
        for (file, fault) in faults {
            let path = &copies.inventory.files[file].path;
            std::fs::remove_file(path)?;
            withdrawn.push(Diagnostic::unread(path, format!("its copy {fault}, and was deleted")));
        }
        Ok(withdrawn)
    }

    fn scan_for_values(&self, folder: &Path) -> Result<Scan> {
        let eraser = &self.cleaner.eraser;
        let searched =
            eraser.chosen.iter().map(|&id| &eraser.scan.values[id]).filter(|value| value.is_hunted);
        // A private key is searched for as what it is, so that its public key is not taken for a piece of it.
        let (keys, others): (Vec<_>, Vec<_>) = searched.partition(|value| value.claim.armoured.is_some());
        let request = ScanRequest {
            selection: Selection::of(vec![folder.to_owned()]),
            known: keys.into_iter().map(RememberedValue::of).collect(),
            needles: others.into_iter().map(|value| value.claim.needle.clone()).collect(),
            is_silent: true,
            ignores_exclusions: true,
            ..ScanRequest::default()
        };
        scan::scan(self.context, &request)
    }

    /// What only an export looks for.
    fn other_faults(&self, copies: &Scan) -> BTreeMap<FileId, &'static str> {
        let faults = Mutex::new(BTreeMap::new());
        let files = Vec::from_iter(copies.inventory.scanned());
        // The scan for values has already said what cannot be read.
        Scanner::of(self.context).each_block(&copies.inventory, &files, |file, block, layers| {
            if let Some(fault) = self.fault_in(block, layers) {
                locked(&faults).insert(file, fault);
            }
        });
        std::mem::take(&mut locked(&faults))
    }

    fn fault_in(&self, block: &Block<'_>, layers: &Layers) -> Option<&'static str> {
        // A fresh database has no deleted rows, and in its indexes the columns run together.
        if matches!(block.place, Place::Residue(_)) {
            return None;
        }
        let words = self.cleaner.with_personal(Vec::new(), layers);
        if words
            .iter()
            .any(|(spot, _)| block.owned.contains(&spot.span.start) && self.was_missed(spot, layers))
        {
            return Some("still held a name, an address or a word from --also");
        }
        let is_kept_on_purpose =
            self.cleaner.opaque == Opaque::Kept || matches!(block.place, Place::FileName);
        let is_owned = |span: &Range<usize>| block.owned.contains(&span.start);
        if !is_kept_on_purpose && self.cleaner.encoded_binary(layers, 0).iter().any(is_owned) {
            return Some("still held an image or other binary data");
        }
        None
    }

    /// Markers have changed the text around a word, so it counts only if it would be replaced wherever it stood.
    fn was_missed(&self, spot: &Spot, layers: &Layers) -> bool {
        let word = spot.bytes(layers);
        let is_pages_own =
            self.agents_of_pages.as_ref().is_some_and(|agents| pages::is_own_word(&word, agents));
        !is_pages_own
            && !touches_marker(layers.text(spot.depth), spot.in_layer())
            && self.cleaner.personal.as_ref().is_some_and(|personal| personal.is_personal_anywhere(&word))
    }
}

/// A marker's own words, such as `PERSON`, may be on the user's list.
fn touches_marker(text: &[u8], word: Range<usize>) -> bool {
    const MAX_MARKER: usize = 100;
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("REDAC[A-Z0-9_]*").expect("the pattern is valid"));
    let start = word.start.saturating_sub(MAX_MARKER);
    let mut markers = MARKER.find_iter(&text[start..text.len().min(word.end + MAX_MARKER)]);
    markers.any(|marker| start + marker.start() <= word.end && word.start <= start + marker.end())
}
