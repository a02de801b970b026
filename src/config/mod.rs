//! The user's settings, a checkout's and the machine's policy, and the [`Context`] that a command makes of them.
//! `docs/configuration.md` describes each key.
//!
//! Each file is a `layer`. `trust` says what each source may set, and `settings` folds the layers once, within those rights.

mod context;
mod id_key;
mod layer;
mod policy;
mod settings;
mod trust;

pub use context::{Context, ContextOptions, Observer, Unobserved};
pub use id_key::IdKey;
pub use layer::toml_error;
pub use settings::Accepted;
pub use trust::Reach;
