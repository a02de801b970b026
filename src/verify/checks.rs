//! The checks as they are written in TOML, and the hosts that the user has named. `docs/key-checks.md` lists them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use ureq::http::Uri;

use crate::model::{Status, Text};

pub(super) static BUILT_IN: LazyLock<Vec<KeyCheck>> = LazyLock::new(|| {
    let files: Vec<CheckFile> = crate::data::built_in!("checks");
    files.into_iter().flat_map(|file| file.check).collect()
});

pub(super) static NEVER_TRIED: LazyLock<NeverTried> = LazyLock::new(|| crate::data::built_in!("never-tried"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckFile {
    check: Vec<KeyCheck>,
}

/// A free request that changes nothing, and what its replies mean.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(
    not(test),
    expect(dead_code, reason = "the docs and the checks of the data read the other fields")
)]
pub struct KeyCheck {
    pub id: String,
    /// Users name their own hosts under this id.
    pub issuer: String,
    pub name: String,
    pub rules: Vec<String>,
    /// If given, it is only for values that start with one of these.
    #[serde(default)]
    pub prefixes: Vec<String>,
    /// Left out where only the user can say which host is theirs.
    pub base: Option<String>,
    /// Who else issues keys of this format, so that a plain refusal proves nothing.
    pub also_issued_by: Option<String>,
    /// A pattern for exactly a whole key, as it is issued. Left out where keys have no known length.
    pub format: Option<String>,
    /// Set if a key starts with JSON in base64 that names its server: the JSON pointer to that URL.
    pub server_in_key: Option<String>,
    /// What the request may do besides showing in the issuer's log. The plan says so.
    pub caution: Option<String>,

    pub method: Option<String>,
    pub path: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// What `{basic}` is the base64 of.
    pub basic: Option<String>,
    pub body: Option<String>,
    pub sign: Option<SigningScheme>,

    /// Where a live key's reply says these things: JSON pointers, or `header:NAME`.
    #[serde(default)]
    pub owner: Vec<String>,
    #[serde(default)]
    pub scopes: Vec<String>,
    #[serde(default)]
    pub expires: Vec<String>,
    /// The first that fits decides.
    #[serde(rename = "reply")]
    pub replies: Vec<KnownReply>,

