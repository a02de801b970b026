//! Restores markers in the input of `apply_patch`, which changes several files at once.
//!
//! ```text
//! *** Update File: app.py
//! @@ def connect():
//! -    login(password="REDACTED_GENERIC_PASSWORD_4821730956")
//! +    login(password="REDACTED_GENERIC_PASSWORD_4821730956", retries=3)
//! ```

use super::markers::MARKER_START;
use super::restore::{EditedFile, StrayMarker};
use crate::detect::rules::Rules;

/// The tool has this name in every agent.
pub const TOOL: &str = "apply_patch";
const START: &str = "*** Begin Patch";
const FILE_HEADINGS: [&str; 3] = ["*** Update File:", "*** Add File:", "*** Delete File:"];
const MOVE_HEADING: &str = "*** Move to:";
const HUNK_HEADING: &str = "@@";

pub fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with(START)
}

/// The patch with each file's own values. `read` gives a file by its path in the patch.
pub fn restore(
    patch: &str,
    rules: &Rules,
    mut read: impl FnMut(&str) -> EditedFile,
) -> Result<String, StrayMarker> {
    let lines: Vec<&str> = patch.split_inclusive('\n').collect();
    let mut restored = String::with_capacity(patch.len());
    for section in lines.chunk_by(|_, next| path_in(next).is_none()) {
        let (heading, body) = (section[0], section[1..].concat());
        restored += &EditedFile::default().restore(heading, rules)?;
        if !body.contains(MARKER_START) {
            restored += &body;
            continue;
        }
        let mut file = path_in(heading).map(&mut read).unwrap_or_default();
        // An indented heading may be taken for a line of the file before it.
        let is_indented = heading.starts_with(char::is_whitespace);
        if is_indented || body.lines().any(|line| line.trim_start().starts_with(MOVE_HEADING)) {
            file = file.without_values();
        }
        let new_body = file.restore(&body, rules)?;
        let is_sound = new_body.lines().count() == body.lines().count() && applies_to(&new_body, &file.text);
        if new_body != body && !is_sound {
            return Err(StrayMarker);
        }
        restored += &new_body;
    }
    Ok(restored)
}

fn path_in(line: &str) -> Option<&str> {
    FILE_HEADINGS.iter().find_map(|heading| line.trim().strip_prefix(heading)).map(str::trim)
}

/// Whether each hunk finds its old lines in the file, in order. Codex quotes those that it misses to the model, and
/// no hook sees that.
fn applies_to(hunks: &str, file: &str) -> bool {
    let file: Vec<&str> = file.lines().map(str::trim).collect();
    let mut rest = &file[..];
    let lines: Vec<&str> = hunks.lines().filter(|line| !line.starts_with("***")).collect();
    for hunk in lines.chunk_by(|_, next| !next.starts_with(HUNK_HEADING)) {
        let landmark = hunk[0].strip_prefix(HUNK_HEADING).map(str::trim).filter(|line| !line.is_empty());
        let old_lines = hunk.iter().filter(|line| !line.starts_with(['+', '@']));
        let mut old: Vec<&str> = old_lines.map(|line| line.get(1..).unwrap_or_default().trim()).collect();
        while old.last() == Some(&"") {
            old.pop();
        }
        for wanted in [landmark.as_slice(), &old].into_iter().filter(|wanted| !wanted.is_empty()) {
            let Some(at) = rest.windows(wanted.len()).position(|lines| lines == wanted) else { return false };
            rest = &rest[at + wanted.len()..];
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_apply_only_if_their_old_lines_stand_together_and_in_order() {
        let file = "def a():\n    one\n\n    two\ndef b():\n    three\n";
        for hunks in ["+all new\n", "@@ def a():\n-    one\n\n     two\n+x\n@@\n-    three\n*** End Patch\n"]
        {
            assert!(applies_to(hunks, file), "{hunks}");
        }
        for hunks in ["-    one\n-    two\n", "@@ def b():\n-    one\n", "@@\n-    three\n@@\n-    one\n"] {
            assert!(!applies_to(hunks, file), "{hunks}");
        }
    }
}
