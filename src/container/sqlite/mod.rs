//! SQLite databases.
//!
//! A database is read twice over. SQL gives every cell whole, however it is spread over pages. Then the raw pages
//! give what SQL does not show: deleted rows, old versions in the side files, indexes and pages that nothing uses.
//!
//! | Part | Job |
//! |---|---|
//! | `connect` | Opens a database without leaving a trace |
//! | `table`, `row`, `cells` | The walk over the cells, which reading and rewriting share |
//! | `raw`, `pages`, `versions`, `residue` | The bytes that are in no cell |
//! | `walk` | Shows its caller all of both |
//! | `rewrite`, `derived`, `blobs` | Updates cells, and then whatever was made from them |
//! | `subset` | Leaves only some conversations in a copy |

mod blobs;
mod cells;
mod connect;
mod derived;
mod earlier;
mod pages;
mod raw;
mod residue;
mod rewrite;
mod row;
mod subset;
mod table;
mod versions;
mod walk;

pub use cells::{Cell, CurrentRow};
pub use connect::{connect, schema_of_image, schema_text};
pub use residue::Residue;
pub use rewrite::{CellUpdate, Revealing, export, rewrite};
pub use row::Row;
pub use table::TableKind;
pub use versions::LOG_HEADER;
pub use walk::{DatabaseContent, DatabaseWalk, HasEnough};

#[cfg(fuzzing)]
pub use residue::read_raw_pages;
