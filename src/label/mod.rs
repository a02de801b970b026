//! Says what the record around a match is: who spoke, which tool ran, when, and in which project.
//!
//! Nothing here decides what is scanned. A record is outlined only once it has a match.

mod outline;
mod tools;
mod vocabulary;

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::bytes::Regex;

pub use outline::{Kind, Node, Outline};
pub use vocabulary::keys;
use vocabulary::{Fact, Names};

use crate::catalog::{Role, StoreFile};
use crate::decode::{Syntax, is_base64, line_around};
use crate::finding::{Label, Origin, Text};
use crate::format::sqlite::{Row, TableKind};
use crate::format::{Block, Place};

/// How base64 starts when it holds a PNG, JPEG, GIF or WebP image.
const IMAGES: [&[u8]; 4] = [b"iVBORw0KGgo", b"/9j/", b"R0lGOD", b"UklGR"];

/// What may be done with a match in some field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    History,
    /// No row uses it any more, so compacting the database removes it.
    Residue,
    Snapshot,
    /// In a file or cell that is not known to be history.
    Foreign,
    /// It locates something, and overwriting it would break that.
    Structural,
    /// Where a secret belongs.
    Credential,
    /// A signature, ciphertext or an image, where a match is chance.
    Opaque,
}

pub struct Labeller<'a> {
    file: &'a StoreFile<'a>,
    block: &'a Block,
    record: Option<Outline<'a>>,
    /// The last answer and its node, because matches come in crowds.
    last: Option<(usize, Standing, Label)>,
}

impl<'a> Labeller<'a> {
    pub fn new(file: &'a StoreFile<'a>, block: &'a Block) -> Self {
        Self { file, block, record: None, last: None }
    }

    /// The JSON node that holds the byte at `at`.
    pub fn node(&mut self, at: usize) -> Option<Node<'_, 'a>> {
        let is_json = self.block.syntax == Syntax::Json && !matches!(self.block.place, Place::Residue { .. });
        if is_json && self.record.as_ref().is_none_or(|record| !record.range.contains(&at)) {
            (self.record, self.last) =
                (Some(Outline::around(&self.block.bytes, at, self.block.start.offset == 0)), None);
        }
        Some(self.record.as_ref()?.node_at(at))
    }

    pub fn label(&mut self, at: usize) -> (Standing, Label) {
        let id = self.node(at).map(Node::id);
        if let Some((_, standing, label)) = self.last.as_ref().filter(|(last, ..)| id == Some(*last)) {
            return (*standing, label.clone());
        }
        let node = self.record.as_ref().map(|record| record.node_at(at));
        let mut label = self.describe(node, at);
        let standing = self.standing(node, label.origin, at);
        if standing == Standing::Snapshot {
            label.origin = Origin::Snapshot;
        }
        self.last = id.map(|id| (id, standing, label.clone()));
        (standing, label)
    }

    fn row(&self) -> Option<(&'a Row, usize)> {
        match &self.block.place {
            Place::Cell(row, column) => Some((row, *column)),
            _ => None,
        }
    }

