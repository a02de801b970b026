//! The last step before any text leaves the program: known values go, and so does whatever a rule finds.
//!
//! A [`Masker`] learns values, and then masks in one of two ways. For a person to read, it makes [`Masked`] text. For a
//! pipe or a model, `replace` puts a [`Marker`] in each value's place and keeps the text valid.

mod marker;
mod replace;
mod slugs;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashMap;
use typed_index_collections::TiVec;

pub use marker::{Marker, is_key, union};
pub use replace::{MaskedSpan, Replaced, Replacement, replacements};

use super::claim::Claim;
use super::detector::Detector;
use super::heuristics::appearance;
use super::hunt::{MIN_UNMISTAKABLE, Needle};
use super::known::KnownValues;
use crate::decode::{Layers, Syntax};
use crate::model::{Class, Diagnostic, FindsSecrets, Masked, Remark, Secret, TextKind, ValueId, locked};
use slugs::Slugs;

/// Takes secrets out of any text.
pub struct Masker {
    detector: Arc<Detector>,
    /// In the order in which they were learned.
    learned: TiVec<ValueId, LearnedValue>,
    ids: FxHashMap<Secret, ValueId>,
    /// Made when it is first needed after a value has been learned.
    known: OnceLock<KnownValues>,
    /// The values that are too ordinary to be searched for.
    ordinary: Vec<Secret>,
    ordinary_search: OnceLock<AhoCorasick>,
    slugs: OnceLock<Slugs>,
    layers: Mutex<Layers>,
    /// A report names the same few paths thousands of times.
    masked_names: Mutex<FxHashMap<String, Masked>>,
}

struct LearnedValue {
    claim: Claim,
    aliases: Vec<Needle>,
    is_searched_for: bool,
}

impl Masker {
    /// One that knows no value yet, and masks what the rules of `detector` find.
    pub fn new(detector: Arc<Detector>) -> Self {
        Self {
            detector,
            learned: TiVec::new(),
            ids: FxHashMap::default(),
            known: OnceLock::new(),
            ordinary: Vec::new(),
            ordinary_search: OnceLock::new(),
            slugs: OnceLock::new(),
            layers: Mutex::default(),
            masked_names: Mutex::default(),
        }
    }

    /// From now on the value is masked wherever it stands, also as any of its `aliases`.
    pub fn learn(&mut self, claim: &Claim, aliases: &[Needle]) {
        if self.ids.contains_key(&claim.needle.value) {
            return;
        }
        let is_searched_for = self.detector.is_huntable(claim)
            || claim.is_name() && appearance::is_distinctive(claim.value())
            || self.detector.rule_of(claim).class == Class::Pii;
        if is_searched_for {
            self.known.take();
            self.slugs.take();
        }
        // The search passes over a short value that touches a letter, as in `-u adminSummer24`.
        if !is_searched_for || claim.value().len() < MIN_UNMISTAKABLE {
            self.ordinary.push(claim.needle.value.clone());
            self.ordinary_search.take();
        }
        let learned = LearnedValue { claim: claim.clone(), aliases: aliases.to_vec(), is_searched_for };
        self.ids.insert(claim.needle.value.clone(), self.learned.push_and_get_key(learned));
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

    fn slugs(&self) -> &Slugs {
        self.slugs.get_or_init(|| {
            let claims = self.learned.iter().filter(|value| value.is_searched_for).map(|value| &value.claim);
            Slugs::of(claims.filter(|claim| self.detector.rule_of(claim).class == Class::Secret))
        })
    }

    fn known(&self) -> &KnownValues {
        self.known.get_or_init(|| {
            let values = self.learned.iter_enumerated().filter(|(_, value)| value.is_searched_for);
            KnownValues::new(values.map(|(id, value)| (id, &value.claim, &*value.aliases)))
        })
    }
}

impl FindsSecrets for Masker {
    fn find_secrets(&self, text: &[u8], kind: TextKind) -> Vec<Range<usize>> {
        let mut layers = locked(&self.layers);
        layers.peel(text, Syntax::Text);
        let mut spans: Vec<_> = self.known().find(&layers).into_iter().map(|hit| hit.spot.span).collect();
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
        if kind == TextKind::Name {
            spans.extend(self.slugs().find(text));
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
