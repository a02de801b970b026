//! What may be done with a match, going by the file, the containers, the cell and the field that it is in.
//!
//! Only what is known to be an agent's history is written. Everything else has a variant that says why not.

use super::opaque::is_opaque;
use super::vocabulary::keys;
use crate::catalog::{Role, StoreFile};
use crate::container::sqlite::TableKind;
use crate::container::{Block, Place, Refusal, Residue};
use crate::json::Node;
use crate::model::Origin;

/// How far before a match in deleted rows the name of a credential's row may stand.
const MAX_MARK_DISTANCE: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WritePolicy {
    History,
    /// No row uses it any more, so compacting the database removes it.
    Residue,
    Snapshot,
    /// In a file or cell that is not known to be history.
    Foreign,
    /// In a container that cannot be rewritten.
    Sealed(Refusal),
    /// In a full-text index that has no text to be rebuilt from.
    FixedIndex,
    /// It locates something, and overwriting it would break that.
    Structural,
    /// Where a secret belongs.
    Credential,
    /// A signature, ciphertext or an image, where a match is chance.
    Opaque,
}

/// The policy for the match at `at`. `node` is the JSON value that holds it, and `origin` is from its label.
pub fn of(
    file: &StoreFile,
    block: &Block<'_>,
    at: usize,
    node: Option<Node<'_, '_>>,
    origin: Origin,
) -> WritePolicy {
    let table = match &block.place {
        Place::Cell(row, _) => Some(row.table.kind),
        _ => None,
    };
    let is_in_fixed_index = table == Some(TableKind::Derived { can_be_rebuilt: false })
        || matches!(block.place, Place::Residue(Residue::FixedIndex));
    let is_residue =
        matches!(block.place, Place::Residue(_)) || matches!(table, Some(TableKind::Derived { .. }));
    let is_in_credential_field =
        || node.into_iter().flat_map(Node::ancestors).any(|step| keys().credentials.has(step.key()));

    match (&block.place, role_of(file, &block.place), block.route.refusal()) {
        (Place::FileName, ..) => WritePolicy::Structural,
        (Place::Residue(_), ..) if follows_credential_mark(file, &block.bytes[..at]) => WritePolicy::Opaque,
        (_, Role::Credential, _) => WritePolicy::Credential,
        (_, Role::Settings, _) if is_in_credential_field() => WritePolicy::Credential,
        _ if node.is_some_and(|node| is_opaque(node, origin.is_tool())) => WritePolicy::Opaque,
        // A repository is not edited, but it can be deleted as a whole.
        _ if file.is_repository => WritePolicy::Snapshot,
        (.., Some(refusal)) => WritePolicy::Sealed(refusal),
        _ if is_in_fixed_index => WritePolicy::FixedIndex,
        (_, Role::History, _) if is_residue => WritePolicy::Residue,
        _ if table == Some(TableKind::Schema) || is_key_column(&block.place) => WritePolicy::Structural,
        _ if file.is_transcript() && node.is_some_and(|node| locates(node, at, origin)) => {
            WritePolicy::Structural
        }
        (_, Role::History, _) => WritePolicy::History,
        (_, Role::Settings, _) if file.named => WritePolicy::History,
        (_, Role::Snapshot, _) => WritePolicy::Snapshot,
        _ => WritePolicy::Foreign,
    }
}

/// Whether the match is in a key that is a path, or in a field such as `cwd` or `parentUuid`.
fn locates(node: Node<'_, '_>, at: usize, origin: Origin) -> bool {
    if at < node.range().start && node.key().starts_with(b"/") && !origin.is_tool() {
        return true;
    }
    let Some(field) = node.ancestors().find(|step| !step.key().is_empty()) else { return false };
    // Among a tool's own arguments, a field of such a name is only data.
    let is_agents_own =
        !origin.is_tool() || field.parent().is_some_and(|parent| parent.field("type").is_some());
    node.is_scalar() && keys().structural.has(field.key()) && is_agents_own
}

fn is_key_column(place: &Place) -> bool {
    let Place::Cell(row, column) = place else { return false };
    let column = &row.table.columns[*column];
    row.table.kind == TableKind::Ordinary
        && (column.is_primary
            || column.is_foreign
            || &*column.name == "key"
            || keys().structural.has(column.name.as_bytes()))
}

fn follows_credential_mark(file: &StoreFile, before: &[u8]) -> bool {
    let near = &before[before.len().saturating_sub(MAX_MARK_DISTANCE)..];
    let mut marks = file.database().into_iter().flat_map(|database| &database.credential_marks);
    marks.any(|mark| memchr::memmem::find(near, mark.as_bytes()).is_some())
}

/// What the file, or this cell of it, is for.
pub fn role_of(file: &StoreFile, place: &Place) -> Role {
    let own = if file.named && file.role == Role::Other { Role::History } else { file.role };
    let (Place::Cell(row, column), Some(database)) = (place, file.database()) else { return own };
    match database.role(&row.table.name, &row.table.columns[*column].name, &row.key) {
        Role::History => own,
        _ if row.table.kind != TableKind::Ordinary => own,
        role => role,
    }
}
