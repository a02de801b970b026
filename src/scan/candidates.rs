//! The distinct values after the first pass: what each is, where it came from, and which are only pieces of others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use typed_index_collections::TiVec;

use super::tally::{Location, Tally};
use super::value::{Candidate, RememberedValue, Source};
use crate::detect::{Claim, Detector, Hunter};
use crate::model::{Class, Diagnostic, Secret, ValueId};
use crate::transcript::policy::WritePolicy;

/// How many distinct values are listed, of personal data and of secrets.
const MAX_PERSONAL: usize = 10_000;
const MAX_SECRETS: usize = 100_000;
/// A piece of a piece is still a piece, but no real chain is longer than this.
const MAX_CHAIN: usize = 8;

#[derive(Default)]
pub struct Candidates {
    /// Secrets, then personal data.
    by_class: [BTreeMap<Secret, Box<Candidate>>; 2],
    overflowed: [bool; 2],
}

impl Candidate {
    fn bytes(&self) -> &[u8] {
        self.claim.value()
    }

    /// It would be known even if no transcript named it.
    fn is_supplied(&self) -> bool {
        !self.sources.is_empty() || self.claim.is_asked()
    }

    fn is_only_residue(&self) -> bool {
        !self.is_supplied() && self.given.counts().iter().all(|count| count.policy == WritePolicy::Residue)
    }
}

impl Candidates {
    pub fn add(&mut self, detector: &Detector, claim: Claim, source: Option<Source>, copy: Option<Location>) {
        let class = detector.rule_of(&claim).class;
        let candidates = &mut self.by_class[class as usize];
        let candidate = candidates.entry(claim.needle.value.clone()).or_insert_with(|| {
            Box::new(Candidate {
                claim: claim.clone(),
                sources: BTreeSet::new(),
                aliases: Vec::new(),
                given: Tally::default(),
            })
        });
        merge(detector, &mut candidate.claim, claim);
        candidate.sources.extend(source);
        if let Some(copy) = copy {
            candidate.given.add(copy);
        }
        // Dropping the greatest keeps the same ones whatever the order of the scan.
        if candidates.len() > if class == Class::Pii { MAX_PERSONAL } else { MAX_SECRETS } {
            candidates.pop_last();
            self.overflowed[class as usize] = true;
        }
    }

    pub fn add_known(&mut self, detector: &Detector, known: &RememberedValue) {
        self.add(detector, known.claim.clone(), None, None);
        let class = detector.rule_of(&known.claim).class;
        if let Some(candidate) = self.by_class[class as usize].get_mut(&known.claim.needle.value) {
            candidate.sources.extend(known.sources.iter().cloned());
            candidate.aliases.clone_from(&known.aliases);
        }
    }

    pub fn has_overflowed(&self, class: Class) -> bool {
        self.overflowed[class as usize]
    }

    /// Says so, of `place`, if there were too many values to list.
    pub fn overflows(&self, place: &Path) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        if self.has_overflowed(Class::Secret) {
            diagnostics.push(Diagnostic::unread(
                place,
                format!("more than {MAX_SECRETS} distinct secrets: the rest are not listed"),
            ));
        }
        if self.has_overflowed(Class::Pii) {
            let reason = format!(
                "more than {MAX_PERSONAL} distinct pieces of personal data: the rest are not listed, and `redact --pii` still reaches them"
            );
            diagnostics.push(Diagnostic::note(place, reason));
        }
        diagnostics
    }

    /// The values, with each piece of a value folded into the whole.
    pub fn settle(self, detector: &Detector) -> TiVec<ValueId, Candidate> {
        let mut values: Vec<Candidate> =
            self.by_class.into_iter().flat_map(BTreeMap::into_values).map(|it| *it).collect();
        let wholes = wholes(detector, &values);
        for (index, &whole) in wholes.iter().enumerate() {
            let whole = std::iter::successors(whole, |&whole| wholes[whole]).take(MAX_CHAIN).last();
            if let Some(whole) = whole
                && !values[index].is_only_residue()
                && values[whole].aliases.iter().all(|alias| alias.value.expose() != values[index].bytes())
            {
                let alias = values[index].claim.needle.clone();
                values[whole].aliases.push(alias);
            }
        }
        values.into_iter().zip(wholes).filter(|(_, whole)| whole.is_none()).map(|(value, _)| value).collect()
    }
}

