//! Reads the literal that a secret is compared with. A program that checks a password in this way holds it.

use std::ops::Range;

use super::bounds::{IN_NAME, quoted};
use super::expression::Assignment;
use super::lines::skip_blanks;
use crate::decode::is_quote;
use crate::decode::lanes::ByteSet;
use crate::decode::runs::{run_start, skip_while, word_at_end, word_at_start};
use crate::detect::heuristics::Setting;

/// Where one starts with another, the longer comes first.
const OPERATORS: [&str; 17] = [
    "===",
    "!==",
    "==",
    "!=",
    "-eq ",
    "-ne ",
    "-ceq ",
    ".equals(",
    ".Equals(",
    ".isEqualTo(",
    ".ShouldBe(",
    ".should.equal(",
    ".to eq(",
    ".to eq ",
    ".to.equal(",
    ".toBe(",
    ".toEqual(",
];
/// How the names of functions end that compare two arguments.
const FUNCTIONS: [&str; 9] = [
    "cmp(",
    "equal(",
    "Equal(",
    "equals(",
    "Equals(",
    "Equal(t, ",
    "assert_eq!(",
    "assert_equal ",
    "compare_digest(",
];
const IN_OPERAND: ByteSet = IN_NAME.and(b".$>");
const MAX_OPERAND: usize = 40;
const MAX_LITERAL: usize = 200;

/// The literal on the other side of the operator from the name at `name`.
pub fn read(text: &[u8], name: Range<usize>) -> Option<Assignment> {
    let literal = after(text, &name).or_else(|| before(text, name.start))?;
    Some(Assignment::apart(literal, Setting::Loose))
}

/// Whether `rest`, which follows a name, compares it with something.
pub fn starts_with_operator(rest: &[u8]) -> bool {
    word_at_start(&OPERATORS, rest).is_some()
}

fn ends_with_function(before: &[u8]) -> bool {
    word_at_end(&FUNCTIONS, before).is_some()
}

/// `form["password"] == "…"`, or `strcmp(password, "…")`
fn after(text: &[u8], name: &Range<usize>) -> Option<Range<usize>> {
    let closed = skip_while(text, name.end, |byte| is_quote(byte) || b"]}()".contains(&byte));
    let at = skip_blanks(text, closed);
    let is_argument =
        text.get(at) == Some(&b',') && ends_with_function(&text[..operand_start(text, name.start)]);
    let operator = if is_argument { "," } else { word_at_start(&OPERATORS, &text[at..])? };
    let start = skip_blanks(text, at + operator.len());
    let quote = *text.get(start).filter(|&&quote| is_quote(quote))?;
    quoted(text, start + 1, quote)
}

/// `"…".equals(request.password)`, or `assertEquals("…", user.password)`
fn before(text: &[u8], name_start: usize) -> Option<Range<usize>> {
    let before = text[..operand_start(text, name_start)].trim_ascii_end();
    let is_argument = before.ends_with(b",");
    let operator = if is_argument { "," } else { word_at_end(&OPERATORS, before)? };
    let close = before[..before.len() - operator.len()].trim_ascii_end().len().checked_sub(1)?;
    let quote = Some(text[close]).filter(|&quote| is_quote(quote))?;
    let start = run_start(text, close, MAX_LITERAL, |byte| byte > b' ' && byte != quote);
    let earlier = text[..start].strip_suffix(&[quote])?;
    (!is_argument || ends_with_function(earlier)).then_some(start..close)
}

/// Where `request.password` starts, given where its last name does.
fn operand_start(text: &[u8], name_start: usize) -> usize {
    run_start(text, name_start, MAX_OPERAND, |byte| IN_OPERAND.has(byte))
}
