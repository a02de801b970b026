//! Reads a name, and what ties it to its value, in the many ways that shells, configuration files and code spell them.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::bounds::{MAX_VALUE, is_name_byte, quoted};
use super::declaration::{after_index, after_operator, after_type};
use super::expression::{self, Assignment};
use super::lines::{Line, skip_blanks};
use super::whole;
use crate::decode::runs::{after_escape, run_end, run_start, skip_while, widen};
use crate::decode::{EDGE, is_quote};
use crate::detect::heuristics::names::{self, is_upper};
use crate::detect::heuristics::vocabulary::{VOCABULARY, WordList};
use crate::detect::heuristics::{Holds, Setting, appearance};

/// The endings that make a name a secret's only together with another word. The vocabulary has the others.
const WEAK_ENDINGS: [&str; 5] = ["key", "_pw", "_pat=", "_pat:", "_salt"];

/// In every name that can hold a secret, a word ends with one of these.
pub fn anchors() -> WordList {
    let known = &VOCABULARY.names;
    let endings = known.password.texts().chain(known.secret.texts()).chain(known.perhaps.texts());
    let strong = endings.filter(|ending| !WEAK_ENDINGS.iter().any(|weak| ending.ends_with(weak)));
    Vec::from_iter(WEAK_ENDINGS.into_iter().chain(strong).map(String::from)).into()
}

const MAX_NAME: usize = 80;
/// No password that stands without quotes is longer.
const MAX_WORD: usize = 200;

/// What finds a rule's own name. An anchor within it comes with the next letters, because there a word may go on.
pub fn anchors_of(name: &str, anchors: &WordList) -> Vec<String> {
    let name = name.to_lowercase();
    let mut within = Vec::new();
    for at in 0..name.len() {
        within.extend(anchors.that_start(&name.as_bytes()[at..]).map(|anchor| at..at + anchor.len()));
    }
    if within.is_empty() {
        return vec![name.clone()];
    }
    let mut longer = Vec::new();
    for anchor in within {
        let rest = name[anchor.end..].trim_start_matches(|next: char| !next.is_ascii_alphabetic());
        let next: String = rest.chars().take_while(char::is_ascii_alphabetic).take(2).collect();
        if !next.is_empty() {
            longer.push([&name[anchor], &next].concat());
        }
    }
    longer
}

pub fn name_around(text: &[u8], at: usize) -> Range<usize> {
    let name = widen(text, at..at, MAX_NAME, is_name_byte);
    if name.start < at { after_escape(text, name.start)..name.end } else { name }
}

/// Takes in the word before a name that says too little alone, as in `mail.smtp.pass` and "API key".
pub fn with_qualifier(text: &[u8], name: Range<usize>) -> Range<usize> {
    let qualifiers = match text[name.clone()] {
        [b'k' | b'K', _, _] => &VOCABULARY.names.key_qualifiers,
        [b'p' | b'P', _, _, _] => &VOCABULARY.names.pass_qualifiers,
        _ => return name,
    };
    if !matches!(text[..name.start], [.., b' ' | b'.']) {
        return name;
    }
    let end = name.start - 1;
    let start = run_start(text, end, 16, |byte| byte.is_ascii_alphabetic());
    if qualifiers.has(&text[start..end]) { start..name.end } else { name }
}

/// Whether a label in a script that has spaces is a word of its own. In Chinese it runs on from the words before it.
pub fn is_whole_label(text: &[u8], label: Range<usize>) -> bool {
    let is_in_word = |character: char| character.is_alphabetic() && character.len_utf8() <= 2;
    let has_spaces = text[label.clone()].chars().next().is_some_and(is_in_word);
    !has_spaces || !text[..label.start].chars().next_back().is_some_and(is_in_word)
}

/// The name that the value at `at` is assigned to, if there is one.
pub fn name_before(text: &[u8], at: usize) -> Option<Range<usize>> {
    let tie = run_start(text, at, 8, |byte| is_quote(byte) || b" =:".contains(&byte));
    let name = name_around(text, tie.checked_sub(1)?);
    let assigned = text[tie..at].find_byteset(b"=:").is_some();
    (assigned && name.end == tie && name.len() >= 3 && !text[name.start].is_ascii_digit()).then_some(name)
}

