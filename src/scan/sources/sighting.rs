//! A quick test of whether a text could hold any part of a variable's value. It may say yes wrongly, but never no.

use rustc_hash::FxHashSet;

use crate::decode::{Layers, Syntax};
use crate::detect::GRAM;

/// With a longer text, judging every variable is quicker than this test.
const MAX_TEXT: usize = 64 << 10;

/// Every stretch of a text, in any of its layers, from which the search for a value could start.
pub struct SeenText(Option<FxHashSet<[u8; GRAM]>>);

impl SeenText {
    /// `layers` is only room to work in.
    pub fn new(layers: &mut Layers, text: &[u8], syntax: Syntax) -> Self {
        if text.len() > MAX_TEXT {
            return Self(None);
        }
        layers.peel(text, syntax);
        Self(Some(grams(layers).collect()))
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

fn grams(layers: &Layers) -> impl Iterator<Item = [u8; GRAM]> {
    layers
        .texts()
        .flat_map(|(_, text)| text.array_windows())
        .map(|gram| gram.map(|byte| byte.to_ascii_lowercase()))
}
