//! The selectors and keys of `rules/labels.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::catalog::{Selectors, Term, Wanted};
use crate::model::Origin;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LabelWords {
    origins: Selectors,
    keys: Keys,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    pub tool: Names,
    pub call: Names,
    pub command: Names,
    pub arguments: Names,
    pub project: Names,
    pub conversation: Names,
    pub record: Names,
    pub time: Names,
    pub structural: Names,
    pub signatures: Names,
    pub encrypted: Names,
    pub credentials: Names,
}

#[derive(Deserialize)]
pub struct Names(pub Vec<String>);

impl Names {
    pub fn rank(&self, key: &[u8]) -> Option<usize> {
        self.0.iter().position(|name| is_key(key, name))
    }

    pub fn has(&self, key: &[u8]) -> bool {
        self.rank(key).is_some()
    }
}

/// Keys are short and nearly all differ at once, so a call to `memcmp` would cost more than this does.
fn is_key(key: &[u8], name: &str) -> bool {
    key.len() == name.len() && key.iter().eq(name.as_bytes())
}

static LABEL_WORDS: LazyLock<LabelWords> = LazyLock::new(|| crate::data::built_in!("labels"));

pub fn keys() -> &'static Keys {
    &LABEL_WORDS.keys
}

/// A key on the way to a string, or a field next to that way.
#[derive(Debug, Clone, Copy)]
pub struct Fact<'a> {
    /// How far in it was learned.
    pub level: usize,
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
}

impl Fact<'_> {
    fn satisfies(&self, term: &Term) -> bool {
        is_key(self.key, &term.key)
            && match (&term.value, self.value) {
                (Wanted::OnTheWay, None) => true,
                (Wanted::Exactly(wanted), Some(value)) => wanted.as_bytes() == value,
                (Wanted::StartingWith(start), Some(value)) => value.starts_with(start.as_bytes()),
                _ => false,
            }
    }
}

/// One bit that goes by lengths alone. It rules out most of the selectors without a look at each fact.
fn sketch(key: &[u8], value: Option<&[u8]>) -> u128 {
    1 << ((key.len() + value.map_or(0, |value| 21 + 3 * value.len())) % 128)
}

fn sketch_of(term: &Term) -> Option<u128> {
    match &term.value {
        Wanted::OnTheWay => Some(sketch(term.key.as_bytes(), None)),
        Wanted::Exactly(value) => Some(sketch(term.key.as_bytes(), Some(value.as_bytes()))),
        Wanted::StartingWith(_) => None,
    }
}

/// The outermost tool call or thought decides, because what is inside is the tool's own. Failing that,
/// the innermost speaker does, because one record may quote others.
pub fn origin(facts: &[Fact<'_>], own: Option<&Selectors>) -> Option<Origin> {
    let selectors = own.into_iter().flatten().chain(&LABEL_WORDS.origins);
    let present = facts.iter().fold(0, |present, fact| present | sketch(fact.key, fact.value));
    let may_hold = |term: &Term| sketch_of(term).is_none_or(|sketch| present & sketch != 0);
    let holding = selectors
        .flat_map(|(&origin, selectors)| selectors.iter().map(move |selector| (origin, selector)))
        .filter(|(_, selector)| selector.0.iter().all(may_hold))
        .filter_map(|(origin, selector)| {
            let level = |term: &Term| facts.iter().find(|fact| fact.satisfies(term)).map(|fact| fact.level);
            let level = selector.0.iter().try_fold(0, |deepest, term| Some(level(term)?.max(deepest)))?;
            Some(match origin {
                Origin::User | Origin::Assistant => (usize::MAX - level, origin),
                _ => (level, origin),
            })
        });
    holding.min().map(|(_, origin)| origin)
}
