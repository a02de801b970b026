//! The ways of writing results: `screen`, `text`, `table`, `markdown`, `html` and `sarif` for an audit, `story` for one
//! leak, and `plan` for a redaction. JSON is the results themselves. What those for people say is in `facts` and `next`.
//!
//! Every string that comes from the user's files is already masked. What is left to do is to keep it from meaning
//! anything to a terminal, a page or a viewer, and `terminal` has the pieces for that.

pub mod checks;
pub mod facts;
pub mod html;
pub mod jsonl;
pub mod markdown;
mod next;
pub mod plan;
pub mod sarif;
pub mod screen;
pub mod setup;
pub mod story;
pub mod table;
pub mod terminal;
pub mod text;
pub mod width;
