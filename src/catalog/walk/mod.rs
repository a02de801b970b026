//! Walks agents' roots and the user's PATHs, and gives each file its role.
//!
//! `roots` and `projects` queue the places to start from in the `walker`. `visit` then looks at one path after another,
//! and `entry` makes those that are in `scope` the inventory's files.

mod awaited;
mod commits;
mod entry;
mod projects;
mod roots;
mod scope;
mod visit;
mod walker;

pub use awaited::Awaited;
pub use entry::{DATABASE_MAGIC, STANDARD_INPUT};
pub use scope::{ExcludedPaths, Scope};
pub use walker::Walker;
