//! The questions that tell a secret from something else that stands where one could.
//!
//! | Part | Its question |
//! |---|---|
//! | `appearance` | Is the value random, made of words, or a placeholder? |
//! | `identifiers` | Does it name a file, a host or a resource? |
//! | `sealed` | Is it a hash, ciphertext or a public key? |
//! | `passphrase` | Is text with spaces a password, or a sentence? |
//! | `names` | What does a variable's name say? |
//! | `notation` | Is the value written as a literal, or as a substitution, a template or code? |
//! | `guess` | Does the value bear out its name, and how well? |
//! | `role` | Is it assigned to the name at all, or is it a variable, an argument or a label? |
//! | `place` | Does the text around a random value show that it is public? |
//! | `usage` | Is it used as a name somewhere else? |
//!
//! `matching/dismissals.rs` asks them in order. The words that they go by are in `rules/vocabulary.toml`.

pub mod appearance;
pub mod guess;
pub mod identifiers;
pub mod names;
pub mod notation;
pub mod passphrase;
pub mod place;
pub mod role;
pub mod sealed;
mod setting;
pub mod usage;
pub mod vocabulary;

pub use setting::{Holds, Setting};
