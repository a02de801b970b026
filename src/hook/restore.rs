//! Puts the real values back where an edit of a file holds that file's markers.
//!
//! The file is searched for secrets just as its text was when the model read it. That gives each tag its text again.

use std::collections::HashMap;

use super::inspector::Inspector;
use super::live::Certainty;
use super::markers::{MARKER_START, MarkerKey, MarkerWord};
use crate::decode::Syntax;
use crate::detect::rules::Rules;
use crate::host::files;

/// A larger file has no marker restored.
const MAX_FILE: u64 = 16 << 20;

/// A marker that stands for nothing in the file, or for more than one thing.
pub struct StrayMarker;

/// A file as it is now, and what each marker in it stands for.
#[derive(Default)]
pub struct EditedFile {
    pub text: String,
    /// `None` for a tag that cannot be trusted with a value.
    values: HashMap<u64, Option<String>>,
}

impl EditedFile {
    /// A file that cannot be read is empty. The inspector learns its values on the way.
    pub fn read(inspector: &mut Inspector<'_>, path: &str) -> Self {
        let path = inspector.place(path);
        let text = files::read_text(&path, MAX_FILE).unwrap_or_default();
        inspector.learn_around(&path);
        let spans = inspector.live.spans(text.as_bytes(), Syntax::Text, Certainty::Any);
        let mut values = HashMap::new();
        if !spans.is_empty()
            && let Some(key) = MarkerKey::load(&inspector.context.host)
        {
            for value in spans.into_iter().filter_map(|masked| text.get(masked.span)) {
                let known = values.entry(key.tag(value.as_bytes())).or_insert_with(|| Some(value.to_owned()));
                // Bytes that are no text would not come back as they were.
                if known.as_deref() != Some(value) || value.contains(char::REPLACEMENT_CHARACTER) {
                    *known = None;
                }
            }
        }
        Self { text, values }
    }

    /// The same file for a tool that may not be handed any value.
    pub fn without_values(mut self) -> Self {
        self.values.values_mut().for_each(|value| *value = None);
        self
    }

    /// `text` with the value for each marker. A word that the file already holds is the file's own text, and stays.
    pub fn restore(&self, text: &str, rules: &Rules) -> Result<String, StrayMarker> {
        let mut restored = String::with_capacity(text.len());
        let mut rest = text;
        let has_own_markers = self.text.contains(MARKER_START);
        while let Some(start) = rest.find(MARKER_START) {
            let word = MarkerWord::at_start_of(&rest[start..]);
            let value = word.tag.and_then(|tag| self.values.get(&tag));
            let is_in_file = has_own_markers && self.text.contains(word.text);
            restored += &rest[..start];
            restored += match value {
                Some(Some(value)) if !is_in_file => value.as_str(),
                None if is_in_file || !word.is_ours(rules) => word.text,
                _ => return Err(StrayMarker),
            };
            rest = &rest[start + word.text.len()..];
        }
        Ok(restored + rest)
    }
}
