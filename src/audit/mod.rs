//! An audit says what has leaked, who can reach it, and what has been decided about it.
//!
//! | Part | Job |
//! |---|---|
//! | `result` | [`audit`]: a scan, the checks of exposure, and the leaks. `show` is its [`Audit::lookup`] |
//! | `leaks`, `copies` | Make each `Leak`, once, from a value and from its entry in the record |
//! | `test_data` | Tells which secrets are probably only that |
//! | `report`, `filter`, `suppress` | An audit as a report, less what the user has filtered out or accepted |
//! | `allow` | The user's decisions about what an audit has found |
//! | `noting` | Puts leaks into the record, before they are removed |
//! | `find` | Says whether one value has reached an agent |
//! | `stores` | Lists what there is to audit |

pub mod allow;
mod copies;
mod filter;
pub mod find;
mod leaks;
pub mod noting;
mod report;
mod result;
pub mod stores;
mod suppress;
mod test_data;

pub use filter::Filter;
pub use leaks::{LeakDetail, LeakMaker, LoggedLeak};
pub use report::{ReportOptions, check_destination, report};
pub use result::{Audit, Found, KnownLeak, audit};