    pub source: String,
    pub evidence: String,
    pub spec: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SigningScheme {
    Aws,
}

/// A reply that an issuer is known to give. The keys of `is` and `contains` are JSON pointers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(not(test), expect(dead_code, reason = "the tests play the examples"))]
pub struct KnownReply {
    pub means: Status,
    pub status: Vec<u16>,
    #[serde(default)]
    pub has: Vec<String>,
    #[serde(default)]
    pub is: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    pub contains: BTreeMap<String, String>,
    /// The whole of a body that is not JSON.
    pub text: Option<String>,
    pub why: Option<String>,
    /// This refusal shows that the host knows the key, so it is whole, and no other server's.
    #[serde(default)]
    pub is_certain: bool,
    pub example: String,
    #[serde(default)]
    pub example_headers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct NeverTried {
    pub aws_canary_accounts: Vec<String>,
    pub never: Vec<NeverSent>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NeverSent {
    pub why: String,
    pub rules: Vec<String>,
    #[serde(default)]
    pub prefixes: Vec<String>,
}

/// The built-in checks, with the hosts that the user has named.
pub struct IssuerHosts {
    /// For each issuer, the bases that take the place of its own.
    pub(super) own_bases: BTreeMap<String, Vec<Text>>,
}

impl IssuerHosts {
    pub fn with_hosts(hosts: &BTreeMap<String, Vec<String>>) -> Result<Self> {
        let mut own_bases = BTreeMap::new();
        for (issuer, hosts) in hosts {
            let issuer = issuer.to_lowercase();
            ensure!(
                BUILT_IN.iter().any(|check| check.issuer == issuer),
                "`verify-hosts` names `{issuer}`, which is no issuer"
            );
            let bases: Result<Vec<Text>> = hosts.iter().map(|host| as_base(host)).collect();
            own_bases.insert(issuer.clone(), bases.with_context(|| format!("`verify-hosts.{issuer}`"))?);
        }
        Ok(Self { own_bases })
    }
}

/// `git.example.com` and `https://git.example.com/` both become `https://git.example.com`.
fn as_base(host: &str) -> Result<Text> {
    let host = host.trim().trim_end_matches('/');
    let url = if host.contains("://") { host.to_owned() } else { format!("https://{host}") };
    let parsed: Uri = url.parse().ok().context("one of them is no host or URL")?;
    ensure!(parsed.scheme_str() == Some("https"), "a key is sent only over https");
    ensure!(!url.contains(['@', '?', '#']), "a host has no user, query or fragment");
    let authority = parsed.authority().context("one of them has no host")?.as_str().to_lowercase();
    Ok(format!("https://{authority}{}", parsed.path().trim_end_matches('/')).into())
}

/// The host and any port of a base.
pub fn host_of(base: &str) -> &str {
    base.trim_start_matches("https://").split('/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::detect::rules;

    #[test]
    fn a_host_is_https_or_is_refused() {
        assert_eq!(&*as_base(" Git.Example.com/ ").unwrap(), "https://git.example.com");
        assert_eq!(&*as_base("https://example.com:8443/api/v3/").unwrap(), "https://example.com:8443/api/v3");
        for wrong in ["http://example.com", "https://ann@example.com", "example.com/?q=", "two words", ""] {
            assert!(as_base(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn every_check_names_real_rules_and_a_source_and_tests_the_body() {
        let rules = rules::built_in();
        let named = BUILT_IN.iter().flat_map(|check| &check.rules);
        for id in named.chain(NEVER_TRIED.never.iter().flat_map(|never| &never.rules)) {
            assert!(rules.iter().any(|rule| *rule.id == **id), "there is no rule {id}");
        }
        for check in BUILT_IN.iter() {
            assert!(check.source.starts_with("https://"), "{}", check.id);
            assert!(check.base.iter().all(|base| *as_base(base).unwrap() == **base), "{}", check.id);
            // A user's hosts are for all of an issuer's checks, and another check's host would refuse the key.
            let mut of_issuer = BUILT_IN.iter().filter(|other| other.issuer == check.issuer);
            assert!(of_issuer.all(|other| other.base == check.base), "{} has two hosts", check.issuer);
            assert!(
                check.format.iter().all(|format| regex::bytes::Regex::new(&format!("(?-u){format}")).is_ok()),
                "{}",
                check.id
            );
            assert!(check.spec.iter().all(|spec| spec.contains(':')), "{}", check.id);
            for reply in &check.replies {
                let tests_body = reply.text.is_some() || !reply.is.is_empty() || !reply.contains.is_empty();
                let is_enough = match reply.means {
                    Status::Live => tests_body || !reply.has.is_empty() || reply.status == [204],
                    Status::Dead => tests_body,
                    Status::Unknown => true,
                    Status::Expired => false,
                };
                assert!(is_enough, "{} has a reply that any server could give", check.id);
            }
        }
        let issuers: BTreeSet<&str> = BUILT_IN.iter().map(|check| &*check.issuer).collect();
        assert!(issuers.len() >= 50, "{}", issuers.len());
    }

    #[test]
    fn the_manual_lists_every_check() {
        let mut table = String::new();
        for check in BUILT_IN.iter() {
            let host =
                check.base.as_deref().map_or("yours".to_owned(), |base| format!("`{}`", host_of(base)));
            let is_certain = |reply: &KnownReply| reply.is_certain || check.format.is_some();
            let mut refusals = check.replies.iter().filter(|reply| reply.means == Status::Dead).peekable();
            let refusal = match &check.also_issued_by {
                _ if refusals.peek().is_none() => "never dead".to_owned(),
                _ if !refusals.any(is_certain) => "dead, if it was live before".to_owned(),
                Some(others) => format!("dead, unless it may be for {others}"),
                None => "dead".to_owned(),
            };
            let KeyCheck { issuer, rules, evidence, source, .. } = check;
            table += &format!(
                "| `{issuer}` | {} | {host} | {refusal} | [{evidence}]({source}) |\n",
                rules.join(", ")
            );
        }
        assert!(include_str!("../../docs/key-checks.md").contains(&table), "it should have:\n{table}");
    }
}
