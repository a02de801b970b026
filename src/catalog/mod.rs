//! Where agents keep what.
//!
//! Each `agent` is described in TOML. The `walk` takes those descriptions and a [`Host`](crate::host::Host), and
//! gives a finished [`Inventory`]: every file, with its store, its agent and its role.
//! `signs` says which conversations are open, and `moved` where a logged project is now.

mod agent;
mod dialogue;
mod hooks;
mod inventory;
mod known_agents;
mod moved;
mod project_choice;
mod protocol;
mod root;
mod root_suffixes;
mod running;
mod selector;
mod signs;
mod sources;
mod usable;
mod walk;

pub use agent::{Agent, Cloud, Database, Provenance, Thinking};
pub use dialogue::{Dialogue, TurnShape};
pub use hooks::{HookSwitch, HookTrust, HookedAgent, Hooks};
pub use inventory::{Inventory, Store, StoreFile};
pub use known_agents::Catalog;
pub use project_choice::{is_among, named_folders};
pub use protocol::{EventTerms, HookEvent, HookLayout, Plugin, Protocol};
pub use root::{Role, Root};
pub use running::Running;
pub use selector::{Fact, FieldPaths, Selectors};
pub use sources::{
    HomeSource, SourceSettings, is_env_file, is_env_template, is_named_like_source, is_project_file,
};
pub use walk::{Awaited, DATABASE_MAGIC, ExcludedPaths, STANDARD_INPUT, Scope, Walker};
