//! Has the system start `watch` at login.
//!
//! | Part | Job |
//! |---|---|
//! | `launch` | What is started, and with which variables |
//! | `manager` | The three service managers, and the file that each reads. The texts are in `templates` |
//! | `installed` | Writes and deletes that file, and asks the manager to start and stop |

mod installed;
mod launch;
mod manager;

pub use installed::{Ownership, Service};
pub use launch::Launch;
