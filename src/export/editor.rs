//! The edits that clean one file's copy: a numbered marker for each value, and nothing for what cannot be scanned.

use std::cmp::Reverse;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::bytes::Regex;

use super::cleaner::{Cleaner, LeftOut, Opaque};
use super::payloads;
use super::personal::Referent;
use crate::catalog::{Role, StoreFile};
use crate::container::{Block, Edit, Editor, Place};
use crate::decode::{Layers, Syntax};
use crate::detect::masker::{Replacement, replacements};
use crate::detect::{Marker, Spot};
use crate::model::{FileId, locked};
use crate::redact::CopyOf;
use crate::transcript::policy;
use crate::transcript::{self, Labeller};

/// Where two cells must differ, a second number follows a marker's own, and has four digits to do it in.
const ROOM_FOR_NUMBER: u64 = 10_000;

/// The start of a string that may be a signature, ciphertext or an image.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"(?:data:image/|[A-Za-z0-9+/_\\-]{40})"#).expect("the pattern is valid")
});

pub struct CopyEditor<'a> {
    cleaner: &'a Cleaner,
    id: FileId,
    file: &'a StoreFile,
    layers: Layers,
    /// Where each edit ends that empties a string which went on in the next block.
    unfinished: Vec<u64>,
    /// How far into the present text binary data is known to go. It may go on in the next block.
    binary_until: u64,
}

impl<'a> CopyEditor<'a> {
    pub fn new(cleaner: &'a Cleaner, id: FileId) -> Self {
        let file = &cleaner.eraser.scan.inventory.files[id];
        Self { cleaner, id, file, layers: Layers::default(), unfinished: Vec::new(), binary_until: 0 }
    }

    pub fn edits(&mut self, block: &Block<'_>, number: Option<u64>) -> Vec<Edit> {
        if let (Place::Cell(row, column), Role::Credential) =
            (&block.place, policy::role_of(self.file, &block.place))
        {
            let column = &row.table.columns[*column];
            if column.is_primary || &*column.name == "key" {
                return Vec::new();
            }
            return vec![Edit::new(
                block,
                block.owned.clone(),
                format!("REDACTED_{}", row.rowid.unwrap_or(0)).as_bytes(),
            )];
        }
        self.layers.peel(block.bytes, block.syntax);
        let copies = self.copies(block);
        let mut edits = Vec::new();
        if self.cleaner.opaque == Opaque::Emptied {
            edits = self.binary_data(block, &copies);
            edits.extend(self.opaque_strings(block));
        }
        let markers = self.markers(block, copies, number).into_iter();
        let owned = markers.filter(|(span, _)| block.owned.contains(&span.start));
        edits.extend(owned.map(|(span, new)| Edit::new(block, span, &new)));
        edits.sort_by_key(|edit| (edit.span.start, Reverse(edit.span.end)));
        edits
    }

    /// Given a `number`, each marker has that after its own.
    fn markers(
        &mut self,
        block: &Block<'_>,
        copies: Vec<(Spot, Referent)>,
        number: Option<u64>,
    ) -> Vec<Replacement> {
        let mut numbers = locked(&self.cleaner.numbers);
        let mut marked = Vec::new();
        for (spot, referent) in copies.into_iter().filter(|(spot, _)| spot.span.end > block.owned.start) {
            let own = numbers.of(&referent);
            let number = number.map_or(own, |number| own * ROOM_FOR_NUMBER + number);
            marked.push((Marker::new(&referent.kind, Some(number)), spot));
        }
        replacements(&mut self.layers, block.bytes, &marked, block.syntax != Syntax::Protobuf)
    }

    fn copies(&self, block: &Block<'_>) -> Vec<(Spot, Referent)> {
        let eraser = &self.cleaner.eraser;
        let mut hits = eraser.hits(self.id, block, &self.layers);
        if block.syntax == Syntax::Text {
            hits.extend(eraser.lone_answers(&self.layers));
        }
        let mut values = Vec::new();
        for hit in hits {
            let (rule, value) = match hit.of {
                CopyOf::Value(id) => {
                    (eraser.scan.values[id].claim.rule, eraser.scan.values[id].bytes().to_vec())
                }
                CopyOf::Unlisted(rule) => (rule, hit.spot.bytes(&self.layers)),
            };
            values.push((hit.spot, Referent::of_value(eraser.rule(rule), &value)));
        }
        self.cleaner.with_personal(values, &self.layers)
    }