    fn describe(&self, node: Option<Node<'_, 'a>>, at: usize) -> Label {
        let origin = match self.block.place {
            Place::Residue { .. } => Some(Origin::Residue),
            Place::FileName => Some(Origin::Other),
            _ => self.file.origin.or_else(|| {
                vocabulary::origin(&self.facts(node), self.file.agent.map(|agent| &agent.labels))
            }),
        };
        let origin = origin.or_else(|| self.origin_of_line(at)).unwrap_or_default();
        let in_tool = matches!(origin, Origin::ToolInput | Origin::ToolOutput);
        let call = node
            .zip(self.record.as_ref())
            .filter(|_| in_tool)
            .map(|(node, record)| tools::call_of(&self.block.bytes, record, node));
        let tools::Call { tool, command } = call.unwrap_or_default();

        let in_row = |names: &Names| {
            let facts = self.row().into_iter().flat_map(|(row, _)| row.facts());
            facts
                .filter_map(|(name, value)| Some((names.rank(name.as_bytes())?, value)))
                .min()
                .map(|(_, value)| Text::from(value))
        };
        // From the inside out, so that a message's time beats its conversation's.
        let in_record = |names: &'static Names| {
            let steps = node.into_iter().flat_map(Node::ancestors);
            steps.filter_map(move |step| {
                tools::best(step.fields().filter(|field| field.is_scalar()), names)?.text()
            })
        };
        let outermost =
            |names| in_row(names).or_else(|| in_record(names).last().map(|value| value.as_ref().into()));
        Label {
            origin,
            tool: tool.or_else(|| in_row(&keys().tool).filter(|_| in_tool)),
            command,
            conversation: outermost(&keys().conversation),
            project: outermost(&keys().project).and_then(|path| as_project(&path)),
            time: in_record(&keys().time)
                .find_map(|value| as_time(&value))
                .or_else(|| as_time(&in_row(&keys().time)?)),
        }
    }

    fn facts(&self, node: Option<Node<'_, 'a>>) -> Vec<Fact<'a>> {
        let mut facts = Vec::new();
        if let Some((row, column)) = self.row() {
            let way = [&row.table.name, &row.table.columns[column].name];
            facts.extend(way.map(|name| Fact { level: 0, key: name.as_bytes(), value: None }));
            facts.extend(row.facts().map(|(name, value)| Fact {
                level: 0,
                key: name.as_bytes(),
                value: Some(value.as_bytes()),
            }));
        }
        let way: Vec<_> = node.into_iter().flat_map(Node::ancestors).collect();
        for (depth, step) in way.into_iter().rev().enumerate() {
            facts.extend(Some(step.key()).filter(|key| !key.is_empty()).map(|key| Fact {
                level: 2 * depth + 1,
                key,
                value: None,
            }));
            let fields = step.fields().filter(|field| field.is_scalar() && field.raw().len() <= 60);
            facts.extend(fields.map(|field| Fact {
                level: 2 * depth + 2,
                key: field.key(),
                value: Some(field.raw()),
            }));
        }
        facts
    }

    fn origin_of_line(&self, at: usize) -> Option<Origin> {
        let starts = Some(&self.file.agent?.lines).filter(|starts| !starts.is_empty())?;
        let line = &self.block.bytes[line_around(&self.block.bytes, at)];
        starts.iter().rfind(|(start, _)| line.starts_with(start.as_bytes())).map(|(_, &origin)| origin)
    }

    fn standing(&self, node: Option<Node<'_, 'a>>, origin: Origin, at: usize) -> Standing {
        let role = role_of(self.file, &self.block.place);
        let in_tool = matches!(origin, Origin::ToolInput | Origin::ToolOutput);
        let is_own_field = |node: Node<'_, '_>| {
            !in_tool || node.parent().is_some_and(|parent| parent.field("type").is_some())
        };
        let locates = |node: Node<'_, '_>| {
            let field = node.ancestors().find(|step| !step.key().is_empty());
            let is_path_key = at < node.range().start && node.key().starts_with(b"/") && !in_tool;
            is_path_key
                || node.is_scalar()
                    && field.is_some_and(|field| keys().structural.has(field.key()) && is_own_field(field))
        };
        let is_key_column = self.row().is_some_and(|(row, column)| {
            let column = &row.table.columns[column];
            row.table.kind == TableKind::Ordinary
                && (column.is_primary
                    || column.is_foreign
                    || &*column.name == "key"
                    || keys().structural.has(column.name.as_bytes()))
        });
        let belongs =
            || node.into_iter().flat_map(Node::ancestors).any(|step| keys().credentials.has(step.key()));
        match (&self.block.place, role) {
            (Place::FileName, _) => Standing::Structural,
            (Place::Residue { .. }, _) if self.follows_credential_mark(at) => Standing::Opaque,
            (_, Role::Credential) => Standing::Credential,
            (_, Role::Settings) if belongs() => Standing::Credential,
            _ if node.is_some_and(|node| is_opaque(node, in_tool)) => Standing::Opaque,
            (Place::Residue { .. }, Role::History) => Standing::Residue,
            _ if is_key_column || self.file.is_transcript() && node.is_some_and(locates) => {
                Standing::Structural
            }
            (Place::Stream(Some(_)), _) if !self.file.is_repository => Standing::Foreign,
            (_, Role::History) => Standing::History,
            (_, Role::Settings) if self.file.named => Standing::History,
            (_, Role::Snapshot) => Standing::Snapshot,
            _ => Standing::Foreign,
        }
    }

    fn follows_credential_mark(&self, at: usize) -> bool {
        let before = &self.block.bytes[at.saturating_sub(200)..at];
        let marks = self.file.database().into_iter().flat_map(|database| &database.credential_marks);
        marks.into_iter().any(|mark| memchr::memmem::find(before, mark.as_bytes()).is_some())
    }
}

