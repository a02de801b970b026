//! Tells from the text around a word whether it is being used as a name.
//!
//! A password is only ever mentioned. It is never called, imported or declared, and it is no part of a path.
//! So one `from inventory_service.models import Item` shows that `inventory_service` is a name, even if it
//! is also somebody's development password.
//!
//! A wrong answer here hides the bare copies of a real password. So each sign is one that prose does not
//! give by accident: `admin/Summer2024` is no path, and "type Summer2024" declares nothing.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::identifiers;
use super::vocabulary::{VOCABULARY, words};
use crate::decode::EDGE;
use crate::decode::runs::{run_end, run_start, starts_with_escape, widen};

/// How much of the line is read on each side of the word.
const MAX_CONTEXT: usize = 120;
/// Stands for the word in the patterns below, which are tried on its line.
const WORD: u8 = 0;

/// What a word names. The later says more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// A project, a module, a file, a user or a database. People do reuse those names as passwords.
    Thing,
    /// A function, a type or a variable. Where it stands without quotes, it is code.
    Code,
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?x-u){}", source.replace('§', r"\x00"))).expect("the pattern is valid")
}

static CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
        # Called, or asked for a member.
          § (?: \( (?: \) | [\w.$&*]+ [,)(=] | [\x22'\xFF{\[(] | $ ) | :: \w | -> \w | \. \w+ \( )
        | [\w)\]] (?: \. | :: | -> ) § [(\[.;,)]
        | (?: \b (?:this|self) (?:\.|->) | </ | \w< ) §
        # Declared, or assigned to.
        | \b (?: class|struct|enum|trait|interface|record|type|object|impl|def|fn|func|fun|function )
          \ § \ ? (?: [{(<:=;] | extends\b | implements\b | struct\b | interface\b | for\ \w+\ \{ )
        | \b (?: const|let|var|val|mut ) \ § \ ? [=:;,]
        | (?: ^ \s* | [\w>\]]\ | \$ ) § \ :?=\ \S
        ",
    )
});

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
          \b from \ [\w.]* § [\w.]* \ import \b
        | ^ (?: [\s\d+>] | \xE2\x86\x92 )* (?: from \ [\w.]+ \ )? import [\ ]
          (?: [\w.{]+ , \ ? | \{ \  | (?:type|static) \  | [\w.*]+ \ as \  )* [\w.{]* §
        | ^ [\s\d+]* (?: use|using|package|namespace|mod ) \ [\w.:\\]* § [\w.:\\{},*\ ]* ;
        | ^ [\s\d+]* (?: package|module ) \ § \s* $
        | \b (?: require \(? | from | import \( ) \ ? [\x22'\xFF] § [\x22'\xFF]
        ",
    )
});

static ACCOUNT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
          :// § [:@]
        | \b (?i: (?:create|alter|drop) \ (?:database|user|role|schema|table) ) \ [\x22'`\xFF]? §
        | \b (?: psql|pg_dump|createdb|mysql|mysqldump ) \ (?: [^|;&]* \ )? -[Uud] \ ? §
        ",
    )
});

/// What the value in `pieces` of `text` is used as the name of, if anything. A name is never broken over lines.
pub fn of_pieces(text: &[u8], pieces: &[Range<usize>]) -> Option<Naming> {
    match pieces {
        [word] => naming(text, word.clone()),
        _ => None,
    }
}

/// What the word at `word` in `text` is used as the name of, if anything.
pub fn naming(text: &[u8], word: Range<usize>) -> Option<Naming> {
    let line = widen(text, word.clone(), MAX_CONTEXT, |byte| !b"\r\n\0".contains(&byte));
    let (before, after) = (&text[line.start..word.start], &text[word.end..line.end]);
    let value = &text[word];
    let in_line = [before, &[WORD], after].concat();
    if identifiers::is_identifier(value)
        && (CODE.is_match(&in_line) || is_in_longer_name(before, value, after))
    {
        return Some(Naming::Code);
    }
    if before.last().is_some_and(u8::is_ascii_alphanumeric) && !before.ends_with(b" -u")
        || after.first().is_some_and(u8::is_ascii_alphanumeric)
    {
        return None;
    }
    let is_thing = is_path_segment(before, after)
        || IMPORT.is_match(&in_line)
        || ACCOUNT.is_match(&in_line)
        || label_before(before).is_some_and(labels_a_name);
    is_thing.then_some(Naming::Thing)
}

/// Whether a variable or a field of this name holds a user's, a database's or a project's name.
fn labels_a_name(label: &[u8]) -> bool {
    let known = &VOCABULARY.names;
    let parts: Vec<&[u8]> = words(label).collect();
    match parts[..] {
        [owner, last] | [.., _, owner, last] if last.eq_ignore_ascii_case(b"name") => known.named.has(owner),
        [.., last] => known.named.has(last),
        [] => false,
    }
}

/// The `user` of `user=`, `user: ` or `"user": "`.
fn label_before(before: &[u8]) -> Option<&[u8]> {
    let is_quote = |byte: u8| b"\"'".contains(&byte) || byte == EDGE;
    let end = before.len();
    let tie = run_start(before, end, 5, |byte| is_quote(byte) || b" =:".contains(&byte));
    let label = run_start(before, tie, 60, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    // In `-u user:Summer2024`, the colon parts a login from its password.
    let is_assignment = before[tie..].contains(&b'=') || before[tie..].contains(&b':') && end - tie > 1;
    is_assignment.then_some(&before[label..tie])
}

/// `test_order_total`, for the word `order_total`. With digits it may be another password: `Summer2024_old`.
fn is_in_longer_name(before: &[u8], word: &[u8], after: &[u8]) -> bool {
    let is_joined = matches!(before, [.., b'a'..=b'z', b'_']) || matches!(after, [b'_', b'a'..=b'z', ..]);
    is_joined && word.contains(&b'_') && !word.iter().any(u8::is_ascii_digit)
}

/// A folder in a path, or a file's name before its ending.
fn is_path_segment(before: &[u8], after: &[u8]) -> bool {
    let is_path_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"/\\._-~@".contains(&byte);
    let is_slash = |byte: &u8| b"/\\".contains(byte);
    let start = &before[run_start(before, before.len(), MAX_CONTEXT, is_path_byte)..];
    let rest = after[..run_end(after, 0, MAX_CONTEXT, is_path_byte)].trim_end_with(|last| last == '.');
    if !start.last().is_none_or(is_slash) || !rest.first().is_none_or(|next| is_slash(next) || *next == b'.')
    {
        return false;
    }
    // `s/Summer2024/x/` and `/Summer2024/d` search for the word, and `\nSummer2024\n` is a line of its own.
    let is_search = start.starts_with(b"s/") || start == b"/" && matches!(rest, [b'/'] | [b'/', _]);
    let is_escape = (rest == b"\\" || starts_with_escape(rest)) && !start.contains(&b'\\');
    if is_search || is_escape {
        return false;
    }
    let slashes = start.iter().chain(rest).filter(|byte| is_slash(byte)).count();
    let is_rooted = matches!(start, [b'/', _, ..] | [b'.' | b'~', b'/' | b'.', ..]);
    slashes >= 2 || is_rooted || rest.ends_with(b"/") || identifiers::has_file_ending(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn naming_in(template: &str, word: &str) -> Option<Naming> {
        let start = template.find('§').unwrap();
        naming(template.replace('§', word).as_bytes(), start..start + word.len())
    }

    #[test]
    fn what_is_called_or_declared_is_code() {
        for template in [
            "x = §(a, b)",
            "§();",
            "§::new()",
            "§.load(path)",
            "opts.§,",
            "self.§",
            "List<§>",
            "class § extends Base {",
            "def §(self):",
            "const § = 1",
            "  § := next()",
            "type § struct {",
        ] {
            assert_eq!(naming_in(template, "rowLimit2Handler"), Some(Naming::Code), "{template}");
        }
        assert_eq!(naming_in("def test_§():", "order_total_cents"), Some(Naming::Code));
    }

    #[test]
    fn what_is_imported_or_in_a_path_or_an_account_is_a_thing() {
        for template in [
            "from §.models import Item",
            "    12\timport §",
            "import { a } from '§'",
            "use §;",
            "fix §/main.py",
            "cd /srv/§",
            "ls §/",
            "open §.py",
            r"C:\work\§\src",
            "postgres://§:x@db/shop",
            "postgres://app@db/§",
            "POSTGRES_DB=§",
            "\"username\": \"§\"",
            "DB_NAME: §",
            "psql -h db -U § shop",
            "CREATE DATABASE §;",
        ] {
            assert_eq!(naming_in(template, "inventory_service2"), Some(Naming::Thing), "{template}");
        }
    }

    #[test]
    fn the_ways_in_which_people_mention_a_password_are_not_names() {
        for template in [
            "§",
            "log in with admin/§",
            "sqlplus scott/§@orcl",
            "curl -u user:§ host",
            "sed -i 's/§/x/g' log",
            "awk '/§/' log",
            "type § into the field",
            "use § now",
            "the new § works",
            "let § expire",
            "try §(the old one)",
            "it was §.Then it changed",
            "Done.§ is set",
            "import the dump with §",
            "DB_PASSWORD=§",
            "user: bob, password: §",
            "name: §",
            "mysql -u root -p§",
            r"a\n§\nb\nc",
            "§_old",
        ] {
            assert_eq!(naming_in(template, "Summer2024"), None, "{template}");
        }
    }
}
