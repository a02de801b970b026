//! What is the same for every file of an export: what is to go, and which markers have been given out.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::numbers::Numbers;
use super::payloads;
use super::personal::{Personal, Referent};
use crate::decode::Layers;
use crate::detect::{Detector, Spot};
use crate::model::Secret;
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
    pub detector: Arc<Detector>,
    pub eraser: Eraser,
    pub personal: Option<Personal>,
    /// What this allows stays in the copy.
    pub kept: AllowedValues,
    pub opaque: Opaque,
    pub numbers: Mutex<Numbers>,
}

impl Cleaner {
    /// What [`payloads::encoded`] finds, but for the keys that the user has allowed, which are binary data too.
    pub fn encoded_binary(&self, layers: &Layers, continued: usize) -> Vec<Range<usize>> {
        let mut spans = payloads::encoded(layers, continued);
        if spans.is_empty() {
            return spans;
        }
        for found in
            self.detector.scan(layers).iter().filter(|found| self.kept.contains(&found.claim.needle.value))
        {
            spans.retain(|span| !found.spot.span.contains(&span.start));
        }
        spans
    }

    /// The copies of `values` in a block, and the personal words that are to go too, in the order of the block.
    /// A name goes or stays with the address or the secret that it is part of.
    pub fn with_personal(&self, values: Vec<(Spot, Referent)>, layers: &Layers) -> Vec<(Spot, Referent)> {
        let words = self.personal.iter().flat_map(|personal| personal.find(layers));
        let values = values.into_iter().map(|copy| (copy, false));
        let mut all: Vec<_> = values.chain(words.map(|copy| (copy, true))).collect();
        all.sort_by_key(|((spot, _), is_word)| (spot.span.start, Reverse(spot.span.end), *is_word));

        let (mut wanted, mut covered) = (Vec::new(), 0);
        for ((spot, referent), is_word) in all {
            let stays = is_word
                && (spot.span.end <= covered || self.kept.contains(&Secret::new(&spot.bytes(layers))));
            if spot.pieces.len() == 1 {
                covered = covered.max(spot.span.end);
            }
            if !stays {
                wanted.push((spot, referent));
            }
        }
        wanted
    }
}