pub fn role_of(file: &StoreFile<'_>, place: &Place) -> Role {
    let own = if file.named && file.role == Role::Other { Role::History } else { file.role };
    let (Place::Cell(row, column), Some(database)) = (place, file.database()) else { return own };
    match database.role(&row.table.name, &row.table.columns[*column].name, &row.key) {
        Role::History => own,
        _ if row.table.kind != TableKind::Ordinary => own,
        role => role,
    }
}

/// Known by position and by shape: text that only claims to be a signature or an image is text.
pub fn is_opaque(node: Node<'_, '_>, in_tool: bool) -> bool {
    let value = node.raw();
    let is_encoded = |bytes: &[u8]| bytes.iter().all(|&byte| is_base64(byte) || b"=\\".contains(&byte));
    let redacted_thinking = node.key() == b"data"
        && node
            .parent()
            .and_then(|block| block.field("type"))
            .is_some_and(|kind| kind.raw().starts_with(b"redacted"));
    let sealed = !in_tool
        && (keys().signatures.has(node.key()) || keys().encrypted.has(node.key()) || redacted_thinking);
    let payload = match value.strip_prefix(b"data:image/") {
        Some(url) => url.splitn(2, |&byte| byte == b',').nth(1).unwrap_or_default(),
        None => value,
    };
    let is_image = IMAGES.iter().any(|start| payload.starts_with(start));
    node.kind() == Kind::String && payload.len() >= 60 && (sealed || is_image) && is_encoded(payload)
}

/// What the start of a block says about the whole conversation.
pub fn heading(block: &Block) -> Label {
    static FIELDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let field = |names: &[String], value: &str| {
            Regex::new(&format!(r#"(?-u)"(?:{})": ?("{value}(?:[^"\\\n]|\\.){{1,400}}")"#, names.join("|")))
        };
        let projects = [&keys().project.0[..], &["uri".into()]].concat();
        [field(&projects, r"(?:/|file:|[A-Z]:)"), field(&keys().conversation.0, "")]
            .map(|built| built.expect("the pattern is valid"))
    });
    let head =
        &block.bytes[..block.bytes.len().min(if block.start.offset == 0 { 64 << 10 } else { 8 << 10 })];
    let first = |field: &Regex| serde_json::from_slice::<Text>(field.captures(head)?.get(1)?.as_bytes()).ok();
    match &block.place {
        Place::Cell(row, column) if keys().project.has(row.table.columns[*column].name.as_bytes()) => {
            Label { project: as_project(&String::from_utf8_lossy(head)), ..Label::default() }
        }
        Place::Stream(_) if block.syntax == Syntax::Json => Label {
            project: first(&FIELDS[0]).and_then(|path| as_project(&path)),
            conversation: (block.start.offset == 0).then(|| first(&FIELDS[1])).flatten(),
            ..Label::default()
        },
        _ => Label::default(),
    }
}

fn as_project(path: &str) -> Option<Text> {
    let path = match path.strip_prefix("file://") {
        Some(encoded) => percent_encoding::percent_decode_str(encoded).decode_utf8().ok()?,
        None => path.into(),
    };
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'\\' | b'/', ..]).then(|| path.as_ref().into())
}

/// A date, or a count since 1970 in whatever unit puts it in this century.
fn as_time(value: &str) -> Option<Timestamp> {
    let time = match value.parse::<f64>() {
        Ok(count) => {
            let mut scaled = std::iter::successors(Some(count), |count| Some(count / 1000.0)).take(4);
            Timestamp::from_second(scaled.find(|seconds| (1e9..4e9).contains(seconds))? as i64)
        }
        Err(_) => value.parse().or_else(|_| TimeZone::UTC.to_timestamp(value.parse()?)),
    };
    Timestamp::from_second(time.ok()?.as_second()).ok()
}
