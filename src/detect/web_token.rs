//! Decodes the parts of a JSON Web Token.

use bstr::ByteSlice;
use serde_json::Value;

use crate::decode::base64_bytes;

/// The two readable parts of a token. One that is missing, or is no JSON, is null.
pub struct WebToken {
    pub header: Value,
    pub claims: Value,
}

impl WebToken {
    pub fn decode(token: &[u8]) -> Self {
        let mut parts = token.split_str(".").map(|part| {
            serde_json::from_slice(&base64_bytes(part).collect::<Vec<u8>>()).unwrap_or(Value::Null)
        });
        Self { header: parts.next().unwrap_or_default(), claims: parts.next().unwrap_or_default() }
    }
}
