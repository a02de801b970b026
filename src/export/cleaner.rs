//! What is the same for every file of an export: what is to go, and which markers have been given out.

use std::cell::RefCell;

use super::numbers::Numbers;
use super::personal::Personal;
use crate::redact::Eraser;
use crate::triage::AllowedValues;

/// What becomes of signatures, encrypted reasoning and images, which cannot be scanned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opaque {
    Emptied,
    Kept,
}

/// Why a file is not exported, where that is on purpose and no failure.
#[derive(Debug)]
pub struct LeftOut(pub &'static str);

impl std::fmt::Display for LeftOut {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

pub struct Cleaner {
    pub eraser: Eraser,
    pub personal: Option<Personal>,
    /// What this allows stays in the copy.
    pub kept: AllowedValues,
    pub opaque: Opaque,
    pub numbers: RefCell<Numbers>,
}
