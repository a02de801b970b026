//! Tells from the text around a word whether it is being used as a name.
//!
//! A password is only ever mentioned. It is never called, imported or declared, and it is no part of a path.
//! So `from inventory_service.models import Item` is evidence that `inventory_service` is a name, even if it
//! is also somebody's development password. `NameUses` weighs that evidence.
//!
//! A wrong answer here hides the bare copies of a real password. So each sign is one that prose does not
//! give by accident: `admin/Summer2024` is no path, and "type Summer2024" declares nothing.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex_automata::meta::Regex;

use super::identifiers;
use super::vocabulary::{VOCABULARY, words};
use crate::decode::runs::{run_end, run_start, starts_with_escape, widen};
use crate::decode::{EDGE, is_quote};
use crate::detect::pattern::{Use, regex_of};

/// How much of the line is read on each side of the word.
const MAX_CONTEXT: usize = 120;
/// Stands for the word in the patterns below, which are tried on its line.
const WORD: u8 = 0;

/// What a word names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// A project, a file, a user or a database. People do reuse those names as passwords.
    Thing,
    /// What a program imports.
    Module,
    /// A variable, a member or a type.
    Variable,
    /// What a program calls, or calls a method of.
    Function,
}

fn pattern(source: &str) -> Regex {
    regex_of(&[format!("(?x){}", source.replace('§', r"\x00"))], Use::Match).expect("the pattern is valid")
}

/// In `s/old/new/` and `${name/old/new}` the word is text to be put in or taken out, whatever surrounds it.
static SUBSTITUTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
        (?: (?: ^ | [\s\d\x22'\xFF;{%$] | \ -p?e ) s | \$\{ \w+ /? ) /
        (?: (?: [^/\\] | \\. )* / )? (?: [^/\\] | \\. )* §
        ",
    )
});

/// An arrow alone is no sign, because people write `old->new` too.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"§ (?: \( (?: \) | [\w.$&*]+ [,)(=] | [\x22'\xFF{\[(] | $ ) | (?: \. | :: | -> ) \w+ \( )")
});

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
        # A member, or asked for one.
          § :: \w | \$ § -> \w
        | [\w)\]] (?: (?: \. | :: ) § [(\[.;,)] | -> § [(\[] )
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

/// What the word at `word` in `text` is used as the name of, if anything.
pub fn naming(text: &[u8], word: Range<usize>) -> Option<Naming> {
    let line = widen(text, word.clone(), MAX_CONTEXT, |byte| !b"\r\n\0".contains(&byte));
    let (before, after) = (&text[line.start..word.start], &text[word.end..line.end]);
    let value = &text[word];
    let in_line = [before, &[WORD], after].concat();
    if (before.contains_str("s/") || before.contains_str("${")) && SUBSTITUTION.is_match(&in_line) {
        return None;
    }
    // The usual copy is all that follows an equals sign. No pattern fits that, so a hook need not compile any.
    if before.ends_with(b"=") && after.first().is_none_or(|&next| is_quote(next)) {
        return label_before(before).is_some_and(labels_a_name).then_some(Naming::Thing);
    }
    if identifiers::is_identifier(value) {
        if CALL.is_match(&in_line) {
            return Some(Naming::Function);
        }
        if VARIABLE.is_match(&in_line) || is_in_longer_name(before, value, after) {
            return Some(Naming::Variable);
        }
    }
    if before.last().is_some_and(u8::is_ascii_alphanumeric) && !before.ends_with(b" -u")
        || after.first().is_some_and(u8::is_ascii_alphanumeric)
    {
        return None;
    }
    if IMPORT.is_match(&in_line) {
        return Some(Naming::Module);
    }
    let is_thing = is_path_segment(before, after)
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
    // `/Summer2024/d` searches for the word, and `\nSummer2024\n` is a line of its own.
    let is_search = start == b"/" && matches!(rest, [b'/'] | [b'/', _]);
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
        for template in ["x = §(a, b)", "§();", "§::new()", "§.load(path)", "§->load()", "def §(self):"]
        {
            assert_eq!(naming_in(template, "rowLimit2Handler"), Some(Naming::Function), "{template}");
        }
        for template in [
            "opts.§,",
            "self.§",
            "List<§>",
            "class § extends Base {",
            "const § = 1",
            "  § := next()",
            "type § struct {",
        ] {
            assert_eq!(naming_in(template, "rowLimit2Handler"), Some(Naming::Variable), "{template}");
        }
        assert_eq!(naming_in("see test_§", "order_total_cents"), Some(Naming::Variable));
    }

    #[test]
    fn what_is_imported_is_a_module() {
        for template in ["from §.models import Item", "    12\timport §", "import { a } from '§'", "use §;"]
        {
            assert_eq!(naming_in(template, "inventory_service2"), Some(Naming::Module), "{template}");
        }
    }

    #[test]
    fn what_is_in_a_path_or_an_account_is_a_thing() {
        for template in [
            "sed s/a/b/ /srv/§/main.py",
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
            "sed -i 's/password: .*/password: §/' config.yml",
            r"perl -pi -e 's/\$PW/§/g' config.yml",
            "echo ${line//old/§/}",
            "we changed it, §->Tulip2032",
            "we changed it, Tulip2032->§.",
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
