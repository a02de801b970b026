//! A quick test of whether a text could hold any part of a variable's value. It may say yes wrongly, but never no.

use rustc_hash::FxHashSet;

use crate::decode::{Layers, Syntax};
use crate::detect::GRAM;

/// With a longer text, judging every variable is quicker than this test.
const MAX_TEXT: usize = 64 << 10;

/// The stretches of some values that a text has too, in any of its layers. The search for a value starts from one.
pub struct SeenText(Option<FxHashSet<u64>>);

impl SeenText {
    /// `layers` is only room to work in.
    pub fn new<'v>(
        layers: &mut Layers,
        text: &[u8],
        syntax: Syntax,
        values: impl Iterator<Item = &'v str>,
    ) -> Self {
        if text.len() > MAX_TEXT {
            return Self(None);
        }
        let mut wanted = FxHashSet::default();
        for value in values {
            layers.peel(value.as_bytes(), Syntax::Text);
            wanted.extend(grams(layers));
        }
        layers.peel(text, syntax);
        Self(Some(grams(layers).filter(|gram| wanted.contains(gram)).collect()))
    }

    /// Whether the text may hold a copy of `value`, or of a secret inside it.
    pub fn may_hold(&self, layers: &mut Layers, value: &str) -> bool {
        let Some(seen) = &self.0 else { return true };
        layers.peel(value.as_bytes(), Syntax::Text);
        // Any other character may be escaped in a copy, which then shares no stretch with the value.
        let has_one_spelling =
            value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/@+=".contains(&byte));
        !has_one_spelling || grams(layers).any(|gram| seen.contains(&gram))
    }
}

/// Each stretch of `GRAM` bytes in lower case, as a number.
fn grams(layers: &Layers) -> impl Iterator<Item = u64> {
    let with_next = |gram: &mut u64, byte: &u8| {
        *gram = (*gram << 8 | u64::from(byte.to_ascii_lowercase())) & !(u64::MAX << (8 * GRAM));
        Some(*gram)
    };
    layers.texts().flat_map(move |(_, text)| text.iter().scan(0, with_next).skip(GRAM - 1))
}
