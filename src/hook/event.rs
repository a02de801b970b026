//! One event as an agent sends it.
//!
//! A tool's output may hold any number, and be nested to any depth. So a field stays the text that it came as, and only
//! the few strings that are needed are decoded.

use std::io::{BufReader, Read};

use anyhow::{Result, ensure};
use bstr::ByteVec;

use crate::json::{self, Outline};

const MAX_SIZE: u64 = 32 << 20;

/// A JSON object whose fields are not yet decoded.
pub struct Fields<'a> {
    json: &'a str,
    outline: Outline<'a>,
}

impl<'a> Fields<'a> {
    /// What is no object has no fields.
    pub fn of(json: &'a str) -> Self {
        Self { json, outline: Outline::shallow(json.as_bytes()) }
    }

    /// The field's JSON, as it was sent.
    pub fn raw(&self, name: &str) -> Option<&'a str> {
        let field = self.outline.root().children().find(|field| field.key() == name.as_bytes())?;
        self.json.get(field.json_range()).filter(|json| *json != "null")
    }

    /// The same for a field of a field, with dots between their names.
    pub fn raw_at(&self, path: &str) -> Option<&'a str> {
        match path.split_once('.') {
            Some((name, rest)) => Self::of(self.raw(name)?).raw_at(rest),
            None => self.raw(path),
        }
    }

    /// A string that is not empty.
    pub fn text(&self, name: &str) -> Option<String> {
        text_of(self.raw(name)?).filter(|text| !text.is_empty())
    }

    /// The JSON of each object and string in a list.
    pub fn list(&self, name: &str) -> Vec<&'a str> {
        let list = Self::of(self.raw_at(name).filter(|json| json.starts_with('[')).unwrap_or_default());
        list.outline.root().children().filter_map(|item| list.json.get(item.json_range())).collect()
    }
}

/// The text of a JSON string.
pub fn text_of(json: &str) -> Option<String> {
    json::text_of(json.as_bytes())
}

/// Reads one JSON object. Some agents never end their input, and Cursor on Windows puts a BOM or two first.
pub fn read(input: impl Read) -> Result<String> {
    let mut input = BufReader::new(input).take(MAX_SIZE);
    let event = json::read_object(&mut input)?;
    let is_valid = json::is_valid(&event);
    ensure!(is_valid || input.limit() > 0, "the event is larger than the limit of {} MB", MAX_SIZE >> 20);
    ensure!(is_valid, "the event is not JSON");
    Ok(event.into_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_javascript_writes_is_an_event() {
        let deep = "[".repeat(5000) + &"]".repeat(5000);
        let object = format!(
            r#"{{"prompt":"cut \ud83d","\udc00":1e999,"deep":{deep},"id":123456789012345678901234567890}}"#
        );
        let event =
            read(format!("\u{FEFF}\u{FEFF}{object}\n").as_bytes().chain(std::io::repeat(b' '))).unwrap();
        assert_eq!(event, object);
        let fields = Fields::of(&event);
        assert!(fields.text("prompt").unwrap().starts_with("cut \u{FFFD}"));
        assert_eq!((fields.raw("id"), fields.text("deep")), (Some("123456789012345678901234567890"), None));
    }
}
