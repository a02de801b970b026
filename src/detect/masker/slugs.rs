//! Finds a secret in a file name that an agent has made from a prompt.
//!
//! Claude Code's `/export` names its file after the first prompt: in lower case, with no sign but the hyphen, and cut
//! short. So "Try ghp_Ab3…" gives `2026-06-01-101500-try-ghpab3….txt`, which a report must not print.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::detect::claim::Claim;

/// A name that has this much of the start of a random value has not got it by chance.
const MIN_LENGTH: usize = 16;

/// The slug of each secret, listed under its start.
pub struct Slugs(FxHashMap<Vec<u8>, Vec<Vec<u8>>>);

impl Slugs {
    /// A value made of words is passed over, because an innocent name may be made of the same words.
    pub fn of<'c>(secrets: impl Iterator<Item = &'c Claim>) -> Self {
        let mut slugs = FxHashMap::<_, Vec<_>>::default();
        for claim in secrets.filter(|claim| !claim.could_be_name()) {
            let kept = claim.value().iter().filter(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-');
            let slug: Vec<u8> = kept.map(u8::to_ascii_lowercase).collect();
            if let Some(start) = slug.get(..MIN_LENGTH) {
                slugs.entry(start.to_vec()).or_default().push(slug);
            }
        }
        Self(slugs)
    }

    /// Where `name` has a slug, or the start of one.
    pub fn find(&self, name: &[u8]) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        for (at, start) in name.windows(MIN_LENGTH).enumerate() {
            for slug in self.0.get(start).into_iter().flatten() {
                let length = name[at..].iter().zip(slug).take_while(|(one, other)| one == other).count();
                spans.push(at..at + length);
            }
        }
        spans
    }
}
