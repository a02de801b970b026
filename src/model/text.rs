//! Small pieces of text.

use std::fmt;
use std::sync::Arc;

/// A string that many findings share, such as a path or an agent's id.
pub type Text = Arc<str>;

pub fn text_of(path: &std::path::Path) -> Text {
    path.to_string_lossy().into()
}

/// "1 file", "2 files", "3 copies".
pub fn counted(count: impl fmt::Display, noun: &str) -> String {
    match (count.to_string().as_str(), noun.strip_suffix("py")) {
        ("1", _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}pies"),
        (_, None) => format!("{count} {noun}s"),
    }
}
