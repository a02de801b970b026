//! Which files people keep secrets in: a project's `.env` files, and the others in `rules/sources.toml`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::root::{Role, Root};
use crate::host::{PathFinder, PathPattern, matches_under, spellings};

const TEMPLATES: [&str; 7] = ["example", "sample", "template", "tmpl", "dist", "defaults", "schema"];
/// Where a repository keeps its packages.
const PACKAGES: [&str; 4] = ["?*", "apps/?*", "packages/?*", "services/?*"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceTable {
    project: Vec<PathPattern>,
    home: Vec<HomeSource>,
}

/// Another program's file of credentials.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HomeSource {
    /// Where it may be, as path templates.
    pub paths: Vec<String>,
    /// A regular expression for one secret.
    pub entry: Option<String>,
    /// What the secret of an `entry` is.
    pub name: Option<String>,
    /// It is a shell's start-up file.
    #[serde(default, rename = "script")]
    pub is_script: bool,
}

static SOURCES: LazyLock<SourceTable> = LazyLock::new(|| crate::data::built_in!("sources"));

/// What the user has chosen about the sources other than `.env`.
#[derive(Clone, Default)]
pub struct SourceSettings {
    pub skips_built_in: bool,
    /// More files, as path templates.
    pub added: Vec<String>,
}

pub fn home_sources() -> &'static [HomeSource] {
    &SOURCES.home
}

pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.split_at_checked(".env".len())
        .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(b".env") && matches!(rest, [] | [b'.', ..]))
}

/// `.env.example` and the like hold placeholders, and are committed on purpose.
pub fn is_env_template(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split(['.', '-', '_']).any(|part| TEMPLATES.contains(&part))
}

fn is_project_source(path: &Path) -> bool {
    path.file_name().is_some_and(|name| SOURCES.project.iter().any(|pattern| pattern.matches(name.as_ref())))
}

pub fn is_project_file(path: &Path) -> bool {
    is_env_file(path) || is_project_source(path)
}

/// Whether the path ends as a source's does, wherever it is. It may be in a copy of a home.
pub fn is_named_like_source(path: &Path) -> bool {
    static ENDINGS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let all = home_sources().iter().flat_map(|source| &source.paths).flat_map(|path| spellings(path));
        all.filter_map(|spelling| Some(spelling.strip_prefix("~/")?.to_owned())).collect()
    });
    // Comparing bytes is much quicker than comparing paths, and turns nearly all away.
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let mut named_alike = ENDINGS.iter().filter(|ending| ending.as_bytes().ends_with(name));
    is_project_source(path) || named_alike.any(|ending| path.ends_with(ending))
}

/// The folder in which an agent worked, and those above it as far as the top of its checkout, if it is in one.
pub fn project_folders(working_folder: &Path) -> impl Iterator<Item = &Path> {
    let top = working_folder.ancestors().position(|folder| folder.join(".git").exists());
    working_folder.ancestors().take(top.unwrap_or(0) + 1)
}

/// The files that `root` lists as its agent's credentials. A listed folder stands for the files in it.
pub(super) fn credentials_of(root: &Root, finder: &PathFinder<'_>) -> Vec<PathBuf> {
    let lists = root.lists().into_iter().filter(|(role, _)| *role == Role::Credential);
    let patterns: Vec<&PathPattern> = lists.flat_map(|(_, patterns)| patterns).collect();
    let mut files = Vec::new();
    if patterns.is_empty() {
        return files;
    }
    for place in root.paths.iter().flat_map(|template| finder.find(template)) {
        for path in
            patterns.iter().flat_map(|it| matches_under(&place, it.as_str().trim_start_matches("**/")))
        {
            if path.is_dir() {
                files.extend(matches_under(&path, "*"));
            } else {
                files.push(path);
            }
        }
    }
    files
}

impl SourceSettings {
    /// The `.env` files and the like in one folder, and in its packages if it is the top of a checkout.
    pub fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        let packages = if folder.join(".git").exists() { &PACKAGES[..] } else { &[] };
        let folders =
            packages.iter().flat_map(|pattern| matches_under(folder, pattern)).chain([folder.to_owned()]);
        let entries =
            folders.flat_map(|folder| folder.read_dir()).flatten().flatten().map(|entry| entry.path());
        let is_source = |path: &PathBuf| is_env_file(path) || !self.skips_built_in && is_project_source(path);
        let mut files: Vec<PathBuf> =
            entries.filter(|path| is_source(path) && !is_env_template(path)).collect();
        let added = self.added.iter().filter_map(|template| template.strip_prefix("{project}/"));
        files.extend(added.flat_map(|pattern| matches_under(folder, pattern)));
        files.retain(|path| path.is_file());
        files.sort();
        files
    }

    /// The same for each of the [`project_folders`].
    pub fn files_of_project(&self, working_folder: &Path) -> Vec<PathBuf> {
        project_folders(working_folder).flat_map(|folder| self.files_in(folder)).collect()
    }
}
