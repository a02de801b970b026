//! Finds the cookies that keep a user signed in: in a header, in code, in a browser's list, or in a cookie file.
//!
//! Many things are called "session" that are no secret, such as an agent's own conversations. So such a name counts only
//! where the text shows that it is a cookie's.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::bounds::unquoted;
use super::{assignment, pairs};
use crate::decode::runs::{run_end, run_start, skip_while};
use crate::decode::{EDGE, is_quote};
use crate::detect::heuristics::{Setting, identifiers, names};

/// How long a header or a block of cookies may be.
const MAX_COOKIES: usize = 4000;
/// How far before its attributes a cookie's name may stand.
const MAX_RECORD: usize = 1200;

/// The end of the name of a cookie that signs in.
static SIGNS_IN: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?i-u)(?:sess(?:ion)?(?:[_-]?(?:id|key))?|(?:\b|_)sid|auth|login|remember[_-]?me|jwt)\b";
    Regex::new(source).expect("the pattern is valid")
});

/// The stretch around `anchor` in which names are those of cookies.
pub fn stretch_of(text: &[u8], anchor: Range<usize>) -> Range<usize> {
    // An attribute follows its cookie, in the same record.
    if text[anchor.clone()].eq_ignore_ascii_case(b"httponly") {
        let start = run_start(text, anchor.start, MAX_RECORD, |byte| byte != b'{');
        return start..run_end(text, anchor.end, MAX_RECORD, |byte| byte != b'}' && byte != b'\n');
    }
    let start = run_end(text, anchor.end, 8, |byte| is_quote(byte) || b"s :=[".contains(&byte));
    let line_end = run_end(text, start, MAX_COOKIES, |byte| byte != b'\n' && byte != EDGE);
    let opens_block = text[anchor.end..line_end].trim_end().ends_with(b"{");
    let is_assigned = text[anchor.end..line_end].iter().all(|byte| !b"()".contains(byte));
    if opens_block && is_assigned {
        anchor.end..run_end(text, line_end, MAX_COOKIES, |byte| byte != b'}')
    } else {
        anchor.end..line_end
    }
}

/// The values of the cookies in `stretch` that sign in.
pub fn values_in(text: &[u8], stretch: Range<usize>) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    for ending in SIGNS_IN.find_iter(&text[stretch.clone()]) {
        let name = assignment::name_around(text, stretch.start + ending.end() - 1);
        if name.end != stretch.start + ending.end() || names::is_harmless(&text[name.clone()]) {
            continue;
        }
        let is_in_header = text.get(name.end) == Some(&b'=');
        let value = match text[name.end..] {
            [b'\t', ..] => Some(unquoted(text, name.end + 1, &name, Setting::Bare)),
            [b'=', next, ..] if !is_quote(next) => Some(name.end + 1..value_end(text, name.end + 1)),
            _ => pairs::read(text, name.clone())
                .or_else(|| assignment::read(text, name).into_iter().next())
                .map(|found| found.value),
        };
        values.extend(value.filter(|value| is_in_header || !identifiers::is_uuid(&text[value.clone()])));
    }
    values
}

fn value_end(text: &[u8], start: usize) -> usize {
    let end = run_end(text, start, MAX_COOKIES, |byte| {
        byte.is_ascii_alphanumeric() || b"_%+/.:|~!-".contains(&byte)
    });
    skip_while(text, end, |byte| byte == b'=')
}