/// The literals that are assigned to the name at `name`.
pub fn read(text: &[u8], name: Range<usize>) -> Vec<Assignment> {
    if matches!(text[name.end..], [b':', b'\n' | b'\r', ..])
        && let Some(line) = Line::around(text, name.end)
        && line.next(text).is_some_and(|next| next.is_item)
    {
        return expression::items_below(text, &line, &name);
    }
    match value_start(text, &name) {
        Some((start, setting)) => expression::literals(text, start, &name, setting),
        None => Vec::new(),
    }
}

/// Whether a bar after the name is a shell's pipe, as in `printenv DB_PASSWORD | sha256sum`, and no table's.
fn is_argument(text: &[u8], name: &Range<usize>) -> bool {
    let before = &text[..name.start];
    let before = before.strip_suffix(b"$").unwrap_or(before);
    matches!(before, [.., b'a'..=b'z', b' '] | [.., b'a'..=b'z', b' ', b'"']) || before.len() < name.start
}

/// Reads what ties the name to a value. Returns where the value starts, and how tight the tie is.
fn value_start(text: &[u8], name: &Range<usize>) -> Option<(usize, Setting)> {
    let before = &text[..name.start];
    let word = &text[name.clone()];
    let closed = skip_while(text, name.end, |byte| is_quote(byte) || b"]*".contains(&byte)).min(name.end + 2);
    let at = skip_blanks(text, closed);
    let tight = at == name.end;
    let is_flag = word.starts_with(b"--") || word.starts_with(b"-") && before.ends_with(b" ");

    let (start, setting) = match text[at..] {
        // The second sign is the first of a password, and makes no operator.
        [b'=', b'=' | b'~' | b'>', ..] if tight && whole::starts_generated_word(text, at + 1, name) => {
            (at + 1, Setting::Certain)
        }
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => return None,
        [b':', ..] if is_resource_name(before, closed > name.end) => return None,
        [b'[', ..] if tight => (after_index(text, at)?, Setting::Bare),
        [b'|' | b'?' | b'+' | b'<' | b'{' | b's' | b'A', ..] if after_operator(text, at).is_some() => {
            (after_operator(text, at)?, Setting::Bare)
        }
        // RSpec's `let(:token) { '…' }`.
        [b')', b' ', b'{', b' ', next, ..] if is_quote(next) && before.ends_with(b"(:") => {
            (at + 3, Setting::Bare)
        }
        [b'|', b'|', b' ', next, ..] | [b'?', b'?', b' ', next, ..] if is_quote(next) && is_upper(word) => {
            (at + 2, Setting::Bare)
        }
        [b'|', b'|', ..] => return None,
        [b'(', next, ..] if tight && is_quote(next) && is_setter(before, word) => (at + 1, Setting::Bare),
        [b'(', ..] if tight && takes_its_secret(word) => (at + 1, Setting::Nested),
        // Bold type in Markdown.
        [b':', b'*', b'*', b' ', ..] => (at + 3, Setting::Bare),
        [b':', b'-' | b'=', ..] if before.ends_with(b"${") => (at + 2, Setting::Certain),
        // These expand to a stand-in or to an error message, and never to the variable's value.
        [b':', b'+' | b'?', ..] if before.ends_with(b"${") => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (at + 2, Setting::Bare),
        [b'=', next, ..] if tight && (is_upper(word) || is_flag || before.ends_with(b";")) => {
            return (next != b' ').then_some((at + 1, Setting::Certain));
        }
        [b'=', ..] if tight && is_whole_line(text, name) => (at + 1, Setting::Property),
        [b'=', ..] => (at + 1, Setting::Bare),
        [b':', b'\n' | b'\r', ..] => return alone_on_next_line(text, at),
        [b':', ..] => (after_yaml_marks(text, after_type(text, at + 1)), Setting::Bare),
        // The full-width colon and equals sign.
        [0xEF, 0xBC, 0x9A | 0x9D, ..] => (skip_while(text, at + 3, |byte| byte == b'*'), Setting::Bare),
        [b'>', ..] if tight && before.ends_with(b"<") && is_element(&text[at + 1..]) => {
            (at + 1, Setting::Quoted)
        }
        [b',', ..] if closed > name.end && is_upper(word) && is_looked_up(before) => (at + 1, Setting::Bare),
        [b',', ..] if closed > name.end || is_symbol(before, &text[at..]) => (at + 1, Setting::Loose),
        [b'|', ..] if is_upper(word) && is_argument(text, name) => return None,
        [b'|', ..] => (at + 1, Setting::Loose),
        [b'\n' | b'\r', ..] if before.ends_with(b"# ") => return alone_on_next_line(text, at),
        [b'\n' | b'\r', ..] if is_flag => {
            let next = Line::around(text, at)?.next(text).filter(|next| next.is_item)?;
            (next.words, Setting::Loose)
        }
        [b'\\', b'\n' | b'\r', ..] if is_flag => (Line::around(text, at)?.next(text)?.words, Setting::Loose),
        [b'f', b'r', b'o', b'm', b' ', next, ..] if !tight && is_quote(next) => {
            (at + "from".len(), Setting::Loose)
        }
        [_, ..] if !tight && (is_flag || word.contains(&b'_') && word.len() > 6) => (at, Setting::Loose),
        [b'"' | b'\'' | b'`', first, ..] if !tight && closed == name.end && first.is_ascii_alphanumeric() => {
            (at, Setting::Loose)
        }
        [first, ..] if !tight && first.is_ascii_alphanumeric() && is_directive(text, name.start, at) => {
            (at, Setting::Loose)
        }
        // A dash or an arrow, as in a list.
        [b'-', b' ', ..]
        | [b'-', b'>', b' ', ..]
        | [0xE2, 0x80, 0x93 | 0x94, ..]
        | [0xE2, 0x86, 0x92, ..]
            if !tight =>
        {
            (run_end(text, at, 3, |byte| byte != b' '), Setting::Loose)
        }
        _ if !tight && is_plainly_generated(text, at) => (at, Setting::Loose),
        _ => return None,
    };
    Some((after_wrap(text, skip_blanks(text, start)), setting))
}

