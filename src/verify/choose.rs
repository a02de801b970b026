//! Whether a value may be sent at all, and where.
//!
//! The hosts come from a check and from the user's configuration, and from nothing that was scanned.

use bstr::ByteSlice;

use super::checks::{BUILT_IN, IssuerHosts, KeyCheck, NEVER_TRIED, SigningScheme, host_of};
use crate::decode::base64_bytes;
use crate::detect::{Claim, Rule};
use crate::model::{Secret, Text};

/// One key that is to be sent.
pub struct Inquiry {
    pub check: &'static KeyCheck,
    pub(super) key: Secret,
    /// The id that goes with an AWS secret.
    pub(super) key_id: Option<Secret>,
    /// They are asked in turn, until one knows the key.
    pub bases: Vec<Text>,
    /// The user has said that these are all the hosts that they use.
    pub(super) are_own_bases: bool,
    /// The base that has called this key live before.
    pub(super) was_live_at: Option<Text>,
    /// Why even a working key could be refused as it is sent. This completes "the host refuses it, but".
    pub doubt: Option<&'static str>,
}

impl Inquiry {
    pub fn hosts(&self) -> Vec<&str> {
        self.bases.iter().map(|base| host_of(base)).collect()
    }

    /// Who else may have issued the key, unless that has been ruled out.
    pub fn other_issuers(&self) -> Option<&'static str> {
        if self.are_own_bases || self.was_live_at.is_some() {
            return None;
        }
        self.check.also_issued_by.as_deref()
    }

    /// A host that has known the key is the only one to get it again.
    pub fn remember_live_at(&mut self, base: &Text) {
        if self.bases.contains(base) {
            self.bases = vec![base.clone()];
            self.was_live_at = Some(base.clone());
        }
    }
}

impl IssuerHosts {
    /// The inquiry about a value that `rule` has found, or why it is not to be asked.
    pub fn inquiry(&self, rule: &Rule, claim: &Claim) -> Result<Inquiry, String> {
        let check = check_for(rule, claim.value())?;
        // Anything else could change the meaning of the header, path or body that it is put into.
        if !claim.value().iter().all(|&byte| byte.is_ascii_graphic() && !br#""\?#%&{}"#.contains(&byte)) {
            return Err("it holds characters that no key of its kind has".to_owned());
        }
        let key_id = if check.sign == Some(SigningScheme::Aws) { Some(aws_key_id(claim)?) } else { None };
        let own_bases = self.own_bases.get(&check.issuer);
        let mut bases: Vec<Text> =
            own_bases.cloned().unwrap_or_else(|| check.base.iter().map(|base| Text::from(&**base)).collect());
        let is_private = is_for_private_server(check, rule, claim);
        if is_private {
            bases.retain(|base| Some(host_of(base)) != check.base.as_deref().map(host_of));
        }
        if bases.is_empty() {
            let cause = if is_private { "it is a private server's key" } else { "it has no host" };
            return Err(format!(
                "{cause}: name yours as `verify-hosts.{}` in your configuration",
                check.issuer
            ));
        }
        Ok(Inquiry {
            check,
            key: claim.needle.value.clone(),
            key_id,
            bases,
            are_own_bases: own_bases.is_some(),
            was_live_at: None,
            doubt: None,
        })
    }
}

fn check_for(rule: &Rule, value: &[u8]) -> Result<&'static KeyCheck, String> {
    // Such a rule may have a built-in one's id, and match anything.
    if !rule.is_built_in {
        return Err("only what a built-in rule finds is sent".to_owned());
    }
    let fit = |rules: &[String], prefixes: &[String]| closeness(rules, prefixes, rule, value);
    if let Some(never) = NEVER_TRIED.never.iter().find(|never| fit(&never.rules, &never.prefixes).is_some()) {
        return Err(never.why.clone());
    }
    let fitting = BUILT_IN.iter().filter_map(|check| Some((fit(&check.rules, &check.prefixes)?, check)));
    let why_not = if rule.is_chosen_by_people() {
        "a wrong try at a password can lock an account"
    } else if rule.prefixes.is_empty() && !rule.names.is_empty() {
        "only its variable's name says whose it is, and it may be another's"
    } else {
        "no safe check is known for its kind"
    };
    fitting.max_by_key(|&(prefix, _)| prefix).map(|(_, check)| check).ok_or_else(|| why_not.to_owned())
}

/// `None` unless `rules` and `prefixes` are for this value. Otherwise the length of the prefix that it has.
fn closeness(rules: &[String], prefixes: &[String], rule: &Rule, value: &[u8]) -> Option<usize> {
    if !rules.iter().any(|id| **id == *rule.id) {
        return None;
    }
    let fitting = prefixes.iter().filter(|prefix| value.starts_with_str(prefix)).map(String::len);
    if prefixes.is_empty() { Some(0) } else { fitting.max() }
}

/// A value never chooses a host, but it may show that it is not the public service's.
fn is_for_private_server(check: &KeyCheck, rule: &Rule, claim: &Claim) -> bool {
    if rule.without_server_prefix(claim.value()).is_some() {
        return true;
    }
    let (Some(public), Some(server)) = (&check.base, server_named_in(check, claim)) else { return false };
    let (public, server) = (host_of(public), host_of(&server));
    server != public && !server.ends_with(&format!(".{public}"))
}

fn server_named_in(check: &KeyCheck, claim: &Claim) -> Option<String> {
    let pointer = check.server_in_key.as_ref()?;
    let encoded = claim.value()[claim.prefix..].split(|byte| b"_=".contains(byte)).next()?;
    let stated: serde_json::Value = serde_json::from_slice(&Vec::from_iter(base64_bytes(encoded))).ok()?;
    Some(stated.pointer(pointer)?.as_str()?.to_lowercase())
}

fn aws_key_id(claim: &Claim) -> Result<Secret, String> {
    let id = &claim.identifier.as_ref().ok_or("its key id was not found beside it")?.value;
    if !id.expose().starts_with(b"AKIA") {
        return Err("a temporary key is refused without its own session token".to_owned());
    }
    let account = crate::detect::aws_account(id.expose()).map(|account| format!("{account:012}"));
    if account.is_some_and(|account| NEVER_TRIED.aws_canary_accounts.contains(&account)) {
        return Err("it is a known canary, and any use of it raises an alarm".to_owned());
    }
    Ok(id.clone())
}
