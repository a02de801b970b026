//! Finds email addresses that belong to a person, and passes over what only looks like one.

use std::ops::Range;

use bstr::ByteSlice;

use crate::decode::runs::widen;

const ROLES: [&str; 16] = [
    "git", "root", "user", "username", "name", "email", "you", "your", "me", "test", "foo", "someone",
    "info", "support", "security", "admin",
];
const NOT_PEOPLE: [&str; 6] = ["noreply", "no-reply", "donotreply", "example", "gserviceaccount", "redacted"];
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
const CREDITS: [&str; 17] = [
    "author",
    "copyright",
    "(c)",
    "©",
    "-by:",
    "maintainer",
    "committer",
    "contribut",
    "written by",
    "message-id",
    "license",
    "ssh ",
    "scp ",
    "rsync ",
    "ssh-",
    "thanks",
    "created by",
];

/// The address whose at sign is at `sign`.
pub fn find(text: &[u8], sign: usize) -> Option<Range<usize>> {
    let is_local = |byte: u8| byte.is_ascii_alphanumeric() || b"._%+-".contains(&byte);
    if !is_local(*text[..sign].last()?) {
        return None;
    }
    let mut start = widen(text, sign..sign, 65, is_local).start;
    start += usize::from(matches!(text[..=start], [.., b'\\', b'n' | b'r' | b't']));
    let local = text[start..sign].trim_start_with(|first| !first.is_alphanumeric());
    let start = sign - local.len();
    let end =
        widen(text, sign + 1..sign + 1, 254, |byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
            .end;
    let domain = text[sign + 1..end].trim_end_with(|last| ".-".contains(last));
    let end = sign + 1 + domain.len();

    let domain = domain.to_ascii_lowercase();
    let mut labels = domain.rsplit(|&byte| byte == b'.');
    let (ending, owner) = (labels.next()?, labels.next()?);
    let listed =
        |list: &[&str], word: &[u8]| list.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word));
    let is_country =
        ending.len() == 2 && ending.iter().all(u8::is_ascii_alphabetic) && !listed(&FILE_ENDINGS, ending);
    let well_formed = (2..=64).contains(&local.len())
        && !local.ends_with(b".")
        && !text[start..end].contains_str("..")
        && owner.len() >= 2
        && (is_country || listed(&ENDINGS, ending) || ending.starts_with(b"xn--"));
    if !well_formed || listed(&ROLES, local) || listed(&STOCK_DOMAINS, owner) {
        return None;
    }

    let line = widen(text, start..end, 100, |byte| byte != b'\n' && byte != crate::decode::EDGE);
    let word = widen(text, start..start, 100, |byte| byte.is_ascii_graphic()).start;
    let in_url = text[word..start].contains_str("://") && !text[word..start].contains(&b'=')
        || text[..start].ends_with(b"/");
    let is_remote = matches!(text[end..], [b':', next, ..] if next.is_ascii_graphic())
        || matches!(text[end..], [b'/' | b'(' | b'_', ..]);
    let address = text[start..end].to_ascii_lowercase();
    let before = text[line.start..start].to_ascii_lowercase();
    let published = CREDITS.iter().any(|word| before.contains_str(word)) || in_package_metadata(text, start);
    (!in_url && !is_remote && !published && !NOT_PEOPLE.iter().any(|word| address.contains_str(word)))
        .then_some(start..end)
}

/// In the list or object under a manifest's `authors`, `maintainers` or `contributors`.
fn in_package_metadata(text: &[u8], at: usize) -> bool {
    let before = &text[at.saturating_sub(400)..at];
    let field =
        ["author", "maintainers", "contributors"].iter().filter_map(|field| before.rfind(field)).max();
    field.is_some_and(|field| {
        let count = |marks: &[u8]| before[field..].iter().filter(|byte| marks.contains(byte)).count();
        count(b"[{") > count(b"]}")
    })
}
