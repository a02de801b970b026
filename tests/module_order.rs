//! Data flows one way: a module imports only those that are declared above it.
#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

fn source(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(relative)
}

/// The modules that a file declares, in order.
fn declared_in(file: &Path) -> Vec<String> {
    let declaration = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    declaration.captures_iter(&fs::read_to_string(file).unwrap()).map(|found| found[1].to_owned()).collect()
}

/// Each file of a module, with its code. Unit tests are left out, since they may build what they need from anywhere.
fn code_of(folder: &Path, module: &str) -> Vec<(PathBuf, String)> {
    let file = folder.join(format!("{module}.rs"));
    let entries = ignore::Walk::new(if file.exists() { file } else { folder.join(module) });
    let mut files = Vec::new();
    for path in entries.map(|entry| entry.unwrap().into_path()) {
        if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code: Vec<&str> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
            files.push((path, code.join("\n")));
        }
    }
    assert!(!files.is_empty(), "no code for {module}");
    files
}

/// Fails if a module that `root` declares names a later one. `prefix` is the path by which they name each other.
fn assert_in_order(root: &Path, prefix: &str) {
    let modules = declared_in(root);
    assert!(modules.len() > 5);
    for (position, module) in modules.iter().enumerate() {
        for later in &modules[position + 1..] {
            let import = Regex::new(&format!(r"{prefix}::(\{{[^;]*\b)?{later}\b")).unwrap();
            for (path, code) in code_of(root.parent().unwrap(), module) {
                assert!(!import.is_match(&code), "{} imports `{later}`, which comes later", path.display());
            }
        }
    }
}

#[test]
fn the_crates_modules_import_only_earlier_ones() {
    assert_in_order(&source("lib.rs"), "crate");
}

#[test]
fn the_parts_of_detect_import_only_earlier_ones() {
    assert_in_order(&source("detect/mod.rs"), "(crate::detect|super)");
}

#[test]
fn only_the_command_line_knows_clap() {
    for module in declared_in(&source("lib.rs")).iter().filter(|module| *module != "cli") {
        for (path, code) in code_of(&source(""), module) {
            assert!(!code.contains("clap::"), "{} imports clap", path.display());
        }
    }
}

#[test]
fn only_one_file_can_open_a_connection_and_only_verify_calls_it() {
    let network =
        Regex::new(r"ureq::(\{|Agent|get|post|run)|rustls|TcpStream|UdpSocket|ToSocketAddrs").unwrap();
    for module in declared_in(&source("lib.rs")) {
        for (path, code) in code_of(&source(""), &module) {
            assert_eq!(network.is_match(&code), path.ends_with("verify/https.rs"), "{}", path.display());
            assert_eq!(code.contains("Client::new"), path.ends_with("verify/run.rs"), "{}", path.display());
        }
    }
}
