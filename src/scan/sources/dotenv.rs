//! Reads `.env` files as people write them.
//!
//! The usual libraries expand `$NAME` from our own environment, which changes a password that holds a
//! dollar sign, and let one unclosed quote swallow the rest of the file.

use std::ops::Range;

use super::variable::{Variable, is_remark, split_name, strip_keyword};
use crate::detect::heuristics::{appearance, identifiers, names};

const BLANKS: [char; 2] = [' ', '\t'];
const LINE_ENDS: [char; 2] = ['\r', '\n'];
/// What may stand before a name: a shell's or cmd's way to set a variable, a Dockerfile's, or an item of a YAML list.
const KEYWORDS: [&str; 8] = ["export", "set", "env", "readonly", "local", "declare", "typeset", "-"];
/// A shorter word in a line that cannot be read is not worth a note.
const MIN_SUSPECT_WORD: usize = 8;

/// One assignment.
struct EnvAssignment<'t> {
    name: &'t str,
    value: Written<'t>,
    is_commented_out: bool,
    /// Written `NAME=value`, with no space at the sign, as prose never is.
    is_tight: bool,
    /// From the start of its first line to the end of its last.
    span: Range<usize>,
}

/// How a value is written.
enum Written<'t> {
    Unquoted(&'t str),
    InDoubleQuotes(&'t str),
    InBackticks(&'t str),
    InOtherQuotes(&'t str),
    /// In single quotes, with some inside as a shell or Python escapes them. The outer ones are included.
    WithEscapedQuotes(&'t str),
}

/// Every variable, in order. A value with escapes is given both as written and as a program would read it.
pub fn parse(text: &str) -> Vec<Variable> {
    let mut variables = Vec::new();
    for EnvAssignment { name, value, is_commented_out, is_tight, span } in assignments(text) {
        let readings = match value {
            Written::Unquoted(value) if is_commented_out && !is_tight && is_remark(value) => continue,
            Written::InBackticks(value) if is_command(value) => continue,
            Written::InDoubleQuotes(value) if value.contains('\\') => vec![value.to_owned(), unescape(value)],
            Written::WithEscapedQuotes(value) => vec![without_escaped_quotes(value)],
            Written::Unquoted(value)
            | Written::InDoubleQuotes(value)
            | Written::InBackticks(value)
            | Written::InOtherQuotes(value) => vec![value.to_owned()],
        };
        variables
            .extend(readings.iter().map(|value| Variable::new(name, value).at(span.start, is_commented_out)));
    }
    variables
}

/// The numbers of the lines that set no variable in any way that we know, although they seem to hold a secret.
pub fn unread_lines(text: &str) -> Vec<usize> {
    let mut spans = assignments(text).into_iter().map(|assignment| assignment.span).peekable();
    let mut unread = Vec::new();
    let mut start = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        while spans.next_if(|span| span.end < start).is_some() {}
        let is_read = spans.peek().is_some_and(|span| span.start <= start);
        if !is_read && !line.trim_start().starts_with('#') && may_hold_secret(line.as_bytes()) {
            unread.push(number);
        }
        start += line.len();
    }
    unread
}

fn assignments(text: &str) -> Vec<EnvAssignment<'_>> {
    let mut assignments = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let assignment = assignment_at(text, start);
        let end =
            assignment.as_ref().map_or(start + first_line(&text[start..]).len(), |found| found.span.end);
        assignments.extend(assignment);
        start = end + 1;
    }
    assignments
}

/// The assignment on the line that starts at `start`.
fn assignment_at(text: &str, start: usize) -> Option<EnvAssignment<'_>> {
    let line = text[start..].trim_start_matches(BLANKS);
    let uncommented = strip_comment_mark(line);
    let statement = uncommented.unwrap_or(line).trim_start_matches(BLANKS);
    let after_keyword = strip_setter(statement);
    // In `set "NAME=value"`, the quotes are around both.
    let in_outer_quotes = after_keyword.and_then(|rest| rest.strip_prefix('"'));
    let (name, after_name, after_sign) =
        in_outer_quotes.or(after_keyword).and_then(split_at_sign).or_else(|| split_at_sign(statement))?;
    let written = after_sign.trim_start_matches(BLANKS);
    let (value, rest) = quoted(written).unwrap_or_else(|| unquoted(written, in_outer_quotes.is_some()));
    Some(EnvAssignment {
        name,
        value,
        is_commented_out: uncommented.is_some(),
        is_tight: after_name.starts_with('=') && written.len() == after_sign.len(),
        span: start..text.len() - rest.len() + first_line(rest).len(),
    })
}

fn first_line(text: &str) -> &str {
    &text[..text.find(LINE_ENDS).unwrap_or(text.len())]
}

fn strip_comment_mark(line: &str) -> Option<&str> {
    ["#", "//", ";", "rem "]
        .iter()
        .find_map(|mark| strip_keyword(line, mark))
        .map(|rest| rest.trim_start_matches('#'))
}

/// What follows `export`, `declare -x`, PowerShell's `$env:` or the like.
fn strip_setter(statement: &str) -> Option<&str> {
    if let Some(rest) = strip_keyword(statement, "$env:") {
        return Some(rest);
    }
    let rest = KEYWORDS.iter().find_map(|keyword| strip_keyword(statement, keyword)?.strip_prefix(BLANKS))?;
    let rest = rest.trim_start_matches(BLANKS);
    match rest.strip_prefix('-') {
        Some(option) => Some(option.trim_start_matches(char::is_alphanumeric).trim_start_matches(BLANKS)),
        None => Some(rest),
    }
}

