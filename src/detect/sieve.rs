//! Finds the few places in a text where one of some hundreds of words may start.
//!
//! Bytes are put into 32 classes. The words share 32 buckets, and table lookups test 64 places at once against
//! every bucket. A few places in a hundred pass, and their classes are then looked up in a table of the words'.
//! Neither test has a branch, because none could be predicted.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use crate::decode::lanes::{Lanes, for_each_block, ones};

/// How many bytes of a word are tested.
const DEPTH: usize = 4;
/// A lookup gives a byte, and so tests one plane of eight buckets.
const PLANES: usize = 4;
const CLASSES: usize = 32;
/// How many ways there are for a word to start.
pub const OPENINGS: usize = CLASSES * CLASSES;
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
            b'/' | b':' | b'=' | b'+' => 28,
            b'-' | b'.' => 29,
            b'2'..=b'9' => 30,
            _ => 27,
        };
        index += 1;
    }
    classes
}

/// Roughly how often each class comes up in prose, code and ids.
const FREQUENCIES: [u8; CLASSES] =
    [1, 11, 3, 6, 6, 18, 5, 3, 4, 10, 3, 2, 8, 5, 10, 9, 5, 5, 10, 11, 14, 5, 2, 2, 3, 3, 4, 60, 9, 6, 18, 4];

/// For each of the first bytes of some words, a bit for each class that may stand there.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Bucket([u32; DEPTH]);

impl Bucket {
    fn of(word: &[u8]) -> Self {
        let classes: [u8; 64] = dispatch!(Level::new(), simd => classes(Lanes::load(simd, word)).into());
        Self(std::array::from_fn(|at| if at < word.len() { 1 << classes[at] } else { u32::MAX }))
    }

    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }

    fn classes_at(self, at: usize) -> impl Iterator<Item = usize> {
        ones(self.0[at].into())
    }

    /// In proportion to how much ordinary text it lets through.
    fn leak(self) -> u64 {
        (0..DEPTH)
            .map(|at| self.classes_at(at).map(|class| u64::from(FREQUENCIES[class])).sum::<u64>())
            .product()
    }

    fn openings(self) -> impl Iterator<Item = usize> {
        self.classes_at(0)
            .flat_map(move |first| self.classes_at(1).map(move |second| first * CLASSES + second))
    }
}

pub struct Sieve {
    /// For each offset, plane and class, a bit for each bucket that allows it.
    planes: [[[u8; CLASSES]; PLANES]; DEPTH],
    /// For each three classes that start a word, a bit for each class that may follow.
    fourths: Box<[[u32; CLASSES]; OPENINGS]>,
}

#[inline(always)]
fn classes<S: Simd>(lanes: Lanes<S>) -> u8x64<S> {
    let (low, [signs, letters]) = (Lanes(lanes.0 & 31), const { [classes_from(b' '), classes_from(b'@')] });
    lanes.between(b'@', b'~').select(low.look_up(&letters), low.look_up(&signs))
}

/// From where a word is least like ordinary text.
pub fn rarest_offset(word: &[u8]) -> usize {
    (0..=word.len().saturating_sub(DEPTH)).min_by_key(|&at| Bucket::of(&word[at..]).leak()).unwrap_or(0)
}

/// The openings with which [`Sieve::sift`] may report a word.
pub fn openings(word: &[u8]) -> impl Iterator<Item = usize> {
    Bucket::of(word).openings()
}

/// Puts each word into the bucket that it widens least, starting with the words that let most through.
fn shared_buckets(mut words: Vec<Bucket>) -> [Bucket; 8 * PLANES] {
    words.sort_by_cached_key(|word| (std::cmp::Reverse(word.leak()), *word));
    words.dedup();
    let mut buckets = [Bucket::default(); _];
    for word in words {
        if let Some(best) = buckets.iter_mut().min_by_key(|bucket| bucket.and(word).leak() - bucket.leak()) {
            *best = best.and(word);
        }
    }
    buckets
}

impl Sieve {
    pub fn new(words: Vec<&[u8]>) -> Self {
        let words: Vec<Bucket> = words.into_iter().map(Bucket::of).collect();
        let mut fourths: Box<[_; OPENINGS]> =
            vec![[0; CLASSES]; OPENINGS].try_into().expect("it has that length");
        for &word in &words {
            for opening in word.openings() {
                word.classes_at(2).for_each(|third| fourths[opening][third] |= word.0[3]);
            }
        }
        let mut planes = [[[0; _]; _]; DEPTH];
        for (number, bucket) in shared_buckets(words).into_iter().enumerate() {
            for (at, tables) in planes.iter_mut().enumerate() {
                bucket.classes_at(at).for_each(|class| tables[number / 8][class] |= 1 << (number % 8));
            }
        }
        Self { planes, fourths }
    }

    /// Calls `visit`, in order, with each place that passes, and its opening.
    pub fn sift(&self, text: &[u8], mut visit: impl FnMut(usize, usize)) {
        let (mut classes, mut places) = ([0; _], [0; _]);
        for start in (0..text.len()).step_by(CHUNK) {
            let count = dispatch!(Level::new(), simd => {
                let count = self.first_test(simd, &text[start..], &mut classes, &mut places);
                self.second_test(&classes, &mut places, count)
            });
            for at in places[..count].iter().map(|&at| usize::from(at)).filter(|at| start + at < text.len()) {
                visit(start + at, opening(&classes, at));
            }
        }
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
            let mut fits = [u8x64::splat(simd, u8::MAX); PLANES];
            for (at, tables) in planes.iter().enumerate() {
                let classes = Lanes(u8x64::from_slice(simd, &buffer[offset + at..][..64]));
                for (fits, table) in fits.iter_mut().zip(tables) {
                    *fits &= classes.look_up(table);
                }
            }
            let mut any = u8x64::splat(simd, 0);
            for fits in fits {
                any |= fits;
            }
            count += list_ones(!any.simd_eq(0).to_bitmask(), offset, &mut places[count..]);
        }
        count
    }

    /// Keeps those of the first `count` places that fit some word, and returns their number.
    #[inline(always)]
    fn second_test(&self, classes: &Classes, places: &mut Places, count: usize) -> usize {
        let mut kept = 0;
        for index in 0..count.min(CHUNK) {
            let at = usize::from(places[index]) % CHUNK;
            let fourths = self.fourths[opening(classes, at)][usize::from(classes[at + 2]) % CLASSES];
            places[kept % CHUNK] = at as u16;
            kept += fourths.wrapping_shr(classes[at + 3].into()) as usize & 1;
        }
        kept
    }
}

type Classes = [u8; CHUNK + 64];
type Places = [u16; CHUNK + 64];

/// Lists the positions of the bits that are set, and returns their number. What follows them is left as rubbish.
#[inline(always)]
fn list_ones(mut mask: u64, offset: usize, places: &mut [u16]) -> usize {
    let count = mask.count_ones() as usize;
    // Nearly always one round, where a loop over the bits would end at random.
    for round in places.as_chunks_mut::<6>().0 {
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

#[inline(always)]
fn opening(classes: &Classes, at: usize) -> usize {
    (usize::from(classes[at]) * CLASSES + usize::from(classes[at + 1])) % OPENINGS
}
