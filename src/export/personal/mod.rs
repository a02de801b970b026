//! Finds people, machines and accounts in a copy that is to be shared.
//!
//! They are searched for as secrets are. The `signs` show where a text labels one, as `Author: Maria Okonkwo` does. `learn`
//! gathers those from the whole home, and enters each with its other forms into the `directory`. That then finds
//! `okonkwo`, `M. Okonkwo` and `maria-okonkwo` anywhere, by their `tokens`. `words` keeps it from replacing a common word
//! that is somebody's name too. Network `addresses` need no label.

mod addresses;
mod directory;
mod learn;
mod referent;
mod signs;
mod tokens;
mod words;

use std::ops::Range;
use std::sync::Mutex;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use rustc_hash::FxHashSet;
use smallvec::smallvec;

pub use learn::Notes;
pub use referent::Referent;

use crate::decode::Layers;
use crate::detect::{Spot, is_in_one_string};
use crate::model::{Secret, locked};
use directory::{Boundary, Directory};
use referent::PERSON;
use signs::{SIGNS, WordKind};
use tokens::key_of;

const LISTED: &str = "word";
/// A shorter value, such as a postal code, is replaced only where it is labelled.
const MIN_SEARCHED_VALUE: usize = 7;
/// A shorter word of the user's is replaced only where it is a word, and not inside longer ones.
const MIN_LISTED_INSIDE_WORDS: usize = 5;

/// The kinds that no rule finds.
pub const TITLES: [(&str, &str); 8] = [
    (PERSON, "Name or handle"),
    (LISTED, "Word from --also"),
    ("host", "Host or domain name"),
    ("wifi-network", "Wi-Fi network"),
    ("ip-address", "IP address"),
    ("mac-address", "MAC address"),
    ("cloud-account", "Cloud account id"),
    ("installation-id", "Installation id"),
];

pub struct Personal {
    directory: Directory,
    /// The user's words that are found byte for byte too.
    listed: Vec<String>,
    listed_search: AhoCorasick,
    /// The keys of the user's words that have been found.
    matched: Mutex<FxHashSet<Secret>>,
    /// Otherwise only the user's words are.
    finds_people: bool,
}

impl Personal {
    pub fn of_words(words: &[String]) -> Result<Self> {
        let mut directory = Directory::default();
        // The key of `C++` is `c`, which the user has not asked for.
        let has_signs_at_ends = |word: &str| word.trim_matches(|edge: char| !edge.is_alphanumeric()) != word;
        for word in words.iter().filter(|word| !has_signs_at_ends(word)) {
            let boundary =
                if word.len() < MIN_LISTED_INSIDE_WORDS { Boundary::Whole } else { Boundary::Anywhere };
            directory.add(word, Referent::new(LISTED, key_of(word)), boundary);
        }
        let listed =
            words.iter().filter(|word| word.len() >= MIN_LISTED_INSIDE_WORDS || has_signs_at_ends(word));
        let listed: Vec<String> = listed.cloned().collect();
        let listed_search = AhoCorasick::builder().ascii_case_insensitive(true).build(&listed)?;
        Ok(Self { directory, listed, listed_search, matched: Mutex::default(), finds_people: false })
    }

    /// `values` are the personal data that rules have found, each with its rule's id.
    pub fn add_people<'v>(&mut self, notes: &Notes, values: impl Iterator<Item = (&'v str, &'v [u8])>) {
        self.finds_people = true;
        for (kind, value) in values.filter(|(_, value)| key_of(value).len() >= MIN_SEARCHED_VALUE) {
            self.directory.add(
                &String::from_utf8_lossy(value),
                Referent::new(kind, key_of(value)),
                Boundary::Whole,
            );
        }
        notes.enter_into(&mut self.directory);
    }

    /// In no order, and some may overlap.
    pub fn find(&self, layers: &Layers) -> Vec<(Spot, Referent)> {
        let mut found = Vec::new();
        for (depth, layer) in layers.texts() {
            for stretch in layers.legible(depth) {
                for (span, referent) in self.find_in(&layer[stretch.clone()]) {
                    let span = stretch.start + span.start..stretch.start + span.end;
                    found.push((Spot::new(layers, depth, smallvec![span]), referent));
                }
            }
        }
        for (_, referent) in found.iter().filter(|(_, referent)| *referent.kind == *LISTED) {
            locked(&self.matched).insert(referent.key.clone());
        }
        found
    }

    /// Those of the user's `words` that have not been found so far.
    pub fn unmatched<'w>(&self, words: &'w [String]) -> Vec<&'w String> {
        let matched = locked(&self.matched);
        words.iter().filter(|word| !matched.contains(&Secret::new(key_of(word).as_bytes()))).collect()
    }

    /// Whether `text` is replaced even with nothing around it to say what it is.
    pub fn is_personal_anywhere(&self, text: &[u8]) -> bool {
        !self.find_in(text).is_empty()
    }

    fn find_in(&self, text: &[u8]) -> Vec<(Range<usize>, Referent)> {
        let mut found = self.directory.find(text);
        found.extend(
            self.listed_search
                .find_overlapping_iter(text)
                .map(|copy| (copy.range(), Referent::new(LISTED, key_of(&self.listed[copy.pattern()])))),
        );
        if self.finds_people {
            found.extend(addresses::find(text));
            // Where it is labelled, even a common word is a name.
            for sighting in SIGNS.find(text).into_iter().filter(|it| it.kind != WordKind::Identifier) {
                let referent = self.directory.referent_of(&key_of(&text[sighting.span.clone()]));
                found.extend(referent.map(|referent| (sighting.span, referent.clone())));
            }
        }
        found.retain(|(span, _)| is_in_one_string(text, span));
        found
    }
}
