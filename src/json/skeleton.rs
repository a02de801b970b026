//! A JSON record of any size, cut down to what says where its strings stand.
//!
//! A thought may be megabytes long, with its type before it and its signature after it. No block holds all three, but
//! the skeleton does. Long strings are cut short, and long lists lose their items, but for those that are marked:
//!
//! ```text
//! the record     {"type":"thinking","thinking":"Let me see …two megabytes… done.","signature":"EqQB…"}
//! its skeleton   {"type":"thinking","thinking":"Let me see","signature":"EqQB…"}
//! ```

use std::io::{self, BufRead};

use super::outline::MAX_FIELDS;
use super::walker::{JsonWalker, Lexeme, MAX_DEPTH, is_escaped};

/// How much is kept of a string, or of what stands between two values. Ids, paths and most commands are shorter.
const MAX_RUN: usize = 1000;
/// Unmarked members of a list or an object are forgotten once they are this long together.
const MAX_MEMBERS: usize = 8 << 10;
/// Where no commas divide the members, as between records, they get this long. One member is always shorter.
const MAX_UNDIVIDED: usize = 4 * MAX_MEMBERS;

/// What is left of the bytes that were fed to it. If those were JSON, so is this.
#[derive(Clone, Default)]
pub struct Skeleton {
    pub bytes: Vec<u8>,
    /// For each marked place, a byte of the string or number that it is in.
    pub marks: Vec<usize>,
    /// Where each unbroken stretch starts, here and in the text.
    stretches: Vec<(usize, u64)>,
    walker: JsonWalker,
    outside: Members,
    open: Vec<Members>,
    /// How many bytes the current string or filler has had, kept or not.
    run_len: usize,
}

/// The contents so far of a list or an object.
#[derive(Clone, Default)]
struct Members {
    start: usize,
    /// Nothing before this is forgotten while they are open.
    pinned: usize,
    /// How many more are pinned because they come first.
    leading: usize,
}

