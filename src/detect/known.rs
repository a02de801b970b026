//! Finds the copies of known values in a block, whichever way each is spelled.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::claim::{Claim, Evidence};
use super::heuristics::usage::{self, Naming};
use super::hunt::{Hunter, Needle, end_of_literal};
use super::public_half::is_in_public_key;
use super::spot::Spot;
use crate::decode::{Layers, Regions};
use crate::model::{Secret, ValueId};

/// How far an identifier may be from its secret and still be part of the same copy.
const MAX_PAIR_DISTANCE: usize = 600;
/// How many other copies may stand between the two.
const MAX_COPIES_BETWEEN_PAIR: usize = 3;
/// The same bytes, seen in another layer, may end this much later: at a whole group of base64.
const MAX_OVERHANG: usize = 4;

/// One copy of a known value in a block.
pub struct Hit {
    pub value: ValueId,
    pub spot: Spot,
    /// The other half of a pair, or the same bytes in another layer: to be overwritten, but not counted.
    pub is_echo: bool,
    /// It is of the public id that goes with the secret.
    pub is_identifier: bool,
    /// What the value is used as the name of here, if it is a value that could be a name.
    pub naming: Option<Naming>,
}

/// The search for a set of values. A scan, a redaction and a masker each make one, and so agree on what a copy is.
pub struct KnownValues {
    hunter: Hunter,
    /// What each of the hunter's needles stands for.
    meanings: Vec<NeedleMeaning>,
    possible_names: FxHashMap<ValueId, PossibleName>,
    /// The values that have no format to say where they end, so that a longer secret may start with one.
    open_ended: FxHashSet<ValueId>,
    private_keys: FxHashMap<ValueId, Secret>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct NeedleMeaning {
    value: ValueId,
    /// The needle is the identifier that goes with the value, such as an AWS key's id.
    is_identifier: bool,
}

/// A value whose uses can show it to be a name.
struct PossibleName {
    spelling: Secret,
    /// If it is not, then only an import or a call counts, because real keys stand in paths too.
    is_word_like: bool,
}

impl KnownValues {
    /// Searches for each of `values`, and for its aliases.
    pub fn new<'v>(values: impl Iterator<Item = (ValueId, &'v Claim, &'v [Needle])>) -> Self {
        let mut needles = Vec::new();
        let mut meanings = Vec::new();
        let mut possible_names = FxHashMap::default();
        let mut open_ended = FxHashSet::default();
        let mut private_keys = FxHashMap::default();
        for (value, claim, aliases) in values {
            if claim.armoured.is_some() {
                private_keys.insert(value, claim.needle.value.clone());
            }
            if claim.evidence < Evidence::Shape {
                open_ended.insert(value);
            }
            let is_word_like = claim.could_be_name();
            if is_word_like || claim.could_be_code() {
                possible_names
                    .insert(value, PossibleName { spelling: claim.needle.value.clone(), is_word_like });
            }
            let identifier = claim.identifier.as_ref().map(|needle| &needle.value);
            let aliases = aliases.iter().filter(|alias| Some(&alias.value) != identifier);
            for needle in [&claim.needle].into_iter().chain(aliases).chain(&claim.identifier) {
                for spelling in needle.spellings() {
                    meanings.push(NeedleMeaning { value, is_identifier: Some(&needle.value) == identifier });
                    needles.push(spelling);
                }
            }
        }
        Self { hunter: Hunter::new(needles), meanings, possible_names, open_ended, private_keys }
    }

    /// Whether there is nothing to search for.
    pub fn is_empty(&self) -> bool {
        self.hunter.is_empty()
    }

    /// Adds to `regions` wherever the raw bytes of a block may hold a copy.
    pub fn narrow(&self, block: &[u8], regions: Regions) -> Regions {
        self.hunter.narrow(block, regions)
    }

    /// Every copy, in the order of the block.
    pub fn find(&self, layers: &Layers) -> Vec<Hit> {
        self.hits(layers, &self.hunter.scan(layers))
    }

    /// The same, and each place in the block where a value was sighted, whether or not that counted as a copy.
    pub fn find_with_sightings(&self, layers: &Layers) -> (Vec<Hit>, Vec<Range<usize>>) {
        let copies = self.hunter.scan(layers);
        (self.hits(layers, &copies), copies.into_iter().map(|(_, spot)| spot.span).collect())
    }

    fn hits(&self, layers: &Layers, copies: &[(usize, Spot)]) -> Vec<Hit> {
        let mut last_ends = FxHashMap::<ValueId, usize>::default();
        let mut hits = Vec::with_capacity(copies.len());
        for (index, (needle, spot)) in copies.iter().enumerate() {
            let NeedleMeaning { value, is_identifier } = self.meanings[*needle];
            if self.is_public_half(value, layers, spot) {
                continue;
            }
            let naming = self.naming(value, layers, spot);
            // A folder `summer2024` is no copy of the password `Summer2024`, and does not make that a name.
            if naming.is_some() && self.possible_names[&value].spelling.expose() != spot.bytes(layers) {
                continue;
            }
            let last_end = last_ends.entry(value).or_default();
            let is_seen_already = spot.span.start < *last_end && spot.span.end <= *last_end + MAX_OVERHANG;
            *last_end = spot.span.end.max(*last_end);
            let is_echo = is_seen_already || is_identifier && self.has_secret_near(value, copies, index);
            let is_open_ended = naming.is_none() && self.open_ended.contains(&value);
            let spot =
                if is_open_ended { self.to_end_of_literal(*needle, layers, spot) } else { spot.clone() };
            hits.push(Hit { value, spot, is_echo, is_identifier, naming });
        }
        hits
    }

    /// A whole copy of `needle` with the rest of the word that it starts.
    fn to_end_of_literal(&self, needle: usize, layers: &Layers, spot: &Spot) -> Spot {
        match &spot.pieces[..] {
            [copy] if copy.len() == self.hunter.len_of(needle) => {
                let end = end_of_literal(layers.text(spot.depth), copy.clone());
                Spot::new(layers, spot.depth, smallvec![copy.start..end])
            }
            _ => spot.clone(),
        }
    }

    /// Whether `spot` is only the part of a private key that its public key has too.
    fn is_public_half(&self, value: ValueId, layers: &Layers, spot: &Spot) -> bool {
        let Some(key) = self.private_keys.get(&value).map(Secret::expose) else { return false };
        spot.bytes(layers).len() < key.len()
            && is_in_public_key(layers.text(spot.depth), spot.pieces[0].start, key)
    }

    fn naming(&self, value: ValueId, layers: &Layers, spot: &Spot) -> Option<Naming> {
        let possible = self.possible_names.get(&value)?;
        // A name is never broken over lines.
        let [word] = &spot.pieces[..] else { return None };
        let naming = usage::naming(layers.text(spot.depth), word.clone())?;
        (possible.is_word_like || matches!(naming, Naming::Module | Naming::Function)).then_some(naming)
    }

    /// Whether the secret of the identifier at `index` is among the `copies` near it.
    fn has_secret_near(&self, value: ValueId, copies: &[(usize, Spot)], index: usize) -> bool {
        let reach = MAX_COPIES_BETWEEN_PAIR + 1;
        let neighbours = &copies[index.saturating_sub(reach)..copies.len().min(index + reach + 1)];
        neighbours.iter().any(|(needle, spot)| {
            self.meanings[*needle] == NeedleMeaning { value, is_identifier: false }
                && spot.span.start.abs_diff(copies[index].1.span.start) <= MAX_PAIR_DISTANCE
        })
    }
}
