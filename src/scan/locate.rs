//! Turns a match in a block into the location of a copy: a position that a person can go to, a label and a policy.

use super::tally::Location;
use crate::catalog::StoreFile;
use crate::container::{Block, Cursor, Place, Residue};
use crate::decode::{EDGE, Layers};
use crate::detect::Spot;
use crate::model::{FileId, Label, Origin, Position, Secret};
use crate::transcript::Labeller;
use crate::transcript::policy::{self, WritePolicy};

/// Much more than is shown, so that a secret at the edge of what is shown is whole when it is masked.
const CONTEXT: usize = 600;

pub struct Locator<'a> {
    id: FileId,
    file: &'a StoreFile,
    block: &'a Block<'a>,
    pub labeller: Labeller<'a>,
    /// The last place worked out. Matches come in order, so lines are counted once.
    cursor: Cursor,
    /// The last answer, and where its JSON value starts, because matches come in crowds.
    last: Option<([usize; 2], WritePolicy, Label)>,
}

impl<'a> Locator<'a> {
    pub fn new(id: FileId, file: &'a StoreFile, block: &'a Block<'a>) -> Self {
        Self { id, file, block, labeller: Labeller::new(file, block), cursor: block.start, last: None }
    }

    /// `None` if the match is a neighbouring block's.
    pub fn locate(&mut self, spot: &Spot) -> Option<Location> {
        if !self.block.owned.contains(&spot.span.start) {
            return None;
        }
        let (policy, label) = self.describe(spot.span.start);
        Some(Location {
            file: self.id,
            position: self.position(spot),
            label,
            record_id: self.labeller.record_id(spot.span.start),
            policy,
            is_repeat: matches!(self.block.place, Place::Residue(kind) if kind != Residue::Deleted),
            is_in_database: self.block.route.is_in_database(),
            is_identifier: false,
            context: None,
        })
    }

    /// The same, unless the match is where a secret belongs, or is chance in opaque data.
    pub fn leak(&mut self, spot: &Spot) -> Option<Location> {
        self.locate(spot).filter(|copy| !matches!(copy.policy, WritePolicy::Credential | WritePolicy::Opaque))
    }

    fn describe(&mut self, at: usize) -> (WritePolicy, Label) {
        let node_start = self.labeller.value_start(at);
        if let Some((start, policy, label)) = &self.last
            && node_start == Some(*start)
        {
            return (*policy, label.clone());
        }
        let mut label = self.labeller.label(at);
        let policy = policy::of(self.file, self.block, at, self.labeller.node(at), label.origin);
        if policy == WritePolicy::Snapshot {
            label.origin = Origin::Snapshot;
        }
        self.last = node_start.map(|start| (start, policy, label.clone()));
        (policy, label)
    }

    fn position(&mut self, spot: &Spot) -> Position {
        let (bytes, offset) = (self.block.bytes, self.block.start.offset + spot.span.start as u64);
        match &self.block.place {
            Place::Stream(member) => {
                let from = if self.cursor.offset <= offset { self.cursor } else { self.block.start };
                self.cursor =
                    from.after(&bytes[(from.offset - self.block.start.offset) as usize..spot.span.start]);
                let first_line =
                    bytes[spot.span.clone()].split(|&byte| byte == b'\n').next().unwrap_or_default();
                let (start, end) = (self.cursor, self.cursor.after(first_line));
                Position::Line {
                    member: member.clone(),
                    line: start.line + 1,
                    start_column: start.column + 1,
                    end_column: end.column + 1,
                }
            }
            Place::Cell(row, column) => Position::Cell {
                table: row.table.name.clone(),
                column: row.table.columns[*column].name.clone(),
                key: row.key.clone(),
                offset,
            },
            Place::Residue(_) => Position::Bytes { offset },
            Place::FileName => Position::FileName { in_file_name: true },
        }
    }
}

/// The decoded text on each side of a match, within its string.
pub fn context(layers: &Layers, spot: &Spot) -> Box<[Secret; 2]> {
    let text = layers.text(spot.depth);
    let std::ops::Range { start, end } = spot.in_layer();
    let before = text[start.saturating_sub(CONTEXT)..start].rsplit(|&byte| byte == EDGE).next();
    let after = text[end..text.len().min(end + CONTEXT)].split(|&byte| byte == EDGE).next();
    Box::new([before, after].map(|side| Secret::new(side.unwrap_or_default())))
}
