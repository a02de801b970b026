//! AWS's Signature Version 4, for one request to STS. The secret itself is never sent.
//!
//! AWS's own crate would bring an asynchronous runtime with it. This request has no query and one plain path, so
//! nothing of the standard's escaping is needed.

use bstr::ByteSlice;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::checks::host_of;
use crate::model::Secret;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const SIGNED_HEADERS: &str = "host;x-amz-date";

/// The headers that sign a `POST` of `body` to `url`.
pub fn signing_headers(url: &str, body: &str, id: &Secret, secret: &Secret) -> [(String, String); 3] {
    let now = Timestamp::now();
    let (day, time) = (now.strftime("%Y%m%d").to_string(), now.strftime("%Y%m%dT%H%M%SZ").to_string());
    let host = host_of(url);
    let path = url.split_once(host).map_or("/", |(_, path)| path);
    let body = hex::encode(Sha256::digest(body));
    let canonical = format!("POST\n{path}\n\nhost:{host}\nx-amz-date:{time}\n\n{SIGNED_HEADERS}\n{body}");

    let scope = [&day, region_of(host), "sts", "aws4_request"];
    let signed =
        format!("{ALGORITHM}\n{time}\n{}\n{}", scope.join("/"), hex::encode(Sha256::digest(canonical)));
    let key = scope.iter().fold([b"AWS4", secret.expose()].concat(), |key, part| hmac(&key, part));
    let authorization = format!(
        "{ALGORITHM} Credential={}/{}, SignedHeaders={SIGNED_HEADERS}, Signature={}",
        id.expose().as_bstr(),
        scope.join("/"),
        hex::encode(hmac(&key, &signed))
    );
    let added = [("Host", host.to_owned()), ("X-Amz-Date", time), ("Authorization", authorization)];
    added.map(|(name, value)| (name.to_owned(), value))
}

/// A regional host, such as `sts.us-gov-west-1.amazonaws.com`, names it.
fn region_of(host: &str) -> &str {
    let named = host.strip_prefix("sts.").and_then(|rest| rest.split_once(".amazonaws."));
    named.map_or("us-east-1", |(region, _)| region)
}

fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_regional_host_changes_the_region() {
        let hosts = ["sts.amazonaws.com", "sts.cn-north-1.amazonaws.com.cn", "localhost:5000"];
        assert_eq!(hosts.map(region_of), ["us-east-1", "cn-north-1", "us-east-1"]);
    }
}