/// A label, a heading or a YAML key may have its value on the next line. One word there is no field of a block.
fn alone_on_next_line(text: &[u8], at: usize) -> Option<(usize, Setting)> {
    let next = Line::around(text, at)?.following(text).take(2).find(|next| !next.is_blank())?;
    let line = text[next.words..next.whole.end].split(|&byte| byte == EDGE).next()?;
    let word = line.trim_end().trim_end_with(|last| last == '=');
    let is_alone = !next.is_item && word.find_byteset(b" :=").is_none() && !word.starts_with(b"```");
    is_alone.then_some((next.words, Setting::Loose))
}

/// All that is printable from `at` on, up to a space.
fn word_at(text: &[u8], at: usize) -> Range<usize> {
    at..run_end(text, at, MAX_WORD, |byte| byte.is_ascii_graphic())
}

/// With nothing but a space between the two, the word after "password" has to speak for itself.
fn is_plainly_generated(text: &[u8], at: usize) -> bool {
    let word = &text[word_at(text, at)];
    let has = |kind: fn(&u8) -> bool| word.iter().any(kind);
    word.len() >= 10
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_uppercase)
        && has(u8::is_ascii_lowercase)
        && word.find_byteset(b"(=:<[{").is_none()
        && appearance::is_random(word)
}

/// Whether `<password>` opens an element, going by what follows it. It may also be a placeholder, as in
/// `app:<password>@host`.
fn is_element(content: &[u8]) -> bool {
    let end = skip_while(&content[..content.len().min(MAX_VALUE)], 0, |byte| byte >= b' ' && byte != b'<');
    end > 0 && content[end..].starts_with(b"</")
}

/// `setPassword(…)`, `withApiKey(…)`, `SetKey(…)`, or a builder's `.password(…)`.
fn is_setter(before: &[u8], name: &[u8]) -> bool {
    let is_builder = || ["password", "apiKey", "api_key"].iter().any(|word| name == word.as_bytes());
    matches!(name, [b's' | b'S', b'e', b't', ..] | [b'w' | b'W', b'i', b't', b'h', ..])
        || before.ends_with(b".") && is_builder()
}

/// `SecretKeySpec(…)`, `clientSecret(…)`, `setKey(…)`. What `getToken(…)` or `rowKey(…)` takes is an id.
fn takes_its_secret(callee: &[u8]) -> bool {
    let holds = names::classify(callee);
    matches!(holds, Some(Holds::Password | Holds::Secret)) && !names::gets_a_value(callee)
        || holds.is_some() && is_setter(b"", callee) && !names::is_qualified_key(callee)
}

/// Ruby and Elixir write a key as `:secret`. `after` starts with the comma that follows it.
fn is_symbol(before: &[u8], after: &[u8]) -> bool {
    matches!(before, [.., b' ' | b'(', b':']) && matches!(after, [_, b' ', b'"' | b'\'', ..])
}

