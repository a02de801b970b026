//! Reads a value that stands in another field than its name.
//!
//! A record can name a secret in two ways. The name is the value of a field such as `name`, and the secret is in a
//! field beside that one. Or the name is the key of a block, and the secret is in a field inside it:
//!
//! ```text
//! - name: DB_PASSWORD          "db_password": {
//!   type: SecureString           "sensitive": true,
//!   value: …                     "value": "…"
//! ```
//!
//! The syntax hardly matters. In JSON, YAML, XML, HCL and PowerShell's lists alike, the fields of one record are
//! either on one line, or start in one column.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::bounds::{IN_NAME, is_name_byte};
use super::expression::{self, Assignment};
use super::lines::{Line, skip_blanks};
use crate::decode::lanes::ByteSet;
use crate::decode::runs::{run_end, run_start, skip_while, widen};
use crate::decode::{EDGE, is_quote};
use crate::detect::heuristics::Setting;
use crate::detect::heuristics::vocabulary::{VOCABULARY, words};

/// How far apart two fields of one record may be, in bytes of one line and in lines.
const MAX_DISTANCE: usize = 240;
const MAX_LINES: usize = 10;

const IN_PATH: ByteSet = IN_NAME.and(b"./#");
/// What may stand between a key and its value.
const IN_TIE: ByteSet = ByteSet::of(b"\"'` =:>");

