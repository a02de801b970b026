//! Finds values of eight to eleven bytes, which count only whole, at a cost that does not depend on how many there are.
//!
//! The text is probed at every fifth byte, for four bytes. Wherever `Summer24` stands, one probe meets `Summ`, `umme`,
//! `mmer`, `mer2` or `er24`. A table says at which offsets some value has those bytes, and so where a value would start.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::samples::{MIN_SAMPLED, folded};
use crate::decode::lanes::ones;

pub const SHORT_LENGTHS: Range<usize> = 8..MIN_SAMPLED;
const PROBE: usize = size_of::<u32>();
const STRIDE: usize = SHORT_LENGTHS.start - PROBE + 1;
/// So many probes are tested with one branch.
const GROUP: usize = 8;
/// With thirty values, one group in fifty passes by chance.
const TABLE_BITS: u32 = 16;

/// As many bytes as every short value has.
type Start = [u8; SHORT_LENGTHS.start];

pub struct ShortValues {
    /// For each hash of a probe, a bit for each offset at which a value has such bytes.
    offsets: Box<[u8; 1 << TABLE_BITS]>,
    /// The values, each with its number, by their start in lower case.
    by_start: FxHashMap<Start, Vec<(usize, Vec<u8>)>>,
}

impl ShortValues {
    /// Each of `values` comes with its number.
    pub fn new(values: &[(usize, &[u8])]) -> Self {
        let mut short = Self {
            offsets: vec![0; 1 << TABLE_BITS].try_into().expect("it has that length"),
            by_start: FxHashMap::default(),
        };
        for &(number, value) in values {
            for (offset, probe) in value.array_windows().take(STRIDE).enumerate() {
                short.offsets[hash(probe)] |= 1 << offset;
            }
            let start = start_of(value).expect("no shorter value is given");
            short.by_start.entry(start).or_default().push((number, value.to_vec()));
        }
        short
    }

    /// Calls `visit` with the number and the place of each value in `text`, in any letter case.
    pub fn find(&self, text: &[u8], mut visit: impl FnMut(usize, Range<usize>)) {
        let (groups, _) = text.as_chunks::<{ GROUP * STRIDE }>();
        for (index, group) in groups.iter().enumerate() {
            let seen = (0..GROUP).fold(0, |seen, step| seen | self.offsets_at(group, step * STRIDE));
            if seen != 0 {
                let start = index * group.len();
                self.find_by_probes(text, start..start + group.len(), &mut visit);
            }
        }
        self.find_by_probes(text, groups.as_flattened().len()..text.len(), &mut visit);
    }

    #[inline(always)]
    fn offsets_at(&self, text: &[u8], at: usize) -> u8 {
        text[at..].first_chunk().map_or(0, |probe| self.offsets[hash(probe)])
    }

    #[inline(never)]
    fn find_by_probes(&self, text: &[u8], probed: Range<usize>, visit: &mut impl FnMut(usize, Range<usize>)) {
        for at in probed.step_by(STRIDE) {
            for offset in ones(self.offsets_at(text, at).into()).filter(|&offset| offset <= at) {
                self.find_at(text, at - offset, visit);
            }
        }
    }

    fn find_at(&self, text: &[u8], start: usize, visit: &mut impl FnMut(usize, Range<usize>)) {
        let Some(values) = start_of(&text[start..]).and_then(|it| self.by_start.get(&it)) else { return };
        for (number, value) in values {
            let place = start..start + value.len();
            if text.get(place.clone()).is_some_and(|seen| seen.eq_ignore_ascii_case(value)) {
                visit(*number, place);
            }
        }
    }
}

fn start_of(text: &[u8]) -> Option<Start> {
    text.first_chunk().map(|start: &Start| start.map(|byte| byte.to_ascii_lowercase()))
}

#[inline(always)]
fn hash(probe: &[u8; PROBE]) -> usize {
    let in_any_case = u32::from_le_bytes(*probe) | u32::from_le_bytes([folded(0); PROBE]);
    (in_any_case.wrapping_mul(0x9E37_79B1) >> (u32::BITS - TABLE_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probes_find_what_a_plain_search_finds() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let len = random.usize(SHORT_LENGTHS.end..400);
            let text: Vec<u8> = (0..len).map(|_| b"aAb@`"[random.usize(..5)]).collect();
            let mut piece_of_text = |number: usize| {
                let len = random.usize(SHORT_LENGTHS);
                let start = [0, text.len() - len, random.usize(..=text.len() - len)][number % 3];
                (number, &text[start..start + len])
            };
            let values: Vec<_> = (0..9).map(&mut piece_of_text).collect();
            let mut found = Vec::new();
            ShortValues::new(&values).find(&text, |number, place| found.push((number, place.start)));
            found.sort_unstable();

            let mut expected = Vec::new();
            for &(number, value) in &values {
                let equal =
                    text.windows(value.len()).enumerate().filter(|(_, it)| it.eq_ignore_ascii_case(value));
                expected.extend(equal.map(|(start, _)| (number, start)));
            }
            assert_eq!(found, expected);
        }
    }
}
