//! What a credential says about itself, with no network: when it ends, and which one it is.
//!
//! A rule names the way in which its values tell either. Where nothing proves that a credential has ended, nothing is
//! claimed, because an expired one no longer fails a run.

use std::ops::Range;

use bstr::ByteSlice;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::heuristics::identifiers::is_this_machine;
use super::rules::{ExpiryFormat, IdentityFormat, Rule};
use super::web_token::WebToken;
use crate::decode::is_quote;
use crate::decode::runs::{run_start, widen};
use crate::model::{Expiry, Text};

/// How far the other parameters of a signed URL may be from its signature. A session token may lie between.
const MAX_URL: usize = 4000;
const MAX_IDENTITY: usize = 120;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CredentialFacts {
    /// The end that it states.
    ends: Option<Timestamp>,
    /// The longest that one of its kind lives.
    lifetime: Option<SignedDuration>,
    /// Made of public parts, but not yet masked.
    pub identity: Option<Text>,
    /// It opens something on this machine only.
    pub is_local: bool,
}

impl CredentialFacts {
    /// Of the `value` that stands at `place` in `text`.
    pub fn of(rule: &Rule, text: &[u8], place: Range<usize>, value: &[u8]) -> Self {
        let has_lifetime = rule.lifetime_prefixes.is_empty()
            || rule.lifetime_prefixes.iter().any(|it| value.starts_with_str(it));
        let host =
            if rule.identity == Some(IdentityFormat::Url) { host_after(text, place.end) } else { None };
        let identity = match rule.identity {
            Some(IdentityFormat::AwsKeyId) => aws_identity(value),
            Some(IdentityFormat::Jwt) => issuer(value),
            Some(IdentityFormat::Url) => host.map(|host| login(text, place.start, host)),
            None => None,
        };
        Self {
            ends: rule.expiry.and_then(|format| stated_end(format, text, place, value)),
            lifetime: if has_lifetime { rule.lifetime } else { None },
            identity: identity.filter(|identity| identity.len() <= MAX_IDENTITY).map(Into::into),
            is_local: host.is_some_and(is_this_machine),
        }
    }

    /// What two copies of one value say together. Where they differ, the more dangerous reading holds.
    pub fn merged(self, other: Self) -> Self {
        // `None` sorts first, so a copy that says nothing gives way to one that does.
        let danger = |facts: &Self| {
            (
                facts.identity.is_some(),
                !facts.is_local,
                facts.lifetime.is_none() == facts.identity.is_some(),
                facts.identity.clone(),
            )
        };
        let ends = self.ends.max(other.ends);
        Self { ends, ..if danger(&other) > danger(&self) { other } else { self } }
    }

    /// When it ends at the latest. `logged` is a time at which it already existed.
    pub fn expiry(&self, logged: Option<Timestamp>) -> Option<Expiry> {
        if let Some(at) = self.ends {
            return Some(Expiry { at, basis: "it says so itself".into() });
        }
        let lifetime = self.lifetime?;
        let hours = lifetime.as_hours();
        let span = if hours > 48 { format!("{} days", hours / 24) } else { format!("{lifetime:#}") };
        Some(Expiry {
            at: logged?.checked_add(lifetime).ok()?,
            basis: format!("its kind lives {span} at most").into(),
        })
    }
}

fn stated_end(format: ExpiryFormat, text: &[u8], place: Range<usize>, value: &[u8]) -> Option<Timestamp> {
    let url = || &text[widen(text, place, MAX_URL, |byte| byte > b' ' && !is_quote(byte) && byte != b'?')];
    match format {
        // Some issuers write zero for a token that never ends.
        ExpiryFormat::Jwt => Timestamp::from_second(
            WebToken::decode(value).claims["exp"].as_f64().filter(|&end| end > 0.0)? as i64,
        )
        .ok(),
        ExpiryFormat::ExpField => Timestamp::from_second(parameter(value, "exp")?.parse().ok()?).ok(),
        ExpiryFormat::SignedUrl => {
            let url = url();
            let either = |name: &str| {
                parameter(url, &format!("X-Amz-{name}")).or_else(|| parameter(url, &format!("X-Goog-{name}")))
            };
            let signed: Timestamp = either("Date")?.parse().ok()?;
            signed.checked_add(SignedDuration::from_secs(either("Expires")?.parse().ok()?)).ok()
        }
        ExpiryFormat::AzureSas => {
            let end = parameter(url(), "se")?;
            end.parse().or_else(|_| TimeZone::UTC.to_timestamp(end.parse()?)).ok()
        }
    }
}

