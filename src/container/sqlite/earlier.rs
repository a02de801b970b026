//! What a row can see of the rows before it, because a tool's call and its output are often two rows.

use std::sync::{Arc, Mutex};

use bstr::ByteSlice;

use crate::model::locked;

/// A cell can hold a call only if it has a key such as `name` or `toolName`.
const SIGN_OF_CALL: &str = "ame\":";
/// A call that is longer writes a file, and its output says little.
const MAX_CELL: usize = 64 << 10;
/// Past this much, the older half of the cells is forgotten.
const MAX_KEPT: usize = 8 << 20;

/// The JSON cells of a table that may hold a call, up to some row. Each is one record.
#[derive(Clone, Default)]
pub struct EarlierCells {
    /// All rows share it, and it only grows.
    records: Arc<Mutex<Vec<u8>>>,
    len: usize,
}

impl EarlierCells {
    pub(super) fn add(&mut self, cell: &[u8]) {
        if !matches!(cell, [b'{' | b'[', ..]) || cell.len() > MAX_CELL || !cell.contains_str(SIGN_OF_CALL) {
            return;
        }
        if self.len > MAX_KEPT {
            // With all its room from the start, it fits where the last but one was. Growing would scatter megabytes.
            let mut newer = Vec::with_capacity(MAX_KEPT + 2 * MAX_CELL);
            self.search(|records| newer.extend_from_slice(&records[MAX_KEPT / 2..]));
            self.records = Arc::new(Mutex::new(newer));
        }
        let mut records = locked(&self.records);
        for piece in [b"\n{\"cell\":", cell, b"}"] {
            records.extend_from_slice(piece);
        }
        self.len = records.len();
    }

    /// What `search` finds in them.
    pub fn search<T>(&self, search: impl FnOnce(&[u8]) -> T) -> T {
        search(&locked(&self.records)[..self.len])
    }
}
