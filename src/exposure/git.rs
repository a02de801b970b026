//! Whether a store is in a git work tree, and tracked or about to be.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::{ExposedFiles, StoreFiles};
use crate::catalog::StoreFile;
use crate::host::{Host, matches_under, shell_word};
use crate::model::{Check, Spread, counted};

/// Where people keep a bare repository whose work tree is the home.
const DOTFILES: [&str; 5] =
    ["~/.dotfiles", "~/.dotfiles.git", "~/.cfg", "~/dotfiles.git", "{data}/yadm/repo.git"];

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone)]
pub struct Repository {
    pub tree: PathBuf,
    /// Its git folder, if that is apart from the tree. Untracked files are then nobody's concern.
    bare: Option<PathBuf>,
}

#[derive(Default)]
struct GitFiles {
    tracked: HashSet<PathBuf>,
    untracked: HashSet<PathBuf>,
    has_remote: bool,
}

pub fn enclosing(path: &Path) -> Option<Repository> {
    let is_top = |folder: &&Path| folder.join(".git").is_file() || folder.join(".git/HEAD").is_file();
    Some(Repository { tree: path.ancestors().find(is_top)?.to_owned(), bare: None })
}

pub fn check(host: &Host, stores: &[StoreFiles<'_>]) -> Vec<ExposedFiles> {
    let bare: Vec<PathBuf> = DOTFILES
        .iter()
        .flat_map(|template| host.find(template))
        .filter(|folder| folder.join("HEAD").is_file())
        .collect();
    let mut concerned = BTreeMap::<Repository, Vec<(&StoreFiles<'_>, &Path)>>::new();
    for store_files in stores {
        let mut places: Vec<&Path> = store_files.places().collect();
        places.dedup();
        for place in places {
            let bare = if place.starts_with(&host.home) { &bare[..] } else { &[] };
            let at_home =
                bare.iter().map(|folder| Repository { tree: host.home.clone(), bare: Some(folder.clone()) });
            for repository in at_home.chain(enclosing(place)) {
                concerned.entry(repository).or_default().push((store_files, place));
            }
        }
    }
    let mut exposures: Vec<ExposedFiles> =
        stores.iter().filter_map(|store_files| chezmoi(host, store_files)).collect();
    for (repository, mut stores) in concerned {
        let listing = list(host, &repository, stores.iter().map(|(_, place)| *place));
        stores.dedup_by_key(|(store_files, _)| std::ptr::from_ref(*store_files));
        exposures.extend(
            stores.into_iter().filter_map(|(store_files, _)| judge(host, store_files, &repository, &listing)),
        );
    }
    exposures
}

fn list<'p>(
    host: &Host,
    repository: &Repository,
    places: impl Iterator<Item = &'p Path>,
) -> Result<GitFiles> {
    let git = || {
        let mut git = host.git(&repository.tree)?;
        git.envs(
            repository
                .bare
                .iter()
                .flat_map(|folder| [("GIT_DIR", folder), ("GIT_WORK_TREE", &repository.tree)]),
        );
        anyhow::Ok(git)
    };
    let untracked = if repository.bare.is_none() { &["-o", "--exclude-standard"][..] } else { &[] };
    let files =
        host.ask(git()?.args(["ls-files", "-z", "-t", "-c"]).args(untracked).arg("--").args(places))?;
    ensure!(files.succeeded, "git refused to list the files");
    let mut listing = GitFiles {
        has_remote: !host.ask(git()?.arg("remote"))?.text.trim().is_empty(),
        ..GitFiles::default()
    };
    for (tag, name) in files.text.split(|&byte| byte == 0).filter_map(|entry| entry.split_at_checked(2)) {
        if tag == b"? " { &mut listing.untracked } else { &mut listing.tracked }
            .insert(repository.tree.join(name.to_path_lossy()));
    }
    Ok(listing)
}

fn judge(
    host: &Host,
    store_files: &StoreFiles<'_>,
    repository: &Repository,
    listing: &Result<GitFiles>,
) -> Option<ExposedFiles> {
    let tree = host.shorten(&repository.tree.to_string_lossy());
    let listing = match listing {
        Ok(listing) => listing,
        Err(why) => {
            let message = format!(
                "it is in the git work tree {tree}, and we could not tell whether it is tracked: {why}"
            );
            return Some(
                store_files
                    .exposed(Check::Git, |file| store_files.is_private(file))?
                    .through("git", "git")
                    .saying(message, "Run `git status --ignored` there.")
                    .unsure(),
            );
        }
    };
    let harden = store_files.harden_command(host);
    let remote = if listing.has_remote { "which has a remote" } else { "which has no remote" };
    let audience = if listing.has_remote { "a git repository with a remote" } else { "a git repository" };
    if let Some(exposed) = store_files
        .exposed(Check::Git, |file| store_files.is_private(file) && listing.tracked.contains(&*file.path))
    {
        let message = format!("git tracks {} in {tree}, {remote}", counted(exposed.files.len(), "file"));
        let first = &store_files.files.iter().find(|(index, _)| *index == exposed.files[0])?.1.path;
        let target =
            shell_word(if store_files.store.owner.is_some() { &store_files.store.path } else { first });
        let fix = format!(
            "git rm -r --cached {target}, then `{harden} --exclude git`. Old commits keep every secret, so rotate."
        );
        let spread = if listing.has_remote { Spread::GitRemote } else { exposed.spread };
        return Some(ExposedFiles { spread, ..exposed }.through("git", audience).saying(message, fix));
    }
    let exposed = store_files.exposed(Check::Git, |file| {
        store_files.is_private(file) && listing.untracked.contains(&*file.path)
    })?;
    let message = format!(
        "`git add .` would commit {} in {tree}, {remote}: untracked, but not ignored",
        counted(exposed.files.len(), "file")
    );
    Some(exposed.through("git", "a git work tree").saying(message, format!("{harden} --exclude git --apply")))
}

/// chezmoi keeps copies under other names, so no link gives them away.
fn chezmoi(host: &Host, store_files: &StoreFiles<'_>) -> Option<ExposedFiles> {
    let source = host.find("{data}/chezmoi").pop()?;
    let is_copied = |file: &StoreFile| {
        let names = file.path.strip_prefix(&host.home).into_iter().flatten().map(|name| {
            let name = glob::Pattern::escape(&name.to_string_lossy());
            name.strip_prefix('.').map_or_else(|| format!("*{name}"), |rest| format!("*dot_{rest}"))
        });
        let pattern = names.collect::<Vec<_>>().join("/");
        store_files.is_private(file) && !pattern.is_empty() && !matches_under(&source, &pattern).is_empty()
    };
    let exposed = store_files.exposed(Check::Git, is_copied)?;
    let message =
        format!("chezmoi keeps a copy of {} in its git repository", counted(exposed.files.len(), "file"));
    Some(
        exposed
            .through("chezmoi", "chezmoi's repository")
            .saying(message, format!("chezmoi forget {}", shell_word(&store_files.store.path))),
    )
}