/// The value of the one parameter of this name. If there are several, they may be of two URLs.
fn parameter(query: &[u8], name: &str) -> Option<String> {
    let pairs = query.split(|byte| b"&;".contains(byte)).filter_map(|pair| pair.split_once_str("="));
    let values: Vec<&[u8]> =
        pairs.filter(|(key, _)| *key == name.as_bytes()).map(|(_, value)| value).collect();
    let [value] = values[..] else { return None };
    Some(percent_encoding::percent_decode(value).decode_utf8().ok()?.into_owned())
}

fn issuer(token: &[u8]) -> Option<String> {
    let issuer = WebToken::decode(token).claims["iss"].as_str()?.to_owned();
    let is_person = issuer.contains('@') && !issuer.ends_with(".gserviceaccount.com");
    (!is_person).then(|| format!("issued by {issuer}"))
}

fn aws_identity(id: &[u8]) -> Option<String> {
    let ending = id.last_chunk::<4>()?.to_str_lossy();
    Some(match aws_account(id) {
        Some(account) => format!("account {account:012}, key id …{ending}"),
        None => format!("key id …{ending}"),
    })
}

/// After its four-letter prefix, a key id is base32: one bit that is set in newer ids, and then the account in 40.
pub fn aws_account(id: &[u8]) -> Option<u64> {
    const BASE32: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
    let bits = id
        .get(4..13)?
        .iter()
        .try_fold(0_u64, |bits, &digit| Some(bits << 5 | BASE32.find_byte(digit)? as u64))?;
    let account = bits >> 4 & ((1 << 40) - 1);
    (bits >> 44 == 1 && account < 1_000_000_000_000).then_some(account)
}

/// The host and port after the at sign that ends a URL's password.
fn host_after(text: &[u8], password_end: usize) -> Option<&[u8]> {
    let rest = text[password_end..].strip_prefix(b"@")?;
    let host =
        &rest[widen(rest, 0..0, 255, |byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte))];
    Some(host.trim_end_with(|last| last == '.' || last == ':')).filter(|host| !host.is_empty())
}

/// `user@host`. A user that is an email address is personal data, and is left out.
fn login(text: &[u8], password_start: usize, host: &[u8]) -> String {
    let colon = password_start.saturating_sub(1);
    let user = &text[run_start(text, colon, 100, |byte| byte > b' ' && !b"/:".contains(&byte))..colon];
    if user.is_empty() || user.find_byteset(b"@%").is_some() {
        return host.to_str_lossy().into_owned();
    }
    format!("{}@{}", user.as_bstr(), host.as_bstr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_newer_key_id_holds_its_account() {
        let identity = |id: &str| aws_identity(format!("AKIA{id}").as_bytes()).unwrap();
        assert_eq!(identity("YVP4CIPPERUV7Q2M"), "account 595918472158, key id …7Q2M");
        assert_eq!(identity("JVP4CIPPERUV7Q2M"), "key id …7Q2M");
    }

    #[test]
    fn the_more_dangerous_copy_decides_in_either_order() {
        let named = |identity: &str| CredentialFacts {
            identity: Some(identity.into()),
            ..CredentialFacts::default()
        };
        let temporary = CredentialFacts { lifetime: Some(SignedDuration::from_hours(1)), ..named("z") };
        let local = CredentialFacts { is_local: true, ..named("z") };
        for (one, other, identity) in [
            (named("a"), temporary.clone(), "a"),
            (named("a"), local, "a"),
            (temporary, CredentialFacts::default(), "z"),
        ] {
            for merged in [one.clone().merged(other.clone()), other.merged(one)] {
                assert_eq!(merged.identity.as_deref(), Some(identity));
            }
        }
    }
}
