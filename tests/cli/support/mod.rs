//! A scratch home to run the program in.

pub mod fake;
pub mod finding;
pub mod hooks;
pub mod logs;
pub mod nesting;
#[cfg(target_os = "linux")]
pub mod pty;
mod report;
pub mod schema;
mod system;
pub mod watcher;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub use report::Report;
pub use system::*;

pub const APPLY: [&str; 3] = ["redact", "--apply", "--yes"];

pub struct Home {
    scratch: tempfile::TempDir,
    pub root: PathBuf,
    variables: Vec<(String, PathBuf)>,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let text = self.both();
        assert!(text.contains(words) || text.contains(&native(words)), "no `{words}` in:\n{text}");
        self
    }

    pub fn both(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.both()))
    }
}

impl Home {
    pub fn new() -> Self {
        Self::within(tempfile::tempdir().unwrap())
    }

    pub fn within(scratch: tempfile::TempDir) -> Self {
        chmod(scratch.path(), 0o700);
        let root = dunce::canonicalize(scratch.path()).unwrap().join("ann");
        fs::create_dir(&root).unwrap();
        Self { scratch, root, variables: Vec::new() }
    }

    /// A home with one conversation, in which a command printed `output`.
    pub fn with_output(output: &str) -> Self {
        let home = Self::new();
        home.write(logs::CLAUDE, logs::Turn::reading(output).claude());
        home
    }

    /// Lets other accounts as far as the home, so that the modes inside it decide.
    pub fn unlock(&self) {
        chmod(self.scratch.path(), 0o755);
        chmod(&self.root, 0o755);
    }

    /// Sets a variable to a path under the home.
    pub fn set(&mut self, name: &str, relative: &str) {
        self.variables.push((name.to_owned(), self.path(relative)));
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(native(relative))
    }

    pub fn text(&self, relative: &str) -> String {
        self.path(relative).to_str().unwrap().trim_end_matches(std::path::is_separator).to_owned()
    }

    /// The path of a file to be, with its folders made.
    pub fn prepare(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.prepare(relative);
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Makes a file look as if it had been still for an hour.
    pub fn make_old(&self, relative: &str) {
        self.set_age(relative, std::time::Duration::from_secs(3600));
    }

    pub fn set_age(&self, relative: &str, age: std::time::Duration) {
        let then = std::time::SystemTime::now() - age;
        fs::File::options().write(true).open(self.path(relative)).unwrap().set_modified(then).unwrap();
    }

    pub fn link(&self, relative: &str, target: &str) {
        symlink(&self.path(target), &self.prepare(relative));
        assert!(self.path(relative).is_symlink(), "Wine says that it has made a link, and has not");
    }

    pub fn read(&self, relative: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(relative)).unwrap()).into_owned()
    }

    /// Every file's bytes, by its path under the home.
    fn files_and_cache(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = ignore::WalkBuilder::new(&self.root).standard_filters(false).build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        files
            .map(|entry| {
                (entry.path().strip_prefix(&self.root).unwrap().to_owned(), fs::read(entry.path()).unwrap())
            })
            .collect()
    }

    /// Every file's bytes but the cache's, which any scan may write.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = self.files_and_cache();
        files.retain(|path, _| !path.starts_with(logs::CACHE));
        files
    }

    /// The same without the record of removed secrets, which any redaction may write.
    pub fn users_files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = self.files();
        files.remove(Path::new(logs::RECORD));
        files
    }

    /// The files whose raw bytes hold `value`.
    pub fn holders(&self, value: &str) -> Vec<String> {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, value.as_bytes()).is_some();
        self.files_and_cache()
            .into_iter()
            .filter(|(_, bytes)| holds(bytes))
            .map(|(path, _)| path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/"))
            .collect()
    }

    /// Any program, with nothing of this machine's environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.root);
        set_environment(&mut command, &self.root, self.scratch.path());
        // No sentence is broken over lines, unless a test is about that.
        command.env("COLUMNS", "1000");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_agentlogs"));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.feed(arguments, "")
    }

    /// As on a screen of this width.
    pub fn run_at(&self, columns: usize, arguments: &[&str]) -> Output {
        Output::of(self.command(arguments).env("COLUMNS", columns.to_string()), b"")
    }

    pub fn feed(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        Output::of(&mut self.command(arguments), input.as_ref())
    }

    /// Runs as the home's owner. Modes do not bind root, so root gives the home away first.
    pub fn run_unprivileged(&self, arguments: &[&str]) -> Output {
        #[cfg(unix)]
        if is_root() {
            use std::os::unix::process::CommandExt;
            let program = self.scratch.path().join("agentlogs");
            let succeeds = |command: &mut Command| assert!(command.status().unwrap().success());
            // Copied by another process: a thread that forked meanwhile would keep it open for writing.
            succeeds(Command::new("cp").arg(env!("CARGO_BIN_EXE_agentlogs")).arg(&program));
            succeeds(Command::new("chown").args(["-R", &NOBODY.to_string()]).arg(self.scratch.path()));
            return Output::of(self.program(program).args(arguments).uid(NOBODY).gid(NOBODY), b"");
        }
        self.run(arguments)
    }

    /// Puts a shell script first on the `PATH`, to stand in for a platform's tool.
    pub fn script(&self, name: &str, body: &str) {
        let mut install = Command::new("install");
        install.args(["-m", "755"]).arg(self.write("script", format!("#!/bin/sh\n{body}\n")));
        assert!(install.arg(self.prepare(&format!("bin/{name}"))).status().unwrap().success());
    }

    pub fn git(&self, folder: &str, arguments: &[&str]) {
        let mut git = self.program("git");
        git.current_dir(self.path(folder)).args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
        ]);
        Output::of(git.args(arguments), b"").exits(0);
    }

    pub fn audit(&self, arguments: &[&str]) -> Report {
        Report::of(&self.run(&[&["audit", "--format", "json", "--reveal"], arguments].concat()))
    }

    pub fn redact(&self, arguments: &[&str]) -> Output {
        self.run(&[&APPLY, arguments].concat())
    }
}

/// Once in some thousand times, Wine fails to start a process, before any of the program has run.
fn start(command: &mut Command) -> Child {
    const INTERNAL_ERROR: i32 = 1359;
    match command.spawn() {
        Err(error) if cfg!(windows) && error.raw_os_error() == Some(INTERNAL_ERROR) => {
            command.spawn().unwrap()
        }
        started => started.unwrap(),
    }
}

/// `path` with this system's separators.
pub fn native(path: &str) -> String {
    path.replace('/', std::path::MAIN_SEPARATOR_STR)
}

#[track_caller]
pub fn records(jsonl: &str) -> Vec<serde_json::Value> {
    jsonl
        .lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}")))
        .collect()
}
