//! The terminal UI in which the user goes through the leaks, and decides about each.
//!
//! | Part | Job |
//! |---|---|
//! | `session` | The secrets, and all that changes the disk: a decision, its undoing, and a redaction |
//! | `listed`, `stamps` | Know a secret again after a new scan, and tell when one is needed |
//! | `list` | Groups what is still to decide, and keeps the cursor |
//! | `app` | What each key does |
//! | `words`, `view` | What the screen says, and where |
//! | `screen` | Takes over the terminal, and gives it back |

mod app;
mod list;
mod listed;
mod screen;
mod session;
mod stamps;
mod view;
mod words;

pub use screen::run;
pub use session::{ReviewOptions, Session};
