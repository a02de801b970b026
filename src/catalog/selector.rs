//! The one matcher behind `labels`, and behind `when` and `only` in an agent's conversation.
//!
//! Both are lists of terms such as `type=user`, `thought` or `!isMeta`. They differ only in the facts that they are
//! asked about: what lies on the way from a record to one of its strings, or the record's fields at the terms' paths.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::json::{Node, NodeKind};
use crate::model::Origin;

/// The selectors for each speaker.
pub type Selectors = BTreeMap<Origin, Vec<Selector>>;

/// Terms that must all hold.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct Selector {
    terms: Vec<Term>,
    /// What the sketch of the facts must have. It rules out most selectors without a look at each fact.
    sketch: u128,
}

#[derive(Debug)]
struct Term {
    key: String,
    /// Without one, the key need only be there.
    value: Option<String>,
    /// The value was written with a `*` at its end.
    is_start: bool,
    is_negated: bool,
}

/// That a key is there, or that it has a value.
#[derive(Debug, Clone, Copy)]
pub struct Fact<'a> {
    /// How far in it was learned.
    pub level: usize,
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
}

/// Paths such as `message.content`, with spaces between them. The first that a record has counts.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct FieldPaths(pub String);

impl From<String> for Selector {
    fn from(text: String) -> Self {
        let terms: Vec<Term> = text.split_whitespace().map(Term::parse).collect();
        let exact = terms.iter().filter(|term| !term.is_start && !term.is_negated);
        let facts = exact.map(|term| Fact {
            level: 0,
            key: term.key.as_bytes(),
            value: term.value.as_deref().map(str::as_bytes),
        });
        Self { sketch: Fact::sketch(facts), terms }
    }
}

impl Selector {
    /// If it holds, the level of the innermost fact that it needs. `sketch` is that of `facts`.
    pub fn level_in(&self, facts: &[Fact<'_>], sketch: u128) -> Option<usize> {
        if sketch & self.sketch != self.sketch {
            return None;
        }
        self.terms.iter().try_fold(0, |deepest, term| {
            let level = facts.iter().find(|fact| term.is_about(fact)).map(|fact| fact.level);
            (level.is_some() != term.is_negated).then(|| deepest.max(level.unwrap_or(0)))
        })
    }

    /// Whether it holds when each key is a path from `record`.
    pub fn holds_of(&self, record: Node<'_, '_>) -> bool {
        let fields = self.terms.iter().filter_map(|term| Some((term, field_at(record, &term.key)?)));
        let facts = fields.map(|(term, field)| Fact {
            level: 0,
            key: term.key.as_bytes(),
            value: term.value.as_ref().and(Some(field.raw())),
        });
        self.level_in(&Vec::from_iter(facts), u128::MAX).is_some()
    }
}

impl Term {
    fn parse(written: &str) -> Self {
        let term = written.strip_prefix('!').unwrap_or(written);
        let (key, value) = term.split_once('=').map_or((term, None), |(key, value)| (key, Some(value)));
        let start = value.and_then(|value| value.strip_suffix('*'));
        Self {
            key: key.into(),
            value: start.or(value).map(String::from),
            is_start: start.is_some(),
            is_negated: term != written,
        }
    }

    fn is_about(&self, fact: &Fact<'_>) -> bool {
        fact.key == self.key.as_bytes()
            && match (&self.value, fact.value) {
                (Some(start), Some(value)) if self.is_start => value.starts_with(start.as_bytes()),
                (wanted, value) => wanted.as_deref().map(str::as_bytes) == value,
            }
    }
}

impl Fact<'_> {
    /// One bit for each fact, which goes by its lengths alone. The factors only spread the usual ones apart.
    pub fn sketch(facts: impl Iterator<Item = Self>) -> u128 {
        let bits = facts.map(|fact| fact.key.len() + fact.value.map_or(0, |value| 21 + 3 * value.len()));
        bits.fold(0, |sketch, bit| sketch | 1 << (bit % 128))
    }
}

impl FieldPaths {
    pub fn field<'o, 'a>(&self, record: Node<'o, 'a>) -> Option<Node<'o, 'a>> {
        self.0.split_whitespace().find_map(|path| field_at(record, path))
    }

    /// The field, if it is a string that is not empty.
    pub fn text<'a>(&self, record: Node<'_, 'a>) -> Option<std::borrow::Cow<'a, str>> {
        self.field(record).filter(|field| field.kind() == NodeKind::String)?.text()
    }
}

/// A field that is null or false counts as missing.
fn field_at<'o, 'a>(record: Node<'o, 'a>, path: &str) -> Option<Node<'o, 'a>> {
    let field = path.split('.').try_fold(record, Node::field)?;
    (!matches!((field.kind(), field.raw()), (NodeKind::Literal, b"null" | b"false"))).then_some(field)
}
