//! Finds the secrets in coding agents' conversation logs, says who else can read them, and redacts them.
//!
//! This crate is the `agentlogs` program. Its interface is the command line and the JSON report, so the
//! library offers only [`run`]. `docs/architecture.md` says how the parts meet.
#![cfg_attr(not(feature = "verify"), allow(dead_code, unused_imports))]

// In the order in which data flows. A module imports only those above it, and a test reads this list to check that.
mod data;

mod model;

mod host;

mod json;

mod decode;

mod detect;

mod catalog;

mod container;

mod transcript;

mod config;

mod scan;

mod triage;

mod exposure;

mod audit;

mod redact;

mod export;

#[cfg(feature = "verify")]
mod verify;

mod watch;

mod hook;

mod setup;

mod report;

mod review;

mod cli;

#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;

pub use cli::run;
