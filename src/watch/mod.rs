//! Keeps looking, at only what is new.
//!
//! | Part | Job |
//! |---|---|
//! | `run`, `news`, `removal` | Read what has changed, announce each new secret, and have it redacted |
//! | `events` | The system's word that something in a folder has changed |
//! | `glance` | A look every two seconds at what may change without an event |
//! | `followed` | One file: whether it has changed, when to read it, and how much of it |
//! | `tracker` | All files and sources of an inventory, and when to walk again |
//!
//! An event is only a hint of where to look. What counts is a file's size, time and identity, which every walk
//! compares too. So a lost event delays a finding, and never loses it.

mod events;
mod followed;
mod glance;
mod news;
mod removal;
mod run;
mod tracker;

pub use run::{Update, WatchOptions, watch};