static VALUE_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let source = r#"(?xi-u)
        (?: ^ | [\s,{(] ) ["'\xFF]?
        (?: (?: [a-z]{1,12} [-_:]? )?? value | secret _? string | (?<vague> text | default ) )
        ["'\xFF]? \ * [:=] >? \ *
        | \s --? (?: value | secret-string ) [\ =]
        | < (?: (?: [a-z]{1,12} - )? value | string ) >"#;
    Regex::new(source).expect("the pattern is valid")
});

/// The value that goes with the name at `name`.
pub fn read(text: &[u8], name: Range<usize>) -> Option<Assignment> {
    match naming_key(text, &name) {
        Some(key) => beside(text, key, name.end),
        None => inside(text, &name),
    }
}

/// The key, with its opening quote or bracket, of the field that has the name as its value.
fn naming_key(text: &[u8], name: &Range<usize>) -> Option<Range<usize>> {
    // A browser tool describes its target, as in "Password input".
    let end = run_end(text, name.end, 12, |byte| byte.is_ascii_alphabetic() || byte == b' ');
    let kind = text[name.end..end].trim_ascii();
    if !kind.is_empty() && !VOCABULARY.names.controls.has(kind) {
        return None;
    }
    let is_in_word = |byte: u8| IN_PATH.has(byte) | (0x80..EDGE).contains(&byte);
    let key_before = |start: usize| {
        let tie = run_start(text, start, 24, |byte| IN_TIE.has(byte) | (byte == EDGE));
        let key = run_start(text, tie, 24, is_name_byte)..tie;
        let is_tied =
            text[key.clone()].starts_with(b"-") || text[tie..start].iter().any(|byte| b"=:>".contains(byte));
        (is_tied && VOCABULARY.names.naming_fields.has(words(&text[key.clone()]).last()?)).then_some(key)
    };
    // The name may be the end of a path, or the last of several words.
    let word = run_start(text, name.start, 100, is_in_word);
    let phrase = || run_start(text, word, 60, |byte| is_in_word(byte) | (byte == b' '));
    let key = key_before(word).or_else(|| key_before(phrase()))?;

    let opening = usize::from(key.start > 0 && (is_quote(text[key.end]) || text[key.end] == b'>'));
    Some(key.start - opening..key.end)
}

/// The value among the other fields of the record.
fn beside(text: &[u8], key: Range<usize>, name_end: usize) -> Option<Assignment> {
    let field = key.start..name_end;
    let on_either_side = |record: &Range<usize>| {
        value_in(text, field.end..record.end).or_else(|| value_in(text, record.start..field.start))
    };
    let tag = widen(text, field.clone(), MAX_DISTANCE, |byte| !b"<>".contains(&byte));
    if text[field.clone()].contains(&b'=') && text[..tag.start].ends_with(b"<") {
        // A page's hidden fields hold its tokens against forged requests, which open nothing.
        let is_hidden = text[tag.clone()].contains_str("hidden");
        return if is_hidden { None } else { on_either_side(&tag).or_else(|| in_element(text, tag)) };
    }
    let mut record = widen(text, field.clone(), MAX_DISTANCE, is_in_record);
    if let Some(next_record) = text[field.end..record.end].find(&text[key]) {
        record.end = field.end + next_record;
    }
    on_either_side(&record).or_else(|| in_column(text, field.start))
}

/// A backslash may stand for a line break. If so, the next layer has the lines.
fn is_in_record(byte: u8) -> bool {
    !b"\n{}\\".contains(&byte)
}

/// The field that starts at `at` opens its line, and the others are above and below it.
fn in_column(text: &[u8], at: usize) -> Option<Assignment> {
    let line = Line::around(text, at).filter(|line| line.words == at)?;
    let belongs = |other: &Line| !other.is_blank() && other.indent() >= line.indent();
    let is_next_record = |other: &Line| other.is_item && other.indent() == line.indent();
    let below = line.following(text).take_while(|other| belongs(other) && !is_next_record(other));
    let mut has_started = line.is_item;
    let above = line
        .preceding(text)
        .take_while(|other| belongs(other) && !std::mem::replace(&mut has_started, is_next_record(other)));
    let others = below.take(MAX_LINES).chain(above.take(MAX_LINES));
    others.filter(|other| other.indent() == line.indent()).find_map(|other| opening_value(text, &other))
}

/// The text of the element whose opening `tag` holds the name, or of a `<value>` in it.
fn in_element(text: &[u8], tag: Range<usize>) -> Option<Assignment> {
    if text.get(tag.end) != Some(&b'>') || text[..tag.end].ends_with(b"/") {
        return None;
    }
    let start = skip_while(text, tag.end + 1, |byte| byte.is_ascii_whitespace());
    if text[start..].starts_with(b"<value>") {
        return element_text(text, start + "<value>".len(), Setting::Quoted);
    }
    element_text(text, start, Setting::Loose)
}

/// The value in the block that the name opens.
fn inside(text: &[u8], name: &Range<usize>) -> Option<Assignment> {
    let after = skip_while(text, name.end, |byte| is_quote(byte) || b" :=".contains(&byte));
    let has_brace = text.get(after) == Some(&b'{');
    let start = skip_blanks(text, after + usize::from(has_brace));
    if !matches!(text.get(start), Some(b'\n' | b'\r')) {
        return if has_brace {
            value_in(text, start..run_end(text, start, MAX_DISTANCE, is_in_record))
        } else {
            None
        };
    }
    if !has_brace && !text[name.end..after].contains(&b':') {
        return None;
    }
    let quote = usize::from(name.start > 0 && is_quote(text[name.end]));
    let line = Line::around(text, name.start - quote)?;
    let indent = line.next(text)?.indent();
    let block = line.following(text).take(MAX_LINES).take_while(|inner| inner.indent() > line.indent());
    block
        .filter(|inner| inner.indent() == indent && !inner.is_item)
        .find_map(|inner| opening_value(text, &inner))
}

/// The value of the field that the line starts with, if it is a field for values.
fn opening_value(text: &[u8], line: &Line) -> Option<Assignment> {
    let field = VALUE_FIELD.find(&text[line.words..line.whole.end.min(line.words + 40)])?;
    if field.start() == 0 { value_in(text, line.words..line.words + field.end()) } else { None }
}

/// The value of the first field for values that starts in `stretch`.
fn value_in(text: &[u8], stretch: Range<usize>) -> Option<Assignment> {
    let field = VALUE_FIELD.captures(&text[stretch.clone()])?;
    let start = stretch.start + field.get_match().end();
    if field[0].starts_with(b"<") {
        return element_text(text, start, Setting::Quoted);
    }
    let setting = if field.name("vague").is_some() { Setting::Loose } else { Setting::Bare };
    let key = stretch.start + field.get_match().start()..start;
    expression::one_literal(text, start, &key, setting)
        .map(|found| Assignment::apart(found.value, found.setting))
}

fn element_text(text: &[u8], start: usize, setting: Setting) -> Option<Assignment> {
    let end = run_end(text, start, MAX_DISTANCE, |byte| byte >= b' ' && byte != b'<');
    text[end..].starts_with(b"</").then(|| Assignment::apart(start..end, setting))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::finders::assignment;

    fn value_of(text: &str) -> Option<&str> {
        let name = assignment::name_around(text.as_bytes(), text.find("password").unwrap());
        read(text.as_bytes(), name).map(|found| &text[found.value])
    }

    #[test]
    fn the_value_may_be_anywhere_in_the_record() {
        for text in [
            "- name: db_password\n  type: a\n  value: v4lue",
            "- value: v4lue\n  type: a\n  name: db_password",
            r#"{"Value": "v4lue", "Name": "/a/password"}"#,
            "password:\n  sensitive: true\n  value: v4lue",
            r#"<add value="v4lue" key="password"/>"#,
            "put --name /a/password --type b --value v4lue",
            r#"<entry key="password">v4lue</entry>"#,
        ] {
            assert_eq!(value_of(text), Some("v4lue"), "{text}");
        }
    }

    #[test]
    fn a_neighbouring_record_s_value_is_not_taken() {
        for text in [
            "- name: a\n  value: v4lue\n- name: password\n- name: b\n  value: v4lue",
            "from:\n  key: password\nother:\n  value: v4lue",
            r#"[{"value": "v4lue"}, {"name": "password"}, {"value": "v4lue"}]"#,
            r#"<input value="v4lue"><input type="password"><input value="v4lue">"#,
            "password:\nvalue: v4lue",
        ] {
            assert_eq!(value_of(text), None, "{text}");
        }
    }
}
