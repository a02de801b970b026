//! Finds known values wherever they are repeated: whole, cut short, lower-cased or broken over lines.
//!
//! Six-byte samples of each value go into a Bloom filter, and the text is sampled every seventh byte,
//! so the cost of a pass does not depend on how many values are hunted.

use std::ops::Range;

use bstr::ByteSlice;
use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{Pieces, Spot, looks};
use crate::decode::runs::widen;
use crate::decode::{EDGE, Focus, Layers, is_base64, is_plain};
use crate::finding::Secret;

const GRAM: usize = 6;
const TEXT_STRIDE: usize = 7;
/// Coprime with `TEXT_STRIDE`, so that the two sets of samples meet in any long enough stretch.
const VALUE_STRIDE: usize = 2;
/// The shortest value that the samples are sure to find.
const MIN_SAMPLED: usize = GRAM + TEXT_STRIDE - 1;
/// The shortest stretch from the middle of a value that counts as a copy, and is sure to be found.
const MIN_FRAGMENT: usize = GRAM + TEXT_STRIDE * VALUE_STRIDE - 1;
/// The shortest start of a value that counts as a copy, beyond its fixed prefix.
const MIN_START: usize = 12;
/// Room between two lines of a value for a line number, a file name or indentation.
const MAX_GAP: usize = 160;
/// How much of the next line must match for a value to go on there.
const RESUMPTION: usize = 8;

/// A value to hunt.
#[derive(Debug, Clone)]
pub struct Needle {
    pub value: Secret,
    /// How much of its start it shares with every value of its kind. That part alone is no copy.
    pub fixed: usize,
}

#[derive(Debug, Clone)]
pub struct Sighting {
    pub needle: usize,
    pub spot: Spot,
}

struct Sample {
    hash: u32,
    needle: u32,
    offset: u32,
}

pub struct Hunter {
    needles: Vec<Needle>,
    /// Whether a piece of each needle is still recognisably that needle. A passphrase's words are not.
    divisible: Vec<bool>,
    filter: Vec<u64>,
    /// In order of their hashes, and where those of each hash start.
    samples: Vec<Sample>,
    starts: FxHashMap<u32, u32>,
    /// The needles too short to sample, by their spellings, and a search for those.
    short: FxHashMap<Vec<u8>, usize>,
    short_search: Option<Prefilter>,
    /// Whether each needle, unless it is encoded, can be told from a block's raw bytes.
    shows_raw: bool,
}

/// A stretch of a needle that has been followed through the text.
struct Trail {
    needle: usize,
    pieces: Pieces,
    covers: Range<usize>,
}

