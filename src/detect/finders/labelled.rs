//! Reads personal data that only its label gives away, such as the date in `"date_of_birth": "1984-03-12"`.
//!
//! The value is beside the label, below it in a table, or at its place in an SQL `INSERT`.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

use super::bounds::is_name_byte;
use super::{insert, tables};
use crate::decode::runs::word_at_end;
use crate::decode::{EDGE, is_quote};
use crate::detect::heuristics::names;
use crate::detect::rules::Labels;

const MAX_VALUE: usize = 200;

/// What stands between a label and its value.
static LINK: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    let source = r#"(?-u)^["'`\xFF\]*]{0,3}[ \t]*(?:=>|:=|[:=>]|\xEF\xBC\x9A|is |was )\**[ \t]*"#;
    regex::bytes::Regex::new(source).expect("the pattern is valid")
});

pub struct LabelledValue {
    pub value: Range<usize>,
    /// It has no quotes, and stands as a variable or a word of prose could: `user = current`, or `the user is away`.
    pub is_loose: bool,
}

/// What `pattern` finds at the start of each value of the label that holds `anchor`. If it has groups, each is a value.
pub fn find(text: &[u8], anchor: Range<usize>, labels: &Labels, pattern: &Regex) -> Vec<LabelledValue> {
    let ends_name = |label: &Range<usize>| text.get(label.end).is_none_or(|&after| !is_name_byte(after));
    let Some(label) = labels.around(text, anchor).filter(ends_name) else { return Vec::new() };
    let apart = tables::read(text, label.clone()).into_iter().chain(insert::read(text, label.clone()));
    let apart = apart.map(|found| LabelledValue { value: found.value, is_loose: false });

    let mut found = Vec::new();
    for LabelledValue { value, is_loose } in beside(text, &label).into_iter().chain(apart) {
        let mut groups = pattern.create_captures();
        pattern.search_captures(&Input::new(&text[value.clone()]).anchored(Anchored::Yes), &mut groups);
        for span in groups.iter().skip(usize::from(pattern.captures_len() > 1)).flatten() {
            found.push(LabelledValue { value: value.start + span.start..value.start + span.end, is_loose });
        }
    }
    found
}

/// The letters that may stand right before an anchor within one of the labels, and those right after it.
pub fn letters_around(anchor: &str, labels: &[String]) -> (Vec<u8>, Vec<u8>) {
    let anchor = names::squash(anchor.as_bytes());
    let mut before = Vec::new();
    // Any label may go on with "number", or with one of its short forms.
    let mut after = vec![b'n'];
    for label in labels.iter().map(|label| names::squash(label.as_bytes())) {
        for at in (0..label.len()).filter(|&at| label[at..].starts_with(&anchor)) {
            before.extend(label[..at].last());
            after.extend(label.get(at + anchor.len()));
        }
    }
    (before, after)
}

fn beside(text: &[u8], label: &Range<usize>) -> Option<LabelledValue> {
    let (name, after) = (&text[label.clone()], &text[label.end..]);
    let needs_no_link =
        || word_at_end(&[" number", " no", " no.", "#"], &name.to_ascii_lowercase()).is_some();
    let link = match LINK.find(after) {
        Some(link) => link.as_bytes(),
        None if after.starts_with(b" ") && needs_no_link() => b" ",
        None => return None,
    };
    let quote = after.get(link.len()).copied().filter(|&byte| is_quote(byte));
    let start = label.end + link.len() + usize::from(quote.is_some());
    let rest = &text[start..text.len().min(start + MAX_VALUE)];
    let ends_value = |at: &usize| match (quote, &rest[*at..]) {
        (_, [b'\n' | b'\r' | EDGE, ..]) => true,
        (Some(quote), [byte, ..]) => *byte == quote,
        (None, [b'"' | b'|' | b'\t' | b';' | b'<' | b'}' | b'&' | b'\\', ..] | [b' ', b' ', ..]) => true,
        _ => false,
    };
    let end = start + (0..rest.len()).find(ends_value).unwrap_or(rest.len());
    let is_field = link.contains(&b':') || link.contains(&b'>') || !name.iter().any(u8::is_ascii_lowercase);
    Some(LabelledValue { value: start..end, is_loose: quote.is_none() && !is_field })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dates_in(text: &str) -> Vec<&str> {
        let labels = Labels::new(&["birth date".to_owned()]).unwrap();
        let at = text.to_lowercase().find("birth").unwrap();
        let found = find(text.as_bytes(), at..at + 5, &labels, &Regex::new(r"[\d-]{10}").unwrap());
        found.into_iter().map(|given| &text[given.value]).collect()
    }

    #[test]
    fn a_value_is_beside_its_label_or_in_its_column() {
        for text in [
            "{'userBirthDate': '1984-03-12'}",
            "**Birth date:** 1984-03-12",
            "<birthdate>1984-03-12</birthdate>",
            "id,birth_date\n7,1984-03-12",
            "INSERT INTO t (id, birth_date) VALUES (7, '1984-03-12')",
        ] {
            assert_eq!(dates_in(text), ["1984-03-12"], "{text}");
        }
        for text in ["rebirth_date: 1984-03-12", "birth_date_changed: 1984-03-12", "birth date\n1984-03-12"] {
            assert_eq!(dates_in(text), [""; 0], "{text}");
        }
    }
}
