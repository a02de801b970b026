//! Reads the names and values in a file or a cell of credentials, whatever its format.

use std::ops::Range;

use bstr::ByteSlice;
use regex::bytes::RegexBuilder;
use serde_json::Value as Json;

use super::variable::{Variable, is_remark};
use super::{dotenv, shell};
use crate::catalog::HomeSource;
use crate::container::sqlite::Row;
use crate::decode::base64_bytes;
use crate::detect::heuristics::names;
use crate::detect::rules::Finder;
use crate::detect::{Claim, Detector};
use crate::model::{Class, Confidence};

/// An agent's files also hold ids and hashes, so a value that only looks random needs one of these in its name.
const SECRET_WORDS: [&str; 5] = ["key", "token", "secret", "access", "refresh"];

/// The secrets in one cell of an agent's table of credentials.
pub fn in_cell(detector: &Detector, row: &Row, column: usize, bytes: &[u8]) -> Vec<Claim> {
    let (column, text) = (&row.table.columns[column], String::from_utf8_lossy(bytes));
    if column.is_primary || text == *row.key {
        return Vec::new();
    }
    let name = format!("{}_{}", row.key, column.name);
    let name = name.strip_suffix("_value").unwrap_or(&name).rsplit('/').next().unwrap_or_default();
    variables(name, &text).iter().flat_map(|variable| of_agent(detector, variable)).collect()
}

/// The secrets in one variable of an agent's credentials.
pub fn of_agent(detector: &Detector, Variable { name, value, .. }: &Variable) -> Vec<Claim> {
    let mut claims = detector.in_variable(name, value.as_bytes());
    if !SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word)) {
        claims.retain(|claim| detector.rule_of(claim).finder != Some(Finder::Supplied));
    }
    claims
}

/// What would be leaks if the snapshot were history. It holds every variable and function, and few of those are secrets.
pub fn in_shell_snapshot(detector: &Detector, text: &str) -> Vec<Claim> {
    let claims = detector.scan_text(text.as_bytes()).into_iter().map(|finding| finding.claim);
    claims
        .filter(|claim| detector.rule_of(claim).class == Class::Secret && claim.confidence > Confidence::Low)
        .collect()
}

/// The variables of a text called `name`: JSON, lines of `name = value`, or one value alone.
pub fn variables(name: &str, text: &str) -> Vec<Variable> {
    let mut variables = Vec::new();
    let alone = text.trim();
    match serde_json::from_str(text) {
        Ok(json) => add_strings(name, json, &mut variables),
        Err(_) if !alone.contains(char::is_whitespace) && !alone.trim_end_matches('=').contains('=') => {
            variables.push(Variable::new(name, alone))
        }
        Err(_) => variables = dotenv::parse(text),
    }
    variables
}

/// Those variables of another program's file that may be secrets, each also as that program would decode it.
pub fn of_program(source: &HomeSource, text: &str) -> Vec<Variable> {
    let mut found = match &source.entry {
        Some(entry) => entries(entry, source.name.as_deref().unwrap_or_default(), text),
        None if source.is_script => return shell::parse(text),
        None => variables("", text),
    };
    found.retain(|Variable { name, value, .. }| {
        names::hints_at_secret(name.as_bytes()) || value.contains("://")
    });
    let decoded: Vec<Variable> = found.iter().filter_map(decoded_password).collect();
    found.extend(decoded);
    found
}

/// Every URL with a login in `text`, wherever the file's format puts it: in a list, a key or a section's title.
pub fn urls(text: &str) -> Vec<Variable> {
    let mut urls = Vec::new();
    for (offset, line) in lines(text) {
        let words = line.split(|next: char| next.is_whitespace() || "\"'".contains(next));
        for word in words.filter(|word| word.split_once("://").is_some_and(|(_, rest)| rest.contains('@'))) {
            urls.push(Variable::new("url", word).at(offset, line.trim_start().starts_with(['#', ';'])));
        }
    }
    urls
}

/// Each line, with the offset at which it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
    starts.zip(text.split('\n'))
}

/// What the regular expression `entry` finds, but for remarks in comments.
fn entries(entry: &str, usual_name: &str, text: &str) -> Vec<Variable> {
    // Without Unicode's tables it compiles several times faster, and a hook compiles it for every call.
    let entry = RegexBuilder::new(entry).unicode(false).build().expect("a test reads each kind of source");
    let comments: Vec<_> = lines(text).filter_map(|(offset, line)| comment_in(line, offset)).collect();
    let mut variables = Vec::new();
    for found in entry.captures_iter(text.as_bytes()) {
        let Some(written) = found.name("value") else { continue };
        let value = &text[written.range()];
        let value = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
        let next_comment = comments.get(comments.partition_point(|comment| comment.end <= written.start()));
        let is_in_comment = next_comment.is_some_and(|comment| comment.start < written.start());
        if !is_in_comment || !is_remark(value) {
            let name = found.name("name").map_or(usual_name, |name| &text[name.range()]);
            variables.push(Variable::new(name, value).at(written.start(), is_in_comment));
        }
    }
    variables
}

/// Where the comment is in the line that starts at `offset`.
fn comment_in(line: &str, offset: usize) -> Option<Range<usize>> {
    let start = if line.trim_start().starts_with(['#', ';']) { 0 } else { line.find(" # ")? };
    Some(offset + start..offset + line.len())
}

/// Docker and npm keep `user:password` in base64, and PostgreSQL puts a backslash before a colon.
fn decoded_password(variable: &Variable) -> Option<Variable> {
    let Variable { name, value, .. } = variable;
    let from_base64 = || base64_bytes(value.trim_end_matches('=').as_bytes()).collect::<Vec<u8>>();
    let password = match name.as_str() {
        "auth" | "_auth" => from_base64().split_once_str(":")?.1.to_vec(),
        "_password" => from_base64(),
        "password" if value.contains('\\') => value.replace(r"\:", ":").replace(r"\\", r"\").into_bytes(),
        _ => return None,
    };
    Some(Variable { name: "password".into(), value: String::from_utf8(password).ok()?, ..variable.clone() })
}

fn add_strings(name: &str, json: Json, variables: &mut Vec<Variable>) {
    match json {
        Json::String(value) => variables.push(Variable::new(name, &value)),
        Json::Array(items) => {
            for item in items {
                add_strings(name, item, variables);
            }
        }
        Json::Object(fields) => {
            for (name, value) in fields {
                // Amp names a key `apiKey@https://server`.
                add_strings(name.split('@').next().unwrap_or_default(), value, variables);
            }
        }
        _ => {}
    }
}
