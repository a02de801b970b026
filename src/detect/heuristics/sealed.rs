//! Values that are as random as a secret and safe to publish: public keys, certificates, hashes and ciphertext.

use bstr::ByteSlice;

use super::vocabulary::VOCABULARY;
use crate::decode::{base64_bytes, is_base64};

/// The shortest public key, an Ed25519 one, takes this many characters of base64.
const MIN_PUBLIC_KEY: usize = 59;
/// A sealed secret starts with a session key that is encrypted to a 4096-bit RSA key.
const MIN_SEALED_SECRET: usize = 680;
/// Longer JSON in base64 may be a token of another kind.
const MAX_WEB_TOKEN_HEADER: usize = 64;

pub fn is_public_or_sealed(value: &[u8]) -> bool {
    VOCABULARY.values.sealed.has_start_of(value)
        || has_scheme_in_braces(value)
        || is_database_hash(value)
        || is_modular_hash(value)
        || is_wallet_address(value)
        || is_public_nkey(value)
        || is_unsigned_web_token(value)
        || value.starts_with(b"Ag") && value.len() >= MIN_SEALED_SECRET
        || is_public_key_or_certificate(value)
        || is_curve_point(value)
}

/// `{bcrypt}…`, `{SSHA}…` and `{cipher}…`, or ciphertext wholly in braces, as Maven and Jenkins keep it.
fn has_scheme_in_braces(value: &[u8]) -> bool {
    let Some((inside, rest)) = value.strip_prefix(b"{").and_then(|value| value.split_once_str("}")) else {
        return false;
    };
    let is_plain_text =
        ["noop", "plain", "cleartext"].iter().any(|word| inside.eq_ignore_ascii_case(word.as_bytes()));
    // A GUID in braces may be a key.
    let is_ciphertext = rest.is_empty() && inside.len() >= 24 && !inside.contains(&b'-');
    inside.iter().all(|&byte| is_base64(byte) || b"=@".contains(&byte))
        && !is_plain_text
        && (is_ciphertext || rest.len() >= 16)
}

/// `$scheme$cost$salt$digest`, as most libraries store a password.
fn is_modular_hash(value: &[u8]) -> bool {
    let fields: Vec<&[u8]> = value.split_str("$").collect();
    let [b"", scheme, _, .., digest] = fields[..] else { return false };
    scheme.iter().all(|&byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && digest.len() >= 20
        && digest.iter().all(|&byte| is_base64(byte) || b".=".contains(&byte))
}

/// Only its third part makes a web token a secret.
fn is_unsigned_web_token(value: &[u8]) -> bool {
    let is_header = value.starts_with(b"eyJhbGci") || value.starts_with(b"eyJ0eXAi");
    let dots = value.trim_end_with(|last| last == '.').find_iter(".").count();
    is_header && (dots == 1 || dots == 0 && value.len() < MAX_WEB_TOKEN_HEADER)
}

/// A coin is called a token too, and has an address of twenty bytes. A wallet's key has 32.
fn is_wallet_address(value: &[u8]) -> bool {
    value
        .strip_prefix(b"0x")
        .is_some_and(|digits| digits.len() == 40 && digits.iter().all(u8::is_ascii_hexdigit))
}

/// NATS writes a public key as 56 characters of base32, whose first byte says whose it is. A private one starts with `S`.
fn is_public_nkey(value: &[u8]) -> bool {
    matches!(value, [b'A' | b'C' | b'N' | b'O' | b'U' | b'X', b'A'..=b'D', ..])
        && value.len() == 56
        && value.iter().all(|byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'))
}

/// A public key on a 256-bit curve, as Web Push and wallets write it: the byte 4, and two coordinates of 32 bytes.
fn is_curve_point(value: &[u8]) -> bool {
    let digits = value.trim_end_with(|last| last == '=');
    match digits {
        [b'B', b'A'..=b'P', ..] => digits.len() == 87 && digits.iter().all(|&byte| is_base64(byte)),
        [b'0', b'4', ..] => digits.len() == 130 && digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    }
}

/// As PostgreSQL and MySQL store a password.
fn is_database_hash(value: &[u8]) -> bool {
    let is_digest =
        |digits: &[u8], len: usize| digits.len() == len && digits.iter().all(u8::is_ascii_hexdigit);
    value.strip_prefix(b"md5").is_some_and(|rest| is_digest(rest, 32))
        || value.strip_prefix(b"*").is_some_and(|rest| is_digest(rest, 40))
}

/// In DER, a public key or a certificate is a sequence that starts with another. A private key starts with a number.
fn is_public_key_or_certificate(value: &[u8]) -> bool {
    const SEQUENCE: u8 = 0x30;
    let Some(head) = value.get(..MIN_PUBLIC_KEY).filter(|head| head.iter().all(|&byte| is_base64(byte)))
    else {
        return false;
    };
    let decoded: Vec<u8> = base64_bytes(head).collect();
    match decoded[..] {
        [SEQUENCE, 0x82, _, _, SEQUENCE, ..] | [SEQUENCE, 0x81, _, SEQUENCE, ..] => true,
        [SEQUENCE, _, SEQUENCE, _, 0x06, ..] => true,
        // SSH starts a public key with the length of its algorithm's name.
        [0, 0, 0, _, b's', b's', b'h', b'-', ..] | [0, 0, 0, _, b'e', b'c', b'd', b's', b'a', ..] => true,
        _ => {
            let is_armoured = decoded.starts_with(b"-----BEGIN ") && !decoded.contains_str("PRIVATE");
            is_armoured || decoded.starts_with(b"ssh-")
        }
    }
}
