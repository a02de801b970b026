//! Finds known values wherever they are repeated: whole, cut short, lower-cased or broken over lines.
//!
//! `samples` finds six bytes of the text that some value has too. From there a `trail` follows the value in both
//! directions, across line breaks, and its `needle` decides whether what was covered is enough to be a copy.
//! A `short` value is found whole. `spellings` gives the forms in which other programs write a value, and `raw` says which parts of a block to decode.

mod needle;
mod patterns;
mod pieces;
mod raw;
mod samples;
mod short;
mod spellings;
mod trail;

use std::cmp::Reverse;
use std::sync::OnceLock;

use smallvec::smallvec;

use super::spot::Spot;
use crate::decode::{Layers, Regions};
use needle::Target;
pub use needle::{MIN_UNMISTAKABLE, Needle};
use patterns::Patterns;
pub use pieces::end_of_literal;
use raw::RawSearch;
pub use samples::GRAM;
use samples::MIN_FRAGMENT;
use trail::Trail;

/// A value that is shorter than this is no piece of another, even if it is found there.
const MIN_PIECE: usize = MIN_FRAGMENT - 3;

/// The search for a list of needles.
pub struct Hunter {
    targets: Vec<Target>,
    /// In decoded text.
    decoded: Patterns,
    /// In raw bytes. Made for the first block that is narrowed.
    raw: OnceLock<RawSearch>,
}

impl Hunter {
    pub fn new(needles: Vec<Needle>) -> Self {
        let targets: Vec<Target> = needles.into_iter().map(Target::new).collect();
        let samples = targets
            .iter()
            .enumerate()
            .flat_map(|(index, target)| target.samples(index, target.value()))
            .collect();
        let decoded = Patterns::new(samples, targets.iter().map(Target::value));
        Self { targets, decoded, raw: OnceLock::new() }
    }

