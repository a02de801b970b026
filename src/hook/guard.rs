//! Tells a call that only looks, such as a search, from one that writes, runs or sends its input.
//!
//! A tool that is not known to only look is taken to write.

use super::event::{Fields, text_of};

/// A tool only looks if its name has one of these words, and none of the next.
const LOOKING: [&str; 10] = ["read", "view", "grep", "glob", "search", "find", "list", "ls", "task", "agent"];
const WRITING: [&str; 12] = [
    "write", "edit", "replace", "patch", "create", "update", "set", "add", "append", "insert", "save", "run",
];
/// The agent's own notes are no file of the user's.
const NOTES: [&str; 4] = ["todowrite", "write_todos", "update_plan", "taskcreate"];
/// None of these has an option that writes a file.
const LOOKING_PROGRAMS: [&str; 11] =
    ["grep", "egrep", "fgrep", "rg", "cat", "head", "tail", "wc", "ls", "cut", "cd"];
const LOOKING_GIT: [&str; 4] = ["grep", "log", "diff", "show"];

/// Whether a marker in this tool's input can do no harm.
pub fn only_looks(tool: &str, input: &Fields<'_>) -> bool {
    match shell_command(input) {
        Some(command) => command_only_looks(&command),
        None => input.raw("url").is_none() && tool_only_looks(tool),
    }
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
        for name in [
            "write_spreadsheet",
            "search_replace",
            "create_task",
            "mcp__search__upload",
            "thread_reply",
            "WebFetch",
        ] {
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
