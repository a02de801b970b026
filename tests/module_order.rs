//! Data flows one way: a module imports only those that are declared above it, and no files import each other.
//! Files, databases and the network are each reached in one place.
#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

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
            let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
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

/// Closing a file drops SQLite's locks on it, unless it was opened through `host::files` and SQLite has a lease.
#[test]
fn files_and_databases_are_opened_in_one_place_each() {
    let doors = [
        (
            r"\bFile::(open|create|create_new)\b|\bfs::(\{[^;]*)?\b(read|read_to_string|write|copy)\b|\.try_clone\(|append_dir_all|append_path\(|from_file\(",
            // `probe` clones a pipe. Windows, where a lock belongs to its handle, keeps attributes in files.
            &["host/probe.rs", "host/files/rights.rs"][..],
        ),
        (
            r"\bOpenOptions\b|\bFile::options\b",
            // These hand their options to `OpenFile`, or are for Windows.
            &[
                "host/files/handles.rs",
                "host/files/status.rs",
                "host/draft.rs",
                "host/holders.rs",
                "host/turn.rs",
            ],
        ),
        (r#"Connection::open(_with_flags\w*\(|\([^"])|ATTACH"#, &["container/sqlite/connect.rs"]),
        (r#""-(wal|shm|journal)""#, &["host/files/databases.rs"]),
    ];
    for (pattern, allowed) in doors {
        let pattern = Regex::new(pattern).unwrap();
        for module in declared_in(&source("lib.rs")).iter().filter(|module| *module != "fuzzing") {
            for (path, code) in code_of(&source(""), module) {
                let is_allowed = allowed.iter().any(|door| path.ends_with(door));
                let found = pattern.find(&code).map(|found| found.as_str());
                assert!(
                    is_allowed || found.is_none(),
                    "{}: use `host::files`, not {found:?}",
                    path.display()
                );
            }
        }
    }
}

/// What one file of the crate names.
struct SourceFile {
    /// The path behind each name that a `use` brings in.
    imports: BTreeMap<String, String>,
    /// Every path that the file's own code relies on. What it only re-exports is not among them.
    paths: Vec<String>,
}

impl SourceFile {
    fn parse(code: &str) -> Self {
        static USE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^\s*(pub(?:\([^)]*\))? )?use ([^;]+);").unwrap());
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\bmod \w+;|pub\([^)]*\)|[.\w]\w*(?:::\w+)*").unwrap());
        let body = USE.replace_all(code, "");
        let named: BTreeSet<&str> = PATH.find_iter(&body).map(|found| found.as_str()).collect();
        let mut imports = BTreeMap::new();
        let mut paths: Vec<String> =
            named.iter().filter(|path| path.contains("::")).map(|&it| it.into()).collect();
        for statement in USE.captures_iter(code) {
            for leaf in leaves_of(&statement[2]) {
                let (path, name) =
                    leaf.split_once(" as ").unwrap_or((&leaf, leaf.rsplit("::").next().unwrap()));
                if statement.get(1).is_none() || named.contains(name) {
                    paths.push(path.to_owned());
                }
                imports.insert(name.to_owned(), path.to_owned());
            }
        }
        Self { imports, paths }
    }
}

/// `a::{self, b::{c, d}}` gives `a`, `a::b::c` and `a::b::d`.
fn leaves_of(tree: &str) -> Vec<String> {
    let mut prefixes = Vec::new();
    let mut leaves = Vec::new();
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).trim();
        if piece.ends_with('{') {
            prefixes.push(name);
        } else if !name.is_empty() {
            leaves.push((prefixes.concat() + name).trim_end_matches("::self").to_owned());
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    leaves
}

/// The files of a crate, by the paths of their modules, such as `crate::host::files`.
struct Crate(BTreeMap<String, SourceFile>);

impl Crate {
    /// The file that defines what `path` names from within `module`, through any re-exports.
    fn definer(&self, module: &str, path: &str) -> String {
        let (first, rest) = path.split_once("::").unwrap_or((path, ""));
        let child = format!("{module}::{first}");
        let import = self.0.get(module).and_then(|file| file.imports.get(first));
        match (first, import) {
            ("crate", _) => self.definer("crate", rest),
            ("self", _) => self.definer(module, rest),
            ("super", _) => self.definer(module.rsplit_once("::").map_or(module, |(parent, _)| parent), rest),
            _ if self.0.contains_key(&child) => self.definer(&child, rest),
            // `use glob::glob` leads out of the crate.
            (_, Some(import)) if import.split("::").next() != Some(first) => {
                self.definer(module, &format!("{import}::{rest}"))
            }
            _ => module.to_owned(),
        }
    }

    /// For each file, the shortest circle in which it is the first by name.
    fn circles(&self) -> Vec<String> {
        let mut imported = BTreeMap::<&str, BTreeSet<String>>::new();
        for (module, file) in &self.0 {
            let definers = file.paths.iter().map(|path| self.definer(module, path));
            imported.insert(module, definers.filter(|definer| definer != module).collect());
        }
        let mut circles = Vec::new();
        for &start in imported.keys() {
            let mut seen = BTreeSet::new();
            let mut chains = VecDeque::from([vec![start]]);
            while let Some(chain) = chains.pop_front() {
                let next = imported.get(chain.last().unwrap()).into_iter().flatten().map(String::as_str);
                if next.clone().any(|module| module == start) {
                    circles.push(format!("{} -> {start}", chain.join(" -> ")).replace("crate::", ""));
                    break;
                }
                for module in next.filter(|&module| module > start && seen.insert(module)) {
                    chains.push_back([&chain[..], &[module]].concat());
                }
            }
        }
        circles
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut files = BTreeMap::new();
    for module in declared_in(&source("lib.rs")) {
        for (path, code) in code_of(&source(""), &module) {
            let relative = path.strip_prefix(source("")).unwrap().with_extension("");
            let names = relative.iter().map(|name| name.to_str().unwrap()).filter(|&name| name != "mod");
            files.insert(format!("crate::{}", Vec::from_iter(names).join("::")), SourceFile::parse(&code));
        }
    }
    let circles = Crate(files).circles();
    assert!(circles.is_empty(), "these import each other:\n{}", circles.join("\n"));
}

#[test]
fn a_circle_is_found_through_a_re_export_which_is_itself_no_part_of_it() {
    let circles_with = |second: &str| {
        let files = [
            ("crate::m", "mod a;\nmod b;\npub use a::A;\npub use b::{B, C as D};"),
            ("crate::m::a", "use super::D;\npub struct A(D);"),
            ("crate::m::b", second),
        ];
        Crate(files.into_iter().map(|(name, code)| (name.into(), SourceFile::parse(code))).collect())
            .circles()
    };
    assert_eq!(circles_with("pub struct C;"), [""; 0]);
    for second in ["use super::{self, A};", "use crate::m;\nfn f(_: m::A) {}", "fn f(_: super::a::A) {}"] {
        assert_eq!(circles_with(second), ["m::a -> m::b -> m::a"], "{second}");
    }
}
