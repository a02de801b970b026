//! Finds the few places in a text where one of some hundreds of words may start.
//!
//! Testing each word at each place is far too slow, so the words share 32 buckets. For each of a word's first
//! four places, a table says which buckets allow which byte there. With "pass" and "ghp_" in bucket A, and "toke" in B:
//!
//! ```text
//! place 0   p: A   g: A   t: B
//! place 1   a: A   h: A   o: B
//! place 2   s: A   p: A   k: B
//! place 3   s: A   _: A   e: B
//! ```
//!
//! A place in the text passes if one bucket allows all four of its bytes. "pass" does, and "poke" does not, because
//! its `p` is only in A and its `o` only in B. "gaps" passes although it is no word, which is the price of sharing.
//! No word is ever missed, because each word's own bytes are all in its bucket.
//!
//! Bytes are first put into 32 classes, so that a table fits in a register and one lookup tests 64 places. A few
//! places in a hundred pass. A second test asks whether any word goes on from their first three classes, its opening,
//! with their fourth. The caller adds a third. No test has a branch, because none could be predicted.

use std::cmp::Reverse;

use fearless_simd::{dispatch, prelude::*, u8x64};

use crate::decode::EDGE;
use crate::decode::lanes::{Lanes, for_each_block, ones, widest};

/// How many bytes of a word are tested.
const DEPTH: usize = 4;
/// A lookup gives a byte, and so tests one plane of eight buckets.
const PLANES: usize = 4;
const CLASSES: usize = 32;
const TRIPLES: usize = CLASSES.pow(3);
/// How much text takes each step at a time.
const CHUNK: usize = 1024;

/// The class of each byte from `first` on. Letters in either case are 1 to 26. Other bytes are grouped so that the
/// numbers and punctuation of ordinary text seldom look like a word, and a few join a rare letter.
const fn classes_from(first: u8) -> [u8; CLASSES] {
    let (mut classes, mut index) = ([0; CLASSES], 0);
    while index < CLASSES {
        classes[index] = match first + index as u8 {
            byte @ (b'@'..=b'Z' | b'_') => byte & 31,
            b')' => b'j' & 31,
            b'0' => b'q' & 31,
            b'1' => b'z' & 31,
            b'/' | b':' | b'+' => 28,
            b'-' | b'.' => 29,
            b'2'..=b'9' => 30,
            _ => 27,
        };
        index += 1;
    }
    classes
}

/// The bytes of other scripts count as letters. As signs, their words would look like the punctuation of any JSON.
const LAST_LETTER: u8 = EDGE - 1;

const SIGNS: [u8; CLASSES] = classes_from(b' ');
const LETTERS: [u8; CLASSES] = classes_from(b'@');

/// Roughly how often each class comes up in prose, code and ids.
const FREQUENCIES: [u8; CLASSES] =
    [1, 11, 3, 6, 6, 18, 5, 3, 4, 10, 3, 2, 8, 5, 10, 9, 5, 5, 10, 11, 14, 5, 2, 2, 3, 3, 4, 90, 9, 6, 18, 4];

/// The classes that may stand in one place, and the sum of their frequencies.
#[derive(Clone, Copy, Default)]
struct Allowed {
    classes: u32,
    frequency: u32,
}

impl Allowed {
    const ANY: Self = Self { classes: u32::MAX, frequency: 300 };

    fn only(byte: u8) -> Self {
        let class =
            if matches!(byte, b'@'..=LAST_LETTER) { LETTERS } else { SIGNS }[usize::from(byte) % CLASSES];
        Self { classes: 1 << class, frequency: FREQUENCIES[usize::from(class)].into() }
    }

    /// `other` is one class, or all.
    fn and(self, other: Self) -> Self {
        let added = if other.classes & !self.classes == 0 { 0 } else { other.frequency };
        Self {
            classes: self.classes | other.classes,
            frequency: Self::ANY.frequency.min(self.frequency + added),
        }
    }

    fn iter(self) -> impl Iterator<Item = u8> {
        ones(self.classes.into()).map(|class| class as u8)
    }
}

/// What may stand in each of the places that are tested: for one window on a word, or for several together.
#[derive(Clone, Copy, Default)]
struct Bucket([Allowed; DEPTH]);

