//! One event as an agent sends it.
//!
//! Agents are written in JavaScript, whose JSON is laxer than ours: output that is cut inside an emoji ends in `\ud83d`.
//! And a tool's output may hold any number, and be nested to any depth. So a field stays the text that it came as,
//! and only the few strings that are needed are decoded.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Deserializer;
use serde_json::value::RawValue;

const MAX_SIZE: u64 = 32 << 20;

/// A JSON object whose fields are not yet decoded.
#[derive(Default)]
pub struct Fields<'a>(BTreeMap<BString, &'a RawValue>);

impl<'a> Fields<'a> {
    /// What is no object has no fields.
    pub fn of(json: &'a str) -> Self {
        Self(BTreeMap::deserialize(&mut Deserializer::from_str(json)).unwrap_or_default())
    }

    /// The field's JSON, as it was sent.
    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.0.get(name.as_bytes()).map(|value| value.get()).filter(|json| *json != "null")
    }

    /// A string that is not empty.
    pub fn text(&self, name: &str) -> Option<String> {
        text_of(self.raw(name)?).filter(|text| !text.is_empty())
    }

    pub fn object(&self, name: &str) -> Self {
        self.raw(name).map(Self::of).unwrap_or_default()
    }

    /// The JSON of each item of a list.
    pub fn list(&self, name: &str) -> Vec<&'a str> {
        let items: Vec<&RawValue> =
            self.raw(name).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        items.into_iter().map(RawValue::get).collect()
    }
}

/// The text of a JSON string. Half a character becomes the replacement character.
pub fn text_of(json: &str) -> Option<String> {
    let bytes: BString = serde_json::from_str(json).ok().filter(|_| json.starts_with('"'))?;
    Some(bytes.to_str_lossy().into_owned())
}

/// Reads one JSON object, without waiting for an end of input that some agents never send.
pub fn read(input: impl Read) -> Result<String> {
    let mut recorder = BufReader::new(Recorder { input: input.take(MAX_SIZE), seen: Vec::new() });
    // Cursor on Windows puts a BOM or two first.
    let before = recorder.skip_until(b'{')?.saturating_sub(1);
    let parsed = IgnoredAny::deserialize(&mut Deserializer::from_reader(b"{".chain(&mut recorder)));
    let after = recorder.buffer().len();
    let Recorder { input, seen } = recorder.into_inner();
    ensure!(
        parsed.is_ok() || input.limit() > 0,
        "the event is larger than the limit of {} MB",
        MAX_SIZE >> 20
    );
    // The parser's own words could quote the event.
    parsed.ok().context("the event is not JSON")?;
    Ok(seen[before..seen.len() - after].to_str_lossy().into_owned())
}

/// Keeps all that is read through it.
struct Recorder<R> {
    input: R,
    seen: Vec<u8>,
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.seen.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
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
        let event = read(format!("\u{FEFF}\u{FEFF}{object}\n").as_bytes().chain(io::repeat(b' '))).unwrap();
        assert_eq!(event, object);
        let fields = Fields::of(&event);
        assert!(fields.text("prompt").unwrap().starts_with("cut \u{FFFD}"));
        assert_eq!((fields.raw("id"), fields.text("deep")), (Some("123456789012345678901234567890"), None));
    }
}
