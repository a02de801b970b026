//! What came back, read by a check's known replies.

use std::time::Duration;

use serde_json::Value as Json;

use super::checks::{KeyCheck, KnownReply};

/// An issuer may repeat the key in any part of it, so it has no `Debug`.
pub struct Reply {
    pub status: u16,
    headers: Vec<(String, String)>,
    text: String,
    /// `None` if the body is neither JSON nor XML.
    document: Option<Json>,
}

impl Reply {
    pub fn new(status: u16, headers: Vec<(String, String)>, body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body).trim().to_owned();
        let document = serde_json::from_str(&text)
            .ok()
            .or_else(|| Some(as_json(roxmltree::Document::parse(&text).ok()?.root(), MAX_XML_DEPTH)));
        Self { status, headers, text, document }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    fn at(&self, pointer: &str) -> Option<&Json> {
        self.document.as_ref()?.pointer(pointer).filter(|value| !value.is_null())
    }

    /// The known reply that this is.
    pub fn recognise<'c>(&self, check: &'c KeyCheck) -> Option<&'c KnownReply> {
        check.replies.iter().find(|known| self.fits(known))
    }

    fn fits(&self, known: &KnownReply) -> bool {
        // An empty pointer stands for a body that is a list, and any other value is not what was asked for.
        let has =
            |pointer: &String| self.at(pointer).is_some_and(|value| !pointer.is_empty() || value.is_array());
        known.status.contains(&self.status)
            && known.has.iter().all(has)
            && known.is.iter().all(|(pointer, value)| self.at(pointer) == Some(value))
            && known.contains.iter().all(|(pointer, words)| self.contains(pointer, words))
            && known.text.as_ref().is_none_or(|text| *text == self.text)
    }

    fn contains(&self, pointer: &str, words: &str) -> bool {
        let text = self.at(pointer).and_then(Json::as_str);
        text.is_some_and(|text| text.to_lowercase().contains(&words.to_lowercase()))
    }

    /// How long the host asks to be left alone. `None` if it does not ask that.
    pub fn pause(&self) -> Option<Duration> {
        match self.header("retry-after") {
            Some(seconds) => Some(seconds.trim().parse().map_or(Duration::MAX, Duration::from_secs)),
            None => (self.status == 429).then_some(Duration::MAX),
        }
    }

    fn is_page(&self) -> bool {
        self.text.starts_with('<') && self.text.to_lowercase().contains("<html")
    }

    /// Whether an API has turned the key down, in words that may not be enough to call it dead.
    pub fn is_unauthorised(&self) -> bool {
        self.status == 401 && !self.is_page()
    }

    /// Why a reply that is not known says nothing. It quotes none of it.
    pub fn why_unknown(&self) -> String {
        let what = match self.status {
            429 => "a rate limit",
            300..400 => "a redirect, which is never followed",
            _ if self.is_page() => "a web page, perhaps a firewall's",
            500.. => "a fault of the server",
            _ => "a reply that is not known to mean live or dead",
        };
        format!("{what} (status {})", self.status)
    }

    /// The texts at these places, joined. It is not yet masked.
    pub fn detail(&self, places: &[String]) -> Option<String> {
        let mut parts = Vec::new();
        for place in places {
            match place.strip_prefix("header:") {
                Some(name) => parts.extend(self.header(name).map(str::to_owned)),
                None => parts.extend(self.at(place).into_iter().flat_map(words_of)),
            }
        }
        parts.retain(|part| !part.trim().is_empty());
        parts.dedup();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

/// An object is left out, because there is no telling what it holds.
fn words_of(value: &Json) -> Vec<String> {
    match value {
        Json::String(text) => vec![text.clone()],
        Json::Number(number) => vec![number.to_string()],
        Json::Array(items) => items.iter().flat_map(words_of).collect(),
        _ => Vec::new(),
    }
}

const MAX_XML_DEPTH: usize = 8;

/// `<Error><Code>x</Code></Error>` becomes `{"Error": {"Code": "x"}}`, so that the same pointers serve for both.
fn as_json(node: roxmltree::Node<'_, '_>, depth: usize) -> Json {
    let mut elements = node.children().filter(roxmltree::Node::is_element).peekable();
    if elements.peek().is_none() || depth == 0 {
        return node.text().into();
    }
    Json::Object(
        elements.map(|child| (child.tag_name().name().to_owned(), as_json(child, depth - 1))).collect(),
    )
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::model::Status;
    use crate::verify::checks::BUILT_IN;

    pub fn example(known: &KnownReply) -> Reply {
        Reply::new(known.status[0], Vec::from_iter(known.example_headers.clone()), known.example.as_bytes())
    }

    #[test]
    fn every_example_is_read_as_its_own_reply() {
        for check in BUILT_IN.iter() {
            for known in &check.replies {
                let recognised = example(known).recognise(check);
                assert!(
                    recognised.is_some_and(|it| std::ptr::eq(it, known)),
                    "{}: {}",
                    check.id,
                    known.example
                );
            }
        }
    }

    #[test]
    fn what_any_server_or_firewall_could_send_is_no_verdict() {
        let bodies =
            ["", "{}", "null", "\"ok\"", "OK", "<html><body>Denied</body></html>", r#"{"blocked": true}"#];
        for check in BUILT_IN.iter() {
            for (status, body) in
                [200, 400, 401, 403, 404].into_iter().flat_map(|it| bodies.map(|body| (it, body)))
            {
                let known = Reply::new(status, Vec::new(), body.as_bytes()).recognise(check);
                assert!(known.is_none_or(|it| it.means == Status::Unknown), "{}: {status} {body}", check.id);
            }
        }
    }
}
