//! A check and a key, as the request to send.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bstr::ByteSlice;

use super::aws;
use super::choose::Inquiry;

/// It holds a key, and so has no `Debug`.
pub struct Request {
    pub method: &'static str,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
}

impl Inquiry {
    pub(super) fn request(&self, base: &str) -> Request {
        let check = self.check;
        let key = self.key.expose().to_str_lossy();
        let basic = STANDARD.encode(check.basic.as_deref().unwrap_or_default().replace("{key}", &key));
        let fill = |template: &str| filled(template, &key, &basic);
        let mut headers: Vec<_> =
            check.headers.iter().map(|(name, value)| (name.clone(), fill(value))).collect();
        for (name, value) in [("User-Agent", "agentlogs/{version}"), ("Accept", "application/json")] {
            if !headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)) {
                headers.push((name.to_owned(), fill(value)));
            }
        }
        let url = format!("{base}{}", fill(&check.path));
        let body = check.body.as_deref().map(fill);
        if let Some(id) = &self.key_id {
            headers.extend(aws::signing_headers(&url, body.as_deref().unwrap_or_default(), id, &self.key));
        }
        Request { method: check.method.as_deref().unwrap_or("GET"), url, headers, body }
    }
}

fn filled(template: &str, key: &str, basic: &str) -> String {
    template.replace("{version}", env!("CARGO_PKG_VERSION")).replace("{basic}", basic).replace("{key}", key)
}
