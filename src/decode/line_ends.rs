//! One quick pass over a layer, for the few line breaks that are worth a closer look as wraps.
//!
//! A log has millions of lines, and reading the words at each break byte by byte would double the cost of decoding. So
//! the 64 bytes around a break are classified at once, and each test is a few operations on their bits.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::lanes::{ByteSet, Lanes, for_each_block, widest};
use super::marks::EDGE;

/// Narrower lines are too often of one width by chance.
pub const MIN_WRAPPED_WIDTH: usize = 60;
/// No terminal is wider.
pub const MAX_WIDTH: usize = 400;
/// A word across a break changes between digits, capitals and small letters at least this often, if it is a key.
pub const MIN_CHANGES: usize = 3;
/// The bytes that tokens are made of.
pub const IN_TOKEN: ByteSet = ByteSet::ALPHANUMERIC.and(b"_-.+/");
/// What may stand between a word and the end of its line. The bytes of a box's edge are not ASCII, and count too.
const IN_MARGIN: ByteSet = ByteSet::of(b" \t\r|>\\");
const OPENINGS: ByteSet = ByteSet::of(b"('\"");
/// The line break's place among the 64 bytes.
const MIDDLE: usize = 32;

/// Few blocks of 64 bytes hold more line feeds.
const ENDS_AT_ONCE: usize = 4;

/// For each byte, whether it can be the last of a line that ends in a word, or in a margin after a word.
const MAY_END_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte < EDGE {
        table[byte as usize] = !byte.is_ascii()
            || byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b' ' | b'\r' | b'|' | b'\\');
        byte += 1;
    }
    table
};

/// A line, which may be wrapped, and the next one. Neither includes its line feed.
pub struct LinePair {
    pub line: Range<usize>,
    pub next: Range<usize>,
    /// The line is long, and as wide as the one before it or after it.
    pub has_neighbours_width: bool,
}

/// The pairs of lines that may show a sign of a wrap, in order. Nearly all others are left out.
pub fn suspects(text: &[u8]) -> Vec<LinePair> {
    // A file's name is one line, and so is nearly every cell of a database.
    if memchr::memchr(b'\n', text).is_none() {
        return Vec::new();
    }
    dispatch!(widest(), simd => suspects_with(simd, text))
}

#[inline(always)]
fn suspects_with<S: Simd>(simd: S, text: &[u8]) -> Vec<LinePair> {
    let ends = line_ends(simd, text);
    // Two lines in three end in punctuation. No processor can guess which, so they are left out without a branch.
    let (mut kept, mut count) = (vec![(0, false); ends.len()], 0);
    let (mut start, mut previous_len) = (0, 0);
    for (index, &[end, next_end]) in (0_u32..).zip(ends.array_windows()) {
        let (end, len, next_len) = (end as usize, (end - start) as usize, (next_end - end - 1) as usize);
        // The first line of a string starts at that string's edge.
        let is_like_next = (len == next_len) | (text[end.saturating_sub(next_len + 1)] == EDGE);
        let has_neighbours_width = is_wide(next_len) & is_like_next | is_wide(len) & (len == previous_len);
        kept[count] = (index, has_neighbours_width);
        count += usize::from(has_neighbours_width | MAY_END_WORD[usize::from(text[end.saturating_sub(1)])]);
        (start, previous_len) = (end as u32 + 1, len);
    }
    let mut pairs = Vec::new();
    for &(index, has_neighbours_width) in &kept[..count] {
        let (index, end) = (index as usize, ends[index as usize] as usize);
        if has_neighbours_width || end < MIDDLE || may_part_a_word(Lanes::load(simd, &text[end - MIDDLE..])) {
            let start = index.checked_sub(1).map_or(0, |previous| ends[previous] as usize + 1);
            pairs.push(LinePair {
                line: start..end,
                next: end + 1..ends[index + 1] as usize,
                has_neighbours_width,
            });
        }
    }
    pairs
}

/// Where each line ends, the last one included.
#[inline(always)]
fn line_ends<S: Simd>(simd: S, text: &[u8]) -> Vec<u32> {
    let mut ends = Vec::with_capacity(text.len() / 32);
    for_each_block(
        simd,
        text,
        #[inline(always)]
        |block, lanes| {
            let mut feeds = lanes.is(b'\n').to_bitmask();
            let count = ends.len() + feeds.count_ones() as usize;
            // Writing a few too many and dropping them again is quicker than a loop of unknown length.
            while feeds != 0 {
                let mut some = [0; ENDS_AT_ONCE];
                for end in &mut some {
                    *end = block as u32 * 64 + feeds.trailing_zeros();
                    feeds &= feeds.wrapping_sub(1);
                }
                ends.extend_from_slice(&some);
            }
            ends.truncate(count);
        },
    );
    ends.push(text.len() as u32);
    ends
}

/// Whether a line of this length could have been cut by a terminal.
#[inline(always)]
pub fn is_wide(len: usize) -> bool {
    (MIN_WRAPPED_WIDTH..=MAX_WIDTH).contains(&len)
}

/// Whether the break in the middle of `around` has a scrambled word at its sides, or is in an open quote or call.
#[inline(always)]
fn may_part_a_word<S: Simd>(around: Lanes<S>) -> bool {
    let (digits, lower) = (around.digits().to_bitmask(), around.between(b'a', b'z').to_bitmask());
    let upper = around.between(b'A', b'Z').to_bitmask();
    let changes = digits & (lower | upper) >> 1 | (lower | upper) & digits >> 1 | lower & upper >> 1;
    let starts_with_space = rightwards(around.is(b' ').to_bitmask()) & 1 == 1;
    // That settles most breaks in code, which is indented or numbered, and has few such changes.
    if starts_with_space && (changes.count_ones() as usize) < MIN_CHANGES {
        return false;
    }

    let in_token = around.among(IN_TOKEN);
    let in_margin = around.among(IN_MARGIN) | around.between(0x80, 0xFD).to_bitmask();
    let left = first_word(leftwards(in_token), leftwards(in_margin));
    let right = first_word(rightwards(in_token), rightwards(in_margin));
    let in_words = (leftwards(changes) & left).count_ones() + (rightwards(changes) & right).count_ones();
    let is_scrambled = (left != 0) & (in_words as usize >= MIN_CHANGES);

    let (openings, closings) = (leftwards(around.among(OPENINGS)), leftwards(around.is(b')').to_bitmask()));
    let is_open = openings.trailing_zeros() < closings.trailing_zeros();
    let ends_in_word =
        (left & 1 == 1) | (left & 2 == 2) & (leftwards(around.is(b'\r').to_bitmask()) & 1 == 1);
    is_scrambled | is_open & ends_in_word & (rightwards(in_margin) & 1 == 0)
}

/// The bits of the bytes before the break, from the nearest on.
#[inline(always)]
fn leftwards(bits: u64) -> u32 {
    (bits as u32).reverse_bits()
}

/// The same for those after it.
#[inline(always)]
fn rightwards(bits: u64) -> u32 {
    (bits >> (MIDDLE + 1)) as u32
}

/// The run of bits in `in_token` that starts where the margin ends. Adding a one there carries through just that run.
#[inline(always)]
fn first_word(in_token: u32, in_margin: u32) -> u32 {
    let start = !in_margin & in_margin.wrapping_add(1);
    in_token & !in_token.wrapping_add(start & in_token)
}
