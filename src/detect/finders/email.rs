//! Finds email addresses that belong to a person, and passes over what only looks like one.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::decode::EDGE;
use crate::decode::runs::{after_escape, run_start};
use crate::detect::heuristics::vocabulary::any_of;

const ROLES: [&str; 16] = [
    "git", "root", "user", "username", "name", "email", "you", "your", "me", "test", "foo", "someone",
    "info", "support", "security", "admin",
];
const NOT_PEOPLE: [&str; 7] =
    ["xxxx", "noreply", "no-reply", "donotreply", "example", "gserviceaccount", "redacted"];
const STOCK_DOMAINS: [&str; 14] = [
    "domain",
    "yourdomain",
    "mydomain",
    "company",
    "yourcompany",
    "test",
    "foo",
    "bar",
    "host",
    "server",
    "acme",
    "openssh",
    "libssh",
    "github",
];
/// Beyond these, an ending must be a country's two letters.
const ENDINGS: [&str; 30] = [
    "com", "org", "net", "edu", "gov", "mil", "int", "info", "biz", "name", "pro", "dev", "app", "xyz",
    "tech", "cloud", "online", "site", "email", "shop", "store", "blog", "studio", "design", "agency",
    "digital", "health", "law", "life", "group",
];
const FILE_ENDINGS: [&str; 8] = ["js", "ts", "py", "rs", "md", "sh", "go", "rb"];
/// On a line with one of these, the address is already published.
const CREDITS: [&str; 18] = [
    "translator",
    "language-team",
    "author",
    "copyright",
    "(c)",
    "©",
    "-by:",
    "maintainer",
    "committer",
    "contribut",
    "written by",
    "license",
    "ssh ",
    "scp ",
    "rsync ",
    "ssh-",
    "thanks",
    "created by",
];

/// Chat services, calendars and mail servers write their ids like addresses, under these domains.
const ID_DOMAINS: [&str; 7] = [
    "whatsapp.net",
    "g.us",
    "c.us",
    "calendar.google.com",
    "mail.gmail.com",
    "prod.outlook.com",
    "thread.skype",
];

const MAX_LOCAL: usize = 64;

/// A label is all in scripts of one or two bytes, or all in those of three, so that it does not run into a sentence.
static DOMAIN: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x-u) ^
        (?: (?: (?: [a-zA-Z0-9-] | [\xC3-\xDF][\x80-\xBF] )+ | (?: (?: [\xE0\xE1\xE4-\xED][\x80-\xBF] | \xE3[\x81-\x83] ) [\x80-\xBF] )+ ) \. )+
        (?: [a-zA-Z0-9] (?: [a-zA-Z0-9-]* [a-zA-Z0-9] )?
          | рф | рус | укр | бел | срб | қаз | бг | ελ | 中国 | 中國 | 公司 | 网络 | 香港 | 台灣 | 台湾 | 한국 | コム | みんな | ไทย | भारत )";
    Regex::new(source).expect("the pattern is valid")
});

/// The address whose at sign is at `sign`, unless it is published there as a credit.
pub fn find(text: &[u8], sign: usize) -> Option<Range<usize>> {
    static CREDIT: LazyLock<AhoCorasick> = LazyLock::new(|| any_of(CREDITS));
    find_even_published(text, sign).filter(|address| {
        !CREDIT.is_match(lead_in(text, address.start)) && !in_package_metadata(text, address.start)
    })
}

