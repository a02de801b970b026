//! Finds the values of a Kubernetes Secret, which are secret whatever they are called.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::decode::base64_bytes;
use crate::detect::heuristics::vocabulary::{VOCABULARY, words};
use crate::detect::heuristics::{appearance, names, notation};

/// How far from `kind` the data may be. kubectl prints it first, people write it last.
const MAX_DATA_DISTANCE: usize = 6000;
/// A Secret also holds what goes with a secret. These end the names of such entries.
const NOT_SECRET: [&str; 13] = [
    "ca",
    "cert",
    "certificate",
    "crt",
    "email",
    "endpoint",
    "id",
    "login",
    "name",
    "port",
    "pub",
    "region",
    "type",
];

fn with_any_quote(source: &str) -> Regex {
    Regex::new(&source.replace('"', r#"["\xFF]"#)).expect("the pattern is valid")
}

static KIND: LazyLock<Regex> = LazyLock::new(|| with_any_quote(r#"(?-u)^kind"?: *"?Secret\b"#));
static DATA: LazyLock<Regex> = LazyLock::new(|| {
    with_any_quote(
        r#"(?-u)\b(data|stringData)(?:: *\r?\n((?:(?: *\d+(?:\t|: |\xE2\x86\x92))? {2,}[\w.-]+: [^\n\xFF]*\n?)+)|": *\{([^}]*))"#,
    )
});
static ENTRY: LazyLock<Regex> =
    LazyLock::new(|| with_any_quote(r#"(?-u)([\w.-]+)"?: *(?:"|')?([^\s\x22'\xFF]{6,})"#));

/// The names and values of the Secret whose `kind` field is at `at`.
pub fn find(text: &[u8], at: usize) -> Vec<(Range<usize>, Range<usize>)> {
    if !KIND.is_match(&text[at..text.len().min(at + 24)]) {
        return Vec::new();
    }
    let (from, to) = (at.saturating_sub(MAX_DATA_DISTANCE), text.len().min(at + MAX_DATA_DISTANCE));
    let start = ["\n---", "apiVersion"]
        .iter()
        .filter_map(|edge| text[from..at].rfind(edge))
        .max()
        .map_or(from, |edge| from + edge);
    let end = ["\n---", "\napiVersion", "\n- apiVersion"]
        .iter()
        .filter_map(|edge| text[at..to].find(edge))
        .min()
        .map_or(to, |edge| at + edge);

    let Some(data) = DATA.captures_at(&text[..end], start) else { return Vec::new() };
    let Some(entries) = data.get(2).or(data.get(3)) else { return Vec::new() };
    let shifted = |range: Range<usize>| entries.start() + range.start..entries.start() + range.end;
    let secret = |entry: regex::bytes::Captures<'_>| {
        let (name, value) = (entry.get(1)?, entry.get(2)?);
        let plain = if &data[1] == b"data" {
            base64_bytes(value.as_bytes().trim_end_with(|last| last == '=')).collect()
        } else {
            value.as_bytes().to_vec()
        };
        let last_word = words(name.as_bytes()).last().unwrap_or_default();
        let harmless = NOT_SECRET.iter().any(|word| last_word.eq_ignore_ascii_case(word.as_bytes()))
            || VOCABULARY.names.named.has(last_word)
            // Kubernetes would refuse this as base64, so it stands for what is to be filled in.
            || &data[1] == b"data" && value.as_bytes().contains(&b'_') && appearance::is_wordy(value.as_bytes())
            || names::is_harmless(name.as_bytes())
            || [value.as_bytes(), &plain]
                .iter()
                .any(|text| appearance::is_placeholder(text) || appearance::is_filler(text))
            || notation::is_reference(value.as_bytes());
        (!harmless).then(|| (shifted(name.range()), shifted(value.range())))
    };
    ENTRY.captures_iter(entries.as_bytes()).filter_map(secret).collect()
}
