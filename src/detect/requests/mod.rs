//! Secrets that stand alone, and are known only by what asked for them.
//!
//! ```text
//! $ cd shop && printenv DB_PASSWORD
//! Harbour2031
//! ```
//!
//! `shell` splits the command into its pipelines, and the `table` of `rules/requests.toml` says what each prints. That
//! gives an [`Expectation`]: one line, with the name `DB_PASSWORD`. `output` finds the lines of the answer. If they are
//! the lines that were expected, `answer` has the rules read `DB_PASSWORD=Harbour2031`. `terminal` finds commands that
//! stand in the same text as their output. For all others, the caller knows the conversation.

mod answer;
mod expectation;
mod output;
mod shell;
mod table;
mod terminal;

pub use answer::add_requested;
pub use expectation::Expectation;
pub use output::{ShortOutput, lone_copies};
