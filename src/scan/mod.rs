//! Runs the containers and the detectors on all cores, and groups what they find by value.
//!
//! [`scan`] takes a `request` and gives a [`Scan`], which owns its values and a masker that knows them. There are two
//! `passes`. In the first, `discover`, the rules find values, and transcripts name their projects. The values of those
//! projects' `.env` files are added from `sources`, and the `candidates` are settled. The second pass, `search`, finds the
//! known values wherever they are repeated. Each then becomes a [`Value`], with a `tally` of its copies.
//!
//! The `cache` lets both skip what has not changed. `workers` spreads them over threads, and `locate`
//! gives each copy its position, label and policy.

pub mod cache;
mod candidates;
mod decode_hints;
mod discover;
mod ids;
mod locate;
mod merge;
mod passes;
mod request;
mod result;
mod scanner;
mod search;
mod sources;
mod tally;
mod value;
mod workers;

pub use ids::{Ids, place_in_file};
pub use locate::Locator;
pub use merge::Reread;
pub use passes::{Passes, scan, scan_files};
pub use request::{ScanRequest, Selection};
pub use result::Scan;
pub use scanner::{Scanner, Unreadable};
pub use sources::{OwnNames, Sources};
pub use tally::{FileCount, Location};
pub use value::{RememberedValue, Value};
