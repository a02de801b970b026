//! One quick pass over a layer, for the places where something may still be encoded.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x64};

use super::lanes::{ByteSet, Lanes, for_each_block, widest};
use super::runs::Bits;
use super::{EDGE, entities, escapes, radix};

/// The shortest string that counts as noise, and how much at each end of it does not: a long token is known by its ends.
const MIN_NOISE: usize = 512;
const NOISE_MARGIN: usize = 128;

const BASE64: ByteSet = ByteSet::of(radix::BASE64).and(b"-_=");
const HEX: ByteSet = ByteSet::of(b"0123456789abcdefABCDEF");
/// What starts an escape or a character reference, and the zero of UTF-16.
const SIGNS: ByteSet = ByteSet::of(&[b'\\', b'%', escapes::ESC, b'&', 0]);
const IN_ARRAY: ByteSet = ByteSet::of(b"0123456789, \t\n\x0C\r");

#[derive(Default)]
pub struct EncodedRegions {
    /// The runs that may be text in base64 or hex.
    pub runs: Vec<Range<usize>>,
    /// The bytes that may start another encoding.
    pub marks: Vec<u32>,
    pub noise: Vec<Range<usize>>,
}

impl EncodedRegions {
    pub fn of(text: &[u8]) -> Self {
        dispatch!(widest(), simd => Self::with(simd, text))
    }

    #[inline(always)]
    fn with<S: Simd>(simd: S, text: &[u8]) -> Self {
        let (mut base64, mut marked) = (Bits::for_text(text), Bits::for_text(text));
        let (base64_words, marked_words) = (base64.words(), marked.words());
        for_each_block(
            simd,
            text,
            #[inline(always)]
            |block, lanes| (base64_words[block], marked_words[block]) = (lanes.among(BASE64), marks(lanes)),
        );
        let mut encoded = Self { marks: marked.positions(simd), ..Self::default() };
        base64.for_each_run::<{ radix::MIN_RUN }>(
            simd,
            #[inline(always)]
            |run| {
                let head = Lanes::load(simd, &text[run.start..]);
                let is_string =
                    || matches!(text[..run.start], [.., EDGE | b',']) && text.get(run.end) == Some(&EDGE);
                if run.len() >= MIN_NOISE && is_string() && is_mixed(head) {
                    encoded.noise.push(run.start + NOISE_MARGIN..run.end - NOISE_MARGIN);
                }
                let may_be_wrapped =
                    (run.len() >= radix::MIN_WRAPPED) & matches!(text.get(run.end), Some(b'\n' | b'\r'));
                if run.len() >= 64 || may_hold_text(head, run.len(), may_be_wrapped) {
                    encoded.runs.push(run);
                }
            },
        );
        encoded
    }
}

#[inline(always)]
fn marks<S: Simd>(lanes: Lanes<S>) -> u64 {
    let in_array = lanes.among(IN_ARRAY);
    // The next block's bytes are out of sight, so the last two lanes always pass.
    let arrays = lanes.is(b'[').to_bitmask() & !(!in_array >> 1 | !in_array >> 2);
    let others = match lanes.among(SIGNS) {
        0 => 0,
        signs => {
            let (zeros, ampersands) = (lanes.is(0).to_bitmask(), lanes.is(b'&').to_bitmask());
            signs & !(zeros & zeros << 1) & !(ampersands & !before_semicolons(lanes))
        }
    };
    arrays | others | dump_rows(lanes)
}

/// The bytes with a semicolon soon after them, or too near the end of the block to tell.
#[inline(always)]
fn before_semicolons<S: Simd>(lanes: Lanes<S>) -> u64 {
    let ends = lanes.is(b';').to_bitmask();
    let before_end = ends >> 3 | ends >> 4 | ends >> 5 | ends >> 6 | ends >> 7;
    before_end | !(u64::MAX >> entities::MAX_LEN)
}

