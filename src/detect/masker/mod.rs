//! The last step before any text leaves the program: known values go, and so does whatever a rule finds.
//!
//! A [`Masker`] learns values, and then masks in one of two ways. For a person to read, it makes [`Masked`] text. For a
//! pipe or a model, `replace` puts a [`Marker`] in each value's place and keeps the text valid.

mod marker;
mod replace;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashMap;

pub use marker::{Marker, is_key, union};
pub use replace::{Replaced, Replacement, replacements};

use super::claim::Claim;
use super::detector::Detector;
use super::heuristics::appearance;
use super::hunt::{Hunter, MIN_SAMPLED, Needle};
use super::spot::Spot;
use crate::decode::{Layers, Syntax};
use crate::model::{Class, Diagnostic, FindsSecrets, Masked, Remark, Secret, TextKind, locked};

pub struct Masker {
    detector: Arc<Detector>,
    /// In the order in which they were learned.
    known: Vec<Claim>,
    place_in_known: FxHashMap<Secret, usize>,
    /// Every spelling that is hunted, and its value's place in `known`.
    needles: Vec<(Needle, usize)>,
    hunter: OnceLock<Hunter>,
    /// The values that are too ordinary to be hunted.
    ordinary: Vec<Secret>,
    ordinary_search: OnceLock<AhoCorasick>,
    layers: Mutex<Layers>,
    /// A report names the same few paths thousands of times.
    masked_names: Mutex<FxHashMap<String, Masked>>,
}

impl Masker {
    pub fn new(detector: Arc<Detector>) -> Self {
        Self {
            detector,
            known: Vec::new(),
            place_in_known: FxHashMap::default(),
            needles: Vec::new(),
            hunter: OnceLock::new(),
            ordinary: Vec::new(),
            ordinary_search: OnceLock::new(),
            layers: Mutex::default(),
            masked_names: Mutex::default(),
        }
    }

    /// From now on the value is masked wherever it stands, also as any of its `aliases`.
    pub fn learn(&mut self, claim: &Claim, aliases: &[Needle]) {
        if self.place_in_known.contains_key(&claim.needle.value) {
            return;
        }
        let place = self.known.len();
        let is_hunted = self.detector.is_huntable(claim)
            || claim.is_name && appearance::is_distinctive(claim.value())
            || self.detector.rule_of(claim).class == Class::Pii;
        if is_hunted {
            let needles = [&claim.needle].into_iter().chain(&claim.identifier).chain(aliases);
            self.needles.extend(needles.flat_map(Needle::spellings).map(|needle| (needle, place)));
            self.hunter.take();
        }
        // The hunt passes over a short value that touches a letter, as in `-u adminSummer24`.
        if !is_hunted || claim.value().len() < MIN_SAMPLED {
            self.ordinary.push(claim.needle.value.clone());
            self.ordinary_search.take();
        }
        self.place_in_known.insert(claim.needle.value.clone(), place);
        self.known.push(claim.clone());
        locked(&self.masked_names).clear();
    }

    /// Masks a path, a name or a message.
    pub fn name(&self, text: &str) -> Masked {
        if let Some(masked) = locked(&self.masked_names).get(text) {
            return masked.clone();
        }
        let masked = Masked::of(text.as_bytes(), 0..text.len(), TextKind::Name, self);
        locked(&self.masked_names).insert(text.to_owned(), masked.clone());
        masked
    }

    pub fn path(&self, path: &Path) -> Masked {
        self.name(&path.to_string_lossy())
    }

    /// Masks the part `shown` of a piece of a conversation.
    pub fn excerpt(&self, text: &[u8], shown: Range<usize>) -> Masked {
        Masked::of(text, shown, TextKind::Excerpt, self)
    }

    pub fn remarks<'d>(&self, diagnostics: impl IntoIterator<Item = &'d Diagnostic>) -> Vec<Remark> {
        let remark = |it: &Diagnostic| Remark { path: self.name(&it.path), reason: self.name(&it.reason) };
        diagnostics.into_iter().map(remark).collect()
    }

    /// The copies of known values, each with its value's place in `known`.
    fn hunt(&self, layers: &Layers) -> Vec<(usize, Spot)> {
        let hunter =
            self.hunter.get_or_init(|| Hunter::new(self.needles.iter().map(|(it, _)| it.clone()).collect()));
        hunter.scan(layers).into_iter().map(|(needle, spot)| (self.needles[needle].1, spot)).collect()
    }
}

impl FindsSecrets for Masker {
    fn find_secrets(&self, text: &[u8], kind: TextKind) -> Vec<Range<usize>> {
        let mut layers = locked(&self.layers);
        layers.peel(text, Syntax::Text);
        let mut spans: Vec<_> = self.hunt(&layers).into_iter().map(|(_, spot)| spot.span).collect();
        for found in self.detector.scan(&layers) {
            if self.detector.rule_of(&found.claim).class == Class::Secret {
                spans.extend(found.spots().map(|spot| spot.span.clone()));
            }
        }
        if kind == TextKind::Excerpt {
            let search = self.ordinary_search.get_or_init(|| {
                AhoCorasick::new(self.ordinary.iter().map(Secret::expose))
                    .expect("the values fit in memory already")
            });
            for (depth, layer) in layers.texts() {
                spans.extend(
                    search.find_overlapping_iter(layer).map(|found| layers.source(depth, found.range())),
                );
            }
        }
        spans.sort_by_key(|span| span.start);
        spans
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::rules;

    fn masker_that_saw(text: &str) -> Masker {
        let detector = Arc::new(Detector::new(rules::built_in()));
        let mut masker = Masker::new(detector.clone());
        for found in detector.scan_text(text.as_bytes()) {
            masker.learn(&found.claim, &[]);
        }
        masker
    }

    #[test]
    fn a_short_password_goes_from_an_excerpt_and_stays_in_a_path() {
        let masker = masker_that_saw("ADMIN_PASSWORD=tiger7");
        assert_eq!(&*masker.excerpt(b"log in with tiger7 now", 0..22), "log in with [REDACTED] now");
        assert_eq!(&*masker.name("/srv/tiger7/log"), "/srv/tiger7/log");
    }

    #[test]
    fn a_value_that_is_cut_by_either_end_of_what_is_shown_goes() {
        let masker = masker_that_saw("DB_PASSWORD='correct Horse9 battery'");
        let text = b"a correct Horse9 battery z";
        assert_eq!(&*masker.excerpt(text, 0..9), "a [REDACTED]");
        assert_eq!(&*masker.excerpt(text, 10..26), "[REDACTED] z");
    }
}
