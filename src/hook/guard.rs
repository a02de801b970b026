//! Keeps a marker from being written over the real value, or used in its place.
//!
//! A model that has read `DB_PASSWORD=REDACTED_GENERIC_PASSWORD_1` may well write that line back. So a call that holds
//! a marker is denied, unless it only looks. A tool that is not known to only look is taken to write.

use std::path::Path;

use super::event::{Fields, text_of};
use crate::detect::{Detector, Marker};
use crate::host::files;

const MARKER_START: &str = "REDACTED_";
/// A tool only looks if its name has one of these words, and none of the next.
const LOOKING: [&str; 11] =
    ["read", "view", "grep", "glob", "search", "find", "list", "ls", "fetch", "task", "agent"];
const WRITING: [&str; 12] = [
    "write", "edit", "replace", "patch", "create", "update", "set", "add", "append", "insert", "save", "run",
];
/// The agent's own notes are no file of the user's.
const NOTES: [&str; 4] = ["todowrite", "write_todos", "update_plan", "taskcreate"];
/// None of these has an option that writes a file.
const LOOKING_PROGRAMS: [&str; 11] =
    ["grep", "egrep", "fgrep", "rg", "cat", "head", "tail", "wc", "ls", "cut", "cd"];
const LOOKING_GIT: [&str; 4] = ["grep", "log", "diff", "show"];

pub fn writes_marker(detector: &Detector, project: &Path, event: &Fields<'_>) -> bool {
    let text = event.raw("tool_input").unwrap_or_default();
    if !text.contains(MARKER_START) {
        return false;
    }
    let input = Fields::of(text);
    let only_looks = match shell_command(&input) {
        Some(command) => command_only_looks(&command),
        None => tool_only_looks(&event.text("tool_name").unwrap_or_default()),
    };
    if only_looks {
        return false;
    }
    // A marker that the file already holds is the file's own text.
    let path = ["file_path", "filePath", "path"].iter().find_map(|key| input.text(key));
    let existing =
        path.and_then(|path| files::read_text(&project.join(path), 16 << 20).ok()).unwrap_or_default();
    let mut markers = text.match_indices(MARKER_START).map(|(at, _)| {
        let rest = &text[at..];
        &rest[..rest.find(|next: char| !next.is_ascii_alphanumeric() && next != '_').unwrap_or(rest.len())]
    });
    let is_ours = |word: &str| detector.rules().iter().any(|rule| Marker::new(&rule.id, None).may_be(word));
    markers.any(|word| is_ours(word) && !existing.contains(word))
}

/// A string, or the script in a list such as `["bash", "-c", script]`.
fn shell_command(input: &Fields<'_>) -> Option<String> {
    ["command", "cmd"].iter().find_map(|key| input.text(key).or_else(|| text_of(input.list(key).last()?)))
}

fn tool_only_looks(name: &str) -> bool {
    // The server's name in `mcp__search__upload` says nothing of what its tool does.
    let name = name.rsplit("__").next().unwrap_or(name);
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    let spaced = spaced.to_lowercase();
    let has_any =
        |words: &[&str]| spaced.split(|it: char| !it.is_alphanumeric()).any(|word| words.contains(&word));
    NOTES.contains(&&*name.to_lowercase()) || has_any(&LOOKING) && !has_any(&WRITING)
}

fn command_only_looks(command: &str) -> bool {
    let command = command.replace("2>/dev/null", "").replace("2>&1", "");
    if command.contains('`') || command.contains("$(") || command.contains("--output") {
        return false;
    }
    let mut quote = None;
    let mut unquoted = String::new();
    let mut characters = command.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None | Some('"'), '\\') => drop(characters.next()),
            (None, '"' | '\'') => quote = Some(character),
            (None, _) => unquoted.push(character),
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => {}
        }
    }
    let is_looking = |simple: &str| match simple.split_whitespace().collect::<Vec<_>>()[..] {
        [] => true,
        ["git", action, ..] => LOOKING_GIT.contains(&action),
        [program, ..] => LOOKING_PROGRAMS.contains(&program),
    };
    !unquoted.contains(['>', '(']) && unquoted.split(['|', '&', ';', '\n']).all(is_looking)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_goes_by_the_words_of_its_name() {
        for name in ["Read", "Grep", "WebSearch", "read_many_files", "TodoWrite", "mcp__docs__search_pages"] {
            assert!(tool_only_looks(name), "{name}");
        }
        for name in
            ["write_spreadsheet", "search_replace", "create_task", "mcp__search__upload", "thread_reply"]
        {
            assert!(!tool_only_looks(name), "{name}");
        }
    }

    #[test]
    fn a_command_only_looks_if_every_part_of_it_does() {
        for command in
            ["grep -rn REDACTED_ . 2>/dev/null | wc -l", "cd a && rg 'X|Y>Z'", "git log -S REDACTED_X"]
        {
            assert!(command_only_looks(command), "{command}");
        }
        for command in
            ["grep X a > .env", "grep -l X . | xargs sed -i s/a/X/", "cat \"$(tee a)\"", "git commit -m X"]
        {
            assert!(!command_only_looks(command), "{command}");
        }
    }
}
