//! The ids that earlier releases gave. Users have stored them in baselines, allow lists and configuration files, so
//! they go on matching there. They are never shown: some would let a reader test guesses.

use std::collections::HashSet;

use bstr::ByteSlice;

use crate::config::Context;
use crate::detect::heuristics::appearance;
use crate::model::{Exposure, short_id};
use crate::scan::{Location, Scan, Value, place_in_file};

/// Version 0.1.0 named a value of this length by its hash, unless it read like words.
const MIN_HASHED: usize = 20;

/// Gives the values of one scan their former ids, when it is asked about them in their order.
#[derive(Default)]
pub struct FormerIds {
    taken: HashSet<String>,
}

impl FormerIds {
    /// What version 0.1.0 may have called the value, the likeliest first: its hash, or else the line of a copy.
    pub fn of(&mut self, context: &Context, scan: &Scan, value: &Value) -> Vec<String> {
        if value.is_beyond_guessing(&context.detector) {
            // That version left a server's own prefix out of the value.
            let shorter = context.detector.rule_of(&value.claim).without_server_prefix(value.bytes());
            return shorter.map(|bytes| short_id(&[bytes])).into_iter().collect();
        }
        let bytes = value.bytes();
        if !context.detector.rule_of(&value.claim).is_chosen_by_people()
            && bytes.len() >= MIN_HASHED
            && appearance::has_few_words(&bytes[value.claim.prefix..])
        {
            return vec![short_id(&[bytes])];
        }
        let copies = value.tally.entry.iter().chain(&value.tally.listed);
        let mut ids: Vec<String> = copies.map(|copy| id_of_line(context, scan, copy, bytes)).collect();
        while ids.first().is_some_and(|id| !self.taken.insert(id.clone())) {
            ids[0] = short_id(&[ids[0].as_bytes()]);
        }
        ids
    }
}

fn id_of_line(context: &Context, scan: &Scan, copy: &Location, value: &[u8]) -> String {
    let file = &scan.inventory.files[copy.file];
    let path = scan.path_in_store(file).unwrap_or(context.host.portable(&file.path));
    short_id(&[
        file.agent().map_or("", |agent| &agent.id).as_bytes(),
        &path.as_os_str().as_encoded_bytes().replace(value, "").replace("\\", "/"),
        place_in_file(&copy.position).as_bytes(),
    ])
}

/// An exposure's id used to come from its path as seen from the working folder.
pub fn former_exposure_id(
    context: &Context,
    scan: &Scan,
    exposure: &Exposure,
    path: &std::path::Path,
) -> String {
    exposure.id_at(&scan.masker.path(context.host.portable(path)))
}
