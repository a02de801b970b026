//! Reads the password of a URL, also where nobody has escaped it.
//!
//! A standard parser ends the login at the first `/`. But generated passwords hold `/` and `@`, people paste them in
//! as they are, and the error that follows is what they show to an agent. So we go by where a host's name starts.

use std::ops::Range;

use bstr::ByteSlice;

use crate::decode::is_quote;
use crate::decode::runs::{run_end, skip_while};
use crate::detect::heuristics::appearance;

const MAX_USER: usize = 100;
const PASSWORD_LEN: Range<usize> = 3..200;

/// The password of the URL whose scheme, or whose `://`, ends at `at`.
pub fn password(text: &[u8], at: usize) -> Option<Range<usize>> {
    let is_in_url = |byte: u8| byte > b' ' && !is_quote(byte);
    let user = after_scheme(text, at)?;
    let colon = run_end(text, user, MAX_USER, |byte| is_in_url(byte) && !b":/?#".contains(&byte));
    if text.get(colon) != Some(&b':') || is_host_and_port(&text[user..colon], &text[colon + 1..]) {
        return None;
    }
    let start = colon + 1;
    let rest = &text[start..run_end(text, start, PASSWORD_LEN.end + 1, is_in_url)];
    let len = password_len(rest, &text[start..]).filter(|len| PASSWORD_LEN.contains(len))?;
    let decoded: Vec<u8> = percent_encoding::percent_decode(&rest[..len]).collect();
    (!appearance::is_placeholder(&decoded) && !decoded.starts_with(b"${")).then_some(start..start + len)
}

/// Passes over the driver in `postgresql+asyncpg://`.
fn after_scheme(text: &[u8], at: usize) -> Option<usize> {
    if text[..at].ends_with(b"://") {
        return Some(at);
    }
    let has_driver = text.get(at) == Some(&b'+');
    let end = if has_driver { skip_while(text, at + 1, |byte| byte.is_ascii_alphanumeric()) } else { at };
    text[end..].starts_with(b"://").then_some(end + 3)
}

/// In `registry:4873/@scope/name` and `git@host:team/app@v2`, what follows the colon is no password.
fn is_host_and_port(before: &[u8], after: &[u8]) -> bool {
    let digits = skip_while(after, 0, |byte| byte.is_ascii_digit());
    let is_port =
        (1..=5).contains(&digits) && matches!(after.get(digits), Some(b'/' | b'?' | b'#' | b',' | b';'));
    let has_path_first = after.iter().take(PASSWORD_LEN.end).find(|byte| b"/@".contains(byte)) == Some(&b'/');
    is_port || before.starts_with(b"[") || before.contains(&b'@') && has_path_first
}

/// Which at sign of `rest` ends the password. `all` is `rest` with the text that follows it.
fn password_len(rest: &[u8], all: &[u8]) -> Option<usize> {
    let starts_host = |sign: &usize| {
        all.get(sign + 1).is_some_and(|&it| it.is_ascii_alphanumeric() || b"_[$".contains(&it))
    };
    let signs: Vec<usize> = rest.find_iter("@").filter(starts_host).collect();
    let first = *signs.first()?;
    // Once a host has been named, a slash starts its path, and a later at sign is part of that path or the query.
    let path = rest[first..].find_byteset(b"/?").map_or(rest.len(), |at| first + at);
    let last_before_path = signs.iter().copied().rfind(|&sign| sign < path)?;
    let beyond = signs.iter().copied().find(|&sign| sign > path && is_surely_host(&all[sign + 1..]));
    let len = match beyond {
        Some(sign) if !is_surely_host(&all[last_before_path + 1..]) && !rest[path..sign].contains(&b'?') => {
            sign
        }
        _ => last_before_path,
    };
    // With a slash in it, it may as well be a path, unless it is unlike one.
    let is_path = rest[..len].contains(&b'/') && !is_unlike_a_path(&rest[..len]);
    (!is_path).then_some(len)
}

fn is_unlike_a_path(password: &[u8]) -> bool {
    appearance::mixes_letters_and_digits(password)
        && (password.find_iter("/").count() == 1 || appearance::has_few_words(password))
        && password.iter().any(u8::is_ascii_uppercase)
        && password.find_byteset(b"{}<>").is_none()
        && !password.contains_str("://")
}

/// A name with a dot in it or a port after it, or this machine.
fn is_surely_host(text: &[u8]) -> bool {
    let end = run_end(text, 0, 255, |byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    text[..end].contains(&b'.')
        || &text[..end] == b"localhost"
        || matches!(text[end..], [b':', b'0'..=b'9', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn password_of(url: &str) -> Option<&str> {
        password(url.as_bytes(), url.find("://").unwrap() + 3).map(|range| &url[range])
    }

    #[test]
    fn a_password_may_hold_what_should_have_been_escaped() {
        for password in ["aB3/x9Q+z=", "aB3@x9Q", "aB3@x9/Qz", "aB3%2Fx9", "aB3#x9?Q", "/aB3x9Qz"] {
            for end in ["@db.internal/shop?from=a@b.org", "@db:5432/@shop"] {
                assert_eq!(password_of(&format!("x://ann:{password}{end}")), Some(password));
            }
        }
        assert_eq!(password_of("smtp://ann@corp.org:aB3x9@mail.corp.org"), Some("aB3x9"));
    }

    #[test]
    fn a_port_a_path_or_a_mask_is_no_password() {
        for url in [
            "https://registry:4873/@Shop2/ui",
            "https://host:8080?to=Ann2@corp.org",
            "ssh://git@host:Team2/app.git@main",
            "docker://image:v2/build@sha256",
            "https://ci:%2A%2A%2A%2A@git.internal",
        ] {
            assert_eq!(password_of(url), None, "{url}");
        }
    }
}