/// Whether `before` ends in the call of a function such as `getenv`, up to the quote of its first argument.
fn is_looked_up(before: &[u8]) -> bool {
    let [callee @ .., b'(', _] = before else { return false };
    names::gets_a_value(&callee[run_start(callee, callee.len(), MAX_NAME, is_name_byte)..])
}

/// Whether the name, perhaps with dots in it, starts its line, and one plain word after it ends that line.
fn is_whole_line(text: &[u8], name: &Range<usize>) -> bool {
    let start = run_start(text, name.start, MAX_NAME, |byte| is_name_byte(byte) || byte == b'.');
    let end = run_end(text, name.end + 1, MAX_NAME, is_name_byte);
    matches!(text[end..], [] | [b'\n' | b'\r' | EDGE, ..])
        && Line::around(text, start).is_some_and(|line| line.start == start)
}

/// A name and one word, with the line to themselves: `requirepass …`.
fn is_directive(text: &[u8], name: usize, value: usize) -> bool {
    let ends_line = |byte: Option<&u8>| matches!(byte, None | Some(&(b'\n' | b'\r' | b'\t' | EDGE)));
    let indent = run_start(text, name, 16, |byte| byte == b' ');
    ends_line(text[..indent].last()) && ends_line(text.get(word_at(text, value).end))
}

/// The end of `"AWS::IAM::AccessKey"`, or the middle of `arn:aws:…:secret:name`.
fn is_resource_name(before: &[u8], is_quoted: bool) -> bool {
    let word = &before[widen(before, before.len()..before.len(), MAX_NAME, |byte| byte.is_ascii_graphic())];
    is_quoted && word.ends_with(b"::") || word.ends_with(b":") && word.contains_str("arn:")
}

/// Passes over a tag, an anchor, or the start of a block of one word.
fn after_yaml_marks(text: &[u8], start: usize) -> usize {
    static MARKS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^ (?:!!str |&[\w-]+ |[|>][+-]?\r?\n +)([!-~]+)(?:[\r\n\xFF]|$)")
            .expect("the pattern is valid")
    });
    if !matches!(text[start..], [b' ', b'!' | b'&' | b'|' | b'>', ..]) {
        return start;
    }
    let marks = MARKS.captures(&text[start..text.len().min(start + MAX_VALUE)]);
    start + marks.and_then(|marks| marks.get(1)).map_or(0, |word| word.start())
}

/// Code formatters move a long string to the next line.
fn after_wrap(text: &[u8], start: usize) -> usize {
    let next = run_end(text, start, 80, |byte| byte.is_ascii_whitespace());
    if matches!(text[next..], [b'\\', b'\n' | b'\r', ..]) && next == start {
        return skip_while(text, next + 1, |byte| byte.is_ascii_whitespace());
    }
    let quote = text.get(next).filter(|quote| next > start && b"\"'".contains(quote));
    let string = quote.and_then(|&quote| quoted(text, next + 1, quote));
    if string.is_some_and(|string| text.get(string.end + 1) != Some(&b':')) { next } else { start }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_in(text: &str) -> Option<(&str, Setting)> {
        let name = name_around(text.as_bytes(), text.to_lowercase().find("password").unwrap());
        read(text.as_bytes(), name).pop().map(|found| (&text[found.value], found.setting))
    }

    #[test]
    fn a_value_is_read_as_its_language_writes_it() {
        for (text, setting) in [
            ("DB_PASSWORD=v4lue\nPORT=1", Setting::Certain),
            (r"a\nDB_PASSWORD=v4lue\n", Setting::Certain),
            ("url=${DB_PASSWORD:-v4lue}@host", Setting::Certain),
            ("password: 'v4lue',", Setting::Quoted),
            ("char password[16] = \"v4lue\";", Setting::Quoted),
            ("password: &'static str = \"v4lue\";", Setting::Quoted),
            ("password ||= 'v4lue'", Setting::Quoted),
            ("<password>v4lue</password>", Setting::Quoted),
            ("?password=v4lue&user=a", Setting::Bare),
            ("run --password v4lue now", Setting::Loose),
        ] {
            assert_eq!(value_in(text), Some(("v4lue", setting)), "{text}");
        }
    }

    #[test]
    fn a_comparison_or_a_placeholder_assigns_nothing() {
        for text in
            ["password == other", "password[0] == 'v'", "app:<password>@host", "${DB_PASSWORD:?missing}"]
        {
            assert_eq!(value_in(text), None, "{text}");
        }
    }
}
