//! A rule's pattern, whose automaton all threads build together.
//!
//! A pattern's automaton is built bit by bit, as texts lead it into new states. For the rules that read prose, that costs
//! more than searching a hundred megabytes. A `Regex` would build one for each thread. Here a thread falls back
//! on its own only while another is using the shared one.

use std::ops::Range;
use std::sync::Mutex;

use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::captures::Captures;

#[derive(Debug)]
pub struct SharedPattern {
    pub regex: Regex,
    shared: Mutex<Cache>,
}

impl SharedPattern {
    pub fn new(regex: Regex) -> Self {
        Self { shared: Mutex::new(regex.create_cache()), regex }
    }

    /// Where the first match is.
    pub fn search(&self, input: &Input<'_>) -> Option<Range<usize>> {
        let found = match self.shared.try_lock() {
            Ok(mut cache) => self.regex.search_with(&mut cache, input),
            Err(_) => self.regex.search(input),
        };
        found.map(|found| found.range())
    }

    /// The groups of the first match.
    pub fn groups(&self, input: &Input<'_>) -> Captures {
        let mut groups = self.regex.create_captures();
        match self.shared.try_lock() {
            Ok(mut cache) => self.regex.search_captures_with(&mut cache, input, &mut groups),
            Err(_) => self.regex.search_captures(input, &mut groups),
        }
        groups
    }
}
