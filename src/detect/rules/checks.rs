//! Checksums and decoded structure: what a pattern cannot see in a credential.

use bech32::primitives::decode::CheckedHrpstring;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{numbers, phone};
use crate::decode::base64_bytes;
use crate::detect::heuristics::{appearance, identifiers};
use crate::detect::web_token::WebToken;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ValueCheck {
    Crc32Base62,
    Crc32Hex,
    GithubFineGrained,
    GitlabRoutable,
    Atlassian,
    Confluent,
    Bech32,
    Base58,
    Jwt,
    SupabaseServiceRole,
    OpenaiJwt,
    DiscordToken,
    BasicAuth,
    UrlPassword,
    Card,
    Iban,
    Phone,
    UsSsn,
    Nhs,
    Luhn,
    Aadhaar,
    Cpf,
    Dni,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckResult {
    Proved,
    /// Nothing speaks for it or against it.
    Passed,
    /// A wrong checksum is weak evidence: formats change, and a clipped key still gives most of itself away.
    Doubted,
    /// Real, and harmless.
    Public,
    Rejected,
}

const BASE62: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

impl ValueCheck {
    /// `body` is `value` without its prefix. `after` is the text that follows it.
    pub fn run(self, value: &[u8], body: &[u8], after: &[u8]) -> CheckResult {
        let checksum = |right: Option<bool>| {
            if right == Some(true) { CheckResult::Proved } else { CheckResult::Doubted }
        };
        let required = |holds: bool| if holds { CheckResult::Passed } else { CheckResult::Rejected };
        match self {
            Self::Crc32Base62 => checksum(crc_tail(body, 6, |crc| in_base(crc, BASE62, 6))),
            Self::Crc32Hex => checksum(crc_tail(body, 8, |crc| format!("{crc:08x}").into())),
            Self::Atlassian => checksum(crc_tail(value, 8, |crc| format!("{crc:08X}").into())),
            Self::GitlabRoutable if !body.contains(&b'.') => CheckResult::Passed,
            Self::GitlabRoutable => {
                checksum(crc_tail(value, 7, |crc| in_base(crc, &BASE62[..36], 7).to_ascii_lowercase()))
            }
            Self::Confluent => checksum(
                body.split_at_checked(54)
                    .map(|(head, tail)| base64_bytes(tail).eq(crc32fast::hash(head).to_le_bytes())),
            ),
            // Only one source describes this checksum, so a wrong one is not held against the token.
            Self::GithubFineGrained if fine_grained(value) => CheckResult::Proved,
            Self::GithubFineGrained => CheckResult::Passed,
            Self::Bech32 => checksum(value.to_str().ok().map(is_bech32)),
            Self::Base58 => required(is_base58check(value)),
            Self::Jwt => jwt(value, |_| true),
            Self::SupabaseServiceRole => jwt(value, |claims| claims["role"] == "service_role"),
            Self::OpenaiJwt => jwt(value, |claims| claims.get("https://api.openai.com/auth").is_some()),
            Self::DiscordToken => {
                required(value.get(..20).is_some_and(|id| base64_bytes(id).all(|byte| byte.is_ascii_digit())))
            }
            Self::BasicAuth => required(basic_auth(value)),
            Self::UrlPassword => required(!is_local_default(value, after)),
            Self::Card => required(numbers::is_card(value)),
            Self::Iban => required(numbers::is_iban(value)),
            Self::Phone => required(phone::is_real(value)),
            Self::UsSsn => required(numbers::is_us_ssn(value)),
            Self::Nhs => required(numbers::is_nhs(value)),
            Self::Luhn => required(numbers::passes_luhn(value)),
            Self::Aadhaar => required(numbers::is_aadhaar(value)),
            Self::Cpf => required(numbers::is_cpf(value)),
            Self::Dni => required(numbers::is_dni(value)),
        }
    }
}

/// Whether the last `len` bytes spell the CRC-32 of the rest.
fn crc_tail(text: &[u8], len: usize, spell: impl Fn(u32) -> Vec<u8>) -> Option<bool> {
    let (head, tail) = text.split_at(text.len().checked_sub(len)?);
    Some(spell(crc32fast::hash(head)) == tail)
}

fn in_base(number: u32, alphabet: &[u8], width: u32) -> Vec<u8> {
    let base = alphabet.len() as u64;
    (0..width).rev().map(|place| alphabet[(u64::from(number) / base.pow(place) % base) as usize]).collect()
}

fn is_bech32(text: &str) -> bool {
    CheckedHrpstring::new::<bech32::Bech32>(text).is_ok()
}

/// Whether the last four decoded bytes are the start of the double SHA-256 of the others.
fn is_base58check(text: &[u8]) -> bool {
    let Ok(bytes) = bs58::decode(text).into_vec() else { return false };
    let Some((payload, sum)) = bytes.split_last_chunk::<4>() else { return false };
    Sha256::digest(Sha256::digest(payload)).starts_with(sum)
}

fn fine_grained(token: &[u8]) -> bool {
    let Some((head, tail)) = token.split_at_checked(77) else { return false };
    let bits = Sha256::digest(head)[..5].iter().fold(0_u64, |bits, &byte| bits << 8 | u64::from(byte));
    let expected: Vec<u8> = (0..8)
        .rev()
        .map(|place| b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[(bits >> (5 * place) & 31) as usize])
        .collect();
    tail.starts_with(&expected)
}

fn jwt(token: &[u8], wanted: impl Fn(&Value) -> bool) -> CheckResult {
    let WebToken { header, claims } = WebToken::decode(token);
    if header.get("alg").is_none() || !wanted(&claims) {
        CheckResult::Rejected
    } else if claims["role"] == "anon" || claims["iss"] == "supabase-demo" || claims["sub"] == "1234567890" {
        CheckResult::Public
    } else {
        CheckResult::Proved
    }
}

fn basic_auth(encoded: &[u8]) -> bool {
    let pair: Vec<u8> = base64_bytes(encoded.trim_end_with(|last| last == '=')).collect();
    let Some((user, password)) = pair.split_once_str(":") else { return false };
    // Some services take the key as the user name, and no password.
    let secret = if password.len() <= 1 { user } else { password };
    pair.is_utf8()
        && !pair.iter().any(u8::is_ascii_control)
        && secret.len() >= 4
        && !appearance::is_placeholder(secret)
        && !appearance::is_filler(secret)
}

/// A plain word as the password of a container or of this machine, or any password of a made-up host.
fn is_local_default(password: &[u8], after: &[u8]) -> bool {
    let host = after.get(1..).unwrap_or_default();
    let host = &host[..host
        .iter()
        .take(255)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(byte))
        .count()];
    let is_local = !host.contains(&b'.') || identifiers::is_this_machine(host);
    let is_word =
        password.iter().all(|byte| byte.is_ascii_lowercase() || b"_-".contains(byte)) && password.len() < 16;
    is_local && is_word || host.contains_str("example") && !appearance::is_random(password)
}

#[cfg(test)]
mod tests {
    use super::ValueCheck::*;
    use super::*;

    #[test]
    fn every_check_takes_any_value() {
        let all = [
            Crc32Base62,
            Crc32Hex,
            GithubFineGrained,
            GitlabRoutable,
            Atlassian,
            Confluent,
            Bech32,
            Base58,
            Jwt,
            SupabaseServiceRole,
            OpenaiJwt,
            DiscordToken,
            BasicAuth,
            UrlPassword,
            Card,
            Iban,
            Phone,
            UsSsn,
            Nhs,
            Luhn,
            Aadhaar,
            Cpf,
            Dni,
        ];
        let mut random = fastrand::Rng::with_seed(6);
        for len in 0..400 {
            let alphabet: &[u8] = if len % 2 == 0 { b"0123456789" } else { b"09+- Xz=.:\xC3\xFF" };
            let value: Vec<u8> = (0..len / 8).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            for check in all {
                let result = check.run(&value, &value, b"");
                assert!(value.len() > 6 || result != CheckResult::Proved, "{check:?} proves {value:?}");
            }
        }
    }
}
