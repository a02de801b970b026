//! Whether a store is in a git work tree, and tracked or about to be.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::{Holding, Reach, shell_word};
use crate::catalog::{Role, StoreFile};
use crate::finding::{Check, counted};
use crate::host::{Host, matches_under};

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
struct Listing {
    tracked: HashSet<PathBuf>,
    untracked: HashSet<PathBuf>,
    has_remote: bool,
}

pub fn enclosing(path: &Path) -> Option<Repository> {
    let is_top = |folder: &&Path| folder.join(".git").is_file() || folder.join(".git/HEAD").is_file();
    Some(Repository { tree: path.ancestors().find(is_top)?.to_owned(), bare: None })
}

pub fn check(host: &Host, holdings: &[Holding<'_>]) -> Vec<Reach> {
    let bare: Vec<PathBuf> = DOTFILES
        .iter()
        .flat_map(|template| host.find(template))
        .filter(|folder| folder.join("HEAD").is_file())
        .collect();
    let mut concerned = BTreeMap::<Repository, Vec<(&Holding<'_>, &Path)>>::new();
    for holding in holdings {
        let root = &*holding.store.path;
        let moved = holding
            .files
            .iter()
            .map(|(_, file)| &*file.path)
            .filter(|path| !path.starts_with(root))
            .filter_map(Path::parent);
        let mut places: Vec<&Path> = moved.chain([root]).collect();
        places.dedup();
        for place in places {
            let at_home = bare
                .iter()
                .filter(|_| place.starts_with(&host.home))
                .map(|folder| Repository { tree: host.home.clone(), bare: Some(folder.clone()) });
            at_home
                .chain(enclosing(place))
                .for_each(|repository| concerned.entry(repository).or_default().push((holding, place)));
        }
    }
    let mut reaches: Vec<Reach> = holdings.iter().filter_map(|holding| chezmoi(host, holding)).collect();
    for (repository, mut stores) in concerned {
        let listing = list(host, &repository, stores.iter().map(|(_, place)| *place));
        stores.dedup_by_key(|(holding, _)| std::ptr::from_ref(*holding));
        reaches.extend(
            stores.into_iter().filter_map(|(holding, _)| judge(host, holding, &repository, &listing)),
        );
    }
    reaches
}

fn list<'p>(host: &Host, repository: &Repository, places: impl Iterator<Item = &'p Path>) -> Result<Listing> {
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
    let untracked = ["-o", "--exclude-standard"].into_iter().filter(|_| repository.bare.is_none());
    let files =
        host.ask(git()?.args(["ls-files", "-z", "-t", "-c"]).args(untracked).arg("--").args(places))?;
    ensure!(files.succeeded, "git refused to list the files");
    let mut listing =
        Listing { has_remote: !host.ask(git()?.arg("remote"))?.text.trim().is_empty(), ..Listing::default() };
    for (tag, name) in files.text.split(|&byte| byte == 0).filter_map(|entry| entry.split_at_checked(2)) {
        if tag == b"? " { &mut listing.untracked } else { &mut listing.tracked }
            .insert(repository.tree.join(name.to_path_lossy()));
    }
    Ok(listing)
}

/// Settings and skills are committed on purpose.
fn is_private(file: &StoreFile<'_>) -> bool {
    file.is_transcript() || file.holds_credentials && file.role == Role::Credential
}

fn judge(
    host: &Host,
    holding: &Holding<'_>,
    repository: &Repository,
    listing: &Result<Listing>,
) -> Option<Reach> {
    let tree = host.shorten(&repository.tree.to_string_lossy());
    let listing = match listing {
        Ok(listing) => listing,
        Err(why) => {
            let message = format!(
                "it is in the git work tree {tree}, and we could not tell whether it is tracked: {why}"
            );
            return Some(
                holding
                    .reach(Check::Git, is_private)?
                    .through("git", "git")
                    .saying(message, "Run `git status --ignored` there.")
                    .unsure(),
            );
        }
    };
    let remote = if listing.has_remote { "which has a remote" } else { "which has no remote" };
    let audience = if listing.has_remote { "a git repository with a remote" } else { "a git repository" };
    if let Some(reach) =
        holding.reach(Check::Git, |file| is_private(file) && listing.tracked.contains(&*file.path))
    {
        let message = format!("git tracks {} in {tree}, {remote}", counted(reach.files.len(), "file"));
        let first = &holding.files.iter().find(|(index, _)| *index == reach.files[0])?.1.path;
        let target = shell_word(if holding.store.owner.is_some() { &holding.store.path } else { first });
        let fix = format!(
            "git rm -r --cached {target}, then `agentlogs harden --exclude git`. Old commits keep every secret, so rotate."
        );
        return Some(reach.through("git", audience).saying(message, fix));
    }
    let reach =
        holding.reach(Check::Git, |file| is_private(file) && listing.untracked.contains(&*file.path))?;
    let message = format!(
        "`git add .` would commit {} in {tree}, {remote}: untracked, but not ignored",
        counted(reach.files.len(), "file")
    );
    Some(reach.through("git", "a git work tree").saying(message, "agentlogs harden --exclude git --apply"))
}

/// chezmoi keeps copies under other names, so no link gives them away.
fn chezmoi(host: &Host, holding: &Holding<'_>) -> Option<Reach> {
    let source = host.find("{data}/chezmoi").pop()?;
    let is_copied = |file: &StoreFile<'_>| {
        let names = file.path.strip_prefix(&host.home).into_iter().flatten().map(|name| {
            let name = glob::Pattern::escape(&name.to_string_lossy());
            name.strip_prefix('.').map_or_else(|| format!("*{name}"), |rest| format!("*dot_{rest}"))
        });
        let pattern = names.collect::<Vec<_>>().join("/");
        is_private(file) && !pattern.is_empty() && !matches_under(&source, &pattern).is_empty()
    };
    let reach = holding.reach(Check::Git, is_copied)?;
    let message =
        format!("chezmoi keeps a copy of {} in its git repository", counted(reach.files.len(), "file"));
    Some(
        reach
            .through("chezmoi", "chezmoi's repository")
            .saying(message, format!("chezmoi forget {}", shell_word(&holding.store.path))),
    )
}
