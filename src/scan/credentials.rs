//! Reads the names and values in a file or a cell of credentials, whatever its format.

use bstr::ByteSlice;
use regex::Regex;
use serde_json::Value as Json;

use crate::catalog::HomeSource;
use crate::container::sqlite::Row;
use crate::decode::base64_bytes;
use crate::detect::finders::dotenv::{self, Variable};
use crate::detect::heuristics::names;
use crate::detect::rules::Finder;
use crate::detect::{Claim, Detector};
use crate::model::{Class, Confidence};

pub fn in_cell(detector: &Detector, row: &Row, column: usize, bytes: &[u8]) -> Vec<Claim> {
    let (column, text) = (&row.table.columns[column], String::from_utf8_lossy(bytes));
    let name = format!("{}_{}", row.key, column.name);
    let name = name.strip_suffix("_value").unwrap_or(&name).rsplit('/').next().unwrap_or_default();
    let is_label = column.is_primary || text == *row.key;
    if is_label { Vec::new() } else { of_agent(detector, name, &text) }
}

/// The secrets in an agent's credential file or cell called `name`.
pub fn of_agent(detector: &Detector, name: &str, text: &str) -> Vec<Claim> {
    let mut claims = Vec::new();
    for Variable { name, value, .. } in variables(name, text) {
        // These files also hold ids and hashes, so being random is not enough.
        let may_be_secret = ["key", "token", "secret", "access", "refresh"]
            .iter()
            .any(|word| name.to_lowercase().contains(word));
        let found = detector.in_variable(&name, value.as_bytes()).into_iter();
        claims.extend(
            found.filter(|claim| may_be_secret || detector.rule_of(claim).finder != Some(Finder::Supplied)),
        );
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

/// The variables of a text called `name`: JSON, lines of `name = value`, or one bare value.
pub fn variables(name: &str, text: &str) -> Vec<Variable> {
    let mut variables = Vec::new();
    let bare = text.trim();
    match serde_json::from_str(text) {
        Ok(json) => add_strings(name, json, &mut variables),
        Err(_) if !bare.contains(char::is_whitespace) && !bare.trim_end_matches('=').contains('=') => {
            variables.push(variable(name, bare))
        }
        Err(_) => variables = dotenv::parse(text),
    }
    variables
}

/// Those variables of another program's file that may be secrets, each also as that program would decode it.
pub fn of_program(source: &HomeSource, text: &str) -> Vec<Variable> {
    let mut found = match &source.entry {
        Some(entry) => entries(entry, source.name.as_deref().unwrap_or_default(), text),
        None => variables("", text),
    };
    found.retain(|Variable { name, value, .. }| {
        names::hints_at_secret(name.as_bytes()) || value.contains("://")
    });
    let decoded: Vec<Variable> = found.iter().filter_map(decoded_password).collect();
    found.extend(decoded);
    found
}

fn entries(entry: &str, usual_name: &str, text: &str) -> Vec<Variable> {
    let entry = Regex::new(entry).expect("a test reads each kind of source");
    let one = |found: regex::Captures<'_>| {
        let value = found["value"]
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .unwrap_or(&found["value"]);
        variable(found.name("name").map_or(usual_name, |name| name.as_str()), value)
    };
    entry.captures_iter(text).map(one).collect()
}

/// Docker and npm keep `user:password` in base64, and PostgreSQL puts a backslash before a colon.
fn decoded_password(Variable { name, value, .. }: &Variable) -> Option<Variable> {
    let from_base64 = || base64_bytes(value.trim_end_matches('=').as_bytes()).collect::<Vec<u8>>();
    let password = match name.as_str() {
        "auth" | "_auth" => from_base64().split_once_str(":")?.1.to_vec(),
        "_password" => from_base64(),
        "password" if value.contains('\\') => value.replace(r"\:", ":").replace(r"\\", r"\").into_bytes(),
        _ => return None,
    };
    Some(variable("password", password.to_str().ok()?))
}

fn variable(name: &str, value: &str) -> Variable {
    Variable { name: name.to_owned(), value: value.to_owned(), retired: false }
}

fn add_strings(name: &str, json: Json, variables: &mut Vec<Variable>) {
    match json {
        Json::String(value) => variables.push(variable(name, &value)),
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
