//! Judges a variable that stands where secrets are kept: in a `.env` file, or among an agent's credentials.

use super::claim::{Claim, Evidence};
use super::detector::{Detector, Supplied};
use super::heuristics::{Holds, appearance, identifiers, names};
use super::matching::{self, Match};
use super::rules::Specificity;
use crate::decode::{Layers, Syntax};
use crate::model::{Class, Confidence};

/// Under a name that says nothing, a shorter random value is too often an id.
const MIN_UNNAMED: usize = 12;

impl Detector {
    /// The secrets in the variable's value.
    pub fn in_variable(&self, name: &str, value: &[u8]) -> Vec<Claim> {
        let line = [name.as_bytes(), b"=", value].concat();
        let mut layers = Layers::default();
        layers.peel(&line, Syntax::Text);

        // The value may have a shape, or hold a secret as a URL does. If not, it is judged whole.
        let matches = self.best_matches(&layers);
        let is_public = matches.iter().any(|(_, found)| found.is_public);
        let mut claims: Vec<Claim> =
            self.findings(&layers, matches).into_iter().map(|finding| finding.claim).collect();
        claims.retain(|claim| {
            let rule = self.rule_of(claim);
            rule.class == Class::Secret
                && (rule.specificity > Specificity::Generic || claim.name.as_deref() != Some(name))
        });
        if claims.is_empty() && !is_public {
            claims.extend(self.whole_value(&line, name.len()));
        }
        for claim in &mut claims {
            claim.name = Some(name.into());
            claim.evidence = claim.evidence.max(Evidence::Kept);
        }
        claims
    }

    /// `line` is `name=value`, with the sign at `tie`.
    fn whole_value(&self, line: &[u8], tie: usize) -> Option<Claim> {
        let (name, value) = (&line[..tie], &line[tie + 1..]);
        match matching::named(self.index(), self.rules(), line, 0..tie, tie + 1..line.len()) {
            // In such a place the name is evidence enough.
            Some(found) => {
                let confidence = found.confidence.max(Confidence::Medium);
                Some(self.claim(line, value, &Match { confidence, ..found }))
            }
            None if is_secret_by_looks(name, value) => self.supplied(Supplied::ByItsPlace, value),
            None => None,
        }
    }
}

fn is_secret_by_looks(name: &[u8], value: &[u8]) -> bool {
    if names::is_harmless(name)
        || appearance::is_reference(value)
        || appearance::is_placeholder(value)
        || appearance::is_filler(value)
    {
        return false;
    }
    if value.contains(&b' ') {
        return names::classify(name) == Some(Holds::Secret);
    }
    let is_id = if names::hints_at_secret(name) {
        identifiers::is_resource_id(value)
            || identifiers::is_host(value)
            || identifiers::is_file_or_path(value)
    } else {
        identifiers::identifies_something(value)
    };
    value.len() >= MIN_UNNAMED && appearance::is_random(value) && !names::names_an_id(name) && !is_id
}