impl Bucket {
    fn of(word: &[u8]) -> Self {
        Self(std::array::from_fn(|at| word.get(at).map_or(Allowed::ANY, |&byte| Allowed::only(byte))))
    }

    fn windows(word: &[u8]) -> impl Iterator<Item = (usize, Self)> {
        (0..=word.len().saturating_sub(DEPTH)).map(|offset| (offset, Self::of(&word[offset..])))
    }

    fn and(self, window: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].and(window.0[at])))
    }

    /// In proportion to how much ordinary text it lets through.
    fn leak(self) -> u64 {
        self.0.iter().map(|allowed| u64::from(allowed.frequency)).product()
    }

    fn triples(self) -> impl Iterator<Item = usize> {
        let Self([first, second, third, _]) = self;
        let pairs = first.iter().flat_map(move |first| second.iter().map(move |second| (first, second)));
        pairs
            .flat_map(move |(first, second)| third.iter().map(move |third| triple([first, second, third, 0])))
    }
}

pub struct BucketFilter {
    /// For each plane, offset and class, a bit for each bucket that allows it.
    planes: [[[u8; CLASSES]; DEPTH]; PLANES],
    by_triple: Box<[Opening; TRIPLES]>,
    openings: usize,
}

/// Three classes that start some word's window.
#[derive(Clone, Copy, Default)]
struct Opening {
    /// A bit for each class that may come next.
    followers: u32,
    number: u32,
}

/// Where, and with which openings, [`BucketFilter::sift`] reports a word.
pub struct Window {
    pub offset: usize,
    pub openings: Vec<usize>,
}

#[inline(always)]
fn classes<S: Simd>(lanes: Lanes<S>) -> u8x64<S> {
    let low = Lanes(lanes.0 & 31);
    lanes.between(b'@', LAST_LETTER).select(low.look_up(&LETTERS), low.look_up(&SIGNS))
}

/// Gives each word the window and the bucket that add least to what passes, starting with the commonest words.
/// Returns the buckets, and the offset of each word's window.
fn share_buckets(words: &[&[u8]]) -> (Vec<Bucket>, Vec<usize>) {
    /// How many passes of the first test cost as much as one of the later ones.
    const LATER_COST: u64 = 8;
    let mut order: Vec<usize> = (0..words.len()).collect();
    order.sort_by_cached_key(|&word| {
        Reverse(Bucket::windows(words[word]).map(|(_, window)| window.leak()).min())
    });
    let (mut buckets, mut offsets) = (vec![Bucket::default(); 8 * PLANES], vec![0; words.len()]);
    for word in order {
        let choices = Bucket::windows(words[word]).flat_map(|(offset, window)| {
            let cost =
                move |bucket: Bucket| bucket.and(window).leak() - bucket.leak() + LATER_COST * window.leak();
            buckets.iter().enumerate().map(move |(number, &bucket)| (cost(bucket), number, offset))
        });
        if let Some((_, number, offset)) = choices.min_by_key(|&(cost, ..)| cost) {
            (buckets[number], offsets[word]) =
                (buckets[number].and(Bucket::of(&words[word][offset..])), offset);
        }
    }
    (buckets, offsets)
}

impl BucketFilter {
    pub fn new(words: &[&[u8]]) -> (Self, Vec<Window>) {
        let (buckets, offsets) = share_buckets(words);
        let mut planes = [[[0; _]; _]; PLANES];
        for (number, bucket) in buckets.into_iter().enumerate() {
            for (allowed, table) in bucket.0.into_iter().zip(&mut planes[number / 8]) {
                for class in allowed.iter() {
                    table[usize::from(class)] |= 1 << (number % 8);
                }
            }
        }
        let by_triple = vec![Opening::default(); TRIPLES].try_into().ok().expect("it has that length");
        let mut filter = Self { planes, by_triple, openings: 0 };
        let windows =
            words.iter().zip(offsets).map(|(word, offset)| filter.add_window(word, offset)).collect();
        (filter, windows)
    }

