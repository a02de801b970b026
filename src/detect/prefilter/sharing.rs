//! Decides which words share a bucket, and which four bytes of each are tested.
//!
//! A bucket lets through every mixture of its words, so "pass" costs little beside "past", and much beside "toke". Each
//! word in turn takes the window and the bucket that add least, starting with the commonest words.

use std::hint::select_unpredictable;

use super::classes::{FREQUENCIES, class_of};

/// How many bytes of a word are tested.
pub const DEPTH: usize = 4;
pub const BUCKETS: usize = 32;
/// The frequencies of all classes together.
const ALL_TEXT: f32 = 300.0;
/// How many passes of the first test cost as much as one of the later ones.
const LATER_COST: f32 = 8.0;

/// The part of a word that is tested.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    /// For each place, a bit for each class that may stand there. Past the word's end, any may.
    pub classes: [u32; DEPTH],
    frequencies: [f32; DEPTH],
}

/// For each place and bucket, the classes that may stand there, and the sum of their frequencies. Every start of the
/// program tries each window in each bucket, and this layout lets the compiler do several buckets at once.
#[derive(Default)]
pub struct Buckets {
    pub classes: [[u32; BUCKETS]; DEPTH],
    frequencies: [[f32; BUCKETS]; DEPTH],
    leaks: [f32; BUCKETS],
}

impl Window {
    fn all_of(word: &[u8]) -> impl Iterator<Item = Self> {
        (0..=word.len().saturating_sub(DEPTH)).map(|offset| {
            let mut window = Self { offset, classes: [u32::MAX; DEPTH], frequencies: [ALL_TEXT; DEPTH] };
            for (place, class) in word[offset..].iter().take(DEPTH).map(|&byte| class_of(byte)).enumerate() {
                window.classes[place] = 1 << class;
                window.frequencies[place] = FREQUENCIES[class].into();
            }
            window
        })
    }

    /// In proportion to how much ordinary text it lets through.
    fn leak(&self) -> f32 {
        self.frequencies.iter().product()
    }
}

impl Buckets {
    /// Also returns the window of each word.
    pub fn share(words: &[&[u8]]) -> (Self, Vec<Window>) {
        let rarest = |word: &&[u8]| Window::all_of(word).min_by(|a, b| a.leak().total_cmp(&b.leak()));
        let mut windows: Vec<Window> = words.iter().filter_map(rarest).collect();
        let mut order: Vec<usize> = (0..words.len()).collect();
        order.sort_by_cached_key(|&word| std::cmp::Reverse(windows[word].leak() as u64));
        let mut buckets = Self::default();
        for word in order {
            windows[word] = buckets.add(words[word], windows[word]);
        }
        (buckets, windows)
    }

    /// Returns the window that the word was given.
    fn add(&mut self, word: &[u8], rarest: Window) -> Window {
        let (mut least_cost, mut bucket) = self.cheapest_for(&rarest);
        let mut chosen = rarest;
        for window in Window::all_of(word).filter(|window| window.offset != rarest.offset) {
            // A window that is too common by itself cannot win in any bucket.
            if LATER_COST * window.leak() < least_cost
                && let (cost, number) = self.cheapest_for(&window)
                && cost < least_cost
            {
                (least_cost, bucket, chosen) = (cost, number, window);
            }
        }
        for place in 0..DEPTH {
            self.frequencies[place][bucket] = self.frequency_with(&chosen, place, bucket);
            self.classes[place][bucket] |= chosen.classes[place];
        }
        self.leaks[bucket] = self.frequencies.iter().map(|by_bucket| by_bucket[bucket]).product();
        chosen
    }

    /// The least that a window can cost, and the bucket in which it does.
    fn cheapest_for(&self, window: &Window) -> (f32, usize) {
        let mut leaks = [1.0; BUCKETS];
        for place in 0..DEPTH {
            for (bucket, leak) in leaks.iter_mut().enumerate() {
                *leak *= self.frequency_with(window, place, bucket);
            }
        }
        let (mut least, mut cheapest) = (f32::MAX, 0);
        for (bucket, added) in leaks.iter().zip(&self.leaks).map(|(after, before)| after - before).enumerate()
        {
            if added < least {
                (least, cheapest) = (added, bucket);
            }
        }
        (least + LATER_COST * window.leak(), cheapest)
    }

    #[inline(always)]
    fn frequency_with(&self, window: &Window, place: usize, bucket: usize) -> f32 {
        let is_new = window.classes[place] & !self.classes[place][bucket] != 0;
        let sum =
            self.frequencies[place][bucket] + select_unpredictable(is_new, window.frequencies[place], 0.0);
        if sum < ALL_TEXT { sum } else { ALL_TEXT }
    }
}
