//! The edits that redact one file.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead};

use anyhow::Result;

use super::cause::Removal;
use super::eraser::Erasure;
use super::permit::Redaction;
use super::thinking;
use crate::container::{Block, Edit, Editor, Place};
use crate::decode::Layers;
use crate::detect::masker::{is_key, union};
use crate::model::{FileId, Origin, Position, ValueId};
use crate::scan::{Location, Locator};

pub struct FileEditor<'a> {
    redaction: &'a Redaction,
    file: FileId,
    layers: Layers,
    /// The values whose first given copy is spared, and where that is once it has been met.
    witnesses: BTreeMap<ValueId, Option<Position>>,
    /// Some edit of the current text may be in a model's thinking.
    may_edit_thinking: bool,
}

impl<'a> FileEditor<'a> {
    pub fn new(redaction: &'a Redaction, file: FileId, witnesses: &BTreeSet<ValueId>) -> Self {
        let witnesses = witnesses.iter().map(|&value| (value, None)).collect();
        Self { redaction, file, layers: Layers::default(), witnesses, may_edit_thinking: false }
    }

    /// The copies in the peeled block that are to be overwritten now.
    fn hits(&mut self, block: &Block<'_>, locator: &mut Locator<'_>) -> Vec<(Location, Erasure)> {
        let mut hits = Vec::new();
        for hit in self.redaction.eraser.hits(self.file, block, &self.layers) {
            if let Some(copy) = locator.leak(&hit.spot)
                && self.redaction.removal(hit.of, self.file, copy.policy, hit.is_given) == Removal::Overwrite
            {
                hits.push((copy, hit));
            }
        }
        let mut spared = Vec::new();
        for (copy, hit) in hits.iter().filter(|(_, hit)| hit.is_given && !hit.is_echo) {
            if let Some(witness) = hit.of.value().and_then(|value| self.witnesses.get_mut(&value))
                && *witness.get_or_insert_with(|| copy.position.clone()) == copy.position
            {
                spared.push((hit.of, hit.spot.span.clone()));
            }
        }
        // A witness must stay recognisable: whole, and with the identifier that may be next to it.
        hits.retain(|(_, hit)| {
            let span = &hit.spot.span;
            !spared.iter().any(|(of, kept)| {
                span.start < kept.end && kept.start < span.end || *of == hit.of && hit.is_echo
            })
        });
        hits
    }
}

impl Editor for FileEditor<'_> {
    fn edit(&mut self, block: &Block<'_>, number: Option<u64>) -> Result<Vec<Edit>> {
        self.layers.peel(block.bytes, block.syntax);
        let mut locator =
            Locator::new(self.file, &self.redaction.eraser.scan.inventory.files[self.file], block);
        let hits = self.hits(block, &mut locator);
        if hits.is_empty() {
            return Ok(Vec::new());
        }

        let mut bytes = block.bytes.to_vec();
        let mut changed = Vec::new();
        for (copy, Erasure { of, spot, .. }) in &hits {
            self.may_edit_thinking = self.may_edit_thinking
                || copy.label.origin == Origin::Thinking
                || locator.labeller.is_record_cut(spot.span.start);
            // Two keys of one object must not get the same marker, and their places tell them apart.
            let in_key =
                is_key(&self.layers, spot).then_some((block.start.offset + spot.span.start as u64) % 100_000);
            let marker = self.redaction.eraser.marker(*of, in_key.or(number));
            changed.extend(marker.stamp(&mut self.layers, &mut bytes, spot));
        }

        // What a kill left of a copy that is spread over lines or events might not be found again.
        let copies = union(hits.into_iter().map(|(_, hit)| hit.spot.span).chain(changed.clone()).collect());
        let mut edits = Vec::new();
        for span in union(changed) {
            let copy = &copies[copies.partition_point(|copy| copy.end <= span.start)];
            let unit = block.start.offset + copy.start as u64..block.start.offset + copy.end as u64;
            edits.push(Edit { unit, ..Edit::new(block, span.clone(), &bytes[span]) });
        }
        Ok(edits)
    }

    fn revise(&mut self, edits: &mut Vec<Edit>, text: &mut dyn BufRead, place: &Place) -> io::Result<()> {
        if std::mem::take(&mut self.may_edit_thinking) {
            thinking::unsign(edits, text, &self.redaction.eraser.scan.inventory.files[self.file], place)?;
        }
        Ok(())
    }
}