impl Skeleton {
    /// Calls `visit` with the skeleton of each record of `text` that holds one of `offsets`, which are in order.
    pub fn of_each_record(
        text: &mut dyn BufRead,
        offsets: &[u64],
        mut visit: impl FnMut(&Self),
    ) -> io::Result<()> {
        let (mut skeleton, mut offset, mut starts_line) = (Self::default(), 0, false);
        let mut offsets = offsets.iter().copied().peekable();
        loop {
            let bytes = text.fill_buf()?;
            if bytes.is_empty() || starts_line && bytes[0] == b'{' {
                let finished = std::mem::take(&mut skeleton);
                if !finished.marks.is_empty() {
                    visit(&finished);
                }
                if bytes.is_empty() || offsets.peek().is_none() {
                    return Ok(());
                }
            }
            let line = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |newline| newline + 1);
            let len = offsets.peek().map_or(line, |next| (next + 1 - offset).min(line as u64) as usize);
            skeleton.feed(&bytes[..len], offset);
            (offset, starts_line) = (offset + len as u64, bytes[len - 1] == b'\n');
            while offsets.next_if(|&next| next < offset).is_some() {
                skeleton.marks.push(skeleton.bytes.len() - 1);
            }
            text.consume(len);
        }
    }

    /// Takes the next bytes, which are at `offset` in their text.
    pub fn feed(&mut self, bytes: &[u8], offset: u64) {
        let mut at = 0;
        while at < bytes.len() {
            let (lexeme, len) = self.walker.step(&bytes[at..], MAX_DEPTH);
            match lexeme {
                Lexeme::Contents => self.extend_run(&bytes[at..at + len], offset + at as u64),
                Lexeme::Filler => self.extend_filler(&bytes[at..at + len], offset + at as u64),
                Lexeme::TooDeep => {}
                _ => self.add_sign(lexeme, bytes[at], offset + at as u64),
            }
            at += len;
        }
    }

    /// The skeleton, and then the `rest` of its text. Also returns where that starts.
    pub fn followed_by(&self, rest: &[u8]) -> (Vec<u8>, usize) {
        let backslash = if self.walker.is_in_escape && self.run_len > MAX_RUN { &b"\\"[..] } else { b"" };
        ([&self.bytes, backslash, rest].concat(), self.bytes.len() + backslash.len())
    }

    /// Where the byte at `at` is in the text.
    pub fn offset_of(&self, at: usize) -> u64 {
        let known = &self.stretches[..self.stretches.partition_point(|&(start, _)| start <= at)];
        known.last().map_or(0, |&(start, offset)| offset + (at - start) as u64)
    }

    /// A number must not be lost for the blanks before it.
    fn extend_filler(&mut self, bytes: &[u8], offset: u64) {
        let (blanks, rest) = bytes.split_at(bytes.len() - bytes.trim_ascii_start().len());
        self.extend_run(blanks, offset);
        let kept = &self.bytes[self.bytes.len().saturating_sub(self.run_len.min(MAX_RUN))..];
        if !rest.is_empty() && self.run_len > MAX_RUN / 2 && kept.trim_ascii_start().is_empty() {
            self.run_len = 0;
        }
        self.extend_run(rest, offset + blanks.len() as u64);
    }

    fn extend_run(&mut self, bytes: &[u8], offset: u64) {
        if let Some(room) = MAX_RUN.checked_sub(self.run_len)
            && !bytes.is_empty()
        {
            self.keep(&bytes[..bytes.len().min(room)], offset);
            // Half an escape would swallow the closing quote.
            if bytes.len() > room && is_escaped(&self.bytes, self.bytes.len()) {
                self.truncate(self.bytes.len() - 1);
            }
        }
        self.run_len = self.run_len.saturating_add(bytes.len());
    }

    fn add_sign(&mut self, lexeme: Lexeme, sign: u8, offset: u64) {
        if lexeme != Lexeme::StringEnd {
            self.forget_before(lexeme);
        }
        self.keep(&[sign], offset);
        self.run_len = 0;
        if lexeme == Lexeme::Open {
            let (start, leading) = (self.bytes.len(), if sign == b'{' { MAX_FIELDS + 1 } else { 1 });
            self.open.push(Members { start, pinned: start, leading });
        } else if lexeme == Lexeme::Close {
            self.open.pop();
        }
    }

    /// Drops what need not be kept of the innermost list or object.
    fn forget_before(&mut self, next: Lexeme) {
        let members = self.open.last_mut().unwrap_or(&mut self.outside);
        let has_mark_from = |start: usize| self.marks.last().is_some_and(|&mark| mark >= start);
        if has_mark_from(members.pinned) || next == Lexeme::Comma && members.leading > 0 {
            members.pinned = self.bytes.len();
            members.leading = members.leading.saturating_sub(usize::from(next == Lexeme::Comma));
        }
        let (from, limit) = match next {
            Lexeme::Close if !has_mark_from(members.start) => (members.start, MAX_MEMBERS),
            Lexeme::Comma => (members.pinned, MAX_MEMBERS),
            _ => (members.pinned, MAX_UNDIVIDED),
        };
        if self.bytes.len() - from > limit {
            members.pinned = from;
            self.truncate(from);
        }
    }

    fn keep(&mut self, bytes: &[u8], offset: u64) {
        if self.stretches.is_empty() || self.offset_of(self.bytes.len()) != offset {
            self.stretches.push((self.bytes.len(), offset));
        }
        self.bytes.extend_from_slice(bytes);
    }

    fn truncate(&mut self, len: usize) {
        self.bytes.truncate(len);
        self.stretches.truncate(self.stretches.partition_point(|&(start, _)| start < len));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn wherever_a_record_is_cut_its_skeleton_and_its_rest_are_json_again() {
        let long = "a \"b\" \\ {[\n".repeat(200);
        let record =
            json!({"type": "user", "first": long, "lines": vec!["l\"ne"; 1500], "last": {"text": long}});
        let record = record.to_string().into_bytes();
        for cut in (0..record.len()).step_by(7) {
            let mut skeleton = Skeleton::default();
            for (index, bytes) in (0..).zip(record[..cut].chunks(100)) {
                skeleton.feed(bytes, index * 100);
            }
            let (joined, _) = skeleton.followed_by(&record[cut..]);
            assert_eq!(serde_json::from_slice::<Value>(&joined).unwrap()["type"], "user", "{cut}");
        }
    }

    #[test]
    fn a_huge_record_keeps_its_marks_and_their_offsets_and_little_else() {
        for filler in [r#"{"text":"other"},"#, "0,", r#""","#, "[],", " "] {
            let (others, long) = (filler.repeat(100_000), r#"a\"\\"#.repeat(100_000));
            let text = format!(
                "{{}}\n{{\"list\":[{others}{{\"text\":\"{long}EDIT\",\"last\":1}},{others}0]}}\n{{\"torn"
            );
            let mut skeletons = Vec::new();
            let offsets = [text.find("EDIT").unwrap() as u64];
            Skeleton::of_each_record(&mut text.as_bytes(), &offsets, |it| skeletons.push(it.clone()))
                .unwrap();
            let [skeleton] = &skeletons[..] else { panic!("one record is marked") };
            assert!(
                crate::json::is_valid(&skeleton.bytes) && skeleton.bytes.len() < MAX_UNDIVIDED,
                "{filler}"
            );
            let last = memchr::memmem::find(&skeleton.bytes, b"last").unwrap();
            assert_eq!(skeleton.offset_of(last), text.find("last").unwrap() as u64);
            assert_eq!(&skeleton.bytes[skeleton.marks[0] + 1..last], b"\",\"");
        }
    }

    #[test]
    fn damage_between_records_takes_no_room() {
        for damage in ["\0", "{}", "\"\"", ":", "[", "]"] {
            let mut skeleton = Skeleton::default();
            skeleton.feed(format!(r#"{{"first":1}}{}"#, damage.repeat(200_000)).as_bytes(), 0);
            assert!(skeleton.bytes.len() < 2 * MAX_UNDIVIDED, "{damage}");
        }
    }
}
