//! Lists every version of every file in a range of commits.
//!
//! The oldest commit is compared with nothing, which gives all of its files. Each later one is compared with a commit
//! that has been listed already, so the work grows with what the commits change, and not with what they hold.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::blobs::{ObjectStore, StoredBlob, size_in};
use crate::host::files;
use crate::host::machine::Host;
use crate::model::Text;

const FETCH_ADVICE: &str = "this clone is shallow, and lacks a part of the range: run `git fetch --unshallow`, or set \
    `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab";
const DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--raw", "--no-renames"];
const MAX_SHALLOW_LIST: u64 = 64 << 20;

/// One commit of the range.
pub struct Commit {
    /// Its hash.
    pub id: Text,
    /// Its place in the range. A parent has a lower one than its children.
    pub number: usize,
    /// Seconds since 1970.
    pub time: i64,
    first_parent: Option<Text>,
}

/// A file with certain contents, and the first commit of the range that has it so.
pub struct FileVersion {
    pub path: PathBuf,
    pub commit: Arc<Commit>,
    pub blob: StoredBlob,
}

/// Each version of each regular file in the commits of `range`, which is anything that `git log` takes as one word.
pub fn versions_in(host: &Host, checkout: &Path, range: &str) -> Result<Vec<FileVersion>> {
    ensure!(!range.is_empty() && !range.starts_with('-'), "give a range of commits, such as main..HEAD");
    let store = Arc::new(ObjectStore::new(host.clone(), checkout.to_owned()));
    let commits = commits_in(&store, range)?;
    let Some(oldest) = commits.first() else { return Ok(Vec::new()) };

    let mut listing = VersionListing { store: &store, seen: HashSet::new(), versions: Vec::new() };
    let nothing = text_from(&store, &["hash-object", "-t", "tree", "--stdin"], "")?;
    let whole = [&DIFF[..], &[nothing.trim(), &oldest.id]].concat();
    run(&store, &whole, "", |output| listing.add_differences(output, &commits))?;
    let changes = [&DIFF[..], &["--stdin"]].concat();
    run(&store, &changes, &comparisons(&commits), |output| listing.add_differences(output, &commits))?;

    let mut versions = listing.versions;
    let ids: String = versions.iter().map(|version| format!("{}\n", version.blob.id)).collect();
    let sizes = text_from(&store, &["cat-file", "--batch-check", "--buffer"], &ids)?;
    for (version, line) in versions.iter_mut().zip(sizes.lines()) {
        version.blob.size = size_in(line);
    }
    Ok(versions)
}

/// Parents come before their children.
fn commits_in(store: &ObjectStore, range: &str) -> Result<Vec<Arc<Commit>>> {
    let list = text_from(store, &["rev-parse", "--git-path", "shallow"], "")?;
    let list = store.checkout.join(list.trim_end());
    let parentless = if list.exists() { files::read_text(&list, MAX_SHALLOW_LIST)? } else { String::new() };
    let parentless: HashSet<&str> = parentless.lines().collect();

    let options = ["rev-list", "--reverse", "--topo-order", "--timestamp", "--parents", "--end-of-options"];
    let lines = match text_from(store, &[&options[..], &[range, "--"]].concat(), "") {
        Err(error) if !parentless.is_empty() => bail!("{FETCH_ADVICE} ({error})"),
        lines => lines?,
    };
    let mut commits = Vec::new();
    for (number, line) in lines.lines().enumerate() {
        let mut words = line.split(' ');
        let (time, id) = words.next().zip(words.next()).context("git listed a commit without its time")?;
        ensure!(!parentless.contains(id), FETCH_ADVICE);
        let (time, first_parent) = (time.parse().unwrap_or_default(), words.next().map(Text::from));
        commits.push(Arc::new(Commit { id: id.into(), number, time, first_parent }));
    }
    Ok(commits)
}

/// A line for each commit but the oldest, with the commit to compare it with: its parent, if that is in the range.
fn comparisons(commits: &[Arc<Commit>]) -> String {
    let in_range: HashSet<&Text> = commits.iter().map(|commit| &commit.id).collect();
    let mut lines = String::new();
    for (previous, commit) in commits.iter().zip(&commits[1..]) {
        let parent = commit.first_parent.as_ref().filter(|parent| in_range.contains(parent));
        lines += &format!("{} {}\n", commit.id, parent.unwrap_or(&previous.id));
    }
    lines
}

/// The versions so far. Merges repeat what their branches have changed, and those are left out.
struct VersionListing<'a> {
    store: &'a Arc<ObjectStore>,
    seen: HashSet<(PathBuf, Text)>,
    versions: Vec<FileVersion>,
}

impl VersionListing<'_> {
    /// `output` has fields that end in a NUL: the hash of a commit, and then two for each file that differs in it.
    /// The first is `:OLD_MODE NEW_MODE OLD_HASH NEW_HASH STATUS`, and the second is the path.
    fn add_differences(&mut self, output: &mut dyn BufRead, commits: &[Arc<Commit>]) -> Result<()> {
        let mut remaining = commits.iter();
        let mut commit = &commits[0];
        let mut fields = output.split(0);
        while let Some(field) = fields.next().transpose()? {
            let field = String::from_utf8(field)?;
            let [_, mode, _, blob, _] = field.split(' ').collect::<Vec<_>>()[..] else {
                commit =
                    remaining.find(|commit| *commit.id == field).context("git listed an unknown commit")?;
                continue;
            };
            let name = fields.next().context("git listed a file without its name")??;
            // Any other mode is that of a link, a submodule, or a file that has been deleted.
            if !mode.starts_with("100") {
                continue;
            }
            let path: PathBuf = self.store.checkout.join(name.to_path_lossy()).components().collect();
            if self.seen.insert((path.clone(), blob.into())) {
                let blob = StoredBlob { store: self.store.clone(), id: blob.into(), size: None };
                self.versions.push(FileVersion { path, commit: commit.clone(), blob });
            }
        }
        Ok(())
    }
}

fn text_from(store: &ObjectStore, arguments: &[&str], input: &str) -> Result<String> {
    run(store, arguments, input, |output| Ok(io::read_to_string(output)?))
}

/// Runs git to its end, and has `read` take its output as it comes.
fn run<T>(
    store: &ObjectStore,
    arguments: &[&str],
    input: &str,
    read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
) -> Result<T> {
    let mut git = store.host.git(&store.checkout)?;
    let mut child =
        git.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (mut sink, output) = child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
    // Any of the three pipes may fill up, so each has a thread.
    let (outcome, ending) = std::thread::scope(|scope| {
        scope.spawn(move || sink.write_all(input.as_bytes()));
        let ending = scope.spawn(|| child.wait_with_output());
        let outcome = read(&mut BufReader::new(output));
        (outcome, ending.join())
    });
    let ending = ending.ok().context("git could not be waited for")??;
    let complaints = String::from_utf8_lossy(&ending.stderr);
    let complaint = complaints.lines().next().unwrap_or_default();
    ensure!(ending.status.success(), "git: {}", complaint.trim_start_matches("fatal: "));
    outcome
}