/// The name that `text` starts with, what follows the name, and what follows its `=` or `: `.
fn split_at_sign(text: &str) -> Option<(&str, &str, &str)> {
    let (name, after_name) = split_name(text)?;
    let sign = after_name.trim_start_matches(BLANKS);
    let after_sign = sign.strip_prefix('=').or_else(|| sign.strip_prefix(':')?.strip_prefix(BLANKS))?;
    Some((name, after_name, after_sign))
}

/// A value in quotes, and what follows it. `None` unless they are closed, with at most a comment after them.
fn quoted(text: &str) -> Option<(Written<'_>, &str)> {
    let mut characters = text.chars();
    let quote = characters.next()?;
    let inside = characters.as_str();
    let (value, rest) = match quote {
        '"' => split_at_double_quote(inside).map(|(value, rest)| (Written::InDoubleQuotes(value), rest))?,
        '`' => inside.split_once('`').map(|(value, rest)| (Written::InBackticks(value), rest))?,
        '\'' => inside.split_once('\'').map(|(value, rest)| (Written::InOtherQuotes(value), rest))?,
        '“' | '„' | '‘' => {
            let mut closings = first_line(inside).match_indices(['”', '“', '’', '"']);
            let (end, mark) = closings.find(|(end, mark)| ends_statement(&inside[end + mark.len()..]))?;
            (Written::InOtherQuotes(&inside[..end]), &inside[end + mark.len()..])
        }
        _ => return None,
    };
    ends_statement(rest).then_some((value, rest))
}

fn split_at_double_quote(text: &str) -> Option<(&str, &str)> {
    let mut characters = text.char_indices();
    loop {
        match characters.next()? {
            (end, '"') => return Some((&text[..end], &text[end + 1..])),
            (_, '\\') => characters.next(),
            _ => continue,
        };
    }
}

fn ends_statement(rest: &str) -> bool {
    let rest = rest.trim_start_matches([' ', '\t', ';', ',']);
    rest.is_empty() || rest.starts_with(['\r', '\n', '#']) || rest.starts_with("//")
}

/// The rest of the line as a value, without a comment or a stray quote, and what follows that line.
fn unquoted(text: &str, is_in_outer_quotes: bool) -> (Written<'_>, &str) {
    let line = first_line(text);
    let comment = line.find(" #").or(line.find("\t#")).unwrap_or(line.len());
    let written = line[..comment].trim_end();
    if written.len() > 2 && written.starts_with('\'') && written.ends_with('\'') {
        return (Written::WithEscapedQuotes(written), &text[line.len()..]);
    }
    let mut value = written.trim_start_matches(['"', '\'']);
    if is_in_outer_quotes {
        value = value.strip_suffix('"').unwrap_or(value);
    }
    (Written::Unquoted(value), &text[line.len()..])
}

/// Backticks are quotes to Node's reader of `.env`, but a shell runs what is between them: `pass show shop/db`.
fn is_command(value: &str) -> bool {
    let is_in_program = |character: char| character.is_ascii_lowercase() || "~./_-".contains(character);
    value.split_once(' ').is_some_and(|(program, _)| program.chars().all(is_in_program))
}

fn may_hold_secret(line: &[u8]) -> bool {
    let mut words = line.split(|byte| byte.is_ascii_whitespace() || b"\"'=,".contains(byte));
    if names::hints_at_secret(line) {
        words.any(|word| word.len() >= MIN_SUSPECT_WORD && appearance::mixes_letters_and_digits(word))
    } else {
        words.any(|word| appearance::is_random(word) && !identifiers::identifies_something(word))
    }
}

fn without_escaped_quotes(written: &str) -> String {
    let inside = &written[1..written.len() - 1];
    [r"'\''", r#"'"'"'"#, r"\'"].iter().fold(inside.to_owned(), |value, escape| value.replace(escape, "'"))
}

fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    let mut plain = String::new();
    while let Some(character) = characters.next() {
        match (character, characters.clone().next()) {
            ('\\', Some(next @ ('n' | '"' | '\\' | '$'))) => {
                plain.push(if next == 'n' { '\n' } else { next });
                characters.next();
            }
            _ => plain.push(character),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_in_single_quotes_is_read_as_its_writer_meant_it() {
        for line in [r"A='it'\''s2'", r#"A='it'"'"'s2' # new"#, r"export A='it\'s2'", "A='it's2'"] {
            assert_eq!(parse(line), [Variable::new("A", "it's2").at(0, false)], "{line}");
        }
    }

    #[test]
    fn a_bad_line_does_not_lose_the_others() {
        let text = "export A=one # why\r\nB=\"unclosed\r\nnonsense\r\nC = 'x$y#z'\r\nD=\"two\r\nlines\"\r\n# E=old\r\n";
        let found: Vec<_> = parse(text)
            .into_iter()
            .map(|it| format!("{}={}{}", it.name, it.value, if it.retired { "!" } else { "" }))
            .collect();
        assert_eq!(found, ["A=one", "B=unclosed", "C=x$y#z", "D=two\nlines", "E=old!"]);
    }

    #[test]
    fn a_remark_or_a_command_is_no_value() {
        assert_eq!(parse("# password: ask the team\n; token = see-the-vault\nA=`pass show shop/db`\n"), []);
        assert_eq!(parse("# A=two words\n# B: Harbour2031\nC=`it's\"x`\n").len(), 3);
    }

    #[test]
    fn other_dialects_are_read_or_pointed_out() {
        for line in [
            "set A=v4",
            "SET \"A=v4\"",
            "$env:A = 'v4';",
            "A=“v4”",
            "declare -x A=\"v4\"",
            "A = \"v4\" // why",
        ] {
            assert_eq!(parse(line), [Variable::new("A", "v4").at(0, false)], "{line}");
        }
        assert_eq!(unread_lines("A='x\nkey Harbour2031'\nuse flake\nsetenv DB_PASSWORD Harbour2031\n"), [4]);
    }
}