    fn add_window(&mut self, word: &[u8], offset: usize) -> Window {
        let window @ Bucket([.., fourth]) = Bucket::of(&word[offset..]);
        let mut openings = Vec::new();
        for triple in window.triples() {
            let opening = &mut self.by_triple[triple];
            if opening.followers == 0 {
                opening.number = self.openings as u32;
                self.openings += 1;
            }
            opening.followers |= fourth.classes;
            openings.push(opening.number as usize);
        }
        openings.sort_unstable();
        openings.dedup();
        Window { offset, openings }
    }

    /// How many openings there are. They are numbered from zero.
    pub fn openings(&self) -> usize {
        self.openings
    }

    /// Calls `visit`, in order, with each place that passes both tests and the caller's, and with its opening.
    pub fn sift(
        &self,
        text: &[u8],
        passes: impl Fn(usize, usize) -> bool,
        mut visit: impl FnMut(usize, usize),
    ) {
        let (mut classes, mut places) = ([0; _], [0; _]);
        for start in (0..text.len()).step_by(CHUNK) {
            let count = dispatch!(widest(), simd => {
                let count = self.first_test(simd, &text[start..], &mut classes, &mut places);
                let count = keep(&mut places, count, #[inline(always)] |at| {
                    self.opening_at(&classes, at).followers.wrapping_shr(classes[at + 3].into()) & 1 == 1
                });
                keep(&mut places, count, #[inline(always)] |at| {
                    passes(start + at, self.opening_at(&classes, at).number as usize)
                })
            });
            for at in places[..count].iter().map(|&at| usize::from(at)) {
                visit(start + at, self.opening_at(&classes, at).number as usize);
            }
        }
    }

    #[inline(always)]
    fn opening_at(&self, classes: &Classes, at: usize) -> Opening {
        self.by_triple[triple(classes[at..].first_chunk().copied().unwrap_or_default())]
    }

    /// Fills `places` with those of the text's first chunk that fit some bucket, and returns their number.
    #[inline(always)]
    fn first_test<S: Simd>(&self, simd: S, text: &[u8], buffer: &mut Classes, places: &mut Places) -> usize {
        let blocks = buffer.as_chunks_mut::<64>().0;
        for_each_block(
            simd,
            &text[..text.len().min(CHUNK + DEPTH)],
            #[inline(always)]
            |block, lanes| blocks[block] = classes(lanes).into(),
        );
        let (mut count, planes) = (0, self.planes);
        for offset in (0..text.len().min(CHUNK).div_ceil(64)).map(|block| block * 64) {
            let mut any = u8x64::splat(simd, 0);
            for tables in &planes {
                let mut fits = u8x64::splat(simd, u8::MAX);
                for (at, table) in tables.iter().enumerate() {
                    fits &= Lanes(u8x64::from_slice(simd, &buffer[offset + at..][..64])).look_up(table);
                }
                any |= fits;
            }
            count += list_ones(!any.simd_eq(0).to_bitmask(), offset, &mut places[count..]);
        }
        count
    }
}

/// Keeps those of the first `count` places that pass, and returns their number.
#[inline(always)]
fn keep(places: &mut Places, count: usize, passes: impl Fn(usize) -> bool) -> usize {
    let mut kept = 0;
    for index in 0..count.min(CHUNK) {
        let at = usize::from(places[index]) % CHUNK;
        places[kept % CHUNK] = at as u16;
        kept += usize::from(passes(at));
    }
    kept
}

type Classes = [u8; CHUNK + 64];
type Places = [u16; CHUNK + 6];

/// Lists the positions of the bits that are set, and returns their number. What follows them is left as rubbish.
#[inline(always)]
fn list_ones(mut mask: u64, offset: usize, places: &mut [u16]) -> usize {
    let count = mask.count_ones() as usize;
    // Nearly always one round, where a loop over the bits would end at random.
    for start in (0..).step_by(6) {
        let round = &mut places[start..start + 6];
        for place in round {
            *place = (offset as u32 + mask.trailing_zeros()) as u16;
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            break;
        }
    }
    count
}

/// Hashes the first three classes into fifteen bits. The factor shifts the fourth out, and makes collisions rare.
#[inline(always)]
fn triple(classes: [u8; DEPTH]) -> usize {
    (u32::from_le_bytes(classes).wrapping_mul(0x0820_0100) >> 17) as usize
}
