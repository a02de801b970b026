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
//! Bytes are first put into `classes`, so that one lookup tests 64 places. `sharing` fills the buckets. About one
//! place in ten passes. A second test asks whether any word goes on from their first three classes, its opening,
//! with their fourth. The caller adds a third. No test has a branch, because none could be predicted.

use fearless_simd::{dispatch, prelude::*, u8x64};
use smallvec::SmallVec;

use super::classes::{CLASSES, classes_of};
use super::sharing::{BUCKETS, Buckets, DEPTH, Window};
use crate::decode::lanes::{Lanes, for_each_block, ones, widest};

/// A lookup gives a byte, and so tests one plane of eight buckets.
const PLANES: usize = BUCKETS / 8;
const TRIPLES: usize = CLASSES.pow(3);
/// How much text takes each step at a time.
const CHUNK: usize = 1024;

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
pub struct Reported {
    pub offset: usize,
    pub openings: SmallVec<[usize; 2]>,
}

impl BucketFilter {
    pub fn new(words: &[&[u8]]) -> (Self, Vec<Reported>) {
        let (buckets, windows) = Buckets::share(words);
        let mut planes = [[[0; _]; _]; PLANES];
        for (place, by_bucket) in buckets.classes.iter().enumerate() {
            for (bucket, &classes) in by_bucket.iter().enumerate() {
                for class in ones(classes.into()) {
                    planes[bucket / 8][place][class] |= 1 << (bucket % 8);
                }
            }
        }
        let by_triple = vec![Opening::default(); TRIPLES].try_into().ok().expect("it has that length");
        let mut filter = Self { planes, by_triple, openings: 0 };
        let reported = windows.into_iter().map(|window| filter.add_window(window)).collect();
        (filter, reported)
    }

    fn add_window(&mut self, window: Window) -> Reported {
        let [first, second, third, fourth] = window.classes;
        // A short word such as `@` starts a thousand triples. Those that are new share one number.
        let unused = self.openings as u32;
        let mut openings = SmallVec::new();
        for triple in triples(first, second, third) {
            let opening = &mut self.by_triple[triple];
            if opening.followers == 0 {
                opening.number = unused;
                self.openings = unused as usize + 1;
            }
            opening.followers |= fourth;
            if !openings.contains(&(opening.number as usize)) {
                openings.push(opening.number as usize);
            }
        }
        Reported { offset: window.offset, openings }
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
            |block, lanes| blocks[block] = classes_of(lanes).into(),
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

/// Each triple that takes one class from each of these sets.
fn triples(first: u32, second: u32, third: u32) -> impl Iterator<Item = usize> {
    let classes = |set: u32| ones(set.into()).map(|class| class as u8);
    let pairs = classes(first).flat_map(move |first| classes(second).map(move |second| (first, second)));
    pairs.flat_map(move |(first, second)| classes(third).map(move |third| triple([first, second, third, 0])))
}

/// Hashes the first three classes into fifteen bits. The factor shifts the fourth out, and makes collisions rare.
#[inline(always)]
fn triple(classes: [u8; DEPTH]) -> usize {
    (u32::from_le_bytes(classes).wrapping_mul(0x0820_0100) >> 17) as usize
}
