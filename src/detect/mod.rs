//! Text to matches. This module is pure: it knows no files and no agents.
//!
//! There are two ways to find a secret. The [`Detector`] knows one by its shape or its place, from rules that are
//! data. [`KnownValues`] is given values, and finds each of their copies. The [`Masker`] uses both.
//!
//! In `DB_PASSWORD=Harbour2031`, the `prefilter` stops at "PASSWORD". `matching` hands that place to one of the
//! `finders`, which reads the name and the value. The `heuristics` say that the value is no placeholder and no code,
//! and one of the `rules` gives the match its title. The result is a [`Claim`], and its needle is what `hunt` looks for.

// As in the crate's root, a part imports only those above it.
mod spot;

mod web_token;

pub mod pattern;

pub mod heuristics;

pub mod rules;

mod prefilter;

pub mod finders;

mod hunt;

mod facts;

mod name_uses;

mod claim;

mod public_half;

mod known;

mod matching;

mod seams;

mod detector;

mod variable;

pub mod requests;

pub mod masker;

pub mod examples;

pub use claim::{Claim, Evidence};
pub use detector::{Detector, Finding, Supplied};
pub use facts::aws_account;
pub use hunt::{GRAM, Hunter, Needle};
pub use known::{Hit, KnownValues};
pub use masker::{Marker, Masker};
pub use name_uses::{NameUses, NameVerdict};
pub use rules::Rule;
pub use spot::{Spot, is_in_one_string};
pub use variable::is_name_of_resource;
