//! Network addresses, which are known by their shapes: public IPv4 and IPv6 addresses, and MAC addresses.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::referent::Referent;

/// How much of the text before four numbers is asked what they are.
const LEAD: usize = 40;
/// A version's numbers are seldom greater.
const MAX_IN_VERSION: u8 = 30;

static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let candidates = r"(?x-u) \b (?:
        (?<mac> [[:xdigit:]]{2} (?: [:-] [[:xdigit:]]{2} ){5,} \b | [[:xdigit:]]{4} (?: \. [[:xdigit:]]{4} ){2} \b )
      | (?<v6> [23fF][[:xdigit:]]{3} (?: : [[:xdigit:]]{0,4} ){2,7} )
      | \d{1,3} (?: \. \d+ ){3,} )";
    let version = r"(?i-u)(?:\b(?:v|ver|versions?|release|build|section|chapter|oid|rfc\d*)\W{0,4}|version\W{0,4}|[=<>~!]=|\^|[a-z][/-])$";
    let network = r"(?i-u)://$|@$|\b(?:ips?|ipv4|addr|address|host|ping|ssh|dns|nameserver|inet|server|gateway|from|client|remote)\b|_(?:ip|addr|host)";
    [candidates, version, network].map(|source| Regex::new(source).expect("the pattern is valid"))
});

pub fn find(text: &[u8]) -> impl Iterator<Item = (Range<usize>, Referent)> {
    PATTERNS[0].captures_iter(text).filter_map(|groups| {
        let mut span = groups.get(0)?.range();
        let found = text[span.clone()].to_str().ok()?;
        let referent = if groups.name("mac").is_some() {
            let digits: String = found.chars().filter(char::is_ascii_hexdigit).collect();
            // Six numbers with dashes are a date and a time.
            let is_mac = digits.len() == 12 && (found.contains(':') || digits.contains(char::is_alphabetic));
            let is_nobodys = digits.chars().all(|digit| digits.starts_with(digit));
            (is_mac && !is_nobodys).then(|| Referent::new("mac-address", digits.to_lowercase()))
        } else if groups.name("v6").is_some() {
            // A colon after an address is punctuation.
            let found = found.strip_suffix(':').filter(|rest| !rest.ends_with(':')).unwrap_or(found);
            span.end = span.start + found.len();
            let address = found.parse().ok().filter(is_public_v6)?;
            Some(Referent::new("ip-address", address.to_string()))
        } else {
            let address = found
                .parse()
                .ok()
                .filter(|&address| is_public_v4(address) && !is_version(text, &span, address))?;
            Some(Referent::new("ip-address", address.to_string()))
        };
        Some((span, referent?))
    })
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special =
        matches!(address.octets(), [0 | 224..=255, ..] | [100, 64..128, ..] | [198, 18 | 19, ..]);
    !(is_special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

/// A local address counts too if it is made from the machine's MAC address. `2000::3` is more likely a Python slice.
fn is_public_v6(address: &Ipv6Addr) -> bool {
    match address.segments() {
        [0x2001, 0xdb8, ..] => false,
        [0x2000..0x4000, 1..=0xffff, ..] => true,
        [0xfe80, .., middle, next, _] => middle & 0xff == 0xff && next >> 8 == 0xfe,
        _ => false,
    }
}

/// Four numbers such as `4.0.1.2`, or `120.0.0.0` after `Chrome/`.
fn is_version(text: &[u8], span: &Range<usize>, address: Ipv4Addr) -> bool {
    let [_, version, network] = &*PATTERNS;
    let lead = &text[span.start.saturating_sub(LEAD)..span.start];
    let lead = lead.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let numbers = address.octets();
    let is_like_one =
        numbers.iter().all(|&number| number <= MAX_IN_VERSION) || numbers[1] == 0 || numbers[2..] == [0, 0];
    let has_port_or_mask = matches!(text[span.end..], [b':' | b'/', b'0'..=b'9', ..]);
    let is_in_word = text.get(span.end).is_some_and(u8::is_ascii_alphabetic) || lead.ends_with(b".");
    // In `/hosts/81.2.69.142` or `blocked-81.2.69.142`, only the numbers can tell.
    let is_called_one = version.is_match(lead) && (is_like_one || !matches!(lead, [.., b'/' | b'-']));
    is_in_word || is_called_one || is_like_one && !has_port_or_mask && !network.is_match(lead)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<&str> {
        find(text.as_bytes()).map(|(span, _)| &text[span]).collect()
    }

    #[test]
    fn public_addresses_are_found_and_what_only_looks_like_one_is_not() {
        let text =
            "81.2.69.142:443, ping 9.9.9.9, [2a02:c7c:5e1a::12]:80, at 2a02:c7c::9: ether 3c:22:fb:7e:91:a4.";
        assert_eq!(
            found(text),
            ["81.2.69.142", "9.9.9.9", "2a02:c7c:5e1a::12", "2a02:c7c::9", "3c:22:fb:7e:91:a4"]
        );
        let text = "127.0.0.1 10.2.0.14 ::1 0.0.0.0 255.255.255.0 Chrome/120.0.0.0 lib==4.81.0.2 Version=4.0.30.1 1.2.3.4.5\n\
            see 3.2.1.4 a[2000::3] 00:00:00:00:00:00 26-03-01-10-12-44 3c:22:fb:7e:91:a4:00:11 2026:10:12";
        assert_eq!(found(text), [""; 0]);
    }
}
