//! What has been decided about a value, and what is still to decide.
//!
//! | Part | Job |
//! |---|---|
//! | `decisions` | The one answer to "has the user accepted it, and is it rotated, dead or expired?" |
//! | `allow` | The allow list on disk |
//! | `record` | The secrets that were removed, which are still to revoke, and what issuers have said of keys |
//! | `baseline` | An earlier report. What it lists stops failing a run, and is still redacted |
//! | `id_query` | The one answer to "which finding does this id mean?" |
//! | `compat` | The ids that earlier releases gave, which users have stored |

mod allow;
mod baseline;
pub mod compat;
mod decisions;
mod id_query;
pub mod record;

pub use allow::Allowance;
pub use baseline::Baseline;
pub use decisions::{AllowedValues, Decisions, Subject};
pub use id_query::{IdQuery, Identified};
