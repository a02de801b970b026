//! Picks the few places in a text where a rule could match, so that no pattern is run anywhere else.
//!
//! Most rules have a literal, such as `ghp_` or "password". `anchors` finds each such `word` in one pass, with `buckets`
//! as its first, rough test. A rule with no literal is set off by one of the `triggers`: a run of digits, a long
//! word, or a row of words.

mod anchors;
mod buckets;
mod classes;
mod sharing;
pub mod triggers;
mod word;

pub use anchors::Anchors;
pub use word::Word;