/// The most specific rule wins. Ties are broken by content, never by which thread came first.
fn merge(detector: &Detector, known: &mut Claim, new: Claim) {
    let merit = |claim: &Claim| {
        let is_recognised = !detector.is_only_supplied(claim);
        (is_recognised, detector.rank(claim.rule, claim.prefix), Reverse(claim.rule), claim.armoured.clone())
    };
    // A value that the user has asked for keeps its own rule, and is still hunted as they asked.
    let asked =
        [&*known, &new].into_iter().find(|claim| claim.needle.is_asked).map(|claim| claim.needle.clone());
    let name = known.name.take().into_iter().chain(new.name.clone()).min();
    let identifier = known
        .identifier
        .take()
        .into_iter()
        .chain(new.identifier.clone())
        .min_by_key(|needle| needle.value.clone());
    let merged = Claim {
        name,
        identifier,
        facts: known.facts.clone().merged(new.facts.clone()),
        confidence: known.confidence.max(new.confidence),
        evidence: known.evidence.max(new.evidence),
        is_literal: known.is_literal || new.is_literal,
        is_requested: known.is_requested || new.is_requested,
        uses: known.uses.merged(new.uses),
        ..if merit(&new) > merit(known) { new } else { known.clone() }
    };
    let needle = asked.unwrap_or_else(|| merged.needle.clone());
    *known = Claim { needle, ..merged };
}

/// For each value, the other one of which it is only a piece, a garbled remnant or the identifier.
fn wholes(detector: &Detector, values: &[Candidate]) -> Vec<Option<usize>> {
    let hunted: Vec<usize> =
        (0..values.len()).filter(|&index| detector.is_huntable(&values[index].claim)).collect();
    let mut wholes = vec![None; values.len()];
    let rank = |value: &Candidate| detector.rank(value.claim.rule, 0);

    let sound: Vec<usize> =
        hunted.iter().copied().filter(|&index| !values[index].is_only_residue()).collect();
    for &index in hunted.iter().filter(|&&index| values[index].is_only_residue()) {
        // A page may end inside a value, and the next column follows it without a break.
        let remnant = values[index].bytes();
        let at = sound.partition_point(|&other| values[other].bytes() < remnant);
        let related = |other: &&usize| {
            values[**other].bytes().starts_with(remnant) || remnant.starts_with(values[**other].bytes())
        };
        wholes[index] = sound[at.saturating_sub(1)..].iter().take(2).find(related).copied();
    }

    let hunted: Vec<usize> = hunted.into_iter().filter(|&index| wholes[index].is_none()).collect();
    let hunter = Hunter::new(hunted.iter().map(|&index| values[index].claim.needle.clone()).collect());
    for (needle, &index) in hunted.iter().enumerate().filter(|(_, index)| !values[**index].is_supplied()) {
        let whole = hunter.source_of(needle).map(|whole| hunted[whole]);
        // A whole that turned out to be a name would take its pieces out of the hunt with it.
        wholes[index] = whole
            .filter(|&whole| !values[whole].claim.could_be_name())
            .filter(|&whole| rank(&values[whole]) >= rank(&values[index]) || values[index].claim.prefix == 0);
    }

    let identifiers = values
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(index, value)| Some((&value.claim.identifier.as_ref()?.value, index)));
    let identifiers: BTreeMap<&Secret, usize> = identifiers.collect();
    for (index, value) in values.iter().enumerate() {
        wholes[index] = wholes[index].or(identifiers.get(&value.claim.needle.value).copied());
    }
    wholes
}
