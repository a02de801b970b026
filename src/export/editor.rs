//! The edits that clean one file's copy: a numbered marker for each value, and nothing for what cannot be scanned.

use std::cmp::Reverse;
use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::bytes::Regex;

use super::cleaner::{Cleaner, LeftOut, Opaque};
use super::personal::Referent;
use crate::catalog::{Role, StoreFile};
use crate::container::{Block, Edit, Editor, Place};
use crate::decode::{Layers, Syntax};
use crate::detect::masker::{Replacement, replacements};
use crate::detect::{Marker, Spot};
use crate::model::FileId;
use crate::redact::CopyOf;
use crate::transcript::policy;
use crate::transcript::{self, Labeller};

const MEDIA: [&[u8]; 5] = [b"\x89PNG", b"\xFF\xD8\xFF", b"GIF8", b"RIFF", b"%PDF"];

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
}

impl<'a> CopyEditor<'a> {
    pub fn new(cleaner: &'a Cleaner, id: FileId) -> Self {
        let file = &cleaner.eraser.scan.inventory.files[id];
        Self { cleaner, id, file, layers: Layers::default(), unfinished: Vec::new() }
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
        let may_resize = block.syntax != Syntax::Protobuf;
        let mut changes = self.markers(block, number, may_resize);
        changes.extend(self.opaque_strings(block));
        changes.retain(|(span, _)| block.owned.contains(&span.start));
        changes.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));

        let mut edits = Vec::new();
        for (span, new) in changes {
            let is_unfinished = new.is_empty() && span.end == block.bytes.len() && block.is_cut();
            let edit = Edit::new(block, span, &new);
            if is_unfinished {
                self.unfinished.push(edit.span.end);
            }
            edits.push(edit);
        }
        edits
    }

    /// Given a `number`, each marker has that after its own.
    fn markers(&mut self, block: &Block<'_>, number: Option<u64>, may_resize: bool) -> Vec<Replacement> {
        self.layers.peel(block.bytes, block.syntax);
        let mut numbers = self.cleaner.numbers.borrow_mut();
        let mut marked = Vec::new();
        for (spot, referent) in
            self.copies(block).into_iter().filter(|(spot, _)| spot.span.end > block.owned.start)
        {
            let own = numbers.of(&referent);
            marked.push((
                Marker::new(&referent.kind, Some(number.map_or(own, |number| own * 10_000 + number))),
                spot,
            ));
        }
        replacements(&mut self.layers, block.bytes, &marked, may_resize)
    }

    /// In the order of the block. A name goes with the address or the secret that it is part of.
    fn copies(&self, block: &Block<'_>) -> Vec<(Spot, Referent)> {
        let Cleaner { eraser, personal, kept, .. } = self.cleaner;
        let mut hits = eraser.hits(self.id, block, &self.layers);
        if block.syntax == Syntax::Text {
            hits.extend(eraser.lone_answers(&self.layers));
        }
        let hits = hits.into_iter().map(|hit| {
            let (rule, value) = match hit.of {
                CopyOf::Value(id) => {
                    (eraser.scan.values[id].claim.rule, eraser.scan.values[id].bytes().to_vec())
                }
                CopyOf::Unlisted(rule) => (rule, hit.spot.bytes(&self.layers)),
            };
            (hit.spot, Referent::of_value(eraser.rule(rule), &value), true)
        });
        let others = personal.iter().flat_map(|personal| personal.find(&self.layers));
        let mut copies: Vec<_> = hits.chain(others.map(|(spot, referent)| (spot, referent, false))).collect();
        copies.sort_by_key(|(spot, _, is_hit)| (spot.span.start, Reverse(spot.span.end), !is_hit));

        let mut covered = 0;
        copies.retain(|(spot, _, is_hit)| {
            let is_wanted = *is_hit || spot.span.end > covered;
            covered = if spot.pieces.len() == 1 { covered.max(spot.span.end) } else { covered };
            is_wanted && (*is_hit || !kept.contains(&crate::model::Secret::new(&spot.bytes(&self.layers))))
        });
        copies.into_iter().map(|(spot, referent, _)| (spot, referent)).collect()
    }

    fn opaque_strings(&self, block: &Block<'_>) -> Vec<Replacement> {
        let mut emptied = Vec::new();
        if self.cleaner.opaque == Opaque::Kept || block.syntax != Syntax::Json {
            return emptied;
        }
        let mut labeller = Labeller::new(self.file, block);
        for at in ENCODED.find_iter(block.bytes).map(|quote| quote.start() + 1) {
            let is_in_tool = labeller.label(at).origin.is_tool();
            let opaque = labeller.node(at).filter(|node| transcript::is_opaque(*node, is_in_tool));
            emptied.extend(opaque.map(|node| (node.range(), Vec::new())));
        }
        emptied
    }
}

impl Editor for CopyEditor<'_> {
    fn edit(&mut self, block: &Block<'_>, number: Option<u64>) -> Result<Vec<Edit>> {
        let starts_file = matches!(block.place, Place::Stream(_)) && block.start.offset == 0;
        ensure!(
            self.cleaner.opaque == Opaque::Kept
                || !starts_file
                || !MEDIA.iter().any(|magic| block.bytes.starts_with(magic)),
            LeftOut("an image or document could show a secret (--keep-opaque keeps it)")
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
