//! Where Windows differs. As far as possible each difference is a plain function of text, so that it can be tested anywhere.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

/// Before a path, lifts the limit of 260 characters.
const VERBATIM: &str = r"\\?\";
/// From this length on, a path with a draft's name or SQLite's `-journal` added may be past that limit.
const LONG: usize = 200;

const SHARING_VIOLATION: i32 = 32;
/// A write gets one of these if the reader of the pipe is gone, or is going.
const CLOSED_PIPE: [i32; 3] = [109, 232, 233];

pub fn is_closed_pipe(error: &io::Error) -> bool {
    cfg!(windows) && error.raw_os_error().is_some_and(|code| CLOSED_PIPE.contains(&code))
}

/// The same error, or `ResourceBusy` with the way out if another program has the file open and does not share it.
pub fn with_advice(error: io::Error) -> io::Error {
    if !cfg!(windows) || error.raw_os_error() != Some(SHARING_VIOLATION) {
        return error;
    }
    let advice = "another program has it open and does not share it: close that program, then run this again";
    io::Error::new(io::ErrorKind::ResourceBusy, advice)
}

/// A real path without the `\\?\` that it has only for its length. With it, a long path would not start with its own folder.
pub fn without_verbatim(path: PathBuf) -> PathBuf {
    // A name such as `nul` or `notes.` does need it, and `dunce` knows which those are.
    let is_plain = |name: &str| {
        let alone = PathBuf::from(format!(r"{VERBATIM}C:\{name}"));
        dunce::simplified(&alone) != alone
    };
    match path.to_str().and_then(|text| text.strip_prefix(VERBATIM)) {
        Some(rest) if has_drive(rest) && rest.split('\\').skip(1).all(is_plain) => rest.into(),
        _ => path,
    }
}

/// The path as SQLite and `tempfile` need it. They hand it to Windows as it is, where Rust's own library adds the prefix.
pub fn with_verbatim_if_long(path: &Path) -> PathBuf {
    match path.to_str() {
        Some(text) if cfg!(windows) && has_drive(text) && text.len() >= LONG => {
            format!("{VERBATIM}{}", text.replace('/', r"\")).into()
        }
        _ => path.to_owned(),
    }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic())
}

/// Editors built on VS Code write `C:\Users\ann` as `/c:/Users/ann`.
pub fn from_editor(path: &str) -> String {
    match path.strip_prefix('/') {
        Some(rest) if has_drive(rest) => rest[..1].to_uppercase() + &rest[1..].replace('/', r"\"),
        _ => path.to_owned(),
    }
}

fn needs_no_quotes(character: char) -> bool {
    character.is_alphanumeric() || "/:._-".contains(character)
}

/// One of PowerShell, cmd and Git Bash acts on it even between double quotes.
fn is_expanded(character: char) -> bool {
    "$`%\"“”„".contains(character)
}

/// `text` as one argument: for PowerShell, cmd and Git Bash alike if that can be done, and otherwise for PowerShell.
pub fn argument(text: &str) -> String {
    if !text.is_empty() && text.chars().all(needs_no_quotes) {
        return text.to_owned();
    }
    if !text.contains(is_expanded) && !text.ends_with('\\') {
        return format!("\"{text}\"");
    }
    let mut quoted = String::from("'");
    for character in text.chars() {
        if "'‘’‚‛".contains(character) {
            quoted.push(character);
        }
        quoted.push(character);
    }
    quoted + "'"
}

/// A program's path as the first word of a command, whichever of those shells an agent starts it with.
///
/// To PowerShell, a command that begins with a quote is only a string, and to Git Bash a backslash is an escape. So
/// `C:\Program Files\agentlogs.exe` becomes `C:/"Program Files/agentlogs.exe"`.
pub fn program(path: &str) -> Result<String> {
    let text = path.replace('\\', "/");
    if text.chars().all(needs_no_quotes) {
        return Ok(text);
    }
    if text.contains(is_expanded) || !has_drive(&text) {
        bail!(
            "no command can start {path} in every shell: move it to a drive, and to a path without $, % or `"
        );
    }
    let (drive, rest) = text.split_at("C:/".len());
    Ok(format!("{drive}\"{rest}\""))
}

/// The user's Windows home as WSL sees it. WSL adds Windows's `PATH` to its own, and that leads into `AppData`.
pub fn home_from_wsl(search_path: &str) -> Option<&str> {
    search_path.split(':').find_map(|folder| Some(folder.split_once("/AppData/")?.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_editor_s_path_gets_its_drive_back() {
        assert_eq!(from_editor("/c:/Users/ann/shop"), r"C:\Users\ann\shop");
        assert_eq!(["/home/ann", r"D:\shop"].map(from_editor), ["/home/ann", r"D:\shop"]);
    }

    #[test]
    fn an_argument_stays_text() {
        assert_eq!(argument("out.json"), "out.json");
        assert_eq!(argument(r"C:\Users\Ann O'Neil & co"), r#""C:\Users\Ann O'Neil & co""#);
        assert_eq!(argument(r"C:\$(calc)'’"), r"'C:\$(calc)''’’'");
    }

    #[test]
    fn a_command_never_begins_with_a_quote() {
        assert_eq!(program(r"C:\bin\agentlogs.exe").unwrap(), "C:/bin/agentlogs.exe");
        assert_eq!(program(r"C:\Program Files (x86)\a.exe").unwrap(), r#"C:/"Program Files (x86)/a.exe""#);
        assert!(program(r"C:\50% off\a.exe").is_err());
    }

    #[test]
    #[cfg_attr(not(windows), ignore = "only Windows has verbatim paths")]
    fn only_a_name_that_needs_it_keeps_the_verbatim_prefix() {
        let long = PathBuf::from(format!(r"C:\{}log", r"a-long-name\".repeat(30)));
        assert_ne!(with_verbatim_if_long(&long), long);
        assert_eq!(without_verbatim(with_verbatim_if_long(&long)), long);
        assert_eq!(without_verbatim(r"\\?\C:\logs\nul".into()), Path::new(r"\\?\C:\logs\nul"));
    }
}
