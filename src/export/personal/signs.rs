//! Finds the places where a text says what a word is: an `Author:` line, a home's path, a column called `last_name`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;
use regex_automata::Input;
use regex_automata::meta::Regex;
use serde::Deserialize;

use super::tokens::Tokens;
use super::words::is_common;
use crate::detect::finders::{email, labelled};
use crate::detect::masker::union;
use crate::detect::pattern::{Use, regex_of};
use crate::detect::rules::Labels;

/// How far from its anchor a sign may reach, and how far a field's `near` words may be.
const REACH: usize = 200;

pub static SIGNS: LazyLock<Signs> =
    LazyLock::new(|| Signs::new(SignFile::load()).expect("a test loads the signs"));

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WordKind {
    Name,
    /// The two halves of a name, in fields of their own.
    First,
    Last,
    Handle,
    Email,
    Host,
    /// One that a machine searches for the names of its neighbours.
    Domain,
    /// The name of a Wi-Fi network.
    Network,
    Account,
    Installation,
    /// Something that code declares or imports.
    Identifier,
    /// It may be anybody or nobody, such as the group in `ls -l`.
    Known,
}

pub struct Sighting {
    pub kind: WordKind,
    pub span: Range<usize>,
    /// Even a common word is a name here.
    pub is_sure: bool,
    /// The name that stands with a handle or an address.
    pub owner: Option<Range<usize>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignFile {
    parts: BTreeMap<String, String>,
    sign: Vec<SignDescription>,
    field: Vec<SignDescription>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct SignDescription {
    #[cfg_attr(not(test), expect(dead_code, reason = "a test checks each sign against it"))]
    example: String,
    anchors: Vec<String>,
    pattern: String,
    sure: Option<bool>,
    /// The words before a name may have capitals too, as in `Contact Maria Okonkwo <…>`.
    #[serde(default)]
    may_start_early: bool,
    kind: Option<WordKind>,
    #[serde(default)]
    labels: Vec<String>,
    #[serde(default)]
    near: Vec<String>,
}

struct Sign {
    description: SignDescription,
    pattern: Regex,
    /// Only a field has these.
    labels: Option<(WordKind, Labels)>,
}

pub struct Signs {
    signs: Vec<Sign>,
    anchors: AhoCorasick,
    /// For each anchor, its sign's place in `signs`.
    owners: Vec<usize>,
}

impl SignFile {
    fn load() -> Self {
        crate::data::built_in!("personal/signs")
    }
}

impl Signs {
    fn new(SignFile { parts, sign, field }: SignFile) -> anyhow::Result<Self> {
        let mut signs = Vec::new();
        for description in sign.into_iter().chain(field) {
            let mut source = description.pattern.clone();
            while let Some((name, part)) =
                parts.iter().find(|(name, _)| source.contains(&format!("{{{name}}}")))
            {
                source = source.replace(&format!("{{{name}}}"), &format!("(?:{part})"));
            }
            let labels = description.kind.map(|kind| anyhow::Ok((kind, Labels::new(&description.labels)?)));
            signs.push(Sign {
                pattern: regex_of(&[source], Use::Match)?,
                labels: labels.transpose()?,
                description,
            });
        }
        let anchors = signs
            .iter()
            .enumerate()
            .flat_map(|(place, sign)| sign.description.anchors.iter().map(move |anchor| (place, anchor)));
        let (owners, anchors): (Vec<usize>, Vec<&String>) = anchors.unzip();
        let anchors = AhoCorasick::builder().ascii_case_insensitive(true).build(anchors)?;
        Ok(Self { signs, anchors, owners })
    }

    pub fn find(&self, text: &[u8]) -> Vec<Sighting> {
        let mut found = Vec::new();
        let mut regions = vec![Vec::new(); self.signs.len()];
        for anchor in self.anchors.find_overlapping_iter(text) {
            let place = self.owners[anchor.pattern()];
            let around = anchor.start().saturating_sub(REACH)..text.len().min(anchor.end() + REACH);
            match self.signs[place].labels {
                Some(_) => self.signs[place].in_field(text, anchor.range(), &text[around], &mut found),
                None => regions[place].push(around),
            }
        }
        for (sign, regions) in self.signs.iter().zip(regions) {
            for region in union(regions) {
                sign.in_region(text, region, &mut found);
            }
        }
        let addresses = text.find_iter("@").filter_map(|sign| email::find_even_published(text, sign));
        found.extend(addresses.map(|span| Sighting {
            kind: WordKind::Email,
            span,
            is_sure: false,
            owner: None,
        }));
        found
    }
}

impl Sign {
    fn in_region(&self, text: &[u8], region: Range<usize>, found: &mut Vec<Sighting>) {
        let names = self.pattern.group_info().pattern_names(0.into());
        let kinds: Vec<Option<WordKind>> = names.map(|name| name.map(kind_of_group)).collect();
        for groups in self.pattern.captures_iter(Input::new(text).range(region.clone())) {
            let mut owner = None;
            for (kind, span) in kinds.iter().zip(groups.iter()).filter_map(|(kind, span)| kind.zip(span)) {
                // The end of the region may have cut a word short.
                if span.end == region.end && span.end < text.len() {
                    continue;
                }
                let mut span = span.range();
                if kind == WordKind::Name {
                    if self.description.may_start_early {
                        span.start += words_before_name(&text[span.clone()]);
                    }
                    owner = Some(span.clone());
                }
                found.push(Sighting {
                    kind,
                    span,
                    is_sure: self.description.sure.unwrap_or(true),
                    owner: owner.clone(),
                });
            }
        }
    }

    fn in_field(&self, text: &[u8], anchor: Range<usize>, around: &[u8], found: &mut Vec<Sighting>) {
        let Some((kind, labels)) = &self.labels else { return };
        let mut values = labelled::find(text, anchor, labels, &self.pattern);
        let near = &self.description.near;
        if values.is_empty()
            || !near.is_empty() && !near.iter().any(|word| around.to_ascii_lowercase().contains_str(word))
        {
            return;
        }
        let is_sure = self.description.sure.unwrap_or(false);
        // In `user = creator`, the value is a variable.
        let is_word =
            |value: &[u8]| value.iter().all(|&byte| byte.is_ascii_alphabetic() || b"._".contains(&byte));
        values.retain(|given| is_sure || !given.is_loose || !is_word(&text[given.value.clone()]));
        // What looks like a column may be the other labels of a form, such as `City` and `Country`.
        let common =
            values.iter().filter(|given| Tokens::of(&text[given.value.clone()]).words().all(is_common));
        let is_sure = is_sure && (values.len() == 1 || 2 * common.count() < values.len());
        found.extend(values.into_iter().map(|given| Sighting {
            kind: *kind,
            span: given.value,
            is_sure,
            owner: None,
        }));
    }
}

/// A pattern tells two groups of one kind apart by a digit.
fn kind_of_group(name: &str) -> WordKind {
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit());
    WordKind::deserialize(toml::Value::from(name)).expect("a test runs every sign")
}

/// The length of the common words that come before at least two others.
fn words_before_name(words: &[u8]) -> usize {
    let words: Vec<&[u8]> = words.split_inclusive(|&byte| byte == b' ').collect();
    let leading = words[..words.len().saturating_sub(2)].iter();
    leading.take_while(|word| is_common(&Tokens::of(word).folded)).map(|word| word.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sign_finds_something_in_its_example_by_itself() {
        for (place, sign) in SIGNS.signs.iter().enumerate() {
            let text = sign.description.example.as_bytes();
            let mut found = Vec::new();
            for anchor in
                SIGNS.anchors.find_overlapping_iter(text).filter(|it| SIGNS.owners[it.pattern()] == place)
            {
                match sign.labels {
                    Some(_) => sign.in_field(text, anchor.range(), text, &mut found),
                    None => sign.in_region(text, 0..text.len(), &mut found),
                }
            }
            assert!(!found.is_empty(), "{}", sign.description.example);
        }
    }
}