/// Of the first `GRAM` bytes, in any case.
#[inline(always)]
fn hash(bytes: &[u8; 8]) -> u64 {
    ((u64::from_le_bytes(*bytes) | 0x2020_2020_2020_2020) << (64 - 8 * GRAM))
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn hash_near_end(gram: &[u8]) -> u64 {
    hash(&std::array::from_fn(|index| gram.get(index).copied().unwrap_or(0)))
}

/// The filter's word for a hash, and its bits in that word. Looking those up is quicker than shifting.
#[inline(always)]
fn slot(hash: u64, words: usize) -> (usize, u64) {
    const BITS: [u64; 1024] = {
        let mut bits = [0; 1024];
        let mut index = 0;
        while index < bits.len() {
            let mixed = (index as u64 + 1).wrapping_mul(0xD6E8_FEB8_6659_FD93);
            let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
            bits[index] = 1 << (mixed >> 58)
                | 1 << (mixed >> 52 & 63)
                | 1 << (mixed >> 46 & 63)
                | 1 << (mixed >> 40 & 63);
            index += 1;
        }
        bits
    };
    ((hash >> 35) as usize & (words - 1), BITS[(hash >> 54) as usize])
}

impl Hunter {
    pub fn new(mut needles: Vec<Needle>) -> Self {
        let (mut samples, mut hashes, mut short, mut divisible) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, needle) in needles.iter_mut().enumerate() {
            let value = needle.value.expose();
            needle.fixed = needle.fixed.min(value.len().saturating_sub(MIN_START));
            divisible.push(looks::wordiness(&value[needle.fixed..]) <= 55);
            if value.len() < MIN_SAMPLED {
                short.extend([(value.to_vec(), index), (value.to_ascii_lowercase(), index)]);
                continue;
            }
            for (offset, gram) in value.windows(GRAM).enumerate().skip(needle.fixed) {
                let distance = offset - needle.fixed;
                if distance < TEXT_STRIDE || divisible[index] && distance.is_multiple_of(VALUE_STRIDE) {
                    let hash = hash_near_end(gram);
                    hashes.push(hash);
                    samples.push(Sample {
                        hash: (hash >> 32) as u32,
                        needle: index as u32,
                        offset: offset as u32,
                    });
                }
            }
        }
        samples.sort_by_key(|sample| sample.hash);
        let starts =
            samples.iter().enumerate().rev().map(|(index, sample)| (sample.hash, index as u32)).collect();
        let mut filter = vec![0; (samples.len() / 3).next_power_of_two().clamp(512, 1 << 18)];
        for hash in hashes {
            let (word, bits) = slot(hash, filter.len());
            filter[word] |= bits;
        }
        short.sort_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len()));
        short.dedup();
        let spellings: Vec<&[u8]> = short.iter().map(|(spelling, _)| &**spelling).collect();
        let short_search = Prefilter::new(MatchKind::LeftmostFirst, &spellings);
        let shows_raw = needles.iter().zip(&divisible).all(|(needle, &divisible)| {
            let value = needle.value.expose();
            let unsampled = if divisible { needle.fixed } else { value.len() };
            unsampled <= Focus::REACH && value.iter().all(|&byte| is_plain(byte))
        });
        Self {
            needles,
            divisible,
            filter,
            samples,
            starts,
            short: short.into_iter().rev().collect(),
            short_search,
            shows_raw,
        }
    }

    /// Adds to `focus` wherever the raw bytes of a block may hold a copy. `None`: they cannot tell.
    pub fn narrow(&self, block: &[u8], mut focus: Focus) -> Option<Focus> {
        self.shows_raw.then_some(())?;
        let seeds = self.seeds(block).into_iter().filter(|&(_, hash)| self.samples_of(hash).next().is_some());
        seeds.map(|(at, _)| at..at).chain(self.short_matches(block)).for_each(|found| focus.mark(found));
        Some(focus)
    }

    fn samples_of(&self, hash: u32) -> impl Iterator<Item = &Sample> {
        let first = self.starts.get(&hash).map_or(self.samples.len(), |&first| first as usize);
        self.samples[first..].iter().take_while(move |sample| sample.hash == hash)
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Every copy in every layer, in the order of the block. A copy that lies within another is left out.
    pub fn scan(&self, layers: &Layers) -> Vec<Sighting> {
        let mut sightings = Vec::new();
        for (depth, text) in layers.texts().filter(|_| !self.is_empty()) {
            let trails = self.outermost(self.trails(text));
            sightings.extend(trails.into_iter().map(|trail| Sighting {
                needle: trail.needle,
                spot: Spot::new(layers, depth, trail.pieces),
            }));
        }
        // The same bytes are seen in several layers. The deepest knows best where the value ends.
        sightings.sort_by_key(|seen| {
            (seen.needle, seen.spot.span.start, std::cmp::Reverse((seen.spot.span.end, seen.spot.depth)))
        });
        sightings
            .dedup_by(|seen, kept| seen.needle == kept.needle && seen.spot.span.end <= kept.spot.span.end);
        sightings.sort_by_key(|seen| (seen.spot.span.start, seen.needle));
        sightings
    }

    /// The longer needle of which the one at `index` is only a cut or lower-cased copy.
    pub fn source_of(&self, index: usize) -> Option<usize> {
        let value = self.needles[index].value.expose();
        let is_fuller =
            |other: &[u8]| other.len() > value.len() || other.len() == value.len() && other < value;
        let covering = self
            .trails(value)
            .into_iter()
            .filter(|trail| trail.covers.len() == value.len() && value.len() > MIN_FRAGMENT - 4);
        let fuller =
            covering.map(|trail| trail.needle).filter(|&other| is_fuller(self.needles[other].value.expose()));
        fuller.max_by_key(|&other| (self.needles[other].value.expose().len(), std::cmp::Reverse(other)))
    }

    fn trails(&self, text: &[u8]) -> Vec<Trail> {
        let mut trails = self.short_trails(text);
        // Where each needle was last followed to, so that one copy is followed once.
        let mut followed: Vec<(u32, usize)> = Vec::new();
        for (at, hash) in self.seeds(text) {
            followed.retain(|&(_, end)| end >= at + GRAM);
            for sample in self.samples_of(hash) {
                if followed.iter().any(|&(needle, _)| needle == sample.needle) {
                    continue;
                }
                let Some(trail) = self.follow(text, at, sample) else { continue };
                if self.is_copy(text, &trail) {
                    followed.push((sample.needle, trail.pieces[trail.pieces.len() - 1].end));
                    trails.push(trail);
                }
            }
        }
        trails
    }

    fn seeds(&self, text: &[u8]) -> Vec<(usize, u32)> {
        let (mut seeds, filter) = (Vec::new(), self.filter.as_slice());
        let mut probe = |at: usize, hash: u64| {
            let (word, bits) = slot(hash, filter.len());
            if filter[word] & bits == bits {
                seeds.push((at, (hash >> 32) as u32));
            }
        };
        let mut at = 0;
        while let Some(bytes) = text[at..].first_chunk::<{ 8 * TEXT_STRIDE + 1 }>() {
            for step in (0..8).map(|step| step * TEXT_STRIDE) {
                probe(at + step, bytes[step..].first_chunk().map_or(0, hash));
            }
            at += 8 * TEXT_STRIDE;
        }
        (at..(text.len() + 1).saturating_sub(GRAM))
            .step_by(TEXT_STRIDE)
            .for_each(|at| probe(at, hash_near_end(&text[at..])));
        seeds
    }

    fn short_matches(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let after =
            move |at: usize| Some(self.short_search.as_ref()?.find(text, (at..text.len()).into())?.range());
        std::iter::successors(after(0), move |last| after(last.end))
    }

    /// A short value counts only as a word of its own, outside base64.
    fn short_trails(&self, text: &[u8]) -> Vec<Trail> {
        let alone = |found: &Range<usize>| {
            let blob = widen(text, found.clone(), 40, is_base64);
            let in_blob = blob.len() > 60 && looks::is_random(&text[blob]);
            !(in_blob || splits_word(text, found.start) || splits_word(text, found.end))
        };
        let trail = |found: Range<usize>| {
            Some(Trail {
                needle: *self.short.get(&text[found.clone()])?,
                covers: 0..found.len(),
                pieces: smallvec![found],
            })
        };
        self.short_matches(text).filter(alone).filter_map(trail).collect()
    }

    fn follow(&self, text: &[u8], at: usize, sample: &Sample) -> Option<Trail> {
        let (needle, offset) = (sample.needle as usize, sample.offset as usize);
        let value = self.needles[needle].value.expose();
        let same = |(seen, wanted): &(&u8, &u8)| *seen == *wanted || **seen == wanted.to_ascii_lowercase();
        let ahead =
            |at: usize, offset: usize| text[at..].iter().zip(&value[offset..]).take_while(same).count();
        let behind = |at: usize, offset: usize| {
            text[..at].iter().rev().zip(value[..offset].iter().rev()).take_while(same).count()
        };

        let (back, forth) = (behind(at, offset), ahead(at, offset));
        if forth < GRAM {
            return None;
        }
        let mut trail =
            Trail { needle, pieces: smallvec![at - back..at + forth], covers: offset - back..offset + forth };
        // A few bytes may match by chance, so they must be right across the line break.
        let reach = |len: usize| if len < 4 { 12 } else { MAX_GAP };
        while self.divisible[needle] && trail.covers.end < value.len() {
            let (end, next) = (
                trail.pieces[trail.pieces.len() - 1].end,
                &value[trail.covers.end..value.len().min(trail.covers.end + RESUMPTION)],
            );
            let gap = text[end..text.len().min(end + reach(next.len()))]
                .find(next)
                .filter(|&gap| is_line_break(&text[end..end + gap]));
            let Some(start) = gap.map(|gap| end + gap) else { break };
            let len = ahead(start, trail.covers.end);
            trail.pieces.push(start..start + len);
            trail.covers.end += len;
        }
        while self.divisible[needle] && trail.covers.start > 0 {
            let (start, previous) = (
                trail.pieces[0].start,
                &value[trail.covers.start.saturating_sub(RESUMPTION)..trail.covers.start],
            );
            let from = start.saturating_sub(reach(previous.len()));
            let end = text[from..start].rfind(previous).map(|found| from + found + previous.len());
            let Some(end) = end.filter(|&end| is_line_break(&text[end..start])) else { break };
            let len = behind(end, trail.covers.start);
            trail.pieces.insert(0, end - len..end);
            trail.covers.start -= len;
        }
        Some(trail)
    }

    fn is_copy(&self, text: &[u8], trail: &Trail) -> bool {
        let Needle { value, fixed } = &self.needles[trail.needle];
        let (value, covers) = (value.expose(), &trail.covers);
        let (start, end) = (trail.pieces[0].start, trail.pieces[trail.pieces.len() - 1].end);
        // Either exactly as written, or all in lower case as a search index keeps it.
        let seen = || trail.pieces.iter().flat_map(|piece| &text[piece.clone()]);
        if !seen().eq(&value[covers.clone()]) && seen().any(u8::is_ascii_uppercase) {
            return false;
        }
        if covers.len() == value.len() {
            return true;
        }
        // Text that goes on differently is another value that happens to share this stretch.
        let ends_cleanly = (covers.start == 0 || !splits_word(text, start))
            && (covers.end == value.len() || !splits_word(text, end));
        let mid_character = |at: usize| text.get(at).is_some_and(|byte| byte & 0xC0 == 0x80);
        let own = covers.end.saturating_sub(covers.start.max(*fixed));
        let long_enough = if self.divisible[trail.needle] {
            // A random value may still have a word in it, and that word alone is no copy.
            own >= if covers.start <= *fixed { MIN_START } else { MIN_FRAGMENT }
                && !looks::is_wordy(&value[covers.end - own..covers.end])
        } else {
            covers.start == 0
                && own >= MIN_START
                && (text[end..].starts_with(b"...") || text[end..].starts_with("…".as_bytes()))
        };
        long_enough && ends_cleanly && !mid_character(start) && !mid_character(end)
    }

    fn outermost(&self, mut trails: Vec<Trail>) -> Vec<Trail> {
        let is_partial = |trail: &Trail| trail.covers.len() < self.needles[trail.needle].value.expose().len();
        trails.sort_by_key(|trail| {
            (trail.pieces[0].start, std::cmp::Reverse(trail.covers.len()), is_partial(trail), trail.needle)
        });
        trails.dedup_by(|trail, kept| {
            trail.pieces.iter().all(|piece| {
                kept.pieces.iter().any(|outer| outer.start <= piece.start && piece.end <= outer.end)
            })
        });
        trails
    }
}

fn splits_word(text: &[u8], at: usize) -> bool {
    match (&text[..at], text.get(at)) {
        ([.., b'\\', b'n' | b'r' | b't'] | [.., b' ', b'-', b'p'], _) => false,
        ([.., before], Some(after)) => before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric(),
        _ => false,
    }
}

fn is_line_break(gap: &[u8]) -> bool {
    matches!(gap, [b'\n' | b'\r' | b' ' | b'"' | b'\'' | b'\\' | EDGE, ..])
}
