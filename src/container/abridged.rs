//! Remembers how a JSON record began, for a block that starts in the middle of it.
//!
//! A tool's output may be megabytes long, and only the keys before it say that it is one. So we keep the record with
//! its long strings emptied, and its long lists too. For a block that starts within the `…` here, that is:
//!
//! ```text
//! {"type":"user","message":{"content":[{"type":"tool_result","content":"…
//! ```

use std::sync::{Arc, OnceLock};

use memchr::{memchr_iter, memchr2, memchr3};

const MAX_STRING: usize = 1000;
/// Beyond this much, the finished items of the innermost list or object are dropped.
const MAX_ITEMS: usize = 8 << 10;
/// How much of the records before it is kept, because a tool's call is there.
pub const MAX_EARLIER: usize = 8 << 10;
const MAX_TEXT: usize = 1 << 20;

#[derive(Default)]
pub struct Abridger {
    text: Vec<u8>,
    /// Where the contents start of each list or object that is still open.
    open: Vec<usize>,
    /// The same for the string that we are in.
    string: Option<usize>,
    is_emptied: bool,
    is_after_backslash: bool,
}

/// The abridged start of the record that a block starts in.
#[derive(Clone)]
pub struct RecordStart {
    abridged: Arc<[u8]>,
    /// Made only if the block has a match to label.
    joined: OnceLock<Vec<u8>>,
}

impl Abridger {
    pub fn after(earlier_records: &[u8]) -> Self {
        Self { text: earlier_records.to_vec(), ..Self::default() }
    }

    /// Takes the next bytes of the record.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && self.text.len() < MAX_TEXT {
            let taken = match self.string {
                Some(_) if self.is_emptied => self.skip_string(bytes),
                Some(start) => self.take_in_string(bytes, start),
                None if self.open.is_empty() => self.take_between_records(bytes),
                None => self.take_structure(bytes[0]),
            };
            bytes = &bytes[taken..];
        }
    }

    fn take_in_string(&mut self, bytes: &[u8], start: usize) -> usize {
        let is_escaped = std::mem::take(&mut self.is_after_backslash);
        if bytes[0] == b'"' && !is_escaped {
            self.text.push(b'"');
            self.string = None;
            return 1;
        }
        self.is_after_backslash = bytes[0] == b'\\' && !is_escaped;
        let len = if self.is_after_backslash {
            1
        } else {
            1 + memchr2(b'"', b'\\', &bytes[1..]).unwrap_or(bytes.len() - 1)
        };
        self.is_emptied = self.text.len() - start + len > MAX_STRING;
        if self.is_emptied {
            self.text.truncate(start);
        } else {
            self.text.extend_from_slice(&bytes[..len]);
        }
        len
    }

    /// Nearly all of a long record is in strings that are not kept, so only their quotes are looked at.
    fn skip_string(&mut self, bytes: &[u8]) -> usize {
        let is_escaped = |at: usize| {
            let backslashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
            (backslashes + usize::from(backslashes == at && self.is_after_backslash)) % 2 == 1
        };
        let Some(quote) = memchr_iter(b'"', bytes).find(|&at| !is_escaped(at)) else {
            self.is_after_backslash = is_escaped(bytes.len());
            return bytes.len();
        };
        self.text.push(b'"');
        (self.string, self.is_emptied, self.is_after_backslash) = (None, false, false);
        quote + 1
    }

    /// What stands outside every list and object may be long, such as the zeros that a crash leaves in a log.
    fn take_between_records(&mut self, bytes: &[u8]) -> usize {
        let len = memchr3(b'"', b'{', b'[', bytes).unwrap_or(bytes.len());
        if len == 0 {
            return self.take_structure(bytes[0]);
        }
        // Records may follow one another with no line break, and the earlier ones then say nothing.
        if self.text.len() + len > MAX_EARLIER + MAX_ITEMS {
            self.text.clear();
        } else {
            self.text.extend_from_slice(&bytes[..len]);
        }
        len
    }

    fn take_structure(&mut self, byte: u8) -> usize {
        self.text.push(byte);
        match (byte, self.open.last()) {
            (b'"', _) => self.string = Some(self.text.len()),
            (b'{' | b'[', _) => self.open.push(self.text.len()),
            (b'}' | b']', Some(&start)) => {
                self.open.pop();
                if self.text.len() - start > MAX_STRING {
                    self.text.truncate(start);
                    self.text.push(byte);
                }
            }
            (b',', Some(&start)) if self.text.len() - start > MAX_ITEMS => self.text.truncate(start),
            _ => {}
        }
        1
    }

    pub fn so_far(&self) -> RecordStart {
        let backslash = if self.is_emptied && self.is_after_backslash { &b"\\"[..] } else { b"" };
        RecordStart { abridged: [&self.text, backslash].concat().into(), joined: OnceLock::new() }
    }
}

impl RecordStart {
    /// The record's start with the `block` after it, and where the block starts in that.
    pub fn joined_to(&self, block: &[u8]) -> (&[u8], usize) {
        (self.joined.get_or_init(|| [&self.abridged, block].concat()), self.abridged.len())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn wherever_a_record_is_cut_its_start_and_its_rest_are_json_again() {
        let long = "a \"b\" \\ {[\n".repeat(200);
        let record =
            json!({"type": "user", "first": long, "lines": vec!["l\"ne"; 1500], "last": {"text": long}});
        let record = record.to_string().into_bytes();
        for cut in (0..record.len()).step_by(7) {
            let mut abridger = Abridger::default();
            record[..cut].chunks(100).for_each(|bytes| abridger.feed(bytes));
            let start = abridger.so_far();
            let (joined, len) = start.joined_to(&record[cut..]);
            assert_eq!(serde_json::from_slice::<Value>(joined).unwrap()["type"], "user", "{cut}");
            assert!(len < MAX_ITEMS + 2 * MAX_STRING);
        }
    }

    #[test]
    fn a_long_gap_between_records_is_dropped_with_the_records_before_it() {
        let abridged = |gap: &str| {
            let mut abridger = Abridger::default();
            abridger.feed(format!(r#"{{"first":1}}{gap}{{"type":"user","text":""#).as_bytes());
            String::from_utf8(abridger.text).unwrap()
        };
        assert_eq!(abridged(", "), r#"{"first":1}, {"type":"user","text":""#);
        assert_eq!(abridged(&"\0".repeat(2 * MAX_TEXT)), r#"{"type":"user","text":""#);
    }
}
