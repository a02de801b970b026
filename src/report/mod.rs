//! The ways of writing the engine's results: `text`, `table`, `html` and `sarif` for an audit, `story` for one leak,
//! and `plan` for a redaction. JSON is the results themselves. What the first three say is in `facts` and `next`.
//!
//! Every string that comes from the user's files is already masked. What is left to do is to keep it from meaning
//! anything to a terminal, a page or a viewer, and `terminal` has the pieces for that.

pub mod checks;
pub mod facts;
pub mod html;
pub mod jsonl;
mod next;
pub mod plan;
pub mod sarif;
pub mod story;
pub mod table;
pub mod terminal;
pub mod text;
