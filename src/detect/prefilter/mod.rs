//! Picks the few places in a text where a rule could match, so that no pattern is run anywhere else.
//!
//! Most rules have a literal, such as `ghp_` or "password". `anchors` finds each such `word`, in one pass with a `table`. Its
//! first, rough test is `trigrams`, which looks for a `window` of each word, and its second is `stencils`. A rule with no
//! literal is set off by one of the `triggers`: a run of digits, a long word, or a row of words.

mod anchors;
mod stencils;
mod table;
pub mod triggers;
mod trigrams;
mod window;
mod word;

pub use anchors::Anchors;
pub use word::Word;
