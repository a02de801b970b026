//! Writes paths into commands, for a person or an agent to run.

use std::path::Path;

use super::windows;

/// `path` as one word of a shell command.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        return windows::argument(&text);
    }
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}

/// A program's `path` as the first word of a shell command.
pub fn shell_program(path: &Path) -> anyhow::Result<String> {
    if cfg!(windows) { windows::program(&path.to_string_lossy()) } else { Ok(shell_word(path)) }
}
