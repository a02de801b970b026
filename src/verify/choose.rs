//! Whether a value may be sent at all, and where.
//!
//! The hosts come from a check and from the user's configuration, and from nothing that was scanned.

use bstr::ByteSlice;

use super::checks::{BUILT_IN, Checks, KeyCheck, NEVER_TRIED, Signature, host_of};
use crate::detect::{Claim, Rule};
use crate::model::{Secret, Text};
use crate::scan::Value;

/// One key that is to be sent.
pub struct Question {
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
    /// Every copy may have lost its end, and then even a working key is refused.
    pub may_be_cut: bool,
}

impl Question {
    pub fn hosts(&self) -> Vec<&str> {
        self.bases.iter().map(|base| host_of(base)).collect()
    }

    /// Who else may have issued the key, unless that has been ruled out.
    pub fn twins(&self) -> Option<&'static str> {
        self.check.twins.as_deref().filter(|_| !self.are_own_bases && self.was_live_at.is_none())
    }

    /// A host that has known the key is the only one to get it again.
    pub fn remember_live_at(&mut self, base: &Text) {
        if self.bases.contains(base) {
            self.bases = vec![base.clone()];
            self.was_live_at = Some(base.clone());
        }
    }
}

impl Checks {
    /// The question about a value that `rule` has found, or why it is not to be asked.
    pub fn question(&self, rule: &Rule, claim: &Claim) -> Result<Question, String> {
        let check = check_for(rule, claim.value())?;
        // Anything else could change the meaning of the header, path or body that it is put into.
        if !claim.value().iter().all(|&byte| byte.is_ascii_graphic() && !br#""\?#%&{}"#.contains(&byte)) {
            return Err("it holds characters that no key of its kind has".to_owned());
        }
        let key_id = if check.sign == Some(Signature::Aws) { Some(aws_key_id(claim)?) } else { None };
        let own_bases = self.own_bases.get(&check.issuer);
        let bases =
            own_bases.cloned().unwrap_or_else(|| check.base.iter().map(|base| Text::from(&**base)).collect());
        if bases.is_empty() {
            return Err(format!(
                "it has no host: name yours as `verify-hosts.{}` in your configuration",
                check.issuer
            ));
        }
        Ok(Question {
            check,
            key: claim.needle.value.clone(),
            key_id,
            bases,
            are_own_bases: own_bases.is_some(),
            was_live_at: None,
            may_be_cut: false,
        })
    }
}

fn check_for(rule: &Rule, value: &[u8]) -> Result<&'static KeyCheck, String> {
    // Such a rule may have a built-in one's id, and match anything.
    if !rule.is_built_in {
        return Err("only what a built-in rule finds is sent".to_owned());
    }
    let fit = |rules: &[String], prefixes: &[String]| {
        if !rules.iter().any(|id| **id == *rule.id) {
            return None;
        }
        let fitting = prefixes.iter().filter(|prefix| value.starts_with_str(prefix)).map(String::len);
        if prefixes.is_empty() { Some(0) } else { fitting.max() }
    };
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

/// Whether the value is kept nowhere, and the text after each of its copies says that something was left out.
pub fn is_cut(value: &Value) -> bool {
    let mut contexts = value.tally.listed.iter().filter_map(|copy| copy.context.as_deref());
    value.sources.is_empty() && contexts.all(|[_, after]| shows_a_cut(after.expose()))
}

fn shows_a_cut(after: &[u8]) -> bool {
    let next = after[..after.len().min(40)].trim_ascii_start().to_ascii_lowercase();
    let is_remark = next.first().is_some_and(|first| b"[(<".contains(first));
    ["..", "…", "**", "•"].iter().any(|mark| next.starts_with_str(mark))
        || is_remark && ["trunc", "omit", "cut", "more", "..", "…"].iter().any(|word| next.contains_str(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_shown_by_an_ellipsis_or_a_remark() {
        for after in ["...", "… and on", "\n[output truncated]", " (120 more characters)", "****"] {
            assert!(shows_a_cut(after.as_bytes()), "{after}");
        }
        for after in ["", ". Then", "\nPORT=3000", " is cut off", "\n[section]"] {
            assert!(!shows_a_cut(after.as_bytes()), "{after}");
        }
    }
}