    /// Adds to `regions` wherever the raw bytes of a block may hold a copy.
    pub fn narrow(&self, block: &[u8], regions: Regions) -> Regions {
        self.raw.get_or_init(|| RawSearch::new(&self.targets)).narrow(block, regions)
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// The length of the needle at `index`.
    pub fn len_of(&self, index: usize) -> usize {
        self.targets[index].value().len()
    }

    /// Every copy in every layer, with the number of its needle, in the order of the block. A copy that lies within
    /// another is left out.
    pub fn scan(&self, layers: &Layers) -> Vec<(usize, Spot)> {
        let mut copies = Vec::new();
        if self.is_empty() {
            return copies;
        }
        for (depth, text) in layers.texts() {
            let trails = self.outermost(self.trails(text));
            copies.extend(
                trails.into_iter().map(|trail| (trail.needle, Spot::new(layers, depth, trail.pieces))),
            );
        }
        // The same bytes are seen in several layers. The deepest knows best where the value ends, unless it has only
        // joined the value's line to another, which may be a mistake.
        copies.sort_by_cached_key(|(needle, spot)| {
            let is_joined = layers.is_beside_seam(spot.depth, spot.in_layer());
            (*needle, spot.span.start, Reverse(spot.span.end), is_joined, Reverse(spot.depth))
        });
        copies.dedup_by(|(needle, spot), (kept_needle, kept)| {
            needle == kept_needle && spot.span.end <= kept.span.end
        });
        copies.sort_by_key(|(needle, spot)| (spot.span.start, *needle));
        copies
    }

    /// The longer needle of which the one at `index` is only a cut or lower-cased copy.
    pub fn source_of(&self, index: usize) -> Option<usize> {
        let value = self.targets[index].value();
        if value.len() < MIN_PIECE {
            return None;
        }
        let covering = self.trails(value).into_iter().filter(|trail| trail.covers.len() == value.len());
        let others = covering.map(|trail| (trail.needle, self.targets[trail.needle].value()));
        let fuller = others
            .filter(|(_, other)| other.len() > value.len() || other.len() == value.len() && *other < value);
        fuller.max_by_key(|&(index, other)| (other.len(), Reverse(index))).map(|(index, _)| index)
    }

    fn trails(&self, text: &[u8]) -> Vec<Trail> {
        let mut trails = Vec::new();
        self.decoded.find_unsampled(text, |needle, place| {
            trails.push(Trail { needle, covers: 0..place.len(), pieces: smallvec![place] });
        });
        trails.retain(|trail| self.targets[trail.needle].is_copy(text, trail));
        // Where each needle was last followed to, so that one copy is followed once.
        let mut followed: Vec<(usize, usize)> = Vec::new();
        for (at, samples) in self.decoded.samples.seeds(text) {
            followed.retain(|&(_, end)| end >= at + GRAM);
            for sample in samples {
                let needle = sample.owner as usize;
                if followed.iter().any(|&(other, _)| other == needle) {
                    continue;
                }
                let target = &self.targets[needle];
                let Some(mut trail) =
                    Trail::through(text, at, needle, target.value(), sample.offset as usize)
                else {
                    continue;
                };
                if target.is_divisible {
                    trail.follow_across_lines(text, target.value());
                }
                if target.is_copy(text, &trail) {
                    followed.push((needle, trail.pieces[trail.pieces.len() - 1].end));
                    trails.push(trail);
                }
            }
        }
        trails
    }

    fn outermost(&self, mut trails: Vec<Trail>) -> Vec<Trail> {
        trails.sort_by_key(|trail| {
            let is_partial = trail.covers.len() < self.len_of(trail.needle);
            (trail.pieces[0].start, Reverse(trail.covers.len()), is_partial, trail.needle)
        });
        trails.dedup_by(|trail, kept| {
            trail.pieces.iter().all(|piece| {
                kept.pieces.iter().any(|outer| outer.start <= piece.start && piece.end <= outer.end)
            })
        });
        trails
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::decode::Syntax;
    use crate::model::Secret;

    const VALUE: &str = "Q7mZp2Lx9VbT4nRw8KcY3dHf";

    fn copies_in(text: &str) -> Vec<String> {
        let hunter =
            Hunter::new(vec![Needle { value: Secret::new(VALUE.as_bytes()), fixed: 0, is_asked: false }]);
        let mut layers = Layers::default();
        layers.peel(text.as_bytes(), Syntax::Text);
        hunter.scan(&layers).iter().map(|(_, spot)| spot.bytes(&layers).to_str_lossy().into()).collect()
    }

    #[test]
    fn a_copy_may_be_wrapped_cut_or_lower_cased() {
        assert_eq!(copies_in(&format!("{}\n  12 | {}", &VALUE[..14], &VALUE[14..])), [VALUE]);
        assert_eq!(copies_in(&format!("it starts {}…", &VALUE[..12])), [&VALUE[..12]]);
        assert_eq!(copies_in(&VALUE.to_lowercase()), [VALUE.to_lowercase()]);
    }

    #[test]
    fn narrowing_loses_no_copy_however_it_is_escaped() {
        let mut random = fastrand::Rng::with_seed(11);
        let letters: Vec<char> = "abcXYZ0189\"\\'$!ñп鍵".chars().collect();
        for _ in 0..300 {
            let value: String =
                (0..random.usize(5..20)).map(|_| letters[random.usize(..letters.len())]).collect();
            let hunter =
                Hunter::new(vec![Needle { value: Secret::new(value.as_bytes()), fixed: 0, is_asked: true }]);
            let mut text = format!("{0} {value} {0}", " filler".repeat(200 + random.usize(..7)));
            for _ in 0..random.usize(1..6) {
                text = serde_json::json!({ "in": text }).to_string();
                if random.bool() {
                    text = text.replace('ñ', r"\u00F1").replace('п', r"\u043f").replace('鍵', r"\u9375");
                }
            }
            let mut layers = Layers::default();
            layers.peel(text.as_bytes(), Syntax::Json);
            let mut regions = Regions::new(text.len());
            for stretch in layers.disguised() {
                regions.mark(stretch);
            }
            let regions = hunter.narrow(text.as_bytes(), regions);
            let copies = hunter.scan(&layers);
            assert!(!copies.is_empty(), "{value}");
            for (_, Spot { span, .. }) in copies {
                assert!(
                    regions.stretches().any(|it| it.start <= span.start && span.end <= it.end),
                    "{value}"
                );
            }
        }
    }

    #[test]
    fn a_short_start_or_another_value_with_the_same_start_is_no_copy() {
        assert!(
            copies_in(&VALUE[..11]).is_empty() && copies_in(&format!("{}Zz81Lm", &VALUE[..16])).is_empty()
        );
    }
}