    /// Empties images and documents. A private key is binary data too, but is among the `copies`, and gets its marker.
    fn binary_data(&mut self, block: &Block<'_>, copies: &[(Spot, Referent)]) -> Vec<Edit> {
        if block.start.offset == 0 {
            let is_all_binary = matches!(block.place, Place::Cell(..)) && payloads::is_media(block.bytes);
            self.binary_until = if is_all_binary { u64::MAX } else { 0 };
        }
        if self.binary_until == u64::MAX {
            return vec![Edit::new(block, block.owned.clone(), b"")];
        }
        let continued =
            (self.binary_until.saturating_sub(block.start.offset) as usize).min(block.bytes.len());
        // Protobuf states each field's length, so there the data is overwritten with zeros.
        let is_protobuf = block.syntax == Syntax::Protobuf;
        let mut spans = self.cleaner.encoded_binary(&self.layers, if is_protobuf { 0 } else { continued });
        spans.retain(|span| {
            (span.start < continued || block.owned.contains(&span.start)) && !is_marked(span, copies)
        });
        if is_protobuf {
            spans.push(0..continued);
            spans.extend(payloads::in_protobuf(block.bytes));
        }
        let mut edits = Vec::new();
        for span in spans.into_iter().filter(|span| !span.is_empty()) {
            self.binary_until = self.binary_until.max(block.start.offset + span.end as u64);
            let span = span.start..span.end.min(block.bytes.len());
            let zeros = vec![0; if is_protobuf { span.len() } else { 0 }];
            edits.push(Edit::new(block, span, &zeros));
        }
        edits
    }

    /// Empties the strings that their place shows to be signatures or ciphertext, however short.
    fn opaque_strings(&mut self, block: &Block<'_>) -> Vec<Edit> {
        let mut edits = Vec::new();
        if block.syntax != Syntax::Json {
            return edits;
        }
        let mut labeller = Labeller::new(self.file, block);
        for at in ENCODED.find_iter(block.bytes).map(|quote| quote.start() + 1) {
            let is_in_tool = labeller.label(at).origin.is_tool();
            let opaque = labeller.node(at).filter(|node| transcript::is_opaque(*node, is_in_tool));
            let Some(span) = opaque.map(|node| node.range()).filter(|span| block.owned.contains(&span.start))
            else {
                continue;
            };
            if span.end == block.bytes.len() && block.is_cut() {
                self.unfinished.push(block.start.offset + span.end as u64);
            }
            edits.push(Edit::new(block, span, b""));
        }
        edits
    }
}

/// Whether one of the `copies`, which are in order, covers all of `span` but for any padding.
fn is_marked(span: &Range<usize>, copies: &[(Spot, Referent)]) -> bool {
    const MAX_PADDING: usize = 2;
    let started = &copies[..copies.partition_point(|(spot, _)| spot.span.start <= span.start)];
    let mut same_start = started.iter().rev().take_while(|(spot, _)| spot.span.end > span.start);
    same_start.any(|(spot, _)| spot.span.end + MAX_PADDING >= span.end)
}

impl Editor for CopyEditor<'_> {
    fn edit(&mut self, block: &Block<'_>, number: Option<u64>) -> Result<Vec<Edit>> {
        let starts_file = matches!(block.place, Place::Stream(_)) && block.start.offset == 0;
        ensure!(
            self.cleaner.opaque == Opaque::Kept || !starts_file || !payloads::is_binary_file(block.bytes),
            LeftOut("an image, a document or other binary data could show a secret (--keep-opaque keeps it)")
        );
        Ok(self.edits(block, number))
    }

    /// Carries each unfinished edit on to the end of its string.
    fn revise(&mut self, edits: &mut Vec<Edit>, text: &mut dyn BufRead, _: &Place) -> io::Result<()> {
        let unfinished = std::mem::take(&mut self.unfinished);
        let mut read = 0;
        for edit in edits.iter_mut().filter(|edit| edit.new.is_empty() && unfinished.contains(&edit.span.end))
        {
            let Some(gap) = edit.span.end.checked_sub(read) else { continue };
            read += io::copy(&mut text.take(gap), &mut io::sink())? + text.skip_until(b'"')? as u64;
            edit.span.end = edit.span.end.max(read - 1);
        }
        Ok(())
    }
}
