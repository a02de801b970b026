//! The structure of JSON as agents write it: torn, cut inside an emoji, nested to any depth, or gigabytes long.
//!
//! The `walker` is the only code that knows where strings and brackets start and end. An [`Outline`] is the tree that
//! it finds in a record. A [`Skeleton`] is what is left of a record that is too long to be kept.

mod outline;
mod skeleton;
mod walker;

pub use outline::{Node, NodeKind, Outline, last_record_break, text_of};
pub use skeleton::Skeleton;
pub use walker::{is_escaped, read_object};

/// Whether `text` is one JSON value. Half an emoji, a huge number and deep nesting are all valid.
pub fn is_valid(text: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}
