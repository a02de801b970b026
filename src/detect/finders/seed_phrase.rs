//! Finds wallet recovery phrases: BIP-39 words with a right checksum.

use std::ops::Range;
use std::sync::LazyLock;

use bip39::{Language, Mnemonic};
use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use crate::decode::runs::{run_end, widen};
use crate::detect::heuristics::vocabulary::VOCABULARY;

const LENGTHS: [usize; 5] = [24, 21, 18, 15, 12];

static WORDS: LazyLock<FxHashSet<&[u8]>> =
    LazyLock::new(|| Language::English.word_list().iter().map(|word| word.as_bytes()).collect());

/// Looks in a run of lower-case words.
pub fn in_run(text: &[u8], run: Range<usize>) -> Vec<Range<usize>> {
    // A phrase is at least 47 bytes long, so it holds two neighbouring probes.
    let listed = |at: usize| {
        let at = (at..run.end).find(|&at| text[at].is_ascii_lowercase()).unwrap_or(at);
        WORDS.contains(&text[widen(text, at..at, 9, |byte| byte.is_ascii_lowercase())])
    };
    let promising =
        (run.start + 22..run.end).step_by(22).any(|at| listed(at) && listed(at - 22) && listed(at - 11));
    if promising { phrases(text, run) } else { Vec::new() }
}

/// Looks around the twelfth number of a numbered list.
pub fn in_list(text: &[u8], twelve: usize) -> Vec<Range<usize>> {
    let start = twelve + 4;
    let word = start..run_end(text, start.min(text.len()), 9, |byte| byte.is_ascii_lowercase());
    match text.get(word) {
        Some(word) if WORDS.contains(word) => {
            phrases(text, twelve.saturating_sub(260)..text.len().min(twelve + 280))
        }
        _ => Vec::new(),
    }
}

fn phrases(text: &[u8], region: Range<usize>) -> Vec<Range<usize>> {
    let mut at = region.start;
    let words: Vec<Range<usize>> = text[region]
        .split(|byte| !byte.is_ascii_alphabetic())
        .map(|word| {
            at += word.len() + 1;
            at - word.len() - 1..at - 1
        })
        .filter(|word| !word.is_empty())
        .collect();
    let listed = |word: &Range<usize>| WORDS.contains(&text[word.clone()]);
    // One run in sixteen passes the checksum, so a long list of such words is a dictionary, not a phrase.
    let stretches = words.split(|word| !listed(word)).filter(|stretch| (12..=30).contains(&stretch.len()));
    let phrase_in = |stretch: &[Range<usize>]| {
        // Tested on the whole stretch, because a part of a published phrase may pass the checksum too.
        let whole = &text[stretch[0].start..stretch[stretch.len() - 1].end];
        if VOCABULARY.values.documented.iter().any(|published| whole.contains_str(published)) {
            return None;
        }
        let phrase =
            LENGTHS.iter().flat_map(|&len| stretch.windows(len)).find(|phrase| is_valid(text, phrase))?;
        Some(phrase[0].start..phrase[phrase.len() - 1].end)
    };
    stretches
        .filter_map(phrase_in)
        .filter(|phrase| !text[phrase.clone()].contains(&crate::decode::EDGE))
        .collect()
}

fn is_valid(text: &[u8], phrase: &[Range<usize>]) -> bool {
    let words: Vec<&str> =
        phrase.iter().filter_map(|word| str::from_utf8(&text[word.clone()]).ok()).collect();
    // Dummies repeat a few words, and excerpts of the word list are in order.
    let varied = 4 * words.iter().collect::<FxHashSet<_>>().len() >= 3 * words.len();
    varied && !words.is_sorted() && Mnemonic::parse_in_normalized(Language::English, &words.join(" ")).is_ok()
}
