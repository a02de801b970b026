//! The user's settings, a checkout's and the machine's policy, and the [`Context`] that a command makes of them.
//! `docs/configuration.md` describes each key.

mod checkout;
mod context;
mod id_key;
mod policy;
mod settings;

pub use checkout::{Accepted, Reach};
pub use context::{Context, ContextOptions, Observer, Unobserved};
pub use id_key::IdKey;
pub use settings::toml_error;
