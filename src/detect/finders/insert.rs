//! Reads the values that an SQL `INSERT` gives to a column.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::bounds::{IN_NAME, quoted};
use super::expression::Assignment;
use crate::decode::lanes::ByteSet;
use crate::decode::runs::{skip_while, widen};
use crate::detect::heuristics::Setting;

const IN_LIST: ByteSet = IN_NAME.and(b" \t\n\x0C\r,`\"[]");
const MAX_COLUMN_LIST: usize = 600;
/// A block is sure to hold only this much of what comes after it.
const MAX_ROW_BYTES: usize = 15_000;

static VALUES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)^\)\s*(?:\d+\t\s*)?values\s*\(").expect("the pattern is valid"));

/// The strings in each row that go with the column whose name is at `name`.
pub fn read(text: &[u8], name: Range<usize>) -> Vec<Assignment> {
    let closed = skip_while(text, name.end, |byte| b"`\"]".contains(&byte));
    if !matches!(text[closed..], [b',' | b')' | b'\n' | b'\r', ..]) {
        return Vec::new();
    }
    let list = widen(text, name.clone(), MAX_COLUMN_LIST, |byte| IN_LIST.has(byte));
    let is_bracketed = text[..list.start].ends_with(b"(") && text[list.end..].starts_with(b")");
    if !is_bracketed {
        return Vec::new();
    }
    let Some(keyword) = VALUES.find(&text[list.end..]) else { return Vec::new() };
    let wanted = bytecount::count(&text[list.start..name.start], b',');

    let mut values = Vec::new();
    let (mut at, mut depth, mut column) = (list.end + keyword.end(), 1, 0);
    while at < text.len().min(list.end + MAX_ROW_BYTES) {
        let byte = text[at];
        match byte {
            b'\'' if depth > 0 => {
                let Some(string) = quoted(text, at + 1, byte) else { break };
                at = string.end;
                if depth == 1 && column == wanted {
                    values.push(Assignment::apart(string, Setting::Loose));
                }
            }
            b'(' if depth == 0 => (depth, column) = (1, 0),
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b',' if depth == 1 => column += 1,
            // Between two rows there is a comma, and perhaps a line's number.
            _ if depth == 0 && byte != b',' && !byte.is_ascii_whitespace() && !byte.is_ascii_digit() => break,
            _ => {}
        }
        at += 1;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_gives_the_string_in_its_column() {
        let text =
            "INSERT INTO t (a, `pw`, c) VALUES (f(1, 'x'), 'one', 'y'),\n('a,b', 'two', 3); ('a', 'no')";
        let at = text.find("pw").unwrap();
        let values: Vec<_> =
            read(text.as_bytes(), at..at + 2).into_iter().map(|found| &text[found.value]).collect();
        assert_eq!(values, ["one", "two"]);
    }
}