pub fn find_even_published(text: &[u8], sign: usize) -> Option<Range<usize>> {
    let is_local = |character: char| match character.len_utf8() {
        1 => character.is_ascii_alphanumeric() || "._%+-".contains(character),
        // Scripts with longer characters put no space between a sentence and an address in it.
        len => len == 2 && character.is_alphabetic(),
    };
    let before = &text[sign.saturating_sub(MAX_LOCAL + 1)..sign];
    let len = before.len() - before.trim_end_with(is_local).len();
    if text[sign] != b'@' || len == 0 {
        return None;
    }
    let local = text[after_escape(text, sign - len).min(sign)..sign]
        .trim_start_with(|first| !first.is_alphanumeric());
    let start = sign - local.len();
    let domain = DOMAIN.find(&text[sign + 1..text.len().min(sign + 255)])?.as_bytes();
    let end = sign + 1 + domain.len();

    let domain = domain.to_ascii_lowercase();
    let mut labels = domain.rsplit(|&byte| byte == b'.');
    let (ending, owner) = (labels.next()?, labels.next()?);
    let listed =
        |list: &[&str], word: &[u8]| list.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word));
    let is_country =
        ending.len() == 2 && ending.iter().all(u8::is_ascii_alphabetic) && !listed(&FILE_ENDINGS, ending);
    let well_formed = (2..=MAX_LOCAL).contains(&local.len())
        && !matches!(local, [.., b'.' | b'-'])
        && !text[start..end].contains_str("..")
        && owner.len() >= 2
        && (is_country || listed(&ENDINGS, ending) || ending.starts_with(b"xn--") || !ending.is_ascii());
    if !well_formed || listed(&ROLES, local) || listed(&STOCK_DOMAINS, owner) {
        return None;
    }

    static NOT_A_PERSON: LazyLock<AhoCorasick> = LazyLock::new(|| any_of(NOT_PEOPLE));
    let word = run_start(text, start, 100, |byte| byte.is_ascii_graphic());
    let in_url = text[word..start].contains_str("://") && !text[word..start].contains(&b'=')
        || text[..start].ends_with(b"/");
    let is_remote = matches!(text[end..], [b':', next, ..] if next.is_ascii_graphic())
        || matches!(text[end..], [b'/' | b'(' | b'_', ..]);
    let is_other = in_url || is_remote || NOT_A_PERSON.is_match(&text[start..end]);
    (!is_other && !is_id(lead_in(text, start), local, &domain)).then_some(start..end)
}

/// The id of a message, or a handle on a service that carries no mail. `lead` is the line before it.
fn is_id(lead: &[u8], local: &[u8], domain: &[u8]) -> bool {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        let labelled = r"(?:message|msg|content)[-_ ]?id|in[-_]?reply[-_]?to|references\W{0,2}[:=]";
        Regex::new(&format!(r"(?i-u)(?:{labelled})[^,;\w]*$|(?:\b(?:cid|sips?|xmpp|acct):|\W@)$"))
            .expect("the pattern is valid")
    });
    let is_generated = local.iter().filter(|byte| byte.is_ascii_digit()).count() >= 8
        && local.len() >= 24
        && local.iter().all(|byte| byte.is_ascii_hexdigit() || b".-_".contains(byte));
    let is_under = |known: &str| {
        domain.strip_suffix(known.as_bytes()).is_some_and(|rest| matches!(rest, [] | [.., b'.']))
    };
    is_generated || ID_DOMAINS.into_iter().any(is_under) || LABEL.is_match(lead)
}

/// The line up to `at`. If that is the start of a JSON string, its key comes with it.
fn lead_in(text: &[u8], at: usize) -> &[u8] {
    let start_before = |at: usize, reach| run_start(text, at, reach, |byte| byte != b'\n' && byte != EDGE);
    // A list of `Name <address>` may be long.
    let start = start_before(at, if text[..at].ends_with(b"<") { 1000 } else { 100 });
    match &text[..start] {
        [key @ .., EDGE, b':', EDGE] | [key @ .., EDGE, b':', b' ', EDGE] => {
            &text[start_before(key.len(), 20)..at]
        }
        _ => &text[start..at],
    }
}

/// In the list or object under a manifest's `authors`, `maintainers` or `contributors`.
fn in_package_metadata(text: &[u8], at: usize) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)(?:authors?|maintainers|contributors)["\xFF]? ?[:=] ?[\[{]"#)
            .expect("the pattern is valid")
    });
    let before = &text[at.saturating_sub(8000)..at];
    OPENING.find_iter(before).last().is_some_and(|opening| {
        let deeper = |depth: u32, byte: &u8| match byte {
            b'[' | b'{' => Some(depth + 1),
            b']' | b'}' => Some(depth - 1).filter(|&depth| depth > 0),
            _ => Some(depth),
        };
        before[opening.end()..].iter().try_fold(1, deeper).is_some()
    })
}
