//! Reads the literal that a secret is compared with. A program that checks a password in this way holds it.

use std::ops::Range;

use super::bounds::{IN_NAME, quoted};
use super::expression::Assignment;
use super::lines::skip_blanks;
use crate::decode::is_quote;
use crate::decode::lanes::ByteSet;
use crate::decode::runs::{run_start, skip_while};
use crate::detect::heuristics::Setting;

/// Where one starts with another, the longer comes first.
const OPERATORS: [&str; 9] = ["===", "!==", "==", "!=", "-eq ", "-ne ", "-ceq ", ".equals(", ".Equals("];
const FUNCTIONS: [&str; 4] = ["cmp(", "equals(", "Equals(", "compare_digest("];
const IN_OPERAND: ByteSet = IN_NAME.and(b".$> ");
const MAX_LITERAL: usize = 200;

/// The literal on the other side of the operator from the name at `name`.
pub fn read(text: &[u8], name: Range<usize>) -> Option<Assignment> {
    let literal = after(text, &name).or_else(|| before(text, name.start))?;
    Some(Assignment::apart(literal, Setting::Loose))
}

/// `form["password"] == "…"`, or `strcmp(password, "…")`
fn after(text: &[u8], name: &Range<usize>) -> Option<Range<usize>> {
    let closed = skip_while(text, name.end, |byte| is_quote(byte) || b"]})".contains(&byte));
    let at = skip_blanks(text, closed);
    let is_argument = FUNCTIONS.iter().any(|function| text[..name.start].ends_with(function.as_bytes()));
    let operators = if is_argument { &[","][..] } else { &OPERATORS };
    let operator = operators.iter().find(|operator| text[at..].starts_with(operator.as_bytes()))?;
    let start = skip_blanks(text, at + operator.len());
    let quote = *text.get(start).filter(|&&quote| is_quote(quote))?;
    quoted(text, start + 1, quote)
}

/// `"…".equals(request.password)`
fn before(text: &[u8], name_start: usize) -> Option<Range<usize>> {
    let operand = run_start(text, name_start, 40, |byte| IN_OPERAND.has(byte));
    let mut ending_alike = OPERATORS.iter().filter(|it| it.as_bytes().last() == text[..operand].last());
    let operator = ending_alike.find(|operator| text[..operand].ends_with(operator.as_bytes()))?;
    let close = text[..operand - operator.len()].trim_ascii_end().len().checked_sub(1)?;
    let quote = Some(text[close]).filter(|&quote| is_quote(quote))?;
    let start = run_start(text, close, MAX_LITERAL, |byte| byte > b' ' && byte != quote);
    text[..start].ends_with(&[quote]).then_some(start..close)
}
