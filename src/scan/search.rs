//! The second pass: finds every copy of the values that are known by now.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use typed_index_collections::TiVec;

use super::cache::{self, Reuse};
use super::decode_hints::DecodeHints;
use super::locate::{self, Locator};
use super::scanner::{Scanner, Unreadable};
use super::value::{Candidate, Hunted};
use super::workers::BlockId;
use crate::catalog::Inventory;
use crate::container::{Block, Place};
use crate::decode::{Layers, Regions, Syntax};
use crate::detect::KnownValues;
use crate::model::{FileId, ValueId, locked};
use crate::transcript::policy::WritePolicy;

/// The text that is shown around a copy is never spelled in more raw bytes than this, however it is escaped.
const RAW_CONTEXT: usize = 8 << 10;

/// What a search goes by, besides the values.
pub struct CopySearch<'a> {
    pub inventory: &'a Inventory,
    pub candidates: &'a TiVec<ValueId, Candidate>,
    pub hints: &'a DecodeHints,
    /// Keep the text around each copy.
    pub keeps_context: bool,
}

#[derive(Default)]
pub struct Searched {
    /// What was seen of each value that has a copy.
    pub values: BTreeMap<ValueId, Hunted>,
    pub unread: Unreadable,
}

impl CopySearch<'_> {
    pub fn run(&self, scanner: &Scanner<'_>, reuse: &mut Reuse<'_>) -> Searched {
        let wanted =
            self.candidates.iter_enumerated().filter(|(_, it)| scanner.detector.is_huntable(&it.claim));
        let only = reuse.second_pass(wanted.clone().flat_map(|(_, it)| it.needles()).cloned());
        let search_for = |is_chosen: &dyn Fn(&Candidate) -> bool| {
            KnownValues::new(
                wanted.clone().filter(|(_, it)| is_chosen(it)).map(|(id, it)| (id, &it.claim, &*it.aliases)),
            )
        };
        let known = search_for(&|_| true);
        let new = search_for(&|candidate| candidate.needles().any(|needle| reuse.is_new(needle)));
        if known.is_empty() {
            return Searched::default();
        }
        let files = self.inventory.scanned();
        let (searched, reuse) = (Mutex::new(Searched::default()), &*reuse);
        let unread =
            scanner.each_raw_block(self.inventory, &Vec::from_iter(files), &only, |id, block, layers| {
                let regions = self.regions(&known, &new, reuse, id, block);
                if regions.is_empty() && block.syntax != Syntax::Protobuf {
                    return;
                }
                let decoded = if self.keeps_context { regions.widened(RAW_CONTEXT) } else { regions.clone() };
                layers.peel_within(block.bytes, block.syntax, decoded.stretches());
                let sightings = self.count_copies(&known, id.file, block, layers, &searched);
                if !sightings.is_empty() {
                    reuse.note_copies(id, block, regions.stretches_with(&sightings));
                }
            });
        Searched { unread, ..std::mem::take(&mut locked(&searched)) }
    }

    /// The parts of a block that may hold a copy. The cache has them for all of the `known` values but the `new` ones.
    fn regions(
        &self,
        known: &KnownValues,
        new: &KnownValues,
        reuse: &Reuse<'_>,
        id: BlockId,
        block: &Block<'_>,
    ) -> Regions {
        let len = block.bytes.len();
        let or_none =
            |regions: &Option<Box<Regions>>| regions.as_deref().cloned().unwrap_or(Regions::new(len));
        match reuse.places_of(id, block) {
            Some(places) if reuse.knows_all_copies() => or_none(&places.copies),
            Some(places) if cache::notes_encodings(block) => {
                new.narrow(block.bytes, or_none(&places.encoded)).joined(&or_none(&places.copies))
            }
            Some(_) => Regions::whole(len),
            None => self
                .hints
                .recall(id.file, block)
                .map_or(Regions::whole(len), |encoded| known.narrow(block.bytes, encoded)),
        }
    }

    /// Returns where a value was sighted, whether or not that counted as a copy.
    fn count_copies(
        &self,
        known: &KnownValues,
        file: FileId,
        block: &Block<'_>,
        layers: &Layers,
        searched: &Mutex<Searched>,
    ) -> Vec<Range<usize>> {
        let (hits, sightings) = known.find_with_sightings(layers);
        let mut locator = Locator::new(file, &self.inventory.files[file], block);
        for hit in hits.into_iter().filter(|hit| !hit.is_echo) {
            let Some(mut copy) = locator.leak(&hit.spot) else { continue };
            copy.is_identifier = hit.is_identifier;
            copy.context = self.keeps_context.then(|| locate::context(layers, &hit.spot));
            // In deleted rows, neighbouring columns run together and can look like anything.
            let is_legible = !matches!(block.place, Place::Residue(_)) && copy.policy != WritePolicy::Residue;
            let naming = if is_legible { hit.naming } else { None };
            locked(searched).values.entry(hit.value).or_default().add(copy, naming);
        }
        sightings
    }
}
