//! Reads the passwords on a command line. `rules/commands.toml` says where each program takes one.
//!
//! A shell's own way of splitting words does not serve here: the command stands in the middle of other text, may be
//! for PowerShell or cmd, or a list of strings in a program, and we need to know where each word is.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use serde::Deserialize;

use super::bounds::{escapes_a_sign, unquote};
use super::lines::{Line, skip_blanks};
use super::whole;
use crate::decode::is_quote;
use crate::decode::runs::skip_while;

const MAX_WORDS: usize = 60;
const MAX_WORD: usize = 1000;
const MAX_CLUSTER: usize = 5;
const PASSWORD_LEN: Range<usize> = 4..200;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PasswordOptions {
    pub programs: Vec<String>,
    options: Vec<String>,
    joined: Vec<String>,
    logins: Vec<String>,
    operands: Vec<usize>,
    words: Option<usize>,
    needs: Option<char>,
}

#[derive(Deserialize)]
struct CommandFile {
    command: Vec<PasswordOptions>,
}

pub static COMMANDS: LazyLock<Vec<PasswordOptions>> = LazyLock::new(|| {
    let file: CommandFile = crate::data::built_in!("commands");
    file.command
});

impl PasswordOptions {
    /// The passwords that are given to the program whose name is at `program`.
    pub fn passwords(&self, text: &[u8], program: Range<usize>) -> Vec<Range<usize>> {
        let words = words_after(text, program, self.words.unwrap_or(MAX_WORDS));
        let mut passwords = self.in_operands(text, &words);
        for (index, word) in words.iter().enumerate() {
            let next = words.get(index + 1).filter(|next| !text[next.start..].starts_with(b"-"));
            let apart = |option: &String| given_apart(text, option, word, next);
            let joined = |option: &String| given_joined(text, option, word);
            let login = self.logins.iter().find_map(|option| apart(option).or_else(|| joined(option)));
            passwords
                .extend(self.options.iter().find_map(apart).or_else(|| self.joined.iter().find_map(joined)));
            passwords.extend(login.and_then(|login| after_user(text, login)));
        }
        passwords.retain(|password| PASSWORD_LEN.contains(&password.len()));
        passwords
    }

    fn in_operands(&self, text: &[u8], words: &[Range<usize>]) -> Vec<Range<usize>> {
        let is_option =
            |word: &&Range<usize>| matches!(text[word.start..word.end], [b'-' | b'/', b'A'..=b'z', ..]);
        let is_path = |word: &&Range<usize>| text[word.start + 1..word.end].contains(&b'/');
        let (options, operands): (Vec<_>, Vec<_>) =
            words.iter().partition(|word| is_option(word) && !is_path(word));
        let has = |letter: char| {
            options.iter().any(|option| text[option.start..option.end].contains(&(letter as u8)))
        };
        if self.needs.is_some_and(|letter| !has(letter)) {
            return Vec::new();
        }
        // With no option on the line, plain words may be a sentence, as in "net user accounts expire".
        let is_plain = |word: &Range<usize>| {
            text[word.clone()].trim_end_with(|last| ".,:".contains(last)).iter().all(u8::is_ascii_alphabetic)
        };
        let chosen = self.operands.iter().filter_map(|&number| operands.get(number - 1).copied());
        chosen
            .filter(|word| !options.is_empty() || !is_plain(word))
            .map(|word| unquote(text, word.clone()))
            .collect()
    }
}

/// The `next` word if `word` is the option, or what follows its equals sign.
fn given_apart(
    text: &[u8],
    option: &str,
    word: &Range<usize>,
    next: Option<&Range<usize>>,
) -> Option<Range<usize>> {
    let is_option = match (option.as_bytes(), &text[unquote(text, word.clone())]) {
        // Short options may be run together, as in `curl -su`. Only they differ by letter case.
        ([b'-', letter], [b'-', others @ .., last]) => {
            last == letter && others.len() <= MAX_CLUSTER && others.iter().all(u8::is_ascii_alphabetic)
        }
        (option, seen) => seen.eq_ignore_ascii_case(option),
    };
    if is_option {
        Some(unquote(text, next?.clone()))
    } else {
        given_joined(text, &format!("{option}="), word)
    }
}

/// The rest of `word`, if it starts with the option.
fn given_joined(text: &[u8], option: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let word = unquote(text, word.clone());
    let head = text[word.clone()].get(..option.len())?;
    let is_option =
        head == option.as_bytes() || option.starts_with('/') && head.eq_ignore_ascii_case(option.as_bytes());
    is_option.then(|| unquote(text, word.start + option.len()..word.end))
}

