//! Puts markers in a text's values as it passes. A value that was seen with its name is then known bare.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Masker;
use super::marker::{Marker, union};
use crate::decode::{Layers, Syntax};
use crate::detect::claim::Claim;
use crate::detect::requests::lone_copies;
use crate::detect::spot::Spot;
use crate::model::{RuleId, ValueId, locked};

/// How many values are learned in passing. Later ones are still replaced wherever a rule recognises them.
const MAX_REMEMBERED: usize = 2000;

/// A stretch of the text, and what takes its place.
pub type Replacement = (Range<usize>, Vec<u8>);

pub struct Replaced {
    pub bytes: Vec<u8>,
    /// Where it stopped, which is later than asked if a value crosses the end.
    pub end: usize,
}

/// A stretch of a text that holds a value, or one piece of it.
pub struct MaskedSpan {
    pub span: Range<usize>,
    /// A marker that keeps the text valid in whichever way it is encoded there.
    pub new: Vec<u8>,
    pub rule: RuleId,
}

impl Masker {
    /// `text[range]` with a marker for each value that `is_wanted`. The rest of `text` is context.
    pub fn replace(
        &mut self,
        text: &[u8],
        syntax: Syntax,
        range: Range<usize>,
        is_wanted: impl Fn(&Claim) -> bool,
    ) -> Replaced {
        let mut bytes = Vec::with_capacity(range.len());
        let mut done = range.start;
        for MaskedSpan { span, new, .. } in self.spans_to_mask(text, syntax, range.start, is_wanted) {
            if span.end > range.start && span.start < range.end {
                bytes.extend_from_slice(&text[done..span.start.max(done)]);
                bytes.extend_from_slice(&new);
                done = span.end;
            }
        }
        let end = range.end.max(done);
        bytes.extend_from_slice(&text[done..end]);
        Replaced { bytes, end }
    }

    /// What [`Self::replace`] changes, in order. The text before `start` is context.
    pub fn spans_to_mask(
        &mut self,
        text: &[u8],
        syntax: Syntax,
        start: usize,
        is_wanted: impl Fn(&Claim) -> bool,
    ) -> Vec<MaskedSpan> {
        let mut layers = std::mem::take(&mut *locked(&self.layers));
        layers.peel(text, syntax);
        let mut rules = BTreeMap::new();
        let mut marked = Vec::new();
        for (rule, id, spot) in self.copies_to_replace(&layers, start, is_wanted) {
            rules.entry(spot.span.start).or_insert(rule);
            let number = id.map(|id| usize::from(id) as u64 + 1);
            marked.push((Marker::new(&self.detector.rules()[rule].id, number), spot));
        }
        let mut spans = Vec::new();
        for (span, new) in replacements(&mut layers, text, &marked, true) {
            // It belongs to the last copy that has begun by its end.
            if let Some((_, &rule)) = rules.range(..span.end).next_back().or(rules.first_key_value()) {
                spans.push(MaskedSpan { span, new, rule });
            }
        }
        *locked(&self.layers) = layers;
        spans
    }

    /// The values that it has learned.
    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.learned.iter().map(|learned| &learned.claim)
    }

    /// The copies that end after the offset `start`, each with its rule and its value's number.
    fn copies_to_replace(
        &mut self,
        layers: &Layers,
        start: usize,
        is_wanted: impl Fn(&Claim) -> bool,
    ) -> Vec<(RuleId, Option<ValueId>, Spot)> {
        let mut copies = Vec::new();
        for found in self.detector.scan(layers).into_iter().filter(|found| is_wanted(&found.claim)) {
            if self.learned.len() < MAX_REMEMBERED {
                self.learn(&found.claim, &[]);
            }
            let id = self.ids.get(&found.claim.needle.value).copied();
            copies.extend(found.spots().map(|spot| (found.claim.rule, id, spot.clone())));
        }
        let hits = self.known().find(layers);
        // What comes before `start` was counted when it passed.
        for hit in hits.iter().filter(|hit| !hit.is_echo && hit.spot.span.end > start) {
            self.learned[hit.value].claim.uses.count(hit.naming);
        }
        for hit in hits {
            let claim = &self.learned[hit.value].claim;
            if self.detector.is_huntable(claim) && is_wanted(claim) {
                copies.push((claim.rule, Some(hit.value), hit.spot));
            }
        }
        for (id, learned) in self.learned.iter_enumerated() {
            let claim = &learned.claim;
            if claim.is_requested && !self.detector.is_huntable(claim) && is_wanted(claim) {
                copies.extend(
                    lone_copies(layers, claim.value()).into_iter().map(|spot| (claim.rule, Some(id), spot)),
                );
            }
        }
        copies.retain(|(.., spot)| spot.span.end > start);
        copies
    }
}

/// Replaces each spot by its marker. If `may_resize`, a copy that is not encoded gets the whole marker.
pub fn replacements(
    layers: &mut Layers,
    text: &[u8],
    marked: &[(Marker, Spot)],
    may_resize: bool,
) -> Vec<Replacement> {
    if marked.is_empty() {
        return Vec::new();
    }
    let mut bytes = text.to_vec();
    let mut markers = FxHashMap::default();
    for (marker, spot) in marked {
        markers.extend(marker.stamp(layers, &mut bytes, spot).into_iter().map(|span| (span, marker)));
    }
    let mut replacements = Vec::new();
    for span in union(markers.keys().cloned().collect()) {
        let new = match markers.get(&span) {
            Some(marker) if may_resize && bytes[span.clone()] == marker.fitted(span.len()) => {
                marker.whole().into_bytes()
            }
            _ => bytes[span.clone()].to_vec(),
        };
        replacements.push((span, new));
    }
    replacements
}
