//! Reads the variables that a shell script sets, without running it: for bash, zsh, fish and PowerShell.
//!
//! Each line is split into words as a shell would split it, so `[ -z "$A" ] && export A='it'\''s' B=2` sets `A` to
//! `it's` and `B` to `2`. A value that a command supplies is not in the file, and is left out.

use std::iter::Peekable;
use std::str::CharIndices;

use super::variable::{Variable, split_name, strip_keyword};

/// One word of a line, without its quotes and escapes.
#[derive(Default)]
struct ShellWord {
    text: String,
    /// It runs a command.
    is_computed: bool,
}

/// Every variable that is set to a literal value, in order.
pub fn parse(text: &str) -> Vec<Variable> {
    let mut variables = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let line = text[start..].trim_start_matches([' ', '\t']);
        let statement = line.trim_start_matches('#');
        let (words, len) = split_line(statement);
        let is_commented_out = statement.len() < line.len();
        // What follows `alias` is written like an assignment, and is a command.
        let before_alias = words.iter().take_while(|word| word.text != "alias").count();
        for (name, value) in (0..before_alias).filter_map(|first| assignment(&words[first..])) {
            variables.push(Variable::new(name, value).at(start, is_commented_out));
        }
        start = text.len() - statement.len() + len;
    }
    variables
}

/// The name and the value of the assignment that starts with the first of `words`.
fn assignment(words: &[ShellWord]) -> Option<(&str, &str)> {
    let (first, others) = words.split_first()?;
    // In fish: `set -gx NAME value`.
    if ["set", "setenv"].contains(&&*first.text) {
        let mut operands = others.iter().skip_while(|word| word.text.starts_with('-'));
        let (name, value) = (operands.next()?, operands.next()?);
        let is_name = matches!(split_name(&name.text), Some((_, "")));
        return (is_name && !value.is_computed).then_some((&name.text, &value.text));
    }
    // In PowerShell: `$env:NAME = "value"`. Without quotes, what follows the sign there is a command.
    let in_powershell = strip_keyword(&first.text, "$env:");
    let (name, rest) = split_name(in_powershell.unwrap_or(&first.text))?;
    match (rest, others) {
        ("", [sign, value]) if in_powershell.is_some() && sign.text == "=" && !value.is_computed => {
            Some((name, &value.text))
        }
        _ if first.is_computed => None,
        _ => Some((name, rest.strip_prefix('=')?)),
    }
}

/// The words of the first line of `text`, and the length of that line with its break.
fn split_line(text: &str) -> (Vec<ShellWord>, usize) {
    let mut words = Vec::new();
    let mut word = ShellWord::default();
    let mut characters = text.char_indices().peekable();
    while let Some((_, character)) = characters.next_if(|&(_, next)| next != '\n') {
        match character {
            ' ' | '\t' | '\r' | ';' => words.push(std::mem::take(&mut word)),
            '#' if word.text.is_empty() => while characters.next_if(|&(_, next)| next != '\n').is_some() {},
            '\'' | '"' => read_quoted(character, &mut characters, &mut word),
            '\\' => {
                word.text.extend(characters.next().map(|(_, next)| next).filter(|next| !next.is_control()))
            }
            _ => {
                word.is_computed |= "`(".contains(character);
                word.text.push(character);
            }
        }
    }
    words.push(word);
    words.retain(|word| !word.text.is_empty());
    (words, characters.next().map_or(text.len(), |(end, _)| end + 1))
}

/// Adds to `word` what stands before the closing `quote`.
fn read_quoted(quote: char, characters: &mut Peekable<CharIndices<'_>>, word: &mut ShellWord) {
    // Only a value goes on over lines. Otherwise an apostrophe in a comment would swallow what follows.
    let may_span_lines = word.text.ends_with('=');
    while let Some((_, character)) = characters.next_if(|&(_, next)| may_span_lines || next != '\n') {
        let next = characters.peek().map(|&(_, next)| next);
        match (quote, character, next) {
            _ if character == quote => return,
            ('"', '\\', Some(escaped @ ('"' | '\\' | '$' | '`'))) => {
                word.text.push(escaped);
                characters.next();
            }
            ('"', '`', _) | ('"', '$', Some('(')) => word.is_computed = true,
            _ => word.text.push(character),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set_by(script: &str) -> Vec<String> {
        let mark = |variable: &Variable| if variable.retired { "#" } else { "" };
        parse(script).iter().map(|it| format!("{}{}={}", mark(it), it.name, it.value)).collect()
    }

    #[test]
    fn each_shell_sets_variables_in_its_own_way() {
        assert_eq!(
            set_by(r#"[ -z "$A" ] && export A='it'\''s' B="x\$y"; C=3 # D=4"#),
            ["A=it's", "B=x$y", "C=3"]
        );
        assert_eq!(set_by("# don't\r\n# export A=old\r\nB='two\r\nlines'\r\n"), ["#A=old", "B=two\nlines"]);
        assert_eq!(set_by("set -gx A 'v 1'\nset --export B v2"), ["A=v 1", "B=v2"]);
        assert_eq!(set_by("$Env:A = \"v1\"\n$env:B='v2';"), ["A=v1", "B=v2"]);
    }

    #[test]
    fn what_a_command_supplies_is_no_value() {
        let script = "A=`get_password`\nB=\"$(pass show db)\"\nset -x C (pass show db)\n$env:D = Get-Secret db\nalias mkpassword='pwgen 20'";
        assert_eq!(set_by(script), [""; 0]);
    }
}
