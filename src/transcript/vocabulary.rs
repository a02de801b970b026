//! The selectors and keys of `rules/labels.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::catalog::{Fact, Selectors};
use crate::json::Node;
use crate::model::Origin;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordVocabulary {
    origins: Selectors,
    keys: RecordKeys,
}

/// The keys under which records keep each thing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordKeys {
    pub tool: KeyNames,
    pub call: KeyNames,
    pub command: KeyNames,
    pub file: KeyNames,
    pub said: KeyNames,
    pub arguments: KeyNames,
    pub project: KeyNames,
    pub conversation: KeyNames,
    pub record: KeyNames,
    pub time: KeyNames,
    pub structural: KeyNames,
    pub signatures: KeyNames,
    pub encrypted: KeyNames,
    pub credentials: KeyNames,
}

/// The names that one thing has in different agents, best first.
#[derive(Deserialize)]
pub struct KeyNames(pub Vec<String>);

impl KeyNames {
    pub fn rank(&self, key: &[u8]) -> Option<usize> {
        // Keys are short and nearly all differ at once, so a call to `memcmp` would cost more than this does.
        self.0.iter().position(|name| key.len() == name.len() && key.iter().eq(name.as_bytes()))
    }

    pub fn has(&self, key: &[u8]) -> bool {
        self.rank(key).is_some()
    }

    /// Of `nodes`, the one whose key is the best of these.
    pub fn best<'o, 'a: 'o>(&self, nodes: impl Iterator<Item = Node<'o, 'a>>) -> Option<Node<'o, 'a>> {
        let ranked = nodes.filter_map(|node| Some((self.rank(node.key())?, node)));
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, node)| node)
    }
}

static LABEL_WORDS: LazyLock<RecordVocabulary> = LazyLock::new(|| crate::data::built_in!("labels"));

pub fn keys() -> &'static RecordKeys {
    &LABEL_WORDS.keys
}

/// The outermost tool call or thought decides, because what is inside is the tool's own. Failing that,
/// the innermost speaker does, because one record may quote others.
pub fn origin(facts: &[Fact<'_>], own: Option<&Selectors>) -> Option<Origin> {
    let sketch = Fact::sketch(facts.iter().copied());
    let holding = own.into_iter().flatten().chain(&LABEL_WORDS.origins).flat_map(|(&origin, selectors)| {
        let levels = selectors.iter().filter_map(move |selector| selector.level_in(facts, sketch));
        levels.map(move |level| match origin {
            Origin::User | Origin::Assistant => (usize::MAX - level, origin),
            _ => (level, origin),
        })
    });
    holding.min().map(|(_, origin)| origin)
}
