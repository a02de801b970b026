//! The ways in which other programs write a value that has punctuation or accents in it.
//!
//! A shell, SQL and Compose each escape a few characters, and nothing in a log says which of them is at work. So those
//! escapes are not decoded. The value is escaped in each way instead, and every result is searched for.
//! A value that was found with such escapes in it may stand for what they hide, so that is searched for too.

use std::fmt::Write;

use bstr::ByteSlice;

use crate::decode::{MAX_PLAIN_ESCAPING, is_plain, windows_1252};
use crate::detect::heuristics::appearance;

/// The characters that a program escapes, and what it puts before and after each of them.
type Escaping = (&'static str, &'static str, &'static str);

const ESCAPINGS: [Escaping; 13] = [
    // A shell's single quotes, as `set -x` and Python's `shlex` write them.
    ("'", r"'\", "'"),
    ("'", r#"'""#, r#""'"#),
    // `printf %q`, in bash and in zsh.
    (r##" !"$&'()*,;<>?[\]^`{|}"##, r"\", ""),
    (r##" !"#$&'()*;<>?[\]^`{|}~"##, r"\", ""),
    // A shell's double quotes, without and with history expansion, and what people escape by hand.
    (r#""$\`"#, r"\", ""),
    (r#"!"$\`"#, r"\", ""),
    ("!", r"\", ""),
    // MySQL, Python and PHP.
    (r"'\", r"\", ""),
    // Standard SQL, YAML and PowerShell's single quotes; CSV; Compose and Make; systemd and Python's settings files.
    ("'", "'", ""),
    ("\"", "\"", ""),
    ("$", "$", ""),
    ("%", "%", ""),
    // PowerShell's double quotes.
    ("\"$`", "`", ""),
];

/// The spellings of `value` that decoding does not turn back into it.
pub fn others(value: &[u8]) -> Vec<Vec<u8>> {
    let mut spellings = windows_1252::spellings(value);
    let applying = ESCAPINGS.into_iter().filter(|(special, ..)| value.find_byteset(special).is_some());
    spellings.extend(applying.map(|escaping| escaped(value, escaping)));
    spellings.extend(unescaped(value));
    spellings.sort();
    spellings.dedup();
    spellings
}

/// What `value` stands for, if some of its characters are escapes. Nothing tells `p%40ss` from a password that is spelled so.
pub fn unescaped(value: &[u8]) -> Vec<Vec<u8>> {
    let decoded = Vec::from_iter(percent_encoding::percent_decode(value));
    let mut plain = vec![windows_1252::as_utf8(&decoded).into_owned()];
    for escaping @ (special, before, after) in ESCAPINGS {
        if value.contains(&before.as_bytes()[0]) {
            let undo =
                |value: Vec<u8>, sign: char| value.replace(format!("{before}{sign}{after}"), [sign as u8]);
            let undone = special.chars().fold(value.to_vec(), undo);
            if escaped(&undone, escaping) == value {
                plain.push(undone);
            }
        }
    }
    plain.retain(|plain| plain.len() < value.len() && appearance::is_distinctive(plain));
    plain.sort();
    plain.dedup();
    plain
}

fn escaped(value: &[u8], (special, before, after): Escaping) -> Vec<u8> {
    let mut spelling = Vec::new();
    for byte in value {
        if special.as_bytes().contains(byte) {
            spelling.extend(before.bytes().chain([*byte]).chain(after.bytes()));
        } else {
            spelling.push(*byte);
        }
    }
    spelling
}

/// What `value` looks like in the raw bytes of a log, inside one JSON string or several. Each writer escapes quotes and
/// backslashes, and some escape accents too. Empty if no writer changes it.
pub fn in_json(value: &[u8]) -> Vec<Vec<u8>> {
    let mut all: Vec<Vec<u8>> = Vec::new();
    if value.iter().all(|&byte| is_plain(byte)) {
        return all;
    }
    let mut level = vec![value.to_vec()];
    for _ in 0..MAX_PLAIN_ESCAPING {
        level =
            level.iter().flat_map(|inner| [json_escaped(inner, false), json_escaped(inner, true)]).collect();
        level.sort();
        level.dedup();
        all.extend(level.iter().filter(|spelling| *spelling != value).cloned());
    }
    all.sort();
    all.dedup();
    all
}

fn json_escaped(value: &[u8], escapes_accents: bool) -> Vec<u8> {
    let mut escaped = Vec::new();
    for (start, end, character) in value.char_indices() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => escaped.extend(character.escape_default().to_string().bytes()),
            _ if character.is_ascii_control() || escapes_accents && !character.is_ascii() => {
                let mut units = String::new();
                for unit in character.encode_utf16(&mut [0; 2]) {
                    write!(units, r"\u{unit:04x}").expect("a string takes any text");
                }
                escaped.extend(units.bytes());
            }
            _ => escaped.extend(&value[start..end]),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_spelled_as_each_program_would() {
        let spellings = others(b"a'b$c");
        for spelling in [r"a'\''b$c", r#"a'"'"'b$c"#, r"a\'b\$c", r"a'b\$c", "a''b$c", "a'b$$c", "a'b`$c"] {
            assert!(spellings.contains(&spelling.into()), "{spelling}");
        }
        assert!(others(b"Harbour-2031_x").is_empty() && in_json(b"Harbour!2031").is_empty());
    }

    #[test]
    fn a_value_with_escapes_may_stand_for_what_they_hide() {
        for written in [r"kq7Zx'\''2Lp", "kq7Zx''2Lp", r"kq7Zx\'2Lp", "kq7Zx%272Lp"] {
            assert_eq!(unescaped(written.as_bytes()), [b"kq7Zx'2Lp"], "{written}");
        }
        // One quote in two is not escaped, and what the last would hide is too short to search for.
        for written in ["kq7Zx''2L'p", "kq7Zx%2Lp", "pa$$w0rd"] {
            assert!(unescaped(written.as_bytes()).is_empty(), "{written}");
        }
    }

    #[test]
    fn an_accent_may_be_escaped_by_any_of_the_writers() {
        assert_eq!(in_json("ñ".as_bytes()), [r"\\\\u00f1", r"\\u00f1", r"\u00f1"].map(Vec::from));
    }
}
