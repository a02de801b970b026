//! Whether something that stands where a secret could is one.
//!
//! | Part | Its question |
//! |---|---|
//! | `appearance` | Is the value random, made of words, a placeholder or a reference? |
//! | `names` | What does a variable's name say, and does the value bear that out? |
//! | `literal` | Is it a literal at all, or code? |
//! | `passphrase` | Is text with spaces a password, or a sentence? |
//! | `identifiers` | Does it name a file, a host or a resource? |
//! | `sealed` | Is it a hash, ciphertext or a public key? |
//! | `usage` | Is it used as a name somewhere else? |
//!
//! The words that they go by are in `rules/vocabulary.toml`.

pub mod appearance;
mod dismissal;
pub mod identifiers;
pub mod judge;
pub mod literal;
pub mod names;
pub mod passphrase;
pub mod sealed;
mod setting;
pub mod usage;
pub mod vocabulary;

pub use dismissal::Dismissal;
pub use setting::{Holds, Setting};