/// The space before a few groups of digits, or before a few characters that stand far apart. A row of a dump is
/// long enough to have such a place wherever the block ends.
#[inline(always)]
fn dump_rows<S: Simd>(lanes: Lanes<S>) -> u64 {
    let (spaces, digits) = (lanes.is(b' ').to_bitmask(), lanes.among(HEX));
    let thrice = |groups: u64, step: u32| groups & groups >> step & groups >> (2 * step);
    let bytes = spaces & digits >> 1 & digits >> 2;
    let characters = spaces & spaces >> 1 & spaces >> 2 & !spaces >> 3;
    // Few blocks of ordinary text get past this, which is half the work.
    if bytes.count_ones() < 3 && characters & characters >> 4 == 0 {
        return 0;
    }
    let words = bytes & digits >> 3 & digits >> 4;
    thrice(bytes, 3) | thrice(bytes, 4) | thrice(words, 5) | thrice(words, 9) | thrice(characters, 4)
}

/// Turns away paths, names, ids and digests: ASCII leaves the top bit of each byte clear, however it is encoded.
#[inline(always)]
fn may_hold_text<S: Simd>(run: Lanes<S>, len: usize, may_be_wrapped: bool) -> bool {
    let within = !(u64::MAX << len);
    let repeats = |mask: u64, steps: &[u32]| steps.iter().fold(mask, |mask, step| mask & mask >> step) != 0;
    let (upper, hex) = (run.between(b'A', b'Z'), run.among(HEX) & within);
    let is_base64 = (upper | run.is(b'=')).to_bitmask() & within != 0;
    if may_be_wrapped {
        return is_base64 | repeats(hex, &[1, 2, 4, 8]);
    }
    let others = run.digits().select(run.0 + 4, u8x64::splat(run.0.simd, 63));
    let sextets =
        Lanes(upper.select(run.0 - b'A', run.between(b'a', b'z').select(run.0 - (b'a' - 26), others)));
    let two_bytes = sextets.without(32) & (sextets.without(8) & within) >> 1;
    let three_bytes = two_bytes & sextets.without(2) >> 2;
    let eight_bytes = three_bytes & three_bytes >> 4 & two_bytes >> 8;
    let hex_bytes = run.between(b'0', b'7').to_bitmask() & hex >> 1;
    is_base64 & (eight_bytes != 0) | repeats(hex_bytes, &[2, 4, 6])
}

#[inline(always)]
fn is_mixed<S: Simd>(lanes: Lanes<S>) -> bool {
    let (upper, lower) = (lanes.between(b'A', b'Z').to_bitmask(), lanes.between(b'a', b'z').to_bitmask());
    upper.count_ones() >= 8 && lower.count_ones() >= 8 && lanes.digits().any_true()
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

    use super::*;
    use crate::decode::lanes::at_every_width;
    use crate::decode::layer::Layer;

    #[test]
    fn no_run_that_would_be_decoded_is_turned_away() {
        at_every_width(|| {
            let (mut random, mut decoded) = (fastrand::Rng::with_seed(5), 0);
            for _ in 0..20_000 {
                let noise: Vec<u8> = (0..random.usize(..12)).map(|_| random.u8(..)).collect();
                let text: Vec<u8> = (0..random.usize(..24)).map(|_| random.u8(b' '..=b'~')).collect();
                let bytes = if random.bool() { [noise, text] } else { [text, noise] }.concat();
                let mut runs = [STANDARD.encode(&bytes), URL_SAFE_NO_PAD.encode(&bytes), hex::encode(&bytes)];
                random.shuffle(&mut runs);
                let run = format!("{}{}", &"Ab="[..random.usize(1..=3)], runs[0]).into_bytes();

                let mut layer = Layer::default();
                radix::decode_run(&run, 0..run.len(), &mut layer);
                if run.len() >= radix::MIN_RUN && !layer.text.is_empty() {
                    assert_eq!(
                        EncodedRegions::of(&run).runs.first(),
                        Some(&(0..run.len())),
                        "{}",
                        run.escape_ascii()
                    );
                    decoded += 1;
                }
            }
            assert!(decoded > 5000, "{decoded}");
        });
    }
}
