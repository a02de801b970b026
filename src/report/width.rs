//! Makes text fit a screen. Widths are in columns, and colour codes take none.

use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter};
use unicode_width::UnicodeWidthChar;

pub fn of(text: &str) -> usize {
    display_width(text)
}

/// `text` with spaces after it, up to `width`.
pub fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(of(text))))
}

/// The start of a text that has no colours, with an ellipsis if that is not all.
pub fn cut_at_end(text: &str, width: usize) -> String {
    if of(text) <= width {
        return text.to_owned();
    }
    take(text.chars(), width.saturating_sub(1)).into_iter().chain(['…']).collect()
}

/// The same without its middle. Of a path, the file's name stays, if there is room for it.
pub fn cut_in_middle(text: &str, width: usize) -> String {
    if of(text) <= width {
        return text.to_owned();
    }
    let room = width.saturating_sub(1);
    let name = text.rfind(['/', '\\']).map_or("", |at| &text[at..]);
    let end = take(text.chars().rev(), of(name).clamp(room / 2, room));
    let end: String = end.into_iter().rev().collect();
    let start: String = take(text.chars(), room - of(&end)).into_iter().collect();
    format!("{start}…{end}")
}

fn take(characters: impl Iterator<Item = char>, width: usize) -> Vec<char> {
    let mut used = 0;
    let fitting = characters.take_while(|character| {
        used += character.width().unwrap_or(0);
        used <= width
    });
    fitting.collect()
}

/// Breaks a line at its spaces, and indents all but the first part by `hanging`. A longer word stays whole, and so
/// does a short command in backticks.
pub fn wrapped(line: &str, width: usize, hanging: usize) -> Vec<String> {
    const NO_BREAK: &str = "\u{A0}";
    let indent = " ".repeat(hanging);
    let options = Options::new(width)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation);
    let mut parts: Vec<String> = line.split('`').map(str::to_owned).collect();
    for quoted in parts
        .iter_mut()
        .skip(1)
        .step_by(2)
        .filter(|quoted| of(quoted) + 4 < width.saturating_sub(hanging) * 3 / 4)
    {
        *quoted = quoted.replace(' ', NO_BREAK);
    }
    textwrap::wrap(&parts.join("`"), options).into_iter().map(|line| line.replace(NO_BREAK, " ")).collect()
}

/// Breaks a shell command between its words, so that it still works when it is pasted. Windows has no one way for that.
pub fn wrapped_command(command: &str, width: usize) -> Vec<String> {
    const GOES_ON: &str = " \\";
    if of(command) <= width || cfg!(windows) {
        return vec![command.to_owned()];
    }
    let (mut lines, mut line) = (Vec::new(), String::new());
    for word in shell_words(command) {
        if !line.is_empty() && of(&line) + of(word) + GOES_ON.len() > width {
            lines.push(format!("{}{GOES_ON}", line.trim_end()));
            line = "  ".to_owned();
        }
        line += word;
    }
    lines.push(line);
    lines
}

/// Each with its quotes, and with the space after it.
fn shell_words(command: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut is_escaped) = (None, false);
    command.split_inclusive(move |character| {
        match (quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None | Some('"'), '\\') => is_escaped = true,
            (None, ' ') => return true,
            (None, '\'' | '"') => quote = Some(character),
            (Some(opening), _) if opening == character => quote = None,
            _ => {}
        }
        false
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_loses_its_middle_and_keeps_its_name() {
        assert_eq!(
            cut_in_middle("~/.codex/sessions/2026/06/01/rollout-c2.jsonl", 26),
            "~/.codex…/rollout-c2.jsonl"
        );
        assert_eq!(cut_in_middle("~/日本語日本語/a.txt", 14), "~/日本…/a.txt");
    }

    #[cfg(unix)]
    #[test]
    fn a_broken_command_has_the_same_words() {
        let command =
            r#"agentlogs redact --apply '/a b/c d' "/it's \" so" --agent codex /long/long/long/long/long"#;
        for width in 10..80 {
            assert_eq!(
                shlex::split(&wrapped_command(command, width).join("\n").replace("\\\n", "")),
                shlex::split(command)
            );
        }
    }
}
