//! Hardening: `changes` knows each change that closes an exposure, and `run` plans them, makes them and checks again.

mod changes;
mod run;

pub use changes::Exclusion;
pub use run::{HardenOptions, Hardened, harden};
