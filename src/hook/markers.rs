//! A hook's markers, such as `REDACTED_GENERIC_PASSWORD_4821730956`.
//!
//! The number is a tag: a hash of the very text that the marker replaced, under a key that never leaves this machine.
//! So it is the same in every event, nothing has to be stored to know what it stood for, and whoever reads the
//! conversation cannot test guesses against it. Each line of a private key, and each spelling of a password, has a tag
//! of its own.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteVec;

use crate::config::IdKey;
use crate::detect::Marker;
use crate::detect::masker::MaskedSpan;
use crate::detect::rules::Rules;
use crate::host::Host;
use crate::host::draft::Draft;
use crate::json::{self, Node, NodeKind, Outline};
use crate::transcript::is_opaque;

/// How every marker starts.
pub const MARKER_START: &str = "REDACTED_";
const KEY_FILE: &str = "marker.key";
/// Two values of one file then share a tag once in nine billion times, and a model still copies it easily.
const TAG_DIGITS: usize = 10;
const LEAST_TAG: u64 = 10_u64.pow(TAG_DIGITS as u32 - 1);
/// How base64 starts when it holds a PDF.
const PDF: &[u8] = b"JVBER";

/// The private key under which tags are made.
pub struct MarkerKey(IdKey);

impl MarkerKey {
    pub fn load(host: &Host) -> Option<Self> {
        IdKey::load(&host.state_folder().join(KEY_FILE)).ok().map(Self)
    }

    /// `None` if there is nowhere to keep one. Markers then have no tag, and none is ever restored.
    pub fn load_or_create(host: &Host) -> Option<Self> {
        Self::load(host).or_else(|| {
            // Hooks run side by side. If another has just made the key, this fails and that one is used.
            if let Err(error) =
                host.create_state_folder().and_then(|folder| create_key(&folder.join(KEY_FILE)))
            {
                log::info!("{KEY_FILE}: not created: {error:#}");
            }
            Self::load(host)
        })
    }

    pub fn tag(&self, text: &[u8]) -> u64 {
        let digest = self.0.fingerprint(text);
        let number = u64::from_str_radix(&digest[..16], 16).expect("a fingerprint is hex");
        LEAST_TAG + number % (9 * LEAST_TAG)
    }
}

fn create_key(path: &Path) -> Result<()> {
    let mut key = [0; 32];
    getrandom::fill(&mut key).map_err(|error| anyhow::anyhow!("no random bytes: {error}"))?;
    let draft = Draft::of(path)?;
    draft.file().write_all(hex::encode(key).as_bytes())?;
    draft.create()
}

/// `json` with a tagged marker for each of `spans`.
///
/// An encoded copy gets a plain marker too. A marker inside base64 could be written back, and nobody would notice.
pub fn mark_json(json: &str, spans: &[MaskedSpan], rules: &Rules, key: Option<&MarkerKey>) -> Result<String> {
    let json = json.as_bytes();
    let outline = Outline::of(json);
    let mut masked = Vec::with_capacity(json.len());
    let mut done = 0;
    for MaskedSpan { span, new, rule } in spans {
        masked.extend_from_slice(&json[done..span.start]);
        done = span.end;
        if takes_any_text(outline.node_at(span.start)) {
            let replaced = json::text_of(&[b"\"", &json[span.clone()], b"\""].concat()).unwrap_or_default();
            let tag = key.map(|key| key.tag(replaced.as_bytes()));
            masked.extend(Marker::new(&rules[*rule].id, tag).whole().bytes());
        } else {
            masked.extend_from_slice(new);
        }
    }
    masked.extend_from_slice(&json[done..]);
    ensure!(json::is_valid(&masked), "the masked output does not parse");
    Ok(masked.into_string_lossy())
}

/// A number has to stay a number, and an attachment has to stay base64.
fn takes_any_text(node: Node<'_, '_>) -> bool {
    node.kind() == NodeKind::String && !node.raw().starts_with(PDF) && !is_opaque(node, true)
}

/// A word that starts like a marker.
pub struct MarkerWord<'a> {
    /// It ends with its tag, if it has one.
    pub text: &'a str,
    pub tag: Option<u64>,
}

impl<'a> MarkerWord<'a> {
    /// The one at the start of `text`.
    pub fn at_start_of(text: &'a str) -> Self {
        let end = text.find(|next: char| !next.is_ascii_alphanumeric() && next != '_').unwrap_or(text.len());
        let word = &text[..end];
        // A value may have stood inside a word, so that letters, digits or another marker follow the tag.
        let own_end = word[1..].find(MARKER_START).map_or(end, |next| next + 1);
        for (at, _) in word[..own_end].match_indices('_') {
            let digits = word.get(at + 1..at + 1 + TAG_DIGITS);
            if let Some(tag) = digits.and_then(|digits| digits.parse().ok()) {
                return Self { text: &word[..at + 1 + TAG_DIGITS], tag: Some(tag) };
            }
        }
        Self { text: &word[..own_end], tag: None }
    }

    /// Whether agentlogs may have written it, as a hook or by redaction. `REDACTED_FIELDS` is somebody's constant.
    pub fn is_ours(&self, rules: &Rules) -> bool {
        self.tag.is_some() || rules.iter().any(|rule| Marker::new(&rule.id, None).may_be(self.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_ends_with_its_tag_whatever_follows() {
        for rest in ["", "\"", "7", "abc", "_1", "REDACTED_JWT_1111111111"] {
            let text = format!("REDACTED_S3_KEY_4821730956{rest}");
            let word = MarkerWord::at_start_of(&text);
            assert_eq!((word.text, word.tag), ("REDACTED_S3_KEY_4821730956", Some(4_821_730_956)), "{rest}");
        }
        let cut = MarkerWord::at_start_of("REDACTED_JWT_482173 REDACTED_JWT_1111111111");
        assert_eq!((cut.text, cut.tag), ("REDACTED_JWT_482173", None));
    }
}
