//! Sets up all that protects a home: private logs, hooks in its agents, and `watch` at login.
//!
//! | Part | Job |
//! |---|---|
//! | `run` | Plans or makes the changes, through `harden`, the hooks' installer and `service` |
//! | `step` | What became of each change |
//! | `service` | Starts `watch` at login |
//! | `protection` | Says cheaply what is set up, for an audit's report |

mod protection;
mod run;
mod service;
mod step;

pub use protection::{Protection, protection};
pub use run::{Direction, Setup, set_up};
pub use step::{SetupStep, StepState};
