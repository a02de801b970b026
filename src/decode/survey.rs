//! One quick pass over a layer, for the places where something may still be encoded.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use super::lanes::{Lanes, for_each_block, ones};
use super::runs::Bits;
use super::{EDGE, escapes, radix};

/// The shortest string that counts as noise, and how much at each end of it does not: a long token is known by its ends.
const MIN_NOISE: usize = 512;
const NOISE_MARGIN: usize = 128;

#[derive(Default)]
pub struct Survey {
    /// The runs that may be text in base64 or hex.
    pub runs: Vec<Range<usize>>,
    /// The bytes that may start another encoding.
    pub marks: Vec<u32>,
    pub noise: Vec<Range<usize>>,
}

impl Survey {
    pub fn of(text: &[u8]) -> Self {
        dispatch!(Level::new(), simd => Self::with(simd, text))
    }

    #[inline(always)]
    fn with<S: Simd>(simd: S, text: &[u8]) -> Self {
        let (mut survey, mut base64) = (Self::default(), Bits::for_text(text));
        for_each_block(
            simd,
            text,
            #[inline(always)]
            |offset, lanes| {
                let signs = lanes.is(b'+') | lanes.is(b'-') | lanes.is(b'=') | lanes.is(b'_');
                base64.set(offset, (lanes.between(b'/', b'9') | lanes.letters() | signs).to_bitmask());
                ones(marks(lanes)).for_each(|lane| survey.marks.push((offset + lane) as u32));
            },
        );
        for run in base64.runs::<{ radix::MIN_RUN }>() {
            let head = Lanes::load(simd, &text[run.start..]);
            let is_string =
                || matches!(text[..run.start], [.., EDGE | b',']) && text.get(run.end) == Some(&EDGE);
            if run.len() >= MIN_NOISE && is_string() && is_mixed(head) {
                survey.noise.push(run.start + NOISE_MARGIN..run.end - NOISE_MARGIN);
            }
            if run.len() >= 64 || may_hold_text(head, run.len()) {
                survey.runs.push(run);
            }
        }
        survey
    }
}

#[inline(always)]
fn marks<S: Simd>(lanes: Lanes<S>) -> u64 {
    let zeros = lanes.is(0).to_bitmask();
    let escapes = (lanes.is(b'\\') | lanes.is(escapes::ESC)).to_bitmask() | zeros & !(zeros << 1);
    // The next block's bytes are out of sight, so the last few lanes always pass.
    let ahead = |mask: u64, by: u32| !(!mask >> by);
    let digits = lanes.digits().to_bitmask();
    let list = ahead(digits, 1) & ahead(digits | lanes.is(b',').to_bitmask(), 2);
    let arrays = lanes.is(b'[').to_bitmask() & (list | ahead(lanes.between(b'\n', b' ').to_bitmask(), 1));
    let hex = lanes.hex_digits().to_bitmask();
    escapes | arrays | lanes.is(b'%').to_bitmask() & ahead(hex, 1) & ahead(hex, 2)
}

/// Turns away paths, names and UUIDs: base64 has capitals, and hex has a long run of its digits.
#[inline(always)]
fn may_hold_text<S: Simd>(run: Lanes<S>, len: usize) -> bool {
    let within = !(u64::MAX << len);
    let has = |class: fearless_simd::mask8x64<S>| class.to_bitmask() & within != 0;
    let hex = [1, 2, 4, 8].iter().fold(run.hex_digits().to_bitmask() & within, |hex, step| hex & hex >> step);
    has(run.between(b'A', b'Z')) | has(run.is(b'=')) | (hex != 0)
}

#[inline(always)]
fn is_mixed<S: Simd>(lanes: Lanes<S>) -> bool {
    let count = |low, high| lanes.between(low, high).to_bitmask().count_ones();
    count(b'A', b'Z') >= 8 && count(b'a', b'z') >= 8 && count(b'0', b'9') >= 1
}