/// The password of `user:password`, `user,password` or `user%password`.
fn after_user(text: &[u8], login: Range<usize>) -> Option<Range<usize>> {
    let split = login.start + text[login.clone()].find_byteset(b":,%")?;
    // Some services take their key as the user, with an empty password.
    let is_key = split + 1 == login.end && login.len() > 20;
    Some(unquote(text, if is_key { login.start..split } else { split + 1..login.end }))
}

/// The words of the command, with their quotes.
fn words_after(text: &[u8], program: Range<usize>, limit: usize) -> Vec<Range<usize>> {
    let mut at = program.end + if text[program.end..].starts_with(b".exe") { 4 } else { 0 };
    let is_list = matches!(text[at..], [quote, b',', ..] if is_quote(quote));
    at += usize::from(is_list);
    let mut words = Vec::new();
    while words.len() < limit {
        let start = if is_list { next_in_list(text, at) } else { next_on_line(text, at) };
        let Some(word) = start.map(|start| start..argument_end(text, start)).filter(|word| !word.is_empty())
        else {
            break;
        };
        // The same program again is read from there.
        if text[word.clone()] == text[program.clone()] {
            break;
        }
        at = word.end;
        words.push(word);
    }
    words
}

fn next_in_list(text: &[u8], at: usize) -> Option<usize> {
    let after_comma = (text.get(at) == Some(&b',')).then_some(at + 1)?;
    let start = skip_while(text, after_comma, |byte| byte.is_ascii_whitespace());
    is_quote(*text.get(start)?).then_some(start)
}

/// A line goes on after `\` in a shell, after a backtick in PowerShell, and after `^` in cmd.
fn next_on_line(text: &[u8], at: usize) -> Option<usize> {
    let start = Some(skip_blanks(text, at)).filter(|&start| start > at)?;
    match text[start..] {
        [b'\\' | b'`' | b'^', b'\n' | b'\r', ..] => {
            let line = Line::around(
                text,
                start + 1 + text[start + 1..].iter().take(2).position(|&byte| byte == b'\n')? + 1,
            )?;
            Some(skip_blanks(text, line.start))
        }
        [b'#' | b'<' | b'>', ..] => None,
        _ => Some(start),
    }
}

fn argument_end(text: &[u8], start: usize) -> usize {
    let mut at = start;
    while at < start + MAX_WORD {
        // Any other quote closes the string that the whole command stands in.
        let may_open = at == start || b"=:".contains(&text[at - 1]) || at == start + 2 && text[start] == b'-';
        match text[at..] {
            [quote, ..] if is_quote(quote) => {
                return if may_open && quote != b'`' {
                    whole::string(text, at + 1, quote).map_or(at, |string| string.end + 1)
                } else {
                    at
                };
            }
            [b'\\', ..] if escapes_a_sign(text, at) => at += 2,
            [b'\\', b'"' | b'\n', ..] | [0..=b' ' | b'|' | b';' | b'&', ..] | [] => break,
            // In a Windows path or account, such as `\\nas` or `CORP\nina`, it is no line break.
            [b'\\', b'n' | b'r', ..] if !is_domain(&text[start..at]) => break,
            _ => at += 1,
        }
    }
    at
}

fn is_domain(word: &[u8]) -> bool {
    word.starts_with(b"\\") || word.iter().all(u8::is_ascii_uppercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passwords_in(line: &str) -> Vec<&str> {
        let of = |command: &PasswordOptions| {
            let program = command.programs.iter().find(|program| line.starts_with(*program))?;
            Some(command.passwords(line.as_bytes(), 0..program.len()))
        };
        COMMANDS.iter().filter_map(of).flatten().map(|range| &line[range]).collect()
    }

    #[test]
    fn an_option_is_read_in_each_spelling() {
        for line in [
            "curl -u ann:v4lue host",
            "curl -uann:v4lue",
            "curl -sSu 'ann:v4lue'",
            "curl --user=ann:\"v4lue\"",
            "curl.exe host `\r\n  --user ann:v4lue",
            "curl host \\\n    12\t  -u ann:v4lue\" && other",
            "curl\", \"-u\", \"ann:v4lue\"]",
        ] {
            assert_eq!(passwords_in(line), ["v4lue"], "{line}");
        }
    }

    #[test]
    fn another_command_s_options_are_not_read() {
        for line in
            ["mysql shop | ssh -p2222 host", "mysql shop\nssh -p2222", "mysql -p shop", "mysql:8 -p3306"]
        {
            assert_eq!(passwords_in(line), [""; 0], "{line}");
        }
    }
}
