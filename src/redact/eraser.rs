//! Finds the copies of the chosen values in a block.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::container::Block;
use crate::decode::Layers;
use crate::detect::requests::lone_copies;
use crate::detect::{Claim, Detector, Finding, Hit, KnownValues, Marker, Rule, Spot};
use crate::model::{Class, FileId, RuleId, Secret, ValueId};
use crate::scan::Scan;
use crate::transcript;
use crate::triage::AllowedValues;

/// What a copy is a copy of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CopyOf {
    Value(ValueId),
    /// Personal data past the limit of what is listed, which is known only by its rule.
    Unlisted(RuleId),
}

impl CopyOf {
    /// The value, if it is a listed one.
    pub fn value(self) -> Option<ValueId> {
        match self {
            Self::Value(value) => Some(value),
            Self::Unlisted(_) => None,
        }
    }
}

/// One copy in a block that is to be overwritten.
pub struct Erasure {
    pub of: CopyOf,
    pub spot: Spot,
    /// The other half of a pair, or the same bytes in another layer: to be overwritten, but not counted.
    pub is_echo: bool,
    /// A rule recognises it by itself.
    pub is_given: bool,
}

/// The search for the values that the user has chosen to remove.
pub struct Eraser {
    detector: Arc<Detector>,
    pub scan: Arc<Scan>,
    pub chosen: Vec<ValueId>,
    /// The values of which only the given copies are overwritten.
    pub doubted: BTreeSet<ValueId>,
    known: KnownValues,
    /// The chosen values for which the rules are run again, and the files where the rules found them.
    by_rule: FxHashMap<Secret, ValueId>,
    rule_files: FxHashSet<FileId>,
    /// Set if personal data that is in no list goes too, unless this allows it.
    unlisted: Option<AllowedValues>,
}

impl Eraser {
    pub fn new(detector: Arc<Detector>, scan: Arc<Scan>, chosen: Vec<ValueId>) -> Self {
        let values = chosen.iter().map(|&id| (id, &scan.values[id]));
        let hunted = values.clone().filter(|(_, value)| detector.is_huntable(&value.claim));
        let known = KnownValues::new(hunted.map(|(id, value)| (id, &value.claim, &*value.aliases)));
        // The hunt alone will do for a token of copies are all whole, and that is the usual case.
        let needing_rules =
            values.filter(|(_, value)| !value.is_hunted || value.is_guess() || value.has_bare_bytes());
        let rule_files =
            needing_rules.clone().flat_map(|(_, value)| &value.given).map(|count| count.file).collect();
        let by_rule = needing_rules.map(|(id, value)| (value.claim.needle.value.clone(), id)).collect();
        Self { detector, scan, chosen, doubted: BTreeSet::new(), known, by_rule, rule_files, unlisted: None }
    }

    /// Also removes the personal data that there was too much of to list.
    pub fn reach_unlisted(&mut self, allowed: &AllowedValues) {
        self.unlisted = self.scan.has_unlisted_pii.then(|| allowed.clone());
    }

    pub fn reaches_unlisted(&self) -> bool {
        self.unlisted.is_some()
    }

    pub fn rule(&self, rule: RuleId) -> &Rule {
        &self.detector.rules()[rule]
    }

    pub fn marker(&self, of: CopyOf, number: Option<u64>) -> Marker {
        let rule = match of {
            CopyOf::Value(value) => self.scan.values[value].claim.rule,
            CopyOf::Unlisted(rule) => rule,
        };
        Marker::new(&self.detector.rules()[rule].id, number)
    }

    /// In the order of the block.
    pub fn hits(&self, file: FileId, block: &Block<'_>, layers: &Layers) -> Vec<Erasure> {
        let mut hits = Vec::new();
        for Hit { value, spot, is_echo, .. } in self.known.find(layers) {
            let is_given = !self.by_rule.contains_key(&self.scan.values[value].claim.needle.value);
            hits.push(Erasure { of: CopyOf::Value(value), spot, is_echo, is_given });
        }
        if self.reaches_unlisted() || self.rule_files.contains(&file) {
            let file = &self.scan.inventory.files[file];
            self.add_given(&mut hits, transcript::findings(&self.detector, file, block, layers));
        }
        hits
    }

    /// The ordinary passwords that were asked for, in a text that is taken out of its conversation.
    pub fn lone_answers(&self, layers: &Layers) -> Vec<Erasure> {
        let mut answers = Vec::new();
        for &id in &self.chosen {
            let value = &self.scan.values[id];
            if value.claim.is_requested && !value.is_hunted {
                let spots = lone_copies(layers, value.bytes()).into_iter();
                answers.extend(spots.map(|spot| Erasure {
                    of: CopyOf::Value(id),
                    spot,
                    is_echo: false,
                    is_given: true,
                }));
            }
        }
        answers
    }

    /// Marks those of the hunted `hits` that a rule finds too, and adds the copies that only a rule finds.
    fn add_given(&self, hits: &mut Vec<Erasure>, findings: Vec<Finding>) {
        let hunted = hits.len();
        for found in findings {
            let Some(of) = self.copy_of(&found.claim) else { continue };
            let span = &found.spot.span;
            let before_end = hits[..hunted].partition_point(|hit| hit.spot.span.start < span.end);
            let overlapping =
                hits[..before_end].iter_mut().rev().take_while(|hit| hit.spot.span.end > span.start);
            let mut is_hunted = false;
            for hit in overlapping.filter(|hit| hit.of == of) {
                hit.is_given = true;
                is_hunted = true;
            }
            if !is_hunted {
                let hit = |spot, is_echo| Erasure { of, spot, is_echo, is_given: true };
                hits.push(hit(found.spot, false));
                hits.extend(found.identifier_spot.map(|spot| hit(spot, true)));
            }
        }
        hits.sort_by_key(|hit| hit.spot.span.start);
    }

    /// `None` if what a rule has found is to stay.
    fn copy_of(&self, claim: &Claim) -> Option<CopyOf> {
        if let Some(&value) = self.by_rule.get(&claim.needle.value) {
            return Some(CopyOf::Value(value));
        }
        let is_wanted = self.detector.rule_of(claim).class == Class::Pii
            && self.unlisted.as_ref()?.is_worth_masking(claim);
        is_wanted.then_some(CopyOf::Unlisted(claim.rule))
    }
}
