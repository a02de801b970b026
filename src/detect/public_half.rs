//! Tells a private key's public half from a piece of the private key.
//!
//! A private key holds its public key. So where base64 happens to cut both at the same bytes, a public key or a
//! certificate shares a long stretch with it. That stretch is published, and overwriting it would ruin the public key.

use bstr::ByteSlice;

use crate::decode::runs::run_start;

/// What stands before the base64 of a public key.
const OPENINGS: [&str; 7] = [
    "BEGIN PUBLIC KEY",
    "BEGIN RSA PUBLIC KEY",
    "BEGIN CERTIFICATE",
    "ssh-rsa ",
    "ssh-dss ",
    "ssh-ed25519 ",
    "ecdsa-sha2-",
];
/// Room for an opening or the end of a line of base64, and for a line's number, indent and quotes after it.
const LOOK_BACK: usize = 64;
/// No word is this long, so it is the end of a line of base64.
const MIN_LINE_END: usize = 32;

/// Whether the piece of `private_key` that starts at `start` belongs to a public key, or to another block of base64.
pub fn is_in_public_key(text: &[u8], start: usize, private_key: &[u8]) -> bool {
    let word = run_start(text, start, LOOK_BACK, is_in_base64);
    let before = &text[word.saturating_sub(LOOK_BACK)..word];
    let earlier_line = before.rsplit(|&byte| !is_in_base64(byte)).find(|run| run.len() >= MIN_LINE_END);
    let is_other_block = earlier_line.is_some_and(|line| !private_key.contains_str(line));
    (is_other_block || OPENINGS.iter().any(|opening| before.contains_str(opening)))
        && !before.contains_str("PRIVATE")
}

fn is_in_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_follows_a_public_opening_or_foreign_base64_is_public() {
        let (own, foreign) = ("Q7mZp2Lx9VbT4nRw8KcY3dHfQ7mZp2Lx9VbT", "8KcY3dHf4nRwp2Lx9VbTQ7mZ8KcY3dHf4nRw");
        let is_public =
            |before: &str| is_in_public_key(format!("{before}x").as_bytes(), before.len(), own.as_bytes());
        assert!(is_public("-----BEGIN PUBLIC KEY-----\nMIIBIjAN/") && is_public("ecdsa-sha2-nistp521 "));
        assert!(is_public(&format!("{foreign}\"\n    b\"")));
        assert!(!is_public(&format!("{own}\n")) && !is_public("the middle of the key:\n"));
    }
}
